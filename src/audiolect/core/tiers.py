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


TIERS = {
    tier.name: tier
    for tier in (
        Tier("units", "short sounds that recur, like the letters of an alphabet"),
        Tier("domains", "kinds of sound that last for seconds or minutes"),
        Tier("events", "the classes that a model was trained on"),
    )
}
