"""Which rows each tree of a forest drew, and what the rows left out say about the forest."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from billhook import _core
from billhook._inputs import Training

_MOST_DRAWS = 2**32 - 1


class Bag(NamedTuple):
    """What a tree's rows were drawn from. With the tree's seed, it gives the rows again."""

    n_rows: int
    n_draws: int | None
    """`None` without a bootstrap."""
    weights: NDArray[np.float64] | None

    @classmethod
    def of(cls, training: Training, bootstrap: bool, max_samples: float | None) -> "Bag":
        n_rows, weights = training.table.n_rows, training.weights
        if not bootstrap:
            return cls(n_rows, None, None)
        n_draws = _count_draws(max_samples, n_rows, weights)
        return cls(n_rows, n_draws, None if weights is None else weights.copy())

    def rows(self, seed: int) -> NDArray[np.intp]:
        if self.n_draws is None:
            return np.arange(self.n_rows)
        return _core.drawn_rows(self.n_rows, self.n_draws, self.weights, seed).astype(np.intp)

    def draws_like(self, other: "Bag | None") -> bool:
        return other is self or (other is not None and all(map(np.array_equal, self, other)))  # type: ignore[arg-type]


def draws_to_store(seeds: list[int], bags: list[Bag | None]) -> dict[str, Any]:
    """Each tree's seed and bag as plain data. A bag that many trees share is kept once."""
    distinct = {id(bag): bag for bag in bags}
    positions = {key: at for at, key in enumerate(distinct)}
    return {
        "seeds": [int(seed) for seed in seeds],
        "bags": [bag and list(bag) for bag in distinct.values()],
        "bag_of_tree": [positions[id(bag)] for bag in bags],
    }


def draws_from_store(stored: Any, n_trees: int) -> tuple[list[int], list[Bag | None]]:
    """The inverse of `draws_to_store`. Raises ValueError or TypeError on anything else."""
    match stored:
        case {"seeds": [*seeds], "bags": [*distinct], "bag_of_tree": [*positions]} if (
            len(seeds) == len(positions) == n_trees
            and all(_is_below(seed, 2**32) for seed in seeds)
            and all(_is_below(at, len(distinct)) for at in positions)
        ):
            bags = [None if bag is None else _checked(Bag(*bag)) for bag in distinct]
            return seeds, [bags[at] for at in positions]
    raise ValueError("the trees' seeds are malformed")


def _checked(bag: Bag) -> Bag:
    n_rows, n_draws, weights = bag
    is_sound = _is_below(n_rows, 2**31) and n_rows > 0
    is_sound &= n_draws is None or _is_below(n_draws, _MOST_DRAWS + 1)
    if weights is not None:
        weights = np.asarray(weights)
        is_sound &= weights.dtype == np.float64 and weights.shape == (n_rows,)
        is_sound = is_sound and bool(weights.min() >= 0 and 0 < weights.max() < np.inf)
    if not is_sound:
        raise ValueError("the rows that the trees drew from are malformed")
    return Bag(n_rows, n_draws, weights)


def _is_below(number: Any, limit: int) -> bool:
    return type(number) is int and 0 <= number < limit


def _count_draws(max_samples: float | None, n_rows: int, weights: NDArray[Any] | None) -> int:
    if max_samples is None:
        return n_rows
    total = n_rows if weights is None else weights.sum()
    wanted = max_samples if isinstance(max_samples, Integral) else max_samples * total
    if wanted > _MOST_DRAWS:
        raise ValueError(
            f"max_samples={max_samples} asks each tree to draw {wanted} rows, and the limit is "
            f"{_MOST_DRAWS}. A float is a share of the total weight; give a number of rows."
        )
    n_draws = max(int(wanted), 1)
    if not isinstance(max_samples, Integral) and n_draws < max(10, n_rows ** (1 / 3)):
        whole = "number of samples" if weights is None else "total sum of sample weights"
        warnings.warn(
            f"max_samples={max_samples} is a share of the {whole}, {total}, so each tree draws "
            f"only {n_draws} rows. Give max_samples as a whole number of rows.",
            stacklevel=4,
        )
    return n_draws


def out_of_bag_scores(
    values: NDArray[np.float64], training: Training, metric: Callable[..., float] | None
) -> dict[str, Any]:
    """The fitted attributes that follow from the core's out-of-bag predictions."""
    y, n_classes = training.y, training.n_classes
    values = values.reshape(len(y), -1)
    judged = ~np.isnan(values[:, 0])
    if not judged.all():
        warnings.warn(
            f"Some inputs do not have OOB scores: every tree drew {(~judged).sum()} of the rows. "
            "Their predictions are NaN and oob_score_ leaves them out; grow more trees.",
            stacklevel=4,
        )
    name, predicted = "oob_prediction_", values
    if n_classes:
        name, values = "oob_decision_function_", _by_class_and_output(values, n_classes)
        predicted = values.argmax(axis=1)
    if y.shape[1] == 1:
        y, predicted, values = y[:, 0], predicted[:, 0], values[..., 0]
    metric = metric or (_accuracy if n_classes else _r2)
    score = metric(y[judged], predicted[judged]) if judged.any() else np.nan
    return {name: values, "oob_score_": score}


def _by_class_and_output(shares: NDArray[np.float64], n_classes: list[int]) -> NDArray[np.float64]:
    """Rows x classes x outputs. An output with fewer classes than the rest is padded with zeros."""
    stacked = np.zeros((len(shares), max(n_classes), len(n_classes)))
    for output, part in enumerate(np.split(shares, np.cumsum(n_classes[:-1], dtype=int), axis=1)):
        stacked[:, : part.shape[1], output] = part
    return stacked


def _accuracy(y: NDArray[Any], predicted: NDArray[Any]) -> float:
    """The share of rows with every output right. scikit-learn's refuses several many-class ones."""
    return float((y == predicted).reshape(len(y), -1).all(axis=1).mean())


def _r2(y: NDArray[Any], predicted: NDArray[Any]) -> float:
    from sklearn.metrics import r2_score

    return float(r2_score(y, predicted))
