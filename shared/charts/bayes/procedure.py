"""Default charts from end to end: a part's observations in, and its finished charts out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from auxo.shared.charts.baseline_scores import BaselineScores
from auxo.shared.charts.bayes.curves import STACK_CHARTS, BayesCurves, Stack
from auxo.shared.charts.bayes.fit import GroupFit, Posterior, Rows
from auxo.shared.charts.bayes.knots import AGES, KNOTS_YEARS, Placement
from auxo.shared.charts.bayes.scale import Scale, score_with_adults
from auxo.shared.charts.extent import REPEATS_IGNORED, extents
from auxo.shared.charts.grouping import ChartBatch
from auxo.shared.charts.lmsz.candidates import Formula
from auxo.shared.charts.lmsz.deviance import VisitCorrelation
from auxo.shared.charts.options import ChartOptions
from auxo.shared.charts.results import Chart, ChartModel, ChartPiece
from auxo.shared.charts.summary import Medians
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.table import LmsReference

CONVINCING = 0.88  # the posterior probability from which a difference is stated
_STACK_ROWS = 25_000  # few enough that the arrays of a fit stay near the processor
_FLAT_MEAN_SD, _FLAT_LOG_SD = 0.25, 0.1  # a curve that moves less than this is called constant


@dataclass(frozen=True)
class _Sample:
    """The rows of some charts of one measure, or of their classes."""

    scores: BaselineScores  # with ages on the chart, and charts numbered from 0
    value: Floats
    gestation_unknown: Bools
    subgroup: Ints  # -1 where a child has none

    def take(self, rows: Ints, chart: Ints) -> Self:
        if len(rows) == len(self.value) and (np.diff(rows) > 0).all():  # all of them: no copy
            return replace(self, scores=replace(self.scores, chart=chart))
        scores = replace(self.scores.take(rows), chart=chart)
        return type(self)(
            scores, self.value[rows], self.gestation_unknown[rows], self.subgroup[rows]
        )

    def fit(self, scale: Scale) -> GroupFit:
        one = self.scores
        rows = Rows.of(
            scale, one.chart, one.child, one.male, one.age_years, self.value, self.gestation_unknown
        )
        return GroupFit.of(scale, rows)


def fit_bayes_charts(
    batch: ChartBatch, baseline: LmsReference, options: ChartOptions
) -> ChartPiece:
    batch, sample, corrected_age_years, skips = _select(batch, baseline, options)
    excluded, grouping = batch.excluded(), batch.grouping
    piece = ChartPiece(skipped=[batch.skipped(at, why, excluded[at]) for at, why in skips.items()])
    z, ignored = np.empty(len(sample.value)), batch.repeats_ignored(options)
    for scale, numbers, rows, chart in _stacks(batch, baseline, sample.scores):
        own, keys = sample.take(rows, chart), [grouping.key(number) for number in numbers]
        fit = own.fit(scale)
        curves, charts, z[rows] = _finish(
            scale, own, fit.rows, fit.posterior, [(*k, None) for k in keys]
        )
        classes = _classes(scale, own, fit, keys, grouping.subgroup_names)
        for at, (number, whole) in enumerate(zip(numbers, charts, strict=True)):
            whole.excluded.extend(excluded[number])
            whole.notices.extend([REPEATS_IGNORED] * (number in ignored))
            piece.charts[number] = _compared(whole, classes[at]) if at in classes else whole
            if at in classes:
                piece.subgroups[number] = classes[at].charts
        piece.bayes.extend([*curves, *(one for group in classes.values() for one in group.curves)])
    if len(z):
        piece.points.append(batch.points(corrected_age_years, sample.scores.z, z))
    return piece


def _select(
    batch: ChartBatch, baseline: LmsReference, options: ChartOptions
) -> tuple[ChartBatch, _Sample, Floats, dict[int, Notice]]:
    """The observations that are fitted, their corrected ages, and why any chart is skipped."""
    found = batch.observations
    scored, ages = score_with_adults(baseline, batch.in_order)
    scores = BaselineScores(found.series, found.child, found.male, ages, scored.z)
    reasons, skips = batch.too_small(scores, scored.reasons)
    if options.repeated_measures == "independent":
        scores = replace(scores, child=np.arange(len(ages)))
    unknown, kept = np.isnan(found.gestation_weeks), np.flatnonzero(reasons.ok)
    sample = _Sample(scores, found.value, unknown, batch.grouping.subgroup[found.row])
    sample = sample.take(kept, found.series[kept])
    return batch.without_any(reasons), sample, scored.corrected_age_years[kept], skips


def _stacks(
    batch: ChartBatch, baseline: LmsReference, scores: BaselineScores
) -> Iterator[tuple[Scale, list[int], Ints, Ints]]:
    """Charts of one measure to fit together: their numbers, their rows, and each row's place."""
    measures, charts = batch.grouping.measures, scores.charts
    numbers = scores.chart[charts.starts]
    curves = 1 + batch.grouping.class_counts[numbers // len(measures)]
    cost = charts.sizes + curves * (_STACK_ROWS // STACK_CHARTS)
    for place, measure in enumerate(measures):
        scale, alike = Scale.of(baseline, measure), np.flatnonzero(numbers % len(measures) == place)
        stack = np.cumsum(cost[alike]) // _STACK_ROWS
        for start, stop in pairwise([*Runs.of(stack).starts, len(alike)]):
            own = alike[start:stop]
            runs = Runs(np.cumsum(charts.sizes[own]) - charts.sizes[own], charts.sizes[own])
            rows = charts.starts[own][runs.index] + runs.position
            yield scale, numbers[own].tolist(), rows, runs.index


def _finish(
    scale: Scale,
    sample: _Sample,
    rows: Rows,
    posterior: Posterior,
    keys: list[tuple[str | None, str, str | None]],
) -> tuple[list[BayesCurves], list[Chart], Floats]:
    """The curves and the chart of each group, measure and class, and each row's z on its chart."""
    stack, scores = Stack.of_posterior(scale, posterior), sample.scores
    found = stack.at(scores.chart, scores.male, scores.age_years)
    z = found.lms.z(sample.value)
    groups, measures, subgroups = zip(*keys, strict=True)
    columns: list[Iterable[Any]] = [
        groups, measures, *extents(scores, np.clip(z, -4, 4), rows.can_show_skew),
        stack.knots.swapaxes(0, 1), stack.power_share.tolist(),
        (posterior.early_births >= 1).tolist(), subgroups, stack.own_skew.tolist(),
    ]  # fmt: skip
    curves = list(map(BayesCurves, *columns))
    differs = posterior.probability > CONVINCING
    findings = Medians.within(scale, curves, stack.medians).findings(
        differs.tolist(), _spread(stack, scores)
    )
    deviance = scores.charts.sum(z * z + np.log(2 * np.pi * found.predictive_sd**2))
    models = _models(stack, scores, posterior, differs, deviance)
    charts = [
        Chart(
            one.group, one.measure, sum(one.n), one.all_children, one.youngest_years,
            one.oldest_years, [], one.caveats(), model, subgroup=one.subgroup,
            differs_from_baseline=told.differs, summary=told.summary, precision=told.precision,
        )
        for one, model, told in zip(curves, models, findings, strict=True)
    ]  # fmt: skip
    return curves, charts, z


def _spread(stack: Stack, scores: BaselineScores) -> Floats:
    """The SD over the population's at the rows: in baseline z or as a CV, whichever is nearer 1."""
    placement, charts = Placement.of(scores.chart, scores.male, scores.age_years), scores.charts
    weights = placement.total(1 / charts.sizes[charts.index], len(charts))
    as_cv = np.vecdot(weights, np.log(stack.knots[2]))
    in_z = as_cv - np.vecdot(weights, stack.scale.stretch(stack.knots[0]))
    spread: Floats = np.exp(np.median([as_cv, in_z, 0 * as_cv], axis=0))
    return spread


def _models(
    stack: Stack, scores: BaselineScores, posterior: Posterior, differs: Bools, deviance: Floats
) -> Iterator[ChartModel]:
    """The curves in the terms of the paper's candidates, over the ages and sexes seen."""
    place = KNOTS_YEARS.searchsorted([scores.youngest, scores.oldest], "right")[:, :, None]
    seen = (np.arange(AGES) >= place[0] - 1) & (np.arange(AGES) <= place[1])
    seen = seen[:, None] & (scores.rows_by_sex > 0)[:, :, None]
    stretch = np.exp(-stack.scale.stretch(stack.knots[0]))  # from units of S to the baseline's z
    mean = _formulae(stack.knots[0] * np.sqrt(stretch), seen, differs, _FLAT_MEAN_SD)
    sd = _formulae(np.log(stack.knots[2] * stretch), seen, False, _FLAT_LOG_SD)
    noise, lasting, rate = posterior.correlation.T
    typical_years = np.maximum(scores.charts.sum(scores.age_years) / scores.charts.sizes, 0.25)
    parts = np.array([lasting, 1 - noise - lasting, 2 * np.sqrt(typical_years) / rate]).T.round(3)
    numbers = np.array([posterior.df, deviance]).T.round(4).tolist()
    for of_mean, of_sd, (df, total), correlation, repeated in zip(
        mean, sd, numbers, parts.tolist(), scores.repeated.tolist(), strict=True
    ):
        yield ChartModel(
            of_mean, of_sd, df, total, [], VisitCorrelation(*correlation) if repeated else None
        )


def _formulae(curves: Floats, seen: Bools, differs: Bools | bool, flat: float) -> list[Formula]:
    """For each of `curves` (charts, knots), the terms by which it moves more than `flat`."""
    shown = np.where(seen, curves.reshape(seen.shape), np.nan)
    by_age = np.fmax.reduce(np.fmax.reduce(shown, 2) - np.fmin.reduce(shown, 2), 1) > flat
    by_sex = np.fmax.reduce(np.abs(shown[:, 0] - shown[:, 1]), 1) > flat
    shifted = (np.fmax.reduce(np.abs(shown), (1, 2)) > flat) | differs
    terms = {"s(age)+sex": by_age & by_sex, "s(age)": by_age, "sex": by_sex, "1": shifted}
    formulae: list[Formula] = np.select([*terms.values()], [*terms], "0").tolist()
    return formulae


@dataclass(frozen=True)
class _Classes:
    curves: list[BayesCurves]
    charts: list[Chart]
    differ: bool


def _classes(
    scale: Scale,
    sample: _Sample,
    fit: GroupFit,
    keys: list[tuple[str | None, str]],
    names: list[str],
) -> dict[int, _Classes]:
    """By each chart's place. Children with no class help the fit, and get no chart of their own."""
    if sample.subgroup.max() < 0:
        return {}
    codes = sample.scores.chart * (len(names) + 1) + sample.subgroup + 1
    codes, cell = np.unique(codes, return_inverse=True)
    chart, subgroup = np.divmod(codes, len(names) + 1)
    posterior, probability = fit.classes(cell)
    order = np.argsort(cell, kind="stable")
    labels = [
        (keys[at][0], scale.measure.name, names[s - 1] if s else None)
        for at, s in zip(chart, subgroup, strict=True)
    ]
    own, rows = sample.take(order, cell[order]), fit.rows.regrouped(cell)
    curves, charts, _ = _finish(scale, own, rows, posterior, labels)
    found: dict[int, _Classes] = {}
    for at, one, finished in zip(chart.tolist(), curves, charts, strict=True):
        if one.subgroup is not None:
            group = found.setdefault(at, _Classes([], [], bool(probability[at] > CONVINCING)))
            group.curves.append(one)
            group.charts.append(finished)
    return found


def _compared(chart: Chart, classes: _Classes) -> Chart:
    """The group's chart, saying whether its classes differ."""
    if len(classes.charts) < 2:
        return chart
    verdict = (
        "Its classes grow differently, so use the chart of a child's own class."
        if classes.differ
        else "These data show no clear difference between its classes."
    )
    return replace(chart, subgroups_differ=classes.differ, summary=f"{chart.summary} {verdict}")
