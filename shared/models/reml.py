"""Restricted maximum likelihood for y = Xβ + Zb + e, from sums over children.

e has variance s²R, and each child's b has s²LL'. With V = R + ZLL'Z' and P a penalty on β,
-2 log-likelihood = df (1 + log(2π RSS / df)) + Σ log|V| + log|X'V⁻¹X + P|, with β and s² profiled
out. With W = [X y], that depends on the children only through W'V⁻¹W and log|V|, which each model
works out by Woodbury's identity from matrices the size of b.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import Bounds, minimize

from auxo.shared.core.arrays import Floats
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.products import square_root

# Of arcsinh(an effect's SD / the noise SD). Far past it, rounding in Woodbury's identity swallows
# the RSS, and the search takes that for a perfect fit.
SPREAD_BOUNDS = (-6.0, 6.0)
_GRADIENT_TOLERANCE = 1e-4  # of the deviance per child
_STALLED_TOLERANCE = 1e-2  # the same, where rounding stops the line search first


class MarginalSums(NamedTuple):
    """All that the likelihood needs of the children."""

    gram: Floats  # (q, q) W'V⁻¹W
    log_determinant: float  # log|V| - log|R|
    squares: float  # y'R⁻¹y, which sets the size of rounding errors in the RSS


@dataclass(frozen=True)
class RemlProfile:
    """The best β and s² for one V and P."""

    deviance: float  # a model whose R is not I adds log|R|
    fixed_effects: Floats  # (p,)
    inverse_information: Floats  # (p, p): the covariance of β over s²
    variance: float  # s²

    @classmethod
    def of(cls, sums: MarginalSums, df: int, penalty: Floats | float = 0.0) -> Self:
        """`df` is the number of rows less that of the unpenalised fixed effects."""
        information, moments = sums.gram[:-1, :-1] + penalty, sums.gram[:-1, -1]
        inverse = np.asarray(np.linalg.inv(information), float)
        effects = inverse @ moments
        variance = max(sums.gram[-1, -1] - effects @ moments, 1e-14 * sums.squares) / df
        deviance = df * (1 + np.log(2 * np.pi * variance))
        deviance += sums.log_determinant + np.linalg.slogdet(information)[1]
        return cls(float(deviance), effects, inverse, float(variance))

    @property
    def sensitivity(self) -> Floats:
        """The deviance's derivative by W'V⁻¹W, (q, q). Its top left is the derivative by P."""
        contrast = np.append(-self.fixed_effects, 1)
        derivative = np.outer(contrast, contrast / self.variance)
        derivative[:-1, :-1] += self.inverse_information
        return derivative

    def effects_factor(self) -> Floats:
        """F with FF' the covariance of β."""
        return square_root(self.variance * self.inverse_information)


def search(
    evaluate: Callable[[Floats], tuple[RemlProfile, Floats]],
    bounds: Sequence[tuple[float, float]],
    children: int,
    start: Sequence[float],
    units: Floats | float = 1.0,
) -> tuple[Floats, RemlProfile, Convergence]:
    """The parameters of least deviance. `evaluate` gives the profile and its gradient.

    It is quickest if a step of one of `units` changes the deviance per child by about 1.
    """
    profiles = {}

    def per_child(scaled: Floats) -> tuple[float, Floats]:
        profile, gradient = evaluate(scaled * units)
        profiles[scaled.tobytes()] = profile
        return profile.deviance / children, gradient * units / children

    low, high = np.transpose(bounds) / units
    found = minimize(
        per_child,
        np.divide(start, units),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(low, high),
        options={"ftol": 1e-12, "gtol": _GRADIENT_TOLERANCE, "maxiter": 200, "maxcor": 20},
    )
    steepest = np.abs(np.clip(found.x - found.jac, low, high) - found.x).max()
    convergence = Convergence(bool(steepest < _STALLED_TOLERANCE), int(found.nit))
    return found.x * units, profiles[found.x.tobytes()], convergence


def named_effects(names: Sequence[str], effects: Floats, factor: Floats) -> dict[str, Any]:
    """Fixed effects and their standard errors by name, without those that were not fitted."""
    errors = np.linalg.norm(factor, axis=1)
    fitted = np.flatnonzero(errors).tolist()
    return {
        "fixed_effects": {names[term]: effects[term] for term in fitted},
        "fixed_effect_se": {names[term]: errors[term] for term in fitted},
    }
