"""Auxo's own growth model: a Gaussian process of size, tempo and spurts about a mean per sex."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import msgspec
import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.models.gp_fit import estimate
from auxo.shared.models.gp_kernel import Kernel, Points
from auxo.shared.models.gp_mean import MeanCurves
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import Visits


@dataclass(frozen=True)
class GpOptions:
    """The Gaussian process's options."""

    scale: Annotated[
        Literal["auto", "linear", "log"],
        msgspec.Meta(description="The scale of the model. `auto` is log for weight and BMI."),
    ] = "auto"
    noise_df: Annotated[
        float,
        msgspec.Meta(
            description="Degrees of freedom of the t noise. Fewer discount stray values sooner.",
            ge=3,
            le=1000,
        ),
    ] = 20.0


@dataclass(frozen=True)
class GaussianProcess(GrowthModel):
    """The covariance includes the uncertainty of the mean, which matters in small cohorts."""

    options: ClassVar[type] = GpOptions
    cost: ClassVar[float] = 8.0
    logged: bool
    df: float
    curves: MeanCurves
    kernel: Kernel
    optimism: float

    @classmethod
    def fit(cls, visits: Visits, options: GpOptions) -> Self:
        skewed = visits.measure in ("weight", "bmi")
        logged = skewed if options.scale == "auto" else options.scale == "log"
        visits = _without_copies(visits)
        scaled = replace(visits, value=np.log(visits.value)) if logged else visits
        found = estimate(scaled, options.noise_df)
        return cls(
            found.convergence, logged, options.noise_df, found.mean, found.kernel, found.optimism
        )

    def parameters(self) -> dict[str, Any]:
        return {"scale": "log" if self.logged else "linear"}

    def mean(self, at: Visits) -> Floats:
        return self.curves.design(at) @ self.curves.coefficients

    def covariance(self, left: Visits, right: Visits) -> Floats:
        own = sum(term for term, _ in self._points(left).terms(self._points(right)))
        shared = self.curves.design(left) @ self.curves.covariance @ self.curves.design(right).mT
        return self.optimism * (own + shared)

    def noise_variance(self, at: Visits) -> Floats:
        return self.optimism * self._points(at).noise_variance

    @property
    def noise_df(self) -> float:
        return self.df

    def to_scale(self, value: Floats) -> Floats:
        return np.log(value) if self.logged else value

    def from_scale(self, scaled: Floats) -> Floats:
        return np.exp(scaled) if self.logged else scaled

    def _points(self, at: Visits) -> Points:
        velocity = self.curves.velocity(self.curves.design(at), at.age_years)
        return self.kernel.at(self.kernel.basis.design(at.age_years), velocity)


def _without_copies(visits: Visits) -> Visits:
    """A value entered twice for one child and day would suggest that there is no noise."""
    keys = np.stack([visits.child, visits.age_years, visits.value])
    return visits.take(np.diff(keys, prepend=np.nan).any(axis=0))
