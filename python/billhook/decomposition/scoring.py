"""Reads the targets that refits are judged against, and judges them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_consistent_length, column_or_1d

from billhook.decomposition.results import BiasVariance
from billhook.decomposition.terms import Loss, decompose

TrueTargets = ArrayLike | Callable[[Any], ArrayLike] | None


def choose_loss(loss: str, estimator: Any) -> Loss:
    if loss == "auto":
        loss = "zero_one" if is_classifier(estimator) else "squared_error"
    if loss == "zero_one":
        if not is_classifier(estimator):
            raise ValueError("loss='zero_one' needs a classifier; use loss='squared_error'")
        return "zero_one"
    if loss == "squared_error":
        return "squared_error"
    raise ValueError(f"loss must be 'auto', 'squared_error' or 'zero_one', not {loss!r}")


@dataclass(frozen=True)
class Judge:
    """The test targets. Under 0-1 loss they and all predictions are positions in `classes`."""

    loss: Loss
    classes: NDArray[Any] | None
    observed: NDArray[Any]
    noise_free: NDArray[Any] | None

    @classmethod
    def read(
        cls, loss: Loss, y_train: Any, X_test: Any, y_test: Any, y_true: TrueTargets
    ) -> "Judge":
        given = {"y_test": y_test, "y_train": y_train}
        if y_true is not None:
            given["y_true"] = y_true(X_test) if callable(y_true) else y_true
        read = {name: _read_column(name, values, loss) for name, values in given.items()}
        check_consistent_length(X_test, read["y_test"], read.get("y_true"))
        classes = None
        if loss == "zero_one":
            classes = unique_labels(*read.values())
            read = {name: np.searchsorted(classes, labels) for name, labels in read.items()}
        return cls(loss, classes, read["y_test"], read.get("y_true"))

    def encode(self, predicted: ArrayLike) -> NDArray[Any]:
        values = _read_column("the estimator's prediction", predicted, self.loss)
        if self.classes is None:
            return values
        return np.searchsorted(self.classes, values).astype(np.min_scalar_type(len(self.classes)))

    def decompose(self, coded: NDArray[Any]) -> BiasVariance:
        target = self.observed if self.noise_free is None else self.noise_free
        rows = decompose(coded, self.observed, target, self.loss)
        loss, bias, variance, noise = (float(term.mean()) for term in rows)
        mixed = self.noise_free is None
        return BiasVariance(
            loss, bias, variance, noise, mixed, self.loss, rows, coded, self.classes
        )


def _read_column(name: str, values: Any, loss: Loss) -> NDArray[Any]:
    try:
        column: NDArray[Any] = column_or_1d(values, input_name=name)
        if loss == "squared_error":
            column = np.asarray_chkfinite(column, dtype=np.float64)
        else:
            unique_labels(column)
    except (TypeError, ValueError) as error:
        kind = "finite numbers" if loss == "squared_error" else "class labels, none missing"
        raise ValueError(f"{name} must be one column of {kind} ({error})") from error
    if not len(column):
        raise ValueError(f"{name} is empty")
    return column
