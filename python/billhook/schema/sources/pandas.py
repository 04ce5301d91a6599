"""Reads pandas frames and series: NumPy, nullable, categorical and Arrow-backed dtypes."""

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
        return read_array(frame._get_column_array(at), subject)

    dtypes = {block.dtype for block in frame._mgr.blocks}
    dtype = dtypes.pop()
    is_uniform = not dtypes and isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    if is_uniform and (len(frame._mgr.blocks) == 1 or is_best_whole(*shape)):
        return Source(*shape, names, read, frame.to_numpy())
    return Source(*shape, names, read)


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
