"""The design matrix that interpolates a curve on a grid of ages to each child's visits.

A curve is its z-scores at p ages, joined by straight lines, so one child's measurements are A x
plus noise, with two entries in each row of A. All that a Gaussian posterior needs is A'WA and
A'Wr, which are sums over rows: the work is linear in the rows, however they fall among children.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from auxo.shared.cohort.observations import HALF_A_DAY_YEARS
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.runs import Runs

_BATCH_CHILDREN = 500


@dataclass(frozen=True)
class Gram:
    """A'WA for each of b children, which is tridiagonal."""

    bands: Floats  # (b, 2p - 1): the diagonal, then the entries beside it

    def between(self, left: Floats, right: Floats) -> Floats:
        """L'A'WAR, (b, k, l), for L (p, k) and R (p, l), as one matrix product."""
        rows, columns = left[:, :, None], right[:, None, :]
        beside = rows[:-1] * columns[1:] + rows[1:] * columns[:-1]
        products = np.concatenate([rows * columns, beside])
        return (self.bands @ products.reshape(len(products), -1)).reshape(-1, *beside.shape[1:])

    def precision(self, factor: Floats) -> Floats:
        """I + F'A'WAF, the posterior precision of coefficients c in curves F c: (b, k, k)."""
        return self.between(factor, factor) + np.eye(factor.shape[1])


@dataclass(frozen=True)
class GridDesign:
    """The matrix A for n z-scores of b children, which are sorted by child and age."""

    grid_years: Floats  # (p,)
    child: Ints  # (n,)
    age_years: Floats
    z: Floats
    error_variance: Floats  # of z, from measuring alone

    @cached_property
    def children(self) -> Runs:
        return Runs.of(self.child)

    @cached_property
    def repeats(self) -> Ints:
        """How many measurements each row's child has on that day."""
        days = self.children.split(np.diff(self.age_years, prepend=0) > HALF_A_DAY_YEARS)
        return days.sizes[days.index]

    @property
    def span_years(self) -> tuple[Floats, Floats]:
        """Each child's first age and its last."""
        first = self.children.starts
        return self.age_years[first], self.age_years[first + self.children.sizes - 1]

    @cached_property
    def _position(self) -> Floats:
        return np.interp(self.age_years, self.grid_years, np.arange(len(self.grid_years)))

    @cached_property
    def _left(self) -> Ints:
        return np.minimum(self._position.astype(np.int64), len(self.grid_years) - 2)

    @cached_property
    def _cell(self) -> Ints:
        """Each row's child and the age before it, as a place in a flattened (b, p)."""
        return self.children.index * len(self.grid_years) + self._left

    @cached_property
    def _shares(self) -> tuple[Floats, Floats]:
        right = self._position - self._left
        return 1 - right, right

    def take(self, rows: Ints | Bools | slice) -> Self:
        columns = (self.child, self.age_years, self.z, self.error_variance)
        return type(self)(self.grid_years, *(column[rows] for column in columns))  # type: ignore[arg-type]

    @cached_property
    def batches(self) -> list[Self]:
        """They are kept, with all that each has worked out, for the next step of a fit."""
        rows = batches(self.children)
        return [self.take(some) for some in rows] if len(rows) > 1 else [self]

    def of_children(self, chosen: Bools) -> Self:
        return self.take(chosen[self.children.index])

    def well_spaced(self) -> Bools:
        """At most two rows of a child between two ages of the grid: the middle one and the last."""
        steps = self.children.split(np.diff(np.ceil(self._position), prepend=0) != 0)
        sizes = steps.sizes[steps.index]
        return np.asarray((steps.position == sizes - 1) | (steps.position == (sizes - 1) // 2))

    def interpolate(self, curve: Floats) -> Floats:
        """One curve (p,) at every row's age."""
        return np.interp(self.age_years, self.grid_years, curve)

    def interpolate_columns(self, curves: Floats) -> Floats:
        """A F: the columns of F (p, k) at every row's age, (n, k)."""
        left, (before, after) = self._left, self._shares
        return before[:, None] * curves[left] + after[:, None] * curves[left + 1]

    def bridge_variance(self, factor: Floats) -> Floats:
        """Of a Brownian bridge about each row's straight line, for curves with this factor."""
        (before, after), steps = self._shares, np.sum(np.diff(factor, axis=0) ** 2, axis=1)
        return np.asarray(before * after * steps[self._left])

    def interpolate_each(self, curves: Floats) -> Floats:
        """A x: each child's curve (b, p) at its own rows' ages."""
        before, after = self._shares
        return before * curves.take(self._cell) + after * curves.take(self._cell + 1)

    def interpolated_variance(self, covariances: Floats) -> Floats:
        """The diagonal of A C A', from each child's C (b, p, p)."""
        (before, after), ages = self._shares, len(self.grid_years)
        first = self._cell * ages + self._left  # the diagonal's entry for the age before
        own, between, next_own = (covariances.take(first + on) for on in (0, 1, ages + 1))
        return np.asarray(before**2 * own + 2 * before * after * between + after**2 * next_own)

    def transposed(self, values: Floats) -> Floats:
        """A'v per child, (b, p)."""
        before, after = self._shares
        return self._sum(before * values, 0) + self._sum(after * values, 1)

    def gram(self, weights: Floats) -> "Gram":
        before, after = self._shares
        diagonal = self._sum(before**2 * weights, 0) + self._sum(after**2 * weights, 1)
        return Gram(np.hstack([diagonal, self._sum(before * after * weights, 0)[:, :-1]]))

    def _sum(self, values: Floats, side: int) -> Floats:
        """By child, and by the age of the grid before (0) or after (1) each row."""
        shape = (len(self.children), len(self.grid_years))
        sums = np.bincount(self._cell + side, values, shape[0] * shape[1])
        return np.asarray(sums, float).reshape(shape)


def batches(children: Runs) -> list[slice]:
    """The rows of a few children at a time, whose (p, p) matrices then fit in the cache."""
    edges = [*children.starts[::_BATCH_CHILDREN], int(children.sizes.sum())]
    return [slice(*ends) for ends in pairwise(edges)]
