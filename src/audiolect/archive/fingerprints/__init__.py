"""Audio fingerprints, and the search for the same audio."""
