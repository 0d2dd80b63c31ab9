"""Views: fixed-length descriptions of a recording, learned without labels."""

from audiolect.classify.views.catalogue import AUDIO_VIEWS, KINDS, SoundViews
from audiolect.classify.views.scaling import Scaled, ViewScaler, learn_scalers, scaled, sketch
from audiolect.classify.views.text import TextView
from audiolect.classify.views.view import Vectors

__all__ = [
    "AUDIO_VIEWS",
    "KINDS",
    "Scaled",
    "SoundViews",
    "TextView",
    "Vectors",
    "ViewScaler",
    "learn_scalers",
    "scaled",
    "sketch",
]
