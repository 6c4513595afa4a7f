"""One sex's standard, from a healthy cohort or from a paper's loadings.

The method is that of Meigen and Hermanussen (2003): principal components of children's smoothed
z-score curves. They need each child at every age of the grid, so the covariance of the curves is
first estimated by likelihood, from visits at any ages.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.notices import Notice
from auxo.shared.core.reasons import AGE_NOT_COVERED
from auxo.shared.core.results import Excluded
from auxo.shared.core.wording import in_a_list
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.standards import age_grid
from auxo.shared.standards.calibration import cross_validate
from auxo.shared.standards.findings import age
from auxo.shared.standards.growth_standard import SexStandard, StandardComponents
from auxo.shared.standards.interpolation import GridDesign
from auxo.shared.standards.options import PublishedLoadings, ScreeningOptions, StandardOptions
from auxo.shared.standards.population import (
    Population,
    PrincipalComponents,
    fit_kernels,
    fit_unstructured,
    sample_covariance,
)
from auxo.shared.standards.standard_scale import ScoredValues, StandardScale

_FEWEST_CHILDREN = 3  # who were measured at two ages or more
_SAMPLE_CHILDREN = 1_000  # enough for the kernels' weights, and for the calibration


@dataclass(frozen=True)
class BuiltStandard:
    """One sex's standard, if its children were enough for one, and what was not used."""

    standard: SexStandard | None
    excluded: Excluded
    notices: list[Notice]


@dataclass(frozen=True)
class SexCohort:
    """One sex's values at the ages that they cover. With too few children it has no design."""

    sex: Sex
    scored: ScoredValues
    design: GridDesign | None

    @classmethod
    def of(
        cls, scored: ScoredValues, sex: Sex, scale: StandardScale, options: StandardOptions
    ) -> Self:
        male = SEXES.index(sex)
        grid_years = _grid(scored, options.ages_years)
        grid_years = grid_years[scale.covers(male, grid_years)]
        if len(grid_years) >= 2:
            inside = scored.inside(male, grid_years)
            design = inside.design(male, scale, grid_years)
            if _followed(design).sum() >= _FEWEST_CHILDREN:
                return cls(sex, inside, design)
        return cls(sex, scored.without(np.ones(len(scored), bool), too_few(sex)), None)


def build(cohort: SexCohort, options: StandardOptions) -> BuiltStandard:
    if cohort.design is None:
        excluded = cohort.scored.observations.excluded()
        return BuiltStandard(None, excluded, [too_few(cohort.sex)] if len(excluded) else [])
    standard = _fit(cohort.sex, cohort.design, options, np.random.default_rng(options.seed))
    notices = _notices(standard, cohort.design, options)
    return BuiltStandard(standard, cohort.scored.observations.excluded(), notices)


def from_published(table: PublishedLoadings) -> SexStandard:
    ages, sd, loadings = np.array(table.ages_years), np.array(table.sd), np.array(table.loadings)
    mean = np.array(table.mean or np.zeros_like(ages))
    variance = np.cumsum(sd**2 * np.sum(loadings**2, axis=1))
    components = StandardComponents(
        table.sex, None, ages, mean, list(loadings), sd, variance / variance[-1]
    )
    return SexStandard(components, Population(mean, components.factor, np.zeros_like(mean)), None)


def too_few(sex: Sex | None) -> Notice:
    return Notice(
        "too_few_children",
        f"A standard needs at least {_FEWEST_CHILDREN} {sex or 'same-sex'} children who were each "
        "measured more than once, at ages that it and its reference cover.",
    )


def uncovered_notices(excluded: pa.Table) -> list[Notice]:
    count = pc.sum(pc.equal(excluded["reason"], AGE_NOT_COVERED)).as_py()
    if not count:
        return []
    message = f"Measurements at ages that the standard does not cover were left out: {count:,}."
    return [Notice(AGE_NOT_COVERED, message)]


def _fit(
    sex: Sex, design: GridDesign, options: StandardOptions, rng: np.random.Generator
) -> SexStandard:
    sample = _sample(design, rng)
    prior, of_prior = fit_kernels(sample)
    searches = [of_prior]
    smoother = age_grid.smoother(design.grid_years, options.bandwidth_years)

    def fit(children: GridDesign) -> tuple[Population, PrincipalComponents]:
        population, search = fit_unstructured(children, prior)
        searches.append(search)
        return population, PrincipalComponents.of(sample_covariance(population, children), smoother)

    population, components = fit(design)
    count = options.components or components.enough(_error_by_age(sample))
    summary = StandardComponents.of(sex, design.grid_years, population.mean, components, count)
    calibration = cross_validate(sample, fit, summary.factor, rng)
    summary = replace(
        summary, children=len(design.children), convergence=Convergence.of_all(searches)
    )
    return SexStandard(summary, population, calibration)


def _notices(standard: SexStandard, design: GridDesign, options: StandardOptions) -> list[Notice]:
    components = standard.components
    ages, sex = components.ages_years, components.sex
    notices = standard.too_small_for(ScreeningOptions.alpha)
    notices += components.convergence.notices if components.convergence else []
    if len(thin := ages[~age_grid.covered(ages, design.child, design.age_years)]):
        message = f"Few {'boys' if components.male else 'girls'} were seen near {_listed(thin)}"
        notices.append(Notice("thin_ages", f"{message}: the standard there rests on other ages."))
    if len(lost := np.setdiff1d(options.ages_years or [], ages)):
        message = f"The {sex} standard leaves out {_listed(lost)}"
        notices.append(Notice("ages_not_covered", f"{message}: beyond its cohort or reference."))
    return notices


def _listed(ages: Floats) -> str:
    return in_a_list([age(years) if years >= 0 else f"{years:.2g} years" for years in ages])


def _grid(scored: ScoredValues, wanted: list[float] | None) -> Floats:
    child, age_years = scored.observations.child, scored.corrected_age_years
    if not len(scored):
        return np.empty(0)
    if wanted is None:
        return age_grid.default_ages(child, age_years)
    return age_grid.covered_span(np.array(wanted, float), child, age_years)


def _followed(design: GridDesign) -> Bools:
    """The children who were measured at two ages or more."""
    first, last = design.span_years
    return last > first


def _sample(design: GridDesign, rng: np.random.Generator) -> GridDesign:
    followed = design.of_children(_followed(design))
    return followed.of_children(rng.permutation(len(followed.children)) < _SAMPLE_CHILDREN)


def _error_by_age(design: GridDesign) -> Floats:
    """The mean error variance of the measurements near each age of the grid."""
    rows = design.transposed(np.ones_like(design.z)).sum(axis=0)
    total = design.transposed(design.error_variance).sum(axis=0)
    mean: Floats = (total + design.error_variance.mean()) / (rows + 1)
    return mean
