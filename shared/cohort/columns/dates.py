"""Dates in their usual spellings, as days since 1970. A timestamp's date is its own local date."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cells import UNREADABLE, Cells, read_number, text_bytes
from auxo.shared.cohort.options import DateOrder, Question, ReadError
from auxo.shared.cohort.units import fold
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import InputError

_TIME = r"(T|:|,? +(at +)?)\d{1,2}(:\d\d|\.\d\d\.\d\d[. ].*[AP]M).*"
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/. ]) ?(\d{1,2}) ?\2 ?(\d{1,4})\.?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:t?\d{4}|t?\d{6})?(?:z|[+-]\d{4})?")
_SERIAL = re.compile(r"([1-7]\d{4})(?:[.,]\d+)?")  # a spreadsheet's days since 1900
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bof\b")
_MONTH_NAMES = (  # folded: English, German, French and Dutch
    "january januar janvier januari", "february februar fevrier februari",
    "march marz mrz mars maart mrt", "april avril", "may mai mei", "june juni juin",
    "july juli juillet", "august aout augustus", "september septembre",
    "october oktober octobre", "november novembre", "december dezember decembre",
)  # fmt: skip
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, 9)
    if name[:length] != "jui"
}
_ORDER_IN_HEADER = re.compile(r"\b([dmy])\1*\W([dmy])\2*\W([dmy])\3*\b")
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
    order = order or _order_in_headers(columns)
    if order:
        _require_borne_out(order, headers)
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


def _without_times(cells: Cells) -> tuple[Sequence[str], Ints]:
    """The distinct dates, and each row's place among them."""
    text = text_bytes(cells.raw)
    if b":" not in text and b"M" not in text:
        return cells.distinct()
    return Cells(cells.header, pc.replace_substring_regex(cells.raw, _TIME, "")).distinct()


def _order_in_headers(columns: Sequence[Cells]) -> DateOrder | None:
    """As in `DOB (dd/mm/yyyy)`, if every header says the same."""
    found = (_ORDER_IN_HEADER.search(cells.header.lower()) for cells in columns)
    said = {match and "".join(match.groups()) for match in found}
    return next((order for order in get_args(DateOrder) if said == {order}), None)


def _order(headers: dict[str, str]) -> DateOrder:
    """The order that dates such as 31/01/2024 prove. `headers` gives each date's column.

    A date with slashes proves nothing of one with dots, which another system has written.
    """
    proofs: dict[DateOrder, str] = {}
    proved, doubtful = set(), dict[str, str]()  # by separator
    for text in headers:
        separator, orders = _orders_of(text)
        possible = {order: day for order in orders if math.isfinite(day := _days(text, order))}
        if len(possible) == 1:
            proofs.setdefault(next(iter(possible)), text)
            proved.add(separator)
        elif len(set(possible.values())) > 1:
            doubtful.setdefault(separator, text)
    if len(proofs) > 1:
        cause = f"The dates {' and '.join(proofs.values())} have day and month in other orders."
        raise _ambiguous(cause, headers[next(iter(proofs.values()))])
    for text in (text for separator, text in doubtful.items() if separator not in proved):
        cause = f"In `{headers[text]}`, day and month cannot be told apart in {text}."
        raise _ambiguous(cause, headers[text])
    return next(iter(proofs), "dmy")


def _require_borne_out(order: DateOrder, headers: dict[str, str]) -> None:
    """Refuse a stated order if more dates rule it out than prove it. Fewer are bad cells."""
    proving, against = 0, []
    for text in headers:
        possible = [each for each in _orders_of(text)[1] if math.isfinite(_days(text, each))]
        proving += possible == [order]
        against += [text] if possible and order not in possible else []
    if len(against) > proving:
        header = headers[against[0]]
        cause = f"In `{header}`, {against[0]} is not a date in the order `{order}`."
        raise _ambiguous(cause, header, "contradicted_date_order")


def _ambiguous(cause: str, header: str, code: str = "ambiguous_date") -> InputError:
    message = f"{cause} Set `date_order` to `dmy`, `mdy` or `ymd`."
    prompt = f"In “{header}”, what is the order of day (d), month (m) and year (y)?"
    question = Question("date_order", None, prompt, list(get_args(DateOrder)))
    return ReadError.asking(code, message, [question], column=header)


def from_epoch(cells: Cells, epoch: date) -> Cells:
    """With bare numbers, which count days from `epoch`, written out as dates."""
    texts, codes = cells.distinct()
    days = (re.fullmatch(r"(\d{5})(\.\d+)?", text) for text in texts)
    dates = [(epoch + timedelta(int(day[1]))).isoformat() if day else None for day in days]
    return replace(cells, raw=pc.coalesce(pa.array(dates, pa.string()).take(codes), cells.raw))


def _orders_of(text: str) -> tuple[str, tuple[DateOrder, ...]]:
    """The date's separator, and the orders between which its spelling leaves a choice."""
    match = _NUMERIC.fullmatch(_normal(text))
    if match is None or len(match[1]) > 2:
        return "", ()
    year_may_lead = match[2] == "-" and len(match[4]) < 3
    return match[2], ("dmy", "mdy", "ymd") if year_may_lead else ("dmy", "mdy")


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
