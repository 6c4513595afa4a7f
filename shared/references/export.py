"""Any growth reference as a table of L, M and S, which other software reads and Auxo reads back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import boxcox

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, SEXES, Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import FitError, NotFoundError
from auxo.shared.core.reasons import MEASURE_NOT_COVERED
from auxo.shared.references.baseline import population_of
from auxo.shared.references.conventions import STANDING_FROM_YEARS, WEIGHT_FOR_HEIGHT
from auxo.shared.references.curves import check_group, covered
from auxo.shared.references.lms import LMS
from auxo.shared.references.reference import GrowthReference
from auxo.shared.references.segments import (
    BEFORE_JOIN_YEARS,
    PARAMETERS,
    LmsCurve,
    Segment,
)
from auxo.shared.references.table import LmsReference

_CHECKED_Z = np.arange(-6, 7) / 2
_FAR_Z = np.array([[-4.0], [4.0]])
_TOLERANCE_Z = 0.005  # rows are added until interpolation is this close
_ROUNDS = 30
_DIGITS = 6
_APART_YEARS = 2e-4  # an age nearer than this to one of the chart's own grid is that age
# Each day of early infancy, and each fortnight after it.
_AGES_YEARS = np.append(np.arange(-130, 200), np.arange(200, 45_000, 14)) / DAYS_PER_YEAR
_COLUMNS = ("measure", "sex", "position", "height_cm", "age_years", *PARAMETERS)
_USUAL = {"interpolation": "cubic", "tails": "lms"}  # columns that say only this are left out


@dataclass(frozen=True)
class LmsExport:
    """`max_z_error` is the table's largest departure from the chart within ±3 SD."""

    table: pa.Table
    max_z_error: float


def export_lms(
    reference: GrowthReference,
    group: str | None = None,
    subgroup: str | None = None,
    measure: str | None = None,
) -> LmsExport:
    """Rows of measure, sex, age_years, L, M, S and the gestation rule, over the chart's ages.

    Weight for height runs along height instead, so it is a table of its own, which `measure` names.
    """
    check_group(reference, group)
    stated: dict[str, object] = {"gestation": reference.describe().gestation}
    errors = np.zeros((1, 2))
    if isinstance(reference, LmsReference):
        parts = list(_table_rows(reference, measure))
    else:
        entries = (c for c in covered(reference, group, subgroup) if measure in (None, c.measure))
        pairs = dict.fromkeys((entry.measure, entry.sex) for entry in entries)
        traced = [_traced(reference, name, sex, group, subgroup) for name, sex in pairs if sex]
        parts = [rows for curve, _ in traced for rows in _rows(curve)]
        errors = np.array([errors[0], *(both for _, both in traced)])
    if not parts:
        reference.centiles(measure or "height", SEXES[0], np.zeros(1), None, group)  # it says why
        raise NotFoundError(MEASURE_NOT_COVERED, "The reference has no such table.")
    table = pa.concat_tables(parts, promote_options="default")
    rules = [name for name, usual in _USUAL.items() if table[name].unique().to_pylist() != [usual]]
    table = table.select([name for name in (*_COLUMNS, *rules) if name in table.column_names])
    error, plain_error = np.ceil(errors.max(axis=0) * 1e4) / 1e4
    stated["max_z_error"] = error
    if not isinstance(reference, LmsReference) and "z_sd" in table.column_names:
        stated["plain_z_error"] = plain_error
    if (base := population_of(reference)) and base.standing_from_years != STANDING_FROM_YEARS:
        stated["standing_from_years"] = base.standing_from_years
    return LmsExport(_with(table, stated), float(error))


def _table_rows(table: LmsReference, measure: str | None) -> Iterator[pa.Table]:
    by_height = table.weight_for_height
    if by_height and (measure == WEIGHT_FOR_HEIGHT or not (measure or table.curves)):
        for rows in (rows for curve in by_height.curves for rows in _rows(curve)):
            renamed = rows.rename_columns({"measure": "position", "age_years": "height_cm"})
            yield _with(renamed, {"measure": WEIGHT_FOR_HEIGHT})
    else:
        curves = (curve for curve in table.curves if measure in (None, curve.measure))
        yield from (rows for curve in curves for rows in _rows(curve))


def _rows(curve: LmsCurve) -> Iterator[pa.Table]:
    """Between segments that do not meet, a row without L, M and S marks the gap."""
    ends = [curve.start, *(segment.end for segment in curve.segments)]
    for last_end, segment in zip(ends, curve.segments, strict=False):
        names = {"measure": curve.measure, "sex": curve.sex}
        tails = "who" if curve.who_tails else "lms"
        rules = {"interpolation": segment.interpolation, "tails": tails}
        if segment.start > last_end:
            gap = {"age_years": (last_end + segment.start) / 2}
            yield pa.Table.from_pylist([names | gap | rules])
        given = zip(PARAMETERS, segment.lms, strict=False)
        numbers = {name: values for name, values in given if np.isfinite(values).any()}
        yield _with(pa.table({"age_years": segment.age_years, **numbers}), names | rules)


def _with(table: pa.Table, constants: Mapping[str, object]) -> pa.Table:
    for name, value in constants.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    return table


def _traced(
    reference: GrowthReference, measure: str, sex: Sex, group: str | None, subgroup: str | None
) -> tuple[LmsCurve, tuple[float, float]]:
    """The curve that follows the chart, and its largest error in z: whole, and as plain LMS.

    A chart that shifts a baseline with the WHO's or the CDC's tails has no plain LMS form. Its
    curve then also carries that baseline, and the mean and SD of the shift.
    """
    table = population_of(reference)
    base = table.curve(measure, sex) if table else None
    grid = reference.centiles(measure, sex, np.zeros(1), None, group, subgroup).age_years
    ages = _checked_ages(grid, base)
    values = reference.centiles(measure, sex, _CHECKED_Z, ages, group, subgroup).value
    lms, who_tails = _matched(values), False
    plain_error = _error(LMS(*lms), values).max()
    if plain_error > _TOLERANCE_Z and table and base:
        lms = np.vstack([lms, _shift(table.lms(measure, SEXES.index(sex), ages), values)])
        who_tails = base.who_tails
    else:
        far = reference.centiles(measure, sex, _FAR_Z[:, 0], ages, group, subgroup).value
        who_tails = _has_who_tails(lms, far)
    curve = LmsCurve(measure, sex, _segments(ages, _rounded(lms), values, who_tails), who_tails)
    if not curve.segments:
        raise FitError("no_lms_form", f"The {measure} chart for {sex}s has no L, M and S.")
    error = _error(curve.at(ages), values).max()
    return curve, (error, max(error, plain_error))


def _has_who_tails(lms: Floats, far: Floats) -> bool:
    """Whether the chart's values at `_FAR_Z` follow the WHO's straight tails, and not plain LMS."""
    plain, straight = (
        np.nan_to_num(
            np.abs(LMS(lms[0], lms[1], lms[2], who_tails=np.array(rule)).z(far) - _FAR_Z)
        ).max()
        for rule in (False, True)
    )
    return bool(straight + _TOLERANCE_Z < plain)


def _checked_ages(grid: Floats, base: LmsCurve | None) -> Floats:
    """The chart's own ages and a fine grid, with ages at and between the baseline's rows.

    Any row may hold a kink, around which a cubic would overshoot. The ages are rounded to
    four decimals, but for the ends and the two sides of each join.
    """
    rows = [segment.age_years for segment in base.segments] if base else []
    rows += [own[:-1] + share * np.diff(own) for own in rows for share in (1 / 3, 2 / 3)]
    extra = np.concatenate([_AGES_YEARS, *rows]).round(4)
    apart = grid.searchsorted(extra - _APART_YEARS) == grid.searchsorted(extra + _APART_YEARS)
    close = np.diff(grid, prepend=grid[0], append=grid[-1]) < _APART_YEARS
    own = np.where(close[:-1] | close[1:], grid, grid.round(4))
    return np.union1d(own, extra[apart & (extra > grid[0]) & (extra < grid[-1])])


def _error(lms: LMS, values: Floats) -> Floats:
    """At each age, the furthest that a centile's value scores from its own z."""
    worst: Floats = np.nan_to_num(np.abs(lms.z(values) - _CHECKED_Z[:, None])).max(axis=0)
    return worst


def _at(values: Floats, *z: float) -> Floats:
    return values[_CHECKED_Z.searchsorted(z)]


def _matched(values: Floats) -> Floats:
    """L, M and S (3, n_ages) through the median and ±2 SD, or ±0.5 SD where those do not exist.

    L makes the pair symmetric about the median. Their sum rises with L, so bisection finds it.
    """
    (median,), outer = _at(values, 0), np.isfinite(_at(values, -2, 2)).all(axis=0)
    ratios = np.where(outer, _at(values, -2, 2), _at(values, -0.5, 0.5)) / median
    power = np.zeros(len(median))
    for halvings in range(32):
        power -= np.sign(boxcox(ratios, power).sum(axis=0)) * 32 / 2**halvings
    cv = boxcox(ratios[1], power) / np.where(outer, 2, 0.5)
    return np.array([power.round(4) + 0.0, median, cv])


def _shift(base: LMS, values: Floats) -> Floats:
    """The rest of `PARAMETERS` (6, n_ages): the baseline's, and the chart's mean and SD on it."""
    below, mean = base.z(_at(values, -0.5, 0))
    sigma = np.full(len(mean), np.nan) if base.sigma is None else base.sigma
    return np.array([sigma, base.power, base.median, base.cv, mean, 2 * (mean - below)])


def _rounded(numbers: Floats) -> Floats:
    """To `_DIGITS` significant digits."""
    size = np.floor(np.log10(np.clip(np.nan_to_num(np.abs(numbers)), 1e-3, None)))
    scale = 10 ** (_DIGITS - 1 - size)
    rounded: Floats = np.round(numbers * scale) / scale
    return rounded


def _segments(ages: Floats, lms: Floats, values: Floats, who_tails: bool) -> list[Segment]:
    """Cut at each join, whose two sides get one age, and wherever L, M and S do not exist."""
    exists = np.isfinite(lms[:3].sum(axis=0))
    joins = np.diff(ages) < 2 * BEFORE_JOIN_YEARS
    ages = np.append(np.where(joins, ages[1:], ages[:-1]), ages[-1])
    parts = np.split(np.arange(len(ages)), np.flatnonzero(joins | np.diff(exists)) + 1)
    return [
        _thinned(ages[part], lms[:, part], values[:, part], who_tails)
        for part in parts
        if len(part) > 1 and exists[part[0]]
    ]


def _thinned(ages: Floats, lms: Floats, values: Floats, who_tails: bool) -> Segment:
    """From a few rows, halve each interval in which interpolation is not yet close enough."""
    rows = np.unique(np.linspace(0, len(ages) - 1, 5).round().astype(np.int64))
    unavoidable = _error(Segment(ages, lms).at(ages, who_tails), values)
    for _ in range(_ROUNDS):
        segment = Segment(ages[rows], lms[:, rows])
        between = segment.at(ages, who_tails)
        error = _error(between, values) - unavoidable
        plain = LMS(between.power, between.median, between.cv)  # as other software will read it
        error = np.maximum(error, np.nan_to_num(np.abs(plain.z(lms[1])) / 4, nan=1))
        rough = np.maximum.reduceat(error, rows[:-1]) > _TOLERANCE_Z
        more = np.union1d(rows, ((rows[:-1] + rows[1:]) // 2)[rough])
        if len(more) == len(rows):
            break
        rows = more
    return segment
