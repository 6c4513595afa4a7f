"""A checked table of children's measurements, and the views of it that the methods take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, TypeAlias, get_args

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cells import Cells
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.numerics.runs import Runs

Measure: TypeAlias = Literal["height", "weight", "bmi", "head_circumference"]
Sex: TypeAlias = Literal["female", "male"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
SEXES: tuple[Sex, ...] = get_args(Sex)  # indexed by `male`
UNITS: dict[Measure, str] = dict(zip(MEASURES, ("cm", "kg", "kg/m²", "cm"), strict=True))
DAYS_PER_YEAR = 365.25


@dataclass(frozen=True)
class Column:
    """How one column of the file was understood. `role` is null for one that was only kept."""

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
    others: pa.Table  # as text: `date` (ISO) and `source_id` if known, and each column with no role
    columns: list[Column]
    notices: list[Notice]
    sha256: str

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
        """A column's number for each row, in the unit that `name` states; NaN has a reason."""
        if name in self.others.column_names:
            return Cells(name, self.labels(name)).numbers()
        measure = name.removesuffix("_cm").removesuffix("_kg")
        ages = {"age_years": 1, "age_months": 12, "age_days": DAYS_PER_YEAR}
        if name in ages:
            values = self.age_years * ages[name]
        elif measure in self.measures:
            values, series = np.full(len(self), np.nan), self.series(measure)
            values[series.row] = series.value
        else:
            self.labels(name)
        missing = Notice("missing_value", f"`{name}` is empty.")
        return values, Reasons.none(len(self)).add(np.isnan(values), missing)

    def labels(self, name: str) -> pa.Array:
        """A column's text for each row; null where it is empty."""
        if name == "id":
            return self.ids
        if name == "sex":
            return pa.array(SEXES).take(pa.array(self.male, from_pandas=True).cast(pa.int8()))
        if name not in self.others.column_names:
            listed = ", ".join(column.name for column in self.columns)
            message = f"There is no column `{name}`. The columns are: {listed}."
            raise InputError("missing_column", message, column=name)
        return self.others[name].combine_chunks()

    def unused(self, used: set[str]) -> list[str]:
        """Headers of the columns that a job left alone, given the measures and names it read."""
        return [c.name for c in self.columns if c.role is None and c.name not in used]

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
