"""A quantity for each row, from the one or more columns that give it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import permutations

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.allocators import return_memory_if_large
from auxo.shared.cohort.cells import (
    FEW_CELLS,
    UNREADABLE,
    Cells,
    is_number,
    missing_value,
    unreadable_number,
)
from auxo.shared.cohort.columns.headers import IGNORE, MEANINGS, Position
from auxo.shared.cohort.columns.layout import ask_role, mapped_roles
from auxo.shared.cohort.options import Column, Question, ReadError, ReadOptions
from auxo.shared.cohort.units import BASE_UNITS, REMAINDERS, SIZES, convert, unit_named
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice, Reasons


@dataclass(frozen=True)
class MappedTable:
    """A table's cells, found by the part that they play, and what reading them has to report.

    Reading goes on after a fault in a column, so that one refusal can list them all.
    """

    cells: dict[str, Cells]  # by header
    parts: Mapping[str, list[Column]]
    rows: int
    options: ReadOptions
    no_reasons: Reasons
    faults: list[InputError] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def get(self, part: str) -> Cells | None:
        return self[part] if part in self.parts else None

    def __getitem__(self, part: str) -> Cells:
        return self.cells[self.parts[part][0].name]

    def release(self, *parts: str) -> None:
        """Let go of the text of parts that have been read, which in a large table is much."""
        if self.rows <= FEW_CELLS:
            return
        for part in parts:
            for column in self.parts.get(part, ()):
                self.cells.pop(column.name, None)
        return_memory_if_large(self.rows)

    def take_text(self, header: str) -> pa.Array:
        """The trimmed text of a column, which leaves the table so as not to be held twice."""
        text = self.cells.pop(header).text
        return_memory_if_large(self.rows)
        return text

    def ask(self, code: str, message: str, *questions: Question, column: str) -> None:
        self.faults.append(ReadError.asking(code, message, questions, column=column))

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.faults.append(error)

    def unknown(self, quantity: str) -> "QuantityColumn":
        """A column of NaN, which takes no memory."""
        values: Floats = np.ndarray(self.rows, buffer=np.array(np.nan), strides=(0,))
        return QuantityColumn("", quantity, BASE_UNITS[quantity], values, self.no_reasons)


@dataclass(frozen=True)
class QuantityColumn:
    header: str
    quantity: str
    unit: str  # the column's; `values` are in the base unit
    values: Floats  # NaN where the cell is empty, infinite where it cannot be read
    reasons: Reasons
    position: Position | None = None
    is_sum: bool = False  # of this column and one in a smaller unit
    merged_from: tuple["QuantityColumn", ...] = ()  # kept only for ages, the finest first

    def within(self, low: float, high: float, reason: Notice) -> "QuantityColumn":
        """With a reason for each value that is unreadable or outside the bounds."""
        outside = (self.values < low) | (self.values > high)
        if not np.count_nonzero(outside):
            return self
        reasons = self.reasons.add(np.isinf(self.values), unreadable_number(self.header))
        return replace(self, reasons=reasons.add(outside, reason))

    def with_reason(self, where: Bools, reason: Notice) -> "QuantityColumn":
        return replace(self, reasons=self.reasons.add(where, reason))

    @property
    def usable(self) -> Floats:
        """NaN where there is a reason."""
        return np.where(self.reasons.ok, self.values, np.nan) if self.reasons.known else self.values


def read_quantity(table: MappedTable, quantity: str) -> list[QuantityColumn]:
    """One for each column; but whole pounds and their ounces, or the like, make one together."""
    columns = []
    for column in table.parts.get(quantity, ()):
        with table.noting_faults():
            columns.append(_read_column(table, quantity, column))
    for whole, rest in permutations(columns, 2):
        if _is_remainder(whole, rest):
            others = [each for each in columns if each is not whole and each is not rest]
            return [_sum(whole, rest), *others]
    if [each.unit for each in columns] == ["ft"]:
        _ask_about_bare_feet(table, table.cells[columns[0].header], quantity)
    return columns


def _is_remainder(whole: QuantityColumn, rest: QuantityColumn) -> bool:
    if REMAINDERS.get(whole.unit) != rest.unit or whole.position != rest.position:
        return False
    one = convert(1.0, whole.quantity, whole.unit)
    left_over = rest.values[np.isfinite(rest.values)]
    counts = whole.values[np.isfinite(whole.values + rest.values)] / one
    return bool(counts.any() and are_whole(counts) and (left_over < one - 1e-9).all())


def _sum(whole: QuantityColumn, rest: QuantityColumn) -> QuantityColumn:
    """An empty remainder is zero, but an empty whole may be anything."""
    has_rest = ~np.isnan(rest.values)
    only_rest = has_rest & np.isnan(whole.values)
    values = np.where(only_rest, UNREADABLE, whole.values + np.where(has_rest, rest.values, 0))
    reasons = whole.reasons.merge(rest.reasons).add(only_rest, missing_value(whole.header))
    reasons = reasons.add(np.isinf(rest.values), unreadable_number(rest.header))
    return replace(whole, values=values, reasons=reasons, is_sum=True)


def _read_column(table: MappedTable, quantity: str, column: Column) -> QuantityColumn:
    """A column of units is for a column without one, or else for the quantity's only column."""
    cells, units = table.cells[column.name], table.get(f"{quantity}_unit")
    position = MEANINGS[column.role or ""].position
    if units and (not column.unit or len(table.parts[quantity]) == 1):
        if column.unit:
            _require_agreement(cells, units, quantity, column.unit)
        return replace(with_units(cells, quantity, units, stated=column.unit), position=position)
    values = cells.amounts(quantity, column.unit)
    if not column.unit and not np.isfinite(values).any():
        _require_unit(cells, quantity, column.role or quantity)
    unit = column.unit or BASE_UNITS[quantity]
    return QuantityColumn(column.name, quantity, unit, values, table.no_reasons, position)


def _require_agreement(cells: Cells, units: Cells, quantity: str, stated: str) -> None:
    named = {unit_named(text, quantity) for text in units.distinct()[0] if text}
    if len(named) == 1 and (other := named.pop()) not in (None, stated):
        message = (
            f"`{cells.header}` is in {stated} by its header, but `{units.header}` says {other}."
        )
        prompt = f"What is the unit of “{cells.header}”?"
        asked = [
            ask_role(cells.header, prompt, [f"{quantity}_{stated}", f"{quantity}_{other}"]),
            ask_role(units.header, f"“{units.header}” is then not needed.", []),
        ]
        raise ReadError.asking("conflicting_columns", message, asked, column=units.header)


def with_units(
    cells: Cells, quantity: str, units: Cells, stated: str | None, default: str | None = None
) -> QuantityColumn:
    """Each row in the unit that `units` names for it, which must be the `stated` one, if any."""
    default = stated or default
    texts, codes = units.distinct()
    named = np.array([(unit_named(text, quantity) if text else default) or "" for text in texts])
    values = np.empty(len(codes))
    for unit in set(named.tolist()):
        rows = (named == unit).take(codes)
        values[rows] = cells.take(rows).amounts(quantity, unit or None)
    unknown = (named == "")[codes] & np.isinf(values)
    message = f"`{units.header}` must be one of: {', '.join(SIZES[quantity])}."
    reasons = Reasons.none(len(codes)).add(unknown, Notice("unknown_unit", message))
    if stated:
        message = f"`{units.header}` names another unit than {stated}."
        differ = (named != stated)[codes] & np.isfinite(values)
        reasons = reasons.add(differ, Notice("conflicting_values", message))
    return QuantityColumn(cells.header, quantity, default or BASE_UNITS[quantity], values, reasons)


def merge(table: MappedTable, quantity: str, columns: Sequence[QuantityColumn]) -> QuantityColumn:
    """Each row's value from the finest column that has one. The others must agree with it."""
    if len(columns) < 2:
        return columns[0] if columns else table.unknown(quantity)
    with table.noting_faults():
        ordered = tuple(sorted(columns, key=_coarseness))
        return replace(reduce(_fill, ordered), merged_from=ordered if quantity == "age" else ())
    return table.unknown(quantity)


def _coarseness(column: QuantityColumn) -> tuple[float, float]:
    """The size of the column's last digit, if over a day, gram or millimetre; then of its unit."""
    size = SIZES[column.quantity][column.unit]
    written = column.values[np.isfinite(column.values)] if size > 1 else np.zeros(1)
    written = convert(written, column.quantity, BASE_UNITS[column.quantity], column.unit)
    decimals = next((places for places in range(3) if are_whole(written * 10**places)), 3)
    return max(size / 10**decimals, 1), size


def are_whole(numbers: Floats) -> bool:
    return bool((np.abs(numbers - numbers.round()) < 1e-6).all())


def _fill(fine: QuantityColumn, coarse: QuantityColumn) -> QuantityColumn:
    empty = np.isnan(fine.values)
    from_coarse = replace(coarse.reasons, index=np.where(empty, coarse.reasons.index, -1))
    values = np.where(empty, coarse.values, fine.values)
    filled = replace(fine, values=values, reasons=fine.reasons.merge(from_coarse))
    if empty.all():
        filled = replace(filled, header=coarse.header, unit=coarse.unit)
    message = f"`{fine.header}` and `{coarse.header}` disagree."
    return filled.with_reason(_disagree(fine, coarse), Notice("conflicting_values", message))


def _disagree(fine: QuantityColumn, coarse: QuantityColumn) -> Bools:
    """The coarse value may be rounded or cut to a whole unit. Wide disagreement is an error."""
    step, excess = convert(1.0, coarse.quantity, coarse.unit), coarse.values - fine.values
    slack, both = 0.02 * np.abs(fine.values), np.isfinite(excess)
    differ: Bools = both & ((excess > step / 2 + slack) | (excess < -step - slack))
    distinct = np.unique(fine.values[differ] + 1j * coarse.values[differ])
    if len(distinct) > 1 and differ.sum() > both.sum() / 5:
        message = (
            f"`{fine.header}` and `{coarse.header}` both give the "
            f"{fine.quantity.replace('_', ' ')}, but disagree. "
            "Map one of them to `ignore` in `columns`."
        )
        prompt = f"Is “{coarse.header}” to be set aside, in favour of “{fine.header}”?"
        asked, row = [ask_role(coarse.header, prompt, [IGNORE])], int(differ.argmax()) + 1
        raise ReadError.asking("conflicting_columns", message, asked, column=coarse.header, row=row)
    return differ


def _require_unit(cells: Cells, quantity: str, stem: str) -> None:
    if any(map(is_number, cells.distinct()[0])):
        raise missing_unit(cells, quantity, stem, f"`{cells.header}` has no unit.")


def missing_unit(cells: Cells, quantity: str, stem: str, cause: str) -> InputError:
    """`stem` is the column's role without a unit."""
    roles = [f"{stem}_{unit}" for unit in SIZES[quantity]] if len(SIZES[quantity]) > 1 else [stem]
    named = ", ".join(f"`{role}`" for role in roles)
    message = f"{cause} Map it in `columns` to one of {named}, or `keep`."
    examples = ", ".join([text for text in cells.raw[:100].to_pylist() if text][:3])[:60]
    prompt = f"What does “{cells.header}” hold" + (f" ({examples})?" if examples else "?")
    asked = [ask_role(cells.header, prompt, roles)]
    return ReadError.asking("missing_unit", message, asked, column=cells.header)


def _ask_about_bare_feet(table: MappedTable, cells: Cells, quantity: str) -> None:
    mapped = mapped_roles([cells.header], table.options.columns)[cells.header]
    if not mapped and any(map(is_number, cells.distinct()[0])):
        message = (
            f"In `{cells.header}`, 4.11 could be decimal feet or 4 ft 11 in. Map its inches in "
            f"`columns` to `{quantity}_in`, or itself to `{quantity}_ft` if it holds decimal feet."
        )
        prompt = f"Does “{cells.header}” hold decimal feet?"
        question = ask_role(cells.header, prompt, [f"{quantity}_ft"])
        table.ask("ambiguous_number", message, question, column=cells.header)
