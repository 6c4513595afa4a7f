"""An LMS table from a file, as its publisher laid it out."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, cast, get_args

import numpy as np

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, SEXES, Sex
from auxo.shared.cohort.columns.children import sex_named
from auxo.shared.cohort.columns.headers import Meaning
from auxo.shared.cohort.formats.files import read_sheets
from auxo.shared.cohort.measures import MEASURES, Measure
from auxo.shared.cohort.options import Question, ReadError, some_of
from auxo.shared.cohort.units import convert, fold
from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Notice
from auxo.shared.core.options import About, invalid_option
from auxo.shared.references.conventions import STANDING_FROM_YEARS, WEIGHT_FOR_HEIGHT
from auxo.shared.references.gestation import GESTATION_RULES, TERM_WEEKS, Gestation
from auxo.shared.references.layouts import (
    GESTATION_WEEKS,
    INVALID,
    Block,
    Rows,
    blocks_of,
    measure_in,
)
from auxo.shared.references.segments import (
    BEFORE_JOIN_YEARS,
    MAX_AGE_YEARS,
    MAX_HEIGHT_CM,
    MIN_AGE_YEARS,
    Interpolation,
    LmsCurve,
    Segment,
)
from auxo.shared.references.table import POSITIONS, LmsReference, WeightForHeight

AgeUnit = Literal["years", "months", "weeks", "days", "gestation_weeks"]
_MAX_ROWS, _MAX_SEGMENTS, _MAX_CURVES = 200_000, 50, 200
_LYING_UNTIL_YEARS = 4  # a longer table that says "length" means stature
_UK90_SEXES = {"1": "male", "2": "female"}
_SHIFT_BOUNDS = {"base_l": (-100, 100), "base_m": (0, 1e9), "base_s": (1e-4, 1)}
_SHIFT_BOUNDS |= {"z_mean": (-100, 100), "z_sd": (1e-3, 100)}
_TERMS = "The terms of whoever supplied the table apply."


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """What a file does not say of itself."""

    measure: Annotated[
        str | None, About("What a table of one measure is of, such as `height`.", 1, 200)
    ] = None
    sex: Annotated[Sex | None, About("Whose curves they are, in a table of one sex.")] = None
    sex_codes: Annotated[dict[str, Sex], About("What each code in the sex column means.")] = field(
        default_factory=dict
    )
    age_unit: Annotated[AgeUnit | None, About("The unit of the column of ages.")] = None
    gestation: Annotated[
        Gestation | None,
        About("When age is corrected. Default: `always` if it starts before term, else `preterm`."),
    ] = None
    tails: Annotated[
        Literal["lms", "who"] | None, About("`who` applies the WHO's rule beyond ±3 SD.")
    ] = None


_NO_OPTIONS = TableOptions()


@dataclass(frozen=True)
class _Stretch:
    """The rows of one measure and sex in one set of columns."""

    block: Block
    rows: Rows
    measure: Meaning
    sex: Sex
    position: str | None  # of a table of lengths only, or of heights only


def read_lms_table(
    data: bytes, limits: Limits = Limits(), options: TableOptions = _NO_OPTIONS
) -> LmsReference:
    """A repeated age marks a join, and a row without L, M and S a gap.

    One refusal asks for all that the file leaves open.
    """
    sheets = read_sheets(data, limits=limits, max_rows=_MAX_ROWS)
    blocks = [block for name, lines in sheets.items() for block in blocks_of(name, lines)]
    blocks = [block for block in blocks if len(block.rows)]
    if not blocks:
        message = "An LMS table has columns headed L, M and S, with rows of numbers below."
        raise InputError(INVALID, message)
    stretches = _stretches(blocks, options)
    by_age, by_height = _curves(stretches, options)
    if not (by_age or by_height):
        raise InputError(INVALID, "The table has no rows with L, M and S.")
    rows = blocks[0].rows
    usual = "always" if any(curve.start < 0 for curve in by_age) else "preterm"
    rule = cast(
        Gestation, options.gestation or rows.setting("gestation", get_args(Gestation)) or usual
    )
    standing_from = _standing_from_years(stretches, by_age)
    if "standing_from_years" in rows.columns:
        standing_from = float(rows.numbers("standing_from_years", 0, MAX_AGE_YEARS)[0])
    source = f"An uploaded LMS table. {GESTATION_RULES[rule]}"
    for_height, notices = _weight_for_height(by_height), _other_measures(by_age)
    return LmsReference(by_age, rule, source, _TERMS, None, for_height, standing_from, notices)


def _stretches(blocks: list[Block], options: TableOptions) -> list[_Stretch]:
    """Raises the one refusal that asks for every measure, sex and unit that is not known."""
    asked: list[Question] = []
    names = {block.name for block in blocks}
    found = []
    for block in blocks:
        if not (block.by_position or options.age_unit or block.age_unit):
            prompt = f"In what unit are the ages in `{block.x_label.strip()}`?"
            asked.append(Question("age_unit", None, prompt, list(get_args(AgeUnit))))
        by_measure = _by_measure(block, options, len(names) > 1 or _is_uk90(block), asked)
        for measure, label, of_measure in by_measure:
            position = _position_named(label) if measure.part == "height" else None
            for sex, rows in _by_sex(block, of_measure, options, asked):
                found.append(_Stretch(block, rows, measure, sex, position))
    if asked:
        raise ReadError.of([ReadError.asking("table_unclear", one.prompt, [one]) for one in asked])
    if options.measure and {one.measure.part for one in found} != {_named(options.measure).part}:
        message = "The file names its own measures, and not only that one: leave out `measure`."
        raise invalid_option(message, "measure")
    if len(found) > _MAX_CURVES:
        raise InputError(INVALID, f"An LMS table has at most {_MAX_CURVES} curves.")
    return found


def _by_measure(
    block: Block, options: TableOptions, has_siblings: bool, asked: list[Question]
) -> list[tuple[Meaning, str, Rows]]:
    """Each measure of the block, the words that named it, and its rows."""
    if block.by_position:
        return [(Meaning(WEIGHT_FOR_HEIGHT), "", block.rows)]
    if "measure" in block.rows.columns:
        return [(_named(text), text, rows) for text, rows in block.rows.split("measure").items()]
    if block.measure and (
        has_siblings or not options.measure or _named(options.measure).part == block.measure[0].part
    ):
        return [(*block.measure, block.rows)]
    name = block.name if has_siblings else options.measure
    if name is None:
        known = [name for name in MEASURES if name != WEIGHT_FOR_HEIGHT]
        prompt = "What is the table of? Any numeric column's name will do too."
        asked.append(Question("measure", None, prompt, known))
    return [(_named(name or ""), name or "", block.rows)]


def _named(text: str) -> Meaning:
    """Any name that is no known measure's is that of a numeric column."""
    return (None if text in MEASURES else measure_in(text)) or Meaning(text)


def _position_named(label: str) -> str:
    return POSITIONS[0] if "length" in fold(label) and "height" not in fold(label) else POSITIONS[1]


def _is_uk90(block: Block) -> bool:
    """Its publishers code boys as 1 and girls as 2."""
    return "m.ht" in map(str.lower, block.rows.headers)


def _by_sex(
    block: Block, rows: Rows, options: TableOptions, asked: list[Question]
) -> Iterator[tuple[Sex, Rows]]:
    if "sex" not in rows.columns:
        if sex := block.sex or options.sex:
            yield sex, rows
        else:
            asked.append(Question("sex", None, "Whose curves are these?", list(SEXES)))
        return
    codes = (_UK90_SEXES if _is_uk90(block) else {}) | dict(options.sex_codes)
    places: dict[Sex, list[int]] = {}
    by_text = rows.split("sex")
    for text, own in by_text.items():
        code = text.removesuffix(".0")
        if sex := sex_named(codes.get(code, code)):
            places.setdefault(sex, []).extend(own.rows)
        elif len(by_text) <= 2 * len(SEXES):
            asked.append(Question("sex_codes", code, f"Which sex is `{code}`?", list(SEXES)))
        else:
            own.require("sex", np.zeros(len(own), bool), "must be male or female")
    if len(options.sex_codes) > 1 and len(set(options.sex_codes.values())) == 1:
        raise invalid_option("The codes cannot all be one sex.", "sex_codes")
    yield from ((sex, replace(rows, rows=np.sort(places[sex]))) for sex in SEXES if sex in places)


def _curves(
    stretches: list[_Stretch], options: TableOptions
) -> tuple[list[LmsCurve], list[LmsCurve]]:
    """Those along age, and those along height, whose `measure` is their position."""
    found: dict[tuple[bool, str, Sex], dict[str | None, LmsCurve]] = {}
    for whole in stretches:
        for one in _by_position(whole):
            by_height = one.measure.part == WEIGHT_FOR_HEIGHT
            name = one.position or "" if by_height else one.measure.part
            tails = options.tails or one.rows.setting("tails", ("lms", "who"))
            curve = LmsCurve(name, one.sex, _segments(one, options), tails == "who")
            parts = found.setdefault((by_height, name, one.sex), {}) if curve.segments else {}
            if parts.setdefault(one.position, curve) is not curve:
                what = f"{Measure.named(one.measure.part).wording} for {one.sex}s"
                raise InputError(INVALID, f"The table has two sets of curves of {what}.")
    joined = {key: _lying_then_standing(parts) for key, parts in found.items()}
    by_age = [curve for (by_height, *_), curve in joined.items() if not by_height]
    return by_age, [curve for (by_height, *_), curve in joined.items() if by_height]


def _by_position(stretch: _Stretch) -> Iterator[_Stretch]:
    """A column may say which rows are of lengths, and which of heights."""
    rows, position = stretch.rows, stretch.block.by_position or stretch.position
    if "position" not in rows.columns or position is None:
        yield replace(stretch, position=position)
        return
    for text, own in rows.split("position").items():
        yield replace(stretch, rows=own, position=POSITIONS[not text.lower().startswith("l")])


def _lying_then_standing(parts: dict[str | None, LmsCurve]) -> LmsCurve:
    """Lengths hold until two years, or as near to that as both tables allow."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    lying, standing = (parts[position] for position in POSITIONS)
    last, first = lying.segments[-1], standing.segments[0]
    change = sorted([first.start, STANDING_FROM_YEARS, last.end])[1]
    if first.start - last.end > 1.5 / DAYS_PER_YEAR:  # a true gap, and not two days in a row
        return replace(lying, segments=[*lying.segments, *standing.segments])
    before = [
        s.between(s.start, change if s is last else min(s.end, change))
        for s in lying.segments
        if s.start < change
    ]
    after = [
        s.between(change if s is first else max(s.start, change), s.end)
        for s in standing.segments
        if s.end > change
    ]
    return replace(lying, segments=[*before, *after])


def _segments(stretch: _Stretch, options: TableOptions) -> list[Segment]:
    rows = stretch.rows
    if not stretch.block.is_alone:
        rows = rows.take(rows.filled(*"lms"))
    if not len(rows):
        return []
    ages = _places(stretch.block, rows, options)
    if len(np.unique(ages)) < len(ages):
        rule = "must not fall, since the order of rows tells the two sides of a join apart"
        rows.require("x", np.diff(ages, prepend=ages[0]) >= 0, rule)
    order = np.argsort(ages, kind="stable")
    rows, ages = rows.take(order), ages[order]
    filled = rows.filled(*"lms")
    part = np.cumsum(np.append(0, (np.diff(ages) == 0) | (filled[1:] != filled[:-1])))
    rows.require("x", part < _MAX_SEGMENTS, f"is past {_MAX_SEGMENTS} joins and gaps")
    rule = "stands alone, and a curve needs two ages on each side of a join or gap"
    rows.require("x", ~filled | (np.bincount(part)[part] > 1), rule)
    parts = (part == each for each in np.unique(part[filled]))
    return [_segment(rows.take(own), ages[own], stretch.measure) for own in parts]


def _places(block: Block, rows: Rows, options: TableOptions) -> Floats:
    """Corrected ages in years, or heights in cm."""
    if block.by_position:
        return rows.numbers("x", MEASURES["height"].possible[0], MAX_HEIGHT_CM)
    unit = options.age_unit or block.age_unit or ""
    if unit == GESTATION_WEEKS:
        return (rows.numbers("x", 20, 120) - TERM_WEEKS) * 7 / DAYS_PER_YEAR
    per_year = convert(1.0, "age", "years", unit)
    return rows.numbers("x", MIN_AGE_YEARS * per_year, MAX_AGE_YEARS * per_year) / per_year


def _segment(rows: Rows, ages: Floats, measure: Meaning) -> Segment:
    scale = convert(1.0, measure.part, measure.unit) if measure.unit else 1
    low, high = Measure.named(measure.part).possible
    bounds = {
        "l": (-100, 100),
        "m": (max(low / scale, 1e-9), min(high / scale, 1e9)),
        "s": (1e-4, 1),
    }
    lms = [rows.numbers(name, *within) for name, within in bounds.items()]
    lms[1] = lms[1] * scale
    is_shifted, has_sigma = (rows.filled(name).any() for name in ("z_sd", "sigma"))
    if has_sigma or is_shifted:
        lms.append(rows.numbers("sigma", 0.01, 100) if has_sigma else np.full(len(rows), np.nan))
    if is_shifted:
        for name in _SHIFT_BOUNDS.keys() - rows.columns:
            raise InputError("missing_column", f"`z_sd` needs `{name}` beside it.", column=name)
        lms += [rows.numbers(name, *within) for name, within in _SHIFT_BOUNDS.items()]
    interpolation = cast(
        Interpolation, rows.setting("interpolation", get_args(Interpolation)) or "cubic"
    )
    segment = Segment(np.append(_whole_weeks(ages[0]), ages[1:]), np.array(lms), interpolation)
    halfway = segment.at(np.append(ages[0], (ages[1:] + ages[:-1]) / 2))
    rule = "is too far from the rows around it: a cubic through them takes M or S below zero"
    rows.require("m", halfway.median > 0, rule)
    rows.require("s", halfway.cv > 0, rule)
    return segment


def _whole_weeks(start_years: float) -> float:
    """Tables print 33 weeks of gestation as -0.134, which would leave out a birth at -0.13415."""
    week = round(start_years * DAYS_PER_YEAR / 7) * 7 / DAYS_PER_YEAR
    return week if week < start_years < 0 and round(week, 3) == start_years else start_years


def _standing_from_years(stretches: list[_Stretch], curves: list[LmsCurve]) -> float:
    """An infants' table of lengths alone, such as the CDC's, holds lengths to its last age."""
    heights = (one for one in stretches if one.measure.part == "height")
    positions = {part.position for one in heights for part in _by_position(one)}
    end = max((curve.end for curve in curves if curve.measure == "height"), default=0)
    if positions == {POSITIONS[0]} and STANDING_FROM_YEARS <= end <= _LYING_UNTIL_YEARS:
        return end + BEFORE_JOIN_YEARS
    return STANDING_FROM_YEARS


def _weight_for_height(curves: list[LmsCurve]) -> WeightForHeight | None:
    """A table of one position serves every age."""
    if not curves:
        return None
    lying, standing = (any(curve.measure == one for curve in curves) for one in POSITIONS)
    change = (
        STANDING_FROM_YEARS if lying and standing else MAX_AGE_YEARS if lying else MIN_AGE_YEARS
    )
    return WeightForHeight(curves, change, MAX_AGE_YEARS)


def _other_measures(curves: list[LmsCurve]) -> list[Notice]:
    names = list(dict.fromkeys(f"`{c.measure}`" for c in curves if c.measure not in MEASURES))
    message = (
        f"The table also has {some_of(names, 10)}, of which Auxo knows no unit. "
        "Each scores the numeric column of the same name, in the table's own unit."
    )
    return [Notice("other_measures", message)] if names else []
