"""An assessment's tables, one child's charts, and its report: a child's page or a ranked list."""

import math
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.assessment.assess import ADULT
from auxo.shared.assessment.assessment_result import (
    AssessedChild,
    AssessmentResult,
    HeightEstimate,
    LatestMeasurement,
)
from auxo.shared.assessment.summaries import OPENINGS
from auxo.shared.cohort.cohort import Sex
from auxo.shared.cohort.measures import Measure
from auxo.shared.core import codec
from auxo.shared.core.reasons import DUPLICATE, MISSING_MEASURE
from auxo.shared.core.results import Output
from auxo.shared.core.wording import counted
from auxo.shared.references.builtin import BUILTIN_NAMES, builtin, reference_title
from auxo.shared.references.curves import NINE_CENTILES_Z
from auxo.shared.references.reference import Centiles
from auxo.shared.reports.drawing import style
from auxo.shared.reports.drawing.centiles import Points, ages_around, draw_chart
from auxo.shared.reports.rows import excluded_section, nothing, numbers, selected, where
from auxo.shared.reports.views import Drawing, Section, Selection, Views
from auxo.shared.reports.views.encoded import EncodedTable
from auxo.shared.reports.views.verdicts import (
    HEALTHY_WORDS,
    VERDICT_WORDS,
    overview,
    ranked_sections,
)
from auxo.shared.standards.findings import age, amount
from auxo.shared.standards.set_aside import DOUBTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NESTED = ("latest", "target_height", "adult_height")
_FLAT = {
    "latest": ("age_years", "value", "z", "centile", "band", "velocity", "change_z"),
    "estimate": ("value", "lower", "upper", "reason"),
}
_CORRECTED = "At the age corrected for gestation"
_OPENING = f"^({'|'.join(map(re.escape, OPENINGS.values()))}) "  # it only repeats the verdict
_MOST_PAGES = 4  # after a ranked list
_MARK: dict[str, Any] = {"color": style.ALERT, "linestyle": "none", "clip_on": False, "zorder": 6}
_DOUBTED: dict[str, Any] = _MARK | {
    "marker": "o",
    "markersize": 8,
    "markerfacecolor": "none",
    "markeredgewidth": 1.6,
}
_LEFT_OUT: dict[str, Any] = _MARK | {"marker": "X", "markersize": 6, "color": style.MUTED}
_HEADERS = {
    "id": "child",
    "sex": "sex",
    "age_years": "age_years",
    "date": "last seen",
    "group": "group",
    "verdict": "verdict",
    "p_value": "p_value",
    "summary": "what was found",
}


def children_table(output: Output[AssessmentResult], selection: Selection) -> pa.Table:
    """With a column for each nested number, such as `height_z` and `adult_height_lower`."""
    children = _chosen(output, selection)
    latest, flat = children["latest"].combine_chunks(), {}
    for measure in latest.type.names:
        if selection.measure in (None, measure):
            for name in _FLAT["latest"]:
                flat[f"{measure}_{name}"] = pc.struct_field(latest, [measure, name])
    for estimate in _NESTED[1:]:
        for name in _FLAT["estimate"]:
            flat[f"{estimate}_{name}"] = pc.struct_field(children[estimate], name)
    table = children.drop_columns(["findings", *_NESTED])
    table = table.rename_columns(
        {name: f"input_{name}" for name in flat.keys() & table.column_names}
    )
    for name, cells in flat.items():
        table = table.append_column(name, cells)
    return table


def findings_table(output: Output[AssessmentResult], selection: Selection) -> pa.Table:
    children = _chosen(output, selection)
    lists = children["findings"].combine_chunks()
    owner, items = lists.value_parent_indices(), lists.flatten()
    whose = {name: children[name].take(owner) for name in ("id", "date", "verdict")}
    table = pa.table(whose | dict(zip(items.type.names, items.flatten(), strict=True)))
    return selected(table, Selection(measure=selection.measure), or_none=True)


def excluded_table(output: Output[AssessmentResult], selection: Selection) -> pa.Table:
    excluded = output.result.excluded
    if selection.group is not None:
        excluded = excluded.filter(pc.is_in(excluded["id"], _chosen(output, selection)["id"]))
    excluded = selected(excluded, replace(selection, group=None), or_none=True)
    if not len(excluded):
        _chosen(output, selection)  # refuses what the result does not have
    return excluded


def chart_figure(output: Output[AssessmentResult], selection: Selection) -> Drawing:
    """The charts of the child that `selection.id` names, or else of the most urgent."""
    children = _chosen(output, selection)
    drawing = _charts(output, _child(children, 0), selection) if len(children) else None
    if drawing is None:
        raise nothing("No such child has a measurement that its chart covers.")
    return drawing


def report(output: Output[AssessmentResult], selection: Selection) -> list[Section]:
    result, children = output.result, _chosen(output, selection)
    excluded = excluded_table(output, selection)
    if len(children) == 1 and (selection.id or not result.adults + result.not_seen_since):
        page = _page(output, child := _child(children, 0), selection)
        answer = Section.answer(child.summary, {**page.used, "Standard": HEALTHY_WORDS})
        answer = replace(answer, figures=page.figures, tables=page.tables)
        return [answer, *excluded_section(_unmentioned(excluded), selection)]
    excluded = excluded.filter(pc.not_equal(excluded["reason"], ADULT.code))
    urgent = [_child(children, at) for at in range(min(len(children), _MOST_PAGES))]
    if len(children) > _MOST_PAGES:
        urgent = [child for child in urgent if child.verdict in ("unusual", "remeasure")]
    pages = [replace(_page(output, child, selection), new_page=True) for child in urgent]
    return _ranked_list(result, children) + excluded_section(excluded, selection) + pages


def _chosen(output: Output[AssessmentResult], selection: Selection) -> pa.Table:
    children = output.result.children
    if selection.measure not in (None, *children["latest"].type.names):
        raise nothing("The data has no such measure.", "measure")
    return selected(children, selection)


def _unmentioned(excluded: pa.Table) -> pa.Table:
    """Without what a child's summary names, and what only follows from it or adds nothing."""
    told = pa.array([*DOUBTS, "same_day", DUPLICATE.code, MISSING_MEASURE])
    is_bmi = pc.equal(excluded["measure"], "bmi").fill_null(False)
    return excluded.filter(pc.invert(pc.or_(pc.is_in(excluded["reason"], told), is_bmi)))


def _child(children: pa.Table, at: int) -> AssessedChild:
    return codec.convert(children.slice(at, 1).to_pylist()[0], AssessedChild)


def _ranked_list(result: AssessmentResult, children: pa.Table) -> list[Section]:
    text = overview(children, f"seen since {result.since}" if result.since else "")
    unlisted = [counted(result.adults, "adult")] if result.adults else []
    if result.not_seen_since:
        unlisted.append(f"{counted(result.not_seen_since, 'person', 'people')} with no new visit")
    text += f" Not listed: {' and '.join(unlisted)}." if unlisted else ""
    names = children["reference"].unique().to_pylist()
    used = {
        "Measures": ", ".join(
            Measure.named(name).wording for name in children["latest"].type.names
        ),
        "Reference": ", ".join(map(reference_title, sorted(names)[:8])),
        "Standard": HEALTHY_WORDS,
    }
    if len(names) == 1:
        del used["Reference"]  # the report's frame names it, by its label
    found = pc.replace_substring_regex(children["summary"], _OPENING, "")
    listed = children.set_column(children.column_names.index("summary"), "summary", found)
    return [Section.answer(text, used), *ranked_sections(listed, result.alpha, _HEADERS)]


def _page(output: Output[AssessmentResult], child: AssessedChild, selection: Selection) -> Section:
    """All about one child, to fit a printed page."""
    seen = [age(child.age_years) if child.age_years is not None else None, child.date]
    used = {
        "Child": ", ".join(filter(None, [child.id, child.sex and style.CHILDREN[child.sex][:-1]])),
        "Last seen": "at " * bool(seen[0]) + ", on ".join(filter(None, seen)),
        "Group": child.group,
        "Class": child.subgroup,
        "Target height from the parents": _estimate(child.target_height, "missing_parent_height"),
        "Likely adult height": _estimate(child.adult_height, "missing_measure"),
    }
    if output.result.provenance is None or output.result.provenance.options["reference_by"]:
        used["Reference"] = reference_title(child.reference)  # or else the report's frame names it
    drawing = _charts(output, child, selection)
    latest = [_latest_row(Measure.named(name), one) for name, one in child.latest.items() if one]
    return Section(
        _heading(child),
        re.sub(_OPENING, "", child.summary),
        figures=[drawing] if drawing else [],
        tables=[pa.Table.from_pylist(latest)],
        used={name: text for name, text in used.items() if text},
    )


def _heading(child: AssessedChild) -> str:
    return f"{style.child_name(child.id, 40)}: {VERDICT_WORDS[child.verdict].lower()}"


def _estimate(height: HeightEstimate, unsaid: str) -> str:
    """In words, or why there is none. The reason `unsaid` is too ordinary to mention."""
    if height.value is None:
        return "" if height.reason == unsaid else f"Not given. {height.message}"
    return f"{height.value:.0f} cm (95% range {height.lower:.0f} to {height.upper:.0f} cm)"


def _latest_row(measure: Measure, latest: LatestMeasurement) -> dict[str, str | float | None]:
    return {
        "latest": f"{measure.title} {amount(latest.value, measure)} at {age(latest.age_years)}",
        "centile band": latest.band,
        "SD from the median": None if latest.z is None else f"{latest.z:+z.2f}",
        "change a year": None
        if latest.velocity is None
        else f"{latest.velocity:+z.1f} {measure.unit}",
        "SD from own track": None if latest.change_z is None else f"{latest.change_z:+z.1f}",
    }


def _charts(
    output: Output[AssessmentResult], child: AssessedChild, selection: Selection
) -> Drawing | None:
    values, panels = where(output.tables["measurements"], id=child.id), []
    for measure in [selection.measure] if selection.measure else child.latest:
        own, centiles = where(values, measure=measure), _centiles(output, child, measure)
        if centiles and child.sex and own["z"].null_count < len(own):
            panels.append(_MeasureChart(measure, child.sex, centiles, own))
    return _ChildCharts(_heading(child), panels) if panels else None


def _centiles(
    output: Output[AssessmentResult], child: AssessedChild, measure: str
) -> Centiles | None:
    chart = {"reference": child.reference, "group": child.group, "sex": child.sex}
    if "subgroup" in output.tables["curves"].column_names:  # older results have none
        chart["subgroup"] = child.subgroup
    for curves in where(output.tables["curves"], measure=measure, **chart).to_pylist():
        values = np.array(curves["value"], float).reshape(len(NINE_CENTILES_Z), -1)
        return Centiles(NINE_CENTILES_Z, np.array(curves["age_years"]), values)
    if (
        child.reference in BUILTIN_NAMES
        and child.sex
        and builtin(child.reference).curve(measure, child.sex)
    ):
        return builtin(child.reference).centiles(measure, child.sex, NINE_CENTILES_Z)
    return None


@dataclass(frozen=True)
class _MeasureChart:
    measure: str
    sex: Sex
    centiles: Centiles
    values: pa.Table  # the child's rows of the table `measurements`

    def draw(self, axes: "Axes") -> None:
        """A value that is left out is marked at the edge if it is off the chart."""
        names = ("age_years", "corrected_age_years", "value")
        scored = self.values.filter(self.values["z"].is_valid())
        kept, every = (
            Points(*numbers(where(scored, status="kept"), *names)),
            Points(*numbers(scored, *names)),
        )
        doubted = numbers(where(scored, status="unconfirmed"), *names[1:])
        axes.plot(*doubted, label="To measure again", **_DOUBTED)
        axes.set_title(style.measure_name(self.measure))
        draw_chart(
            axes,
            self.centiles,
            self.measure,
            self.sex,
            kept,
            ages_years=ages_around(self.centiles, every),
        )
        if not np.allclose(kept.age_years, kept.corrected_age_years):
            axes.plot([np.nan], [np.nan], "x", color=style.INK, markersize=4.5, label=_CORRECTED)
        ages, wrong = numbers(where(scored, status="rejected"), *names[1:])
        axes.plot(ages, wrong.clip(*axes.get_ylim()), label="Left out", **_LEFT_OUT)


@dataclass(frozen=True)
class _ChildCharts:
    """A Drawing: a growth chart for each measure, two across."""

    heading: str
    charts: list[_MeasureChart]

    def __call__(self, figure: "Figure") -> None:
        rows, across = math.ceil(len(self.charts) / 2), min(len(self.charts), 2)
        height = 7.6 if rows > 1 else 5.6
        figure.set_size_inches(9.6 if across > 1 else 7.2, height)
        figure.text(0.02, 1 - 0.22 / height, self.heading, weight="bold", size=10)
        grid = figure.add_gridspec(
            rows, across, left=0.075, right=0.95, top=1 - 0.55 / height, bottom=0.8 / height,
            wspace=0.27, hspace=0.27,
        )  # fmt: skip
        for at, chart in enumerate(self.charts):
            chart.draw(figure.add_subplot(grid[at]))
        keys = {
            line.get_label(): line
            for axes in figure.axes
            for line in axes.lines
            if np.size(line.get_xdata())
        }
        marked = [
            keys[label] for label in (_CORRECTED, "To measure again", "Left out") if label in keys
        ]
        if marked:
            figure.legend(handles=marked, loc="lower center", ncols=3)

    @property
    def description(self) -> str:
        measures = ", ".join(Measure.named(chart.measure).wording for chart in self.charts)
        return f"{self.heading}. The child's values on the centile charts of {measures}."


VIEWS = Views(
    "Growth assessment",
    {
        "children": children_table,
        "findings": findings_table,
        "measurements": EncodedTable("measurements"),
        "excluded": excluded_table,
    },
    {"chart": chart_figure},
    report,
)
