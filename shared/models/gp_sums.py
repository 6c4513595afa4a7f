"""What a batch of children adds to the Gaussian process's estimating equations.

With K a child's covariance, r its residuals, α = K⁻¹r and K_j the derivative of K in parameter j,
the REML score is ½ tr((αα' - P) K_j) and the average information is ½ (K_j α)' K⁻¹ (K_k α), where
P is K⁻¹ less what estimating the mean uses up (Gilmour, Thompson and Cullis 1995). Each parameter
is a spline coefficient of one curve, so K_j = DG + G'D, with D the diagonal matrix of that spline
and G the derivative of K in the curve's value at the first of its two ages. No K_j is formed.

Two kinds of heavy tail enter as weights. A child's deviations are jointly Student's t, so that an
erratic child counts for less; so is each measurement's noise, so that a stray value does.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.models.gp_kernel import Kernel
from auxo.shared.models.gp_mean import MeanCurves
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.newton import diagonal

_CHILD_DF = 8.0
_WILD = 4.0  # a child with more than this many times the usual variance counts as having that


class Sums(NamedTuple):
    """Over children, each with its weight w."""

    gram: Floats  # w X'K⁻¹X
    moment: Floats  # w X'K⁻¹y
    score: Floats  # in the spline coefficients of the kernel's curves
    information: Floats
    squares: float  # r'K⁻¹r
    weighted_squares: float

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        return cls._make(map(sum, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Batch:
    """b children with m visits each."""

    visits: Visits
    mean_design: Floats  # (b, m, p)
    kernel_design: Floats  # (b, m, q)
    doubt: Floats  # (b, m) each noise variance over the usual one

    @classmethod
    def of(cls, visits: Visits, mean: MeanCurves, kernel: Kernel) -> Self:
        designs = mean.design(visits.age_years, visits.male), kernel.basis.design(visits.age_years)
        return cls(visits, *designs, np.ones_like(visits.value))

    def sweep(self, mean: MeanCurves, kernel: Kernel, noise_df: float) -> Sums:
        """The sums at these estimates. Also moves `doubt` on by one EM step."""
        design, value = self.mean_design, self.visits.value
        points = kernel.at(self.kernel_design, mean.velocity(design, self.visits.age_years))
        partials = points.partials(self.doubt)
        covariance = partials[::2].sum(axis=0)
        diagonal(covariance)[:] += kernel.floor
        precision = np.linalg.inv(covariance)
        residual = value - design @ mean.coefficients
        alpha = np.matvec(precision, residual)
        squares = np.vecdot(alpha, residual)
        df = _CHILD_DF + value.shape[1]
        weight = df / (_CHILD_DF + squares)
        root = np.sqrt(weight)[:, None]
        solved = precision @ design * root[..., None]
        alpha *= root
        surprise = alpha[:, :, None] * alpha[:, None, :] - precision
        used_up = solved @ mean.error_factor
        surprise += used_up @ used_up.mT
        noise = points.noise_variance * self.doubt
        squared_error = self.doubt * (1 + noise * diagonal(surprise))
        self.doubt[:] = (noise_df + squared_error) / (noise_df + 1)
        solved = _rows(solved * root[..., None])
        return Sums(
            solved.T @ _rows(design),
            solved.T @ value.ravel(),
            self._score(partials, surprise),
            self._information(partials, precision, alpha, df),
            np.minimum(squares, _WILD * df).sum(),
            weight @ squares,
        )

    def _score(self, partials: Floats, surprise: Floats) -> Floats:
        by_visit = np.einsum("cbij,bij->cbi", partials, surprise).reshape(len(partials), -1)
        return np.ravel(by_visit @ _rows(self.kernel_design))

    def _information(self, partials: Floats, precision: Floats, alpha: Floats, df: float) -> Floats:
        """Less what each child's own scale would absorb."""
        splines = self.kernel_design
        moves = partials.mT @ (splines * alpha[..., None])
        moves += (partials @ alpha[..., None]) * splines
        moves = moves.transpose(1, 2, 0, 3).reshape(*alpha.shape, -1)  # K_j α, for every j
        absorbed = np.vecmat(alpha, moves)
        return (_rows(moves).T @ _rows(precision @ moves) - absorbed.T @ absorbed / df) / 2


def _rows(batch: Floats) -> Floats:
    return batch.reshape(-1, batch.shape[-1])
