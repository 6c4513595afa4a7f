"""Target height from the parents, and adult height from the child's own growth and the parents.

The target is the conditional one of Hermanussen and Cole (2003): the parents' mean z, shrunk by
0.72 for assortative mating and regression to the mean, within 1.6 SD either way.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.special import ndtr, ndtri

from auxo.shared.assessment.child_charts import ChildChart, ChildCharts
from auxo.shared.cohort.cohort import SEXES
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import AGE_NOT_COVERED
from auxo.shared.references.curves import covered
from auxo.shared.references.table import LmsReference
from auxo.shared.standards.findings import Finding, age
from auxo.shared.standards.growth_scan import two_sided
from auxo.shared.standards.tracked_values import TrackedValues
from auxo.shared.tracking import HEIGHT, Points, Yardstick
from auxo.shared.tracking.yardstick import chart_variance

ADULT_YEARS = 20.0
PARENT_COLUMNS = ("mother_height_cm", "father_height_cm")  # in the order of SEXES
_R_PARENTS, _R_OFFSPRING = 0.27, 0.57  # between parents, and of their mean with the child
_R_ONE_PARENT = _R_OFFSPRING * np.sqrt((1 + _R_PARENTS) / 2)
_MOST_PARENT_Z = 8  # beyond this, the RCPCH's calculator also takes a parent's height for an error
# A table whose adults are this near the UK's is of a population, and not of a disorder.
_POPULATION_Z = 1.5
_LEAST_CHART_YEARS = 16  # a chart that reaches this age tells adult height well enough
_TARGET_WEIGHT, _BELOW_TARGET_SHARE = 0.15, 0.75  # beside the height's own tests, which weigh 1
_GIVEN_EVERY_YEARS, _PUBERTY_FROM_YEARS = 0.5, 8
_ESTIMATE_AND_LIMITS_Z = ndtri(np.array([[0.5], [0.025], [0.975]]))
_NO_PARENTS = Notice("missing_parent_height", "It needs the heights of both parents.")
_ODD_PARENT = Notice("implausible", "A parent's height is not one that an adult can have.")
_NO_ADULTS = Notice(AGE_NOT_COVERED, "The child's chart does not give heights up to adulthood.")


@dataclass(frozen=True)
class Families:
    """Of b children. A z here is on the heights of adults of the child's own chart and sex."""

    children: Ints  # (b,) sorted
    adults: Points  # (b,) each child at adult age
    chart_error: Floats  # (b,) of its chart's median there
    parents_z: Floats  # (2, b) the mother's and the father's, NaN if not given, inf if unusable
    chart_reasons: Reasons  # why the chart has no adult heights

    @classmethod
    def of(cls, children: Ints, male: Floats, parents_cm: Floats, charts: ChildCharts) -> Self:
        sex, chart = np.nan_to_num(male), charts.of_child[children]
        same = np.ones(len(children))
        adults = charts.place(children, HEIGHT * chart, sex, ADULT_YEARS * same, np.nan * same)
        tops = np.array([_oldest_years(one) for one in charts.charts])[chart, sex.astype(int)]
        scales = np.array([_parents_scale(one) for one in charts.charts])
        median, sd = scales[chart].transpose(1, 2, 0)
        reasons = Reasons.none(len(children)).add(
            (tops < _LEAST_CHART_YEARS) | np.isnan(male), _NO_ADULTS
        )
        return cls(
            children,
            adults,
            charts.median_error(children, adults),
            (parents_cm - median) / sd,
            reasons,
        )

    def target_height(self) -> pa.Array:
        """A `HeightEstimate` for each child."""
        reasons = Reasons.none(len(self.children))
        reasons = reasons.add(np.fmax(*np.abs(self.parents_z)) > _MOST_PARENT_Z, _ODD_PARENT)
        reasons = reasons.add(np.isnan(self._target_z), _NO_PARENTS)
        reach = np.sqrt(1 - _R_OFFSPRING**2 + self.chart_error**2) * _ESTIMATE_AND_LIMITS_Z
        heights = np.exp(self.adults.log_median) * (1 + self.adults.cv * (self._target_z + reach))
        return _estimates(heights, reasons.merge(self.chart_reasons))

    def adult_height(self, values: TrackedValues, against: Reasons) -> pa.Array:
        """A `HeightEstimate` for each child that has no reason `against` it.

        The child's heights give a Normal for its adult score. The parents' z is then one more
        observation of that score, and updates it by a Kalman step. A fitted chart's own error
        between now and then widens the interval.
        """
        heights = values.take((values.points.measure == HEIGHT) & np.isfinite(values.z))
        at = np.searchsorted(self.children, heights.child[heights.latest])
        mean, variance = heights.predict(_informative(heights), self.adults.take(at))
        parents, r = (one[at] for one in self._parents)
        gain = r * variance / (r**2 * variance + 1 - r**2)
        mean, variance = mean + gain * (parents - r * mean), variance * (1 - gain * r)
        latest, adults = heights.points.take(heights.latest), self.adults.take(at)
        errors = (heights.chart_error[heights.latest], self.chart_error[at])
        variance += chart_variance(errors, (latest.age_years, adults.age_years))
        predicted = adults.value(mean + np.sqrt(variance) * _ESTIMATE_AND_LIMITS_Z)
        least = heights.value[heights.latest] * np.exp(
            latest.cv * np.sqrt(heights.noise_variance[heights.latest]) * _ESTIMATE_AND_LIMITS_Z
        )  # nobody ends shorter than they are now
        estimates = np.full((3, len(self.children)), np.nan)
        estimates[:, at] = np.maximum(predicted, least)
        return _estimates(estimates, against.merge(self.chart_reasons))

    def test(self, values: TrackedValues) -> tuple[Floats, Floats]:
        """Each series' evidence of being far from the parents' target, and its expected z.

        Both are zero but for the heights of a child with a target.
        """
        if np.isnan(self._target_z).all():
            return np.zeros(len(values.latest)), np.zeros(len(values.latest))
        expected, sd = self._expected_z(values)
        gap = (values.z[values.latest] - expected) / sd
        low, high = two_sided(ndtr(gap), ndtr(-gap), _BELOW_TARGET_SHARE)
        return np.where(np.isnan(gap), 0, _TARGET_WEIGHT * (low + high)), np.nan_to_num(expected)

    def describe_gap(self, values: TrackedValues, at: int) -> Finding:
        target_z = self._target_z[np.searchsorted(self.children, values.child[at])]
        side = "below" if values.z[at] < target_z else "above"
        message = (
            f"Height is far {side} what the parents' heights suggest: {values.z[at]:+z.1f} SD at "
            f"{age(values.points.since_birth_years[at])}, against a target of {target_z:+z.1f} SD."
        )
        return Finding("far_from_target", "height", message, [int(values.row[at]) + 1])

    def _expected_z(self, values: TrackedValues) -> tuple[Floats, Floats]:
        """The mean and SD of each series' latest z given the parents; NaN but for heights.

        A young child's height tells less of its adult height, and so less of its parents'.
        """
        latest = values.latest
        at = np.searchsorted(self.children, values.child[latest])
        known = (values.points.measure[latest] == HEIGHT) & np.isfinite(self._target_z[at])
        (mean, sd), latest, at = np.full((2, len(latest)), np.nan), latest[known], at[known]
        adult, as_earlier = values.model.vectors(self.adults.take(at))
        heights = values.take(latest)
        r = np.vecdot(adult, heights.vectors[1])
        r /= np.sqrt(np.vecdot(adult, as_earlier) * heights.variance)
        mean[known], sd[known] = r * self._target_z[at], np.sqrt(1 - (r * _R_OFFSPRING) ** 2)
        return mean, sd

    @cached_property
    def _parents(self) -> tuple[Floats, Floats]:
        """The believable parents' mean z over its SD, and its correlation with the child's z."""
        usable = np.abs(self.parents_z) <= _MOST_PARENT_Z
        count = usable.sum(axis=0)
        sd = np.array([1, 1, np.sqrt(2 * (1 + _R_PARENTS))])[count]
        r = np.array([0, _R_ONE_PARENT, _R_OFFSPRING])[count]
        return np.where(usable, self.parents_z, 0).sum(axis=0) / sd, r

    @cached_property
    def _target_z(self) -> Floats:
        parents, r = self._parents
        return np.where(r == _R_OFFSPRING, r * parents, np.nan)


def _informative(heights: TrackedValues) -> Bools:
    """The last height of each half year: the two most recent, and all that show puberty's course.

    In children left out of the model, earlier ones made predictions no better.
    """
    series, ages = heights.series, heights.points.age_years
    period = np.floor((ages[heights.latest][series.index] - ages) / _GIVEN_EVERY_YEARS)
    last = np.diff(period, append=np.nan) != 0
    last[heights.latest] = True
    counted = np.cumsum(last)
    recent = counted[heights.latest][series.index] - counted < 2
    return np.asarray(last & (recent | (ages > _PUBERTY_FROM_YEARS)))


def _oldest_years(chart: ChildChart) -> list[float]:
    """The last age of its heights, for each sex."""
    spans = covered(chart.reference, chart.group, chart.subgroup) if chart.reference else []
    return [
        max((c.max_age_years for c in spans if (c.measure, c.sex) == ("height", sex)), default=0)
        for sex in SEXES
    ]


def _parents_scale(chart: ChildChart) -> Floats:
    """The median and the SD of women's and men's heights, (2, 2).

    The parents of a child with a disorder do not have it, so they are set against UK-WHO.
    """
    uk, own = (
        one.place(HEIGHT, np.array([0.0, 1.0]), np.array(ADULT_YEARS))
        for one in (Yardstick.of(), chart.yardstick)
    )
    near = np.abs(own.log_median - uk.log_median) < _POPULATION_Z * uk.cv
    adults = own if isinstance(chart.reference, LmsReference) and near.all() else uk
    return np.exp(adults.log_median) * np.array([np.ones(len(SEXES)), adults.cv])


def _estimates(heights: Floats, reasons: Reasons) -> pa.Array:
    names = ("value", "lower", "upper")
    columns = {
        name: pa.array(one, mask=~reasons.ok) for name, one in zip(names, heights, strict=True)
    }
    columns |= reasons.columns()
    return pa.StructArray.from_arrays(list(columns.values()), list(columns))
