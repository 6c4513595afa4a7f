"""A fitted growth model's tables, figures and report."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.arrays import Floats
from auxo.shared.core.results import Output
from auxo.shared.core.wording import counted
from auxo.shared.models.fitted import FittedModel, ModelResult
from auxo.shared.models.visits import Visits
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import Grid, Panel
from auxo.shared.reports.rows import excluded_beside, excluded_section, numbers, stored, where
from auxo.shared.reports.views import Drawing, Section, Selection, Views

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MODEL_TITLES = {
    "lme": "linear mixed model",
    "fpca": "functional principal components model",
    "fcr": "functional concurrent regression",
    "gp": "Gaussian process",
}
_PARAMETER_NAMES = {
    "fixed_effects": "Effect of",
    "fixed_effect_se": "Standard error for",
    "reml_log_likelihood": "Restricted log-likelihood",
    "intercept_sd": "Standard deviation of children's intercepts",
    "slope_sd": "Standard deviation of children's slopes, per month",
    "residual_sd": "Standard deviation about a child's own line",
    "same_day_sd": "Standard deviation within one day",
    "noise_sd": "Standard deviation of the noise",
    "noise_df": "Degrees of freedom of the noise",
    "rho": "Correlation of errors one month apart",
}
_curves = stored("curves")


def parameters_table(output: Output[ModelResult], selection: Selection) -> pa.Table:
    """The parameters that are single numbers."""
    _curves(output, selection)
    values = dict(_numbers(output.result.parameters))
    return pa.table({"parameter": list(values), "value": list(values.values())})


def fit_figure(output: Output[ModelResult], selection: Selection) -> Drawing:
    label = style.axis_label(output.result.measure)
    panels = [
        Panel(style.CHILDREN[sex].capitalize(), style.AGE, label, partial(_draw_fit, output, sex))
        for sex in _sexes(output, selection)
    ]
    note = "The line is the median, and the shading the 95% interval, for a child not yet measured."
    return Grid(panels, row_inches=3.8, same_y=True, note=note)


def correlation_figure(output: Output[ModelResult], selection: Selection) -> Drawing:
    draw = partial(_draw_correlation, output.result.fitted)
    panels = [
        Panel(f"Correlation in {style.CHILDREN[sex]}", style.AGE, style.AGE, partial(draw, sex))
        for sex in _sexes(output, selection)
    ]
    return Grid(panels, row_inches=4.3)


def report(output: Output[ModelResult], selection: Selection) -> list[Section]:
    result = output.result
    measure, fitted = Measure.named(result.measure), result.fitted
    name = MODEL_TITLES.get(fitted.type, fitted.type)
    spans = {
        style.CHILDREN[sex]: f"from {max(low, 0):.1f} to {high:.1f} years"
        for sex, (low, high) in fitted.ages_years.items()
    }
    ages = ", and ".join(
        f"{' and '.join(same)} {span}" for span, same in groupby(spans, spans.__getitem__)
    )
    ending = "" if result.convergence.converged else " Its fit did not settle, so use it with care."
    return [
        Section.answer(
            f"This model predicts {measure.wording} for {ages}. It was learnt from "
            f"{counted(result.n, 'measurement')} of {result.children:,} children.{ending}",
            used={"Measure": measure.wording, "Model": name},
        ),
        Section(
            f"{measure.title} by age",
            "The band is what the model expects of a child who has not been measured. A child's "
            "own measurements narrow it.",
            figures=[fit_figure(output, selection)],
        ),
        Section(
            "How closely children keep their place",
            "The correlation between one child's true values at two ages. The darker it is, the "
            "more a measurement at one age says about the other.",
            figures=[correlation_figure(output, selection)],
        ),
        Section("Parameters", tables=[_in_words(parameters_table(output, selection))]),
        *excluded_section(result.excluded, selection),
    ]


def _in_words(parameters: pa.Table) -> pa.Table:
    def worded(name: str) -> str:
        kind, _, term = name.partition(".")
        return f"{_PARAMETER_NAMES.get(kind, kind.replace('_', ' ').capitalize())} {term}".strip()

    return parameters.set_column(0, "parameter", [[*map(worded, parameters[0].to_pylist())]])


def _sexes(output: Output[ModelResult], selection: Selection) -> list[Sex]:
    _curves(output, selection)
    return [selection.sex] if selection.sex else output.result.fitted.sexes


def _draw_fit(output: Output[ModelResult], sex: Sex, axes: "Axes") -> None:
    curve, seen = (where(output.tables[name], sex=sex) for name in ("curves", "measurements"))
    age, median, lower, upper = numbers(curve, "age_years", "value", "lower", "upper")
    corrected = "curve_age_years" in seen.column_names  # older results lack it
    seen_age, value = numbers(seen, "curve_age_years" if corrected else "age_years", "value")
    marks.dots(axes, seen_age, value, style.MUTED, "Measured")
    marks.band(axes, age, lower, upper, style.SEX_COLOURS[sex])
    axes.plot(age, median, color=style.SEX_COLOURS[sex], linewidth=1.8)


def _draw_correlation(fitted: FittedModel, sex: Sex, axes: "Axes") -> None:
    ages = np.linspace(fitted.min_age_years, fitted.max_age_years, 60)
    correlation = np.minimum(_correlation(fitted, sex, ages), 1)
    levels = np.linspace(0, 1, 11)
    shades = axes.contourf(ages, ages, correlation, levels, cmap="YlGnBu", extend="min")
    scale = axes.inset_axes((1.015, 0, 0.02, 1))
    axes.figure.colorbar(shades, cax=scale)
    scale.tick_params(length=0, pad=1.5, labelsize=7.5)


def _correlation(fitted: FittedModel, sex: Sex, ages: Floats) -> Floats:
    male, child = np.full(len(ages), float(SEXES.index(sex))), np.zeros(len(ages), np.int64)
    visits = Visits.asked(fitted.measure, child, male, ages, np.empty((len(ages), 0))).take(None)
    covariance = fitted.restore().covariance(visits, visits)[0]
    sd = np.sqrt(np.diag(covariance))
    return np.asarray(covariance / np.outer(sd, sd))


def _numbers(parameters: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, float | int):
            yield prefix + name, float(value)


VIEWS: Views[ModelResult] = Views(
    "Growth model",
    {"parameters": parameters_table, "curves": _curves, "excluded": excluded_beside(_curves)},
    {"fit": fit_figure, "correlation": correlation_figure},
    report,
)
