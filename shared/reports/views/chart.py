"""A chart job's report, and the list of its tables and figures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from auxo.shared.charts.options import ChartOptions
from auxo.shared.charts.results import Chart, ChartModel, ChartResult
from auxo.shared.charts.summary import against
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.wording import counted
from auxo.shared.reports.rows import columns, excluded_section
from auxo.shared.reports.views import Section, Selection, Views
from auxo.shared.reports.views import chart_tables as tables
from auxo.shared.reports.views.chart_figures import (
    Panels,
    diagnostics,
    figure_of,
    side_by_side,
    title,
    whose,
)
from auxo.shared.reports.views.chart_tables import ChartOutput

_MAX_IN_FULL, _SHOWN_OF_MANY, _BEST_CANDIDATES = 12, 4, 5

_WORDS = {
    "n": "measurements",
    "power": "power of age",
    "df": "degrees of freedom",
    "df_l": "of the skewness",
    "df_m": "of the median",
    "df_s": "of the spread",
    "z": "z-score",
}
_TABLES = {
    "charts": tables.summary,
    "centiles": tables.centiles,
    "points": tables.points,
    "excluded": tables.excluded,
    "skipped": tables.skipped,
}


def chart_views(options: ChartOptions) -> Views[ChartResult]:
    report = partial(_report, options)
    if options.method == "lms":
        checks = {"centile_shares": tables.shares, "q_statistics": tables.q_statistics}
        figures = {
            "chart": partial(figure_of, Panels.measurements),
            "lms_over_lmsz": partial(figure_of, Panels.over_lmsz),
        }
        every_table = _TABLES | checks | {"fits": tables.lms_fits}
        return Views(
            "LMS growth charts", every_table, figures | {"diagnostics": diagnostics}, report
        )
    return Views(
        "LMSz growth charts",
        _TABLES | {"candidates": tables.candidates, "coefficients": tables.coefficients},
        {
            "chart": partial(figure_of, Panels.measurements),
            "z_scale": partial(figure_of, Panels.z_scale),
        },
        report,
    )


def _report(options: ChartOptions, output: ChartOutput, selection: Selection) -> list[Section]:
    charts = tables.chosen(output, selection)
    in_full = _MAX_IN_FULL if output.result.method == "lmsz" else _SHOWN_OF_MANY
    shown = charts if len(charts) <= in_full else charts[:_SHOWN_OF_MANY]
    text = against(options.baseline, _introduction(output.result, options))
    if len(shown) < len(charts):
        text += (
            f" Of {len(charts):,} charts, the first {len(shown)} follow in full."
            " Ask for the report with a group to see any other."
        )
    sections = [
        Section.answer(against(options.baseline, _answer(charts))),
        Section("Summary", text, tables=[_overview(charts, len(shown) < len(charts))]),
    ]
    for chart in shown:
        own = replace(selection, group=chart.group, measure=chart.measure)
        panels = Panels.of(output, chart, own)
        if chart.model:
            sections.append(_lmsz_section(panels, chart.model, own, options))
        else:
            sections.append(_lms_section(panels, own, len(shown) == 1 or bool(selection.measure)))
    if len(skipped := tables.skipped(output, selection)):
        sections.append(Section("Skipped charts", tables=[skipped]))
    return sections + excluded_section(tables.excluded(output, selection))


def _answer(charts: list[Chart]) -> str:
    """How the one group's growth differs; or, of many groups, how many differ."""
    whole = [chart for chart in charts if chart.subgroup is None]
    groups = {chart.group for chart in whole}
    if not whole:
        return "No chart could be drawn. The reasons follow."
    if not all(chart.summary for chart in whole):  # an earlier version wrote none
        return f"{counted(len(whole), 'growth chart')} of {counted(len(groups), 'group')}."
    if len(groups) == 1:
        return _of_one_group(whole)
    differing = [chart for chart in whole if chart.differs_from_baseline]
    count = len({chart.group for chart in differing})
    by_measure = Counter(Measure.named(chart.measure).wording for chart in differing)
    which = [name if n == count else f"{name} ({n:,})" for name, n in by_measure.items()]
    text = f"Growth differs from the population's in {count:,} of {counted(len(groups), 'group')}"
    text += f", in {_listed(which, 'and')}." if which else "."
    if split := {chart.group for chart in whole if chart.subgroups_differ}:
        text += f" In {counted(len(split), 'group')}, the classes differ from one another."
    return text


def _of_one_group(charts: list[Chart]) -> str:
    name = f"{whose(charts[0])}: " if charts[0].group is not None else ""
    if len(charts) == 1:
        return name + charts[0].summary
    differing = [chart for chart in charts if chart.differs_from_baseline]
    alike = [chart for chart in charts if chart.differs_from_baseline is False]
    if not differing:
        untold = "These data cannot tell the group from the population in"
        return name + (f"{untold} {_measures(alike, 'or')}." if alike else charts[0].summary)
    others = f", though not clearly in {_measures(alike, 'or')}" if alike else ""
    verdict = f"Growth differs from the population's in {_measures(differing, 'and')}{others}."
    return f"{name}{verdict} {differing[0].summary}"


def _measures(charts: list[Chart], conjunction: str) -> str:
    return _listed([Measure.named(chart.measure).wording for chart in charts], conjunction)


def _listed(words: list[str], conjunction: str) -> str:
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _overview(charts: list[Chart], with_findings: bool) -> pa.Table:
    cells = {
        "group": [chart.group for chart in charts],
        "class": [chart.subgroup for chart in charts],
        **columns(charts, "measure children"),
        "measurements": [chart.n for chart in charts],
        "widest 95% band of the median (SD)": [
            c.precision and round(c.precision, 1) for c in charts
        ],
        "finding": [chart.summary for chart in charts] if with_findings else [],
    }
    return pa.table({name: column for name, column in cells.items() if any(column) or not charts})


def _introduction(result: ChartResult, options: ChartOptions) -> str:
    if result.method == "lms":
        return "Each chart has smooth curves of skewness (L), median (M) and spread (S) by sex."
    text = "Each chart is the population's, shifted and stretched to fit its group."
    if options.is_bayes:
        return (
            f"{text} It bends with age as far as the data support. Its centiles are for a new "
            "patient, so they are wider where children are few. SD is standard deviation."
        )
    criterion = "Bayesian" if options.criterion == "bic" else "Akaike"
    return (
        f"{text} The {criterion} information criterion ({options.criterion.upper()}) chose what "
        "its mean and standard deviation (SD) depend on: 0 is as in the population, and 1 is a "
        "constant difference."
    )


def _lmsz_section(
    panels: Panels, model: ChartModel, selection: Selection, options: ChartOptions
) -> Section:
    output, drawn = panels.output, [*panels.z_scale(), *panels.measurements()]
    section = Section(
        title(panels.chart),
        " ".join(_describe(panels.chart, model)),
        panels.chart.notices,
        [side_by_side(drawn)] if drawn else [],
    )
    if options.is_bayes:
        return section
    ranked = tables.candidates(output, selection).sort_by(options.criterion)
    best = ranked.slice(0, _BEST_CANDIDATES).drop_columns("reason")
    return replace(
        section,
        text=f"{section.text} The tables give the chosen model's coefficients, and the best "
        "candidates with their degrees of freedom (df).",
        tables=[_unkeyed(tables.coefficients(output, selection)), _unkeyed(best)],
    )


def _describe(chart: Chart, model: ChartModel) -> Iterator[str]:
    yield _size(chart)
    if chart.candidates and (model.mean, model.sd) != ("0", "0"):
        yield f"The mean z-score {_in_words(model.mean)}; its SD {_in_words(model.sd)}."
    if chart.candidates and (found := model.correlation):
        near = found.lasting + found.fading
        yield f"A child's close visits correlate {near:.2f}, fading to {found.lasting:.2f}."
    if runs := chart.specificity:
        by_default = "" if runs.bayes is None else f"this method in {runs.bayes:.0%}, "
        yield (
            f"In {runs.runs:,} simulated healthy cohorts with these visits, no difference was "
            f"rightly found by {by_default}BIC in {runs.bic:.0%}, and AIC in {runs.aic:.0%}."
        )


def _in_words(formula: str) -> str:
    if formula in ("0", "1"):
        return (
            "is the baseline's" if formula == "0" else "differs from the baseline's by a constant"
        )
    age = "curves with age" if "(" in formula else "changes with age"
    sex = "does so differently by sex" if "*" in formula else "differs by sex"
    return " and ".join([age] * ("age" in formula) + [sex] * ("sex" in formula))


def _lms_section(panels: Panels, selection: Selection, in_detail: bool) -> Section:
    """The checks of a fit are drawn where they failed, or where one measure was asked for."""
    output, drawn, notices = panels.output, panels.over_lmsz(), panels.chart.notices
    if not drawn:
        return Section(title(panels.chart), _size(panels.chart), notices)
    figures, text = [side_by_side(drawn)], _size(panels.chart)
    if in_detail or any(notice.code == "lms_misfit" for notice in notices):
        figures += [diagnostics(output, replace(selection, sex=sex)) for sex in panels.sexes]
    else:
        text += " The checks of its fit found no fault; a report of this measure alone draws them."
    made = [_unkeyed(table(output, selection)) for table in (tables.lms_fits, tables.shares)]
    worded = [one.rename_columns([_WORDS.get(n, n) for n in one.column_names]) for one in made]
    return Section(title(panels.chart), text, notices, figures, worded)


def _size(chart: Chart) -> str:
    size = f"The chart rests on {chart.n:,} measurements of {chart.children:,} children."
    return f"{chart.summary} {size}".lstrip()


def _unkeyed(table: pa.Table) -> pa.Table:
    return table.drop_columns(["group", "measure"])
