"""The tables and report of a norm."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from auxo.shared.core.results import Output
from auxo.shared.norms.result import NestedModelTest, NormBuild, NormCell, NormResult, stratum_label
from auxo.shared.reports.norm_figures import (
    coefficients_drawing,
    distributions_drawing,
    rmse_drawing,
)
from auxo.shared.reports.rows import columns, excluded_beside, excluded_section, nothing, require
from auxo.shared.reports.views import Drawing, Section, Selection, Views

InStratum = TypeVar("InStratum", NormCell, NormBuild)


def _models(output: Output[NormResult], selection: Selection) -> pa.Table:
    _chosen_cells(output, selection)
    return pa.Table.from_pylist(
        [
            {"model": model.label, "fit": name, "n": model.n, **asdict(accuracy)}
            for model in output.result.models
            for name, accuracy in (("unsmoothed", model.unsmoothed), ("smoothed", model.smoothed))
        ]
    )


def _importance(output: Output[NormResult], selection: Selection) -> pa.Table:
    _chosen_cells(output, selection)
    return pa.Table.from_pylist([asdict(step) for step in output.result.importance])


def _tests(output: Output[NormResult], selection: Selection) -> pa.Table:
    _chosen_cells(output, selection)
    return pa.table(columns(output.result.tests, NestedModelTest))


def _cells(output: Output[NormResult], selection: Selection) -> pa.Table:
    rows = [_row(cell) | {"coefficients": None} for cell in _chosen_cells(output, selection)]
    return pa.Table.from_pylist(rows).drop_columns("coefficients")


def _coefficients(output: Output[NormResult], selection: Selection) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"stratum": stratum_label(cell.stratum), "age_years": cell.age_years, **asdict(one)}
            for cell in _chosen_cells(output, selection)
            for one in cell.coefficients
        ]
    )


def _builds(output: Output[NormResult], selection: Selection) -> pa.Table:
    builds = _chosen_builds(output, selection)
    return pa.Table.from_pylist([_row(build) | {"covariates": build.label} for build in builds])


def _row(item: NormCell | NormBuild) -> dict[str, Any]:
    return vars(item) | {"stratum": stratum_label(item.stratum)}


def _chosen_cells(output: Output[NormResult], selection: Selection) -> list[NormCell]:
    require(selection, group=None, id=None, measure=output.result.outcome)
    if not (cells := _of_sex(output.result.cells, selection)):
        raise nothing("No stratum has that sex.", "sex")
    return cells


def _chosen_builds(output: Output[NormResult], selection: Selection) -> list[NormBuild]:
    _chosen_cells(output, selection)
    return _of_sex(output.result.builds, selection)


def _of_sex(items: Sequence[InStratum], selection: Selection) -> list[InStratum]:
    """A stratum that is not by sex serves both."""
    return [one for one in items if selection.sex in (None, one.stratum.get("sex", selection.sex))]


def _coefficients_figure(output: Output[NormResult], selection: Selection) -> Drawing:
    return coefficients_drawing(output.result, _chosen_cells(output, selection))


def _rmse_figure(output: Output[NormResult], selection: Selection) -> Drawing:
    return rmse_drawing(output.result, _chosen_cells(output, selection))


def _distributions_figure(output: Output[NormResult], selection: Selection) -> Drawing:
    if not (builds := _chosen_builds(output, selection)):
        raise nothing("No build has that sex.", "sex")
    return distributions_drawing(output.result, builds)


def _report(output: Output[NormResult], selection: Selection) -> list[Section]:
    result, shown = output.result, (output, selection)
    builds = _builds(*shown)
    return [
        Section(
            f"Norm for {result.outcome}",
            f"The model {result.models[0].label}, fitted on {result.n:,} rows of"
            f" {result.children:,} children. Each curve is what the norm expects of a healthy child"
            " of one build; the grey area is what age and stratum alone would expect.",
            figures=[_distributions_figure(*shown)] if len(builds) else [],
            tables=[builds.drop_columns("reason")] if len(builds) else [],
        ),
        Section(
            "What matters most",
            "Each variable in turn is the one that explains most of what the earlier ones left.",
            tables=[_importance(*shown)],
        ),
        Section(
            "Competing models",
            "Judge by cv rmse, the error for children who were left out of the fit: lower is"
            " better. A small p value says that the fuller of two nested models fits better.",
            tables=[_models(*shown), _tests(*shown)],
        ),
        Section(
            "Coefficients by age",
            "Points are each year's own regression, and lines the smoothed norm. A slope is the"
            f" change in {result.outcome} for one unit of a covariate, with the others held still.",
            figures=[_coefficients_figure(*shown)],
        ),
        Section(
            "Spread and normality by age",
            _on_normality(_chosen_cells(*shown)),
            figures=[_rmse_figure(*shown)],
            tables=[_cells(*shown)],
        ),
        *excluded_section(result.excluded),
    ]


def _on_normality(cells: Sequence[NormCell]) -> str:
    p_values = np.array([[c.normality_p, c.unadjusted_normality_p] for c in cells], float)
    (tested, _), (adjusted, plain) = np.isfinite(p_values).sum(0), (p_values < 0.05).sum(0)
    return (
        f"Of {tested} cells tested, the residuals fail Shapiro-Wilk's test at the 5% level in"
        f" {adjusted}, against {plain} for age and stratum alone. Chance would give about"
        f" {0.05 * tested:.0f}."
    )


VIEWS = Views(
    title="Adjusted norm",
    tables={
        "models": _models,
        "importance": _importance,
        "tests": _tests,
        "cells": _cells,
        "coefficients": _coefficients,
        "builds": _builds,
        "excluded": excluded_beside(_chosen_cells),
    },
    figures={
        "coefficients": _coefficients_figure,
        "rmse": _rmse_figure,
        "distributions": _distributions_figure,
    },
    report=_report,
)
