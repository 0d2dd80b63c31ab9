"""Back-off n-gram language models."""

from audiolect.models.ngram.arpa import read_arpa, write_arpa
from audiolect.models.ngram.model import NgramModel, estimate

__all__ = ["NgramModel", "estimate", "read_arpa", "write_arpa"]
