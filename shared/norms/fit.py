"""The nine steps of MS² (Wainer and Thissen), on all rows and on each fold's complement at once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.norms.importance import Errors, ordered_covariates
from auxo.shared.norms.norm import NormCurves
from auxo.shared.norms.regression import CellSums
from auxo.shared.norms.sample import FOLDS, Sample
from auxo.shared.norms.smoothing import smooth_log_variance, smooth_slopes

_ALL_ROWS = FOLDS  # the fit that comes after those that each leave one fold out
_LEAST_SD = 1e-6  # of the outcome's range, so that an exact fit still has a variance
_BEYOND_CHANCE = 4  # standard errors


@dataclass(frozen=True)
class Solution:
    """Intercepts, at `centre`, and slopes in the sample's units, for each of FOLDS + 1 fits."""

    centre: Floats  # (strata, p)
    raw: Floats  # (fits, strata, years, 1 + p)
    splines: Floats  # (fits, strata, basis size, 1 + p)
    spline_df: float  # of one curve per stratum, fitted on all rows


@dataclass(frozen=True)
class Fit:
    """One model on one sample. All but `solution` is in the outcome's and covariates' own units."""

    sample: Sample
    solution: Solution
    residuals: Floats  # (n,)
    held_out: Floats  # (n,) each row's error in the fit that left out its fold
    held_out_unsmoothed: Floats

    @property
    def raw(self) -> Floats:
        """Each cell's own intercept and slopes, (strata, years, 1 + p)."""
        return _in_own_units(self.sample, self.solution.raw[_ALL_ROWS])

    @cached_property
    def unsmoothed(self) -> Errors:
        return Errors.of(self.sample, self.sample.sums)

    @property
    def smoothed(self) -> Errors:
        parameters = self.solution.spline_df * self.sample.predictors.parameters
        sse = float(self.residuals @ self.residuals)
        return replace(self.unsmoothed, parameters=parameters, sse=sse)

    @cached_property
    def curves(self) -> NormCurves:
        sample, layout, unit = self.sample, self.sample.layout, self.sample.unit[-1]
        squares = layout.sum((self.held_out / unit) ** 2 + _LEAST_SD**2)
        variance = smooth_log_variance(squares, layout.n, sample.sums.means[..., 0], layout.grid)
        return NormCurves(
            centre=sample.origin[:-1] + self.solution.centre * sample.unit[:-1],
            coefficients=_in_own_units(sample, self.solution.splines[_ALL_ROWS]),
            log_variance=variance + 2 * np.log(unit),
        )

    @cached_property
    def z(self) -> Floats:
        layout, splines = self.sample.layout, self.curves.log_variance[..., None]
        log_variance = layout.grid.evaluate(
            splines, layout.stratum, self.sample.predictors.age_years
        )
        return np.asarray(self.residuals / np.exp(log_variance[0] / 2))

    @cached_property
    def bias(self) -> Floats:
        """Per cell, the largest |mean z| in a quarter of its year, if that is beyond chance."""
        layout = self.sample.layout
        quarter = layout.cell * 4 + (self.sample.predictors.age_years % 1 * 4).astype(np.int64)
        n = np.maximum(np.bincount(quarter, minlength=4 * layout.n.size), 1)
        mean = np.abs(np.bincount(quarter, self.z, len(n))) / n
        real = np.where(mean * np.sqrt(n) > _BEYOND_CHANCE, mean, 0)
        return np.asarray(real.reshape(*layout.shape, 4).max(-1))


def fit_model(sample: Sample, smoothing: float, centre: bool) -> Fit:
    solution = _solve(sample, smoothing, centre)
    return Fit(sample, solution, *_residuals(sample, solution))


def _solve(sample: Sample, smoothing: float, centred: bool) -> Solution:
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
    return Solution(
        centre,
        np.concatenate([raw_intercepts[..., None], raw_slopes], axis=-1),
        np.concatenate([intercepts, slopes], axis=-1),
        spline_df=float(np.sum(design[_ALL_ROWS] * smoother[_ALL_ROWS].mT)),
    )


def _centre(sample: Sample, centred: bool) -> Floats:
    """Where the intercepts are taken: each stratum's mean, or else each covariate's own zero."""
    means = CellSums(sample.sums.products.sum(1)).means[:, 1:-1]
    return means if centred else np.zeros_like(means) - (sample.origin / sample.unit)[:-1]


def _relative_sizes(n: Floats) -> Floats:
    """Weights that are all 1 in a balanced cohort. A fold may take all of a tiny stratum."""
    n = n + (n.sum(-1, keepdims=True) == 0)
    return np.asarray(n * (n > 0).sum(-1, keepdims=True) / n.sum(-1, keepdims=True))


def _residuals(sample: Sample, solution: Solution) -> tuple[Floats, Floats, Floats]:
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


def _in_own_units(sample: Sample, coefficients: Floats) -> Floats:
    converted = coefficients * sample.unit[-1] / np.append(1, sample.unit[:-1])
    converted[..., 0] += sample.origin[-1]
    return np.asarray(converted)
