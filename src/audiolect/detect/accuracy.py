"""How well detections match the true events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Flags
from audiolect.core.files import PathName
from audiolect.core.timeline import Detections, to_seconds
from audiolect.detect.matching import matched_overlaps
from audiolect.io.pictures import saved_figure

ALL = "(all)"
THRESHOLDS = np.arange(1, 20) / 20
MOST_DRAWN = 24


class ClassResult(NamedTuple):
    """One class in one recording: its true events, and every candidate's score and whether it is right."""

    label: str
    events: int
    threshold: float
    scores: Doubles
    right: Flags


class Rates(NamedTuple):
    label: str
    events: int
    found: int
    precision: float | None
    recall: float | None
    f1: float | None
    false_alarms_an_hour: float
    threshold: float | None


def compare(
    true: Sequence[tuple[float, float, Any]], found: Detections, thresholds: Sequence[float]
) -> list[ClassResult]:
    """The true (start, stop, label) in frames against candidates of any score. `thresholds` go with their names."""
    results = []
    for label in dict.fromkeys([*found.names, *(str(each[2]) for each in true)]):
        number = found.names.index(label) if label in found.names else -1
        own = found.classes == number
        events = np.array([each[:2] for each in true if str(each[2]) == label]).reshape(-1, 2)
        right = (
            matched_overlaps(events, np.column_stack([found.starts, found.stops])[own], found.scores[own]) > 0
        )
        results.append(
            ClassResult(
                label, len(events), thresholds[number] if number >= 0 else np.nan, found.scores[own], right
            )
        )
    return results


@dataclass(frozen=True)
class DetectionEvaluation:
    """What `evaluate` gives for a detector.

    A detection is right if it has the label of an event that no other has claimed, and their intersection is at
    least 0.3 of their union.

    Attributes
    ----------
    precision, recall, f1, false_alarms_an_hour : float
        Over all classes, each at its own threshold. `table` gives them for each class.
    hours : float
        Of the audio that was tested.
    about : dict
        What was evaluated, and how.

    Examples
    --------
    >>> detector = audiolect.EventDetector(n_networks=1, effort=0.5).fit(["night.wav"], [[(0, 5, "siren")]])
    >>> clips = sorted(audiolect.read_corpus("new").recordings, key=str)
    >>> audiolect.evaluate(clips, model=detector).table()[0][:6]
    ('label', 'events', 'found', 'precision', 'recall', 'f1')
    """

    results: list[ClassResult]
    frames: int
    about: dict[str, str] = field(default_factory=dict)

    @property
    def hours(self) -> float:
        return to_seconds(self.frames) / 3600

    @property
    def precision(self) -> float:
        return self._rates(ALL, self.results).precision or 0.0

    @property
    def recall(self) -> float:
        return self._rates(ALL, self.results).recall or 0.0

    @property
    def f1(self) -> float:
        return self._rates(ALL, self.results).f1 or 0.0

    @property
    def false_alarms_an_hour(self) -> float:
        return self._rates(ALL, self.results).false_alarms_an_hour

    def table(self) -> tuple[Sequence[str], list[Rates]]:
        """The columns, and a row for all classes and then for each."""
        return Rates._fields, [self._rates(*each) for each in self._by_class().items()]

    def curves(self) -> dict[str, dict[str, list[float | None]]]:
        """For all classes and for each, the rates at thresholds from 0.05 to 0.95."""
        curves = {}
        for label, own in self._by_class().items():
            rows = [self._rates(label, own, threshold) for threshold in THRESHOLDS.tolist()]
            curves[label] = {name: [getattr(row, name) for row in rows] for name in Rates._fields[3:]}
        return curves

    def as_dict(self) -> dict[str, Any]:
        classes = [row._asdict() for row in self.table()[1]]
        return {
            "kind": "detection",
            "about": self.about,
            "hours": round(self.hours, 4),
            "classes": classes,
            "curves": self.curves(),
        }

    def summary(self) -> str:
        rates = self._rates(ALL, self.results)
        return (
            f"F1 {self.f1:.3f} on {rates.events:,} events in {self.hours * 60:,.1f} minutes: precision "
            f"{self.precision:.3f}, recall {self.recall:.3f}, {rates.false_alarms_an_hour:g} false alarms an hour"
        )

    def plot(self, path: PathName) -> None:
        """A panel of the rates against the threshold for all classes, and for each of the commonest."""
        rows, curves = sorted(self.table()[1], key=lambda row: -row.events)[:MOST_DRAWN], self.curves()
        across = int(np.ceil(np.sqrt(len(rows))))
        down = -(-len(rows) // across)
        with saved_figure(path, max(4 * across, 8), 2.8 * down + 0.9) as figure:
            for place, row in enumerate(rows, 1):
                axes = figure.add_subplot(down, across, place)
                curve = {name: np.array(each, np.float64) for name, each in curves[row.label].items()}
                lines = [axes.plot(THRESHOLDS, curve[name])[0] for name in ("precision", "recall", "f1")]
                axes.set(
                    xlim=(0, 1),
                    ylim=(0, 1.02),
                    xlabel="Threshold",
                    title=f"{row.label[:30]}: {row.events:,} events",
                )
                if row.threshold is not None:
                    axes.axvline(row.threshold, color="black", linewidth=0.6)
                alarms = axes.twinx()
                lines += alarms.plot(THRESHOLDS, curve["false_alarms_an_hour"], ":", color="grey")
                alarms.set(ylim=(0, None), ylabel="False alarms an hour")
            figure.legend(
                lines,
                ["Precision", "Recall", "F1", "False alarms an hour"],
                loc="outside lower center",
                ncols=4,
            )
            figure.suptitle(self.summary())

    def _by_class(self) -> dict[str, list[ClassResult]]:
        classes: dict[str, list[ClassResult]] = {}
        for each in sorted(self.results, key=lambda each: each.label):
            classes.setdefault(each.label, []).append(each)
        return {ALL: self.results} | classes

    def _rates(self, label: str, results: Iterable[ClassResult], threshold: float | None = None) -> Rates:
        events = found = hits = 0
        own = []
        for each in results:
            kept = each.right[each.scores >= (each.threshold if threshold is None else threshold)]
            events, found, hits = events + each.events, found + len(kept), hits + int(kept.sum())
            own += [each.threshold] * (label != ALL and not np.isnan(each.threshold))
        shares = [
            round(hits / whole, 4) if whole else None for whole in (found, events, (found + events) / 2)
        ]
        used = threshold or (round(float(np.mean(own)), 2) if own else None)
        return Rates(
            label, events, found, shares[0], shares[1], shares[2], round((found - hits) / self.hours, 2), used
        )
