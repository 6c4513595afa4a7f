"""Averaging over models: their posterior weights, and the moments of the mixture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Moments:
    """The posterior mean and variance of curves at the knots: (curves, knots)."""

    mean: Floats
    variance: Floats

    def take(self, curves: Ints) -> Self:
        return type(self)(self.mean[curves], self.variance[curves])

    def or_else(self, other: "Moments | None", probability: Floats) -> Self:
        """These curves with that probability (curves,), and otherwise the other ones, or zero."""
        mean, variance = (other.mean, other.variance) if other else (0.0, 0.0)
        p, apart = probability[:, None], self.mean - mean
        mixture = p * self.variance + (1 - p) * (variance + p * apart * apart)
        return type(self)(mean + p * apart, mixture)


def posterior_weights(log_joint: Floats) -> tuple[Floats, Floats]:
    """From log prior plus log evidence (charts, ...): the weights, and the log of the total."""
    models = tuple(range(1, log_joint.ndim))
    top = log_joint.max(axis=models, keepdims=True)
    weights = np.exp(log_joint - top)
    total = weights.sum(axis=models, keepdims=True)
    return weights / total, (top + np.log(total)).ravel()


def mixed(weights: Floats, means: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of a mixture, from those of its members (charts, models, ...)."""
    mean = np.vecmat(weights, means)
    apart = means - mean[:, None]
    within = np.einsum("cm,cmij->cij", weights, covariances)
    return mean, within + (apart.mT * weights[:, None]) @ apart
