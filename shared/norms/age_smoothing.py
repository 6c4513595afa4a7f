"""Smoothing along age: Tukey's 53H, the cubic smoothing spline, and MS² of a matrix of slopes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.splines import SplineBasis

_LEAST_SMOOTHING = 1e-6  # at zero the spline interpolates, but is undefined across an empty year
BLOCK_ROWS = 2**15  # rows evaluated at a time, which bounds the memory
_LEVELLING = 1e-10  # makes the curve flat where the data are all of one age
_DEPENDENT = 1e-8  # a column with less than this share of its own lies in the earlier ones' span
_VARIANCE_PENALTY = 100.0  # as if the log variance bent by about 0.1 a year per year
_VARIANCE_STEPS, _VARIANCE_TOLERANCE = 50, 1e-7


@published_as("AgeGrid")
@dataclass(frozen=True)
class AgeGrid:
    """Whole years of age, and cubic splines that have a knot in the middle of each."""

    first_year: int
    years: int

    @classmethod
    def spanning(cls, age_years: Floats) -> Self:
        first = int(age_years.min())
        return cls(first, int(age_years.max()) - first + 1)

    @property
    def midyears(self) -> Floats:
        return self.first_year + 0.5 + np.arange(self.years, dtype=float)

    @property
    def basis(self) -> SplineBasis:
        low = self.first_year - 0.5
        return SplineBasis(low, low + self.years + 1, self.years + 4)

    def year(self, age_years: Floats) -> Ints:
        """Each age's place in the grid."""
        return np.floor(age_years).astype(np.int64) - self.first_year

    def smoother(self, age_years: Floats, weights: Floats, smoothing: float) -> Floats:
        """The matrices (..., basis size, years) that take values to a spline's coefficients.

        The spline f minimises Σ weight (value - f(age))² + smoothing ∫ f''², with age in years.
        """
        design = self.basis.design(age_years)
        weighted = design.mT * weights[..., None, :]
        penalty = max(smoothing, _LEAST_SMOOTHING) * self._roughness
        penalty += max(smoothing, 1) * _LEVELLING * self.basis.penalty(1)
        return np.linalg.solve(weighted @ design + penalty, weighted).astype(float, copy=False)

    def evaluate(self, coefficients: Floats, curve: Ints, age_years: Floats) -> Floats:
        """Of splines (curves, basis size, k), each row's own `curve` at its age: shape (k, n)."""
        columns = coefficients.reshape(-1, coefficients.shape[-1]).T
        values = np.empty((len(columns), len(curve)))
        for start in range(0, len(curve), BLOCK_ROWS):
            rows = np.s_[start : start + BLOCK_ROWS]
            first, splines = self.basis.local(age_years[rows])
            places = (curve[rows] * self.basis.size + first)[:, None] + np.arange(4)
            values[:, rows] = [np.einsum("ij,ij->i", each[places], splines) for each in columns]
        return values

    @cached_property
    def _roughness(self) -> Floats:
        """∫ f''², exactly: f'' is linear between knots, where it is a second difference."""
        bends = self.basis.differences()
        sums, gaps = bends[1:] + bends[:-1], bends[1:] - bends[:-1]
        return np.asarray(sums.T @ sums / 4 + gaps.T @ gaps / 12)


def smooth_53h(values: Floats) -> Floats:
    """Along the last axis: running medians of 5, then of 3, then weights of ¼, ½, ¼ (Tukey 1977).

    Next to an end the first median spans 3. After the second, an end becomes the median of itself,
    its neighbour, and the line through its two neighbours taken one step past it.
    """
    if values.shape[-1] < 3:
        return values
    smooth = _running_median(values, 3)
    if values.shape[-1] >= 5:
        smooth[..., 2:-2] = _running_median(values, 5)[..., 2:-2]
    smooth = _running_median(smooth, 3)
    ends, near, far = smooth[..., [0, -1]], smooth[..., [1, -2]], smooth[..., [2, -3]]
    smooth[..., [0, -1]] = np.median([ends, near, 3 * near - 2 * far], axis=0)
    smooth[..., 1:-1] = (smooth[..., :-2] + 2 * smooth[..., 1:-1] + smooth[..., 2:]) / 4
    return smooth


def smooth_slopes(slopes: Floats, grid: AgeGrid, smoothing: float) -> Floats:
    """Steps 4 to 7 of MS²: slopes C (..., years, p) to splines (..., basis size, p).

    With C'C = R'R, the columns of C R⁻¹ go through 53H and the spline, and then back by R.
    """
    orthonormal, factor = _gram_schmidt(slopes)
    smoother = grid.smoother(grid.midyears, np.ones(grid.years), smoothing)
    return smoother @ smooth_53h(orthonormal.mT).mT @ factor


def smooth_log_variance(
    squares: Floats, n: Floats, age_years: Floats, grid: AgeGrid
) -> tuple[Floats, Convergence]:
    """Splines (..., strata, basis size) from sums of n squared residuals (..., strata, years).

    They maximise the Normal likelihood less a fixed penalty on bending, so a small stratum gets a
    stiffer curve. No step is longer than Newton's or Fisher's, and so none overshoots.
    """
    design = grid.basis.design(age_years)
    pooled = np.log(squares.sum(-1) / n.sum(-1))
    coefficients = np.multiply.outer(pooled, np.ones(grid.basis.size))
    for step in range(_VARIANCE_STEPS):
        current = np.matvec(design, coefficients)
        ratio = squares / np.maximum(n, 1) / np.exp(np.where(n > 0, current, 0))
        curvature = np.maximum(ratio, 1)
        smoother = grid.smoother(age_years, n * curvature / 2, _VARIANCE_PENALTY)
        before, coefficients = coefficients, np.matvec(smoother, current + (ratio - 1) / curvature)
        if np.abs(coefficients - before).max() < _VARIANCE_TOLERANCE:
            return coefficients, Convergence(True, step + 1)
    # With one year of age, rounding keeps moving the coefficients that no row determines.
    moved = np.abs(np.matvec(design, coefficients - before)[..., n > 0]).max()
    return coefficients, Convergence(bool(moved < 100 * _VARIANCE_TOLERANCE), _VARIANCE_STEPS)


def _running_median(values: Floats, span: int) -> Floats:
    """Values too near an end for the span stay as they are, unlike in SciPy's filters."""
    half, smooth = span // 2, values.copy()
    smooth[..., half:-half] = np.sort(sliding_window_view(values, span, axis=-1))[..., half]
    return smooth


def _gram_schmidt(matrix: Floats) -> tuple[Floats, Floats]:
    """Q and R, with a zero column in Q for each column that depends on earlier ones.

    LAPACK's QR would put an arbitrary direction there, and 53H, which is not linear, would then
    damage the later columns that were split along it.
    """
    rest, orthonormal = matrix.copy(), np.zeros_like(matrix)
    factor = np.zeros((*matrix.shape[:-2], matrix.shape[-1], matrix.shape[-1]))
    least = _DEPENDENT * np.linalg.matrix_norm(matrix)
    for k in range(matrix.shape[-1]):
        length = np.linalg.vector_norm(rest[..., k], axis=-1)
        orthonormal[..., k] = rest[..., k] / np.where(length > least, length, np.inf)[..., None]
        factor[..., k, k:] = np.vecmat(orthonormal[..., k], rest[..., k:])
        rest -= orthonormal[..., k, None] * factor[..., None, k, :]
    return orthonormal, factor
