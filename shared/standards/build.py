"""One sex's standard from a healthy cohort."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.notices import Notice
from auxo.shared.numerics.robust import robust_sd
from auxo.shared.standards import grid
from auxo.shared.standards.calibration import Calibration
from auxo.shared.standards.components import Components
from auxo.shared.standards.population import Population, fit_freely, fit_kernels, sample_covariance
from auxo.shared.standards.readings import Readings
from auxo.shared.standards.scale import StandardScale
from auxo.shared.standards.standard import SexStandard, StandardComponents
from auxo.shared.standards.suspects import find_suspects
from auxo.shared.standards.visits import Visits, batches

FEWEST_CHILDREN = 3  # who were measured at two ages or more
_SAMPLE_CHILDREN = 1_000  # enough for the kernels' weights, and for comparisons
_OUTLIER_SD = 5
_OUTLIER = Notice("outlier", f"Over {_OUTLIER_SD} SD from the median of a healthy cohort.")
_SUSPECT = Notice("suspect", "The child's other measurements contradict this one.")


@dataclass(frozen=True)
class StandardSettings:
    ages_years: Floats | None = None
    components: int | None = None
    bandwidth_years: float = 1.5
    seed: int = 0


@dataclass(frozen=True)
class SexCohort:
    """All the rows of one sex, and the usable ones on the ages that they cover."""

    sex: Sex
    readings: Readings
    visits: Visits  # of the usable rows

    @classmethod
    def of(
        cls, readings: Readings, sex: Sex, scale: StandardScale, settings: StandardSettings
    ) -> Self | None:
        """None unless enough children were followed through those ages."""
        male = SEXES.index(sex)
        ages = _grid(readings.take(readings.reasons.ok), scale, settings.ages_years)
        if len(ages) < 2:
            return None
        readings = readings.inside(male, ages)
        readings = readings.refuse(_outliers(readings), _OUTLIER)
        visits = readings.take(readings.reasons.ok).visits(male, scale, ages)
        return cls(sex, readings, visits) if _followed(visits).sum() >= FEWEST_CHILDREN else None


def build(cohort: SexCohort, settings: StandardSettings) -> tuple[SexStandard, Readings]:
    """The standard, and the cohort's rows with reasons on the suspect ones too."""
    rng = np.random.default_rng(settings.seed)
    usable, visits = cohort.readings.reasons.ok, cohort.visits
    suspect = np.zeros_like(usable)
    suspect[usable] = _suspects(visits, rng)
    standard = _standard(cohort.sex, visits.take(~suspect[usable]), settings, rng)
    return standard, cohort.readings.refuse(suspect, _SUSPECT)


def _standard(
    sex: Sex, visits: Visits, settings: StandardSettings, rng: np.random.Generator
) -> SexStandard:
    sample = _sample(visits, rng)
    prior = fit_kernels(sample)
    smoother = grid.smoother(visits.grid_years, settings.bandwidth_years)

    def fit(children: Visits) -> tuple[Population, Components]:
        population = fit_freely(children, prior)
        return population, Components.of(sample_covariance(population, children), smoother)

    population, components = fit(visits)
    count = settings.components or components.enough(_error_by_age(sample))
    summary = StandardComponents(
        sex=sex,
        children=len(visits.children),
        ages_years=visits.grid_years,
        mean=population.mean,
        loadings=list(components.loadings[:count]),
        sd=np.sqrt(components.variance[:count]),
        variance_explained=np.cumsum(components.variance)[:count] / components.variance.sum(),
    )
    return SexStandard(summary, population, Calibration.of(sample, fit, count, rng))


def _grid(readings: Readings, scale: StandardScale, wanted: Floats | None) -> Floats:
    if not len(readings):
        return np.empty(0)
    if wanted is None:
        ages = grid.default_ages(readings.child, readings.age_years)
    else:
        ages = grid.covered_span(wanted, readings.child, readings.age_years)
    return ages[scale.covers(readings.male[0], ages)]


def _outliers(readings: Readings) -> Bools:
    """By the median absolute deviation, with an SD of at least 1."""
    z = readings.z[readings.reasons.ok]
    if not len(z):
        return readings.reasons.ok
    median = np.median(z)
    sd = max(robust_sd(z - median), 1)
    outliers: Bools = np.abs(readings.z - median) > _OUTLIER_SD * sd
    return outliers


def _followed(visits: Visits) -> Bools:
    """The children who were measured at two ages or more."""
    first, last = visits.span_years
    return last > first


def _sample(visits: Visits, rng: np.random.Generator) -> Visits:
    followed = visits.of_children(_followed(visits))
    return followed.of_children(rng.permutation(len(followed.children)) < _SAMPLE_CHILDREN)


def _suspects(visits: Visits, rng: np.random.Generator) -> Bools:
    """Found twice over, as the worst of them hide the others by inflating the noise."""
    suspect = np.zeros(len(visits.z), bool)
    for _ in range(2):
        population = fit_kernels(_sample(visits.take(~suspect), rng))
        parts = (visits.take(rows) for rows in batches(visits.children))
        found = [find_suspects(population, part, population.posterior(part)) for part in parts]
        suspect = np.concatenate(found)
    return suspect


def _error_by_age(visits: Visits) -> Floats:
    """The mean error variance of the measurements near each age of the grid."""
    rows = visits.spread(np.ones_like(visits.z)).sum(axis=0)
    total = visits.spread(visits.error_variance).sum(axis=0)
    mean: Floats = (total + visits.error_variance.mean()) / (rows + 1)
    return mean
