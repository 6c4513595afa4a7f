"""Shapiro-Wilk's test by Royston's (1992) approximations.

`scipy.stats` has it too, but takes longer to load than a norm takes to fit.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from auxo.shared.core.arrays import Floats

_MOST = 5000  # the approximations hold up to here
# Polynomials, lowest power first: in 1 / √n, corrections to the two outermost weights.
_OUTER_WEIGHTS = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)
# The mean and log SD of the transformed W: in n up to 11 values, and in log n from 12.
_FEW = ((0.5440, -0.39978, 0.025054, -0.0006714), (1.3822, -0.77857, 0.062767, -0.0020322))
_MANY = ((-1.5861, -0.31082, -0.083751, 0.0038915), (-0.4803, -0.082676, 0.0030302))


def shapiro_wilk(values: Floats) -> float:
    """The p value; NaN under 4 values or if all are equal. Past 5,000, of evenly spaced ones."""
    ordered = np.sort(values[:: max(math.ceil(len(values) / _MOST), 1)])
    n = len(ordered)
    if n < 4 or ordered[0] == ordered[-1]:
        return math.nan
    centred = (ordered - ordered.mean()) / (ordered[-1] - ordered[0])
    w = (_weights(n) @ centred) ** 2 / (centred @ centred)
    statistic = math.log(max(1 - w, 1e-16))
    if n < 12:
        statistic = -math.log(0.459 * n - 2.273 - statistic)
    moments, size = (_FEW, n) if n < 12 else (_MANY, math.log(n))
    mean, log_sd = (_polynomial(coefficients, size) for coefficients in moments)
    return float(ndtr((mean - statistic) / math.exp(log_sd)))


def _weights(n: int) -> Floats:
    scores = ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    scores /= math.sqrt(scores @ scores)
    ends = 2 if n > 5 else 1
    outer = scores[::-1][:ends] + [_polynomial(c, n**-0.5) for c in _OUTER_WEIGHTS[:ends]]
    inner = scores[ends:-ends]
    inner *= math.sqrt((1 - 2 * outer @ outer) / (inner @ inner))
    return np.concatenate([-outer, inner, outer[::-1]])


def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    return sum(coefficient * x**power for power, coefficient in enumerate(coefficients))
