"""What the server keeps between requests."""

import hashlib
import secrets
import tempfile
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Self

import numpy as np

from audiolect.archive import Archive
from audiolect.archive.catalogue import setting
from audiolect.archive.repeats import Repeat, find_repeats
from audiolect.archive.searching import search
from audiolect.core.errors import AudiolectError
from audiolect.features import SAMPLE_RATE, Clip
from audiolect.web.training import TrainingRun

_EXAMPLES_KEPT = 8


class Session:
    """The open archive, and a `scratch` folder that only its user can read and that goes with the session."""

    def __init__(self, archive: Archive, seed: int = 0, jobs: int | None = None) -> None:
        self.seed, self.jobs = seed, jobs
        self._scratch = tempfile.TemporaryDirectory(prefix="audiolect-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self.trainings: dict[str, TrainingRun] = {}
        self.examples: dict[str, Path] = {}
        self._repeats: tuple[Archive, list[Repeat]] | None = None
        self._comparing = threading.Lock()
        self._open(archive)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def refresh(self) -> None:
        """Take in what has been indexed or noted by other processes."""
        if self.archive.is_current():
            self.archive.notes.refresh()
        else:
            self._open(Archive(self.archive.catalogue.folder))

    def state(self) -> tuple[str, int]:
        """Give a stamp that differs for another archive or other models, and a number that indexing raises."""
        catalogue = self.archive.catalogue
        with catalogue.reading() as connection:
            identity = bytes(catalogue.folder) + setting(connection, "models", "").encode()
            return hashlib.sha256(identity).hexdigest()[:16], setting(connection, "generation", 0)

    def new_example(self) -> Path:
        """Name a file for an upload, which outlasts a reload of the page. The oldest one makes room."""
        if len(self.examples) >= _EXAMPLES_KEPT:
            self.examples.pop(next(iter(self.examples))).unlink(missing_ok=True)
        name = secrets.token_hex(8)
        return self.examples.setdefault(name, self.scratch / name)

    def repeats(self) -> tuple[Archive, list[Repeat]]:
        """They are found once, however often the page asks while it waits."""
        with self._comparing:
            if self._repeats is None or self._repeats[0] is not self.archive:
                archive = self.archive
                self._repeats = archive, find_repeats(archive)
            return self._repeats

    def _open(self, archive: Archive) -> None:
        self.archive = archive
        threading.Thread(target=_warm_up, args=[archive], daemon=True).start()


def _warm_up(archive: Archive) -> None:
    """Load what a spectrogram and a search need before the first one."""
    import_module("matplotlib.image")
    with suppress(AudiolectError):  # The search that needs it will say so.
        search(archive, Clip.from_samples(np.zeros(SAMPLE_RATE, np.float32)))
        for name in archive.column_names:
            archive.column(name)
