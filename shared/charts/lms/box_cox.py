"""The penalised Box-Cox Cole-Green likelihood, and its maximum.

With z = ((y/M)^L - 1) / (L S), a row's log-likelihood is L log(y/M) - log(S y) - z²/2 - log √2π
(Cole and Green 1992). L, log M and log S are P-splines on one basis, in that order everywhere.
The basis lies on a power of age, which is searched for first, on the median curve alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import FitError
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.runs import Runs
from auxo.shared.numerics.smoothing import SmoothingPath, schall_update
from auxo.shared.numerics.splines import SplineBasis

BASIS = SplineBasis(0.0, 1.0, 23)
BLOCK_ROWS = 16_384
_POWERS = np.arange(1, 16) / 10
_WEEK_YEARS = 0.02
_BINS = 250
_SMOOTHING = np.geomspace(1e-5, 1e4, 37)  # penalty weights, over the rows per coefficient

_MAX_STEPS, _MAX_HALVINGS = 300, 25
_SMOOTHING_STEPS = 50  # a smoothness that still drifts by then hardly matters, and is held
_TOLERANCE = 0.01  # in the deviance, and in each curve's df
_ROUGHNESS = BASIS.penalty()
_POWER_RIDGE = 1 / BASIS.size  # a prior SD of 1 for the level of L, which few rows say little on
_EACH_ROUGHNESS = np.kron(np.eye(3), _ROUGHNESS)
_RIDGE = np.kron(np.diag([_POWER_RIDGE, 0, 0]), np.eye(BASIS.size))
_MIN_CV = 1e-4
# Weights on roughness, as multiples of `Likelihood.scale`.
_FIRST_SMOOTHING = np.array([100, 0.1, 10])
_SMOOTHING_RANGE = (1e-6, 1e4)
_BAND_SMOOTHING = 2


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
    """The scale on which a P-spline of log values has the least AIC, and that spline."""
    n, level = len(log_value), log_value.mean()
    scales = [AgeScale(float(age_years[0]), float(age_years[-1]), float(p)) for p in _POWERS]
    bin_ages = bins.sum(age_years) / bins.sizes
    design = BASIS.design(np.array([scale.position(bin_ages) for scale in scales]))
    gram = (design.mT * bins.sizes) @ design
    path = SmoothingPath.of(gram, _ROUGHNESS, n / BASIS.size * _SMOOTHING, typical=n / BASIS.size)
    moments = bins.sum(log_value - level) @ design
    aic = path.aic(moments, float(n * log_value.var()), n)
    best, smoothness = np.unravel_index(aic.argmin(), aic.shape)
    return scales[best], level + path.coefficients(moments)[best, smoothness]


@dataclass(frozen=True)
class RowBlock:
    """Few enough rows that their arrays stay in the processor's cache."""

    log_value: Floats  # (n,)
    design: csr_array  # (n, k)

    @classmethod
    def of(cls, position: Floats, log_value: Floats) -> Self:
        first, local = BASIS.local(position)
        columns = (first[:, None] + np.arange(4)).ravel().astype(np.int32)
        starts = np.arange(0, local.size + 1, 4, dtype=np.int32)
        return cls(log_value, csr_array((local.ravel(), columns, starts), (len(local), BASIS.size)))

    def deviance_and_scores(self, coefficients: Floats) -> tuple[float, Floats]:
        """The scores (3, n) are the derivatives of each row's log-likelihood in the curves."""
        power, log_median, log_cv = (self.design @ row for row in coefficients)
        power = np.where(np.abs(power) < 1e-5, 1e-5, power)  # the formulae divide by it
        log_ratio, per_cv = self.log_value - log_median, np.exp(-log_cv)
        z = np.expm1(power * log_ratio) / power * per_cv
        log_scale = log_cv.sum() + self.log_value.sum()
        deviance = z @ z + 2 * (log_scale - power @ log_ratio) + len(z) * np.log(2 * np.pi)
        z_per_cv, excess = z * per_cv, z * z - 1
        in_power = (z * z - z_per_cv * log_ratio) / power - log_ratio * excess
        return float(deviance), np.array([in_power, z_per_cv + power * excess, excess])


@dataclass(frozen=True)
class BinnedRows:
    """The rows, and narrow age bins that stand in for them where only age matters."""

    blocks: list[RowBlock]
    bin_design: Floats  # (n_bins, k)
    bin_sizes: Floats  # (n_bins,)

    @classmethod
    def of(cls, position: Floats, log_value: Floats, bins: Runs) -> Self:
        parts = (slice(at, at + BLOCK_ROWS) for at in range(0, len(position), BLOCK_ROWS))
        blocks = [RowBlock.of(position[at], log_value[at]) for at in parts]
        sizes = bins.sizes.astype(np.float64)
        return cls(blocks, BASIS.design(bins.sum(position) / sizes), sizes)


@dataclass(frozen=True)
class Likelihood:
    """The likelihood at one set of coefficients."""

    rows: BinnedRows
    coefficients: Floats  # (3, k)
    deviance: float
    score: Floats  # (3k,)

    @classmethod
    def at(cls, rows: BinnedRows, coefficients: Floats) -> Self:
        deviance, score = 0.0, np.zeros(coefficients.shape)
        for block in rows.blocks:
            own, scores = block.deviance_and_scores(coefficients)
            deviance, score = deviance + own, score + scores @ block.design
        return cls(rows, coefficients, deviance, score.ravel())

    @cached_property
    def roughness(self) -> Floats:
        roughness: Floats = (np.diff(self.coefficients, 2) ** 2).sum(axis=1)
        return roughness

    @property
    def scale(self) -> Floats:
        """Each curve's mean information per coefficient."""
        scale: Floats = np.diag(self.information).reshape(3, -1).mean(axis=1)
        return scale

    @cached_property
    def information(self) -> Floats:
        """Expected, to the order in S that Cole and Green keep. Shape (3k, 3k)."""
        design = self.rows.bin_design
        power, _, log_cv = self.coefficients @ design.T
        variance, one = np.exp(2 * log_cv), np.ones_like(power)
        power = np.clip(power, *np.outer([-0.5, 0.5], np.exp(-log_cv)))  # the series needs small LS
        weights = self.rows.bin_sizes * np.array([
            [7 / 4 * variance, -one / 2, power * variance],
            [-one / 2, 1 / variance + 2 * power**2, 2 * power],
            [power * variance, 2 * power, 2 * one],
        ])  # fmt: skip
        blocks = (design.T * weights[:, :, None, :]) @ design
        information: Floats = blocks.swapaxes(1, 2).reshape(self.coefficients.size, -1)
        return information


@dataclass(frozen=True)
class PenalisedLikelihood:
    """The penalised likelihood about a point, for one weight on each curve's roughness."""

    point: Likelihood
    smoothing: Floats  # (3,)

    @cached_property
    def penalty(self) -> Floats:
        penalty: Floats = _EACH_ROUGHNESS * self.smoothing.repeat(BASIS.size) + _RIDGE
        return penalty

    @cached_property
    def covariance(self) -> Floats:
        return np.asarray(np.linalg.inv(self.point.information + self.penalty), np.float64)

    @cached_property
    def df(self) -> Floats:
        """Effective, of each curve."""
        df: Floats = (self.covariance * self.point.information).reshape(3, -1).sum(axis=1)
        return df

    @cached_property
    def leverage_gradient(self) -> Floats:
        """The gradient (3k,) of Σ leverage × log S, where leverage is a row's on the median.

        As in REML, it makes up for the spread that fitting M uses up. Without it, S falls to zero
        around a lone row that M passes through.
        """
        rows, median = self.point.rows, slice(BASIS.size, 2 * BASIS.size)
        design = rows.bin_design
        variance = np.vecdot(design @ self.covariance[median, median], design)
        leverage = rows.bin_sizes * variance * np.exp(-2 * design @ self.point.coefficients[2])
        return np.concatenate([np.zeros(2 * BASIS.size), leverage @ design])

    def objective(self, point: Likelihood) -> float:
        power = point.coefficients[0]
        penalty = self.smoothing @ point.roughness + _POWER_RIDGE * power @ power
        return point.deviance + float(
            penalty - 2 * self.leverage_gradient @ point.coefficients.ravel()
        )

    def line_search(self) -> Likelihood:
        """A Fisher scoring step, halved until it is no worse."""
        start = self.point.coefficients
        step = self.covariance @ (
            self.point.score + self.leverage_gradient - self.penalty @ start.ravel()
        )
        for halvings in range(_MAX_HALVINGS):
            point = Likelihood.at(self.point.rows, start + step.reshape(start.shape) / 2**halvings)
            if self.objective(point) <= self.objective(self.point) + 1e-6:
                return point
        raise _not_converged()

    def update_smoothing(self, point: Likelihood) -> Floats:
        """Schall's (1991) update: each curve's df beyond a straight line, over its roughness."""
        blocks = np.einsum("aiaj->aij", self.covariance.reshape(3, BASIS.size, 3, -1))
        traces = (blocks * _ROUGHNESS).sum(axis=(1, 2))
        return schall_update(self.smoothing, BASIS.size - 2, traces, point.roughness)

    def check_convergence(self, last: "PenalisedLikelihood") -> bool:
        moved = abs(self.point.deviance - last.point.deviance), *np.abs(self.df - last.df)
        return bool(max(moved) < _TOLERANCE)

    def for_bands(self) -> "PenalisedLikelihood":
        """With less smoothing, since a curve that was fitted as nearly straight may truly bend."""
        return PenalisedLikelihood(
            self.point, np.minimum(self.smoothing, _BAND_SMOOTHING * self.point.scale)
        )


def maximise(rows: BinnedRows, log_median: Floats) -> tuple[PenalisedLikelihood, Convergence]:
    """Fisher scoring from a first median curve, with a step in smoothness after each step."""
    start = _start(rows, log_median)
    limits = np.outer(_SMOOTHING_RANGE, start.scale)
    current = PenalisedLikelihood(start, start.scale * _FIRST_SMOOTHING)
    with np.errstate(all="ignore"):  # a step that overflows is halved
        for step in range(_MAX_STEPS):
            last, point = current, current.line_search()
            smoothing = last.update_smoothing(point) if step < _SMOOTHING_STEPS else last.smoothing
            current = PenalisedLikelihood(point, np.clip(smoothing, *limits))
            if point.coefficients[2].min() < np.log(_MIN_CV):
                break
            if current.check_convergence(last):
                return current, Convergence(True, step + 1)
    raise _not_converged()


def _start(rows: BinnedRows, log_median: Floats) -> Likelihood:
    cv = np.concatenate([one.log_value - one.design @ log_median for one in rows.blocks]).std()
    if cv < _MIN_CV:
        raise FitError("no_spread", "The values hardly vary at any age, so they have no centiles.")
    flat = np.ones_like(log_median)
    return Likelihood.at(rows, np.array([0 * flat, log_median, np.log(cv) * flat]))


def _not_converged() -> FitError:
    advice = "Look for gross errors or many equal values, or use the LMSz method."
    return FitError("no_convergence", f"The LMS curves did not settle. {advice}")
