"""A picture of an evaluation."""

import numpy as np

from audiolect.core.arrays import Integers
from audiolect.core.files import PathName
from audiolect.io.pictures import name_ticks, saved_figure


def plot_confusions(classes: list[str], confusion: Integers, title: str, path: PathName) -> None:
    """The confusion matrix, with each class's recall beside it."""
    count = len(classes)
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    side = float(np.clip(2.5 + 0.35 * count, 4.5, 24))
    with saved_figure(path, side + 2, side) as figure:
        matrix, bars = figure.subplots(1, 2, sharey=True, width_ratios=[4, 1])
        matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for row, column in np.argwhere(confusion) if count <= 40 else ():
            colour = "white" if shares[row, column] > 0.5 else "black"
            matrix.text(column, row, confusion[row, column], ha="center", va="center", color=colour)
        name_ticks(matrix.xaxis, classes, rotation=45, ha="right", rotation_mode="anchor")
        name_ticks(matrix.yaxis, classes)
        matrix.set(xlabel="Predicted", ylabel="True")
        bars.barh(range(count), shares.diagonal())
        bars.set(xlim=(0, 1), xlabel="Recall")
        figure.suptitle(title)
