"""Graphs and the recursions over them."""

from audiolect.trellis.graph import Graph, Posteriors, forward_backward, log_likelihood, viterbi
from audiolect.trellis.loop import (
    MIN_UNIT_FRAMES,
    STATES,
    STEPS,
    LoopGrammar,
    LoopSearch,
    Transcript,
    pad_transitions,
    score_width,
)
from audiolect.trellis.smoothing import smoothest_path

__all__ = [
    "MIN_UNIT_FRAMES",
    "STATES",
    "STEPS",
    "Graph",
    "LoopGrammar",
    "LoopSearch",
    "Posteriors",
    "Transcript",
    "forward_backward",
    "log_likelihood",
    "pad_transitions",
    "score_width",
    "smoothest_path",
    "viterbi",
]
