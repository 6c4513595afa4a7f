"""CSV and TSV."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from auxo.shared.cohort.allocators import return_memory_if_large
from auxo.shared.cohort.cells import EMPTY, TEXT, end_to_end
from auxo.shared.cohort.formats.header_row import (
    SAMPLE_ROWS,
    HeaderRow,
    find_header_row,
    from_arrays,
    from_rows,
)
from auxo.shared.cohort.formats.text_table import TextTable, check_size
from auxo.shared.cohort.options import DEFAULTS, ReadOptions
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits

_DELIMITERS = ",;\t|"
_PIECE_BYTES = 2**18
_LONGEST_LINE = 2**22
_SAMPLE_BYTES = 2**17  # the longest cell that the csv module takes


def read_delimited(data: bytes, options: ReadOptions, limits: Limits) -> TextTable:
    """`data` is UTF-8. Arrow reads a regular file; the csv module, more slowly, a ragged one."""
    delimiter, header = _delimiter(data, options)
    if (chunks := _arrow_chunks(data, delimiter, header, limits)) is not None:
        del data  # before the columns are joined, which takes more memory
        table = from_arrays(header, list(map(end_to_end, chunks)))
        check_size(table.rows, len(chunks), limits)
        return table
    lines = max(data.count(b"\n"), data.count(b"\r")) - header.first_data_row
    limits.check("max_rows", lines // 2, "rows")  # at once, allowing for blank lines
    rows = islice(_rows(data, delimiter), header.first_data_row, None)
    return from_rows(header, rows, limits)


def delimited_rows(data: bytes) -> Iterator[list[str]]:
    """Every row, of a table whose headers need not be a cohort's."""
    return _rows(data, _delimiter(data, DEFAULTS)[0])


def _delimiter(data: bytes, options: ReadOptions) -> tuple[str, HeaderRow]:
    """The one that makes the likeliest headers."""
    top = data[:_SAMPLE_BYTES].decode(errors="ignore")
    in_use = [delimiter for delimiter in _DELIMITERS if delimiter in top] or [","]
    found = ((each, _header_row(top, each, options)) for each in in_use)
    return max(found, key=lambda pair: pair[1].score)


def _header_row(top: str, delimiter: str, options: ReadOptions) -> HeaderRow:
    reader = csv.reader(io.StringIO(top, newline=""), delimiter=delimiter, skipinitialspace=True)
    return find_header_row(list(islice(reader, SAMPLE_ROWS)), options)


def _has_stray_quotes(data: bytes, delimiter: str) -> bool:
    """Arrow would take a quote after a space for text, and let an open one swallow the rest."""
    first, stop = max(data.find(b'"') - 2, 0), data.rfind(b'"') + 1
    view = np.frombuffer(data, np.uint8)[first:stop]
    pieces = (view[start : start + _PIECE_BYTES] for start in range(0, len(view), _PIECE_BYTES))
    if sum(np.count_nonzero(piece == ord('"')) for piece in pieces) % 2:
        return True
    first = data.find(b" ", first, stop)  # which is far quicker to look for alone
    return first >= 0 and data.find(f'{delimiter} "'.encode(), max(first - 1, 0), stop) >= 0


def _arrow_chunks(
    data: bytes, delimiter: str, header: HeaderRow, limits: Limits
) -> list[list[pa.Array]] | None:
    """The pieces of each column; None if the file is not regular enough for Arrow."""
    if not header.headers or _has_stray_quotes(data, delimiter):
        return None
    check_size(0, len(header.headers), limits)
    chunks, rows, blank = [list[pa.Array]() for _ in header.headers], 0, 0
    try:
        for batch in _arrow_batches(data, delimiter, header):
            rows += len(batch)
            blank += min(column.null_count for column in batch)  # at most
            check_size(max(rows - blank, rows // 3), len(chunks), limits)
            for own, column in zip(chunks, batch, strict=True):
                own.append(column)
            return_memory_if_large()
    except pa.ArrowInvalid:
        chunks.clear()
        return_memory_if_large(rows)
        return None
    return chunks


def _arrow_batches(data: bytes, delimiter: str, header: HeaderRow) -> pa.RecordBatchReader:
    names = [str(place) for place in range(len(header.headers))]
    start = _offset(data, delimiter, header.first_data_row)
    return pyarrow.csv.open_csv(
        pa.py_buffer(data)[start:],
        pyarrow.csv.ReadOptions(
            use_threads=False, column_names=names, block_size=max(2**20, 2**12 * len(names))
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=data.find(b'"', start) >= 0,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, TEXT),
            null_values=EMPTY,
            strings_can_be_null=True,
        ),
    )


def _offset(data: bytes, delimiter: str, row: int) -> int:
    """The byte at which a row starts. Cells above it may hold line breaks."""
    text = io.StringIO(data[:_SAMPLE_BYTES].decode(errors="ignore"), newline="")
    list(islice(csv.reader(text, delimiter=delimiter), row))
    return len(text.getvalue()[: text.tell()].encode())


def _lines(data: bytes) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    while line := text.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise InputError("invalid_csv", f"A line is over {_LONGEST_LINE:,} characters long.")
        yield line


def _rows(data: bytes, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(_lines(data), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield row
    except csv.Error as error:
        message = f"Line {line + 1} is not valid CSV ({error}). Look for a quote left open."
        raise InputError("invalid_csv", message) from None
