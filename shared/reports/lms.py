"""Figures and tables of the checks on an LMS fit."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from auxo.shared.charts.lms_diagnostics import LmsDiagnostics, Worm
from auxo.shared.reports import style
from auxo.shared.reports.views import Drawing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

_WORMS_ACROSS = 3
_DARKEST_Z = 5


def diagnostics_drawing(diagnostics: LmsDiagnostics, title: str) -> Drawing:
    """The worm plot above the Q statistics."""

    def draw(figure: "Figure") -> None:
        rows = -(-len(diagnostics.worms) // _WORMS_ACROSS)
        heights = [0.6 + 1.7 * rows, 2.2]
        figure.set_size_inches(9, sum(heights) + 0.3)
        figure.suptitle(title, fontweight="bold", x=0.01, ha="left")
        grid = figure.add_gridspec(2, height_ratios=heights)
        _draw_worms(figure.add_subfigure(grid[0]), diagnostics.worms, rows)
        _draw_q(figure.add_subfigure(grid[1]).add_subplot(), diagnostics)

    return draw


def shares_table(diagnostics: LmsDiagnostics) -> pa.Table:
    return pa.Table.from_pylist([vars(share) for share in diagnostics.shares])


def q_table(diagnostics: LmsDiagnostics) -> pa.Table:
    rows = [vars(statistic) for statistic in diagnostics.q_statistics]
    return pa.Table.from_pylist(rows).drop_columns("z")


def _draw_worms(figure: "SubFigure", worms: list[Worm], rows: int) -> None:
    figure.suptitle("Worm plot: a good fit stays within the shaded 95% limits", fontsize=10)
    figure.supxlabel("Normal quantile (z)", fontsize=9)
    figure.supylabel("Departure (SD)", fontsize=9)
    reach = max(1.1 * np.abs(worm.deviation).max() + 4 / np.sqrt(worm.n) for worm in worms)
    for place, worm in enumerate(worms, start=1):
        axes = figure.add_subplot(rows, min(len(worms), _WORMS_ACROSS), place)
        z = np.linspace(-3.2, 3.2, 65)
        limit = 1.96 * np.sqrt(ndtr(z) * ndtr(-z) / worm.n * 2 * np.pi) * np.exp(z * z / 2)
        axes.fill_between(z, -limit, limit, color=style.GRID, linewidth=0)
        axes.axhline(0, color=style.MUTED, linewidth=0.8)
        axes.plot(worm.z, worm.deviation, "o-", color=style.SERIES_COLOURS[0], markersize=2.5)
        axes.set(xlim=(-3.2, 3.2), ylim=(-reach, reach))
        ages = f"{worm.min_age_years:.1f} to {worm.max_age_years:.1f} years"
        axes.set_title(f"{ages} (n = {worm.n:,})", loc="left", fontsize=9)
        axes.grid(False)


def _draw_q(axes: "Axes", diagnostics: LmsDiagnostics) -> None:
    tests = diagnostics.q_statistics
    z = np.array([test.z for test in tests])
    axes.pcolormesh(z, cmap="RdBu_r", vmin=-_DARKEST_Z, vmax=_DARKEST_Z, edgecolors="white")
    for row, group in np.argwhere(np.abs(z) > 2):
        colour = "white" if abs(z[row, group]) > 3 else style.INK
        axes.text(group + 0.5, row + 0.5, f"{z[row, group]:.1f}", ha="center", va="center",
                  fontsize=6.5, color=colour)  # fmt: skip
    labels = [t.moment + ("" if t.p_value is None else f"\np = {t.p_value:.2g}") for t in tests]
    axes.set_yticks(np.arange(len(tests)) + 0.5, labels, fontsize=8)
    edges = np.arange(0, z.shape[1] + 1, 1 + z.shape[1] // 16)
    axes.set_xticks(edges, [f"{age:.1f}" for age in diagnostics.q_age_years[edges]])
    axes.set_title("Q statistics by age group: red is too high, blue too low; printed beyond ±2")
    axes.set_xlabel("Corrected age (years)")
    axes.invert_yaxis()
    axes.grid(False)
    axes.tick_params(axis="y", length=0)
    axes.spines[:].set_visible(False)
