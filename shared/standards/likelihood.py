"""The most likely coefficients and the `fdr` test of Meigen and Hermanussen.

Their product of densities is greatest where |c|² + |(y - f(c)) / e|² is least, with c the
standardised coefficients, f their curve in cm or kg/m², and e the measurement errors.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.lms import LMS
from auxo.shared.standards.readings import Readings
from auxo.shared.standards.scale import StandardScale
from auxo.shared.standards.visits import Visits

_TOLERANCE = 1e-4  # of a step in a standardised coefficient
_MOST_STEPS = 100
_NUDGE_Z = 1e-6


@dataclass(frozen=True)
class Likelihood:
    """Of b children of one sex, whose z-score curves are `mean` + `factor` c."""

    scale: StandardScale
    mean: Floats  # (p,)
    factor: Floats  # (p, k)
    readings: Readings
    visits: Visits

    @cached_property
    def _lms(self) -> LMS:
        return self.scale.lms(self.readings.male, self.readings.age_years)

    def take(self, rows: Bools) -> Self:
        if rows.all():
            return self
        return replace(self, readings=self.readings.take(rows), visits=self.visits.take(rows))

    def fitted(self, coefficients: Floats) -> Floats:
        """f(c) at each row, in the measure's units."""
        return self._lms.value(self._z(coefficients))

    def residuals(self, fitted: Floats) -> Floats:
        return (self.readings.value - fitted) / self.readings.error

    def maximise(self) -> Floats:
        """Coefficients (b, k), by Gauss-Newton steps that are cut short until they help."""
        coefficients = self._linearised()
        size, moving, rest = np.ones(len(coefficients)), np.arange(len(coefficients)), self
        for _ in range(_MOST_STEPS):
            step, better = rest._try_step(coefficients[moving], size[moving])
            coefficients[moving[better]] += step[better]
            size[moving] = np.where(better, 1, size[moving] / 4)
            unsettled = np.abs(step).max(axis=1) > _TOLERANCE
            if not unsettled.any():
                break
            moving, rest = moving[unsettled], rest.take(unsettled[rest.visits.children.index])
        return coefficients

    def _linearised(self) -> Floats:
        """The answer with errors in z, which is exact where L = 1; zero if no curve has its z."""
        visits, weights = self.visits, 1 / self.visits.error_variance
        sums = visits.spread(weights * (visits.z - visits.along(self.mean))) @ self.factor
        coefficients = self._solve(weights, sums)
        coefficients[np.isnan(visits.children.sum(self.fitted(coefficients)))] = 0
        return coefficients

    def _solve(self, weights: Floats, sums: Floats) -> Floats:
        curvature = self.visits.gram(weights).precision(self.factor)
        return np.asarray(np.linalg.solve(curvature, sums[..., None])[..., 0], float)

    def _try_step(self, coefficients: Floats, size: Floats) -> tuple[Floats, Bools]:
        """`size` times each child's Gauss-Newton step, and whether that improves its fit."""
        z = self._z(coefficients)
        fitted = self._lms.value(z)
        residuals = self.residuals(fitted)
        slope = (fitted - self._lms.value(z - _NUDGE_Z)) / (_NUDGE_Z * self.readings.error)
        gradient = self.visits.spread(slope * residuals) @ self.factor - coefficients
        step = size[:, None] * self._solve(slope**2, gradient)
        moved = coefficients + step
        after = self._misfit(moved, self.residuals(self.fitted(moved)))
        return step, after <= self._misfit(coefficients, residuals)

    def _misfit(self, coefficients: Floats, residuals: Floats) -> Floats:
        misfit: Floats = np.sum(coefficients**2, axis=1) + self.visits.children.sum(residuals**2)
        return misfit

    def _z(self, coefficients: Floats) -> Floats:
        kinks = self.readings.z - self.visits.z
        return self.visits.along_own(self.mean + coefficients @ self.factor.T) + kinks


def fdr_p_values(coefficients: Floats, residuals: Floats, children: Runs) -> Floats:
    """Each child's least Benjamini-Hochberg adjusted p-value, which is Simes's: min m p₍ᵢ₎ / i."""
    p_values = np.empty(len(children))
    for batch, rows in children.by_size():
        scores = np.abs(np.hstack([coefficients[batch], residuals[rows]]))
        ranked = 2 * ndtr(np.sort(-scores, axis=1))
        p_values[batch] = np.min(ranked / np.arange(1, scores.shape[1] + 1), 1) * scores.shape[1]
    return p_values
