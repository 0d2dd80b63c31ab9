"""Readers for everything that users bring: media, folders, tables, subtitles and lexicons."""

from audiolect.io.audio.headers import DECODER_VERSION, decodes_otherwise, own_rate, stated_seconds
from audiolect.io.audio.media import stream_audio
from audiolect.io.audio.writing import write_audio
from audiolect.io.corpus import Corpus
from audiolect.io.recording import Recording, column_key
from audiolect.io.results import Identifiers, SegmentTable, recorded_times
from audiolect.io.sources import read_corpus
from audiolect.io.tables.dates import DateAndTime, date_order, parse_dates
from audiolect.io.tables.delimited import FORMULA
from audiolect.io.tables.numbers import parse_numbers
from audiolect.io.text.decoding import read_text
from audiolect.io.text.lexicon import read_lexicon
from audiolect.io.text.subtitles import Cue, read_subtitles
from audiolect.io.text.words import recording_cues, recording_text, subtitle_file

__all__ = [
    "DECODER_VERSION",
    "FORMULA",
    "Corpus",
    "Cue",
    "DateAndTime",
    "Identifiers",
    "Recording",
    "SegmentTable",
    "column_key",
    "date_order",
    "decodes_otherwise",
    "own_rate",
    "parse_dates",
    "parse_numbers",
    "read_corpus",
    "read_lexicon",
    "read_subtitles",
    "read_text",
    "recorded_times",
    "recording_cues",
    "recording_text",
    "stated_seconds",
    "stream_audio",
    "subtitle_file",
    "write_audio",
]
