"""Simulated cross-sectional samples whose true curves are those of UK-WHO, made continuous."""

import numpy as np

from auxo.shared.charts.lms import fit_lms
from auxo.shared.references.baseline import Baseline


def true_lms(measure, age_years):
    return Baseline("uk-who", bridge=True).reference.lms(measure, 1, age_years)


def boys(rng, measure, n, low=0.1, high=17.5):
    """Ages, more of them young as in real surveys, and values."""
    age_years = rng.uniform(low**0.6, high**0.6, n) ** (1 / 0.6)
    return age_years, true_lms(measure, age_years).value(rng.normal(size=n).clip(-3.3, 3.3))


def band_coverage(rng, measure, n, visits=1):
    """The share of ages at which the bands hold the true 2nd, 50th and 98th centiles."""
    age_years, value = boys(rng, measure, n)
    child = np.arange(n) // visits
    if visits > 1:
        z = 0.9 * rng.normal(size=n)[child] + 0.19**0.5 * rng.normal(size=n)
        value = true_lms(measure, age_years).value(z.clip(-3.3, 3.3))
    ages, z = np.quantile(age_years, np.linspace(0.01, 0.99, 50)), np.array([-2.0, 0, 2])
    lower, upper = fit_lms(age_years, value, child).bands(z, ages)
    truth = true_lms(measure, ages).value(z[:, None])
    return np.mean((lower < truth) & (truth < upper))


def held_out_moments(age_years, value, halves=20):
    """The mean and SD of z in the unfitted half, over all ages and then in five age bands."""
    rng, moments = np.random.default_rng(0), []
    band = np.digitize(age_years, [1, 3, 10, 15])
    for _ in range(halves):
        fitted = rng.permutation(len(value)) % 2 == 0
        z = fit_lms(age_years[fitted], value[fitted]).segment.at(age_years).z(value)
        tested = ~fitted & np.isfinite(z)
        groups = [z[tested], *(z[tested & (band == index)] for index in range(5))]
        moments.append([(group.mean(), group.std(ddof=1)) for group in groups])
    return np.mean(moments, axis=0)
