"""The family of LMSz candidates: Normal models of the mean and the log SD of baseline z-scores.

Every candidate is the same linear model with some coefficients held at zero. The coefficients are,
in order: the log SD's on 1, age and sex; the mean's on 1, age, sex and age × sex; and, with
splines, the mean's bends.
"""

from typing import Literal, TypeAlias, get_args

import numpy as np

from auxo.shared.core.arrays import Bools, Floats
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
