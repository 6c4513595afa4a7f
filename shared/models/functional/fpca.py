"""Functional principal components: y = a smooth mean + the child's smooth deviation + noise.

The mean is a P-spline in root age, fitted first. FACE then finds the covariance of its residuals.
Both choose their smoothness by leaving out one child at a time.
"""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Meta

from auxo.shared.core.arrays import Floats
from auxo.shared.models.age_basis import RootAgeBasis, root_age
from auxo.shared.models.blocks import Blockwise, totals
from auxo.shared.models.functional.face import Eigenfunctions, fit_face, smoothing_path
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.products import cross_products, independent_columns, square_root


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


class _MeanRows(NamedTuple):
    """One block of children, and its rows of the mean's design."""

    visits: Visits
    x: Floats

    def normal_equations(self) -> tuple[Floats, Floats]:
        weighted = self.x * self._weight[:, None]
        return weighted.T @ self.x, self.visits.value @ weighted

    def errors(self, candidates: Floats) -> tuple[Floats, Floats]:
        """For each row of coefficients: the squared error, and Σ ss' of the children's scores."""
        errors, weight = self.visits.value[:, None] - self.x @ candidates.T, self._weight
        weighted = self.x * weight[:, None]
        scores = cross_products(self.visits.children, errors, weighted).swapaxes(0, 1)
        return weight @ errors**2, scores.mT @ scores

    @property
    def _weight(self) -> Floats:
        return 1 / self.visits.children.sizes[self.visits.children.index]


@dataclass(frozen=True)
class MeanCurve:
    design: MeanDesign
    coefficients: Floats  # (p,)
    error_factor: Floats  # (p, p) F, with FF' the covariance of the coefficients
    smoothing: float

    @classmethod
    def fit(cls, visits: Visits, design: MeanDesign) -> Self:
        """Penalised least squares in which each child weighs the same, with sandwich errors."""
        blocks = Blockwise(visits, lambda block: _MeanRows(block, design(block)))
        gram, moments = totals(block.normal_equations() for block in blocks)
        path = smoothing_path(gram, design.penalty(), least=1e-3)
        candidates = path.coefficients(moments)
        squares, products = totals(block.errors(candidates) for block in blocks)
        best = path.least_leave_one_child_out(squares, products)
        factor = path.inverse(best) @ square_root(products[best])
        return cls(design, candidates[best], factor, float(path.smoothing[best]))

    def __call__(self, at: Visits) -> Floats:
        return self.design(at) @ self.coefficients


def _terms(at: Visits) -> Floats:
    return np.column_stack([at.male, at.covariates])


@dataclass(frozen=True)
class FpcaOptions:
    """A smooth mean and a smooth covariance, by sparse FACE."""

    mean_basis_size: Annotated[
        int, Meta(ge=4, le=40, description="Cubic B-splines for the mean.")
    ] = 15
    covariance_basis_size: Annotated[
        int, Meta(ge=4, le=20, description="Cubic B-splines along each side of the covariance.")
    ] = 12
    variance_explained: Annotated[
        float, Meta(ge=0.5, le=1, description="The share of variance that the components keep.")
    ] = 1.0


@dataclass(frozen=True)
class Fpca(GrowthModel):
    options: ClassVar[type] = FpcaOptions
    cost: ClassVar[float] = 0.6
    curve: MeanCurve
    components: Eigenfunctions

    @classmethod
    def fit(cls, visits: Visits, options: FpcaOptions) -> Self:
        design = MeanDesign.of(visits, options.mean_basis_size, linear_terms=False)
        curve, components, convergence = fit_in_turn(visits, design, options)
        inflation = components.inflation(len(visits.children))
        return cls(convergence, curve, components, inflation=inflation)

    def parameters(self) -> dict[str, Any]:
        found = self.components
        ages = np.linspace(found.basis.low, found.basis.high, 25)
        return {
            "mean_smoothing": self.curve.smoothing,
            "covariance_smoothing": found.smoothing,
            "noise_sd": np.sqrt(found.noise_variance),
            "variance_inflation": self.inflation,
            "eigenvalues": found.variances,
            "ages_years": ages,
            "eigenfunctions": found.functions(ages).T,
        }

    def mean(self, at: Visits) -> Floats:
        return self.curve(at)

    def mean_error(self, at: Visits) -> Floats:
        return self.curve.design(at) @ self.curve.error_factor

    def covariance(self, left: Visits, right: Visits) -> Floats:
        return self.components.covariance(left, right)

    def noise_variance(self, at: Visits) -> float:
        return self.components.noise_variance


def fit_in_turn(
    visits: Visits, design: MeanDesign, options: FpcaOptions
) -> tuple[MeanCurve, Eigenfunctions, Convergence]:
    """The mean, and then the covariance of what it leaves."""
    curve = MeanCurve.fit(visits, design)
    size, share = options.covariance_basis_size, options.variance_explained
    return curve, *fit_face(visits, curve, size, share)
