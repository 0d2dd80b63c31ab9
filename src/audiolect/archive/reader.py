"""An archive as it was when it was opened. Its large parts are read when first needed."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import numpy as np

from audiolect.archive import models
from audiolect.archive.catalogue import Catalogue, Cut, as_text, locate, setting, shown, stored_recording
from audiolect.archive.columns import Column, parse_condition
from audiolect.archive.fingerprints.stored import StoredFingerprints
from audiolect.archive.notes import Notes
from audiolect.archive.space import DIMENSIONS, SoundSpace, Vectors, unit_length
from audiolect.archive.stretches import AllStretches, Occurrences, Stretches
from audiolect.core.arrays import Flags, Floats, Integers
from audiolect.core.errors import AudiolectError, UsageError
from audiolect.core.files import PathName
from audiolect.core.tiers import TIERS
from audiolect.core.timeline import to_seconds
from audiolect.features.texture import window_count
from audiolect.io import Recording, column_key
from audiolect.runtime.locks import cached_property

_WINDOWS_IN_A_RUN = 12
_DENSE_SAMPLE = 500


class Archive:
    """The recordings of an archive that can be searched. It stays loaded from one `search` to the next.

    A recording's place counts from 0. Its id never changes.

    Parameters
    ----------
    folder : path
        A folder that `index` made.

    Examples
    --------
    >>> archive = audiolect.Archive("archive")
    >>> archive.column("label").values
    ['birds', 'engine', 'rain', 'siren']
    """

    def __init__(self, folder: PathName) -> None:
        self.catalogue = Catalogue(folder)
        with self.catalogue.reading() as connection:
            self.generation = setting(connection, "generation", 0)
            self.roles = models.roles_of(connection)
            self.home = Path(os.fsdecode(setting(connection, "home", b"")))
            self.sources = [
                self.file(each) for each in setting(connection, "tables", b"").split(b"\0") if each
            ]
            rows = connection.execute(
                "SELECT id, frames, x, y, path, start, stop, track, subtitles, columns, digest, transcript, made_by "
                "FROM recordings WHERE state = 'present' AND frames IS NOT NULL ORDER BY id"
            ).fetchall()
        self.ids, self.frames = (np.array([row[i] for row in rows], np.int64) for i in (0, 1))
        self.positions = np.array([row[2:4] for row in rows], np.float64).reshape(-1, 2)
        self.paths: list[bytes] = [row[4] for row in rows]
        self.cuts: list[Cut] = [row[5:8] for row in rows]
        self.digests: list[bytes] = [row[10] for row in rows]
        self._subtitles, self._cells = [row[8] for row in rows], [row[9] for row in rows]
        self._transcripts = [row[11] for row in rows]
        makers = {made_by: json.loads(made_by) for made_by in {row[12] for row in rows}}
        self._made_by = [makers[row[12]] for row in rows]
        self.notes = Notes(self.catalogue)
        self._columns: dict[str, Column] = {}
        self._noted_columns: dict[str, tuple[int, Column]] = {}
        self._tiers: dict[str, Occurrences] = {}
        self._stretches: dict[str, AllStretches] = {}

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def name(self) -> str:
        return as_text(self.catalogue.folder.name)

    @property
    def seconds(self) -> float:
        return to_seconds(int(self.frames.sum()))

    def is_current(self) -> bool:
        """Tell whether nothing has been indexed since it was opened."""
        with self.catalogue.reading() as connection:
            return bool(setting(connection, "generation", 0) == self.generation)

    def place_of(self, recording_id: int) -> int:
        if recording_id not in self.places:
            raise UsageError(f"the archive has no recording {recording_id}")
        return self.places[recording_id]

    @cached_property
    def places(self) -> dict[int, int]:
        return {each: place for place, each in enumerate(self.ids.tolist())}

    def file(self, stored: bytes) -> Path:
        return locate(stored, self.catalogue.folder, self.home)

    def path_of(self, place: int) -> Path:
        return self.file(self.paths[place])

    def shown_path(self, place: int) -> str:
        return shown(self.path_of(place))

    def recording(self, place: int) -> Recording:
        """Describe a recording. Its subtitles are its transcript if it has no words of its own."""
        subtitles = self._transcripts[place] or self._subtitles[place]
        return stored_recording(
            self.path_of(place), self.cuts[place], subtitles and self.file(subtitles), self._cells[place]
        )

    def transcriber(self, place: int) -> str:
        """Give the version of the model that made a recording's cues, or '' if they are its own."""
        return str(self._made_by[place]["transcript"]) if self._transcripts[place] else ""

    def span(self, place: int, first: float = 0, last: float | None = None) -> tuple[float, float]:
        """Give two frames of a recording, by default its ends, as seconds in its file."""
        frames = int(self.frames[place])
        start, end = (
            self.cuts[place][0] + to_seconds(min(max(at, 0), frames)) for at in (first, last or frames)
        )
        return round(float(start), 3), round(float(end), 3)

    @cached_property
    def titles(self) -> list[str]:
        """The paths without the folders that they all share."""
        ends = [
            path.split(b"/")[:-1] for path in (min(self.paths, default=b""), max(self.paths, default=b""))
        ]
        shared = sum(
            len(a) + 1 for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
        )
        return [path[shared:].decode(errors="replace") for path in self.paths]

    @cached_property
    def metadata(self) -> list[dict[str, str]]:
        return list(json.loads(f"[{','.join(self._cells)}]"))

    @cached_property
    def metadata_names(self) -> list[str]:
        return list({name: None for cells in self.metadata for name in cells})

    @cached_property
    def own_columns(self) -> dict[str, str]:
        """The name of each column that the archive adds. It gives way to the corpus's, except for the label."""
        taken = set(self.metadata_names) - {"label"}
        own = ("domain", "label", "predicted", "path", *self._measures)
        return {f"archive {name}" if name in taken else name: name for name in own}

    @cached_property
    def _measures(self) -> dict[str, tuple[str, int | None]]:
        """The tier of each measure, and the term whose share it is. With no term, it counts the terms heard."""
        measures: dict[str, tuple[str, int | None]] = {}
        for each, term in self.notes.terms.items():
            if not (tier := TIERS[term.tier]).needs_model:
                measures |= (
                    {tier.name: (tier.name, None)} if tier.per_recording else {term.term: (tier.name, each)}
                )
        return measures

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys([*self.own_columns, *self.metadata_names]))

    def column(self, name: str) -> Column:
        key = column_key(name)
        if key not in self.column_names:
            raise UsageError(f"there is no column {name!r}; the columns are: {', '.join(self.column_names)}")
        if self.own_columns.get(key) not in ("domain", "label", "predicted"):  # Notes change only these.
            if key not in self._columns:
                self._columns[key] = Column(key, self._cells_of(key))
            return self._columns[key]
        revision = self.notes.revision
        if self._noted_columns.get(key, [None])[0] != revision:
            self._noted_columns[key] = revision, Column(key, self._cells_of(key))
        return self._noted_columns[key][1]

    def own_column(self, meaning: str) -> Column:
        return self.column(next(name for name, each in self.own_columns.items() if each == meaning))

    def passing(self, conditions: Iterable[str]) -> Flags:
        """Tell which recordings meet all the conditions. Several `=` on one column are alternatives."""
        passes = np.ones(len(self), bool)
        alternatives: dict[str, Flags] = defaultdict(lambda: np.zeros(len(self), bool))
        for name, sign, value in map(parse_condition, conditions):
            if sign == "=":
                alternatives[name] |= self.column(name).passing(sign, value)
            else:
                passes &= self.column(name).passing(sign, value)
        return np.asarray(np.logical_and.reduce([passes, *alternatives.values()]))

    @property
    def tier_names(self) -> list[str]:
        return [tier for tier in TIERS if tier in self.roles]

    def timelines(self, place: int) -> dict[str, Stretches]:
        """Read every tier of one recording."""
        query = "SELECT steps, scored FROM timelines WHERE (tier, recording) = (?, ?)"
        with self.catalogue.reading() as connection:
            return {
                tier: Stretches.unpack(*row)
                for tier in self.tier_names
                if self._has(place, tier)
                for row in connection.execute(query, [tier, int(self.ids[place])])
            }

    def stretches(self, tier: str, every: int = 1) -> dict[int, Stretches]:
        """Read one tier of each recording, or of those whose place is a multiple of `every`."""
        query = "SELECT recording, steps, scored FROM timelines WHERE tier = ? ORDER BY recording"
        with self.catalogue.reading() as connection:
            return {
                place: Stretches.unpack(*row)
                for recording, *row in connection.execute(query, [tier])
                if (place := self.places.get(recording)) is not None
                and place % every == 0
                and self._has(place, tier)
            }

    def all_stretches(self, tier: str) -> AllStretches:
        """Join one tier of all recordings. A dense one is large, so it is taken from a sample and is not kept."""
        if TIERS[tier].dense:
            return AllStretches.join(self.stretches(tier, len(self) // _DENSE_SAMPLE + 1))
        if tier not in self._stretches:
            self._stretches[tier] = AllStretches.join(self.stretches(tier))
        return self._stretches[tier]

    def tier(self, name: str) -> Occurrences:
        """Sum up where each term of a tier is heard."""
        if name not in self._tiers:
            places, starts, lengths, terms, _ = self.all_stretches(name)
            self._tiers[name] = Occurrences.of(places, terms, lengths, starts, lengths)
        return self._tiers[name]

    def _has(self, place: int, part: str) -> bool:
        """Tell whether a recording has a part from the archive's present model. It may wait for `index`."""
        return part in self.roles and self._made_by[place].get(part) == self.roles[part]

    @cached_property
    def space(self) -> SoundSpace:
        if "space" not in self.roles:
            raise AudiolectError(f"{self.catalogue.name} is empty; run `audiolect index` on it again")
        space: SoundSpace = models.load(self.catalogue, self.roles["space"])
        return space

    @cached_property
    def window_bounds(self) -> Integers:
        return np.cumsum([0, *map(window_count, self.frames.tolist())])

    @cached_property
    def vectors(self) -> Vectors:
        """The windows of all recordings. Those of place i start at `window_bounds[i]`.

        They are zeros if they are out of date, or have changed in number since the archive was opened.
        """
        bounds = (self.window_bounds * DIMENSIONS).tolist()
        joined = np.zeros(bounds[-1], np.uint8)
        with self.catalogue.reading() as connection:
            for recording, blob in connection.execute("SELECT recording, vectors FROM sounds"):
                place = self.places.get(recording)
                if (
                    place is not None
                    and self._has(place, "space")
                    and len(blob) == bounds[place + 1] - bounds[place]
                ):
                    joined.data[bounds[place] : bounds[place + 1]] = blob
        return joined.view(np.int8).reshape(-1, DIMENSIONS)

    @cached_property
    def runs(self) -> tuple[Integers, Integers]:
        """Each recording's windows in runs of about half a minute: the place, and the first and stop rows."""
        bounds = self.window_bounds
        counts = -(-np.diff(bounds) // _WINDOWS_IN_A_RUN)
        places = np.repeat(np.arange(len(self)), counts)
        firsts = (
            bounds[places] + (np.arange(len(places)) - (counts.cumsum() - counts)[places]) * _WINDOWS_IN_A_RUN
        )
        return places, np.column_stack([firsts, np.minimum(firsts + _WINDOWS_IN_A_RUN, bounds[places + 1])])

    @cached_property
    def mean_vectors(self) -> Floats:
        """(recordings, DIMENSIONS), of unit length."""
        sums = [
            self.vectors[a:b].sum(axis=0)
            for a, b in zip(self.window_bounds, self.window_bounds[1:], strict=False)
        ]
        return unit_length(np.reshape(sums, (-1, DIMENSIONS)))

    @cached_property
    def fingerprints(self) -> StoredFingerprints:
        return StoredFingerprints(self.catalogue, self.places, self.frames)

    def _cells_of(self, key: str) -> Iterable[str]:
        match self.own_columns.get(key):
            case "path":
                return self.titles
            case "domain":
                return self._leading_domains()
            case measure if measure in self._measures:
                return self._measured(*self._measures[measure])
            case "predicted":
                return (self.notes.guesses.get(each, ("",))[0] for each in self.places)
            case "label":
                pairs = zip(self.places, self.metadata, strict=True)
                return (
                    self.notes.labels.get(each) or as_text(cells.get("label", "")) for each, cells in pairs
                )
        return (cells.get(key, "") for cells in self.metadata)

    def _leading_domains(self) -> Iterable[str]:
        """Domains that have one name count as one."""
        tier = self.tier("domains")
        leaders = Occurrences.of(*tier._replace(terms=self.notes.merged(tier.terms))).leading(len(self))
        return (self.notes.terms[each].title if each in self.notes.terms else "" for each in leaders.tolist())

    def _measured(self, tier: str, term: int | None) -> Iterable[str]:
        found = self.tier(tier)
        if term is None:
            named = np.isin(found.terms, [each for each, known in self.notes.terms.items() if known.term])
            values = np.bincount(found.places[named], minlength=len(self))
        else:
            values = np.round(
                np.bincount(found.places, found.frames * (found.terms == term), len(self)) / self.frames, 2
            )
        return (f"{value:g}" if self._has(place, tier) else "" for place, value in enumerate(values.tolist()))
