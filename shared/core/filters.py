"""A table as Arrow IPC bytes, with lossless filters that help the compressor that follows.

Each filter rewrites one buffer of numbers in place:

- `delta`: offsets and other rising integers become their differences.
- `xor`: floats that mostly repeat an earlier column's become zeros where they do.
- `decimal`: floats with few decimal places become short integers.
"""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

# The filter, the buffer's start, its count and type of numbers, and the filter's parameter: the
# start of the earlier column, or the number of decimal places.
Step: TypeAlias = tuple[Literal["delta", "xor", "decimal"], int, int, str, int]

_SAMPLE, _MAX_PLACES, _FEW_NUMBERS = 32, 6, 256
_MISSING = np.iinfo(np.int32).min  # stands for NaN among decimals
_UNTHREADED = pa.ipc.IpcReadOptions(use_threads=False)  # threads do not survive a fork


def filtered(table: pa.Table) -> tuple[list[Step], memoryview]:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    stream = sink.getvalue()
    data, columns = np.frombuffer(stream, np.uint8), _read(stream).columns
    buffers = {
        buffer.address - stream.address: np.frombuffer(buffer, dtype, buffer.size // dtype.itemsize)
        for column in columns
        for chunk in column.chunks
        for buffer, dtype in _number_buffers(chunk)
        if buffer is not None and buffer.size >= _FEW_NUMBERS * dtype.itemsize
    }
    steps = []
    for start in sorted(buffers, reverse=True):  # so that the earlier columns are still unchanged
        if 0 <= start < len(data) and (step := _filter(data, start, buffers)):
            steps.append(step)
    return steps[::-1], data.data


def restored(steps: list[Step], stored: bytes) -> pa.Table:
    data = np.frombuffer(stored, np.uint8).copy()
    for name, start, count, dtype, parameter in steps:
        cells = np.frombuffer(data, dtype, count, start)
        if name == "delta":
            np.cumsum(cells, out=cells)
        elif name == "xor":
            cells.view(np.uint64)[:] ^= np.frombuffer(data, np.uint64, count, parameter)
        else:
            cells[:] = _from_decimal(cells.view(np.int32)[:count], parameter)
    return _read(pa.py_buffer(data))


def _read(stream: pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(stream, options=_UNTHREADED).read_all()


def _number_buffers(array: pa.Array) -> Iterator[tuple[pa.Buffer | None, np.dtype[Any]]]:
    kind = array.type
    if kind in (pa.string(), pa.int32()) or pa.types.is_list(kind):
        yield array.buffers()[1], np.dtype(np.int32)
    elif kind in (pa.large_string(), pa.int64(), pa.float64()):
        yield array.buffers()[1], np.dtype(np.float64 if kind == pa.float64() else np.int64)
    if pa.types.is_list(kind):
        yield from _number_buffers(array.values)
    elif pa.types.is_struct(kind):
        for place in range(kind.num_fields):
            yield from _number_buffers(array.field(place))


def _filter(data: Any, start: int, buffers: dict[int, Any]) -> Step | None:
    dtype, count = buffers[start].dtype, len(buffers[start])
    cells = np.frombuffer(data, dtype, count, start)
    if dtype.kind == "i":
        differences = np.diff(cells)
        if differences.min() < 0:
            return None
        cells[1:] = differences
        return "delta", start, count, dtype.str, 0
    bits, sample = cells.view(np.uint64), slice(None, None, count // _SAMPLE)
    for earlier, other in buffers.items():
        is_alike = earlier < start and (other.dtype, len(other)) == (dtype, count)
        if is_alike and 2 * np.count_nonzero(other[sample] == cells[sample]) > _SAMPLE:
            bits ^= other.view(np.uint64)
            return "xor", start, count, dtype.str, earlier
    _, fits_sample = _to_decimal(cells[sample], np.arange(_MAX_PLACES + 1)[:, None])
    for tried in (int(fits_sample.argmax()), _MAX_PLACES) if fits_sample.any() else ():
        integers, is_exact = _to_decimal(cells, tried)
        if is_exact:
            bits[:] = 0
            cells.view(np.int32)[:count] = integers
            return "decimal", start, count, dtype.str, tried
    return None


def _to_decimal(cells: Any, places: Any) -> tuple[Any, Any]:
    """The integers, and whether they give every value back, with the sign of each zero.

    A column of `places` gives a row of integers and an answer for each.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        integers = np.where(np.isnan(cells), _MISSING, np.rint(cells * 10.0**places))
        integers = integers.astype(np.int32)
    same = _from_decimal(integers, places).view(np.uint64) == cells.view(np.uint64)
    return integers, (same | np.isnan(cells)).all(axis=-1)


def _from_decimal(integers: Any, places: Any) -> Any:
    return np.where(integers == _MISSING, np.nan, integers / 10.0**places)
