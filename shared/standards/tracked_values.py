"""Children's values under the model of healthy tracking, and what they predict at other ages."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from auxo.shared.cohort.observations import Observations
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.conditioning import Conditional
from auxo.shared.numerics.runs import Runs
from auxo.shared.tracking import (
    TRACKED,
    Points,
    TrackingModel,
    Yardstick,
    age_noise_variance,
    age_step_years,
    rounding_steps,
)

_POPULATION_VARIANCE = 0.5**2  # a child's own population may lie half an SD from the reference
_BATCH_VALUES = 10_000
_RECENT_SHARE, _RECENT_YEARS = 0.8, 0.25


def is_recent(age_years: Floats, last_seen_years: Floats) -> Bools:
    """A value is history once the child is a quarter older, and three months more."""
    return age_years >= _RECENT_SHARE * last_seen_years - _RECENT_YEARS


@dataclass(frozen=True)
class TrackedValues:
    """n values, sorted into series (one child's values of one measure) and then by age."""

    model: TrackingModel
    row: Ints  # into the cohort's rows, from 0
    child: Ints
    points: Points
    value: Floats
    z: Floats  # on the reference as it is printed, joins and all; NaN where it gives none
    noise_variance: Floats  # of the tracking score, with the rounding of values and ages
    chart_error: Floats  # `Yardstick.median_error`

    @classmethod
    def of(
        cls,
        found: Observations,
        z: Floats,
        points: Points,
        model: TrackingModel,
        chart_error: Floats | None = None,
    ) -> Self:
        """The arrays have an item for each value in `found`."""
        steps = rounding_steps(points.measure, found.value, found.children)
        noise = model.noise_variance(points, steps / found.value)
        noise += age_noise_variance(points, Yardstick.of(), age_step_years(found.cohort.age_years))
        error = np.zeros(len(z)) if chart_error is None else chart_error
        return cls(model, found.row, found.child, points, found.value, z, noise, error)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def series(self) -> Runs:
        return Runs.of(self.child * len(TRACKED) + self.points.measure)

    @cached_property
    def latest(self) -> Ints:
        """The last value of each series."""
        return self.series.starts + self.series.sizes - 1

    @cached_property
    def recent(self) -> Bools:
        """The values that still describe the child at its last visit of any kind."""
        ages = self.points.since_birth_years
        last_seen_years = np.zeros(self.child.max(initial=0) + 1)
        np.maximum.at(last_seen_years, self.child[self.latest], ages[self.latest])
        return is_recent(ages, last_seen_years[self.child])

    @cached_property
    def residual(self) -> Floats:
        """The tracking score less healthy children's mean."""
        return self.points.score(self.value) - self.model.mean(self.points)

    @cached_property
    def vectors(self) -> tuple[Floats, Floats]:
        return self.model.vectors(self.points)

    @cached_property
    def variance(self) -> Floats:
        """Of each residual, with its noise."""
        return np.asarray(np.vecdot(*self.vectors) + self.noise_variance)

    def covariance(self, later: Ints, earlier: Ints) -> Floats:
        """Of pairs of one child's values."""
        return np.asarray(np.einsum("nk,nk->n", self.vectors[0][later], self.vectors[1][earlier]))

    def take(self, items: Ints | Bools | slice) -> Self:
        names = ("row", "child", "value", "z", "noise_variance", "chart_error")
        taken = {name: getattr(self, name)[items] for name in names}
        return replace(self, points=self.points.take(items), **taken)

    def batches(self) -> Iterator[tuple[int, Self]]:
        """Whole series, few enough to bound the memory, each batch with its first value's place."""
        starts = self.series.starts
        edges = starts[Runs.of(starts // _BATCH_VALUES).starts].tolist() or [0]
        for start, stop in pairwise([*edges, len(self)]):
            yield start, self.take(slice(start, stop)) if len(edges) > 1 else self

    def predict(self, given: Bools, target: Points) -> tuple[Floats, Floats]:
        """The mean and variance of each series' true residual at its `target`.

        This is the Gaussian conditional on the `given` values, which are all before the target.
        """
        of_target, as_earlier = self.model.vectors(target)
        mean = np.zeros(len(of_target))
        variance = np.vecdot(of_target, as_earlier) + _POPULATION_VARIANCE
        chosen = np.flatnonzero(given)
        owner = self.series.index[chosen]
        for _, places in Runs.of(owner).by_size(2**17):
            rows, series = chosen[places], owner[places[:, 0]]
            later, earlier = self.model.vectors(self.points.take(rows))
            lower = np.tril(later @ earlier.mT + _POPULATION_VARIANCE)
            between = earlier @ of_target[series, :, None] + _POPULATION_VARIANCE
            within, noise = lower + np.tril(lower, -1).mT, self.noise_variance[rows]
            conditional = Conditional.of(within, noise, between, self.residual[rows])
            mean[series] = conditional.mean[:, 0]
            variance[series] -= conditional.explained(between)[:, 0]
        return mean, variance
