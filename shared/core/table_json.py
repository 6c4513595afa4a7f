"""An Arrow table as a JSON list of rows."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.core.text_pieces import Piece, joined, listed_numbers, offsets_and_bytes

_FEW_ROWS = 40  # fewer are quicker as Python's dicts


def table_json(table: pa.Table) -> bytes:
    if table.num_rows < _FEW_ROWS:
        return msgspec.json.encode(table.to_pylist())
    columns = (column.combine_chunks() for column in table.columns)
    rows = joined(_objects(table.column_names, columns), table.num_rows)
    return b"".join([b"[", offsets_and_bytes(rows)[1][:-1].data, b"]"])


def _values(column: pa.Array) -> list[Piece]:
    """The pieces of each cell's JSON, with a comma after it. NaN is written as null."""
    if column.null_count == len(column):
        return ["null,"]
    if pa.types.is_dictionary(column.type):
        return _values(column.dictionary_decode())
    if pa.types.is_floating(column.type):
        return [listed_numbers(column.cast(pa.float64()).to_numpy(zero_copy_only=False))]
    if not column.null_count:
        return _present(column)
    return [pc.if_else(column.is_valid(), joined(_present(column), len(column)), "null,")]


def _present(column: pa.Array) -> list[Piece]:
    """The same, but that the pieces of a null cell mean nothing."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return [column.cast(pa.string()), ","]
    if kind == pa.string() and not _needs_escapes(column):
        return ['"', column, '",']
    if pa.types.is_struct(kind) and kind.names:
        return _objects(kind.names, column.flatten())
    if pa.types.is_list(kind):
        places = column.offsets.to_numpy()
        items = column.values[places[0] : places[-1]]
        lists = pa.ListArray.from_arrays(places - places[0], joined(_values(items), len(items)))
        return ["[", _without_comma(pc.binary_join(lists, "")), "],"]
    return [pa.array(map(msgspec.json.encode, column.to_pylist()), pa.string()), ","]


def _objects(names: Sequence[str], columns: Iterable[pa.Array]) -> list[Piece]:
    pieces: list[Piece] = ["{"]
    for name, column in zip(names, columns, strict=True):
        pieces += [msgspec.json.encode(name).decode() + ":", *_values(column)]
    return [*pieces[:-1], _without_comma(pieces[-1]), "},"]


def _without_comma(piece: Piece) -> Piece:
    if isinstance(piece, str):
        return piece[:-1]
    return pc.binary_slice(piece.view(pa.binary()), 0, -1).view(pa.string())


def _needs_escapes(texts: pa.Array) -> bool:
    _, data = offsets_and_bytes(texts)
    return bool(np.any((data < ord(" ")) | (data == ord('"')) | (data == ord("\\"))))
