"""The Gaussian process's mean: a P-spline in age, plus another for the gap between the sexes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.models.gp_axis import AgeBasis, root_age
from auxo.shared.models.visits import Visits

_SIZE = 30
_BENDS = np.array([3.0, 1.0])  # expected of the curve and of the gap, in spreads
_SLOPES = np.array([100.0, 3.0])
_GAP = 2.0
_SMOOTHING_STEPS = 5


@dataclass(frozen=True)
class MeanCurves:
    """mean = curve(age) + (male - share_male) gap(age), with the posterior of its coefficients."""

    basis: AgeBasis
    share_male: float
    smoothing: Floats  # (2,) λ of the curve and of the gap
    coefficients: Floats  # (2 size,)
    covariance: Floats  # (2 size, 2 size)

    @classmethod
    def unfitted(cls, visits: Visits, spread: float) -> Self:
        return cls(
            AgeBasis.spanning(visits.age_years, _SIZE),
            float(visits.male.mean()),
            smoothing=(_BENDS * spread) ** -2,
            coefficients=np.zeros(2 * _SIZE),
            covariance=np.zeros((2 * _SIZE, 2 * _SIZE)),
        )

    def design(self, at: Visits) -> Floats:
        """Shape (*at.shape, 2 size)."""
        splines = self.basis.design(at.age_years)
        return np.concatenate([splines, splines * (at.male - self.share_male)[..., None]], axis=-1)

    def velocity(self, design: Floats, age_years: Floats) -> Floats:
        """The mean's change per year, lightly smoothed: a spline of the coefficients' slopes."""
        slopes = np.gradient(self.coefficients.reshape(2, -1), self.basis.spacing, axis=1)
        return design @ slopes.ravel() / (2 * root_age(age_years))

    def refitted(self, gram: Floats, moment: Floats, spread: float) -> Self:
        """Penalised least squares from X'K⁻¹X and X'K⁻¹y.

        Each λ follows Fellner and Schall's update towards REML, with one pseudo-observation of an
        ordinary bend, so that a few fixed ages still determine it.
        """
        bend, slope = self.basis.roughness(2), self.basis.roughness(1)
        vague = np.kron(np.diag(_SLOPES**-2), slope)
        vague[_SIZE:, _SIZE:] += 1 / (_GAP * _SIZE) ** 2
        known = gram + vague / spread**2
        penalties = np.stack([np.kron(np.diag(which), bend) for which in np.eye(2)])
        smoothing = self.smoothing
        for _ in range(_SMOOTHING_STEPS):
            covariance = np.linalg.inv(known + np.tensordot(smoothing, penalties, 1))
            coefficients = covariance @ moment
            df = _SIZE - 2 - smoothing * np.sum(penalties * covariance, axis=(1, 2))
            bent = penalties @ coefficients @ coefficients
            smoothing = (df + 1) / (bent + (_BENDS * spread) ** 2)
        return replace(self, smoothing=smoothing, coefficients=coefficients, covariance=covariance)
