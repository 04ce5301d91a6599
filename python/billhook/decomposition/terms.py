"""The arithmetic of the decomposition, given every refit's prediction for every test row.

Both losses follow Domingos (2000). The main prediction is the one closest to all the refits: their
mean, or their most frequent class. Against the noise-free target, bias is its loss, and variance
is what the refits' scatter adds to that. Noise is what observed targets add in turn. Each term is
a difference of losses, so the three add up on every row.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Loss = Literal["squared_error", "zero_one"]


class Terms(NamedTuple):
    """Each term for each test row."""

    loss: NDArray[np.float64]
    bias: NDArray[np.float64]
    variance: NDArray[np.float64]
    noise: NDArray[np.float64]


def main_prediction(predictions: NDArray[Any], loss: Loss) -> NDArray[Any]:
    """`predictions` is refits x rows. A tied vote goes to the first class."""
    if loss == "squared_error":
        return np.asarray(predictions.mean(axis=0))
    ordered = np.sort(predictions, axis=0)
    at = np.arange(len(ordered))[:, None]
    starts_run = np.vstack([np.ones_like(ordered[:1], dtype=bool), ordered[1:] != ordered[:-1]])
    run_length = at - np.maximum.accumulate(at * starts_run, axis=0)
    return np.take_along_axis(ordered, run_length.argmax(axis=0)[None], axis=0).ravel()


def losses(predicted: NDArray[Any], target: NDArray[Any], loss: Loss) -> NDArray[np.float64]:
    values = (predicted - target) ** 2 if loss == "squared_error" else predicted != target
    return np.asarray(values, dtype=np.float64)


def decompose(
    predictions: NDArray[Any], observed: NDArray[Any], target: NDArray[Any], loss: Loss
) -> Terms:
    """`target` holds the noise-free targets if they are known, and otherwise the observed ones."""
    main = main_prediction(predictions, loss)
    total = losses(predictions, observed, loss).mean(axis=0)
    without_noise = losses(predictions, target, loss).mean(axis=0)
    bias = losses(main, target, loss)
    # The squared form equals the difference, and keeps its digits beside a large bias.
    variance = predictions.var(axis=0) if loss == "squared_error" else without_noise - bias
    return Terms(total, bias, variance, total - without_noise)
