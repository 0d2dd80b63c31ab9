"""The colours of terms and of a column's values, which reports and the explorer share."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from audiolect.archive import Archive
from audiolect.archive.columns import value_key
from audiolect.archive.grouping import groups_of
from audiolect.core.arrays import Integers
from audiolect.report.page import colour

UNSET = "#b3b0a9"


class Legend(NamedTuple):
    """Recording i has `values[codes[i]]`. The values are in order if they have one, or else the commonest first."""

    values: list[str]
    colours: list[str]
    counts: Integers
    codes: Integers


def term_colours(archive: Archive) -> dict[int, str]:
    """Colour each term. The commonest domains get the clearest colours, and those with one name share theirs."""
    terms, domains = archive.notes.terms, archive.tier("domains")
    frames = np.bincount(domains.terms, domains.frames, max(terms, default=0) + 1)
    ranks: Counter[str] = Counter()
    shared: dict[int, str] = {}
    leaders = dict(zip(terms, archive.notes.merged(np.array(list(terms), np.int64)).tolist(), strict=True))
    for each in sorted(terms, key=lambda each: -frames[each]):
        shared.setdefault(leaders[each], colour(ranks[terms[each].tier]))
        ranks[terms[each].tier] += 1
    return {each: shared[leader] for each, leader in leaders.items()}


def legend_of(archive: Archive, by: str) -> Legend:
    """Numbers and dates get a scale from dark to light, and a domain has its own colour."""
    from matplotlib import colormaps, colors

    names, _, codes, ordered = groups_of(archive, by)
    counts = np.bincount(codes, minlength=len(names))
    if ordered:
        ramp = colormaps["viridis"](np.linspace(0.08, 0.95, len(list(filter(None, names)))))
        shades = [*map(colors.to_hex, ramp), UNSET]
        return Legend(names, shades[: len(names)], counts, codes)
    order = np.lexsort((-counts, np.array(names, object) == ""))
    values = [names[code] for code in order]
    shades = [colour(rank) if value else UNSET for rank, value in enumerate(values)]
    if archive.column(by) is archive.own_column("domain"):
        terms = archive.notes.terms
        own = {
            value_key(terms[each].title): shade
            for each, shade in term_colours(archive).items()
            if terms[each].tier == "domains"
        }
        shades = [own.get(value_key(value), UNSET) for value in values]
    return Legend(values, shades, counts[order], np.argsort(order)[codes])
