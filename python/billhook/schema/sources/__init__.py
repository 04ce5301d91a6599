"""Readers for each library's tables and series. A library is imported only once a user has."""

from typing import Any

import narwhals.dependencies as libraries
import numpy as np

from billhook.schema.sources import arrays
from billhook.schema.sources.source import Source

__all__ = ["Source", "open_table"]


def open_table(data: Any, subject: str = "X", *, allow_vector: bool = False) -> Source:
    """Opens a table, or with `allow_vector` a single column, without converting its cells."""
    if isinstance(data, np.ndarray | list | tuple):
        return arrays.open_array(data, subject, allow_vector)
    if allow_vector and libraries.is_pandas_index(data):
        data = data.to_series()
    if libraries.is_pandas_dataframe(data) or libraries.is_pandas_series(data):
        from billhook.schema.sources import pandas

        return pandas.open_frame(data, subject, allow_vector)
    if libraries.is_polars_dataframe(data) or libraries.is_polars_series(data):
        from billhook.schema.sources import polars

        return polars.open_frame(data, subject, allow_vector)
    if libraries.is_polars_lazyframe(data):
        raise TypeError(f"{subject} is a lazy frame. Call .collect() on it first.")
    if hasattr(data, "tocsr"):
        from billhook.schema.sources import sparse

        return sparse.open_matrix(data, subject)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        from billhook.schema.sources import arrow

        return arrow.open_table(data, subject, allow_vector)
    if isinstance(data, dict):
        raise TypeError(f"{subject} is a dict. Make a pandas or polars DataFrame of it first.")
    return arrays.open_array(data, subject, allow_vector)
