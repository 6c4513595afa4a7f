"""A fitted default chart, which holds no rows or ids, and the distribution that it gives.

A new patient's value follows an LMS distribution whose SD takes in the chart's own uncertainty.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from auxo.shared.charts.bayes.fit import Posterior
from auxo.shared.charts.bayes.knots import AGES, Placement
from auxo.shared.charts.bayes.monotone import never_falling, outermost_sds
from auxo.shared.charts.bayes.scale import Scale
from auxo.shared.charts.bayes.skew import MOST_SKEW
from auxo.shared.charts.extent import BAND_Z, Extent
from auxo.shared.charts.lmsz.candidates import MIN_OF_EACH_SEX
from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.references.lms import LMS
from auxo.shared.references.reference import Centiles, Coverage
from auxo.shared.references.table import LmsReference

STACK_CHARTS = 256  # evaluated at once
_DECIMALS = 3
_WIDEST_LOG_RATIO = -np.log(1 - 3.1 * MOST_SKEW) / MOST_SKEW  # of just beyond ±3 SD, per unit S
_SEXES_APART = 0.5  # in units of S, on average over the knots
_EARLY_BIRTHS = Notice(
    "early_births",
    "Some of this chart's infants have no recorded gestation and look as if they were born early. "
    "The chart allows for that, and so is for babies of known gestation or born at term.",
)


@published_as("BayesCurves", later=["own_skew"])
@dataclass(frozen=True)
class BayesCurves(Extent):
    """A chart of a group, or of one of its classes, as departures from the baseline.

    `knots` has a row each for the median's departure in units of the baseline's S, its standard
    error, the SD in those units, the standard error of its log, and the SD of a new patient.
    Its columns are 28 fixed ages for girls, and the same for boys.
    """

    few_children: ClassVar[int] = 10

    knots: Floats
    power_share: float  # of the baseline's L
    early_births: bool  # whether some infants of unknown gestation were taken as born early
    subgroup: str | None = None
    own_skew: float = 0.0  # added to L S at every age

    def children_behind(self, sex: Sex) -> int:
        """Both sexes, if they could be compared and nearly share their curves; or else this one."""
        own, apart = self.children[SEXES.index(sex)], self.knots[0, :AGES] - self.knots[0, AGES:]
        alone = own < MIN_OF_EACH_SEX or abs(apart.mean()) > _SEXES_APART
        return own if alone else self.all_children

    def coverage(self, baseline: LmsReference) -> list[Coverage]:
        return [replace(one, subgroup=self.subgroup) for one in super().coverage(baseline)]

    def caveats(self) -> list[Notice]:
        return [*super().caveats(), *[_EARLY_BIRTHS] * self.early_births]

    def centiles(
        self, baseline: LmsReference, sex: Sex, z: Floats, ages_years: Floats | None
    ) -> Centiles:
        ages = self.ages_drawn(baseline, sex) if ages_years is None else ages_years
        scale, male = Scale.of(baseline, self.measure), np.full(len(ages), 1.0 * SEXES.index(sex))
        chart, on_chart = np.zeros(len(ages), np.int64), scale.age_on_chart(male, ages)
        value, lower, upper = Stack.of(scale, [self]).centiles(chart, male, on_chart, z)
        notices = baseline.centiles(self.measure, sex, z[:1], on_chart).notices
        return Centiles(
            z, ages, value, (lower, upper), [*notices, *self.caveats_of_curves(on_chart)]
        )


@dataclass(frozen=True)
class Distribution:
    """A new patient's distribution at some ages, and how well the group's own is known there."""

    lms: LMS
    sd: Floats  # the group's, as a share of a new patient's
    median_error: Floats  # in a new patient's SD
    log_sd_error: Floats
    predictive_sd: Floats  # a new patient's, in units of the baseline's S

    def limits_of_centiles(self, z: Floats) -> tuple[Floats, Floats]:
        """The 95% limits of the group's true centile, as z on this distribution."""
        centre = z * self.sd
        return _limits(z, centre, np.hypot(self.median_error, centre * self.log_sd_error))

    def limits_of_scores(self, z: Floats) -> tuple[Floats, Floats]:
        """The 95% limits of the score that the group's true chart would give."""
        centre = z / self.sd
        error = np.hypot(self.median_error / self.sd, centre * self.log_sd_error)
        return _limits(z, centre, error)


def _limits(z: Floats, centre: Floats, error: Floats) -> tuple[Floats, Floats]:
    """The 95% limits about `centre`, widened if need be so that `z` lies between them."""
    return np.minimum(centre - BAND_Z * error, z), np.maximum(centre + BAND_Z * error, z)


@dataclass(frozen=True)
class Stack:
    """Up to a few hundred charts of one measure, evaluated together."""

    scale: Scale
    knots: Floats  # (5, charts, knots), as in `BayesCurves`
    power_share: Floats
    own_skew: Floats

    @classmethod
    def of(cls, scale: Scale, charts: Sequence[BayesCurves]) -> Self:
        knots = np.stack([chart.knots for chart in charts], axis=1)
        return cls(scale, knots, *np.array([(c.power_share, c.own_skew) for c in charts]).T)

    @classmethod
    def of_posterior(cls, scale: Scale, found: Posterior) -> Self:
        """Rounded as it is stored, so that a job's own points score as they will later."""
        sd = np.exp(found.log_sd.mean)
        predictive = np.sqrt(sd * sd * np.exp(2 * found.log_sd.variance) + found.departure.variance)
        errors = np.sqrt(found.limits_variance), np.sqrt(found.log_sd.variance)
        knots = np.array([found.departure.mean, errors[0], sd, errors[1], predictive])
        numbers = (knots, found.power_share, found.own_skew)
        return cls(scale, *(one.round(_DECIMALS) + 0.0 for one in numbers))

    def at(self, chart: Ints, male: Floats, age_years: Floats) -> Distribution:
        """For rows that each have their own chart. NaN where the baseline has no values."""
        placement, base = Placement.of(chart, male, age_years), self.scale.lms(male, age_years)
        departure, error, sd, log_sd_error, predictive = map(placement.read, self.knots)
        share = sd / predictive
        if self.scale.measure.skeletal:
            median, cv = np.where(
                np.isnan(base.median), np.nan, self._of_length(chart, male, age_years)
            )
            power, most = 1 + self.own_skew[chart] / cv, MOST_SKEW / cv
            # Or no length, however far out on the long side, would score beyond 1 / |L S|.
            skewed = self.own_skew[chart] != 0
            lms = LMS(np.clip(power, -most, np.maximum(most, 1)), median, cv, who_tails=skewed)
        else:
            # What is not known of the median is symmetric on the log scale, and dilutes the skew.
            power = base.power * self.power_share[chart] + self.own_skew[chart] / (base.cv * sd)
            lms = self._possible(power * np.square(share * share), base, departure, predictive)
        return Distribution(lms, share, error / predictive, log_sd_error, predictive)

    def centiles(self, chart: Ints, male: Floats, age_years: Floats, z: Floats) -> Floats:
        """(3, levels, rows): each centile, and its lower and upper 95% limit."""
        found, levels = self.at(chart, male, age_years), z[:, None]
        return np.array(
            [found.lms.value(one) for one in (levels, *found.limits_of_centiles(levels))]
        )

    def medians(
        self, chart: Ints, male: Floats, age_years: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The median, and the width of its 95% band in units of S and in the measure's unit."""
        found = self.at(chart, male, age_years)
        width, lms = 2 * BAND_Z * found.median_error, found.lms
        return lms.median, width * found.predictive_sd, width * lms.median * lms.cv

    def _possible(self, power: Floats, base: LMS, departure: Floats, sd: Floats) -> LMS:
        """No centile within ±3 SD leaves what a body can be."""
        median, cv = base.median * np.exp(base.cv * departure), base.cv * sd
        least, most = self.scale.measure.possible
        if least > 0:
            median = np.clip(median, 1.5 * least, most / 1.5)
            cv = np.minimum(
                cv, np.log(np.minimum(median / least, most / median)) / _WIDEST_LOG_RATIO
            )
        return LMS(np.clip(power, -MOST_SKEW / cv, MOST_SKEW / cv), median, cv)

    def _of_length(self, chart: Ints, male: Floats, age_years: Floats) -> Floats:
        """(2, rows): M and S, with every centile straight between the ages of the table."""
        found = np.full((2, len(chart)), np.nan)
        for sex, ages, table in self._tables:
            rows = np.flatnonzero(male == sex)
            place = np.interp(age_years[rows], ages, np.arange(len(ages)))
            before = np.minimum(place.astype(np.int64), len(ages) - 2)
            at = chart[rows] * len(ages) + before
            first, second = table.take(at, axis=1), table.take(at + 1, axis=1)
            median, sd = first + (place - before) * (second - first)
            found[:, rows] = median, sd / median
        return found

    @cached_property
    def _tables(self) -> list[tuple[int, Floats, Floats]]:
        """For each sex of the baseline: ages, and the median and SD there (2, charts × ages)."""
        return list(self._tabulated())

    def _tabulated(self) -> Iterator[tuple[int, Floats, Floats]]:
        (least, most), sds = self.scale.measure.possible, outermost_sds(self.own_skew)[:, None]
        for male, grid in enumerate(self.scale.grids):
            if len(grid.age_years):
                own = self.knots[[0, 1, 4], :, male * AGES : (male + 1) * AGES]
                departure, error, predictive = own @ grid.from_knots
                median = np.clip(grid.median * np.exp(grid.cv * departure), 1.1 * least, most / 1.1)
                room = np.minimum(median - max(least, 0), most - median) / sds
                sd = np.minimum(median * grid.cv * predictive, room)
                lying = median / grid.standing, sd / grid.standing
                table = never_falling(*lying, error * grid.cv, sds)
                yield male, grid.age_years, (table * grid.standing).reshape(2, -1)
