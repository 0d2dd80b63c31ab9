"""Transcribers that others have trained: Whisper, and CTC models of the wav2vec 2.0 family."""
