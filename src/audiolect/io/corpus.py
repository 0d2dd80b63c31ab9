"""A corpus: recordings with their columns."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from audiolect.core.errors import AudiolectError
from audiolect.io.recording import Recording, column_key


@dataclass(frozen=True)
class Corpus:
    """Recordings in the order in which they were listed, as `read_corpus` gives them.

    Parameters
    ----------
    recordings : tuple of Recording
    files : tuple of Path, default ()
        The tables, annotation files and manifests that were read.
    places : tuple of str, default ()
        Where each recording is listed, such as "clips.csv row 7", for messages.
    lists_events : bool, default False
        Whether the recordings are annotated events, of which two may have the same stretch.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("sounds")
    >>> corpus.column_names, corpus.labels()[0]
    (['label'], 'birds')
    """

    recordings: tuple[Recording, ...]
    files: tuple[Path, ...] = ()
    places: tuple[str, ...] = ()
    lists_events: bool = False

    @property
    def column_names(self) -> list[str]:
        return list({name: None for recording in self.recordings for name in recording.columns})

    def column(self, name: str) -> list[str]:
        """Each recording's cell, as typed. Case and spaces in `name` do not matter."""
        key = column_key(name)
        if not any(key in recording.columns for recording in self.recordings):
            names = ", ".join(self.column_names)
            others = f"the columns are: {names}" if names else "only a table or a folder has columns"
            raise AudiolectError(f"there is no column {name!r}; {others}")
        return [recording.columns.get(key, "") for recording in self.recordings]

    def labels(self, name: str = "label") -> list[str]:
        """A column as classes, each in its commonest spelling. '' means unlabelled."""
        cells = [unicodedata.normalize("NFC", cell.rstrip("\0").strip()) for cell in self.column(name)]
        spellings: dict[str, str] = {}
        for cell, _ in Counter(cells).most_common():
            spellings.setdefault(column_key(cell), cell)
        labels = [spellings[column_key(cell)] for cell in cells]
        if not self.lists_events:
            self._check_conflicts(labels, name)
        return labels

    def _check_conflicts(self, labels: list[str], name: str) -> None:
        places = self.places or [f"recording {number + 1}" for number in range(len(labels))]
        here = Path.cwd()
        first_seen: dict[object, int] = {}
        conflicts = []
        for index, (recording, label) in enumerate(zip(self.recordings, labels, strict=True)):
            file = os.path.normpath(os.path.join(here, recording.path))  # noqa: PTH118 - a Path a row is slow
            stretch = file, recording.start, recording.end, recording.track, recording.channel
            if label and labels[first := first_seen.setdefault(stretch, index)] != label:
                conflicts.append(
                    f"{recording.name} is listed with conflicting values of {name!r}: "
                    f"{labels[first]!r} ({places[first]}) and {label!r} ({places[index]})"
                )
        if conflicts:
            more = [f"and {len(conflicts) - 10} more"] if len(conflicts) > 10 else []
            raise AudiolectError("\n".join(conflicts[:10] + more))


def join_corpora(parts: Sequence[Corpus]) -> Corpus:
    recordings = tuple(each for part in parts for each in part.recordings)
    places = tuple(each for part in parts for each in part.places)
    return Corpus(
        recordings,
        tuple(dict.fromkeys(each for part in parts for each in part.files)),
        places if len(places) == len(recordings) else (),
        any(part.lists_events for part in parts),
    )
