"""Tables as files: Parquet, and CSV that is safe to open in a spreadsheet."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.core import codec
from auxo.shared.core.text_pieces import Piece, joined, listed_numbers, offsets_and_bytes

Field: TypeAlias = tuple[Piece, ...]  # a column, and the comma after it

_ROWS_PER_CHUNK, _THREADS = 25_000, 2
_PLAIN_SIZES = 1e-5, 1e9  # a number outside these may get an exponent
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def to_csv(table: pa.Table) -> bytes:
    return b"".join(stream_csv(table))


def stream_parquet(pages: Iterable[pa.Table]) -> Iterator[bytes]:
    """One table, in at least one page. Dictionary columns are read back as plain ones."""
    from pyarrow.parquet import ParquetWriter

    sink, writer = io.BytesIO(), None
    for page in pages:
        writer = writer or ParquetWriter(sink, page.schema, store_schema=False)
        writer.write_table(page)
        yield sink.getvalue()
        sink.seek(0)
        sink.truncate()  # the writer counts its own position
    if writer:
        writer.close()
    yield sink.getvalue()


def stream_csv(table: pa.Table | Iterable[pa.Table]) -> Iterator[bytes]:
    """A table, or its pages, in UTF-8. Text that would run as a formula gets an apostrophe."""
    pages = [table] if isinstance(table, pa.Table) else table
    slices = (
        page.slice(start, _ROWS_PER_CHUNK)
        for page in pages
        for start in range(0, max(page.num_rows, 1), _ROWS_PER_CHUNK)
    )
    yield _chunk(next(slices), has_header=True)
    with ThreadPoolExecutor(_THREADS) as pool:  # Arrow writes numbers without the GIL
        ahead = deque(pool.submit(_chunk, rows) for rows in islice(slices, _THREADS))
        for rows in slices:
            ahead.append(pool.submit(_chunk, rows))
            yield ahead.popleft().result()
        yield from (chunk.result() for chunk in ahead)


def _chunk(rows: pa.Table, has_header: bool = False) -> bytes:
    """As Arrow's own writer would give it, in half the time."""
    columns = [column.combine_chunks() for column in rows.columns]
    fields: list[Field] = []
    for column in columns:
        twins = (
            field for other, field in zip(columns, fields, strict=False) if _same(column, other)
        )
        fields.append(next(twins, ()) or _field(column))
    body = _lines(fields, len(rows)) if len(rows) else b""
    if not has_header:
        return body
    return _lines([_field(pa.array([name], pa.string())) for name in rows.column_names], 1) + body


def _lines(fields: Iterable[Field], rows: int) -> bytes:
    offsets, characters = offsets_and_bytes(joined(chain(*fields), rows))
    characters[offsets[1:] - 1] = ord("\n")  # in place of each line's last comma
    return characters.tobytes()


def _same(one: pa.Array, other: pa.Array) -> bool:
    """Whether these are the same numbers to the bit, as a corrected age often is."""
    if not one.type == other.type == pa.float64() or one.null_count or other.null_count:
        return False
    return bool(one.view(pa.int64()).equals(other.view(pa.int64())))


def _field(column: pa.Array) -> Field:
    kind = column.type
    if column.null_count == len(column):
        return (",",)
    if pa.types.is_dictionary(kind):
        return _field(column.dictionary_decode())
    if pa.types.is_list(kind) and _is_text(kind.value_type):
        return _field(pc.binary_join(column.cast(pa.list_(pa.string())), " "))
    if pa.types.is_nested(kind):
        return _quoted(pa.array([codec.to_json(cell).decode() for cell in column.to_pylist()]))
    if kind in (pa.string(), pa.large_string()):
        return _quoted(_defused(column.cast(pa.string())))
    return (_numbers(column),) if pa.types.is_floating(kind) else (column.cast(pa.string()), ",")


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind.value_type if pa.types.is_dictionary(kind) else kind))


def _numbers(column: pa.Array) -> pa.Array:
    """The shortest text that gives each number back, or none if it is not finite, and a comma.

    Arrow is slower, and is left the numbers that JSON spells otherwise: whole, tiny and huge ones.
    """
    numbers = column.to_numpy(zero_copy_only=False)
    texts, size = listed_numbers(numbers), np.abs(numbers)
    is_plain = (size > _PLAIN_SIZES[0]) & (size < _PLAIN_SIZES[1]) & (numbers != np.rint(numbers))
    if is_plain.all():
        return texts
    others = numbers[~is_plain]
    spelt = pa.array(others, mask=~np.isfinite(others)).cast(pa.string())
    return pc.replace_with_mask(texts, pa.array(~is_plain), joined([spelt, ","], len(spelt)))


def _quoted(text: pa.Array) -> Field:
    if (offsets_and_bytes(text)[1] == ord('"')).any():
        text = pc.replace_substring(text, '"', '""')
    if text.null_count:
        return pc.binary_join_element_wise('"', text, '"', ""), ","
    return '"', text, '",'


def _defused(text: pa.Array) -> pa.Array:
    offsets, characters = offsets_and_bytes(text)
    first_bytes = characters[offsets[:-1][np.diff(offsets) > 0]]
    if (first_bytes >= ord("A")).all():  # all that can start a formula sorts before the letters
        return text
    risky = pc.match_substring_regex(text, _FORMULA)
    if not risky.true_count:
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)
