"""A chart job's figures, after the paper's: centiles over the data, with the baseline dashed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from auxo.shared.charts.bayes.scale import Scale
from auxo.shared.charts.lms.diagnostics import LmsDiagnostics, Worm
from auxo.shared.charts.lmsz.z_curves import LmszCurves
from auxo.shared.charts.results import Chart
from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.core.wording import p_in_words
from auxo.shared.references.reference import Centiles
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import Grid, Panel, first_of
from auxo.shared.reports.rows import nothing, numbers, where
from auxo.shared.reports.views import Drawing, Selection
from auxo.shared.reports.views import chart_tables as tables
from auxo.shared.reports.views.chart_tables import ChartOutput

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEVELS = np.array([-2.0, 0, 2])
_MAX_CHARTS, _BAND_AGES = 12, 100
_OFF_THE_PAGE = 1_000.0
_ACROSS, _DARKEST_Z = 3, 5  # of the diagnostics of an LMS fit
_NO_CHART = "There is no chart of this group, measure and sex."
_KEY = "Solid lines are the chart's centiles, and the shading their 95% confidence bands."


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
        name = title(self.chart, 20)
        panel = Panel(name, style.CORRECTED_AGE, "Baseline z-score", self._z_scale)
        return [panel] if self.sexes else []

    def measurements(self) -> list[Panel]:
        return self._by_sex("Baseline", self._baseline if self.chart.model else lambda *_: None)

    def over_lmsz(self) -> list[Panel]:
        key, fitted = (self.chart.group, self.chart.measure), self.output.result.lmsz_comparison
        lmsz = next((one for one in fitted if (one.group, one.measure) == key), None)
        return self._by_sex("By LMSz", partial(self._lmsz, lmsz))

    def _by_sex(self, name: str, dashed: Callable[[Sex, Floats], Floats | None]) -> list[Panel]:
        group = f"{who}: " if (who := whose(self.chart, 24)) else ""
        return [
            Panel(
                group + style.CHILDREN[sex] if group else style.CHILDREN[sex].capitalize(),
                style.CORRECTED_AGE,
                style.axis_label(self.chart.measure),
                partial(self._measurements, sex, name, dashed),
            )
            for sex in self.sexes
        ]

    def _z_scale(self, axes: "Axes") -> None:
        model = self.chart.model
        apart = len(self.sexes) == 1 or (model is not None and "sex" in model.mean + model.sd)
        for sex in self.sexes:
            self._draw_points(axes, sex, "baseline_z")
            if apart or sex == self.sexes[0]:
                colour = style.SEX_COLOURS[sex] if apart else style.INK
                _draw_curves(axes, self._on_z_scale(sex), colour, named=sex == self.sexes[0])
        span, levels = np.array(axes.dataLim.intervalx), np.column_stack([_LEVELS, _LEVELS])
        _draw_dashed(axes, span, levels, "Baseline")
        _frame(axes)

    def _centiles(self, sex: Sex) -> Centiles:
        chart, fitted = self.chart, self.output.result.fitted
        return fitted.centiles(chart.measure, sex, _LEVELS, None, chart.group, chart.subgroup)

    def _on_z_scale(self, sex: Sex) -> Centiles:
        found, baseline = self._centiles(sex), self.output.result.fitted.baseline.reference
        lms = baseline.lms(self.chart.measure, SEXES.index(sex), found.age_years)
        lower, upper = map(lms.z, found.bands or (found.value, found.value))
        return replace(found, value=lms.z(found.value), bands=(lower, upper))

    def _measurements(
        self, sex: Sex, name: str, dashed: Callable[[Sex, Floats], Floats | None], axes: "Axes"
    ) -> None:
        found = self._centiles(sex)
        self._draw_points(axes, sex, "value")
        _draw_curves(axes, found, style.SEX_COLOURS[sex])
        if (other := dashed(sex, found.age_years)) is not None:
            _draw_dashed(axes, found.age_years, other, name)
        _frame(axes)

    def _baseline(self, sex: Sex, ages: Floats) -> Floats:
        baseline = self.output.result.fitted.baseline.reference
        return baseline.centiles(self.chart.measure, sex, _LEVELS, ages).value

    def _lmsz(self, lmsz: LmszCurves | None, sex: Sex, ages: Floats) -> Floats | None:
        if lmsz is None or sex not in lmsz.sexes:
            return None
        return lmsz.centiles(self.output.result.fitted.baseline.reference, sex, _LEVELS, ages).value

    @cached_property
    def _points(self) -> pa.Table:
        points = tables.points(self.output, Selection(self.chart.group, self.chart.measure))
        return (
            points if self.chart.subgroup is None else where(points, subgroup=self.chart.subgroup)
        )

    def _draw_points(self, axes: "Axes", sex: Sex, column: str) -> None:
        ages, values = numbers(where(self._points, sex=sex), "corrected_age_years", column)
        scale = Scale.of(self.output.result.fitted.baseline.reference, self.chart.measure)
        if self.chart.model:  # adults are drawn where they count
            ages = np.minimum(ages, scale.adult_years[SEXES.index(sex)])
        if len(ages):
            marks.dots(axes, ages, values, style.SEX_COLOURS[sex], style.CHILDREN[sex].capitalize())


def title(chart: Chart, width: int = 80) -> str:
    measure = style.measure_name(chart.measure)
    return f"{who}: {measure}" if (who := whose(chart, width)) else measure


def whose(chart: Chart, width: int = 80) -> str:
    """Its group and class, if it has any."""
    names = (chart.group, chart.subgroup)
    return ", ".join(style.plain(name, width) for name in names if name is not None)


def figure_of(
    panels: Callable[[Panels], list[Panel]], output: ChartOutput, selection: Selection
) -> Drawing:
    """The panels of the selected charts, or of the first twelve."""
    charts = tables.chosen(output, selection)
    shown = [p for c in charts[:_MAX_CHARTS] for p in panels(Panels.of(output, c, selection))]
    if not shown:
        raise nothing(_NO_CHART)
    note = f"{_KEY} {first_of(_MAX_CHARTS, len(charts), 'charts')}"
    return Grid(shown, row_inches=3.8, same_y=len(charts) == 1, note=note)


def side_by_side(panels: list[Panel]) -> Drawing:
    """Those of one chart."""
    return Grid(panels, len(panels), row_inches=3.8, same_y=True, note=_KEY)


def diagnostics(output: ChartOutput, selection: Selection) -> Drawing:
    """Of the first selected chart and sex."""
    for chart in tables.chosen(output, selection):
        for fit in chart.lms:
            if selection.sex in (None, fit.sex):
                name = f"{title(chart, 24)}, {style.CHILDREN[fit.sex]}"
                return diagnostics_drawing(fit.diagnostics, name)
    raise nothing(_NO_CHART)


def _draw_curves(axes: "Axes", found: Centiles, colour: str, named: bool = True) -> None:
    ages = found.age_years
    marks.lines(axes, ages, found.value[::2], color=colour, linewidth=1.1)
    axes.plot(ages, found.value[1], color=colour, linewidth=1.8)
    if named:
        marks.name_centiles(axes, found.z, ages, found.value, colour)
    if found.bands:
        few = np.unique(np.linspace(0, len(ages) - 1, _BAND_AGES).astype(int))
        lower, upper = (limit[:, few] for limit in found.bands)
        marks.band(axes, ages[few], lower, np.nan_to_num(upper, nan=_OFF_THE_PAGE), colour)


def _draw_dashed(axes: "Axes", ages: Floats, curves: Floats, name: str) -> None:
    label = f"{name}: 2nd, 50th and 98th centiles"
    marks.lines(axes, ages, curves, color="#48525e", linestyle=style.DASHES, lw=0.9, label=label)


def _frame(axes: "Axes") -> None:
    """Fit the curves and points. A band can be far wider, or unbounded, and runs off the edge."""
    drawn = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
    low, high = np.nanmin(drawn), np.nanmax(drawn)
    axes.set_ylim(low - 0.06 * (high - low), high + 0.14 * (high - low))


def diagnostics_drawing(diagnostics: LmsDiagnostics, title: str) -> Drawing:
    """The worm plots above the Q statistics."""
    worms = diagnostics.worms
    reach = max(1.1 * np.abs(worm.deviation).max() + 4 / np.sqrt(worm.n) for worm in worms)
    panels = [
        Panel(
            f"{worm.min_age_years:.1f} to {worm.max_age_years:.1f} years (n = {worm.n:,})",
            "Normal quantile (z)",
            "Departure (SD)",
            partial(_draw_worm, worm, reach),
        )
        for worm in worms
    ]
    q_title = "Q statistics by age group: red is too high, blue too low; printed beyond ±2"
    q_panel = Panel(q_title, style.CORRECTED_AGE, "", partial(_draw_q, diagnostics), _ACROSS)
    note = "In a good fit, each worm stays within its shaded 95% limits."
    return Grid([*panels, q_panel], _ACROSS, row_inches=2.2, heading=title, note=note)


def _draw_worm(worm: Worm, reach: float, axes: "Axes") -> None:
    z = np.linspace(-3.2, 3.2, 65)
    limit = 1.96 * np.sqrt(ndtr(z) * ndtr(-z) / worm.n * 2 * np.pi) * np.exp(z * z / 2)
    marks.band(axes, z, -limit, limit, style.MUTED)
    marks.level(axes)
    axes.plot(worm.z, worm.deviation, "o-", color=style.SERIES_COLOURS[0], markersize=2.5)
    axes.set(xlim=(-3.2, 3.2), ylim=(-reach, reach))
    axes.locator_params(nbins=4)
    axes.grid(False)


def _draw_q(diagnostics: LmsDiagnostics, axes: "Axes") -> None:
    tests = diagnostics.q_statistics
    z = np.array([test.z for test in tests])
    axes.pcolormesh(z, cmap="RdBu_r", vmin=-_DARKEST_Z, vmax=_DARKEST_Z, edgecolors="white")
    for row, group in np.argwhere(np.abs(z) > 2):
        colour = "white" if abs(z[row, group]) > 3 else style.INK
        axes.text(group + 0.5, row + 0.5, f"{z[row, group]:.1f}", ha="center", va="center",
                  fontsize=6.5, color=colour)  # fmt: skip
    labels = [t.moment + ("" if t.p_value is None else _p(t.p_value)) for t in tests]
    marks.name_ticks(axes.yaxis, np.arange(len(tests)) + 0.5, labels)
    edges = np.arange(0, z.shape[1] + 1, 1 + z.shape[1] // 16)
    marks.name_ticks(axes.xaxis, edges, [f"{age:.1f}" for age in diagnostics.q_age_years[edges]])
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)


def _p(value: float) -> str:
    return f"\np = {p_in_words(value)}".replace("= <", "<")
