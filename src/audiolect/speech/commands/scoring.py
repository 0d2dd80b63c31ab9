"""The `speech score` command."""

import os
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Integers
from audiolect.core.errors import AudiolectError, FileError
from audiolect.core.files import PathName
from audiolect.io import Corpus, Identifiers, Recording, recording_text
from audiolect.io.recording import CHANNEL_COLUMN
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.outputs import guard
from audiolect.speech.scoring import WordErrors, count_errors, difference_interval, word_error_table
from audiolect.speech.spelling import UNSPACED
from audiolect.speech.utterances import places_by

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
    """Count the word and character errors of recognised text.

    Case, punctuation and marks such as `[noise]` and `<unk>` do not count.

    Parameters
    ----------
    reference : path, list of paths or Corpus
        Recordings with their true text or subtitles.
    hypotheses : path, list of paths or Corpus
        A table from `decode_speech`.
    output : path, default=None
        A table to write the rows to.
    by : str, default=None
        A column of the reference. Each of its values gets a row.
    baseline : path, list of paths or Corpus, default=None
        Another system's hypotheses. Each row then has the difference from them, and its 95% interval.
    resample : str, default=None
        A column whose values the bootstrap draws whole. By default it draws recordings.
    seed : int, default=0
        The seed of the bootstrap.
    on_error : callable, default=warn
        It is told of each recording that has no hypothesis.

    Returns
    -------
    list of WordErrors
        The row of all recordings, and then those of `by`.

    Examples
    --------
    >>> audiolect.score_speech("speech/test.csv", "speech/test.csv")[0].wer
    0.0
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
    heard = [_matched(corpus, system, on_error) for system in systems]
    words, characters = (
        np.array([count_errors(texts, each, characters=unit) for each in heard]) for unit in (False, True)
    )
    if 2 * sum(len(UNSPACED.findall(text)) for text in texts) > characters[0, :, 0].sum():
        progress.say("This script is written without spaces, so read cer, the character error rate")
    rows = [
        _row(name, words[:, places], characters[:, places], [blocks[place] for place in places], seed)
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
    attempts, named = (
        [],
        set(Identifiers(reference.recordings).columns) & set(Identifiers(system.recordings).columns),
    )

    def stretch(each: Recording) -> Hashable:
        """Rows are told apart also by the track, the channel and the id, where both tables have them."""
        cells = {"track": each.track, CHANNEL_COLUMN: each.channel, "id": each.columns.get("id")}
        return each.start, each.end, *(cell for name, cell in cells.items() if name in named)

    for theirs, ours in spellings:
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for each in system.recordings:
            waiting[ours(each), stretch(each)].append(each.columns.get("text", ""))
        queues = (waiting[theirs(each), stretch(each)] for each in reference.recordings)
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


def _row(
    name: str, words: Integers, characters: Integers, blocks: Sequence[Hashable], seed: int
) -> WordErrors:
    """`words` and `characters` have the counts of each system, of which the second is the baseline."""
    rates = dict(zip(("wer", "baseline_wer"), _rates(words), strict=False))
    if len(rates) > 1:
        rates["difference"] = rates["wer"] - rates["baseline_wer"]
        rates["low"], rates["high"] = difference_interval(words[0], words[1], blocks, seed)
    rates.update(zip(("cer", "baseline_cer"), _rates(characters), strict=False))
    cells: dict[str, Any] = {column: round(100 * rate, 2) for column, rate in rates.items()}
    return WordErrors(name, len(blocks), *words[0].sum(axis=0).tolist(), **cells)


def _rates(counts: Integers) -> list[float]:
    return [float(each[:, 1:].sum() / each[:, 0].sum()) for each in counts if each[:, 0].any()]
