"""A norm's rows in cells of one stratum and one year of age, and least squares in each cell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations_with_replacement
from typing import Self, TypeVar

import numpy as np

from auxo.shared.cohort.cohort import Cohort
from auxo.shared.cohort.variables import MAX_LEVELS, EncodedColumn, Variable
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.norms.age_smoothing import AgeGrid
from auxo.shared.norms.options import Terms
from auxo.shared.numerics.runs import Runs

ROWS_PER_PARAMETER = 3
_NO_VARIANCE = 1e-11  # per row, of variables that span one unit

FOLDS = 10
Key = TypeVar("Key", int, Ints)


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


@dataclass(frozen=True)
class Predictors:
    """What a model knows of each of n rows, other than the outcome."""

    age_years: Floats
    strata: Sequence[EncodedColumn]
    covariates: Sequence[EncodedColumn]

    @classmethod
    def read(
        cls, cohort: Cohort, strata: Sequence[Variable], covariates: Sequence[Variable]
    ) -> Self:
        return cls(
            cohort.age_years, [v.read(cohort) for v in strata], [v.read(cohort) for v in covariates]
        )

    def __len__(self) -> int:
        return len(self.age_years)

    @property
    def variables(self) -> list[EncodedColumn]:
        return [*self.strata, *self.covariates]

    @property
    def parameters(self) -> int:
        """Of the regression in one cell, with its intercept."""
        return 1 + sum(values.variable.parameters for values in self.covariates)

    @property
    def numeric(self) -> Bools:
        """Which terms are numbers, and not indicators of levels."""
        variables = [column.variable for column in self.covariates]
        return np.array([each.levels is None for each in variables for _ in each.terms], bool)

    @cached_property
    def stratum_key(self) -> Ints:
        """One number for each combination of the strata's levels, in their order."""
        digits = (np.nan_to_num(values.values).astype(np.int64) for values in self.strata)
        return stratum_key(digits, np.zeros(len(self), np.int64))

    @cached_property
    def design(self) -> Floats:
        """Shape (terms, n)."""
        return np.vstack([np.empty((0, len(self))), *(one.columns for one in self.covariates)])

    def take(self, rows: Ints | Bools) -> Self:
        strata = [values.take(rows).narrowed() for values in self.strata]
        covariates = [values.take(rows).narrowed() for values in self.covariates]
        return type(self)(self.age_years[rows], strata, covariates)


@dataclass(frozen=True)
class CellLayout:
    """Which cell each row is in."""

    keys: Ints  # (strata,) sorted, as in `Predictors.stratum_key`
    grid: AgeGrid
    stratum: Ints  # (n,) into `keys`
    cell: Ints  # (n,) flat, into `shape`

    @classmethod
    def of(cls, stratum_key: Ints, age_years: Floats) -> Self:
        keys, grid = np.unique(stratum_key), AgeGrid.spanning(age_years)
        stratum = np.searchsorted(keys, stratum_key)
        return cls(keys, grid, stratum, stratum * grid.years + grid.year(age_years))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.keys), self.grid.years

    @cached_property
    def n(self) -> Floats:
        return self.sum(np.ones(len(self.cell)))

    @cached_property
    def rows(self) -> list[Ints]:
        """Each cell's rows."""
        order = np.argsort(self.cell.astype(np.int16), kind="stable")  # a radix sort
        return np.split(order, self.n.cumsum(dtype=int)[:-1])

    def sum(self, values: Floats) -> Floats:
        """Per cell, with shape (strata, years)."""
        return np.bincount(self.cell, values, np.prod(self.shape)).reshape(self.shape).astype(float)

    def reduce(self, operation: np.ufunc, values: Floats) -> Floats:
        """Each cell's `np.fmin` or `np.fmax`; NaN for an empty one."""
        found = np.full(np.prod(self.shape), np.nan)
        operation.at(found, self.cell, values)
        return found.reshape(self.shape)

    def children(self, child: Ints) -> Ints:
        """How many different children each stratum has."""
        return count_children(self.stratum, child, len(self.keys))


def stratum_key(digits: Iterable[Key], zero: Key) -> Key:
    """One number from each stratifying column's place in its levels."""
    return reduce(lambda key, digit: key * MAX_LEVELS + digit, digits, zero)


def count_children(group: Ints, child: Ints, groups: int) -> Ints:
    """How many different children each of so many groups of rows has."""
    pairs = np.sort(child * groups + group)  # nearly in order already; `np.unique` would hash them
    return np.bincount(pairs[Runs.of(pairs).starts] % groups, minlength=groups)


def with_neighbours(operation: np.ufunc, cells: Floats, nothing: float) -> Floats:
    """Each cell (..., years) combined with the years before and after it."""
    edge = np.full((*cells.shape[:-1], 1), nothing)
    padded = np.concatenate([edge, cells, edge], axis=-1)
    return np.asarray(operation(operation(padded[..., :-2], cells), padded[..., 2:]))


@dataclass(frozen=True)
class NormSample:
    """n rows that all have the outcome and every predictor."""

    predictors: Predictors
    outcome: Floats
    child: Ints  # from 0, in order
    fold: Ints  # of the cross-validation; a child's rows share one

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def children(self) -> int:
        return int(self.child[-1]) + 1

    @property
    def terms(self) -> Terms:
        return Terms(_names(self.predictors.strata), _names(self.predictors.covariates))

    @property
    def key(self) -> tuple[Terms, int]:
        """The same for samples of one cohort that give the same fit, as their rows are nested."""
        return self.terms, len(self)

    @cached_property
    def layout(self) -> CellLayout:
        return CellLayout.of(self.predictors.stratum_key, self.predictors.age_years)

    @cached_property
    def strata(self) -> list[dict[str, str]]:
        """Each stratum's level of each stratifying column."""
        example = np.empty(len(self.layout.keys), np.int64)
        example[self.layout.stratum] = np.arange(len(self))
        strata = self.predictors.strata
        return [{one.variable.name: str(one.at(row)) for one in strata} for row in example.tolist()]

    @cached_property
    def origin(self) -> Floats:
        """The means of the terms and the outcome, (p + 1,)."""
        return np.append(self.predictors.design.mean(1), self.outcome.mean())

    @cached_property
    def unit(self) -> Floats:
        """Their ranges. Measured from `origin` in these units, no column's own unit matters."""
        ranges = np.append(np.ptp(self.predictors.design, axis=1), np.ptp(self.outcome))
        return np.where(ranges > 0, ranges, 1)

    @cached_property
    def table(self) -> Floats:
        """Rows of ones, ages, the terms and the outcome, as `CellSums` takes them."""
        given = self.predictors
        table = np.vstack([np.ones(len(self)), given.age_years, given.design, self.outcome])
        table[2:] -= self.origin[:, None]
        table[2:] /= self.unit[:, None]
        return table

    @cached_property
    def fold_sums(self) -> CellSums:
        """Shape (folds, strata, years)."""
        cell = self.fold * np.prod(self.layout.shape) + self.layout.cell
        return CellSums.of(self.table, cell, (FOLDS, *self.layout.shape))

    @cached_property
    def sums(self) -> CellSums:
        return CellSums(self.fold_sums.products.sum(0))

    def term_indices(self, covariates: Sequence[str]) -> list[int]:
        """Where these covariates' terms are in the design, in the order given."""
        owners = [v.variable.name for v in self.predictors.covariates for _ in v.variable.terms]
        return [i for name in covariates for i, owner in enumerate(owners) if owner == name]

    @cached_property
    def unadjusted(self) -> Self:
        """The same rows, for the model of age and strata alone."""
        return replace(self, predictors=replace(self.predictors, covariates=()))


def _names(variables: Sequence[EncodedColumn]) -> tuple[str, ...]:
    return tuple(values.variable.name for values in variables)
