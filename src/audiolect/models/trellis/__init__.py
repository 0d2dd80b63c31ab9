"""Graphs and the recursions over them."""

from audiolect.models.trellis.dense import DenseChain
from audiolect.models.trellis.grammar import LoopGrammar
from audiolect.models.trellis.graph import Graph, Posteriors, forward_backward, viterbi
from audiolect.models.trellis.loop import LoopSearch, Transcript, pad_transitions, score_width
from audiolect.models.trellis.smoothing import smoothest_path
from audiolect.models.trellis.tokens import MIN_UNIT_FRAMES, STATES, STEPS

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
