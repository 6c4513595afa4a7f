"""The REML likelihood of a random intercept and slope with CAR(1) errors, and its maximum.

One difference whitens CAR(1) errors: (row - φ row before) / √(1 - φ²), with φ = rho^gap. The
derivative in the decay is a forward difference, so the last digits of a fit depend on the order of
the sums here.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.models.blocks import Blockwise, totals
from auxo.shared.models.reml import SPREAD_BOUNDS, MarginalSums, RemlProfile, search
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.products import CrossProducts, invert_small, stacked

_FLAT = 1.5  # log(decay times the usual gap), at which neighbouring errors correlate 0.01
_PILOT_ROWS = 50_000
_STEP = 1e-6  # in log decay, for its derivative


class Car1Rows(NamedTuple):
    """One block of children. Z is [1, age in months], and W is [X y]."""

    cross_products: CrossProducts
    columns: Floats  # (2 + q, n) [Z W]', as whitening runs fastest along the rows of the data
    gap_months: Floats  # (n,) since the child's last visit; infinite at its first

    def whitened(self, factor: Floats, decay: float) -> "WhitenedSums":
        lost = -np.expm1(-decay * self.gap_months)  # 1 - φ
        innovation = lost * (2 - lost)
        columns = self.columns.copy()
        columns[:, 1:] += self.columns[:, :-1] * (lost[1:] - 1)
        columns /= np.sqrt(innovation)
        white = columns.T.copy()
        products = self.cross_products(columns[:2].T, white)
        zz, zw, ww = products[..., :2].copy(), products[..., 2:].copy(), (white.T @ white)[2:, 2:]
        inner, log_determinants = invert_small(_congruent(factor.T, zz) + np.eye(2))
        posterior = _congruent(factor, inner)
        gram = ww - stacked(zw).T @ stacked(posterior @ zw)
        marginal = MarginalSums(gram, log_determinants.sum(), ww[-1, -1])
        return WhitenedSums(zz, zw, posterior, marginal, np.log(innovation).sum())


@dataclass(frozen=True)
class WhitenedSums:
    """One block's sums at one L and decay."""

    zz: Floats  # (n_children, 2, 2)
    zw: Floats  # (n_children, 2, q)
    posterior: Floats  # (n_children, 2, 2): the covariance of b given y and β, over s²
    marginal: MarginalSums
    log_determinant: float  # of R

    def gradient(self, sensitivity: Floats) -> Floats:
        """These children's part of the deviance's derivative by LL', (2, 2)."""
        zvz = self.zz - self.zz @ self.posterior @ self.zz
        zvw = self.zw - self.zz @ (self.posterior @ self.zw)
        return np.asarray(zvz.sum(0) - (zvw @ sensitivity @ zvw.mT).sum(0))


@dataclass(frozen=True)
class Car1Estimate:
    factor: Floats  # (2, 2) L, with s²LL' the covariance of the intercept and the slope per month
    decay_per_month: float
    profile: RemlProfile
    convergence: Convergence

    @property
    def singular(self) -> bool:
        """Whether intercept and slope have a correlation of ±1."""
        scale = np.prod(np.linalg.norm(self.factor, axis=1))
        return bool(abs(np.linalg.det(self.factor)) <= 0.1 * scale)


@dataclass(frozen=True)
class Car1Likelihood:
    """For accuracy, y has its least-squares fit taken out."""

    visits: Visits
    blocks: Blockwise[Car1Rows]
    least_squares: Floats  # (p,)

    @classmethod
    def of(cls, visits: Visits, design: Callable[[Visits], Floats]) -> Self:
        designs = ((design(block), block.value) for block in visits.blocks)
        effects = np.linalg.solve(*totals((x.T @ x, y @ x) for x, y in designs)).astype(float)

        def rows(block: Visits) -> Car1Rows:
            months, x = 12 * block.age_years, design(block)
            table = np.vstack([np.ones_like(months), months, x.T, block.value - x @ effects])
            return Car1Rows(
                CrossProducts(block.children, 2), np.ascontiguousarray(table), _gaps_months(block)
            )

        return cls(visits, Blockwise(visits, rows), effects)

    def maximise(self) -> Car1Estimate:
        """A singular fit gives way to a random slope alone, if that costs under 2 in deviance."""
        months = 12 * self.visits.age_years
        mean, sd = months.mean(), months.std()
        standardised = np.array([[1, -mean / sd], [0, 1 / sd]])
        lower_triangle = np.eye(4)[[0, 2, 3]].reshape(3, 2, 2)
        full = self._search(standardised @ lower_triangle, [1.2, 0, 0.6])
        if not full.singular:
            return full
        slope = self._search(lower_triangle[2:] / sd, [0.6])
        return slope if slope.profile.deviance < full.profile.deviance + 2 else full

    def _search(self, patterns: Floats, start: list[float]) -> Car1Estimate:
        """L = Σ sinh(parameter) pattern: free to reach 0, and on a log scale when large."""
        found, best, convergence = self._descend(patterns, start)
        return Car1Estimate(_factor(patterns, found), float(np.exp(found[-1])), best, convergence)

    def _descend(
        self, patterns: Floats, start: list[float]
    ) -> tuple[Floats, RemlProfile, Convergence]:
        """A large cohort's search starts from the estimate of a sample, which saves most steps.

        Where the errors are all but independent the deviance is flat in the decay, so a long early
        step can strand the search there. It then starts again, with the L that it found.
        """
        gaps = _gaps_months(self.visits)
        usual = -np.log(np.median(gaps[np.isfinite(gaps)]))
        bounds = [SPREAD_BOUNDS] * len(start) + [(usual - 12, usual + 6)]
        descend = partial(
            search, partial(self.profile, patterns), bounds, len(self.visits.children)
        )
        if len(self.visits) > 4 * _PILOT_ROWS:
            sample = self.visits.sampled(_PILOT_ROWS)
            pilot = replace(self, visits=sample, blocks=Blockwise(sample, self.blocks.summarise))
            with suppress(np.linalg.LinAlgError, FloatingPointError):  # it lacks a rare term
                return descend(pilot._descend(patterns, start)[0].tolist())
        found = descend([*start, usual - 0.5])
        return descend([*found[0][:-1], usual - 0.5]) if found[0][-1] > usual + _FLAT else found

    def profile(self, patterns: Floats, parameters: Floats) -> tuple[RemlProfile, Floats]:
        """And the gradient of its deviance."""
        factor, decay = _factor(patterns, parameters), np.exp(parameters[-1])
        sums, moved = [], []
        for block in self.blocks:
            sums.append(block.whitened(factor, decay))
            later = block.whitened(factor, decay * np.exp(_STEP))
            moved.append((*later.marginal, later.log_determinant))
        best = self._profiled([(*each.marginal, each.log_determinant) for each in sums])
        by_covariance = np.sum([each.gradient(best.sensitivity) for each in sums], axis=0)
        by_pattern = np.tensordot(patterns, 2 * by_covariance @ factor)
        by_decay = (self._profiled(moved).deviance - best.deviance) / _STEP
        return best, np.append(by_pattern * np.cosh(parameters[:-1]), by_decay)

    def _profiled(self, blocks: Iterable[Sequence[Any]]) -> RemlProfile:
        """From each block's `MarginalSums`, followed by its log|R|."""
        *sums, log_determinant = totals(blocks)
        best = RemlProfile.of(MarginalSums(*sums), len(self.visits) - len(self.least_squares))
        return replace(best, deviance=best.deviance + log_determinant)


def _congruent(factor: Floats, matrices: Floats) -> Floats:
    """L M L' for each M, in two large products and not two small ones for each."""
    half = (stacked(matrices.mT) @ factor.T).reshape(matrices.shape).mT
    return (stacked(half) @ factor.T).reshape(matrices.shape)


def _factor(patterns: Floats, parameters: Floats) -> Floats:
    return np.tensordot(np.sinh(parameters[:-1]), patterns, 1)


def _gaps_months(visits: Visits) -> Floats:
    gaps = np.diff(12 * visits.age_years, prepend=0)
    gaps[visits.children.starts] = np.inf
    return gaps
