"""The chart job: a growth chart for each group and measure."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from auxo.shared.charts.bayes.births import GESTATION_UNKNOWN
from auxo.shared.charts.bayes.curves import BayesCurves
from auxo.shared.charts.bayes.procedure import fit_bayes_charts
from auxo.shared.charts.chart_set import ChartSet
from auxo.shared.charts.grouping import MIN_ROWS, TOO_FEW_ROWS, Grouping
from auxo.shared.charts.lms import centile_curves
from auxo.shared.charts.lms.by_sex import fit_lms_charts
from auxo.shared.charts.lmsz.procedure import fit_lmsz_charts
from auxo.shared.charts.options import ChartOptions
from auxo.shared.charts.results import Chart, ChartPiece, ChartResult, Specificity
from auxo.shared.charts.specificity import specificity_tallies
from auxo.shared.charts.summary import against
from auxo.shared.cohort.cohort import Cohort
from auxo.shared.core import codec
from auxo.shared.core.arrays import Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice
from auxo.shared.core.reasons import MEASURE_NOT_COVERED
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.baseline import Baseline
from auxo.shared.references.table import LmsReference
from auxo.shared.reports.views import Views
from auxo.shared.reports.views.chart import chart_views

# Work is counted in independent rows of LMSz; a part is about a quarter of a second of it.
_WORK_PER_PART, _WORK_PER_CHART = 60_000, 30
_MOST_PARTS = 24  # each passes once over all rows, so with no limit time would grow as their square
_MOST_VALUES = 400_000  # of one group in one part, but for those of a single chart
_MOST_CLASSES = 1_000  # of one group: they are fitted together, in about 80 kB each
_NEWBORN_YEARS = 0.25  # while gestation decides most of a baby's size
_DISORDER_COLUMN = re.compile(r"(?i)(?<![a-z])(gene|disorder|syndrome|diagnosis)(?![a-z])")
_REPEATS_COST, _SPLINES_COST, _LMS_COST = 6, 15, 10


class ChartKind(Kind[ChartOptions, ChartPiece, ChartResult]):
    name = "chart"
    summary = "Fit growth charts, such as one for each gene and measure."
    options = ChartOptions
    example: ClassVar[Mapping[str, Any]] = {"group_by": "gene", "measures": ["height", "weight"]}
    piece = ChartPiece
    result = ChartResult
    serves_as = "reference"

    def split(self, task: Task[ChartOptions]) -> Sequence[Part]:
        """A part is a range of charts, to fit or to take through a range of specificity runs."""
        grouping, runs = task.prepared(_grouping), task.options.specificity_runs
        classes = grouping.class_counts.repeat(len(grouping.measures))
        fits = len(grouping) * (1 + runs) + int(classes.sum())
        task.limits.check("max_fits", fits, "fits in one job")
        if task.options.subgroup_by is not None:
            _check_classes(task.options, classes)
        sizes = grouping.sizes()
        (_check_lms if _is_lms(task) else _check_lmsz)(task, grouping, sizes)
        work = _WORK_PER_CHART * (1 + classes) + sizes * _cost_per_row(task)
        ranges = _cut_between_groups(work, grouping) if task.options.clean else _cut(work)
        parts = [Part({"charts": [low, high]}, high - low) for low, high in ranges]
        return [*parts, *_specificity_parts(work, runs)]

    def run(self, task: Task[ChartOptions], spec: Any) -> ChartPiece:
        grouping, charts = task.prepared(_grouping), range(*spec["charts"])
        baseline, clean = task.prepared(_baseline).reference, bool(task.options.clean)
        if _is_lms(task):
            return fit_lms_charts(grouping.batch(charts, clean, None), baseline, task.options)
        batch = grouping.batch(charts, clean, baseline)
        if "runs" in spec:
            return specificity_tallies(batch, baseline, task.options, range(*spec["runs"]))
        fit = fit_bayes_charts if task.options.is_bayes else fit_lmsz_charts
        return fit(batch, baseline, task.options)

    def combine(
        self, task: Task[ChartOptions], pieces: Sequence[ChartPiece]
    ) -> Output[ChartResult]:
        grouping = task.prepared(_grouping)
        skipped = [skip for piece in pieces for skip in piece.skipped]
        fitted = ChartSet(
            task.prepared(_baseline),
            task.options.baseline,
            grouping.names,
            lmsz=[curves for piece in pieces for curves in piece.lmsz],
            lms=[curves for piece in pieces for curves in piece.lms],
            bayes=_in_order([curves for piece in pieces for curves in piece.bayes], grouping),
        )
        message = (
            f"{len(skipped):,} of {len(grouping):,} charts were skipped, each with its reason."
        )
        result = ChartResult(
            method=task.options.method,
            charts=_charts(pieces, task.options),
            skipped=skipped,
            excluded=grouping.unplaced(),
            fitted=fitted,
            lmsz_comparison=[one for piece in pieces for one in piece.lmsz_comparison],
            notices=[*_notices(task), *[Notice("charts_skipped", message)] * bool(skipped)],
        )
        points = [table for piece in pieces for table in piece.points]
        return Output(result, {"points": pa.concat_tables(points)} if points else {})

    def views(self, options: Mapping[str, Any]) -> Views[ChartResult]:
        return chart_views(codec.convert(options, ChartOptions))

    def columns_used(self, task: Task[ChartOptions]) -> set[str]:
        measures = task.options.measures or task.cohort.measures
        return {*measures, *filter(None, [task.options.group_by, task.options.subgroup_by])}


def _notices(task: Task[ChartOptions]) -> list[Notice]:
    """The notices of the job as a whole, which are not repeated on each chart."""
    cohort = task.cohort
    undated = np.isnan(cohort.gestation_weeks) & (cohort.age_years < _NEWBORN_YEARS)
    allowed_for = task.options.is_bayes and bool(undated.any())
    notices = [*task.prepared(_grouping).notices(), *[GESTATION_UNKNOWN] * allowed_for]
    return notices if task.options.group_by else [*notices, *_pooled(cohort, task.options)]


def _pooled(cohort: Cohort, options: ChartOptions) -> Iterator[Notice]:
    for name in cohort.others.column_names:
        likely = _DISORDER_COLUMN.search(name) and name != options.subgroup_by
        if likely and len(cohort.others[name].drop_null().unique()) > 1:
            message = f"The charts pool children who differ in “{name}”. To part them, group by it."
            yield Notice("groups_pooled", message)


def _is_lms(task: Task[ChartOptions]) -> bool:
    return task.options.method == "lms"


def _grouping(task: Task[ChartOptions]) -> Grouping:
    return Grouping.of(task.cohort, task.options)


def _baseline(task: Task[ChartOptions]) -> Baseline:
    table = task.source("baseline", LmsReference, "a built-in reference or an LMS table")
    return Baseline.of(table, task.prepared(_grouping).measures, task.options.joins == "bridge")


def _check_classes(options: ChartOptions, classes: Ints) -> None:
    if not options.is_bayes:
        message = "`subgroup_by` needs `method: lmsz` and `criterion: bayes`, the defaults."
        raise InputError("invalid_option", message, option="subgroup_by")
    if (most := classes.max(initial=0)) > _MOST_CLASSES:
        message = f"`subgroup_by` gives one group {most:,} classes; the most is {_MOST_CLASSES:,}."
        raise InputError("invalid_option", message, option="subgroup_by")


def _check_lmsz(task: Task[ChartOptions], grouping: Grouping, sizes: Ints) -> None:
    if task.options.repeated_measures == "adjust":
        way_out = "If every row is a different child, use `repeated_measures: independent`."
        task.cohort.require_ids(f"{way_out} The default, `adjust`,")
    _check_sizes(grouping, sizes, MIN_ROWS, TOO_FEW_ROWS.message)
    if not any(c.measure in grouping.measures for c in task.prepared(_baseline).reference.curves):
        message = (
            f"The baseline has no table for {' or '.join(grouping.measures)}. Name a `baseline` "
            "that has one, or use `method: lms`, which needs none."
        )
        raise InputError(MEASURE_NOT_COVERED, message, option="baseline")


def _check_lms(task: Task[ChartOptions], grouping: Grouping, sizes: Ints) -> None:
    task.prepared(_baseline)
    if task.options.specificity_runs:
        message = "`specificity_runs` tests the choice of an LMSz model, and LMS makes none."
        raise InputError("invalid_option", message, option="specificity_runs")
    boys = grouping.sizes(task.cohort.male == 1)
    least = centile_curves.MIN_ROWS
    needs = f"`method: lms` needs {least} measurements of one sex: use LMSz, `method: lmsz`."
    _check_sizes(grouping, np.maximum(boys, sizes - boys), least, needs)


def _check_sizes(grouping: Grouping, sizes: Ints, least: int, needs: str) -> None:
    """Refuse a job in which no chart can be large enough, and name what cost it most rows."""
    if (most := sizes.max(initial=0)) >= least:
        return
    message = f"{needs} The most that any group and measure has is {most}."
    reasons = grouping.cohort.measurements.reasons
    lost = Counter(reasons.columns()["message"].drop_null().to_pylist())
    lost = lost or Counter(grouping.unplaced()["message"].to_pylist())
    causes = "".join(f" Left out ({count:,}): {cause}" for cause, count in lost.most_common(3))
    raise InputError("too_few_rows", message + causes)


def _cost_per_row(task: Task[ChartOptions]) -> int:
    """The time that a row takes, as a multiple of that of an independent row of LMSz."""
    if _is_lms(task):
        return _LMS_COST
    if task.options.is_bayes and not task.options.specificity_runs:
        return 1
    cohort = task.prepared(_grouping).cohort
    visits = len(cohort.measurements.row) / len(cohort.measures) / (cohort.child.max() + 1)
    repeats = task.options.repeated_measures == "adjust" and visits > 1
    return (_REPEATS_COST if repeats else 1) * (_SPLINES_COST if task.options.splines else 1)


def _cut(work: Ints) -> Iterator[tuple[int, int]]:
    """Ranges of charts that each take about one part's work, or are one chart."""
    part = np.cumsum(work) // max(_WORK_PER_PART, work.sum() // _MOST_PARTS)
    return pairwise([*Runs.of(part).starts.tolist(), len(work)])


def _cut_between_groups(work: Ints, grouping: Grouping) -> Iterator[tuple[int, int]]:
    """Ranges of whole groups, so that each is cleaned once. A huge one has a part per chart."""
    size = len(grouping.measures)
    cuts = {size * start for start, _ in _cut(work.reshape(-1, size).sum(axis=1))}
    for group in np.flatnonzero(grouping.sizes().reshape(-1, size).sum(axis=1) > _MOST_VALUES):
        cuts.update(range(size * group, size * (group + 1) + 1))
    return pairwise(sorted({*cuts, len(work)}))


def _specificity_parts(work: Ints, runs: int) -> Iterator[Part]:
    for low, high in _cut(work * runs):
        step = max(10, _WORK_PER_PART // int(work[low:high].sum()))
        for first, stop in pairwise([*range(0, runs, step), runs]):
            yield Part(
                {"charts": [low, high], "runs": [first, stop]}, (high - low) * (stop - first)
            )


def _charts(pieces: Sequence[ChartPiece], options: ChartOptions) -> list[Chart]:
    charts = {number: chart for piece in pieces for number, chart in piece.charts.items()}
    cleared: dict[int, Ints] = {}
    for number, *counts in (tally for piece in pieces for tally in piece.tallies):
        cleared[number] = cleared.get(number, 0) + np.array(counts)
    for number in cleared.keys() & charts.keys():
        bic, aic, bayes = (cleared[number] / options.specificity_runs).tolist()
        found = Specificity(options.specificity_runs, bic, aic, bayes if options.is_bayes else None)
        charts[number] = replace(charts[number], specificity=found)
    classes = {number: own for piece in pieces for number, own in piece.subgroups.items()}
    every = (one for number in sorted(charts) for one in (charts[number], *classes.get(number, ())))
    return [_reworded(chart, against(options.baseline, chart.summary)) for chart in every]


def _reworded(chart: Chart, summary: str) -> Chart:
    return chart if summary is chart.summary else replace(chart, summary=summary)


def _in_order(curves: list[BayesCurves], grouping: Grouping) -> list[BayesCurves]:
    """As the charts are, however the job was cut into parts."""
    place = grouping.measures.index
    return sorted(curves, key=lambda one: (one.group or "", place(one.measure), one.subgroup or ""))


KIND = ChartKind()
