"""A checked table of children's measurements, and the views of it that the methods take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, TypeAlias, get_args

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cells import Cells, missing_value
from auxo.shared.cohort.headers import IGNORE, MEANINGS, Meaning
from auxo.shared.cohort.labels import labels_at
from auxo.shared.cohort.options import DecimalMark
from auxo.shared.cohort.units import BASE_UNITS, SIZES, convert
from auxo.shared.cohort.units import DAYS_PER_YEAR as DAYS_PER_YEAR
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.numerics.runs import Runs

Measure: TypeAlias = Literal["height", "weight", "bmi", "head_circumference"]
Sex: TypeAlias = Literal["female", "male"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
SEXES: tuple[Sex, ...] = get_args(Sex)  # indexed by `male`
UNITS: dict[Measure, str] = {measure: BASE_UNITS[measure] for measure in MEASURES}
_MOST_LISTED = 40


@dataclass(frozen=True)
class Column:
    """How one column of the file was understood.

    `role` is its name in the API, such as `height_cm`, or `ignore`; null if it was only kept.
    """

    name: str
    role: str | None
    unit: str | None = None


@dataclass(frozen=True)
class Measurements:
    """One entry per measurement, in row order. A row with none has one entry, with a reason."""

    row: Ints  # from 0
    measure: Ints  # into MEASURES; -1 where there is none
    value: Floats  # cm, kg or kg/m²; NaN where it could not be read
    reasons: Reasons  # the row's reason, or else the cell's


@dataclass(frozen=True)
class Series:
    """The usable values of one measure, sorted by child, age, sex and value.

    That order does not depend on the order of the file's rows.
    """

    entry: Ints  # into the cohort's measurements
    row: Ints  # into the cohort's rows, from 0
    child: Ints
    male: Floats
    age_years: Floats
    value: Floats

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def children(self) -> Runs:
        return Runs.of(self.child)

    def take(self, items: Ints | Bools | slice) -> Self:
        columns = (self.entry, self.row, self.child, self.male, self.age_years, self.value)
        return type(self)(*(column[items] for column in columns))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Cohort:
    """Arrays have one entry per data row."""

    ids: pa.Array  # text; null where there is none
    child: Ints  # the id's rank in sorted order; a row without an id is its own child
    male: Floats  # 1, 0, or NaN
    age_years: Floats  # since birth, not corrected; NaN where unknown
    gestation_weeks: Floats  # NaN where not given
    reasons: Reasons  # against the whole row: its sex, age or gestation
    measurements: Measurements
    others: pa.Table  # as text: the dates (ISO) and `source_id`, and each column with no role
    columns: list[Column]
    notices: list[Notice]
    sha256: str
    decimal_mark: DecimalMark | None = None  # of the numbers in `others`

    def __len__(self) -> int:
        return len(self.child)

    @property
    def measures(self) -> list[Measure]:
        """The measures that have at least one entry."""
        counts = np.bincount(self.measurements.measure + 1, minlength=len(MEASURES) + 1)
        return [measure for measure, count in zip(MEASURES, counts[1:], strict=True) if count]

    def require_ids(self, purpose: str) -> None:
        if self.ids.null_count == len(self):
            message = f"{purpose} needs an `id` column, to tell which rows are the same child."
            raise InputError("missing_column", message, column="id")

    def numbers(self, name: str) -> tuple[Floats, Reasons]:
        """A column's number for each row, in the unit that `name` states. NaN has a reason.

        `name` is the column's header, or its name in the API in any unit, such as `weight_lb`.
        """
        found = self._meaning(name)
        if found is None or found.part not in SIZES:
            return Cells(name, self.labels(name), self.decimal_mark).numbers()
        values, reasons = self._amounts(found.part)
        reasons = reasons.add(np.isnan(values), missing_value(name))
        values = np.where(reasons.ok, values, np.nan)
        return convert(values, found.part, BASE_UNITS[found.part], found.unit), reasons

    def labels(self, name: str) -> pa.Array:
        """A column's text for each row; null where it is empty. `name` is as for `numbers`."""
        found = self._meaning(name)
        part = found.part if found else name
        if found and part == "id":
            return self.ids
        if found and part == "sex":
            return sex_labels(self.male)
        if found and part in SIZES:
            values, reasons = self.numbers(name)
            return pa.array(values.round(9), mask=~reasons.ok).cast(pa.string())
        if part not in self.others.schema.names:
            raise self._absent(name)
        return self.others[part].combine_chunks()

    def unused(self, used: set[str]) -> list[str]:
        """Headers of the columns that a job left alone, given the measures and names it read."""
        parts = {MEANINGS[name].part for name in used if name in MEANINGS}
        parts |= {
            MEANINGS[c.role].part for c in self.columns if c.name in used and c.role in MEANINGS
        }
        if "bmi" in parts:
            parts |= {"height", "weight"}
        return [c.name for c in self.columns if c.name not in used and not _serves(c, parts)]

    def _meaning(self, name: str) -> Meaning | None:
        """None for a column that was only kept, or is not there."""
        roles = {column.name: column.role for column in self.columns}
        if name in roles and not (name in ("id", "sex") and name in roles.values()):
            return MEANINGS.get(roles[name] or "")
        found = MEANINGS.get(name)
        parts = {MEANINGS[role].part for role in roles.values() if role in MEANINGS}
        if found and (found.part in ("age", *parts) or found.part in self.measures):
            return found
        return None

    def _amounts(self, quantity: str) -> tuple[Floats, Reasons]:
        if quantity not in MEASURES:
            values = self.age_years if quantity == "age" else self.gestation_weeks
            index = np.where(np.isnan(values), self.reasons.index, -1)
            return values, Reasons(index, self.reasons.known)
        found = self.measurements
        entries = np.flatnonzero(found.measure == MEASURES.index(quantity))
        values, index = np.full(len(self), np.nan), np.full(len(self), -1)
        values[found.row[entries]] = found.value[entries]
        index[found.row[entries]] = found.reasons.index[entries]
        return values, Reasons(index, found.reasons.known)

    def _absent(self, name: str) -> InputError:
        columns = [c for c in self.columns if c.role != IGNORE and c.name != name]
        message = f"There is no column `{name}` to use. The columns are: {listed(columns)}."
        return InputError("missing_column", message, column=name)

    def series(self, measure: Measure) -> Series:
        found = self.measurements
        entry = np.flatnonzero((found.measure == MEASURES.index(measure)) & found.reasons.ok)
        row = found.row[entry]
        series = Series(
            entry, row, self.child[row], self.male[row], self.age_years[row], found.value[entry]
        )
        keys = (series.value, series.male, series.age_years)
        has_ids = self.ids.null_count < len(self)
        return series.take(np.lexsort((*keys, series.child) if has_ids else keys))

    def excluded(self, rows: Ints, reasons: Reasons) -> pa.Table:
        """As `ExcludedRow`s, those of `rows` (from 0) that have a reason."""
        bad = np.flatnonzero(~reasons.ok)
        bad = bad[np.argsort(rows[bad], kind="stable")]
        listed = {"row": rows[bad] + 1, "id": self.ids.take(rows[bad])}
        return pa.table(listed | reasons.take(bad).columns())


def sex_labels(male: Floats) -> pa.Array:
    return labels_at(SEXES, np.fmin(male, len(SEXES)).astype(np.int64))


def listed(columns: list[Column]) -> str:
    """The headers, for a message."""
    names = ", ".join(f"`{column.name}`" for column in columns[:_MOST_LISTED])
    return f"{names} and {len(columns) - _MOST_LISTED} more" if columns[_MOST_LISTED:] else names


def _serves(column: Column, parts: set[str]) -> bool:
    """Every job reads the columns with a role, but for those of other measures than its own."""
    found = MEANINGS.get(column.role or "")
    part = found.part.removesuffix("_unit") if found else None
    return part is not None and (part in parts or part not in MEASURES)
