"""The colours of domains and of a column's values, which reports and the explorer share."""

import numpy as np

from audiolect.archive import Archive
from audiolect.report.page import PALETTE, colour

UNSET = "#c9c6bf"


def domain_colours(archive: Archive) -> dict[int, str]:
    """By term. The commonest domains get the clearest colours."""
    tier = archive.tier("domains")
    frames = np.bincount(tier.terms, tier.frames)
    return {
        term: colour(rank)
        for rank, term in enumerate(np.argsort(-frames, kind="stable").tolist())
        if frames[term]
    }


def value_colours(archive: Archive, by: str) -> list[str]:
    """For each value of a column. Many numbers get a ramp, and a domain has its own colour."""
    from matplotlib import colormaps, colors

    column = archive.column(by)
    if column is archive.own_column("domain"):
        by_title = {archive.notes.terms[term].title: shade for term, shade in domain_colours(archive).items()}
        return [by_title.get(value, UNSET) for value in column.values]
    if len(column.values) > len(PALETTE) and column.numbers:
        ranks = np.argsort(np.argsort([number or 0 for number in column.numbers]))
        ramp = [colors.to_hex(shade) for shade in colormaps["viridis"](np.linspace(0, 0.95, 64))]
        shades = [ramp[rank * len(ramp) // len(ranks)] for rank in ranks.tolist()]
    else:
        counts = np.bincount(column.codes) * np.array([value != "" for value in column.values])
        shades = [colour(rank) for rank in np.argsort(np.argsort(-counts, kind="stable")).tolist()]
    return [shade if value else UNSET for value, shade in zip(column.values, shades, strict=True)]
