"""Choosing each class's rule on audio that the network had not heard."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Floats, Integers
from audiolect.detect.decoding import Rule, logistic, rivals_of
from audiolect.detect.matching import matched_overlaps

PRIOR_WEIGHTS = np.array([-0.7, 1.0, 0.4, -0.8, -1.0])
"""What a class with few held-out events falls back on. See `Rule.evidence`."""
PRIOR_DEVIATIONS = np.array([0.5, 0.3, 0.2, 0.3, 0.7])
CLASS_DEVIATION = 0.5
"""Of a class's own offset, in log odds."""
EDGES = (0.3, 0.15, 0.5)
CLEARLY_BETTER = 0.06
"""One network is surer of itself than the ensemble, so the held-out audio alone would set the edge too high."""
LONGEST_SMOOTHING = 128
SUSTAINED_SMOOTHING = 16
"""The least for a sustained class, whose held-out clips may be too short to show the need."""


class HeldOutScene(NamedTuple):
    probabilities: Floats
    """(steps, classes)."""
    events: Doubles
    """(events, 3): start and stop in steps, and the class."""


def choose_rules(held_out: Sequence[HeldOutScene], lengths: Doubles, sustained: Flags) -> list[Rule]:
    """`lengths` has each class's `log_steps` and `spread`."""
    probabilities, events = _end_to_end(held_out, len(lengths))
    rivals, rules, evidence, right, counts = rivals_of(probabilities), [], [], [], []
    for number, (log_steps, spread) in enumerate(lengths.tolist()):
        own, true = probabilities[:, number], events[events[:, 2] == number, :2]
        usual = min(np.exp(log_steps) / 12, LONGEST_SMOOTHING / 4)
        least = SUSTAINED_SMOOTHING * int(sustained[number])
        smoothings = dict.fromkeys(max(int(each * usual + 0.25), least) for each in (1, 0.5, 2, 4, 0.2))
        choices = [
            Rule(each, edge, log_steps, spread, PRIOR_WEIGHTS, 0.5) for each in smoothings for edge in EDGES
        ]
        rule = _best_extents(choices, own, rivals[:, number], true)
        runs = rule.runs(own, rivals[:, number])
        rules.append(rule)
        evidence.append(rule.evidence(runs))
        right.append(matched_overlaps(true, runs.spans, rule.scores(runs)) > 0)
        counts.append(len(true))
    classes = np.repeat(np.arange(len(rules)), list(map(len, right)))
    weights = _fit_scores(np.concatenate(evidence), np.concatenate(right), classes, len(rules))
    return [
        replace(rule, weights=own, threshold=_best_threshold(logistic(seen @ own), count))
        for rule, own, seen, count in zip(rules, weights, evidence, counts, strict=True)
    ]


def _end_to_end(held_out: Sequence[HeldOutScene], n_classes: int) -> HeldOutScene:
    """With a little silence between them."""
    blocks, events, offset = [np.zeros((1, n_classes), np.float32)], [np.empty((0, 3))], 1
    for each in held_out:
        blocks.append(np.pad(each.probabilities, ((0, 8), (0, 0))))
        events.append(each.events + np.array([offset, offset, 0]))
        offset += len(blocks[-1])
    return HeldOutScene(np.concatenate(blocks), np.concatenate(events))


def _best_extents(rules: list[Rule], own: Floats, rival: Floats, true: Doubles) -> Rule:
    """The rule whose events overlap the true ones most. The first wins unless it is clearly worse."""
    merits = np.zeros(len(rules))
    for place, each in enumerate(rules):
        runs = each.runs(own, rival)
        scores = each.scores(runs)
        overlaps = matched_overlaps(true, runs.spans, scores)
        credit = (scores * (overlaps + (overlaps > 0))).sum()
        merits[place] = credit / (len(true) + scores.sum() + 1)
    merits += CLEARLY_BETTER * (np.array([each.edge for each in rules]) == EDGES[0])
    merits[0] += 1 / (len(true) + 1)
    return rules[merits.argmax()]


def _fit_scores(evidence: Doubles, right: np.ndarray, classes: Integers, n_classes: int) -> Doubles:
    """(classes, evidence) weights that differ only in their offsets: the mode of the posterior, by Newton's method."""
    from scipy.sparse import csr_array, hstack

    offsets = csr_array(
        (np.ones(len(classes)), (np.arange(len(classes)), classes)), (len(classes), n_classes)
    )
    design = hstack([csr_array(evidence), offsets], format="csr")
    prior = np.append(PRIOR_WEIGHTS, np.zeros(n_classes))
    precision = np.append(PRIOR_DEVIATIONS, np.full(n_classes, CLASS_DEVIATION)) ** -2
    weights = prior.copy()
    for _ in range(30):
        scores = logistic(design @ weights)
        slope = design.T @ (scores - right) + precision * (weights - prior)
        curvature = (design.T @ design.multiply((scores * (1 - scores))[:, None])).toarray() + np.diag(
            precision
        )
        step = np.linalg.solve(curvature, slope)
        weights -= step / max(1, abs(step).max())
    shared, own = np.split(weights, [len(PRIOR_WEIGHTS)])
    return np.asarray(shared + np.outer(own, np.arange(len(shared)) == 0))


def _best_threshold(scores: Doubles, n_events: int) -> float:
    """Half of the best F1 that the scores promise, since a row raises F1 just if its chance is above that."""
    ranked = np.sort(scores)[::-1]
    promised = 2 * ranked.cumsum() / (n_events + np.arange(1, len(ranked) + 1))
    return round(float(np.clip(promised.max(initial=0) / 2, 0.3, 0.5)), 2) if n_events else 0.5
