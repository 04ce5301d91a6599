"""Exact, fast decision trees and forests that you can read, defend and ship."""

from billhook.decomposition import bias_variance, complexity_curve
from billhook.estimators.cv import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from billhook.estimators.forest import RandomForestClassifier, RandomForestRegressor
from billhook.estimators.loading import load
from billhook.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from billhook.functions import (
    Split,
    best_split,
    conditional_entropy,
    impurity,
    impurity_decrease,
    information_gain,
    rank_splits,
)
from billhook.partition import best_partition

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Split",
    "best_partition",
    "best_split",
    "bias_variance",
    "complexity_curve",
    "conditional_entropy",
    "impurity",
    "impurity_decrease",
    "information_gain",
    "load",
    "rank_splits",
]
