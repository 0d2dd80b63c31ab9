"""scikit-learn's estimator protocol, which its pipelines, searches and `clone` ask of an object.

Its own base classes would do, but importing any of them takes as long as all the rest of labelling one
recording. So scikit-learn is imported here only when it is the one that asks, or to raise its error.
"""

import importlib
import inspect
import sys
from typing import Any, Self


class Estimator:
    """An object whose constructor only stores its parameters, and whose learned attributes end in `_`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters. With `deep`, those of inner estimators too, as `part__name`."""
        own = {name: getattr(self, name) for name in sorted(self._defaults())}
        inner = {
            f"{name}__{key}": value
            for name, part in own.items()
            if deep and hasattr(part, "get_params")
            for key, value in part.get_params().items()
        }
        return own | inner

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters, by the names that `get_params` gives."""
        known = self._defaults()
        for key in sorted(parameters, key=lambda key: "__" in key):  # A part comes before its parameters.
            name, _, inner = key.partition("__")
            if name not in known:
                raise ValueError(f"{type(self).__name__} has no parameter {name!r}, only {', '.join(known)}")
            if inner:
                getattr(self, name).set_params(**{inner: parameters[key]})
            else:
                setattr(self, name, parameters[key])
        return self

    def __repr__(self) -> str:
        shown = {name: repr(getattr(self, name)) for name in self._defaults()}
        changed = (name for name, default in self._defaults().items() if repr(default) != shown[name])
        return f"{type(self).__name__}({', '.join(f'{name}={shown[name]}' for name in changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=False), input_tags=InputTags(two_d_array=False))

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}


class ClassifierMixin(Estimator):
    """For an estimator with `predict`."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the recordings `X` that get their labels `y`, each weighted by `sample_weight`."""
        from sklearn.metrics import accuracy_score

        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))  # type: ignore[attr-defined]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


class TransformerMixin(Estimator):
    """For an estimator with `transform`."""

    _container: str | None = None

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit`, and then `transform` of the same `X`."""
        return self.fit(X, y).transform(X)  # type: ignore[attr-defined]

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` give a "pandas" or a "polars" DataFrame, or by "default" an array. None changes nothing."""
        if transform not in (None, "default", "pandas", "polars"):
            raise ValueError(f"transform must be default, pandas or polars, not {transform!r}")
        self._container = transform or self._container
        return self

    def _output(self, rows: Any, X: Any = None) -> Any:
        """The rows for `X`, as `set_output` or else scikit-learn's `set_config` asked for them."""
        sklearn = sys.modules.get("sklearn")
        container = self._container or (sklearn.get_config()["transform_output"] if sklearn else "default")
        if container == "default":
            return rows
        library, names = importlib.import_module(container), list(self.get_feature_names_out())  # type: ignore[attr-defined]
        if container == "polars":
            return library.DataFrame(rows, schema=names, orient="row")
        index = X.index if isinstance(X, library.DataFrame | library.Series) else None
        return library.DataFrame(rows, index=index, columns=names)

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        parameters = {name: clone(each, safe=False) for name, each in self.get_params(deep=False).items()}
        other = type(self)(**parameters)
        return other.set_output(transform=self._container) if self._container else other

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags


def check_is_fitted(estimator: object) -> None:
    """Raise scikit-learn's `NotFittedError` unless the estimator has learned something."""
    if not any(name.endswith("_") and not name.startswith("__") for name in vars(estimator)):
        from sklearn.exceptions import NotFittedError

        raise NotFittedError(f"this {type(estimator).__name__} is not fitted yet; call `fit` first")
