"""Infants whose gestation is not known: some are small only because they were born early.

Each such child was born at term or some weeks early, and a group has none, the usual share or a
high share of early births. The child's first value says which is likely. All its values in infancy
are then raised by the expected shortfall, and count for less by the variance of that shortfall.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from auxo.shared.charts.mixture import posterior_weights
from auxo.shared.cohort.cohort import DAYS_PER_YEAR
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.baseline import Baseline

GESTATION_UNKNOWN = Notice(
    "gestation_unknown",
    "Some infants have no recorded gestation. The charts allow for those who look as if they were "
    "born early, but would be surer in infancy with each child's gestation.",
)
FIRST_SEEN_YEARS, CAUGHT_UP_YEARS = 1, 2
_DAYS_EARLY = 7 * np.array([0, 4, 6, 8.5, 11, 14])
_SHARES = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0.91, 0.055, 0.018, 0.009, 0.005, 0.003],
        [0.64, 0.14, 0.09, 0.06, 0.045, 0.025],
    ]
)
_GROUP_PROBABILITIES = np.array([0.7, 0.22, 0.08])
# How far the true median at birth may lie above one that took every birth as term, in units of S.
_OFFSETS, _OFFSET_SD = np.arange(-1, 8) * 0.5, 1.5
_STRAY = 1e-4  # the relative density of a value that no gestation explains
_BLOCK_INFANTS = 4_096


@dataclass(frozen=True)
class Infants:
    """The rows under two of the children who were first seen under one, with no gestation."""

    rows: Ints
    children: Runs  # over those rows
    shortfalls: Floats  # (rows, gestations): what each would take from the row, in units of S

    @classmethod
    def among(
        cls, measure: str, children: Runs, unknown: Bools, male: Floats, age: Floats, cv: Floats
    ) -> Self:
        seen_early = (age[children.starts] < FIRST_SEEN_YEARS)[children.index]
        table = _log_shortfalls(measure)
        rows = np.flatnonzero(unknown & seen_early & (age < CAUGHT_UP_YEARS) & table.any())
        day = np.rint(np.maximum(age[rows], 0) * DAYS_PER_YEAR).astype(np.int64)
        shortfalls = table[male[rows].astype(np.int64), day] / cv[rows, None]
        return cls(rows, Runs.of(children.index[rows]), shortfalls)

    def gestations(self, chart: Ints, residual: Floats, sd: Floats) -> Floats:
        """(rows, gestations): the posterior. The arguments cover every row of the fit."""
        first = self.rows[self.children.starts]
        charts, shortfalls = Runs.of(chart[first]), self.shortfalls[self.children.starts]
        reach = shortfalls[:, 2] / charts.min(shortfalls[:, 2] - 1e-9)[charts.index]
        apart, reach = (residual[first, None] - shortfalls) / sd[first, None], reach / sd[first]
        evidence = np.zeros((len(charts), len(_OFFSETS), len(_SHARES)))
        for start in range(0, len(first), _BLOCK_INFANTS):
            at = slice(start, start + _BLOCK_INFANTS)
            density = _density(apart[at, None] - (reach[at, None] * _OFFSETS)[:, :, None])
            mixture = (density.reshape(-1, len(_DAYS_EARLY)) @ _SHARES.T).reshape(len(density), -1)
            runs = Runs.of(charts.index[at])
            totals = runs.sum(np.log(mixture)).reshape(-1, *evidence.shape[1:])
            evidence[charts.index[at][runs.starts]] += totals
        log_prior = np.log(_GROUP_PROBABILITIES) - 0.5 * (_OFFSETS[:, None] / _OFFSET_SD) ** 2
        weights = posterior_weights(evidence + log_prior)[0]
        offset = (weights.sum(axis=2) @ _OFFSETS)[charts.index]
        shares = (weights.sum(axis=1) @ _SHARES)[charts.index]
        joint = shares * _density(apart - (reach * offset)[:, None])
        posterior: Floats = (joint / joint.sum(axis=1, keepdims=True))[self.children.index]
        return posterior


def _density(z: Floats) -> Floats:
    return np.exp(-0.5 * np.minimum(z * z, 100)) + _STRAY


@cache
def _log_shortfalls(measure: str) -> Floats:
    """(sexes, days of age, gestations): the log of the median's share of that of a term birth.

    It comes from UK-WHO, whatever the baseline, since few others reach before term. It is zero for
    a measure that UK-WHO does not have.
    """
    if measure == "bmi":
        return _log_shortfalls("weight") - 2 * _log_shortfalls("height")
    reference = Baseline("uk-who", True).reference
    days = np.arange(CAUGHT_UP_YEARS * DAYS_PER_YEAR + 1)[:, None] - _DAYS_EARLY
    lms = reference.lms(measure, np.array([0.0, 1.0])[:, None, None], days / DAYS_PER_YEAR)
    return np.nan_to_num(np.log(lms.median / lms.median[:, :, :1]))
