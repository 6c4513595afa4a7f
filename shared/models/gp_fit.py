"""Fitting the Gaussian process: penalised REML, by average-information steps."""

from dataclasses import dataclass, replace

import numpy as np

from auxo.shared.models.gp_kernel import Kernel
from auxo.shared.models.gp_mean import MeanCurves
from auxo.shared.models.gp_prior import KernelPrior
from auxo.shared.models.gp_sums import Batch, Sums
from auxo.shared.models.model import Convergence
from auxo.shared.models.visits import Visits

_MAX_STEPS = 100
_MAX_CELLS = 2**14  # in a batch's covariance matrices, which then stay in the processor's cache
_TOLERANCE = 0.05  # the log-likelihood that one more step may promise,
_TOLERANCE_PER_ROW = 2e-5  # and this much more for each row
_DAMPING = 3.0  # of the first step; the nth has an nth of it
_START_ROWS = 20_000
_START_STEPS = 5
_SD_PER_MAD = 1.4826
_LEAST = 0.01  # spread or velocity, where the values do not vary


@dataclass(frozen=True)
class Estimate:
    """`inflation` turns the fitted scales, which discount erratic children and flatter the visits
    that they were fitted to, into variances for new visits."""

    mean: MeanCurves
    kernel: Kernel
    inflation: float
    convergence: Convergence


def estimate(visits: Visits, noise_df: float) -> Estimate:
    """Each sweep over the children updates the mean, the kernel and the weights together."""
    mean, spread, velocity = _start(visits)
    kernel = Kernel.expected(visits.age_years, spread, velocity)
    prior = KernelPrior(kernel)
    groups = visits.children.by_size(_MAX_CELLS)
    batches = [Batch.of(visits.take(rows), mean, kernel) for _, rows in groups]
    tolerance = _TOLERANCE + _TOLERANCE_PER_ROW * len(visits)
    step, stride, steps, converged = np.zeros(kernel.logs.size), 1.0, 0, False
    while not converged and steps < _MAX_STEPS:
        steps += 1
        sums = Sums.total(batch.sweep(mean, kernel, noise_df) for batch in batches)
        mean = mean.refitted(sums.gram, sums.moment, spread)
        jacobian = kernel.jacobian()
        score = sums.score @ jacobian + prior.score(kernel)
        information = jacobian.T @ sums.information @ jacobian
        curvature = information + prior.precision
        newton = np.linalg.solve(curvature + _DAMPING / steps * np.eye(len(step)), score)
        converged = bool(score @ newton / 2 < tolerance)
        stride = stride / 2 if newton @ step < 0 else min(1, 1.5 * stride)  # less after a U-turn
        step = stride * newton / max(1, np.abs(newton).max())
        kernel = replace(kernel, logs=kernel.logs + step.reshape(kernel.logs.shape))
        prior = prior.adapted(kernel, curvature)
    df = np.trace(np.linalg.solve(curvature, information))
    inflation = (1 + 2 * df / len(visits)) * sums.squares / sums.weighted_squares
    return Estimate(mean, kernel, float(inflation), Convergence(converged, steps))


def _start(visits: Visits) -> tuple[MeanCurves, float, float]:
    """A robust mean that ignores who is who, the spread about it, and its typical velocity."""
    sample = visits.take(np.random.default_rng(0).permutation(len(visits))[:_START_ROWS])
    mean = MeanCurves.unfitted(visits)
    design = mean.design(sample.age_years, sample.male)
    residual = sample.value - np.median(sample.value)
    for _ in range(_START_STEPS):
        spread = max(_SD_PER_MAD * float(np.median(np.abs(residual))), _LEAST)
        weighted = design.T / (spread**2 + (residual / 3) ** 2)
        mean = mean.refitted(weighted @ design, weighted @ sample.value, spread)
        residual = sample.value - design @ mean.coefficients
    velocity = mean.velocity(design, sample.age_years)
    return mean, spread, max(float(np.sqrt(np.mean(velocity**2))), _LEAST)
