"""The arithmetic of a convolutional network. Its callers make arrays of the right shapes."""

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.kernels.simd import LANES, fma, kernel, load, splat, store, where

_TERMS_AT_ONCE = 192
"""This many rows of the second matrix stay in the fastest cache."""


@kernel
def add_product(values: Floats, rows: Integers, terms: Integers, matrix: Floats, out: Floats) -> None:
    """out[i] += Σ_j values[rows[i] + terms[j]] · matrix[j], with unsigned `rows` and `terms`.

    With positions as rows and taps as terms this is a convolution, and the other way round its weights' gradient.
    """
    last = len(rows) - 1
    for first in range(0, len(terms), _TERMS_AT_ONCE):
        for column in range(0, out.shape[1], LANES):
            for i0 in range(0, len(rows), 6):
                # Past the end, the last row is done several times over, with the same result.
                i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
                i4, i5 = min(i0 + 4, last), min(i0 + 5, last)
                x0, x1, x2 = values[rows[i0] :], values[rows[i1] :], values[rows[i2] :]
                x3, x4, x5 = values[rows[i3] :], values[rows[i4] :], values[rows[i5] :]
                s0, s1, s2 = load(out, (i0, column)), load(out, (i1, column)), load(out, (i2, column))
                s3, s4, s5 = load(out, (i3, column)), load(out, (i4, column)), load(out, (i5, column))
                for j in range(first, min(first + _TERMS_AT_ONCE, len(terms))):
                    at, row = terms[np.uint64(j)], load(matrix, (j, column))
                    s0, s1 = fma(splat(x0[at]), row, s0), fma(splat(x1[at]), row, s1)
                    s2, s3 = fma(splat(x2[at]), row, s2), fma(splat(x3[at]), row, s3)
                    s4, s5 = fma(splat(x4[at]), row, s4), fma(splat(x5[at]), row, s5)
                store(out, (i0, column), s0)
                store(out, (i1, column), s1)
                store(out, (i2, column), s2)
                store(out, (i3, column), s3)
                store(out, (i4, column), s4)
                store(out, (i5, column), s5)


@kernel
def rectified_maximum(sums: Floats, out: Floats) -> None:
    """The largest of each run of rows, or 0 if that is larger."""
    pool = len(sums) // len(out)
    for row in range(len(out)):
        for column in range(0, out.shape[1], LANES):
            best = splat(0.0)
            for member in range(row * pool, (row + 1) * pool):
                value = load(sums, (member, column))
                best = where(value > best, value, best)
            store(out, (row, column), best)


@kernel
def pass_to_maximum(sums: Floats, slopes: Floats, out: Floats) -> None:
    """The gradient of `rectified_maximum`, given that of its result. Of equal rows, the first gets it."""
    pool, zero = len(sums) // len(slopes), splat(0.0)
    for row in range(len(slopes)):
        for column in range(0, slopes.shape[1], LANES):
            best, slope = splat(1e-30), load(slopes, (row, column))
            for member in range(row * pool, (row + 1) * pool):
                value = load(sums, (member, column))
                best = where(value > best, value, best)
            for member in range(row * pool, (row + 1) * pool):
                won = load(sums, (member, column)) >= best
                store(out, (member, column), where(won, slope, zero))
                slope = where(won, zero, slope)


def moving_mean(values: Floats, reach: int, *, padded: bool = True) -> Floats:
    """The mean of the rows within `reach` of each row of a 2-D array, with zeros beyond its ends.

    If not `padded`, it is of the rows that there are, whose values must nowhere be negative.
    """
    if not reach:
        return values
    out = np.empty(values.shape, np.float32)
    _moving_mean(np.ascontiguousarray(values, np.float32), reach, padded, out)
    return out


@kernel
def _moving_mean(values: Floats, reach: int, padded: bool, out: Floats) -> None:
    sums, least = np.zeros(values.shape[1]), -np.inf if padded else 0.0
    for row in range(-reach, len(values)):
        if row + reach < len(values):
            for column in range(len(sums)):
                sums[column] += values[np.uint64(row + reach), column]
        if row > reach:
            for column in range(len(sums)):
                sums[column] -= values[np.uint64(row - reach - 1), column]
        if row >= 0:
            count = 2 * reach + 1 if padded else min(row, reach) + min(len(values) - 1 - row, reach) + 1
            share = 1 / count
            for column in range(len(sums)):
                mean = sums[column] * share
                out[np.uint64(row), column] = mean if mean > least else least
