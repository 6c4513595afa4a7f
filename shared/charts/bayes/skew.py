"""How skewed a group's values are: the Box-Cox power b L + c / v.

L is the baseline's power and v the group's coefficient of variation, so c adds about -3 c to the
skewness at every age. Each of b and c takes one scoring step. With z a row's standardised residual,
the efficient score for power × v is z (3 - z²) / 2, and its information is 1.5.
That score grows with z³, so two stray values would skew a whole chart. c takes a bounded form.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from auxo.shared.core.arrays import Floats
from auxo.shared.numerics.runs import Runs

MOST_SKEW = 0.2  # of L S, so that every z within ±5 has a value
_SHARE_SD, _SHARE_RANGE = 0.35, (-0.5, 1.2)  # the prior of b
_FAR_LOG_RATIO = 0.3  # a median this far above the baseline's halves the b that is expected
# The prior of c: zero, or with this probability Normal with this SD, a skewness of about ±0.5.
_OWN_PROBABILITY, _OWN_SD = 0.1, 0.17
# The score of c is proportional to u (a - u²), where u is z held within a limit. For a standard
# Normal z, this a leaves it uncorrelated with z, and so with an error in the median. The factor
# makes its variance equal its slope in c, which is then its information.
_LIMIT_Z, _UNCORRELATED, _FACTOR, _OWN_INFORMATION = 2.5, 2.734, 0.6137, 1.226


def expected_share(curves: Runs, weights: Floats, log_ratio: Floats) -> Floats:
    """The prior mean of b, from the log of the group's median over the baseline's at each row.

    The baseline's skewness is that of ordinary sizes. The further a median lies above the
    baseline's, the nearer the mean is to 0, which is the log scale.
    """
    above = curves.sum(weights * np.maximum(log_ratio, 0) ** 2) / curves.sum(weights)
    return 1 / (1 + above / _FAR_LOG_RATIO**2)


def share(curves: Runs, weights: Floats, z: Floats, effect: Floats, expected: Floats) -> Floats:
    """b, from the residuals at its prior mean. `effect` is each row's L v."""
    slope = curves.sum(weights * effect * z * (3 - z * z) / 2)
    information = curves.sum(weights * 1.5 * effect**2)
    return np.clip(expected + slope / (information + _SHARE_SD**-2), *_SHARE_RANGE)


@dataclass(frozen=True)
class OwnSkew:
    """c: a skew of the group's own, which no share of the baseline's gives. Each is (curves,)."""

    mean: Floats
    log_bayes_factor: Floats  # against none

    @classmethod
    def of(cls, curves: Runs, weights: Floats, z: Floats, so_far: Floats) -> Self:
        """From the residuals at b L. `so_far` is each row's b L v."""
        held = np.clip(z, -_LIMIT_Z, _LIMIT_Z)
        slope = _FACTOR * curves.sum(weights * held * (_UNCORRELATED - held * held))
        so_far = curves.sum(so_far) / curves.sizes
        gain = 1 + _OWN_INFORMATION * curves.sum(weights) * _OWN_SD**2
        step = slope * _OWN_SD**2 / gain
        log_odds = (slope * step - np.log(gain)) / 2 + logit(_OWN_PROBABILITY)
        room = np.minimum(-MOST_SKEW - so_far, 0), np.maximum(MOST_SKEW - so_far, 0)
        mean = np.clip(expit(log_odds) * step, *room)
        return cls(mean, np.logaddexp(0, log_odds) + np.log1p(-_OWN_PROBABILITY))
