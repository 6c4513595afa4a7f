"""The linear mixed model of Grigsby et al. (2018), fitted by REML.

y = cubic spline in age + sex + the child's intercept and slope + CAR(1) errors, whose correlation
is rho^|s - t|. As in that paper, age is in months.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta

from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice
from auxo.shared.models.car1 import Likelihood
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.reml import named_effects
from auxo.shared.models.visits import Visits, are_infants
from auxo.shared.numerics.runs import Runs

_INFANT_KNOTS_MONTHS = np.array([3.0, 6.0, 12.0, 18.0])


@dataclass(frozen=True)
class LmeOptions:
    """A cubic spline in age plus sex, a random intercept and slope, and CAR(1) errors."""

    knots_months: Annotated[
        Annotated[list[Annotated[float, Meta(ge=0, le=1500)]], Meta(max_length=20)] | None,
        Meta(description="The spline's knots. Default: 3, 6, 12, 18 for infants, else quantiles."),
    ] = None
    residual_correlation_in_prediction: Annotated[
        bool, Meta(description="If false, predict from the intercept and slope only, as nlme does.")
    ] = True


@dataclass(frozen=True)
class Lme(GrowthModel):
    options: ClassVar[type] = LmeOptions
    knots_months: Floats
    fixed_effects: Floats  # (p,) in the order of `_design`; 0 for a term that the data cannot fix
    effects_factor: Floats  # (p, p) F, with FF' the covariance of the fixed effects
    random_covariance: Floats  # (2, 2) of the intercept at birth and the slope per month
    residual_variance: float
    decay_per_month: float  # -log(rho)
    repeat_variance: float  # between measurements of one child on one day
    reml_log_likelihood: float
    residual_correlation_in_prediction: bool

    @classmethod
    def fit(cls, visits: Visits, options: LmeOptions) -> Self:
        daily, repeat_variance = _average_same_day(visits)
        knots = _knots(12 * daily.age_years, options.knots_months)
        likelihood = Likelihood.of(daily, _design(daily, knots))
        found = likelihood.maximise()
        best = found.profile
        return cls(
            found.convergence,
            knots,
            fixed_effects=likelihood.fixed_basis @ (likelihood.least_squares + best.fixed_effects),
            effects_factor=likelihood.fixed_basis @ best.effects_factor(),
            random_covariance=best.variance * found.factor @ found.factor.T,
            residual_variance=best.variance,
            decay_per_month=found.decay_per_month,
            repeat_variance=max(repeat_variance, 1e-8 * best.variance),
            reml_log_likelihood=-(best.deviance + likelihood.log_gram) / 2,
            residual_correlation_in_prediction=options.residual_correlation_in_prediction,
        )

    def parameters(self) -> dict[str, Any]:
        knots = (f"k{knot:g}" for knot in self.knots_months)
        names = ["(Intercept)", "t", "I(t^2)", "I(t^3)", *knots, "male"]
        intercept_sd, slope_sd = np.sqrt(np.diag(self.random_covariance))
        scale = intercept_sd * slope_sd
        return {
            "time_unit": "month (30.4375 days)",
            "knots_months": self.knots_months,
            "reml_log_likelihood": self.reml_log_likelihood,
            **named_effects(names, self.fixed_effects, self.effects_factor),
            "intercept_sd": intercept_sd,
            "slope_sd": slope_sd,
            "intercept_slope_correlation": self.random_covariance[0, 1] / scale if scale else None,
            "residual_sd": np.sqrt(self.residual_variance),
            "rho": np.exp(-self.decay_per_month),
            "same_day_sd": np.sqrt(self.repeat_variance),
        }

    def notices(self) -> list[Notice]:
        notices = []
        if not self.effects_factor[:-1].any(axis=1).all():
            message = "The ages seen cannot fix every term of the spline, so some were left out."
            notices.append(Notice("spline_reduced", message))
        if not self.random_covariance[0, 0]:
            message = "The random intercept added nothing to the slope and the CAR(1) errors."
            notices.append(Notice("no_random_intercept", message))
        return notices

    def mean(self, at: Visits) -> Floats:
        return _design(at, self.knots_months) @ self.fixed_effects

    def mean_error(self, at: Visits) -> Floats:
        return _design(at, self.knots_months) @ self.effects_factor

    def covariance(self, left: Visits, right: Visits) -> Floats:
        years_apart = np.abs(left.age_years[:, :, None] - right.age_years[:, None, :])
        correlation = np.exp(-12 * self.decay_per_month * years_apart)
        return self._random_part(left, right) + self.residual_variance * correlation

    def predictive_covariance(self, left: Visits, right: Visits) -> Floats | None:
        return None if self.residual_correlation_in_prediction else self._random_part(left, right)

    def noise_variance(self, at: Visits) -> float:
        return self.repeat_variance

    def _random_part(self, left: Visits, right: Visits) -> Floats:
        return _line(left) @ self.random_covariance @ _line(right).mT


def _line(at: Visits) -> Floats:
    return np.stack([np.ones_like(at.age_years), 12 * at.age_years], axis=-1)


def _design(at: Visits, knots_months: Floats) -> Floats:
    """1, t, t², t³, (t - knot)₊³ for each knot, and male."""
    months = 12 * at.age_years
    past = np.maximum(months - np.append(0, knots_months)[:, None], 0)
    return np.vstack([np.ones_like(months), months, months**2, past * past * past, at.male]).T


def _knots(months: Floats, given: list[float] | None) -> Floats:
    """Default knots have at least five visits on each side."""
    if given is not None:
        return np.unique(np.array(given, float))
    knots = _INFANT_KNOTS_MONTHS
    if not are_infants(months / 12):
        count = int(np.clip(np.ptp(months) / 30, 4, 10))
        knots = np.unique(np.quantile(months, np.arange(1, count + 1) / (count + 1)).round(2))
    side = np.sign(months - knots[:, None])
    return knots[np.minimum((side < 0).sum(1), (side > 0).sum(1)) >= 5]


def _average_same_day(visits: Visits) -> tuple[Visits, float]:
    """CAR(1) allows one value at a time. Also gives the variance within a day, or 0."""
    days = Runs.of(np.cumsum(visits.starts_a_day))
    if len(days) == len(visits):
        return visits, 0.0
    means = days.sum(visits.value) / days.sizes
    variance = np.sum((visits.value - means[days.index]) ** 2) / (len(visits) - len(days))
    return replace(visits.take(days.starts), value=means), float(variance)
