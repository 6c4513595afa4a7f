"""Functional concurrent regression, Leroux, Xiao, Crainiceanu and Checkley (2018).

y = a smooth mean + sex + covariates + the child's smooth deviation + noise. The fixed part is first
fitted as if rows were independent, and FACE finds the eigenfunctions of its residuals. Then all is
refitted by REML, with those eigenfunctions as random effects.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Meta

from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice
from auxo.shared.models.blocks import Blockwise, totals
from auxo.shared.models.functional.face import Eigenfunctions
from auxo.shared.models.functional.fpca import Fpca, FpcaOptions, MeanCurve, MeanDesign, fit_in_turn
from auxo.shared.models.reml import SPREAD_BOUNDS, MarginalSums, RemlProfile, named_effects, search
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.newton import diagonal
from auxo.shared.numerics.products import cross_products, invert_small, stacked


@dataclass(frozen=True)
class FcrOptions(FpcaOptions):
    """As `fpca`, with sex and covariates in the mean, and a joint refit by REML."""

    covariates: Annotated[
        list[str], Meta(max_length=10, description="Columns that shift the mean, beside sex.")
    ] = field(default_factory=list)


@dataclass(frozen=True)
class Fcr(Fpca):
    options: ClassVar[type] = FcrOptions
    cost: ClassVar[float] = 1.4
    terms: list[str]  # `male`, then the covariates

    @classmethod
    def fit(cls, visits: Visits, options: FpcaOptions) -> Self:
        design = MeanDesign.of(visits, options.mean_basis_size, linear_terms=True)
        curve, components, start = fit_in_turn(visits, design, options)
        joint = JointLikelihood.of(visits, design, components)
        smoothing = curve.smoothing * visits.children.sizes.mean()  # per row, not per child
        found, best, convergence = joint.maximise(components, smoothing)
        coefficients = best.fixed_effects.copy()
        coefficients[: design.basis.size] += visits.value.mean()
        components = replace(
            components,
            variances=np.sinh(found[:-1]) ** 2 * best.variance,
            noise_variance=best.variance,
            scores_per_child=joint.scores_per_child(found),
        )
        return cls(
            Convergence.of_all([start, convergence]),
            MeanCurve(design, coefficients, best.effects_factor(), float(np.exp(found[-1]))),
            components,
            ["male", *visits.covariate_names],
            inflation=components.inflation(len(visits.children)),
        )

    def parameters(self) -> dict[str, Any]:
        curve, linear = self.curve, np.s_[self.curve.design.basis.size :]
        effects = curve.design.scales @ curve.coefficients[linear]
        factor = curve.design.scales @ curve.error_factor[linear]
        return named_effects(self.terms, effects, factor) | super().parameters()

    def notices(self) -> list[Notice]:
        kept = self.curve.design.scales.sum(axis=1)
        return [
            Notice("covariate_dropped", f"`{name}` is constant, or repeats the terms before it.")
            for name, used in zip(self.terms[1:], kept[1:], strict=True)
            if not used
        ]


class ChildSums(NamedTuple):
    """Cross-products of Z, the k eigenfunctions, and W = [X y], for one block of children."""

    zz: Floats  # (n_children, k, k)
    zw: Floats  # (n_children, k, q)
    ww: Floats  # (q, q) over all their rows

    def marginal(self, spreads: Floats) -> tuple[Floats, float, float, Floats, Floats]:
        """The `MarginalSums` at these SDs over the noise SD, and the slopes of the first two."""
        both = np.outer(spreads, spreads)
        inner, log_determinants = invert_small(self.zz * both + np.eye(len(spreads)))
        shrunk = (inner * both) @ self.zw
        each = shrunk.swapaxes(0, 1)
        divisors = np.where(spreads, spreads, 1)  # at zero, both slopes are zero
        gram = self.ww - stacked(self.zw).T @ stacked(shrunk)
        gram_slopes = -2 * (each.mT @ each) / divisors[:, None, None] ** 3
        log_slopes = 2 * (1 - diagonal(inner)).sum(axis=0) / divisors
        return gram, log_determinants.sum(), self.ww[-1, -1], gram_slopes, log_slopes


@dataclass(frozen=True)
class JointLikelihood:
    """The parameters are arcsinh(SD / noise SD) for each component, and the mean's log λ."""

    visits: Visits
    blocks: Blockwise[ChildSums]
    penalty: Floats
    rank: int  # of the penalty

    @classmethod
    def of(cls, visits: Visits, design: MeanDesign, components: Eigenfunctions) -> Self:
        centre = visits.value.mean()

        def sums(block: Visits) -> ChildSums:
            z = components.functions(block.age_years)
            w = np.column_stack([design(block), block.value - centre])
            zz, zw = (cross_products(block.children, z, each) for each in (z, w))
            return ChildSums(zz, zw, w.T @ w)

        return cls(visits, Blockwise(visits, sums), design.penalty(), design.basis.size - 2)

    def maximise(
        self, start: Eigenfunctions, smoothing: float
    ) -> tuple[Floats, RemlProfile, Convergence]:
        ratios = np.maximum(start.variances / start.noise_variance, 0.1)
        children, log_smoothing = len(self.visits.children), np.log(smoothing)
        return search(
            self.profile,
            [SPREAD_BOUNDS] * len(ratios) + [(log_smoothing - 15, log_smoothing + 15)],
            children,
            [*np.arcsinh(np.sqrt(ratios)), log_smoothing],
            units=np.append(np.full(len(ratios), 0.6), np.sqrt(2 * children / self.rank)),
        )

    def scores_per_child(self, parameters: Floats) -> float:
        """The mean over children of tr(Z'Z C), with C the covariance of b given y, over s²."""
        spreads = np.sinh(parameters[:-1])
        return float(self._sums(spreads)[-1] @ spreads) / 2 / len(self.visits.children)

    def profile(self, parameters: Floats) -> tuple[RemlProfile, Floats]:
        """And the gradient of its deviance."""
        *sums, gram_slopes, log_slopes = self._sums(np.sinh(parameters[:-1]))
        penalty = np.exp(parameters[-1]) * self.penalty
        df = len(self.visits) - len(penalty) + self.rank
        best = RemlProfile.of(MarginalSums(*sums), df, penalty)
        sensitivity = best.sensitivity
        by_spread = log_slopes + (gram_slopes * sensitivity).sum(axis=(1, 2))
        by_smoothing = np.vdot(sensitivity[:-1, :-1], penalty) - self.rank
        gradient = np.append(by_spread * np.cosh(parameters[:-1]), by_smoothing)
        return replace(best, deviance=best.deviance - self.rank * parameters[-1]), gradient

    def _sums(self, spreads: Floats) -> Sequence[Any]:
        return totals(block.marginal(spreads) for block in self.blocks)
