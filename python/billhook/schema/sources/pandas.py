"""Reads pandas frames and series: NumPy, nullable, categorical and Arrow-backed dtypes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from billhook.schema import clock
from billhook.schema.cells import Cells, Labels, Quantities, Times
from billhook.schema.sources.arrays import read_vector
from billhook.schema.sources.source import SHORT, Source, check_names, check_shape, is_best_whole
from billhook.schema.sources.sparse import open_matrix

_NULLABLE = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
_SCALARS: dict[type, type] = {np.float64: float, np.float32: float, np.bool_: bool}
_SCALARS |= {np.dtype(code).type: int for code in np.typecodes["AllInteger"]}
_FEW_ROWS = 3
"""Up to here, asking for each cell costs less than a Series for each column."""
_WIDE = 256


def open_frame(frame: Any, subject: str, allow_vector: bool) -> Source:
    n_rows, n_columns = shape = check_shape(frame.shape, subject, allow_vector)
    if frame.ndim == 1:
        return Source(*shape, None, lambda _, subject: read_array(_array_of(frame), subject))
    names = check_names(_to_list(frame.columns), subject)
    dtypes = frame.dtypes.tolist()
    if len(set(map(type, dtypes))) == 1:
        if _is_plain_number(dtypes[0]) and (is_best_whole(*shape) or _is_one_matrix(frame)):
            matrix = frame.to_numpy()
            return Source(*shape, names, lambda at, _: Quantities(matrix[:, at]), matrix)
        if subject == "X" and _is_sparse_matrix(dtypes):
            return open_matrix(frame.sparse.to_coo(), subject)._replace(names=names)
    arrays: dict[int, Any] = {}

    def read(at: int, subject: str) -> Cells:
        if not arrays:
            arrays.update(_column_arrays(frame, dtypes))
        array = arrays[at]
        if n_columns > _WIDE and isinstance(array, np.ndarray) and array.dtype.char in "fd":
            # The binding checks each borrowed view against all others of the same owner, which is
            # quadratic for the columns of one block. This gives each an owner of its own.
            array = np.asarray(array.data)
        return read_array(array, subject)

    def list_rows() -> Iterable[Sequence[Any]]:
        # A whole row would be cast to one dtype, which rounds large integers.
        cells = frame.iat
        return ([_plain(cells[row, at]) for at in range(n_columns)] for row in range(n_rows))

    return Source(*shape, names, read, None, list_rows if n_rows <= _FEW_ROWS else None)


def _column_arrays(frame: Any, dtypes: list[Any]) -> dict[int, Any]:
    """Each column's array, by position."""
    arrays: dict[int, Any] = {}
    positions = np.arange(len(dtypes))
    if len(dtypes) > _WIDE and len(frame) <= SHORT:
        # A Series for each column would cost more than all else, so most come as one matrix.
        ((usual, _),) = Counter(map(type, dtypes)).most_common(1)
        is_usual: NDArray[np.bool_] = np.array([type(dtype) is usual for dtype in dtypes])
        if _is_plain_number(dtypes[is_usual.argmax()]):
            matrix = frame.iloc[:, is_usual].to_numpy()
            arrays.update(zip(positions[is_usual].tolist(), matrix.T, strict=True))
            frame, positions = frame.iloc[:, ~is_usual], positions[~is_usual]
    rest = (_array_of(series) for _, series in frame.items())
    arrays.update(zip(positions.tolist(), rest, strict=True))
    return arrays


def _array_of(series: Any) -> Any:
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _is_one_matrix(frame: Any) -> bool:
    """Whether `to_numpy` gives a view, and not a fresh copy each time."""
    head = frame.iloc[:1]
    return np.may_share_memory(head.to_numpy(), head.to_numpy())


def _is_sparse_matrix(dtypes: list[Any]) -> bool:
    dtype = dtypes[0]
    is_sparse = isinstance(dtype, pd.SparseDtype) and dtype.kind in "biuf" and len(set(dtypes)) == 1
    return is_sparse and dtype.fill_value is not pd.NA and dtype.fill_value == 0


def _plain(cell: Any) -> Any:
    if convert := _SCALARS.get(type(cell)):
        return convert(cell)
    return None if cell is pd.NA else cell


def _to_list(index: Any) -> Any:
    if isinstance(index.dtype, pd.StringDtype) and index.dtype.storage == "pyarrow":
        # Five times as fast as `tolist`, which counts for each column of categories.
        return index.array.__arrow_array__().to_pylist()
    return index.tolist()


def read_array(array: Any, subject: str) -> Cells:
    if isinstance(array, np.ndarray):
        return read_vector(array, subject)
    if isinstance(array, pd.Categorical):
        origin: Any = "ordered" if array.ordered else "category"
        return Labels(array.codes, _to_list(array.categories), origin)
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
