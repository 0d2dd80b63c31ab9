"""Views: fixed-length descriptions of a recording, learned without labels."""

from audiolect.classify.views.catalogue import AUDIO_VIEWS, SYMBOLIC, SoundViews
from audiolect.classify.views.channels import is_narrowband, narrowed, recoloured
from audiolect.classify.views.scaling import Scaler, learn_scalers, scaled
from audiolect.classify.views.text import TextView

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
