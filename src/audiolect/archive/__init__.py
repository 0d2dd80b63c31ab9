"""An archive: a catalogue of analysed recordings, and the ways to search it."""

from audiolect.archive.reader import Archive
from audiolect.archive.searching.hits import Hit

__all__ = ["Archive", "Hit"]
