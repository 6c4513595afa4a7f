"""Making tables from a result, and choosing the rows that a selection asks for."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.results import Output
from auxo.shared.reports.views import Section, Selection

TableView: TypeAlias = Callable[[Output[Any], Selection], pa.Table]


def nothing(message: str, option: str | None = None) -> NotFoundError:
    return NotFoundError("nothing_selected", message, option=option)


def require(selection: Selection, **held: str | None) -> None:
    """The selection may ask only for these values. None is for what the view cannot tell apart."""
    for name, value in held.items():
        if getattr(selection, name) not in (None, value):
            what = f"cannot be narrowed by {name}" if value is None else f"has another {name}"
            raise nothing(f"This view {what}.", name)


def selected(table: pa.Table, selection: Selection, *, or_none: bool = False) -> pa.Table:
    """The rows that match. A table without a measure or sex column holds for any that is asked."""
    require(selection, **dict.fromkeys({"group", "id"} - set(table.column_names)))
    for name, wanted in vars(selection).items():
        if wanted is not None and name in table.column_names:
            table = table.filter(pc.equal(table[name].cast(pa.string()), wanted))
            if not len(table) and not or_none:
                raise nothing(f"No row has that {name}.", name)
    return table


def stored(name: str) -> TableView:
    """The view of a table in or beside a result that has one measure."""

    def view(output: Output[Any], selection: Selection) -> pa.Table:
        require(selection, measure=output.result.measure)
        table = output.tables[name] if name in output.tables else getattr(output.result, name)
        return selected(table, selection)

    return view


def excluded_beside(used: Callable[[Output[Any], Selection], object]) -> TableView:
    """The view of the rows not used. The view `used` refuses what the result does not have."""

    def view(output: Output[Any], selection: Selection) -> pa.Table:
        excluded = selected(output.result.excluded, selection, or_none=True)
        own = selection.id is not None and len(excluded) > 0  # perhaps all that the child had
        used(output, Selection(measure=selection.measure) if own else selection)
        return excluded

    return view


def excluded_section(excluded: pa.Table) -> list[Section]:
    if not len(excluded):
        return []
    counts = pc.value_counts(excluded["reason"]).to_pylist()
    text = "; ".join(f"`{one['values']}`: {one['counts']:,}" for one in counts)
    return [Section("Rows not used", f"By reason, {text}.", tables=[excluded])]


def where(table: pa.Table, **wanted: object) -> pa.Table:
    """The rows, if any, whose columns hold these values. None matches null."""
    for name, value in wanted.items():
        cells = table[name]
        table = table.filter(cells.is_null() if value is None else pc.equal(cells, value))
    return table


def numbers(table: pa.Table, *names: str) -> Floats:
    """Shape (n_names, n_rows), with NaN for null."""
    return np.array([table[name].to_numpy() for name in names], float)


def columns(items: Sequence[object], names: str | type) -> dict[str, list[Any]]:
    """The items' attributes: those named, with spaces between, or all the fields of a dataclass."""
    wanted = [field.name for field in fields(names)] if isinstance(names, type) else names.split()
    return {name: [getattr(item, name) for item in items] for name in wanted}
