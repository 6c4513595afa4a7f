"""A fitted growth model's tables, figures and report."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.core.results import Output
from auxo.shared.models.fitted import FittedModel, ModelResult
from auxo.shared.models.visits import Visits
from auxo.shared.reports import style
from auxo.shared.reports.growth import excluded_section, excluded_table, stored
from auxo.shared.reports.views import Drawing, Section, Selection, Views

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 3000  # measurements drawn for each sex


def parameters_table(output: Output[ModelResult], selection: Selection) -> pa.Table:
    """The parameters that are single numbers."""
    numbers = dict(_numbers(output.result.parameters))
    return pa.table({"parameter": list(numbers), "value": list(numbers.values())})


def fit_figure(output: Output[ModelResult], selection: Selection) -> Drawing:
    sexes = _sexes(output, selection)

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(1, len(sexes), sharex=True, sharey=True, squeeze=False)[0]
        for axes, sex in zip(panels, sexes, strict=True):
            _draw_fit(axes, output, sex)
        panels[0].set_ylabel(style.axis_label(output.result.measure))

    return draw


def correlation_figure(output: Output[ModelResult], selection: Selection) -> Drawing:
    fitted, sexes = output.result.fitted, _sexes(output, selection)
    ages = np.linspace(fitted.min_age_years, fitted.max_age_years, 60)

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(1 + 3.25 * len(sexes), 3.5)
        panels = figure.subplots(1, len(sexes), sharey=True, squeeze=False)[0]
        for axes, sex in zip(panels, sexes, strict=True):
            correlation = np.clip(_correlation(fitted, sex, ages), 0, 1)
            shades = axes.contourf(ages, ages, correlation, np.linspace(0, 1, 11), cmap="YlGnBu")
            axes.set(title=sex.title(), xlabel="Age (years)", aspect="equal")
        panels[0].set_ylabel("Age (years)")
        figure.colorbar(shades, ax=panels, label="Correlation", shrink=0.85)

    return draw


def report(output: Output[ModelResult], selection: Selection) -> list[Section]:
    result = output.result
    ending = "converged" if result.convergence.converged else "did not converge"
    return [
        Section(
            f"{style.MEASURE_NAMES[result.measure]} by age",
            f"The model {result.model} was fitted to {result.n:,} measurements of "
            f"{result.children:,} children, and {ending}. The band is what it expects of a child "
            "who has not been measured; a child's own measurements narrow it.",
            figures=[fit_figure(output, selection)],
        ),
        Section(
            "How closely children keep their place",
            "The correlation between one child's true values at two ages. The darker it is, the "
            "more a measurement at one age says about the other.",
            figures=[correlation_figure(output, selection)],
        ),
        Section("Parameters", tables=[parameters_table(output, selection)]),
        *excluded_section(result.excluded),
    ]


def _sexes(output: Output[ModelResult], selection: Selection) -> list[Sex]:
    stored("curves")(output, selection)
    return [selection.sex] if selection.sex else output.result.fitted.sexes


def _draw_fit(axes: "Axes", output: Output[ModelResult], sex: Sex) -> None:
    curve, seen = (stored(name)(output, Selection(sex=sex)) for name in ("curves", "measurements"))
    seen = seen.take(np.linspace(0, len(seen) - 1, min(len(seen), _MOST_POINTS)).astype(int))
    age, colour = curve["age_years"].to_numpy(), style.SEX_COLOURS[sex]
    axes.plot(seen["age_years"], seen["value"], ".", color=style.MUTED, markersize=1.5, alpha=0.6)
    axes.fill_between(
        age, curve["lower"], curve["upper"], color=colour, alpha=0.18, lw=0, label="95% interval"
    )
    axes.plot(age, curve["value"], color=colour, linewidth=1.8, label="Median")
    axes.set(title=sex.title(), xlabel="Age (years)")
    axes.legend(loc="upper left")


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
    {"parameters": parameters_table, "curves": stored("curves"), "excluded": excluded_table},
    {"fit": fit_figure, "correlation": correlation_figure},
    report,
)
