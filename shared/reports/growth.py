"""What the views of models, predictions and comparisons share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.results import Output
from auxo.shared.reports.tables import selected
from auxo.shared.reports.views import Section, Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def chosen(table: pa.Table, output: Output[Any], selection: Selection) -> pa.Table:
    """The selected rows, of a result that has one measure."""
    if selection.measure not in (None, output.result.measure):
        raise NotFoundError("nothing_selected", "This job has another measure.", option="measure")
    return selected(table, selection)


def stored(name: str) -> Callable[[Output[Any], Selection], pa.Table]:
    return lambda output, selection: chosen(output.tables[name], output, selection)


def excluded_table(output: Output[Any], selection: Selection) -> pa.Table:
    return chosen(output.result.excluded, output, selection)


def excluded_section(excluded: pa.Table) -> list[Section]:
    return [Section("Rows not used", tables=[excluded])] if len(excluded) else []


def where(table: pa.Table, **wanted: object) -> pa.Table:
    """The rows, if any, whose columns hold these values. None matches null."""
    for name, value in wanted.items():
        cells = table[name]
        table = table.filter(cells.is_null() if value is None else pc.equal(cells, value))
    return table


def draw_ranges(
    axes: "Axes", x: Floats, middle: Floats, ends: Sequence[Floats], **look: Any
) -> None:
    """Points with a vertical bar from `ends[0]` to `ends[1]`."""
    axes.errorbar(x, middle, np.abs(np.array(ends) - middle), fmt="D", markersize=3.5, **look)


def numbers(table: pa.Table, *names: str) -> Floats:
    """Shape (n_names, n_rows), with NaN for null."""
    return np.array([table[name].to_numpy() for name in names], float)
