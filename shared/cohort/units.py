"""Units: how they are spelled, and how large they are."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

from auxo.shared.cohort.measures import MEASURES
from auxo.shared.core.arrays import Floats

DAYS_PER_YEAR = 365.25
NO_UNIT = "none"  # in a column of units, where the source states none and none may be assumed
PARENTS_HEIGHTS = ("mother_height", "father_height")

# Each quantity's units and their relative sizes. Values are held in the first.
SIZES: dict[str, Mapping[str, float]] = {
    **{name: measure.units for name, measure in MEASURES.items() if measure.units},
    **dict.fromkeys(PARENTS_HEIGHTS, MEASURES["height"].units),
    "age": {"years": DAYS_PER_YEAR, "months": DAYS_PER_YEAR / 12, "weeks": 7, "days": 1},
    "gestation": {"weeks": 7, "days": 1},
}
BASE_UNITS = {quantity: next(iter(sizes)) for quantity, sizes in SIZES.items()}
# Units in which people give what is left over from a larger one: 7 lb 4 oz.
REMAINDERS = {"lb": "oz", "ft": "in", "years": "months", "weeks": "days"}

_WORDS = {  # folded, with the UCUM codes among them
    "cm": "cm cms centimetre centimetres centimeter centimeters",
    "m": "m metre metres meter meters",
    "mm": "mm millimetre millimetres millimeter millimeters",
    "in": "in ins inch inches ini inus",
    "ft": "ft foot feet fti",
    "kg": "kg kgs kilo kilos kilogram kilograms kilogramme kilogrammes",
    "g": "g gm gms gr gram grams gramme grammes",
    "lb": "lb lbs pound pounds lbav",
    "oz": "oz ounce ounces ozav",
    "kg/m²": "kgm2 kgperm2",
    "years": "y yr yrs year years a decimalyears jahre ans jaar anos",
    "months": "m mo mos mon mons mth mths month months monate mois maanden meses",
    "weeks": "w wk wks week weeks wochen semaines weken semanas",
    "days": "d day days tage jours dagen dias",
}
_DECORATION = re.compile(r"[^\w%]|_")

Amount = TypeVar("Amount", float, Floats)


def fold(text: str) -> str:
    """Without case, accents, spaces and punctuation: `Height (cm)` is `heightcm`."""
    if text.isascii() and text.isalnum():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold()
    return _DECORATION.sub("", letters).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")


SPELLINGS = {
    quantity: {word: unit for unit in sizes for word in _WORDS.get(unit, fold(unit)).split()}
    for quantity, sizes in SIZES.items()
}


def unit_named(text: str, quantity: str) -> str | None:
    if text == NO_UNIT and len(SIZES[quantity]) == 1:
        return BASE_UNITS[quantity]
    return SPELLINGS[quantity].get(fold(text))


def convert(amount: Amount, quantity: str, unit: str, to: str | None = None) -> Amount:
    """To the base unit by default. Dividing last keeps 1,461 days at exactly four years."""
    to = to or BASE_UNITS[quantity]
    return amount if unit == to else amount * SIZES[quantity][unit] / SIZES[quantity][to]
