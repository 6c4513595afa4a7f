"""How a size was taken: lying or standing, and whether the child had oedema."""

import re
from dataclasses import replace

import numpy as np

from auxo.shared.cohort.cells import Cells, is_missing
from auxo.shared.cohort.columns.headers import (
    Position,
)
from auxo.shared.cohort.columns.layout import ask_role
from auxo.shared.cohort.columns.quantities import (
    MappedTable,
    QuantityColumn,
    merge,
)
from auxo.shared.cohort.options import some_of
from auxo.shared.cohort.units import DAYS_PER_YEAR, fold
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.notices import Notice

_STANDING_FROM_YEARS = 730.5 / DAYS_PER_YEAR  # the WHO's standards are for length up to 730 days
_POSITIONS: dict[Position, str] = {  # folded; L and H are the WHO's length and height
    "lying": "lying l length lyingdown laying recumbent supine recumbentlength supinelength"
    " liegend couche allonge acostado liggend",
    "standing": "standing h s height stand standingup upright standingheight stature stehend"
    " debout depie staand",
}
_POSITION_NAMED = {word: each for each, words in _POSITIONS.items() for word in words.split()}
_YES = {"y", "yes", "true", "1", "oui", "ja", "si", "sim"}
_NO = {"n", "no", "false", "0", "non", "nein", "nee", "nao"}
_SWOLLEN = re.compile(r"present|bilateral|mild|moderate|severe|\++|grade[123]")
_NOT_SWOLLEN = ("absent", "none", "grade0")


def position_named(text: str) -> Position | None:
    return _POSITION_NAMED.get(fold(text))


def answer(text: str) -> bool | None:
    """Whether a cell says yes or no; None if it says neither."""
    word = fold(text.removesuffix(".0"))
    return True if word in _YES else False if word in _NO else None


def read_marks(table: MappedTable) -> dict[str, Bools]:
    """The rows that a column marks as `lying`, `standing` or `oedema`."""
    return _positions(table) | _oedema(table)


def by_position(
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
