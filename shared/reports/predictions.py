"""The table, figure and report of predictions."""

from typing import TYPE_CHECKING

import pyarrow as pa

from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.results import Output
from auxo.shared.models.forecasts import PredictionsResult
from auxo.shared.reports import style
from auxo.shared.reports.growth import (
    chosen,
    draw_ranges,
    excluded_section,
    excluded_table,
    numbers,
    where,
)
from auxo.shared.reports.views import Drawing, Section, Selection, Views

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DRAWN = 6
_MOST_BARS = 20  # with more ages than this, the intervals are drawn as a band


def predictions_table(output: Output[PredictionsResult], selection: Selection) -> pa.Table:
    return chosen(output.result.predictions, output, selection)


def children_figure(output: Output[PredictionsResult], selection: Selection) -> Drawing:
    """The first few of the children selected."""
    table = where(predictions_table(output, selection), reason=None)
    if not len(table):
        raise NotFoundError("nothing_selected", "No child has a prediction to draw.")
    children = table.group_by(["id", "sex"], use_threads=False).aggregate([])
    drawn = children.slice(0, _MOST_DRAWN).to_pylist()

    def draw(figure: "Figure") -> None:
        columns = min(len(drawn), 2 if len(drawn) == 4 else 3)
        rows = -(-len(drawn) // columns)
        figure.set_size_inches(7.5, 1.9 + 1.9 * rows)
        for place, child in enumerate(drawn):
            _draw_child(figure.add_subplot(rows, columns, place + 1), output, where(table, **child))
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2
        )
        figure.supxlabel("Age (years)", fontsize=9)
        figure.supylabel(style.axis_label(output.result.measure), fontsize=9)

    return draw


def report(output: Output[PredictionsResult], selection: Selection) -> list[Section]:
    table = predictions_table(output, selection)
    answered = table["reason"].null_count
    return [
        Section(
            f"Predicted {style.MEASURE_NAMES[output.result.measure].lower()}",
            f"A new measurement should fall between lower and upper {100 * output.result.level:g}% "
            "of the time, if the child grows like those to whom the model was fitted.",
            figures=[children_figure(output, selection)] if answered else [],
            tables=[table.drop_columns(["reason", "message"][: 1 + (answered == len(table))])],
        ),
        *excluded_section(output.result.excluded),
    ]


def _draw_child(axes: "Axes", output: Output[PredictionsResult], rows: pa.Table) -> None:
    child, sex = rows["id"][0].as_py(), rows["sex"][0].as_py()
    seen = numbers(where(output.tables["measurements"], id=child), "age_years", "value")
    axes.plot(*seen, "o", color=style.INK, markersize=3, label="Measured")
    age, value, *ends = numbers(rows.sort_by("age_years"), "age_years", "value", "lower", "upper")
    colour, label = style.SEX_COLOURS[sex], f"Predicted, {100 * output.result.level:g}% interval"
    if len(age) > _MOST_BARS:
        axes.fill_between(age, *ends, color=colour, alpha=0.18, linewidth=0)
        axes.plot(age, value, color=colour, label=label)
    else:
        draw_ranges(axes, age, value, ends, color=colour, label=label)
    axes.set_title(f"Child {child[:24]}" if child else sex.title())


VIEWS = Views(
    "Growth predictions",
    {"predictions": predictions_table, "excluded": excluded_table},
    {"children": children_figure},
    report,
)
