"""The age strata and the weights by which errors are broken down."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.models.sample import Sample
from auxo.shared.models.visits import HALF_A_DAY_YEARS, Visits, are_infants

_INFANT_WINDOW_MONTHS = (3.0, 12.0)
_STRATUM_WIDTHS_MONTHS = (12, 24, 36, 60, 120, 240)
_MAX_STRATA = 12
_MAX_WEIGHT = 10**12


@dataclass(frozen=True)
class Strata:
    """Ranges of age that hold their lower edge. The last has no upper one."""

    edges_months: Floats  # from 0

    @classmethod
    def of(cls, age_years: Floats, edges_months: list[float] | None) -> Self:
        if edges_months is not None:
            return cls(np.unique([0.0, *edges_months]))
        widths = (w for w in _STRATUM_WIDTHS_MONTHS if 12 * np.ptp(age_years) <= _MAX_STRATA * w)
        width = 6 if are_infants(age_years) else next(widths)
        return cls(np.arange(0.0, 12 * age_years.max() + 2 * width, width))

    @property
    def labels(self) -> list[str]:
        closed = [f"{low:g}-{high:g}" for low, high in pairwise(self.edges_months)]
        return [*closed, f"{self.edges_months[-1]:g}+"]

    def index(self, age_years: Floats) -> Ints:
        return np.searchsorted(self.edges_months, np.round(12 * age_years, 9), side="right") - 1


@dataclass(frozen=True)
class Velocities:
    """Each child's quartile of velocity, from 1 for the slowest; NaN where it has no velocity."""

    quartile: Floats
    window_months: tuple[float, float] | None  # None: from each child's first visit to its last

    @classmethod
    def of(cls, visits: Visits, window_months: tuple[float, float] | None) -> Self:
        """By default the paper's window, if most children who were followed up have one in it."""
        window: tuple[float, float] | None = window_months or _INFANT_WINDOW_MONTHS
        velocity = _velocity(visits, window_months or _INFANT_WINDOW_MONTHS)
        if window_months is None:
            whole = _velocity(visits, (0, 12 * visits.age_years.max()))
            if 2 * np.isfinite(velocity).sum() < np.isfinite(whole).sum():
                velocity, window = whole, None
        known = np.isfinite(velocity)
        cuts = np.quantile(velocity[known], [0.25, 0.5, 0.75]) if known.any() else np.empty(0)
        return cls(np.where(known, 1 + np.searchsorted(cuts, velocity, "right"), np.nan), window)


def column_weights(sample: Sample, name: str) -> Floats:
    """Each child's mean of the column; NaN where it has no number that is at least 0."""
    values, children = sample.cohort.numbers(name)[0][sample.series.row], sample.series.children
    known = values >= 0
    if not (values > 0).any() or (values > _MAX_WEIGHT).any():
        message = f"`{name}` must hold numbers from 0 to {_MAX_WEIGHT:,}, and not only zeros."
        raise InputError("invalid_weights", message, column=name)
    counts = children.sum(known.astype(float))
    return children.sum(np.where(known, values, 0)) / np.where(counts, counts, np.nan)


def _velocity(visits: Visits, window_months: tuple[float, float]) -> Floats:
    """Per year, between the visits nearest the window's ends; NaN if those are on one day."""
    first, last = (_nearest(visits, months / 12) for months in window_months)
    years = visits.age_years[last] - visits.age_years[first]
    gain = visits.value[last] - visits.value[first]
    return gain / np.where(years > HALF_A_DAY_YEARS, years, np.nan)


def _nearest(visits: Visits, age_years: float) -> Ints:
    children, distance = visits.children, np.abs(visits.age_years - age_years)
    least = children.min(distance)
    rows = np.flatnonzero(distance == least[children.index])
    return rows[np.searchsorted(rows, children.starts)]
