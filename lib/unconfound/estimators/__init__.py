"""Scikit-learn classifiers of raw texts. ``docs/own-data.md`` is the manual."""

from unconfound.estimators.loading import load
from unconfound.estimators.presets import CFTClassifier, HyPAClassifier
from unconfound.estimators.robust import RobustClassifier

__all__ = ["CFTClassifier", "HyPAClassifier", "RobustClassifier", "load"]
