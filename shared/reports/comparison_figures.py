"""Figures of a comparison's errors: by model and scenario, age, subgroup and fraction."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import UNITS
from auxo.shared.comparison.results import ComparisonResult, ErrorSummary, Metric, SubgroupError
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.results import Output
from auxo.shared.reports import style
from auxo.shared.reports.growth import draw_ranges, numbers, stored, where
from auxo.shared.reports.views import Drawing, Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Row = TypeVar("Row", ErrorSummary, SubgroupError)
Shown: TypeAlias = tuple[str, float | None]  # a scenario and its fraction
METRIC_NAMES: dict[Metric, str] = {"mse": "MSE", "nmse": "nMSE", "amse": "aMSE", "wmse": "wMSE"}
_PAPER_FRACTION = 0.2
_MOST_SCENARIOS, _MOST_DOTS = 8, 150


@dataclass(frozen=True)
class Layout:
    """The models' colours, and one case per scenario: the fraction nearest the paper's."""

    colours: dict[str, str]
    cases: list[Shown]

    @classmethod
    def of(cls, result: ComparisonResult) -> Self:
        if not result.summary:
            raise NotFoundError("nothing_selected", "Every fit failed: there is nothing to draw.")
        palette, models = style.SERIES_COLOURS, dict.fromkeys(row.model for row in result.summary)
        colours = {model: palette[place % len(palette)] for place, model in enumerate(models)}
        fractions: dict[str, list[float | None]] = {}
        for row in result.summary:
            fractions.setdefault(row.scenario, []).append(row.fraction)
        cases = [
            (scenario, min(found, key=lambda fraction: abs((fraction or 0) - _PAPER_FRACTION)))
            for scenario, found in fractions.items()
        ]
        return cls(colours, cases[:_MOST_SCENARIOS])

    def panels(self, figure: "Figure") -> list["Axes"]:
        """One for each case, two abreast."""
        columns, rows = min(len(self.cases), 2), (len(self.cases) + 1) // 2
        figure.set_size_inches(7.5, 0.9 + 2.3 * rows)
        return [figure.add_subplot(rows, columns, place + 1) for place in range(len(self.cases))]

    def offset(self, model: str) -> float:
        """Sets the models side by side, within a width of 0.6."""
        return 0.6 * ((list(self.colours).index(model) + 0.5) / len(self.colours) - 0.5)

    def legend(self, figure: "Figure") -> None:
        from matplotlib.lines import Line2D

        keys = [Line2D([], [], color=colour, marker="D", ms=4) for colour in self.colours.values()]
        figure.legend(keys, list(self.colours), loc="outside upper center", ncols=min(len(keys), 5))


def case_title(scenario: str, fraction: float | None) -> str:
    if fraction is None:
        return scenario[:40]
    return f"{scenario.replace('_', ' ').capitalize()}, {100 * fraction:g}%"


def errors_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    """Each child's MSE, nMSE and wMSE, by scenario and model."""
    layout, errors = Layout.of(output.result), stored("errors")(output, selection)
    metrics: tuple[Metric, ...] = ("mse", "nmse", "wmse")

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(7.5, 0.6 + len(layout.cases) * (0.45 + 0.25 * len(layout.colours)))
        grid = figure.subplots(len(layout.cases), 3, sharex="col", sharey=True, squeeze=False)
        for panels, (scenario, fraction) in zip(grid, layout.cases, strict=True):
            rows = where(errors, scenario=scenario, fraction=fraction)
            for axes, metric in zip(panels, metrics, strict=True):
                _draw_errors(axes, layout, rows, metric)
            panels[0].set_title(case_title(scenario, fraction), loc="left", fontweight="bold")
        for axes, metric in zip(grid[-1], metrics, strict=True):
            axes.set_xlabel(_metric_label(output.result, metric))
            _plain_log_ticks(axes.xaxis)

    return draw


def age_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    def edges(row: ErrorSummary) -> list[float]:
        return [float(edge) for edge in re.split(r"(?<!e)-", (row.stratum or "").rstrip("+"))]

    def label(row: ErrorSummary) -> str:
        return "–".join(f"{edge / months:g}" for edge in edges(row)) + "+" * (len(edges(row)) == 1)

    rows = sorted((row for row in output.result.summary if row.metric == "amse"), key=edges)
    in_years = all(edge % 12 == 0 for row in rows for edge in edges(row))
    months, unit = (12, "years") if in_years else (1, "months")
    return _breakdown(output.result, rows, label, "amse", f"Age ({unit})")


def subgroups_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    def label(row: SubgroupError) -> str:
        return row.subgroup.removeprefix("velocity_").title()

    rows = sorted(output.result.subgroups, key=lambda row: row.subgroup)
    return _breakdown(output.result, rows, label, "mse", "Sex, and quartile of growth velocity")


def sensitivity_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    def label(row: ErrorSummary) -> str:
        return "as given" if row.fraction is None else f"{100 * row.fraction:g}%"

    rows = [row for row in output.result.summary if row.metric == "mse"]
    rows.sort(key=lambda row: row.fraction or 0)
    return _breakdown(output.result, rows, label, "mse", "Held out", every_fraction=True)


def _breakdown(
    result: ComparisonResult,
    rows: Sequence[Row],
    label: Callable[[Row], str],
    metric: Metric,
    across: str,
    *,
    every_fraction: bool = False,
) -> Drawing:
    """A panel for each scenario, with the median and quartiles by `label` and model."""
    layout = Layout.of(result)

    def draw(figure: "Figure") -> None:
        for axes, (scenario, fraction) in zip(layout.panels(figure), layout.cases, strict=True):
            shown = [row for row in rows if row.scenario == scenario]
            shown = [row for row in shown if every_fraction or row.fraction == fraction]
            _draw_spreads(axes, layout, shown, label)
            title = case_title(scenario, fraction)
            axes.set_title(title.partition(",")[0] if every_fraction and fraction else title)
        layout.legend(figure)
        figure.supxlabel(f"{across}; in brackets, the children tested", fontsize=9)
        figure.supylabel(f"{_metric_label(result, metric)}: median and quartiles", fontsize=9)

    return draw


def _draw_spreads(
    axes: "Axes", layout: Layout, rows: Sequence[Row], label: Callable[[Row], str]
) -> None:
    labels = list(dict.fromkeys(map(label, rows)))
    for model, colour in layout.colours.items():
        own = [row for row in rows if row.model == model]
        x = np.array([labels.index(label(row)) + layout.offset(model) for row in own])
        median, *ends = np.reshape([(row.median, row.q1, row.q3) for row in own], (-1, 3)).T
        draw_ranges(axes, x, median, ends, color=colour)
    axes.set(yscale="log", xlim=(-0.5, len(labels) - 0.5))
    _plain_log_ticks(axes.yaxis)
    children = {label(row): row.children for row in rows}
    ticks = [f"{name}\n({children[name]:,})" for name in labels]
    axes.set_xticks(range(len(ticks)), ticks, fontsize=8 if len(ticks) <= 6 else 6)
    axes.grid(visible=False, axis="x")


def _draw_errors(axes: "Axes", layout: Layout, rows: pa.Table, metric: Metric) -> None:
    for place, (model, colour) in enumerate(layout.colours.items()):
        errors = numbers(where(rows, model=model), metric)[0]
        errors = errors[~np.isnan(errors)]
        if len(errors):
            dots = errors[:: -(-len(errors) // _MOST_DOTS)]
            jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(dots))
            axes.plot(dots, place + jitter, ".", color=colour, markersize=2.5, alpha=0.45, mew=0)
            q1, median, q3 = np.quantile(errors, [0.25, 0.5, 0.75])
            axes.plot([q1, q3], [place, place], color=style.INK, linewidth=1.2)
            axes.plot(median, place, "D", color=colour, markersize=5, markeredgecolor=style.INK)
    axes.set(xscale="log", ylim=(len(layout.colours) - 0.4, -0.6))
    axes.set_yticks(range(len(layout.colours)), list(layout.colours))
    axes.grid(visible=False, axis="y")


def _plain_log_ticks(axis: "Axis") -> None:
    from matplotlib.ticker import LogLocator, NullLocator

    low, high = axis.get_view_interval()
    narrow = high < 30 * low
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if narrow else LogLocator(numticks=4))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def _metric_label(result: ComparisonResult, metric: Metric) -> str:
    unit = UNITS[result.measure]
    squared = f"({unit})²" if "/" in unit else f"{unit}²"
    return METRIC_NAMES[metric] + ("" if metric == "nmse" else f" ({squared})")
