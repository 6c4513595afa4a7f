"""Units: how they are spelled, and how large they are."""

import re
import unicodedata
from typing import TypeVar

from auxo.shared.core.arrays import Floats

DAYS_PER_YEAR = 365.25
_MILLIMETRES = {"cm": 10, "m": 1000, "mm": 1, "in": 25.4}

# Each quantity's units and their relative sizes. Values are held in the first.
SIZES: dict[str, dict[str, float]] = {
    "height": _MILLIMETRES | {"ft": 304.8},
    "weight": {"kg": 1000, "g": 1, "lb": 453.59237, "oz": 28.349523125},
    "bmi": {"kg/m²": 1},
    "head_circumference": _MILLIMETRES,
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
    "months": "m mo mos mon mth mths month months monate mois maanden meses",
    "weeks": "w wk wks week weeks wochen semaines weken semanas",
    "days": "d day days tage jours dagen dias",
}
SPELLINGS = {
    quantity: {word: unit for unit in sizes for word in _WORDS[unit].split()}
    for quantity, sizes in SIZES.items()
}
_DECORATION = re.compile(r"[^\w%]|_")

Amount = TypeVar("Amount", float, Floats)


def fold(text: str) -> str:
    """Without case, accents, spaces and punctuation: `Height (cm)` is `heightcm`."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return _DECORATION.sub("", letters).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")


def unit_named(text: str, quantity: str) -> str | None:
    return SPELLINGS[quantity].get(fold(text))


def convert(amount: Amount, quantity: str, unit: str, to: str | None = None) -> Amount:
    """To the base unit by default. Dividing last keeps 1,461 days at exactly four years."""
    to = to or BASE_UNITS[quantity]
    return amount if unit == to else amount * SIZES[quantity][unit] / SIZES[quantity][to]
