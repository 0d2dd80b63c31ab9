"""Which detections are right. Stretches are rows of (start, stop), on one clock."""

import numpy as np

from audiolect.core.arrays import Doubles, Integers

LEAST_OVERLAP = 0.3
"""The share of their union that a detection and its event have in common."""


def overlapping_pairs(true: np.ndarray, found: np.ndarray) -> tuple[Integers, Integers, Doubles]:
    """The places of each event and detection that could match, and their intersection over their union."""
    order = np.argsort(found[:, 0], kind="stable")
    # A detection that starts sooner than this is too long to match.
    earliest = true[:, 1] - np.diff(true)[:, 0] / LEAST_OVERLAP - 1e-9
    firsts, lasts = found[order, 0].searchsorted([earliest, true[:, 1]])
    events = np.repeat(np.arange(len(true)), counts := lasts - firsts)
    detections = order[np.arange(len(events)) + (firsts - counts.cumsum() + counts)[events]]
    one, other = true[events], found[detections]
    shared = np.minimum(one[:, 1], other[:, 1]) - np.maximum(one[:, 0], other[:, 0])
    overlaps = shared / (np.maximum(one[:, 1], other[:, 1]) - np.minimum(one[:, 0], other[:, 0]))
    enough = overlaps >= LEAST_OVERLAP
    return events[enough], detections[enough], overlaps[enough]


def matched_overlaps(true: np.ndarray, found: np.ndarray, scores: Doubles) -> Doubles:
    """Each detection's overlap with its own event, or 0 if it has none.

    Detections are matched from the best score down, and one gives up its event only for another. So above any
    threshold, as many are matched as could be.
    """
    choices: dict[int, dict[int, float]] = {}
    events, detections, overlaps = overlapping_pairs(true, found)
    for pair in np.argsort(-overlaps, kind="stable").tolist():
        choices.setdefault(int(detections[pair]), {})[int(events[pair])] = overlaps[pair]
    owners: dict[int, int] = {}
    for detection in sorted(choices, key=lambda each: -scores[each]):
        _augment(detection, choices, owners)
    result = np.zeros(len(found))
    for event, detection in owners.items():
        result[detection] = choices[detection][event]
    return result


def _augment(detection: int, choices: dict[int, dict[int, float]], owners: dict[int, int]) -> None:
    """Give a detection an event, if the owners of its choices can move on to others."""
    moves: list[tuple[int, dict[int, int]]] = [(detection, {})]
    tried = set()
    for mover, earlier in moves:
        for event in choices[mover]:
            if event not in owners:
                owners |= earlier | {event: mover}
                return
            if event not in tried:
                tried.add(event)
                moves.append((owners[event], earlier | {event: mover}))
