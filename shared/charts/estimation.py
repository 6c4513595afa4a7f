"""Maximum likelihood for every candidate of a batch of charts."""

from dataclasses import dataclass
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
)
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.newton import Minima, both, inverse, minimise_each, newton_step
from auxo.shared.numerics.runs import Runs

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
    deviance: Floats
    df: Floats
    converged: Bools


def estimate(samples: Samples, wanted: Bools, repeated: bool) -> list[Estimates]:
    """Fit the `wanted` (charts, 45) candidates. A spline starts from its straight twin."""
    chart, candidate = np.nonzero(wanted[:, :LINEAR_CANDIDATES])
    rows = IndependentRows.of(samples)
    lines = _Problems(rows, chart, candidate)
    found = lines.minimise(_least_squares(rows, chart, candidate))
    if repeated:
        lines = _Problems(RepeatedVisits.of(samples), chart, candidate)
        found = lines.minimise(_correlated_start(lines, found.point))
    bent = candidate + CURVED_CANDIDATES
    twins = np.flatnonzero(wanted[chart, bent] & (bent >= LINEAR_CANDIDATES))
    if not len(twins):
        return [lines.estimates(found)]
    curves = _Problems(lines.likelihood.of(samples, splines=True), chart[twins], bent[twins])
    return [lines.estimates(found), curves.smooth(np.pad(found.point[twins], ((0, 0), (0, BENDS))))]


def _least_squares(rows: IndependentRows, chart: Ints, candidate: Ints) -> Floats:
    """The answer where the SD is constant, and a start elsewhere."""
    gram = (rows.columns @ rows.columns.mT)[chart]
    free = FREE[candidate, :LINEAR_TERMS]
    cross = gram[:, -1, :-1] * free[:, MEAN]
    start = np.zeros(free.shape)
    start[:, MEAN] = newton_step(-cross, gram[:, :-1, :-1] * both(free[:, MEAN]))
    variance = (gram[:, -1, -1] - np.vecdot(cross, start[:, MEAN])) / gram[:, 0, 0]
    start[:, 0] = free[:, 0] * np.log(np.maximum(variance, 1e-12)) / 2
    return start


def _correlated_start(problems: "_Problems", independent: Floats) -> Floats:
    """Fit each chart's fullest candidate first, and move the others as far as it moved."""
    start = np.pad(independent, ((0, 0), (correlation.PARAMETERS, 0)))
    charts = Runs.of(problems.chart)
    fullest = charts.starts + charts.sizes - 1
    leaders = _Problems(problems.likelihood, problems.chart[fullest], problems.candidate[fullest])
    found = leaders.minimise(start[fullest])
    moved = np.where(found.converged[:, None], found.point - start[fullest], 0)
    return start + moved[charts.index] * problems.free(start.shape[1])


@dataclass(frozen=True)
class _Problems:
    likelihood: Likelihood
    chart: Ints
    candidate: Ints

    @property
    def extra(self) -> int:
        """How many parameters come before the coefficients."""
        return correlation.PARAMETERS if isinstance(self.likelihood, RepeatedVisits) else 0

    def free(self, width: int) -> Bools:
        free = np.ones((len(self.chart), width), bool)
        free[:, self.extra :] = FREE[self.candidate, : width - self.extra]
        return free

    def minimise(self, start: Floats, penalty: Floats | float = 0.0) -> Minima:
        ridge = np.zeros(start.shape)
        ridge[:, : self.extra] = correlation.RIDGE
        ridge.T[self.extra + LINEAR_TERMS :] = penalty
        return minimise_each(
            lambda points, at: self.likelihood(points, self.chart[at], self.candidate[at]),
            start, self.free(start.shape[1]), ridge, _CORRELATED_TOLERANCE if self.extra else _TOLERANCE,
        )  # fmt: skip

    def smooth(self, point: Floats) -> Estimates:
        """Choose each spline's penalty given the SD and the correlation, refit, and repeat."""
        mean = slice(-BENDS - MEAN_TERMS, None)
        free = both(self.free(point.shape[1])[:, mean])
        for _ in range(_SMOOTHING_ROUNDS):
            _, gradient, hessian = self.likelihood(point, self.chart, self.candidate)
            gram = hessian[:, mean, mean] / 2
            cross = np.matvec(gram, point[:, mean]) - gradient[:, mean] / 2
            penalty, df = _likeliest_penalty(gram * free, cross * free[:, 0])
            found = self.minimise(point, penalty)
            point = found.point
        return self.estimates(found, penalty, df)

    def estimates(
        self, found: Minima, penalty: Floats | float = 0.0, spline_df: Floats | float = 0.0
    ) -> Estimates:
        own, free = slice(self.extra, None), self.free(found.point.shape[1])
        bends = found.point[:, self.extra + LINEAR_TERMS :]
        parameters = np.full((len(self.chart), correlation.PARAMETERS), np.nan)
        parameters[:, : self.extra] = found.point[:, : self.extra]
        return Estimates(
            self.chart,
            self.candidate,
            coefficients=found.point[:, own],
            covariance=2 * inverse(found.hessian, free)[:, own, own],
            correlation=parameters,
            deviance=found.value - penalty * np.vecdot(bends, bends),
            df=FREE[self.candidate, :LINEAR_TERMS].sum(axis=1) + np.asarray(spline_df, float),
            converged=found.converged,
        )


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
