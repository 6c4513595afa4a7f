"""The mistakes that records hold, and the real changes that can look like them.

Densities are of the natural log of a value, so a mistake of unit is a shift. The rates are round
figures, chosen so that misses and losses are about even on cohorts with planted errors.
"""

from dataclasses import dataclass

import numpy as np

from auxo.shared.cohort.measures import LENGTHS, MASSES
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.notices import Notice
from auxo.shared.tracking import BMI, HEAD, HEIGHT, WEIGHT

SLIP_RATE = 0.02  # of values: a wrong digit, or a wrong reading
WRONG_VISIT_RATE = 0.003  # of visits: another child's height and weight
SWAP_RATE = 0.002  # of visits
FACTOR_RATE = 0.001  # of values, for each wrong unit and each place of the decimal point
COPY_RATE, COPY_AGAIN_RATE = 0.02, 0.5  # of values, and of those that follow a copy
COPIED_VISIT_RATE = 0.003  # of visits: both height and weight are copies
CHANGE_RATE = 0.002  # of intervals between visits: illness, treatment or recovery sets in
# By measure, of children in general and of those in a group that has a course of its own: the share
# whose size parts from what their other values predict. Obesity occurs in every group.
OWN_COURSE_RATES = np.array([[0.1, 0.1, 0.1, 0.1], [0.005, 0.02, 0.1, 0.005]])
OWN_COURSE_SD = 2.6  # by how much, over the years, in SD of the population

# By measure. Nobody is outside these multiples of the median for their age.
POSSIBLE_RATIOS = np.array([[0.47, 0.17, 0.3, 0.55], [1.6, 6, 6.5, 1.8]])
_SLIP_SCALES = np.array([0.09, 0.3, 0.3, 0.07])  # about two SD of the population
_SMALLEST_SLIP = 0.45  # of that scale; a smaller one is the noise of measuring
_SUDDEN_SD = np.array([0.005, 0.2, 0.2, 0.03])  # of a real change that takes `_SUDDEN_YEARS`
_SUDDEN_YEARS, _SUDDEN_POWER = 0.3, 0.35  # so a day's change in weight has an SD of 4%
GROWTH_SHARE_SD = 0.6  # of the usual growth, that illness takes or adds
YEARLY_CHANGE_SD = np.array([0, 0.2, 0.2, 0])  # of a lasting gain or loss, beside that
REMEASURED_CM = 1.0  # by which two true measurements of one length often differ
POUNDS_PER_KG, CM_PER_INCH = MASSES["kg"] / MASSES["lb"], LENGTHS["in"] / LENGTHS["cm"]

CARRIED_FORWARD = Notice(
    "carried_forward",
    "It is exactly the value of the visit before, and the child should have changed since. "
    "It was probably copied.",
)
SWAPPED = Notice("swapped", "The height and the weight seem to be in each other's places.")
SAME_DAY = Notice("same_day", "Another value of the same day fits the child's growth better.")
IMPLAUSIBLE = Notice("implausible", "It does not fit the child's other measurements.")
WRONG_VISIT = Notice(
    "implausible",
    "Neither the height nor the weight of this day fits the child's other measurements. "
    "They may be another child's, or have the wrong date.",
)
IMPOSSIBLE_FOR_AGE = Notice("implausible", "It is beyond what a child of this age can be.")
UNCONFIRMED = Notice(
    "unconfirmed",
    "This latest value is far from what was expected. It may be an error or a real change: "
    "measure again to tell.",
)


@dataclass(frozen=True)
class WrongFactor:
    """A mistake that multiplies the true value."""

    measures: tuple[int, ...]
    factor: float
    notice: Notice


def _unit(measures: tuple[int, ...], factor: float, how: str) -> WrongFactor:
    return WrongFactor(measures, factor, Notice("wrong_unit", f"It seems to {how}."))


_BONES, _ALL = (HEIGHT, HEAD), (HEIGHT, WEIGHT, BMI, HEAD)
_POINT = Notice("decimal_point", "The decimal point seems to be in the wrong place.")
POUND_FACTORS = (
    _unit((WEIGHT,), POUNDS_PER_KG, "be in pounds, not kilograms"),
    _unit((WEIGHT,), 1 / POUNDS_PER_KG, "have been converted from pounds when it was in kilograms"),
)
WRONG_FACTORS = (
    _unit(_BONES, 1 / CM_PER_INCH, "be in inches, not centimetres"),
    _unit(_BONES, CM_PER_INCH, "have been converted from inches when it was in centimetres"),
    _unit(_BONES, 0.01, "be in metres, not centimetres"),
    *POUND_FACTORS,
    _unit((WEIGHT,), 1000, "be in grams, not kilograms"),
    _unit((WEIGHT,), 0.001, "have been converted from grams when it was in kilograms"),
    WrongFactor(_ALL, 10, _POINT),
    WrongFactor(_ALL, 0.1, _POINT),
    WrongFactor(_ALL, 100, _POINT),
    WrongFactor((WEIGHT,), 0.01, _POINT),
)


def true_density(error: Floats, variance: Floats) -> Floats:
    """Of a true value's distance from its prediction: Student's t on 11 degrees of freedom."""
    kernel: Floats = 1 / (1 + error * error / (11 * variance))
    kernel *= kernel * kernel
    kernel *= kernel * 0.39 / np.sqrt(variance)
    return kernel


def slip_density(error: Floats, variance: Floats, measure: Ints) -> Floats:
    """Of a slip's distance from the prediction: heavy tails, with a gap around zero."""
    scale = _SLIP_SCALES[measure]
    square = error * error / scale**2
    blurred = (square + variance / scale**2) ** 2
    gap: Floats = blurred / (blurred + _SMALLEST_SLIP**4)
    gap /= 1.2 * scale * (1 + square) * np.sqrt(1 + square)  # so that it integrates to about one
    return gap


def own_course_density(error: Floats, variance: Floats, cv: Floats, isolation: Floats) -> Floats:
    """Of a true value of a child whose size has gone its own way, as in obesity or a disorder.

    `isolation` runs from 0 to 1, which is for a value that has no other of its measure near it.
    """
    density = true_density(error, variance + isolation * (OWN_COURSE_SD * cv) ** 2)
    return density * isolation * isolation


def shrinking_factor(measure: Ints, fall: Floats) -> Floats:
    """Bones do not shrink: what multiplies a true value's density, given its `fall` in cm."""
    is_length = (measure == HEIGHT) | (measure == HEAD)
    return np.where(
        is_length, 1 / (1 + (np.clip(fall, 0, 3 * REMEASURED_CM) / REMEASURED_CM) ** 3), 1
    )


def change_sd(measure: Ints, gap_years: Floats, growth: Floats) -> Floats:
    """Of a real change between two visits, in which the log of the median rises by `growth`."""
    sudden = _SUDDEN_SD[measure] * np.clip(gap_years / _SUDDEN_YEARS, 0, 1) ** _SUDDEN_POWER
    sd: Floats = np.hypot(sudden, GROWTH_SHARE_SD * growth)
    return sd
