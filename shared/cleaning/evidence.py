"""All that is known of each value before it is compared with the child's others."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auxo.shared.cleaning import mistakes
from auxo.shared.cleaning.trends import (
    child_noise,
    group_course,
    group_noise,
    group_spread,
    likeliest_gestation,
    run_in_pounds,
    series_medians,
)
from auxo.shared.cohort.cohort import DAYS_PER_YEAR
from auxo.shared.cohort.observations import HALF_A_DAY_YEARS, Observations
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.runs import Runs
from auxo.shared.tracking import (
    HEAD,
    HEIGHT,
    TRACKED,
    WEIGHT,
    Points,
    TrackingModel,
    Yardstick,
    age_noise_variance,
    rounding_steps,
)

_USUAL_SCORE = 1.5  # a child beyond this is taken to be less tied to the reference's course
_FAR_RATIO = np.log([1.25, 1.7, 1.7, 1.25])  # from the child's median, by measure
_JUMP = 1.2  # times that, from one value to the next
_ISOLATED_LOG_AGE = 1.5  # as from birth to 21 months, or from 3 to 15 years
# Ages, and the share of its isolation that a value keeps if its day has both a height and a weight:
# a newborn's length and weight predict each other closely.
_PARTED_BY_AGE = (0, 2), (0.25, 1)
_SOON_YEARS, _UNSEEN_GROWTH_SD, _UNSEEN_HEAD_GROWTH_SD = 0.1, 0.06, 0.2
_DAILY_YEARS, _GROWN_YEARS = 3.5 / DAYS_PER_YEAR, 18  # a weekend is no break in daily values
_EARLIEST_GROWN_YEARS, _COARSE_CM = (
    (12, 14),
    0.3,
)  # a girl's and a boy's; half centimetres are coarse
_UNCHANGING_SHARE = 0.05  # of the usual chance of a copy, where a true repeat is to be expected
_PAIRS_AT_ONCE = 20_000  # bounds the memory, as one group may be the whole file
_DAY_BITS = 17  # hold any age in days
_FEWEST_FOR_NOISE = 6  # values of one measure, for a child to show how finely it is measured


@dataclass(frozen=True)
class Evidence:
    """One item for each value, in order of group, measure, child and age."""

    series: Runs  # each child's values of one measure
    days: Runs  # and of one day
    owner: Ints  # the child, within its group
    points: Points
    value: Floats
    residual: Floats  # the tracking score, less what is usual at that age
    relative_step: Floats  # the rounding step over the value
    noise: Floats  # the variance of measuring and rounding
    excess: Floats  # by how much the child's median residual is beyond the usual
    possible: Bools  # for a child of this age
    far: Bools  # from the child's median, so that the search starts without it
    partner: Ints  # the weight of a height's day, and the height of a weight's; or -1
    shrinking: Floats  # below 1 where a length is less than the one before, as is seldom true
    isolation: Floats  # from 0 to 1, by the time to the nearest other likely value of its measure
    copy_rate: Floats  # the prior chance that it is a copy; 0 unless it repeats the day before
    own_course_rate: Floats

    @classmethod
    def of(
        cls,
        values: Observations,
        yardstick: Yardstick,
        tracking: TrackingModel,
        grouped: bool,
        age_step_years: float,
    ) -> Self:
        """`values` are of the measures in TRACKED. If `grouped`, each group has its own course."""
        group, measure = np.divmod(values.series, len(TRACKED))
        owner = group * len(values.cohort) + values.child
        series, days, value = values.children, values.days, values.value
        points = _points(values, measure, owner, yardstick)
        ratio = value / np.exp(points.log_median)
        least, most = mistakes.POSSIBLE_RATIOS.take(measure, axis=1)
        possible = (least < ratio) & (ratio < most)
        residual = points.score(value) - tracking.mean(points)
        if grouped:
            residual -= group_course(values.series, series, points.age_years, residual, possible)
            spread = group_spread(values.series, np.abs(residual), possible)
            points, residual = replace(points, cv=points.cv * spread), residual / spread
        in_pounds = run_in_pounds(series, points, residual)
        level = series_medians(series, residual, possible & ~in_pounds)[series.index]
        far = _far(series, (residual - level) * points.cv, _FAR_RATIO[measure])
        step, partner = rounding_steps(measure, value, series), _partners(points, owner)
        noise = tracking.noise_variance(points, step / value)
        extra = _extra_noise(values, points, residual, possible & ~far, tracking, grouped)
        noise += np.maximum(extra, age_noise_variance(points, yardstick, age_step_years))
        others = 1 - 1 / series.sizes[series.index]  # one value is no evidence for itself
        parted = np.where(partner < 0, 1, np.interp(points.age_years, *_PARTED_BY_AGE))
        fall = -np.diff(value, prepend=0) * (series.position > 0)
        grown = _grown(series, points, value, step, possible & ~far)
        return cls(
            series=series,
            days=days,
            owner=owner,
            points=points,
            value=value,
            residual=residual,
            relative_step=step / value,
            noise=noise,
            excess=np.maximum(np.abs(level) - _USUAL_SCORE, 0) * others,
            possible=possible,
            far=far,
            partner=partner,
            shrinking=mistakes.shrinking_factor(measure, fall - step),
            isolation=parted * _isolation(series, days, points.since_birth_years, possible & ~far),
            copy_rate=_copy_rates(series, days, points, value, partner, grown),
            own_course_rate=mistakes.OWN_COURSE_RATES[int(grouped)].take(measure),
        )


def _points(values: Observations, measure: Ints, owner: Ints, yardstick: Yardstick) -> Points:
    """On the yardstick, with the likeliest gestation for a tiny newborn who has none given."""
    male, age, weeks = values.male, values.age_years, values.gestation_weeks.copy()
    points = yardstick.place(measure, male, age, weeks)
    items, guessed = likeliest_gestation(yardstick, points, values.value, owner, np.isnan(weeks))
    weeks[items] = guessed
    return yardstick.place(measure, male, age, weeks) if len(items) else points


def _extra_noise(
    values: Observations,
    points: Points,
    residual: Floats,
    likely: Bools,
    tracking: TrackingModel,
    grouped: bool,
) -> Floats:
    """The noise beyond the model's, as the changes from each `likely` value to the next show it."""
    series, change = values.children, np.diff(residual, prepend=0)
    usable = likely & np.roll(likely, 1) & (series.position > 0)
    usable &= np.diff(values.value, prepend=0) != 0
    if not grouped:
        usable &= series.sizes[series.index] >= _FEWEST_FOR_NOISE
    later, variance = np.flatnonzero(usable), np.ones(len(usable))
    for start in range(0, len(later), _PAIRS_AT_ONCE):
        some = later[start : start + _PAIRS_AT_ONCE]
        variance[some] = np.abs(tracking.change_variance(points.take(some - 1), points.take(some)))
    if grouped:
        return group_noise(values.series, change, variance, usable)
    return child_noise(series, change, variance, usable)


def _far(series: Runs, log_ratio: Floats, limit: Floats) -> Bools:
    """Stretches beyond the limit that begin or end in a jump, as those in a wrong unit do."""
    beyond = np.abs(log_ratio) > limit
    if not beyond.any():
        return beyond
    jumps = (np.abs(np.diff(log_ratio, prepend=0)) > _JUMP * limit) & (series.position > 0)
    jumps[:-1] |= jumps[1:].copy()
    stretches = series.split(np.diff(beyond, prepend=False))
    return beyond & stretches.max(jumps)[stretches.index]


def _partners(points: Points, owner: Ints) -> Ints:
    """For each height the weight of the same child and day, and the other way round; or -1."""
    measure, age_years = points.measure, points.since_birth_years
    partner = np.full(len(measure), -1)
    heights, weights = np.flatnonzero(measure == HEIGHT), np.flatnonzero(measure == WEIGHT)
    if len(heights) and len(weights):
        visit = owner << _DAY_BITS | (age_years / (2 * HALF_A_DAY_YEARS) + 0.5).astype(np.int64)
        for own, others in ((heights, weights), (weights, heights)):
            found = others.take(visit[others].searchsorted(visit[own]), mode="clip")
            partner[own] = np.where(visit[found] == visit[own], found, -1)
    return partner


def _isolation(series: Runs, days: Runs, age_years: Floats, likely: Bools) -> Floats:
    """The distance in log age to the nearest other day that has a `likely` value, scaled."""
    time = np.log(age_years[days.starts] + 0.5)
    places, own, witness = np.arange(len(days)), series.index[days.starts], days.max(likely)
    earlier = np.maximum.accumulate(np.where(witness, places, 0))
    later = np.minimum.accumulate(np.where(witness, places, places[-1])[::-1])[::-1]
    distance = np.ones(len(days))
    for other in (np.append(0, earlier[:-1]), np.append(later[1:], places[-1])):
        found = witness[other] & (own[other] == own) & (other != places)
        apart = np.abs(time[other] - time) / _ISOLATED_LOG_AGE
        distance = np.where(found, np.minimum(distance, apart), distance)
    return distance[days.index]


def _copy_rates(
    series: Runs, days: Runs, points: Points, value: Floats, partner: Ints, grown: Bools
) -> Floats:
    """The chance that each repeat is a copy. That of a whole run is shared among its values.

    A long run is no further evidence in daily values or `grown` heights, which do stay the same.
    """
    repeats = np.zeros(len(value), bool)
    for lag in range(1, min(days.sizes.max() * 2, 4)):
        next_day = days.index[lag:] - days.index[:-lag] == 1
        repeats[lag:] |= next_day & (value[lag:] == value[:-lag]) & (series.position[lag:] >= lag)
    items, rates = np.flatnonzero(repeats), np.zeros(len(value))
    if len(items):
        runs = Runs.of(items - np.arange(len(items)))
        both = (partner[items] >= 0) & repeats[partner[items]]
        first = np.where(both, np.sqrt(mistakes.COPIED_VISIT_RATE), mistakes.COPY_RATE)
        earlier = days.starts[days.index[items]] - 1
        now, before = points.take(items), points.take(earlier)
        steady = now.age_years - before.age_years < _DAILY_YEARS
        steady |= grown[earlier]
        first[steady | _unchanging(now, before)] *= _UNCHANGING_SHARE
        sharing = np.where(steady, 1, runs.sizes[runs.index])
        rates[items] = first ** (1 / sharing) * mistakes.COPY_AGAIN_RATE
    return rates


def _grown(series: Runs, points: Points, value: Floats, step: Floats, likely: Bools) -> Bools:
    """The heights that may be final: an adult's, and a teenager's that no `likely` one exceeds.

    The model has no end to growth, so it would expect an early maturer to go on gaining. A final
    height measured to the millimetre seldom repeats, so such a repeat is still judged by the model.
    """
    tallest = series.max(np.where(likely, value, 0))[series.index]
    early = points.age_years >= np.interp(points.male, [0, 1], _EARLIEST_GROWN_YEARS)
    early &= (step > _COARSE_CM) & (tallest - value < step + mistakes.REMEASURED_CM / 2)
    return np.asarray((points.measure == HEIGHT) & (early | (points.age_years >= _GROWN_YEARS)))


def _unchanging(now: Points, before: Points) -> Bools:
    """Whether no growth could be seen since the value before: within weeks, or in an older head.

    A copy then does no harm, and a true repeat is what a second measurement ought to give.
    """
    growth = (now.log_median - before.log_median) / now.cv
    soon = (now.age_years - before.age_years < _SOON_YEARS) & (growth < _UNSEEN_GROWTH_SD)
    return np.where(now.measure == HEAD, growth < _UNSEEN_HEAD_GROWTH_SD, soon)
