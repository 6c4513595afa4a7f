"""The deviance of independent Normal rows, with its exact derivatives."""

from dataclasses import dataclass
from functools import cache, reduce
from typing import Self

import numpy as np

from auxo.shared.charts.samples import Samples
from auxo.shared.charts.terms import LINEAR_CANDIDATES, LOG_SD, MEAN, SD_TERMS
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.numerics.newton import Quadratic

LOG_2PI = float(np.log(2 * np.pi))
_ROWS_AT_ONCE = 2_048


@dataclass(frozen=True)
class IndependentRows:
    """deviance = Σ r² + 2 log SD + log 2π, where r = (z - x'b) / SD and log SD = x'g.

    All of it follows from the sums of xx' weighted by r², r/SD and 1/SD², which one matrix product
    gives for every candidate of a chart.
    """

    columns: Floats  # (charts, p + 1, rows): the design and z, padded with zeros
    totals: Floats  # (charts, 3) the sums of the log SD's columns
    counts: Floats  # (charts, rows) how much each row counts for: 1, unless it is told otherwise

    @classmethod
    def of(cls, samples: Samples, splines: bool = False, counts: Floats | float = 1.0) -> Self:
        charts, flat = samples.charts, samples.columns(splines)
        columns = np.zeros((len(charts), len(flat), charts.sizes.max()))
        columns[charts.index, :, charts.position] = flat.T
        padded = np.zeros_like(columns[:, 0])
        padded[charts.index, charts.position] = counts
        return cls(columns, np.matvec(columns[:, LOG_SD], padded), padded)

    def __call__(self, points: Floats, chart: Ints, candidate: Ints) -> Quadratic:
        size, _, rows = self.columns.shape
        slot = candidate % LINEAR_CANDIDATES
        grid = np.zeros((size, slot.max() + 1, points.shape[1]))
        grid[chart, slot] = points
        parts = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE))
        sums = reduce(
            np.add,
            (_weighted_sums(grid, self.columns[..., at], self.counts[:, at]) for at in parts),
        )
        weight, product, factor = _hessian_layout(points.shape[1] - SD_TERMS)
        hessian = sums[weight, :, :, product][:, :, chart, slot].transpose(2, 0, 1) * factor
        totals = self.totals[chart]
        gradient = -0.5 * hessian[:, 0]
        gradient[:, LOG_SD] += 2 * totals
        scale = 2 * np.vecdot(points[:, LOG_SD], totals) + LOG_2PI * totals[:, 0]
        return Quadratic(hessian[:, 0, 0] / 4 + scale, gradient, hessian)


def _weighted_sums(points: Floats, columns: Floats, counts: Floats) -> Floats:
    """(3, charts, candidates, p²): the sums of xx' weighted by r², r/SD and 1/SD²."""
    x, z = columns[:, :-1], columns[:, -1:]
    weights = np.empty((3, *points.shape[:2], x.shape[2]))
    squares, scaled, precision = weights
    np.exp(np.matmul(-2 * points[..., LOG_SD], x[:, LOG_SD], out=precision), out=precision)
    residual = np.subtract(z, np.matmul(points[..., MEAN], x, out=squares), out=squares)
    np.multiply(residual, precision, out=scaled)
    squares *= scaled
    products = x[:, None] * (x * counts[:, None])[:, :, None]
    sums: Floats = weights @ products.reshape(len(x), -1, x.shape[2]).mT
    return sums


@cache
def _hessian_layout(p: int) -> tuple[Ints, Ints, Floats]:
    """For each entry of the Hessian: which weight and which product it sums, and its factor."""
    of_mean = np.repeat([0, 1], [SD_TERMS, p])
    column = np.concatenate([np.arange(SD_TERMS), np.arange(p)])
    weight = of_mean[:, None] + of_mean
    return weight, column[:, None] * p + column, np.where(weight == 2, 2.0, 4.0)
