"""Dates in their usual spellings, as days since 1970. A timestamp's date is its own local date."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cells import Cells, text_bytes
from auxo.shared.cohort.numerals import UNREADABLE, read_number
from auxo.shared.cohort.options import DateOrder
from auxo.shared.cohort.units import fold
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import InputError

_TIME = r"(T|:|,? +(at +)?)\d{1,2}:\d\d.*"
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/. ]) ?(\d{1,2}) ?\2 ?(\d{1,4})\.?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:t?\d{4}|t?\d{6})?(?:z|[+-]\d{4})?")
_SERIAL = re.compile(r"([1-7]\d{4})(?:[.,]\d+)?")  # a spreadsheet's days since 1900
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bof\b")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, 9)
}
_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_OF_EPOCH = 25_569
_TO_DATE = pc.CastOptions(pa.date32())


@dataclass(frozen=True)
class Days:
    number: Floats  # since 1970; NaN where a cell is empty, infinite where it is no date
    iso: pa.Array  # text


def read_dates(columns: Sequence[Cells], order: DateOrder | None) -> list[Days]:
    """All the columns share one order of day and month."""
    plain = list(filter(None, map(_plain_days, columns)))
    if len(plain) == len(columns):
        return plain
    distinct = [_without_times(cells) for cells in columns]
    headers = {t: c.header for c, (texts, _) in zip(columns, distinct, strict=True) for t in texts}
    order = order or _order(headers)
    days = {text: _days(text, order) for text in headers}
    return [_spread(np.array([days[text] for text in texts]), codes) for texts, codes in distinct]


def _plain_days(cells: Cells) -> Days | None:
    if (dates := cells.cast(_TO_DATE)) is None:
        return None
    return Days(dates.view(pa.int32()).to_numpy(zero_copy_only=False).astype(float), cells.raw)


def _spread(days: Floats, codes: Ints) -> Days:
    iso = pa.array(days.astype(np.int32), pa.date32(), ~np.isfinite(days)).cast(pa.string())
    return Days(days.take(codes), iso.take(codes))


def _without_times(cells: Cells) -> tuple[list[str], Ints]:
    """The distinct dates, and each row's place among them."""
    if b":" not in text_bytes(cells.raw):
        return cells.distinct()
    return Cells(cells.header, pc.replace_substring_regex(cells.raw, _TIME, "")).distinct()


def _order(headers: dict[str, str]) -> DateOrder:
    """The order that dates such as 31/01/2024 prove. `headers` gives each date's column."""
    proofs: dict[DateOrder, str] = {}
    doubtful = None
    for text in headers:
        days = {order: _days(text, order) for order in _orders_of(text)}
        possible = {order: day for order, day in days.items() if math.isfinite(day)}
        if len(possible) == 1:
            proofs.setdefault(next(iter(possible)), text)
        elif len(set(possible.values())) > 1:
            doubtful = doubtful or text
    if len(proofs) == 1 or not (proofs or doubtful):
        return next(iter(proofs), "dmy")
    example = doubtful or next(iter(proofs.values()))
    cause = f"In `{headers[example]}`, day and month cannot be told apart in {example}."
    if proofs:
        cause = f"The dates {' and '.join(proofs.values())} have day and month in other orders."
    message = f"{cause} Set `date_order` to `dmy`, `mdy` or `ymd`."
    raise InputError("ambiguous_date", message, option="date_order", column=headers[example])


def _orders_of(text: str) -> tuple[DateOrder, ...]:
    """The orders between which this spelling leaves a choice."""
    match = _NUMERIC.fullmatch(_normal(text))
    if match is None or len(match[1]) > 2:
        return ()
    return ("dmy", "mdy", "ymd") if match[2] == "-" and len(match[4]) < 3 else ("dmy", "mdy")


def _days(text: str, order: DateOrder) -> float:
    text = _normal(text)
    if serial := _SERIAL.fullmatch(text):
        return int(serial[1]) - _SERIAL_OF_EPOCH
    try:
        year, month, day = _fields(text, order)
        return date(_full_year(year), int(month), int(day)).toordinal() - _EPOCH
    except (ValueError, OverflowError):
        return math.nan if math.isnan(read_number(text, None)) else UNREADABLE


def _fields(text: str, order: DateOrder) -> Sequence[str]:
    """Year, month and day."""
    if match := _COMPACT.fullmatch(text):
        return match.groups()
    if match := _NUMERIC.fullmatch(text):
        named = dict(zip("ymd" if len(match[1]) > 2 else order, match.group(1, 3, 4), strict=True))
        return named["y"], named["m"], named["d"]
    text = _FILLER.sub(" ", text)
    (month,) = (_MONTHS.get(fold(word), 0) for word in re.findall(r"[^\W\d]+", text))
    first, last = re.findall(r"\d+", text)
    year_first = len(first) > 2 or (order == "ymd" and len(last) < 3)
    return (first, str(month), last) if year_first else (last, str(month), first)


def _full_year(year: str) -> int:
    if len(year) == 2:
        return int(year) + (2000 if int(year) < 69 else 1900)
    return int(year) if len(year) == 4 else 0


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:50]).lower().replace("–", "-")
