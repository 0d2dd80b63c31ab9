"""Latent domains of sound, and topics of words."""

from audiolect.domains.acoustic import AcousticDomains, identification_domains
from audiolect.domains.discovery import Discovery
from audiolect.domains.text import TextTopics

__all__ = ["AcousticDomains", "Discovery", "TextTopics", "identification_domains"]
