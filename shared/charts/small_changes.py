"""Hiding the few children who came or went between two versions of a chart.

The difference between two fits is largest near the age of a child who is in only one of them, and
the difference between their bands gives that age exactly. So when fewer than five children came or
went, the new version keeps the shape, bands and ages of the last one, and takes only the new fit's
level and spread. That is done only while the 2nd, 50th and 98th centiles can all stay within
one standard error, and about a third of an SD, of the new fit's.
Changes add up: the new shape is taken once five children differ from those of the shape in use.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeVar, cast

import numpy as np

from auxo.shared.charts.bayes.curves import BayesCurves
from auxo.shared.charts.bayes.knots import KNOT_MALE, KNOT_YEARS
from auxo.shared.charts.chart_set import ChartSet, Curves
from auxo.shared.charts.extent import BAND_Z
from auxo.shared.charts.lms.centile_curves import LmsCurves
from auxo.shared.charts.lmsz.candidates import SD_TERMS
from auxo.shared.charts.lmsz.z_curves import LmszCurves
from auxo.shared.cohort.cohort import SEXES
from auxo.shared.core import codec
from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice
from auxo.shared.references.disclosure import MIN_CHILDREN, ages_outwards

C = TypeVar("C", BayesCurves, LmszCurves, LmsCurves)
# How far a published centile may lie from the job's: the first of these that can be met. The last
# keeps it to about half the space between two UK centile lines, a third of an SD.
_TOLERANCES_SD = (0.2, 0.25, 0.3)
_MOST_STANDARD_ERRORS = 1.0
_LEVELS = np.array([[-2.0], [0], [2]])
_AGES = 20
_LEVEL_STEP, _LOG_SPREAD_STEP = 1e-4, 0.01  # whole steps, so the same job again changes nothing
_SPREAD_STEPS = sorted(range(-15, 16), key=abs)
_HIDDEN = Notice(
    "small_changes_hidden",
    "Some charts gained or lost only a few children. They keep their earlier shape and take the "
    "new level and spread, so that comparing versions does not show those children's ages.",
)
_SHOWN = Notice(
    "small_changes_shown",
    "A few children changed some charts too much for the earlier shape to be kept, so these have "
    "their new shape. Comparing versions may show roughly how old those children were.",
)


@dataclass(frozen=True)
class _Profile:
    """The 2nd, 50th and 98th centiles and their standard errors (3, k), on a chart's own scale."""

    value: Floats
    error: Floats

    @property
    def deviation(self) -> Floats:
        deviation: Floats = self.value - self.value[1]
        return deviation

    def tolerance(self, most_sd: float) -> Floats:
        sd = np.ptp(self.value, axis=0) / np.ptp(_LEVELS)
        least: Floats = np.minimum(most_sd * sd, _MOST_STANDARD_ERRORS * self.error)
        return least


def without_small_changes(new: ChartSet, old: ChartSet) -> tuple[ChartSet, list[Notice]]:
    """`new` as it may follow `old`, and notices of what was done."""
    if codec.pack(new.baseline) != codec.pack(old.baseline):
        return new, []
    earlier = {_key(curves): curves for curves in old.curves}
    pairs = [(curves, earlier[_key(curves)]) for curves in new.curves if _key(curves) in earlier]
    recounted = {now.group for now, before in pairs if _counts(now) != _counts(before)}
    revised = {
        _key(now): _revised(now, before)
        for now, before in pairs
        if now.group in recounted and _differ_by_few(now, before)
    }

    def published(charts: Sequence[C]) -> list[C]:
        return [cast(C, revised.get(_key(curves)) or curves) for curves in charts]

    notices = [_HIDDEN] * any(revised.values()) + [_SHOWN] * (not all(revised.values()))
    lists = {"bayes": published(new.bayes), "lmsz": published(new.lmsz), "lms": published(new.lms)}
    return replace(new, **lists), notices  # type: ignore[arg-type]


def _key(curves: Curves) -> tuple[object, ...]:
    """Curves of another form, such as with splines where there were none, are never paired."""
    form: object = None
    if not isinstance(curves, BayesCurves):
        form = curves.sex if isinstance(curves, LmsCurves) else len(curves.coefficients)
    return curves.group, curves.measure, curves.subgroup, form


def _counts(curves: Curves) -> list[int]:
    """Rows, then children. Of a sex that was left out, only the children are still counted."""
    if isinstance(curves, LmsCurves):
        return [curves.fit.statistics.n]
    return [*curves.n, *curves.children]


def _differ_by_few(new: Curves, old: Curves) -> bool:
    """Net of those who both came and went, which cannot be known once the ids are gone."""
    return bool(np.abs(np.subtract(new.children, old.children)).sum() < MIN_CHILDREN)


def _revised(new: Curves, old: Curves) -> Curves | None:
    """The old curves at the new level and spread, unless they then lie too far from the new."""
    if not set(new.sexes) <= set(old.sexes):
        return None
    if not (found := _level_and_spread(_profile(new, new, old), _profile(old, new, old))):
        return None
    moved = _moved(old, *found)
    if isinstance(moved, BayesCurves) and isinstance(new, BayesCurves):  # skew shows no age
        moved = replace(moved, power_share=new.power_share, own_skew=new.own_skew)
    return moved if isinstance(moved, LmsCurves) else moved.only(new.sexes)


def _level_and_spread(now: _Profile, before: _Profile) -> tuple[float, float] | None:
    """Those nearest to the weighted least-squares ones that keep every centile in tolerance."""
    if not now.value.size:
        return None
    weights = now.error[1] ** -2.0
    shift = now.value - before.value[1]
    level = round(np.average(shift[1], weights=weights) / _LEVEL_STEP)
    log_ratios = np.log(np.ptp(now.value, axis=0) / np.ptp(before.value, axis=0))
    fitted = round(np.average(log_ratios, weights=weights) / _LOG_SPREAD_STEP)
    for tolerance, step in product(map(now.tolerance, _TOLERANCES_SD), _SPREAD_STEPS):
        spread = float(np.exp((fitted + step) * _LOG_SPREAD_STEP))
        wanted = shift - spread * before.deviation
        low = np.ceil((wanted - tolerance).max() / _LEVEL_STEP)
        high = np.floor((wanted + tolerance).min() / _LEVEL_STEP)
        if low <= high:
            return float(np.clip(level, low, high)) * _LEVEL_STEP, spread
    return None


def _profile(curves: Curves, new: Curves, old: Curves) -> _Profile:
    """For the sexes of the new chart, at ages that either is drawn at; for LMS, that both are."""
    if isinstance(curves, LmsCurves):
        tables = [cast(LmsCurves, one).fit.segment for one in (new, old)]
        low, high = max(table.start for table in tables), min(table.end for table in tables)
        ages = np.linspace(low, high, _AGES * (low < high))
        lower, upper = np.log(curves.fit.bands(_LEVELS[:, 0], ages))
        return _Profile((lower + upper) / 2, (upper - lower) / (2 * BAND_Z))
    if isinstance(curves, LmszCurves):
        ends = [end for one in (new, old) for end in cast(LmszCurves, one).reach]
        ages = np.linspace(min(ends), max(ends), _AGES)
        by_sex = [curves.on_z_scale(sex, _LEVELS[:, 0], ages) for sex in new.sexes]
        value, lower, upper = np.concatenate(by_sex, axis=-1)
        return _Profile(value, (upper - lower) / (2 * BAND_Z))
    seen = cast(list[BayesCurves], [new, old])
    low, high = ages_outwards(
        min(one.youngest_years for one in seen), max(one.oldest_years for one in seen)
    )
    around = KNOT_YEARS[max(low, 0) >= KNOT_YEARS].max(), high + 1
    drawn = (around[0] <= KNOT_YEARS) & (around[1] >= KNOT_YEARS)
    drawn &= np.isin(KNOT_MALE, [SEXES.index(sex) for sex in new.sexes])
    median, error, sd, log_sd_error, predictive = curves.knots[:, drawn]
    return _Profile(median + _LEVELS * predictive, np.hypot(error, _LEVELS * sd * log_sd_error))


def _moved(curves: Curves, level: float, spread: float) -> Curves:
    if isinstance(curves, BayesCurves):
        knots = curves.knots * np.array([[1], [spread], [spread], [1], [spread]])
        knots[0] += level
        return replace(curves, knots=knots)
    if isinstance(curves, LmszCurves):
        step = np.zeros(len(curves.coefficients))
        step[[0, SD_TERMS]] = np.log(spread), level
        coefficients, averaged = np.add(step, [curves.coefficients, curves.averaged]).tolist()
        return replace(curves, coefficients=coefficients, averaged=averaged)
    table = curves.fit.segment
    table = replace(table, lms=table.lms * np.array([[1], [np.exp(level)], [spread]]))
    return replace(curves, fit=replace(curves.fit, segment=table))
