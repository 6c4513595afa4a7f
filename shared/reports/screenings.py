"""A screening's tables, its figure of one child, and its report."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtr

from auxo.shared.core import codec
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.results import Output
from auxo.shared.reports import style
from auxo.shared.reports.standard import rows_not_used
from auxo.shared.reports.tables import selected
from auxo.shared.reports.views import Drawing, Section, Selection, Views
from auxo.shared.standards.screening import ScreenedChild, ScreeningResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DRAWN = 6  # children in a report


def children_table(output: Output[ScreeningResult], selection: Selection) -> pa.Table:
    return _chosen(output, selection).drop_columns(["coefficients", "measurements", "curve"])


def excluded_table(output: Output[ScreeningResult], selection: Selection) -> pa.Table:
    return selected(output.result.excluded, selection)


def child_figure(output: Output[ScreeningResult], selection: Selection) -> Drawing:
    """The child that `selection.id` names, or else the most unusual."""
    children = _most_unusual(_chosen(output, selection), 1)
    if not children:
        raise NotFoundError("nothing_selected", "No such child has a usable measurement.")
    return _drawing(output, children[0])


def report(output: Output[ScreeningResult], selection: Selection) -> list[Section]:
    result, table = output.result, children_table(output, selection)
    listed = table.sort_by("p_value").drop_columns("reason")
    if not pc.count(listed["message"]).as_py():
        listed = listed.drop_columns("message")
    sections = [Section("Verdicts", _summary(result, table), tables=[listed])]
    for child in _most_unusual(_chosen(output, selection), _MOST_DRAWN):
        if table.num_rows <= _MOST_DRAWN or child.verdict == "unusual":
            sections.append(_child_section(output, child, in_full=table.num_rows == 1))
    excluded = result.excluded
    return sections + rows_not_used(excluded.filter(pc.is_in(excluded["id"], table["id"])))


def _unnested(column: str) -> Callable[[Output[ScreeningResult], Selection], pa.Table]:
    """A table with a row for each item in the children's lists."""

    def table(output: Output[ScreeningResult], selection: Selection) -> pa.Table:
        children = _chosen(output, selection)
        lists = children[column].combine_chunks()
        owner, items = lists.value_parent_indices().to_numpy(), lists.flatten()
        if pa.types.is_struct(items.type):
            columns = dict(zip(items.type.names, items.flatten(), strict=True))
        else:
            number = np.arange(len(owner)) - np.searchsorted(owner, owner) + 1
            columns = {"component": number, "coefficient": items}
        return pa.table({"id": children["id"].take(owner), **columns})

    return table


def _chosen(output: Output[ScreeningResult], selection: Selection) -> pa.Table:
    if selection.measure not in (None, output.result.measure):
        raise NotFoundError("nothing_selected", "That measure was not screened.", option="measure")
    return selected(output.result.children, selection)


def _most_unusual(children: pa.Table, count: int) -> list[ScreenedChild]:
    """By p-value, and among equals by the size of the coefficients, of those with a curve."""
    lists = children["coefficients"].combine_chunks()
    squares = lists.flatten().to_numpy() ** 2
    size = np.bincount(lists.value_parent_indices(), squares, len(lists))
    order = np.lexsort((-size, children["p_value"].to_numpy()))
    order = order[lists.value_lengths().to_numpy()[order] > 0]
    return codec.convert(children.take(order[:count]).to_pylist(), list[ScreenedChild])


def _summary(result: ScreeningResult, children: pa.Table) -> str:
    verdicts = children["verdict"].to_pylist()
    counts = ", ".join(
        f"{name}: {verdicts.count(verdict):,}"
        for name, verdict in (("Unusual", "unusual"), ("usual", "usual"), ("no verdict", None))
    )
    return (
        f"{counts}. The {result.test} test aims to call {100 * result.alpha:g}% of healthy "
        "children unusual, so that verdict is a reason to look closer, and no diagnosis."
    )


def _child_section(output: Output[ScreeningResult], child: ScreenedChild, in_full: bool) -> Section:
    words = child.description or ""
    text = f"{words[:1].upper()}{words[1:]}. " if words else ""
    text += "Beyond the ages measured, the curve assumes that the child grows as healthy ones do."
    names = ("measurements", "curve", "coefficients") if in_full and child.id else ()
    tables = [_unnested(name)(output, Selection(id=child.id)).drop_columns("id") for name in names]
    return Section(_title(child), text, figures=[_drawing(output, child)], tables=tables)


def _title(child: ScreenedChild) -> str:
    verdict = f"{child.verdict} (p = {child.p_value:.2g})" if child.verdict else "no verdict"
    return f"Child {(child.id or 'without an id')[:40]}: {verdict}"


def _drawing(output: Output[ScreeningResult], child: ScreenedChild) -> Drawing:
    centiles = selected(output.tables["centiles"], Selection(sex=child.sex))

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(7.5, 6.4)
        in_units, in_z = figure.subplots(2, sharex=True, height_ratios=(3, 2))
        _draw_centiles(in_units, in_z, centiles)
        _draw_child(in_units, child, "value", "lower", "upper")
        _draw_child(in_z, child, "z", "z_lower", "z_upper")
        in_units.set(ylabel=style.axis_label(output.result.measure))
        in_units.set_title(_title(child), loc="left", fontweight="bold")
        in_units.legend(loc="upper left")
        in_z.set(ylabel="z-score", xlabel="Corrected age (years)")
        in_z.locator_params(axis="x", steps=[1, 2, 5, 10])

    return draw


def _draw_centiles(in_units: "Axes", in_z: "Axes", centiles: pa.Table) -> None:
    level, age, value = (centiles[name].to_numpy() for name in ("z", "age_years", "value"))
    for number, z in enumerate(np.unique(level)):
        on = level == z
        centile = 100 * ndtr(z)
        label = f" {centile:.0f}" if 1 < centile < 99 else f" {centile:.1f}"
        for axes, height in ((in_units, value[on]), (in_z, level[on])):
            dashes = "-" if number % 2 else (0, (4, 3))
            axes.plot(age[on], height, color=style.MUTED, linewidth=0.5, linestyle=dashes)
            axes.annotate(label, (age[-1], height[-1]), va="center", size=6.5, color=style.MUTED)
            axes.grid(visible=False, axis="y")


def _draw_child(axes: "Axes", child: ScreenedChild, name: str, lower: str, upper: str) -> None:
    colour = style.SEX_COLOURS[child.sex or "female"]
    age, middle, low, high = (
        np.array([getattr(point, field) for point in child.curve], float)
        for field in ("age_years", name, lower, upper)
    )
    axes.fill_between(age, low, high, color=colour, alpha=0.16, linewidth=0, label="95% interval")
    axes.plot(age, middle, color=colour, linewidth=1.8, label="Most likely curve")
    for suspect, marker, ink, label in (
        (False, "o", style.INK, "Measured"),
        (True, "X", style.ALERT, "Suspect"),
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
        "excluded": excluded_table,
    },
    {"child": child_figure},
    report,
)
