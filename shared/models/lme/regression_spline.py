"""The fixed part of the mixed model: a regression spline in age, as rich as the ages allow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import BSpline

from auxo.shared.core.arrays import Floats
from auxo.shared.models.visits import Visits, are_infants
from auxo.shared.numerics.products import independent_columns

_INFANT_KNOTS_MONTHS = (3.0, 6.0, 12.0, 18.0)
_MOST_LEVERAGE = 2.0  # the variance of the curve at any age, over that of one measurement
_MOST_LEVERAGE_IF_ASKED = 1e4


@dataclass(frozen=True)
class RegressionSpline:
    """B-splines in months, which are better conditioned than truncated powers, and then sex."""

    edges_months: Floats  # the first age, the knots, the last age
    degree: int
    by_sex: bool = False

    @classmethod
    def choose(cls, visits: Visits, knots_months: list[float] | None) -> Self:
        """Drops knots, then powers, until the curve is pinned down between the ages seen."""
        months = 12 * visits.age_years
        knots = np.unique(_default_knots(months) if knots_months is None else knots_months)
        most = _MOST_LEVERAGE if knots_months is None else _MOST_LEVERAGE_IF_ASKED
        for spline in cls._simpler(months.min(), knots, months.max()):
            designs = map(replace(spline, by_sex=True).design, visits.blocks)
            gram = np.sum([design.T @ design for design in designs], axis=0)
            if spline._leverage(gram[:-1, :-1]) <= most:
                break
        return replace(spline, by_sex=len(independent_columns(gram)) == len(gram))

    @classmethod
    def _simpler(cls, low: float, knots: Floats, high: float) -> Iterator[Self]:
        knots = knots[(low < knots) & (knots < high)]
        for count in range(len(knots), -1, -1):
            spread = np.floor((np.arange(count) + 0.5) * len(knots) / max(count, 1)).astype(int)
            yield cls(np.array([low, *knots[spread], high]), 3)
        yield from (cls(np.array([low, high]), degree) for degree in (2, 1))

    @property
    def knots_months(self) -> Floats:
        return self.edges_months[1:-1]

    @property
    def terms(self) -> list[str]:
        powers = ["(Intercept)", "t", "I(t^2)", "I(t^3)"][: self.degree + 1]
        return [*powers, *(f"k{knot:g}" for knot in self.knots_months), *["male"] * self.by_sex]

    def design(self, at: Visits) -> Floats:
        splines = self._splines()(12 * at.age_years)
        return np.column_stack([splines, at.male]) if self.by_sex else splines

    def to_powers(self) -> Floats:
        """Turns coefficients of `design` into those of 1, t, t², t³, (t - knot)₊³ and male."""
        splines, edges = self._splines(), self.edges_months
        powers = [splines(0.0, order) / math.factorial(order) for order in range(self.degree + 1)]
        jumps = np.diff(splines((edges[1:] + edges[:-1]) / 2, self.degree), axis=0) / 6
        matrix, size = np.eye(len(self.terms)), len(powers) + len(jumps)
        matrix[:size, :size] = np.vstack([*powers, jumps])
        return matrix

    def _splines(self) -> "BSpline[np.float64]":
        edges = self.edges_months
        knots = np.concatenate([[edges[0]] * self.degree, edges, [edges[-1]] * self.degree])
        return BSpline.construct_fast(knots, np.eye(len(edges) + self.degree - 1), self.degree)

    def _leverage(self, gram: Floats) -> float:
        """The largest x'(X'X)⁻¹x over the range of ages."""
        values, vectors = np.linalg.eigh(gram)
        places = np.arange(len(self.edges_months))
        grid = np.interp(np.linspace(0, places[-1], 100), places, self.edges_months)
        return float(np.max((self._splines()(grid) @ vectors) ** 2 @ (1 / values.clip(1e-9))))


def _default_knots(months: Floats) -> Floats:
    """Each has at least five visits on both sides."""
    knots = np.array(_INFANT_KNOTS_MONTHS)
    if not are_infants(months / 12):
        count = int(np.clip(np.ptp(months) / 30, 4, 10))
        knots = np.quantile(months, np.arange(1, count + 1) / (count + 1)).round(2)
    fewest = [min(np.sum(months < knot - 0.01), np.sum(months > knot + 0.01)) for knot in knots]
    return knots[np.array(fewest) >= 5]
