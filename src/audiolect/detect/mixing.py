"""Endless training material: excerpts are distorted, and added to each other and to backgrounds as powers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Flags, Floats, Integers
from audiolect.detect.examples import TrainingExcerpt
from audiolect.detect.inputs import Inputs
from audiolect.features import BANDS
from audiolect.kernels.simd import kernel

SCENE_STEPS = 128
LEVEL = 1e6
"""Of a scene's power: well above the inputs' least."""
BACKGROUND_ALONE, SIMULATED = 0.3, 0.5
"""The chance that a scene has no event of its own, and that a background is simulated."""
SECOND_EVENT, ADDED_BACKGROUND = (0.3, 0.55), (0.5, 0.9)
"""Their chances for an event of a long recording, which may have both already, and for an isolated one."""
DOUBTFUL_WEIGHT = 0.15
"""A simulated background may sound just like a sustained class, such as rain, so it counts little against one."""
STRETCH = 0.3
"""The logarithm of the most that time is stretched by."""
SHIFT_BANDS = 2.5
_BANDS = np.arange(BANDS, dtype=np.float32)
_DE_EMPHASIS = np.exp(-0.1 * (_BANDS - 15)) / BANDS
"""Levels are measured as in the air, without the front end's lift of the high bands."""
_RIPPLES = (
    np.cos(np.pi * np.arange(1, 7)[:, None] * (_BANDS + 0.5) / BANDS) / np.arange(1, 7)[:, None]
).astype(np.float32)


class Classes(NamedTuple):
    """What training must know of each class."""

    weights: Floats
    """A step weighs as much as its heaviest class, and the background weighs 1."""
    sustained: Flags


class Scene(NamedTuple):
    spectra: Floats
    targets: Floats
    """(spectra, classes): 1 where a class is heard."""
    has_simulated: bool = False

    def plus(self, other: "Scene", gain: float) -> "Scene":
        targets = np.maximum(self.targets, other.targets)
        return Scene(self.spectra + other.spectra * gain, targets, self.has_simulated or other.has_simulated)


class Mixer:
    """`simulated` are the spectra of backgrounds in which nothing happens. `mixing` scales the chances of sums."""

    def __init__(
        self,
        excerpts: Sequence[TrainingExcerpt],
        simulated: Sequence[Floats],
        inputs: Inputs,
        classes: Classes,
        mixing: float,
        rng: np.random.Generator,
    ) -> None:
        self._excerpts, self._inputs, self._classes = excerpts, inputs, classes
        self._simulated = [TrainingExcerpt(each, np.empty((0, 3), np.int64), False, -1) for each in simulated]
        self._rng, self._length = rng, SCENE_STEPS * inputs.spectra_a_step
        # Sustained classes are backgrounds already, and need more scenes to themselves to be told apart.
        self._mixing = mixing * (0.3 if classes.sustained.any() else 1)
        self._background_alone = BACKGROUND_ALONE * (0.5 if classes.sustained.any() else 1)
        self._sustained = classes.sustained.astype(np.float32)
        events = np.concatenate(
            [np.insert(each.events, 0, place, axis=1) for place, each in enumerate(excerpts)]
        )
        self._events = [events[events[:, 3] == number] for number in np.unique(events[:, 3])]
        # A short stretch that someone marked as background is a hard case, and counts as a whole scene.
        weights = [0 if each.is_isolated else max(len(each.spectra), self._length) for each in excerpts]
        self._background_weights = np.cumsum(weights)

    def example(self) -> tuple[Floats, Floats, Floats]:
        """A scene's spectra, and for each of its `SCENE_STEPS` and each class the target and its weight."""
        scene, (weights, sustained), per_step = self._scene(), self._classes, self._inputs.spectra_a_step
        targets = np.einsum("sic->sc", scene.targets.reshape(SCENE_STEPS, per_step, -1)) / per_step
        in_doubt = (targets @ self._sustained == 0)[:, None] & (sustained & scene.has_simulated)
        weights = 1 + (targets * (weights - 1)).max(axis=1, keepdims=True)
        return scene.spectra * LEVEL, targets, np.where(in_doubt, DOUBTFUL_WEIGHT, weights)

    def in_background(self, clip: TrainingExcerpt) -> TrainingExcerpt:
        """An isolated clip as it might be heard in a long recording, undistorted, with background on both sides."""
        margin, count = self._length // 2, len(clip.spectra) + self._length
        own = _at_unit_level(clip.spectra, self._targets(clip, np.arange(len(clip.spectra))))
        while (behind := self._background()).targets.any():
            pass
        most_db = -10 if self._classes.sustained[clip.events[:, 2]].any() else 0
        spectra = np.resize(behind.spectra, (count, BANDS)) * self._gain(-25, most_db)
        spectra[margin:-margin] += own
        return clip._replace(spectra=spectra * LEVEL, events=clip.events + np.array([margin, margin, 0]))

    def _scene(self) -> Scene:
        """A background, or one or two events over their own and perhaps another."""
        rng = self._rng
        if rng.random() < self._background_alone:
            scene = self._background()
            return (
                scene.plus(self._background(), self._gain(-10, 10))
                if rng.random() < self._mixing * 0.3
                else scene
            )
        scene, is_isolated = self._event()
        if rng.random() < self._mixing * SECOND_EVENT[is_isolated]:
            brief, other = sorted([scene, self._event()[0]], key=self._is_sustained)
            # A sustained sound is a background to a brief one. Of two, one would hide the other throughout.
            if not self._is_sustained(brief):
                scene = brief.plus(
                    other, self._gain(-20, 0) if self._is_sustained(other) else self._gain(-10, 10)
                )
        if rng.random() < self._mixing * ADDED_BACKGROUND[is_isolated]:
            behind = self._background()
            # The events of both must stay audible.
            least_db, most_db = (
                (-12, 0) if behind.targets.any() else (-35, -12) if self._is_sustained(scene) else (-25, 0)
            )
            scene = scene.plus(behind, self._gain(least_db, most_db))
        return scene

    def _is_sustained(self, scene: Scene) -> bool:
        return self._has_sustained(scene.targets)

    def _has_sustained(self, targets: Floats) -> bool:
        return bool(np.count_nonzero(targets @ self._sustained))

    def _event(self) -> tuple[Scene, bool]:
        """A scene around an event, and whether that has next to nothing around it."""
        own = self._events[self._rng.integers(len(self._events))]
        place, start, stop, number = own[self._rng.integers(len(own))]
        excerpt = self._excerpts[place]
        looped = excerpt.is_isolated and self._classes.sustained[number] and self._rng.random() < 0.6
        centre = self._rng.uniform(start, stop) + self._rng.uniform(-0.4, 0.4) * self._length
        is_isolated = excerpt.is_isolated or len(excerpt.spectra) < self._length // 2
        return self._distorted(excerpt, centre, SHIFT_BANDS, looped=looped), is_isolated

    def _background(self) -> Scene:
        """Sometimes one gives way to another, or to silence."""
        rng, first = self._rng, self._steady_background()
        if rng.random() > 0.3:
            return first
        second = self._steady_background()
        if rng.random() < 0.25:
            second = Scene(0 * second.spectra, 0 * second.targets)
        fade = (np.arange(self._length, dtype=np.float32) - rng.uniform(0, self._length)) * rng.choice(
            [-1, 1]
        ).item()
        share = np.clip(fade / rng.uniform(1, self._length / 8), 0, 1)[:, None]
        spectra = first.spectra * share**2 + second.spectra * ((1 - share) ** 2 * self._gain(-10, 10))
        return Scene(
            spectra,
            np.where(share > 0.5, first.targets, second.targets),
            first.has_simulated or second.has_simulated,
        )

    def _steady_background(self) -> Scene:
        rng, total = self._rng, self._background_weights[-1]
        if total and rng.random() > SIMULATED:
            excerpt = self._excerpts[self._background_weights.searchsorted(rng.integers(total), "right")]
            shift = SHIFT_BANDS
        else:
            excerpt, shift = self._simulated[rng.integers(len(self._simulated))], 2 * SHIFT_BANDS
        return self._distorted(excerpt, rng.uniform(0, len(excerpt.spectra)), shift, looped=True)

    def _distorted(self, excerpt: TrainingExcerpt, centre: float, shift: float, *, looped: bool) -> Scene:
        """A scene of an excerpt at another speed and pitch, through another microphone and perhaps in a room."""
        rng, count = self._rng, len(excerpt.spectra)
        speed = np.exp(rng.uniform(-STRETCH, STRETCH))
        span = self._length * speed
        first = min(max(centre - span / 2, 0), count - span) if count > 1.2 * span else centre - span / 2
        places = np.floor(first + speed * np.arange(self._length)).astype(np.int64)
        if looped:
            places %= count
        decay, echo = (
            np.exp(-self._inputs.hop / rng.uniform(2, 15)),
            self._gain(-13, 0) * (rng.random() < 0.3),
        )
        targets = self._targets(excerpt, places)
        # A steady sound has little but its spectrum to be known by.
        strength = 0.35 if self._has_sustained(targets) else 1.0
        moves = rng.uniform(-shift, shift) + rng.uniform(-1, 1) * (_BANDS / 20 - 1)
        # Whole bands move, since a blend of two would be smoother than any real spectrum.
        sources = np.clip(np.rint(_BANDS + strength * moves), 0, BANDS - 1).astype(np.int64)
        gains = np.exp(strength * rng.standard_normal(6, np.float32) @ _RIPPLES)
        spectra = np.empty((len(places), BANDS), np.float32)
        _warp(excerpt.spectra, places, sources, gains, decay, echo, spectra)
        return Scene(_at_unit_level(spectra, targets), targets, excerpt.owner < 0)

    def _targets(self, excerpt: TrainingExcerpt, places: Integers) -> Floats:
        targets = np.zeros((len(places), len(self._classes.weights)), np.float32)
        _mark_events(excerpt.events, places, 2 * self._inputs.spectra_a_step, targets)
        return targets

    def _gain(self, least_db: float, most_db: float) -> float:
        return float(10 ** (self._rng.uniform(least_db, most_db) / 10))


def _at_unit_level(spectra: Floats, targets: Floats) -> Floats:
    """The level is that of the events, if there are any."""
    powers, heard = spectra @ _DE_EMPHASIS, targets @ np.ones(targets.shape[1], np.float32) > 0
    powers = powers[heard] if np.count_nonzero(heard) else powers
    return np.asarray(spectra * np.float32(1 / (powers.sum() / len(powers) + 1e-6)))


@kernel
def _mark_events(events: Integers, places: Integers, gap: int, targets: Floats) -> None:
    """Repeats that touch could not be told from one long event, so the earlier one ends a `gap` sooner."""
    heard_until, first, last = np.full(targets.shape[1], -1), places.min(), places.max()
    for event in events:
        start, stop, number = event[0], event[1], event[2]
        if start <= last + gap and stop > first:
            begin = start - gap * (heard_until[number] <= start + gap)
            for row, place in enumerate(places):
                if begin <= place < stop:
                    targets[row, number] = place >= start
            heard_until[number] = max(heard_until[number], stop)


@kernel
def _warp(
    spectra: Floats, places: Integers, bands: Integers, gains: Floats, decay: float, echo: float, out: Floats
) -> None:
    """The rows at `places`, or silence beyond the ends, with an `echo` that falls by `decay` in each row."""
    tail, falling, loudness = np.zeros(BANDS, np.float32), np.float32(decay), np.float32(echo * (1 - decay))
    for row, place in enumerate(places):
        source, target = spectra[min(max(place, 0), len(spectra) - 1)], out[row]
        inside = np.float32(0 <= place < len(spectra))
        for band in range(BANDS):
            target[band] = source[np.uint64(bands[band])] * gains[band] * inside
        for band in range(BANDS * (echo > 0)):
            tail[band] = falling * tail[band] + target[band] + np.float32(1e-20)  # No slow denormals.
            target[band] += loudness * tail[band]
