"""The age axis on which every curve of the Gaussian process is a spline."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.models.curves import continued
from auxo.shared.numerics.splines import SplineBasis

_OFFSET_YEARS = 0.1  # keeps the velocity at birth finite
_MIN_SPAN = 0.1  # in root age, for a cohort seen at one age only


def root_age(age_years: Floats) -> Floats:
    """Stretches infancy, where growth changes fastest."""
    return np.sqrt(age_years + _OFFSET_YEARS)


@dataclass(frozen=True)
class AgeBasis:
    """Cubic B-splines in root age, continued as straight lines beyond the ages seen."""

    splines: SplineBasis

    @classmethod
    def spanning(cls, age_years: Floats, size: int) -> Self:
        root = root_age(age_years)
        low = float(root.min())
        return cls(SplineBasis(low, max(float(root.max()), low + _MIN_SPAN), size))

    @property
    def spacing(self) -> float:
        """Between knots, in root age."""
        return (self.splines.high - self.splines.low) / (self.splines.size - 3)

    def design(self, age_years: Floats) -> Floats:
        """Shape (*age_years.shape, size)."""
        return continued(self.splines, root_age(age_years))

    def ages_years(self, count: int) -> Floats:
        """That many ages across the basis, evenly spread in root age."""
        root = np.linspace(self.splines.low, self.splines.high, count)
        return np.maximum(root**2 - _OFFSET_YEARS, 0)

    def roughness(self, order: int) -> Floats:
        """S, such that c'Sc is about the integral of the squared derivative of that order."""
        return self.splines.penalty(order) / self.spacing ** (2 * order - 1)
