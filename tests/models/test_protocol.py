import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import audiolect as al
from audiolect.models.estimator import encode_labels
from audiolect.models.protocol import ClassifierMixin, Estimator, TransformerMixin, check_is_fitted


class Scaler(TransformerMixin):
    def __init__(self, factor=1):
        self.factor = factor

    def fit(self, X, y=None):
        self.factor_ = self.factor
        return self

    def transform(self, X):
        return self._output(np.asarray(X) * self.factor_, X)

    def get_feature_names_out(self, input_features=None):
        return np.array(["scaled"])


class Sign(ClassifierMixin):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        check_is_fitted(self)
        return np.sign(X).ravel()


def test_parameters_are_those_that_scikit_learns_own_base_finds():
    ours = al.SvmClassifier(al.AcousticDomains(4, n_symbols=32))
    peer = type("Peer", (BaseEstimator,), {"__init__": al.SvmClassifier.__init__})(ours.view)
    assert ours.get_params() == peer.get_params()
    assert list(ours.get_params(deep=False)) == sorted(inspect.signature(al.SvmClassifier).parameters)
    changed = clone(ours).set_params(view__n_domains=8, view=al.AcousticDomains(2))
    assert repr(changed) == "SvmClassifier(view=AcousticDomains(n_domains=8))"
    assert ours.view.n_domains == 4
    with pytest.raises(ValueError, match="no parameter 'veiw'"):
        ours.set_params(veiw=None)


def test_a_search_over_a_pipeline_finds_the_planted_setting():
    X = np.array([[-2.0], [1.0]] * 4)
    search = GridSearchCV(make_pipeline(Scaler(), Sign()), {"scaler__factor": [1, -1]}, cv=2)
    assert search.fit(X, -np.sign(X).ravel()).best_params_ == {"scaler__factor": -1}
    assert search.best_score_ == 1
    assert is_classifier(Sign()) and not is_classifier(Estimator())
    with pytest.raises(NotFittedError):
        Sign().predict(X)


def test_a_cloned_pipeline_still_gives_data_frames():
    table = pd.DataFrame({"level": [1, 2]}, index=["a", "b"])
    expected = {"scaled": {"a": 3, "b": 6}}
    assert (
        clone(make_pipeline(Scaler(3)).set_output(transform="pandas")).fit_transform(table).to_dict()
        == expected
    )
    assert isinstance(Scaler(3).fit_transform(table), np.ndarray)
    with config_context(transform_output="pandas"):
        assert Scaler(3).fit_transform(table).to_dict() == expected


@pytest.mark.parametrize("missing", [None, "", " ", float("nan"), np.float32("nan"), pd.NA, pd.NaT])
def test_a_missing_label_is_not_a_class(missing):
    with pytest.raises(al.UsageError, match="leave such recordings out"):
        encode_labels(["dog", missing], 2)
