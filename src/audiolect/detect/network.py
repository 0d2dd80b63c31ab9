"""A small convolutional network: layers over time and frequency, then residual layers over time alone.

An array has one row for each band of each step, and a column for each channel. A tap is an offset in rows, so a
filter runs from the top band of one step into the bottom band of the next, and only the ends need padding.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.detect.kernels import add_product, moving_mean, pass_to_maximum, rectified_maximum
from audiolect.kernels.simd import aligned

WIDEST_VECTOR = 32
"""Every layer's width is a multiple of this, so that a stored network suits any processor."""
BAND_POOLS = (2, 2, 5)
"""Taking maxima over all the bands in the end makes a sound's shape count for more than its pitch."""
DILATIONS = (1, 2, 4, 8, 16)


@stored("convolution")
@dataclass(frozen=True, eq=False)
class Convolution:
    """One layer.

    weights : (taps, channels in, channels out).
    taps : Offsets in rows.
    pool : The rectified output is the maximum of this many rows. 0 leaves the sums as they are.
    residual : The input is added to the output.
    blur : The taps read means over this many rows on either side, so that a sound's exact timing matters less.
    """

    weights: Floats
    bias: Floats
    taps: Integers
    pool: int = 1
    residual: bool = False
    blur: int = 0

    def __post_init__(self) -> None:
        # The kernels check no bounds, and a layer may come from a file.
        taps, _, width = self.weights.shape
        fits = self.taps.shape == (taps,) and self.bias.shape == (width,) and not width % WIDEST_VECTOR
        require(
            fits and self.taps.dtype == np.int64 and min(self.pool, self.blur) >= 0,
            "a layer's arrays do not fit together",
        )
        object.__setattr__(self, "weights", _matrix(self.weights).reshape(self.weights.shape))

    def sums(self, rows: "_Padded") -> Floats:
        out: Floats = aligned((len(rows.starts), len(self.bias)), None)
        out[:] = self.bias
        add_product(rows.values, rows.starts, rows.terms, self.weights.reshape(-1, len(self.bias)), out)
        return out

    def activated(self, sums: Floats, inputs: Floats) -> Floats:
        if not self.pool:
            return sums
        out: Floats = aligned((len(sums) // self.pool, sums.shape[1]), None)
        rectified_maximum(sums, out)
        if self.residual:
            out += inputs
        return out


class _Padded(NamedTuple):
    """Rows between zeros, with the offsets that `add_product` reads each row's taps by."""

    values: Floats
    starts: Integers
    terms: Integers

    @classmethod
    def of(cls, rows: Floats, taps: Integers) -> "_Padded":
        (count, width), reach = rows.shape, int(abs(taps).max())
        margin = np.zeros(reach * width, np.float32)
        terms = ((taps + reach)[:, None] * width + np.arange(width)).ravel()
        starts = np.arange(0, count * width, width)
        return cls(np.concatenate([margin, rows.ravel(), margin]), starts.view("u8"), terms.view("u8"))


def _matrix(weights: Floats) -> Floats:
    matrix: Floats = aligned(weights.shape, None)
    matrix[:] = weights
    return matrix.reshape(-1, weights.shape[2])


@stored("convolutional-network")
@dataclass(frozen=True, eq=False)
class Network:
    layers: list[Convolution]
    n_classes: int

    @classmethod
    def random(cls, channels: int, width: int, n_classes: int, rng: np.random.Generator) -> "Network":
        """For inputs with `channels` at each of 20 pitches. The layers over time have twice the `width`."""
        layers: list[Convolution] = []

        def add(taps: Integers, outputs: int, gain: float, pool: int = 1, residual: bool = False) -> None:
            shape = len(taps), len(layers[-1].bias) if layers else channels, outputs
            weights = rng.normal(0, np.sqrt(gain / (shape[0] * shape[1])), shape).astype(np.float32)
            blur = int(taps.max()) // 2 if residual else 0
            layers.append(Convolution(weights, np.zeros(outputs, np.float32), taps, pool, residual, blur))

        around, here, pitches = np.arange(-1, 2), np.zeros(1, np.int64), math.prod(BAND_POOLS)
        for pool, dilation in zip(BAND_POOLS, (1, 1, 2), strict=True):
            add((around[:, None] * pitches * dilation + around).ravel(), width, 2.0, pool)
            pitches //= pool
        add(here, 2 * width, 2.0)
        for dilation in DILATIONS:
            add(around * dilation, 2 * width, 0.3, residual=True)
        add(here, n_classes + -n_classes % WIDEST_VECTOR, 0.01, pool=0)
        layers[-1].bias[:] = -2.5  # Events are rare.
        return cls(layers, n_classes)

    @property
    def reach(self) -> int:
        """The steps on either side that an output depends on."""
        steps, rows = 0, 1
        for layer in reversed(self.layers):
            rows *= max(layer.pool, 1)
            steps += -(-(int(layer.taps.max()) + layer.blur) // rows)
        return steps

    @property
    def parameters(self) -> list[Floats]:
        return [each for layer in self.layers for each in (layer.weights, layer.bias)]

    def probabilities(self, inputs: Floats) -> Floats:
        """(steps, classes) from (steps, pitches, channels)."""
        return self._forward(inputs, None)

    def gradients(self, inputs: Floats, targets: Floats, weights: Floats) -> list[Floats]:
        """For each of the `parameters`, of the cross-entropy with `targets`, summed with `weights`."""
        trace: list[tuple[_Padded, Floats]] = []
        errors, gradients = self._forward(inputs, trace) - targets, []
        slopes = aligned(trace[-1][1].shape)
        slopes[:, : self.n_classes] = errors * weights
        for layer in reversed(self.layers):
            rows, sums = trace.pop()
            after = slopes
            if layer.pool:
                pass_to_maximum(sums, after, slopes := aligned(sums.shape, None))
            gradient = aligned((len(rows.terms), sums.shape[1]))
            add_product(rows.values, rows.terms, rows.starts, slopes, gradient)
            gradients += [np.ones(len(slopes), np.float32) @ slopes, gradient.reshape(layer.weights.shape)]
            if trace:
                before = aligned((len(rows.starts), layer.weights.shape[1]))
                add_product(*_Padded.of(slopes, -layer.taps), _matrix(layer.weights.swapaxes(1, 2)), before)
                slopes = moving_mean(before, layer.blur)
                if layer.residual:
                    slopes += after
        return gradients[::-1]

    def _forward(self, values: Floats, trace: list[tuple[_Padded, Floats]] | None) -> Floats:
        for layer in self.layers:
            values = values.reshape(-1, layer.weights.shape[1])
            rows = _Padded.of(moving_mean(values, layer.blur), layer.taps)
            sums = layer.sums(rows)
            if trace is not None:
                trace.append((rows, sums))
            values = layer.activated(sums, values)
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * values[:, : self.n_classes]))
