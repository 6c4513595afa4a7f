"""Whose row it is, the child's sex, and what else the rows of one child should share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cells import TEXT, is_empty, is_missing, is_number, text_bytes
from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.cohort.columns.quantities import MappedTable
from auxo.shared.cohort.options import Question, some_of
from auxo.shared.cohort.ordering import text_ranks
from auxo.shared.cohort.units import fold
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice, Reasons

_ROUNDED_ID = Notice("rounded_id", "A spreadsheet has rounded this id. Export the ids as text.")
_WORDS: dict[Sex, str] = {  # folded; the numbers are concepts of OMOP and SNOMED CT
    "female": "female f girl woman xx 46xx 45x 45xo 45x0 47xxx w weiblich madchen maedchen feminin"
    " fille femme vrouw vrouwelijk meisje femenino mujer feminino femmina kiz kadin 8532"
    " 248152002",
    "male": "male m boy man xy 46xy 47xxy 47xyy mannlich maennlich junge masculin garcon homme"
    " mannelijk jongen masculino hombre varon maschio erkek 8507 248153007",
}
_SEXES = {word: sex for sex, words in _WORDS.items() for word in words.split()}
_BESIDE_A_FEMALE_M = {"h", "j", "v"}  # hombre or varón, and mujer; jongen and meisje
_CODE = re.compile(r"true|false|[bceghjkv]")  # these letters start a sex in some language
_NEITHER = re.compile(  # with the codes of HL7 and PCORnet
    r"|[aioux]|un|ni|ot|oth|other|intersex|ambiguous|divers|(in|un)determin\w+|not\w+|unspecified"
)
_MOST_CODES = 20
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")

_UNKNOWN = Notice("unknown_sex", "The sex is missing, or is neither male nor female.")
_CONFLICTING = Notice("conflicting_sex", "This id has rows of both sexes.")


@dataclass(frozen=True)
class ChildIndex:
    ids: pa.Array
    child: Ints  # (rows,) the id's rank; rows without an id come last, each on its own
    count: int

    def least(self, values: Floats) -> Floats:
        """For each row, the least value in any row of its child."""
        least = np.full(self.count, np.nan)
        np.fmin.at(least, self.child, values)
        return least.take(self.child)

    def any(self, rows: Bools) -> Bools:
        """For each row, whether its child has one of `rows`."""
        has_one = np.zeros(self.count, bool)
        has_one[self.child[rows]] = True
        return has_one.take(self.child)

    def given_once(self, values: Floats, empty: Bools, table: MappedTable) -> Floats:
        """Fill the empty rows from the child's own, unless a child has the value at two visits.

        REDCap writes sex and birth date so: at enrolment, and not at the visits.
        """
        given = np.flatnonzero(~empty)
        one = np.zeros(self.count, np.int64)
        one[self.child[given]] = given
        other = one[self.child[given]]
        times = (column for part in ("age", "date") for column in table.parts.get(part, ()))
        texts = (table.cells[column.name].raw for column in times)
        is_once = all(raw.take(given).equals(raw.take(other)) for raw in texts)
        return np.where(empty, self.least(values), values) if is_once else values

    def conflicting(
        self, values: Floats, slack: float, reasons: Reasons, reason: Notice
    ) -> Reasons:
        """Give `reason` to all rows of each child whose values differ by more than `slack`."""
        if self.count == len(self.child):
            return reasons
        differ = values - self.least(values) > slack
        return reasons.add(self.any(differ), reason) if np.count_nonzero(differ) else reasons


def read_children(table: MappedTable) -> ChildIndex:
    if "id" not in table.parts:
        return ChildIndex(pa.nulls(table.rows, TEXT), np.arange(table.rows), table.rows)
    ids = table["id"].text
    child = text_ranks(ids.drop_null() if ids.null_count else ids)
    if ids.null_count:
        unnamed, named = ids.is_null().to_numpy(zero_copy_only=False), child
        child = named.max(initial=-1) + unnamed.cumsum()
        child[~unnamed] = named
    return ChildIndex(ids, child, int(child.max()) + 1)


def rounded_ids(children: ChildIndex, reasons: Reasons) -> Reasons:
    """A reason for each id saved as 1.23457E+11, under which several children may be one."""
    if b"+" not in text_bytes(children.ids):
        return reasons
    rounded = pc.match_substring_regex(children.ids, r"^\d[.,]\d+[Ee]\+\d+$").fill_null(False)
    return reasons.add(rounded.to_numpy(zero_copy_only=False), _ROUNDED_ID)


def sex_named(text: str) -> Sex | None:
    return _SEXES.get(text.lower()) or _SEXES.get(fold(text))


def read_sex(table: MappedTable, children: ChildIndex) -> tuple[Floats, Reasons]:
    """1 for male, 0 for female, else NaN."""
    if "sex" not in table.parts:
        return np.full(table.rows, np.nan), table.no_reasons
    texts, codes = table["sex"].distinct()
    coded = _explained(table)
    words = (
        coded.get(_code(text), _code(text)) if coded or text[:1].isdigit() else text
        for text in texts
    )
    sexes = list(map(sex_named, words))
    male = np.array([SEXES.index(sex) if sex else np.nan for sex in sexes], float).take(codes)
    reasons = table.no_reasons
    if coded or None in sexes:
        _ask_for_codes(table, texts, np.bincount(codes), coded)
    if None in sexes:
        empty = np.array(list(map(is_empty, texts))).take(codes)
        male = children.given_once(male, empty, table) if empty.any() else male
        reasons = reasons.add(np.isnan(male), _UNKNOWN)
    return male, children.conflicting(male, 0, reasons, _CONFLICTING) if texts[1:] else reasons


def _code(text: str) -> str:
    """The same for 1 and 1.0, and for m and M."""
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text if is_number(text) else fold(text) or text


def _explained(table: MappedTable) -> dict[str, str]:
    coded: dict[str, str] = {}
    for text, sex in table.options.sex_codes.items():
        if coded.setdefault(_code(text), sex) != sex:
            message = f"`sex_codes` gives the code {text} as both {coded[_code(text)]} and {sex}."
            table.faults.append(InputError("conflicting_sex_codes", message, option="sex_codes"))
    return coded


def _ask_for_codes(
    table: MappedTable, texts: Sequence[str], counts: Ints, coded: Mapping[str, str]
) -> None:
    """Where M may be female, where most cells are not understood, or where a mapping skips a code.

    Without a mapping, a few stray cells among words only give their rows a reason.
    """
    words = [_code(text) for text in texts]
    doubtful_m = "m" in words and "f" not in words and _BESIDE_A_FEMALE_M.intersection(words)
    known = {*coded, *(word for word in _SEXES if not (doubtful_m and word == "m"))}
    is_open = [
        word not in known and not is_missing(text) and not _NEITHER.fullmatch(word)
        for word, text in zip(words, texts, strict=True)
    ]
    unexplained = {word: text for word, text, o in zip(words, texts, is_open, strict=True) if o}
    has_code = any(is_number(word) or _CODE.fullmatch(word) for word in unexplained)
    mostly = counts[is_open].sum() > counts[[word in known for word in words]].sum()
    is_needed = (coded and has_code) or (mostly and (has_code or len(unexplained) > 1))
    if not is_needed and not (doubtful_m and "m" in unexplained):
        return
    header = table["sex"].header
    seen = sorted(word if is_number(word) else text for word, text in unexplained.items())
    shown = some_of([code[:20] for code in seen], _MOST_CODES)
    cause = "that `sex_codes` does not explain" if coded else "that may mean either sex"
    message = (
        f"`{header}` holds codes ({shown}) {cause}. "
        "Give each in `sex_codes` as `male`, `female` or `unknown`."
    )
    choices = ["male", "female", "unknown"]
    asked = (
        Question("sex_codes", code, f"In “{header}”, what does {code} mean?", choices)
        for code in seen[:_MOST_CODES]
    )
    table.ask("sex_codes_needed", message, *asked, column=header)
