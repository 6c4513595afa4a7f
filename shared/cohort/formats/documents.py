"""JSON and JSON Lines."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cells import TEXT, end_to_end
from auxo.shared.cohort.columns.headers import meaning
from auxo.shared.cohort.columns.layout import OF_A_CHILD
from auxo.shared.cohort.formats.fhir_export import ResourceFile
from auxo.shared.cohort.formats.text_table import (
    RECORDS_PER_BATCH,
    RecordBatches,
    TextTable,
    cell_text,
    check_share,
    check_size,
    from_records,
)
from auxo.shared.cohort.options import LIMITS, DecimalMark
from auxo.shared.core.arrays import Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits

_DECODER = msgspec.json.Decoder()
_LARGE_BYTES = 2**24
_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STRING = re.compile(rb'"[^"]*"?')
_UP_TO_NAN = re.compile(rb'((?:[^"N]++|"(?:[^"\\]++|\\.)*+"?|N(?!aN))*+)(NaN|\Z)', re.DOTALL)
_PIECE = re.compile(rb".{1,1000000}\\*+.?", re.DOTALL)  # it never ends inside an escape
_BARE_NAN = re.compile(rb"NaN\s*[,\]}]")
_BYTES_PER_CONTAINER = 16  # no table or resource is denser, and each takes memory


def parse_json(data: bytes, limits: Limits, long_rows: bool = False) -> Any:
    """One document, once its depth is checked. With `long_rows`, `data` may be RecordBatches."""
    _check_structure(data, limits)
    if not long_rows or len(data) < _LARGE_BYTES or not re.match(rb"\s*\{", data):
        return _decoded(data, Any)
    members = _decoded(data, dict[str, msgspec.Raw])
    return {
        name: _batches(_items(raw, limits), data)
        if name == "data" and _is_list(raw)
        else _decoded(raw, Any)
        for name, raw in members.items()
    }


def without_nan(data: bytes) -> bytes:
    """With null for each bare NaN, which is how Python writes a missing number."""
    if b"NaN" not in data or not _BARE_NAN.search(data):
        return data
    valid, whole = io.BytesIO(), memoryview(data)
    for match in _UP_TO_NAN.finditer(data):
        valid.writelines([whole[match.start() : match.end(1)], match[2] and b"null"])
    return valid.getvalue()


def read_json(
    data: bytes, name: str | None, mark: DecimalMark | None, limits: Limits
) -> TextTable | ResourceFile:
    """The rows or the FHIR resources in a JSON or JSON Lines file."""
    _check_structure(data, limits)
    limits.check("max_rows", data.count(b"\n{") // 2, "rows")  # before each takes memory
    with _refusing_invalid(data):
        documents = msgspec.json.Decoder(msgspec.Raw).decode_lines(data)
    is_list = len(documents) == 1 and _is_list(documents[0])
    raw = _items(documents[0], limits) if is_list else documents
    lines = None if is_list else _lines(data, len(raw))
    is_object = raw and memoryview(raw[0])[0] == ord("{")
    first = _decoded(raw[0], dict[str, msgspec.Raw]) if is_object else {}
    if "resourceType" in first or {"transactionTime", "output"} <= first.keys():
        return ResourceFile(name, raw, lines)
    if len(documents) == 1 and not is_list and any(map(_is_list, first.values())):
        return _table_in(first, data, mark, limits).on_lines(None)
    records = _batches(raw, data, is_list)
    raw.clear()
    return from_records(records, mark, limits).on_lines(lines)


def _batches(items: list[msgspec.Raw], data: bytes, in_list: bool = True) -> RecordBatches:
    """`items` lie one after another in `data`. Only where each batch lies is remembered."""
    whole, spans = pa.py_buffer(data), {}
    for start in range(0, len(items), RECORDS_PER_BATCH):
        own = items[start : start + RECORDS_PER_BATCH]
        first, last = pa.py_buffer(own[0]), pa.py_buffer(own[-1])
        spans[start] = slice(
            first.address - whole.address, last.address + last.size - whole.address
        )

    def batch_at(start: int) -> list[Any]:
        text = data[spans[start]]
        with _refusing_invalid(b""):
            found: list[Any] = (
                _DECODER.decode(b"[%b]" % text) if in_list else _DECODER.decode_lines(text)
            )
        return found

    return RecordBatches(len(items), batch_at)


def _is_list(raw: msgspec.Raw) -> bool:
    return memoryview(raw)[0] == ord("[")


def _items(raw: msgspec.Raw, limits: Limits) -> list[msgspec.Raw]:
    """The items of a list. They are counted first, since even as JSON each takes 50 bytes."""
    if limits.max_rows and len(raw) > 8 * limits.max_rows:
        try:
            count = len(msgspec.json.decode(raw, type=list[_Counted]))
        except msgspec.ValidationError:  # they are not all objects
            count = int(np.count_nonzero(np.frombuffer(raw, np.uint8) == ord(","))) + 1
        limits.check("max_rows", count, "rows")
    items: list[msgspec.Raw] = _decoded(raw, list[msgspec.Raw])
    return items


class _Counted(msgspec.Struct, gc=False):
    """Keeps no cell."""


def _lines(data: bytes, records: int) -> Ints | None:
    """Each record's line, from 1, if the file has a record on each line that is not blank."""
    numbers = (number for number, line in enumerate(io.BytesIO(data), 1) if not line.isspace())
    lines = np.fromiter(islice(numbers, records + 1), np.int64)
    return lines if len(lines) == records else None


def _table_in(
    members: dict[str, msgspec.Raw], data: bytes, mark: DecimalMark | None, limits: Limits
) -> TextTable:
    """An object holds one list of rows, or else a list for each column."""
    lists = [raw for raw in members.values() if _is_list(raw)]
    tables = [raw for raw in lists if re.match(rb"\[\s*\{", memoryview(raw))]
    if len(tables) == 1:
        rest = {name: _decoded(raw, Any) for name, raw in members.items() if not _is_list(raw)}
        rows, child = _batches(_items(tables[0], limits), data), _child_in(rest)
        rows = (
            rows.map(lambda row: child | row if isinstance(row, dict) else row) if child else rows
        )
        return from_records(rows, mark, limits)
    if not tables and len(lists) == len(members):
        arrays = []
        for raw in lists:
            texts = _batches(_items(raw, limits), data).map(cell_text)
            arrays.append(end_to_end([pa.array(batch, TEXT) for _, batch in texts]))
            check_size(len(arrays[-1]), len(lists), limits)
        if len(set(map(len, arrays))) == 1:
            return TextTable.of(members, arrays, mark or "point")
    message = "The JSON must be a list of rows, or an object that holds exactly one such list."
    raise InputError("invalid_json", message)


def _child_in(document: dict[str, Any]) -> dict[str, Any]:
    """What an object says of the child whose visits it lists. Nothing, if it only wraps rows."""
    parts = {key: found.part for key in document if (found := meaning(key))}
    child = {key: document[key] for key, part in parts.items() if part in ("id", *OF_A_CHILD)}
    return child if OF_A_CHILD.intersection(parts.values()) else {}


def _decoded(data: bytes | msgspec.Raw, shape: Any) -> Any:
    with _refusing_invalid(data if isinstance(data, bytes) else b""):
        return msgspec.json.decode(data, type=shape)


@contextmanager
def _refusing_invalid(data: bytes) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        place = re.search(r"\(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(place[1]) if place else None) + 1
        where = f" on line {line}" if place and data else ""
        raise InputError("invalid_json", f"This is not valid JSON{where}: {error}.") from None
    except RecursionError:
        raise LIMITS.refusal("max_json_depth", "levels of JSON") from None


def _check_structure(data: bytes, limits: Limits) -> None:
    """Count the containers and their depth, by taking away the innermost brackets pass by pass."""
    pieces = (piece[0] for piece in _PIECE.finditer(data))
    unescaped = (p.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in p else p for p in pieces)
    structure = b"".join(p.translate(_BRACES_AS_BRACKETS, _ALL_BUT_STRUCTURE) for p in unescaped)
    brackets = _STRING.sub(b"", structure.replace(b'""', b""))
    check_share(len(brackets) // 2, "JSON objects and lists", _BYTES_PER_CONTAINER, limits)
    depth = 0
    while b"[]" in brackets:
        depth += 1
        limits.check("max_json_depth", depth, "levels of JSON")
        brackets = brackets.replace(b"[]", b"")
    limits.check("max_json_depth", brackets.count(b"["), "levels of JSON")
