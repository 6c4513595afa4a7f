"""Sparse FACE: fast covariance estimation, Xiao, Li, Checkley and Crainiceanu (2018).

C(s, t) = b(s)'Θb(t) for B-splines b and a symmetric Θ. With r a child's residuals and B its basis,
Θ and the noise s² minimise Σ |rr' - BΘB' - s²I|² + λ tr(ΘD'DΘ). That sum depends on the rows only
through each child's B'B, B'r, r'r and count, so the products of residuals are never written out.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar

from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import FitError
from auxo.shared.models.age_basis import OpenBasis
from auxo.shared.models.blocks import Blockwise, totals
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.products import cross_products, stacked
from auxo.shared.numerics.smoothing import SmoothingPath
from auxo.shared.numerics.splines import SplineBasis

_GRID_SIZE = 14  # values of λ that are tried
_lower_triangle = cache(np.tril_indices)


@dataclass(frozen=True)
class Eigenfunctions:
    """The eigenfunctions of a covariance, with a mean square of 1 over the ages fitted."""

    basis: OpenBasis
    coefficients: Floats  # (basis.size, k)
    variances: Floats  # (k,)
    noise_variance: float
    smoothing: float
    scores_per_child: float  # how many of its scores a child's visits determine, on average

    def functions(self, age_years: Floats) -> Floats:
        """Shape (*age_years.shape, k)."""
        return self.basis.design(age_years) @ self.coefficients

    def inflation(self, children: int) -> float:
        """Akaike's final prediction error for a regression on the scores, times a t's variance."""
        used = min(self.scores_per_child, children / 2 - 1)
        return (children + used) / (children - used - 2)

    def covariance(self, left: Visits, right: Visits) -> Floats:
        at_left = self.functions(left.age_years)
        at_right = at_left if right is left else self.functions(right.age_years)
        return at_left * self.variances @ at_right.mT


def fit_face(
    visits: Visits, mean: Callable[[Visits], Floats], size: int, share: float
) -> tuple[Eigenfunctions, Convergence]:
    """The leading components about `mean`, that explain `share` of the variance.

    Least squares can put s² at or below 0, so it is held at or above its likeliest value.
    """
    basis = OpenBasis.spanning(visits.age_years, size)
    blocks = Blockwise(visits, lambda block: ResidualSums.of(block, basis, mean(block)))
    gram, moments = normal_equations(blocks, size)
    path = smoothing_path(gram, _penalty(size), least=0.1)
    candidates = path.coefficients(moments)
    squares = np.vecdot(candidates @ gram - 2 * moments, candidates)
    (products,) = totals([block.score_products(candidates)] for block in blocks)
    best = path.least_leave_one_child_out(squares, products)
    coefficients, variances = _eigenfunctions(basis, _unfold(candidates[best], size), share)
    spectra = [block.spectra(coefficients * np.sqrt(variances)) for block in blocks]
    likeliest, converged = _likeliest_noise(spectra, moments[-1], len(visits))
    noise = max(float(candidates[best, -1]), likeliest)
    scores = sum(float(np.sum(values / (values + noise))) for values, _ in spectra)
    scores /= len(visits.children)
    found = Eigenfunctions(basis, coefficients, variances, noise, path.smoothing.item(best), scores)
    return found, Convergence(converged, iterations=0)  # only the noise is searched for


class ResidualSums(NamedTuple):
    """Each child's B'B, B'r, r'r and number of visits, for one block of children."""

    bb: Floats  # (n_children, c, c)
    br: Floats  # (n_children, c)
    rr: Floats  # (n_children,)
    visits: Ints  # (n_children,)

    @classmethod
    def of(cls, visits: Visits, basis: SplineBasis, mean: Floats) -> Self:
        rows = np.column_stack([basis.design(visits.age_years), visits.value - mean])
        sums = cross_products(visits.children, rows, rows)
        bb, br, rr = sums[:, :-1, :-1], sums[:, -1, :-1], sums[:, -1, -1]
        return cls(bb.copy(), br.copy(), rr.copy(), visits.children.sizes)

    def moments(self) -> tuple[Floats, Floats, Floats, float, float]:
        """The sums over children from which the normal equations follow."""
        flat = self.bb.reshape(len(self.bb), -1)
        return flat.T @ flat, flat.sum(0), self.br.T @ self.br, self.rr.sum(), self.visits.sum()

    def score_products(self, candidates: Floats) -> Floats:
        """For each row of parameters, Σ ss' over each child's s = X'(y - X parameters)."""
        children, size = self.br.shape
        thetas, noise = _unfold(candidates, size), candidates[:, -1]
        row, column = _lower_triangle(size)
        count, every = len(thetas), np.arange(size)
        half = (stacked(self.bb) @ np.hstack(list(thetas))).reshape(children, size, count, size)
        half[:, every, :, every] += noise  # B'BΘ + s²I, for every Θ at once
        fitted = (half.reshape(children, -1, size) @ self.bb).reshape(children, -1)
        lower = fitted.take((row * count + np.arange(count)[:, None]) * size + column, axis=1)
        scores = np.empty((children, *candidates.shape))
        observed = self.br[:, None, row] * self.br[:, None, column]
        np.subtract(observed, lower, out=scores[..., :-1])
        traces = self.bb.reshape(children, -1) @ thetas.reshape(count, -1).T
        scores[..., -1] = self.rr[:, None] - traces - np.outer(self.visits, noise)
        each, twice = scores.swapaxes(0, 1), np.append(2 - (row == column), 1)
        return np.asarray(each.mT @ each * np.outer(twice, twice))  # as Θ is symmetric

    def spectra(self, factor: Floats) -> tuple[Floats, Floats]:
        """With Z = B factor: each child's eigenvalues of Z'Z, and the squares of Z'r along them."""
        values, vectors = np.linalg.eigh(factor.T @ self.bb @ factor)
        return np.maximum(values, 0), np.vecmat(self.br @ factor, vectors) ** 2


def normal_equations(blocks: Iterable[ResidualSums], size: int) -> tuple[Floats, Floats]:
    """X'X and X'y, for the lower triangle of Θ and then s²."""
    pairs, bb, products, squares, rows = totals(block.moments() for block in blocks)
    kronecker = pairs.reshape((size,) * 4).swapaxes(1, 2).reshape(size**2, -1)
    fold = _duplication(size)
    gram = np.block([[fold.T @ kronecker @ fold, (bb @ fold)[:, None]], [bb @ fold, rows]])
    return gram, np.append(products.ravel() @ fold, squares)


def _likeliest_noise(
    spectra: Sequence[tuple[Floats, Floats]], squares: float, rows: int
) -> tuple[float, bool]:
    """The s² of maximum likelihood, from the blocks' `spectra` and Σ r'r, and if it was found."""

    def deviance(log_noise: float) -> float:
        noise = np.exp(log_noise)
        explained, log_determinant = totals(
            ((along / (values + noise)).sum(), np.log1p(values / noise).sum())
            for values, along in spectra
        )
        return float(rows * log_noise + log_determinant + (squares - explained) / noise)

    most = np.log(squares / rows)
    found = minimize_scalar(deviance, bounds=(most - 12, most), options={"xatol": 1e-3})
    return float(np.exp(found.x)), bool(found.success)


def smoothing_path(gram: Floats, penalty: Floats, least: float) -> SmoothingPath:
    """λ runs down to `least`, from where the penalty outweighs the data a hundredfold."""
    typical = np.trace(gram) / np.trace(penalty)
    ridge = 1e-12 * np.trace(gram) * np.eye(len(gram))
    smoothing = np.geomspace(max(100 * typical, least), least, _GRID_SIZE)
    return SmoothingPath.of(gram + ridge, penalty, smoothing, typical)


@cache
def _duplication(size: int) -> Floats:
    """G with vec Θ = G (the lower triangle of Θ)."""
    row, column = _lower_triangle(size)
    matrix = np.zeros((size, size, len(row)))
    matrix[row, column, np.arange(len(row))] = matrix[column, row, np.arange(len(row))] = 1
    return matrix.reshape(size**2, -1)


def _unfold(parameters: Floats, size: int) -> Floats:
    """Θ, for each row of parameters."""
    return (parameters[..., :-1] @ _duplication(size).T).reshape(*parameters.shape[:-1], size, size)


@cache
def _penalty(size: int) -> Floats:
    fold = _duplication(size)
    return np.pad(fold.T @ np.kron(np.eye(size), SplineBasis(0, 1, size).penalty()) @ fold, (0, 1))


def _eigenfunctions(basis: SplineBasis, theta: Floats, share: float) -> tuple[Floats, Floats]:
    """Coefficients and eigenvalues. Negative eigenvalues are cut."""
    grid = basis.design(np.linspace(basis.low, basis.high, 200))
    root = np.linalg.cholesky(grid.T @ grid / len(grid))
    values, vectors = np.linalg.eigh(root.T @ theta @ root)
    if values[-1] <= 0:
        raise FitError("no_covariance", "No child's visits are more alike than any others.")
    positive = values[values > 1e-9 * values[-1]][::-1]
    kept = positive[np.cumsum(positive) - positive < share * positive.sum()]
    return np.linalg.solve(root.T, vectors[:, ::-1][:, : len(kept)]), kept
