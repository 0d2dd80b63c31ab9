"""The two steps of variational LDA, with the topics along the lanes.

Both visit only the non-zero counts, and read one word's topics as one row, so the same code is as quick as
a matrix product on dense acoustic documents and far quicker on text. Padding lanes hold zero weights.
"""

from typing import Any

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.kernels.simd import LANES, exp, fma, inlined, kernel, load, maximum, splat, store, total


@inlined
def _exp_digamma(x: Any) -> Any:
    """Three steps of the recurrence, then the asymptotic series. The floor keeps products out of the denormals."""
    one, two, z = x + splat(1.0), x + splat(2.0), x + splat(2.5)
    steps = fma(x, one + two, one * two) / (x * one * two)
    inverse = splat(1.0) / z
    series = fma(inverse, fma(inverse * inverse, splat(-37 / 5760), splat(1 / 24)), z)
    return maximum(series * exp(splat(0.0) - steps), splat(1e-12))


@kernel
def infer(
    starts: Any,
    words: Any,
    counts: Floats,
    weights: Floats,
    prior: Floats,
    most_steps: int,
    tolerance: float,
    gammas: Floats,
    thetas: Floats,
    ratios: Floats,
    pulls: Floats,
) -> None:
    """Find each document's γ on its own, from a flat start, until under `tolerance` of its counts move in a step.

    The last step's responsibilities are `thetas[d, k] × weights[w, k] × ratios[entry] / counts[entry]`.
    """
    width = weights.shape[1]
    for d in range(len(gammas)):
        for k in range(0, width, LANES):
            store(gammas, (d, k), splat(1.0))
        for _ in range(most_steps):
            for k in range(0, width, LANES):
                store(thetas, (d, k), _exp_digamma(load(gammas, (d, k))))
                store(pulls, (k,), splat(0.0))
            # Four words at a time share the loads and stores of the sums. Past the end they count for nothing.
            last = starts[d + 1] - 1
            for i in range(starts[d], last + 1, 4):
                j, m, n = min(i + 1, last), min(i + 2, last), min(i + 3, last)
                a, b, c, e = words[i], words[j], words[m], words[n]
                first = second = third = fourth = splat(0.0)
                for k in range(0, width, LANES):
                    theta = load(thetas, (d, k))
                    first = fma(load(weights, (a, k)), theta, first)
                    second = fma(load(weights, (b, k)), theta, second)
                    third = fma(load(weights, (c, k)), theta, third)
                    fourth = fma(load(weights, (e, k)), theta, fourth)
                ratios[i], ratios[j] = counts[i] / total(first), counts[j] / total(second)
                ratios[m], ratios[n] = counts[m] / total(third), counts[n] / total(fourth)
                first, second = splat(ratios[i]), splat(ratios[j] if j > i else np.float32(0))
                third = splat(ratios[m] if m > j else np.float32(0))
                fourth = splat(ratios[n] if n > m else np.float32(0))
                for k in range(0, width, LANES):
                    pull = fma(load(weights, (b, k)), second, load(weights, (a, k)) * first)
                    pull = fma(load(weights, (e, k)), fourth, fma(load(weights, (c, k)), third, pull))
                    store(pulls, (k,), load(pulls, (k,)) + pull)
            moved = mass = splat(0.0)
            for k in range(0, width, LANES):
                assigned = load(pulls, (k,)) * load(thetas, (d, k))
                gamma, before = load(prior, (k,)) + assigned, load(gammas, (d, k))
                moved, mass = moved + maximum(gamma - before, before - gamma), mass + assigned
                store(gammas, (d, k), gamma)
            if total(moved) <= tolerance * total(mass):
                break


@kernel
def update_topics(
    starts: Any,
    documents: Any,
    entries: Any,
    ratios: Floats,
    thetas: Floats,
    weights: Floats,
    keep: float,
    base: float,
    gain: float,
    topics: Floats,
    sums: Floats,
) -> None:
    """topics ← keep × topics + base + gain × expected counts, for some words. `sums` gets their sum for each topic."""
    width = weights.shape[1]
    for word in range(len(topics)):
        for k in range(0, width, LANES):
            pull = splat(0.0)
            for i in range(starts[word], starts[word + 1]):
                pull = fma(load(thetas, (documents[i], k)), splat(ratios[entries[i]]), pull)
            value = fma(load(topics, (word, k)), splat(keep), splat(base))
            value = fma(pull * load(weights, (word, k)), splat(gain), value)
            store(topics, (word, k), value)
            store(sums, (k,), load(sums, (k,)) + value)
