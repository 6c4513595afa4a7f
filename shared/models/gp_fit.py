"""Fitting the Gaussian process: penalised REML by average-information steps.

With K a child's covariance, r its residuals, α = K⁻¹r and K_j the derivative of K in parameter j,
the score is ½ tr((αα' - P) K_j) and the average information is ½ (K_j α)' K⁻¹ (K_k α), where P is
K⁻¹ less what estimating the mean uses up (Gilmour, Thompson and Cullis 1995). Every parameter is
a spline coefficient of one curve, so K_j = D G + G'D, with D the diagonal matrix of that spline
and G the derivative of K in the curve's value at the first of its two ages. No K_j is formed.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.models.gp_kernel import Kernel
from auxo.shared.models.gp_mean import MeanCurves
from auxo.shared.models.model import Convergence
from auxo.shared.models.visits import Visits

_MAX_STEPS = 100
_MAX_CELLS = 2**15  # in a batch's covariance matrices, which then stay in the processor's cache
_TOLERANCE = 0.05  # the log-likelihood that one more step may promise,
_TOLERANCE_PER_ROW = 2e-5  # and as much again for each row
_DAMPING = 0.3
_JITTER = 1e-4  # the least noise variance, in squared spreads
_SD_PER_MAD = 1.4826


@dataclass(frozen=True)
class Estimate:
    """`optimism` is how much larger squared errors are for new visits than for the fitted ones."""

    mean: MeanCurves
    kernel: Kernel
    optimism: float
    convergence: Convergence


@dataclass(frozen=True)
class _Batch:
    """b children with m visits each."""

    visits: Visits
    mean_design: Floats  # (b, m, p)
    kernel_design: Floats  # (b, m, q)
    doubt: Floats  # (b, m) each noise variance over the usual one; every sweep updates it

    @classmethod
    def of(cls, visits: Visits, mean: MeanCurves, kernel: Kernel) -> Self:
        designs = mean.design(visits), kernel.basis.design(visits.age_years)
        return cls(visits, *designs, np.ones_like(visits.value))


class _Sums(NamedTuple):
    gram: Floats  # X'K⁻¹X
    moment: Floats  # X'K⁻¹y
    score: Floats  # in the spline coefficients of the kernel's curves
    information: Floats


def estimate(visits: Visits, noise_df: float) -> Estimate:
    """Each sweep over the children updates the kernel, the mean and the doubt of each value."""
    mean, spread, velocity = _start(visits)
    kernel = expected = Kernel.expected(visits.age_years, spread, velocity)
    prior = kernel.prior_precision()
    groups = visits.children.by_size(_MAX_CELLS)
    batches = [_Batch.of(visits.take(rows), mean, kernel) for _, rows in groups]
    tolerance = _TOLERANCE + _TOLERANCE_PER_ROW * len(visits)
    step, stride = np.zeros(len(prior)), 1.0
    for steps in range(1, _MAX_STEPS + 1):
        parts = (_sweep(batch, mean, kernel, noise_df, _JITTER * spread**2) for batch in batches)
        sums = _Sums(*map(sum, zip(*parts, strict=True)))
        mean = mean.refitted(sums.gram, sums.moment, spread)
        jacobian = kernel.jacobian()
        score = sums.score @ jacobian - prior @ (kernel.logs - expected.logs).ravel()
        information = jacobian.T @ sums.information @ jacobian
        newton = np.linalg.solve(
            information + prior + (_DAMPING + 3 * (steps < 5)) * np.eye(len(prior)), score
        )
        converged = score @ newton / 2 < tolerance
        stride = stride / 2 if newton @ step < 0 else min(1, stride * 1.5)
        step = stride * newton / max(1, np.abs(newton).max())
        kernel = replace(kernel, logs=kernel.logs + step.reshape(kernel.logs.shape))
        if converged:
            break
    df = np.trace(np.linalg.solve(information + prior, information))
    return Estimate(
        mean, kernel, float(1 + 2 * df / len(visits)), Convergence(bool(converged), steps)
    )


def _start(visits: Visits) -> tuple[MeanCurves, float, float]:
    spread = float(visits.value.std()) + 1e-3
    mean = MeanCurves.unfitted(visits, spread)
    design = mean.design(visits)
    weights = np.ones(len(visits))
    for _ in range(3):
        weighted = design.T * (weights / spread**2)
        mean = mean.refitted(weighted @ design, weighted @ visits.value, spread)
        residual = visits.value - design @ mean.coefficients
        spread = _SD_PER_MAD * float(np.median(np.abs(residual))) + 1e-3
        weights = 1 / (1 + (residual / spread / 3) ** 2)
    velocity = mean.velocity(design, visits.age_years)
    return mean, spread, float(np.sqrt(np.mean(velocity**2))) + 1e-3


def _sweep(batch: _Batch, mean: MeanCurves, kernel: Kernel, df: float, jitter: float) -> _Sums:
    design, splines, value = batch.mean_design, batch.kernel_design, batch.visits.value
    points = kernel.at(splines, mean.velocity(design, batch.visits.age_years))
    noise = points.noise_variance * batch.doubt
    identity = np.eye(value.shape[1])
    partials = [matrix for term in points.terms(points) for matrix in term]
    partials.append(noise[:, None] * identity)
    precision = np.linalg.inv(sum(partials[::2]) + jitter * identity)
    alpha = np.matvec(precision, value - design @ mean.coefficients)
    weighted = precision @ design
    projection = precision - weighted @ mean.covariance @ weighted.mT
    surprise = alpha[:, :, None] * alpha[:, None, :] - projection
    stacked = np.stack(partials, axis=1)
    score = np.einsum("bcij,bij->cbi", stacked, surprise).reshape(len(partials), -1) @ _rows(
        splines
    )
    moves = stacked.mT @ (splines * alpha[..., None])[:, None]
    moves += np.matvec(stacked, alpha[:, None])[..., None] * splines[:, None]
    moves = moves.transpose(0, 2, 1, 3).reshape(*value.shape, -1)
    squared_error = noise + noise**2 * np.einsum("bii->bi", surprise)
    batch.doubt[:] = 1 + (squared_error / points.noise_variance - 1) / (df + 1)
    return _Sums(
        _rows(weighted).T @ _rows(design),
        _rows(weighted).T @ value.ravel(),
        score.ravel(),
        _rows(moves).T @ _rows(precision @ moves) / 2,
    )


def _rows(batch: Floats) -> Floats:
    return batch.reshape(-1, batch.shape[-1])
