"""Acoustic unit descriptors: an alphabet of sounds learned from the audio itself."""

from audiolect.units.estimator import DEFAULT_BEAM, AcousticUnits, Excerpt

__all__ = ["DEFAULT_BEAM", "AcousticUnits", "Excerpt"]
