"""Checks an estimator's parameters, and turns them into the core's settings."""

import inspect
import math
from collections.abc import Mapping, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import (
    Hidden,
    Interval,
    RealNotInt,
    StrOptions,
    validate_parameter_constraints,
)

from billhook._inputs import Settings, Training
from billhook.training import CLASS_CRITERIA, NUMBER_CRITERIA, core_criterion

TREE_LEVEL_PENALTY = 2.0

Constraints = dict[str, list[Any]]


class Amount(Interval):  # type: ignore[misc]
    """A number of any type from zero up, except a Python int too large to become a float."""

    def __init__(self, closed: str = "left") -> None:
        super().__init__(Real, 0.0, np.inf, closed=closed)

    def __contains__(self, value: Any) -> bool:
        is_vast = isinstance(value, int) and value.bit_length() > 1023
        return not is_vast and super().__contains__(value)


# Each estimator's `_parameter_constraints` joins these. Entries that it lacks are ignored.
GROWTH_CONSTRAINTS: Constraints = {
    "splitter": [StrOptions({"best", "random"})],
    "max_depth": [Interval(Integral, 1, None, closed="left"), None],
    "min_samples_split": [
        Interval(Integral, 2, None, closed="left"),
        Interval(RealNotInt, 0.0, 1.0, closed="right"),
    ],
    "min_samples_leaf": [
        Interval(Integral, 1, None, closed="left"),
        Interval(RealNotInt, 0.0, 1.0, closed="neither"),
    ],
    "min_weight_fraction_leaf": [Interval(Real, 0.0, 0.5, closed="both")],
    "max_features": [
        Interval(Integral, 1, None, closed="left"),
        Interval(RealNotInt, 0.0, 1.0, closed="right"),
        StrOptions({"sqrt", "log2"}),
        None,
    ],
    "random_state": ["random_state"],
    "max_leaf_nodes": [Interval(Integral, 2, None, closed="left"), None],
    "min_impurity_decrease": [Amount()],
    "ccp_alpha": [Amount()],
    "monotonic_cst": ["array-like", dict, None],
    "categorical_features": ["array-like", StrOptions({"from_dtype"}), None],
    "categorical_search": [StrOptions({"auto", "exact"})],
    "level_penalty": [Amount()],
    "max_p_value": [Interval(Real, 0.0, 1.0, closed="right"), None],
    "n_jobs": [
        Interval(Integral, 1, None, closed="left"),
        Interval(Integral, None, -1, closed="right"),
        None,
    ],
    "verbose": ["verbose"],
}
CLASSIFIER_CONSTRAINTS: Constraints = {
    **GROWTH_CONSTRAINTS,
    "criterion": [StrOptions(set(CLASS_CRITERIA))],
    "class_weight": [dict, list, StrOptions({"balanced"}), None],
    "ccp_cost": [StrOptions({"impurity", "error"})],
}
REGRESSOR_CONSTRAINTS: Constraints = {
    **GROWTH_CONSTRAINTS,
    "criterion": [
        StrOptions(set(NUMBER_CRITERIA)),
        Hidden(StrOptions({"friedman_mse"})),
    ],
}

# Above any table's rows, and within every platform's integers.
_LARGEST_LIMIT = 2**31 - 1


def check_parameters(estimator: Any) -> None:
    """Raises unless the estimator's parameters meet its `_parameter_constraints`."""
    check_values(estimator.__class__, vars(estimator))


def check_values(estimator_class: Any, values: Mapping[str, Any]) -> None:
    """Defaults are not checked again: that would take longer than fitting a small table."""
    defaults = default_parameters(estimator_class)
    changed = {
        name: value
        for name, value in values.items()
        if name not in defaults
        or type(value) is not type(defaults[name])
        or value != defaults[name]
    }
    validate_parameter_constraints(
        estimator_class._parameter_constraints, changed, estimator_class.__name__
    )


@cache
def default_parameters(estimator_class: type) -> dict[str, Any]:
    parameters = inspect.signature(estimator_class).parameters
    return {name: parameter.default for name, parameter in sorted(parameters.items())}


def growth_settings(estimator: Any, training: Training) -> Settings:
    """How the estimator's trees grow on this table."""
    n_columns = training.table.n_columns
    max_features = count_features(estimator.max_features, n_columns)
    return Settings(
        criterion=core_criterion(estimator.criterion),
        random_splitter=getattr(estimator, "splitter", "best") == "random",
        max_depth=_limit(estimator.max_depth),
        min_samples_split=rows_or_share(estimator.min_samples_split),
        min_samples_leaf=rows_or_share(estimator.min_samples_leaf),
        min_weight_fraction_leaf=float(estimator.min_weight_fraction_leaf),
        max_features=max_features if max_features < n_columns else None,
        max_leaf_nodes=_limit(estimator.max_leaf_nodes),
        min_impurity_decrease=float(estimator.min_impurity_decrease),
        max_p_value=None if estimator.max_p_value is None else float(estimator.max_p_value),
        monotonic=_directions(estimator.monotonic_cst, training),
        exhaustive=estimator.categorical_search == "exact",
        level_penalty=float(estimator.level_penalty),
    )


def count_features(max_features: float | str | None, n_columns: int) -> int:
    """How many columns a node looks at."""
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        return max(
            1, math.isqrt(n_columns) if max_features == "sqrt" else int(math.log2(n_columns))
        )
    if isinstance(max_features, Integral):
        return int(max_features)
    return max(1, int(max_features * n_columns))


def draw_seed(random_state: Any) -> int:
    """The core's seed. An integer is used as it is, since making a generator is slow."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))


def rows_or_share(value: float) -> int | float:
    """A plain int or float, which is how the core tells a count from a share."""
    return min(int(value), _LARGEST_LIMIT) if isinstance(value, Integral) else float(value)


def _limit(value: int | None) -> int | None:
    return None if value is None else min(int(value), _LARGEST_LIMIT)


def _directions(monotonic_cst: Any, training: Training) -> list[int] | None:
    if monotonic_cst is None:
        return None
    table = training.table
    if training.y.shape[1] > 1:
        raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
    if training.n_classes and training.n_classes[0] > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification"
        )
    if isinstance(monotonic_cst, Mapping):
        monotonic_cst = _by_position(monotonic_cst, table.names or ())
    directions = np.asarray(monotonic_cst, dtype=object)
    if directions.shape != (table.n_columns,):
        shape = len(directions) if directions.ndim == 1 else directions.shape
        raise ValueError(
            f"monotonic_cst has shape {shape} but the input data X has {table.n_columns} features."
        )
    if not all(np.isscalar(entry) and entry in (-1, 0, 1) for entry in directions):
        raise ValueError(
            f"monotonic_cst must be None or an array-like of -1, 0 or 1, but got {directions}"
        )
    for column, (_, ordered) in training.levels.items():
        if directions[column] and not ordered:
            name = table.names[column] if table.names else column
            raise ValueError(
                f"Categorical features cannot have monotonic constraints: column {name!r} has no "
                "order. Set its entry of monotonic_cst to 0, or give it an ordered dtype."
            )
    return [int(direction) for direction in directions] if directions.any() else None


def _by_position(directions: Mapping[Any, Any], names: Sequence[str]) -> list[Any]:
    if unknown := [name for name in directions if name not in names]:
        raise ValueError(f"monotonic_cst names columns that X does not have: {unknown}")
    return [directions.get(name, 0) for name in names]
