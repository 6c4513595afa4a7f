"""The table, figure and report of predictions."""

from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cohort import Sex
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.results import Output
from auxo.shared.core.wording import counted
from auxo.shared.models.predictions import PredictionsResult
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import Grid, Panel, first_of
from auxo.shared.reports.rows import (
    excluded_beside,
    excluded_section,
    nothing,
    numbers,
    stored,
    where,
)
from auxo.shared.reports.views import Drawing, Section, Selection, Views

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_DRAWN = 6
_MAX_BARS = 20  # with more ages than this, the intervals are drawn as a band
_predictions = stored("predictions")
_excluded = excluded_beside(_predictions)


def children_figure(output: Output[PredictionsResult], selection: Selection) -> Drawing:
    """The first few of the children selected."""
    table = where(_predictions(output, selection), reason=None)
    if not len(table):
        raise nothing("No child has a prediction to draw.")
    children = table.select(["id", "sex"]).unify_dictionaries()
    children = children.group_by(["id", "sex"], use_threads=False).aggregate([])
    panels = [
        Panel(
            _title(child["id"], child["sex"]),
            style.AGE,
            style.axis_label(output.result.measure),
            partial(_draw_child, output, where(table, **child)),
        )
        for child in children.slice(0, _MAX_DRAWN).to_pylist()
    ]
    note = first_of(len(panels), len(children), "children")
    return Grid(panels, across=2 if len(panels) == 4 else 3, note=note)


def report(output: Output[PredictionsResult], selection: Selection) -> list[Section]:
    table = _predictions(output, selection)
    answered = table["reason"].null_count
    measure = Measure.named(output.result.measure)
    return [
        Section.answer(_answer(output.result, table), used={"Measure": measure.wording}),
        Section(
            f"{style.axis_label(output.result.measure)}, predicted",
            "A new measurement should fall between the lower and upper limits "
            f"{100 * output.result.level:g}% of the time, if the child grows like those to whom "
            "the model was fitted.",
            figures=[children_figure(output, selection)] if answered else [],
            tables=[
                table.rename_columns({"value": "predicted value", "suspect_row": "row to check"})
            ],
        ),
        *excluded_section(_excluded(output, selection), selection),
    ]


def _answer(result: PredictionsResult, table: pa.Table) -> str:
    """The figures themselves for one child, and counts for several."""
    measure, answered = Measure.named(result.measure), where(table, reason=None)
    withheld = table.filter(table["reason"].is_valid())
    lacking = ""
    if len(withheld):
        why = withheld["message"][0].as_py()
        same = pc.count_distinct(withheld["message"]).as_py() == 1
        lacking = f" Of {counted(len(table), 'prediction')}, {len(withheld):,} could not be made. "
        whose = withheld["id"].unique().drop_null()[:2].to_pylist()
        if same and len(whose) == 1 and len(table["id"].unique()) > 1:
            lacking += f"{style.child_name(whose[0])}: "
        lacking += why if same and len(whose) <= 1 else "The table says for whom, and why."
    children = answered.select(["id", "sex"]).unify_dictionaries().group_by(["id", "sex"])
    if (count := len(children.aggregate([]))) != 1:
        made = f"{measure.title} is predicted for {counted(count, 'child', 'children')}."
        return (made * bool(count) + lacking).strip()
    last = answered.sort_by("age_years").slice(len(answered) - 1).to_pylist()[0]
    value, lower, upper = (
        f"{last[name]:#.4g} {measure.unit}".strip() for name in ("value", "lower", "upper")
    )
    return (
        f"At {last['age_years']:g} years, {measure.wording} is predicted to be {value}, with a "
        f"{100 * result.level:g}% chance of lying between {lower} and {upper}.{lacking}"
    )


def _title(child_id: str | None, sex: Sex) -> str:
    who = style.CHILDREN[sex]
    return who.capitalize() if child_id is None else f"{style.child_name(child_id, 18)}, {who[:-1]}"


def _draw_child(output: Output[PredictionsResult], rows: pa.Table, axes: "Axes") -> None:
    seen = where(output.tables["measurements"], id=rows["id"][0].as_py())
    if len(seen):
        seen_age, measured = numbers(seen, "age_years", "value")
        marks.dots(axes, seen_age, measured, style.INK, "Measured")
    rows = rows.sort_by("age_years")
    age, value, lower, upper = numbers(rows, "age_years", "value", "lower", "upper")
    colour = style.SERIES_COLOURS[0]
    label = f"Predicted, with its {100 * output.result.level:g}% interval"
    if len(age) > _MAX_BARS:
        marks.band(axes, age, lower, upper, colour)
        axes.plot(age, value, color=colour, label=label)
    else:
        marks.ranges(axes, age, value, (lower, upper), colour, label=label)


VIEWS = Views(
    "Growth predictions",
    {"predictions": _predictions, "excluded": _excluded},
    {"children": children_figure},
    report,
)
