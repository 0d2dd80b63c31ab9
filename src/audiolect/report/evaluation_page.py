"""An evaluation as an HTML report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from audiolect.core.arrays import Integers
from audiolect.report.page import PALETTE, Html, bar_row, document, headline, section, tag

_MOST_IN_A_MATRIX = 70
_MOST_CONFUSIONS = 10


def evaluation_page(figures: Mapping[str, Any], title: str) -> str:
    """From `Evaluation.as_dict`."""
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
            _bars([(label, share, f"{share:.0%} of {tested[label]}") for label, share in recalls]),
        ),
    ]
    if len(classes) <= _MOST_IN_A_MATRIX:
        parts.append(
            section(
                "Confusion", "Rows are the truth, and columns the prediction.", _matrix(classes, confusion)
            )
        )
    mistakes = confusion - np.diag(confusion.diagonal())
    if mistakes.any():
        worst = sorted(np.argwhere(mistakes).tolist(), key=lambda at: -mistakes[at[0], at[1]])[
            :_MOST_CONFUSIONS
        ]
        rows = [
            (
                f"{classes[i]} → {classes[j]}",
                mistakes[i, j] / confusion[i].sum(),
                f"{mistakes[i, j]} of {confusion[i].sum()}",
            )
            for i, j in worst
        ]
        parts.append(
            section("Commonest mistakes", "A class, and what it was taken for.", _bars(rows, PALETTE[3]))
        )
    if figures["folds"]:
        rows = [(f"Fold {fold}", share, f"{share:.1%}") for fold, share in figures["folds"].items()]
        parts.append(
            section("Folds", "Each was tested with a model that was trained on the others.", _bars(rows))
        )
    return document("Evaluation report", title, *parts)


def _bars(rows: list[tuple[str, float, str]], shade: str = PALETTE[0]) -> Html:
    return tag(
        "div",
        *(bar_row(name, [(share, shade, name)], note) for name, share, note in rows),
        class_="panel bars",
    )


def _matrix(classes: list[str], confusion: Integers) -> Html:
    def cell(count: int, share: float) -> Html:
        ink = "white" if share > 0.6 else "inherit"
        return tag("td", count or "", style=f"background:rgb(59 111 182/{share**0.6:.2f});color:{ink}")

    header = tag("tr", tag("td"), *(tag("th", tag("span", label), scope="col") for label in classes))
    rows = (
        tag(
            "tr",
            tag("th", label, scope="row"),
            *(cell(count, count / max(sum(counts), 1)) for count in counts),
        )
        for label, counts in zip(classes, confusion.tolist(), strict=True)
    )
    return tag("div", tag("table", header, *rows), class_="panel matrix")
