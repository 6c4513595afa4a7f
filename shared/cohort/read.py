"""Files, rows and data frames to a Cohort. Each becomes a table of text, and that is checked."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.allocators import return_memory_if_large
from auxo.shared.cohort.cells import (
    FEW_CELLS,
    TEXT,
    is_missing,
    is_number,
    text_offsets,
)
from auxo.shared.cohort.cohort import Cohort, Measurements
from auxo.shared.cohort.columns.ages import read_age, read_gestation, read_visit_dates
from auxo.shared.cohort.columns.children import read_children, read_sex, rounded_ids
from auxo.shared.cohort.columns.conventions import with_roles
from auxo.shared.cohort.columns.headers import READ_MEASURES
from auxo.shared.cohort.columns.layout import (
    OF_SIZES,
    ColumnLayout,
    layout_faults,
    layout_of,
    mapping_faults,
)
from auxo.shared.cohort.columns.measurements import (
    LongRows,
    list_measurements,
    merge_sizes,
    read_parents,
    read_sizes,
    rows_without_sizes,
    stated_sizes,
)
from auxo.shared.cohort.columns.pairing import with_bmi
from auxo.shared.cohort.columns.plausibility import check_sizes
from auxo.shared.cohort.columns.quantities import MappedTable
from auxo.shared.cohort.columns.unread import check_unread
from auxo.shared.cohort.formats.columnar import from_frame
from auxo.shared.cohort.formats.files import read_tables
from auxo.shared.cohort.formats.joins import combine
from auxo.shared.cohort.formats.text_table import (
    RecordBatches,
    TextTable,
    check_share,
    from_records,
)
from auxo.shared.cohort.options import DEFAULTS, LIMITS, Column, ReadError, ReadOptions, some_of
from auxo.shared.cohort.origins import Origins
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Reasons

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
_JSON = msgspec.json.Encoder(enc_hook=str)
_SAMPLE_CELLS = 50
_ROW_BYTES, _MEASUREMENT_BYTES = 32, 14  # in a cohort that is read for storage
_THREADED_ROWS = range(50_000, 2_000_000)  # fewer are soon read, and more need the memory
_COPIED_PARTS = ("id", "source_id", "date", "birth_date", "sex")  # into results or messages
_LATER_OPTIONS = ("ages", "fhir_incomplete")  # hashed only if set, so that no older hash changes


def read_files(
    files: Sequence[bytes],
    options: ReadOptions = DEFAULTS,
    limits: Limits = LIMITS,
    names: Sequence[str] = (),
    for_storage: bool = False,
) -> Cohort:
    """One cohort from all the files, in any format. Messages and results give their `names`.

    A cohort that is read `for_storage` takes half the memory. A list of `files` is then emptied,
    and the cohort's indexes are narrow integers, which are fit to store but not to compute with.
    """
    files = files if for_storage and isinstance(files, list) else list(files)
    hashing = _started(partial(_sha256, iter(files.copy()), options), sum(map(len, files)) > 2**20)
    tables = read_tables(files, options, limits, names)
    return _read(tables, options, limits, hashing(), for_storage)


def read_rows(
    rows: Sequence[Mapping[str, Any]] | RecordBatches,
    options: ReadOptions = DEFAULTS,
    limits: Limits = LIMITS,
) -> Cohort:
    rows = RecordBatches.of(rows)
    try:
        tables = [from_records(rows, options.decimal_mark, limits)]
        return _read(tables, options, limits, _sha256(_as_json(rows), options))
    except UnicodeEncodeError:
        raise InputError("invalid_text", "The rows hold text that is not valid Unicode.") from None


def read_frame(
    frame: "pd.DataFrame", options: ReadOptions = DEFAULTS, limits: Limits = LIMITS
) -> Cohort:
    table = from_frame(frame, options.decimal_mark, limits)
    content = (_JSON.encode((cells.header, cells.raw.to_pylist())) for cells in table.columns)
    return _read([table], options, limits, _sha256(content, options))


def empty_cohort() -> Cohort:
    """For a job that needs no data."""
    ints, floats, none = np.empty(0, np.int64), np.empty(0), Reasons.none(0)
    rows = (pa.nulls(0, TEXT), ints, floats, floats, floats, none)
    measurements = Measurements(ints, ints, floats, none)
    return Cohort(*rows, measurements, pa.table({}), [], [], _sha256([], DEFAULTS))


def _started(work: Callable[[], T], is_long: bool) -> Callable[[], T]:
    """A way to get the result. Long work, which lets go of the GIL, starts on another thread."""
    if not is_long:
        return work
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result


def _as_json(rows: RecordBatches) -> Iterator[bytes]:
    for start, batch in rows:
        yield (b"," if start else b"[") + _JSON.encode(batch)[1:-1]
    yield b"]"


def _sha256(content: Iterable[bytes], options: ReadOptions) -> str:
    """Of the content, followed by the options if any was set."""
    digest = hashlib.sha256()
    for piece in content:
        digest.update(piece)
    if options != DEFAULTS:
        given = asdict(options).items()
        digest.update(_JSON.encode({k: v for k, v in given if v or k not in _LATER_OPTIONS}))
    return digest.hexdigest()


def _read(
    tables: list[TextTable], options: ReadOptions, limits: Limits, sha256: str, narrow: bool = False
) -> Cohort:
    """It empties `tables`, so that each column's text can be freed once it has been read."""
    files = [(cells.header, each.name) for each in tables for cells in each.columns]
    for at in range(len(tables)):
        tables[at].columns[:] = with_roles(tables[at].columns, options.columns)
    text = combine(tables, limits)
    layout = layout_of(text.columns)
    cells = {column.header: column for column in text.columns}
    no_reasons = Reasons(np.full(text.rows, -1, np.int16 if narrow else np.int64))
    table = MappedTable(cells, layout.parts, text.rows, options, no_reasons)
    tables.clear()
    text = replace(text, columns=[], reasons=text.reasons if text.reasons.known else no_reasons)
    if not text.rows:
        empty = InputError("empty_table", "The table is empty: it has no rows of data.")
        raise _refusal([empty], text.origin, layout, files)
    return_memory_if_large(text.rows)
    _check_lengths(table, limits)
    check_share(_stored_bytes(table, layout), "bytes once the data are read", 2 / 5, limits)
    table.faults.extend(
        [*mapping_faults(options.columns, [header for header, _ in files]), *layout_faults(layout)]
    )
    with np.errstate(all="ignore"):  # bad cells are NaN or infinite until they have reasons
        if (cohort := _cohort(text, table, layout, sha256, narrow)) is not None:
            return cohort
    raise _refusal(table.faults, text.origin, layout, files)


def _check_lengths(table: MappedTable, limits: Limits) -> None:
    for cells in filter(None, map(table.get, _COPIED_PARTS)):
        most = limits.max_cell_characters
        if (
            cells.raw.get_total_buffer_size() > most
            and np.diff(text_offsets(cells.raw)).max() > most
        ):
            longest = pc.max(pc.utf8_length(cells.raw)).as_py()
            limits.check(
                "max_cell_characters", longest, f"characters in a cell of `{cells.header}`"
            )


def _stored_bytes(table: MappedTable, layout: ColumnLayout) -> int:
    """About the size of the cohort, with a derived BMI, before it is compressed."""
    if table.rows <= FEW_CELLS:
        return 0
    copied = filter(None, map(table.get, ("id", "source_id", "date", "birth_date")))
    text = sum(cells.raw.nbytes for cells in (*copied, *map(table.cells.__getitem__, layout.kept)))
    measures = len(layout.parts.keys() & OF_SIZES) + 1
    return int(text + table.rows * (_ROW_BYTES + measures * _MEASUREMENT_BYTES))


def _cohort(
    text: TextTable, table: MappedTable, layout: ColumnLayout, sha256: str, narrow: bool
) -> Cohort | None:
    """Each column's values and reasons; or None, if a whole column has a fault."""
    decimal_mark = next(iter(table.cells.values())).decimal_mark
    long = LongRows.of(table)
    indexing = _started(partial(read_children, table), table.rows in _THREADED_ROWS)
    of_sizes = replace(table, faults=[])  # so that a refusal lists their faults after the others
    sizes, children = read_sizes(of_sizes, long), indexing()
    male, against_sex = read_sex(table, children)
    dates = read_visit_dates(table)
    age = read_age(table, dates, children, long.at_birth)
    gestation = read_gestation(table, children, long.gestations(table, age.values))
    iso_dates = {part: dates.pop(part).iso for part in list(dates)}
    table.faults.extend(of_sizes.faults)
    measures, marks = merge_sizes(table, sizes, age.values)
    parents = read_parents(table, children)
    check_unread(table, [table.cells[name] for name in layout.kept], measures)
    check_sizes(table, measures.values(), age, gestation, children)
    if table.faults:
        return None
    reasons = stated_sizes(table, rounded_ids(children, text.reasons)).merge(against_sex)
    reasons = reasons.merge(age.reasons).merge(gestation.reasons)
    table.release("age", "sex", "gestation", "birth_date", "value", "unit")
    measures, marks, pairs = with_bmi(measures, marks, children, age.values, reasons, text.links)
    if narrow:
        children = replace(children, child=children.child.astype(np.int32))
    columns = _with_numeric(layout, table)
    others = {name: table.take_text(name) for name in layout.kept}
    others |= iso_dates
    others |= {"source_id": table["source_id"].text} if "source_id" in table.parts else {}
    bare = rows_without_sizes(table, measures)
    table.release(*table.parts)
    return Cohort(
        children.ids,
        children.child,
        male,
        age.usable,
        gestation.usable if narrow else gestation.usable.copy(),
        reasons,
        list_measurements(measures, bare, reasons, narrow),
        pa.table(others),
        columns,
        [*text.notices, *layout.notices, *table.notices],
        sha256,
        decimal_mark,
        READ_MEASURES,
        text.origin,
        marks,
        pairs,
        parents,
        None if text.links is None else text.links.select(["subject", "source"]),
    )


def _with_numeric(layout: ColumnLayout, table: MappedTable) -> list[Column]:
    """Each kept column is judged by a sample of its distinct cells."""
    columns = list(layout.columns)
    for at, column in enumerate(columns):
        if column.role is None:
            filled = table.cells[column.name].raw.drop_null()
            sample = filled[:: len(filled) // _SAMPLE_CELLS + 1].to_pylist()
            numbers = [is_number(text) for text in set(sample) if not is_missing(text)]
            columns[at] = replace(column, numeric=sum(numbers) > len(numbers) / 2)
    return columns


def _refusal(
    faults: list[InputError],
    origin: Origins,
    layout: ColumnLayout,
    files: list[tuple[str, str | None]],
) -> ReadError:
    """All the faults at once. `files` has each header with the name of its file."""
    everywhere = list(dict.fromkeys(filter(None, origin.names)))
    located, last = [], None
    for fault in faults:
        own = dict.fromkeys(name for header, name in files if name and header == fault.column)
        names = list(own) or everywhere
        each = ReadError.like(fault, file=names[0] if len(names) == 1 else None)
        if each.row:
            each.file, each.line = origin.locate(each.row - 1)
            each.message += f" See {origin.where(each.row - 1)}."
        if names and names != last:
            each.message, last = f"{some_of(names, 5)}: {each.message}", names
        located.append(each)
    return ReadError.of(located, list(layout.columns))
