"""The `index` command."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from audiolect.archive.catalogue import Catalogue
from audiolect.archive.indexing.analysis import Analyser, Analysis, Task, built_in_parts, missing_parts
from audiolect.archive.indexing.descriptions import describe_domains
from audiolect.archive.indexing.layout import update_map
from audiolect.archive.indexing.learning import ModelChoice
from audiolect.archive.indexing.plan import Listed, Plan, make_plan
from audiolect.archive.indexing.writer import apply_plan, prune_removed, settle, store_analyses
from audiolect.archive.models import Roles
from audiolect.core import progress
from audiolect.core.errors import AudiolectError, require
from audiolect.core.files import PathName
from audiolect.io import Recording
from audiolect.models.estimator import Model
from audiolect.models.topics import check_topic_count
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.loading import as_model
from audiolect.pipeline.loop import Reading, RecordingInMemory, outcomes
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


@clustered
def index(
    corpus: Source,
    output: PathName,
    *,
    model: PathName | Model | None = None,
    transcribe: PathName | Model | None = None,
    language: str | None = None,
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
    """Add a corpus to an archive, or bring the archive up to date. Only what is missing is analysed.

    Parameters
    ----------
    corpus : path, list of paths or Corpus
        Folders, tables, manifests or recordings. What earlier runs added stays in the archive.
    output : path
        The archive's folder.
    model : path or Model, default None
        A detector or a classifier adds its events and labels. A model from `discover` replaces the archive's
        units and domains.
    transcribe : path, str or SpeechRecogniser, default None
        It gives words to the recordings that have none: a recogniser, or a pretrained model by its folder or
        by its name, which is downloaded.
    language : str, default None
        Whisper's language, such as "en". With None it is detected.
    units : int, default None
        The number of units to learn. None is 64.
    domains : int or "auto", default None
        The number of domains to learn. None is 16.
    sample_minutes : float, default 40
        How much audio to learn from.
    relearn : bool, default False
        Learn the units, the domains and the measure of likeness again.
    prune : bool, default False
        Delete the analysis of every recording that is not in `corpus`. Nothing else deletes any.
    cluster : str or Client, default None
        A Dask scheduler to run on.
    seed : int, default 0
        The same seed gives the same archive.
    jobs : int, default None
        The number of threads. None is one for each core.
    on_error : callable, default a warning
        It is given the `FileError` of each input that cannot be read.

    Returns
    -------
    Indexed
        How many recordings were added, changed, unchanged, removed, away and failed.

    Examples
    --------
    >>> audiolect.index("night.wav", "night-archive", units=8, domains=2)
    Indexed(added=1, changed=0, unchanged=0, removed=0, away=0, failed=0)
    """
    require(0 < sample_minutes <= 6000, "the sample must be over 0 and at most 6,000 minutes")
    if domains is not None:
        check_topic_count(domains)
    # Pruning by a corpus that was read only in part would delete the rest.
    corpus, catalogue = as_corpus(corpus, on_error=None if prune else on_error), Catalogue(output)
    if not corpus.recordings:
        raise AudiolectError("there are no recordings to index")
    require(
        not any(isinstance(each, RecordingInMemory) for each in corpus.recordings),
        "an archive is made of files; save the audio that is in memory first",
    )
    brought = None if model is None else as_model(model, jobs)
    transcriber = _open_transcriber(transcribe, language, jobs)
    choice = ModelChoice(model, brought, relearn, units, domains, sample_minutes * 60, seed, jobs, on_error)
    with catalogue.sole_indexer():
        settle(catalogue, corpus.files)
        plan = make_plan(catalogue, corpus, jobs, prune=prune)
        roles = choice.adopt(catalogue, [each.recording for each in plan.listed])
        if transcriber:  # It is not stored with the other roles, since only a run that names it may use it.
            roles["transcript"] = transcriber.version
        apply_plan(catalogue, plan)
        for each in plan.listed:
            if each.error:
                on_error(each.error)
        with catalogue.reading() as connection:
            readable = (each for each in plan.listed if not each.error)
            lacking = (
                (each, missing_parts(connection, each, roles, brought is not None)) for each in readable
            )
            work = [(each, parts) for each, parts in lacking if parts]
        if work:
            analyser = Analyser.of(catalogue, roles, transcriber, plan.listed, jobs)
            _analyse(catalogue, roles, analyser, work, jobs, on_error)
        if prune:
            prune_removed(catalogue)
        update_map(catalogue, seed)
        describe_domains(catalogue)
    if kept := sum(not each.is_named for each in plan.listed):
        why = "--prune passes them by while an input is missing" if prune else "--prune would delete them"
        progress.say(f"{kept:,} recordings of earlier runs stay in the archive; {why}")
    return _counts(plan, work)


def _open_transcriber(model: PathName | Model | None, language: str | None, jobs: int | None) -> Any:
    if model is None:
        require(language is None, "--language goes with --transcribe")
        return None
    from audiolect.speech.transcribers import open_transcriber  # It is slow to import.

    return open_transcriber(model, language=language, jobs=jobs)


def _counts(plan: Plan, work: Sequence[tuple[Listed, set[str]]]) -> Indexed:
    """Gaining a built-in part, as an archive of an older audiolect does, is no change in a recording."""
    built_in = built_in_parts().keys()
    changed = {id(each) for each, parts in work if each.has_changed or parts - built_in}
    counts = Counter(removed=len(plan.removed), away=len(plan.away))
    for each in plan.listed:
        if each.error or each.is_new:
            counts["failed" if each.error else "added"] += 1
        elif id(each) in changed or each.is_named:
            counts["changed" if id(each) in changed else "unchanged"] += 1
    return Indexed(*(counts[name] for name in Indexed._fields))


def _with_transcript(catalogue: Catalogue, listed: Listed, parts: set[str]) -> Recording:
    """A classifier reads a stored transcript as it would read subtitles."""
    if listed.row and listed.row.transcript and "words" not in parts:
        return replace(listed.recording, subtitles=catalogue.folder / os.fsdecode(listed.row.transcript))
    return listed.recording


def _analyse(
    catalogue: Catalogue,
    roles: Roles,
    analyser: Analyser,
    work: Sequence[tuple[Listed, set[str]]],
    jobs: int | None,
    on_error: OnError,
) -> None:
    """Make the missing parts of each recording. The catalogue is the checkpoint, and is saved every few seconds."""
    found: Any = outcomes(
        analyser.analyse,
        [_with_transcript(catalogue, *each) for each in work],
        "Indexing",
        Reading(audio=False, keep=False),  # The parts decode what they need, and some need nothing.
        details=[Task.of(each, parts) for each, parts in work],
        saved=False,
        jobs=jobs,
    )
    batch: list[tuple[Listed, Analysis]] = []
    saved = time.monotonic()
    try:
        for (listed, _), (analysis, error, _) in zip(work, found, strict=True):
            listed.error = error
            if error := error or analysis.error:
                on_error(error)
            if analysis:
                batch.append((listed, analysis))
            if time.monotonic() - saved > _SAVE_EVERY_SECONDS or (analysis and analysis.transcript):
                done, batch = batch, []
                store_analyses(catalogue, done, roles)
                saved = time.monotonic()
    finally:
        if batch:
            store_analyses(catalogue, batch, roles)
