"""What an archive holds: a card for each domain or unit, and the domains of each value of a column."""

from typing import NamedTuple

import numpy as np

from audiolect.archive.grouping import grouping_columns, groups_of
from audiolect.archive.reader import Archive
from audiolect.archive.stretches import Occurrences
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.timeline import to_frame, to_seconds

_EXCERPTS = 3
_LONGEST_EXCERPT = to_frame(4)


class TypicalStretch(NamedTuple):
    id: int
    title: str
    start: float
    end: float


class Card(NamedTuple):
    id: int
    term: str
    name: str
    description: str
    share: float
    """This is its share of the archive's time."""
    reach: float
    """This is the share of the recordings in which it is heard."""
    excerpts: list[TypicalStretch]
    mostly: tuple[str, float] | None
    """This is the label, or else the first grouping column's value, that has most of its time, and that share."""


class Comparison(NamedTuple):
    """`shares[i, k]` is how much of the time of the group `values[i]` the domain `terms[k]` takes.

    Domains that have one name are one term.
    """

    values: list[str]
    conditions: list[list[str]]
    seconds: Doubles
    terms: list[int]
    shares: Doubles
    left_out: int
    """This counts the further groups, which have less audio."""


def excerpt(archive: Archive, place: int, first: int = 0, last: int | None = None) -> TypicalStretch:
    return TypicalStretch(int(archive.ids[place]), archive.titles[place], *archive.span(place, first, last))


def cards(archive: Archive, tier_name: str) -> list[Card]:
    """Describe the terms that are heard, the commonest first. Each excerpt is from another recording."""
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
        found.append(
            Card(
                term_id,
                term.term,
                term.name,
                term.description,
                share,
                len(rows) / recordings,
                excerpts,
                mostly,
            )
        )
    return sorted(found, key=lambda card: -card.share)


def _typical(archive: Archive, tier: Occurrences, rows: Integers) -> Integers:
    """Choose, of the longer stretches of a term, those whose sound is nearest to the mean."""
    longer = rows[np.argsort(-tier.lengths[rows], kind="stable")[: max(len(rows) // 2, _EXCERPTS)]]
    places, bounds = tier.places[longer], archive.window_bounds
    middles = (tier.starts[longer] + tier.lengths[longer] // 2) / archive.frames[places]
    sounds = archive.vectors[bounds[places] + (middles * np.diff(bounds)[places]).astype(int)]
    return longer[np.argsort(-(sounds @ sounds.mean(axis=0)), kind="stable")[:_EXCERPTS]]


def compare(archive: Archive, by: str, most: int, allowed: Flags | None = None) -> Comparison:
    """Give the domains of the `most` groups of a column that have most audio."""
    groups, tier = groups_of(archive, by, allowed), archive.tier("domains")
    rows = np.ones(len(tier.places), bool) if allowed is None else allowed[tier.places]
    codes, frames = groups.codes[tier.places[rows]], tier.frames[rows]
    totals = np.bincount(codes, frames, len(groups.names))
    shown = np.sort(np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), most)])
    terms, term_places = np.unique(archive.notes.merged(tier.terms[rows]), return_inverse=True)
    table, kept = np.zeros((len(shown), len(terms))), np.isin(codes, shown)
    np.add.at(table, (np.searchsorted(shown, codes[kept]), term_places[kept]), frames[kept])
    order = np.argsort(-table.sum(axis=0), kind="stable")
    return Comparison(
        [groups.names[code] for code in shown],
        [groups.conditions[code] for code in shown],
        np.asarray(totals[shown] * to_seconds(1)),
        terms[order].tolist(),
        table[:, order] / totals[shown, None],
        int(np.count_nonzero(totals)) - len(shown),
    )


def map_positions(archive: Archive) -> Doubles:
    """Give each recording's place. While an index run has not drawn the map, two axes of the sound stand in."""
    unplaced = np.isnan(archive.positions)
    return (
        np.where(unplaced, 3 * archive.mean_vectors[:, :2], archive.positions)
        if unplaced.any()
        else archive.positions
    )
