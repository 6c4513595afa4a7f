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
from auxo.shared.models.lme.likelihood import Car1Likelihood
from auxo.shared.models.lme.regression_spline import RegressionSpline
from auxo.shared.models.model import GrowthModel, inflation_for
from auxo.shared.models.reml import named_effects
from auxo.shared.models.visits import Visits

_COVARIANCE_PARAMETERS = 5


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
    spline: RegressionSpline
    fixed_effects: Floats  # (p,)
    effects_factor: Floats  # (p, p) F, with FF' the covariance of the fixed effects
    random_covariance: Floats  # (2, 2) of the intercept at birth and the slope per month
    residual_variance: float
    decay_per_month: float  # -log(rho)
    repeat_variance: float  # between measurements of one child on one day
    deviance: float
    options_used: LmeOptions

    @classmethod
    def fit(cls, visits: Visits, options: LmeOptions) -> Self:
        daily, repeat_variance = _average_same_day(visits)
        spline = RegressionSpline.choose(daily, options.knots_months)
        likelihood = Car1Likelihood.of(daily, spline.design)
        found = likelihood.maximise()
        best = found.profile
        return cls(
            found.convergence,
            spline,
            fixed_effects=likelihood.least_squares + best.fixed_effects,
            effects_factor=best.effects_factor(),
            random_covariance=best.variance * found.factor @ found.factor.T,
            residual_variance=best.variance,
            decay_per_month=found.decay_per_month,
            repeat_variance=max(repeat_variance, 1e-8 * best.variance),
            deviance=best.deviance,
            options_used=options,
            inflation=inflation_for(_COVARIANCE_PARAMETERS, len(daily)),
        )

    def parameters(self) -> dict[str, Any]:
        """In terms of the paper's truncated powers of age."""
        powers = self.spline.to_powers()
        effects, factor = powers @ self.fixed_effects, powers @ self.effects_factor
        intercept_sd, slope_sd = np.sqrt(np.diag(self.random_covariance))
        scale = intercept_sd * slope_sd
        return {
            "time_unit": "month (30.4375 days)",
            "knots_months": self.spline.knots_months,
            "reml_log_likelihood": np.linalg.slogdet(powers)[1] - self.deviance / 2,
            **named_effects(self.spline.terms, effects, factor),
            "intercept_sd": intercept_sd,
            "slope_sd": slope_sd,
            "intercept_slope_correlation": self.random_covariance[0, 1] / scale if scale else None,
            "residual_sd": np.sqrt(self.residual_variance),
            "rho": np.exp(-self.decay_per_month),
            "variance_inflation": self.inflation,
            "same_day_sd": np.sqrt(self.repeat_variance),
        }

    def notices(self) -> list[Notice]:
        notices, asked = [], set(self.options_used.knots_months or ())
        if self.spline.degree < 3 or len(self.spline.knots_months) < len(asked):
            message = "The ages seen cannot fix every term of the spline, so some were left out."
            notices.append(Notice("spline_reduced", message))
        if not self.random_covariance[0, 0]:
            message = "A starting level for each child added nothing to the fit, and was left out."
            notices.append(Notice("no_random_intercept", message))
        return notices

    def mean(self, at: Visits) -> Floats:
        return self.spline.design(at) @ self.fixed_effects

    def mean_error(self, at: Visits) -> Floats:
        return self.spline.design(at) @ self.effects_factor

    def covariance(self, left: Visits, right: Visits) -> Floats:
        years_apart = np.abs(left.age_years[:, :, None] - right.age_years[:, None, :])
        correlation = np.exp(-12 * self.decay_per_month * years_apart)
        return self._random_part(left, right) + self.residual_variance * correlation

    def predictive_covariance(self, left: Visits, right: Visits) -> Floats | None:
        whole = self.options_used.residual_correlation_in_prediction
        return None if whole else self._random_part(left, right)

    def noise_variance(self, at: Visits) -> float:
        return self.repeat_variance

    def _random_part(self, left: Visits, right: Visits) -> Floats:
        return _line(left) @ self.random_covariance @ _line(right).mT


def _line(at: Visits) -> Floats:
    return np.stack([np.ones_like(at.age_years), 12 * at.age_years], axis=-1)


def _average_same_day(visits: Visits) -> tuple[Visits, float]:
    """CAR(1) allows one value at a time. Also gives the variance within a day, or 0."""
    days = visits.days
    if len(days) == len(visits):
        return visits, 0.0
    means = days.sum(visits.value) / days.sizes
    variance = np.sum((visits.value - means[days.index]) ** 2) / (len(visits) - len(days))
    return replace(visits.take(days.starts), value=means), float(variance)
