"""The measures in wide or long columns, with how they were taken, as one list of measurements."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cells import UNREADABLE, Cells, is_missing, missing_value
from auxo.shared.cohort.cohort import Amounts, Measurements, Pairs, body_mass_index
from auxo.shared.cohort.columns.ages import CHILDHOOD_YEARS
from auxo.shared.cohort.columns.children import ChildIndex
from auxo.shared.cohort.columns.conventions import answer, position_named
from auxo.shared.cohort.columns.headers import (
    READ_MEASURES,
    Meaning,
    is_length,
    is_unmeasured,
    quantity_named,
)
from auxo.shared.cohort.columns.layout import ask_role
from auxo.shared.cohort.columns.quantities import (
    MappedTable,
    QuantityColumn,
    merge,
    read_quantity,
    with_units,
)
from auxo.shared.cohort.measures import MEASURES
from auxo.shared.cohort.options import some_of
from auxo.shared.cohort.ordering import lexical_order, ranks
from auxo.shared.cohort.units import BASE_UNITS, DAYS_PER_YEAR, PARENTS_HEIGHTS, fold
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.numerics.runs import Runs

_STANDING_FROM_YEARS = 730.5 / DAYS_PER_YEAR  # the WHO's standards are for length up to 730 days
_PARENTS_CM = (100, 250)  # wide enough for a skeletal dysplasia, and not for inches or metres
_PARENTS_SLACK_CM = 5  # between one child's rows: stated heights are often 2 inches out
_DAYS_PER_LIFE = 50_000
_BLOCK_ROWS = 2**14  # few enough for the processor's cache
_SWOLLEN = re.compile(r"present|bilateral|mild|moderate|severe|\++|grade[123]")
_NOT_SWOLLEN = ("absent", "none", "grade0")

_NONE = Notice("no_measurement", "The row has no height, weight, BMI or other measure.")
_UNKNOWN = Notice("unknown_measure", f"The measure must be one of: {', '.join(READ_MEASURES)}.")
_STATED = Notice("size_not_measured", "The size was estimated or stated, and not measured.")
_NO_PARENT = Notice("impossible_value", "A parent's height must be 100 to 250 cm. Check its unit.")
_TWO_PARENTS = Notice("conflicting_values", "This id's rows disagree on a parent's height.")


@dataclass(frozen=True)
class LongRows:
    """The rows of a long table by what their `measure` cell names. A wide table has none."""

    named: dict[Meaning, Bools]

    @classmethod
    def of(cls, table: MappedTable) -> "LongRows":
        if "measure" not in table.parts:
            return cls({})
        texts, codes = table["measure"].distinct()
        meant = _with_lengths_lying(texts, [quantity_named(text) for text in texts])
        if unknown := [t[:40] for t, found in zip(texts, meant, strict=True) if t and not found]:
            message = f"These are not sizes that Auxo reads: {some_of(sorted(unknown), 50)}."
            table.notices.append(Notice("other_observations", message))
        distinct = dict.fromkeys(filter(None, meant))
        return cls({each: np.array([m == each for m in meant]).take(codes) for each in distinct})

    @property
    def at_birth(self) -> Bools | None:
        rows = [rows for found, rows in self.named.items() if found.at_birth]
        return reduce(np.logical_or, rows) if rows else None

    def columns(self, table: MappedTable, quantity: str) -> list[QuantityColumn]:
        columns = []
        for found, rows in self.named.items():
            if found.part == quantity:
                with table.noting_faults():
                    columns.append(_long_column(table, found, rows))
        return columns

    def gestations(self, table: MappedTable, age_years: Floats) -> list[QuantityColumn]:
        """Those recorded in childhood. Before birth it is a scan's, and later a pregnancy's."""
        gestations = {each: rows for each, rows in self.named.items() if each.part == "gestation"}
        if not gestations:
            return []
        young = (age_years >= 0) & (age_years < CHILDHOOD_YEARS)
        own = LongRows({each: rows & young for each, rows in gestations.items()})
        return own.columns(table, "gestation")


def _with_lengths_lying(texts: Sequence[str], meant: list[Meaning | None]) -> list[Meaning | None]:
    """Where a table names both lengths and heights, its lengths were taken lying."""
    lengths = {
        text: is_length(text)
        for text, found in zip(texts, meant, strict=True)
        if found and found.part == "height" and not found.position
    }
    if all(lengths.values()):
        return meant
    pairs = zip(texts, meant, strict=True)
    return [replace(m, position="lying") if m and lengths.get(text) else m for text, m in pairs]


def _long_column(table: MappedTable, found: Meaning, rows: Bools) -> QuantityColumn:
    """A measure is named as a header would be, so `Weight (g)` brings its unit."""
    cells, unit = table["value"].take(rows), found.unit or BASE_UNITS[found.part]
    places, values, reasons = np.flatnonzero(rows), np.full(table.rows, np.nan), table.no_reasons
    if units := table.get("unit"):
        own = with_units(cells, found.part, units.take(rows), found.unit, unit)
        amounts = own.values
        if own.reasons.known:
            reasons = Reasons(np.full(table.rows, -1), own.reasons.known)
            reasons.index[places] = own.reasons.index
    else:
        amounts = cells.amounts(found.part, unit)
    values[places] = amounts
    if np.isnan(amounts).any():
        empty = rows & np.isnan(values)
        values[empty], reasons = UNREADABLE, reasons.add(empty, missing_value(cells.header))
    return QuantityColumn(cells.header, found.part, unit, values, reasons, found.position)


def read_sizes(table: MappedTable, long: LongRows) -> dict[str, list[QuantityColumn]]:
    """The columns of each measure that the table gives, whether it is wide or long."""
    sizes = {}
    for name in READ_MEASURES if long.named else filter(table.parts.get, READ_MEASURES):
        if columns := [*read_quantity(table, name), *long.columns(table, name)]:
            sizes[name] = columns
            table.release(name)
    return sizes


def merge_sizes(
    table: MappedTable, sizes: dict[str, list[QuantityColumn]], age_years: Floats
) -> tuple[dict[str, QuantityColumn], dict[str, Bools]]:
    """One column for each measure, and the rows marked `lying`, `standing` and `oedema`.

    It empties `sizes`.
    """
    measures, marks = {}, _positions(table) | _oedema(table)
    for name in list(sizes):
        columns = sizes.pop(name)
        measures[name] = merge(table, name, columns)
        if any(column.position for column in columns):
            measures[name], marks = _by_position(table, measures[name], columns, age_years, marks)
    return {name: _possible(column) for name, column in measures.items()}, marks


def stated_sizes(table: MappedTable, reasons: Reasons) -> Reasons:
    """A reason for each row whose `VITAL_SOURCE` is PR, PCORnet's code for patient-reported."""
    for cells in table.cells.values():
        if cells.header.upper() == "VITAL_SOURCE" and cells.role is None:
            return reasons.add(cells.where(lambda text: text.upper() == "PR"), _STATED)
    return reasons


def _by_position(
    table: MappedTable,
    height: QuantityColumn,
    columns: list[QuantityColumn],
    age_years: Floats,
    marks: dict[str, Bools],
) -> tuple[QuantityColumn, dict[str, Bools]]:
    """A row with both a length and a height takes the one that is usual at its age."""
    lying, standing = (
        merge(table, "height", [each for each in columns if each.position == position]).values
        for position in ("lying", "standing")
    )
    stands = np.isfinite(standing) & (~np.isfinite(lying) | (age_years >= _STANDING_FROM_YEARS))
    lies = np.isfinite(lying) & ~stands
    values = np.select([stands, lies], [standing, lying], height.values)
    if "lying" in marks:  # a column of positions outweighs a header, but for a row with both
        told = (marks["lying"] | marks["standing"]) & ~np.isfinite(lying + standing)
        lies = np.where(told, marks["lying"], lies)
        stands = np.where(told, marks["standing"], stands)
    return replace(height, values=values), marks | {"lying": lies, "standing": stands}


def _positions(table: MappedTable) -> dict[str, Bools]:
    if not (cells := table.get("position")):
        headers = ("position", "measure") if "height" in table.parts else ("position",)
        coded = next((c for c in table.cells.values() if c.header.lower() in headers), None)
        if coded and _is_unread_code(table, coded):
            message = f"`{coded.header}` was not read: it should say `lying` or `standing`."
            table.notices.append(Notice("column_not_understood", message))
        return {}
    lying = cells.where(lambda text: position_named(text) == "lying")
    standing = cells.where(lambda text: position_named(text) == "standing")
    _report_unread(table, cells, lying | standing, "`lying` or `standing`")
    return {"lying": lying, "standing": standing}


def _is_unread_code(table: MappedTable, cells: Cells) -> bool:
    is_read = cells.header in table.options.columns or cells is table.get("measure")
    return not is_read and len(cells.raw.unique()) <= 4


def _oedema(table: MappedTable) -> dict[str, Bools]:
    """2 is the WHO's code for no; but where something else says no, 2 and 3 are grades."""
    if not (cells := table.get("oedema")):
        return {}

    def word(text: str) -> str:
        return fold(text.removesuffix(".0")) or text

    no = cells.where(lambda text: answer(text) is False or word(text) in _NOT_SWOLLEN)
    yes = cells.where(lambda text: answer(text) or _SWOLLEN.fullmatch(word(text)))
    if no.any():
        yes |= cells.where(lambda text: word(text) in ("2", "3"))
    else:
        no = cells.where(lambda text: word(text) == "2")
    _report_unread(table, cells, yes | no, "`yes` or `no`")
    return {"oedema": yes}


def _report_unread(table: MappedTable, cells: Cells, read: Bools, words: str) -> None:
    unread = ~read & ~cells.where(is_missing)
    if not unread.any():
        return
    seen = some_of(sorted(text[:20] for text in cells.take(unread).distinct()[0]), 10)
    cause = f"`{cells.header}` holds {seen}, where it should say {words}."
    if unread.sum() > read.sum() and len(cells.take(unread).distinct()[0]) > 1:
        question = ask_role(cells.header, f"Is “{cells.header}” to be set aside?", [])
        message = f"{cause} Correct it, or map it to `keep` in `columns`."
        table.ask("unknown_codes", message, question, column=cells.header)
    else:
        table.notices.append(Notice("cells_not_understood", f"{cause} Those cells count as empty."))


def read_parents(table: MappedTable, children: ChildIndex) -> dict[str, Amounts]:
    """In cm. A row without one takes its child's."""
    parents = {}
    for name in (name for name in PARENTS_HEIGHTS if name in table.parts):
        column = merge(table, name, read_quantity(table, name)).within(*_PARENTS_CM, _NO_PARENT)
        usable = column.usable
        values = np.where(np.isnan(column.values), children.least(usable), usable)
        reasons = children.conflicting(usable, _PARENTS_SLACK_CM, column.reasons, _TWO_PARENTS)
        parents[name] = Amounts(values, reasons)
    return parents


@dataclass(frozen=True)
class VisitIndex:
    """Which rows are of one child on one day."""

    visit: Ints  # (rows,) numbered from 0
    sound: Bools  # (rows,) whether the row has no reason against it

    @classmethod
    def of(cls, children: ChildIndex, age_years: Floats, reasons: Reasons) -> "VisitIndex":
        sound, key = reasons.ok, np.rint(age_years * DAYS_PER_YEAR).astype(np.int64)
        key[~sound] = _DAYS_PER_LIFE - 1
        key += children.child * _DAYS_PER_LIFE
        return cls(ranks(len(key), [key.__getitem__]), sound)

    def sharing(self, rows: Bools, among: Bools) -> Bools:
        """Those rows, and the ones of `among` that are of the same visits."""
        if not rows.any():
            return rows
        has_one = np.zeros(len(self.visit), bool)
        has_one[self.visit[rows & self.sound]] = True
        return rows | (among & has_one[self.visit])

    def pair(self, height_cm: Floats, lone_weights: Bools) -> Pairs:
        """Each row of a weight alone with its visit's height: the middle one, if it has several."""
        middle = self._middle(np.flatnonzero(~np.isnan(height_cm) & self.sound), height_cm)
        own, found = np.arange(len(self.visit)), middle.take(self.visit)
        height_row = np.where(lone_weights & (found >= 0), found, own)
        return Pairs(height_row, own, height_cm.take(height_row))

    def _middle(self, rows: Ints, values: Floats) -> Ints:
        """For each visit, which of `rows` has the lower median of its distinct values, or -1."""
        middle, visits = np.full(len(self.visit), -1), self.visit.take(rows)
        middle[visits] = rows
        rows = rows[np.bincount(visits).take(visits) > 1]
        keys = (self.visit[rows].__getitem__, values[rows].__getitem__)
        order, is_new = lexical_order(len(rows), keys)
        distinct = rows[order[is_new]]
        runs = Runs.of(self.visit[distinct])
        chosen = distinct[runs.starts + (runs.sizes - 1) // 2]
        middle[self.visit[chosen]] = chosen
        return middle


def with_bmi(
    measures: dict[str, QuantityColumn],
    marks: dict[str, Bools],
    visits: Callable[[], VisitIndex] | None,
    sources: pa.Table | None,
) -> tuple[dict[str, QuantityColumn], dict[str, Bools], Pairs | None]:
    """With a BMI on the row of each weight that has a height, unless one was recorded with it.

    `visits` is None where no child has two rows. `sources` gives the rows on which the reader of
    FHIR has already derived a BMI.
    """
    if "height" not in measures or "weight" not in measures:
        return measures, marks, None
    height, weight = measures["height"].usable, measures["weight"].usable
    no_height, no_weight = (np.isnan(measures[name].values) for name in ("height", "weight"))
    given = measures.get("bmi")
    recorded = ~np.isnan(given.values) if given else np.zeros(len(height), bool)
    pairs, derived = None, np.zeros(len(height), bool)
    if visits and np.count_nonzero(no_height > no_weight) and (no_weight > no_height).any():
        days = visits()
        pairs = days.pair(height, no_height & ~no_weight)
        recorded = days.sharing(recorded, no_height & ~np.isnan(pairs.height_cm))
        derived = _add_sources(pairs, sources)
        height = pairs.height_cm
        marks = marks | {at: marks[at][pairs.height_row] for at in marks.keys() - {"oedema"}}
        marks |= {"oedema": days.sharing(marks["oedema"], days.sound)} if "oedema" in marks else {}
    bmi = body_mass_index(height, weight)
    derived |= ~recorded & ~np.isnan(bmi)
    if given:
        given = replace(given, values=np.where(derived & ~recorded, bmi, given.values))
    elif np.count_nonzero(derived):
        given = QuantityColumn("bmi", "bmi", BASE_UNITS["bmi"], bmi, Reasons.none(len(bmi)))
    measures = measures | ({"bmi": _possible(given)} if given else {})
    return measures, marks | {"derived_bmi": derived}, pairs


def _add_sources(pairs: Pairs, sources: pa.Table | None) -> Bools:
    """Note where FHIR's derived BMIs come from, and give their rows."""
    if sources is None:
        return np.zeros(len(pairs.height_row), bool)
    to_height, to_weight = (sources[name].fill_null(0).to_numpy() for name in ("height", "weight"))
    rows = np.flatnonzero(to_weight)
    pairs.height_row[rows], pairs.weight_row[rows] = rows + to_height[rows], rows + to_weight[rows]
    pairs.height_cm[rows] = pairs.height_cm[pairs.height_row[rows]]
    derived: Bools = to_weight != 0
    return derived


def why_bare(table: MappedTable, measures: dict[str, QuantityColumn]) -> Amounts | None:
    """An entry with a reason for each row that has no measurement, if there are such rows."""
    empty = [np.isnan(column.values) for column in measures.values()]
    bare = reduce(np.logical_and, empty) if empty else np.ones(table.rows, bool)
    if not np.count_nonzero(bare):
        return None
    reasons = table.no_reasons
    if cells := table.get("measure"):
        unknown = cells.where(lambda text: text and not quantity_named(text))
        reasons = reasons.add(bare & cells.where(is_unmeasured), _STATED)
        reasons = reasons.add(bare & unknown, _UNKNOWN)
    return Amounts(np.where(bare, UNREADABLE, np.nan), reasons.add(bare, _NONE))


def list_measurements(
    measures: dict[str, QuantityColumn], bare: Amounts | None, against_rows: Reasons, narrow: bool
) -> Measurements:
    """Row by row, and within a row in the order of `READ_MEASURES`. It empties `measures`.

    If `narrow`, the integers take as few bytes as they can.
    """
    columns: dict[int, QuantityColumn | Amounts] = {
        at: measures.pop(name) for at, name in enumerate(READ_MEASURES) if name in measures
    }
    columns |= {-1: bare} if bare else {}
    against_cells = {code: each.reasons for code, each in columns.items() if each.reasons.known}
    codes: Any = np.array(list(columns), np.int8 if narrow else np.int64)
    grid = np.stack([columns.pop(code).values for code in list(columns)], axis=1)
    row, measure, value = _filled_cells(grid, codes, np.int32 if narrow else np.int64)
    index: Any = np.full(len(row), -1, np.int16 if narrow else np.int64)
    known = against_rows.known
    for code, reasons in against_cells.items():
        entries = measure == code
        own = reasons.index[row[entries]]
        index[entries] = np.where(own < 0, -1, own + len(known))
        known += reasons.known
    if against_rows.known:
        spoilt = np.flatnonzero(~against_rows.ok[row])
        index[spoilt] = against_rows.index[row[spoilt]]
    if known:
        value[np.isinf(value)] = np.nan
    return Measurements(row, measure, value, Reasons(index, known))


def _filled_cells(grid: Floats, codes: Ints, row_type: type) -> tuple[Ints, Ints, Floats]:
    """The row, code and value of each cell that is not NaN. The values overwrite the grid."""
    count = grid.size - np.count_nonzero(np.isnan(grid))
    rows: Ints = np.empty(count, row_type)
    coded, values, done = np.empty(count, codes.dtype), grid.ravel(), 0
    for start in range(0, len(grid), _BLOCK_ROWS):
        block = grid[start : start + _BLOCK_ROWS].ravel()
        (cells,) = (~np.isnan(block)).nonzero()
        row, own = cells // len(codes), slice(done, done + len(cells))
        rows[own], coded[own] = row + start, codes.take(cells - row * len(codes))
        values[own], done = block.take(cells), own.stop
    return rows, coded, values[:count] if 2 * count > grid.size else values[:count].copy()


def _possible(column: QuantityColumn) -> QuantityColumn:
    return column.within(*MEASURES[column.quantity].possible, _impossible(column.quantity))


@cache
def _impossible(name: str) -> Notice:
    measure = MEASURES[name]
    low, high = measure.possible
    article = "an" if measure.wording[0] in "aeiou" else "a"
    message = (
        f"No body has {article} {measure.wording} outside {low} to {high} {measure.unit}. "
        "Check the value and its unit."
    )
    return Notice("impossible_value", message)
