"""Auxo's own growth model: a Gaussian process of size, tempo and spurts about a mean per sex."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, Any, ClassVar, Literal, Self

import msgspec
import numpy as np

from auxo.shared.cohort.cohort import SEXES
from auxo.shared.core.arrays import Floats
from auxo.shared.models.gp.average_information import CHILD_DF, MeanBySex, estimate
from auxo.shared.models.gp.kernel import TERMS, Kernel, KernelValues
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import Visits

_EARLIEST_YEARS = -0.05  # root age is steep below this, so the curves are held there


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
            description="Degrees of freedom of the t noise. Fewer discount outliers sooner.",
            ge=3,
            le=1000,
        ),
    ] = 20.0
    correct_age: Annotated[
        bool, msgspec.Meta(description="Count age from 40 weeks for a birth before 37 weeks.")
    ] = True


@dataclass(frozen=True)
class GaussianProcess(GrowthModel):
    """`logged` tells whether the curves and the kernel describe the logarithm of the measure."""

    options: ClassVar[type] = GpOptions
    cost: ClassVar[float] = 8.0
    child_df: ClassVar[float] = CHILD_DF
    logged: bool
    df: float
    curves: MeanBySex
    kernel: Kernel
    corrects_age: bool = False
    origin_years: float = 0.0  # the corrected age at which the splines count 0; never above 0

    @classmethod
    def fit(cls, visits: Visits, options: GpOptions) -> Self:
        skewed = visits.measure in ("weight", "bmi")
        logged = skewed if options.scale == "auto" else options.scale == "log"
        ages = visits.age_years - options.correct_age * visits.preterm_years
        origin, value = min(float(ages.min()), 0), np.log(visits.value) if logged else visits.value
        scaled = replace(visits, age_years=ages - origin, value=value)
        found = estimate(scaled, options.noise_df, logged=logged)
        fitted = logged, options.noise_df, found.mean, found.kernel, options.correct_age, origin
        return cls(found.convergence, *fitted, inflation=found.inflation)

    def parameters(self) -> dict[str, Any]:
        ages = self.curves.basis.ages_years(25)
        by_sex = {
            sex: self._profile(ages, np.full(len(ages), male)) for male, sex in enumerate(SEXES)
        }
        present = (self.curves.share_male < 1, self.curves.share_male > 0)
        return {
            "scale": "log" if self.logged else "linear",
            "noise_df": self.df,
            "variance_inflation": self.inflation,
            "ages_years": ages + self.origin_years,
            **dict(compress(by_sex.items(), present)),
        }

    def mean(self, at: Visits) -> Floats:
        return self._design(at) @ self.curves.coefficients

    def covariance(self, left: Visits, right: Visits) -> Floats:
        first = self._points(self._spline_age(left), left.male)
        second = first if right is left else self._points(self._spline_age(right), right.male)
        return np.asarray(sum(term for term, _ in first.terms(second)))

    def mean_error(self, at: Visits) -> Floats:
        return self._design(at) @ self.curves.error_factor

    def noise_variance(self, at: Visits) -> Floats:
        noise = self._points(self._spline_age(at), at.male).noise_variance
        return noise + self.kernel.floor

    @property
    def noise_df(self) -> float:
        return self.df

    def curve_age(self, at: Visits) -> Floats:
        return at.age_years - self.corrects_age * at.preterm_years

    def to_scale(self, value: Floats) -> Floats:
        return np.log(value) if self.logged else value

    def from_scale(self, scaled: Floats) -> Floats:
        return np.exp(scaled) if self.logged else scaled

    def _design(self, at: Visits) -> Floats:
        return self.curves.design(self._spline_age(at), at.male)

    def _spline_age(self, at: Visits) -> Floats:
        return np.maximum(self.curve_age(at) - self.origin_years, _EARLIEST_YEARS)

    def _points(self, age_years: Floats, male: Floats) -> KernelValues:
        velocity = self.curves.velocity(self.curves.design(age_years, male), age_years)
        return self.kernel.at(self.kernel.basis.design(age_years), velocity)

    def _profile(self, age_years: Floats, male: Floats) -> dict[str, Floats]:
        """The median in the measure's units, and the size of each part on the model's scale."""
        points = self._points(age_years, male)
        variances = [*points.amplitudes**2, points.noise_variance + self.kernel.floor]
        names = [*(f"{term.name}_sd" for term in TERMS), "noise_scale"]
        median = self.from_scale(self.curves.design(age_years, male) @ self.curves.coefficients)
        sizes = np.sqrt(variances)
        return {"median": median, **dict(zip(names, sizes, strict=True))}
