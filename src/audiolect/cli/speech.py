"""The commands of the speech recogniser."""

from audiolect.cli.common import group

app = group("Train, run and score a speech recogniser.")
