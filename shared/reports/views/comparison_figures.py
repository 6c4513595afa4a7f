"""A comparison's figures: errors by model, scenario, age and subgroup, and sample children."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.measures import Measure
from auxo.shared.comparison.results import ComparisonResult, ErrorSummary, Metric, SubgroupError
from auxo.shared.core.results import Output
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import Grid, Panel
from auxo.shared.reports.rows import nothing, numbers, require, stored, where
from auxo.shared.reports.views import Drawing, Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = TypeVar("Row", ErrorSummary, SubgroupError)
Shown: TypeAlias = tuple[str, float | None]  # a scenario and its fraction
METRIC_NAMES: dict[Metric, str] = {"mse": "MSE", "nmse": "nMSE", "amse": "aMSE", "wmse": "wMSE"}
_PAPER_FRACTION = 0.2
_LEAST_SHOWN = 1e-6  # of the top of an axis: a lucky exact prediction would squeeze all the rest
_MAX_SCENARIOS, _MAX_DOTS = 8, 150


@dataclass(frozen=True)
class ModelLegend:
    """The models' colours, and one case per scenario: the fraction nearest the paper's."""

    colours: dict[str, str]
    cases: list[Shown]

    @classmethod
    def of(cls, result: ComparisonResult) -> Self:
        if not result.summary:
            raise nothing("Every fit failed: there is nothing to draw.")
        palette, models = style.SERIES_COLOURS, dict.fromkeys(row.model for row in result.summary)
        colours = {model: palette[place % len(palette)] for place, model in enumerate(models)}
        fractions: dict[str, list[float | None]] = {}
        for row in result.summary:
            fractions.setdefault(row.scenario, []).append(row.fraction)
        cases = [
            (scenario, min(found, key=lambda fraction: abs((fraction or 0) - _PAPER_FRACTION)))
            for scenario, found in fractions.items()
        ]
        return cls(colours, cases[:_MAX_SCENARIOS])

    def offset(self, model: str) -> float:
        """Sets the models side by side, within a width of 0.6."""
        return 0.6 * ((list(self.colours).index(model) + 0.5) / len(self.colours) - 0.5)


def case_title(scenario: str, fraction: float | None) -> str:
    if fraction is None:
        return style.plain(scenario, 24)
    return f"{scenario.replace('_', ' ').capitalize()}, {100 * fraction:g}%"


def errors_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    """Each child's MSE, nMSE and wMSE, by scenario and model."""
    legend, errors = ModelLegend.of(output.result), stored("errors")(output, selection)
    metrics: tuple[Metric, ...] = ("mse", "nmse", "wmse")
    cases = [where(errors, scenario=name, fraction=fraction) for name, fraction in legend.cases]
    who = style.CHILDREN[selection.sex] if selection.sex else "children"
    panels = [
        Panel(
            f"{METRIC_NAMES[metric]} of the {who} tested",
            "Scenario, and the share held out",
            _metric_label(output.result, metric),
            partial(_draw_errors, legend, cases, metric),
            span=2,
        )
        for metric in metrics
    ]
    note = (
        f"Dots are up to {_MAX_DOTS} children; diamonds and bars, the median and quartiles of all."
    )
    return Grid(panels, row_inches=2.8, note=note)


def age_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    def edges(row: ErrorSummary) -> list[float]:
        return [float(edge) for edge in re.split(r"(?<!e)-", (row.stratum or "").rstrip("+"))]

    def label(row: ErrorSummary) -> str:
        return "–".join(f"{edge / months:g}" for edge in edges(row)) + "+" * (len(edges(row)) == 1)

    rows = sorted((row for row in output.result.summary if row.metric == "amse"), key=edges)
    in_years = all(edge % 12 == 0 for row in rows for edge in edges(row))
    months, unit = (12, "years") if in_years else (1, "months")
    return _breakdown(output, selection, rows, label, "amse", f"Age ({unit})")


def subgroups_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    def label(row: SubgroupError) -> str:
        names = {str(sex): name for sex, name in style.CHILDREN.items()}
        return names.get(row.subgroup, row.subgroup).removeprefix("velocity_").title()

    rows = sorted(output.result.subgroups, key=lambda row: row.subgroup)
    return _breakdown(output, selection, rows, label, "mse", "Sex, and quartile of growth velocity")


def sensitivity_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    def label(row: ErrorSummary) -> str:
        return "as given" if row.fraction is None else f"{100 * row.fraction:g}%"

    rows = [row for row in output.result.summary if row.metric == "mse"]
    rows.sort(key=lambda row: row.fraction or 0)
    return _breakdown(output, selection, rows, label, "mse", "Held out", every_fraction=True)


def _breakdown(
    output: Output[ComparisonResult],
    selection: Selection,
    rows: Sequence[Row],
    label: Callable[[Row], str],
    metric: Metric,
    across: str,
    *,
    every_fraction: bool = False,
) -> Drawing:
    """A panel for each scenario, with the median and quartiles by `label` and model."""
    require(selection, id=None)
    stored("measurements")(output, selection)
    legend, panels = ModelLegend.of(output.result), []
    for scenario, fraction in legend.cases:
        shown = [row for row in rows if row.scenario == scenario]
        shown = [row for row in shown if every_fraction or row.fraction == fraction]
        title = case_title(scenario, fraction)
        title = title.partition(",")[0] if every_fraction and fraction else title
        draw = partial(_draw_spreads, legend, shown, label)
        panels.append(Panel(title, across, _metric_label(output.result, metric), draw))
    note = "Diamonds and bars are the median and quartiles. In brackets, the children tested."
    return Grid(panels, row_inches=2.7, note=note)


def _draw_spreads(
    legend: ModelLegend, rows: Sequence[Row], label: Callable[[Row], str], axes: "Axes"
) -> None:
    if not rows:
        marks.message(axes, "No child was tested.")
        return
    children = {label(row): row.children for row in rows}
    for model, colour in legend.colours.items():
        own = [row for row in rows if row.model == model]
        x = np.array([list(children).index(label(row)) + legend.offset(model) for row in own])
        median, *ends = np.reshape([(row.median, row.q1, row.q3) for row in own], (-1, 3)).T
        marks.ranges(axes, x, median, ends, colour, label=style.plain(model, 30))
    _frame(axes, [f"{name}\n({count:,})" for name, count in children.items()])


def _draw_errors(legend: ModelLegend, cases: list[pa.Table], metric: Metric, axes: "Axes") -> None:
    rng = np.random.default_rng(0)
    for model, colour in legend.colours.items():
        errors = [numbers(where(rows, model=model), metric)[0] for rows in cases]
        known = {place: e[~np.isnan(e)] for place, e in enumerate(errors) if not np.isnan(e).all()}
        if known:
            x = np.array(list(known)) + legend.offset(model)
            dots = [own[marks.sample(len(own), _MAX_DOTS)] for own in known.values()]
            at = np.repeat(x, [len(own) for own in dots])
            at += rng.uniform(-0.2, 0.2, len(at)) / len(legend.colours)
            axes.plot(at, np.concatenate(dots), "o", color=colour, ms=2, alpha=0.35, mew=0)
            median, *ends = np.array([np.quantile(e, [0.5, 0.25, 0.75]) for e in known.values()]).T
            name = style.plain(model, 30)
            marks.ranges(axes, x, median, ends, style.INK, markerfacecolor=colour, label=name)
    _frame(axes, [case_title(*case) for case in legend.cases])


def _frame(axes: "Axes", names: list[str]) -> None:
    """Named categories across, and errors on a log scale if any is above zero."""
    from matplotlib.ticker import LogLocator

    axes.set_xlim(-0.5, len(names) - 0.5)
    marks.name_ticks(axes.xaxis, range(len(names)), names)
    if axes.dataLim.y1 > 0:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        low = axes.set_ylim(max(low, _LEAST_SHOWN * high), high)[0]
        subs = (1, 2, 3, 5, 7) if high < 10 * low else (1, 2, 5) if high < 150 * low else (1,)
        axes.yaxis.set_major_locator(LogLocator(subs=subs, numticks=6))
        axes.yaxis.set_major_formatter("{x:g}")


def _metric_label(result: ComparisonResult, metric: Metric) -> str:
    unit = Measure.named(result.measure).unit
    squared = f"({unit})²" if "/" in unit else f"{unit}²"
    return (
        METRIC_NAMES[metric]
        + ("" if metric == "nmse" or not unit else f" ({squared})")
        + ", log scale"
    )


def children_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    """In each scenario, the child that `selection.id` names, or else that with the middle error."""
    legend, predictions = ModelLegend.of(output.result), stored("predictions")(output, selection)
    cases = {case: where(predictions, scenario=case[0], fraction=case[1]) for case in legend.cases}
    shown = {case_title(*case): _middle_child(rows) for case, rows in cases.items() if len(rows)}
    if not shown:
        raise nothing("No such child is tested in the scenarios drawn.")
    label, unit = style.axis_label(output.result.measure), Measure.named(output.result.measure).unit
    panels = []
    for title, rows in shown.items():
        child = rows["id"][0].as_py()
        visits = where(output.tables["measurements"], id=child)
        course, misses = (
            partial(_draw_course, legend, rows, visits),
            partial(_draw_misses, legend, rows),
        )
        panels += [
            Panel(f"{style.child_name(child, 16)}: {title}", style.AGE, label, course),
            Panel(
                "",
                "Age at the held-out visit (years)",
                "Predicted − measured" + f" ({unit})" * bool(unit),
                misses,
            ),
        ]
    return Grid(panels, row_inches=2.6)


def _middle_child(rows: pa.Table) -> pa.Table:
    """Its rows, in the first repeat that tests it."""
    squares = np.subtract(*numbers(rows, "predicted", "observed")) ** 2
    errors = pa.table({"id": rows["id"], "square": squares}).group_by("id", use_threads=False)
    ranked = errors.aggregate([("square", "mean")]).sort_by("square_mean")
    own = where(rows, id=ranked["id"][len(ranked) // 2].as_py())
    return where(own, repeat=pc.min(own["repeat"]).as_py())


def _draw_course(legend: ModelLegend, rows: pa.Table, visits: pa.Table, axes: "Axes") -> None:
    age, value = numbers(visits, "age_years", "value")
    held = np.isin(visits["row"].to_numpy(), rows["row"].to_numpy())
    axes.plot(age[~held], value[~held], "o", color=style.INK, markersize=2.5, label="Known")
    axes.plot(age[held], value[held], "o", color=style.INK, ms=6, mfc="none", label="Held out")
    for model, colour in legend.colours.items():
        predicted = numbers(where(rows, model=model), "age_years", "predicted")
        axes.plot(*predicted, "D", color=colour, markersize=2.5)


def _draw_misses(legend: ModelLegend, rows: pa.Table, axes: "Axes") -> None:
    for model, colour in legend.colours.items():
        own = where(rows, model=model)
        miss, *ends = numbers(own, "predicted", "lower", "upper") - numbers(own, "observed")
        x = np.arange(len(own), dtype=float) + legend.offset(model)
        marks.ranges(axes, x, miss, ends, colour, label=style.plain(model, 30))
    ages = numbers(where(rows, model=rows["model"][0].as_py()), "age_years")[0]
    ticks = np.arange(0, len(ages), -(-len(ages) // 7))
    marks.name_ticks(axes.xaxis, ticks, [f"{age:.2f}" for age in ages[ticks]])
    marks.level(axes)
    axes.set_xlim(-0.5, len(ages) - 0.5)
