"""A speech recogniser with mixtures or a network, adapted to speakers and to latent domains."""

from audiolect.speech.lexicon import Lexicon
from audiolect.speech.passes import Word
from audiolect.speech.recogniser import SpeechRecogniser

__all__ = ["Lexicon", "SpeechRecogniser", "Word"]
