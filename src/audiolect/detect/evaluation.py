"""`evaluate` for a detector."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Integers
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.detect.accuracy import ClassResult, DetectionEvaluation, compare
from audiolect.detect.annotations import Annotated, annotated_recordings, front_end_for, read_audio
from audiolect.detect.estimator import EventDetector
from audiolect.detect.examples import deal_folds, events_of
from audiolect.detect.training import fit_detector
from audiolect.features import Clip
from audiolect.features.front_end import Band
from audiolect.io import Corpus, column_key
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError
from audiolect.pipeline.loading import as_model, label_column_for, model_name, tested_on
from audiolect.pipeline.loop import resumable
from audiolect.runtime import parallel, resume

Related = Callable[[Sequence[Clip], Sequence[str]], Integers]
"""Gives each clip a group, which it shares with its copies and with the clips that have the same cell."""


def score_detector(
    model: PathName | Model, corpus: Corpus, *, label: str | None, jobs: int | None, on_error: OnError
) -> DetectionEvaluation:
    """Of a stored detector, or of the one inside a classifier."""
    loaded = as_model(model, jobs)
    detectors = [part for part in loaded.parts() if isinstance(part, EventDetector)]
    require(detectors, "this model has no event detector; train one with --method detector or auto")
    column = label or label_column_for(loaded, corpus)
    annotated = annotated_recordings(corpus, column, list(map(str, detectors[0].classes_)))
    annotated, clips = read_audio(annotated, detectors[0].front_end_, jobs, on_error)
    about = tested_on(corpus, column) | {"Model": model_name(model)}
    if own := sum(map(detectors[0].has_heard, clips)):
        about["Warning"] = (
            f"{own} of these {len(clips)} recordings are the model's own training audio, so the result is too good. "
            "Test it on other recordings, or use --folds"
        )
        logging.getLogger(__name__).warning(about["Warning"])
    choices = [each.annotation for each in annotated]
    with resumable("evaluate detector", choices, (clip.recording for clip in clips), model):
        results = _results(detectors[0], annotated, clips)
    return DetectionEvaluation(results, sum(clip.n_frames for clip in clips), about)


def cross_validate_detector(
    corpus: Corpus,
    folds: str | int,
    *,
    group: str | None,
    related: Related,
    label: str | None,
    band: Band | None,
    seed: int,
    jobs: int | None,
    on_error: OnError,
) -> DetectionEvaluation:
    """`folds` is a column or a number. Each fold's band, too, is chosen on the other folds."""
    annotated = annotated_recordings(corpus, label or "label")
    column = group if isinstance(folds, int) else folds
    cells = [""] * len(corpus.recordings) if column is None else corpus.column(column)
    annotated, clips = read_audio(annotated, front_end_for(annotated, band, jobs), jobs, on_error)
    own_cells = [_sole_cell(each, cells, column) for each in annotated]
    if isinstance(folds, str):
        assigned = np.array(own_cells)
    else:
        groups = related(clips, own_cells).tolist()
        require(
            2 <= folds <= len(set(groups)),
            f"{folds} folds cannot be made: it takes at least 2, a recording stays whole, and there are "
            f"{len(set(groups))} independent ones",
        )
        labels = [[label for _, label in each.labelled_parts] for each in annotated]
        assigned = (deal_folds(groups, labels, folds, np.random.default_rng(seed)) + 1).astype(str)
    names = sorted(set(assigned.tolist()) - {""})
    require(names and (assigned != names[0]).any(), f"column {folds!r} must name at least two folds")

    def test_fold(name: str) -> list[ClassResult]:
        training, testing = (
            ([annotated[i] for i in places], [clips[i] for i in places])
            for places in (np.flatnonzero(assigned != name), np.flatnonzero(assigned == name))
        )
        require(any(each.annotation for each in training[0]), f"all the events are in fold {name}")
        with progress.showing(None):
            return _results(
                fit_detector(*training, front_end_for(training[0], band, jobs), seed, jobs), *testing
            )

    results = []
    choices = [band, seed, assigned.tolist(), [each.annotation for each in annotated]]
    with resumable("evaluate detector", choices, (clip.recording for clip in clips)):
        for name in progress.track(names, len(names), "Cross-validating"):
            results += resume.step(f"Fold {name}", partial(test_fold, name))
    about = tested_on(corpus, label or "label") | {"Method": "detector", "Folds": str(folds)}
    return DetectionEvaluation(results, sum(clips[i].n_frames for i in np.flatnonzero(assigned != "")), about)


def _sole_cell(annotated: Annotated, cells: Sequence[str], column: str | None) -> str:
    own = {column_key(cells[row]) for row in annotated.rows} - {""}
    require(
        len(own) < 2,
        f"{annotated.recording.name} has several values of {column!r}, but a recording stays whole in one fold",
    )
    return own.pop() if own else ""


def _results(
    detector: EventDetector, annotated: Sequence[Annotated], clips: Sequence[Clip]
) -> list[ClassResult]:
    found = parallel.map_in_order(
        partial(_compare, detector), list(zip(annotated, clips, strict=True)), detector.n_jobs, "Detecting",
        portable=True, saved=True, frames=[clip.n_frames for clip in clips],
    )  # fmt: skip
    return [each for own in found for each in own]


def _compare(detector: EventDetector, item: tuple[Annotated, Clip]) -> list[ClassResult]:
    true = events_of(item[1], item[0].annotation)[0]
    return compare(true, detector.detect(item[1], 0.0), [rule.threshold for rule in detector.rules_])
