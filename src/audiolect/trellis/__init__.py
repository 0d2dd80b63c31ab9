"""Graphs and the recursions over them."""

from audiolect.trellis.dense import DenseChain
from audiolect.trellis.grammar import LoopGrammar
from audiolect.trellis.graph import Graph, Posteriors, forward_backward, viterbi
from audiolect.trellis.loop import LoopSearch, Transcript, pad_transitions, score_width
from audiolect.trellis.smoothing import smoothest_path
from audiolect.trellis.tokens import MIN_UNIT_FRAMES, STATES, STEPS

__all__ = [
    "MIN_UNIT_FRAMES",
    "STATES",
    "STEPS",
    "DenseChain",
    "Graph",
    "LoopGrammar",
    "LoopSearch",
    "Posteriors",
    "Transcript",
    "forward_backward",
    "pad_transitions",
    "score_width",
    "smoothest_path",
    "viterbi",
]
