"""Fitting the Gaussian process's mean and kernel: penalised REML, by average-information steps.

With K a child's covariance, r its residuals, v = K⁻¹r and K_j the derivative of K in parameter j,
the REML score is ½ tr((vv' - P) K_j) and the average information is ½ (K_j v)' K⁻¹ (K_k v), where
P is K⁻¹ less what estimating the mean uses up (Gilmour, Thompson and Cullis 1995). Each parameter
is a spline coefficient of one curve, so K_j = DG + G'D, with D the diagonal matrix of that spline
and G the derivative of K in the curve's value at the first of its two ages. No K_j is formed.

Two kinds of heavy tail enter as weights. A child's deviations are jointly Student's t, so that an
erratic child counts for less; so is each measurement's noise, so that an outlier does.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.models.age_basis import RootAgeBasis, root_age
from auxo.shared.models.blocks import totals
from auxo.shared.models.gp.kernel import Kernel, KernelPrior
from auxo.shared.models.model import inflation_for
from auxo.shared.models.visits import Visits, is_size
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.newton import diagonal
from auxo.shared.numerics.products import inverse_plus, square_root, stacked
from auxo.shared.numerics.robust import robust_sd
from auxo.shared.numerics.smoothing import schall_update

_SIZE = 30
# What is expected before any data, in spreads (the cohort's typical distance from its mean).
_BENDS = np.array([3.0, 0.2])  # the second derivative in root age, of the curve and of the gap
_SLOPES = np.array([100.0, 3.0])  # the first
_GAP = 2.0  # the gap's average
_SMOOTHING_STEPS = 5

CHILD_DF = 8.0
_MAX_CELLS = 2**15  # in a batch's covariance matrices

SAMPLE_ROWS = 25_000
_FINAL_SWEEPS = 3  # each leaves about a third of the sample's pull on the mean
_MAX_STEPS = 100
_TOLERANCE = 0.05  # the log-likelihood that one more step may promise,
_TOLERANCE_PER_ROW = 2e-5  # and this much more for each row
_DAMPING = 3.0  # of the first step; the nth has an nth of it
_DAMPING_PER_ROW = 2e-4  # or large cohorts would crawl along ridges that change no prediction
_START_STEPS = 5
_LEAST = 0.01  # spread or velocity, where the values do not vary; less for a range under 10


@dataclass(frozen=True)
class MeanBySex:
    """mean = curve(age) + (male - share_male) gap(age), where both are P-splines in root age."""

    basis: RootAgeBasis
    share_male: float
    smoothing: Floats  # (2,) λ of the curve and of the gap
    coefficients: Floats  # (2 size,)
    error_factor: Floats  # (2 size, 2 size) F, with FF' the covariance of the coefficients

    @classmethod
    def unfitted(cls, visits: Visits) -> Self:
        return cls(
            RootAgeBasis.spanning(visits.age_years, _SIZE),
            float(visits.male.mean()),
            smoothing=np.ones(2),
            coefficients=np.zeros(2 * _SIZE),
            error_factor=np.zeros((2 * _SIZE, 2 * _SIZE)),
        )

    def design(self, age_years: Floats, male: Floats) -> Floats:
        """Shape (*age_years.shape, 2 size)."""
        splines = self.basis.design(age_years)
        return np.concatenate([splines, splines * (male - self.share_male)[..., None]], axis=-1)

    def pooled(self, age_years: Floats) -> Floats:
        """The curve of both sexes together."""
        return self.basis.design(age_years) @ self.coefficients[:_SIZE]

    def velocity(self, design: Floats, age_years: Floats) -> Floats:
        """The mean's change per year, lightly smoothed: a spline of the coefficients' slopes."""
        velocity: Floats = design @ self._slopes / (2 * root_age(age_years))
        return velocity

    def refitted(self, gram: Floats, moment: Floats, spread: float) -> Self:
        """Penalised least squares from X'K⁻¹X and X'K⁻¹y.

        Each λ follows Fellner and Schall's update towards REML, with one pseudo-observation of an
        ordinary bend, so that a few fixed ages still determine it.
        """
        bend, slope = self.basis.roughness(2), self.basis.roughness(1)
        vague = np.kron(np.diag(_SLOPES**-2), slope)
        vague[_SIZE:, _SIZE:] += 1 / (_GAP * _SIZE) ** 2
        known = gram + vague / spread**2
        penalties = np.stack([np.kron(np.diag(which), bend) for which in np.eye(2)])
        smoothing = self.smoothing
        for _ in range(_SMOOTHING_STEPS):
            covariance = np.linalg.inv(known + np.tensordot(smoothing, penalties, 1)).astype(float)
            coefficients = covariance @ moment
            traces = np.sum(penalties * covariance, axis=(1, 2))
            bent, usual = penalties @ coefficients @ coefficients, (_BENDS * spread) ** 2
            smoothing = schall_update(smoothing, _SIZE - 2, traces, bent, 1, usual)
        factor = square_root(covariance)
        return replace(self, smoothing=smoothing, coefficients=coefficients, error_factor=factor)

    @cached_property
    def _slopes(self) -> Floats:
        return np.ravel(np.gradient(self.coefficients.reshape(2, -1), self.basis.spacing, axis=1))


class EstimatingEquations(NamedTuple):
    """Over children, each with its weight w."""

    gram: Floats  # w X'K⁻¹X
    moment: Floats  # w X'K⁻¹y
    score: Floats  # in the spline coefficients of the kernel's curves
    information: Floats

    def in_parameters(self, kernel: Kernel) -> tuple[Floats, Floats]:
        """The score and the information in the kernel's flattened `logs`."""
        jacobian = kernel.jacobian()
        return self.score @ jacobian, jacobian.T @ self.information @ jacobian


@dataclass(frozen=True)
class ChildBatch:
    """b children with m visits each."""

    visits: Visits
    mean_design: Floats  # (b, m, p)
    kernel_design: Floats  # (b, m, q)
    noise_ratio: Floats  # (b, m) each noise variance over the usual one

    @classmethod
    def each(cls, visits: Visits, mean: MeanBySex, kernel: Kernel) -> Iterator[Self]:
        for _, rows in visits.children.by_size(_MAX_CELLS):
            batch = visits.take(rows)
            designs = mean.design(batch.age_years, batch.male), kernel.basis.design(batch.age_years)
            yield cls(batch, *designs, np.ones(rows.shape))

    def sweep(self, mean: MeanBySex, kernel: Kernel, noise_df: float) -> EstimatingEquations:
        """The sums at these estimates. Also moves `noise_ratio` on by one EM step."""
        design, value = self.mean_design, self.visits.value
        points = kernel.at(self.kernel_design, mean.velocity(design, self.visits.age_years))
        partials = points.partials(self.noise_ratio)
        precision = inverse_plus(partials[::2].sum(axis=0), kernel.floor)
        residual = value - design @ mean.coefficients
        solved = np.matvec(precision, residual)
        surplus = points.noise_variance * self.noise_ratio * (solved**2 - diagonal(precision))
        self.noise_ratio[:] = (noise_df + self.noise_ratio * (1 + surplus)) / (noise_df + 1)
        df = CHILD_DF + value.shape[1]
        root = np.sqrt(df / (CHILD_DF + np.vecdot(solved, residual)))[:, None]
        solved *= root
        solved_design = precision @ design * root[..., None]
        used_up = solved_design @ mean.error_factor
        by_covariance = solved[:, :, None] * solved[:, None, :] - precision + used_up @ used_up.mT
        weighted = stacked(solved_design * root[..., None]).T
        return EstimatingEquations(
            gram=weighted @ stacked(design),
            moment=weighted @ value.ravel(),
            score=self._score(partials, by_covariance),
            information=self._information(partials, precision, solved, df),
        )

    def _score(self, partials: Floats, by_covariance: Floats) -> Floats:
        by_visit = np.einsum("cbij,bij->cbi", partials, by_covariance).reshape(len(partials), -1)
        return np.ravel(by_visit @ stacked(self.kernel_design))

    def _information(
        self, partials: Floats, precision: Floats, solved: Floats, df: float
    ) -> Floats:
        """The average information, less what each child's own scale would absorb."""
        splines = self.kernel_design
        moves = partials.mT @ (splines * solved[..., None])
        moves += (partials @ solved[..., None]) * splines
        moves = moves.transpose(1, 2, 0, 3).reshape(*solved.shape, -1)  # K_j v, for every j
        absorbed = np.vecmat(solved, moves)
        twice: Floats = stacked(moves).T @ stacked(precision @ moves) - absorbed.T @ absorbed / df
        return twice / 2


@dataclass(frozen=True)
class ProcessEstimate:
    mean: MeanBySex
    kernel: Kernel
    inflation: float
    convergence: Convergence


def estimate(visits: Visits, noise_df: float, *, logged: bool) -> ProcessEstimate:
    """A large cohort's kernel is learned from a sample of its children, and its mean from all."""
    sample = visits.sampled(SAMPLE_ROWS)
    start, spread, velocity = _start(sample, MeanBySex.unfitted(visits))
    kernel = Kernel.expected(visits.age_years, spread, velocity)
    if not logged and is_size(visits.measure):  # expect one coefficient of variation at all ages
        kernel = kernel.following(lambda ages: start.pooled(ages).clip(visits.value.min()))
    found = _maximise(sample, start, kernel, spread, noise_df)
    mean = found.mean
    for _ in range(0 if sample is visits else _FINAL_SWEEPS):
        batches = ChildBatch.each(visits, mean, found.kernel)
        sums = _sweep(batches, mean, found.kernel, noise_df)
        mean = mean.refitted(sums.gram, sums.moment, spread)
    return replace(found, mean=mean)


def _sweep(
    batches: Iterable[ChildBatch], mean: MeanBySex, kernel: Kernel, noise_df: float
) -> EstimatingEquations:
    return EstimatingEquations(*totals(batch.sweep(mean, kernel, noise_df) for batch in batches))


def _start(visits: Visits, mean: MeanBySex) -> tuple[MeanBySex, float, float]:
    """A robust mean that treats rows as independent, the spread about it, and its RMS velocity."""
    design = mean.design(visits.age_years, visits.male)
    residual = visits.value - np.median(visits.value)
    least = _LEAST * min(1, float(np.ptp(visits.value)) / 10)
    for _ in range(_START_STEPS):
        spread = max(robust_sd(residual), least)
        weighted = design.T / (spread**2 + (residual / 3) ** 2)
        mean = mean.refitted(weighted @ design, weighted @ visits.value, spread)
        residual = visits.value - design @ mean.coefficients
    velocity = mean.velocity(design, visits.age_years)
    return mean, spread, max(float(np.sqrt(np.mean(velocity**2))), least)


def _maximise(
    visits: Visits, mean: MeanBySex, kernel: Kernel, spread: float, noise_df: float
) -> ProcessEstimate:
    """Each sweep over the children updates the mean, the kernel, its prior and the weights."""
    batches, prior = list(ChildBatch.each(visits, mean, kernel)), KernelPrior(kernel)
    step, stride, steps, converged = np.zeros(kernel.logs.size), 1.0, 0, False
    while not converged and steps < _MAX_STEPS:
        steps += 1
        sums = _sweep(batches, mean, kernel, noise_df)
        mean = mean.refitted(sums.gram, sums.moment, spread)
        score, information = sums.in_parameters(kernel)
        score, curvature = score + prior.score(kernel), information + prior.precision
        newton = _newton_step(score, curvature, steps, len(visits))
        converged = _check_convergence(score, newton, len(visits))
        step, stride = _limit_step(newton, step, stride)
        kernel = replace(kernel, logs=kernel.logs + step.reshape(kernel.logs.shape))
        prior = prior.adapted(kernel, curvature)
    df = np.trace(np.linalg.solve(curvature, information))
    return ProcessEstimate(
        mean, kernel, inflation_for(float(df), len(visits)), Convergence(converged, steps)
    )


def _newton_step(score: Floats, curvature: Floats, step_number: int, rows: int) -> Floats:
    damping = _DAMPING / step_number + _DAMPING_PER_ROW * rows
    return np.asarray(np.linalg.solve(curvature + damping * np.eye(len(score)), score), float)


def _check_convergence(score: Floats, newton: Floats, rows: int) -> bool:
    """Whether the step promises less log-likelihood than the tolerance."""
    return bool(score @ newton / 2 < _TOLERANCE + _TOLERANCE_PER_ROW * rows)


def _limit_step(newton: Floats, last_step: Floats, stride: float) -> tuple[Floats, float]:
    """The step to take, and its share of Newton's, which halves whenever the search turns back."""
    stride = stride / 2 if newton @ last_step < 0 else min(1, 1.5 * stride)
    return stride * newton / max(1, np.abs(newton).max()), stride
