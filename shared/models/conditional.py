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

from auxo.shared.cleaning.outliers import most_surprising
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import Visits, is_size
from auxo.shared.numerics.conditioning import Conditional, LeaveOneOut
from auxo.shared.numerics.newton import diagonal
from auxo.shared.numerics.products import inverse_plus
from auxo.shared.numerics.runs import Runs

_BLOCK = 2**15  # visits at a time, earlier and new
_MAX_CELLS = 2**19  # in a batch's covariance matrices

_REWEIGHTINGS = 5
_FEWEST_TO_JUDGE = 3  # the fewest visits among which one can be told to be a gross error


@dataclass(frozen=True)
class Forecast:
    """For each visit asked for, the median and the interval of a new measurement."""

    value: Floats
    lower: Floats
    upper: Floats

    def possible(self, measure: str) -> Self:
        """No size is negative."""
        return replace(self, lower=np.maximum(self.lower, 0)) if is_size(measure) else self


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
    forecast = np.empty((3, len(asked)))
    work = Runs.of((np.arange(len(asked)) + np.searchsorted(seen.child, asked.child)) // _BLOCK)
    for rows in map(slice, work.starts, work.starts + work.sizes):
        block = asked.take(rows)
        first, stop = np.searchsorted(seen.child, [block.child[0], block.child[-1] + 1])
        found = _moments(model, seen.take(np.s_[first:stop]), block)
        margin = _margin(model, found, model.noise_variance(block), (1 + level) / 2)
        forecast[:, rows] = found.centre + np.outer([0, -1, 1], margin)
    return Forecast(*map(model.from_scale, forecast))


def _moments(model: GrowthModel, seen: Visits, asked: Visits) -> _Moments:
    alone, (squares, count) = asked.take(np.s_[:, None]), np.zeros((2, len(asked)))
    centre, variance = model.mean(asked), model.covariance(alone, alone)[:, 0, 0]
    residuals = model.residual(seen)
    seen_error, mean_error = model.mean_error(seen), model.mean_error(asked)
    for old, new in _batches(seen, asked):
        residual, rows = residuals[old.rows] * old.real, new.rows[new.real]
        given, explained = _condition(
            model, seen.take(old.rows), residual, old.real, asked.take(new.rows)
        )
        centre[rows] += given.mean[new.real]
        variance[rows] -= explained[new.real]
        mean_error[rows] -= (given.weights.mT @ seen_error[old.rows])[new.real]
        squares[new.rows] = given.mahalanobis[:, None]
        count[new.rows] = old.real.sum(axis=1, keepdims=True)
    variance = np.maximum(variance, 0) + np.vecdot(mean_error, mean_error)
    return _Moments(centre, variance, squares, count)


def _condition(
    model: GrowthModel, seen: Visits, residual: Floats, real: Bools, asked: Visits
) -> tuple[Conditional, Floats]:
    """The new visits given the earlier ones, and the variance that those explain, (b, k)."""
    within = model.covariance(seen, seen) * (real[:, :, None] & real[:, None, :])
    noise = _discounted_noise(within, residual, real, model.noise_variance(seen), model.noise_df)
    between = model.covariance(seen, asked) * real[:, :, None]
    part = model.predictive_covariance(seen, asked)
    used = between if part is None else part * real[:, :, None]
    given = Conditional.of(within, noise, used, residual)
    return given, given.explained(2 * between - used)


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
    shape = np.frexp(count)[1] * 64 + np.frexp(new.sizes)[1] // 4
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


def find_suspects(model: GrowthModel, visits: Visits) -> Bools:
    """Each child's measurement, if any, that its others contradict under this model."""
    suspect = np.zeros(len(visits), bool)
    for _, rows in visits.children.by_size(_BLOCK):
        suspect[rows] = most_surprising(leave_one_out(model, visits.take(rows)), model.inflation)
    return suspect


def leave_one_out(model: GrowthModel, batch: Visits) -> LeaveOneOut:
    """Each visit of a batch (b, m) given its child's others, with the error of the fitted mean."""
    shape = batch.child.shape
    flat = batch.take(np.ones(shape, bool))
    mean_error = model.mean_error(flat)
    mean_error = mean_error.reshape(*shape, mean_error.shape[1])
    within = model.covariance(batch, batch) + mean_error @ mean_error.mT
    return LeaveOneOut.of(within, model.noise_variance(batch), model.residual(flat).reshape(shape))


def _discounted_noise(
    within: Floats, residual: Floats, real: Bools, scale: Floats | float, df: float
) -> Floats | float:
    """Each measurement's noise variance. Under t noise, EM steps raise it for outlying ones.

    EM would not find a gross error from a start at which every value is believed, so a child's
    oddest value starts as one if noise explains it better than growth does.
    """
    if math.isinf(df):
        return scale
    from_others = LeaveOneOut.of(within, scale, residual)
    error, as_growth = from_others.error, from_others.z**2 * from_others.largest
    as_noise = (df + 1) * np.log1p(error**2 / (df * scale))
    gross = (as_growth > np.maximum(as_noise, df)) & (
        real.sum(axis=1, keepdims=True) >= _FEWEST_TO_JUDGE
    )
    noise: Floats = scale + gross * error**2 / (df + 1)
    for _ in range(_REWEIGHTINGS):
        precision = inverse_plus(within, noise)
        error = noise * np.matvec(precision, residual)
        posterior_variance = noise - noise**2 * diagonal(precision)
        noise = (df * scale + error**2 + posterior_variance) / (df + 1)
    return noise
