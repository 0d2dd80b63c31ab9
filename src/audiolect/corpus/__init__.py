"""Readers for everything that users bring: media, folders, tables, subtitles and lexicons."""

from audiolect.corpus.collection import Corpus, read_corpus
from audiolect.corpus.container import stated_seconds
from audiolect.corpus.delimited import FORMULA
from audiolect.corpus.lexicon import read_lexicon
from audiolect.corpus.media import stream_audio
from audiolect.corpus.moments import Moment, date_order, parse_moments
from audiolect.corpus.numbers import parse_numbers
from audiolect.corpus.recording import Recording, column_key
from audiolect.corpus.subtitles import Cue, read_subtitles
from audiolect.corpus.text import read_text
from audiolect.corpus.words import recording_cues, recording_text, subtitle_file

__all__ = [
    "FORMULA",
    "Corpus",
    "Cue",
    "Moment",
    "Recording",
    "column_key",
    "date_order",
    "parse_moments",
    "parse_numbers",
    "read_corpus",
    "read_lexicon",
    "read_subtitles",
    "read_text",
    "recording_cues",
    "recording_text",
    "stated_seconds",
    "stream_audio",
    "subtitle_file",
]
