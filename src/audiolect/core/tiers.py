"""The one table of tiers: the kinds of labelled stretch that a recording can be cut into."""

from typing import NamedTuple


class Tier(NamedTuple):
    """A part of a model names the tier that it gives in its `tier` attribute."""

    name: str
    meaning: str
    overlaps: bool = False
    """The part's `detect` gives `Detections` if this is set. Otherwise its `timeline` gives a `Timeline`."""
    needs_model: bool = True
    """The others come with audiolect, and are those of the command `timeline`."""
    per_recording: bool = False
    """Its labels mean something only within one recording."""
    dense: bool = False
    """It changes many times a second, so an archive sums it up from a sample and does not search it."""
    version: int = 1
    """Of a tier that needs no model. Raising it makes archives find the tier anew."""


TIERS = {
    tier.name: tier
    for tier in (
        Tier("units", "short sounds that recur, like the letters of an alphabet", dense=True),
        Tier("domains", "kinds of sound that last for seconds or minutes"),
        Tier("events", "the classes that a model was trained on", overlaps=True),
        Tier("sounds", "speech, music and noise", overlaps=True, needs_model=False),
        Tier("speakers", "who speaks when", needs_model=False, per_recording=True),
    )
}
