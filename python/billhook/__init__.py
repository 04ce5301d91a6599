"""Exact, fast decision trees and forests that you can read, defend and ship."""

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
    "DecisionTreeRegressor",
    "Split",
    "best_partition",
    "best_split",
    "conditional_entropy",
    "impurity",
    "impurity_decrease",
    "information_gain",
    "rank_splits",
]
