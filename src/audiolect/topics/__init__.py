"""Latent Dirichlet allocation, tf-idf weighting, and text as counts."""

from audiolect.topics.lda import LatentDirichletAllocation
from audiolect.topics.weighted import (
    WeightedTopics,
    check_topic_count,
    inverse_document_frequency,
    learn_topics,
)
from audiolect.topics.words import Vocabulary

__all__ = [
    "LatentDirichletAllocation",
    "Vocabulary",
    "WeightedTopics",
    "check_topic_count",
    "inverse_document_frequency",
    "learn_topics",
]
