"""The decision tree that ties the states of triphones (Young, Odell and Woodland, 1994)."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Floats, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.kernels.simd import kernel
from audiolect.models.gaussian.statistics import sums_by
from audiolect.models.trellis.words import PHONE_STATES
from audiolect.runtime.locks import cached_property
from audiolect.speech.lexicon import GARBAGE

LEFT, PHONE, RIGHT, EDGES = range(4)
"""The columns of a context. EDGES is `BEGINS` if the phone begins its word, plus `ENDS` if it ends it."""
BEGINS, ENDS = 1, 2
LEAST_FRAMES = 60
"""In a tied state."""
_EDGE_SETS = ([0], [1], [2], [3], [1, 3], [2, 3])


@stored("phone-tree")
@dataclass(frozen=True, eq=False)
class PhoneTree:
    """`roots[phone, position]` and a node's children are nodes, or -1 - s for the tied state s.

    A row of `nodes` is the column of the context that is asked about, a row of `questions` with the answer for
    each value, and the children for no and for yes.
    """

    roots: Integers
    nodes: Integers
    questions: Flags

    def __post_init__(self) -> None:
        children = self.nodes[:, 2:]
        require(
            self.roots.max() < len(self.nodes)
            and (
                (children < 0) | ((children > np.arange(len(children))[:, None]) & (children < len(children)))
            ).all()
            and (self.nodes[:, :2] < [EDGES + 1, len(self.questions)]).all(),
            "the nodes of a phone tree do not form a tree",
        )

    @classmethod
    def of_monophones(cls, n_phones: int) -> "PhoneTree":
        roots = -1 - np.arange(n_phones * PHONE_STATES).reshape(n_phones, PHONE_STATES)
        return cls(roots, np.empty((0, 4), np.int64), np.empty((0, n_phones), np.bool_))

    @property
    def n_states(self) -> int:
        return self.roots.size + len(self.nodes)

    def states(self, contexts: Integers) -> Integers:
        """The (contexts, 3) tied states. Contexts that training never saw have them too."""
        return _descend(self.roots, self.nodes, self.questions, contexts)

    @property
    def n_numbers(self) -> int:
        return math.prod(self._number_shape)

    def numbers(self, contexts: Integers) -> Integers:
        """(contexts, 3): one number for each position of each context. All trees of these phones agree on it."""
        return np.ravel_multi_index((*contexts.T[:, :, None], np.arange(PHONE_STATES)), self._number_shape)

    def contexts(self, numbers: Integers) -> tuple[Integers, Integers]:
        """The contexts and the positions that `numbers` stand for."""
        *columns, positions = np.unravel_index(numbers, self._number_shape)
        return np.column_stack(columns), positions

    def tied(self, numbers: Integers) -> Integers:
        """The tied state of each number. A -1 stays."""
        seen, members = np.unique(numbers, return_inverse=True)
        contexts, positions = self.contexts(np.maximum(seen, 0))
        return np.where(seen < 0, -1, self.states(contexts)[np.arange(len(seen)), positions])[members]

    @property
    def _number_shape(self) -> tuple[int, ...]:
        return *[len(self.roots)] * 3, BEGINS + ENDS + 1, PHONE_STATES

    @cached_property
    def root_of_states(self) -> Integers:
        """The monophone state that each tied state belongs to."""
        owners, pending = np.empty(self.n_states, np.int64), list(enumerate(self.roots.ravel().tolist()))
        for root, node in pending:
            if node < 0:
                owners[-1 - node] = root
            else:
                pending += [(root, child) for child in self.nodes[node, 2:].tolist()]
        return owners


@dataclass(frozen=True, eq=False)
class ContextMoments:
    """The sums of [x, x², 1] over the frames of each of the sorted `PhoneTree.numbers`."""

    numbers: Integers
    moments: Doubles

    @classmethod
    def of(cls, frames: Floats, numbers: Integers) -> "ContextMoments":
        """A frame whose number is -1 is left out."""
        used = frames[numbers >= 0].astype(np.float64)
        return cls._merged(numbers[numbers >= 0], np.column_stack([used, used**2, np.ones(len(used))]))

    def __add__(self, other: "ContextMoments") -> "ContextMoments":
        return self._merged(np.append(self.numbers, other.numbers), np.vstack([self.moments, other.moments]))

    @classmethod
    def _merged(cls, numbers: Integers, rows: Doubles) -> "ContextMoments":
        seen, members = np.unique(numbers, return_inverse=True)
        return cls(seen, sums_by(members, rows, len(seen)))


def grow_tree(
    contexts: Integers, positions: Integers, moments: Doubles, n_phones: int, n_states: int, floor: Doubles
) -> PhoneTree:
    """Split wherever one Gaussian a state gains most, until there are `n_states` or the frames run out.

    Each row of `moments` holds the sums of [x, x², 1] for one position of one context.
    """
    roots = contexts[:, PHONE] * PHONE_STATES + positions
    sets = _phone_sets(roots, moments, n_phones)
    questions = np.zeros((len(sets) + len(_EDGE_SETS), max(n_phones, 4)), np.bool_)
    for row, values in enumerate([*sets, *_EDGE_SETS]):
        questions[row, values] = True
    asked = [(column, row) for column in (LEFT, RIGHT) for row in range(len(sets))]
    columns, rows = np.array(asked + [(EDGES, row) for row in range(len(sets), len(questions))]).T
    answers = questions[rows, contexts[:, columns]]

    # Roots and children share one list of links, so that a split only has to rewrite its own.
    links = list(range(-1, -1 - n_phones * PHONE_STATES, -1))
    splits: list[int] = []
    candidates: list[tuple[float, int, int, Integers]] = []

    def consider(link: int, members: Integers) -> None:
        whole = moments[members].sum(axis=0)
        yes = answers[members].T.astype(np.float64) @ moments[members]
        allowed = np.flatnonzero(np.minimum(yes[:, -1], whole[-1] - yes[:, -1]) >= LEAST_FRAMES)
        if len(allowed):
            fits = _fit(yes[allowed], floor) + _fit(whole - yes[allowed], floor)
            gain = fits.max() - _fit(whole[None], floor)[0]
            heapq.heappush(candidates, (-gain, link, int(allowed[fits.argmax()]), members))

    for root in range((GARBAGE + 1) * PHONE_STATES, len(links)):
        consider(root, np.flatnonzero(roots == root))
    first_child = len(links)
    while candidates and first_child + len(splits) < n_states:
        _, link, question, members = heapq.heappop(candidates)
        links += [links[link], -1 - first_child - len(splits)]
        links[link] = len(splits)
        splits.append(question)
        consider(len(links) - 2, members[~answers[members, question]])
        consider(len(links) - 1, members[answers[members, question]])
    table = np.array(links)
    nodes = np.column_stack([columns[splits], rows[splits], table[first_child:].reshape(-1, 2)])
    return PhoneTree(table[:first_child].reshape(n_phones, PHONE_STATES), nodes, questions)


def _fit(moments: Doubles, floor: Doubles) -> Doubles:
    """The log-likelihood of each row's frames under their own Gaussian, but for a constant."""
    counts, size = moments[:, -1], len(floor)
    averages = moments[:, :-1] / counts[:, None]
    variances = np.maximum(averages[:, size:] - averages[:, :size] ** 2, floor)
    return np.asarray(-0.5 * counts * np.log(variances).sum(axis=1))


def _phone_sets(roots: Integers, moments: Doubles, n_phones: int) -> list[list[int]]:
    """Single phones, and groups that sound alike at their start, middle or end. No phonetics are needed."""
    from scipy.cluster.hierarchy import linkage  # It is slow to import, and only training needs it.

    size = moments.shape[1] // 2
    totals = np.zeros((n_phones * PHONE_STATES, moments.shape[1]))
    np.add.at(totals, roots, moments)
    means = totals[:, :size] / np.maximum(totals[:, -1:], 1)
    scaled = means / np.sqrt(totals[:, size:-1].sum(axis=0) / totals[:, -1].sum() + 1e-6)
    found: dict[tuple[int, ...], None] = {}
    for position in range(PHONE_STATES):
        groups = [[phone] for phone in range(n_phones)]
        for first, second, *_ in linkage(scaled[position::PHONE_STATES], "ward")[:-1]:
            groups.append(groups[int(first)] + groups[int(second)])
        found.update((tuple(sorted(group)), None) for group in groups)
    return [list(group) for group in found]


@kernel
def _descend(roots: Integers, nodes: Integers, questions: Flags, contexts: Integers) -> Integers:
    states = np.empty((len(contexts), PHONE_STATES), np.int64)
    for row in range(len(contexts)):
        for position in range(PHONE_STATES):
            node = roots[contexts[row, PHONE], position]
            while node >= 0:
                node = nodes[node, 3 if questions[nodes[node, 1], contexts[row, nodes[node, 0]]] else 2]
            states[row, position] = -1 - node
    return states
