"""A chart job's figures, after the paper's: centiles over the data, with the baseline dashed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from auxo.shared.charts.by_lmsz import lmsz_of_points
from auxo.shared.charts.fitted import LmszCurves
from auxo.shared.charts.lmsz import LmszSettings
from auxo.shared.charts.results import Chart
from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import NotFoundError
from auxo.shared.references.reference import Centiles
from auxo.shared.reports import chart_tables as tables
from auxo.shared.reports import style
from auxo.shared.reports.chart_tables import ChartOutput
from auxo.shared.reports.lms import diagnostics_drawing
from auxo.shared.reports.views import Drawing, Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel: TypeAlias = Callable[["Axes"], None]
SEX_NAMES: dict[Sex, str] = {"female": "girls", "male": "boys"}
_LEVELS, _LEVEL_NAMES = np.array([-2.0, 0, 2]), ("2nd", "50th", "98th")
_MAX_CHARTS, _MAX_POINTS, _MAX_NAME = 12, 3_000, 24
_OFF_THE_PAGE = 1_000.0
_DASHES = (0, (4, 2.5))


@dataclass(frozen=True)
class Panels:
    """The panels that one chart can give."""

    output: ChartOutput
    chart: Chart
    sexes: list[Sex]

    @classmethod
    def of(cls, output: ChartOutput, chart: Chart, selection: Selection) -> "Panels":
        return cls(output, chart, tables.sexes(output, chart, selection))

    def z_scale(self) -> list[Panel]:
        return [self._z_scale] if self.sexes else []

    def measurements(self) -> list[Panel]:
        dashed = self._baseline if self.chart.model else lambda sex, ages: None
        return [partial(self._measurements, sex, dashed) for sex in self.sexes]

    def over_lmsz(self, settings: LmszSettings) -> list[Panel]:
        key = self.chart.group, self.chart.measure
        lmsz = lmsz_of_points(self._points(None), key, settings)
        return [partial(self._measurements, sex, partial(self._lmsz, lmsz)) for sex in self.sexes]

    def _z_scale(self, axes: "Axes") -> None:
        model, fitted = self.chart.model, self.output.result.fitted
        apart = len(self.sexes) == 1 or (model is not None and "sex" in model.mean + model.sd)
        for sex, curves in fitted.by_sex(self.chart.group, self.chart.measure).items():
            if sex in self.sexes and isinstance(curves, LmszCurves):
                _draw_points(axes, self._points(sex), "baseline_z", sex)
                if apart or sex == self.sexes[0]:
                    ages = np.linspace(*curves.reach, 80)
                    value, lower, upper = curves.on_z_scale(sex, _LEVELS, ages)
                    colour = style.SEX_COLOURS[sex] if apart else style.INK
                    found = Centiles(_LEVELS, ages, value, (lower, upper))
                    _draw_curves(axes, found, colour, named=sex == self.sexes[0])
        for level in _LEVELS:
            axes.axhline(level, color=style.MUTED, linestyle=_DASHES, linewidth=1)
        self._label(axes, "", "Baseline z-score")

    def _measurements(
        self, sex: Sex, dashed: Callable[[Sex, Floats], Floats | None], axes: "Axes"
    ) -> None:
        chart, fitted = self.chart, self.output.result.fitted
        found = fitted.centiles(chart.measure, sex, _LEVELS, None, chart.group)
        _draw_points(axes, self._points(sex), "value", sex)
        if (other := dashed(sex, found.age_years)) is not None:
            colour = style.MUTED if chart.model else style.INK
            axes.plot(
                found.age_years, other.T, color=colour, linestyle=_DASHES, linewidth=1, zorder=3
            )
        _draw_curves(axes, found, style.SEX_COLOURS[sex])
        self._label(axes, f", {SEX_NAMES[sex]}", style.axis_label(chart.measure))

    def _baseline(self, sex: Sex, ages: Floats) -> Floats:
        baseline = self.output.result.fitted.baseline.reference
        return baseline.centiles(self.chart.measure, sex, _LEVELS, ages).value

    def _lmsz(self, lmsz: LmszCurves | None, sex: Sex, ages: Floats) -> Floats | None:
        if lmsz is None or not lmsz.n[SEXES.index(sex)]:
            return None
        return lmsz.centiles(self.output.result.fitted.baseline.reference, sex, _LEVELS, ages).value

    def _points(self, sex: Sex | None) -> pa.Table:
        return tables.points(self.output, Selection(self.chart.group, self.chart.measure, sex))

    def _label(self, axes: "Axes", suffix: str, y_label: str) -> None:
        axes.set_title(title(self.chart, _MAX_NAME) + suffix, loc="left")
        axes.set_ylabel(y_label)
        _frame(axes)


def title(chart: Chart, longest: int = 200) -> str:
    measure = style.MEASURE_NAMES[chart.measure]
    if chart.group is None:
        return measure
    return f"{chart.group[:longest]}{'…' * (len(chart.group) > longest)}: {measure}"


def figure_of(
    panels: Callable[[Panels], list[Panel]], key: str, output: ChartOutput, selection: Selection
) -> Drawing:
    """The panels of the selected charts, or of the first twelve."""
    charts = tables.chosen(output, selection)
    shown = [p for c in charts[:_MAX_CHARTS] for p in panels(Panels.of(output, c, selection))]
    if not shown:
        raise NotFoundError("nothing_selected", "There is no chart of this group, measure and sex.")
    if len(charts) > _MAX_CHARTS:
        key += f" These are the first {_MAX_CHARTS} of {len(charts):,} charts: choose a group."
    return grid(shown, key, across=min(len(shown), 2 if len(shown) <= 4 else 4))


def grid(panels: Sequence[Panel], key: str, across: int) -> Drawing:
    def draw(figure: "Figure") -> None:
        down, width = -(-len(panels) // across), max(6.5, min(4.6 * across, 3.4 * across + 1))
        figure.set_size_inches(width, down * (0.62 * width / across + 0.9) + 0.3)
        for place, panel in enumerate(panels, start=1):
            panel(figure.add_subplot(down, across, place))
        figure.supxlabel(key, fontsize=8.5, color=style.MUTED, wrap=True)

    return draw


def diagnostics(output: ChartOutput, selection: Selection) -> Drawing:
    """Of the first selected chart and sex."""
    for chart in tables.chosen(output, selection):
        for fit in chart.lms:
            if selection.sex in (None, fit.sex):
                name = f"{title(chart, _MAX_NAME)}, {SEX_NAMES[fit.sex]}"
                return diagnostics_drawing(fit.diagnostics, name)
    raise NotFoundError("nothing_selected", "There is no chart of this group, measure and sex.")


def _draw_points(axes: "Axes", points: pa.Table, column: str, sex: Sex) -> None:
    step = -(-len(points) // _MAX_POINTS)
    ages, values = (points[name].to_numpy()[::step] for name in ("corrected_age_years", column))
    many = len(ages) > 500
    axes.plot(
        ages, values, "o", color=style.SEX_COLOURS[sex], markersize=1.6 if many else 3,
        markeredgewidth=0, alpha=0.3 if many else 0.5, rasterized=many,
    )  # fmt: skip


def _draw_curves(axes: "Axes", found: Centiles, colour: str, named: bool = True) -> None:
    ages = found.age_years
    for level, values in enumerate(found.value):
        axes.plot(ages, values, color=colour, linewidth=1.8 if level == 1 else 1.2)
        for end in np.flatnonzero(np.isfinite(values))[-1:] if named else ():
            axes.annotate(_LEVEL_NAMES[level], (ages[end], values[end]), (3, 0), size=7,
                          textcoords="offset points", va="center", color=colour)  # fmt: skip
    for lower, upper in zip(*found.bands or (), strict=True):
        upper = np.nan_to_num(upper, nan=_OFF_THE_PAGE)
        axes.fill_between(ages, lower, upper, color=colour, alpha=0.12, linewidth=0)


def _frame(axes: "Axes") -> None:
    """Fit the curves and points. A band can be far wider, or unbounded, and runs off the edge."""
    drawn = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
    low, high = np.nanmin(drawn), np.nanmax(drawn)
    axes.set_ylim(low - 0.06 * (high - low), high + 0.14 * (high - low))
    axes.margins(x=0.02)
    axes.locator_params(steps=[1, 2, 5, 10])
    axes.set_xlabel("Corrected age (years)")
