"""Views: fixed-length descriptions of a recording, learned without labels."""

from audiolect.views.catalogue import AUDIO_VIEWS, SYMBOLIC, SoundViews
from audiolect.views.channels import is_narrowband, narrowed, recoloured
from audiolect.views.scaling import Scaler, learn_scalers, scaled
from audiolect.views.text import TextView

__all__ = [
    "AUDIO_VIEWS",
    "SYMBOLIC",
    "Scaler",
    "SoundViews",
    "TextView",
    "is_narrowband",
    "learn_scalers",
    "narrowed",
    "recoloured",
    "scaled",
]
