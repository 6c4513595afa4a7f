"""The power of age on which the LMS curves are drawn, searched on the median curve alone."""

from dataclasses import dataclass

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.numerics.runs import Runs
from auxo.shared.numerics.splines import SplineBasis

BASIS = SplineBasis(0.0, 1.0, 23)
_POWERS = np.arange(1, 16) / 10
_WEEK_YEARS = 0.02
_BINS = 250
_SMOOTHING = np.geomspace(1e-5, 1e4, 37)  # penalty weights, over the rows per coefficient


@dataclass(frozen=True)
class AgeScale:
    """Maps the ages seen onto 0 to 1, through a power of the time since just before birth."""

    low: float
    high: float
    power: float

    def position(self, age_years: Floats) -> Floats:
        low, high = self._raised(np.array([self.low, self.high]))
        position: Floats = (self._raised(age_years) - low) / (high - low)
        return position

    def grid(self, size: int) -> Floats:
        """Ages at equal steps of position."""
        low, high = self._raised(np.array([self.low, self.high]))
        inner = np.linspace(low, high, size)[1:-1] ** (1 / self.power) + self._origin
        return np.concatenate([[self.low], inner, [self.high]])

    @property
    def _origin(self) -> float:
        return min(self.low, 0) - _WEEK_YEARS  # a power has no finite slope at zero

    def _raised(self, age_years: Floats) -> Floats:
        return (age_years - self._origin) ** self.power


def age_bins(age_years: Floats) -> Runs:
    """Bins of sorted ages, narrowest where growth is fastest."""
    position = AgeScale(age_years[0], age_years[-1], 0.5).position(age_years)
    return Runs.of((position * _BINS).astype(np.int64))


def search_scale(age_years: Floats, log_value: Floats, bins: Runs) -> tuple[AgeScale, Floats]:
    """The scale on which a P-spline of log values has the least AIC, and that spline.

    With B'B + cP = R'R, the eigenvectors of R⁻ᵀ B'B R⁻¹ diagonalise the fit for every smoothness.
    """
    n, level = len(log_value), log_value.mean()
    scales = [AgeScale(float(age_years[0]), float(age_years[-1]), float(p)) for p in _POWERS]
    bin_ages = bins.sum(age_years) / bins.sizes
    design = BASIS.design(np.array([scale.position(bin_ages) for scale in scales]))
    gram = (design.mT * bins.sizes) @ design
    root = np.linalg.inv(np.linalg.cholesky(gram + n / BASIS.size * BASIS.penalty()))
    seen, vectors = np.linalg.eigh(root @ gram @ root.mT)
    to_coefficients = root.mT @ vectors
    effects = np.vecmat(bins.sum(log_value - level) @ design, to_coefficients)[:, None]
    seen = seen[:, None]
    gain = 1 / (seen + _SMOOTHING[:, None] * (1 - seen))  # (powers, smoothings, k)
    residual = n * log_value.var() - (effects**2 * gain * (2 - seen * gain)).sum(axis=-1)
    aic = n * np.log(np.maximum(residual, 1e-12)) + 2 * (seen * gain).sum(axis=-1)
    best, smoothness = np.unravel_index(aic.argmin(), aic.shape)
    return scales[best], level + to_coefficients[best] @ (effects * gain)[best, smoothness]
