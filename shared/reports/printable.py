"""The sheet that a clinic hands over: one measure and sex on A4, with one child's values."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtri

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, SEXES, Cohort, Sex
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice
from auxo.shared.core.options import invalid_option
from auxo.shared.core.wording import in_a_list
from auxo.shared.references.baseline import baseline_of, population_of
from auxo.shared.references.builtin import PACKAGE_CREDIT, reference_title
from auxo.shared.references.conventions import WEIGHT_FOR_HEIGHT
from auxo.shared.references.curves import NINE_CENTILES_Z, check_group, covered, curves_by_height
from auxo.shared.references.reference import Centiles, Coverage, GrowthReference, Scores
from auxo.shared.references.scoring import Scoring
from auxo.shared.references.segments import BEFORE_JOIN_YEARS
from auxo.shared.references.table import LmsReference
from auxo.shared.reports.drawing import style
from auxo.shared.reports.drawing.centiles import Points, ages_around, draw_chart
from auxo.shared.reports.views import Drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_A4_INCHES = (210 / 25.4, 297 / 25.4)
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.085, 0.885, 0.9, 0.03  # of the page
_LINE, _LINE_CHARACTERS = 0.0118, 128  # of the small print
_TABLE_LINE = 0.0145
_INFANCY_YEARS, _GESTATION_MATTERS_YEARS = 2, 3
_VISIBLE_STEP = 0.004  # of the value
_POPULATION_Z = np.array([-2.0, 0, 2])
_CDC_CENTILES = (3, 10, 25, 50, 75, 90, 97)
_CDC_BMI_CENTILES = (5, 10, 25, 50, 75, 85, 90, 95)
_MAX_ROWS, _MAX_LISTED, _MAX_CENTILES, _MAX_NOTES = 2_000, 8, 15, 3
_DISCLAIMER = "Made by Auxo, which is not a certified medical device."
_NO_AGE = Notice("missing_age", "The row has no age.")
_FLAG_NOTES = {
    "gestation_assumed": "No gestation was given, so birth at 40 weeks is assumed.",
    "position_adjusted": "Centiles and z allow 0.7 cm between lying and standing.",
    "implausible": "A value is implausible by this reference's rule: please check it.",
    "correction_ends": "Correction for preterm birth ends at two years, which lowers z.",
    "beyond_ages_seen": "Some values lie beyond the ages from which the chart was made.",
    "adult": "An adult's size is compared with the chart's last age.",
}


@dataclass(frozen=True)
class _Panel:
    centiles: Centiles
    span: tuple[float, float]
    points: Points | None
    along: str | None = None  # the label of an axis that is not age


@dataclass(frozen=True)
class _Sheet:
    measure: str
    sex: Sex
    title: str
    subtitle: str
    panels: list[_Panel]
    population: Centiles | None
    table: dict[str, list[str]]  # the child's, by column
    caption: str
    small_print: list[str]


@dataclass(frozen=True)
class _Child:
    """`shown` indexes the scores that are plotted, in order of age."""

    cohort: Cohort
    scores: Scores
    shown: Ints
    lost: Counter[str]  # the messages of those that have no score

    @property
    def points(self) -> Points:
        ages = self.cohort.age_years[self.scores.row], self.scores.corrected_age_years
        return Points(ages[0][self.shown], ages[1][self.shown], self.scores.value[self.shown])


def printable_chart(
    reference: GrowthReference,
    measure: str,
    sex: Sex,
    group: str | None = None,
    child: Cohort | None = None,
    name: str = "",
    *,
    subgroup: str | None = None,
    centiles: Sequence[float] | None = None,
    min_age_years: float | None = None,
    max_age_years: float | None = None,
) -> Drawing:
    """`child` is one child's rows, and `name` the reference's. `centiles` run from 0 to 100."""
    check_group(reference, group)
    z = _levels(reference, measure, centiles)
    own = None if child is None else _scored(reference, child, measure, sex, group, subgroup)
    if measure == WEIGHT_FOR_HEIGHT:
        panels = _panels_by_height(reference, sex, z, own, min_age_years, max_age_years)
    else:
        chart = reference.centiles(measure, sex, z, None, group, subgroup)
        panels = _panels_by_age(chart, own, min_age_years, max_age_years)
    table, population = population_of(reference), None
    if table is not None and table is not reference and table.curve(measure, sex):
        population = table.centiles(measure, sex, _POPULATION_Z)
    coverage = [
        c for c in covered(reference, group, subgroup) if (c.measure, c.sex) == (measure, sex)
    ]
    sheet = _Sheet(
        measure,
        sex,
        _title(measure, sex, coverage),
        _subtitle(name, coverage),
        panels,
        population,
        _visits(own, measure) if own else {},
        _caption(own) if own else "",
        _wrapped([*_about_child(own), *_about_chart(reference, measure, panels, population)]),
    )
    return lambda figure: _draw_sheet(figure, sheet)


def _levels(reference: GrowthReference, measure: str, centiles: Sequence[float] | None) -> Floats:
    """The UK's nine by default, and the CDC's own on its reference."""
    if centiles is None:
        if not (isinstance(reference, LmsReference) and reference.name == "cdc"):
            return NINE_CENTILES_Z
        centiles = _CDC_BMI_CENTILES if measure == "bmi" else _CDC_CENTILES
    if not (0 < len(centiles) <= _MAX_CENTILES and all(0.01 <= c <= 99.99 for c in centiles)):
        message = f"`centiles` takes 1 to {_MAX_CENTILES} numbers, each from 0.01 to 99.99."
        raise invalid_option(message, "centiles")
    levels: Floats = ndtri(np.unique(centiles) / 100)
    return levels


def _scored(
    reference: GrowthReference,
    child: Cohort,
    measure: str,
    sex: Sex,
    group: str | None,
    subgroup: str | None,
) -> _Child:
    if len(child.ids.drop_null().unique()) > 1 or len(child) > _MAX_ROWS:
        message = f"A chart shows one child, with at most {_MAX_ROWS:,} rows."
        raise InputError("several_children", message, column="id")
    if (child.male == 1 - SEXES.index(sex)).any():
        raise InputError("wrong_sex", f"This chart is for a {sex} child.", column="sex")
    child.require_measure(measure)
    named = (None if one is None else pa.repeat(one, len(child)) for one in (group, subgroup))
    scores = Scoring(reference, child, *named, asked_measures=[measure]).scores()  # type: ignore[misc]
    wanted = np.asarray(pc.equal(scores.measure, measure).fill_null(False))
    reasons = scores.reasons.add(np.isnan(scores.corrected_age_years), _NO_AGE)
    shown = np.flatnonzero(wanted & reasons.ok)
    shown = shown[np.argsort(child.age_years[scores.row[shown]], kind="stable")]
    lost = reasons.index[wanted & ~reasons.ok]
    return _Child(child, scores, shown, Counter(reasons.known[i].message for i in lost))


def _panels_by_age(
    chart: Centiles, child: _Child | None, low: float | None, high: float | None
) -> list[_Panel]:
    """Infancy has a panel of its own where it would be cramped."""
    points = child.points if child else None
    usual = ages_around(chart, points if low is None and high is None else None)
    first, last = chart.age_years[0], chart.age_years[-1]
    low, high = (
        usual[0] if low is None else max(low, first),
        usual[1] if high is None else min(high, last),
    )
    if not high - low > 1 / DAYS_PER_YEAR:
        message = f"Give a range of ages within the chart's, {first:.3g} to {last:.3g} years."
        raise invalid_option(message, "min_age_years")
    ends = [low, _INFANCY_YEARS, high] if low < 1 and high > 5 else [low, high]
    return [_Panel(chart, span, points) for span in pairwise(ends)]


def _panels_by_height(
    reference: GrowthReference,
    sex: Sex,
    z: Floats,
    child: _Child | None,
    low: float | None,
    high: float | None,
) -> list[_Panel]:
    """Lying and standing, as the ages ask; or only those that the child has values on."""
    panels = []
    for curves in curves_by_height(reference, sex, z):
        first, last = curves.table.ages_years(curves.position)
        if (low is not None and low >= last) or (high is not None and high <= first):
            continue
        points, cm = None, curves.centiles.age_years
        if child is not None:
            ages, heights = child.points.corrected_age_years, child.scores.extras["for_height_cm"]
            own = curves.applies_at(ages)
            at = heights[child.shown][own]
            points = Points(at, at, child.points.value[own])
        along = "Length, lying (cm)" if curves.position == "lying" else "Height, standing (cm)"
        panels.append(_Panel(curves.centiles, (cm[0], cm[-1]), points, along))
    if not panels:
        raise invalid_option("The reference has no such chart at those ages.", "min_age_years")
    return [panel for panel in panels if panel.points and len(panel.points.value)] or panels


def _title(measure: str, sex: Sex, coverage: list[Coverage]) -> str:
    children = style.CHILDREN[sex]
    names = [name for entry in coverage[:1] for name in (entry.group, entry.subgroup) if name]
    if not names:
        return f"{style.plain(style.measure_name(measure), 40)}: {children}"
    whose = ", ".join(style.plain(text, 24) for text in names)
    return f"{whose}: {style.plain(Measure.named(measure).wording, 30)} of {children}"


def _subtitle(name: str, coverage: list[Coverage]) -> str:
    title = "" if style.is_unnamed(name) else reference_title(name)
    plain, _, version = title.rpartition("@")
    said = [
        style.plain(f"{plain}, version {version}" if plain and version.isdigit() else title, 50)
    ]
    for entry in coverage[:1]:
        if entry.n and entry.sex:
            n, children = entry.n_band or f"{entry.n:,}", entry.children_band or entry.children
            whose = f" of {children} {style.CHILDREN[entry.sex]}" if children else ""
            said.append(f"made from {n} measurements{whose}")
    text = ", ".join(filter(None, said))
    return text if title else text.capitalize()


def _caption(child: _Child) -> str:
    ids, weeks = child.cohort.ids.drop_null(), child.cohort.gestation_weeks
    said = [style.child_name(ids[0].as_py() if len(ids) else None, 50)]
    said += [f"born at {style.weeks_words(known)}" for known in weeks[np.isfinite(weeks)][:1]]
    if len(child.shown) > _MAX_LISTED:
        said.append(f"the last {_MAX_LISTED} of {len(child.shown)} measurements")
    return ", ".join(said)


def _visits(child: _Child, measure: str) -> dict[str, list[str]]:
    """The latest values in words, without the columns that would say nothing."""
    scores, at = child.scores, child.shown[-_MAX_LISTED:]
    ages, corrected = child.cohort.age_years[scores.row[at]], scores.corrected_age_years[at]
    table: dict[str, list[str]] = {}
    if child.cohort.has_column("date"):
        table["Date"] = list(
            map(_date_words, child.cohort.labels("date").take(scores.row[at]).to_pylist())
        )
    table["Age"] = list(map(style.age_words, ages))
    if np.abs(ages - corrected).max(initial=0) > 0.5 / DAYS_PER_YEAR:
        table["Corrected age"] = list(map(style.corrected_age_words, corrected))
    if measure == WEIGHT_FOR_HEIGHT:
        table["Height (cm)"] = [f"{cm:.1f}" for cm in scores.extras["for_height_cm"][at]]
    unit = Measure.named(measure).unit
    table[style.axis_label(measure)] = [_value_words(v, unit) for v in scores.value[at]]
    table["Centile"] = list(map(style.centile_words, scores.z[at]))
    on_baseline = scores.extras.get("baseline_z")
    table["z" if on_baseline is None else "z, this chart"] = _z_words(scores.z[at])
    if on_baseline is not None:
        table["z, population"] = _z_words(on_baseline[at])
    if measure == "bmi" and "percent_of_p95" in scores.extras:
        table["% of the 95th"] = [f"{share:.0f}" for share in scores.extras["percent_of_p95"][at]]
    return table if len(at) else {}


def _date_words(iso: str | None) -> str:
    try:
        day = date.fromisoformat((iso or "")[:10])
    except ValueError:  # a column of that name which was only kept
        return style.plain(iso or "", 12)
    return f"{day.day} {day:%b %Y}"


def _value_words(value: float, unit: str) -> str:
    """To one decimal, but for a baby's weight and for a measure of unknown size."""
    return format(value, ".4g" if not unit else ".2f" if unit == "kg" and value < 10 else ".1f")


def _z_words(z: Floats) -> list[str]:
    return [f"{one:+z.2f}".replace("-", "\N{MINUS SIGN}") if np.isfinite(one) else "" for one in z]


def _about_child(child: _Child | None) -> list[str]:
    if child is None:
        return []
    points, flags = child.points, child.scores.flags
    raised = {flag for flag, where in flags.items() if where[child.shown].any()}
    if (points.age_years > _GESTATION_MATTERS_YEARS).all():
        raised.discard("gestation_assumed")
    said = [text for flag, text in _FLAG_NOTES.items() if flag in raised]
    if (np.abs(points.age_years - points.corrected_age_years) > 0.5 / DAYS_PER_YEAR).any():
        said.insert(0, "● is at the actual age, and × at the age corrected for gestation.")
    lost = [f"Not plotted ({n}): {why}" for why, n in child.lost.most_common(_MAX_NOTES)]
    return [" ".join(said), *lost]


def _about_chart(
    reference: GrowthReference, measure: str, panels: list[_Panel], population: Centiles | None
) -> list[str]:
    chart, (low, high) = panels[0].centiles, (panels[0].span[0], panels[-1].span[1])
    key = []
    if population is not None and (baseline := baseline_of(reference)):
        name = reference.describe().baseline or ""
        named = [] if style.is_unnamed(name) else [style.plain(reference_title(name), 40)]
        named += ["with its steps smoothed"] * baseline.bridge
        aside = f" ({', '.join(named)})" if named else ""
        key.append(f"Grey lines are the population's 2nd, 50th and 98th centiles{aside}.")
    if chart.bands:
        key.append("Shading shows how far the outer and middle lines may be out (95% limits).")
    drawn = (age for age in _steps(chart) for one in panels if one.span[0] < age < one.span[1])
    if ages := list(map(style.age_words, drawn)):
        listed = in_a_list([*ages[:-1][:_MAX_NOTES], ages[-1]])
        stands = measure in ("height", "bmi") and low < _INFANCY_YEARS < high
        cause = " or children begin to be measured standing" * stands
        key.append(f"The lines step at {listed}, where the source of the data changes{cause}.")
    if measure == "weight" and low <= 0 < high < 5:
        key.append("It is normal for a baby to lose up to 10% of its weight just after birth.")
    notes = [style.for_clinicians(notice.message) for notice in chart.notices[:_MAX_NOTES]]
    table = population_of(reference)
    credit = f"{table.source} {table.terms}" if table and table.name else ""
    return [" ".join(key), *notes, credit.replace(f" {PACKAGE_CREDIT}", ""), _DISCLAIMER]


def _steps(chart: Centiles) -> list[float]:
    """The ages of the joins at which the lines visibly jump."""
    jumps = np.nan_to_num(np.abs(np.diff(np.log(chart.value)))).max(axis=0) > _VISIBLE_STEP
    return list(chart.age_years[1:][jumps & (np.diff(chart.age_years) < 2 * BEFORE_JOIN_YEARS)])


def _wrapped(paragraphs: list[str]) -> list[str]:
    texts = (style.plain(style.prose(text), 1000) for text in paragraphs)
    return [line for text in texts for line in textwrap.wrap(text, _LINE_CHARACTERS, max_lines=4)]


def _draw_sheet(figure: "Figure", sheet: _Sheet) -> None:
    figure.set_size_inches(*_A4_INCHES)
    size, colour = min(20, 720 / style.width_of(sheet.title)), style.SEX_COLOURS[sheet.sex]
    figure.text(_LEFT, 0.95, sheet.title, size=size, weight="bold", color=colour)
    figure.text(
        _LEFT, 0.926, sheet.subtitle, size=min(10.5, 900 / (style.width_of(sheet.subtitle) + 1))
    )
    for place, line in enumerate(reversed(sheet.small_print)):
        figure.text(_LEFT, _BOTTOM + _LINE * place, line, size=7)
    bottom = _draw_table(figure, sheet, _BOTTOM + _LINE * (len(sheet.small_print) + 1))
    count = len(sheet.panels)
    ratios = [1] * count if sheet.panels[0].along else [1, 1.5][-count:]
    grid = figure.add_gridspec(
        count, height_ratios=ratios, hspace=0.17, left=_LEFT, right=_RIGHT, top=_TOP,
        bottom=bottom + 0.045,
    )  # fmt: skip
    for place, panel in enumerate(sheet.panels):
        draw_chart(
            figure.add_subplot(grid[place]), panel.centiles, sheet.measure, sheet.sex, panel.points,
            population=sheet.population, ages_years=panel.span, along=panel.along,
        )  # fmt: skip


def _draw_table(figure: "Figure", sheet: _Sheet, bottom: float) -> float:
    """The child's table, upwards from `bottom`. Gives the height of its top."""
    if not sheet.caption:
        return bottom
    columns = [[header, *cells] for header, cells in sheet.table.items()]
    widths = np.array([max(map(len, column)) + 3 for column in columns])
    lefts = _LEFT + min(0.0115, 0.87 / max(widths.sum(), 1)) * (np.cumsum(widths) - widths)
    top = bottom + _TABLE_LINE * max(map(len, columns), default=0)
    figure.text(_LEFT, top + 0.004, sheet.caption, size=9, weight="bold")
    for left, column in zip(lefts, columns, strict=True):
        for line, text in enumerate(column, start=1):
            colour = style.MUTED if line == 1 else style.INK
            figure.text(left, top - _TABLE_LINE * line, text, size=8, color=colour)
    return top + _TABLE_LINE
