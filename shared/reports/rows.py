"""Tables from a result: the rows that a selection asks for, and the rows that were not used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.reasons import (
    AGE_NOT_COVERED,
    DUPLICATE,
    MEASURE_NOT_COVERED,
    MISSING_MEASURE,
    SEX_NOT_COVERED,
)
from auxo.shared.core.results import Output
from auxo.shared.core.wording import counted
from auxo.shared.reports.drawing import style
from auxo.shared.reports.views import Section, Selection

TableView: TypeAlias = Callable[[Output[Any], Selection], pa.Table]
MAX_ROWS = 200  # of a table in a report
_EXPECTED = [DUPLICATE.code, MISSING_MEASURE, MEASURE_NOT_COVERED]
_BEYOND = [AGE_NOT_COVERED, SEX_NOT_COVERED, "no_chart"]
_LISTED = ("file", "sheet", "line", "row", "id", "group", "sex", "age_years", "measure", "value")
_ADULT_YEARS = 18
_ALL = Selection()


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


@dataclass(frozen=True)
class StoredTable:
    """The view of a table in or beside a result, which the service can stream from storage."""

    name: str

    def __call__(self, output: Output[Any], selection: Selection) -> pa.Table:
        result, tables = output.result, output.tables
        table = tables[self.name] if self.name in tables else getattr(result, self.name)
        if "measure" not in table.column_names and hasattr(result, "measure"):
            require(selection, measure=result.measure)
        return selected(table, selection)


def stored(name: str) -> StoredTable:
    return StoredTable(name)


def excluded_beside(used: Callable[[Output[Any], Selection], object]) -> TableView:
    """The view of the rows not used. The view `used` refuses what the result does not have."""

    def view(output: Output[Any], selection: Selection) -> pa.Table:
        excluded = selected(output.result.excluded, selection, or_none=True)
        own = selection.id is not None and len(excluded) > 0  # perhaps all that the child had
        used(output, Selection(measure=selection.measure) if own else selection)
        return excluded

    return view


def excluded_section(excluded: pa.Table, selection: Selection = _ALL) -> list[Section]:
    """The rows not used: first those that a user can put right, and the expected ones as a count.

    `excluded` has the columns of an `ExcludedRow`. In a sample of such rows, a column
    `stands_for` says how many each one represents.
    """
    excluded = _narrowed(excluded, selection)
    if not len(excluded):
        return []
    names = excluded.column_names
    weight = excluded["stands_for"].to_numpy() if "stands_for" in names else np.ones(len(excluded))
    reason = excluded["reason"].cast(pa.string())
    expected, beyond = (np.asarray(pc.is_in(reason, pa.array(c))) for c in (_EXPECTED, _BEYOND))
    faulty = ~expected & ~beyond
    counts = {
        "could be used once the data are checked or put right": weight[faulty].sum(),
        "had an age, sex or group that is not covered": weight[beyond].sum(),
        "had nothing to add, being exact copies or of another measure": weight[expected].sum(),
    }
    whose = f" of {style.CHILDREN[selection.sex]}" if selection.sex else ""
    told = (f"{counted(round(n), 'value')}{whose} {what}." for what, n in counts.items() if n)
    text = " ".join(told)
    listed = np.concatenate([np.flatnonzero(faulty), np.flatnonzero(beyond)])[:MAX_ROWS]
    if len(listed) < round(weight[~expected].sum()):
        text += f" Only {len(listed)} are listed here; the result has them all."
    return [Section("Rows not used", text, tables=[_with_causes(excluded.take(listed))])]


def _narrowed(excluded: pa.Table, selection: Selection) -> pa.Table:
    """A row that has no measure belongs to whichever is selected."""
    for name, wanted in vars(selection).items():
        if wanted is not None and name in excluded.column_names:
            same = pc.equal(excluded[name].cast(pa.string()), wanted)
            excluded = excluded.filter(same.fill_null(name == "measure"))
    return excluded


def _with_causes(excluded: pa.Table) -> pa.Table:
    names = [name for name in _LISTED if name in excluded.column_names]
    if "line" in names and not excluded["line"].null_count:
        names.remove("row")  # the line is what a spreadsheet shows
    causes = pa.array(map(_cause, excluded.to_pylist()), pa.string())
    return excluded.select(names).append_column("cause", causes)


def _cause(row: dict[str, Any]) -> str:
    age_years = row.get("age_years") or 0
    if row["reason"] == AGE_NOT_COVERED and age_years >= _ADULT_YEARS:
        return f"An adult of {int(age_years)}, beyond the ages covered."
    return str(row["message"])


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
