"""An LMS table from a file: a row per measure, sex and age, or the layout of the UK90 file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auxo.shared.cohort.cells import Cells
from auxo.shared.cohort.cohort import DAYS_PER_YEAR, MEASURES, SEXES, Measure, Sex
from auxo.shared.cohort.files import read_table
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.references.gestation import GESTATION_RULES, Gestation
from auxo.shared.references.segments import (
    MAX_AGE_YEARS,
    MIN_AGE_YEARS,
    Interpolation,
    LmsCurve,
    Segment,
)
from auxo.shared.references.table import LmsReference

T = TypeVar("T")
_MAX_ROWS, _MAX_SEGMENTS = 200_000, 50
_AGES_PER_YEAR = {"age_years": 1, "years": 1, "age_months": 12, "age_days": DAYS_PER_YEAR}
_UK90_MEASURES: dict[str, Measure] = dict(zip(("ht", "wt", "bmi", "head"), MEASURES, strict=True))
_MEASURE_WORDS: dict[str, Measure] = {m: m for m in MEASURES} | {"ofc": "head_circumference"}
_SEX_WORDS: dict[str, Sex] = {"female": "female", "f": "female", "male": "male", "m": "male"}
_UK90_SEXES: dict[str, Sex] = {"1": "male", "2": "female"}
_MEDIANS = dict(zip(MEASURES, ((15, 250), (0.1, 250), (3, 80), (10, 80)), strict=True))
_LAYOUTS = "An LMS table has the columns measure, sex, age_years, L, M and S."


def read_lms_table(
    data: bytes, limits: Limits = Limits(), gestation: Gestation | None = None
) -> LmsReference:
    """A repeated age marks a join, and a row without L, M and S a gap.

    The gestation rule is `gestation`, or else the file's column of that name. With neither, a table
    that starts before term is taken for a UK one (`always`), and any other gets `preterm`.
    """
    table = read_table(data, limits=limits)
    if table.rows > _MAX_ROWS:
        raise _fault(f"An LMS table may have at most {_MAX_ROWS:,} rows.")
    sheet = _Sheet({cells.header.strip().lower(): cells for cells in table.columns}, table.rows)
    curves = [curve for curve in _curves(sheet) if curve.segments]
    if not curves:
        raise _fault("The table has no rows with L, M and S.")
    starts_before_term = min(curve.start for curve in curves) < 0
    usual: Gestation = "always" if starts_before_term else "preterm"
    rule = gestation or sheet.setting("gestation", get_args(Gestation), slice(None), usual)
    source = f"An uploaded LMS table. {GESTATION_RULES[rule]}"
    return LmsReference(curves, rule, source, "The terms of whoever supplied the table apply.")


@dataclass(frozen=True)
class _Sheet:
    columns: Mapping[str, Cells]  # by header, in lower case
    rows: int

    def cells(self, name: str) -> Cells:
        if name not in self.columns:
            raise InputError("missing_column", f"`{name}` is missing. {_LAYOUTS}", column=name)
        return self.columns[name]

    def require(self, name: str, rows: Ints, ok: Bools, rule: str) -> None:
        if not ok.all():
            header, row = self.cells(name).header, int(rows[~ok][0]) + 1
            raise _fault(f"Row {row}: `{header}` {rule}.", row, header)

    def numbers(self, name: str, rows: Ints, low: float, high: float) -> Floats:
        values = self.cells(name).numbers()[0][rows]
        rule = f"must be a number from {low:g} to {high:g}"
        self.require(name, rows, (values >= low) & (values <= high), rule)
        return values

    def filled(self, name: str, rows: Ints) -> Bools:
        return np.asarray(self.cells(name).text.is_valid())[rows]

    def words(self, name: str, meanings: Mapping[str, object]) -> NDArray[np.str_]:
        text = pc.utf8_lower(pc.utf8_trim_whitespace(self.cells(name).text))
        index = np.asarray(pc.index_in(text, pa.array(list(meanings))).fill_null(-1))
        self.require(
            name, np.arange(self.rows), index >= 0, f"must be one of {', '.join(meanings)}"
        )
        return np.array(list(meanings.values()))[index]

    def setting(self, name: str, choices: tuple[T, ...], rows: Ints | slice, default: T) -> T:
        """What an optional column says, which must be the same in all of `rows`."""
        if name not in self.columns:
            return default
        said = self.words(name, {str(choice): choice for choice in choices})[rows]
        self.require(
            name, np.arange(self.rows)[rows], said == said[0], "differs from the row before"
        )
        return next(choice for choice in choices if choice == said[0])


def _curves(sheet: _Sheet) -> Iterator[LmsCurve]:
    uk90 = {f".{key}": m for key, m in _UK90_MEASURES.items() if f"m.{key}" in sheet.columns}
    measures = None if uk90 else sheet.words("measure", _MEASURE_WORDS)
    sexes = sheet.words("sex", _SEX_WORDS | (_UK90_SEXES if uk90 else {}))
    for suffix, measure in uk90.items() or (("", measure) for measure in MEASURES):
        for sex in SEXES:
            rows = np.flatnonzero((sexes == sex) & (measures is None or measures == measure))
            if len(rows):
                yield _curve(sheet, rows, suffix, measure, sex)


def _curve(sheet: _Sheet, rows: Ints, suffix: str, measure: Measure, sex: Sex) -> LmsCurve:
    age = next((name for name in _AGES_PER_YEAR if name in sheet.columns), "age_years")
    per_year = _AGES_PER_YEAR[age]
    ages = sheet.numbers(age, rows, MIN_AGE_YEARS * per_year, MAX_AGE_YEARS * per_year) / per_year
    if len(np.unique(ages)) < len(ages):
        rule = "must not fall within a measure and sex that has a join, which is a repeated age"
        sheet.require(age, rows[1:], np.diff(ages) >= 0, rule)
    order = np.argsort(ages, kind="stable")
    rows, ages = rows[order], ages[order]
    filled = np.any([sheet.filled(letter + suffix, rows) for letter in "lms"], axis=0)
    cuts = np.flatnonzero((np.diff(ages) == 0) | (filled[1:] != filled[:-1])) + 1
    stretches = [part for part in np.split(np.arange(len(rows)), cuts) if filled[part[0]]]
    rule = f"stands alone: each side of a join needs two ages, in up to {_MAX_SEGMENTS} stretches"
    for count, part in enumerate(stretches):
        sheet.require(
            age, rows[part[:1]], np.array([len(part) > 1 and count < _MAX_SEGMENTS]), rule
        )
    segments = [_segment(sheet, rows[part], ages[part], suffix, measure) for part in stretches]
    return LmsCurve(
        measure, sex, segments, sheet.setting("tails", ("lms", "who"), rows, "lms") == "who"
    )


def _segment(sheet: _Sheet, rows: Ints, ages: Floats, suffix: str, measure: Measure) -> Segment:
    bounds = {"l": (-100, 100), "m": _MEDIANS[measure], "s": (1e-4, 1)}
    lms = [sheet.numbers(letter + suffix, rows, *within) for letter, within in bounds.items()]
    if "sigma" in sheet.columns and sheet.filled("sigma", rows).any():
        lms.append(sheet.numbers("sigma", rows, 0.01, 100))
    usual: Interpolation = "cubic"
    interpolation = sheet.setting("interpolation", get_args(Interpolation), rows, usual)
    return Segment(np.append(_whole_weeks(ages[0]), ages[1:]), np.array(lms), interpolation)


def _whole_weeks(start_years: float) -> float:
    """Tables print 33 weeks of gestation as -0.134, which would leave out a birth at -0.13415."""
    week = round(start_years * DAYS_PER_YEAR / 7) * 7 / DAYS_PER_YEAR
    return week if week < start_years < 0 and round(week, 3) == start_years else start_years


def _fault(message: str, row: int | None = None, column: str | None = None) -> InputError:
    return InputError("invalid_lms_table", message, row=row, column=column)
