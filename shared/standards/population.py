"""How healthy children's z-score curves vary, estimated from visits at any ages.

A child's curve is N(mean, covariance) on the grid, and a measurement adds noise whose variance
depends on age. The likelihood uses every visit, so gaps and dropouts need no filling in. A sparse
cohort cannot settle all p² covariances, so they have an inverse-Wishart prior, centred on the
mixture of a few smooth kernels that fits the cohort best.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.core.names import published_as
from auxo.shared.numerics.conditioning import posterior_covariance
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.standards.age_grid import lags
from auxo.shared.standards.interpolation import GridDesign

_PRIOR_CHILDREN = 30  # the weight of the kernels
_KERNEL_VARIANCES = (1e-5, 100)  # of z; the bounds keep a poorly settled fit finite
_PRIOR_ROWS = 5  # the weight, at each age, of the noise pooled over ages
_MEAN_PRIOR_CHILDREN = 0.2  # holds the mean steady where there are no visits
_ROUGH_VARIANCE = 0.25  # of z: a row with a larger stated error says little about extra noise
_LEAST_EXTRA_VARIANCE = 1e-4  # no curve is a straight line between two ages to within 0.01 SD
_LEAST_KERNEL_STEPS, _LEAST_UNSTRUCTURED_STEPS, _MOST_STEPS = 12, 6, 100
_TOLERANCE = 0.05  # SDs: the sampling error of a mean of 400 children


@dataclass(frozen=True)
class Posterior:
    """Each child's departure from the mean curve, given its measurements."""

    departure: Floats  # (b, p)
    covariance: Floats  # (b, p, p)


@published_as("Population")
@dataclass(frozen=True)
class Population:
    """Healthy children's unsmoothed curves, and the scatter of measurements around them."""

    mean: Floats  # (p,)
    factor: Floats  # (p, k): the covariance is factor factor'
    extra_variance: Floats  # (p,) of a measurement, beyond its stated error

    @property
    def covariance(self) -> Floats:
        return self.factor @ self.factor.T

    def noise(self, design: GridDesign) -> Floats:
        """Each row's variance. One day's rows share the extra part, so it does not average out."""
        return design.error_variance + design.repeats * design.interpolate(self.extra_variance)

    def residual(self, design: GridDesign) -> Floats:
        return design.z - design.interpolate(self.mean)

    def posterior(self, design: GridDesign) -> Posterior:
        """C = F (I + F'A'WAF)⁻¹ F' and C A'W r, with W the precision of the noise."""
        factor, weights = self.factor, 1 / self.noise(design)
        covariance = posterior_covariance(design.gram(weights).precision(factor), factor)
        sums = design.transposed(weights * self.residual(design))
        return Posterior(np.matvec(covariance, sums), covariance)


@dataclass(frozen=True)
class PrincipalComponents:
    """All p principal components of the smoothed curves, largest first."""

    loadings: Floats  # (p, p), one unit vector a row
    variance: Floats  # (p,)

    @classmethod
    def of(cls, covariance: Floats, smoother: Floats) -> Self:
        """The first is signed to mean large; the others, to end above where they start."""
        variance, vectors = np.linalg.eigh(smoother @ covariance @ smoother.T)
        loadings = vectors.T[::-1]
        direction = np.append(loadings[0].sum(), loadings[1:, -1] - loadings[1:, 0])
        return cls(loadings * np.copysign(1, direction)[:, None], np.maximum(variance[::-1], 0))

    def enough(self, error_variance: Floats) -> int:
        """The fewest that leave no more variance than the measurement error (p,), at any age."""
        explained = np.cumsum(self.variance[:, None] * self.loadings**2, axis=0)
        return int(np.argmax(np.all(explained[-1] - explained <= error_variance, axis=1))) + 1

    def factor(self, count: int) -> Floats:
        """F (p, count): a curve is the mean plus F times standardised coefficients."""
        return self.loadings[:count].T * np.sqrt(self.variance[:count])


@dataclass(frozen=True)
class Moments:
    """Sums over children of their posteriors, which are all that a step of the fit needs."""

    children: int
    departure: Floats  # (p,) of x, the posterior mean departure
    explained: Floats  # (p, p) of x x'
    uncertain: Floats  # (p, p) of its posterior covariance
    surplus: Floats  # (p,) of squared residuals less those due to the stated error, near each age
    freedom: Floats  # (p,) of one minus the leverage of each row's day

    @classmethod
    def of(cls, population: Population, design: GridDesign) -> Self:
        parts = [_sums(population, some) for some in design.batches]
        return cls(len(design.children), *(np.sum(sums, 0) for sums in zip(*parts, strict=True)))


def sample_covariance(population: Population, design: GridDesign) -> Floats:
    """The expected sample covariance, had each child been measured exactly at every age."""
    moments = Moments.of(population, design)
    curves = (moments.explained + moments.uncertain) / max(moments.children - 1, 1)
    return curves + np.diag(population.extra_variance)


def _sums(population: Population, design: GridDesign) -> tuple[Floats, ...]:
    posterior = population.posterior(design)
    residual = population.residual(design) - design.interpolate_each(posterior.departure)
    leverage = design.interpolated_variance(posterior.covariance) / population.noise(design)
    weights = 1 / (1 + (design.error_variance / _ROUGH_VARIANCE) ** 2)
    surplus = residual**2 - (1 - leverage) * design.error_variance
    return (
        posterior.departure.sum(axis=0),
        posterior.departure.T @ posterior.departure,
        posterior.covariance.sum(axis=0),
        design.transposed(weights * surplus).sum(axis=0),
        design.transposed(weights * (1 - design.repeats * leverage)).sum(axis=0),
    )


def fit_kernels(design: GridDesign) -> tuple[Population, Convergence]:
    """Maximum likelihood over mixtures of kernels, by fixed-point steps in their weights."""
    kernels = _kernels(design.grid_years)
    weights = np.geomspace(0.5, 0.01, len(kernels))

    def update_covariance(expansion: _LikelihoodExpansion) -> Floats:
        observed = np.tensordot(kernels, expansion.scatter)
        expected = np.tensordot(kernels, expansion.information)
        weights[:] = np.clip(weights * observed / expected, *_KERNEL_VARIANCES)
        return np.asarray(np.tensordot(weights, kernels, 1), float)

    mean = np.full(len(design.grid_years), np.median(design.z))
    start = Population(mean, _root(np.tensordot(weights, kernels, 1)), np.zeros_like(mean))
    return _iterate(start, design, update_covariance, _LEAST_KERNEL_STEPS)


def fit_unstructured(design: GridDesign, prior: Population) -> tuple[Population, Convergence]:
    """The posterior mode of an unstructured covariance S, by minorise-maximise steps.

    With G the scatter, H the information and S0 the prior's covariance, worth v children, the next
    covariance X solves X (H + v S⁻¹) X = S G S + v S0.
    """

    def update_covariance(expansion: _LikelihoodExpansion) -> Floats:
        root = _root(expansion.information + _PRIOR_CHILDREN * expansion.inverse)
        target = expansion.moments.explained + _PRIOR_CHILDREN * prior.covariance
        values, vectors = np.linalg.eigh(root.T @ target @ root)
        half = np.asarray(np.linalg.solve(root.T, vectors * values**0.25), float)
        return np.asarray(half @ half.T, float)

    return _iterate(prior, design, update_covariance, _LEAST_UNSTRUCTURED_STEPS)


def _iterate(
    population: Population,
    design: GridDesign,
    update_covariance: Callable[["_LikelihoodExpansion"], Floats],
    least_steps: int,
) -> tuple[Population, Convergence]:
    for step in range(1, _MOST_STEPS + 1):
        expansion = _LikelihoodExpansion(population, Moments.of(population, design))
        population = expansion.update(update_covariance(expansion))
        if step >= least_steps and _change(expansion.population, population) < _TOLERANCE:
            return population, Convergence(True, step)
    return population, Convergence(False, _MOST_STEPS)


def _change(before: Population, after: Population) -> float:
    """The largest move of a mean or a covariance, on the scale of the SDs at its ages."""
    sd = np.sqrt(np.diag(after.covariance) + after.extra_variance)
    of_covariance = np.abs(after.covariance - before.covariance) / np.outer(sd, sd)
    return float(max(of_covariance.max(), np.max(np.abs(after.mean - before.mean) / sd)))


@dataclass(frozen=True)
class _LikelihoodExpansion:
    """The likelihood around one population. K is the covariance of a child's residuals r."""

    population: Population
    moments: Moments

    @cached_property
    def inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.population.covariance), float)

    @cached_property
    def scatter(self) -> Floats:
        """The sum of A'K⁻¹r r'K⁻¹A."""
        return self.inverse @ self.moments.explained @ self.inverse

    @cached_property
    def information(self) -> Floats:
        """The sum of A'K⁻¹A."""
        uncertain = self.inverse @ self.moments.uncertain @ self.inverse
        return self.moments.children * self.inverse - uncertain

    def update(self, covariance: Floats) -> Population:
        """The population with this covariance, and with the mean and noise updated."""
        mean = self.population.mean
        slope = self.inverse @ (
            self.moments.departure - _MEAN_PRIOR_CHILDREN * (mean - mean.mean())
        )
        curvature = self.information + _MEAN_PRIOR_CHILDREN * self.inverse
        mean = mean + np.linalg.solve(curvature, slope)
        return Population(mean, _root(covariance), self._extra_variance())

    def _extra_variance(self) -> Floats:
        surplus, freedom = self.moments.surplus, self.moments.freedom
        pooled = np.median(surplus / (freedom + 1))
        extra = (surplus + _PRIOR_ROWS * pooled) / (freedom + _PRIOR_ROWS)
        return np.maximum(extra, _LEAST_EXTRA_VARIANCE)


def _root(covariance: Floats) -> Floats:
    return np.asarray(np.linalg.cholesky(covariance), float)


def _kernels(ages: Floats) -> Floats:
    """A level, Matérn 3/2 swings over 12, 4 and 1.5 years, a random walk and settling: (6, p, p).

    Settling is the quick swings of young children, which fade as each finds its centile. Without
    it, they would be taken for noise.
    """
    lag = lags(ages)
    swings = [(1 + u) * np.exp(-u) for u in (np.sqrt(3) * lag / years for years in (12, 4, 1.5))]
    youth = np.exp(-np.clip(ages - 1, 0, 40) / 2)
    settling = np.outer(youth, youth) * swings[-1]
    return np.array([np.ones_like(lag), *swings, np.exp(-lag / 4), settling])
