"""The parts of a recording's analysis: which it lacks, and making those. A worker of a cluster may do that."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from audiolect.archive import models
from audiolect.archive.catalogue import Catalogue
from audiolect.archive.cues import has_cues
from audiolect.archive.fingerprints.peaks import Peaks, fingerprint
from audiolect.archive.indexing.plan import DECODER, Digests, Listed
from audiolect.archive.space import SoundSpace, Vectors
from audiolect.classify.prediction import for_table
from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.tiers import TIERS
from audiolect.core.timeline import Detections, Timeline, to_seconds
from audiolect.features import Clip
from audiolect.io import Cue, recording_cues
from audiolect.io.tables.labels import join_labels
from audiolect.pipeline.loading import as_model, inputs_of, tiers_of
from audiolect.pipeline.loop import clip_by_clip
from audiolect.programme import find_tiers


class Task(NamedTuple):
    """The parts to make of a recording, and what is known of it, which saves reading it."""

    parts: set[str]
    digest: bytes | None
    frames: int | None

    @classmethod
    def of(cls, listed: Listed, parts: set[str]) -> "Task":
        return cls(parts, listed.digest, listed.row.frames if listed.row and listed.is_analysed else None)


class Analysis(NamedTuple):
    """The `parts` that were made. The fields of the others are None."""

    parts: set[str]
    digest: bytes
    frames: int
    tiers: dict[str, Timeline | Detections]
    vectors: Vectors | None = None
    fingerprint: Peaks | None = None
    guess: tuple[str, float] | None = None
    """A classifier's label and confidence."""
    cues: list[Cue] | None = None
    transcript: list[Cue] | None = None
    error: FileError | None = None
    """Why a part could not be made. Broken subtitles, or a rate that is too low for a model, cost only their part."""


def built_in_parts() -> models.Roles:
    """Give the version of each part that needs no model. An archive makes a part anew when its version changes."""
    tiers = {name: f"version {tier.version}" for name, tier in TIERS.items() if not tier.needs_model}
    return {"decoder": DECODER, "fingerprint": "version 2", "words": "version 1", **tiers}


def missing_parts(
    connection: sqlite3.Connection, listed: Listed, roles: models.Roles, rescore: bool
) -> set[str]:
    """Give the parts that a recording lacks, or has from another model.

    With `rescore`, these include an overlapping tier that format 1 stored as a plain timeline.
    """
    made_by = listed.made_by
    parts = {part for part, maker in roles.items() if made_by.get(part) != maker}
    if listed.row and rescore:
        unscored = "SELECT 1 FROM timelines WHERE (tier, recording) = (?, ?) AND NOT scored"
        overlapping = (name for name, tier in TIERS.items() if tier.overlaps and name in roles)
        parts |= {
            tier for tier in overlapping if connection.execute(unscored, [tier, listed.row.id]).fetchone()
        }
    if listed.has_changed:
        parts.add("words")
    elif (
        listed.row
        and "transcript" in parts
        and not listed.row.transcript
        and has_cues(connection, listed.row.id)
    ):
        parts.remove("transcript")
    # Whether it needs a transcript depends on its own words.
    return parts | {"words"} if "transcript" in parts else parts


@dataclass
class Analyser:
    """The models of an archive, loaded."""

    space: SoundSpace
    tiers: dict[str, Any]
    classifier: Any
    transcriber: Any
    jobs: int | None
    digests: Digests = field(default_factory=Digests)

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        roles: models.Roles,
        transcriber: Any,
        listed: Sequence[Listed],
        jobs: int | None,
    ) -> "Analyser":
        tiers = [name for name, tier in TIERS.items() if tier.needs_model and name in roles]
        files = {roles[role] for role in (*tiers, "classifier") if role in roles}
        loaded = {name: as_model(models.model_path(catalogue, name), jobs) for name in files}
        classifier = loaded.get(roles.get("classifier", ""))
        return cls(
            models.load(catalogue, roles["space"]),
            {tier: tiers_of(loaded[roles[tier]])[tier] for tier in tiers},
            classifier and for_table(classifier, [each.recording for each in listed]),
            transcriber,
            jobs,
        )

    def analyse(self, clips: Sequence[Clip], tasks: Sequence[Task]) -> list[Analysis | FileError]:
        """The loop's work. The classifier is quicker on a batch than on each of its recordings."""
        found = clip_by_clip(self._analyse, self.jobs)(clips, tasks)
        guessed = {
            place: each
            for place, each in enumerate(found)
            if isinstance(each, Analysis)
            and "classifier" in each.parts
            and self.classifier.has_input(clips[place])
        }
        with progress.showing(None):
            decisions = self.classifier.decide([clips[place] for place in guessed]) if guessed else []
        for (place, each), (labels, confidence, *_) in zip(guessed.items(), decisions, strict=True):
            found[place] = each._replace(
                guess=(join_labels(labels), round(confidence, 4)) if labels else None
            )
        return found

    def _analyse(self, clip: Clip, task: Task) -> Analysis:
        """Make the task's parts. The audio is decoded only if one of them needs it."""
        parts, recording = task.parts, clip.recording
        digest = task.digest or self.digests.of(recording.path, recording.name)
        with progress.showing(None):
            heard = fingerprint(clip) if "fingerprint" in parts else None
            vectors = self.space.vectors(clip.rows) if "space" in parts else None
            built_in = [name for name in TIERS if name in parts and name not in self.tiers]
            tiers = find_tiers(clip, built_in) if built_in else {}
            found = Analysis(parts, digest, task.frames or clip.n_frames, tiers, vectors, heard)
            steps = {"words": self._words, "transcript": self._transcript, "classifier": self._read_for_guess}
            for part, step in (steps | {name: partial(self._tier, name) for name in self.tiers}).items():
                try:
                    found = step(found, clip) if part in parts else found
                except FileError as error:
                    found = found._replace(parts=found.parts - {part}, error=error)
        return found

    def _tier(self, name: str, found: Analysis, clip: Clip) -> Analysis:
        part = self.tiers[name]
        stretches = part.detect(clip) if TIERS[name].overlaps else part.timeline(clip)
        return found._replace(tiers=found.tiers | {name: stretches})

    def _words(self, found: Analysis, clip: Clip) -> Analysis:
        """Take the subtitles, or else the `text` cell as one cue."""
        start, text = clip.recording.start, clip.recording.columns.get("text", "").strip()
        untimed = [Cue(start, start + to_seconds(found.frames), text)] if text else []
        return found._replace(cues=recording_cues(clip.recording) or untimed)

    def _transcript(self, found: Analysis, clip: Clip) -> Analysis:
        if found.cues != []:  # It has words of its own, though perhaps broken ones.
            return found._replace(parts=found.parts - {"transcript"})
        return found._replace(transcript=self.transcriber.cues(clip))

    def _read_for_guess(self, found: Analysis, clip: Clip) -> Analysis:
        inputs = inputs_of(self.classifier)
        try:
            clip.text = clip.text or " ".join(cue.text for cue in found.transcript or ())
        except FileError:  # The part "words" reports it.
            clip.text = ""
        if inputs["audio"]:
            clip.through(inputs["front_end"]).load()  # It may fail, and the clip keeps what it gives.
        return found
