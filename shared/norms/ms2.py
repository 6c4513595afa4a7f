"""The nine steps of MS² (Wainer and Thissen), on all rows and on each fold's complement at once.

Each cell gets its own regression. The covariates are put in order of importance, their slopes are
smoothed along age, and then the intercepts are fitted again and smoothed in turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.norms.age_cells import FOLDS, CellLayout, CellSums, NormSample
from auxo.shared.norms.age_smoothing import smooth_log_variance, smooth_slopes
from auxo.shared.norms.curvature import CurvatureFit, fit_curvature
from auxo.shared.norms.norm import NormCurves
from auxo.shared.norms.options import NormOptions
from auxo.shared.norms.result import VariableImportance
from auxo.shared.numerics.convergence import Convergence

_ALL_ROWS = FOLDS  # the fit that comes after those that each leave one fold out
_LEAST_SD = 1e-6  # of the outcome's range, so that an exact fit still has a variance
_BEYOND_CHANCE = 4  # standard errors


@dataclass(frozen=True)
class SumsOfSquares:
    """A fit's sum of squared errors, beside the outcome's about its mean.

    `ssr` and `df_resid` are named as in statsmodels, whose F test reads them.
    """

    n: int
    parameters: float
    ssr: float
    sst: float

    @classmethod
    def of(cls, sample: NormSample, sums: CellSums) -> Self:
        """For least squares in each cell of `sums`."""
        sse, parameters = sums.least_squares()
        squares = sample.unit[-1] ** 2
        sst = sums.products[..., -1, -1].sum()  # the outcome is measured from its mean
        return cls(
            len(sample), float(parameters.sum()), float(sse.sum() * squares), float(sst * squares)
        )

    @property
    def df_resid(self) -> float:
        return self.n - self.parameters

    @property
    def scale(self) -> float:
        """The mean square error; NaN if the fit has a parameter for every row."""
        return float(self.ssr / self.df_resid) if self.df_resid > 0 else np.nan

    @property
    def adjusted_r2(self) -> float:
        return float(1 - self.scale / (self.sst / (self.n - 1)))


def importance(sample: NormSample) -> list[VariableImportance]:
    """The paper's table 1: age, and then whichever variable raises adjusted R² most, in turn."""
    terms = sample.terms

    @cache
    def cell_sums(strata: frozenset[str]) -> CellSums:
        kept = [values for values in sample.predictors.strata if values.variable.name in strata]
        coarser = replace(sample.predictors, strata=kept)
        layout = CellLayout.of(coarser.stratum_key, coarser.age_years)
        return CellSums.of(sample.table, layout.cell, layout.shape)

    def adjusted_r2(names: Sequence[str]) -> float:
        sums = cell_sums(frozenset(names).intersection(terms.strata))
        return SumsOfSquares.of(sample, sums.keeping(sample.term_indices(names))).adjusted_r2

    order = _forward([*terms.strata, *terms.covariates], adjusted_r2)
    shares = [adjusted_r2(order[:count]) for count in range(len(order) + 1)]
    gains = np.diff(shares, prepend=0).tolist()
    return [*map(VariableImportance, ["age", *order], shares, gains)]


def ordered_covariates(sample: NormSample) -> list[str]:
    """Step 3 of MS²: the covariates, most important first, given age and all the strata."""

    def adjusted_r2(names: Sequence[str]) -> float:
        return SumsOfSquares.of(sample, sample.sums.keeping(sample.term_indices(names))).adjusted_r2

    return _forward(sample.terms.covariates, adjusted_r2)


def _forward(names: Sequence[str], merit: Callable[[Sequence[str]], float]) -> list[str]:
    """Forward selection. Ties go by name, so the order in the request does not matter."""
    chosen: list[str] = []
    left = sorted(names)
    while len(left) > 1:
        merits = np.nan_to_num([merit([*chosen, name]) for name in left], nan=-np.inf)
        chosen.append(left.pop(int(np.argmax(merits.round(10)))))
    return chosen + left


@dataclass(frozen=True)
class SmoothedCoefficients:
    """Intercepts, at `centre`, and slopes in the sample's units, for each of FOLDS + 1 fits."""

    centre: Floats  # (strata, p)
    raw: Floats  # (fits, strata, years, 1 + p)
    splines: Floats  # (fits, strata, basis size, 1 + p)
    spline_df: float  # of one curve per stratum, fitted on all rows


@dataclass(frozen=True)
class NormFit:
    """One model on one sample, in the outcome's and the covariates' own units."""

    sample: NormSample
    centre: Floats  # (strata, p)
    raw: Floats  # (strata, years, 1 + p) each cell's own intercept and slopes
    splines: Floats  # (strata, basis size, 1 + p)
    parameters: float  # effective, after smoothing
    residuals: Floats  # (n,)
    held_out: Floats  # (n,) each row's error in the fit that left out its fold
    held_out_unsmoothed: Floats
    bends: CurvatureFit | None = None

    @cached_property
    def unsmoothed(self) -> SumsOfSquares:
        return SumsOfSquares.of(self.sample, self.sample.sums)

    @property
    def smoothed(self) -> SumsOfSquares:
        sse = float(self.residuals @ self.residuals)
        return replace(self.unsmoothed, parameters=self.parameters, ssr=sse)

    @cached_property
    def _log_variance(self) -> tuple[Floats, Convergence]:
        """From the held-out errors, so that it includes the error of the fitted mean."""
        sample, layout = self.sample, self.sample.layout
        squares = layout.sum((self.held_out / sample.unit[-1]) ** 2 + _LEAST_SD**2)
        return smooth_log_variance(squares, layout.n, sample.sums.means[..., 0], layout.grid)

    @property
    def convergence(self) -> Convergence:
        searches = [self.bends.convergence] if self.bends else []
        return Convergence.of_all([self._log_variance[1], *searches])

    @cached_property
    def curves(self) -> NormCurves:
        log_variance = self._log_variance[0] + 2 * np.log(self.sample.unit[-1])
        curvature = self.bends.curvature if self.bends else None
        return NormCurves(self.centre, self.splines, log_variance, curvature)

    @cached_property
    def moments(self) -> Floats:
        """Each row's expected outcome and SD, (2, n)."""
        layout, age_years = self.sample.layout, self.sample.predictors.age_years
        splines = self.curves.log_variance[..., None]
        (log_variance,) = layout.grid.evaluate(splines, layout.stratum, age_years)
        return np.array([self.sample.outcome - self.residuals, np.exp(log_variance / 2)])

    @cached_property
    def bias(self) -> Floats:
        """Per cell, the largest mean residual of a quarter of its year in SDs, if beyond chance."""
        layout = self.sample.layout
        quarter = layout.cell * 4 + (self.sample.predictors.age_years % 1 * 4).astype(np.int64)
        n = np.maximum(np.bincount(quarter, minlength=4 * layout.n.size), 1)
        mean = np.abs(np.bincount(quarter, self.residuals / self.moments[1], len(n))) / n
        real = np.where(mean * np.sqrt(n) > _BEYOND_CHANCE, mean, 0)
        return np.asarray(real.reshape(*layout.shape, 4).max(-1))


def fit_ms2(sample: NormSample, options: NormOptions) -> NormFit:
    """The paper's fit; or, if they lower the held-out error, that of what the bends leave."""
    straight = _nine_steps(sample, options)
    if not options.curved or not (bends := fit_curvature(sample)):
        return straight
    layout, given = sample.layout, sample.predictors
    bent = bends.curvature.at(layout.grid, layout.stratum, given.age_years, given.design)
    rest = _nine_steps(replace(sample, outcome=sample.outcome - bent), options)
    held_out = rest.held_out + bends.optimism
    if held_out @ held_out >= straight.held_out @ straight.held_out:
        return straight
    return replace(
        straight,
        splines=rest.splines,
        parameters=rest.parameters + bends.df,
        residuals=rest.residuals,
        held_out=held_out,
        bends=bends,
    )


def _nine_steps(sample: NormSample, options: NormOptions) -> NormFit:
    solution = _solve(sample, options.smoothing, options.centre)
    return NormFit(
        sample,
        sample.origin[:-1] + solution.centre * sample.unit[:-1],
        _in_own_units(sample, solution.raw[_ALL_ROWS]),
        _in_own_units(sample, solution.splines[_ALL_ROWS]),
        solution.spline_df * sample.predictors.parameters,
        *_residuals(sample, solution),
    )


def _solve(sample: NormSample, smoothing: float, centred: bool) -> SmoothedCoefficients:
    whole, grid = sample.sums.products, sample.layout.grid
    order = sample.term_indices(ordered_covariates(sample))
    sums = CellSums(np.concatenate([whole - sample.fold_sums.products, [whole]]))
    centre = _centre(sample, centred)
    ages, outcomes = sums.means[..., 0], sums.means[..., -1]
    offsets = sums.means[..., 1:-1] - centre[:, None]

    raw_slopes = sums.slopes(sample.predictors.parameters)
    slopes = smooth_slopes(raw_slopes[..., order], grid, smoothing)[..., np.argsort(order)]

    design = grid.basis.design(ages)
    refitted = outcomes - np.vecdot(design @ slopes, offsets)
    smoother = grid.smoother(ages, _relative_sizes(sums.n), smoothing)
    intercepts = smoother @ refitted[..., None]

    bridged = (grid.basis.design(grid.midyears) @ intercepts)[..., 0]
    raw_intercepts = np.where(sums.n > 0, outcomes - np.vecdot(raw_slopes, offsets), bridged)
    return SmoothedCoefficients(
        centre,
        np.concatenate([raw_intercepts[..., None], raw_slopes], axis=-1),
        np.concatenate([intercepts, slopes], axis=-1),
        spline_df=float(np.sum(design[_ALL_ROWS] * smoother[_ALL_ROWS].mT)),
    )


def _centre(sample: NormSample, centred: bool) -> Floats:
    """Where the intercepts are taken: each stratum's mean, or else each covariate's own zero."""
    means = CellSums(sample.sums.products.sum(1)).means[:, 1:-1]
    return means if centred else np.zeros_like(means) - (sample.origin / sample.unit)[:-1]


def _relative_sizes(n: Floats) -> Floats:
    """Weights that are all 1 in a balanced cohort. A fold may take all of a tiny stratum."""
    n = n + (n.sum(-1, keepdims=True) == 0)
    return np.asarray(n * (n > 0).sum(-1, keepdims=True) / n.sum(-1, keepdims=True))


def _residuals(sample: NormSample, solution: SmoothedCoefficients) -> tuple[Floats, Floats, Floats]:
    """Each row's error: as fitted, held out, and held out without smoothing."""
    layout, age_years = sample.layout, sample.predictors.age_years
    strata, years = layout.shape
    offsets = sample.table[2:-1] - solution.centre.T[:, layout.stratum]

    def errors(coefficients: Floats) -> Floats:
        expected = coefficients[0] + (coefficients[1:] * offsets).sum(0)
        return np.asarray((sample.table[-1] - expected) * sample.unit[-1])

    raw = solution.raw.reshape(-1, solution.raw.shape[-1]).T
    grid, splines = layout.grid, solution.splines
    return (
        errors(grid.evaluate(splines[_ALL_ROWS], layout.stratum, age_years)),
        errors(grid.evaluate(splines, sample.fold * strata + layout.stratum, age_years)),
        errors(raw[:, sample.fold * strata * years + layout.cell]),
    )


def _in_own_units(sample: NormSample, coefficients: Floats) -> Floats:
    converted = coefficients * sample.unit[-1] / np.append(1, sample.unit[:-1])
    converted[..., 0] += sample.origin[-1]
    return np.asarray(converted)
