"""The roles of columns whose headers alone do not tell them.

The caller's mapping comes first. Then come the data models that hospitals and surveys share, which
fix a unit that the header leaves out, and what the cells themselves show.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cells import Cells, is_missing, is_number
from auxo.shared.cohort.columns.headers import (
    CODES,
    IGNORE,
    KEEP,
    MEANINGS,
    READ_MEASURES,
    UNMEASURED,
    Position,
    is_length,
    measure_named,
)
from auxo.shared.cohort.columns.layout import layout_of, mapped_roles, meaning_given
from auxo.shared.cohort.columns.marks import answer, position_named
from auxo.shared.cohort.units import NO_UNIT, fold

Columns: TypeAlias = dict[str, Cells]  # by folded header
Roles: TypeAlias = dict[str, str]  # by folded header

_OF_MEASURING = re.compile("meas|method|pos|len|height")
_ASKS_POSITION = re.compile(  # `standing` alone may be a motor milestone
    r"(is|was)?(child)?((measured)?(?P<lying>lying(down)?|recumbent|supine)|measuredstanding(up)?)"
)
_WHO_SURVEY = {
    **dict.fromkeys(("height", "lenhei", "length"), "height_cm"),
    **dict.fromkeys(("head", "headc", "headcir", "hc"), "head_circumference_cm"),
    **dict.fromkeys(("muac", "armc", "armcir"), "arm_circumference_cm"),
    "weight": "weight_kg",
}
_SMART_SURVEY = {"months": "age_months", "id": KEEP}  # its ids start again in each household
_PCORNET = {"ht": "height_in", "wt": "weight_lb", "originalbmi": "bmi", "vitalid": "source_id"}
_SYNTHEA_PERSONAL = (  # not needed, and so not stored
    "ssn drivers passport prefix first middle last suffix maiden birthplace address city county"
    " fips zip lat lon"
)
_OMOP_UNITS = {  # by concept id
    "8582": "cm", "9546": "m", "8588": "mm", "9330": "in", "9529": "kg", "8504": "g",
    "8739": "lb", "9531": "kg/m2", "8511": "weeks",
}  # fmt: skip
_NOT_OF_A_PERSON = ("studyid", "recordid", "identifier", "hospitalnumber", "hospitalno", "child")
_MOST_NAMES = 5_000  # in a column that names what was measured


def with_roles(columns: list[Cells], mapping: Mapping[str, str]) -> list[Cells]:
    """The columns of one table, each with any role that the caller or a convention gives it."""
    if mapping:
        mapped = mapped_roles((cells.header for cells in columns), mapping)
        columns = [replace(cells, role=mapped[cells.header] or cells.role) for cells in columns]
    if all(cells.header in _PLAIN for cells in columns):
        return columns
    columns = _answered_positions(_omop(columns))
    for rule in (_positions, _data_model, _long_layout, _child_id):
        columns = _applying(rule, columns)
    return _lengths_and_heights(_named_by_code(columns))


# Auxo's own names, but for those that other tables use otherwise.
_PLAIN = {role for role, found in MEANINGS.items() if not found.position} - {
    "measure", "value", "position", "height", "weight",
}  # fmt: skip


def _applying(rule: Callable[[Columns], Roles], columns: list[Cells]) -> list[Cells]:
    """A rule never overrules a role that was given, nor gives it to a second column."""
    roles = rule({fold(cells.header): cells for cells in columns})
    if not roles:
        return columns
    given = {MEANINGS[cells.role].part for cells in columns if cells.role in MEANINGS}
    free = {k: r for k, r in roles.items() if r not in MEANINGS or MEANINGS[r].part not in given}
    return [replace(cells, role=cells.role or free.get(fold(cells.header))) for cells in columns]


def _playing(part: str, columns: Columns) -> list[str]:
    meant = {key: meaning_given(cells.header, cells.role) for key, cells in columns.items()}
    return [key for key, found in meant.items() if found and found.part == part]


def _share(cells: Cells, test: Callable[[str], object]) -> float:
    """Of the cells that are not empty, those that pass; NaN if all are empty."""
    texts, codes = cells.distinct()
    if len(texts) > _MOST_NAMES:
        return float(np.mean([bool(test(text)) for text in texts[:100]]))
    counts = np.bincount(codes) * [not is_missing(text) for text in texts]
    passing = counts[[bool(test(text)) for text in texts]].sum()
    return float(passing / counts.sum()) if counts.any() else np.nan


def _positions(columns: Columns) -> Roles:
    """The WHO's `measure` holds l and h. A geneticist's `position` is on a chromosome."""
    headed = _playing("position", columns)
    roles = {key: KEEP for key in headed if _share(columns[key], position_named) == 0}
    if _playing("value", columns) or "measurement" in columns:
        return roles
    for key in ("measure", "lh", "measuretype", "measurementtype", "measurementmethod"):
        if key in columns and not (
            _share(columns[key], position_named) < 0.5 or _share(columns[key], _is_other_size) > 0
        ):
            return roles | {key: "position"}
    if len(roles) == len(headed) and _playing("height", columns):
        spelt_out = (key for key, cells in columns.items() if _spells_out_positions(key, cells))
        return roles | dict.fromkeys(islice(spelt_out, 1), "position")
    return roles


def _spells_out_positions(key: str, cells: Cells) -> bool:
    """Under any header but that of a blood pressure. L and H alone could be low and high."""
    if cells.header in _PLAIN or "bp" in key or "pressure" in key:
        return False
    words = {
        fold(text) for text in cells.raw[:100].unique().to_pylist() if not is_missing(text or "")
    }
    if not words or not all(map(position_named, words)):
        return False
    return bool(words - {"l", "h", "s", "length", "height"} or _OF_MEASURING.search(key))


def _answered_positions(columns: list[Cells]) -> list[Cells]:
    """A header such as `Recumbent` asks whether the child lay, and its cells say yes or no."""
    for at, cells in enumerate(columns):
        asked = _ASKS_POSITION.fullmatch(fold(cells.header))
        if not asked or not _share(cells, _is_answer) > 0.5:
            continue
        is_free = not cells.role and not _playing("position", {c.header: c for c in columns})
        if is_free or cells.role == "position":
            texts, codes = cells.distinct()
            words = ("lying", "standing") if asked["lying"] else ("standing", "lying")
            said = [words[not answer(t)] if _is_answer(t) else t or None for t in texts]
            column = replace(cells, raw=pa.array(said, pa.string()).take(codes), role="position")
            return [*columns[:at], column, *columns[at + 1 :]]
    return columns


def _is_answer(text: str) -> bool:
    return answer(text) is not None


def _is_other_size(text: str) -> bool:
    found = measure_named(text)
    return found is not None and found.part != "height"


def _data_model(columns: Columns) -> Roles:
    if {"patid", "measuredate"} <= columns.keys():
        return _PCORNET if "ht" in columns or "wt" in columns else {}
    if {"id", "birthdate", "ssn", "drivers"} <= columns.keys():
        return dict.fromkeys(_SYNTHEA_PERSONAL.split(), IGNORE)
    has_position = any(
        key in columns and columns[key].role == "position" for key in ("measure", "lh")
    )
    is_survey = "lenhei" in columns or (has_position and _playing("oedema", columns))
    is_smart = {"survdate", "birthdat", "months", "hh"} <= columns.keys()
    if not is_survey and not is_smart:
        return {}
    layout = layout_of(list(columns.values()))
    stated = {found.part.removesuffix("_unit") for found in layout.surest.values() if found.unit}
    stated |= {part.removesuffix("_unit") for part in layout.parts if part.endswith("_unit")}
    roles = {key: role for key, role in _WHO_SURVEY.items() if MEANINGS[role].part not in stated}
    for key in roles.keys() & columns.keys():
        in_mm = roles[key] == "arm_circumference_cm" and _share(columns[key], _over_sixty) > 0.5
        roles[key] = "arm_circumference_mm" if in_mm else roles[key]
    return roles | (_SMART_SURVEY if is_smart else {})


def _over_sixty(text: str) -> bool:
    """No child's arm is 60 cm round, and SMART surveys give it in whole millimetres."""
    return text.isdecimal() and len(text) < 4 and int(text) > 60


def _long_layout(columns: Columns) -> Roles:
    """What was measured may be under any header, such as `param` or `CODE`."""
    roles, values = {}, _playing("value", columns)
    if not values and "measurement" in columns and _share(columns["measurement"], is_number) > 0.5:
        roles, values = {"measurement": "value"}, ["measurement"]
    if not values or any(_playing(measure, columns) for measure in READ_MEASURES):
        return {}
    named = [key for key in _playing("measure", columns) if key not in values]
    is_alone = len(named) == 1 and not columns.keys() & {"code", "loinc", "loinccode"}
    first = columns[named[0]].raw[:1000].unique().drop_null().to_pylist() if is_alone else []
    if any(map(measure_named, first)):
        return roles
    meaningless = [key for key, c in columns.items() if not meaning_given(c.header, c.role)]
    shares = {
        key: (_share(columns[key], CODES.get), _share(columns[key], measure_named))
        for key in (*named, *meaningless)
    }
    best = max((k for k in shares if shares[k][1] > 0), key=lambda k: shares[k][::-1], default=None)
    if best and "subjid" in columns and "param" in columns:  # growthcleanr's `id` is the row's
        roles |= {"subjid": "id"}
    return roles | ({best: "measure"} if best else {})


def _named_by_code(columns: list[Cells]) -> list[Cells]:
    """A code outweighs the name beside it, which may hide that a height was stated, or lying."""
    names = next((cells for cells in columns if cells.role == "measure"), None)
    if names is None:
        return columns
    raw, known = names.raw, pa.array([*CODES, *UNMEASURED])
    for cells in columns:
        if cells.role is None and re.search("code|loinc|snomed", cells.header.lower()):
            raw = pc.if_else(pc.is_in(cells.text, known), cells.text, raw)
    return [replace(cells, raw=raw) if cells is names else cells for cells in columns]


def _child_id(columns: Columns) -> Roles:
    """`id` numbers the rows, if each has one time and it splits another column's children."""
    rivals = [key for key in _playing("id", columns) if key not in ("id", *_NOT_OF_A_PERSON)]
    if "id" not in columns or not rivals:
        return {}

    def stays_the_same(ids: Cells, *parts: str) -> bool:
        texts = (columns[key].text for part in parts for key in _playing(part, columns))
        joined = pc.binary_join_element_wise(ids.raw, *texts, "|").drop_null()
        return len(joined.unique()) < 1.1 * len(ids.raw.unique())

    if not stays_the_same(columns["id"], "age", "date"):
        return {}
    for key in sorted(rivals, key=lambda key: columns[key].raw.null_count):
        rival = columns[key].raw
        splits = len(rival.unique()) < len(columns["id"].raw.unique())
        is_filled = rival.null_count <= len(rival) / 10
        if splits and is_filled and stays_the_same(columns[key], "sex", "birth_date"):
            return {key: "id"}
    return {}


def _lengths_and_heights(columns: list[Cells]) -> list[Cells]:
    """Where a table has both, its lengths were taken lying and its heights standing."""
    meant = ((cells, meaning_given(cells.header, cells.role)) for cells in columns)
    heights = {cells.header: found for cells, found in meant if found and found.part == "height"}
    positions: dict[str, Position] = {
        header: found.position or ("lying" if is_length(header) else "standing")
        for header, found in heights.items()
    }
    if len(set(positions.values())) < 2:
        return columns
    roles = {header: replace(heights[header], position=at).role for header, at in positions.items()}
    return [replace(cells, role=roles.get(cells.header, cells.role)) for cells in columns]


def _omop(columns: list[Cells]) -> list[Cells]:
    """OMOP's `person` and `measurement`. A source value stands in for a concept that is unknown."""
    named = {cells.header.lower(): cells for cells in columns if cells.role is None}

    def text(name: str) -> pa.Array:
        """pandas writes 3.0 for 3 in a column that has gaps."""
        if name not in named:
            return pa.nulls(len(columns[0].raw), pa.string())
        return pc.replace_substring_regex(named[name].text, r"^(\d+)\.0$", r"\1")

    made: dict[str, tuple[str, pa.Array]] = {}
    if "year_of_birth" in named and "person_id" in named:
        fields = [text(f"{field}_of_birth") for field in ("year", "month", "day")]
        date = pc.coalesce(pc.binary_join_element_wise(*fields, "-"), text("birth_datetime"))
        made["year_of_birth"] = "birth_date", pc.coalesce(date, fields[0])
    if "measurement_concept_id" in named:
        concept, source = text("measurement_concept_id"), text("measurement_source_value")
        unmapped = pc.equal(concept.fill_null("0"), "0")
        made["measurement_concept_id"] = "measure", pc.if_else(unmapped, source, concept)
        place = pc.index_in(text("unit_concept_id"), pa.array(list(_OMOP_UNITS)))
        unit = pa.array(list(_OMOP_UNITS.values())).take(place)
        unit = pc.coalesce(unit, text("unit_source_value"), NO_UNIT)
        made["unit_concept_id" if "unit_concept_id" in named else "unit_source_value"] = (
            "unit",
            unit,
        )
        made["measurement_id"] = "source_id", text("measurement_id")
    new = {named[name].header: each for name, each in made.items() if name in named}
    return [
        replace(c, role=new[c.header][0], raw=new[c.header][1]) if c.header in new else c
        for c in columns
    ]
