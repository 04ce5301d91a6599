"""Reads Arrow tables and arrays, and whatever else offers the Arrow C interface."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from billhook.schema.cells import Cells, Labels, Quantities, Times, all_missing
from billhook.schema.sources.arrays import read_vector
from billhook.schema.sources.source import FEW_ROWS, Source, check_names, check_shape, unsupported

_TEXTS = {
    kind.id
    for kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.binary(1))
}
_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}


def open_table(data: Any, subject: str, allow_vector: bool) -> Source:
    if not isinstance(data, pa.Table | pa.RecordBatch):
        chunks = pa.chunked_array([data] if isinstance(data, pa.Array) else data)
        if not pa.types.is_struct(chunks.type):
            shape = check_shape((len(chunks),), subject, allow_vector)
            return Source(*shape, None, lambda _, subject: read_chunks(chunks, subject))
        data = pa.Table.from_struct_array(chunks)
    shape = check_shape(data.shape, subject, allow_vector)
    names = check_names(data.schema.names, subject)
    return Source(*shape, names, lambda at, subject: read_chunks(data.column(at), subject))


def read_chunks(array: Any, subject: str) -> Cells:
    """Reads an Array or a ChunkedArray."""
    kind = array.type
    if pa.types.is_floating(kind):
        return Quantities(_to_numpy(array))
    if kind.id in _TEXTS:
        if len(array) <= FEW_ROWS:
            return Labels(None, array.to_pylist())
        return _read_dictionary(array.dictionary_encode(), "text")
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        if not array.null_count:
            return Quantities(_to_numpy(array))
        filled = array.fill_null(pa.scalar(0).cast(kind))
        return Quantities(_to_numpy(filled), _to_numpy(array.is_null()))
    if pa.types.is_dictionary(kind) and not pa.types.is_nested(kind.value_type):
        return _read_dictionary(array, "ordered" if kind.ordered else "category")
    if pa.types.is_timestamp(kind):
        return Times(_to_numpy(array), "datetime", kind.tz)
    if pa.types.is_date(kind):
        return Times(_to_numpy(array), "date")
    if pa.types.is_time(kind):
        counts = array.cast(pa.time64("ns")).cast(pa.int64())
        return Times(_to_numpy(counts.cast(pa.duration("ns"))), "time")
    if pa.types.is_decimal(kind):
        # Parsing the digits rounds correctly, as Python does; a direct cast need not.
        digits = array.cast(pa.large_string())
        floats = _to_numpy(digits.cast(pa.float64()))
        return Quantities(floats, None, lambda: pc.count_distinct(digits).as_py())
    if pa.types.is_null(kind):
        return all_missing(len(array))
    if kind.id in _VIEWS:
        return read_chunks(array.cast(_VIEWS[kind.id]), subject)
    if pa.types.is_run_end_encoded(kind):
        return read_chunks(pc.run_end_decode(array), subject)
    if pa.types.is_duration(kind):
        return read_vector(_to_numpy(array), subject)
    if pa.types.is_nested(kind) or pa.types.is_interval(kind):
        raise unsupported(subject, kind)
    return read_vector(np.fromiter(array.to_pylist(), object, len(array)), subject)


def _to_numpy(array: Any) -> np.ndarray[Any, Any]:
    return array.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def _read_dictionary(array: Any, origin: Any) -> Labels:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    codes = array.indices
    if codes.null_count or pa.types.is_unsigned_integer(codes.type):
        codes = codes.cast(pa.int32()).fill_null(-1)
    return Labels(_to_numpy(codes), array.dictionary.to_pylist(), origin)
