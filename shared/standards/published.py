"""A standard from a paper's table of loadings, in place of a cohort."""

from dataclasses import dataclass

import numpy as np

from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.standards.population import Population
from auxo.shared.standards.scale import StandardScale
from auxo.shared.standards.standard import SexStandard, StandardComponents


@dataclass(frozen=True)
class PublishedLoadings:
    sex: Sex
    ages_years: Floats  # (p,)
    loadings: list[Floats]  # k of (p,)
    sd: Floats  # (k,)
    mean: Floats | None = None  # (p,); zero if not given

    @property
    def _mean(self) -> Floats:
        return np.zeros_like(self.ages_years) if self.mean is None else self.mean

    def has_values(self, scale: StandardScale) -> bool:
        """Whether the reference turns the mean curve into values, at every age."""
        lms = scale.lms(SEXES.index(self.sex), self.ages_years)
        return bool(np.isfinite(lms.value(self._mean)).all())

    def standard(self) -> SexStandard:
        mean = self._mean
        variance = np.cumsum(self.sd**2 * np.sum(np.square(self.loadings), axis=1))
        components = StandardComponents(
            self.sex, None, self.ages_years, mean, self.loadings, self.sd, variance / variance[-1]
        )
        return SexStandard(
            components, Population(mean, components.factor, np.zeros_like(mean)), None
        )
