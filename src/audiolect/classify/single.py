"""What the classifiers of one source share, which are those of the papers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from audiolect.classify.base import FORMAT_2_ATTRIBUTES, Classifier, Scores, are_clips
from audiolect.classify.familiarity import MOST_JUDGED, Familiarity, chance_of_known
from audiolect.classify.folds import balanced_sample
from audiolect.classify.fusion import fit_fusion
from audiolect.classify.labels import encode_classes
from audiolect.classify.silence import audible
from audiolect.classify.views import KINDS, ViewScaler
from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.migrations import Migration
from audiolect.features import Clip
from audiolect.features.texture import WINDOW_FRAMES, textures, window_starts
from audiolect.pipeline.loading import inputs_of

TO_FORMAT_2 = Migration(2, added={**FORMAT_2_ATTRIBUTES, "familiarity_": None, "trim_silence": False})
MOST_WINDOWS = 16
"""The texture of a longer recording is that of this many windows, spread over it."""


class SingleSourceClassifier(Classifier):
    """Subclasses give `_logits`. A sound's texture, which needs no training, tells whether it is familiar."""

    trim_silence: bool

    def _logits(self, items: Sequence[Any]) -> Doubles:
        raise NotImplementedError

    def _leads(self, logits: Doubles) -> Doubles:
        """The logits, as far as a small lead of the best class is a sign of a new sound."""
        return logits

    def _scores(self, items: list[Any]) -> Scores:
        items = self._trimmed(items, audio=inputs_of(self)["audio"])
        logits, strangeness = self._logits(items), np.full(len(items), -np.inf)
        if self.familiarity_ and are_clips(items):
            strangeness = self.familiarity_.strangeness(
                self.scaler_.centred(self._textures(items)), self._leads(logits)
            )
        return Scores(logits, {"audio": logits}, strangeness <= 0, chance_of_known(strangeness))

    def _window_scores(self, windows: Sequence[Clip]) -> Doubles:
        return self._probabilities(self._logits(windows))

    def _begin(self, items: list[Any], y: Any, *, audio: bool = True) -> tuple[list[Any], Integers, Integers]:
        """The recordings to learn from, the places of their classes, and their groups."""
        self.classes_, labels = encode_classes(y, len(items))
        groups = self._survey(items, labels[:, None] == np.arange(len(self.classes_)), audio=audio)
        return self._trimmed(items, audio=audio), labels, groups

    def _calibrate(
        self, items: Sequence[Any], labels: Integers, groups: Integers, rows: Integers, scores: Doubles
    ) -> None:
        """From the held-out `scores` of the recordings at `rows`."""
        self.sharpness_ = float(fit_fusion(scores[:, :, None], labels[rows])[0])
        self.held_out = rows, self.sharpness_ * scores
        self.familiarity_: Familiarity | None = None
        if self.fingerprints_ and len(rows):
            rng = self._rng()
            chosen = np.union1d(balanced_sample(labels, MOST_JUDGED, rng), rows)
            points = self._textures([items[i] for i in chosen])
            self.scaler_ = ViewScaler.learn(points, KINDS["texture"])
            self.familiarity_ = Familiarity.learn(
                self.scaler_.centred(points),
                labels[chosen, None] == np.arange(len(self.classes_)),
                groups[chosen],
                (chosen.searchsorted(rows), self._leads(self.held_out[1])),
                rng,
            )

    def _trimmed(self, items: list[Any], *, audio: bool) -> list[Any]:
        trims = self.trim_silence and audio and are_clips(items)
        return self._each(audible, items, portable=True) if trims else items

    def _textures(self, clips: Sequence[Clip]) -> Floats:
        return np.array(self._each(_texture, clips, portable=True), np.float32)


def _texture(clip: Clip) -> Doubles:
    starts = window_starts(clip.n_frames)
    spread = starts[:: -(-len(starts) // MOST_WINDOWS)].tolist()
    return np.asarray(np.mean([textures(clip.rows[at : at + WINDOW_FRAMES])[0] for at in spread], axis=0))
