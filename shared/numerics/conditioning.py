"""One child's jointly Normal values, conditioned on each other, for a batch of b children at once.

A child's m residuals r have the covariance V = K + N, where K is that of the child's own curve and
the diagonal N is noise. V is given whole where children have few visits, and through a factor of
the curve's covariance where they may have many (Rasmussen and Williams 2006, chapters 2 and 5).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.numerics.newton import diagonal
from auxo.shared.numerics.products import inverse_plus, plus_diagonal


@dataclass(frozen=True)
class Conditional:
    """k new values given r, whose covariance with r is `between`."""

    weights: Floats  # (b, m, k) V⁻¹ between
    mean: Floats  # (b, k) weights' r
    mahalanobis: Floats  # (b,) r'V⁻¹r, which is chi-squared on m df if the model holds

    @classmethod
    def of(cls, within: Floats, noise: Floats | float, between: Floats, residual: Floats) -> Self:
        """From K (b, m, m), N's diagonal, `between` (b, m, k) and r (b, m)."""
        solved = np.linalg.solve(plus_diagonal(within, noise), np.dstack([between, residual]))
        weights = np.asarray(solved[..., :-1], float)
        return cls(weights, np.vecmat(residual, weights), np.vecdot(residual, solved[..., -1]))

    def explained(self, between: Floats) -> Floats:
        """How much r takes from each new value's variance, (b, k)."""
        return np.asarray(np.einsum("bmk,bmk->bk", self.weights, between))


@dataclass(frozen=True)
class LeaveOneOut:
    """Each value less its prediction from the child's other values, and that error's variance."""

    error: Floats
    variance: Floats

    @classmethod
    def of(cls, within: Floats, noise: Floats | float, residual: Floats) -> Self:
        """With P = V⁻¹, the error is (Pr)ᵢ / Pᵢᵢ and its variance is 1 / Pᵢᵢ. Shaped (b, m)."""
        precision = inverse_plus(within, noise)
        variance = 1 / diagonal(precision)
        return cls(np.matvec(precision, residual) * variance, variance)

    @property
    def z(self) -> Floats:
        return self.error / np.sqrt(self.variance)

    @property
    def largest(self) -> Bools:
        """Marks each child's largest |z|, for values shaped (b, m)."""
        sizes = np.abs(self.z)
        return np.asarray(np.arange(sizes.shape[1]) == sizes.argmax(axis=1, keepdims=True))


def posterior_covariance(precision: Floats, factor: Floats) -> Floats:
    """F Q⁻¹ F', (b, p, p): that of a curve Fc, for F (p, k) and each child's precision Q of c.

    Forward substitution on all children at once is several times faster than LAPACK on each.
    """
    lower = np.linalg.cholesky(precision)
    half = np.empty((len(lower), *factor.T.shape))
    for i, row in enumerate(factor.T):
        half[:, i] = (row - np.vecmat(lower[:, i, :i], half[:, :i])) / lower[:, i, i, None]
    return half.mT @ half
