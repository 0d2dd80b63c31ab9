"""Latent Dirichlet allocation, tf-idf weighting, and text as counts."""

from audiolect.models.topics.lda import LatentDirichletAllocation
from audiolect.models.topics.weighted import (
    WeightedTopics,
    check_topic_count,
    inverse_document_frequency,
    learn_topics,
)
from audiolect.models.topics.words import Vocabulary

__all__ = [
    "LatentDirichletAllocation",
    "Vocabulary",
    "WeightedTopics",
    "check_topic_count",
    "inverse_document_frequency",
    "learn_topics",
]
