"""The reference that turns one measure into z-scores and back, and a cohort's values on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from auxo.shared.cleaning import Judgement, judge
from auxo.shared.cohort.cohort import SEXES, Cohort
from auxo.shared.cohort.observations import Observations
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import AGE_NOT_COVERED, SEX_NOT_COVERED
from auxo.shared.references.baseline import Baseline
from auxo.shared.references.lms import LMS
from auxo.shared.references.table import LmsReference
from auxo.shared.standards.age_grid import within
from auxo.shared.standards.interpolation import GridDesign
from auxo.shared.standards.options import ERROR_RANGE
from auxo.shared.tracking import Yardstick

# The technical error of one measurement: in cm, and as a share of the value.
_DEFAULT_ERRORS: dict[str, tuple[float, float]] = {
    "height": (0.5, 0),
    "head_circumference": (0.3, 0),
    "bmi": (0, 0.03),
    "weight": (0, 0.02),
}
_OTHER_ERROR_SD = 0.15  # of the reference's SD: the four errors above are 0.1 to 0.25 of theirs
_ROUGH_WITHIN_ERRORS, _MISFITS = 4, ("implausible", "unconfirmed")
_NO_Z = Notice("no_z_score", "The reference gives this value no finite z-score.")
_NO_AGE = Notice(AGE_NOT_COVERED, "The standard's reference does not cover this age.")
_NO_SEX = Notice(SEX_NOT_COVERED, "The standard's reference does not cover this sex.")
_BAD_ERROR = Notice(
    "invalid_measurement_error",
    "The measurement's error must be a number from {} to {}.".format(*ERROR_RANGE),
)


@published_as("StandardScale")
@dataclass(frozen=True)
class StandardScale:
    """A measure, its reference and its error. A null error is the measure's default."""

    measure: str
    baseline: Baseline
    measurement_error: float | None = None

    @cached_property
    def _bridged(self) -> LmsReference:
        return replace(self.baseline, bridge=True).reference

    def lms(self, male: Floats | float, age_years: Floats) -> LMS:
        return self.baseline.reference.lms(self.measure, male, age_years)

    def covers(self, male: float, age_years: Floats) -> Bools:
        return np.isfinite(self.lms(male, age_years).median)

    def error(self, value: Floats, lms: LMS) -> Floats:
        """The SD of a measurement of each value, whose age has that L, M and S."""
        if self.measurement_error is not None:
            return np.full_like(value, self.measurement_error)
        if self.measure not in _DEFAULT_ERRORS:
            return _OTHER_ERROR_SD * lms.median * lms.cv
        absolute, relative = _DEFAULT_ERRORS[self.measure]
        return absolute + relative * value

    def median_z_error(self, lms: LMS) -> Floats:
        """The SD of a measurement of a child of median size, in z."""
        return _z_error(lms, lms.median, self.error(lms.median, lms))

    def join_offsets(self, male: float, grid_years: Floats, age_years: Floats) -> Floats:
        """How far a join in the reference bends z off the line between two ages of the grid.

        A child who grows smoothly through four years on UK-WHO jumps in z on that birthday, and
        does not drift there from three. The offsets are zero at the grid's ages.
        """
        ages = np.concatenate([grid_years, age_years])
        smooth_child = self.lms(male, ages).z(self._bridged.lms(self.measure, male, ages).median)
        on_grid, between = np.split(smooth_child, [len(grid_years)])
        return between - np.interp(age_years, grid_years, on_grid)


@dataclass(frozen=True)
class ScoredValues:
    """Observations of one measure, each with its z-score and its error."""

    observations: Observations
    corrected_age_years: Floats
    error: Floats  # the SD of the value
    z: Floats
    z_sd: Floats  # the same error, in z

    @classmethod
    def of(cls, cohort: Cohort, scale: StandardScale, error_column: str | None) -> Self:
        stated, unusable = _stated_errors(cohort, error_column)
        against = cohort.against_unnamed().add(unusable, _BAD_ERROR)
        found = Observations.of(cohort, [scale.measure], against=against, ties=[stated])
        reference = scale.baseline.reference
        age_years = reference.corrected_age(found.age_years, found.gestation_weeks)
        lms, stated = scale.lms(found.male, age_years), stated[found.row]
        error = np.where(np.isnan(stated), scale.error(found.value, lms), stated)
        scored = cls(found, age_years, error, lms.z(found.value), _z_error(lms, found.value, error))
        has_sex = np.array([reference.curve(scale.measure, sex) is not None for sex in SEXES])
        reasons = Reasons.none(len(found)).add(~has_sex[found.male.astype(int)], _NO_SEX)
        reasons = reasons.add(np.isnan(lms.median), _NO_AGE).add(~(scored.z_sd > 0), _NO_Z)
        return scored.without_any(reasons)

    def __len__(self) -> int:
        return len(self.z)

    def take(self, items: Ints | Bools | slice) -> Self:
        arrays = (self.corrected_age_years, self.error, self.z, self.z_sd)
        return type(self)(self.observations.take(items), *(array[items] for array in arrays))

    def without(self, where: Bools, reason: Notice) -> Self:
        return self.without_any(Reasons.none(len(self)).add(where, reason))

    def without_any(self, reasons: Reasons) -> Self:
        return replace(self.take(reasons.ok), observations=self.observations.without_any(reasons))

    def inside(self, male: float, grid_years: Floats) -> Self:
        """Without that sex's values at other ages than the grid's."""
        span = f"{grid_years[0]:.3g} to {grid_years[-1]:.3g} years"
        reason = Notice(AGE_NOT_COVERED, f"The standard covers corrected ages of {span}.")
        outside = ~within(grid_years, self.corrected_age_years)
        return self.without((self.observations.male == male) & outside, reason)

    def design(self, male: float, scale: StandardScale, grid_years: Floats) -> GridDesign:
        """For values of one sex."""
        ages = self.corrected_age_years
        z = self.z - scale.join_offsets(male, grid_years, ages)
        return GridDesign(grid_years, self.observations.child, ages, z, self.z_sd**2)


def judge_on(scale: StandardScale, cohort: Cohort, error_column: str | None) -> Judgement:
    """Cleaning's judgement on the standard's reference, with the caller's own errors allowed for.

    A value that is said to be rough is not wrong for being rough, and gets little weight anyway.
    """
    cohort = cohort.carrying([scale.measure])
    judgement = judge(cohort, yardsticks=[Yardstick.of(scale.baseline.reference)])
    found, reasons = cohort.measurements, judgement.reasons
    stated = _stated_errors(cohort, error_column)[0][found.row]
    errors = np.where(np.isnan(stated), scale.measurement_error or np.nan, stated)
    rough = np.abs(found.value - judgement.expected) < _ROUGH_WITHIN_ERRORS * errors
    rough &= reasons.has(*_MISFITS) & (cohort.places_in([scale.measure]) == 0)
    return replace(judgement, reasons=Reasons(np.where(rough, -1, reasons.index), reasons.known))


def _stated_errors(cohort: Cohort, column: str | None) -> tuple[Floats, Bools]:
    """Each row's own error, NaN where it states none, and whether what it states is unusable."""
    if column is None:
        return np.full(len(cohort), np.nan), np.zeros(len(cohort), bool)
    errors = cohort.numbers(column)[0]
    given = np.asarray(cohort.labels(column).is_valid())
    return errors, given & ~((errors >= ERROR_RANGE[0]) & (errors <= ERROR_RANGE[1]))


def _z_error(lms: LMS, value: Floats, error: Floats) -> Floats:
    """An error in the measure's units as one in z, by the slope of z at `value`."""
    nudge = 1e-6 * value
    return error * (lms.z(value + nudge) - lms.z(value)) / nudge
