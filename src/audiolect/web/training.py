"""Training that goes on in a thread while the page asks how far it is."""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from audiolect.archive import Archive
from audiolect.archive.labelling import Labels, train_on_labels, training_corpus
from audiolect.archive.review import learn_labels
from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError

Item = TypeVar("Item")


class TrainingRun:
    """One run on the labels as they are now. It is also the display of its own progress."""

    def __init__(self, archive: Archive, kind: Labels, model: Path, seed: int, jobs: int | None) -> None:
        self.kind, self.model = kind, model
        self.doing: str | None = "Starting"
        self.error: str | None = None
        self.report: dict[str, Any] | None = None
        self.passed_over: list[FileError] = []
        self.detections: dict[int, list[Any]] = {}
        self._corpus = training_corpus(archive, kind)
        threading.Thread(target=self._run, args=[archive, seed, jobs], daemon=True).start()

    def is_current(self, archive: Archive) -> bool:
        """Say whether it gave a model, and no label has changed since."""
        try:
            return (
                self.report is not None
                and training_corpus(archive, self.kind).recordings == self._corpus.recordings
            )
        except AudiolectError:
            return False

    def track(
        self, items: Iterable[Item], count: int, description: str, frames: Sequence[int] | None
    ) -> Iterator[Item]:
        self.doing = description
        for done, item in enumerate(items):
            self.doing = f"{description}: {done:,} of {count:,}"
            yield item

    def say(self, message: str) -> None:
        """The report says what the page needs."""

    def _run(self, archive: Archive, seed: int, jobs: int | None) -> None:
        try:
            with progress.showing(self):
                if self.kind == "recordings":
                    self.report = learn_labels(
                        archive, self.model, seed, jobs, self.passed_over.append
                    )._asdict()
                else:
                    detector = train_on_labels(
                        self._corpus, self.kind, self.model, seed, jobs, self.passed_over.append
                    )
                    events = sum(each.columns["label"] != "" for each in self._corpus.recordings)
                    self.report = {"classes": len(detector.classes_), "labelled": events}
        except AudiolectError as error:
            self.error = str(error)
        except Exception:
            logging.getLogger(__name__).exception("Training failed")
            self.error = "training failed; the terminal of `audiolect serve` says why"
        finally:
            self.doing = None
