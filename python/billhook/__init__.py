"""Exact, fast decision trees and forests that you can read, defend and ship."""

from billhook.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
]
