"""Predictions at each value of a parameter, from one fit where that gives the same as many."""

import heapq
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.utils import check_scalar

from billhook.decomposition.terms import Loss
from billhook.estimators.forest import RandomForestClassifier, RandomForestRegressor
from billhook.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor

Fit = Callable[[Any], Any]
Sweep = Callable[[Any, Fit, Any], Iterator[Any]]
"""From an unfitted model, a way to fit it and test rows, to predictions at each point in turn."""


def default_range(param_name: str, y_train: Any, loss: Loss) -> list[Any]:
    name = param_name.rpartition("__")[2]
    if name == "max_depth":
        return list(range(1, 16))
    if name == "n_estimators":
        return [1, 2, 3, 5, 10, 20, 50, 100]
    if name in ("n_leaves", "max_leaf_nodes"):
        return sorted({round(size) for size in np.geomspace(2, max(len(y_train) / 2, 4), 16)})
    if name == "ccp_alpha":
        impurity = 0.5 if loss == "zero_one" else np.var(np.asarray(y_train, dtype=np.float64))
        shares = np.geomspace(0.2, min(0.1 / len(y_train), 0.01), 16)
        return [float(f"{alpha:.2g}") for alpha in (impurity or 1.0) * shares]
    raise ValueError(
        f"param_name={param_name!r} needs a param_range. Only 'max_depth', 'max_leaf_nodes', "
        "'n_leaves', 'ccp_alpha' and 'n_estimators' have a default one."
    )


def refit_each(settings: list[dict[str, Any]], model: Any, fit: Fit, X: Any) -> Iterator[Any]:
    for setting in settings:
        yield fit(clone(model).set_params(**setting)).predict(X)


def plan_sweep(estimator: Any, name: str, values: list[Any]) -> Sweep:
    if type(estimator) in (DecisionTreeClassifier, DecisionTreeRegressor):
        if name in ("ccp_alpha", "n_leaves"):
            return partial(_prune, name, values)
        if name in ("max_depth", "max_leaf_nodes") and _limits_only_truncate(estimator, name):
            _check_counts(name, [value for value in values if value is not None])
            return partial(_truncate, name, values)
    is_forest = type(estimator) in (RandomForestClassifier, RandomForestRegressor)
    if is_forest and name == "n_estimators":
        _check_counts(name, values)
        return partial(_first_trees, values)
    return partial(refit_each, [{name: value} for value in values])


def _check_counts(name: str, values: list[Any]) -> None:
    for value in values:
        check_scalar(value, name, Integral, min_val=2 if name == "max_leaf_nodes" else 1)


def _limits_only_truncate(tree: Any, name: str) -> bool:
    """Whether the tree grown under a limit is the top of the tree grown without it."""
    draws = tree.splitter == "random" or tree.max_features is not None
    best_first = name == "max_depth" and tree.max_leaf_nodes is not None
    return not (draws or best_first or tree.ccp_alpha)


def _prune(name: str, values: list[Any], model: Any, fit: Fit, X: Any) -> Iterator[Any]:
    tree = fit(model.set_params(ccp_alpha=0.0))
    for value in values:
        yield tree.prune(**{name: value}).predict(X)


def _first_trees(sizes: list[int], model: Any, fit: Fit, X: Any) -> Iterator[Any]:
    forest = fit(model.set_params(n_estimators=max(sizes), oob_score=False, oob_importance=False))
    for size in sizes:
        yield forest._first(size).predict(X)


def _truncate(name: str, limits: list[Any], model: Any, fit: Fit, X: Any) -> Iterator[Any]:
    tree = fit(model.set_params(**{name: None if None in limits else max(limits)}))
    nodes, paths = tree.tree_, tree.decision_path(X)
    value = nodes.value[:, 0]
    predicted = tree.classes_[value.argmax(axis=1)] if is_classifier(tree) else value[:, 0]
    first, last = paths.indptr[:-1], paths.indptr[1:] - 1
    if name == "max_depth":
        needs = np.arange(paths.nnz) - np.repeat(first, last - first + 1) + 1
    else:
        needs = _leaves_once_split(nodes)[paths.indices]
    # `needs` is the least limit under which a node is split, and it rises along each path.
    for limit in limits:
        steps = np.add.reduceat(needs <= (np.inf if limit is None else limit), first, dtype=np.intp)
        yield predicted[paths.indices[np.minimum(first + steps, last)]]


def _leaves_once_split(nodes: Any) -> NDArray[np.int64]:
    """Replays best-first growth: for each node, the tree's leaves just after it was split."""
    left, right = nodes.children_left, nodes.children_right
    cost = nodes.impurity * nodes.weighted_n_node_samples
    change = cost[left] + cost[right] - cost
    leaves = np.full(len(left), np.iinfo(np.int64).max)
    frontier, n_leaves = [(0.0, 0)], 1
    while frontier:
        _, node = heapq.heappop(frontier)
        if left[node] >= 0:
            leaves[node] = n_leaves = n_leaves + 1
            for child in (left[node], right[node]):
                heapq.heappush(frontier, (change[child], child))
    return leaves
