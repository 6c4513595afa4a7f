"""The baseline z-scores of many charts, laid end to end so that they can be fitted together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from auxo.shared.charts import terms
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.runs import Runs

_BATCH_ROWS = 4_000  # few enough that all candidates' residuals stay in the processor's cache


@dataclass(frozen=True)
class Samples:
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

    def columns(self, splines: bool) -> Floats:
        """The design with z below it: (p + 1, rows)."""
        chart = self.charts.index
        position = terms.position(self.age_years, self.youngest[chart], self.oldest[chart])
        return np.concatenate([terms.design(position, self.male, splines), self.z[None]])

    def batches(self) -> Iterator[tuple[Ints, Self]]:
        """Sets of charts that are alike in size and in repeats, and so pad to one shape cheaply."""
        sizes = self.charts.sizes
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
