"""The penalised Box-Cox Cole-Green likelihood, and its maximum.

With z = ((y/M)^L - 1) / (L S), a row's log-likelihood is L log(y/M) - log(S y) - z²/2 - log √2π
(Cole and Green 1992). L, log M and log S are P-splines on one basis, in that order everywhere.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import FitError

_MAX_STEPS, _MAX_HALVINGS = 200, 25
_DEVIANCE_TOLERANCE, _DF_TOLERANCE = 0.01, 0.01
_POWER_PRIOR_SD = 5.0  # of L about 0: it only matters where the data say nothing about skewness
_SMOOTHING_RANGE = (1e-6, 1e5)  # of a penalty's weight, over the information per coefficient
_MIN_CV = 1e-4
NO_FIT = FitError(
    "no_convergence",
    "The LMS curves did not settle. Look for gross errors or many equal values, "
    "or use `method: lmsz`.",
)


@dataclass(frozen=True)
class Sample:
    """The rows, and narrow age bins that stand in for them where only age matters."""

    log_value: Floats  # (n,)
    design: csr_array  # (n, k)
    bin_design: Floats  # (n_bins, k)
    bin_sizes: Floats  # (n_bins,)
    penalty: Floats  # (k, k) on second differences


@dataclass(frozen=True)
class Point:
    """The likelihood at one set of coefficients."""

    sample: Sample
    coefficients: Floats  # (3, k)

    @cached_property
    def _rows(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each row's L, log(y/M), log S and z."""
        power, log_median, log_cv = (self.sample.design @ row for row in self.coefficients)
        power = np.where(np.abs(power) < 1e-5, 1e-5, power)  # the formulae divide by it
        log_ratio = self.sample.log_value - log_median
        return power, log_ratio, log_cv, np.expm1(power * log_ratio) / power * np.exp(-log_cv)

    @cached_property
    def deviance(self) -> float:
        power, log_ratio, log_cv, z = self._rows
        log_scale = log_cv.sum() + self.sample.log_value.sum()
        return float(z @ z + 2 * (log_scale - power @ log_ratio) + len(z) * np.log(2 * np.pi))

    def row_scores(self) -> tuple[Floats, Floats, Floats]:
        """Each row's derivatives of the log-likelihood in L, log M and log S."""
        power, log_ratio, log_cv, z = self._rows
        z_per_cv, excess = z * np.exp(-log_cv), z * z - 1
        in_power = (z * z - z_per_cv * log_ratio) / power - log_ratio * excess
        return in_power, z_per_cv + power * excess, excess

    def score(self) -> Floats:
        return np.concatenate([self.sample.design.T @ rows for rows in self.row_scores()])

    def information(self) -> Floats:
        """Expected, to the order in S that Cole and Green keep. Shape (3k, 3k)."""
        design = self.sample.bin_design
        power, _, log_cv = self.coefficients @ design.T
        variance, one = np.exp(2 * log_cv), np.ones_like(power)
        weights = self.sample.bin_sizes * np.array([
            [7 / 4 * variance, -one / 2, power * variance],
            [-one / 2, 1 / variance + 2 * power**2, 2 * power],
            [power * variance, 2 * power, 2 * one],
        ])  # fmt: skip
        blocks = (design.T * weights[:, :, None, :]) @ design
        information: Floats = blocks.swapaxes(1, 2).reshape(self.coefficients.size, -1)
        return information


@dataclass(frozen=True)
class Maximum:
    point: Point
    penalty: Floats  # (3k, 3k)
    covariance: Floats  # (3k, 3k) the inverse of information plus penalty
    df: Floats  # (3,) effective


def maximise(sample: Sample, log_median: Floats) -> Maximum:
    """Fisher scoring from a first median curve, with a step in smoothness after each step."""
    with np.errstate(all="ignore"):  # a step that overflows is halved
        point = _start(sample, log_median)
        scale = np.diag(point.information()).reshape(3, -1).mean(axis=1)
        smoothing, df = scale * (100, 0.1, 10), np.zeros(3)
        for _ in range(_MAX_STEPS):
            found = _linearise(point, smoothing)
            point = _climb(found)
            moved = abs(point.deviance - found.point.deviance)
            if moved < _DEVIANCE_TOLERANCE and np.abs(found.df - df).max() < _DF_TOLERANCE:
                return found
            smoothing = np.clip(
                _resmooth(found, point, smoothing), *np.outer(_SMOOTHING_RANGE, scale)
            )
            df = found.df
    raise NO_FIT


def _start(sample: Sample, log_median: Floats) -> Point:
    cv = np.std(sample.log_value - sample.design @ log_median)
    if cv < _MIN_CV:
        raise FitError("no_spread", "The values hardly vary at any age, so they have no centiles.")
    flat = np.ones_like(log_median)
    return Point(sample, np.array([0 * flat, log_median, np.log(cv) * flat]))


def _linearise(point: Point, smoothing: Floats) -> Maximum:
    size = len(point.sample.penalty)
    penalty = np.kron(np.diag(smoothing), point.sample.penalty)
    penalty[range(size), range(size)] += 1 / (size * _POWER_PRIOR_SD**2)
    information = point.information()
    covariance = np.linalg.inv(information + penalty)
    df = (covariance * information).sum(axis=1).reshape(3, size).sum(axis=1)
    return Maximum(point, penalty, covariance, df)


def _climb(at: Maximum) -> Point:
    def objective(point: Point) -> float:
        flat = point.coefficients.ravel()
        return point.deviance + float(flat @ at.penalty @ flat)

    start = at.point.coefficients
    step = at.covariance @ (at.point.score() - at.penalty @ start.ravel())
    for halvings in range(_MAX_HALVINGS):
        point = Point(at.point.sample, start + step.reshape(start.shape) / 2**halvings)
        if objective(point) <= objective(at.point) + 1e-6:
            return point
    raise NO_FIT


def _resmooth(at: Maximum, point: Point, smoothing: Floats) -> Floats:
    """Schall's (1991) update: each curve's df beyond a straight line, over its roughness."""
    penalty = point.sample.penalty
    blocks = np.einsum("aiaj->aij", at.covariance.reshape(3, len(penalty), 3, -1))
    bends = len(penalty) - 2 - smoothing * (blocks * penalty).sum(axis=(1, 2))
    roughness = (np.diff(point.coefficients, 2) ** 2).sum(axis=1)
    return np.maximum(bends, 1e-8) / np.maximum(roughness, 1e-30)
