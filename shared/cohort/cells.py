"""One column of text, and its cells as numbers in the ways that people write them.

Those include 12,5 and 1 234.5, 7 lb 4 oz and 38+2. Arrow converts a clean column at once. In any
other, each distinct cell is converted once.
"""

import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auxo.shared.cohort.allocators import return_memory_if_large
from auxo.shared.cohort.options import DecimalMark, Question, ReadError
from auxo.shared.cohort.units import SIZES, convert, fold, unit_named
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons

TEXT = pa.string()
EMPTY = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "NaT", "\\N")
FEW_CELLS = 32  # up to here Python is quicker than Arrow, and calls about one child need that
_TRIAL_CELLS = 1_000
_MANY_TEXTS = 100_000
_PLAIN_BYTES = bytes(set(range(33, 127)) - set(b"Nn"))  # each word for an empty cell has an N
_TO_FLOAT = pc.CastOptions(pa.float64())
_Reader: TypeAlias = Callable[[str, DecimalMark | None], float]

UNREADABLE = math.inf  # the number in a cell that has text but no number; an empty cell has NaN
MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}
COUNTED_IN_THOUSANDS = ("g", "mm", "days")

_NO_VALUE = re.compile(
    r"na|nan|nat|null|none|nil|nd|nk|n|unk|unknown|missing|not(known|done|measured|recorded)"
)
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")  # noqa: RUF001
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?![\d.,eE])")
_DECIMAL = re.compile(r"[+-]?(?:\d*|[1-9]\d{0,2}[., ]\d{3})([.,])\d+ ?[a-zA-Z]*")
_TERM = re.compile(r"""(\d[\d.,]*(?: \d{3}\b[\d.,]*)?) ?(kg/m\^?2|[a-z]+|'(?!\d{3})|")\.?,? ?""")
_WEEKS_AND_DAYS = re.compile(
    r"(\d\d) ?(?:w[a-z]* ?\+?|\+|(?= \d/7)) ?([0-6])(?:/7)?(?:/40)? ?[a-z]*"
)
_AT_TERM = ("term", "fullterm")
_REWRITES = (
    (re.compile(r" ?\(\d.*\)$"), ""),  # 40 kg (88 lb 3 oz)
    (re.compile(r"(?<=[a-z])\.o\.$| old$"), ""),  # 5 y.o.
    (re.compile(r"^(\d' ?[\d.]+)('')?$"), r'\1"'),  # 4'11
    (re.compile(r"^(\d\d)/40$"), r"\1w"),
)
_SIGNS = str.maketrans("−’”", "-'\"")  # noqa: RUF001
_FEET_AND_INCHES = {"'": "ft", '"': "in"}
_LONGEST = 50


@dataclass(frozen=True)
class _ManyTexts(Sequence[str]):
    """Trimmed texts that are made as they are needed: all at once, they would take gigabytes."""

    array: pa.Array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return _trimmed(self.array[at].to_pylist())
        return _trimmed([self.array[at].as_py()])[0]

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _MANY_TEXTS):
            yield from self[start : start + _MANY_TEXTS]


def _trimmed(texts: Iterable[str | None]) -> list[str]:
    return [text.strip() if text else "" for text in texts]


@dataclass(frozen=True)
class Cells:
    header: str
    raw: pa.Array  # text as it was written, but null in place of ""
    decimal_mark: DecimalMark | None = None  # the file's, if it is known
    role: str | None = None  # if the caller or the file's convention gives it one

    @property
    def text(self) -> pa.Array:
        """Trimmed, with accents composed, and null where empty."""
        if len(self.raw) <= _MANY_TEXTS:
            return _tidied(self.raw)
        pieces = [self.raw[at : at + _MANY_TEXTS] for at in range(0, len(self.raw), _MANY_TEXTS)]
        tidy = list(map(_tidied, pieces))
        return self.raw if all(map(operator.is_, tidy, pieces)) else end_to_end(tidy)

    def take(self, rows: Bools) -> "Cells":
        return replace(self, raw=self.raw.filter(rows))

    def distinct(self) -> tuple[Sequence[str], Ints]:
        """The distinct cells, trimmed and "" for null, and each row's place among them."""
        if len(self.raw) <= FEW_CELLS:
            cells = self.raw.to_pylist()
            texts = list(dict.fromkeys(cells))
            return _trimmed(texts), np.array(list(map(texts.index, cells)), np.int64)
        encoded = self.raw.dictionary_encode("encode")
        many, codes = _ManyTexts(encoded.dictionary), encoded.indices.to_numpy().astype(np.int64)
        return many if len(many) > _MANY_TEXTS else many[:], codes

    def where(self, test: Callable[[str], object]) -> Bools:
        """For each row, whether its trimmed text passes `test`."""
        texts, codes = self.distinct()
        return np.array([bool(test(text)) for text in texts], bool)[codes]

    def cast(self, to: pc.CastOptions) -> pa.Array | None:
        """None unless all cells convert. Arrow fails slowly, so the first few are tried first."""
        try:
            if len(self.raw) > _TRIAL_CELLS:
                pc.call_function("cast", [self.raw[:_TRIAL_CELLS]], to)
            return pc.call_function("cast", [self.raw], to)
        except pa.ArrowInvalid:
            return None

    def numbers(self) -> tuple[Floats, Reasons]:
        """Each row's number. Where it is NaN, there is a reason."""
        plain = self._plain(None)
        values = self._each(read_number, None) if plain is None else plain
        reasons = Reasons.none(len(values)).add(np.isnan(values), missing_value(self.header))
        reasons = reasons.add(np.isinf(values), unreadable_number(self.header))
        return np.where(reasons.ok, values, np.nan), reasons

    def amounts(self, quantity: str, unit: str | None) -> Floats:
        """In the quantity's base unit: NaN where a cell is empty, infinite where unreadable."""
        if unit and (plain := self._plain(unit)) is not None:
            return convert(plain, quantity, unit)
        return self._each(lambda t, mark: read_amount(t, mark, quantity, unit), unit or "")

    def _plain(self, unit: str | None) -> Floats | None:
        """The numbers, if all are written as a program would and no point can mean thousands."""
        doubt = unit in COUNTED_IN_THOUSANDS if unit else self.decimal_mark == "comma"
        if doubt and self.decimal_mark != "point" and b"." in text_bytes(self.raw):
            return None
        if len(self.raw) <= FEW_CELLS:
            return _plain_numbers(self.raw.to_pylist())
        cast = self.cast(_TO_FLOAT)
        if cast is None and self.decimal_mark == "comma" and b"." not in text_bytes(self.raw):
            cast = replace(self, raw=pc.replace_substring(self.raw, ",", ".")).cast(_TO_FLOAT)
        return None if cast is None else np.asarray(cast.to_numpy(zero_copy_only=False))

    def _each(self, read: _Reader, unit: str | None) -> Floats:
        texts, codes = self.distinct()
        mark = self._mark(texts, unit)
        return np.fromiter((read(text, mark) for text in texts), float)[codes]

    def _mark(self, texts: Sequence[str], unit: str | None) -> DecimalMark | None:
        """The decimal mark for a number such as 3,250: by the column, the file or the unit."""
        doubtful = next(filter(ambiguous_mark, texts), None)
        if doubtful is None:
            return None
        mark = decimal_mark(texts) or self.decimal_mark
        both_are_likely = unit == "days" or (unit is None and "," in doubtful)
        if mark or not both_are_likely:
            return mark
        message = (
            f"In `{self.header}`, the mark in {doubtful} may set off decimals or thousands. "
            "Set `decimal_mark` to `point` or `comma`."
        )
        prompt = f"Which mark sets off decimals, in a number such as {doubtful}?"
        question = Question("decimal_mark", None, prompt, list(MARKS))
        raise ReadError.asking("ambiguous_number", message, [question], column=self.header)


def _tidied(raw: pa.Array) -> pa.Array:
    """The same array, if no cell changes."""
    if not text_bytes(raw).translate(None, _PLAIN_BYTES):
        return raw
    text = pc.utf8_trim_whitespace(pc.ascii_rtrim(raw, "\0"))  # some exports pad with NUL
    if (accented := pc.invert(pc.string_is_ascii(text)).fill_null(False)).true_count:
        distinct, codes = Cells("", text.filter(accented)).distinct()
        composed = [unicodedata.normalize("NFC", each).replace("\xa0", " ") for each in distinct]
        text = pc.replace_with_mask(text, accented, pa.array(composed, pa.string()).take(codes))
    empty = pc.is_in(text, options=_is_empty())
    text = pc.if_else(empty, None, text) if empty.true_count else text
    return raw if text.equals(raw) else text


def end_to_end(chunks: list[pa.Array]) -> pa.Array:
    """One column from its chunks, which are freed."""
    whole = chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks or [pa.nulls(0, TEXT)])
    chunks.clear()
    return_memory_if_large(len(whole))
    return whole


def text_offsets(text: pa.Array) -> NDArray[np.int32]:
    """(n + 1,) where each cell starts in the array's bytes, and where the last ends."""
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)


def text_bytes(text: pa.Array) -> bytes:
    """All the cells, end to end."""
    if len(text) <= FEW_CELLS:
        return "".join(filter(None, text.to_pylist())).encode()
    return bytes(text_buffer(text))


def text_buffer(text: pa.Array) -> memoryview:
    """The same without a copy."""
    offsets = text_offsets(text)
    return memoryview(text.buffers()[2] or b"")[offsets[0] : offsets[-1]]


@cache
def _is_empty() -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(EMPTY))


def missing_value(header: str) -> Notice:
    return Notice("missing_value", f"`{header}` is empty.")


def unreadable_number(header: str) -> Notice:
    return Notice("unreadable_number", f"`{header}` cannot be read as a number.")


def decimal_mark(texts: Iterable[str]) -> DecimalMark | None:
    """The mark that numbers such as 12,5 show to be in use, if they agree."""
    found = (_DECIMAL.fullmatch(text) for text in texts if not ambiguous_mark(text))
    seen = {match[1] for match in found if match}
    return next((name for name, mark in MARKS.items() if seen == {mark}), None)


def ambiguous_mark(text: str) -> str | None:
    """The mark in a number such as 3,250, where it may set off decimals or thousands."""
    match = _AMBIGUOUS.match(text)
    return match[1] if match else None


def is_number(text: str) -> bool:
    return math.isfinite(read_number(text, None))


def is_empty(text: str) -> bool:
    """A cell that holds nothing, not even a word such as `unknown`."""
    return not text.strip("-–—./?_ ")


def is_missing(text: str) -> bool:
    """A cell that is empty, or says that the value is not known."""
    return math.isnan(read_number(text, None))


def _plain_numbers(texts: list[str | None]) -> Floats | None:
    """None unless each is missing, or written as a program would."""
    try:
        return None if "_" in "".join(filter(None, texts)) else np.array(texts, float)
    except ValueError:
        return None


def read_number(text: str, mark: DecimalMark | None) -> float:
    """`mark` matters only for a number such as 3,250, which without one has decimals."""
    text = _normal(text)
    thousands = mark is not None and ambiguous_mark(text) not in (None, MARKS[mark])
    if not thousands and _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    return math.nan if is_empty(text) or _NO_VALUE.fullmatch(fold(text)) else UNREADABLE


def read_amount(text: str, mark: DecimalMark | None, quantity: str, unit: str | None) -> float:
    """In the quantity's base unit. A unit in the text overrides `unit`."""
    number = read_number(text, _mark_in(unit, text, mark))
    if math.isfinite(number):
        return convert(number, quantity, unit) if unit else UNREADABLE
    text = _normal(text).lower()
    if quantity == "gestation" and (match := _WEEKS_AND_DAYS.fullmatch(text)):
        return int(match[1]) + int(match[2]) / 7
    if quantity == "gestation" and fold(text) in _AT_TERM:
        return math.nan  # any of 37 to 42 weeks, so 40 is flagged as assumed
    for spelling, usual in _REWRITES:
        text = spelling.sub(usual, text)
    if math.isnan(number) or not text or _TERM.sub("", text):
        return number
    return _sum_of_terms(_TERM.findall(text), mark, quantity)


def _sum_of_terms(terms: list[tuple[str, str]], mark: DecimalMark | None, quantity: str) -> float:
    """The sum of terms such as 7 lb 4 oz, in which each unit must be smaller than the last."""
    units = [unit_named(_FEET_AND_INCHES.get(word, word), quantity) or "" for _, word in terms]
    sizes = [SIZES[quantity].get(unit, 0) for unit in units]
    if any(larger <= smaller for larger, smaller in pairwise([*sizes, 0])):
        return UNREADABLE
    return sum(
        convert(read_number(number, _mark_in(unit, number, mark)), quantity, unit)
        for (number, _), unit in zip(terms, units, strict=True)
    )


def _mark_in(unit: str | None, text: str, mark: DecimalMark | None) -> DecimalMark | None:
    """In 3,250 g the mark sets off thousands unless the file says not; in 3,250 kg, decimals."""
    if unit not in COUNTED_IN_THOUSANDS:
        return None
    return mark or ("point" if "," in text else "comma")


def _normal(text: str) -> str:
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_SIGNS)
    return text.strip() if len(text) <= _LONGEST else "too long"
