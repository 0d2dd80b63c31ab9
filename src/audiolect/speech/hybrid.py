"""Training the network on the mixtures' alignment: its size, its schedule, and when to stop."""

import math
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Doubles, Floats
from audiolect.core.errors import AudiolectError, require
from audiolect.runtime import parallel, resume
from audiolect.speech.backpropagation import OFFSETS, Descent, Device, Learner, layers_of
from audiolect.speech.feed import Feed
from audiolect.speech.perceptron import Perceptron
from audiolect.speech.transcribed import Aligned

MOST_WEIGHTS = 200_000_000
"""A checkpoint holds four copies, and must fit a model file."""
PEAK_RATE = 3e-3
"""For 384 units a layer. It falls as the square root of the width."""
WARM_UP = 0.03
PATIENCE = 3
"""After this many epochs with no gain on the held-out speakers, one more takes the rate to zero."""
PRIOR_POWER = 0.6
ACOUSTIC_SCALE = 1.5
"""Brings the network's scores to the scale of the mixtures', so that one set of search settings suits both."""


class Size(NamedTuple):
    """Hidden layers, the units in each, and passes over the corpus. None suits one to the amount of speech."""

    layers: int | None
    width: int | None
    epochs: int | None

    def check(self) -> None:
        require(all(each is None or each > 0 for each in self), "sizes must be positive")
        require(
            (self.layers or 6) * max(self.width or 2048, 256) ** 2 < MOST_WEIGHTS,
            f"a network of this size would have more than {MOST_WEIGHTS:,} weights; ask for a smaller one",
        )

    def suited_to(self, frames: int) -> tuple[int, int, int]:
        """From 3 × 256 for minutes of speech to the slides' 6 layers, of 2,048, for their 560 hours."""
        scale = frames / 1e6
        return (
            self.layers or int(np.clip(3 + math.log(scale, 5), 3, 6)),
            self.width or int(np.clip(128 * round(3 * scale ** (1 / 3)), 256, 2048)),
            self.epochs or int(np.clip(round(5 / scale**0.5), 4, 20)),
        )


@dataclass(frozen=True, eq=False)
class _Progress:
    descent: Descent
    best: Floats
    """The values with the least of the held-out `losses`, which has an entry for each epoch."""
    losses: list[float]
    last_epoch: int


def train_perceptron(
    aligned: Aligned,
    speakers: Sequence[Hashable],
    codes: Floats,
    n_states: int,
    size: Size,
    rng: np.random.Generator,
) -> Perceptron:
    """`speakers` and `codes` have an entry for each recording. Places beyond them are copies, in the same order."""
    speech, device, seed = aligned.speech, Device(), int(rng.integers(1 << 63))
    layers, width, epochs = size.suited_to(sum(speech.sizes))
    widths = [len(OFFSETS) * len(speech.spread[0]) + codes.shape[1], *[width] * layers, n_states]
    learner = Learner(device, widths, max(2, width // 256), rng)
    feed = Feed(aligned, speakers, codes, device, rng)
    first = Descent.start(widths, codes.shape[1], rng)
    peak, rounds = PEAK_RATE * (384 / max(width, 384)) ** 0.5, len(feed.chunks(seed, 0))
    progress.say(f"Training {layers} layers of {width} units on {device}, for at most {epochs} epochs")

    def advance(state: _Progress, number: int) -> _Progress:
        epoch, place = divmod(number - 1, rounds)
        if epoch >= state.last_epoch:
            return state
        chunk, began = feed.load(feed.chunks(seed, epoch)[place]), time.perf_counter()
        steps = -(-len(chunk.aligned) // learner.step_frames)
        times = epoch + (place + (np.arange(steps) + 0.5) / steps) / rounds
        rates = peak * schedule(times, epochs, state.last_epoch)
        descent = learner.learn(state.descent, chunk, rates, np.random.default_rng([seed, epoch, place + 1]))
        if place + 1 < rounds:
            return replace(state, descent=descent)
        speed = len(chunk.aligned) / (time.perf_counter() - began)
        loss = learner.loss(descent.values, feed.held_out)
        progress.say(f"Epoch {epoch + 1}: held-out cross-entropy {loss:.3f}, {speed:.0f} frames a second")
        if not math.isfinite(loss):
            raise AudiolectError("the network's training diverged; try fewer or narrower layers")
        losses = [*state.losses, loss]
        waited = epoch - int(np.argmin(losses))
        last_epoch = min(state.last_epoch, epoch + 2) if waited >= PATIENCE else state.last_epoch
        return _Progress(descent, state.best if waited else descent.values, losses, last_epoch)

    with learner.running(parallel.thread_count(speech.jobs)):
        start = _Progress(first, first.values, [], epochs)
        best = resume.rounds("Training the network", start, advance, epochs * rounds, shown=True).best
    counts = sum(np.bincount(own[own >= 0], minlength=n_states) for own in aligned.states)
    return as_perceptron(layers_of(best, widths), speech.spread, np.log(counts + 1.0))


def schedule(times: Doubles, epochs: int, last_epoch: int) -> Doubles:
    """Shares of the peak rate at times in epochs: a quick rise and a steady fall, which an early end cuts short."""
    planned = np.minimum(times / (WARM_UP * epochs), (1 - times / epochs) / (1 - WARM_UP))
    return np.asarray(planned * np.minimum(last_epoch - times, 1) if last_epoch < epochs else planned)


def as_perceptron(layers: Sequence[Floats], spread: Sequence[Doubles], log_priors: Doubles) -> Perceptron:
    """With the frames' standardisation folded into the first layer, and the priors and the scale into the last."""
    weights, biases = ([each.astype(np.float64) for each in layers[start::2]] for start in (0, 1))
    mean, variance = (np.tile(each, len(OFFSETS)) for each in spread)
    first, domain_biases = np.split(weights[0], [len(mean)])
    weights[0] = first / variance[:, None] ** 0.5
    biases[0] -= mean @ weights[0]
    weights[-1] *= ACOUSTIC_SCALE
    biases[-1] = ACOUSTIC_SCALE * (biases[-1] - PRIOR_POWER * (log_priors - log_priors.mean()))
    return Perceptron(
        OFFSETS,
        [each.astype(np.float32) for each in weights],
        [each.astype(np.float32) for each in biases],
        domain_biases.astype(np.float32),
    )
