"""Pictures of an evaluation and of the spread of domains."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from audiolect.arrays import Doubles
from audiolect.files import PathName, replacing
from audiolect.report.evaluation import Evaluation
from audiolect.report.tables import encode, output_ending

PICTURE_ENDINGS = (".png", ".svg", ".pdf")
MOST_NAMED = 150
MOST_COLOURS = 19


def plot_evaluation(evaluation: Evaluation, path: PathName) -> None:
    """The confusion matrix, with each class's recall beside it."""
    count, confusion = len(evaluation.classes), evaluation.confusion
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    side = float(np.clip(2.5 + 0.35 * count, 4.5, 24))
    with _figure(path, side + 2, side) as figure:
        matrix, bars = figure.subplots(1, 2, sharey=True, width_ratios=[4, 1])
        matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for row, column in np.argwhere(confusion) if count <= 40 else ():
            colour = "white" if shares[row, column] > 0.5 else "black"
            matrix.text(column, row, confusion[row, column], ha="center", va="center", color=colour)
        _name_ticks(matrix.xaxis, evaluation.classes, rotation=45, ha="right", rotation_mode="anchor")
        _name_ticks(matrix.yaxis, evaluation.classes)
        matrix.set(xlabel="Predicted", ylabel="True")
        bars.barh(range(count), shares.diagonal())
        bars.set(xlim=(0, 1), xlabel="Recall")
        low, high = evaluation.interval
        figure.suptitle(f"Accuracy {evaluation.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})")


def plot_spread(
    rows: Sequence[str], shares: Doubles, domains: Sequence[str], title: str, path: PathName
) -> None:
    """One stacked bar for each row of the (rows, domains) shares."""
    from matplotlib import colormaps

    order = np.argsort(-shares.sum(axis=0), kind="stable")
    layers = {domains[domain]: shares[:, domain] for domain in np.sort(order[:MOST_COLOURS])}
    if len(order) > MOST_COLOURS:
        layers["others"] = shares[:, order[MOST_COLOURS:]].sum(axis=1)
    colours = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
    with _figure(path, 10, float(np.clip(1.5 + 0.25 * len(rows), 5, 30))) as figure:
        axes, left = figure.subplots(), np.zeros(len(rows))
        edges = np.arange(len(rows) + 1) - 0.5
        for (name, layer), colour in zip(layers.items(), colours, strict=False):
            axes.stairs(
                left + layer,
                edges,
                baseline=left,
                orientation="horizontal",
                fill=True,
                color=colour,
                label=name,
            )
            left = left + layer
        if len(rows) <= MOST_NAMED:
            axes.hlines(edges, 0, 1, color="white", linewidth=2)
        _name_ticks(axes.yaxis, rows)
        axes.set(xlim=(0, 1), ylim=(edges[-1], edges[0]), xlabel="Share of the time", title=title)
        figure.legend(loc="outside right upper", title="Domain")


def _name_ticks(axis: Any, names: Sequence[str], **style: Any) -> None:
    step = -(-len(names) // MOST_NAMED)
    texts = [" ".join(encode(name).decode(errors="replace").split()) or "(empty)" for name in names[::step]]
    axis.set_ticks(
        range(0, len(names), step), [text if len(text) < 50 else f"…{text[-48:]}" for text in texts], **style
    )


@contextmanager
def _figure(path: PathName, width: float, height: float) -> Iterator[Any]:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # Dollar signs in a label are not mathematics, and a script that the font lacks is no reason to warn.
    with (
        rc_context({"text.parse_math": False}),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        figure = Figure((width, height), layout="constrained")
        yield figure
        with replacing(path) as file:
            figure.savefig(file, format=output_ending(path, PICTURE_ENDINGS)[1:], dpi=120)
