"""Finding events in long recordings: a small network that is trained on mixtures of the user's own audio."""
