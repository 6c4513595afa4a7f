"""Values to bytes and back: MessagePack with NumPy and Arrow inside for storage, JSON for callers.

Every stored value carries `FORMAT`. A change that older values would not survive raises it, and
migrates them in `unpack`.
"""

import io
from collections.abc import Iterator
from dataclasses import fields
from typing import Any, TypeVar, get_args, get_origin

import msgspec
import numpy as np
import pyarrow as pa

from auxo.shared.core.errors import ConflictError
from auxo.shared.core.table_rows import table_rows

FORMAT = 1
_ARRAY, _TABLE, _COLUMN = 1, 2, 3  # MessagePack extension codes
_ROWS_PER_CHUNK = 5_000
_LARGE_BYTES = 2**22
_UNTHREADED = pa.ipc.IpcReadOptions(use_threads=False)  # threads do not survive a fork

T = TypeVar("T")


def pack(value: object) -> bytes:
    return _PACKER.encode((FORMAT, value))


def unpack(data: bytes, shape: type[T]) -> T:
    return convert(unpack_plain(data), shape)


def unpack_plain(data: bytes) -> Any:
    """The stored value, with dicts where it had dataclasses."""
    version, value = _UNPACKER.decode(data)
    check_format(version)
    return value


def check_format(version: int) -> None:
    if version > FORMAT:
        raise ConflictError("newer_format", f"This was stored in format {version}: upgrade Auxo.")


def convert(plain: object, shape: type[T]) -> T:
    """Dicts and lists, from storage or from JSON, as the dataclasses of `shape`."""
    return msgspec.convert(plain, shape, dec_hook=_from_plain)


def to_json(value: object) -> bytes:
    return _JSON.encode(value)


def stream_json(document: Any) -> Iterator[bytes]:
    """A dict or a dataclass as JSON, with its top-level tables written a chunk at a time."""
    if not isinstance(document, dict):
        document = {field.name: getattr(document, field.name) for field in fields(document)}
    opening = b"{"
    for name, value in document.items():
        yield opening + to_json(name) + b":"
        yield from _stream_rows(value) if isinstance(value, pa.Table) else [to_json(value)]
        opening = b","
    yield b"}"


def _stream_rows(table: pa.Table) -> Iterator[bytes]:
    yield b"["
    for start in range(0, table.num_rows, _ROWS_PER_CHUNK):
        yield b"," * (start > 0) + to_json(table.slice(start, _ROWS_PER_CHUNK))[1:-1]
    yield b"]"


def _to_plain(value: Any) -> Any:
    if isinstance(value, pa.Table):
        return table_rows(value)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value.to_pylist()


def _from_plain(shape: Any, value: Any) -> Any:
    if get_origin(shape) is np.ndarray:
        return np.asarray(value, get_args(get_args(shape)[1])[0])
    if isinstance(value, list):
        return pa.Table.from_pylist(value) if shape is pa.Table else pa.array(value)
    return value


def _to_extension(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        cells = np.ascontiguousarray(_narrowed(value)).ravel()
        described = (value.dtype.str, cells.dtype.str, value.shape, cells.data)
        return msgspec.msgpack.Ext(_ARRAY, _PACKER.encode(described))
    table = value if isinstance(value, pa.Table) else pa.table({"": value})
    sink, compression = io.BytesIO(), "lz4" if table.nbytes > _LARGE_BYTES else None
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return msgspec.msgpack.Ext(_TABLE if table is value else _COLUMN, sink.getvalue())


def _narrowed(array: Any) -> Any:
    """Integers in the fewest bytes that hold them."""
    if array.dtype.kind != "i" or not array.size:
        return array
    return array.astype(np.min_scalar_type(min(array.min(), ~abs(array.max()))))


def _from_extension(code: int, data: memoryview) -> Any:
    if code == _ARRAY:
        dtype, stored_as, shape, cells = _ARRAYS.decode(data)
        return np.frombuffer(cells, stored_as).reshape(shape).astype(dtype)  # an aligned copy
    table = pa.ipc.open_stream(bytes(data), options=_UNTHREADED).read_all()
    return table if code == _TABLE else table.column(0).combine_chunks()


_PACKER = msgspec.msgpack.Encoder(enc_hook=_to_extension)
_UNPACKER = msgspec.msgpack.Decoder(ext_hook=_from_extension)
_ARRAYS = msgspec.msgpack.Decoder(tuple[str, str, tuple[int, ...], memoryview])
_JSON = msgspec.json.Encoder(enc_hook=_to_plain)
