"""Prediction from any growth model: the Normal distribution of new visits, given earlier ones.

With V the covariance of a child's residuals r and k their covariance with a new visit, the weights
are w = V⁻¹k, the prediction is mean + w'r, and its error variance is var - w'k. To that are added
the noise, and as much of the error in the fitted mean as the child's own residuals do not cancel.
Where children's residuals are jointly Student's t, m of them scale that variance by
(df + r'V⁻¹r) / (df + m) and add m degrees of freedom: an erratic child gets a wider interval.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.strays import discounted_noise
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.products import plus_diagonal

_BLOCK = 2**14  # visits predicted at a time
_MAX_CELLS = 2**19  # in a batch's covariance matrices


@dataclass(frozen=True)
class Forecast:
    """For each visit asked for, the median and the interval of a new measurement."""

    value: Floats
    lower: Floats
    upper: Floats

    def from_zero(self) -> Self:
        """No measurement is negative."""
        return replace(self, lower=np.maximum(self.lower, 0))


@dataclass(frozen=True)
class _Padded:
    """Each of b children's rows, with its last one repeated up to a common length m."""

    rows: Ints  # (b, m)
    real: Bools  # (b, m) false for the repeats


@dataclass(frozen=True)
class _Moments:
    """For each visit asked for, on the model's scale."""

    centre: Floats
    variance: Floats  # of the centre's error, without the noise
    squares: Floats  # r'V⁻¹r of the child's earlier visits
    count: Floats  # of those visits


def predict(model: GrowthModel, seen: Visits, asked: Visits, level: float = 0.95) -> Forecast:
    """Predict each visit in `asked` from the visits in `seen`, if any, that have its `child`."""
    forecast, seen = np.empty((3, len(asked))), seen.take(~seen.copies)
    for start in range(0, len(asked), _BLOCK):
        block = asked.take(np.s_[start : start + _BLOCK])
        first, stop = np.searchsorted(seen.child, [block.child[0], block.child[-1] + 1])
        found = _moments(model, seen.take(np.s_[first:stop]), block)
        margin = _margin(model, found, model.noise_variance(block), (1 + level) / 2)
        forecast[:, start : start + _BLOCK] = found.centre + np.outer([0, -1, 1], margin)
    return Forecast(*map(model.from_scale, forecast))


def _moments(model: GrowthModel, seen: Visits, asked: Visits) -> _Moments:
    alone, (squares, count) = asked.take(np.s_[:, None]), np.zeros((2, len(asked)))
    centre, variance = model.mean(asked), model.covariance(alone, alone)[:, 0, 0]
    residuals = model.residual(seen)
    seen_error, mean_error = model.mean_error(seen), model.mean_error(asked)
    for old, new in _batches(seen, asked):
        residual, rows = residuals[old.rows] * old.real, new.rows[new.real]
        weights, explained, solved = _condition(
            model, seen.take(old.rows), residual, old.real, asked.take(new.rows)
        )
        centre[rows] += np.vecmat(residual, weights)[new.real]
        variance[rows] -= explained[new.real]
        mean_error[rows] -= (weights.mT @ seen_error[old.rows])[new.real]
        squares[new.rows] = np.vecdot(residual, solved)[:, None]
        count[new.rows] = old.real.sum(axis=1, keepdims=True)
    variance = np.maximum(variance, 0) + np.vecdot(mean_error, mean_error)
    return _Moments(centre, variance, squares, count)


def _condition(
    model: GrowthModel, seen: Visits, residual: Floats, real: Bools, asked: Visits
) -> tuple[Floats, Floats, Floats]:
    """The weights (b, m, k) of earlier visits, the variance they explain (b, k), and V⁻¹r."""
    within = model.covariance(seen, seen) * (real[:, :, None] & real[:, None, :])
    noise = discounted_noise(within, residual, real, model.noise_variance(seen), model.noise_df)
    between = model.covariance(seen, asked) * real[:, :, None]
    part = model.predictive_covariance(seen, asked)
    used = between if part is None else part * real[:, :, None]
    both = np.linalg.solve(plus_diagonal(within, noise), np.dstack([used, residual]))
    weights, solved = np.asarray(both[..., :-1], float), np.asarray(both[..., -1], float)
    return weights, np.einsum("bmk,bmk->bk", weights, 2 * between - used), solved


def _margin(model: GrowthModel, found: _Moments, noise: Floats | float, below: float) -> Floats:
    """From the centre to that quantile. Those of the deviation and the noise add in squares."""
    normal, heavy = stdtrit([math.inf, model.noise_df], below)
    variance = model.inflation * (found.variance + (heavy / normal) ** 2 * noise)
    counts, which = np.unique(found.count, return_inverse=True)
    scale = (1 + found.squares / model.child_df) / (1 + found.count / model.child_df)
    margin: Floats = stdtrit(model.child_df + counts, below)[which] * np.sqrt(scale * variance)
    return margin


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
