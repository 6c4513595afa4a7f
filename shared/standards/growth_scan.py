"""The test of the built-in standard: a scan of a child's latest size and of its changes.

Each test sets one quantity against healthy tracking: the latest z-score, or the change between two
visits given the earlier one (Cole 1995). Tests are combined through the weighted sum of their
reciprocal p-values, here called evidence (the harmonic mean p-value of Wilson 2019). It is large
when any one test is extreme, and needs no knowledge of how the tests are correlated.

The weights say where a clinician's attention goes: to the latest visit before older ones, and to
falls before rises. They add up to more than one, since each change is given the benefit of several
doubts. They and the scales were chosen so that about 5% of the children of four healthy cohorts are
flagged, also with their puberty made earlier and their values rounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtr

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.runs import Runs
from auxo.shared.standards.tracked_values import TrackedValues
from auxo.shared.tracking import BMI, HEAD, HEIGHT, WEIGHT
from auxo.shared.tracking.yardstick import chart_variance

_SIZE_WEIGHT, _LATEST_WEIGHT, _EARLIER_WEIGHT = 0.35, 0.95, 0.07
_LAGS = np.unique(np.round(1.3 ** np.arange(60))).astype(np.int64)  # visits back: 1 to 6, 8, 11...

# Each of these is by measure, in the order of TRACKED: height, weight, BMI, head circumference.
_FALL_SHARES = np.array([0.8, 0.75, 0.6, 0.25])  # of a change's weight; the rest is for a rise
_SMALL_SHARES = np.array([0.75, 0.6, 0.5, 0.5])
# How widely z-scores spread below and above zero, over populations that differ from the reference.
# Children are now larger than when most references were made, and head charts differ by over 1 SD.
_SPREAD_BELOW = np.array([1.0, 1.05, 1.05, 1.25])
_SPREAD_ABOVE = np.array([1.3, 1.4, 1.4, 1.25])
# Sizes that are never usual, however steady: a height below the 0.4th centile, at which the UK
# refers; the WHO's -3 SD for severe wasting, underweight and microcephaly, as it is printed to one
# decimal; and a centile space above the 99.6th, which for BMI from two years is morbid obesity.
_LEAST_Z = np.array([-8 / 3, -2.95, -2.95, -2.95])
_MOST_Z = np.array([10 / 3, np.inf, 10 / 3, 10 / 3])
_OBESITY_FROM_YEARS = 2
# The evidence at a limit gives a p-value just under 0.05. Its log then rises by this much an SD,
# as a Normal tail's does at 3 SD.
_LIMIT_EVIDENCE, _LIMIT_SLOPE = 25, 3
# The CDC's z levels off in obesity, so a BMI's tracking score counts too. It is about 4.2 where
# UK-WHO's z is 3.
_BMI_Z_PER_SCORE = 3 / 4.2
# How far ahead of the reference, in SD, a child is who matures a year sooner and grows up heavier.
_LEAD_YEARS = (5, 7, 10.5, 14.5, 18)
_LEAD_SD = ((0, 0.1, 1, 0, 0), (0, 0.2, 0.7, 0.3, 0.3), (0, 0.1, 0.4, 0.5, 0.6), (0, 0, 0, 0, 0))

# The model of tracking is wide enough for early maturers, who are allowed for here by their lead.
# So its SD of a change is scaled down for height in childhood, and for a change from infancy to
# childhood, though less once puberty adds its timing. It is scaled up where cohorts differ most: in
# the first months, and for an adolescent's weight.
_CHILDHOOD_HEIGHT_SCALE, _ADOLESCENT_SCALE = 0.55, 1.1
_INFANCY_ENDS_YEARS, _INFANCY_SCALES = (0.4, 1, 4, 9, 12), (1.15, 0.85, 0.8, 0.8, 0.9)
_NOISE_INFLATION = 1.5  # of the model's noise variance, for routine records
# An infant's head that rises by two centile spaces within nine months is always worth a look.
# The SD of a rise is capped, by the age at its start: a head at birth is moulded, and tells less.
_MOST_HEAD_RISE_SD, _HEAD_RISE_YEARS = ((0, 1 / 12), (0.55, 0.38)), 0.75
_NEWBORN_YEARS, _HEAD_INFANCY_YEARS = 0.04, 1.9  # between these ages, no built-in chart has a join
_TERM_YEARS = -0.06  # 37 weeks

_FREEDOM = 16  # of Student's t, as in the model of tracking
_T_STEP, _T_STEPS = 0.002, 3_000
_LEAST_P = 1e-300


@dataclass(frozen=True)
class Extremes:
    """For each series, its strongest test of one kind, and the evidence of all of that kind."""

    start: Ints  # into the values
    end: Ints
    evidence: Floats

    @classmethod
    def joined(cls, parts: Sequence["Extremes"]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class Scan:
    """The tests of s series."""

    small: Extremes
    large: Extremes
    falls: Extremes
    rises: Extremes
    tests: Ints  # (s,) how many

    @classmethod
    def of(cls, values: TrackedValues, family_z: Floats | float = 0.0) -> Self:
        """`family_z` is the latest z that each series' parents lead one to expect."""
        batches = [_Changes.of(some).tests(start) for start, some in values.batches()]
        falls, rises, counts = zip(*batches, strict=True)
        tests = 1 + np.concatenate(counts)
        sizes = _size_tests(values, np.where(tests > 1, _SIZE_WEIGHT, 1.0), family_z)
        return cls(*sizes, Extremes.joined(falls), Extremes.joined(rises), tests)

    @property
    def kinds(self) -> tuple[Extremes, ...]:
        return self.small, self.large, self.falls, self.rises


def combined_p_value(evidence: Floats, tests: Floats) -> Floats:
    """From the evidence of so many tests.

    Even in a healthy child, evidence piles up with the log of the number of tests. That much is
    taken off, smoothly, so that the p-value stays continuous and below one.
    """
    by_chance = 1.5 * np.log1p(tests / 20)
    evidence = np.maximum(evidence, 1e-3)
    return np.asarray(-np.expm1(-(1 + by_chance / evidence) / evidence))


def two_sided(p_low: Floats, p_high: Floats, low_share: Floats | float) -> tuple[Floats, Floats]:
    """The reciprocal of a p-value that gives `low_share` of its level to the lower tail.

    It comes as two parts, of which the one for the less unusual side is zero.
    """
    low, high = low_share / np.fmax(p_low, _LEAST_P), (1 - low_share) / np.fmax(p_high, _LEAST_P)
    return low * (low >= high), high * (high > low)


def beyond_limits(values: TrackedValues) -> tuple[Floats, Floats]:
    """Each series' evidence of a size that is never usual: of a small one, and of a large one.

    It is zero within the limits, and does not depend on what else was measured.
    """
    latest = values.latest
    measure, z = values.points.measure[latest], values.z[latest]
    heavy = np.where(measure == BMI, _BMI_Z_PER_SCORE * values.residual[latest], -np.inf)
    infant = values.points.age_years[latest] < _OBESITY_FROM_YEARS
    most = np.where((measure == BMI) & infant, np.inf, _MOST_Z[measure])
    excess = np.array([_LEAST_Z[measure] - z, np.maximum(z, heavy) - most])
    evidence = _LIMIT_EVIDENCE * np.exp(_LIMIT_SLOPE * excess.clip(0, 20))
    small, large = np.where((excess > 0) & values.recent[latest], evidence, 0)
    return small, large


def _size_tests(
    values: TrackedValues, weight: Floats, family_z: Floats | float
) -> tuple[Extremes, Extremes]:
    """A size counts only as far as it departs from both the median and the family."""
    latest = values.latest
    measure, z = values.points.measure[latest], np.nan_to_num(values.z[latest])
    z = _least(z, z - family_z)
    z = z / np.where(z < 0, _SPREAD_BELOW[measure], _SPREAD_ABOVE[measure])
    low, high = two_sided(ndtr(z), ndtr(-z), _SMALL_SHARES[measure])
    return Extremes(latest, latest, weight * low), Extremes(latest, latest, weight * high)


@dataclass(frozen=True)
class _Changes:
    """Pairs of one series' visits, in order of their ends."""

    values: TrackedValues
    start: Ints
    end: Ints
    weight: Floats

    @classmethod
    def of(cls, values: TrackedValues) -> Self:
        """A visit is paired with those `_LAGS` before it and with the first: m log m pairs in all.

        The weight of an end before the latest falls as one over its rank from the last.
        """
        position, sizes = values.series.position, values.series.sizes[values.series.index]
        counts = np.searchsorted(_LAGS, position) + (position > 0)
        end = np.repeat(np.arange(len(position)), counts)
        rank = np.arange(len(end)) - (np.cumsum(counts) - counts)[end]
        back = sizes - 1 - position
        weight = np.where(back == 0, _LATEST_WEIGHT, _EARLIER_WEIGHT / (back + 2))
        start = end - np.minimum(_LAGS[rank], position[end])
        return cls(values, start, end, (weight / np.maximum(counts, 1))[end])

    @cached_property
    def series(self) -> Ints:
        return self.values.series.index[self.end]

    def tests(self, offset: int) -> tuple[Extremes, Extremes, Ints]:
        """The falls and the rises, with `offset` added to their places, and each series' count."""
        t = self._standardised()
        tail = _t_tail(np.abs(t))
        p_low, p_high = np.where(t < 0, tail, 1 - tail), np.where(t < 0, 1 - tail, tail)
        falls, rises = two_sided(p_low, p_high, _FALL_SHARES[self._measure])
        counts = np.bincount(self.series, minlength=len(self.values.series))
        return self._extremes(falls, offset), self._extremes(rises, offset), counts

    def _extremes(self, unweighted: Floats, offset: int) -> Extremes:
        runs, latest, evidence = Runs.of(self.series), self.values.latest, self.weight * unweighted
        strongest = np.flatnonzero(evidence == runs.max(evidence)[runs.index])
        start, end = latest.copy(), latest.copy()
        start[self.series[strongest]] = self.start[strongest]
        end[self.series[strongest]] = self.end[strongest]
        total = np.bincount(self.series, evidence, len(latest)).astype(float)
        return Extremes(start + offset, end + offset, total)

    def _standardised(self) -> Floats:
        """Each change over its SD in healthy children of the same earlier size.

        A change counts only as far as it departs from every healthy course: keeping to one centile,
        regressing to the mean, and maturing early. A rise in an infant's head, where a miss costs
        most, is set against regression to the mean alone.
        """
        values, start, end = self.values, self.start, self.end
        covariance, variance = values.covariance(end, start), values.variance
        slope, gain = covariance / variance[start], self._gain()
        leads = [np.interp(self._girls_age_years, _LEAD_YEARS, sd) for sd in _LEAD_SD]
        lead = values.points.measure.choose(leads)
        change = _least(gain, gain + (1 - slope) * values.residual[start])
        change = _least(change, gain - (lead[end] - lead[start]))
        noise = values.noise_variance[end] + slope**2 * values.noise_variance[start]
        growth = np.maximum(variance[end] - slope * covariance - noise, 0)
        sd = np.sqrt(_NOISE_INFLATION * noise + self._scale() ** 2 * growth + self._of_chart())
        given_start = np.minimum(gain + (1 - slope) * np.nan_to_num(values.z[start]), 2 * gain)
        most_sd = np.interp(values.points.age_years[start], *_MOST_HEAD_RISE_SD)
        of_head = given_start / np.minimum(sd, most_sd)
        return np.where(self._head_rises(gain), of_head, change / sd)

    def _of_chart(self) -> Floats | float:
        """The variance of each change that is due to a fitted chart's own error."""
        error, ages = self.values.chart_error, self.values.points.age_years
        if not error.any():
            return 0.0
        start, end = self.start, self.end
        return chart_variance((error[start], error[end]), (ages[start], ages[end]))

    def _gain(self) -> Floats:
        """The change in tracking score, as far as the printed chart shows it too.

        A loss of weight counts in full, as charts squeeze the heaviest children's z-scores together
        and some have no weight at all. An infant's head is read from the chart alone, since
        bridging UK-WHO's join at four years bends the tracking score by a whole SD before then.
        """
        values, start, end, ages = self.values, self.start, self.end, self.values.points.age_years
        tracked = values.residual[end] - values.residual[start]
        charted = values.z[end] - values.z[start]
        of_mass = (self._measure == WEIGHT) | ((self._measure == BMI) & np.isfinite(charted))
        charted = np.nan_to_num(charted)
        gain = np.where(
            of_mass & (values.value[end] < values.value[start]), tracked, _least(tracked, charted)
        )
        infant = (ages > _NEWBORN_YEARS)[start] & (ages < _HEAD_INFANCY_YEARS)[end]
        return np.where(infant & (self._measure == HEAD), charted, gain)

    def _scale(self) -> Floats:
        """What multiplies the model's SD of each change, by the ages at its start and its end."""
        ages, is_height = self._girls_age_years, self.values.points.measure == HEIGHT
        past_infancy = np.interp(ages, [2, 4], [0, 1])
        before_puberty = np.interp(ages, [9, 11], [1, 0])
        of_height = 1 - (1 - _CHILDHOOD_HEIGHT_SCALE) * before_puberty
        later = np.where(is_height, of_height, 1 + (_ADOLESCENT_SCALE - 1) * (1 - before_puberty))
        early = np.interp(ages, _INFANCY_ENDS_YEARS, _INFANCY_SCALES)[self.end]
        return np.asarray(early + past_infancy[self.start] * (later[self.end] - early))

    def _head_rises(self, gain: Floats) -> Bools:
        """Those after term. Before it, heads catch up by more."""
        young, old = (self.values.points.age_years[ends] for ends in (self.start, self.end))
        soon = (young > _TERM_YEARS) & (old - young < _HEAD_RISE_YEARS)
        return np.asarray((self._measure == HEAD) & (gain > 0) & soon)

    @cached_property
    def _girls_age_years(self) -> Floats:
        """For each value, the age at which a girl is as mature: boys lag by up to two years."""
        ages = self.values.points.age_years
        return ages - self.values.points.male * np.interp(ages, [5, 11], [0, 2])

    @cached_property
    def _measure(self) -> Ints:
        return self.values.points.measure[self.end]


def _least(one: Floats, other: Floats) -> Floats:
    """Whichever is nearer to zero, or zero if their signs differ."""
    return np.clip(one, np.minimum(other, 0), np.maximum(other, 0))


def _t_tail(t: Floats) -> Floats:
    """P(T > t) for t >= 0, from a table in asinh t, which is far quicker than SciPy's function."""
    table, place = _log_t_tails(), np.arcsinh(t) / _T_STEP
    below = np.minimum(place.astype(np.int64), _T_STEPS - 2)
    lower = table[below]
    return np.asarray(np.exp(lower + (place - below) * (table[below + 1] - lower)))


@cache
def _log_t_tails() -> Floats:
    return np.asarray(np.log(stdtr(_FREEDOM, -np.sinh(_T_STEP * np.arange(_T_STEPS)))))
