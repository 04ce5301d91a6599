"""Reads pandas frames and series: NumPy, nullable, categorical and Arrow-backed dtypes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from billhook.schema import clock
from billhook.schema.cells import Cells, Labels, Quantities, Times
from billhook.schema.sources.arrays import read_vector
from billhook.schema.sources.source import (
    Source,
    check_names,
    check_shape,
    is_best_whole,
)
from billhook.schema.sources.sparse import open_matrix

_NULLABLE = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def open_frame(frame: Any, subject: str, allow_vector: bool) -> Source:
    shape = check_shape(frame.shape, subject, allow_vector)
    if frame.ndim == 1:
        plain = isinstance(frame.dtype, np.dtype)
        array = frame.values if plain else frame.array
        return Source(*shape, None, lambda _, subject: read_array(array, subject))
    names = check_names(frame.columns.tolist(), subject)

    def read(at: int, subject: str) -> Cells:
        # The public ways to a column build a Series, which costs more than predicting a row.
        array = frame._get_column_array(at)
        if shape[1] > 256 and isinstance(array, np.ndarray) and array.dtype.char in "fd":
            # The binding checks each borrowed view against all others of the same owner, which is
            # quadratic for the columns of one block. This gives each an owner of its own.
            array = np.asarray(array.data)
        return read_array(array, subject)

    def list_rows() -> Iterable[Sequence[Any]]:
        return zip(*map(_to_list, frame._iter_column_arrays()), strict=True)

    dtypes = [block.dtype for block in frame._mgr.blocks]
    first = dtypes[0]
    if set(map(type, dtypes)) == {type(first)}:
        if isinstance(first, np.dtype) and first.kind in "biuf":
            if len(dtypes) == 1 or is_best_whole(*shape):
                return Source(*shape, names, read, frame.to_numpy())
        elif subject == "X" and _is_sparse_matrix(set(dtypes)):
            return open_matrix(frame.sparse.to_coo(), subject)._replace(names=names)
    return Source(*shape, names, read, None, list_rows)


def _is_sparse_matrix(dtypes: set[Any]) -> bool:
    dtype = dtypes.pop()
    is_sparse = not dtypes and isinstance(dtype, pd.SparseDtype) and dtype.kind in "biuf"
    return is_sparse and dtype.fill_value is not pd.NA and dtype.fill_value == 0


def _to_list(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return array.tolist()
    if isinstance(array, pd.Categorical):
        labels = array.categories
        return [labels[code] if code >= 0 else None for code in array.codes.tolist()]
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return array.__arrow_array__().to_pylist()
    return array.tolist()


def read_array(array: Any, subject: str) -> Cells:
    if isinstance(array, np.ndarray):
        return read_vector(array, subject)
    if isinstance(array, pd.Categorical):
        origin: Any = "ordered" if array.ordered else "category"
        return Labels(array.codes, array.categories.tolist(), origin)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        from billhook.schema.sources.arrow import read_chunks

        return read_chunks(array.__arrow_array__(), subject)
    if isinstance(array, _NULLABLE):
        return Quantities(array.to_numpy(array.dtype.numpy_dtype, na_value=0), array.isna())
    if isinstance(array.dtype, pd.DatetimeTZDtype):
        return Times(array.to_numpy(array.dtype.base), "datetime", clock.name_zone(array.tz))
    if isinstance(array, pd.arrays.PeriodArray):
        return Times(array.to_timestamp().to_numpy(), "datetime")
    if isinstance(array, pd.arrays.IntervalArray):
        return read_array(pd.Categorical(array, ordered=True), subject)
    return read_vector(np.asarray(array), subject)
