"""A norm's coefficients, its spread by age, and the distributions that it expects."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, product
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.norms.result import NormBuild, NormCell, NormResult, stratum_label
from auxo.shared.reports.style import GRID, MUTED, SERIES_COLOURS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 24
_LINES = list(product(["-", "--", ":"], SERIES_COLOURS))


def draw_coefficients(result: NormResult, cells: Sequence[NormCell], figure: "Figure") -> None:
    terms = [coefficient.term for coefficient in cells[0].coefficients]
    panels = _panels(
        figure, [f"Slope on {term}" if i else "Intercept" for i, term in enumerate(terms)]
    )
    for (label, own), (dash, colour) in zip(_by_stratum(cells).items(), cycle(_LINES)):
        ages = [cell.age_years for cell in own]
        coefficients = np.array([[(c.raw, c.smoothed) for c in x.coefficients] for x in own], float)
        for index, axes in enumerate(panels):
            raw, smoothed = coefficients[:, index].T
            axes.plot(ages, raw, "o", color=colour, ms=3, alpha=0.5, mew=0)
            axes.plot(ages, smoothed, dash, color=colour, label=_wrapped(label))
    for axes in panels[1:]:
        axes.axhline(0, color=MUTED, linewidth=0.7)
    _label_by_age(figure, panels, result.outcome)


def draw_rmse(result: NormResult, cells: Sequence[NormCell], figure: "Figure") -> None:
    strata = _by_stratum(cells)
    panels = _panels(figure, list(strata))
    for axes, own in zip(panels, strata.values(), strict=False):
        ages = [cell.age_years for cell in own]
        series = [
            ("Age and stratum alone", MUTED, [(c.unadjusted_rmse, c.unadjusted_sd) for c in own])
        ]
        if result.fitted.covariates:
            series.append(("Adjusted", SERIES_COLOURS[0], [(c.rmse, c.sd) for c in own]))
        for label, colour, pairs in series:
            rmse, sd = np.array(pairs, float).T
            axes.plot(ages, rmse, "o", color=colour, ms=3.5, label=f"{label}: RMSE of each year")
            axes.plot(ages, sd, color=colour, label=f"{label}: SD used in scores")
    top = max(axes.get_ylim()[1] for axes in panels)
    for axes in panels:
        axes.set_ylim(0, top)
    _label_by_age(figure, panels, f"Spread of {result.outcome}")


def draw_distributions(result: NormResult, builds: Sequence[NormBuild], figure: "Figure") -> None:
    """One panel for each stratum and age."""
    groups = defaultdict(list)
    for build in builds:
        groups[f"{stratum_label(build.stratum)}, {build.age_years:.3g} years"].append(build)
    panels = _panels(figure, list(groups), height=3.1)
    for axes, own in zip(panels, groups.values(), strict=False):
        axes.set(yticks=[], xlabel=result.outcome)
        axes.grid(False)
        axes.spines["left"].set_visible(False)
        if not np.isfinite(np.array(own[0].unadjusted_sd, float)):
            axes.set_axis_off()
            axes.text(0.5, 0.5, _wrapped(own[0].message or ""), ha="center", color=MUTED)
        else:
            _draw_builds(axes, own)


def _draw_builds(axes: "Axes", builds: Sequence[NormBuild]) -> None:
    plain = _bell(builds[0].unadjusted_expected, builds[0].unadjusted_sd)
    axes.fill_between(*plain, color=GRID, edgecolor=MUTED, lw=0.6, label="Age and stratum alone")
    for build, colour in zip(builds, cycle(SERIES_COLOURS)):
        if build.covariates:
            axes.plot(*_bell(build.expected, build.sd), color=colour, label=fill(build.label, 60))
    axes.set_ylim(0, axes.get_ylim()[1] * (1.15 + 0.12 * len(builds)))
    axes.legend(loc="upper left", fontsize=7, handlelength=1.2, borderaxespad=0.1)


def _bell(mean: float | None, sd: float | None) -> tuple[Floats, Floats]:
    """A Normal density, up to a constant."""
    centre, scale = np.array([mean, sd], float)
    z = np.linspace(-3.5, 3.5, 141)
    return centre + scale * z, np.exp(-z * z / 2) / scale


def _by_stratum(cells: Sequence[NormCell]) -> dict[str, list[NormCell]]:
    strata = defaultdict(list)
    for cell in cells:
        strata[stratum_label(cell.stratum)].append(cell)
    return strata


def _panels(figure: "Figure", titles: Sequence[str], height: float = 2.6) -> list["Axes"]:
    shown = titles[:_MOST_PANELS]
    columns = min(len(shown), 2)
    rows = -(-len(shown) // columns)
    figure.set_size_inches(9, max(0.7 + height * rows, 4))
    figure.set_layout_engine("constrained", hspace=0.06, wspace=0.05)
    if len(shown) < len(titles):
        figure.suptitle(f"The first {len(shown)} of {len(titles)}. The tables have them all.")
    return [
        figure.add_subplot(rows, columns, place, title=_wrapped(title))
        for place, title in enumerate(shown, 1)
    ]


def _label_by_age(figure: "Figure", panels: Sequence["Axes"], outcome: str) -> None:
    for axes in panels:
        axes.locator_params("x", integer=True)
    for axes in panels[-2:]:
        axes.set_xlabel("Age (years)")
    figure.supylabel(outcome, fontsize="medium")
    lines, labels = panels[0].get_legend_handles_labels()
    most, columns = len(_LINES), 2 if len(lines) <= 4 else 3
    figure.legend(lines[:most], labels[:most], loc="outside lower center", ncols=columns)


def _wrapped(text: str) -> str:
    return fill(text, 50, max_lines=2, placeholder="…")
