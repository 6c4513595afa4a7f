"""The ages at which a standard is defined, and smoothing across them."""

import numpy as np

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.runs import Runs

PAPER_AGES = np.array([1, 1.5, *range(2, 19)])
_YOUNG_AGES = np.array([0, 1, 2, 3, 4, 6, 9, 12, 15, 18, 24, 30, 36, 48, 60, 72, 84]) / 12
_FEWEST_AGES = 4
_KSMOOTH_SD = 0.3706506  # R's ksmooth puts the kernel's quartiles at a quarter of the bandwidth
_PRETERM_STRETCH = 20  # before term, the stretched age keeps the pace of the first month
_LEAST_MARGIN_YEARS = 3 / 52  # a term birth can have a corrected age of minus three weeks


def default_ages(child: Ints, age_years: Floats) -> Floats:
    """The paper's ages, as far as they are covered; closer ones for infants or a short span."""
    paper, young = (covered_span(ages, child, age_years) for ages in (PAPER_AGES, _YOUNG_AGES))
    if len(young) >= _FEWEST_AGES and young[0] < 1 and (paper <= _YOUNG_AGES[-1]).all():
        return young
    if len(paper) >= _FEWEST_AGES:
        return paper
    low, high = np.quantile(age_years, [0.05, 0.95])
    return np.unique(np.linspace(low, high, _FEWEST_AGES).round(2))


def covered_span(ages: Floats, child: Ints, age_years: Floats) -> Floats:
    """`ages` from the first that is covered to the last."""
    found = np.flatnonzero(covered(ages, child, age_years))
    return ages[found[0] : found[-1] + 1] if len(found) else ages[:0]


def covered(ages: Floats, child: Ints, age_years: Floats) -> Bools:
    """Whether ten children, and 2% of all (half, if that is fewer), have a visit nearest each.

    The visits are sorted by child and age.
    """
    inside = within(ages, age_years)
    cell = child[inside] * len(ages) + nearest(ages, age_years[inside])
    seen, children = cell[Runs.of(cell).starts] % len(ages), len(Runs.of(child))
    return np.bincount(seen, minlength=len(ages)) >= min(max(10, children / 50), children / 2)


def nearest(ages: Floats, age_years: Floats) -> Ints:
    return np.searchsorted((ages[1:] + ages[:-1]) / 2, age_years)


def within(ages: Floats, age_years: Floats) -> Bools:
    """Inside the grid, or past an end by at most a quarter of the step there."""
    before, after = np.maximum(np.diff(ages)[[0, -1]] / 4, _LEAST_MARGIN_YEARS)
    inside: Bools = (age_years >= ages[0] - before) & (age_years <= ages[-1] + after)
    return inside


def stretched_age(ages: Floats) -> Floats:
    """Age with the first year stretched to six, as infants cross centiles that much faster."""
    infancy = np.where(ages < 0, _PRETERM_STRETCH * ages, 6 * np.sqrt(np.abs(ages)))
    return np.where(ages < 1, infancy - 5, ages)


def lags(ages: Floats) -> Floats:
    """The difference in stretched age between each two ages, (p, p)."""
    return np.abs(stretched_age(ages)[:, None] - stretched_age(ages))


def smoother(ages: Floats, bandwidth_years: float) -> Floats:
    """The Nadaraya-Watson weights of R's `ksmooth` with a Normal kernel, (p, p)."""
    kernel = np.exp(-0.5 * (lags(ages) / max(_KSMOOTH_SD * bandwidth_years, 1e-9)) ** 2)
    weights: Floats = kernel / kernel.sum(axis=1, keepdims=True)
    return weights
