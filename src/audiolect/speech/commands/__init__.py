"""The functions behind `audiolect speech`."""
