"""The paper's evidence, on the caller's data: models side by side, F tests, and each cell."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from scipy.special import fdtrc

from auxo.shared.core.arrays import Floats
from auxo.shared.norms.fit import Fit
from auxo.shared.norms.importance import Errors
from auxo.shared.norms.norm import Norm
from auxo.shared.norms.result import (
    NestedModelTest,
    NormAccuracy,
    NormCell,
    NormCoefficient,
    NormModel,
)
from auxo.shared.norms.sample import Layout, Sample

_SHAPIRO_ROWS = (4, 5000)  # the test's p values hold from here to here


def summarise(fit: Fit) -> NormModel:
    terms = fit.sample.terms
    return NormModel(
        terms.label,
        list(terms.strata),
        list(terms.covariates),
        len(fit.sample),
        fit.sample.children,
        _accuracy(fit.unsmoothed, fit.held_out_unsmoothed),
        _accuracy(fit.smoothed, fit.held_out),
    )


def nested_tests(samples: Sequence[Sample]) -> list[NestedModelTest]:
    """Every nested pair among these models and the first one without its covariates."""
    distinct = {sample.terms: sample for sample in [*samples, samples[0].unadjusted]}
    fits = [(sample, Errors.of(sample, sample.sums)) for sample in distinct.values()]
    return [
        _f_test(full.terms.label, large, reduced.terms.label, small)
        for (full, large), (reduced, small) in permutations(fits, 2)
        if reduced.terms.within(full.terms)
        and small.parameters < large.parameters
        and large.mean_square > 0
    ]


def describe_cells(norm: Norm, fit: Fit, plain: Fit) -> list[NormCell]:
    """Every cell that the norm covers. `plain` is the fit without covariates."""
    sample, layout = fit.sample, fit.sample.layout
    design = layout.grid.basis.design(layout.grid.midyears)
    n = np.where(layout.n > 0, layout.n, np.nan)
    columns = {
        "n": layout.n.astype(int),
        "filled": sample.sums.thin(sample.predictors.parameters),
        "rmse": _cell_rmse(sample),
        "unadjusted_rmse": _cell_rmse(plain.sample),
        "smoothed_rmse": np.sqrt(layout.sum(fit.residuals**2) / n),
        "sd": np.exp(fit.curves.log_variance @ design.T / 2),
        "unadjusted_sd": np.exp(plain.curves.log_variance @ design.T / 2),
        "mean_z": layout.sum(fit.z) / n,
        "normality_p": _normality(layout, fit.residuals),
        "unadjusted_normality_p": _normality(layout, plain.residuals),
    }
    names = ["intercept", *(term for variable in norm.covariates for term in variable.terms)]
    raw = np.where(layout.n[..., None] > 0, fit.raw, np.nan).tolist()
    smoothed = (design @ fit.curves.coefficients).tolist()
    return [
        NormCell(
            stratum=norm.strata[s].levels,
            age_years=float(layout.grid.midyears[year]),
            coefficients=[*map(NormCoefficient, names, raw[s][year], smoothed[s][year])],
            **{name: values[s, year].item() for name, values in columns.items()},
        )
        for s, year in np.argwhere(norm.extent.covered)
    ]


def _accuracy(errors: Errors, held_out: Floats) -> NormAccuracy:
    rmse, cv_rmse = errors.mean_square**0.5, float(np.mean(held_out**2)) ** 0.5
    return NormAccuracy(rmse, errors.adjusted_r2, cv_rmse, errors.sse, errors.parameters)


def _f_test(full: str, large: Errors, reduced: str, small: Errors) -> NestedModelTest:
    added, freedom = int(large.parameters - small.parameters), int(large.n - large.parameters)
    f = max(small.sse - large.sse, 0) / added / large.mean_square
    return NestedModelTest(full, reduced, f, added, freedom, float(fdtrc(added, freedom, f)))


def _cell_rmse(sample: Sample) -> Floats:
    sse, parameters = sample.sums.least_squares()
    freedom = sample.sums.n - parameters
    return np.asarray(np.sqrt(sse / np.where(freedom > 0, freedom, np.nan)) * sample.unit[-1])


def _normality(layout: Layout, residuals: Floats) -> Floats:
    """Shapiro-Wilk's p per cell; NaN for too few rows. Of too many, evenly spaced ones count."""
    from scipy.stats import shapiro  # slow to load

    fewest, most = _SHAPIRO_ROWS
    padded = np.full((layout.n.size, min(int(layout.n.max()), most)), np.nan)
    for cell, rows in zip(padded, layout.rows, strict=True):
        values = residuals[rows[:: len(rows) // most + 1]]
        if len(values) >= fewest and (span := np.ptp(values)):
            cell[: len(values)] = values / span
    p_values, tested = np.full(len(padded), np.nan), ~np.isnan(padded[:, 0])
    if tested.any():
        p_values[tested] = shapiro(padded[tested], axis=1, nan_policy="omit").pvalue
    return p_values.reshape(layout.shape)
