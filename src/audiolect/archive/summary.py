"""What an archive holds: a card for each domain or unit, and the domains of each value of a column."""

from typing import NamedTuple

import numpy as np

from audiolect.archive.reader import Archive
from audiolect.archive.stretches import Occurrences
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.timeline import to_frame, to_seconds

_EXCERPTS = 3
_LONGEST_EXCERPT = to_frame(4)
MOST_VALUES = 80


class Excerpt(NamedTuple):
    id: int
    title: str
    start: float
    end: float


class Card(NamedTuple):
    id: int
    term: str
    name: str
    share: float
    """Of the archive's time."""
    reach: float
    """The share of the recordings in which it is heard."""
    excerpts: list[Excerpt]
    mostly: tuple[str, float] | None
    """The label, or else the value of the first grouping column, that has most of its time; and that share."""


class Spread(NamedTuple):
    """`shares[i, k]` is how much of the time of `values[i]` the domain `terms[k]` takes."""

    values: list[str]
    seconds: Doubles
    terms: list[int]
    shares: Doubles
    left_out: int
    """Values beyond the `MOST_VALUES` with most time."""


def excerpt(archive: Archive, place: int, first: int = 0, last: int | None = None) -> Excerpt:
    return Excerpt(int(archive.ids[place]), archive.titles[place], *archive.span(place, first, last))


def cards(archive: Archive, tier_name: str) -> list[Card]:
    """The terms that are heard, the commonest first. Each excerpt is from another recording."""
    tier, found = archive.tier(tier_name), []
    total, recordings = tier.frames.sum(), len(np.unique(tier.places))
    groupings = grouping_columns(archive)
    group = archive.column("label" if "label" in groupings else groupings[0]) if groupings else None
    for term_id, term in archive.notes.terms.items():
        rows = np.flatnonzero(tier.terms == term_id)
        if not term.term or not len(rows):
            continue
        chosen = _typical(archive, tier, rows)
        lengths = np.minimum(tier.lengths[chosen], _LONGEST_EXCERPT)
        starts = tier.starts[chosen] + (tier.lengths[chosen] - lengths) // 2
        excerpts = [
            excerpt(archive, *each)
            for each in zip(tier.places[chosen], starts, starts + lengths, strict=True)
        ]
        share = float(tier.frames[rows].sum() / total)
        mostly = None
        if group is not None:
            frames = np.bincount(group.codes[tier.places[rows]], tier.frames[rows])
            if value := group.values[frames.argmax()]:
                mostly = value, float(frames.max() / frames.sum())
        found.append(Card(term_id, term.term, term.name, share, len(rows) / recordings, excerpts, mostly))
    return sorted(found, key=lambda card: -card.share)


def _typical(archive: Archive, tier: Occurrences, rows: Integers) -> Integers:
    """Of the longer stretches of a term, those whose sound is nearest to the mean."""
    longer = rows[np.argsort(-tier.lengths[rows], kind="stable")[: max(len(rows) // 2, _EXCERPTS)]]
    places, bounds = tier.places[longer], archive.window_bounds
    middles = (tier.starts[longer] + tier.lengths[longer] // 2) / archive.frames[places]
    sounds = archive.vectors[bounds[places] + (middles * np.diff(bounds)[places]).astype(int)]
    return longer[np.argsort(-(sounds @ sounds.mean(axis=0)), kind="stable")[:_EXCERPTS]]


def spread(archive: Archive, by: str, allowed: Flags | None = None) -> Spread:
    column, tier = archive.column(by), archive.tier("domains")
    rows = np.ones(len(tier.places), bool) if allowed is None else allowed[tier.places]
    codes, frames = column.codes[tier.places[rows]], tier.frames[rows]
    totals = np.bincount(codes, frames, len(column.values))
    shown = np.sort(np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), MOST_VALUES)])
    terms, term_places = np.unique(tier.terms[rows], return_inverse=True)
    table, kept = np.zeros((len(shown), len(terms))), np.isin(codes, shown)
    np.add.at(table, (np.searchsorted(shown, codes[kept]), term_places[kept]), frames[kept])
    order = np.argsort(-table.sum(axis=0), kind="stable")
    return Spread(
        [column.values[code] for code in shown],
        np.asarray(totals[shown] * to_seconds(1)),
        terms[order].tolist(),
        table[:, order] / totals[shown, None],
        int(np.count_nonzero(totals)) - len(shown),
    )


def grouping_columns(archive: Archive) -> list[str]:
    """The columns that sort recordings into a few groups, and so are worth comparing."""
    names = dict.fromkeys([*archive.metadata_names, "label"])
    return [
        name for name in names if 1 < len(archive.column(name).values) <= min(MOST_VALUES, len(archive) / 2)
    ]


def map_positions(archive: Archive) -> Doubles:
    """Each recording's place. While an index run has not drawn the map, two axes of the sound stand in."""
    unplaced = np.isnan(archive.positions)
    return (
        np.where(unplaced, 3 * archive.mean_vectors[:, :2], archive.positions)
        if unplaced.any()
        else archive.positions
    )
