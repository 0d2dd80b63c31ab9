"""Making an archive and bringing it up to date: plan, learn, analyse, write, and draw the map."""

from audiolect.archive.indexing.command import Indexed, index

__all__ = ["Indexed", "index"]
