"""Least squares in every cell at once, from each cell's sums of products."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Bools, Floats, Ints

ROWS_PER_PARAMETER = 3
_NO_VARIANCE = 1e-11  # per row, of variables that span one unit


@dataclass(frozen=True)
class CellSums:
    """Sums of products of (1, age, the p terms, the outcome) over the rows of each cell.

    Leading axes index the cells. Terms and outcome are in units of their range.
    """

    products: Floats  # (..., p + 3, p + 3)

    @classmethod
    def of(cls, table: Floats, cell: Ints, shape: tuple[int, ...]) -> Self:
        """`table` is (p + 3, n), and `cell` each row's flat index into `shape`."""
        size, width = int(np.prod(shape)), len(table)
        products = np.empty((size, width, width))
        for i, j in combinations_with_replacement(range(width), 2):
            products[:, i, j] = products[:, j, i] = np.bincount(cell, table[i] * table[j], size)
        return cls(products.reshape(*shape, width, width))

    @property
    def n(self) -> Floats:
        return self.products[..., 0, 0]

    @cached_property
    def means(self) -> Floats:
        """Of age, the terms and the outcome (..., p + 2); zero in an empty cell."""
        return self.products[..., 0, 1:] / np.maximum(self.n, 1)[..., None]

    @cached_property
    def scatter(self) -> Floats:
        """Sums of products of the terms and the outcome about the cell's means."""
        totals = self.products[..., 2:, :1]
        return self.products[..., 2:, 2:] - totals * self.means[..., None, 1:]

    def keeping(self, terms: list[int]) -> Self:
        """The sums for a regression on only these terms, in this order."""
        kept = np.array([0, 1, *(2 + term for term in terms), -1])
        return type(self)(self.products[..., kept[:, None], kept])

    def least_squares(self) -> tuple[Floats, Floats]:
        """Each cell's error sum of squares, and how many parameters its rows determine."""
        slopes, rank = _solve(self.scatter, self.n, 0 * self.scatter[..., :-1, -1])
        explained = (slopes * self.scatter[..., :-1, -1]).sum(-1)
        return np.maximum(self.scatter[..., -1, -1] - explained, 0), rank + (self.n > 0)

    def thin(self, parameters: int) -> Bools:
        return self.n < ROWS_PER_PARAMETER * parameters

    def slopes(self, parameters: int) -> Floats:
        """Shape (..., years, p), for cells whose last axis is the year of age.

        A thin cell pools the nearest years, each about its own means, until it has as many degrees
        of freedom as a full one. What those rows leave open, such as the effect of a stage of
        puberty that none of them has, comes from all years, weighted by 1 / (1 + distance²).
        """
        years = np.arange(self.n.shape[-1])
        distance = np.abs(years - years[:, None])
        within = distance <= years[:, None, None]  # (radius, year, other year)
        freedom = np.tensordot(np.maximum(self.n - 1, 0), within, (-1, -1))
        radius = (freedom < ROWS_PER_PARAMETER * parameters - 1).sum(-2)
        fallback = self._pooled_slopes(1 / (1 + distance**2), 0 * self.scatter[..., :-1, -1])
        return self._pooled_slopes(1.0 * (distance <= radius[..., None]), fallback)

    def _pooled_slopes(self, weights: Floats, start: Floats) -> Floats:
        scatter = (weights @ self.scatter.reshape(*self.n.shape, -1)).reshape(self.scatter.shape)
        return _solve(scatter, np.matvec(weights, self.n), start)[0]


def _solve(scatter: Floats, n: Floats, start: Floats) -> tuple[Floats, Floats]:
    """The least-squares slopes that lie nearest to `start`, and the rank of the terms."""
    gram, cross = scatter[..., :-1, :-1], scatter[..., :-1, -1]
    spreads, axes = np.linalg.eigh(gram)
    varies = spreads > _NO_VARIANCE * np.maximum(n, 1)[..., None]
    step = np.vecmat(cross - np.matvec(gram, start), axes) / np.where(varies, spreads, np.inf)
    return start + np.matvec(axes, step), varies.sum(-1, float)
