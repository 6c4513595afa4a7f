"""A screening's tables, its figure of one child, and its report."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.measures import Measure
from auxo.shared.core import codec
from auxo.shared.core.results import Output
from auxo.shared.core.wording import p_in_words
from auxo.shared.references.curves import NINE_CENTILES_Z
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import Grid, Panel
from auxo.shared.reports.rows import (
    TableView,
    columns,
    excluded_beside,
    excluded_section,
    nothing,
    numbers,
    stored,
    where,
)
from auxo.shared.reports.views import Drawing, Section, Selection, Views
from auxo.shared.reports.views.verdicts import (
    HEALTHY_WORDS,
    VERDICT_WORDS,
    overview,
    ranked_sections,
)
from auxo.shared.standards.options import HEALTHY
from auxo.shared.standards.screening_result import ScreenedChild, ScreeningResult
from auxo.shared.standards.set_aside import by_urgency

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNSHOWN = ("id", "file", "line")  # in one child's tables
_MAX_DRAWN = 6  # children in a report
_ASSUMED = "Beyond the ages measured, a curve assumes that the child grows as healthy ones do."
_HEADERS = {
    "id": "child",
    "sex": "sex",
    "verdict": "verdict",
    "p_value": "p_value",
    "description": "what was found",
    "message": "why not judged",
}
_TESTS = {
    "calibrated": "against healthy children seen at the same ages",
    "fdr": "the false discovery rate test of Meigen and Hermanussen",
}
_chosen = stored("children")


def children_table(output: Output[ScreeningResult], selection: Selection) -> pa.Table:
    return _chosen(output, selection).drop_columns(["coefficients", "measurements", "curve"])


def child_figure(output: Output[ScreeningResult], selection: Selection) -> Drawing:
    """The child that `selection.id` names, or else the most urgent."""
    children = _with_curves(output, by_urgency(children_table(output, selection)), 1)
    if not children:
        raise nothing("No such child has a usable measurement.")
    return _drawing(output, children[0])


def report(output: Output[ScreeningResult], selection: Selection) -> list[Section]:
    result, table = output.result, by_urgency(children_table(output, selection))
    measure = Measure.named(result.measure)
    used = {"Measure": measure.wording, "Test": _TESTS[result.test]}
    if result.provenance and result.provenance.options["standard"] == HEALTHY:
        used["Standard"] = HEALTHY_WORDS
    sections = [Section.answer(f"{measure.title} was screened. {overview(table)}", used)]
    sections += ranked_sections(table, result.alpha, _HEADERS)
    drawn = _with_curves(output, table, _MAX_DRAWN)
    if len(table) > _MAX_DRAWN:
        drawn = [child for child in drawn if child.verdict in ("unusual", "remeasure")]
    if len(table) == len(drawn) == 1:
        sections.append(_child_section(output, drawn[0]))
    elif drawn:
        grid = Grid([_panels(output, child)[0] for child in drawn], row_inches=3.6)
        sections.insert(2, Section("The most urgent children's curves", _ASSUMED, figures=[grid]))
    return sections + excluded_section(result.excluded, selection)


def _unnested(column: str) -> TableView:
    """A table with a row for each item in the children's lists."""

    def table(output: Output[ScreeningResult], selection: Selection) -> pa.Table:
        children = _chosen(output, selection)
        lists = children[column].combine_chunks()
        owner, items = lists.value_parent_indices().to_numpy(), lists.flatten()
        if pa.types.is_struct(items.type):
            cells = dict(zip(items.type.names, items.flatten(), strict=True))
        else:
            number = np.arange(len(owner)) - np.searchsorted(owner, owner) + 1
            cells = {"component": number, "coefficient": items}
        return pa.table({"id": children["id"].take(owner), **cells})

    return table


def _with_curves(
    output: Output[ScreeningResult], ranked: pa.Table, count: int
) -> list[ScreenedChild]:
    """The first of the `ranked` children who have a curve, in full."""
    children = output.result.children
    at = pc.index_in(ranked["id"], children["id"].combine_chunks()).to_numpy()
    at = at[pc.list_value_length(children["curve"]).to_numpy()[at] > 0]
    rows = [children.slice(place, 1).to_pylist()[0] for place in at[:count].tolist()]
    return codec.convert(rows, list[ScreenedChild])


def _child_section(output: Output[ScreeningResult], child: ScreenedChild) -> Section:
    words = child.description or ""
    text = f"{words[:1].upper()}{words[1:].removesuffix('.')}. " if words else ""
    text += f"{_ASSUMED} The tables give the measurements, the curve and its coefficients."
    names, own = ("measurements", "curve", "coefficients"), Selection(id=child.id)
    tables = [_unnested(name)(output, own) for name in names]
    tables = [one.select([n for n in one.column_names if n not in _UNSHOWN]) for one in tables]
    return Section(_title(child), text, figures=[_drawing(output, child)], tables=tables)


def _title(child: ScreenedChild) -> str:
    title = f"{style.child_name(child.id, 40)}: {VERDICT_WORDS[child.verdict].lower()}"
    p_value = p_in_words(child.p_value)
    return f"{title} (p-value {p_value})" if p_value else title


def _drawing(output: Output[ScreeningResult], child: ScreenedChild) -> Drawing:
    return Grid(_panels(output, child), row_inches=4.2)


def _panels(output: Output[ScreeningResult], child: ScreenedChild) -> list[Panel]:
    """In the measure's unit, and as z-scores."""
    centiles, measure = where(output.tables["centiles"], sex=child.sex), output.result.measure
    in_units = partial(_draw_child, child, centiles, "value lower upper")
    in_z = partial(_draw_child, child, centiles, "z z_lower z_upper")
    return [
        Panel(_title(child), style.CORRECTED_AGE, style.axis_label(measure), in_units),
        Panel("The same, as z-scores", style.CORRECTED_AGE, "z-score", in_z),
    ]


def _draw_centiles(axes: "Axes", centiles: pa.Table, name: str) -> None:
    z, ages, curves = numbers(centiles, "z", "age_years", name).reshape(3, len(NINE_CENTILES_Z), -1)
    look = {"color": style.MUTED, "linewidth": 0.5}
    marks.lines(axes, ages[0], curves[1::2], **look)
    marks.lines(axes, ages[0], curves[::2], linestyle=style.DASHES, **look)
    named = slice(None, None, 1 if name == "z" else 4)  # in units, nine names would overlap
    marks.name_centiles(axes, z[named, 0], ages[0], curves[named], style.MUTED)
    axes.grid(visible=False, axis="y")


def _draw_child(child: ScreenedChild, centiles: pa.Table, names: str, axes: "Axes") -> None:
    """`names` are those of the curve's middle and ends."""
    name, colour = names.split()[0], style.SEX_COLOURS[child.sex or "female"]
    _draw_centiles(axes, centiles, name)
    age, middle, low, high = np.array([*columns(child.curve, f"age_years {names}").values()], float)
    axes.plot(age, middle, color=colour, linewidth=1.8, label="Most likely curve")
    marks.band(axes, age, low, high, colour, "95% interval")
    for suspect, marker, ink, label in (
        (False, "o", style.INK, "Measured"),
        (True, "X", style.ALERT, "Left out"),
    ):
        if points := [one for one in child.measurements if one.suspect == suspect]:
            ages = [one.corrected_age_years for one in points]
            values = [getattr(one, name) for one in points]
            axes.plot(ages, values, marker, color=ink, markersize=3.5 + 4 * suspect, label=label)


VIEWS = Views(
    "Growth pattern screening",
    {
        "children": children_table,
        "measurements": _unnested("measurements"),
        "curves": _unnested("curve"),
        "coefficients": _unnested("coefficients"),
        "excluded": excluded_beside(_chosen),
    },
    {"child": child_figure},
    report,
)
