"""Matrices of cross-products: one for each run of rows, their rank, root and inverse."""

import numpy as np
from scipy.sparse import csc_array

from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.numerics.newton import diagonal
from auxo.shared.numerics.runs import Runs


class CrossProducts:
    """A sparse matrix that takes each run's cross-products, for repeated use on k columns."""

    def __init__(self, runs: Runs, k: int) -> None:
        places = np.arange(len(runs) * k, dtype=np.int32).reshape(-1, k).repeat(runs.sizes, axis=0)
        starts = np.arange(0, places.size + 1, k, dtype=np.int32)
        shape = len(runs) * k, len(places)
        self._matrix = csc_array((np.empty(places.size), places.ravel(), starts), shape=shape)

    def __call__(self, left: Floats, right: Floats) -> Floats:
        """Each run's left'right: rows (n, k) and (n, q) give (n_runs, k, q)."""
        self._matrix.data = left.ravel()
        return np.asarray(self._matrix @ right).reshape(-1, left.shape[1], right.shape[1])


def cross_products(runs: Runs, left: Floats, right: Floats) -> Floats:
    """Each run's left'right, where the sparse matrix is needed only once."""
    return CrossProducts(runs, left.shape[1])(left, right)


def stacked(matrices: Floats) -> Floats:
    """(n, k, q) as (n k, q), so that one product sums over all n."""
    return matrices.reshape(-1, matrices.shape[-1])


def plus_diagonal(matrices: Floats, entries: Floats | float) -> Floats:
    total = matrices.copy()
    diagonal(total)[:] += entries
    return total


def inverse_plus(matrices: Floats, entries: Floats | float) -> Floats:
    """The inverses, once `entries` are added to the diagonals."""
    return np.asarray(np.linalg.inv(plus_diagonal(matrices, entries)), float)


def independent_columns(gram: Floats) -> Ints:
    """Given X'X, the columns of X that are not combinations of earlier ones."""
    left, kept = gram.copy(), []
    for column in range(len(gram)):
        if left[column, column] > 1e-11 * gram[column, column]:
            kept.append(column)
            left -= np.outer(left[column], left[column] / left[column, column])
    return np.array(kept, np.int64)


def square_root(covariance: Floats) -> Floats:
    """F with FF' = `covariance`, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    factor: Floats = vectors * np.sqrt(np.maximum(values, 0))
    return factor


def invert_small(matrices: Floats) -> tuple[Floats, Floats]:
    """The inverses and log determinants of many small positive definite matrices, (n, k, k).

    Gauss-Jordan elimination on all at once is several times faster than a LAPACK call for each.
    """
    work = matrices.transpose(1, 2, 0).copy()
    pivots, update = np.empty(work.shape[1:]), np.empty_like(work)
    for step, pivot in enumerate(pivots):
        pivot[:], column = work[step, step], work[:, step].copy()
        work[:, step], work[step, step], column[step] = 0, 1, 0
        work[step] /= pivot
        work -= np.einsum("in,jn->ijn", column, work[step], out=update)
    return work.transpose(2, 0, 1).copy(), np.log(pivots).sum(axis=0)
