"""Views from the papers: counts of symbols, posteriors of domains, and n-grams of units."""

from dataclasses import dataclass

import numpy as np

from audiolect.classify.views.sound import Sounds, between
from audiolect.classify.views.view import ViewKind
from audiolect.core.arrays import Doubles, Floats
from audiolect.domains import AcousticDomains
from audiolect.units import AcousticUnits

PAIR_BINS = 1021
"""Pairs of units are folded into this many counts. A sound has few of them, so few collide."""


@dataclass(frozen=True)
class SymbolShares:
    """The root of the share of the frames that each symbol takes."""

    domains: AcousticDomains

    def vectors(self, sounds: Sounds) -> Floats:
        counts = _symbol_counts(self.domains, sounds)
        return np.asarray(np.sqrt(counts / counts.sum(axis=1, keepdims=True)))


@dataclass(frozen=True)
class DomainShares:
    """The root of each domain's posterior."""

    domains: AcousticDomains

    def vectors(self, sounds: Sounds) -> Floats:
        return np.sqrt(self.domains.posteriors(_symbol_counts(self.domains, sounds)), dtype=np.float32)


@dataclass(frozen=True)
class UnitShares:
    """The roots of each unit's share of the time, and of each pair's share of the transcript."""

    units: AcousticUnits

    def vectors(self, sounds: Sounds) -> Floats:
        return np.sqrt(list(map(self._shares, sounds.frames)), dtype=np.float32)

    def _shares(self, frames: Floats) -> Doubles:
        found, count = self.units.transcribe(frames), self.units.hmms_.n_units
        pairs = np.bincount((found.units[:-1] * count + found.units[1:]) % PAIR_BINS, minlength=PAIR_BINS)
        shares = np.bincount(found.units, found.lengths, count) / found.ends[-1]
        return np.concatenate([shares, pairs / len(found.units) / 2])


def _symbol_counts(domains: AcousticDomains, sounds: Sounds) -> Floats:
    size, symbols = (
        len(domains.tokeniser_.weights),
        domains.tokeniser_.best_gaussians(np.concatenate(sounds.frames)),
    )
    return np.array(
        [np.bincount(each, minlength=size) for each in between(symbols, sounds.bounds)], np.float32
    )


VIEWS = {
    "symbols": ViewKind(borrow=lambda views: SymbolShares(views.domains_), weight=0.5),
    "domains": ViewKind(borrow=lambda views: DomainShares(views.domains_), weight=0.5, by_default=False),
    "units": ViewKind(borrow=lambda views: UnitShares(views.units_), weight=0.1, by_default=False),
}
