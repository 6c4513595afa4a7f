"""The scale on which growth is tracked: a reference with no steps, at every age.

A tracking score is log(value / M) / S. It is close to the z-score within ±2 SD, and unlike the
z-score it does not level off in severe obesity. Age is always corrected for gestation, so the end
of a reference's own correction is not mistaken for growth.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import ndtri

from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import NotFoundError
from auxo.shared.references.baseline import bridged
from auxo.shared.references.builtin import builtin
from auxo.shared.references.gestation import corrected_age
from auxo.shared.references.reference import Centiles, GrowthReference
from auxo.shared.references.segments import BEFORE_JOIN_YEARS, LmsCurve, Segment
from auxo.shared.references.table import LmsReference

TRACKED = ("height", "weight", "bmi", "head_circumference")
HEIGHT, WEIGHT, BMI, HEAD = range(len(TRACKED))

_BASE = "uk-who"  # the only built-in reference that spans preterm birth to adulthood
_NEWBORN_YEARS = 0.04  # before this, references differ in how they treat the loss after birth
_ORIGIN_YEARS, _LAST_YEARS, _GRID_SIZE = -0.6, 23.0, 2048
_LOG_AGES = np.linspace(np.log(0.25), np.log(_LAST_YEARS - _ORIGIN_YEARS), _GRID_SIZE)
_AGES_YEARS = np.exp(_LOG_AGES) + _ORIGIN_YEARS  # from 22 weeks of gestation
_Z = np.array([-1.0, 0, 1])
# The length scale of a fitted chart's error, in log(age + 0.35): as from 5 to 14 years.
_ERROR_OFFSET_YEARS, _ERROR_LOG_AGE = 0.35, 1.0


@dataclass(frozen=True)
class Points:
    """Where measurements lie. The arrays share one shape, whose last axis is within a child."""

    measure: Ints  # into TRACKED
    male: Floats
    age_years: Floats  # corrected for gestation
    since_birth_years: Floats
    log_median: Floats
    cv: Floats

    def score(self, value: Floats) -> Floats:
        """The tracking score of a value in cm, kg or kg/m²."""
        return (np.log(value) - self.log_median) / self.cv

    def value(self, score: Floats) -> Floats:
        """The inverse of `score`."""
        return np.exp(self.log_median + self.cv * score)

    def take(self, items: Ints | Bools | slice) -> Self:
        """The points at `items`. An index of shape (children, visits) gives a batch."""
        return type(self)(*(column[items] for column in vars(self).values()))


@dataclass(frozen=True)
class Yardstick:
    """A reference's log M and S on a fine grid of ages, with its joins bridged.

    Beyond the reference's ages it runs parallel to UK-WHO, and adults keep their last size. A
    measure or sex that the reference lacks is UK-WHO's.
    """

    curves: Floats  # (3, measures, sexes, ages) log M, S, and the standard error of log M

    @classmethod
    def of(
        cls,
        reference: GrowthReference | None = None,
        group: str | None = None,
        subgroup: str | None = None,
    ) -> "Yardstick":
        """UK-WHO's by default. A built-in reference's is made once."""
        if reference is None:
            return _builtin_yardstick(_BASE)
        if isinstance(reference, LmsReference) and reference.name:
            return _builtin_yardstick(reference.name)
        return _yardstick(reference, group, subgroup)

    def place(
        self,
        measure: Ints | int,
        male: Floats | float,
        age_years: Floats,
        gestation_weeks: Floats | float = np.nan,
    ) -> Points:
        """The points at these ages since birth. An unknown gestation counts as 40 weeks."""
        index, sex, since_birth, weeks = np.broadcast_arrays(
            measure, male, age_years, gestation_weeks
        )
        age = corrected_age(since_birth, weeks, "always")
        log_median, cv = _interpolated(self.curves[:2], index, sex, age)
        return Points(index, sex, age, since_birth, log_median, cv)

    def median_error(self, points: Points) -> Floats:
        """The standard error of a fitted chart's median, as a tracking score. A table has none."""
        [error] = _interpolated(self.curves[2:], points.measure, points.male, points.age_years)
        return np.asarray(error / points.cv)


def chart_variance(errors: Sequence[Floats], ages_years: Sequence[Floats]) -> Floats:
    """What a chart's own error adds to a change between two ages, from its `median_error` at each.

    The error is taken as smooth in log age, with a Matérn 3/2 correlation.
    """
    young, old = (np.log(np.maximum(ages, 0) + _ERROR_OFFSET_YEARS) for ages in ages_years)
    lag = np.sqrt(3) * np.abs(old - young) / _ERROR_LOG_AGE
    first, second = errors
    return np.asarray(first**2 + second**2 - 2 * first * second * (1 + lag) * np.exp(-lag))


def _interpolated(curves: Floats, measure: Ints, male: Floats, age_years: Floats) -> Floats:
    log_age = np.log(np.clip(age_years, _AGES_YEARS[0], _LAST_YEARS) - _ORIGIN_YEARS)
    position = (log_age - _LOG_AGES[0]) / (_LOG_AGES[1] - _LOG_AGES[0])
    below = np.minimum(position.astype(np.int64), _GRID_SIZE - 2)
    cell = (measure * len(SEXES) + male.astype(np.int64)) * _GRID_SIZE + below
    table = curves.reshape(len(curves), -1)
    lower, upper = table.take(cell, axis=1), table.take(cell + 1, axis=1)
    return np.asarray(lower + (position - below) * (upper - lower))


@cache
def _builtin_yardstick(name: str) -> Yardstick:
    return _yardstick(builtin(name), None, None)


def _yardstick(reference: GrowthReference, group: str | None, subgroup: str | None) -> Yardstick:
    is_base = reference is builtin(_BASE)
    curves = np.zeros((3, len(TRACKED), len(SEXES), _GRID_SIZE))
    if not is_base:
        curves += _builtin_yardstick(_BASE).curves
    for measure, male in np.ndindex(len(TRACKED), len(SEXES)):
        try:
            centiles = reference.centiles(TRACKED[measure], SEXES[male], _Z, None, group, subgroup)
        except NotFoundError:
            continue
        own = np.array([*_bridged_curve(centiles, SEXES[male]), _median_error(centiles)])
        known = np.isfinite(own).all(axis=0) & (is_base | (_AGES_YEARS > _NEWBORN_YEARS))
        if known.any():
            for curve, values in zip(curves[:, measure, male], own, strict=True):
                curve += np.interp(_AGES_YEARS, _AGES_YEARS[known], (values - curve)[known])
    return Yardstick(curves)


def _median_error(centiles: Centiles) -> Floats:
    """The standard error of log M on the grid, from the width of the median's 95% band."""
    if centiles.bands is None:
        return np.zeros(_GRID_SIZE)
    lower, upper = (band[1] for band in centiles.bands)
    error = np.nan_to_num(np.log(upper / lower)) / (2 * ndtri(0.975))
    return np.asarray(np.interp(_AGES_YEARS, centiles.age_years, error))


def _bridged_curve(centiles: Centiles, sex: Sex) -> Floats:
    """log M and S on the grid, NaN where there are none. S is read from the ±1 SD curves."""
    known = np.isfinite(centiles.value).all(axis=0)
    ages, (low, median, high) = centiles.age_years[known], centiles.value[:, known]
    lms = np.array([np.zeros_like(ages), median, np.log(high / low) / 2])
    joins = np.flatnonzero(np.diff(ages) < 2 * BEFORE_JOIN_YEARS) + 1
    ages[joins - 1] = ages[joins]
    stretches = zip(np.split(ages, joins), np.split(lms, joins, axis=1), strict=True)
    segments = [Segment(*stretch) for stretch in stretches if len(stretch[0]) > 1]
    if not segments:
        return np.full((2, _GRID_SIZE), np.nan)
    table = bridged(LmsReference([LmsCurve(TRACKED[HEIGHT], sex, segments)], "always", "", ""))
    smooth = table.lms(TRACKED[HEIGHT], SEXES.index(sex), _AGES_YEARS)
    return np.array([np.log(smooth.median), smooth.cv])
