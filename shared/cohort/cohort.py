"""A checked table of children's measurements, and the views of it that the methods take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Literal, Self, TypeAlias, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cells import Cells, missing_value
from auxo.shared.cohort.columns.headers import IGNORE, MEANINGS, Meaning
from auxo.shared.cohort.measures import MEASURES, USUAL_MEASURES, Measure
from auxo.shared.cohort.options import Column as Column
from auxo.shared.cohort.options import DecimalMark
from auxo.shared.cohort.options import listed as listed
from auxo.shared.cohort.origins import Origins
from auxo.shared.cohort.units import BASE_UNITS, PARENTS_HEIGHTS, SIZES, Amount, convert
from auxo.shared.cohort.units import DAYS_PER_YEAR as DAYS_PER_YEAR
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import MISSING_ID, MISSING_MEASURE

Sex: TypeAlias = Literal["female", "male"]
SEXES: tuple[Sex, ...] = get_args(Sex)  # indexed by `male`
_WEIGHT_FOR_HEIGHT = "weight_for_height"


@dataclass(frozen=True)
class Pairs:
    """For each row of a long table, the rows of the height and the weight that go together."""

    height_row: Ints
    weight_row: Ints
    height_cm: Floats  # NaN where the row has no pair


@dataclass(frozen=True)
class Amounts:
    values: Floats  # NaN where there is none
    reasons: Reasons


@dataclass(frozen=True)
class Measurements:
    """One entry per measurement, in row order. A row with none has one entry, with a reason."""

    row: Ints  # from 0
    measure: Ints  # into the cohort's `measure_names`; -1 where there is none
    value: Floats  # cm, kg or kg/m²; NaN where it could not be read
    reasons: Reasons  # the row's reason, or else the cell's

    def take(self, items: Ints | Bools | slice) -> Self:
        columns = (self.row[items], self.measure[items], self.value[items])
        return type(self)(*columns, self.reasons.take(items))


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
    measure_names: tuple[str, ...] = USUAL_MEASURES
    origin: Origins = field(default_factory=Origins)
    marks: dict[str, Bools] = field(default_factory=dict)  # such as `lying`; absent if of no row
    pairs: Pairs | None = None  # None where a height goes only with the weight in its own row
    parents: dict[str, Amounts] = field(default_factory=dict)  # by `mother_height` and so on
    addresses: pa.Table | None = None  # FHIR references, as `subject` and `source`

    def __len__(self) -> int:
        return len(self.child)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """Those that have at least one entry, by name."""
        counts = np.bincount(self.measurements.measure + 1, minlength=len(self.measure_names) + 1)
        present = zip(self.measure_names, counts[1:], strict=True)
        return {name: Measure.named(name) for name, count in present if count}

    @property
    def lying(self) -> Bools:
        """For each row, whether its height, or the one paired with it, was measured lying down."""
        return self._mark("lying")

    @property
    def standing(self) -> Bools:
        return self._mark("standing")

    @property
    def oedema(self) -> Bools:
        return self._mark("oedema")

    @cached_property
    def derived_bmi(self) -> Bools:
        """For each row, whether it has a BMI that was worked out, and not recorded."""
        if "derived_bmi" in self.marks:
            return self.marks["derived_bmi"]
        height, weight, bmi = (self._amounts(name)[0] for name in ("height", "weight", "bmi"))
        with np.errstate(all="ignore"):  # a cohort stored without the mark
            derived: Bools = bmi == body_mass_index(height, weight)
        return derived

    @property
    def height_row(self) -> Ints:
        """For each row, the row of the height that its BMI or weight for height comes from."""
        return self.pairs.height_row if self.pairs else np.arange(len(self))

    @property
    def weight_row(self) -> Ints:
        return self.pairs.weight_row if self.pairs else np.arange(len(self))

    @cached_property
    def paired_height_cm(self) -> Floats:
        """For each row, the usable height at `height_row`, as it was measured; else NaN."""
        if self.pairs:
            return self.pairs.height_cm
        values, reasons = self._amounts("height")
        return np.where(reasons.ok, values, np.nan)

    def origins(self, rows: Ints) -> dict[str, pa.Array]:
        """The `file` and `line` columns of a table about these rows, counted from 0."""
        return self.origin.columns(rows)

    def where(self, row: int) -> str:
        """Such as "line 35 of clinic.csv", for a row counted from 0."""
        return self.origin.where(row)

    def subject_references(self) -> pa.Array:
        """For each row, the FHIR reference to its Patient; null without an id."""
        return self._references("subject", "Patient/", self.ids)

    def source_references(self) -> pa.Array:
        """For each row, the FHIR reference to its Observation; null without a `source_id`."""
        if "source_id" not in self.others.schema.names:
            return pa.nulls(len(self), pa.string())
        return self._references("source", "Observation/", self.labels("source_id"))

    def _references(self, name: str, prefix: str, ids: pa.Array) -> pa.Array:
        relative = pc.binary_join_element_wise(prefix, ids, "")
        if self.addresses is None:
            return relative
        return pc.coalesce(self.addresses[name].combine_chunks(), relative)

    def _mark(self, name: str) -> Bools:
        return self.marks[name] if name in self.marks else np.zeros(len(self), bool)

    def places_in(self, measures: Sequence[str]) -> Ints:
        """Each measurement's place among the names in `measures`, or -1."""
        places = [measures.index(name) if name in measures else -1 for name in self.measure_names]
        return np.array([*places, -1])[self.measurements.measure]

    def require_measure(self, name: str) -> None:
        if name == _WEIGHT_FOR_HEIGHT:
            self.require_measure("height")
            self.require_measure("weight")
        elif name not in self.measures and (name in MEASURES or not self.has_column(name)):
            message = f"The data has no {Measure.named(name).wording}."
            raise InputError(MISSING_MEASURE, f"{message} Its columns are: {listed(self.columns)}.")

    def has_column(self, name: str) -> bool:
        return name in self.others.schema.names or self._meaning(name) is not None

    def carrying(self, measures: Sequence[str]) -> Self:
        """With any numeric column among these, and weight for height, listed as measurements."""
        cohort = self
        for name in measures:
            if name == _WEIGHT_FOR_HEIGHT and name not in cohort.measure_names:
                cohort = cohort._with_weight_for_height()
            elif name not in (*MEASURES, *cohort.measure_names):
                cohort = cohort._with_column_as_measure(name)
        return cohort

    def _with_column_as_measure(self, name: str) -> Self:
        self.require_measure(name)
        values, against_cell = self.numbers(name)
        empty = [at for at, why in enumerate(against_cell.known) if why.code == "missing_value"]
        return self._with_measure(name, ~np.isin(against_cell.index, empty), values, against_cell)

    def _with_weight_for_height(self) -> Self:
        """A weight has an entry if a height was recorded with it, usable or not."""
        (weight, against_weight), (height, against_height) = map(
            self._amounts, ("weight", "height")
        )
        has_weight = ~np.isnan(weight) | ~against_weight.ok
        has_height = ~np.isnan(height) | ~against_height.ok | ~np.isnan(self.paired_height_cm)
        reasons = against_weight.merge(against_height.take(self.height_row))
        return self._with_measure(_WEIGHT_FOR_HEIGHT, has_weight & has_height, weight, reasons)

    def _with_measure(self, name: str, given: Bools, values: Floats, against_cell: Reasons) -> Self:
        old = self.measurements
        row = np.flatnonzero(given & (np.bincount(old.row, minlength=len(self)) > 0))
        old = old.take((old.measure >= 0) | ~given[old.row])
        both = Measurements(
            np.append(old.row, row),
            np.append(old.measure, np.full(len(row), len(self.measure_names))),
            np.append(old.value, values[row]),
            Reasons.stack([old.reasons, self.reasons.merge(against_cell).take(row)]),
        )
        ordered = both.take(both.row.argsort(kind="stable"))
        return replace(self, measurements=ordered, measure_names=(*self.measure_names, name))

    def only(self, rows: Bools) -> Self:
        """With only these rows' measurements, for a part of a job. Rows keep their numbers."""
        found = self.measurements
        return replace(self, measurements=found.take(np.flatnonzero(rows[found.row])))

    def of_children(self, first: int, stop: int) -> Self:
        return self.only((self.child >= first) & (self.child < stop))

    def against_unnamed(self) -> Reasons:
        """For each row, a reason if it has no id."""
        return Reasons.none(len(self)).add(np.asarray(self.ids.is_null()), MISSING_ID)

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
        if found and part == "position":
            return labels_at(("lying", "standing"), self.lying + 2 * self.standing - 1)
        if found and part == "oedema":
            return labels_at(("no", "yes"), self.oedema.astype(np.int64))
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
        if "bmi" in parts or _WEIGHT_FOR_HEIGHT in used:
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
        if quantity in self.parents:
            return self.parents[quantity].values, self.parents[quantity].reasons
        if quantity not in self.measure_names:
            values = self.age_years if quantity == "age" else self.gestation_weeks
            index = np.where(np.isnan(values), self.reasons.index, -1)
            return values, Reasons(index, self.reasons.known)
        found = self.measurements
        entries = np.flatnonzero(found.measure == self.measure_names.index(quantity))
        values, index = np.full(len(self), np.nan), np.full(len(self), -1)
        values[found.row[entries]] = found.value[entries]
        index[found.row[entries]] = found.reasons.index[entries]
        return values, Reasons(index, found.reasons.known)

    def _absent(self, name: str) -> InputError:
        columns = [c for c in self.columns if c.role != IGNORE and c.name != name]
        message = f"There is no column `{name}` to use. The columns are: {listed(columns)}."
        return InputError("missing_column", message, column=name)

    def excluded_measurements(self, entries: Ints, reasons: Reasons) -> pa.Table:
        """As `ExcludedRow`s, those of `entries` that have a reason, with what they held."""
        bad = np.flatnonzero(~reasons.ok)
        bad = bad[np.argsort(entries[bad], kind="stable")]
        found = self.measurements.take(entries[bad])
        held = {
            "sex": sex_labels(self.male[found.row]),
            "age_years": pa.array(self.age_years[found.row], from_pandas=True),
            "measure": labels_at(self.measure_names, found.measure),
            "value": pa.array(found.value, from_pandas=True),
        }
        listed = {"row": found.row + 1, "id": self.ids.take(found.row)}
        return pa.table(listed | reasons.take(bad).columns() | held | self.origins(found.row))


def body_mass_index(height_cm: Amount, weight_kg: Amount) -> Amount:
    return weight_kg / (height_cm / 100) ** 2


def sex_labels(male: Floats) -> pa.Array:
    return labels_at(SEXES, np.fmin(male, len(SEXES)).astype(np.int64))


def labels_at(names: tuple[str, ...], codes: Ints) -> pa.Array:
    """Small integer codes as text: null where the code is -1, or one past the last name."""
    return _with_null(names).take(pa.array(codes % (len(names) + 1)))


@cache
def _with_null(names: tuple[str, ...]) -> pa.Array:
    return pa.array([*names, None], pa.string())


def _serves(column: Column, parts: set[str]) -> bool:
    """Every job reads the columns with a role, but for those of other measures than its own."""
    found = MEANINGS.get(column.role or "")
    part = found.part.removesuffix("_unit") if found else None
    return part is not None and (part in parts or part not in (*MEASURES, *PARENTS_HEIGHTS))
