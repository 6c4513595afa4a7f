"""Values to bytes and back: MessagePack with NumPy and Arrow inside for storage, JSON for callers.

Every stored value carries `FORMAT`. A dataclass whose format-1 values would not survive a change
migrates them in a static method `from_format_1`, which takes and gives its fields as a dict.
"""

import io
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache, partial
from typing import Any, TypeVar, get_args, get_origin

import msgspec
import msgspec.inspect as shapes
import numpy as np
import pyarrow as pa

from auxo.shared.core.errors import ConflictError
from auxo.shared.core.table_json import table_json

FORMAT = 2
_ARRAY, _TABLE, _COLUMN = 1, 2, 3  # MessagePack extension codes
_FIRST_CHUNK_ROWS, _MAX_CHUNK_ROWS, _CHUNK_BYTES = 200, 10_000, 2**21
_LARGE_BYTES, _FEW_INTEGERS = 2**22, 16
_UNTHREADED = pa.ipc.IpcReadOptions(use_threads=False)  # threads do not survive a fork

T = TypeVar("T")


def pack(value: object) -> bytes:
    return _PACKER.encode((FORMAT, value))


def pack_item(item: object) -> msgspec.Raw:
    """One item of a list that will be packed, so that its size is known first."""
    return msgspec.Raw(_PACKER.encode(item))


def unpack(data: bytes, shape: type[T]) -> T:
    """The current format is decoded straight to `shape`, in half the time that dicts would take."""
    version, packed = _ENVELOPE.decode(data)
    if version == FORMAT:
        value: T = _decoder(shape).decode(packed)
        return value
    return convert(_UNPACKER.decode(packed), shape, version)


def unpack_plain(data: bytes) -> Any:
    """The value as it was stored, with dicts where it had dataclasses."""
    version, value = _UNPACKER.decode(data)
    check_format(version)
    return value


def check_format(version: int) -> None:
    if version > FORMAT:
        raise ConflictError("newer_format", f"This was stored in format {version}: upgrade Auxo.")


def convert(plain: object, shape: type[T], version: int = FORMAT) -> T:
    """Dicts and lists, stored or sent as JSON in format `version`, as dataclasses of `shape`."""
    check_format(version)
    if version < FORMAT:
        plain = _migrated(plain, _type_info(shape))
    return msgspec.convert(plain, shape, dec_hook=_from_plain)


@cache
def has_migration(shape: Any) -> bool:
    """Whether any dataclass within `shape` has a `from_format_1`."""
    seen, pending = set(), [_type_info(shape)]
    while pending:
        if id(inner := pending.pop()) not in seen:
            seen.add(id(inner))
            if hasattr(getattr(inner, "cls", None), "from_format_1"):
                return True
            pending += _members(inner)
    return False


def _members(shape: shapes.Type) -> list[shapes.Type]:
    match shape:
        case shapes.DataclassType():
            return [field.type for field in shape.fields]
        case shapes.UnionType(types=members) | shapes.TupleType(item_types=members):
            return list(members)
        case shapes.CollectionType(item_type=member) | shapes.DictType(value_type=member):
            return [member]
        case shapes.Metadata(type=member):
            return [member]
    return []


def _migrated(plain: Any, shape: shapes.Type) -> Any:
    """Applies every `from_format_1`, the innermost first, and fills in the newer fields.

    msgspec would leave a plain default on the class, and then write the value without it.
    """
    match shape, plain:
        case shapes.DataclassType(cls=cls, fields=members), dict():
            held = [field for field in members if field.name in plain]
            plain = plain | {field.name: _migrated(plain[field.name], field.type) for field in held}
            plain = cls.from_format_1(plain) if hasattr(cls, "from_format_1") else plain
            return {
                f.name: f.default for f in members if f.default is not msgspec.NODEFAULT
            } | plain
        case shapes.DictType(value_type=member), dict():
            return {name: _migrated(value, member) for name, value in plain.items()}
        case shapes.CollectionType(item_type=member), list():
            return [_migrated(item, member) for item in plain]
        case shapes.TupleType(item_types=items), list() if len(items) == len(plain):
            return list(map(_migrated, plain, items))
        case shapes.UnionType() | shapes.Metadata(), _:
            for member in _members(shape):
                plain = _migrated(plain, member)
    return plain


def to_json(value: object) -> bytes:
    return _JSON.encode(value)


def stream_json(document: Any) -> Iterator[bytes]:
    """A value as JSON, in chunks. Tables are written some rows at a time.

    An iterator stands for one list, and gives it in pages: lists, or tables.
    """
    if is_dataclass(document):
        document = {field.name: getattr(document, field.name) for field in fields(document)}
    if isinstance(document, pa.Table | Iterator):
        pages = document if isinstance(document, Iterator) else [document]
        yield b"["
        for place, chunk in enumerate(chunk for page in pages for chunk in _json_items(page)):
            yield b"," * (place > 0) + chunk
        yield b"]"
    elif isinstance(document, dict) and any(map(_is_streamed, document.values())):
        for place, (name, value) in enumerate(document.items()):
            yield (b"," if place else b"{") + to_json(str(name)) + b":"
            yield from stream_json(value)
        yield b"}"
    else:
        yield to_json(document)


def _is_streamed(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_is_streamed, value.values()))
    return isinstance(value, pa.Table | Iterator)


def _json_items(page: Any) -> Iterator[bytes]:
    """The items of a list or table, with commas but no brackets, a few megabytes at a time."""
    start, count = 0, _FIRST_CHUNK_ROWS
    while start < len(page):
        chunk = to_json(page[start : start + count])[1:-1]
        yield chunk
        start += count
        count = min(_MAX_CHUNK_ROWS, 1 + count * _CHUNK_BYTES // len(chunk))


def _to_plain(value: Any) -> Any:
    if isinstance(value, pa.Table):
        return msgspec.Raw(table_json(value))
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
    if array.dtype.kind != "i" or array.size < _FEW_INTEGERS:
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
_ENVELOPE = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw])
_decoder: Any = cache(
    partial(msgspec.msgpack.Decoder, dec_hook=_from_plain, ext_hook=_from_extension)
)
_ARRAYS = msgspec.msgpack.Decoder(tuple[str, str, tuple[int, ...], memoryview])
_JSON = msgspec.json.Encoder(enc_hook=_to_plain)
_type_info: Any = cache(shapes.type_info)
