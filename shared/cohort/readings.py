"""A quantity for each row, from the one or more columns that give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from auxo.shared.cohort.cells import Cells, unreadable_number
from auxo.shared.cohort.cohort import Column
from auxo.shared.cohort.numerals import is_number
from auxo.shared.cohort.options import ReadOptions
from auxo.shared.cohort.units import BASE_UNITS, SIZES, convert, unit_named
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice, Reasons


@dataclass(frozen=True)
class Sheet:
    """A table's cells, found by the part that they play."""

    cells: Mapping[str, Cells]  # by header
    parts: Mapping[str, list[Column]]
    rows: int
    options: ReadOptions
    no_reasons: Reasons

    def get(self, part: str) -> Cells | None:
        return self[part] if part in self.parts else None

    def __getitem__(self, part: str) -> Cells:
        return self.cells[self.parts[part][0].name]


@dataclass(frozen=True)
class Reading:
    header: str
    quantity: str
    unit: str  # the column's; `values` are in the base unit
    values: Floats  # NaN where the cell is empty, infinite where it cannot be read
    reasons: Reasons

    def within(self, low: float, high: float, reason: Notice) -> "Reading":
        """With a reason for each value that is unreadable or outside the bounds."""
        outside = (self.values < low) | (self.values > high)
        if not np.count_nonzero(outside):
            return self
        reasons = self.reasons.add(np.isinf(self.values), unreadable_number(self.header))
        return replace(self, reasons=reasons.add(outside, reason))

    def refusing(self, where: Bools, reason: Notice) -> "Reading":
        return replace(self, reasons=self.reasons.add(where, reason))

    @property
    def usable(self) -> Floats:
        """NaN where there is a reason."""
        return np.where(self.reasons.ok, self.values, np.nan) if self.reasons.known else self.values


def column_readings(sheet: Sheet, quantity: str) -> list[Reading]:
    return [_column_reading(sheet, quantity, column) for column in sheet.parts.get(quantity, ())]


def _column_reading(sheet: Sheet, quantity: str, column: Column) -> Reading:
    cells, units = sheet.cells[column.name], sheet.get(f"{quantity}_unit")
    values = cells.amounts(quantity, column.unit)
    if units:
        reading = with_units(cells, quantity, column.unit, units)
        message = f"`{units.header}` names another unit than `{cells.header}` does."
        differ = np.isfinite(values) & (values != reading.values)
        return reading.refusing(differ, Notice("conflicting_values", message))
    if not column.unit and not np.isfinite(values).any():
        _require_unit(cells, quantity)
    unit = column.unit or BASE_UNITS[quantity]
    return Reading(column.name, quantity, unit, values, sheet.no_reasons)


def with_units(cells: Cells, quantity: str, default: str | None, units: Cells) -> Reading:
    """Each row in the unit that `units` names for it."""
    texts, codes = units.distinct()
    named = np.array([(unit_named(text, quantity) if text else default) or "" for text in texts])
    values = np.empty(len(codes))
    for unit in set(named.tolist()):
        rows = (named == unit)[codes]
        values[rows] = cells.take(rows).amounts(quantity, unit or None)
    unknown = (named == "")[codes] & np.isinf(values)
    message = f"`{units.header}` must be one of: {', '.join(SIZES[quantity])}."
    reasons = Reasons.none(len(codes)).add(unknown, Notice("unknown_unit", message))
    return Reading(cells.header, quantity, default or BASE_UNITS[quantity], values, reasons)


def merge(readings: Sequence[Reading]) -> Reading:
    """Each row's value from the finest column that has one. The others must agree with it."""
    if len(readings) == 1:
        return readings[0]
    return reduce(_fill, sorted(readings, key=lambda each: SIZES[each.quantity][each.unit]))


def _fill(fine: Reading, coarse: Reading) -> Reading:
    empty = np.isnan(fine.values)
    from_coarse = replace(coarse.reasons, index=np.where(empty, coarse.reasons.index, -1))
    values = np.where(empty, coarse.values, fine.values)
    filled = replace(fine, values=values, reasons=fine.reasons.merge(from_coarse))
    if empty.all():
        filled = replace(filled, header=coarse.header, unit=coarse.unit)
    message = f"`{fine.header}` and `{coarse.header}` disagree."
    return filled.refusing(_disagree(fine, coarse), Notice("conflicting_values", message))


def _disagree(fine: Reading, coarse: Reading) -> Bools:
    """The coarse value may be rounded or cut to a whole unit. Wide disagreement is an error."""
    step, excess = convert(1.0, coarse.quantity, coarse.unit), coarse.values - fine.values
    slack, both = 0.02 * np.abs(fine.values), np.isfinite(excess)
    differ: Bools = both & ((excess > step / 2 + slack) | (excess < -step - slack))
    if differ.sum() > max(1, both.sum() / 5):
        message = (
            f"`{fine.header}` and `{coarse.header}` both give the {fine.quantity}, but disagree. "
            "Map one of them to `ignore` in `columns`."
        )
        row = int(differ.argmax()) + 1
        raise InputError(
            "conflicting_columns", message, option="columns", column=coarse.header, row=row
        )
    return differ


def _require_unit(cells: Cells, quantity: str) -> None:
    if any(map(is_number, cells.distinct()[0])):
        roles = ", ".join(f"`{quantity}_{unit}`" for unit in SIZES[quantity])
        message = f"`{cells.header}` has no unit. Map it in `columns` to one of {roles}, or `keep`."
        raise InputError("missing_unit", message, option="columns", column=cells.header)
