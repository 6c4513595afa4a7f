"""Prediction from any growth model: the Normal distribution of new visits, given earlier ones.

With V the covariance of a child's residuals r and k their covariance with a new visit, the weights
are w = V⁻¹k, the prediction is mean + w'r, and its error variance is var - w'k.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import Visits

_MAX_CELLS = 2**19  # in a batch's covariance matrices
_REWEIGHTINGS = 5


@dataclass(frozen=True)
class Forecast:
    """For each visit asked for, the median and the interval of a new measurement."""

    value: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class _Padded:
    """Each of b children's rows, with its last one repeated up to a common length m."""

    rows: Ints  # (b, m)
    real: Bools  # (b, m) false for the repeats


def predict(model: GrowthModel, seen: Visits, asked: Visits, level: float = 0.95) -> Forecast:
    """Predict each visit in `asked` from the visits in `seen`, if any, that have its `child`."""
    centre = model.mean(asked)
    variance = _own_variance(model, asked)
    residual = model.to_scale(seen.value) - model.mean(seen)
    for old, new in _batches(seen, asked):
        shift, explained = _condition(
            model, seen.take(old.rows), residual[old.rows], old.real, asked.take(new.rows)
        )
        rows = new.rows[new.real]
        centre[rows] += shift[new.real]
        variance[rows] -= explained[new.real]
    margin = _margin(model, np.maximum(variance, 0), model.noise_variance(asked), level)
    return Forecast(*(model.from_scale(centre + side * margin) for side in (0, -1, 1)))


def _own_variance(model: GrowthModel, at: Visits) -> Floats:
    alone = at.take(np.s_[:, None])
    return model.covariance(alone, alone)[:, 0, 0]


def _margin(model: GrowthModel, variance: Floats, noise: Floats | float, level: float) -> Floats:
    """Half an interval. The quantiles of the Normal deviation and the noise add in squares."""
    normal, heavy = stdtrit([math.inf, model.noise_df], (1 + level) / 2)
    margin: Floats = np.sqrt(normal**2 * variance + heavy**2 * noise)
    return margin


def _condition(
    model: GrowthModel, seen: Visits, residual: Floats, real: Bools, asked: Visits
) -> tuple[Floats, Floats]:
    """What a batch's earlier visits (b, m) add to the mean and take from the variance (b, k)."""
    within = model.covariance(seen, seen) * (real[:, :, None] & real[:, None, :])
    noise = _noise_given(model, within, residual * real, model.noise_variance(seen))
    between = model.covariance(seen, asked) * real[:, :, None]
    part = model.predictive_covariance(seen, asked)
    used = between if part is None else part * real[:, :, None]
    weights = np.linalg.solve(_plus_diagonal(within, noise), used)
    shift = np.einsum("bmk,bm->bk", weights, residual)
    return shift, np.einsum("bmk,bmk->bk", weights, 2 * between - used)


def _noise_given(
    model: GrowthModel, within: Floats, residual: Floats, scale: Floats | float
) -> Floats | float:
    """Each measurement's noise variance. Under t noise, EM steps raise it for outlying ones."""
    df, noise = model.noise_df, scale
    for _ in range(_REWEIGHTINGS if math.isfinite(df) else 0):
        precision = np.linalg.inv(_plus_diagonal(within, noise))
        error = noise * np.matvec(precision, residual)
        doubt = noise - noise**2 * np.diagonal(precision, axis1=1, axis2=2)
        noise = (df * scale + error**2 + doubt) / (df + 1)
    return noise


def _plus_diagonal(matrices: Floats, diagonal: Floats | float) -> Floats:
    total = matrices.copy()
    np.einsum("bii->bi", total)[:] += diagonal
    return total


def _batches(seen: Visits, asked: Visits) -> Iterator[tuple[_Padded, _Padded]]:
    """Children with earlier visits, batched with others of about as many old and new ones."""
    new = asked.children
    child = asked.child[new.starts]
    first = np.searchsorted(seen.child, child)
    count = np.searchsorted(seen.child, child, side="right") - first
    shape = np.frexp(count**2)[1] * 64 + np.frexp(new.sizes)[1] // 2
    for key in np.unique(shape[count > 0]):
        alike = np.flatnonzero(shape == key)
        cells = count[alike].max() * (count[alike].max() + new.sizes[alike].max())
        step = max(1, _MAX_CELLS // cells)
        for start in range(0, len(alike), step):
            batch = alike[start : start + step]
            yield _pad(first[batch], count[batch]), _pad(new.starts[batch], new.sizes[batch])


def _pad(starts: Ints, sizes: Ints) -> _Padded:
    place = np.arange(sizes.max())
    return _Padded(starts[:, None] + np.minimum(place, sizes[:, None] - 1), place < sizes[:, None])
