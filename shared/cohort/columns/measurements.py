"""The measures in wide or long columns, with how they were taken, as one list of measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any

import numpy as np

from auxo.shared.cohort.cells import UNREADABLE, missing_value
from auxo.shared.cohort.cohort import Amounts, Measurements
from auxo.shared.cohort.columns.ages import CHILDHOOD_YEARS
from auxo.shared.cohort.columns.children import ChildIndex
from auxo.shared.cohort.columns.headers import (
    READ_MEASURES,
    Meaning,
    is_length,
    is_unmeasured,
    quantity_named,
)
from auxo.shared.cohort.columns.marks import by_position, read_marks
from auxo.shared.cohort.columns.quantities import (
    MappedTable,
    QuantityColumn,
    merge,
    read_quantity,
    with_units,
)
from auxo.shared.cohort.measures import MEASURES
from auxo.shared.cohort.options import some_of
from auxo.shared.cohort.units import BASE_UNITS, PARENTS_HEIGHTS
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons

_PARENTS_CM = (100, 250)  # wide enough for a skeletal dysplasia, and not for inches or metres
_PARENTS_SLACK_CM = 5  # between one child's rows: stated heights are often 2 inches out
_BLOCK_ROWS = 2**14  # few enough for the processor's cache

_NONE = Notice("no_measurement", "The row has no height, weight, BMI or other measure.")
_UNKNOWN = Notice("unknown_measure", f"The measure must be one of: {', '.join(READ_MEASURES)}.")
_STATED = Notice("size_not_measured", "The size was estimated or stated, and not measured.")
_NO_PARENT = Notice("impossible_value", "A parent's height must be 100 to 250 cm. Check its unit.")
_TWO_PARENTS = Notice("conflicting_values", "This id's rows disagree on a parent's height.")


@dataclass(frozen=True)
class LongRows:
    """The rows of a long table by what their `measure` cell names. A wide table has none."""

    named: dict[Meaning, Bools]

    @classmethod
    def of(cls, table: MappedTable) -> "LongRows":
        if "measure" not in table.parts:
            return cls({})
        texts, codes = table["measure"].distinct()
        meant = _with_lengths_lying(texts, [quantity_named(text) for text in texts])
        if unknown := [t[:40] for t, found in zip(texts, meant, strict=True) if t and not found]:
            message = f"These are not sizes that Auxo reads: {some_of(sorted(unknown), 50)}."
            table.notices.append(Notice("other_observations", message))
        distinct = dict.fromkeys(filter(None, meant))
        return cls({each: np.array([m == each for m in meant]).take(codes) for each in distinct})

    @property
    def at_birth(self) -> Bools | None:
        rows = [rows for found, rows in self.named.items() if found.at_birth]
        return reduce(np.logical_or, rows) if rows else None

    def columns(self, table: MappedTable, quantity: str) -> list[QuantityColumn]:
        columns = []
        for found, rows in self.named.items():
            if found.part == quantity:
                with table.noting_faults():
                    columns.append(_long_column(table, found, rows))
        return columns

    def gestations(self, table: MappedTable, age_years: Floats) -> list[QuantityColumn]:
        """Those recorded in childhood. Before birth it is a scan's, and later a pregnancy's."""
        gestations = {each: rows for each, rows in self.named.items() if each.part == "gestation"}
        if not gestations:
            return []
        young = (age_years >= 0) & (age_years < CHILDHOOD_YEARS)
        own = LongRows({each: rows & young for each, rows in gestations.items()})
        return own.columns(table, "gestation")


def _with_lengths_lying(texts: Sequence[str], meant: list[Meaning | None]) -> list[Meaning | None]:
    """Where a table names both lengths and heights, its lengths were taken lying."""
    lengths = {
        text: is_length(text)
        for text, found in zip(texts, meant, strict=True)
        if found and found.part == "height" and not found.position
    }
    if all(lengths.values()):
        return meant
    pairs = zip(texts, meant, strict=True)
    return [replace(m, position="lying") if m and lengths.get(text) else m for text, m in pairs]


def _long_column(table: MappedTable, found: Meaning, rows: Bools) -> QuantityColumn:
    """A measure is named as a header would be, so `Weight (g)` brings its unit."""
    cells, unit = table["value"].take(rows), found.unit or BASE_UNITS[found.part]
    places, values, reasons = np.flatnonzero(rows), np.full(table.rows, np.nan), table.no_reasons
    if units := table.get("unit"):
        own = with_units(cells, found.part, units.take(rows), found.unit, unit)
        amounts = own.values
        if own.reasons.known:
            reasons = Reasons(np.full(table.rows, -1), own.reasons.known)
            reasons.index[places] = own.reasons.index
    else:
        amounts = cells.amounts(found.part, unit)
    values[places] = amounts
    if np.isnan(amounts).any():
        empty = rows & np.isnan(values)
        values[empty], reasons = UNREADABLE, reasons.add(empty, missing_value(cells.header))
    return QuantityColumn(cells.header, found.part, unit, values, reasons, found.position)


def read_sizes(table: MappedTable, long: LongRows) -> dict[str, list[QuantityColumn]]:
    """The columns of each measure that the table gives, whether it is wide or long."""
    sizes = {}
    for name in READ_MEASURES if long.named else filter(table.parts.get, READ_MEASURES):
        if columns := [*read_quantity(table, name), *long.columns(table, name)]:
            sizes[name] = columns
            table.release(name)
    if all(found.part != "gestation" for found in long.named):
        table.release("value", "unit")
    return sizes


def merge_sizes(
    table: MappedTable, sizes: dict[str, list[QuantityColumn]], age_years: Floats
) -> tuple[dict[str, QuantityColumn], dict[str, Bools]]:
    """One column for each measure, and the rows marked `lying`, `standing` and `oedema`.

    It empties `sizes`.
    """
    measures, marks = {}, read_marks(table)
    for name in list(sizes):
        columns = sizes.pop(name)
        measures[name] = merge(table, name, columns)
        if any(column.position for column in columns):
            measures[name], marks = by_position(table, measures[name], columns, age_years, marks)
    return {name: possible(column) for name, column in measures.items()}, marks


def stated_sizes(table: MappedTable, reasons: Reasons) -> Reasons:
    """A reason for each row whose `VITAL_SOURCE` is PR, PCORnet's code for patient-reported."""
    for cells in table.cells.values():
        if cells.header.upper() == "VITAL_SOURCE" and cells.role is None:
            return reasons.add(cells.where(lambda text: text.upper() == "PR"), _STATED)
    return reasons


def read_parents(table: MappedTable, children: ChildIndex) -> dict[str, Amounts]:
    """In cm. A row without one takes its child's."""
    parents = {}
    for name in (name for name in PARENTS_HEIGHTS if name in table.parts):
        column = merge(table, name, read_quantity(table, name)).within(*_PARENTS_CM, _NO_PARENT)
        usable = column.usable
        values = np.where(np.isnan(column.values), children.least(usable), usable)
        reasons = children.conflicting(usable, _PARENTS_SLACK_CM, column.reasons, _TWO_PARENTS)
        parents[name] = Amounts(values, reasons)
    return parents


def rows_without_sizes(table: MappedTable, measures: dict[str, QuantityColumn]) -> Amounts | None:
    """An entry with a reason for each row that has no measurement, if there are such rows."""
    empty = [np.isnan(column.values) for column in measures.values()]
    bare = reduce(np.logical_and, empty) if empty else np.ones(table.rows, bool)
    if not np.count_nonzero(bare):
        return None
    reasons = table.no_reasons
    if cells := table.get("measure"):
        unknown = cells.where(lambda text: text and not quantity_named(text))
        reasons = reasons.add(bare & cells.where(is_unmeasured), _STATED)
        reasons = reasons.add(bare & unknown, _UNKNOWN)
    return Amounts(np.where(bare, UNREADABLE, np.nan), reasons.add(bare, _NONE))


def list_measurements(
    measures: dict[str, QuantityColumn], bare: Amounts | None, against_rows: Reasons, narrow: bool
) -> Measurements:
    """Row by row, and within a row in the order of `READ_MEASURES`. It empties `measures`.

    If `narrow`, the integers take as few bytes as they can.
    """
    columns: dict[int, QuantityColumn | Amounts] = {
        at: measures.pop(name) for at, name in enumerate(READ_MEASURES) if name in measures
    }
    columns |= {-1: bare} if bare else {}
    against_cells = {code: each.reasons for code, each in columns.items() if each.reasons.known}
    codes: Any = np.array(list(columns), np.int8 if narrow else np.int64)
    grid = np.empty((len(against_rows.index), len(codes)))
    for at, code in enumerate(list(columns)):
        grid[:, at] = columns.pop(code).values
        if code in against_cells and against_rows.known:
            # The row's reason will hide the conflict, and weight for height needs no age.
            hidden = against_cells[code].has("conflicting_values") & against_rows.has("missing_age")
            grid[hidden, at] = UNREADABLE
    row, measure, value = _filled_cells(grid, codes, np.int32 if narrow else np.int64)
    known = against_rows.known
    most_reasons = len(known) + sum(len(each.known) for each in against_cells.values())
    index: Any = np.full(len(row), -1, np.min_scalar_type(-most_reasons - 1) if narrow else int)
    for code, reasons in against_cells.items():
        entries = measure == code
        own = reasons.index[row[entries]]
        index[entries] = np.where(own < 0, -1, own + len(known))
        known += reasons.known
    for start in range(0, len(row), _BLOCK_ROWS) if against_rows.known else ():
        own = against_rows.index.take(row[start : start + _BLOCK_ROWS])
        np.copyto(index[start : start + _BLOCK_ROWS], own, "unsafe", where=own >= 0)
    if known:
        value[np.isinf(value)] = np.nan
    return Measurements(row, measure, value, Reasons(index, known))


def _filled_cells(grid: Floats, codes: Ints, row_type: type) -> tuple[Ints, Ints, Floats]:
    """The row, code and value of each cell that is not NaN. The values overwrite the grid."""
    starts = range(0, len(grid), _BLOCK_ROWS)
    count = grid.size - sum(
        np.count_nonzero(np.isnan(grid[at : at + _BLOCK_ROWS])) for at in starts
    )
    if count == grid.size:
        every: Ints = np.arange(len(grid), dtype=row_type)
        return every.repeat(len(codes)), codes[None].repeat(len(grid), 0).ravel(), grid.ravel()
    rows: Ints = np.empty(count, row_type)
    coded, values, done = np.empty(count, codes.dtype), grid.ravel(), 0
    for start in starts:
        block = grid[start : start + _BLOCK_ROWS].ravel()
        (cells,) = (~np.isnan(block)).nonzero()
        row, own = cells // len(codes), slice(done, done + len(cells))
        rows[own], coded[own] = row + start, codes.take(cells - row * len(codes))
        values[own], done = block.take(cells), own.stop
    return rows, coded, values[:count] if 2 * count > grid.size else values[:count].copy()


def possible(column: QuantityColumn) -> QuantityColumn:
    """With a reason for each value that no body can have."""
    return column.within(*MEASURES[column.quantity].possible, _impossible(column.quantity))


@cache
def _impossible(name: str) -> Notice:
    measure = MEASURES[name]
    low, high = measure.possible
    article = "an" if measure.wording[0] in "aeiou" else "a"
    message = (
        f"No body has {article} {measure.wording} outside {low} to {high} {measure.unit}. "
        "Check the value and its unit."
    )
    return Notice("impossible_value", message)
