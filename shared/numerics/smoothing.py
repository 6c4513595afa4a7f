"""Choosing the smoothness of a penalised spline: along a grid, or by Schall's update.

Throughout, the coefficients c minimise |y - Xc|² + λ c'Pc, with G = X'X and a penalty matrix P.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats


@dataclass(frozen=True)
class SmoothingPath:
    """The fits at every λ of a grid, from one eigendecomposition (Demmler and Reinsch 1975).

    A makes both A'GA and A'PA diagonal, so (G + λP)⁻¹ = A diag(1 / (g + λp)) A'. Leading axes
    index separate problems. `moments` is X'y, (..., k), and each criterion is (..., n_lambda).
    """

    transform: Floats  # A, (..., k, k)
    information: Floats  # g, (..., 1, k)
    roughness: Floats  # p, (..., 1, k)
    smoothing: Floats  # λ, (n_lambda,)

    @classmethod
    def of(cls, gram: Floats, penalty: Floats, smoothing: Floats, typical: float) -> Self:
        """G + λP must be positive definite at the `typical` λ, and is most accurate near it."""
        root = np.linalg.inv(np.linalg.cholesky(gram + typical * penalty))
        shares, vectors = np.linalg.eigh(root @ (typical * penalty) @ root.mT)
        shares = shares[..., None, :]
        return cls(root.mT @ vectors, 1 - shares, shares / typical, smoothing)

    @classmethod
    def ridge(cls, gram: Floats, smoothing: Floats) -> Self:
        """For P = I, as when a spline's straight part has been projected out."""
        values, vectors = np.linalg.eigh(gram)
        values = np.maximum(values, 0)[..., None, :]
        return cls(vectors, values, np.ones_like(values), smoothing)

    @cached_property
    def gain(self) -> Floats:
        """1 / (g + λp), (..., n_lambda, k)."""
        return 1 / (self.information + self.smoothing[:, None] * self.roughness)

    @property
    def df(self) -> Floats:
        """The effective degrees of freedom, tr((G + λP)⁻¹G)."""
        return np.asarray(np.vecdot(self.gain, self.information))

    def inverse(self, place: int) -> Floats:
        """(G + λP)⁻¹ at one place in the grid."""
        return self.transform * self.gain[..., place, None, :] @ self.transform.mT

    def coefficients(self, moments: Floats) -> Floats:
        """Shape (..., n_lambda, k)."""
        return (self.gain * self._rotated(moments)) @ self.transform.mT

    def aic(self, moments: Floats, squares: float, rows: int) -> Floats:
        """Akaike's criterion when the noise variance is unknown. `squares` is y'y."""
        explained = self._rotated(moments) ** 2 * self.gain * (2 - self.information * self.gain)
        left = np.maximum(squares - explained.sum(axis=-1), 1e-12)
        return np.asarray(rows * np.log(left) + 2 * self.df)

    def reml(self, moments: Floats) -> Floats:
        """-2 log marginal likelihood up to a constant, for unit noise and a P of full rank."""
        ratio = self.information / (self.smoothing[:, None] * self.roughness)
        return np.asarray((np.log1p(ratio) - self._rotated(moments) ** 2 * self.gain).sum(axis=-1))

    def least_leave_one_child_out(self, squares: Floats, score_products: Floats) -> int:
        """The place of the λ with the least error when each child in turn is left out.

        To first order (the iGCV of Xiao et al. 2018) that error is the residual `squares` plus
        2 Σ s'(G + λP)⁻¹s over each child's s = X'(y - fit). `score_products` holds Σ ss', shaped
        (n_lambda, k, k). Of equal errors the first wins. This is for one problem only.
        """
        rotated = np.einsum("lkj,kj->lj", score_products @ self.transform, self.transform)
        errors = squares + 2 * np.vecdot(rotated, self.gain)
        return int(np.argmax(errors <= errors.min() + 1e-7 * abs(errors.min())))

    def _rotated(self, moments: Floats) -> Floats:
        return np.asarray(np.vecmat(moments, self.transform))[..., None, :]


def schall_update(
    smoothing: Floats,
    rank: int,
    traces: Floats,
    roughness: Floats,
    prior_df: float = 0.0,
    prior_roughness: Floats | float = 0.0,
) -> Floats:
    """Each λ's next step towards REML (Schall 1991): the df that it leaves, over the roughness.

    For each penalty P of that `rank`, `traces` holds tr(CP), with C the posterior covariance of the
    coefficients c, and `roughness` holds c'Pc. The prior adds pseudo-observations to both parts.
    """
    df = rank - smoothing * traces + prior_df
    return np.asarray(np.maximum(df, 1e-8) / np.maximum(roughness + prior_roughness, 1e-30))
