"""Tables as files: Parquet, and CSV that is safe to open in a spreadsheet."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from auxo.shared.core import codec

_ROWS_PER_CHUNK, _THREADS = 25_000, 2
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def to_parquet(table: pa.Table) -> bytes:
    from pyarrow.parquet import write_table

    sink = pa.BufferOutputStream()
    write_table(table, sink)
    return bytes(sink.getvalue())


def to_csv(table: pa.Table) -> bytes:
    return b"".join(stream_csv(table))


def stream_csv(table: pa.Table) -> Iterator[bytes]:
    """UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    starts = range(0, max(table.num_rows, 1), _ROWS_PER_CHUNK)
    with ThreadPoolExecutor(_THREADS) as pool:  # Arrow writes numbers without the GIL
        ahead = deque(pool.submit(_chunk, table, start) for start in starts[:_THREADS])
        for start in starts[_THREADS:]:
            ahead.append(pool.submit(_chunk, table, start))
            yield ahead.popleft().result()
        yield from (chunk.result() for chunk in ahead)


def _chunk(table: pa.Table, start: int) -> bytes:
    names = _defused(pa.array(table.column_names, pa.string())).to_pylist()
    columns = table.slice(start, _ROWS_PER_CHUNK).columns
    cells = pa.table([_cells(column.combine_chunks()) for column in columns], names)
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(cells, sink, pyarrow.csv.WriteOptions(include_header=start == 0))
    return bytes(sink.getvalue())


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _cells(column.dictionary).take(column.indices)
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_finite(column), column, None)
    if pa.types.is_list(kind) and pa.types.is_string(kind.value_type):
        return _defused(pc.binary_join(column, " "))
    if pa.types.is_nested(kind):
        return pa.array([codec.to_json(cell).decode() for cell in column.to_pylist()], pa.string())
    return _defused(column) if kind in (pa.string(), pa.large_string()) else column


def _defused(text: pa.Array) -> pa.Array:
    if (pc.min(text).as_py() or "") >= "A":  # all that can start a formula sorts before the letters
        return text
    risky = pc.match_substring_regex(text, _FORMULA)
    if not risky.true_count:
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)
