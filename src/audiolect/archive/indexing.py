"""The `index` command."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from audiolect.archive import models
from audiolect.archive.catalogue import Catalogue, mark_changed
from audiolect.archive.fingerprint import fingerprint
from audiolect.archive.index_models import Teacher
from audiolect.archive.layout import update_map
from audiolect.archive.plan import Digests, Listed, make_plan
from audiolect.archive.space import SoundSpace
from audiolect.archive.writer import TIERS, Analysis, apply_plan, settle, store_analysis, store_words
from audiolect.classify.prediction import for_table
from audiolect.core import progress
from audiolect.core.errors import FileError, require
from audiolect.core.files import PathName
from audiolect.core.timeline import to_seconds
from audiolect.io import Cue, Recording, recording_cues
from audiolect.io.tables.labels import join_labels
from audiolect.models.estimator import Model
from audiolect.models.topics import check_topic_count
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.loading import as_model, tiers_of
from audiolect.pipeline.sample import read_clip
from audiolect.runtime import parallel
from audiolect.runtime.cluster import Cluster, clustered

_SAVE_EVERY_SECONDS = 3.0


class Indexed(NamedTuple):
    """How many recordings a run of `index` found in each condition."""

    added: int
    changed: int
    unchanged: int
    removed: int
    away: int
    failed: int


class _Done(NamedTuple):
    listed: Listed
    analysis: Analysis | None = None
    cues: list[Cue] | None = None
    error: FileError | None = None
    """Of the words alone, unless `listed` has it too."""
    digest: bytes | None = None


@clustered
def index(
    corpus: Source,
    output: PathName,
    *,
    model: PathName | Model | None = None,
    units: int | None = None,
    domains: int | str | None = None,
    sample_minutes: float = 40.0,
    relearn: bool = False,
    prune: bool = False,
    cluster: Cluster = None,
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> Indexed:
    """Make the archive `output` mirror a corpus, analysing only what is new or changed.

    A new archive learns its units and domains from a sample, unless `model` has them. An old one keeps its
    own, unless `model` is one from `discover` or `relearn` is set; a classifier adds its events and labels.
    `prune` drops the analysis of recordings whose folder is missing or empty, which otherwise waits for their
    drive to come back.
    """
    require(0 < sample_minutes <= 6000, "the sample must be over 0 and at most 6,000 minutes")
    if domains is not None:
        check_topic_count(domains)
    corpus, catalogue = as_corpus(corpus), Catalogue(output)
    recordings = corpus.recordings
    require(recordings, "there are no recordings")
    brought = None if model is None else as_model(model, jobs)
    teacher = Teacher(recordings, units, domains, sample_minutes * 60, seed, jobs, on_error)
    with catalogue.sole_indexer():
        settle(catalogue, corpus.files)
        roles = teacher.choose_models(catalogue, brought, relearn)
        plan = make_plan(catalogue, recordings, Digests(), jobs)
        apply_plan(catalogue, plan, prune=prune)
        work = [each for each in plan.listed if not _is_up_to_date(each)]
        failed = _analyse(catalogue, roles, recordings, work, jobs, on_error) if work else 0
        update_map(catalogue, seed)
    stored = [each for each in work if not each.error]
    added = sum(each.row is None or each.row.state == "removed" for each in stored)
    pruned = len(plan.away) * prune
    unchanged = len(plan.listed) - len(work)
    return Indexed(
        added, len(stored) - added, unchanged, len(plan.removed) + pruned, len(plan.away) - pruned, failed
    )


def _is_up_to_date(listed: Listed) -> bool:
    return listed.is_analysed and listed.row is not None and listed.row.words_stamp == listed.words_stamp


def _analyse(
    catalogue: Catalogue,
    roles: models.Roles,
    table: Sequence[Recording],
    work: Sequence[Listed],
    jobs: int | None,
    on_error: OnError,
) -> int:
    """Analyse recordings, saving every few seconds, and count those that cannot be read."""
    loaded = {
        name: as_model(models.model_path(catalogue, name), jobs)
        for name in set(roles.values()) - {roles["space"]}
    }
    parts = {tier: tiers_of(loaded[roles[tier]])[tier] for tier in TIERS if tier in roles}
    space, classifier = models.load(catalogue, roles["space"]), loaded.get(roles.get("classifier", ""))
    classifier, digests = classifier and for_table(classifier, table), Digests()

    def examine(listed: Listed) -> _Done:
        if listed.error:
            return _Done(listed, error=listed.error)
        done = _read_words(listed)
        if listed.is_analysed:
            return done
        try:
            digest = listed.digest or digests.of(listed.recording.path, listed.recording.name)
            with progress.showing(None):
                return done._replace(digest=digest, analysis=_analysis(done, space, parts, classifier))
        except FileError as error:
            return _Done(replace(listed, error=error), error=error)

    batch: list[_Done] = []
    saved, frames = time.monotonic(), [0] * len(work)
    for number, done in enumerate(
        parallel.map_in_order(examine, work, jobs, "Indexing", portable=True, frames=frames)
    ):
        listed = work[number]
        listed.digest, listed.error = done.digest or listed.digest, done.listed.error
        frames[number] = done.analysis.frames if done.analysis else 0
        if done.error:
            on_error(done.error)
        batch.append(done._replace(listed=listed))
        if listed is work[-1] or time.monotonic() - saved > _SAVE_EVERY_SECONDS:
            _save(catalogue, batch, roles)
            batch, saved = [], time.monotonic()
    return sum(each.error is not None for each in work)


def _read_words(listed: Listed) -> _Done:
    """Broken subtitles cost only the words."""
    try:
        return _Done(listed, cues=recording_cues(listed.recording))
    except FileError as error:
        return _Done(listed, error=error)


def _analysis(done: _Done, space: SoundSpace, parts: Mapping[str, Any], classifier: Any) -> Analysis:
    clip, guess = read_clip(done.listed.recording), None
    if done.error:
        clip.text = clip.recording.columns.get("text", "")
    if classifier is not None and classifier.has_input(clip):
        [decision] = classifier.decide([clip])
        guess = join_labels(decision.labels), round(decision.confidence, 4)
    timelines = {tier: part.timeline(clip) for tier, part in parts.items()}
    energies = clip.rows
    return Analysis(len(energies), space.vectors(energies), fingerprint(energies), timelines, guess)


def _save(catalogue: Catalogue, batch: Sequence[_Done], roles: models.Roles) -> None:
    with catalogue.writing() as connection:
        for listed, analysis, cues, *_ in batch:
            if analysis:
                recording_id, frames = store_analysis(connection, listed, analysis, roles), analysis.frames
            elif listed.row and not listed.error:
                recording_id, frames = listed.row.id, listed.row.frames or 0
            else:
                continue
            if cues is not None:
                start, text = listed.recording.start, listed.recording.columns.get("text", "").strip()
                untimed = [Cue(start, start + to_seconds(frames), text)] if text else []
                store_words(connection, recording_id, listed, cues or untimed)
            mark_changed(connection)
