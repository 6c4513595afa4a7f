"""How widely children lie about the median: the posterior of the log SD, in units of S.

It is linear in six terms: a level, a trend and a bend in age, sex, and two from the baseline. One
would undo the swings of S with age, as in a group with no pubertal spurt. The other, the stretch
-L log(median / M), would keep the SD constant in baseline z as the median moves away.
The likelihood is that of the residuals taken singly, each counted for its share of information.
A joint likelihood would follow the changes between visits, and not the spread between children.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auxo.shared.charts.bayes.knots import KNOT_MALE, KNOT_YEARS, growth_time
from auxo.shared.charts.bayes.scale import Scale
from auxo.shared.charts.mixture import Moments, mixed, posterior_weights
from auxo.shared.core.arrays import Floats

_TIME = (growth_time(np.minimum(KNOT_YEARS, 20)) - 1.2) / 1.3  # about standard, over a registry
_TERMS = np.array([np.ones_like(_TIME), _TIME, np.cos(2.2 * _TIME), 2 * KNOT_MALE - 1]).T
# Each prior is Normal: its probability, and then each term's mean and SD.
_PRIORS = {
    "the baseline's": (0.1, [0, 0, 0, 0, 0, 1], [0.03, 0.01, 0.01, 0.01, 0.03, 0.1]),
    "a multiple of it": (0.45, [0.15, 0, 0, 0, 0, 0.7], [0.07, 0.015, 0.01, 0.01, 0.1, 0.4]),
    "varying with age": (0.3, [0.15, 0, 0, 0, 0.35, 0.4], [0.09, 0.08, 0.03, 0.03, 0.35, 0.4]),
    "far from it": (0.15, [0.22, 0, 0, 0, 0.2, 0.5], [0.25, 0.1, 0.05, 0.06, 0.35, 0.5]),
}
_PROBABILITIES, _CENTRES, _SDS = map(np.array, zip(*_PRIORS.values(), strict=True))
_PRECISIONS = np.eye(_SDS.shape[1]) / _SDS[:, None] ** 2
_CLASS_SD = 0.08  # of a class's log SD about that of its group's classes
_STEPS = 2  # from `_level`; a third changes no simulated error by 0.1%
_LONGEST_STEP = 1.0


@dataclass(frozen=True)
class Residuals:
    """Sums at the knots (charts, knots): of the rows' weights, and of their weighted squares."""

    weights: Floats
    squares: Floats

    def log_likelihood(self, log_sd: Floats) -> Floats:
        """Less that of the baseline's SD."""
        gain = self.squares * -np.expm1(-2 * log_sd) / 2 - self.weights * log_sd
        total: Floats = gain.sum(axis=1)
        return total

    def derivatives(self, log_sd: Floats) -> tuple[Floats, Floats]:
        """The slope at each knot, and the mean of the observed and the expected information."""
        standard = self.squares * np.exp(-2 * log_sd)
        return standard - self.weights, standard + self.weights


@dataclass(frozen=True)
class SpreadFit:
    log_sd: Moments
    log_bayes_factor: Floats  # against the baseline's SD
    df: Floats

    @classmethod
    def of(cls, residuals: Residuals, design: Floats) -> Self:
        """The likelihood is taken as Normal about the mode under the widest prior (Laplace)."""
        mode = _mode(residuals, design)
        log_sd = np.matvec(design, mode)
        slope, information = _derivatives(residuals, design, log_sd)
        away = _CENTRES - mode[:, None]
        covariances = np.linalg.inv(information[:, None] + _PRECISIONS)
        pull = slope[:, None] - np.matvec(information[:, None], away)
        moves = np.matvec(covariances, pull)
        evidence = np.vecdot(away, slope[:, None] + pull) + np.vecdot(moves, pull)
        evidence += np.linalg.slogdet(covariances @ _PRECISIONS)[1]
        weights, total = posterior_weights(evidence / 2 + np.log(_PROBABILITIES))
        mean, covariance = mixed(weights, _CENTRES + moves, covariances)
        return cls(
            Moments(np.matvec(design, mean), np.vecdot(design @ covariance, design)),
            residuals.log_likelihood(log_sd) + total,
            np.einsum("cm,cmij,cij->c", weights, covariances, information),
        )


def likeliest_log_sd(residuals: Residuals, design: Floats) -> Floats:
    """(charts, knots): the mode under the widest prior, which is enough to weight the rows."""
    log_sd: Floats = np.matvec(design, _mode(residuals, design))
    return log_sd


def of_classes(residuals: Residuals, pooled: Moments) -> Moments:
    """Each class's log SD: that of its group's classes, moved by one Newton step of its own."""
    slope, information = (part.sum(axis=1)[:, None] for part in residuals.derivatives(pooled.mean))
    variance = 1 / (information + _CLASS_SD**-2)
    return Moments(pooled.mean + variance * slope, pooled.variance + variance)


def terms(scale: Scale, departure: Floats) -> Floats:
    """The design (charts, knots, terms), about these medians."""
    fixed = np.column_stack([_TERMS, scale.log_cv_levelling])
    stacked = np.broadcast_to(fixed, (len(departure), *fixed.shape))
    return np.concatenate([stacked, scale.stretch(departure)[:, :, None]], axis=2)


def _mode(residuals: Residuals, design: Floats) -> Floats:
    """A fixed number of Newton steps, so that a chart never depends on those fitted beside it."""
    centre, precision = _CENTRES[-1], _PRECISIONS[-1]
    mode = np.tile(centre, (len(design), 1))
    mode[:, 0] += _level(residuals, np.matvec(design, mode))
    for _ in range(_STEPS):
        slope, information = _derivatives(residuals, design, np.matvec(design, mode))
        slope -= (mode - centre) @ precision
        step = np.linalg.solve(information + precision, slope[:, :, None])[:, :, 0]
        mode += np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
    return mode


def _level(residuals: Residuals, log_sd: Floats) -> Floats:
    """How far the log SD lies from `log_sd` overall, with the prior counted as so many rows."""
    rows = _PRECISIONS[-1, 0, 0] / 2
    squares = (residuals.squares * np.exp(-2 * log_sd)).sum(axis=1)
    level: Floats = np.log((squares + rows) / (residuals.weights.sum(axis=1) + rows)) / 2
    return level


def _derivatives(residuals: Residuals, design: Floats, log_sd: Floats) -> tuple[Floats, Floats]:
    slope, information = residuals.derivatives(log_sd)
    return np.vecmat(slope, design), (design.mT * information[:, None]) @ design
