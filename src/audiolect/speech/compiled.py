"""Decoding graphs in the cache. A large language model takes long to read and to compile, and is used often."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import audiolect
from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.files import PathName
from audiolect.core.folders import cache_folder
from audiolect.core.store import read_model, write_model
from audiolect.models.estimator import Model
from audiolect.models.trellis.lookahead import WordGrammar, WordNetwork
from audiolect.pipeline.loop import versions
from audiolect.speech.decoder import DecodingGraph
from audiolect.speech.language import LanguageFiles, read_language_model, unusable_words, with_words
from audiolect.speech.lexicon import Lexicon
from audiolect.speech.recogniser import SpeechRecogniser

LEAST_KEPT_WORDS = 5000
LEAST_KEPT_ARCS = 100_000
"""A graph that is smaller in both is quicker to make again."""
MOST_KEPT = 4


class Compiled(NamedTuple):
    graph: DecodingGraph
    lexicon: Lexicon
    """The recogniser's own words, and those of the graph."""
    warning: str


def prepare_decoding(recogniser: SpeechRecogniser, files: LanguageFiles, source: PathName | Model) -> None:
    """Give a recogniser, which was opened from `source`, its decoding graph for these files."""
    entry = None
    if isinstance(source, str | os.PathLike):
        key = ascii([audiolect.__version__, *files.version, *versions(source)])
        entry = cache_folder() / "graphs" / hashlib.sha256(key.encode()).hexdigest()[:32]
    if not (entry and (compiled := _read(entry))):
        compiled = _compile(recogniser, files)
        graph = compiled.graph
        if entry and (len(graph.words) >= LEAST_KEPT_WORDS or len(graph.grammar.labels) >= LEAST_KEPT_ARCS):
            _write(compiled, entry)
    if compiled.warning:
        progress.say(compiled.warning)
    recogniser.use_graph(compiled.graph, compiled.lexicon)


def _compile(recogniser: SpeechRecogniser, files: LanguageFiles) -> Compiled:
    own, lexicon = (
        recogniser.lexicon.pronunciations,
        recogniser.lexicon.extended(*files.lexicons, encoding=files.encoding),
    )
    if files.models:
        model = read_language_model(files, lexicon, recogniser.order, whole_lexicon=recogniser.whole_lexicon)
    else:
        model = recogniser.language_model or recogniser.transcript_language_model_
        model = with_words(model, lexicon.pronunciations.keys() - own, lexicon)
    graph = DecodingGraph.of(recogniser.hmms_, lexicon, model)
    needed = Lexicon({word: lexicon.pronunciations[word] for word in (*own, *graph.words)})
    return Compiled(graph, needed, unusable_words(model, lexicon) if files.models else "")


def _read(entry: Path) -> Compiled | None:
    with suppress(FileError, OSError):
        parts = read_model(entry)
        os.utime(entry)
        graph = DecodingGraph(
            parts["words"].split("\n"), WordNetwork(*parts["network"]), WordGrammar(*parts["grammar"])
        )
        entries = (line.split("\t") for line in parts["lexicon"].split("\n"))
        return Compiled(graph, Lexicon({word: ways for word, *ways in entries}), parts["warning"])
    return None


def _write(compiled: Compiled, entry: Path) -> None:
    """Words are joined, since many short texts are slow to read."""
    lexicon = "\n".join("\t".join([word, *ways]) for word, ways in compiled.lexicon.pronunciations.items())
    parts = {"words": "\n".join(compiled.graph.words), "lexicon": lexicon, "warning": compiled.warning}
    with suppress(FileError, OSError):  # A cache that cannot be written only costs time.
        write_model(compiled.graph._asdict() | parts, entry, durable=False)
        for old in sorted(entry.parent.iterdir(), key=os.path.getmtime)[:-MOST_KEPT]:
            old.unlink()
