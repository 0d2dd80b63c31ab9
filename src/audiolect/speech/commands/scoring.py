"""The `speech score` command."""

import os
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from audiolect.core import progress
from audiolect.core.arrays import Integers
from audiolect.core.errors import AudiolectError, FileError
from audiolect.core.files import PathName
from audiolect.io import Corpus, Recording, recording_text
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.pipeline.inputs import OnError, Source, as_corpus, guard, warn
from audiolect.speech.scoring import count_errors, difference_interval
from audiolect.speech.utterances import places_by
from audiolect.speech.word_errors import WordErrors, word_error_table

EVERYTHING = "all"


def score_speech(
    reference: Source,
    hypotheses: Source,
    output: PathName | None = None,
    *,
    by: str | None = None,
    baseline: Source | None = None,
    resample: str | None = None,
    seed: int = 0,
    on_error: OnError = warn,
) -> list[WordErrors]:
    """The word error rate of all recordings, and then of each value of the column `by`.

    With a `baseline` of other hypotheses, each row has the difference from it and that difference's interval.
    The bootstrap draws recordings, or whole values of the column `resample`.
    """
    corpus = as_corpus(reference)
    systems = [as_corpus(each) for each in (hypotheses, baseline) if each is not None]
    if output is not None:
        output_ending(output, TABLE_ENDINGS)
    guard([output], corpus, *(file for system in systems for file in system.files))
    texts = [recording_text(recording) or "" for recording in corpus.recordings]
    if not any(texts):
        raise AudiolectError("the reference has no words: it needs a text column or subtitles")
    blocks: Sequence[Hashable] = range(len(texts))
    if resample is not None:
        blocks = [label or place for place, label in enumerate(corpus.labels(resample))]
    groups = [(EVERYTHING, list(range(len(texts))))]
    if by is not None:
        labels = corpus.labels(by)
        groups += sorted((labels[places[0]], places) for places in places_by(labels))
    counts = [count_errors(texts, _matched(corpus, system, on_error)) for system in systems]
    rows = [
        _row(name, [each[places] for each in counts], [blocks[place] for place in places], seed)
        for name, places in groups
    ]
    if output is not None:
        write_table(*word_error_table(rows), output)
    return rows


def _matched(reference: Corpus, system: Corpus, on_error: OnError) -> list[str]:
    """The system's text for each reference. A recording that it lacks counts as all deleted."""
    source = system.files[0] if system.files else "the hypotheses"
    if "text" not in system.column_names:
        raise FileError(source, "has no text column; `speech decode` writes one")
    # Hypotheses name a recording as the reference does, or by a path from their own folder or from this one.
    spellings = ((_typed, _typed), (_from_table, _from_table), (_from_table, _from_here))
    attempts = []
    for theirs, ours in spellings:
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for each in system.recordings:
            waiting[ours(each), each.start, each.end].append(each.columns.get("text", ""))
        queues = (waiting[theirs(each), each.start, each.end] for each in reference.recordings)
        attempts.append([queue.popleft() if queue else None for queue in queues])
    texts = min(attempts, key=lambda attempt: attempt.count(None))
    if not (found := len(texts) - texts.count(None)):
        raise FileError(source, "names none of the reference's recordings")
    for recording, text in zip(reference.recordings, texts, strict=True):
        if text is None:
            on_error(FileError(recording.name, f"is not in {source}, so its words count as deleted"))
    if found < len(system.recordings):
        progress.say(f"Left out {len(system.recordings) - found} rows of {source} that have no reference")
    return [text or "" for text in texts]


def _typed(recording: Recording) -> str:
    return recording.name


def _from_table(recording: Recording) -> str:
    return os.path.normpath(recording.path.absolute())


def _from_here(recording: Recording) -> str:
    return os.path.normpath(Path(recording.name).absolute())


def _row(name: str, counts: list[Integers], blocks: Sequence[Hashable], seed: int) -> WordErrors:
    totals = counts[0].sum(axis=0).tolist()
    rates = [float(each[:, 1:].sum() / totals[0]) for each in counts if totals[0]]
    if len(rates) > 1:
        rates += [rates[0] - rates[1], *difference_interval(counts[0], counts[1], blocks, seed)]
    cells: list[Any] = [*totals, *(round(100 * rate, 2) for rate in rates)]
    return WordErrors(name, len(blocks), *cells)
