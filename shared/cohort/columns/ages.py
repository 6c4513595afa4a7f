"""Age, from a column of ages or from two dates, and gestation at birth."""

import re
from dataclasses import replace

import numpy as np

from auxo.shared.cohort.cells import UNREADABLE, unreadable_number
from auxo.shared.cohort.columns.children import ChildIndex
from auxo.shared.cohort.columns.dates import Days, read_dates
from auxo.shared.cohort.columns.quantities import (
    MappedTable,
    QuantityColumn,
    are_whole,
    merge,
    read_quantity,
)
from auxo.shared.cohort.units import DAYS_PER_YEAR, convert, unit_named
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice

OLDEST_YEARS = 120
CHILDHOOD_YEARS = 10  # a gestation recorded later may be of the patient's own pregnancy
STEP_YEARS = {unit: convert(1.0, "age", unit) for unit in ("years", "months", "weeks")}
_MISSING = Notice("missing_age", "The row has no age, and lacks a birth date or a date.")
_NEGATIVE = Notice("negative_age", "The age is negative. Give age since birth, not corrected age.")
_TOO_OLD = Notice("impossible_age", f"The age is over {OLDEST_YEARS} years.")
_BEFORE_BIRTH = Notice("date_before_birth", "The date is before the date of birth.")
_TWO_BIRTHS = Notice("conflicting_birth_date", "This id has more than one date of birth.")
GESTATION_WEEKS = (20, 46)
_CONFLICTING = Notice("conflicting_gestation", "This id's gestations are over a week apart.")
_IMPOSSIBLE = Notice(
    "impossible_gestation",
    "Gestation must be 20 to 46 weeks. `gestation_days` is 0 to 6 beside `gestation_weeks`, "
    "and alone is the total, of at least 140.",
)
_BAD_ELSEWHERE = Notice(_IMPOSSIBLE.code, "This id's gestation, on another row, cannot be used.")


def read_visit_dates(table: MappedTable) -> dict[str, Days]:
    """`birth_date` and `date`, if given. Ambiguous ones are a fault only where ages need them."""
    parts = [part for part in ("birth_date", "date") if part in table.parts]
    if not parts:
        return {}
    try:
        days = read_dates([table[part] for part in parts], table.options.date_order)
    except InputError as error:
        if "age" not in table.parts or "birth_date" in parts or table.options.date_order:
            table.faults.append(error)
        else:
            table.notices.append(Notice(error.code, f"The dates were not read. {error.message}"))
        return {}
    return dict(zip(parts, days, strict=True))


def read_age(
    table: MappedTable, dates: dict[str, Days], children: ChildIndex, at_birth: Bools | None
) -> QuantityColumn:
    """In years. `at_birth` marks the rows whose value is of the birth, whenever it was recorded."""
    columns = read_quantity(table, "age")
    if "birth_date" in dates:
        columns.insert(0, _between_dates(table, dates, children))
    age = _with_completed_units(table, merge(table, "age", columns))
    if at_birth is not None:
        age = replace(age, values=np.where(at_birth, 0, age.values))
    if np.count_nonzero((age.values >= 0) & (age.values <= OLDEST_YEARS)) == table.rows:
        return age
    age = age.within(0, np.inf, _NEGATIVE).within(0, OLDEST_YEARS, _TOO_OLD)
    return age.with_reason(np.isnan(age.values), _MISSING)


def whole_steps(table: MappedTable, age: QuantityColumn, completed: bool = False) -> Floats | None:
    """For each row whose age is a whole number of weeks, months or years, that unit in years.

    It is 0 for an age in days, from dates, or from a column with fractions; None if all are such.
    With `completed`, only the columns that are said to hold completed units count. Without it,
    only the others do.
    """
    steps, columns = None, age.merged_from or (age,)
    for at, column in enumerate(columns):
        is_said = table.options.ages == "completed" or "completed" in column.header.lower()
        if is_said == completed and (own := _steps_in(table, column)) is not None:
            gives = np.all([column.values >= 0, *(np.isnan(c.values) for c in columns[:at])], 0)
            steps = np.where(gives, own, 0 if steps is None else steps)
    return steps if steps is not None and steps.any() else None


def _steps_in(table: MappedTable, column: QuantityColumn) -> Floats | float | None:
    if column.unit == "days" or not column.header:
        return None
    if next(each.unit for each in table.parts["age"] if each.name == column.header):
        units = ("years", "months") if column.is_sum and column.unit == "years" else (column.unit,)
        steps = (STEP_YEARS[unit] for unit in units)
        return next((step for step in steps if _are_multiples(column.values, step)), None)
    texts, codes = (table.get("age_unit") or table.cells[column.header]).distinct()
    named = (unit_named(_last_word(text), "age") for text in texts)
    own: Floats = np.array([STEP_YEARS.get(unit or "", 0) for unit in named])[codes]
    return own if _are_multiples(column.values / own, 1) else None


def _last_word(text: str) -> str:
    """The smallest unit of an age such as `2y 3m`."""
    words = re.findall(r"[^\W\d]+", text.lower().removesuffix("old").removesuffix("o."))
    return words[-1] if words else ""


def _are_multiples(years: Floats, step: float) -> bool:
    return all(are_whole(some[np.isfinite(some)] / step) for some in (years[:100], years))


def _with_completed_units(table: MappedTable, age: QuantityColumn) -> QuantityColumn:
    """A child of 3 completed months is on average 3.5 months old."""
    if table.options.ages == "exact":
        return age
    if (steps := whole_steps(table, age, completed=True)) is not None:
        return replace(age, values=age.values + steps / 2)
    if table.options.ages and age.unit != "days" and np.isfinite(age.values).any():
        message = f"`ages` is `completed`, but `{age.header}` holds fractions."
        table.faults.append(InputError("invalid_option", message, option="ages", column=age.header))
    return age


def _between_dates(
    table: MappedTable, dates: dict[str, Days], children: ChildIndex
) -> QuantityColumn:
    born, seen = dates["birth_date"].number, dates["date"].number
    if table["birth_date"].raw.null_count:
        born = children.given_once(born, np.isnan(born), table)
    years, reasons = (seen - born) / DAYS_PER_YEAR, table.no_reasons
    if np.count_nonzero((years >= 0) & (years < np.inf)) < table.rows:
        for part, days in dates.items():
            message = f"`{table[part].header}` cannot be read as a full date."
            reasons = reasons.add(np.isinf(days.number), Notice("unreadable_date", message))
        years = np.where(reasons.ok, years, UNREADABLE)
        reasons = reasons.add(years < 0, _BEFORE_BIRTH)
        born = np.where(np.isinf(born), np.nan, born)
    reasons = children.conflicting(born, 0, reasons, _TWO_BIRTHS)
    return QuantityColumn(table["date"].header, "age", "days", years, reasons)


def read_gestation(
    table: MappedTable, children: ChildIndex, in_rows: list[QuantityColumn]
) -> QuantityColumn:
    """In weeks. A row without one takes its child's. `in_rows` are those of a long table."""
    if "gestation" not in table.parts and not in_rows:
        return table.unknown("gestation")
    column = _gestation(table, in_rows).within(*GESTATION_WEEKS, _IMPOSSIBLE)
    weeks, usable = column.values, column.usable
    reasons = children.conflicting(usable, 1, column.reasons, _CONFLICTING)
    if np.count_nonzero(absent := np.isnan(weeks)):
        weeks = np.where(absent, children.least(usable), weeks)
        if column.reasons.known:
            reasons = reasons.add(np.isnan(weeks) & children.any(~absent), _BAD_ELSEWHERE)
    return QuantityColumn(column.header, "gestation", "weeks", weeks, reasons)


def _gestation(table: MappedTable, in_rows: list[QuantityColumn]) -> QuantityColumn:
    weeks, days = list(in_rows), list[QuantityColumn]()
    for column in table.parts.get("gestation", ()):
        with table.noting_faults():
            values = table.cells[column.name].amounts("gestation", column.unit or "weeks")
            if column.unit is None:
                values = np.where(values >= 7 * GESTATION_WEEKS[0], values / 7, values)
            read = QuantityColumn(column.name, "gestation", "weeks", values, table.no_reasons)
            (days if column.unit == "days" else weeks).append(read)
    if weeks and days:
        return _weeks_and_days(merge(table, "gestation", weeks), merge(table, "gestation", days))
    return merge(table, "gestation", weeks or days)


def _weeks_and_days(weeks: QuantityColumn, days: QuantityColumn) -> QuantityColumn:
    """Beside weeks, the days are the remainder, or else a total that agrees with them."""
    given, extra = weeks.values, days.values
    total = np.where((extra > 0) & (extra < 1), np.floor(given) + extra, extra)
    total = np.where(np.isnan(extra) | (extra == 0) | np.isinf(given), given, total)
    total = np.where(np.isnan(given), extra, total)
    reasons = weeks.reasons.merge(days.reasons).add(np.isinf(extra), unreadable_number(days.header))
    reasons = reasons.add(np.abs(total - given) >= 1, _IMPOSSIBLE)
    return replace(weeks, values=total, reasons=reasons)
