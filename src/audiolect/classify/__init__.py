"""Classifiers of recordings. Each is a scikit-learn estimator with calibrated probabilities."""

from audiolect.classify.auto import AutoClassifier
from audiolect.classify.base import Classifier
from audiolect.classify.class_models import ClassGmmClassifier, ClassHmmClassifier
from audiolect.classify.combined import CombinedClassifier
from audiolect.classify.folds import related_groups, stratified_folds
from audiolect.classify.metadata import Metadata
from audiolect.classify.supervectors import SupervectorClassifier
from audiolect.classify.svm import SvmClassifier
from audiolect.classify.units import UnitClassifier

__all__ = [
    "AutoClassifier",
    "ClassGmmClassifier",
    "ClassHmmClassifier",
    "Classifier",
    "CombinedClassifier",
    "Metadata",
    "SupervectorClassifier",
    "SvmClassifier",
    "UnitClassifier",
    "related_groups",
    "stratified_folds",
]
