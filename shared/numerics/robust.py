"""A scale that stray values barely move."""

import numpy as np

from auxo.shared.core.arrays import Floats

_SD_PER_MAD = 1.4826


def robust_sd(deviations: Floats) -> float:
    """From the median absolute deviation: the SD, if they are Normal about zero."""
    return _SD_PER_MAD * float(np.median(np.abs(deviations)))
