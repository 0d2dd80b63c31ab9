"""Views: fixed-length descriptions of a recording, learned without labels."""

from audiolect.views.catalogue import AUDIO_VIEWS, SYMBOLIC, SoundViews
from audiolect.views.scaling import Scaler, learn_scalers, scaled
from audiolect.views.sound import recoloured
from audiolect.views.text import TextView

__all__ = [
    "AUDIO_VIEWS",
    "SYMBOLIC",
    "Scaler",
    "SoundViews",
    "TextView",
    "learn_scalers",
    "recoloured",
    "scaled",
]
