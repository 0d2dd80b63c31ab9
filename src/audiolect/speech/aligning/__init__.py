"""Aligning a transcript with a whole programme, where either may have what the other lacks."""
