"""The LMSz procedure from end to end: score, drop outliers, fit and choose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from auxo.shared.charts.baseline_scores import BaselineScores, drift, is_outlier
from auxo.shared.charts.bayes.scale import Scale
from auxo.shared.charts.extent import REPEATS_IGNORED, extents
from auxo.shared.charts.grouping import OUTLIER, ChartBatch
from auxo.shared.charts.lmsz import candidates as terms
from auxo.shared.charts.lmsz.candidates import FAULTS
from auxo.shared.charts.lmsz.deviance import VisitCorrelation
from auxo.shared.charts.lmsz.maximum_likelihood import Candidates, Criterion, fit_candidates
from auxo.shared.charts.lmsz.z_curves import LmszCurves, centiles_with_limits
from auxo.shared.charts.options import ChartOptions
from auxo.shared.charts.results import (
    Chart,
    ChartCandidate,
    ChartCoefficient,
    ChartModel,
    ChartPiece,
)
from auxo.shared.charts.summary import Finding, Medians
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.notices import Notice
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.references.table import LmsReference

# Beyond these, sampling error is no thicker than the line that is drawn.
_MOST_COMPARED_ROWS, _MOST_COMPARED_CHILDREN = 50_000, 2_500
_BLOCK_ROWS = 16_384
_DECIMALS = 4
_CODES = np.array([*(fault.code for fault in FAULTS), None])  # ADMISSIBLE is the last
_MESSAGES = np.array([*(fault.message for fault in FAULTS), None])
_PARAMETERS: list[tuple[Literal["mean", "log_sd"], int, int]] = [
    ("mean", terms.SD_TERMS, terms.MEAN_TERMS),
    ("log_sd", 0, terms.SD_TERMS),
]  # with the place of the first term, and the number of terms


def fit_lmsz_charts(batch: ChartBatch, baseline: LmsReference, options: ChartOptions) -> ChartPiece:
    batch, scores, skips = select_scores(batch, baseline, options.outlier_z)
    excluded = batch.excluded()
    skipped = [batch.skipped(chart, reason, excluded[chart]) for chart, reason in skips.items()]
    if not len(scores.z):
        return ChartPiece(skipped=skipped)
    numbers = scores.chart[scores.charts.starts].tolist()
    candidates = fit_candidates(scores, options)
    keys = list(map(batch.grouping.key, numbers))
    curves, z = chosen_curves(scores, candidates, options.penalty, keys)
    ignored = batch.repeats_ignored(options)
    models = list(chosen_models(scores, candidates, options.penalty))
    findings = _findings(baseline, curves, models)
    details = zip(numbers, curves, models, _listings(candidates), findings, strict=True)
    charts = {
        number: Chart(
            one.group, one.measure, sum(one.n), one.all_children, one.youngest_years,
            one.oldest_years, excluded[number], _notices(one, model, number in ignored),
            model, listing,
            differs_from_baseline=found.differs, summary=found.summary, precision=found.precision,
        )
        for number, one, model, listing, found in details
    }  # fmt: skip
    points = batch.points(scores.age_years, scores.z, z)
    return ChartPiece(charts, skipped, lmsz=curves, points=[points])


def _findings(
    baseline: LmsReference, curves: list[LmszCurves], models: list[ChartModel]
) -> list[Finding]:
    found: dict[int, Finding] = {}
    for measure in {one.measure for one in curves}:
        places = [at for at, one in enumerate(curves) if one.measure == measure]
        scale, own = Scale.of(baseline, measure), [curves[at] for at in places]
        medians = Medians.within(scale, own, partial(_medians, baseline, own))
        differs = [(models[at].mean, models[at].sd) != ("0", "0") for at in places]
        spread = np.exp([one.coefficients[0] + one.coefficients[2] / 2 for one in own])  # mid-age
        found.update(zip(places, medians.findings(differs, spread), strict=True))
    return [found[at] for at in range(len(curves))]


def _medians(
    baseline: LmsReference, curves: list[LmszCurves], chart: Ints, male: Floats, age_years: Floats
) -> tuple[Floats, Floats, Floats]:
    """The median, and the width of its band in baseline z and, by the slope there, in its unit."""
    z, lower, upper = centiles_with_limits(curves, chart, male, age_years, np.zeros(len(chart)))
    lms = baseline.lms(curves[0].measure, male, age_years)
    median, width = lms.value(z), upper - lower
    return median, width, width * median * lms.cv * (median / lms.median) ** -lms.power


def _notices(curves: LmszCurves, model: ChartModel, repeats_ignored: bool) -> list[Notice]:
    unsettled = model.convergence.notices if model.convergence else []
    return [*curves.caveats(), *[REPEATS_IGNORED] * repeats_ignored, *unsettled]


def select_scores(
    batch: ChartBatch, baseline: LmsReference, outlier_z: float
) -> tuple[ChartBatch, BaselineScores, dict[int, Notice]]:
    """The observations that are fitted, their baseline z, and why any chart is skipped."""
    scores, reasons = batch.scored(baseline)
    outlying = np.zeros(len(scores.z), bool)
    outlying[reasons.ok] = is_outlier(scores.take(reasons.ok), outlier_z)
    reasons, skips = batch.too_small(scores, reasons.add(outlying, OUTLIER))
    return batch.without_any(reasons), scores.take(reasons.ok), skips


def lmsz_for_comparison(
    batch: ChartBatch, baseline: LmsReference, options: ChartOptions
) -> list[LmszCurves]:
    """The LMSz curves that are drawn beside LMS ones. A huge chart gives every k-th child."""
    found = batch.observations
    rows, children = np.bincount(found.series), np.bincount(found.series[found.children.starts])
    stride = 1 + np.maximum(rows // _MOST_COMPARED_ROWS, children // _MOST_COMPARED_CHILDREN)
    child = found.children.index - (np.cumsum(children) - children)[found.series]
    thinned = replace(batch, observations=found.take(child % stride[found.series] == 0))
    _, scores, _ = select_scores(thinned, baseline, options.outlier_z)
    if not len(scores.z):
        return []
    keys = list(map(batch.grouping.key, scores.chart[scores.charts.starts].tolist()))
    return chosen_curves(scores, fit_candidates(scores, options), options.penalty, keys)[0]


def chosen_curves(
    scores: BaselineScores,
    candidates: Candidates,
    criterion: Criterion,
    keys: Sequence[tuple[str | None, str]],
) -> tuple[list[LmszCurves], Floats]:
    """The chart of each group and measure in `keys`, and each row's z on its chart."""
    chosen = candidates.coefficients[candidates.best(criterion)]
    averaged, covariance = candidates.averaged()
    z = np.empty(len(scores.z))
    for start in range(0, len(z), _BLOCK_ROWS):
        at = slice(start, start + _BLOCK_ROWS)
        design = terms.design_and_z(scores, chosen.shape[1] > terms.LINEAR_TERMS, at)[:-1]
        mean, sd = terms.mean_and_sd(chosen[scores.charts.index[at]], design)
        z[at] = (scores.z[at] - mean) / sd
    columns = (drift(scores, z), chosen, averaged, covariance[:, *np.triu_indices(chosen.shape[1])])
    fields = zip(keys, *extents(scores, z), *(column.tolist() for column in columns), strict=True)
    return [LmszCurves(*key, *rest) for key, *rest in fields], z


def chosen_models(
    scores: BaselineScores, candidates: Candidates, criterion: Criterion
) -> Iterator[ChartModel]:
    best, straight = candidates.best(criterion), slice(terms.LINEAR_TERMS)
    to_years = _to_years(scores)
    estimates = np.matvec(to_years, candidates.coefficients[best][:, straight])
    variances = np.vecdot(to_years @ candidates.covariance[best][:, straight, straight], to_years)
    df, deviance = _cells(candidates.df[best]), _cells(candidates.deviance[best])
    for chart, candidate in enumerate(best[1]):
        parameters = candidates.correlation[chart, candidate]
        mean, sd = terms.CANDIDATES[candidate]
        yield ChartModel(
            mean,
            sd,
            df[chart],
            deviance[chart],
            _coefficients(candidate, estimates[chart].tolist(), variances[chart].tolist()),
            None if np.isnan(parameters[0]) else VisitCorrelation.of(parameters),
            Convergence(
                bool(candidates.settled[chart, candidate]), int(candidates.steps[chart, candidate])
            ),
        )


def _listings(candidates: Candidates) -> Iterator[list[ChartCandidate]]:
    means, sds = zip(*terms.CANDIDATES, strict=True)
    numbers = (candidates.df, candidates.deviance, candidates.score("aic"), candidates.score("bic"))
    texts = (_CODES[candidates.fault].tolist(), _MESSAGES[candidates.fault].tolist())
    for columns in zip(*map(_cells, numbers), *texts, strict=True):
        yield list(map(ChartCandidate, means, sds, *columns))


def _cells(values: Floats) -> list[Any]:
    """Rounded, with None for whatever is not finite."""
    rounded, finite = values.round(_DECIMALS), np.isfinite(values)
    cells: list[Any] = (
        rounded if finite.all() else np.where(finite, rounded, np.array(None))
    ).tolist()
    return cells


def _to_years(scores: BaselineScores) -> Floats:
    """(charts, 7, 7): takes coefficients on the scaled age to those on age in years."""
    at_birth = terms.position(np.zeros(1), scores.youngest, scores.oldest)
    matrices = np.tile(np.eye(terms.LINEAR_TERMS), (len(at_birth), 1, 1))
    by_age = np.array(terms.BY_AGE)  # each follows the term that it multiplies by age
    matrices[:, by_age, by_age] /= terms.half_span(scores.youngest, scores.oldest)[:, None]
    matrices[:, by_age - 1, by_age] = at_birth[:, None]
    return matrices


def _coefficients(
    candidate: int, estimates: list[float], variances: list[float]
) -> list[ChartCoefficient]:
    free = terms.FREE[candidate]
    return [
        ChartCoefficient(parameter, term, estimates[at], variances[at] ** 0.5)
        for parameter, first, count in _PARAMETERS
        for at, term in enumerate(terms.TERMS[:count], start=first)
        if free[at]
    ]
