"""A picture of the spread of domains."""

from collections.abc import Sequence

import numpy as np

from audiolect.core.arrays import Doubles
from audiolect.core.files import PathName
from audiolect.io.pictures import MOST_NAMED, name_ticks, saved_figure

MOST_COLOURS = 19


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
    with saved_figure(path, 10, float(np.clip(1.5 + 0.25 * len(rows), 5, 30))) as figure:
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
        name_ticks(axes.yaxis, rows)
        axes.set(xlim=(0, 1), ylim=(edges[-1], edges[0]), xlabel="Share of the time", title=title)
        figure.legend(loc="outside right upper", title="Domain")
