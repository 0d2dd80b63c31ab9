"""What every audiolect model shares with scikit-learn and with the others."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np

from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.core.store import write_model
from audiolect.models.protocol import Estimator, check_is_fitted
from audiolect.runtime import parallel, resume


class Model(Estimator):
    """An estimator whose X is a list with one item for each recording."""

    reads: ClassVar[str] = ""
    """Whether this part itself takes a recording's "audio" or its "text"."""
    tier: ClassVar[str] = ""
    """The kind of timeline that its `timeline` method gives, if it has one."""
    random_state: int | None
    n_jobs: int | None

    def save(self, path: PathName) -> None:
        """Write the fitted model to one file, which `audiolect.load_model` reads."""
        check_is_fitted(self)
        write_model(self, path)

    def with_jobs(self, jobs: int | None) -> Self:
        """Set the threads of this model and of its parts, which a file does not hold."""
        for part in self.parts():
            part.n_jobs = jobs
        return self

    def copy_with_jobs(self, jobs: int | None) -> Self:
        """`with_jobs` on a copy that shares all that was learned, so that the caller's model stays as it is."""
        other = copy(self)
        for name, value in vars(self).items():
            if name.endswith("_") and isinstance(value, Model):
                setattr(other, name, value.copy_with_jobs(jobs))
            elif name.endswith("_") and isinstance(value, dict):
                parts = {
                    key: part.copy_with_jobs(jobs) for key, part in value.items() if isinstance(part, Model)
                }
                setattr(other, name, value | parts)
        other.n_jobs = jobs
        return other

    def has_input(self, recording: Any) -> bool:
        """Whether a recording has what this model reads."""
        return True

    def parts(self) -> Iterator["Model"]:
        """This model and the fitted models inside it."""
        yield self
        for name, value in vars(self).items():
            for part in value.values() if isinstance(value, dict) else [value]:
                if name.endswith("_") and isinstance(part, Model):
                    yield from part.parts()

    def _each(
        self, work: Callable[[Any], Any], items: Sequence[Any], description: str = "", **how: Any
    ) -> list[Any]:
        """`parallel.map_in_order` with this model's threads."""
        return list(parallel.map_in_order(work, items, self.n_jobs, description, **how))

    def _fit_part(self, template: "Model", *data: Any, **options: Any) -> Any:
        """A fitted copy of a part, as one step of a run that may be resumed."""
        fitted = resume.step(type(template).__name__, lambda: self._inner(template).fit(*data, **options))
        return fitted.with_jobs(self.n_jobs)

    def _inner(self, template: "Model") -> Any:
        """An unfitted copy of a part, with this model's seed and threads."""
        from sklearn.base import clone

        return clone(template).set_params(random_state=self.random_state, n_jobs=self.n_jobs)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.random_state)


def encode_labels(labels: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each recording's place among them."""
    require(
        np.shape(labels) == (count,), f"there are {count} recordings, but labels of shape {np.shape(labels)}"
    )
    for label in labels:
        require(not is_missing(label), f"a label is {label!r}; leave such recordings out")
    return np.unique(labels, return_inverse=True)


def is_missing(label: object) -> bool:
    """None, blank, or one of the values, NaN and pandas' NA and NaT, that do not equal themselves."""
    return (
        label is None
        or not str(label).strip()
        or not isinstance(same := label == label, bool | np.bool_)
        or not same
    )
