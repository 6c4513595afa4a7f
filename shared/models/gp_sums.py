"""What a batch of children adds to the Gaussian process's estimating equations.

With K a child's covariance, r its residuals, v = K⁻¹r and K_j the derivative of K in parameter j,
the REML score is ½ tr((vv' - P) K_j) and the average information is ½ (K_j v)' K⁻¹ (K_k v), where
P is K⁻¹ less what estimating the mean uses up (Gilmour, Thompson and Cullis 1995). Each parameter
is a spline coefficient of one curve, so K_j = DG + G'D, with D the diagonal matrix of that spline
and G the derivative of K in the curve's value at the first of its two ages. No K_j is formed.

Two kinds of heavy tail enter as weights. A child's deviations are jointly Student's t, so that an
erratic child counts for less; so is each measurement's noise, so that a stray value does.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.models.gp_kernel import Kernel
from auxo.shared.models.gp_mean import MeanCurves
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.newton import diagonal
from auxo.shared.numerics.products import inverse_plus, stacked

CHILD_DF = 8.0
_MAX_CELLS = 2**15  # in a batch's covariance matrices


class Sums(NamedTuple):
    """Over children, each with its weight w."""

    gram: Floats  # w X'K⁻¹X
    moment: Floats  # w X'K⁻¹y
    score: Floats  # in the spline coefficients of the kernel's curves
    information: Floats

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
    def each(cls, visits: Visits, mean: MeanCurves, kernel: Kernel) -> Iterator[Self]:
        for _, rows in visits.children.by_size(_MAX_CELLS):
            batch = visits.take(rows)
            designs = mean.design(batch.age_years, batch.male), kernel.basis.design(batch.age_years)
            yield cls(batch, *designs, np.ones(rows.shape))

    def sweep(self, mean: MeanCurves, kernel: Kernel, noise_df: float) -> Sums:
        """The sums at these estimates. Also moves `doubt` on by one EM step."""
        design, value = self.mean_design, self.visits.value
        points = kernel.at(self.kernel_design, mean.velocity(design, self.visits.age_years))
        partials = points.partials(self.doubt)
        precision = inverse_plus(partials[::2].sum(axis=0), kernel.floor)
        residual = value - design @ mean.coefficients
        solved = np.matvec(precision, residual)
        surplus = points.noise_variance * self.doubt * (solved**2 - diagonal(precision))
        self.doubt[:] = (noise_df + self.doubt * (1 + surplus)) / (noise_df + 1)
        df = CHILD_DF + value.shape[1]
        root = np.sqrt(df / (CHILD_DF + np.vecdot(solved, residual)))[:, None]
        solved *= root
        solved_design = precision @ design * root[..., None]
        used_up = solved_design @ mean.error_factor
        surprise = solved[:, :, None] * solved[:, None, :] - precision + used_up @ used_up.mT
        weighted = stacked(solved_design * root[..., None]).T
        return Sums(
            gram=weighted @ stacked(design),
            moment=weighted @ value.ravel(),
            score=self._score(partials, surprise),
            information=self._information(partials, precision, solved, df),
        )

    def _score(self, partials: Floats, surprise: Floats) -> Floats:
        by_visit = np.einsum("cbij,bij->cbi", partials, surprise).reshape(len(partials), -1)
        return np.ravel(by_visit @ stacked(self.kernel_design))

    def _information(
        self, partials: Floats, precision: Floats, solved: Floats, df: float
    ) -> Floats:
        """The average information, less what each child's own scale would absorb."""
        splines = self.kernel_design
        moves = partials.mT @ (splines * solved[..., None])
        moves += (partials @ solved[..., None]) * splines
        moves = moves.transpose(1, 2, 0, 3).reshape(*solved.shape, -1)  # K_j v, for every j
        absorbed = np.vecmat(solved, moves)
        twice: Floats = stacked(moves).T @ stacked(precision @ moves) - absorbed.T @ absorbed / df
        return twice / 2
