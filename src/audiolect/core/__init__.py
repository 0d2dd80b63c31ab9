"""Errors, array types, timelines, model files, safe writing and progress."""
