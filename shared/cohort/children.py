"""Whose row it is: the child, and its sex and gestation, which all its rows should share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cells import text_bytes, unreadable_number
from auxo.shared.cohort.numerals import is_number
from auxo.shared.cohort.ranks import ranks
from auxo.shared.cohort.readings import Reading, Sheet, merge
from auxo.shared.cohort.table import TEXT
from auxo.shared.cohort.units import fold
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice, Reasons

_FEMALE = "f female girl woman xx 46xx 45x 45xo 45x0 47xxx w weiblich feminin femenino fille vrouw"
_MALE = "m male boy man xy 46xy 47xxy 47xyy mannlich maennlich masculin masculino garcon"
_MALE_BY_WORD = dict.fromkeys(_FEMALE.split(), 0.0) | dict.fromkeys(_MALE.split(), 1.0)
_BESIDE_A_FEMALE_M = {"h", "j"}  # hombre and mujer; jongen and meisje
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
GESTATION_WEEKS = (20, 46)

_ROUNDED_ID = Notice("rounded_id", "A spreadsheet has rounded this id. Export the ids as text.")
_UNKNOWN_SEX = Notice("unknown_sex", "The sex is missing, or is neither male nor female.")
_TWO_SEXES = Notice("conflicting_sex", "This id has rows of both sexes.")
_TWO_GESTATIONS = Notice("conflicting_gestation", "This id's gestations are over a week apart.")
_BAD_GESTATION = Notice(
    "impossible_gestation",
    "Gestation must be 20 to 46 weeks. `gestation_days` is 0 to 6 beside `gestation_weeks`, "
    "and alone is the total, of at least 140.",
)


@dataclass(frozen=True)
class Children:
    ids: pa.Array
    child: Ints  # (rows,) the id's rank; rows without an id come last, each on its own
    count: int

    @property
    def repeat(self) -> bool:
        return self.count < len(self.child)

    def least(self, values: Floats) -> Floats:
        """For each row, the least value in any row of its child."""
        least = np.full(self.count, np.nan)
        np.fmin.at(least, self.child, values)
        return least.take(self.child)

    def doubt(self, values: Floats, slack: float, reasons: Reasons, reason: Notice) -> Reasons:
        """Give `reason` to all rows of each child whose values differ by more than `slack`."""
        if not self.repeat:
            return reasons
        differ = values - self.least(values) > slack
        if not np.count_nonzero(differ):
            return reasons
        return reasons.add(np.isin(self.child, self.child[differ]), reason)


def read_children(sheet: Sheet) -> Children:
    if "id" not in sheet.parts:
        return Children(pa.nulls(sheet.rows, TEXT), np.arange(sheet.rows), sheet.rows)
    ids = sheet["id"].text
    child = ranks(ids.drop_null() if ids.null_count else ids)
    if ids.null_count:
        unnamed, named = ids.is_null().to_numpy(zero_copy_only=False), child
        child = named.max(initial=-1) + unnamed.cumsum()
        child[~unnamed] = named
    return Children(ids, child, int(child.max()) + 1)


def spoiled_ids(children: Children, reasons: Reasons) -> Reasons:
    """A spreadsheet saves long numbers as 1.23457E+11, which makes many children one."""
    if b"E+" not in text_bytes(children.ids):
        return reasons
    rounded = pc.match_substring_regex(children.ids, r"^\d[.,]\d+E\+\d+$").fill_null(False)
    return reasons.add(rounded.to_numpy(zero_copy_only=False), _ROUNDED_ID)


def read_sex(sheet: Sheet, children: Children) -> tuple[Floats, Reasons]:
    """1 for male, 0 for female, else NaN."""
    texts, codes = sheet["sex"].distinct()
    known = (
        _MALE_BY_WORD | _coded(sheet.options.sex_codes)
        if sheet.options.sex_codes
        else _MALE_BY_WORD
    )
    sexes = [known[text] if text in known else known.get(_code(text), np.nan) for text in texts]
    male, reasons = np.array(sexes).take(codes), sheet.no_reasons
    if np.count_nonzero(unknown := np.isnan(male)):
        if not sheet.options.sex_codes:
            _require_codes(sheet["sex"].header, texts, codes, unknown)
        reasons = reasons.add(unknown, _UNKNOWN_SEX)
    return male, children.doubt(male, 0, reasons, _TWO_SEXES) if len(texts) > 1 else reasons


def _code(text: str) -> str:
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text if is_number(text) else fold(text) or text


def _coded(sex_codes: Mapping[str, str]) -> dict[str, float]:
    return {_code(code): _MALE_BY_WORD.get(fold(sex), np.nan) for code, sex in sex_codes.items()}


def _require_codes(header: str, texts: list[str], codes: Ints, unknown: Bools) -> None:
    """Refuse a column that is mostly numbers, or in which M may be female."""
    words = {fold(text) for text in texts}
    numeric = np.array([is_number(t) or t.lower() in ("true", "false") for t in texts])[codes]
    doubtful_m = "m" in words and "f" not in words and words & _BESIDE_A_FEMALE_M
    if doubtful_m or (numeric & unknown).sum() > (~unknown).sum():
        seen = ", ".join(sorted(text[:20] for text in texts if text)[:5])
        message = (
            f"`{header}` holds codes ({seen}) that may mean either sex. "
            'Give `sex_codes`, such as {"1": "male", "2": "female"}.'
        )
        raise InputError("sex_codes_needed", message, option="sex_codes", column=header)


def read_gestation(sheet: Sheet, children: Children) -> Reading:
    """In weeks. A row without one takes that of its child's other rows."""
    if "gestation" not in sheet.parts:
        return Reading("", "gestation", "weeks", np.full(sheet.rows, np.nan), sheet.no_reasons)
    reading = _gestation(sheet).within(*GESTATION_WEEKS, _BAD_GESTATION)
    weeks, usable = reading.values, reading.usable
    if np.count_nonzero(absent := np.isnan(weeks)):
        weeks = np.where(absent, children.least(usable), weeks)
    reasons = children.doubt(usable, 1, reading.reasons, _TWO_GESTATIONS)
    return Reading(reading.header, "gestation", "weeks", weeks, reasons)


def _gestation(sheet: Sheet) -> Reading:
    weeks, days = list[Reading](), list[Reading]()
    for column in sheet.parts["gestation"]:
        values = sheet.cells[column.name].amounts("gestation", column.unit or "weeks")
        if column.unit is None:
            values = np.where(values >= 7 * GESTATION_WEEKS[0], values / 7, values)
        reading = Reading(column.name, "gestation", "weeks", values, sheet.no_reasons)
        (days if column.unit == "days" else weeks).append(reading)
    return _weeks_and_days(merge(weeks), merge(days)) if weeks and days else merge(weeks or days)


def _weeks_and_days(weeks: Reading, days: Reading) -> Reading:
    """Beside weeks, the days are the remainder, or else a total that agrees with them."""
    given, extra = weeks.values, days.values
    total = np.where((extra > 0) & (extra < 1), np.floor(given) + extra, extra)
    total = np.where(np.isnan(extra) | (extra == 0) | np.isinf(given), given, total)
    total = np.where(np.isnan(given), extra, total)
    reasons = weeks.reasons.merge(days.reasons).add(np.isinf(extra), unreadable_number(days.header))
    reasons = reasons.add(np.abs(total - given) >= 1, _BAD_GESTATION)
    return replace(weeks, values=total, reasons=reasons)
