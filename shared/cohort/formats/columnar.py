"""Data frames and the files of Parquet, Stata, SAS and SPSS, whose columns have types."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.allocators import return_memory_if_large
from auxo.shared.cohort.cells import TEXT, Cells, end_to_end
from auxo.shared.cohort.columns.dates import from_epoch
from auxo.shared.cohort.columns.headers import READ_MEASURES, meaning
from auxo.shared.cohort.formats.text_table import TextTable, cell_text, check_size, check_text
from auxo.shared.cohort.options import DecimalMark
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow.parquet as pq

_BATCH_BYTES = 2**24  # of rows, which pyreadstat holds as objects of five times the size
_DELTA_CODED = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
_STATISTICAL = {  # how each starts, by pyreadstat's name for the format
    "dta": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00\x01]"),
    "sav": re.compile(rb"\$FL[23]"),
    "sas7bdat": re.compile(rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": re.compile(rb"HEADER RECORD\*{7}LIB"),
}
_PROGRAMS = {"dta": "Stata", "sav": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
_STATA_LONG_TEXT = re.compile(rb"GSO.{8}(?:.{4})??[\x81\x82](?=(.{4}))", re.DOTALL)
_LABELLED = ("sex", "position", "oedema", "measure", "unit", *READ_MEASURES)
_STATISTICAL_EPOCH = date(1960, 1, 1)  # of Stata and SAS


def from_frame(frame: "pd.DataFrame", mark: DecimalMark | None, limits: Limits) -> TextTable:
    """A named index counts as columns."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    check_size(*frame.shape, limits)
    arrays = [_series_text(series) for _, series in frame.items()]
    return TextTable.of(map(str, frame.columns), arrays, mark or "point")


def read_parquet(data: bytes, mark: DecimalMark | None, limits: Limits) -> TextTable:
    """Columns of lists and structures are not read, and count as empty."""
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(pa.BufferReader(data))
        _check_declared_size(metadata, limits)
        schema = metadata.schema.to_arrow_schema()
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        chunks = list(_flat_columns(data, metadata, flat, limits))
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError("invalid_parquet", f"The Parquet file cannot be read: {error}") from None
    del data  # before the columns are joined, which takes more memory
    columns = [(name, end_to_end(own)) for name, own in chunks]
    empty = pa.nulls(len(columns[0][1]) if columns else 0, TEXT)
    columns += [(name, empty) for name in schema.names if name not in flat]
    return TextTable.of([n for n, _ in columns], [text for _, text in columns], mark or "point")


def _flat_columns(
    data: bytes, metadata: "pq.FileMetaData", names: list[str], limits: Limits
) -> Iterator[tuple[str, list[pa.Array]]]:
    """Text is read as a dictionary, or else a few rows at a time, so that it is counted first."""
    import pyarrow.parquet as pq

    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(index) for group in groups for index in range(group.num_columns))
    delta = {c.path_in_schema for c in chunks if _DELTA_CODED.intersection(c.encodings)}
    coded = [name for name in names if name not in delta]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=coded, pre_buffer=False)
    size = 0
    for name, count in Counter(names).items():
        texts = [list[pa.Array]() for _ in range(count)]
        rows = 256 if name in delta else 2**17
        for batch in file.iter_batches(rows, columns=[name], use_threads=False):
            for own, column in zip(texts, batch.columns, strict=True):
                check_text(size + _unpacked_bytes(column), limits)
                own.append(_as_text(column))
                size += own[-1].nbytes
            return_memory_if_large()
        check_text(size, limits, len(data))
        yield from ((name, own) for own in texts)


def _check_declared_size(metadata: "pq.FileMetaData", limits: Limits) -> None:
    check_size(metadata.num_rows, metadata.num_columns, limits)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    widths = (metadata.schema.column(index).length for index in range(metadata.num_columns))
    size = sum(group.total_byte_size for group in groups) + metadata.num_rows * sum(widths)
    limits.check("max_body_bytes", size, "bytes once unpacked")


def _unpacked_bytes(column: pa.Array) -> int:
    """For a dictionary, the size that its text will have once each row holds its own."""
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0


def statistical_format(data: bytes) -> str | None:
    return next((name for name, start in _STATISTICAL.items() if start.match(data)), None)


def read_statistical(data: bytes, mark: DecimalMark | None, limits: Limits) -> TextTable:
    """A Stata, SAS or SPSS file. Its labels explain sex codes, and headers that mean nothing."""
    about, _ = _pyreadstat(data, metadataonly=True)
    row_bytes, headers = _row_bytes(data, about), about.column_names
    _check_rows(about.number_rows or 0, len(headers), row_bytes, limits)
    step = min(_BATCH_BYTES, limits.max_body_bytes or _BATCH_BYTES) // row_bytes + 1
    chunks, rows, size = [list[pa.Array]() for _ in headers], 0, 0
    while rows % step == 0:
        _, frame = _pyreadstat(data, row_offset=rows, row_limit=step)
        if frame.empty:
            break
        rows += len(frame)
        _check_rows(rows, len(headers), row_bytes, limits)
        for own, (header, series) in zip(chunks, frame.items(), strict=True):
            if about.readstat_variable_types[header] == "float":  # widened, 9.6 is 9.600000381
                with suppress(TypeError, ValueError):
                    series = series.astype("float32")
            own.append(_series_text(series))
            size += own[-1].nbytes
        check_text(size, limits, len(data))
    table = TextTable.of(headers, list(map(end_to_end, chunks)), mark or "point")
    labelled = zip(table.columns, headers, strict=True)
    return replace(table, columns=[_labelled(cells, name, about) for cells, name in labelled])


def _pyreadstat(data: bytes, **options: object) -> tuple[Any, "pd.DataFrame"]:
    """What the file says of itself, and the rows that `options` ask for."""
    import pyreadstat

    name = statistical_format(data) or ""
    try:
        with warnings.catch_warnings(action="ignore"):
            frame, about = getattr(pyreadstat, f"read_{name}")(io.BytesIO(data), **options)
    except Exception as error:  # a damaged file raises errors of many kinds
        message = f"The {_PROGRAMS[name]} file cannot be read: {error}."
        raise InputError("invalid_statistical_file", message) from None
    return about, frame


def _row_bytes(data: bytes, about: Any) -> int:
    """The most that a row can take. Stata stores a long text once for all the rows that have it."""
    lengths = (int.from_bytes(found[1], "little") for found in _STATA_LONG_TEXT.finditer(data))
    longest = max((min(length, len(data)) for length in lengths), default=0)
    widths = about.variable_storage_width.values()
    return sum(max(width or longest, 8) for width in widths) or 8


def _check_rows(rows: int, columns: int, row_bytes: int, limits: Limits) -> None:
    check_size(rows, columns, limits)
    limits.check("max_body_bytes", rows * row_bytes, "bytes once unpacked")


def _labelled(cells: Cells, name: str, about: Any) -> Cells:
    """Among sizes, a label marks a code such as 999 for "refused"."""
    found, described = meaning(cells.header), meaning(about.column_names_to_labels.get(name) or "")
    if described and (not found or (not found.unit and described.part == found.part)):
        cells, found = replace(cells, role=described.role), described
    if found and found.part in ("date", "birth_date"):
        return from_epoch(cells, _STATISTICAL_EPOCH)
    labels = about.variable_value_labels.get(name)
    if not labels or not found or found.part not in _LABELLED:
        return cells
    place = pc.index_in(cells.raw, pa.array(map(cell_text, labels), TEXT))
    words = pa.array([str(label)[:100] or None for label in labels.values()], TEXT)
    return replace(cells, raw=pc.coalesce(words.take(place), cells.raw))


def _series_text(series: "pd.Series") -> pa.Array:
    if series.dtype != object:
        with suppress(pa.ArrowException):
            return _as_text(pa.array(series, from_pandas=True))
    values = series.astype(object).where(series.notna(), None)
    return pa.array([cell_text(value) for value in values], TEXT)


def _as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A timestamp is written in its own time zone."""
    if pa.types.is_duration(column.type):
        column = pc.divide(column.cast(pa.duration("s"), safe=False).cast(pa.int64()), 86_400.0)
        column = pc.binary_join_element_wise(column.cast(TEXT), "days", " ")
    try:
        text = column.cast(TEXT)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        text = pa.array([cell_text(value) for value in column.to_pylist()], TEXT)
    text = pc.if_else(pc.equal(text, ""), None, text)
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
