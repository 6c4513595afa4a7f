"""A standard from a paper's table of loadings, in place of a cohort."""

from dataclasses import dataclass

import numpy as np

from auxo.shared.cohort.cohort import Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.standards.population import Population
from auxo.shared.standards.standard import SexStandard, StandardComponents


@dataclass(frozen=True)
class PublishedLoadings:
    sex: Sex
    ages_years: Floats  # (p,)
    loadings: list[Floats]  # k of (p,)
    sd: Floats  # (k,)
    mean: Floats | None = None  # (p,); zero if not given

    def standard(self) -> SexStandard:
        zeros = np.zeros_like(self.ages_years)
        mean = zeros if self.mean is None else self.mean
        variance = np.cumsum(self.sd**2 * np.sum(np.square(self.loadings), axis=1))
        components = StandardComponents(
            self.sex, None, self.ages_years, mean, self.loadings, self.sd, variance / variance[-1]
        )
        return SexStandard(components, Population(mean, components.factor, zeros), None)
