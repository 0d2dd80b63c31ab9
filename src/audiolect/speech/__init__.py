"""A speech recogniser with mixtures or a network, adapted to speakers and to latent domains."""

from audiolect.speech.lexicon import Lexicon
from audiolect.speech.recogniser import SpeechRecogniser
from audiolect.speech.spelling import Word

__all__ = ["Lexicon", "SpeechRecogniser", "Word"]
