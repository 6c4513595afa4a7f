"""The colours and words that all figures and reports share."""

import re
import unicodedata
from itertools import accumulate

from scipy.special import ndtr

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, Sex
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.wording import counted
from auxo.shared.references.gestation import TERM_WEEKS

INK, MUTED, GRID, ALERT = "#1f2933", "#6b7785", "#e4e7eb", "#c2410c"
SEX_COLOURS: dict[Sex, str] = {"female": "#c8453b", "male": "#128a96"}
SERIES_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
DASHES = (0, (4, 2.5))
AGE, CORRECTED_AGE = "Age (years)", "Corrected age (years)"
CHILDREN: dict[Sex, str] = {"female": "girls", "male": "boys"}
_UNNAMED = re.compile(r"\bjob_[0-9a-f]{24}\b|\bsha256:[0-9a-f]{64}\b")
_OUTER_CENTILE = 0.4


def measure_name(measure: str) -> str:
    return Measure.named(measure).title


def axis_label(measure: str) -> str:
    unit = Measure.named(measure).unit
    name = measure_name(measure).removesuffix(" for height")  # whose values are weights
    return plain(name, 40) + (f" ({unit})" if unit else "")


def centile_name(centile: float) -> str:
    """Such as 0.4th, 2nd or 91st."""
    number = f"{round(centile, 0 if 1 <= centile <= 99 else 1 if 0.1 < centile < 99.9 else 2):g}"
    ending = {"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th")
    return number + ("th" if number[-2:-1] == "1" or "." in number else ending)


def centile_words(z: float) -> str:
    """A child's centile, as the RCPCH reports it: never beyond the outermost lines."""
    centile = 100 * float(ndtr(z))
    if abs(centile - 50) > 50 - _OUTER_CENTILE:
        return "below 0.4th" if z < 0 else "above 99.6th"
    return centile_name(centile)


def age_words(age_years: float) -> str:
    """As people say it: days, then weeks, then completed months, then years and months."""
    days = round(age_years * DAYS_PER_YEAR)
    if days < 14:
        return "birth" if days == 0 else counted(days, "day")
    if days < 92:
        return counted(days // 7, "week")
    years, months = divmod(int((days + 0.75) / DAYS_PER_YEAR * 12), 12)
    if years < 2:
        return counted(12 * years + months, "month")
    return counted(years, "year") + (f" {counted(months, 'month')}" if months else "")


def corrected_age_words(age_years: float) -> str:
    """Until 42 weeks, a corrected age is said as a gestation."""
    weeks = TERM_WEEKS + age_years * DAYS_PER_YEAR / 7
    return weeks_words(weeks) if round(7 * weeks) < 7 * 42 else age_words(age_years)


def weeks_words(weeks: float) -> str:
    """Such as "26+3 weeks"."""
    return "{}+{} weeks".format(*divmod(round(7 * weeks), 7))


def is_unnamed(name: str) -> bool:
    """Whether this is only a job's id or a hash, which says nothing to a reader."""
    return bool(_UNNAMED.fullmatch(name))


def prose(text: str) -> str:
    """A message that programmers read too, with quotation marks for its backticks, and no ids."""
    return _UNNAMED.sub("one saved earlier", re.sub("`([^`]*)`", r"“\1”", text))


def for_clinicians(text: str) -> str:
    """Without the sentences that name an option."""
    return " ".join(part for part in re.split(r"(?<=\.) ", text) if "`" not in part)


def child_name(child_id: str | None, width: int = 24) -> str:
    return "This child" if child_id is None else f"Child {plain(child_id, width)}"


def plain(text: str, width: int) -> str:
    """Users' text for a figure: one line that XML can hold, about `width` letters long at most.

    A long one loses its middle, as ids often differ only at the end.
    """
    text = "".join(c if c.isprintable() or c == "\N{NO-BREAK SPACE}" else " " for c in text)
    if _fitting(text, width) < len(text):
        head, tail = _fitting(text, width * 2 // 3), _fitting(text[::-1], width // 3 - 1)
        text = f"{text[:head]}…{text[len(text) - tail :]}"
    # matplotlib leaves a label that starts with an underscore out of the legend
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text


def width_of(text: str) -> int:
    """In letters, where the wide characters of East Asian scripts count twice."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _fitting(text: str, width: int) -> int:
    """How many characters fit."""
    return sum(used <= width for used in accumulate(map(width_of, text[:width])))
