"""A chart job's tables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from auxo.shared.charts.results import Chart, ChartResult, SkippedChart
from auxo.shared.cohort.cohort import Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.core.results import Output
from auxo.shared.references.curves import NINE_CENTILES_Z
from auxo.shared.reports.rows import columns, nothing, require, selected
from auxo.shared.reports.views import Selection

ChartOutput: TypeAlias = Output[ChartResult]
Item = TypeVar("Item", Chart, SkippedChart)
_EXCLUDED = "row id reason message sex age_years value file line"
_MAX_FINE_CHARTS = 100  # with more, the centiles table has only these ages
_COARSE_YEARS = np.concatenate([[0, 0.25, 0.5, 0.75, 1, 1.5], np.arange(2, 126)])


def matching(items: Sequence[Item], selection: Selection) -> list[Item]:
    return [
        item
        for item in items
        if selection.group in (None, item.group) and selection.measure in (None, item.measure)
    ]


def chosen(output: ChartOutput, selection: Selection) -> list[Chart]:
    """The selected charts. There may be none, if all that were selected were skipped."""
    require(selection, id=None)
    charts = matching(output.result.charts, selection)
    if selection.sex:
        charts = [chart for chart in charts if sexes(output, chart, selection)]
    if not charts and selection != Selection() and not matching(output.result.skipped, selection):
        raise nothing("The job has no chart of that group, measure and sex.")
    return charts


def sexes(output: ChartOutput, chart: Chart, selection: Selection) -> list[Sex]:
    """The selected sexes for which the chart has curves."""
    found = output.result.fitted.by_sex(chart.group, chart.measure, chart.subgroup)
    return [sex for sex in found if selection.sex in (None, sex)]


def summary(output: ChartOutput, selection: Selection) -> pa.Table:
    charts = chosen(output, selection)
    cells = columns(charts, f"{_keys(charts)} n children")
    for name, ages in columns(charts, "min_age_years max_age_years").items():
        cells[name] = [round(age, 2) for age in ages]
    cells["excluded"] = [len(chart.excluded) for chart in charts]
    if models := [chart.model for chart in charts if chart.model]:
        cells |= columns(models, "mean sd df deviance")
    if any(runs := [chart.specificity for chart in charts]):
        for name in ("bic", "aic", "bayes")[: 2 + bool(output.result.fitted.bayes)]:
            cells[f"specificity_{name}"] = [one and getattr(one, name) for one in runs]
    cells["notices"] = [" ".join({one.code: None for one in chart.notices}) for chart in charts]
    cells |= columns(charts, "differs_from_baseline precision summary")
    if "subgroup" in cells:
        cells |= columns(charts, "subgroups_differ")
    return pa.table(cells)


def _keys(charts: Sequence[Chart]) -> str:
    return "group measure" + " subgroup" * any(chart.subgroup is not None for chart in charts)


def candidates(output: ChartOutput, selection: Selection) -> pa.Table:
    names = "mean sd df deviance aic bic reason"
    return _nested(chosen(output, selection), attrgetter("candidates"), names)


def coefficients(output: ChartOutput, selection: Selection) -> pa.Table:
    names = "parameter term estimate standard_error"
    return _nested(chosen(output, selection), attrgetter("model.coefficients"), names)


def lms_fits(output: ChartOutput, selection: Selection) -> pa.Table:
    names = "sex n power deviance df df_l df_m df_s"
    return selected(
        _nested(chosen(output, selection), attrgetter("lms"), names), selection, or_none=True
    )


def shares(output: ChartOutput, selection: Selection) -> pa.Table:
    return _diagnostics(output, selection, "shares")


def q_statistics(output: ChartOutput, selection: Selection) -> pa.Table:
    return _diagnostics(output, selection, "q_statistics")


def skipped(output: ChartOutput, selection: Selection) -> pa.Table:
    chosen(output, selection)
    return _table(matching(output.result.skipped, selection), "group measure reason message")


def excluded(output: ChartOutput, selection: Selection) -> pa.Table:
    anyone = replace(selection, id=None)
    items: list[Chart | SkippedChart] = [*chosen(output, anyone)]
    items += matching(output.result.skipped, selection)
    tables = [_nested(items, attrgetter("excluded"), _EXCLUDED)]
    if selection.group is None and selection.measure is None:
        tables.append(output.result.excluded)
    every = pa.concat_tables(tables, promote_options="permissive")
    own = selected(every, Selection(id=selection.id), or_none=True)
    if selection.id is not None and not len(own):
        points(output, selection)  # refuses a child who is in neither
    return own


def points(output: ChartOutput, selection: Selection) -> pa.Table:
    chosen(output, replace(selection, id=None))
    none = _table([], "group measure row id sex corrected_age_years value baseline_z z")
    return selected(output.tables.get("points", none), selection, or_none=selection.id is None)


def centiles(output: ChartOutput, selection: Selection) -> pa.Table:
    """The nine centiles with their bands."""
    charts, fitted = chosen(output, selection), output.result.fitted
    drawn = [(chart, sex) for chart in charts for sex in sexes(output, chart, selection)]
    if not drawn:
        return _table([], "group measure sex z centile age_years value lower upper")
    curves = [fitted.by_sex(one.group, one.measure, one.subgroup)[sex] for one, sex in drawn]
    ages = [
        _coarse_ages(chart)
        if len(charts) > _MAX_FINE_CHARTS
        else own.ages_drawn(fitted.baseline.reference, sex)
        for (chart, sex), own in zip(drawn, curves, strict=True)
    ]
    keys = columns(curves, _keys(charts)) | {"sex": [sex for _, sex in drawn]}
    found = fitted.centiles_of(curves, keys["sex"], ages, NINE_CENTILES_Z)
    z = np.concatenate([NINE_CENTILES_Z.repeat(len(own)) for own in ages])
    cells = {"z": z, "centile": 100 * ndtr(z)}
    cells["age_years"] = np.concatenate([np.tile(own, len(NINE_CENTILES_Z)) for own in ages])
    values = np.hstack([one.reshape(3, -1) for one in found])
    cells |= zip(("value", "lower", "upper"), values, strict=True)
    curve = np.repeat(np.arange(len(found)), [one[0].size for one in found])
    return pa.table(
        {name: pa.array(column, pa.string()).take(curve) for name, column in keys.items()}
        | {name: column.round(6) for name, column in cells.items()}
    )


def _coarse_ages(chart: Chart) -> Floats:
    inside = (chart.min_age_years < _COARSE_YEARS) & (chart.max_age_years > _COARSE_YEARS)
    return np.unique([chart.min_age_years, *_COARSE_YEARS[inside], chart.max_age_years])


def _diagnostics(output: ChartOutput, selection: Selection, name: str) -> pa.Table:
    """The rows of one of the diagnostics' lists, without the values by age group."""
    tables = [
        _keyed(_scalars(getattr(fit.diagnostics, name)), chart.group, chart.measure, fit.sex)
        for chart in chosen(output, selection)
        for fit in chart.lms
        if selection.sex in (None, fit.sex)
    ]
    return pa.concat_tables(tables or [_table([], "group measure sex")], promote_options="default")


def _scalars(items: Sequence[object]) -> pa.Table:
    names = [name for name, value in vars(items[0]).items() if not np.ndim(value)]
    return pa.table(columns(items, " ".join(names)))


def _keyed(table: pa.Table, group: str | None, measure: str, sex: Sex) -> pa.Table:
    for name, value in (("sex", sex), ("measure", measure), ("group", group)):
        table = table.add_column(0, name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table


def _nested(
    charts: Sequence[Chart | SkippedChart], inner: Callable[[Any], Sequence[object]], names: str
) -> pa.Table:
    """One row for each item of each chart's list."""
    owners = [chart for chart in charts for _ in inner(chart)]
    items = [item for chart in charts for item in inner(chart)]
    return pa.table(columns(owners, "group measure") | columns(items, names))


def _table(items: Sequence[object], names: str) -> pa.Table:
    return pa.table(columns(items, names))
