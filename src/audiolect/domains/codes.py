"""Each segment's domain posteriors, with the keys that other toolkits know it by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.timeline import to_frame
from audiolect.io import Recording
from audiolect.io.results import recording_names

DECIMALS = 6
"""Of posteriors that are written as text."""


@dataclass(frozen=True, eq=False)
class DomainCodes:
    """The latent domains of some segments.

    Attributes
    ----------
    names : list of str
        The domains.
    ids : list of str
        Each segment's key, as Kaldi and Lhotse know it.
    recordings : list of Recording
    seconds : ndarray of shape (segments,)
    posteriors : ndarray of shape (segments, domains)

    Examples
    --------
    >>> codes = audiolect.domain_codes("discovery.model", "new/rain")
    >>> codes.ids[0], codes.one_hot.shape
    ('rain-01', (3, 4))
    """

    names: list[str]
    ids: list[str]
    recordings: list[Recording]
    seconds: Doubles
    posteriors: Floats

    @property
    def codes(self) -> Integers:
        """The number of each segment's most probable domain."""
        return np.asarray(self.posteriors.argmax(axis=1), np.int64)

    @property
    def one_hot(self) -> Floats:
        return np.asarray(self.codes[:, None] == np.arange(len(self.names)), np.float32)

    @property
    def spans(self) -> Doubles:
        """(segments, 2) starts and ends in their files."""
        spans = [
            (each.start, each.end or round(each.start + seconds, 3))
            for each, seconds in zip(self.recordings, self.seconds.tolist(), strict=True)
        ]
        return np.array(spans)

    def table(self) -> tuple[list[str], Iterator[list[Any]]]:
        described = zip(self.ids, self.recordings, self.spans.tolist(), self.codes.tolist(), strict=True)
        return ["id", "path", "start", "end", "code", *self.names], (
            [key, recording.name, *span, code, *rounded(posterior)]
            for (key, recording, span, code), posterior in zip(described, self.posteriors, strict=True)
        )


def rounded(posterior: Floats) -> list[float]:
    return list(posterior.astype(np.float64).round(DECIMALS).tolist())


def segment_ids(recordings: Sequence[Recording]) -> list[str]:
    """The `id` cell, or else the file's name as CTM has it, with a cut's channel and hundredths of a second."""
    names = recording_names({each.name for each in recordings if not each.columns.get("id")})

    def made_up(recording: Recording) -> str:
        parts = ["%20".join(names[recording.name].split())]
        if recording.channel:
            parts.append(f"c{recording.channel}")
        if recording.start or recording.end:
            parts += [f"{to_frame(time):07}" for time in (recording.start, recording.end) if time is not None]
        return "-".join(parts)

    return [each.columns.get("id") or made_up(each) for each in recordings]
