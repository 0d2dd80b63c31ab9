"""The evaluation of a classifier or of a detector as an HTML report."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from audiolect.core.arrays import Integers
from audiolect.report.page import (
    PALETTE,
    Html,
    bars,
    document,
    duration,
    facts,
    grid,
    headline,
    section,
    shaded_cell,
    swatch,
    tag,
)

_MOST_IN_A_MATRIX = 70
_MOST_CONFUSIONS = 10
_CURVES = {"precision": PALETTE[0], "recall": PALETTE[1], "f1": PALETTE[2]}
_DETECTION_COLUMNS = {
    "events": ("Events", ",.0f"),
    "found": ("Found", ",.0f"),
    "precision": ("Precision", ".1%"),
    "recall": ("Recall", ".1%"),
    "f1": ("F1", ".3f"),
    "false_alarms_an_hour": ("False alarms an hour", ",.1f"),
    "threshold": ("Threshold", ".2f"),
}


def evaluation_page(figures: Mapping[str, Any], title: str) -> str:
    """The `figures` are those of an evaluation's `as_dict`."""
    first, *rest = (_detection if figures.get("kind") == "detection" else _classification)(figures)
    if about := figures.get("about"):
        rest.insert(0, section("What was evaluated", "", tag("div", facts(about), class_="panel bars")))
    return document("Evaluation report", title, first, *rest)


def _classification(figures: Mapping[str, Any]) -> list[Html]:
    classes = [str(label) for label in figures["classes"]]
    confusion = np.array(figures["confusion"], np.int64).reshape(len(classes), len(classes))
    low, high = figures["interval"]
    tested = dict(zip(classes, confusion.sum(axis=1).tolist(), strict=True))
    recalls = sorted(figures["recall"].items(), key=lambda pair: -pair[1])
    parts = [
        headline(
            [
                (f"{figures['accuracy']:.1%}", f"accuracy ({low:.1%} to {high:.1%}, at 95%)"),
                (f"{figures['mean_recall']:.1%}", f"mean recall over {len(recalls)} classes"),
                (f"{figures['recordings']:,}", "recordings tested"),
                (f"{figures['calibration_error']:.1%}", "calibration error"),
            ]
        ),
        section(
            "Classes",
            "The share of each class's recordings that got the right label.",
            bars((label, share, f"{share:.0%} of {tested[label]:,}") for label, share in recalls),
        ),
    ]
    if len(classes) <= _MOST_IN_A_MATRIX:
        rows = [
            (label, [shaded_cell(count, count / max(sum(counts), 1)) for count in counts])
            for label, counts in zip(classes, confusion.tolist(), strict=True)
        ]
        note = "Rows are the truth, and columns the prediction."
        parts.append(section("Confusion", note, grid(classes, rows, "matrix")))
    if mistakes := _mistakes(classes, confusion):
        parts.append(
            section("Commonest mistakes", "A class, and what it was taken for.", bars(mistakes, PALETTE[3]))
        )
    if folds := sorted(figures["folds"].items(), key=lambda pair: _in_natural_order(pair[0])):
        note = "Each was tested with a model that was trained on the others."
        parts.append(
            section("Folds", note, bars((f"Fold {fold}", share, f"{share:.1%}") for fold, share in folds))
        )
    return parts


def _mistakes(classes: list[str], confusion: Integers) -> list[tuple[str, float, str]]:
    wrong, tested = confusion - np.diag(confusion.diagonal()), confusion.sum(axis=1)
    worst = sorted(np.argwhere(wrong).tolist(), key=lambda at: -wrong[at[0], at[1]])[:_MOST_CONFUSIONS]
    return [
        (f"{classes[i]} → {classes[j]}", wrong[i, j] / tested[i], f"{wrong[i, j]:,} of {tested[i]:,}")
        for i, j in worst
    ]


def _in_natural_order(name: str) -> list[Any]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]


def _detection(figures: Mapping[str, Any]) -> list[Html]:
    whole = figures["classes"][0]
    rows = [
        (
            row["label"],
            [
                tag("td", "" if row[key] is None else format(row[key], form))
                for key, (_, form) in _DETECTION_COLUMNS.items()
            ],
        )
        for row in figures["classes"]
    ]
    key = tag(
        "ul",
        *(tag("li", swatch(shade), _DETECTION_COLUMNS[name][0]) for name, shade in _CURVES.items()),
        class_="key",
    )
    used = {row["label"]: row["threshold"] for row in figures["classes"]}
    curves = (
        tag("article", tag("h3", label), _curves(curve, used[label]), class_="panel")
        for label, curve in figures["curves"].items()
    )
    note = (
        "Found counts the detections, right or wrong. Precision is the share of them that match an event, "
        "and recall the share of the events that are matched."
    )
    return [
        headline(
            [
                (
                    f"{whole['f1'] or 0:.3f}",
                    f"F1 on {whole['events']:,} events in {duration(3600 * figures['hours'])}",
                ),
                (f"{whole['precision'] or 0:.1%}", "precision"),
                (f"{whole['recall'] or 0:.1%}", "recall"),
                (f"{whole['false_alarms_an_hour']:,.1f}", "false alarms an hour"),
            ]
        ),
        section("Classes", note, grid([name for name, _ in _DETECTION_COLUMNS.values()], rows, "numbers")),
        section(
            "Thresholds",
            "What each threshold would have given. An upright line marks the one that was used.",
            key,
            tag("div", *curves, class_="cards"),
        ),
    ]


def _curves(curve: Mapping[str, list[float]], used: float | None) -> Html:
    """Both axes run from 0 to 1."""

    def at(threshold: float, value: float) -> tuple[str, str]:
        return f"{26 + 190 * threshold:.1f}", f"{126 - 120 * value:.1f}"

    def line(points: Any, shade: str) -> Html:
        return tag(
            "polyline",
            points=" ".join(",".join(at(*point)) for point in points if None not in point),
            stroke=shade,
        )

    parts = []
    for tick in (0, 0.25, 0.5, 0.75, 1):
        parts += [line([(0, tick), (1, tick)], "var(--line)")]
        for x, y in (at(-0.08, tick - 0.02), at(tick, -0.12)):
            parts += [tag("text", f"{tick:g}", x=x, y=y)]
    if used is not None:
        parts += [line([(used, 0), (used, 1)], "var(--muted)")]
    parts += [
        line(zip(curve["threshold"], curve[name], strict=True), shade) for name, shade in _CURVES.items()
    ]
    return tag(
        "svg", *parts, viewBox="0 0 224 146", class_="curves", role="img", aria_label="Scores by threshold"
    )
