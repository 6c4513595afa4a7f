"""Centiles of a length that never fall with age.

With no skew, a length's centile at z is median + z SD. If that never falls at z = ±4, it never
falls at any z between them, nor on the straight lines between the ages of a table. A skew is the
same at every age, so it only moves each centile to another number of SDs.
"""

import numpy as np

from auxo.shared.core.arrays import Floats

_OUTERMOST_Z = 4.0


def outermost_sds(own_skew: Floats) -> Floats:
    """How many SDs out no curve may fall: 4, or well past where a skew takes the centiles at ±3."""
    sds: Floats = _OUTERMOST_Z / (1 - 2 * np.abs(own_skew))
    return sds


def never_falling(median: Floats, sd: Floats, error: Floats, sds: Floats | float) -> Floats:
    """(2, charts, ages): the nearest median that never falls, and then an SD that lets no centile.

    `error` is the median's, so that ages with few children give way to those with many.
    """
    from scipy.optimize import isotonic_regression

    median = median.copy()
    for chart in np.flatnonzero((median[:, 1:] < median[:, :-1]).any(axis=1)):
        weights = 1 / (error[chart] ** 2 + 1e-12)
        median[chart] = isotonic_regression(median[chart], weights=weights).x
    lowest = np.maximum.accumulate(median - sds * sd, axis=1)
    highest = np.maximum.accumulate(2 * median - lowest, axis=1)
    return np.array([median, (highest - median) / sds])
