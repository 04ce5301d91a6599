"""Reads polars frames and series, without needing pyarrow."""

from typing import Any

import numpy as np
import polars as pl

from billhook.schema.cells import Cells, Labels, Quantities, Times, all_missing
from billhook.schema.sources.arrays import read_vector
from billhook.schema.sources.source import (
    FEW_ROWS,
    Source,
    check_names,
    check_shape,
    is_best_whole,
    unsupported,
)

_FLOATS = (pl.Float64, pl.Float32)


def open_frame(frame: pl.DataFrame | pl.Series, subject: str, allow_vector: bool) -> Source:
    shape = check_shape(frame.shape, subject, allow_vector)
    if isinstance(frame, pl.Series):
        return Source(*shape, None, lambda _, subject: read_series(frame, subject))
    names = check_names(frame.columns, subject)

    def read(at: int, subject: str) -> Cells:
        return read_series(frame.to_series(at), subject)

    if is_best_whole(*shape):
        types = set(map(type, frame.dtypes))
        if len(types) == 1 and types.pop() in _FLOATS:
            return Source(*shape, names, read, frame.to_numpy())
    return Source(*shape, names, read)


def read_series(series: pl.Series, subject: str) -> Cells:
    dtype: Any = series.dtype
    kind = type(dtype)
    if kind in _FLOATS:
        return Quantities(series.to_numpy())
    if kind is pl.String or kind is pl.Categorical:
        return _read_text(series, kind is pl.String)
    if kind is pl.Enum:
        return Labels(_codes(series), dtype.categories.to_list(), "ordered")
    if kind is pl.Decimal or kind.__name__ in ("Int128", "UInt128"):
        # Parsing the digits rounds correctly, as Python does; a direct cast need not.
        floats = series.cast(pl.String).cast(pl.Float64).to_numpy()
        return Quantities(floats, None, lambda: series.drop_nulls().n_unique())
    if kind is pl.Boolean or dtype.is_numeric():
        if not series.null_count():
            return Quantities(series.to_numpy())
        return Quantities(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())
    if kind is pl.Datetime:
        return Times(series.to_numpy(), "datetime", dtype.time_zone)
    if kind is pl.Time:
        return Times(series.to_physical().cast(pl.Duration("ns")).to_numpy(), "time")
    if kind is pl.Null:
        return all_missing(len(series))
    if dtype.is_nested():
        raise unsupported(subject, dtype)
    return read_vector(series.to_numpy(), subject)


def _read_text(series: pl.Series, is_plain: bool) -> Labels:
    origin: Any = "text" if is_plain else "category"
    if len(series) <= FEW_ROWS:
        return Labels(None, series.to_list(), origin)
    distinct = series.unique().drop_nulls().cast(pl.String)
    return Labels(_codes(series.cast(pl.Enum(distinct))), distinct.to_list(), origin)


def _codes(series: pl.Series) -> np.ndarray[Any, Any]:
    return series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
