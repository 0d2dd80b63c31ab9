"""What an archive without labels can teach: its units and its domains, in one model."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from audiolect.core.store import stored
from audiolect.domains.acoustic import AcousticDomains
from audiolect.features import AudioOrFrames, as_list
from audiolect.models.estimator import Model
from audiolect.units import AcousticUnits, Excerpt


@stored("discovery")
class Discovery(Model):
    """Fits `units` and `domains`, or their defaults, as `units_` and `domains_`."""

    def __init__(
        self,
        units: AcousticUnits | None = None,
        domains: AcousticDomains | None = None,
        *,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.units = units
        self.domains = domains
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[AudioOrFrames], y: Any = None, named: Sequence[Excerpt] = ()) -> Self:
        recordings = as_list(X)
        self.units_ = self._fit_part(self.units or AcousticUnits(), recordings, named=named)
        self.domains_ = self._fit_part(self.domains or AcousticDomains(), recordings)
        return self
