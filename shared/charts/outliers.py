"""Rows too far from the rest of their chart to be believed."""

import numpy as np

from auxo.shared.charts.samples import Samples
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.numerics.runs import Runs

_GROSS = 1.5  # times the threshold
_MIN_OTHERS = 3  # children, or rows, that one is judged against


def outliers(samples: Samples, threshold: float) -> Bools:
    """Rows over `threshold` sample SDs from their chart's mean z, again until there is none.

    In a small sample an error inflates the SD enough to hide itself, the more so if the child's
    other rows share it. So a row is also out if it lies 1.5 times as far from the mean of the other
    children, in their SD or the baseline's if larger.
    """
    found, rows = np.zeros(len(samples.z), bool), np.arange(len(samples.z))
    while len(rows):
        charts = samples.charts
        centred = samples.z - (charts.sum(samples.z) / charts.sizes)[charts.index]
        out = _far(samples, centred, threshold) | _gross(samples, centred, _GROSS * threshold)
        found[rows[out]] = True
        again = charts.max(out)[charts.index] & ~out
        samples, rows = samples.take(again), rows[again]
    return found


def _far(samples: Samples, centred: Floats, sds: float) -> Bools:
    charts, squares = samples.charts, centred * centred
    limit = sds**2 * charts.sum(squares) / np.maximum(charts.sizes - 1, 1)
    return squares > limit[charts.index]


def _gross(samples: Samples, centred: Floats, sds: float) -> Bools:
    charts, own, squares = samples.charts, _own_rows(samples), centred * centred
    chart = charts.index[own.starts]
    others = charts.sizes[chart] - own.sizes
    n = np.maximum(others, _MIN_OTHERS)
    mean = -own.sum(centred) / n
    variance = (charts.sum(squares)[chart] - own.sum(squares) - n * mean * mean) / (n - 1)
    limit = np.where(others < _MIN_OTHERS, np.inf, sds**2 * np.maximum(variance, 1))
    found: Bools = (centred - mean[own.index]) ** 2 > limit[own.index]
    return found


def _own_rows(samples: Samples) -> Runs:
    """Each child's rows; or each row alone, in a chart with too few children to compare."""
    charts, children = samples.charts, samples.children
    few = np.bincount(charts.index[children.starts]) <= _MIN_OTHERS
    if not few.any():
        return children
    return Runs.of(np.cumsum((children.position == 0) | few[charts.index]))
