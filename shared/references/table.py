"""A growth reference that is a table of L, M and S by measure, sex and age."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, SEXES, Cohort, Sex, labels_at
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import AGE_NOT_COVERED, MEASURE_NOT_COVERED
from auxo.shared.references.conventions import STANDING_FROM_YEARS, WEIGHT_FOR_HEIGHT, lies_at
from auxo.shared.references.gestation import PRETERM_WEEKS, TERM_WEEKS, Gestation, corrected_age
from auxo.shared.references.lms import LMS
from auxo.shared.references.reference import Centiles, Coverage, Description, Scores
from auxo.shared.references.segments import PARAMETERS, LmsCurve, Lookup

_CHUNK = 8_192  # values scored at once: their polynomials stay in the processor's cache
POSITIONS = ("lying", "standing")
_NOTABLE_STEP_Z = 0.25  # a smaller step at a join is within the noise of two measurements
_EARLIEST_TERM_YEARS = -21 / DAYS_PER_YEAR
_STANDING_FROM_CM = 87  # where the WHO's anthro changes table, given neither age nor position
_NO_HEIGHT = Notice("missing_value", "No usable height goes with this weight.")
_NO_SCORE = Notice("no_z_score", "The reference gives this value no finite z-score.")


@published_as("WeightForHeight")
@dataclass(frozen=True)
class WeightForHeight:
    """Weight by length until `standing_from_years`, and by height from then to `until_years`.

    Each curve's `measure` is its position, `lying` or `standing`, and it runs along cm for years.
    """

    curves: list[LmsCurve]
    standing_from_years: float
    until_years: float

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup.of(self.curves)

    def lies_at(self, age_years: Floats) -> Bools:
        return lies_at(age_years, self.standing_from_years)

    def ages_to_score_at(
        self, age_years: Floats, height_cm: Floats, lying: Bools, standing: Bools
    ) -> Floats:
        """A child of unknown age gets the first age of the table for its position, or height."""
        lies = lying | ((height_cm < _STANDING_FROM_CM) & ~standing)
        lying_from, standing_from = (self.ages_years(position)[0] for position in POSITIONS)
        stands = ~lies & (standing_from < self.until_years)
        return np.where(np.isnan(age_years), np.where(stands, standing_from, lying_from), age_years)

    def holds(self, position: str, age_years: Floats) -> Bools:
        """Whether the curves of that position are the ones for each age."""
        in_position: Bools = self.lies_at(age_years) == (position == POSITIONS[0])
        return in_position & (age_years < self.until_years)

    def lms(self, male: Floats | float, age_years: Floats, height_cm: Floats) -> LMS:
        """The height is in the position for that age."""
        lying, standing = map(self._lookup.place, POSITIONS)
        place = np.where(self.lies_at(age_years), lying, standing)
        return self._lookup(np.where(age_years < self.until_years, place, -1), male, height_cm)

    def ages_years(self, position: str) -> tuple[float, float]:
        change = min(max(self.standing_from_years, 0), self.until_years)
        return (0, change) if position == POSITIONS[0] else (change, self.until_years)

    def coverage(self) -> list[Coverage]:
        return [
            Coverage(
                WEIGHT_FOR_HEIGHT,
                curve.sex,
                *self.ages_years(curve.measure),
                min_height_cm=curve.start,
                max_height_cm=curve.end,
            )
            for curve in self.curves
        ]

    def explain(
        self, reasons: Reasons, male: Floats, age_years: Floats, height_cm: Floats, z: Floats
    ) -> Reasons:
        """`reasons`, and one for each other item that has no finite z."""
        late = f"The reference has weight for height only until {self.until_years:g} years."
        reasons = reasons.add(age_years >= self.until_years, Notice(AGE_NOT_COVERED, late))
        reasons = reasons.add(np.isnan(height_cm), _NO_HEIGHT)
        for curve in self.curves:
            own = (male == SEXES.index(curve.sex)) & self.holds(curve.measure, age_years)
            span = f"At this age, weight for height spans {curve.start:g} to {curve.end:g} cm."
            reasons = reasons.add(own & ~np.isfinite(z), Notice("height_not_covered", span))
        absent = "The reference has no weight for height for a child of this sex and age."
        return reasons.add(~np.isfinite(z), Notice(MEASURE_NOT_COVERED, absent))


@published_as("LmsReference")
@dataclass(frozen=True)
class LmsReference:
    """Ages are corrected ones, and `male` is 1 or 0. `name` is set only on a built-in as it is."""

    curves: list[LmsCurve]
    gestation: Gestation
    source: str
    terms: str
    name: str | None = None
    weight_for_height: WeightForHeight | None = None
    standing_from_years: float = STANDING_FROM_YEARS  # it holds lengths before this age
    notices: list[Notice] = field(default_factory=list)  # on how an uploaded table was read

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup.of(self.curves)

    def curve(self, measure: str, sex: Sex) -> LmsCurve | None:
        return next((c for c in self.curves if (c.measure, c.sex) == (measure, sex)), None)

    def only(self, measures: Collection[str]) -> Self:
        curves = [curve for curve in self.curves if curve.measure in measures]
        by_height = self.weight_for_height if WEIGHT_FOR_HEIGHT in measures else None
        return replace(self, curves=curves, name=None, weight_for_height=by_height)

    @cached_property
    def joins(self) -> dict[str, list[float]]:
        """By measure, the ages at which the median of either sex takes a notable step."""
        found: dict[str, set[float]] = {}
        for curve in self.curves:
            for place, (_, log_median, _) in curve.joins():
                later = curve.segments[place]
                if abs(log_median) / later.lms[2, 0] > _NOTABLE_STEP_Z:
                    found.setdefault(curve.measure, set()).add(later.start)
        return {measure: sorted(ages) for measure, ages in found.items()}

    @cached_property
    def has_extended_bmi(self) -> bool:
        bmi = (segment for c in self.curves if c.measure == "bmi" for segment in c.segments)
        return any(len(segment.lms) == PARAMETERS.index("sigma") + 1 for segment in bmi)

    def corrected_age(
        self, age_years: Floats, gestation_weeks: Floats, place: Ints | int = -1
    ) -> Floats:
        """On a table that starts at birth, a baby born at term is never younger than that.

        `place` is each item's measure in the look-up. By default the earliest measure counts.
        """
        age = corrected_age(age_years, gestation_weeks, self.gestation)
        if self.gestation != "always" or not (age < 0).any():
            return age
        is_term = (gestation_weeks >= PRETERM_WEEKS) & (age_years >= 0)
        return np.where(is_term, np.maximum(age, self._birth_years[place]), age)

    @cached_property
    def _birth_years(self) -> Floats:
        """Each measure's first age, or -inf if that is not at birth; then the earliest's."""
        starts = [
            min(c.start for c in self.curves if c.measure == m) for m in self._lookup.measures
        ]
        first = np.array([*starts, min(starts, default=np.inf)])
        return np.where((first > _EARLIEST_TERM_YEARS) & (first <= 0), first, -np.inf)

    def lms(self, measure: str, male: Floats | float, age_years: Floats) -> LMS:
        """L, M and S, whose `z` and `value` convert both ways. NaN outside the table."""
        return self._lookup(self._lookup.place(measure), male, age_years)

    def describe(self) -> Description:
        return self._description

    @cached_property
    def _description(self) -> Description:
        coverage = [Coverage(c.measure, c.sex, c.start, c.end) for c in self.curves]
        coverage += self.weight_for_height.coverage() if self.weight_for_height else []
        return Description(self.source, self.terms, coverage, gestation=self.gestation)

    def groups(self) -> Mapping[str | None, int]:
        return {}

    def score(
        self, cohort: Cohort, groups: pa.Array | None = None, subgroups: pa.Array | None = None
    ) -> Scores:
        """One score for each of the cohort's measurements, in their order."""
        found = cohort.measurements
        male, gestation_weeks = cohort.male[found.row], cohort.gestation_weeks[found.row]
        place = cohort.places_in(self._lookup.measures)
        age_years = self.corrected_age(cohort.age_years[found.row], gestation_weeks, place)
        z = self._z(place, male, age_years, found.value)
        reasons = found.reasons
        if reasons.known or not np.isfinite(z).all():
            reasons = self._explain(cohort, place, male, age_years, z)
            z[~reasons.ok] = np.nan
        flags = {"gestation_assumed": np.isnan(gestation_weeks) & (self.gestation != "never")}
        names = labels_at(cohort.measure_names, found.measure)
        return Scores(found.row, names, found.value, age_years, z, reasons, flags)

    def centiles(
        self,
        measure: str,
        sex: Sex,
        z: Floats,
        ages_years: Floats | None = None,
        group: str | None = None,
        subgroup: str | None = None,
    ) -> Centiles:
        curve = self.curve(measure, sex)
        if curve is None:
            absent = _not_covered(measure, sex, None)
            raise NotFoundError(absent.code, absent.message)
        ages = curve.grid() if ages_years is None else ages_years
        lms = self.lms(measure, SEXES.index(sex), ages)
        notices = [_not_covered(measure, sex, curve)] if np.isnan(lms.median).any() else []
        return Centiles(z, ages, lms.value(z[:, None]), notices=notices)

    def _z(self, measure: Ints, male: Floats, age_years: Floats, value: Floats) -> Floats:
        z = np.empty(len(value))
        for start in range(0, len(z), _CHUNK):
            part = slice(start, start + _CHUNK)
            z[part] = self._lookup(measure[part], male[part], age_years[part]).z(value[part])
        return z

    def _explain(
        self, cohort: Cohort, place: Ints, male: Floats, age_years: Floats, z: Floats
    ) -> Reasons:
        """The measurements' own reasons, and one for each other that has no finite z."""
        found = cohort.measurements
        lost = np.flatnonzero(found.reasons.ok & ~np.isfinite(z))
        if not len(lost):
            return found.reasons
        gaps = [_not_covered(m, s, self.curve(m, s)) for m in cohort.measure_names for s in SEXES]
        outside = np.isnan(self._lookup(place[lost], male[lost], age_years[lost]).median)
        index = np.full(len(z), -1)
        index[lost] = np.where(outside, 2 * found.measure[lost] + male[lost], len(gaps))
        return found.reasons.merge(Reasons(index, (*gaps, _NO_SCORE)))


def _first_age(years: float) -> str:
    weeks = round(years * DAYS_PER_YEAR / 7)
    if weeks < 0:
        return f"{TERM_WEEKS + weeks} weeks of gestation"
    return "term" if weeks == 0 else f"{weeks} weeks" if years < 0.5 else f"{years:.3g}"


def _not_covered(measure: str, sex: Sex, curve: LmsCurve | None) -> Notice:
    what = f"{Measure.named(measure).wording} for {sex}s"
    if curve is None:
        return Notice(MEASURE_NOT_COVERED, f"The reference has no {what}.")
    ages = f"{_first_age(curve.start)} to {curve.end:.4g} years of corrected age"
    return Notice(AGE_NOT_COVERED, f"The reference has no {what} at this age: it spans {ages}.")
