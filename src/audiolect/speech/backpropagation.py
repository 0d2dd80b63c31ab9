"""Gradient descent on the network's cross-entropy, in PyTorch."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import import_extra

OFFSETS = np.array([-12, -8, -5, -2, 0, 2, 5, 8, 12])
"""Each projected frame sums up nine of its own, so the network needs only some of its neighbours."""
SHARD_FRAMES = 512
"""A step's gradient is the sum, in order, of those of its shards. So the threads never change it."""
WEIGHT_DECAY = 0.2
MIXING, SHIFT, STRETCH = 0.3, 0.3, 0.35
"""Training hears each frame in a random voice: features mixed and shifted by this many deviations, and the
offsets scaled by up to e to this power. Without that, a few hours of speech are learned by heart."""
_VOICES = 16
"""The mixing matrices in a shard."""
_NOISE_VALUES = 1 << 20
_SCORED_FRAMES = 2048


class LabelledFrames(NamedTuple):
    """Utterances end to end: standardised frames and their states or -1, and each utterance's length and code."""

    frames: Floats
    states: Integers
    lengths: Integers
    codes: Floats


@dataclass(frozen=True, eq=False)
class Descent:
    """All weights and biases in one vector, with Adam's averages of its gradient and of the square."""

    values: Floats
    gradients: Floats
    squares: Floats
    steps: int

    @classmethod
    def start(cls, widths: Sequence[int], n_codes: int, rng: np.random.Generator) -> "Descent":
        """All domains start alike."""
        values = np.zeros(sum(map(math.prod, _shapes(widths))), np.float32)
        for weights in layers_of(values, widths)[::2]:
            weights[:] = rng.uniform(-1, 1, weights.shape) / len(weights) ** 0.5
        layers_of(values, widths)[0][widths[0] - n_codes :] = 0.0
        return cls(values, np.zeros_like(values), np.zeros_like(values), 0)


def layers_of(values: Any, widths: Sequence[int]) -> list[Any]:
    """Views of an array or a tensor: each layer's weights, and then its biases."""
    ends = np.cumsum([0, *map(math.prod, _shapes(widths))]).tolist()
    return [values[a:b].reshape(shape) for (a, b), shape in zip(pairwise(ends), _shapes(widths), strict=True)]


def _shapes(widths: Sequence[int]) -> list[tuple[int, ...]]:
    return [shape for inputs, outputs in pairwise(widths) for shape in ((inputs, outputs), (outputs,))]


class Device:
    """A GPU if there is one, or else the CPU. Products are in bfloat16 where the hardware has it."""

    def __init__(self) -> None:
        self.torch = torch = import_extra("torch", "neural")
        self.is_gpu = bool(torch.cuda.is_available())
        self.name = "cuda" if self.is_gpu else "cpu"
        if self.is_gpu:
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = get_host_cpu_features().get("avx512bf16", False)
        self.precision = torch.bfloat16 if native else torch.float32

    def __str__(self) -> str:
        return f"the {'GPU' if self.is_gpu else 'CPU'} in {str(self.precision).removeprefix('torch.')}"

    def memory(self) -> int:
        """Return a GPU's memory in bytes."""
        return int(self.torch.cuda.mem_get_info()[1])

    def put(self, array: np.ndarray) -> Any:
        tensor = self.torch.from_numpy(array)
        return tensor.to(self.name, self.precision if tensor.is_floating_point() else None)


class Chunk:
    """Examples on the device."""

    def __init__(self, device: Device, pieces: Iterable[LabelledFrames]) -> None:
        torch = device.torch
        moved = ([device.put(array) for array in piece] for piece in pieces)
        self._frames, self.states, lengths, self._codes = map(torch.cat, zip(*moved, strict=True))
        self._lasts = lengths.cumsum(0) - 1
        self._firsts, self._torch = self._lasts + 1 - lengths, torch
        self.aligned: Integers = (self.states >= 0).nonzero()[:, 0].cpu().numpy()

    def inputs(self, rows: Any, offsets: Any) -> tuple[Any, Any]:
        """The (rows, offsets, dimensions) frames around the rows, and their codes."""
        owners = self._torch.searchsorted(self._lasts, rows)
        times = (rows[:, None] + offsets).clamp(self._firsts[owners, None], self._lasts[owners, None])
        return self._frames.index_select(0, times.view(-1)).view(*times.shape, -1), self._codes[owners]


class Learner:
    """Use it inside `running`."""

    def __init__(self, device: Device, widths: Sequence[int], shards: int, rng: np.random.Generator) -> None:
        self._device, self._torch, self._widths = device, device.torch, widths
        # A GPU does best on a step in one piece.
        self._shards, self.step_frames = 1 if device.is_gpu else shards, shards * SHARD_FRAMES
        self._noise = device.put(rng.standard_normal(_NOISE_VALUES, np.float32))
        stretches = np.exp(np.linspace(-STRETCH, STRETCH, 64))[:, None]
        self._offsets, self._stretched = (
            device.put(OFFSETS),
            device.put(np.rint(stretches * OFFSETS).astype(int)),
        )
        self._map: Any = map

    @contextmanager
    def running(self, threads: int) -> Iterator[None]:
        """PyTorch's own threads would make its sums depend on their number, so ours work on the shards."""
        torch, before = self._torch, self._torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            # One pool for all steps, since PyTorch prepares its kernels anew in each thread.
            with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                self._map = pool.map if min(threads, self._shards) > 1 else map
                yield
        finally:
            torch.set_num_threads(before)

    def learn(self, descent: Descent, chunk: Chunk, rates: Doubles, rng: np.random.Generator) -> Descent:
        """One step of AdamW at each of the `rates`, on the chunk's frames in a random order."""
        torch, adamw = self._torch, import_extra("torch.optim.adamw", "neural").adamw
        state = [descent.values, descent.gradients, descent.squares, np.float32(descent.steps)]
        values, gradients, squares, steps = (torch.tensor(each, device=self._device.name) for each in state)
        order = np.resize(
            rng.permutation(chunk.aligned), (len(rates), self._shards, self.step_frames // self._shards)
        )
        seeds = rng.integers(_NOISE_VALUES, size=(len(rates), self._shards, 3)).tolist()
        for rate, shards, draws in zip(rates.tolist(), self._device.put(order), seeds, strict=True):
            work = partial(self._gradient, values.to(self._device.precision), chunk)
            first, *others = self._map(work, shards, draws)
            total = first.float()
            for other in others:
                total += other
            adamw(
                [values], [total], [gradients], [squares], [], [steps], fused=True, amsgrad=False, maximize=False,
                lr=rate, beta1=0.9, beta2=0.98, eps=1e-8, weight_decay=WEIGHT_DECAY,
            )  # fmt: skip
        arrays = (each.cpu().numpy() for each in (values, gradients, squares))
        return Descent(next(arrays), next(arrays), next(arrays), descent.steps + len(rates))

    def loss(self, values: Floats, chunk: Chunk) -> float:
        """The cross-entropy a frame, in nats."""
        layers = layers_of(self._device.put(values), self._widths)

        def of_rows(rows: Any) -> float:
            return float(self._loss(layers, *chunk.inputs(rows, self._offsets), chunk.states[rows]))

        blocks = self._device.put(chunk.aligned).split(_SCORED_FRAMES)
        return float(sum(self._map(of_rows, blocks)) / len(chunk.aligned))

    def _gradient(self, values: Any, chunk: Chunk, rows: Any, draws: list[int]) -> Any:
        torch = self._torch
        layers = [each.requires_grad_() for each in layers_of(values, self._widths)]
        frames, codes = chunk.inputs(rows, self._stretched[(rows + draws[0]) % len(self._stretched)])
        size = frames.shape[2]
        voices = frames.view(_VOICES, -1, size)
        mixed = torch.baddbmm(
            voices, voices, self._normal(draws[1], _VOICES, size, size), alpha=MIXING / size**0.5
        )
        frames = mixed.view_as(frames).add_(self._normal(draws[2], len(rows), 1, size), alpha=SHIFT)
        loss = self._loss(layers, frames, codes, chunk.states[rows]) / self.step_frames
        return torch.cat([each.reshape(-1) for each in torch.autograd.grad(loss, layers)])

    def _loss(self, layers: list[Any], frames: Any, codes: Any, states: Any) -> Any:
        torch = self._torch
        values = torch.addmm(layers[1], torch.cat([frames.flatten(1), codes], 1), layers[0])
        for weights, biases in zip(layers[2::2], layers[3::2], strict=True):
            values = torch.addmm(biases, values.relu_(), weights)
        return torch.nn.functional.cross_entropy(values.float(), states.long(), reduction="sum")

    def _normal(self, draw: int, *shape: int) -> Any:
        """A stretch of stored noise. Drawing it afresh would take as long as a layer."""
        start = draw % (_NOISE_VALUES - math.prod(shape))
        return self._noise[start : start + math.prod(shape)].view(shape)
