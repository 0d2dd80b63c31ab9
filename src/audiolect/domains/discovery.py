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
    """Units and domains that are learned from the same recordings.

    Parameters
    ----------
    units : AcousticUnits, optional
        Unfitted units with other settings than the defaults.
    domains : AcousticDomains, optional
        Unfitted domains, likewise.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    units_ : AcousticUnits
    domains_ : AcousticDomains

    Examples
    --------
    >>> audiolect.load_model("discovery.model").domains_.names
    ['d0', 'd1', 'd2', 'd3']
    """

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
