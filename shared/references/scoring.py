"""A cohort's scores against any reference, with the rules that surround the arithmetic.

A reference's own `score` takes values and ages as they are. This module chooses the measures,
applies the position, oedema and gestation rules, and adds the flags.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, Cohort, Measurements
from auxo.shared.cohort.measures import MEASURES, USUAL_MEASURES, Measure
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import MISSING_MEASURE
from auxo.shared.references.baseline import population_of
from auxo.shared.references.conventions import (
    STANDING_FROM_YEARS,
    WEIGHT_FOR_HEIGHT,
    as_tabulated,
    position_shift_cm,
)
from auxo.shared.references.flags import DOUBTFUL_Z, implausible, step_flags
from auxo.shared.references.gestation import (
    PRETERM_WEEKS,
    TERM_WEEKS,
    Gestation,
    corrected_age,
)
from auxo.shared.references.lms import LMS
from auxo.shared.references.reference import Description, Reference, Scores
from auxo.shared.references.table import POSITIONS, LmsReference, WeightForHeight

_BLOCK = 250_000  # measurements scored at once, which bounds the memory for temporaries
_ALL = slice(None)
_MISSING_AGE = "missing_age"


@dataclass(frozen=True)
class Scoring:
    """`groups` and `subgroups` have an item for each row. A norm takes none of the rules."""

    reference: Reference
    data: Cohort
    groups: pa.Array | None = None
    subgroups: pa.Array | None = None
    asked_measures: Sequence[str] | None = None
    asked_rule: Gestation | None = None
    _tabulated: dict[Gestation, Cohort] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def description(self) -> Description:
        return self.reference.describe()

    @property
    def rule(self) -> Gestation:
        return self.asked_rule or self.description.gestation or "never"

    @property
    def is_norm(self) -> bool:
        return self.description.gestation is None

    @cached_property
    def measures(self) -> list[str]:
        """By default the usual four, and any other that the data and the reference both hold."""
        if self.asked_measures is not None:
            return list(self.asked_measures)
        held = dict.fromkeys(entry.measure for entry in self.description.coverage)
        others = (name for name in held if name not in (*USUAL_MEASURES, WEIGHT_FOR_HEIGHT))
        return [*USUAL_MEASURES, *filter(self._has, others)]

    @cached_property
    def cohort(self) -> Cohort:
        """With every wanted measure among its measurements."""
        cohort = self.data.carrying(self.measures)
        return _in_whole_days(cohort) if self._table and self._table.name == "who" else cohort

    def scores(self) -> Scores:
        """All at once, in row order."""
        return self._block(_ALL)

    def blocks(self) -> Iterator[Scores]:
        """The same scores, a bounded number at a time."""
        return map(self._block, self._parts(_BLOCK))

    def bare_blocks(self) -> Iterator[Scores]:
        """Small blocks without the flags, to find out quickly whether anything has a score."""
        if self.is_norm:
            return self.blocks()
        found = self._measurements(self.rule)
        return (self._score(found.take(part), self.rule) for part in self._parts(_BLOCK // 16))

    def _parts(self, size: int) -> list[slice]:
        count = 0 if self.is_norm else len(self._measurements(self.rule).row)
        return [slice(at, at + size) for at in range(0, count, size)] if count > size else [_ALL]

    @property
    def _table(self) -> LmsReference | None:
        return self.reference if isinstance(self.reference, LmsReference) else None

    def _has(self, measure: str) -> bool:
        is_known = measure in MEASURES
        return measure in self.data.measures if is_known else self.data.has_column(measure)

    @cached_property
    def entries(self) -> Ints | slice:
        """The measurements that get a score or a reason: the wanted, and one of any other row."""
        cohort, found = self.cohort, self.cohort.measurements
        if cohort.measures.keys() <= set(self.measures):
            return _ALL
        wanted = (cohort.places_in(self.measures) >= 0) | (found.measure < 0)
        has_wanted = np.bincount(found.row[wanted], minlength=len(cohort)) > 0
        stands_in = ~has_wanted[found.row] & (np.diff(found.row, prepend=-1) > 0)
        return np.flatnonzero(wanted | stands_in)

    def _measurements(self, rule: Gestation) -> Measurements:
        return self._as_scored(rule).measurements

    def _as_scored(self, rule: Gestation) -> Cohort:
        """The cohort that the reference is given, so that it scores the entries by `rule`."""
        if rule not in self._tabulated:
            table = population_of(self.reference)
            standing_from = table.standing_from_years if table else STANDING_FROM_YEARS
            cohort = as_tabulated(self.cohort, rule, standing_from)
            if not isinstance(self.entries, slice):
                cohort = _with_entries(cohort, self.entries, self.measures)
            is_own = rule == self.description.gestation
            self._tabulated[rule] = cohort if is_own else _with_ages_corrected(cohort, rule)
        return self._tabulated[rule]

    def _block(self, part: slice) -> Scores:
        if self.is_norm:
            return self.reference.score(self.data, self.groups)
        found = self._measurements(self.rule)
        if part != _ALL:
            found = found.take(part)
        scores = self._score(found, self.rule)
        measured = self._measured_values[part]
        assumed = np.isnan(self.cohort.gestation_weeks[found.row]) & (self.rule != "never")
        raised = self._position_adjusted(found, measured, scores)
        raised |= {name: where[part] for name, where in self._steps.items()}
        flags = {
            **scores.flags,
            "gestation_assumed": assumed,
            **{name: where & scores.reasons.ok for name, where in raised.items()},
            **self._implausible(found, scores),
        }
        uncorrected_z = scores.z if assumed.all() else self._uncorrected(part, scores)
        extras = {"uncorrected_z": uncorrected_z, **scores.extras}
        extras |= self._percent_of_p95(found, scores)
        return replace(scores, value=measured, flags=flags, extras=extras)

    def _position_adjusted(
        self, found: Measurements, measured: Floats, scores: Scores
    ) -> dict[str, Bools]:
        if self.cohort.marks.keys().isdisjoint(POSITIONS):
            return {}
        moved = found.value != measured
        if "for_height_cm" in scores.extras:
            moved_cm = scores.extras["for_height_cm"] - self._paired_height_cm[found.row]
            moved |= np.abs(moved_cm) > 0
        return {"position_adjusted": moved}

    @cached_property
    def _measured_values(self) -> Floats:
        return self.cohort.measurements.value[self.entries]

    def _score(self, found: Measurements, rule: Gestation) -> Scores:
        cohort = self._as_scored(rule)
        if found is not cohort.measurements:
            cohort = replace(cohort, measurements=found)
        scores = self.reference.score(cohort, self.groups, self.subgroups)
        if WEIGHT_FOR_HEIGHT in self.measures and self._table and self._table.weight_for_height:
            return self._with_weight_for_height(self._table.weight_for_height, cohort, scores)
        return scores

    def _with_weight_for_height(
        self, table: WeightForHeight, part: Cohort, scores: Scores
    ) -> Scores:
        """The reference has scored these entries by age, and found no curve."""
        found, own = part.measurements, part.places_in([WEIGHT_FOR_HEIGHT]) == 0
        male = part.male[found.row]
        age_years = self._ages_by_height(table, found.row, scores.corrected_age_years)
        height_cm = np.where(own, self._height_cm(table, found.row, age_years), np.nan)
        z = table.lms(male, age_years, height_cm).z(found.value)
        # The lack of an age hides any other fault of the weight.
        lightest, heaviest = MEASURES["weight"].possible
        is_sound = (found.value >= lightest) & (found.value <= heaviest) & ~part.oedema[found.row]
        needs_no_age = found.reasons.has(_MISSING_AGE) & is_sound & np.isfinite(z)
        faults = replace(found.reasons, index=np.where(needs_no_age, -1, found.reasons.index))
        why = table.explain(faults, male, age_years, height_cm, z)
        index = np.where(own, -1, scores.reasons.index)
        reasons = Reasons(index, scores.reasons.known).merge(
            Reasons(np.where(own, why.index, -1), why.known)
        )
        z = np.where(reasons.ok, np.where(own, z, scores.z), np.nan)
        return replace(scores, z=z, reasons=reasons, extras={"for_height_cm": height_cm})

    @cached_property
    def _paired_height_cm(self) -> Floats:
        """For each row, the height that goes with its weight, even if the row has no age."""
        heights, found = self.cohort.paired_height_cm.copy(), self.cohort.measurements
        ageless = found.reasons.has(_MISSING_AGE) & (self.cohort.places_in(["height"]) == 0)
        heights[found.row[ageless]] = found.value[ageless]
        return heights

    def _ages_by_height(self, table: WeightForHeight, row: Ints, age_years: Floats) -> Floats:
        position = self.cohort.lying[row], self.cohort.standing[row]
        heights = self._paired_height_cm[row]
        return table.ages_to_score_at(age_years, heights, *position)

    def _height_cm(self, table: WeightForHeight, row: Ints, age_years: Floats) -> Floats:
        """The height paired with each of these rows, in the position of the table for its age."""
        lying = np.zeros(len(self.cohort), bool)
        lying[row] = table.lies_at(age_years)
        return self._paired_height_cm[row] + position_shift_cm(self.cohort, lying)[row]

    def _uncorrected(self, part: slice, scores: Scores) -> Floats:
        """The scores at the age since birth. Only those at another age are made again."""
        correction_years = scores.corrected_age_years - self.cohort.age_years[scores.row]
        at = np.flatnonzero(np.abs(correction_years) > 0)
        if not len(at):
            return scores.z
        z = scores.z.copy()
        z[at] = self._score(self._measurements("never").take(part).take(at), "never").z
        return z

    def _implausible(self, found: Measurements, scores: Scores) -> dict[str, Bools]:
        """Only the built-in references have a published rule."""
        table, (doubtful,) = self._table, (np.abs(scores.z) > DOUBTFUL_Z).nonzero()
        if not (table and table.name and len(doubtful)):
            return {}
        raised = np.zeros(len(scores.z), bool)
        for place in np.unique(found.measure[doubtful]).tolist():
            measure = self.cohort.measure_names[place]
            at = doubtful[found.measure[doubtful] == place]
            lms, age_years = self._lms(table, measure, scores, at), scores.corrected_age_years[at]
            raised[at] = implausible(table.name, measure, age_years, found.value[at], lms)
        return {"implausible": raised}

    def _percent_of_p95(self, found: Measurements, scores: Scores) -> dict[str, Floats]:
        """BMI as a percentage of the 95th centile, on a table with the CDC's extended BMI."""
        if not (self._table and self._table.has_extended_bmi):
            return {}
        is_bmi = found.measure == self.cohort.measure_names.index("bmi")
        percent, at = np.full(len(scores.z), np.nan), np.flatnonzero(is_bmi & scores.reasons.ok)
        percent[at] = 100 * found.value[at] / self._lms(self._table, "bmi", scores, at).p95
        return {"percent_of_p95": percent}

    def _lms(self, table: LmsReference, measure: str, scores: Scores, at: Ints) -> LMS:
        male, age_years = self.cohort.male[scores.row[at]], scores.corrected_age_years[at]
        if measure == WEIGHT_FOR_HEIGHT and table.weight_for_height:
            age_years = self._ages_by_height(table.weight_for_height, scores.row[at], age_years)
            return table.weight_for_height.lms(male, age_years, scores.extras["for_height_cm"][at])
        return table.lms(measure, male, age_years)

    @cached_property
    def _steps(self) -> dict[str, Bools]:
        table = population_of(self.reference)
        return step_flags(self.cohort, self._measurements(self.rule), self.rule, table)


def _with_entries(cohort: Cohort, entries: Ints, measures: Sequence[str]) -> Cohort:
    """Only these measurements. One that stands in for a row with no wanted measure says so."""
    cohort = replace(cohort, measurements=(found := cohort.measurements.take(entries)))
    lacking = " or ".join(Measure.named(name).wording for name in measures)
    absent = Notice(MISSING_MEASURE, f"The row has no {lacking}.")
    unwanted = (cohort.places_in(measures) < 0) & (found.measure >= 0)
    reasons = Reasons.none(len(entries)).add(unwanted, absent).merge(found.reasons)
    return replace(cohort, measurements=replace(found, reasons=reasons))


def _with_ages_corrected(cohort: Cohort, rule: Gestation) -> Cohort:
    """Ages and gestations that give `rule`'s corrected age under any reference's own rule.

    A baby born at term and not yet due becomes a newborn of that gestation, so that a table which
    starts at birth still scores it.
    """
    age_years = corrected_age(cohort.age_years, cohort.gestation_weeks, rule)
    early_years = np.where(
        (cohort.gestation_weeks >= PRETERM_WEEKS) & (age_years < 0), age_years, 0
    )
    weeks = TERM_WEEKS + early_years * (DAYS_PER_YEAR / 7)
    return replace(cohort, age_years=age_years - early_years, gestation_weeks=weeks)


def _in_whole_days(cohort: Cohort) -> Cohort:
    """As the WHO's software does, a survey's ages in decimal months are rounded to the day.

    A table that has only whole and half months gives nominal ages, which stay as they are.
    """
    if not any(column.role == "age_months" for column in cohort.columns):
        return cohort
    halves = 24 * cohort.age_years
    if not (np.abs(halves - halves.round()) > 1e-6).any():
        return cohort
    return replace(
        cohort, age_years=np.floor(cohort.age_years * DAYS_PER_YEAR + 0.5) / DAYS_PER_YEAR
    )
