"""Other toolkits' descriptions of a corpus."""
