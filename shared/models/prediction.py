"""Prediction from any growth model: the Normal distribution of new visits, given earlier ones.

With V the covariance of a child's residuals r and k their covariance with a new visit, the weights
are w = V⁻¹k, the prediction is mean + w'r, and its error variance is var - w'k. To that are added
the noise, and as much of the error in the fitted mean as the child's own residuals do not cancel.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import Visits

_BLOCK = 2**14  # visits predicted at a time
_MAX_CELLS = 2**19  # in a batch's covariance matrices
_REWEIGHTINGS = 5
_VOTES = 3  # the fewest visits among which one can be told to be a gross error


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
    forecast = np.empty((3, len(asked)))
    for start in range(0, len(asked), _BLOCK):
        block = asked.take(np.s_[start : start + _BLOCK])
        first, stop = np.searchsorted(seen.child, [block.child[0], block.child[-1] + 1])
        centre, variance = _moments(model, seen.take(np.s_[first:stop]), block)
        margin = _margin(model, np.maximum(variance, 0), model.noise_variance(block), level)
        forecast[:, start : start + _BLOCK] = centre, centre - margin, centre + margin
    return Forecast(*map(model.from_scale, forecast))


def _moments(model: GrowthModel, seen: Visits, asked: Visits) -> tuple[Floats, Floats]:
    """Each prediction, and the variance of its error without the noise."""
    centre, variance = model.mean(asked), _own_variance(model, asked)
    residual = model.to_scale(seen.value) - model.mean(seen)
    seen_error, mean_error = model.mean_error(seen), model.mean_error(asked)
    for old, new in _batches(seen, asked):
        weights, explained = _condition(
            model, seen.take(old.rows), residual[old.rows], old.real, asked.take(new.rows)
        )
        rows = new.rows[new.real]
        centre[rows] += np.vecmat(residual[old.rows], weights)[new.real]
        variance[rows] -= explained[new.real]
        mean_error[rows] -= (weights.mT @ seen_error[old.rows])[new.real]
    return centre, variance + np.vecdot(mean_error, mean_error)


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
    """The weights (b, m, k) of a batch's earlier visits, and the variance they explain (b, k)."""
    within = model.covariance(seen, seen) * (real[:, :, None] & real[:, None, :])
    noise = _noise_given(model, within, residual * real, model.noise_variance(seen), real)
    between = model.covariance(seen, asked) * real[:, :, None]
    part = model.predictive_covariance(seen, asked)
    used = between if part is None else part * real[:, :, None]
    weights = np.asarray(np.linalg.solve(_plus_diagonal(within, noise), used), float)
    return weights, np.einsum("bmk,bmk->bk", weights, 2 * between - used)


def _noise_given(
    model: GrowthModel, within: Floats, residual: Floats, scale: Floats | float, real: Bools
) -> Floats | float:
    """Each measurement's noise variance. Under t noise, EM steps raise it for outlying ones."""
    df = model.noise_df
    if math.isinf(df):
        return scale
    outvoted = real.sum(axis=1, keepdims=True) >= _VOTES
    noise: Floats = scale + outvoted * _gross_error(within, residual, scale, df) ** 2 / (df + 1)
    for _ in range(_REWEIGHTINGS):
        precision = np.linalg.inv(_plus_diagonal(within, noise))
        error = noise * np.matvec(precision, residual)
        doubt = noise - noise**2 * np.diagonal(precision, axis1=1, axis2=2)
        noise = (df * scale + error**2 + doubt) / (df + 1)
    return noise


def _gross_error(within: Floats, residual: Floats, scale: Floats | float, df: float) -> Floats:
    """How far a child's oddest value is from its others, if noise explains that better than growth.

    Elsewhere zero. EM would not find that mode from a start at which every value is believed.
    """
    precision = np.linalg.inv(_plus_diagonal(within, scale))
    sharpness = np.diagonal(precision, axis1=1, axis2=2)
    error = np.matvec(precision, residual) / sharpness
    as_growth, as_noise = error**2 * sharpness, (df + 1) * np.log1p(error**2 / (df * scale))
    oddest = as_growth == as_growth.max(axis=1, keepdims=True)
    return np.where(oddest & (as_growth > np.maximum(as_noise, df)), error, 0)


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
