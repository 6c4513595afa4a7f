"""Which column plays which part, given all the headers and the caller's mapping."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from auxo.shared.cohort.cohort import Column, listed
from auxo.shared.cohort.headers import IGNORE, MEANINGS, ROLES, Meaning, meaning
from auxo.shared.cohort.units import SIZES
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice

_MAPPED = -1  # a rank ahead of every word's
_NEEDS = {"measure": "value", "value": "measure", "unit": "value", "birth_date": "date"} | {
    f"{quantity}_unit": quantity for quantity in SIZES
}


@dataclass(frozen=True)
class Layout:
    columns: list[Column]
    parts: dict[str, list[Column]]  # a quantity may have several columns
    kept: list[str]
    notices: list[Notice]


def understand(headers: tuple[str, ...], mapping: Mapping[str, str]) -> Layout:
    return _understand(headers, tuple(mapping.items()))


def mapped_roles(headers: Iterable[str], mapping: Mapping[str, str]) -> dict[str, str | None]:
    """What the caller maps each header to, whatever its case and spacing."""
    loose = {_loosely(name): role for name, role in mapping.items()}
    return {header: mapping.get(header) or loose.get(_loosely(header)) for header in headers}


def check(layout: Layout, mapping: Mapping[str, str]) -> None:
    """Refuse a mapping that does not fit, and a table that lacks a part or has it twice."""
    if mapping:
        _check_mapping(mapping, layout)
    for part, columns in layout.parts.items():
        if len(columns) > 1 and part not in SIZES:
            names = " and ".join(f"`{column.name}`" for column in columns)
            message = f"{names} could each be `{part}`. Map all but one to `ignore` in `columns`."
            raise InputError("duplicate_column", message, option="columns", column=columns[1].name)
    if "sex" not in layout.parts:
        raise _missing("sex", "`sex`", layout)
    if "age" not in layout.parts and "birth_date" not in layout.parts:
        needed = "`age_years`, `age_months` or `age_days`, nor both `birth_date` and `date`"
        raise _missing("age_years", needed, layout)


@lru_cache(maxsize=128)
def _understand(headers: tuple[str, ...], pairs: tuple[tuple[str, str], ...]) -> Layout:
    roles = mapped_roles(headers, dict(pairs))
    meant = {name: found for name, role in roles.items() if (found := meaning_given(name, role))}
    chosen = _surest(meant)
    stray = {f"{f.part}_unit" for name, f in meant.items() if name not in chosen and not f.unit}
    chosen = _without_orphans({name: f for name, f in chosen.items() if f.part not in stray})
    columns = [_column(name, chosen.get(name), role) for name, role in roles.items()]
    parts: dict[str, list[Column]] = {}
    for column in columns:
        if column.name in chosen:
            parts.setdefault(chosen[column.name].part, []).append(column)
    kept = [column.name for column in columns if column.role is None]
    return Layout(columns, parts, kept, list(_passed_over(meant, chosen, parts)))


def meaning_given(header: str, role: str | None) -> Meaning | None:
    """What a header means, given the role that the caller mapped it to, if any."""
    if role is None:
        return meaning(header)
    return Meaning(found.part, found.unit, _MAPPED) if (found := MEANINGS.get(role)) else None


def _surest(meant: dict[str, Meaning]) -> dict[str, Meaning]:
    """For each part, its best columns. For a quantity, those with a unit are equally good."""
    parts = {found.part for found in meant.values()}

    def doubt(found: Meaning) -> int:
        if found.rank == _MAPPED or found.part not in SIZES:
            return found.rank
        return found.unit is None and found.part != "gestation"

    least = {part: min(doubt(f) for f in meant.values() if f.part == part) for part in parts}
    if {"birth_date", "date"} <= parts and "age" in parts:
        least["age"] = min(least["age"], 0)
    return {name: found for name, found in meant.items() if doubt(found) == least[found.part]}


def _without_orphans(chosen: dict[str, Meaning]) -> dict[str, Meaning]:
    """A `value` column means nothing without a `measure` column, and so on."""
    parts = {found.part for found in chosen.values()}
    whole = {name: f for name, f in chosen.items() if _NEEDS.get(f.part, f.part) in parts}
    return chosen if whole == chosen else _without_orphans(whole)


def _column(header: str, found: Meaning | None, mapped: str | None) -> Column:
    if found:
        return Column(header, found.role, found.unit)
    return Column(header, IGNORE if mapped == IGNORE else None)


def _passed_over(
    meant: dict[str, Meaning], chosen: dict[str, Meaning], parts: dict[str, list[Column]]
) -> Iterator[Notice]:
    for name, found in meant.items():
        if name not in chosen and found.part in parts:
            used = parts[found.part][0].name
            message = f"`{used}` was read as the {found.part}, not `{name}`. `columns` can choose."
            yield Notice("column_passed_over", message)


def _check_mapping(mapping: Mapping[str, str], layout: Layout) -> None:
    """A header may be absent if another is mapped to its role, as when files are joined."""
    present = {_loosely(column.name) for column in layout.columns}
    filled = {role for header, role in mapping.items() if _loosely(header) in present}
    for header, role in mapping.items():
        if role not in ROLES:
            message = f"`columns` cannot map to `{role}`. It takes: {', '.join(ROLES)}."
            raise InputError("unknown_role", message, option="columns", column=header)
        if _loosely(header) not in present and not (role in filled and role in MEANINGS):
            message = f"`columns` maps `{header}`, but the headers are: {listed(layout.columns)}."
            raise InputError("missing_column", message, option="columns", column=header)


def _missing(role: str, needed: str, layout: Layout) -> InputError:
    message = (
        f"There is no column {needed}. The headers are: {listed(layout.columns)}. "
        "If it has another header, map that in `columns`."
    )
    return InputError("missing_column", message, option="columns", column=role)


def _loosely(header: str) -> str:
    return " ".join(header.casefold().split())
