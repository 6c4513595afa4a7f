"""Any growth reference as a table of L, M and S, which other software reads and Auxo reads back."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
from scipy.special import boxcox

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, MEASURES, SEXES, Measure, Sex
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.errors import FitError
from auxo.shared.references.curves import covered
from auxo.shared.references.lms import LMS
from auxo.shared.references.reference import GrowthReference
from auxo.shared.references.segments import BEFORE_JOIN_YEARS, LmsCurve, Lookup, Segment
from auxo.shared.references.table import LmsReference

_CHECKED_Z = np.array([-3, -2, -1, -0.5, 0, 0.5, 1, 2, 3])
_MEDIAN, _OUTER, _INNER = 4, [1, 7], [3, 5]  # places in `_CHECKED_Z`
_TOLERANCE_Z = 5e-4  # of interpolation: rows are added until it is met
_ROUNDS = 12


@dataclass(frozen=True)
class LmsExport:
    """`max_z_error` is the table's largest departure from the chart within ±3 SD, on any day."""

    table: pa.Table
    max_z_error: float


def export_lms(reference: GrowthReference, group: str | None = None) -> LmsExport:
    """Rows of measure, sex, age_years, L, M, S and the gestation rule, over the chart's ages."""
    if isinstance(reference, LmsReference):
        curves, error = reference.curves, 0.0
    else:
        present = {(entry.measure, entry.sex) for entry in covered(reference, group)}
        pairs = [pair for pair in product(MEASURES, SEXES) if pair in present]
        traced = [_trace(reference, measure, sex, group) for measure, sex in pairs]
        curves, error = [curve for curve, _ in traced], max(error for _, error in traced)
    table = pa.concat_tables([_rows(curve) for curve in curves], promote_options="default")
    usual = {"interpolation": ["cubic"], "tails": ["lms"]}
    table = table.drop_columns([n for n in usual if table[n].unique().to_pylist() == usual[n]])
    stated = {"gestation": reference.describe().gestation, "max_z_error": round(error, 5)}
    for name, value in stated.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    return LmsExport(table, error)


def _rows(curve: LmsCurve) -> pa.Table:
    """Between segments that do not meet, a row without L, M and S marks the gap."""
    rows = []
    for segment, following in pairwise([*curve.segments, None]):
        names = {"measure": curve.measure, "sex": curve.sex}
        rules = {
            "interpolation": segment.interpolation,
            "tails": "who" if curve.who_tails else "lms",
        }
        numbers = np.vstack([segment.age_years, segment.lms]).T.tolist()
        if following and following.start > segment.end:
            numbers.append([(segment.end + following.start) / 2])
        headers = ("age_years", "L", "M", "S", "sigma")
        rows += [names | dict(zip(headers, row, strict=False)) | rules for row in numbers]
    return pa.Table.from_pylist(rows)


def _trace(
    reference: GrowthReference, measure: Measure, sex: Sex, group: str | None
) -> tuple[LmsCurve, float]:
    grid = reference.centiles(measure, sex, np.zeros(1), None, group).age_years
    days = np.arange(np.ceil(grid[0] * DAYS_PER_YEAR), grid[-1] * DAYS_PER_YEAR) / DAYS_PER_YEAR
    days = days[np.abs(days - grid[np.searchsorted(grid, days - 1e-5)]) > 1e-5]
    ages = np.union1d(grid, days)
    values = reference.centiles(measure, sex, _CHECKED_Z, ages, group).value
    lms = _matched(values)
    exists = np.isfinite(lms).all(axis=0)
    joins = np.diff(ages) < 2 * BEFORE_JOIN_YEARS
    cuts = np.flatnonzero(joins | (exists[1:] != exists[:-1])) + 1
    parts = [p for p in np.split(np.arange(len(ages)), cuts) if len(p) > 1 and exists[p[0]]]
    if not parts:
        raise FitError("no_lms_form", f"The {measure} chart for {sex}s has no L, M and S.")
    on_grid, checked = np.isin(ages, grid), ages.copy()
    ages[:-1][joins] = ages[1:][joins]
    segments = [_thinned(ages[part], lms[:, part], on_grid[part]) for part in parts]
    curve = LmsCurve(measure, sex, segments)
    z = Lookup.of([curve])(MEASURES.index(measure), SEXES.index(sex), checked).z(values)
    return curve, float(np.nanmax(np.abs(z - _CHECKED_Z[:, None])))


def _matched(values: Floats) -> Floats:
    """L, M and S (3, n_ages) through the median and ±2 SD, or ±0.5 SD where those do not exist.

    L makes the pair symmetric about the median. Their sum rises with L, so bisection finds it.
    """
    outer = np.isfinite(values[_OUTER]).all(axis=0)
    ratios = np.where(outer, values[_OUTER], values[_INNER]) / values[_MEDIAN]
    power = np.zeros(values.shape[1])
    for halvings in range(32):
        power -= np.sign(boxcox(ratios, power).sum(axis=0)) * 32 / 2**halvings
    cv = boxcox(ratios[1], power) / np.where(outer, 2, 0.5)
    return np.array([power.round(6) + 0.0, values[_MEDIAN].round(7), cv.round(9)])


def _thinned(ages: Floats, lms: Floats, kept: Bools) -> Segment:
    """The `kept` rows, and the worst day of each interval until interpolation is close enough."""
    levels = _CHECKED_Z[[0, -1], None]
    values = LMS(lms[0], lms[1], lms[2]).value(levels)
    rows = np.union1d(np.flatnonzero(kept), [0, len(ages) - 1])
    for _ in range(_ROUNDS):
        segment = Segment(ages[rows], lms[:, rows])
        error = np.nan_to_num(np.abs(segment.at(ages).z(values) - levels)).max(axis=0)
        worst = np.repeat(np.maximum.reduceat(error, rows), np.diff(rows, append=len(ages)))
        added = np.flatnonzero((error == worst) & (error > _TOLERANCE_Z))
        if not len(added):
            break
        rows = np.union1d(rows, added)
    return segment
