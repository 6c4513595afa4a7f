"""The posterior of the median's departure from the baseline, for many charts at once.

The data enter as G = X'X and s = X'y, with X the basis at the rows and y the rows' departures,
both whitened. Each prior is Gaussian, so its posterior and its marginal likelihood are exact.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auxo.shared.charts.bayes.knots import KNOTS
from auxo.shared.charts.bayes.prior import SIZES_SD, Prior
from auxo.shared.charts.mixture import Moments, mixed, posterior_weights
from auxo.shared.core.arrays import Floats
from auxo.shared.numerics.runs import Runs

_PILOT_FUNCTIONS, _PILOT_SIZE_SD = 10, 3.0
_CLASS_SIZES_SD = np.array([0, 0.25, 0.5, 1, 2])  # of a class's distance from its group
_CLASS_PROBABILITIES = np.array([0.4, 0.15, 0.2, 0.17, 0.08])


def pilot(prior: Prior, weights: Floats, totals: Floats) -> Moments:
    """A rough fit under one broad prior, from weights and weighted sums at the knots."""
    k = _PILOT_FUNCTIONS
    basis, products = prior.basis[:, :k], prior.products[:, :k, :k].reshape(KNOTS, -1)
    precision = np.linalg.inv(_PILOT_SIZE_SD**2 * prior.average[:k, :k])
    covariance = np.linalg.inv((weights @ products).reshape(-1, k, k) + precision)
    mean = np.matvec(covariance, totals @ basis) @ basis.T
    return Moments(mean, covariance.reshape(-1, k * k) @ products.T)


@dataclass(frozen=True)
class MedianFit:
    """The average over all shapes and sizes, given that the group departs from the baseline."""

    departure: Moments  # (charts, knots), in units of the baseline's S
    coefficients: Floats  # (charts, k)
    weights: Floats  # (charts, shapes, sizes), the posterior probabilities
    log_bayes_factor: Floats  # against no departure
    df: Floats

    @classmethod
    def of(cls, prior: Prior, gram: Floats, score: Floats) -> Self:
        shapes = [_ShapeFit.of(root, gram, score) for root in prior.roots]
        evidence = np.stack([shape.log_evidence for shape in shapes], axis=1)
        weights, log_factor = posterior_weights(evidence + np.log(prior.probabilities))
        parts = [shape.weighted(weights[:, at]) for at, shape in enumerate(shapes)]
        first, second, df = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
        covariance = second - first[:, :, None] * first[:, None]
        return cls(_at_knots(prior, first, covariance), first, weights, log_factor, df)

    @property
    def curved(self) -> Floats:
        """The probability of any shape but the first, which is a simple shift."""
        probability: Floats = self.weights[:, 1:].sum(axis=(1, 2))
        return probability


@dataclass(frozen=True)
class _ShapeFit:
    """One shape at every size, on the axes along which both its prior and G are diagonal."""

    axes: Floats  # (charts, k, rank)
    information: Floats  # (charts, rank)
    means: Floats  # (charts, sizes, rank)
    variances: Floats  # (charts, sizes, rank)
    log_evidence: Floats  # (charts, sizes)

    @classmethod
    def of(cls, root: Floats, gram: Floats, score: Floats) -> Self:
        information, vectors = np.linalg.eigh(root.T @ gram @ root)
        axes, squares = root @ vectors, SIZES_SD[:, None] ** 2
        along = np.vecmat(score, axes)[:, None]
        gain = 1 + squares * np.maximum(information, 0)[:, None]
        variances = squares / gain
        means = variances * along
        evidence = (np.vecdot(means, along) - np.log(gain.prod(axis=2))) / 2
        return cls(axes, information, means, variances, evidence)

    def weighted(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Its share of the coefficients' first and second moments, and of the effective df."""
        variance, means = np.vecmat(weights, self.variances), self.means @ self.axes.mT
        second = (self.axes * variance[:, None]) @ self.axes.mT
        second += (means.mT * weights[:, None]) @ means
        return np.vecmat(weights, means), second, np.vecdot(variance, self.information)


@dataclass(frozen=True)
class ClassFit:
    """Each class is a curve that its group's classes share, plus a departure of its own."""

    departure: Moments  # (classes, knots), given that the classes differ
    probability: Floats  # (groups,) that they do

    @classmethod
    def of(cls, prior: Prior, group: MedianFit, groups: Runs, gram: Floats, score: Floats) -> Self:
        """The shared curve has the prior that the group's own fit favours.

        A class's departure has the usual shapes, or the group's own: a milder or severer form.
        """
        shared = np.tensordot(group.weights @ SIZES_SD**2, prior.covariances, 1)[:, None]
        severity = group.coefficients / np.sqrt(1 + (group.departure.mean**2).mean(axis=1))[:, None]
        shape = (prior.average + severity[:, :, None] * severity[:, None]) / 2
        own = _CLASS_SIZES_SD[:, None, None] ** 2 * shape[groups.index, None]
        # Each class's own departure is integrated out first, and then the shared curve.
        passed, own_covariance, evidence = _conditioned(own, gram[:, None], score[:, None])
        left = groups.sum(passed @ gram[:, None]), groups.sum(np.matvec(passed, score[:, None]))
        _, covariance, shared_evidence = _conditioned(shared, *left)
        log_joint = groups.sum(evidence) + shared_evidence + np.log(_CLASS_PROBABILITIES)
        mean = np.vecmat(np.matvec(covariance, left[1])[groups.index], passed)
        mean += np.matvec(own_covariance, score[:, None])
        covariance = passed.mT @ covariance[groups.index] @ passed + own_covariance
        given_apart = posterior_weights(log_joint[:, 1:])[0][groups.index]
        departure = _at_knots(prior, *mixed(given_apart, mean[:, 1:], covariance[:, 1:]))
        return cls(departure, 1 - posterior_weights(log_joint)[0][:, 0])


def _conditioned(prior: Floats, gram: Floats, score: Floats) -> tuple[Floats, Floats, Floats]:
    """For a prior covariance K: (I + G K)⁻¹, the posterior covariance, and the log evidence."""
    gain = np.eye(gram.shape[-1]) + gram @ prior
    inverse = np.asarray(np.linalg.inv(gain), np.float64)
    covariance = prior @ inverse
    evidence = np.vecdot(score, np.matvec(covariance, score)) - np.linalg.slogdet(gain)[1]
    return inverse, covariance, evidence / 2


def _at_knots(prior: Prior, mean: Floats, covariance: Floats) -> Moments:
    variance = covariance.reshape(len(mean), -1) @ prior.products.reshape(KNOTS, -1).T
    return Moments(mean @ prior.basis.T, np.maximum(variance, 0))
