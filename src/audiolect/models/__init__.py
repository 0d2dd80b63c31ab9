"""Statistical models and their recursions."""
