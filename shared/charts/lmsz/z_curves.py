"""A fitted LMSz chart, which holds no rows or ids, and what a clinician should know about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from scipy.special import stdtrit

from auxo.shared.charts.baseline_scores import AGE_BANDS
from auxo.shared.charts.extent import MARGIN, Extent
from auxo.shared.charts.lmsz import candidates
from auxo.shared.charts.lmsz.candidates import MIN_OF_EACH_SEX
from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.references.reference import Centiles
from auxo.shared.references.table import LmsReference

_BLOCK_ROWS = 4_096
_NOTABLE_DRIFT, _DRIFT_Z = 0.4, 3.3
_CURVED = Notice(
    "curved_trend",
    "At some ages these children lie well away from this chart's median. The default kind of "
    "chart, whose median can curve with age, would follow them better.",
)


@published_as("LmszCurves")
@dataclass(frozen=True)
class LmszCurves(Extent):
    """The mean and log SD of baseline z-scores. `n` and `children` count girls, then boys.

    The bands come from the coefficients averaged over all candidates, and the upper triangle of
    their covariance.
    """

    few_children: ClassVar[int] = 30  # its centiles do not widen when children are few

    drift: float  # the furthest that their mean lies from 0 in an age band
    coefficients: list[float]
    averaged: list[float]
    covariance: list[float]

    @property
    def subgroup(self) -> None:
        return None

    def children_behind(self, sex: Sex) -> int:
        """Both sexes, if they could be compared and share their curves; or else this sex alone."""
        own = self.children[SEXES.index(sex)]
        apart = own < MIN_OF_EACH_SEX or any(self.coefficients[at] for at in candidates.BY_SEX)
        return own if apart else sum(self.children)

    def _of_all(self) -> Iterator[Notice]:
        yield from super()._of_all()
        in_band = min(self.all_children, sum(self.n) / AGE_BANDS)
        if self.drift > max(_NOTABLE_DRIFT, _DRIFT_Z / in_band**0.5):
            yield _CURVED

    def on_z_scale(self, sex: Sex, z: Floats, age_years: Floats) -> Floats:
        """The baseline z of each centile, and of its two limits: (3, n_curves, n_ages)."""
        levels, ages = (one.ravel() for one in np.broadcast_arrays(z[:, None], age_years))
        male, chart = np.full(len(ages), float(SEXES.index(sex))), np.zeros(len(ages), np.int64)
        return centiles_with_limits([self], chart, male, ages, levels).reshape(3, len(z), -1)

    def centiles(
        self, baseline: LmsReference, sex: Sex, z: Floats, ages_years: Floats | None
    ) -> Centiles:
        ages = self.ages_drawn(baseline, sex) if ages_years is None else ages_years
        lms = baseline.lms(self.measure, SEXES.index(sex), ages)
        value, lower, upper = lms.value(self.on_z_scale(sex, z, ages))
        notices = baseline.centiles(self.measure, sex, z, ages).notices
        return Centiles(z, ages, value, (lower, upper), [*notices, *self.caveats_of_curves(ages)])


def mean_and_sd(
    charts: Sequence[LmszCurves], chart: Ints, male: Floats, age_years: Floats
) -> tuple[Floats, Floats]:
    """Of baseline z, for rows that each have their own `chart`."""
    seen = np.array([(one.youngest_years, one.oldest_years) for one in charts])
    coefficients = np.array([one.coefficients for one in charts])
    position = _clamped(candidates.position(age_years, *seen[chart].T))
    x = candidates.design(position, male, coefficients.shape[1] > candidates.LINEAR_TERMS)
    return candidates.mean_and_sd(coefficients[chart], x)


def centiles_with_limits(
    charts: Sequence[LmszCurves], chart: Ints, male: Floats, age_years: Floats, z: Floats
) -> Floats:
    """(3, rows): the baseline z of each row's centile, and its lower and upper 95% limit.

    The limits lie the averaged centile's margin of error (by the delta method) outside both it
    and the chosen centile. Past the ages seen that margin grows, as a line's would.
    """
    seen = np.array([(one.youngest_years, one.oldest_years) for one in charts])
    both = np.array([(one.coefficients, one.averaged) for one in charts]).swapaxes(0, 1)
    k, splines = both.shape[2], both.shape[2] > candidates.LINEAR_TERMS
    covariance = np.array([one.covariance for one in charts])[:, _triangle_places(k)]
    t = stdtrit(np.array([one.all_children for one in charts]) - 1, 0.975)
    found = np.empty((3, len(chart)))
    for start in range(0, len(chart), _BLOCK_ROWS):
        own = chart[at := slice(start, start + _BLOCK_ROWS)]
        position = candidates.position(age_years[at], *seen[own].T)
        held = candidates.design(_clamped(position), male[at], splines)
        mean, sd = candidates.mean_and_sd(both[:, own], held)
        centile, x = mean + z[at] * sd, candidates.design(position, male[at], splines)
        gradient = np.concatenate([x[candidates.LOG_SD] * z[at] * sd[1], x]).T
        margin = t[own] * np.sqrt(np.abs(np.vecdot(np.matvec(covariance[own], gradient), gradient)))
        found[:, at] = centile[0], centile.min(axis=0) - margin, centile.max(axis=0) + margin
    return found


def scores_with_limits(
    charts: Sequence[LmszCurves], chart: Ints, male: Floats, age_years: Floats, baseline_z: Floats
) -> Floats:
    """(3, rows): each score, and the limits that follow from those of the centile it lies on."""
    mean, sd = mean_and_sd(charts, chart, male, age_years)
    z = (baseline_z - mean) / sd
    centile, lower, upper = centiles_with_limits(charts, chart, male, age_years, z)
    return np.array([z, z - (upper - centile) / sd, z + (centile - lower) / sd])


def _clamped(position: Floats) -> Floats:
    """A trend is followed only to the margin of the ages seen, so that it cannot run away."""
    return np.clip(position, -1 - 2 * MARGIN, 1 + 2 * MARGIN)


@cache
def _triangle_places(k: int) -> Ints:
    """(k, k): where each entry of a symmetric matrix is in its upper triangle."""
    places, upper = np.zeros((k, k), np.int64), np.triu_indices(k)
    places[upper] = places.T[upper] = np.arange(len(upper[0]))
    return places
