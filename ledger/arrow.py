"""Rows as an Arrow table, laid out here because `pyarrow.array` imports pandas, which takes 45 MB."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

_TIME, _TEXT, _BLOB = pa.timestamp("us"), pa.large_string(), pa.large_binary()
_EVENTS = [
    *(pa.int64(), _TIME, _TEXT, _TEXT, _TIME, _TIME, _TIME, pa.bool_(), _TEXT, _TEXT, _TEXT),
    *(_TEXT, _BLOB, _BLOB, _BLOB, pa.uint64(), pa.uint64()),
]


def events_table(rows: list[tuple]) -> pa.Table:
    columns = zip(zip(*rows, strict=True), _EVENTS, strict=True)
    arrays = [_array(cells, type) for cells, type in columns]
    return pa.Table.from_arrays(arrays, names=[f"c{n}" for n in range(len(arrays))])


def _array(cells: Sequence[Any], type: pa.DataType) -> pa.Array:
    present = _bits([cell is not None for cell in cells]) if None in cells else None
    if type in (_TEXT, _BLOB):
        parts = [cell.encode() if isinstance(cell, str) else cell or b"" for cell in cells]
        data = [np.cumsum([0, *map(len, parts)], dtype=np.int64), b"".join(parts)]
    elif type == pa.bool_():
        data = [_bits(cells)]
    else:
        data = [np.array([cell or 0 for cell in cells], np.uint64 if type == pa.uint64() else np.int64)]
    buffers = [None if buffer is None else pa.py_buffer(buffer) for buffer in (present, *data)]
    array = pa.Array.from_buffers(type, len(cells), buffers)
    array.validate(full=True)
    return array


def _bits(flags: Sequence[bool]) -> np.ndarray:
    return np.packbits(np.array(flags, bool), bitorder="little")
