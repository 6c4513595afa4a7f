"""The interface of a growth model: a mean curve plus a covariance.

On the model's scale, value = mean + the child's own deviation + independent noise. A new model is
one subclass and one line in `options.py`; prediction, comparison and the request's fields follow.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.convergence import Convergence

_UNCORRECTED = Notice(
    "age_not_corrected",
    "Some children were born preterm, and their age is counted from birth. "
    "The Gaussian process corrects for gestation by default.",
)


def inflation_for(parameters: float, rows: int) -> float:
    """Akaike's allowance for a covariance whose parameters were fitted to so many rows."""
    return 1 + 2 * parameters / rows


@dataclass(frozen=True)
class GrowthModel(ABC):
    """Its fields hold all that was learned, and no rows or ids. They survive a trip through JSON.

    `options` is a frozen dataclass whose fields all have defaults, and carry their description and
    bounds as `Annotated[int, msgspec.Meta(description=..., ge=..., le=...)]`. If it has a field
    `covariates`, the columns that it names arrive in `Visits.covariates`.
    """

    options: ClassVar[type]
    cost: ClassVar[float] = 1.0  # the time of a fit beside `lme`'s, to share out the work
    child_df: ClassVar[float] = math.inf  # if finite, a child's residuals are jointly Student's t
    convergence: Convergence
    # Multiplies the variance of a prediction, for the error in the fitted covariance.
    inflation: float = field(default=1.0, kw_only=True)

    @classmethod
    @abstractmethod
    def fit(cls, visits: Visits, options: Any) -> Self:
        """Raises FitError if these visits cannot give a sound model."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The estimates that a reader would look for, as JSON values or arrays."""

    @abstractmethod
    def mean(self, at: Visits) -> Floats:
        """Shaped like `at`."""

    @abstractmethod
    def covariance(self, left: Visits, right: Visits) -> Floats:
        """Of each child's deviation, without noise: (b, m) and (b, k) give (b, m, k)."""

    @abstractmethod
    def noise_variance(self, at: Visits) -> Floats | float:
        """Positive, and shaped like `at` or the same for all. For t noise, its squared scale."""

    def mean_error(self, at: Visits) -> Floats:
        """F, (n, p), with FF' the sampling covariance of `mean`. By default there is none."""
        return np.empty((len(at), 0))

    def predictive_covariance(self, left: Visits, right: Visits) -> Floats | None:
        """The part of `covariance` that predictions draw on, if it is not the whole."""
        return None

    def notices(self) -> list[Notice]:
        """Caveats about this fit."""
        return []

    def caveats(self) -> list[Notice]:
        """Its own notices, and those that any model may have."""
        return self.notices() + self.convergence.notices

    def curve_age(self, at: Visits) -> Floats:
        """The age in years at which its curves are read: by default, that since birth."""
        return at.age_years

    def on_gestation(self, at: Visits) -> list[Notice]:
        """A notice if it treats a preterm child as one born at term."""
        uncorrected = (at.preterm_years > 0) & (self.curve_age(at) == at.age_years)
        return [_UNCORRECTED] if uncorrected.any() else []

    @property
    def noise_df(self) -> float:
        """The degrees of freedom of Student's t noise; infinite for Normal noise."""
        return math.inf

    def residual(self, at: Visits) -> Floats:
        return self.to_scale(at.value) - self.mean(at)

    def to_scale(self, value: Floats) -> Floats:
        """An increasing transform, to the scale of the mean and covariance."""
        return value

    def from_scale(self, scaled: Floats) -> Floats:
        return scaled
