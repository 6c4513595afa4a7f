"""The figure of sample children, with their held-out measurements and each model's predictions."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.comparison.results import ComparisonResult
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.results import Output
from auxo.shared.reports import style
from auxo.shared.reports.comparison_figures import Layout, case_title
from auxo.shared.reports.growth import draw_ranges, numbers, stored, where
from auxo.shared.reports.views import Drawing, Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def children_figure(output: Output[ComparisonResult], selection: Selection) -> Drawing:
    """In each scenario, the child that `selection.id` names, or else that with the middle error."""
    layout, predictions = Layout.of(output.result), stored("predictions")(output, selection)
    cases = {case: where(predictions, scenario=case[0], fraction=case[1]) for case in layout.cases}
    shown = {case_title(*case): _middle_child(rows) for case, rows in cases.items() if len(rows)}
    if not shown:
        raise NotFoundError("nothing_selected", "No such child is tested in the scenarios drawn.")

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(7.5, 0.8 + 1.9 * len(shown))
        grid = figure.subplots(len(shown), 2, squeeze=False)
        for (course, misses), (title, rows) in zip(grid, shown.items(), strict=True):
            child = rows["id"][0].as_py()
            _draw_course(course, layout, rows, where(output.tables["measurements"], id=child))
            _draw_misses(misses, layout, rows)
            course.set_title(f"{title}: child {child[:16]}", loc="left", fontweight="bold")
            course.set_ylabel(style.axis_label(output.result.measure))
        grid[0, 0].legend(loc="lower right", fontsize=8)
        grid[-1, 0].set_xlabel("Age (years)")
        grid[-1, 1].set_xlabel("Age at the held-out visit (years)")
        layout.legend(figure)

    return draw


def _middle_child(rows: pa.Table) -> pa.Table:
    """Its rows, in the first repeat that tests it."""
    squares = np.subtract(*numbers(rows, "predicted", "observed")) ** 2
    errors = pa.table({"id": rows["id"], "square": squares}).group_by("id", use_threads=False)
    ranked = errors.aggregate([("square", "mean")]).sort_by("square_mean")
    own = where(rows, id=ranked["id"][len(ranked) // 2].as_py())
    return where(own, repeat=pc.min(own["repeat"]).as_py())


def _draw_course(axes: "Axes", layout: Layout, rows: pa.Table, visits: pa.Table) -> None:
    age, value = numbers(visits, "age_years", "value")
    held = np.isin(visits["row"].to_numpy(), rows["row"].to_numpy())
    axes.plot(age[~held], value[~held], "o", color=style.INK, markersize=2.5, label="Known")
    axes.plot(age[held], value[held], "o", color=style.INK, ms=6, mfc="none", label="Held out")
    for model, colour in layout.colours.items():
        predicted = numbers(where(rows, model=model), "age_years", "predicted")
        axes.plot(*predicted, "D", color=colour, markersize=2.5)


def _draw_misses(axes: "Axes", layout: Layout, rows: pa.Table) -> None:
    for model, colour in layout.colours.items():
        own = where(rows, model=model)
        miss, *ends = numbers(own, "predicted", "lower", "upper") - numbers(own, "observed")
        draw_ranges(
            axes, np.arange(len(own), dtype=float) + layout.offset(model), miss, ends, color=colour
        )
    ages = numbers(where(rows, model=rows["model"][0].as_py()), "age_years")[0]
    ticks = np.arange(0, len(ages), -(-len(ages) // 7))
    axes.set_xticks(ticks, [f"{age:.2f}" for age in ages[ticks]])
    axes.axhline(0, color=style.INK, linewidth=0.8)
    axes.set(ylabel="Predicted − measured", xlim=(-0.5, len(ages) - 0.5))
    axes.grid(visible=False, axis="x")
