"""Searching an archive by example, by words, by class and by conditions."""

from audiolect.archive.searching.classes import class_names
from audiolect.archive.searching.command import hit_table, search
from audiolect.archive.searching.hits import Hit, Hits

__all__ = ["Hit", "Hits", "class_names", "hit_table", "search"]
