"""What is unusual or doubtful about a child's growth, in a clinician's words."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from auxo.shared.cleaning import Judgement
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.standards.tracked_values import TrackedValues
from auxo.shared.tracking import HEIGHT, TRACKED, WEIGHT

FindingCode: TypeAlias = Literal[
    "very_small",
    "very_large",
    "falling",
    "rising",
    "growth_arrest",
    "weight_loss",
    "far_from_target",
    "unconfirmed_value",
]
_ARREST_SHARE = 0.4  # of the growth that would have kept the child on its centile
OUTER_CENTILE_Z = 8 / 3  # the 0.4th and the 99.6th
_LEAST_LOSS = 0.02  # of a weight: clothes and meals account for less


@published_as("Finding")
@dataclass(frozen=True)
class Finding:
    """One thing to look at. `rows` are those that it rests on, counting data rows from 1."""

    code: FindingCode | None
    measure: str
    message: str
    rows: list[int]


def describe_size(values: TrackedValues, at: int) -> Finding:
    measure, z = _measure(values, at), values.z[at]
    code: FindingCode = "very_small" if z < 0 else "very_large"
    size = f"{amount(values.value[at], measure)} at {age(values.points.since_birth_years[at])}"
    how = f"{'very ' if abs(z) > OUTER_CENTILE_Z else ''}{'low' if z < 0 else 'high'}"
    message = f"{measure.title} {_is(values, at)} {how} for age: {size} ({z:+z.1f} SD)."
    return Finding(code, measure.name, message, [int(values.row[at]) + 1])


def describe_change(values: TrackedValues, start: int, end: int) -> Finding:
    """The most specific words that fit a change between two of one series' values."""
    measure, points, ends = _measure(values, end), values.points, [start, end]
    (before, after), (z_before, z_after) = values.value[ends], values.z[ends]
    young, old = points.since_birth_years[ends]
    span, rows = f"from {age_span(young, old)}", (values.row[ends] + 1).tolist()
    in_z = f" ({z_before:+z.1f} to {z_after:+z.1f} SD)" if np.isfinite(z_before + z_after) else ""
    if points.measure[end] == WEIGHT and after < (1 - _LEAST_LOSS) * before:
        sizes = f"{amount(before, measure)} to {amount(after, measure)}"
        message = f"Weight fell by {1 - after / before:.0%} {span}: {sizes}{in_z}."
        return Finding("weight_loss", measure.name, message, rows)
    code: FindingCode = "falling" if z_after < z_before or after < before else "rising"
    trend = f"{_is(values, end)} {code} through the centiles {span}{in_z}"
    on_centile = np.exp(points.log_median[end] - points.log_median[start]) * before - before
    if points.measure[end] != HEIGHT or on_centile < 1:
        return Finding(code, measure.name, f"{measure.title} {trend}.", rows)
    per, unit = (old - young, " a year") if old - young > 0.9 else (1, "")
    growth = f"{(after - before) / per:z.1f} cm{unit}, where {on_centile / per:.1f} was expected"
    if after - before < _ARREST_SHARE * on_centile:
        message = f"Height almost stopped increasing: it grew {growth}, and {trend}."
        return Finding("growth_arrest", measure.name, message, rows)
    return Finding(code, measure.name, f"Height {trend}: it grew {growth}.", rows)


def describe_doubtful(
    judgement: Judgement, entries: list[int], cause: Notice, before: tuple[float, float]
) -> Finding:
    """Of a child's latest values of one measure, which were set aside for one cause.

    `before` is the last believed value, and how many years earlier it was measured.
    """
    measure, what, rows = _set_aside(judgement, entries)
    expected, meant = judgement.expected[entries[-1]], judgement.suggested[entries[-1]]
    if cause.code == "unconfirmed":
        instead = f", as about {amount(expected, measure)} was expected" if expected > 0 else ""
        (last, gap_years), value = before, judgement.cohort.measurements.value[entries[-1]]
        if value < (1 - _LEAST_LOSS) * last and len(entries) == 1:
            instead = (
                f": it is {1 - value / last:.0%} less than the {amount(last, measure)} "
                f"of {_duration(gap_years)} before"
            )
        advice = "Please measure again soon: if it is right, growth has changed."
        message = f"{what} may be an error or a real change{instead}. {advice}"
    else:
        correction = f"Correct it if {amount(meant, measure)} was meant, or else measure again."
        advice = correction if meant > 0 and len(entries) == 1 else "Please measure again."
        message = f"{what} could not be used. {_because(cause, len(entries))} {advice}"
    return Finding("unconfirmed_value", measure.name, message, rows)


def describe_rejected(judgement: Judgement, entries: list[int], cause: Notice) -> Finding:
    """Of a child's earlier values of one measure, which were left out for one cause."""
    measure, what, rows = _set_aside(judgement, entries)
    verb = "was" if len(entries) == 1 else "were"
    return Finding(
        None, measure.name, f"{what} {verb} left out. {_because(cause, len(entries))}", rows
    )


def _because(cause: Notice, values: int) -> str:
    """The cause's message, which speaks of one value. The reader's may name columns."""
    message = "It cannot be read as a measurement." if "`" in cause.message else cause.message
    return message if values == 1 else message.replace("It ", "Each ")


def amount(value: float, measure: Measure) -> str:
    return f"{value:.{2 if abs(value) < 10 else 1}f} {measure.unit}".strip()


def age(years: float) -> str:
    return "birth" if years < 0.002 else _duration(years)


def _duration(years: float) -> str:
    number, unit = _in_unit(years)
    return f"{number} {unit.removesuffix('s') if number == '1' else unit}"


def age_span(young_years: float, old_years: float) -> str:
    """Such as "5 to 9 years", or "3 months to 4 years"."""
    (start, unit), (end, end_unit) = _in_unit(young_years), _in_unit(old_years)
    if unit != end_unit or start == "0":
        return f"{age(young_years)} to {age(old_years)}"
    if start == end:
        return f"{age(young_years)} to {(old_years - young_years) * 365.25:.0f} days later"
    return f"{start} to {end} {unit}"


def _in_unit(years: float) -> tuple[str, str]:
    if years < 0.12:
        return f"{years * 365.25:.0f}", "days"
    if years < 2:
        return f"{round(12 * years, 1):g}", "months"
    return f"{round(years, 1):g}", "years"


def _is(values: TrackedValues, at: int) -> str:
    return "is" if values.recent[at] else "was"


def _measure(values: TrackedValues, at: int) -> Measure:
    return Measure.named(TRACKED[values.points.measure[at]])


def _set_aside(judgement: Judgement, entries: list[int]) -> tuple[Measure, str, list[int]]:
    """The values' measure, the subject of a sentence about them, and their rows."""
    cohort, first = judgement.cohort, entries[0]
    found = cohort.measurements
    measure, rows = Measure.named(cohort.measure_names[found.measure[first]]), found.row[entries]
    young, old = cohort.age_years[rows[[0, -1]]]
    if old > young:
        what = f"The {len(entries)} values of {measure.wording} from {age_span(young, old)}"
    else:
        size = f" of {amount(found.value[first], measure)}" if found.value[first] > 0 else ""
        what = f"The {measure.wording}{size} at {age(young)}"
    return measure, what, (rows + 1).tolist()
