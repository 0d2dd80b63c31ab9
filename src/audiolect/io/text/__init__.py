"""Subtitles, transcripts and lexicons."""
