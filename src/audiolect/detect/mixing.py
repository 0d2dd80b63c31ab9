"""Endless training material: excerpts are distorted, and added to each other and to backgrounds as powers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.detect.examples import Excerpt
from audiolect.detect.inputs import Inputs
from audiolect.detect.kernels import reverberate
from audiolect.features import BANDS

SCENE_STEPS = 128
LEVEL = 1e6
"""Of a scene's power: well above the inputs' least."""
BACKGROUND_ALONE, SIMULATED = 0.3, 0.5
"""The chance that a scene has no event of its own, and that a background is simulated."""
SECOND_EVENT, ADDED_BACKGROUND = (0.3, 0.55), (0.5, 0.9)
"""Their chances for an event of a long recording, which may have both already, and for an isolated one."""
STRETCH = 0.3
"""The logarithm of the most that time is stretched by."""
SHIFT_BANDS = 2.5
_BANDS = np.arange(BANDS, dtype=np.float32)
_DE_EMPHASIS = np.exp(-0.1 * (_BANDS - 15)) / BANDS
"""Levels are measured as in the air, without the front end's lift of the high bands."""
_RIPPLES = (
    np.cos(np.pi * np.arange(1, 7)[:, None] * (_BANDS + 0.5) / BANDS) / np.arange(1, 7)[:, None]
).astype(np.float32)


class Scene(NamedTuple):
    spectra: Floats
    targets: Floats
    """(spectra, classes): 1 where a class is heard."""

    def plus(self, other: "Scene", gain: float) -> "Scene":
        return Scene(self.spectra + other.spectra * gain, np.maximum(self.targets, other.targets))


class Mixer:
    """`simulated` are the spectra of backgrounds in which nothing happens. `mixing` scales the chances of sums."""

    def __init__(
        self,
        excerpts: Sequence[Excerpt],
        simulated: Sequence[Floats],
        inputs: Inputs,
        n_classes: int,
        mixing: float,
        rng: np.random.Generator,
    ) -> None:
        self._excerpts, self._inputs, self._n_classes, self._rng = excerpts, inputs, n_classes, rng
        self._simulated = [Excerpt(each, np.empty((0, 3), np.int64), False, -1) for each in simulated]
        self._mixing = mixing
        self._length = SCENE_STEPS * inputs.spectra_a_step
        events = np.concatenate(
            [np.insert(each.events, 0, place, axis=1) for place, each in enumerate(excerpts)]
        )
        self._events = [own for number in range(n_classes) if len(own := events[events[:, 3] == number, :3])]
        # A short stretch that someone marked as background is a hard case, and counts as a whole scene.
        weights = [0 if each.is_isolated else max(len(each.spectra), self._length) for each in excerpts]
        self._background_weights = np.cumsum(weights)

    def scene(self) -> Scene:
        """`SCENE_STEPS` of a background, or of one or two events over their own and perhaps another."""
        rng = self._rng
        if rng.random() < BACKGROUND_ALONE:
            scene = self._background()
            if rng.random() < self._mixing * 0.3:
                scene = scene.plus(self._background(), self._gain(-10, 10))
        else:
            scene, is_isolated = self._event()
            if rng.random() < self._mixing * SECOND_EVENT[is_isolated]:
                scene = scene.plus(self._event()[0], self._gain(-10, 10))
            if rng.random() < self._mixing * ADDED_BACKGROUND[is_isolated]:
                behind = self._background()
                # Events that come with it must stay audible.
                scene = scene.plus(behind, self._gain(-12 if behind.targets.any() else -25, 0))
        return scene._replace(spectra=scene.spectra * LEVEL)

    def in_background(self, clip: Excerpt) -> Excerpt:
        """An isolated clip as it might be heard in a long recording, undistorted, with background on both sides."""
        margin, count = self._length // 2, len(clip.spectra) + self._length
        spectra = np.pad(
            _at_unit_level(clip.spectra, self._targets(clip, np.arange(len(clip.spectra)))),
            ((margin, margin), (0, 0)),
        )
        while (behind := self._background()).targets.any():
            pass
        spectra += np.resize(behind.spectra, (count, BANDS)) * self._gain(-25, 0)
        return clip._replace(spectra=spectra * LEVEL, events=clip.events + np.array([margin, margin, 0]))

    def _event(self) -> tuple[Scene, bool]:
        """A scene around an event, and whether that has next to nothing around it."""
        own = self._events[self._rng.integers(len(self._events))]
        place, start, stop = own[self._rng.integers(len(own))]
        excerpt = self._excerpts[place]
        # A sound that fills its clip may go on for much longer.
        endless = (
            excerpt.is_isolated and stop - start > 0.9 * len(excerpt.spectra) and self._rng.random() < 0.5
        )
        centre = self._rng.uniform(start, stop) + self._rng.uniform(-0.4, 0.4) * self._length
        is_isolated = excerpt.is_isolated or len(excerpt.spectra) < self._length // 2
        return self._distorted(excerpt, centre, SHIFT_BANDS, looped=endless), is_isolated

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
        return Scene(spectra, np.where(share > 0.5, first.targets, second.targets))

    def _steady_background(self) -> Scene:
        rng, total = self._rng, self._background_weights[-1]
        if total and rng.random() > SIMULATED:
            excerpt = self._excerpts[self._background_weights.searchsorted(rng.integers(total), "right")]
            shift = SHIFT_BANDS
        else:
            excerpt, shift = self._simulated[rng.integers(len(self._simulated))], 2 * SHIFT_BANDS
        return self._distorted(excerpt, rng.uniform(0, len(excerpt.spectra)), shift, looped=True)

    def _distorted(self, excerpt: Excerpt, centre: float, shift: float, *, looped: bool) -> Scene:
        """A scene of an excerpt at another speed and pitch, through another microphone and perhaps in a room."""
        rng, count = self._rng, len(excerpt.spectra)
        speed = np.exp(rng.uniform(-STRETCH, STRETCH))
        span = self._length * speed
        first = min(max(centre - span / 2, 0), count - span) if count > 1.2 * span else centre - span / 2
        places = np.floor(first + speed * np.arange(self._length)).astype(np.int64)
        if looped:
            places %= count
        spectra = excerpt.spectra.take(places, axis=0, mode="clip")
        spectra[(places < 0) | (places >= count)] = 0
        if rng.random() < 0.3:
            spectra = _reverberated(
                spectra, np.exp(-self._inputs.hop / rng.uniform(2, 15)), self._gain(-13, 0)
            )
        sources = np.clip(
            _BANDS + rng.uniform(-shift, shift) + rng.uniform(-1, 1) * (_BANDS / 20 - 1), 0, BANDS - 1
        )
        filters = np.maximum(0, 1 - abs(_BANDS[:, None] - sources)) * np.exp(
            rng.standard_normal(6, np.float32) @ _RIPPLES
        )
        targets = self._targets(excerpt, places)
        return Scene(_at_unit_level(spectra @ filters, targets), targets)

    def _targets(self, excerpt: Excerpt, places: Integers) -> Floats:
        targets, events = np.zeros((len(places), self._n_classes), np.float32), excerpt.events
        # Repeats that touch could not be told from one long event, so the earlier one ends a little sooner.
        gap = 2 * self._inputs.spectra_a_step
        heard_until = np.full(self._n_classes, -1)
        for start, stop, number in events[
            (events[:, 0] <= places.max() + gap) & (events[:, 1] > places.min())
        ].tolist():
            if heard_until[number] <= start + gap:
                targets[(start - gap <= places) & (places < start), number] = 0
            targets[(start <= places) & (places < stop), number] = 1
            heard_until[number] = max(heard_until[number], stop)
        return targets

    def _gain(self, least_db: float, most_db: float) -> float:
        return float(10 ** (self._rng.uniform(least_db, most_db) / 10))


def _at_unit_level(spectra: Floats, targets: Floats) -> Floats:
    """The level is that of the events, if there are any."""
    heard = targets.any(axis=1)
    return np.asarray(spectra / (((spectra[heard] if heard.any() else spectra) @ _DE_EMPHASIS).mean() + 1e-6))


def _reverberated(spectra: Floats, decay: float, gain: float) -> Floats:
    out = np.empty_like(spectra)
    reverberate(spectra, decay, gain, out)
    return out
