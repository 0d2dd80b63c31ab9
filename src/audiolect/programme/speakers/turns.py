"""The speakers of a whole recording: found a few minutes at a time, and then linked."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Floats, Integers
from audiolect.core.errors import require
from audiolect.core.timeline import Timeline, to_frame
from audiolect.features import DEFAULT_FRONT_END, Audio, Rows, as_clip, pieces_of
from audiolect.features.rows import Chosen
from audiolect.programme.speakers.clustering import (
    LEAST_FRAMES,
    Statistics,
    by_folds,
    divergences,
    speakers_of,
)
from audiolect.programme.speakers.statistics import Background
from audiolect.programme.speakers.voices import (
    Voice,
    levelled,
    moving_mean,
    syllable_starts,
    voice_of,
    with_other_backgrounds,
)
from audiolect.runtime import parallel

PASSAGE_FRAMES = to_frame(8 * 60)
"""Of speech that is clustered at once."""
GAUSSIANS = 64
LINKING_GAUSSIANS = 128
LINKED = 0.8
"""The divergence under which speakers of two passages are one."""
COPIES = 2
_SAMPLE_FRAMES = 40_000


class _Passage(NamedTuple):
    """Speech with the gaps taken out. `voices` has it as it is, and then with other backgrounds."""

    voices: list[Voice]
    starts: Integers
    """The first frame of each syllable."""
    pauses: Doubles

    @classmethod
    def read(cls, speech: Chosen) -> "_Passage":
        bands = levelled(speech[:])
        voices = [voice_of(each) for each in (bands, *with_other_backgrounds(bands, COPIES))]
        gaps = np.flatnonzero(np.diff(speech.places) > 1) + 1
        starts = np.union1d(syllable_starts(bands), gaps)
        return cls(
            voices, starts, np.maximum(moving_mean(~voices[0].clear, 21)[starts], np.isin(starts, gaps))
        )

    def statistics(self, background: Background) -> Statistics:
        """Of each syllable."""
        rows = [
            background.statistics(cepstra, np.append(0, clear.cumsum())[np.append(self.starts, len(clear))])
            for cepstra, clear in self.voices
        ]
        return Statistics(rows[0], np.mean(rows, axis=0))


def find_speakers(clip: Audio, speech: Flags, *, jobs: int | None = None) -> Timeline:
    """Find who speaks when, and so how many speak. Nothing is pretrained, and the language does not matter.

    Parameters
    ----------
    clip : path, Recording or Clip
        The recording, of any length.
    speech : ndarray of bool, shape (frames,)
        Whether someone speaks in each hundredth of a second.
    jobs : int, optional
        The number of threads for a long recording. By default there is one for each core.

    Returns
    -------
    Timeline
        The speakers are "speaker1", "speaker2" and so on, in the order of their first turns. '' is no speech.

    Examples
    --------
    >>> from audiolect.programme.speakers import find_speakers
    >>> find_speakers("new/engine/engine-01.wav", [False] * 150 + [True] * 50).labels
    ['', 'speaker1']
    """
    clip, speech = as_clip(clip), np.asarray(speech, np.bool_)
    require(speech.shape == (clip.n_frames,), f"`speech` needs one value for each of {clip.n_frames} frames")
    if not speech.any():
        return Timeline(np.array([len(speech)]), [""])
    rows = clip.through(DEFAULT_FRONT_END).rows
    places = pieces_of(np.flatnonzero(speech), PASSAGE_FRAMES)
    passages = [Chosen(rows, np.minimum(each, len(rows) - 1)) for each in places]
    linking = _linking_background(passages) if len(passages) > 1 else None
    found = parallel.map_in_order(partial(_cluster, linking), passages, jobs)
    speakers = np.zeros(len(speech), np.int32)
    for frames, labels in zip(places, _linked(found, linking), strict=True):
        speakers[frames] = labels + 1
    ends = np.append(np.flatnonzero(speakers[1:] != speakers[:-1]) + 1, len(speech))
    turns = speakers[ends - 1].tolist()
    names = {number: f"speaker{rank}" for rank, number in enumerate(dict.fromkeys(filter(None, turns)), 1)}
    return Timeline(ends, [names.get(number, "") for number in turns])


@parallel.one_blas_thread()
def _cluster(linking: Background | None, speech: Chosen) -> tuple[Integers, Statistics | None]:
    """Each frame's speaker in a passage, and what links those to the speakers of others."""
    if len(speech) < 2 * LEAST_FRAMES and not linking:
        return np.zeros(len(speech), np.int64), None
    passage = _Passage.read(speech)
    cepstra, labels = passage.voices[0].cepstra, np.zeros(len(passage.starts), np.int64)
    if len(cepstra) >= 2 * LEAST_FRAMES and len(labels) >= 10:
        background = Background.learn(cepstra, GAUSSIANS)
        labels = speakers_of(passage.statistics(background), passage.pauses, background)
    by_frame = labels.repeat(np.diff(passage.starts, append=len(speech)))
    return by_frame, by_folds(passage.statistics(linking), labels, linking) if linking else None


@parallel.one_blas_thread()
def _linking_background(passages: Sequence[Rows]) -> Background:
    def sample(speech: Rows) -> Floats:
        cepstra = voice_of(levelled(speech[:])).cepstra
        return cepstra[:: 1 + len(cepstra) * len(passages) // _SAMPLE_FRAMES].copy()

    return Background.learn(np.concatenate(list(map(sample, passages))), LINKING_GAUSSIANS)


def _linked(
    passages: Iterable[tuple[Integers, Statistics | None]], background: Background | None
) -> Iterator[Integers]:
    """The passages' labels, where each speaker takes the number of the closest earlier one, if that is close."""
    known: Statistics | None = None
    for labels, own in passages:
        if known is None or own is None or background is None:
            known = own
            yield labels
            continue
        with parallel.one_blas_thread():
            apart = divergences(own, known, background, shared=0)
        new = apart.min(axis=1) > LINKED
        numbers = np.where(new, apart.shape[1] + new.cumsum() - 1, apart.argmin(axis=1))
        known = Statistics(*(np.pad(each, ((0, 0), (0, new.sum()), (0, 0))) for each in known))
        for total, more in zip(known, own, strict=True):
            np.add.at(total.swapaxes(0, 1), numbers, more.swapaxes(0, 1))
        yield numbers[labels]
