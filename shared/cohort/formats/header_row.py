"""Rows of cells, as a spreadsheet has them: where the headers are, and the table below them."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cells import TEXT, decimal_mark, end_to_end, is_number
from auxo.shared.cohort.columns.headers import meaning
from auxo.shared.cohort.columns.layout import mapped_roles
from auxo.shared.cohort.formats.text_table import TextTable, check_size
from auxo.shared.cohort.options import LAST_HEADER_ROW, DecimalMark, ReadOptions
from auxo.shared.cohort.units import SIZES, fold, unit_named
from auxo.shared.core.arrays import Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Notice, Reasons

Row: TypeAlias = Sequence[str]
SAMPLE_ROWS = LAST_HEADER_ROW + 1
_CELLS_PER_BATCH = 100_000
_RAGGED = Notice(
    "ragged_row", "The row has more cells than there are headers, so some are shifted."
)


@dataclass(frozen=True)
class HeaderRow:
    headers: list[str]
    titles: int  # rows with text above the headers
    first_data_row: int  # from 0
    score: tuple[int, int]  # parts recognised, and words
    decimal_mark: DecimalMark | None


def find_header_row(sample: Sequence[Row], options: ReadOptions) -> HeaderRow:
    """The row with the most recognised headers, or else the most words; the first, on a tie."""
    rows = [[cell.strip() for cell in row] for row in sample] + [[]]
    if options.header_row:
        at = min(options.header_row, len(rows)) - 1
    else:
        at = max(_candidates(rows), key=lambda place: _score(rows[place], options), default=0)
    headers, below = rows[at], rows[at + 1 :]
    has_units = bool(below) and _is_units_row(headers, below[0])
    mark = options.decimal_mark or decimal_mark(cell for row in below for cell in row)
    return HeaderRow(
        _with_units(headers, below[0]) if has_units else headers,
        sum(map(any, rows[:at])),
        at + 1 + has_units,
        _score(headers, options),
        mark,
    )


def from_rows(header: HeaderRow, rows: Iterable[Row], limits: Limits) -> TextTable:
    """`rows` are all those below the header, of any length."""
    width = len(header.headers)
    check_size(0, width, limits)
    chunks, lengths, lines = [list[pa.Array]() for _ in range(width)], array("i"), array("q")
    for batch in _batches(enumerate(rows, header.first_data_row + 1), width):
        lines.extend(batch)
        lengths.extend(
            len(row) if any(map(str.strip, row[width:])) else min(len(row), width)
            for row in batch.values()
        )
        check_size(len(lengths), width, limits)
        padded = [[*row, *[""] * (width - len(row))] for row in batch.values()]
        for at, column in enumerate(chunks):
            column.append(pa.array([row[at] or None for row in padded], TEXT))
    table = _named(header, list(map(end_to_end, chunks)))
    return _with_ragged(table.on_lines(np.asarray(lines)), np.asarray(lengths), width)


def from_arrays(header: HeaderRow, arrays: list[pa.Array]) -> TextTable:
    """`arrays` have a cell for each row below the header, blank rows included."""
    blank = None
    for column in sorted(arrays, key=lambda column: column.null_count):
        empty = pc.or_kleene(column.is_null(), pc.ascii_is_space(column))
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return _named(header, arrays).numbered(header.first_data_row + 1)
    filled = pc.invert(blank)
    lines = np.flatnonzero(np.asarray(filled)) + header.first_data_row + 1
    for at, column in enumerate(arrays):  # in place, so that only one column is held twice
        arrays[at] = column.filter(filled)
    return _named(header, arrays).on_lines(lines)


def _named(header: HeaderRow, arrays: Sequence[pa.Array]) -> TextTable:
    """Without the columns that have neither a header nor a value."""
    pairs = zip(header.headers, arrays, strict=True)
    filled = [(name, cells) for name, cells in pairs if name or cells.null_count < len(cells)]
    table = TextTable.of([n for n, _ in filled], [a for _, a in filled], header.decimal_mark)
    message = f"{header.titles} row(s) above the headers were taken for a title, and not read."
    return replace(table, notices=[Notice("title_rows", message)] if header.titles else [])


def _candidates(rows: list[list[str]]) -> Iterator[int]:
    """The rows that could be the headers: those down to the third full row that has numbers."""
    widest = max(sum(map(bool, row)) for row in rows)
    data_rows = 0
    for place, row in enumerate(rows):
        yield place
        data_rows += sum(map(bool, row)) == widest > 2 and any(map(is_number, row))
        if data_rows == 3:
            return


def _score(row: Row, options: ReadOptions) -> tuple[int, int]:
    words = [cell for cell in row if cell and not is_number(cell)]
    parts = {found.part for word in words if (found := meaning(word))}
    parts |= {word for word, role in mapped_roles(words, options.columns).items() if role}
    return len(parts) if len(parts) > 1 else 0, len(words)


def _is_units_row(headers: Row, row: Row) -> bool:
    """Whether a row has no number, and either a unit below a quantity or only dashes."""
    if any(is_number(cell) or cell[:1].isdigit() for cell in row):
        return False
    below = [
        cell for h, cell in zip(headers, row, strict=False) if (m := meaning(h)) and m.part in SIZES
    ]
    has_unit = any(unit_named(cell, quantity) for cell in below for quantity in SIZES)
    return has_unit or (any(row) and not fold("".join(row)))


def _with_units(headers: Row, units: Row) -> list[str]:
    padded = [*units, *[""] * len(headers)]
    return [_with_unit(header, unit) for header, unit in zip(headers, padded, strict=False)]


def _with_unit(header: str, cell: str) -> str:
    found = meaning(header)
    if found is None or found.unit is None:
        return joined if cell and meaning(joined := f"{header} ({cell.strip('()[]')})") else header
    if unit_named(cell, found.part) not in (None, found.unit):
        message = f"`{header}` has the unit {cell} below it. Correct the one or the other."
        raise InputError("contradicted_unit", message, column=header)
    return header


def _batches(rows: Iterable[tuple[int, Row]], width: int) -> Iterator[dict[int, Row]]:
    """The rows that are not blank, by line."""
    filled = ((line, row) for line, row in rows if any(map(str.strip, row)))
    while batch := dict(islice(filled, _CELLS_PER_BATCH // (width + 1) + 1)):
        yield batch


def _with_ragged(table: TextTable, lengths: Ints, width: int) -> TextTable:
    notices = list(table.notices)
    if short := np.count_nonzero(lengths < width):
        first = table.origin.where(int(np.argmax(lengths < width)))
        message = f"{short} row(s), from {first}, end early. Their last cells count as empty."
        notices.append(Notice("short_rows", message))
    reasons = Reasons.none(table.rows).add(lengths > width, _RAGGED)
    return replace(table, reasons=reasons, notices=notices)
