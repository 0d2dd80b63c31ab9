"""Learn the structure of an audio or video archive from the archive itself."""
