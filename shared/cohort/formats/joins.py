"""Several tables as one: visits below each other, and each child's own details beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.allocators import return_memory_if_large
from auxo.shared.cohort.cells import TEXT, Cells, end_to_end
from auxo.shared.cohort.columns.children import sex_named
from auxo.shared.cohort.columns.headers import IGNORE, KEEP, meaning
from auxo.shared.cohort.columns.layout import OF_A_CHILD, OF_SIZES, layout_of
from auxo.shared.cohort.formats.text_table import (
    CONFLICTING_PATIENT,
    UNKNOWN_PATIENT,
    TextTable,
    check_size,
    check_text,
    distinct_names,
)
from auxo.shared.cohort.options import some_of
from auxo.shared.cohort.origins import Origins
from auxo.shared.cohort.units import fold
from auxo.shared.core.arrays import Bools
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Notice, Reasons

_OF_TIME = frozenset({"age", "date"})
_NOT_TO_DIFFER = ("sex", "birth_date", "gestation")


def combine(tables: Sequence[TextTable], limits: Limits) -> TextTable:
    """Tables of patients are joined to those of visits by id. Any other is named in a notice."""
    if len(tables) == 1:
        return tables[0]
    parts = [layout_of(table.columns).offered for table in tables]
    visits = [at for at, own in enumerate(parts) if own & OF_SIZES] or [
        at for at, own in enumerate(parts) if own & _OF_TIME
    ]
    if not visits:
        return stack(tables, limits)
    tables = list(tables)
    for at, other in product(range(len(tables)), visits):
        if parts[at] & OF_A_CHILD and describes_children(parts[at], parts[other]):
            tables[other], tables[at] = _with_shared_id(tables[other], tables[at])
    patients = [
        at
        for at, table in enumerate(tables)
        if any(describes_children(parts[at], parts[other]) for other in visits)
        and _names_children_of(table, [tables[other] for other in visits], parts[at])
    ]
    read = [
        at
        for at, own in enumerate(parts)
        if at not in patients and (at in visits or _lists_children(own, parts, visits))
    ]
    table = stack([tables[at] for at in read], limits)
    if patients:
        table = _beside(table, stack([tables[at] for at in patients], limits), limits)
    unused = [
        t.name or f"file {at + 1}" for at, t in enumerate(tables) if at not in read + patients
    ]
    if not unused:
        return table
    message = f"No measurements or patients were found in: {some_of(unused, 20)}."
    return table.noting(Notice("file_not_used", message))


def describes_children(parts: set[str], of_visits: set[str]) -> bool:
    """Whether a table with these parts could say more of the children in a table of visits."""
    if "id" not in parts & of_visits or parts & OF_SIZES:
        return False
    if parts & _OF_TIME:
        return "sex" in parts - of_visits
    return bool(parts & OF_A_CHILD - of_visits) or "sex" not in parts


def _with_shared_id(visits: TextTable, patients: TextTable) -> tuple[TextTable, TextTable]:
    """Both tables, each with the column that joins them as its id.

    A database numbers the rows of every table under `id`, so two such columns match by chance.
    Another header that both tables have, or a `patient` among the visits, is surer.
    """
    own, known = _possible_ids(visits), _possible_ids(patients)
    if len(own) * len(known) < 2:
        return visits, patients
    children = max(len(cells.text.drop_null().unique()) for cells in known)
    known = [cells for cells in known if len(cells.text.drop_null().unique()) >= 0.9 * children]

    def sureness(pair: tuple[Cells, Cells]) -> tuple[bool, bool, bool, int]:
        matched = pc.is_in(pair[0].text, pair[1].text.drop_null()).true_count
        header, other = (fold(cells.header) for cells in pair)
        return matched > visits.rows / 2, header != "id", header == other, matched

    one, other = max(product(own, known), key=sureness)
    return _with_id(visits, one), _with_id(patients, other)


def _possible_ids(table: TextTable) -> list[Cells]:
    """The column that was given the role, or else all that could be an id, surest first."""
    given = [cells for cells in table.columns if cells.role == "id"]
    meant = ((meaning(cells.header), cells) for cells in table.columns if cells.role is None)
    ranked = [(found.rank, cells) for found, cells in meant if found and found.part == "id"]
    return given or [cells for _, cells in sorted(ranked, key=lambda each: each[0])]


def _with_id(table: TextTable, id: Cells) -> TextTable:
    columns = [replace(cells, role="id") if cells is id else cells for cells in table.columns]
    return replace(table, columns=columns)


def _names_children_of(table: TextTable, visits: list[TextTable], parts: set[str]) -> bool:
    """A table with nothing but an id to go by, such as one of genes, must have a row a child."""
    ids = column_for(table, "id")
    if not parts & OF_A_CHILD and len(ids.drop_null().unique()) < table.rows:
        return False
    return any(pc.is_in(column_for(each, "id"), ids).true_count for each in visits)


def _lists_children(own: set[str], parts: list[set[str]], visits: list[int]) -> bool:
    """Rows without sizes are still read if they have ages, or name children to predict for."""
    has_own_sexes = all("sex" in parts[at] for at in visits)
    return "age" in own or ("sex" in own and (has_own_sexes or "date" in own))


def column_for(table: TextTable, part: str) -> pa.Array:
    """The text of the table's surest column for this part; nulls if it has none."""
    surest = layout_of(table.columns).surest
    found = (c.text for c in table.columns if c.header in surest and surest[c.header].part == part)
    return next(found, pa.nulls(table.rows, TEXT))


def stack(tables: Sequence[TextTable], limits: Limits) -> TextTable:
    """One below another. Columns with the same role, or else the same header, become one.

    It empties the tables, so that only one column at a time is held twice.
    """
    if len(tables) == 1:
        return tables[0]
    keyed, sizes = [_by_role(table) for table in tables], [table.rows for table in tables]
    merged = {key: cells for found in keyed for key, cells in found.items()}
    check_size(sum(sizes), len(merged), limits)
    marks = {cells.decimal_mark for found in keyed for cells in found.values()}
    mark = marks.pop() if len(marks) == 1 else None
    columns = []
    for table in tables:
        table.columns.clear()
    for key in list(merged):
        own = zip(keyed, sizes, strict=True)
        raw = [found.pop(key).raw if key in found else pa.nulls(rows, TEXT) for found, rows in own]
        columns.append(replace(merged.pop(key), raw=end_to_end(raw), decimal_mark=mark))
    return TextTable(
        _renamed(columns),
        sum(sizes),
        Reasons.stack([table.reasons for table in tables]),
        [notice for table in tables for notice in table.notices],
        Origins.stack([table.origin for table in tables], sizes),
        _stacked_links(tables),
    )


def _by_role(table: TextTable) -> dict[tuple[str, str], Cells]:
    """Each column keeps the role that it has in its own table."""
    roles = {header: found.role for header, found in layout_of(table.columns).surest.items()}
    keyed = {}
    for cells in table.columns:
        role = roles.get(cells.header)
        is_alone = role and list(roles.values()).count(role) == 1
        key = (role or "", "" if is_alone else cells.header)
        keyed[key] = replace(cells, role=role or cells.role)
    return keyed


def _renamed(columns: list[Cells]) -> list[Cells]:
    names = distinct_names(tuple([cells.header for cells in columns]))
    return [replace(cells, header=name) for cells, name in zip(columns, names, strict=True)]


def _stacked_links(tables: Sequence[TextTable]) -> pa.Table | None:
    schema = next((table.links.schema for table in tables if table.links is not None), None)
    if schema is None:
        return None
    return pa.concat_tables(
        pa.table({each.name: pa.nulls(table.rows, each.type) for each in schema})
        if table.links is None
        else table.links
        for table in tables
    )


def _beside(visits: TextTable, patients: TextTable, limits: Limits) -> TextTable:
    """Each visit with its patient's cells, wherever it has none of its own."""
    ids, known = column_for(visits, "id"), column_for(patients, "id")
    columns, size = _by_role(visits), sum(cells.raw.nbytes for cells in visits.columns)
    conflicts = np.zeros(visits.rows, bool)
    for key, cells in _details(patients):
        raw, differ = _looked_up(cells, known, ids, limits, size)
        size += raw.nbytes
        return_memory_if_large()
        if key[0].startswith(_NOT_TO_DIFFER):
            conflicts |= np.asarray(differ)
        own = columns.get(key)
        if own and key[0] == "sex":
            conflicts |= _of_other_sex(own, replace(cells, raw=raw))
        columns[key] = replace(own or cells, raw=pc.coalesce(own.raw, raw) if own else raw)
    check_size(visits.rows, len(columns), limits)
    joined = replace(visits, columns=_renamed(list(columns.values())))
    absent = pc.and_not(column_for(joined, "sex").is_null(), pc.is_in(ids, known.drop_null()))
    reasons = visits.reasons.add(np.asarray(absent), UNKNOWN_PATIENT)
    joined = replace(joined, reasons=reasons.add(conflicts, CONFLICTING_PATIENT))
    joined = joined.noting(*patients.notices)
    if unseen := pc.is_in(known.drop_null().unique(), ids.unique()).false_count:
        message = f"{unseen} patient(s) in the table of patients have no visit."
        return joined.noting(Notice("patients_without_visits", message))
    return joined


def _of_other_sex(one: Cells, other: Cells) -> Bools:
    def is_male_and_female(male: Cells, female: Cells) -> Bools:
        is_male = male.where(lambda text: sex_named(text) == "male")
        return is_male & female.where(lambda text: sex_named(text) == "female")

    return is_male_and_female(one, other) | is_male_and_female(other, one)


def _details(patients: TextTable) -> Iterator[tuple[tuple[str, str], Cells]]:
    """An age or a date in a table of patients is not that of any visit."""
    surest = layout_of(patients.columns).surest
    for key, cells in _by_role(patients).items():
        part = surest[cells.header].part if cells.header in surest else None
        if part in OF_A_CHILD:
            yield key, cells
        elif cells.role == IGNORE:
            yield key, replace(cells, raw=pa.nulls(patients.rows, TEXT))
        elif part != "id":
            yield ("", cells.header), replace(cells, role=KEEP if part else cells.role)


def _looked_up(
    cells: Cells, known: pa.Array, ids: pa.Array, limits: Limits, size: int
) -> tuple[pa.Array, pa.Array]:
    """Each id's cell, and whether its rows differ, in which case it has none."""
    text = cells.text
    given = pc.and_(text.is_valid(), known.is_valid())
    text, known = text.filter(given), known.filter(given)
    first = text.take(pc.index_in(known, known))
    differ = pc.is_in(ids, known.filter(pc.not_equal(text, first)))
    place = pc.if_else(differ, None, pc.index_in(ids, known))
    size += pc.sum(pc.binary_length(text).take(place)).as_py() or 0
    check_text(size, limits)
    return text.take(place), differ
