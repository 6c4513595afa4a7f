"""The baseline z-scores of many charts, laid end to end so that they can be fitted together.

Beside them are the LMSz paper's rule for outliers, and a check of a chart on its own rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.runs import Runs

AGE_BANDS = 10
_BATCH_ROWS = 4_000  # few enough that all candidates' residuals stay in the processor's cache
_AGE_SPAN_YEARS = 256.0  # more than any two ages differ by
_GROSS = 1.5  # times the threshold
_MIN_OTHERS = 3  # children, or rows, that one is judged against


@dataclass(frozen=True)
class BaselineScores:
    """One entry per row, sorted by chart, child and age."""

    chart: Ints
    child: Ints
    male: Floats
    age_years: Floats  # corrected
    z: Floats

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(
            self.chart[rows], self.child[rows], self.male[rows], self.age_years[rows], self.z[rows]
        )

    @cached_property
    def charts(self) -> Runs:
        return Runs.of(self.chart)

    @cached_property
    def children(self) -> Runs:
        """Each child's rows in each chart."""
        return Runs.of(self.chart * (self.child.max(initial=0) + 1) + self.child)

    @cached_property
    def youngest(self) -> Floats:
        return self.charts.min(self.age_years)

    @cached_property
    def oldest(self) -> Floats:
        return self.charts.max(self.age_years)

    @cached_property
    def by_age(self) -> Ints:
        """The order of the rows by chart, and then by age."""
        return np.argsort(self.charts.index * _AGE_SPAN_YEARS + self.age_years, kind="stable")

    @cached_property
    def children_by_sex(self) -> Ints:
        """(charts, 2): girls and boys."""
        first = self.children.starts
        cell = 2 * self.charts.index[first] + self.male[first].astype(np.int64)
        return np.bincount(cell, minlength=2 * len(self.charts)).reshape(-1, 2)

    @cached_property
    def repeated(self) -> Bools:
        """For each chart, whether any child has several rows."""
        found: Bools = self.children_by_sex.sum(axis=1) < self.charts.sizes
        return found

    @cached_property
    def rows_by_sex(self) -> Ints:
        """(charts, 2): of girls and of boys."""
        boys = self.charts.sum(self.male).astype(np.int64)
        return np.column_stack([self.charts.sizes - boys, boys])

    @property
    def gaps_years(self) -> Floats:
        """Each row's time since the child's last visit; 0 at its first."""
        gaps: Floats = np.abs(np.diff(self.age_years, prepend=0.0)) * (self.children.position > 0)
        return gaps

    def batches(self) -> Iterator[tuple[Ints, Self]]:
        """Sets of charts that are alike in size and in repeats, and so pad to one shape cheaply."""
        if len(sizes := self.charts.sizes) == 1:  # a huge chart is not copied
            yield np.zeros(1, np.int64), self
            return
        firsts = self.children.index[self.charts.starts]
        most_visits = np.maximum.reduceat(self.children.sizes, firsts)
        shape = np.ceil(3 * np.log2(sizes)) * 100 + np.ceil(np.log2(most_visits))
        for one in np.unique(shape):
            alike = np.flatnonzero(shape == one)
            step = max(1, _BATCH_ROWS // sizes[alike[0]])
            for charts in np.split(alike, range(step, len(alike), step)):
                ends = np.cumsum(sizes[charts])
                shift = np.repeat(self.charts.starts[charts] + sizes[charts] - ends, sizes[charts])
                yield charts, self.take(np.arange(ends[-1]) + shift)


def is_outlier(scores: BaselineScores, threshold: float) -> Bools:
    """Rows over `threshold` sample SDs from their chart's mean z, removed until none is left.

    In a small sample an error inflates the SD enough to hide itself, the more so if the child's
    other rows share it. So a row is also out if it lies 1.5 times as far from the mean of the other
    children, in their SD or the baseline's if larger.
    """
    found, rows = np.zeros(len(scores.z), bool), np.arange(len(scores.z))
    while len(rows):
        charts = scores.charts
        centred = scores.z - (charts.sum(scores.z) / charts.sizes)[charts.index]
        out = _far(scores, centred, threshold) | _gross(scores, centred, _GROSS * threshold)
        found[rows[out]] = True
        again = charts.max(out)[charts.index] & ~out
        scores, rows = scores.take(again), rows[again]
    return found


def _far(scores: BaselineScores, centred: Floats, sds: float) -> Bools:
    charts, squares = scores.charts, centred * centred
    limit = sds**2 * charts.sum(squares) / np.maximum(charts.sizes - 1, 1)
    return squares > limit[charts.index]


def _gross(scores: BaselineScores, centred: Floats, sds: float) -> Bools:
    charts, own, squares = scores.charts, _own_rows(scores), centred * centred
    chart = charts.index[own.starts]
    others = charts.sizes[chart] - own.sizes
    n = np.maximum(others, _MIN_OTHERS)
    mean = -own.sum(centred) / n
    variance = (charts.sum(squares)[chart] - own.sum(squares) - n * mean * mean) / (n - 1)
    limit = np.where(others < _MIN_OTHERS, np.inf, sds**2 * np.maximum(variance, 1))
    found: Bools = (centred - mean[own.index]) ** 2 > limit[own.index]
    return found


def _own_rows(scores: BaselineScores) -> Runs:
    """Each child's rows; or each row alone, in a chart with too few children to compare."""
    charts, children = scores.charts, scores.children
    few = np.bincount(charts.index[children.starts]) <= _MIN_OTHERS
    if not few.any():
        return children
    return Runs.of(np.cumsum((children.position == 0) | few[charts.index]))


def drift(scores: BaselineScores, z: Floats) -> Floats:
    """The furthest that each chart's mean z lies from 0, in ten age bands of equal numbers."""
    charts, size = scores.charts, AGE_BANDS * len(scores.charts)
    band = AGE_BANDS * charts.index + AGE_BANDS * charts.position // charts.sizes[charts.index]
    sums = np.bincount(band, z[scores.by_age], size)
    means = sums / np.maximum(np.bincount(band, minlength=size), 1)
    furthest: Floats = np.abs(means).reshape(-1, AGE_BANDS).max(axis=1)
    return furthest
