"""The mean curve of the functional models, and smoothing that leaves one child out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from auxo.shared.core.arrays import Floats
from auxo.shared.models.axes import RootAgeBasis, root_age
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.products import cross_products, independent_columns, square_root

_GRID_SIZE = 14


@dataclass(frozen=True)
class Smoother:
    """(G + λP)⁻¹ = A diag(d) A' for a grid of λ, from one eigendecomposition."""

    transform: Floats  # A, (p, p)
    shrinkage: Floats  # d, (n_lambda, p)
    smoothing: Floats  # λ, (n_lambda,)

    @classmethod
    def of(cls, gram: Floats, penalty: Floats, least: float) -> Self:
        """λ runs down to `least`, from where the penalty outweighs the data a hundredfold."""
        unit = np.trace(gram) / np.trace(penalty)
        ridge = 1e-12 * np.trace(gram) * np.eye(len(gram))
        rough, transform = scipy.linalg.eigh(unit * penalty, gram + unit * penalty + ridge)
        smoothing = np.geomspace(max(100 * unit, least), least, _GRID_SIZE)
        return cls(transform, 1 / (1 + np.outer(smoothing / unit - 1, rough)), smoothing)

    def solve(self, moments: Floats) -> Floats:
        """The coefficients at each λ, (n_lambda, p)."""
        return (self.shrinkage * (moments @ self.transform)) @ self.transform.T

    def best(self, squares: Floats, scores: Iterable[Floats]) -> int:
        """The λ with the least error when each child in turn is left out; of equals, the largest.

        To first order (the iGCV of Xiao et al.) that is the sum of `squares` + 2 Σ g'(G + λP)⁻¹g,
        where `scores` gives, for each λ, every child's g = X'(y - fit), shaped (n_children, p).
        """
        optimism = [
            np.sum((score @ self.transform) ** 2 @ shrinkage)
            for score, shrinkage in zip(scores, self.shrinkage, strict=True)
        ]
        errors = squares + 2 * np.array(optimism)
        return int(np.argmax(errors <= errors.min() + 1e-7 * abs(errors.min())))


@dataclass(frozen=True)
class MeanDesign:
    """B-splines in root age, then linear terms."""

    basis: RootAgeBasis
    centres: Floats  # (t,) of sex and each covariate
    scales: Floats  # (t, kept): picks and standardises the terms that the data can tell apart

    @classmethod
    def of(cls, visits: Visits, size: int, *, linear_terms: bool) -> Self:
        terms = _terms(visits)
        line = np.column_stack([np.ones(len(visits)), root_age(visits.age_years), terms])
        kept = independent_columns(line.T @ line)[2:] - 2 if linear_terms else np.empty(0, int)
        scales = np.eye(terms.shape[1])[:, kept] / terms[:, kept].std(axis=0)
        return cls(RootAgeBasis.spanning(visits.age_years, size), terms.mean(axis=0), scales)

    def __call__(self, at: Visits) -> Floats:
        linear = (_terms(at) - self.centres) @ self.scales
        return np.hstack([self.basis.design(at.age_years), linear])

    def penalty(self) -> Floats:
        return np.pad(self.basis.penalty(), (0, self.scales.shape[1]))


@dataclass(frozen=True)
class MeanCurve:
    design: MeanDesign
    coefficients: Floats  # (p,)
    error_factor: Floats  # (p, p) F, with FF' the covariance of the coefficients
    smoothing: float

    @classmethod
    def fit(cls, visits: Visits, design: MeanDesign) -> Self:
        """Penalised least squares in which each child weighs the same, with sandwich errors."""
        children, x = visits.children, design(visits)
        weight = 1 / children.sizes[children.index]
        weighted = x * weight[:, None]
        smoother = Smoother.of(weighted.T @ x, design.penalty(), least=1e-3)
        candidates = smoother.solve(visits.value @ weighted)
        errors = visits.value[:, None] - x @ candidates.T
        scores = cross_products(children, errors, weighted).swapaxes(0, 1)
        best = smoother.best(weight @ errors**2, scores)
        influence = smoother.transform * smoother.shrinkage[best] @ smoother.transform.T
        factor = influence @ square_root(scores[best].T @ scores[best])
        return cls(design, candidates[best], factor, float(smoother.smoothing[best]))

    def __call__(self, at: Visits) -> Floats:
        return self.design(at) @ self.coefficients


def _terms(at: Visits) -> Floats:
    return np.column_stack([at.male, at.covariates])
