"""The family of LMSz candidates: Normal models of the mean and the log SD of baseline z-scores.

Every candidate is the same linear model with some coefficients held at zero. The coefficients are,
in order: the log SD's on 1, age and sex; the mean's on 1, age, sex and age × sex; and, with
splines, the mean's bends. The rules at the end say which candidates a sample can support, and
which fits are too extreme to become a chart.
"""

from typing import Literal, TypeAlias, get_args

import numpy as np

from auxo.shared.charts.baseline_scores import BaselineScores
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice
from auxo.shared.numerics.splines import SplineBasis

Formula: TypeAlias = Literal[
    "0", "1", "sex", "age", "age+sex", "age*sex", "s(age)", "s(age)+sex", "s(age)*sex"
]
TERMS = ("intercept", "age", "sex", "age:sex")
SD_TERMS, MEAN_TERMS, BENDS = 3, 4, 21
LINEAR_TERMS = SD_TERMS + MEAN_TERMS
LOG_SD, MEAN = slice(SD_TERMS), slice(SD_TERMS, None)
BY_AGE, BY_SEX = [1, 4, 6], [2, 5, 6]  # the places of the straight terms that hold each

_FORMULAE: tuple[Formula, ...] = get_args(Formula)
SD_FORMULAE = 5
CANDIDATES = [(mean, sd) for mean in _FORMULAE for sd in _FORMULAE[:SD_FORMULAE]]
LINEAR_CANDIDATES = 30
CURVED_CANDIDATES = len(CANDIDATES) - LINEAR_CANDIDATES  # each adds bends to one of the last 15

_BASIS = SplineBasis(-1, 1, BENDS + 2)  # 20 intervals, as in gamlss's pb()
_FROM_BENDS = np.linalg.pinv(_BASIS.differences())


def _has(formula: Formula) -> list[bool]:
    return [formula != "0", "age" in formula, "sex" in formula, "*" in formula]


FREE: Bools = np.array(
    [_has(sd)[:SD_TERMS] + _has(mean) + ["(" in mean] * BENDS for mean, sd in CANDIDATES]
)  # (candidates, coefficients)
STRAIGHT_DF: Floats = FREE[:, :LINEAR_TERMS].sum(axis=1, dtype=np.float64)


def design(position: Floats, male: Floats, splines: bool = False) -> Floats:
    """The mean's columns (p, *shape), of which the first three are also the log SD's.

    `position` is age, scaled so that the ages seen run from -1 to 1. A bend is a second difference
    of B-spline coefficients, so a P-spline's penalty is the bends' sum of squares.
    """
    linear = np.array([np.ones_like(position), position, male, position * male])
    if not splines:
        return linear
    return np.concatenate([linear, np.moveaxis(_BASIS.design(position) @ _FROM_BENDS, -1, 0)])


def mean_and_sd(coefficients: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """From coefficients (..., k) and the design (p, ...), which broadcast against each other."""
    x = np.moveaxis(columns, 0, -1)
    log_sd = np.vecdot(coefficients[..., LOG_SD], x[..., LOG_SD])
    return np.vecdot(coefficients[..., MEAN], x), np.exp(log_sd)


def position(age_years: Floats, youngest: Floats | float, oldest: Floats | float) -> Floats:
    return (age_years - (youngest + oldest) / 2) / half_span(youngest, oldest)


def half_span(youngest: Floats | float, oldest: Floats | float) -> Floats:
    half: Floats = np.maximum((oldest - youngest) / 2, 1e-3)
    return half


def design_and_z(scores: BaselineScores, splines: bool, rows: Ints | slice = slice(None)) -> Floats:
    """The design with z below it: (p + 1, rows)."""
    chart = scores.charts.index[rows]
    scaled = position(scores.age_years[rows], scores.youngest[chart], scores.oldest[chart])
    return np.concatenate([design(scaled, scores.male[rows], splines), scores.z[None, rows]])


_ROWS_PER_COEFFICIENT = 2.5
_MIN_SPAN_YEARS = 0.02
MIN_OF_EACH_SEX, _FOR_SEX_DETAIL, _FOR_VARYING_SD, _FOR_SPLINE = 3, 6, 16, 20  # children
_COLLAPSED_SD, _LOW_SD, _WIDE_SD_RATIO = 0.1, 0.5, 3.0
_SURE_OF_LOW, _SURE_OF_WIDE = 0.15, 0.3  # standard errors of log SD
_FAR_SD, _UNKNOWN_SD = 1.5, 3.0  # of the mean, in the candidate's own SDs

ADMISSIBLE = -1
FAULTS = (
    Notice("too_few_rows", "There are too few measurements for this many coefficients."),
    Notice("too_few_children", "There are too few children for a spline or a varying SD."),
    Notice("too_few_of_one_sex", "One sex has too few children for these terms."),
    Notice("too_few_ages", "The ages span less than a week."),
    Notice("no_convergence", "The likelihood has no maximum that could be found."),
    Notice("runaway_sd", "The SD runs to an extreme that these few measurements cannot vouch for."),
    Notice("undetermined_mean", "For some age and sex, the measurements do not pin the mean down."),
)
_, _SD_AGE, _SD_SEX, _, _AGE, _SEX, _AGE_BY_SEX, _SPLINE = FREE.T[: LINEAR_TERMS + 1]
_NEEDS = np.array(
    [
        _ROWS_PER_COEFFICIENT * STRAIGHT_DF,
        np.maximum(_FOR_VARYING_SD * (_SD_AGE | _SD_SEX), _FOR_SPLINE * _SPLINE),
        np.maximum(MIN_OF_EACH_SEX * _SEX, _FOR_SEX_DETAIL * (_SD_SEX | _AGE_BY_SEX)),
        _MIN_SPAN_YEARS * (_SD_AGE | _AGE),
    ]
)  # (4, candidates), in the order of the first faults
_CORNERS = design(np.array([-1.0, 1, -1, 1]), np.array([0.0, 0, 1, 1]), splines=True)


def faults_before_fitting(scores: BaselineScores) -> Ints:
    """(charts, candidates): the fault that rules each out before any fit, or ADMISSIBLE."""
    children = scores.children_by_sex
    span = scores.oldest - scores.youngest
    have = np.array([scores.charts.sizes, children.sum(axis=1), children.min(axis=1), span])
    short = have[:, :, None] < _NEEDS[:, None]
    return np.where(short.any(axis=0), short.argmax(axis=0), ADMISSIBLE)


def faults_after_fitting(coefficients: Floats, covariance: Floats, converged: Bools) -> Ints:
    """Each fit's fault, or ADMISSIBLE, judged for both sexes at the youngest and the oldest age."""
    corners = _CORNERS[: coefficients.shape[1] - SD_TERMS]
    log_sd = coefficients[:, LOG_SD] @ corners[LOG_SD]
    of_log_sd = _variance(covariance[:, LOG_SD, LOG_SD], corners[LOG_SD])
    mean = coefficients[:, MEAN] @ corners
    of_mean = _variance(covariance[:, MEAN, MEAN], corners)
    extreme = _sd_is_extreme(log_sd, of_log_sd)
    undetermined = _mean_is_undetermined(mean, of_mean, log_sd)
    faults = np.array([~converged, extreme, undetermined])
    return np.where(faults.any(axis=0), len(_NEEDS) + faults.argmax(axis=0), ADMISSIBLE)


def _sd_is_extreme(log_sd: Floats, variance: Floats) -> Bools:
    """An SD near zero; or one that is low, or varies widely, on little evidence."""
    low = (log_sd < np.log(_LOW_SD)) & (variance > _SURE_OF_LOW**2)
    wide = (np.ptp(log_sd, axis=1) > np.log(_WIDE_SD_RATIO)) & (variance.max(1) > _SURE_OF_WIDE**2)
    found: Bools = wide | (low | (log_sd < np.log(_COLLAPSED_SD)) | ~(variance >= 0)).any(axis=1)
    return found


def _mean_is_undetermined(mean: Floats, variance: Floats, log_sd: Floats) -> Bools:
    """A mean that is all but unknown; or far from the rest, and less certain than one child."""
    precision = np.exp(-2 * np.clip(log_sd, -50, 50))
    relative_variance = np.abs(variance) * precision
    far = (mean - mean.mean(axis=1, keepdims=True)) ** 2 * precision > _FAR_SD**2
    unknown = ~(relative_variance < _UNKNOWN_SD**2)
    found: Bools = (unknown | (far & (relative_variance > 1))).any(axis=1)
    return found


def _variance(covariance: Floats, columns: Floats) -> Floats:
    """x'Σx for each fit and each column x."""
    products = (columns[:, None] * columns).reshape(-1, columns.shape[1])
    return covariance.reshape(len(covariance), -1) @ products
