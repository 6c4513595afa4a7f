"""Rows too far from the rest of their chart to be believed."""

import numpy as np

from auxo.shared.charts.samples import Samples
from auxo.shared.core.arrays import Bools

_GROSS = 1.5  # times the threshold
_MIN_ROWS = 4


def outliers(samples: Samples, threshold: float) -> Bools:
    """Rows over `threshold` sample SDs from their chart's mean z, again until there is none.

    In a small sample an error inflates the SD enough to hide itself. So a row is also out if it
    lies 1.5 times as far from the mean of the others, in their SD or the baseline's if larger.
    """
    charts, kept = samples.charts, np.ones(len(samples.z))
    while True:
        n = np.maximum(charts.sum(kept), 1)
        squared = kept * (samples.z - (charts.sum(kept * samples.z) / n)[charts.index]) ** 2
        total, n = charts.sum(squared)[charts.index], np.maximum(n, 3)[charts.index]
        far = squared * (n - 1) > threshold**2 * total
        others_variance = np.maximum((total - squared * n / (n - 1)) / (n - 2), 1)
        gross = squared * (n / (n - 1)) ** 2 > (_GROSS * threshold) ** 2 * others_variance
        out = (far | gross) & (n >= _MIN_ROWS)
        if not out.any():
            found: Bools = kept == 0
            return found
        kept[out] = 0
