"""The kernels of the unit loop.

Tokens are kept as `[history, state, unit]`, with the units along the lanes. A bigram needs one history.
A trigram has one for each previous unit, and only those with a token inside the beam are stepped: the others
have a peak of -inf, and their memory means nothing. A token's origin is a link, the end of its previous unit.
"""

from typing import Any

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.kernels.simd import (
    LANES,
    bits,
    first_lane,
    inlined,
    kernel,
    largest,
    load,
    maximum,
    splat,
    store,
    where,
)

STATES = 5
STEPS = 3
"""A state stays, moves on, or skips one state. Passing the last state leaves the unit."""
MIN_UNIT_FRAMES = 3
# Beyond the states, one row holds the tokens about to enter and one those that have just left.
_ENTERING, _LEAVING, ROWS = range(STATES, STATES + 3)
UNIT, END, _PREVIOUS, _USES, LINK_FIELDS = range(5)


@inlined
def _better(score: Any, origin: Any, rival: Any, rival_origin: Any) -> tuple[Any, Any]:
    wins = rival > score
    return where(wins, rival, score), where(wins, rival_origin, origin)


@inlined
def _open(tokens: Floats, origins: Any, h: int) -> None:
    for row in range(ROWS):
        for u in range(0, tokens.shape[2], LANES):
            store(tokens, (h, row, u), splat(-np.inf))
            store(origins, (h, row, u), splat(-1))


@inlined
def _step(
    scores: Floats,
    t: int,
    n_units: int,
    transitions: Floats,
    tokens: Floats,
    origins: Any,
    h: int,
    shift: Any,
) -> Any:
    """Move one history's tokens on by a frame, and return the best of them."""
    peak = nothing = splat(-np.inf)
    for u in range(0, n_units, LANES):
        # What arrives from one state back and from two is carried along, so that each token is read once.
        moved, moved_from = load(tokens, (h, _ENTERING, u)), load(origins, (h, _ENTERING, u))
        skipped = skipping = score = before = nothing
        skipped_from = origin = before_origin = moved_from
        for state in range(STATES):
            before, before_origin = score, origin
            held, held_from = load(tokens, (h, state, u)), load(origins, (h, state, u))
            score, origin = _better(held + load(transitions, (state, 0, u)), held_from, moved, moved_from)
            score, origin = _better(score, origin, skipped, skipped_from)
            score = score + (load(scores, (t, state * n_units + u)) - shift)
            store(tokens, (h, state, u), score)
            store(origins, (h, state, u), origin)
            peak = maximum(peak, score)
            skipped, skipped_from = skipping, moved_from
            moved, moved_from = held + load(transitions, (state, 1, u)), held_from
            skipping = held + load(transitions, (state, 2, u))
        score, origin = _better(
            score + load(transitions, (STATES - 1, 1, u)),
            origin,
            before + load(transitions, (STATES - 2, 2, u)),
            before_origin,
        )
        store(tokens, (h, _ENTERING, u), nothing)
        store(tokens, (h, _LEAVING, u), score)
        store(origins, (h, _LEAVING, u), origin)
    return largest(peak)


@kernel
def advance(
    scores: Floats,
    transitions: Floats,
    rows: Floats,
    contexts: Integers,
    bounds: Floats,
    tokens: Floats,
    origins: Any,
    needed: Floats,
    peaks: Floats,
    links: Any,
    n_links: int,
    frame: int,
    n_frames: int,
    beam: float,
) -> tuple[int, int, float]:
    """Run until the scores end or the links may. Return the frames done, the links in use and the score gained."""
    (histories, n_units), gain = contexts.shape, 0.0
    if frame == 0:
        for h in range(histories):
            peaks[h] = -np.inf
        _open(tokens, origins, histories - 1)
        peaks[histories - 1] = 0.0
        for u in range(0, n_units, LANES):
            store(tokens, (histories - 1, _ENTERING, u), load(rows, (0, u)))
    for t in range(len(scores)):
        if n_links + contexts.size >= len(links):
            return t, n_links, gain
        # Scores are kept relative to the best, so float32 stays exact enough for hours.
        shift = best = np.float32(-np.inf)
        for h in range(histories):
            shift = max(shift, peaks[h])
        gain += np.float64(shift)
        for u in range(0, n_units, LANES):
            store(needed, (0, u), splat(-1e30))
        for h in range(histories):
            if peaks[h] > -np.inf:
                peaks[h] = _step(scores, t, n_units, transitions, tokens, origins, h, splat(shift))
                best = max(best, peaks[h])
                for u in range(0, n_units, LANES):
                    at_least = load(tokens, (h, _LEAVING, u)) + load(bounds, (0, h, u))
                    store(needed, (0, u), maximum(load(needed, (0, u)), at_least))
        if histories == 1:  # All units lead to the same history, so each competes with all.
            overall = splat(-np.inf)
            for u in range(0, n_units, LANES):
                overall = maximum(overall, load(needed, (0, u)))
            for u in range(0, n_units, LANES):
                store(needed, (0, u), splat(largest(overall)))

        # No pruning in the last frames, so that some token can always leave its unit at the end.
        cutoff = best - beam if frame + t < n_frames - MIN_UNIT_FRAMES else -np.inf
        for h in range(histories):
            if peaks[h] < cutoff:
                peaks[h] = -np.inf
        for h in range(histories):
            for u in range(0, n_units if peaks[h] > -np.inf else 0, LANES):
                # A token that at its best cannot match another at its worst enters nowhere: this is exact.
                leaving = load(tokens, (h, _LEAVING, u))
                live = bits(leaving + load(bounds, (1, h, u)) >= load(needed, (0, u)))
                live &= bits(leaving >= splat(cutoff))
                while live:
                    unit = u + first_lane(live)
                    live &= live - 1
                    score, context = tokens[h, _LEAVING, unit], contexts[h, unit]
                    target, won = unit if histories > 1 else 0, 0
                    if peaks[target] == -np.inf:
                        _open(tokens, origins, target)
                    for v in range(0, n_units, LANES):
                        rival, held = (
                            splat(score) + load(rows, (context, v)),
                            load(tokens, (target, _ENTERING, v)),
                        )
                        won |= bits(rival > held)
                        held, origin = _better(
                            held, load(origins, (target, _ENTERING, v)), rival, splat(n_links)
                        )
                        store(tokens, (target, _ENTERING, v), held)
                        store(origins, (target, _ENTERING, v), origin)
                    links[n_links, UNIT], links[n_links, END] = unit, frame + t + 1
                    links[n_links, _PREVIOUS] = origins[h, _LEAVING, unit]
                    n_links += won != 0
                    peaks[target] = max(peaks[target], score)
    return len(scores), n_links, gain


@inlined
def _use(links: Any, link: int) -> None:
    """Count one more use of a link and, the first time, of those before it."""
    while link >= 0:
        links[link, _USES] += 1
        link = links[link, _PREVIOUS] if links[link, _USES] == 1 else -1


@inlined
def _compact(links: Any, n_links: int, settled: int) -> int:
    """Move the links in use to the front, and return how many there are.

    `_USES` of each old place becomes the link's new number, counted from after the first `settled` ones.
    """
    kept = 0
    for link in range(n_links):
        if links[link, _USES]:
            previous = links[link, _PREVIOUS]
            links[link, _USES] = max(kept - settled, -1)
            links[kept, UNIT], links[kept, END] = links[link, UNIT], links[link, END]
            links[kept, _PREVIOUS] = links[previous, _USES] if previous >= 0 else -1
            kept += 1
    return kept


@kernel
def collect(tokens: Floats, origins: Any, peaks: Floats, links: Any, n_links: int) -> tuple[int, int]:
    """Keep the links that some token reaches. Return how many all tokens reach, and how many follow those."""
    for link in range(n_links):
        links[link, _USES] = 0
    oldest = n_links
    for h in range(len(peaks)):
        for row in range(ROWS if peaks[h] > -np.inf else 0):
            for u in range(tokens.shape[2]):
                if tokens[h, row, u] > -np.inf:
                    _use(links, origins[h, row, u])
                    oldest = min(oldest, origins[h, row, u])
    # Links are in the order of time, so those that all share lie before every other, and before any fork.
    settled, last, first_links = 0, -1, 0
    for link in range(n_links):
        first_links += links[link, _USES] > 0 and links[link, _PREVIOUS] < 0
    for link in range(oldest + 1 if first_links == 1 else 0):
        if links[link, _USES] and (last < 0 or links[last, _USES] == 1):
            settled, last = settled + 1, link
    kept = _compact(links, n_links, settled)
    for h in range(len(peaks)):
        for row in range(ROWS if peaks[h] > -np.inf else 0):
            for u in range(tokens.shape[2]):
                reaches = tokens[h, row, u] > -np.inf and origins[h, row, u] >= 0
                origins[h, row, u] = links[origins[h, row, u], _USES] if reaches else -1
    return settled, kept - settled


@kernel
def finish(
    tokens: Floats,
    origins: Any,
    peaks: Floats,
    rows: Doubles,
    contexts: Integers,
    links: Any,
    n_links: int,
    n_frames: int,
) -> tuple[float, int]:
    """Keep only the links of the best path that ends now. Return its score and their number."""
    best = -np.inf
    links[n_links, UNIT], links[n_links, END], links[n_links, _PREVIOUS] = 0, n_frames, -1
    for h in range(len(peaks)):
        for u in range(contexts.shape[1] if peaks[h] > -np.inf else 0):
            score = tokens[h, _LEAVING, u] + rows[contexts[h, u], contexts.shape[1]]
            if score > best:
                best, links[n_links, UNIT], links[n_links, _PREVIOUS] = score, u, origins[h, _LEAVING, u]
    for link in range(n_links + 1):
        links[link, _USES] = 0
    _use(links, n_links)
    return best, _compact(links, n_links + 1, 0)
