"""The distribution about a norm's expected value, where it is not one Normal curve for all builds.

A residual r, in the norm's SDs, follows the sinh-arcsinh distribution of Jones and Pewsey (2009):
r is sinh(tail · arcsinh z + skew), shifted and scaled to a mean of 0 and a variance of 1, where z
is standard Normal. The skew is a line in age for each stratum. The SD is also multiplied by
exp(c + b·build), as larger children vary more. `build` is how far the covariates move a child's
expected value, in unadjusted SDs. All is fitted to held-out residuals, by penalised likelihood.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.norms.age_cells import NormSample
from auxo.shared.norms.age_smoothing import AgeGrid
from auxo.shared.numerics.convergence import Convergence

_NODES, _WEIGHTS = hermegauss(40)
_OUTERMOST_Z = 3.0  # beyond it a score goes on as between 2 and 3 SD, as in the WHO's standards
_MOST_BUILD = 2.0  # the SD is held beyond this
_STRAY_DENSITY = 1e-5  # the Normal density at 4.6 SD: rarer values do not shape the distribution
_MOST_ROWS = 100_000  # evenly spaced ones stand for more
_SHARED_SKEW_SD = 0.7  # a priori, of the skew that all strata share,
_OWN_SKEW_SDS = (0.2, 0.1)  # of a stratum's own part of it and its change with age,
_OTHER_SDS = (0.3, 0.1, 0.2)  # and of log(tail), c and b
_LEAST_LOG_ODDS = 3.0  # a Bayes factor of 20 against the Normal curve
_NUDGE, _TOLERANCE, _MAX_STEPS, _MAX_HALVINGS = 1e-6, 0.2, 50, 12


@dataclass(frozen=True)
class SinhArcsinh:
    """Distributions with a mean of 0 and a variance of 1. The defaults give the Normal."""

    skew: Floats | float = 0.0
    tail: float = 1.0

    def residual(self, z: Floats | float) -> Floats:
        """The value at a z-score."""
        mean, sd = self._moments
        return np.asarray((np.sinh(self.tail * np.arcsinh(z) + self.skew) - mean) / sd)

    def z(self, residual: Floats) -> Floats:
        if self.tail == 1 and not np.any(self.skew):
            return residual
        side = np.where(residual < self.residual(0), -1.0, 1.0)
        edge, inner = self.residual(side * _OUTERMOST_Z), self.residual(side * (_OUTERMOST_Z - 1))
        beyond = np.maximum((residual - edge) / (edge - inner), 0)
        return np.asarray(self._to_normal(np.where(beyond > 0, edge, residual))[0] + side * beyond)

    def density(self, residual: Floats) -> Floats:
        z, unscaled = self._to_normal(residual)
        slope = np.sqrt((1 + z * z) / (1 + unscaled * unscaled)) * self._moments[1] / self.tail
        return np.asarray(np.exp(-z * z / 2) * slope / np.sqrt(2 * np.pi))

    def _to_normal(self, residual: Floats) -> tuple[Floats, Floats]:
        mean, sd = self._moments
        unscaled = mean + sd * residual
        angle = np.copysign(np.log(np.abs(unscaled) + np.sqrt(1 + unscaled**2)), unscaled)
        rising = np.exp((angle - self.skew) / self.tail)  # NumPy's arcsinh and sinh are far slower
        return (rising - 1 / rising) / 2, unscaled

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """The mean and SD of sinh(tail · arcsinh z + skew), by Gauss-Hermite quadrature."""
        angles = np.outer([self.tail, 2 * self.tail], np.arcsinh(_NODES))
        first, second = np.cosh(angles) @ _WEIGHTS / _WEIGHTS.sum()
        sinh = np.sinh(self.skew)
        return first * sinh, np.sqrt((second - 1) / 2 + (second - first**2) * sinh**2)


@published_as("NormShape")
@dataclass(frozen=True)
class NormShape:
    """The skew and tails of a norm's residuals, and how their SD follows a child's build."""

    skews: Floats  # (strata, 2) at the middle age, and the change from there to the oldest
    tail: float
    log_spread: Floats  # (2,) c and b

    def at(self, grid: AgeGrid, stratum: Ints, age_years: Floats) -> SinhArcsinh:
        level, slope = self.skews.T[:, stratum]
        return SinhArcsinh(level + slope * _from_middle(grid, age_years), self.tail)

    def spread(self, build: Floats) -> Floats:
        """What multiplies the norm's SD."""
        return np.asarray(np.exp(self.log_spread[0] + self.log_spread[1] * _held(build)))

    def keeping(self, strata: Bools) -> Self:
        return replace(self, skews=self.skews[strata])


def fit_shape(
    sample: NormSample, residual: Floats, build: Floats
) -> tuple[NormShape | None, Convergence]:
    """From each row's held-out residual in SDs. None unless the evidence for it is strong."""
    rows = np.s_[:: 1 + len(sample) // _MOST_ROWS]
    likelihood = _ShapeLikelihood(
        sample.layout.grid,
        len(sample.layout.keys),
        sample.layout.stratum[rows],
        sample.predictors.age_years[rows],
        residual[rows],
        build[rows],
        weight=min(1, sample.children / len(residual[rows])),
    )
    with np.errstate(all="ignore"):  # a step that overflows is halved like any other bad step
        parameters, log_odds, convergence = likelihood.maximise()
    return likelihood.shape(parameters) if log_odds > _LEAST_LOG_ODDS else None, convergence


@dataclass(frozen=True)
class _ShapeLikelihood:
    """The parameters are each stratum's two skews, then log(tail), c and b."""

    grid: AgeGrid
    strata: int
    stratum: Ints
    age_years: Floats
    residual: Floats
    build: Floats
    weight: float  # of a row, so that a child with several counts about once

    def shape(self, parameters: Floats) -> NormShape:
        skews = parameters[:-3].reshape(-1, 2)
        return NormShape(skews, float(np.exp(parameters[-3])), parameters[-2:])

    def maximise(self) -> tuple[Floats, float, Convergence]:
        """The posterior mode, and Laplace's log Bayes factor over the Normal curve.

        The steps are Newton's with the rows' outer products for curvature (Berndt et al. 1974).
        """
        parameters, precision = np.zeros(2 * self.strata + 3), np.linalg.inv(self._prior())
        each = self._log_densities(parameters)
        normal = best = self.weight * each.sum()
        steps, promise = 0, np.inf
        while promise > _TOLERANCE and steps < _MAX_STEPS:
            scores, steps = self._scores(parameters, each), steps + 1
            gradient = self.weight * scores.sum(axis=1) - precision @ parameters
            curvature = self.weight * scores @ scores.T + precision
            step = np.linalg.solve(curvature, gradient)
            promise = gradient @ step / 2
            for trial in parameters + np.outer(0.5 ** np.arange(_MAX_HALVINGS), step):
                found = self._log_densities(trial)
                if (value := self.weight * found.sum() - trial @ precision @ trial / 2) > best:
                    parameters, each, best = trial, found, value
                    break
        complexity = (np.linalg.slogdet(curvature)[1] - np.linalg.slogdet(precision)[1]) / 2
        return parameters, best - normal - complexity, Convergence(bool(promise < 1), steps)

    def _prior(self) -> Floats:
        size = 2 * self.strata
        covariance = np.diag(np.square(_OWN_SKEW_SDS * self.strata + _OTHER_SDS))
        covariance[:size:2, :size:2] += _SHARED_SKEW_SD**2
        return covariance

    def _log_densities(self, parameters: Floats) -> Floats:
        shape = self.shape(parameters)
        spread, errors = shape.spread(self.build), shape.at(self.grid, self.stratum, self.age_years)
        return np.log(errors.density(self.residual / spread) / spread + _STRAY_DENSITY)

    def _scores(self, parameters: Floats, each: Floats) -> Floats:
        """Shape (parameters, n), from one nudge of every skew, one of the tail and one of c."""
        nudges = np.zeros((3, len(parameters)))
        nudges[0, :-3:2] = nudges[1, -3] = nudges[2, -2] = _NUDGE
        skew, tail, spread = ((self._log_densities(parameters + n) - each) / _NUDGE for n in nudges)
        scores, rows = np.zeros((len(parameters), len(each))), np.arange(len(each))
        scores[2 * self.stratum, rows] = skew
        scores[2 * self.stratum + 1, rows] = skew * _from_middle(self.grid, self.age_years)
        scores[-3:] = tail, spread, spread * _held(self.build)
        return scores


def _from_middle(grid: AgeGrid, age_years: Floats) -> Floats:
    """From -1 at the start of the grid to 1 at its end."""
    return 2 * (age_years - grid.first_year) / grid.years - 1


def _held(build: Floats) -> Floats:
    return np.clip(build, -_MOST_BUILD, _MOST_BUILD)
