"""Measurements that do not fit a child's others: how to name them, and how to discount them.

With P the inverse of the covariance of a child's residuals r, measurement i lies (Pr)ᵢ / Pᵢᵢ from
what the others predict, and that error has the variance 1 / Pᵢᵢ.
"""

import math

import numpy as np

from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.newton import diagonal
from auxo.shared.numerics.products import inverse_plus

SUSPECT_SDS = 5
_REWEIGHTINGS = 5
_VOTES = 3  # the fewest visits among which one can be told to be a gross error


def find_suspects(model: GrowthModel, visits: Visits) -> Bools:
    """Each child's oddest measurement, if it is over `SUSPECT_SDS` from what its others predict."""
    suspect, distinct = np.zeros(len(visits), bool), np.flatnonzero(~visits.copies)
    for _, places in visits.take(distinct).children.by_size(2**15):
        rows = distinct[places]
        flat, batch = visits.take(rows.ravel()), visits.take(rows)
        mean_error = model.mean_error(flat)
        mean_error = mean_error.reshape(*rows.shape, mean_error.shape[1])
        within = model.covariance(batch, batch) + mean_error @ mean_error.mT
        residual = model.residual(flat).reshape(rows.shape)
        _, squared_z = _oddest(within, residual, model.noise_variance(batch))
        suspect[rows] = squared_z > model.inflation * SUSPECT_SDS**2
    return suspect


def discounted_noise(
    within: Floats, residual: Floats, real: Bools, scale: Floats | float, df: float
) -> Floats | float:
    """Each measurement's noise variance. Under t noise, EM steps raise it for outlying ones.

    EM would not find a gross error from a start at which every value is believed, so a child's
    oddest value starts as one if noise explains it better than growth does.
    """
    if math.isinf(df):
        return scale
    error, as_growth = _oddest(within, residual, scale)
    as_noise = (df + 1) * np.log1p(error**2 / (df * scale))
    gross = (as_growth > np.maximum(as_noise, df)) & (real.sum(axis=1, keepdims=True) >= _VOTES)
    noise: Floats = scale + gross * error**2 / (df + 1)
    for _ in range(_REWEIGHTINGS):
        precision = inverse_plus(within, noise)
        error = noise * np.matvec(precision, residual)
        doubt = noise - noise**2 * diagonal(precision)
        noise = (df * scale + error**2 + doubt) / (df + 1)
    return noise


def _oddest(within: Floats, residual: Floats, noise: Floats | float) -> tuple[Floats, Floats]:
    """Each value's error from the others, and its squared z if it is its child's oddest, else 0."""
    precision = inverse_plus(within, noise)
    error = np.matvec(precision, residual) / diagonal(precision)
    squared_z = error**2 * diagonal(precision)
    oddest = np.arange(residual.shape[1]) == squared_z.argmax(axis=1, keepdims=True)
    return error, squared_z * oddest
