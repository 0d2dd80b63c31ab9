"""Readers for everything that users bring: media, folders, tables, subtitles and lexicons."""

from audiolect.corpus.collection import Corpus, read_corpus
from audiolect.corpus.media import stream_audio
from audiolect.corpus.numbers import parse_numbers
from audiolect.corpus.recording import Recording, column_key
from audiolect.corpus.text import read_text

__all__ = ["Corpus", "Recording", "column_key", "parse_numbers", "read_corpus", "read_text", "stream_audio"]
