"""Maximum likelihood for every candidate of a batch of charts."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from auxo.shared.charts import correlation
from auxo.shared.charts.independent import IndependentRows
from auxo.shared.charts.repeated import RepeatedVisits
from auxo.shared.charts.samples import Samples
from auxo.shared.charts.terms import (
    BENDS,
    CURVED_CANDIDATES,
    FREE,
    LINEAR_CANDIDATES,
    LINEAR_TERMS,
    MEAN,
    MEAN_TERMS,
    STRAIGHT_DF,
)
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.newton import Quadratic, both, inverse, minimise_each, newton_step

Likelihood: TypeAlias = IndependentRows | RepeatedVisits
_TOLERANCE, _CORRELATED_TOLERANCE = 2e-3, 1e-2  # in deviance; a last step gains most of it
_PENALTIES = np.logspace(-2, 7, 91)
_SMOOTHING_ROUNDS = 4


@dataclass(frozen=True)
class Estimates:
    """One entry per fit. The correlation's parameters are NaN where rows were independent."""

    chart: Ints
    candidate: Ints
    coefficients: Floats  # (fits, k), as laid out in `terms`
    covariance: Floats  # (fits, k, k)
    correlation: Floats  # (fits, 3)
    penalty: Floats  # on a spline's bends
    deviance: Floats
    df: Floats
    converged: Bools


@dataclass(frozen=True)
class Problems:
    """Fits of one likelihood. A point is the correlation's parameters, if any, and coefficients."""

    likelihood: Likelihood
    chart: Ints
    candidate: Ints
    held: tuple[slice, ...] = ()  # the stretches of a point that stay where they start

    @property
    def extra(self) -> int:
        """How many parameters come before the coefficients."""
        return correlation.PARAMETERS if isinstance(self.likelihood, RepeatedVisits) else 0

    def solve(self, start: Floats, penalty: Floats | float = 0.0) -> Estimates:
        own, bends = slice(self.extra, None), slice(self.extra + LINEAR_TERMS, None)
        free, ridge = self._free(start.shape[1]), np.zeros(start.shape)
        ridge[:, : self.extra], ridge.T[bends] = correlation.RIDGE, penalty
        tolerance = _CORRELATED_TOLERANCE if self.extra else _TOLERANCE
        found = minimise_each(self._deviance, start, free, ridge * free, tolerance)
        parameters = np.full((len(start), correlation.PARAMETERS), np.nan)
        parameters[:, : self.extra] = found.point[:, : self.extra]
        return Estimates(
            self.chart,
            self.candidate,
            coefficients=found.point[:, own],
            covariance=2 * inverse(found.hessian, free)[:, own, own],
            correlation=parameters,
            penalty=np.zeros(len(start)) + penalty,
            deviance=found.value - penalty * (found.point[:, bends] ** 2).sum(axis=1),
            df=STRAIGHT_DF[self.candidate],
            converged=found.converged,
        )

    def smooth(self, point: Floats) -> Estimates:
        """Choose each spline's penalty given the SD and the correlation, refit, and repeat."""
        mean = slice(-BENDS - MEAN_TERMS, None)
        free = both(self._free(point.shape[1])[:, mean])
        for _ in range(_SMOOTHING_ROUNDS):
            _, gradient, hessian = self.likelihood(point, self.chart, self.candidate)
            gram = hessian[:, mean, mean] / 2
            cross = np.matvec(gram, point[:, mean]) - gradient[:, mean] / 2
            penalty, df = _likeliest_penalty(gram * free, cross * free[:, 0])
            found = self.solve(point, penalty)
            point = np.hstack([found.correlation[:, : self.extra], found.coefficients])
        return replace(found, df=found.df + df)

    def _deviance(self, points: Floats, at: Ints) -> Quadratic:
        return self.likelihood(points, self.chart[at], self.candidate[at])

    def _free(self, width: int) -> Bools:
        free = np.ones((len(self.chart), width), bool)
        free[:, self.extra :] = FREE[self.candidate, : width - self.extra]
        for stretch in self.held:
            free[:, stretch] = False
        return free


def fit_independent(samples: Samples, wanted: Bools) -> list[Estimates]:
    """The `wanted` (charts, 45) candidates, as published."""
    rows = IndependentRows.of(samples)
    chart, candidate = np.nonzero(wanted[:, :LINEAR_CANDIDATES])
    start = least_squares(rows, chart, candidate)
    return with_splines(samples, wanted, Problems(rows, chart, candidate), start)


def with_splines(
    samples: Samples, wanted: Bools, straight: Problems, start: Floats
) -> list[Estimates]:
    """The straight fits; and then any wanted splines, each started from its straight twin."""
    lines, bent = straight.solve(start), straight.candidate + CURVED_CANDIDATES
    twins = np.flatnonzero(wanted[lines.chart, bent] & (bent >= LINEAR_CANDIDATES))
    if not len(twins):
        return [lines]
    likelihood = straight.likelihood.of(samples, splines=True)
    curved = Problems(likelihood, lines.chart[twins], bent[twins], straight.held)
    point = np.hstack([lines.correlation[:, : straight.extra], lines.coefficients])
    return [lines, curved.smooth(np.pad(point[twins], ((0, 0), (0, BENDS))))]


def least_squares(rows: IndependentRows, chart: Ints, candidate: Ints) -> Floats:
    """The answer where the SD is constant, and a start elsewhere."""
    gram = (rows.columns @ rows.columns.mT)[chart]
    free = FREE[candidate, :LINEAR_TERMS]
    cross = gram[:, -1, :-1] * free[:, MEAN]
    start = np.zeros(free.shape)
    start[:, MEAN] = newton_step(-cross, gram[:, :-1, :-1] * both(free[:, MEAN]))
    variance = (gram[:, -1, -1] - np.vecdot(cross, start[:, MEAN])) / gram[:, 0, 0]
    start[:, 0] = free[:, 0] * np.log(np.maximum(variance, 1e-12)) / 2
    return start


def _likeliest_penalty(gram: Floats, cross: Floats) -> tuple[Floats, Floats]:
    """The λ that REML picks from the weighted X'X and X'z, and the df that the bends then add.

    With the straight terms projected out, s the eigenvalues of X'X and b the rotated X'z, it
    minimises Σ log(1 + s/λ) - b² / (s + λ). The bends add Σ s / (s + λ) df.
    """
    line, bends = slice(MEAN_TERMS), slice(MEAN_TERMS, None)
    projection = gram[:, bends, line] @ inverse(gram[:, line, line], gram[:, 0, line] != 0)
    sizes, axes = np.linalg.eigh(gram[:, bends, bends] - projection @ gram[:, line, bends])
    sizes = np.maximum(sizes, 0)[..., None]
    signal = np.vecmat(cross[:, bends] - np.matvec(projection, cross[:, line]), axes)[..., None]
    criterion = np.log1p(sizes / _PENALTIES) - signal**2 / (sizes + _PENALTIES)
    penalty = _PENALTIES[criterion.sum(axis=1).argmin(axis=1)]
    return penalty, (sizes[..., 0] / (sizes[..., 0] + penalty[:, None])).sum(axis=1)
