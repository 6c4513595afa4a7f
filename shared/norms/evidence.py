"""The paper's evidence on the caller's data: models side by side, F tests, cells and builds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from auxo.shared.cohort.variables import EncodedColumn
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.notices import Reasons
from auxo.shared.norms.age_cells import CellLayout, NormSample, Predictors
from auxo.shared.norms.ms2 import NormFit, SumsOfSquares, ordered_covariates
from auxo.shared.norms.norm import Norm
from auxo.shared.norms.result import (
    NestedModelTest,
    NormAccuracy,
    NormBuild,
    NormCell,
    NormCoefficient,
    NormModel,
)

_SHAPIRO_ROWS = (4, 5000)  # the test's p values hold from here to here

_FEWEST_TO_SPLIT = 9


def summarise(fit: NormFit) -> NormModel:
    terms, covariates = fit.sample.terms, fit.sample.predictors.covariates
    names = [term for column in covariates for term in column.variable.terms]
    return NormModel(
        terms.label,
        list(terms.strata),
        list(terms.covariates),
        len(fit.sample),
        fit.sample.children,
        _accuracy(fit.unsmoothed, fit.held_out_unsmoothed),
        _accuracy(fit.smoothed, fit.held_out),
        curved=[names[term] for term in (fit.bends.curvature.terms if fit.bends else ())],
    )


def nested_tests(samples: Sequence[NormSample]) -> list[NestedModelTest]:
    """Every nested pair among these models and the first one without its covariates."""
    distinct = {sample.terms: sample for sample in [*samples, samples[0].unadjusted]}
    fits = [(sample, SumsOfSquares.of(sample, sample.sums)) for sample in distinct.values()]
    return [
        _f_test(full.terms.label, large, reduced.terms.label, small)
        for (full, large), (reduced, small) in permutations(fits, 2)
        if reduced.terms.within(full.terms)
        and small.parameters < large.parameters
        and large.scale > 0
    ]


def describe_cells(norm: Norm, fit: NormFit, plain: NormFit, z: Floats) -> list[NormCell]:
    """Every cell that the norm covers. `plain` has no covariates, and `z` scores the sample."""
    sample, layout = fit.sample, fit.sample.layout
    design = layout.grid.basis.design(layout.grid.midyears)
    n = np.where(layout.n > 0, layout.n, np.nan)
    columns = {
        "n": layout.n.astype(int),
        "filled": sample.sums.thin(sample.predictors.parameters),
        "rmse": _cell_rmse(sample),
        "unadjusted_rmse": _cell_rmse(plain.sample),
        "smoothed_rmse": np.sqrt(layout.sum(fit.residuals**2) / n),
        "sd": norm.adjusted.usual_sd(design),
        "unadjusted_sd": norm.unadjusted.usual_sd(design),
        "mean_z": layout.sum(z) / n,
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


def _accuracy(errors: SumsOfSquares, held_out: Floats) -> NormAccuracy:
    rmse, cv_rmse = errors.scale**0.5, float(np.mean(held_out**2)) ** 0.5
    return NormAccuracy(rmse, errors.adjusted_r2, cv_rmse, errors.ssr, errors.parameters)


def _f_test(full: str, large: SumsOfSquares, reduced: str, small: SumsOfSquares) -> NestedModelTest:
    from statsmodels.regression.linear_model import RegressionResults  # slow to load

    small = replace(small, ssr=max(small.ssr, large.ssr))
    f, p_value, added = map(float, RegressionResults.compare_f_test(large, small))
    return NestedModelTest(full, reduced, f, int(added), int(large.df_resid), p_value)


def _cell_rmse(sample: NormSample) -> Floats:
    sse, parameters = sample.sums.least_squares()
    freedom = sample.sums.n - parameters
    return np.asarray(np.sqrt(sse / np.where(freedom > 0, freedom, np.nan)) * sample.unit[-1])


def _normality(layout: CellLayout, residuals: Floats) -> Floats:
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


def describe_builds(norm: Norm, builds: Predictors) -> list[NormBuild]:
    """Each build must have a value for every predictor."""
    found = norm.expect(builds, Reasons.none(len(builds)))
    own, plain = found.adjusted, found.unadjusted
    numbers = np.array([own.mean, own.sd, plain.mean, plain.sd, own.value(-2), own.value(2)])
    why = found.reasons.columns()
    return [
        NormBuild(
            {values.variable.name: str(values.at(row)) for values in builds.strata},
            float(builds.age_years[row]),
            {values.variable.name: values.at(row) for values in builds.covariates},
            mean,
            sd,
            plain_mean,
            plain_sd,
            flags=[flag for flag, raised in found.flags.items() if raised[row]],
            reason=why["reason"][row].as_py(),
            message=why["message"][row].as_py(),
            lower=lower,
            upper=upper,
        )
        for row, (mean, sd, plain_mean, plain_sd, lower, upper) in enumerate(numbers.T.tolist())
    ]


def typical_builds(sample: NormSample) -> Predictors:
    """In each stratum's middle year of age, the median build of each third of the children.

    The thirds are by the most important covariate. Without covariates there is one build.
    """
    layout, given = sample.layout, sample.predictors
    leading = sample.term_indices(ordered_covariates(sample))[:1]
    totals = layout.n.cumsum(1)
    middle = (totals < totals[:, -1:] / 2).sum(1)
    groups, ages = [], []
    for stratum, year in enumerate(middle):
        thirds = _thirds(layout.rows[stratum * layout.grid.years + year], given.design[leading])
        groups += thirds
        ages += [layout.grid.midyears[year]] * len(thirds)
    strata = [_medians(values, groups) for values in given.strata]
    return Predictors(np.array(ages), strata, [_medians(v, groups) for v in given.covariates])


def _thirds(rows: Ints, leading: Floats) -> list[Ints]:
    if not len(leading) or len(rows) < _FEWEST_TO_SPLIT:
        return [rows]
    return np.array_split(rows[np.argsort(leading[0, rows], kind="stable")], 3)


def _medians(found: EncodedColumn, groups: list[Ints]) -> EncodedColumn:
    """Of categories, the commonest."""

    def typical(values: Floats) -> float:
        if found.variable.levels is None:
            return float(np.median(values))
        return float(np.bincount(values.astype(np.int64)).argmax())

    values = np.array([typical(found.values[rows]) for rows in groups])
    return EncodedColumn(found.variable, values, Reasons.none(len(groups)))
