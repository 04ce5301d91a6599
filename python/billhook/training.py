"""Joins a user's table, targets and weights into the record that the core trains on."""

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from billhook._inputs import Training

if TYPE_CHECKING:
    from billhook.schema import Schema

CLASS_CRITERIA = ("gini", "entropy", "log_loss", "misclassification")


def read_training(
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    *,
    criterion: str,
    categorical_features: Any,
    class_weight: Any = None,
) -> "tuple[Schema, list[NDArray[Any]] | None, Training]":
    """The schema, each output's labels (`None` for regression) and the training record."""
    from billhook.schema import Schema, read_classes, read_numbers, read_weights

    schema, table = Schema.learn(X, categorical_features)
    targets, classes = read_classes(y) if criterion in CLASS_CRITERIA else (read_numbers(y), None)
    weights = read_weights(sample_weight, table.n_rows, class_weight, targets, classes)
    n_classes = [len(labels) for labels in classes or []]
    return schema, classes, Training(table, schema.levels, targets, n_classes, weights)
