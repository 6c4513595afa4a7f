"""From the selected rows to a norm: what is refused, the fit, and the caveats on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from auxo.shared.cohort.read import read_rows
from auxo.shared.cohort.variables import EncodedColumn, Variable, first_reasons
from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Notice
from auxo.shared.norms.age_cells import FOLDS, ROWS_PER_PARAMETER, NormSample, Predictors
from auxo.shared.norms.age_smoothing import BLOCK_ROWS
from auxo.shared.norms.evidence import (
    describe_builds,
    describe_cells,
    nested_tests,
    summarise,
    typical_builds,
)
from auxo.shared.norms.extent import NormCounts, NormExtent
from auxo.shared.norms.ms2 import NormFit, fit_ms2, importance
from auxo.shared.norms.norm import MAX_BIAS, Norm, NormCurves, NormStratum
from auxo.shared.norms.options import NormOptions, Terms
from auxo.shared.norms.result import NormCell, NormResult, stratum_label
from auxo.shared.norms.selection import NormSelection
from auxo.shared.norms.shape import fit_shape
from auxo.shared.numerics.convergence import Convergence

_MAX_TERMS = 40
_COLLINEAR, _NEARLY_COLLINEAR = 1e-9, 0.02  # of a covariate's variance within cells
_LEAST_RANGE = 1e-100  # of an outcome, whose squares would else round to zero
_FEW_CHILDREN = 100
_FEW_CODES = 7
_EXTREME_Z = 5
_NOTABLE_BIAS = 0.3
_TAIL_Z, _TAIL_SHARE = 2, 0.0228
_MOST_TIED = 0.3  # the share of rows with one value; rounding to a whole SD gives 0.38


def check_norm(samples: NormSelection, options: NormOptions, limits: Limits) -> None:
    """Raise InputError for all that can be known to be wrong without fitting."""
    own, compared = samples.own, samples.compared
    for sample in _distinct([own, *compared]).values():
        _require_fittable(sample, options.outcome, limits)
    if options.builds:
        _given_builds(options, own)


def fit_norm(samples: NormSelection, options: NormOptions) -> NormResult:
    """For options that `check_norm` has passed."""
    own, compared = samples.own, samples.compared
    fits = {
        key: fit_ms2(sample, options)
        for key, sample in _distinct([*compared, own.unadjusted, own]).items()
    }
    fit, plain = fits[own.key], fits[own.unadjusted.key]
    unadjusted, second = _shaped(plain, plain, options)
    adjusted, first = (unadjusted, second) if fit is plain else _shaped(fit, plain, options)
    norm = _norm(samples.outcome, fit, plain, adjusted, unadjusted)
    z = _own_scores(adjusted, fit, plain)
    cells = describe_cells(norm, fit, plain, z)
    builds = _given_builds(options, own) if options.builds else typical_builds(own)
    convergence = Convergence.of_all([first, second])
    return NormResult(
        outcome=options.outcome,
        n=len(own),
        children=own.children,
        models=[summarise(fits[sample.key]) for sample in compared],
        importance=importance(own),
        tests=nested_tests(compared),
        cells=cells,
        builds=describe_builds(norm, builds),
        excluded=samples.observations.excluded(),
        fitted=norm,
        convergence=convergence,
        notices=[
            *_on_rows(samples),
            *convergence.notices,
            *_caveats(norm, fit, cells),
            *_on_tails(z, own, options),
        ],
    )


def _distinct(samples: Sequence[NormSample]) -> dict[tuple[Terms, int], NormSample]:
    return {sample.key: sample for sample in samples}


def _shaped(fit: NormFit, plain: NormFit, options: NormOptions) -> tuple[NormCurves, Convergence]:
    """The fit's curves, with the shape of its residuals if that is wanted.

    Where many rows share one value, the likelihood of a smooth shape has no maximum.
    """
    if not options.skewed or _is_tied(fit.sample):
        return fit.curves, fit.convergence
    build = (plain.residuals - fit.residuals) / plain.moments[1]
    shape, search = fit_shape(fit.sample, fit.held_out / fit.moments[1], build)
    searches = [fit.convergence, search] if shape else [fit.convergence]
    return replace(fit.curves, shape=shape), Convergence.of_all(searches)


def _is_tied(sample: NormSample) -> bool:
    values = sample.outcome[:: 1 + len(sample) // BLOCK_ROWS]
    return bool(np.unique_counts(values).counts.max() > _MOST_TIED * len(values))


def _own_scores(curves: NormCurves, fit: NormFit, plain: NormFit) -> Floats:
    """The z-scores of the rows that were fitted, a block at a time to bound the memory."""
    sample, layout, z = fit.sample, fit.sample.layout, np.empty(len(fit.sample))
    for rows in (np.s_[start : start + BLOCK_ROWS] for start in range(0, len(z), BLOCK_ROWS)):
        where = layout.grid, layout.stratum[rows], sample.predictors.age_years[rows]
        expected = curves.distribution(*where, fit.moments[:, rows], plain.moments[:, rows])
        z[rows] = expected.z(sample.outcome[rows])
    return z


def _norm(
    outcome: Variable, fit: NormFit, plain: NormFit, adjusted: NormCurves, unadjusted: NormCurves
) -> Norm:
    sample, layout = fit.sample, fit.sample.layout
    sizes = layout.n.sum(1).astype(int).tolist(), layout.children(sample.child).tolist()
    return Norm(
        outcome,
        *_variables(sample),
        [*map(NormStratum, layout.keys.tolist(), sample.strata, *sizes)],
        sample.children,
        layout.grid,
        adjusted,
        unadjusted,
        NormExtent.of(sample),
        np.array([fit.bias, plain.bias]),
        NormCounts.of(sample),
    )


def _variables(sample: NormSample) -> tuple[list[Variable], list[Variable]]:
    given = sample.predictors
    return [one.variable for one in given.strata], [one.variable for one in given.covariates]


def _given_builds(options: NormOptions, sample: NormSample) -> Predictors:
    try:
        rows = read_rows(options.builds)
        builds = Predictors.read(rows, *_variables(sample))
    except InputError as error:
        raise InputError(error.code, f"`builds`: {error}", option="builds") from error
    reasons = first_reasons(rows.reasons, builds.variables)
    for row in np.flatnonzero(~reasons.ok):
        why, option = reasons.known[reasons.index[row]], f"builds.{row}"
        raise InputError(why.code, f"`{option}`: {why.message}", option=option)
    return builds


def _on_rows(samples: NormSelection) -> list[Notice]:
    rows, used = len(samples.observations.cohort), len(samples.own)
    notices, common = [], len(samples.compared[0])
    if used < rows:
        message = f"{rows - used:,} of {rows:,} rows were left out."
        notices.append(Notice("rows_excluded", f"{message} Each is listed with its reason."))
    if common < used:
        message = f"The norm has {used:,} rows. Models are compared on the {common:,}"
        notices.append(Notice("fewer_rows_compared", f"{message} of them that all can use."))
    return notices


def _require_fittable(sample: NormSample, outcome: str, limits: Limits) -> None:
    terms = sum(len(values.variable.terms) for values in sample.predictors.covariates)
    if terms > _MAX_TERMS:
        message = f"The covariates and their levels make {terms} terms; the most is {_MAX_TERMS}."
        raise InputError("too_many_terms", message, option="covariates")
    per_cell = (FOLDS + 1) * ((terms + 3) ** 2 + sample.layout.grid.years)
    numbers = sample.layout.n.size * per_cell + len(sample) * (terms + 9)  # as measured
    limits.check("max_job_memory_bytes", 8 * 6 * numbers, "bytes needed to fit this norm")
    if np.ptp(sample.outcome) < _LEAST_RANGE:
        raise InputError("constant_outcome", f"`{outcome}` never varies.", column=outcome)
    for name in _redundant(sample, _COLLINEAR):
        message = (
            f"In the model {sample.terms.label}, `{name}` is constant or follows from the"
            " variables before it, so its effect cannot be told apart. Leave it out."
        )
        raise InputError("collinear_covariates", message, column=name)


def _caveats(norm: Norm, fit: NormFit, cells: Sequence[NormCell]) -> list[Notice]:
    return [
        *(notice for values in fit.sample.predictors.covariates for notice in _on_coding(values)),
        *_on_design(fit.sample),
        *_on_sizes(norm, cells),
        *_on_spread(fit),
        *_on_fit(norm, fit, cells),
    ]


def _redundant(sample: NormSample, least_share: float) -> Iterator[str]:
    """Covariates that keep under this share of their variance, given cells and earlier ones."""
    scatter = sample.sums.scatter.sum((0, 1))[:-1, :-1]
    floor = _COLLINEAR * sample.sums.products.sum((0, 1)).diagonal()[2:-1]
    least = np.maximum(least_share * scatter.diagonal(), floor)
    for variable in (column.variable for column in sample.predictors.covariates):
        name, adds = variable.name, not variable.parameters  # its other levels were too rare
        for term in sample.term_indices([name]):
            if scatter[term, term] > least[term]:
                scatter = scatter - np.outer(scatter[term], scatter[term]) / scatter[term, term]
                adds = True
        if not adds:
            yield name


def _on_coding(found: EncodedColumn) -> Iterator[Notice]:
    name, levels = found.variable.name, found.variable.levels
    if levels is not None:
        yield Notice("categorical", f"`{name}` was read as categories: {', '.join(levels)}.")
    elif 1 < np.ptp(found.values) < _FEW_CODES and not (found.values % 1).any():
        message = f"`{name}` was read as a number. If it holds codes, declare it categorical."
        yield Notice("codes_as_numbers", message)


def _on_design(sample: NormSample) -> Iterator[Notice]:
    for name in _redundant(sample, _NEARLY_COLLINEAR):
        message = f"`{name}` nearly follows from the other covariates. Scores hold, but the slopes"
        yield Notice("nearly_collinear", f"{message} cannot be read one by one.")
    if sample.children < len(sample):
        message = (
            "Some children have several rows, which flatters the F tests and the fitted error."
        )
        yield Notice("repeated_measures", f"{message} The cross-validated error allows for that.")
    if not (sample.predictors.age_years % 1).any():
        message = "All ages are whole years and were taken as exact. If they are ages at the last"
        yield Notice("whole_year_ages", f"{message} birthday, read them as completed years.")


def _on_sizes(norm: Norm, cells: Sequence[NormCell]) -> Iterator[Notice]:
    if filled := [cell for cell in cells if cell.filled]:
        message = f"{len(filled)} of {len(cells)} cells have under {ROWS_PER_PARAMETER} rows per"
        message += f" parameter, and were filled from neighbouring ages: {_listed(filled)}."
        yield Notice("cells_filled", message)
    if small := [stratum_label(s.levels) for s in norm.strata if s.children < _FEW_CHILDREN]:
        message = f"Scores are less certain in strata of under {_FEW_CHILDREN} children"
        yield Notice("small_strata", f"{message}: {'; '.join(small)}.")


def _on_spread(fit: NormFit) -> Iterator[Notice]:
    if fit.unsmoothed.adjusted_r2 > 1 - _COLLINEAR or fit.smoothed.adjusted_r2 > 1 - _COLLINEAR:
        message = "The outcome follows exactly from the other variables, so its z-scores mean"
        yield Notice("exact_fit", f"{message} nothing. Is a covariate a copy of it?")


def _on_fit(norm: Norm, fit: NormFit, cells: Sequence[NormCell]) -> Iterator[Notice]:
    if (fit.bias > _NOTABLE_BIAS).any():
        biased = list(compress(cells, fit.bias[norm.extent.covered] > _NOTABLE_BIAS))
        yield Notice(
            "poor_fit",
            f"The curves miss the cohort's own children by over {_NOTABLE_BIAS} SD at:"
            f" {_listed(biased)}. Where they miss by over {MAX_BIAS} SD, no z-score is given."
            " Try less smoothing, or leave out infants, who grow too fast for yearly cells.",
        )


def _on_tails(z: Floats, sample: NormSample, options: NormOptions) -> Iterator[Notice]:
    """From the cohort's own scores."""
    if extreme := int((np.abs(z) > _EXTREME_Z).sum()):
        message = f"Rows with a z-score beyond ±{_EXTREME_Z} were kept: {extreme:,}."
        yield Notice("extreme_rows", f"{message} Score the cohort against this norm to find them.")
    reach = _TAIL_Z * z.std()  # a cohort's own scores are a little too close to zero
    low, high = np.mean(z < -reach), np.mean(z > reach)
    chance = np.sqrt(_TAIL_SHARE / sample.children)
    miss = max(abs(low - _TAIL_SHARE), abs(high - _TAIL_SHARE))
    if miss > max(_TAIL_SHARE / 2, 3 * chance) or _is_tied(sample):
        message = f"{low:.1%} of the cohort lie 2 SDs low and {high:.1%} 2 SDs high, where 2.3% are"
        if options.skewed:
            advice = "No smooth distribution fits: do many rows share a value, or two groups mix?"
            yield Notice("irregular_outcome", f"{message} expected. {advice}")
        else:
            yield Notice("not_normal", f"{message} expected. The default norm allows for skewness.")


def _listed(cells: Sequence[NormCell], most: int = 6) -> str:
    names = [f"{stratum_label(cell.stratum)} aged {int(cell.age_years)}" for cell in cells[:most]]
    return "; ".join(names) + (f"; and {len(cells) - most} more" if len(cells) > most else "")
