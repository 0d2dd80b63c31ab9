"""What is in a programme: speech, music and noise, and who speaks when. No model need be trained."""

from audiolect.programme.sounds import find_sounds
from audiolect.programme.tiers import find_tiers

__all__ = ["find_sounds", "find_tiers"]
