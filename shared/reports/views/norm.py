"""The tables, figures and report of a norm."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from textwrap import fill
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa

from auxo.shared.core.arrays import Floats
from auxo.shared.core.results import Output
from auxo.shared.core.wording import counted, p_in_words
from auxo.shared.norms.curvature import BASIS
from auxo.shared.norms.norm import Norm
from auxo.shared.norms.result import NestedModelTest, NormBuild, NormCell, NormResult, stratum_label
from auxo.shared.norms.shape import SinhArcsinh
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import Grid, Panel, first_of
from auxo.shared.reports.rows import columns, excluded_beside, excluded_section, nothing, require
from auxo.shared.reports.views import Drawing, Section, Selection, Views

if TYPE_CHECKING:
    from matplotlib.axes import Axes

InStratum = TypeVar("InStratum", NormCell, NormBuild)
T = TypeVar("T")
_HEADINGS = {
    "n": "rows",
    "sd": "SD",
    "unadjusted_sd": "unadjusted SD",
    "rmse": "root mean squared error",
    "unadjusted_rmse": "unadjusted error",
    "smoothed_rmse": "smoothed error",
    "cv_rmse": "held-out error",
    "sse": "sum of squared errors",
    "adjusted_r2": "share explained (adjusted R²)",
    "f": "F statistic",
    "df_numerator": "parameters added",
    "df_denominator": "degrees of freedom left",
    "filled": "filled from other ages",
    "stratum": "group",
    "full": "fuller model",
    "reduced": "simpler model",
    "lower": "value at z-score -2",
    "upper": "value at z-score +2",
}

_MAX_PANELS = 24
_LINES = list(product(["-", "--", ":"], style.SERIES_COLOURS))
_UNADJUSTED = "Age and group alone"


def _narrowed(output: Output[NormResult], selection: Selection) -> NormResult:
    """With only the cells and builds of the selected sex."""
    result = output.result
    require(selection, group=None, id=None, measure=result.outcome)
    if not (cells := _of_sex(result.cells, selection)):
        raise nothing("No stratum has that sex.", "sex")
    return replace(result, cells=cells, builds=_of_sex(result.builds, selection))


def _of_sex(items: Sequence[InStratum], selection: Selection) -> list[InStratum]:
    """A stratum that is not by sex serves both."""
    return [one for one in items if selection.sex in (None, one.stratum.get("sex", selection.sex))]


def _view(make: Callable[[NormResult], T]) -> Callable[[Output[NormResult], Selection], T]:
    return lambda output, selection: make(_narrowed(output, selection))


def _models(result: NormResult) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"model": model.label, "fit": name, "n": model.n, **vars(accuracy)}
            for model in result.models
            for name, accuracy in (("unsmoothed", model.unsmoothed), ("smoothed", model.smoothed))
        ]
    )


def _importance(result: NormResult) -> pa.Table:
    return pa.Table.from_pylist([vars(step) for step in result.importance])


def _tests(result: NormResult) -> pa.Table:
    return pa.table(columns(result.tests, NestedModelTest))


def _cells(result: NormResult) -> pa.Table:
    cells = columns(result.cells, NormCell)
    del cells["coefficients"]
    return pa.table(cells | {"stratum": list(map(stratum_label, cells["stratum"]))})


def _coefficients(result: NormResult) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"stratum": stratum_label(cell.stratum), "age_years": cell.age_years, **vars(one)}
            for cell in result.cells
            for one in cell.coefficients
        ]
    )


def _builds(result: NormResult) -> pa.Table:
    cells = columns(result.builds, NormBuild)
    cells["covariates"] = [build.label for build in result.builds]
    return pa.table(cells | {"stratum": list(map(stratum_label, cells["stratum"]))})


def _report(output: Output[NormResult], selection: Selection) -> list[Section]:
    result = _narrowed(output, selection)
    return [
        Section.answer(
            _answer(result),
            used={
                "Outcome": result.outcome,
                "Separate curves by": ", ".join(result.models[0].strata) or "nothing",
                "Adjusted for": ", ".join(["age", *result.models[0].covariates]),
            },
        ),
        Section(
            "What the norm expects",
            _on_expectations(result),
            figures=[distributions_drawing(result)] if result.builds else [],
            tables=[_worded(_builds(result))],
        ),
        Section(
            "What matters most",
            "Each variable in turn is the one that explains most of what the earlier ones left.",
            tables=[_worded(_importance(result))],
        ),
        Section(
            "Competing models",
            "Judge by the held-out error, for children who were left out of the fit: lower is"
            " better. A small p value says that the fuller of two nested models fits better.",
            tables=[_worded(_models(result)), _worded(_small_p_in_words(_tests(result)))],
        ),
        Section(
            "Coefficients by age",
            f"A slope is the change in {result.outcome} for one unit of a covariate, with the"
            " others held still.",
            figures=[coefficients_drawing(result)],
        ),
        *([_on_bends(result)] if result.fitted.adjusted.curvature else []),
        Section(
            "Spread and normality by age",
            _on_normality(result.cells)
            + " The z-scores allow for their actual shape." * bool(result.fitted.adjusted.shape),
            figures=[rmse_drawing(result)],
            tables=[_worded(_cells(result))],
        ),
        *excluded_section(result.excluded, selection),
    ]


def _answer(result: NormResult) -> str:
    """What the norm scores, and how much its covariates narrow the range expected."""
    covered = result.fitted.describe().coverage
    low, high = min(c.min_age_years for c in covered), max(c.max_age_years for c in covered)
    text = (
        f"This norm scores {result.outcome} from {low:g} to {high:g} years, and rests on "
        f"{counted(result.children, 'child', 'children')}."
    )
    if not (covariates := result.models[0].covariates):
        return text
    n, sd, plain = np.array([(c.n, c.sd, c.unadjusted_sd) for c in result.cells]).T
    narrower = 1 - np.sqrt(n @ sd**2 / (n @ plain**2))
    gain = f"narrows the range expected of a child by {narrower:.0%}"
    gain = gain if narrower >= 0.005 else "does not narrow the range expected of a child"
    return f"{text} Allowing for {', '.join(covariates)} {gain}."


def _on_expectations(result: NormResult) -> str:
    norm = result.fitted
    names = " and ".join(variable.name for variable in norm.stratified_by)
    text = f"A group is the children of one {names}. " * bool(names)
    if norm.covariates:
        text += "Each curve is what the norm expects of a healthy child of one build, and the grey"
        text += " area is what age and group alone would expect."
    else:
        text += "The grey area is what the norm expects of a healthy child of that group and age."
    if norm.adjusted.shape:
        text += " Healthy values do not follow one Normal curve, and the z-scores allow for that."
    return f"{text} SD is the standard deviation."


def _worded(table: pa.Table) -> pa.Table:
    return table.rename_columns([_HEADINGS.get(name, name) for name in table.column_names])


def _small_p_in_words(tests: pa.Table) -> pa.Table:
    texts = list(map(p_in_words, tests["p_value"].to_pylist()))
    return tests.drop_columns("p_value").append_column("p_value", pa.array(texts, pa.string()))


def _on_bends(result: NormResult) -> Section:
    return Section(
        "Where an effect is not straight",
        "Children who were left out of the fit are predicted better when these effects curve. Each "
        "curve is added to the straight slope, and matters most for the smallest and the largest.",
        figures=[bends_drawing(result)],
    )


def _on_normality(cells: Sequence[NormCell]) -> str:
    p_values = np.array([[c.normality_p, c.unadjusted_normality_p] for c in cells], float)
    (tested, _), (adjusted, plain) = np.isfinite(p_values).sum(0), (p_values < 0.05).sum(0)
    return (
        f"Of {tested} years of age tested, counting each group apart, the differences from the"
        f" expected value fail Shapiro-Wilk's test of normality at the 5% level in {adjusted},"
        f" against {plain} for age and group alone. Chance would give about {0.05 * tested:.0f}."
    )


def coefficients_drawing(result: NormResult) -> Drawing:
    strata, outcome = _by_stratum(result.cells), style.plain(result.outcome, 20)
    panels = [
        Panel(
            f"Slope on {one.term}" if place else "Intercept",
            style.AGE,
            f"{outcome} per unit" if place else outcome,
            partial(_draw_coefficient, strata, place),
        )
        for place, one in enumerate(result.cells[0].coefficients)
    ]
    note = "Dots are each year's regression, and lines the smoothed norm. "
    note += "The lines leave out the bends. " * bool(result.fitted.adjusted.curvature)
    return Grid(panels, note=note + first_of(len(_LINES), len(strata), "groups"))


def bends_drawing(result: NormResult) -> Drawing:
    if not (curvature := result.fitted.adjusted.curvature):
        say = partial(marks.message, text="Every effect in this norm is straight.")
        return Grid([Panel("", "", "", say)], row_inches=1.5)
    names = [term for variable in result.fitted.covariates for term in variable.terms]
    panels = [
        Panel(
            names[term],
            "Standard deviations from the mean for age",
            "Added to the expected value (SD)",
            partial(_draw_bend, coefficients),
        )
        for term, coefficients in zip(curvature.terms, curvature.coefficients, strict=True)
    ]
    return Grid(panels, same_y=True)


def _draw_bend(coefficients: Floats, axes: "Axes") -> None:
    scores = np.linspace(-2.5, 3.5, 61)
    axes.plot(scores, BASIS.design(scores) @ coefficients, color=style.SERIES_COLOURS[0])
    marks.level(axes)


def rmse_drawing(result: NormResult) -> Drawing:
    label, adjusted = f"Spread of {style.plain(result.outcome, 20)}", bool(result.fitted.covariates)
    panels = [
        Panel(name, style.AGE, label, partial(_draw_rmse, own, adjusted))
        for name, own in _by_stratum(result.cells).items()
    ]
    note = "Dots are each year's root mean squared error, and lines an average build's SD. "
    note += first_of(_MAX_PANELS, len(panels), "groups")
    return Grid(panels[:_MAX_PANELS], same_y=True, note=note)


def distributions_drawing(result: NormResult) -> Drawing:
    """One panel for each stratum and age."""
    if not result.builds:
        raise nothing("No build has that sex.", "sex")
    groups = defaultdict(list)
    for build in result.builds:
        groups[f"{stratum_label(build.stratum)}, {build.age_years:.3g} years"].append(build)
    panels = [
        Panel(
            name,
            style.plain(result.outcome, 40),
            "Density",
            partial(_draw_builds, result.fitted, own),
        )
        for name, own in groups.items()
    ]
    return Grid(panels[:_MAX_PANELS], note=first_of(_MAX_PANELS, len(panels), "groups and ages"))


def _draw_coefficient(strata: dict[str, list[NormCell]], place: int, axes: "Axes") -> None:
    for (name, cells), (dashes, colour) in zip(strata.items(), _LINES, strict=False):
        yearly = [(c.coefficients[place].raw, c.coefficients[place].smoothed) for c in cells]
        by_sex = {str(sex): own for sex, own in style.SEX_COLOURS.items()}
        _draw_by_age(axes, cells, yearly, by_sex.get(name, colour), style.plain(name, 40), dashes)
    if place:
        marks.level(axes)


def _draw_rmse(cells: list[NormCell], adjusted: bool, axes: "Axes") -> None:
    unadjusted = [(cell.unadjusted_rmse, cell.unadjusted_sd) for cell in cells]
    _draw_by_age(axes, cells, unadjusted, style.MUTED, _UNADJUSTED)
    if adjusted:
        yearly = [(cell.rmse, cell.sd) for cell in cells]
        _draw_by_age(axes, cells, yearly, style.SERIES_COLOURS[0], "Adjusted")
    axes.set_ylim(0, 1.08 * axes.dataLim.y1)


def _draw_by_age(
    axes: "Axes",
    cells: list[NormCell],
    yearly: Sequence[tuple[float | None, float | None]],
    colour: str,
    label: str,
    dashes: str = "-",
) -> None:
    """`yearly` has each cell's raw and smoothed value."""
    ages, (raw, smoothed) = np.array([cell.age_years for cell in cells]), np.array(yearly, float).T
    axes.plot(ages, raw, "o", color=colour, markersize=3.5, alpha=0.6, markeredgewidth=0)
    axes.plot(ages, smoothed, dashes, color=colour, label=label)
    axes.locator_params("x", integer=True)


def _draw_builds(norm: Norm, builds: Sequence[NormBuild], axes: "Axes") -> None:
    """The builds differ by panel, so each panel names its own."""
    first = builds[0]
    if not np.isfinite(np.array(first.unadjusted_sd, float)):
        marks.message(axes, fill(style.plain(first.message or "", 150), 50))
        return
    stratum = np.array([[each.levels for each in norm.strata].index(first.stratum)])
    plain, own = (
        curves.errors(norm.grid, stratum, np.array([first.age_years]))
        for curves in (norm.unadjusted, norm.adjusted)
    )
    x, density = _density(first.unadjusted_expected, first.unadjusted_sd, plain)
    marks.band(axes, x, 0 * x, density, style.INK, _UNADJUSTED)
    drawn = [build for build in builds if build.covariates][: len(style.SERIES_COLOURS)]
    for place, (build, colour) in enumerate(zip(drawn, style.SERIES_COLOURS, strict=False)):
        axes.plot(*_density(build.expected, build.sd, own), color=colour)
        name = style.plain(build.label, 66)
        axes.text(0.02, 0.94 - 0.065 * place, name, size=7.5, c=colour, transform=axes.transAxes)
    axes.set_ylim(0, axes.dataLim.y1 / (0.95 - 0.065 * len(drawn)))
    marks.name_ticks(axes.yaxis, [], [])


def _density(mean: float | None, sd: float | None, errors: SinhArcsinh) -> tuple[Floats, Floats]:
    centre, scale = np.array([mean, sd], float)
    residual = errors.residual(np.linspace(-3.3, 3.3, 141))
    return centre + scale * residual, errors.density(residual) / scale


def _by_stratum(cells: Sequence[NormCell]) -> dict[str, list[NormCell]]:
    strata = defaultdict(list)
    for cell in cells:
        strata[stratum_label(cell.stratum)].append(cell)
    return strata


VIEWS = Views(
    "Adjusted norm",
    {
        "models": _view(_models),
        "importance": _view(_importance),
        "tests": _view(_tests),
        "cells": _view(_cells),
        "coefficients": _view(_coefficients),
        "builds": _view(_builds),
        "excluded": excluded_beside(_narrowed),
    },
    {
        "coefficients": _view(coefficients_drawing),
        "bends": _view(bends_drawing),
        "rmse": _view(rmse_drawing),
        "distributions": _view(distributions_drawing),
    },
    _report,
)
