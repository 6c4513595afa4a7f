"""Where a chart's rows are missing, and where they do not follow it."""

import numpy as np

from auxo.shared.charts.samples import Samples
from auxo.shared.core.arrays import Floats
from auxo.shared.numerics.runs import Runs

AGE_BANDS = 10


def checks(samples: Samples, z: Floats) -> tuple[Floats, Floats, Floats]:
    """Each chart's widest gap in age, its skewness and its drift, from each row's z on it."""
    charts = samples.charts
    by_age = np.lexsort((samples.age_years, samples.chart))
    gaps = _widest_gaps(charts, samples.age_years[by_age])
    return gaps, _skewness(charts, z), _drift(charts, z[by_age])


def _widest_gaps(charts: Runs, ages: Floats) -> Floats:
    """(charts, 2): the ages on each side of the longest stretch with no measurement."""
    gaps = np.diff(ages, prepend=0.0) * (charts.position > 0)
    widest = charts.max(gaps)
    ends = charts.max(np.where(gaps == widest[charts.index], ages, -np.inf))
    return np.column_stack([ends - widest, ends])


def _drift(charts: Runs, z: Floats) -> Floats:
    """The furthest that the mean z lies from 0, in ten age bands of equal numbers."""
    band = AGE_BANDS * charts.index + AGE_BANDS * charts.position // charts.sizes[charts.index]
    size = AGE_BANDS * len(charts)
    means = np.bincount(band, z, size) / np.maximum(np.bincount(band, minlength=size), 1)
    drift: Floats = np.abs(means).reshape(-1, AGE_BANDS).max(axis=1)
    return drift


def _skewness(charts: Runs, z: Floats) -> Floats:
    centred = z - (charts.sum(z) / charts.sizes)[charts.index]
    squares = centred * centred
    variance = np.maximum(charts.sum(squares) / charts.sizes, 1e-6)
    return charts.sum(squares * centred) / charts.sizes / variance**1.5
