"""Finds a column's distinct values, and each cell's position among them, without sorting cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from billhook.schema.cells import Codes


def factorize(values: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    """Codes and distinct values of a vector of any fixed-width dtype."""
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, distinct


def factorize_objects(values: Sequence[Any]) -> tuple[Codes, list[Any]]:
    positions = {value: at for at, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(positions.__getitem__, values), np.int32, len(values)), list(positions)


def used(codes: Codes, n_labels: int) -> NDArray[np.bool_]:
    """Which labels some cell holds, and last, whether a cell is missing."""
    marks = np.zeros(n_labels + 1, np.bool_)
    marks[codes] = True
    return marks


def recode(codes: Codes | None, new_codes: list[int]) -> NDArray[np.int32]:
    """Replaces each code by its entry in `new_codes`. -1 stays -1."""
    if codes is None:
        return np.array(new_codes, np.int32)
    return np.array([*new_codes, -1], np.int32).take(codes)
