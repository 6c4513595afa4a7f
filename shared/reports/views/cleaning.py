"""The tables, figure and report of a cleaning job."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cleaning.result import CleaningResult, count_table
from auxo.shared.core.dictionaries import decoded
from auxo.shared.core.reasons import DUPLICATE
from auxo.shared.core.results import Output
from auxo.shared.core.wording import counted
from auxo.shared.reports.drawing import style
from auxo.shared.reports.drawing.panels import Grid, Panel, first_of
from auxo.shared.reports.rows import MAX_ROWS, nothing, numbers, selected, stored, where
from auxo.shared.reports.views import Drawing, Section, Selection, Views
from auxo.shared.reports.views.encoded import EncodedTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIGEST, _LONG_ROWS = "examples", 50_000
_MOST_CHILDREN = 3  # in a figure of no one child
_ROOM = 0.35  # of the believed values' range, that a panel may add on each side
_CAUSES = {
    "unconfirmed": "A latest value that needs measuring again",
    "carried_forward": "Copied from the visit before",
    "wrong_unit": "In the wrong unit",
    "decimal_point": "Decimal point misplaced",
    "swapped": "Height and weight swapped",
    "implausible": "Does not fit the child's other values",
    "same_day": "Another value that day fits better",
    DUPLICATE.code: "Exact copy of another row",
}
_UNREADABLE = "Missing, unreadable or impossible"
_HARMLESS = pa.array([DUPLICATE.code, "same_day"])
_LISTED = ["id", "date", "age_years", "measure", "value", "expected", "suggested_value"]
_LISTS = {
    "unconfirmed": ("Measure again", "Only another measurement can tell whether these are real."),
    "rejected": (
        "Values to check against the clinical notes",
        "A value that only repeats a measurement of the same day needs no check, and is not here.",
    ),
}
_LOOKS: dict[str, dict[str, Any]] = {
    "kept": {"marker": "o", "markersize": 3.5, "color": style.SERIES_COLOURS[0], "label": "Kept"},
    "rejected": {"marker": "x", "linestyle": "", "color": style.ALERT, "label": "Rejected"},
    "unconfirmed": {
        "marker": "s", "linestyle": "", "color": style.SERIES_COLOURS[4], "label": "Unconfirmed"
    },
}  # fmt: skip


def digest(measurements: pa.Table) -> dict[str, pa.Table]:
    """For a long result, the whole records of enough children to fill any report's lists."""
    if len(measurements) <= _LONG_ROWS:
        return {}
    names = ["measure", "sex", "status"]
    doubted = decoded(_doubted(measurements.select(["row", "id", "reason", *names])))
    kinds = doubted.group_by(names).aggregate([]).to_pylist()
    listed = pa.concat_tables([doubted[:0], *(where(doubted, **kind)[:MAX_ROWS] for kind in kinds)])
    ids, rows = pc.unique(listed["id"].drop_null()), pc.unique(listed["row"])
    wanted = pc.or_(pc.is_in(measurements["id"], ids), pc.is_in(measurements["row"], rows))
    return {_DIGEST: decoded(measurements.filter(wanted))}


def _doubted(measurements: pa.Table) -> pa.Table:
    """Those that somebody should look at."""
    reason = measurements["reason"]
    return measurements.filter(pc.and_(reason.is_valid(), pc.invert(pc.is_in(reason, _HARMLESS))))


def _measurements(output: Output[CleaningResult], selection: Selection) -> pa.Table:
    if selection.id is None and _DIGEST in output.tables:
        _counts(output, selection)
        return selected(output.tables[_DIGEST], selection, or_none=True)
    return decoded(selected(output.result.measurements, selection))


def _counts(output: Output[CleaningResult], selection: Selection) -> pa.Table:
    if selection.id is None:
        return selected(output.result.counts, selection)
    return count_table(selected(output.result.measurements, selection))


def _figure(output: Output[CleaningResult], selection: Selection) -> Drawing:
    if drawing := _drawing(_measurements(output, selection)):
        return drawing
    raise nothing("No value has a measure and an age to draw.")


def _drawing(measurements: pa.Table) -> Drawing | None:
    """One child's values of each measure; or those of the first children who have any in doubt."""
    drawable = pc.field("measure").is_valid()
    drawable &= pc.field("age_years").is_valid() & pc.field("value").is_valid()
    measurements = measurements.filter(drawable)
    doubted = pc.unique(_doubted(measurements)["id"])
    children = (doubted if len(doubted) else pc.unique(measurements["id"]))[:_MOST_CHILDREN]
    panels = []
    for child in children.to_pylist():
        own = where(measurements, id=child)
        name = "Rows without an id" if child is None else style.child_name(child)
        for measure in sorted(pc.unique(own["measure"]).to_pylist(), key=_height_first):
            draw = partial(_draw_values, where(own, measure=measure)[:5_000].sort_by("age_years"))
            title = f"{name}: {style.measure_name(measure)}"
            panels.append(Panel(title, style.AGE, style.axis_label(measure), draw))
    others = len(doubted) > len(children)
    note = "The first children with a value in doubt. Choose a child to see its own." * others
    return Grid(panels, note=note) if panels else None


def _height_first(measure: str) -> tuple[bool, bool, str]:
    return measure != "height", measure != "weight", measure


def _draw_values(values: pa.Table, axes: "Axes") -> None:
    """A value far off the scale is drawn at its edge, with its number."""
    values = values.filter(pc.not_equal(values["reason"].fill_null(""), DUPLICATE.code))
    age, value, expected, meant = numbers(
        values, "age_years", "value", "expected", "suggested_value"
    )
    status = np.asarray(values["status"])
    likely = np.where(status == "rejected", np.where(np.isnan(expected), value, expected), value)
    room = max(_ROOM * np.ptp(likely), 0.15 * likely.max())
    shown = np.clip(value, max(likely.min() - room, 0), likely.max() + room)
    for name, look in _LOOKS.items():
        if (own := status == name).any():
            joined: dict[str, Any] = {"linestyle": ""} if values["id"].null_count else {}
            axes.plot(age[own], shown[own], linewidth=0.9, **(look | joined))
    out = (status != "kept") & ~np.isnan(expected)
    if out.any():
        axes.vlines(age[out], shown[out], expected[out], color=style.MUTED, linewidth=0.5)
        axes.plot(age[out], expected[out], "_", color=style.INK, label="Expected")
    if not np.isnan(meant).all():
        axes.plot(
            age, meant, "o", color=style.SERIES_COLOURS[2], mfc="none", label="Probably meant"
        )
    for far in np.flatnonzero(shown != value)[:12]:
        axes.annotate(
            f"{value[far]:g}", (age[far], shown[far]), (4, 0), textcoords="offset points",
            size=7, va="center", color=style.ALERT,
        )  # fmt: skip


def _report(output: Output[CleaningResult], selection: Selection) -> list[Section]:
    counts, measurements = _counts(output, selection), _measurements(output, selection)
    doubted, drawing = _doubted(measurements), _drawing(measurements)
    measures = sorted(pc.unique(counts["measure"].drop_null()).to_pylist(), key=_height_first)
    used = {"Measures": ", ".join(map(style.measure_name, measures))}
    used["Judged by"] = "each child's other values, and how healthy children grow"
    sections = [Section.answer(_answer(counts), used)]
    if len(causes := _by_cause(counts, measures)):
        sections.append(Section("What was found", tables=[causes]))
    if drawing:
        sections.append(Section("Kept and rejected values", figures=[drawing]))
    for status, (heading, text) in _LISTS.items():
        if len(own := where(doubted, status=status)):
            total = _total(_doubted(counts), status)
            text += f" {first_of(min(total, MAX_ROWS), total, 'values')}"
            place = ["row"] if own["line"].null_count else ["file", "line"]
            table = own.select([*place, *_LISTED, "message"]).rename_columns({"message": "cause"})
            sections.append(Section(heading, text.strip(), tables=[table[:MAX_ROWS]]))
    return sections


def _total(counts: pa.Table, status: str) -> int:
    return int(where(counts, status=status)["measurements"].to_numpy().sum())


def _answer(counts: pa.Table) -> str:
    kept, rejected, unconfirmed = (_total(counts, status) for status in _LOOKS)
    total = kept + rejected + unconfirmed
    if kept == total:
        return f"No error was found in {counted(total, 'measurement')}."
    text = f"Of {counted(total, 'measurement')}, {kept:,} can be believed"
    text += f" and {rejected:,} {'was' if rejected == 1 else 'were'} rejected." if rejected else "."
    if unconfirmed:
        text += f" {counted(unconfirmed, 'latest value')} may be an error or a real change, and "
        text += "should be measured again."
    return f"{text} No value was altered."


def _by_cause(counts: pa.Table, measures: list[str]) -> pa.Table:
    columns = [*map(style.measure_name, measures), "all"]
    causes = {cause: dict.fromkeys(columns, 0) for cause in (*_CAUSES.values(), _UNREADABLE)}
    for count in counts.filter(counts["reason"].is_valid()).to_pylist():
        row = causes[_CAUSES.get(count["reason"], _UNREADABLE)]
        row["all"] += count["measurements"]
        if count["measure"]:
            row[style.measure_name(count["measure"])] += count["measurements"]
    return pa.Table.from_pylist([{"cause": c, **row} for c, row in causes.items() if row["all"]])


VIEWS = Views(
    "Cleaning",
    {
        "measurements": EncodedTable("measurements"),
        "cleaned": EncodedTable("cleaned"),
        "counts": stored("counts"),
    },
    {"measurements": _figure},
    _report,
    digests={"measurements": _DIGEST},
)
