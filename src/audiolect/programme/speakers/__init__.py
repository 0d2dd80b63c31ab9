"""Who speaks when, from the recording alone."""

from audiolect.programme.speakers.turns import find_speakers

__all__ = ["find_speakers"]
