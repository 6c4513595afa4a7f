"""The tables, figure and report of a set of z-scores."""

from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.measures import Measure
from auxo.shared.core.arrays import Floats
from auxo.shared.core.results import Output
from auxo.shared.core.wording import counted
from auxo.shared.references import fhir
from auxo.shared.references.summary import (
    ALL_AGES,
    BAND_STARTS_YEARS,
    DIGEST_ROWS,
    TO_CHECK,
    BandSummary,
    Estimate,
    band_sums,
    digest,
    has_flag,
)
from auxo.shared.references.z_scores import EXTREME_Z, ZScoresResult, with_kept_apart
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import Grid, Panel
from auxo.shared.reports.rows import (
    MAX_ROWS,
    StoredTable,
    excluded_section,
    numbers,
    selected,
    where,
)
from auxo.shared.reports.views import Drawing, FileView, Section, Selection, Views

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FARTHEST_Z = 10
_NEAR_Z = 0.1  # a mean this near to zero is not worth a direction
_MOST_SAID = 4  # measures in the opening sentences
_NOT_LISTED = {"source_id", "subject", "derived_from", "reason", "message", "caveats", "stands_for"}
_HEADERS = {
    "uncorrected_z": "z at actual age",
    "baseline_z": "z in the population",
    "z_lower": "z_from",
    "z_upper": "z_to",
    "percent_of_p95": "percent of the 95th centile",
    "unadjusted_z": "z for age alone",
    "sd": "standard deviation",
}
_FLAG_WORDS = {  # beside a score; the other flags are told once, in the notes
    "position_adjusted": "0.7 cm allowed for",
    "reference_join": "the reference changes",
    "correction_ends": "preterm correction ends",
    "adult": "adult",
    "beyond_ages_seen": "beyond the ages seen",
    "beyond_covariates_seen": "beyond the builds seen",
    "subgroup_not_charted": "on the gene's chart",
}
_FLAG_NOTES = {
    "gestation_assumed": "No gestation was given for {}, so birth at 40 weeks is assumed.",
    "position_adjusted": "For {}, the child lay where the chart expects standing, or the reverse. "
    "The WHO's 0.7 cm is allowed for.",
    "reference_join": "The reference changes from one population to another between visits ({}). "
    "A jump in z there is not growth.",
    "correction_ends": "Correction for preterm birth ends between visits ({}). "
    "A fall in z there is not growth.",
    "adult": "An adult's size is scored at the chart's last age ({}).",
    "beyond_ages_seen": "The chart had no children near the age of {}.",
    "beyond_covariates_seen": "The norm had no children of the build behind {}.",
    "subgroup_not_charted": "There is no chart for the class behind {}, so the gene's is used.",
}
_NO_TEXT = pa.nulls(0, pa.string())
_SCORES = StoredTable("scores")


def _shown(output: Output[ZScoresResult], selection: Selection) -> pa.Table:
    """The selected scores, or those of the digest, which have weights."""
    if "digest" in output.tables and selection.id is None:
        scores = selected(output.tables["digest"], selection)
    elif len(scores := _SCORES(output, selection)) > DIGEST_ROWS:
        scores = digest(scores)
    return with_kept_apart(output.result, scores)


def _sums(output: Output[ZScoresResult], selection: Selection) -> pa.Table:
    if "band_sums" in output.tables and selection.id is None:
        return selected(output.tables["band_sums"], selection, or_none=True)
    return band_sums(_SCORES(output, selection))


def _weights(scores: pa.Table) -> Floats:
    has_weights = "stands_for" in scores.column_names
    return scores["stands_for"].to_numpy() if has_weights else np.ones(len(scores))


def _count(scores: pa.Table) -> int:
    return round(float(_weights(scores).sum()))


def _by_measure(scores: pa.Table) -> dict[str, pa.Table]:
    """The rows that have a score."""
    scored = scores.filter(scores["reason"].is_null())
    measures = pc.unique(scored["measure"].cast(pa.string())).to_pylist()
    return {name: where(scored, measure=name) for name in measures}


def _figure(output: Output[ZScoresResult], selection: Selection) -> Drawing:
    return _drawing(_by_measure(_shown(output, selection)))


def _drawing(by_measure: dict[str, pa.Table]) -> Drawing:
    panels = [
        Panel(
            f"{style.measure_name(measure)} ({counted(_count(scores), 'score')})",
            style.CORRECTED_AGE,
            "z-score",
            partial(_draw_scores, scores),
        )
        for measure, scores in by_measure.items()
    ]
    empty = Panel("", "", "", partial(marks.message, text="No measurement has a z-score."))
    return Grid(panels or [empty])


def _draw_scores(scores: pa.Table, axes: "Axes") -> None:
    axes.axhspan(-2, 2, color=style.MUTED, alpha=0.1, linewidth=0, label="Within ±2 SD")
    marks.level(axes)
    is_digest = "stands_for" in scores.column_names
    for sex in pc.unique(scores["sex"].cast(pa.string())).to_pylist():
        own = where(scores, sex=sex)
        age, z = numbers(own, "corrected_age_years", "z")
        who = style.CHILDREN.get(sex, "sex not given").capitalize() + " (a sample)" * is_digest
        weight = _weights(own)  # a digest holds more than its share of the extreme scores
        near = (np.abs(z) <= _FARTHEST_Z) & (np.arange(len(z)) % (weight.max() / weight) < 1)
        marks.dots(axes, age[near], z[near], style.SEX_COLOURS.get(sex, style.MUTED), who)
        if len(far := np.flatnonzero(np.abs(z) > _FARTHEST_Z)[: marks.MAX_DOTS]):
            label = f"Beyond ±{_FARTHEST_Z} SD"
            axes.plot(age[far], np.sign(z[far]) * _FARTHEST_Z, "x", color=style.INK, label=label)


def _summaries(sums: pa.Table) -> dict[tuple[str, int], BandSummary]:
    """By measure and age band. A measure's band of all ages comes first."""
    found = {}
    for measure in pc.unique(sums["measure"]).to_pylist():
        own = where(sums, measure=measure)
        for band in sorted(pc.unique(own["band"]).to_pylist()):
            found[measure, band] = BandSummary.of(where(own, band=band))
    return found


def _band_names() -> list[str]:
    starts = [f"{age:g}" for age in BAND_STARTS_YEARS]
    between = (f"{start} to {end}" for start, end in pairwise(starts))
    return [f"under {starts[0]}", *between, f"{starts[-1]} and over", "all"]


def _age_bands(output: Output[ZScoresResult], selection: Selection) -> pa.Table:
    _shown(output, selection)  # refuses what the result lacks
    chosen = {name: value for name, value in vars(selection).items() if value is not None}
    rows = [
        chosen
        | {"measure": measure, "age_band_years": _band_names()[band]}
        | {"scores": summary.scores, "children": summary.children, "sd_of_z": summary.sd_of_z}
        | _limits("mean_z", summary.mean_z)
        | _limits("share_below", summary.below)
        | _limits("share_above", summary.above)
        for (measure, band), summary in _summaries(_sums(output, selection)).items()
    ]
    return (
        pa.Table.from_pylist(rows)
        if rows
        else pa.table(dict.fromkeys(["measure", *chosen], _NO_TEXT))
    )


def _limits(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_lower": estimate.lower, f"{name}_upper": estimate.upper}


def _band_section(summaries: dict[tuple[str, int], BandSummary]) -> Section:
    rows = [
        {
            "measure": measure,
            "age_years": _band_names()[band],
            "scores": summary.scores,
            "children": summary.children,
            "average z": _worded(summary.mean_z, "+z.2f"),
            "spread of z (SD)": round(summary.sd_of_z, 2),
            "% below -2 SD": _worded(summary.below, ".1f", 100),
            "% above +2 SD": _worded(summary.above, ".1f", 100),
        }
        for (measure, band), summary in summaries.items()
    ]
    text = (
        "Children who grow like those of the reference have an average z of 0 and a spread of 1, "
        "and 2.3% of them lie beyond each limit. In brackets are 95% confidence intervals, which "
        "allow for repeated visits by the same child. Implausible values are left out."
    )
    return Section("By age", text, tables=[pa.Table.from_pylist(rows)])


def _worded(estimate: Estimate, spec: str, scale: float = 1) -> str:
    value, lower, upper = (format(scale * number, spec) for number in vars(estimate).values())
    return value if np.isnan(estimate.lower) else f"{value} ({lower} to {upper})"


def _answer(
    scores: pa.Table, by_measure: dict[str, pa.Table], summaries: dict[tuple[str, int], BandSummary]
) -> str:
    scored, total = sum(map(_count, by_measure.values())), _count(scores)
    overall = {measure: one for (measure, band), one in summaries.items() if band == ALL_AGES}
    have = "has" if scored == 1 else "have"
    told = f"{scored:,} of {counted(total, 'measurement')} {have} a score."
    if not overall:
        return told
    alone = len(pc.unique(scores["id"])) == 1 and max(one.children for one in overall.values()) == 1
    if alone and all(map(_has_latest, by_measure.values())):
        said = [_latest(measure, rows) for measure, rows in by_measure.items()]
        return f"Most recently, {'; '.join(said[:_MOST_SAID])}. {told}"
    said = [_average(measure, one.mean_z) for measure, one in overall.items()]
    return f"Compared with the reference, on average {'; '.join(said[:_MOST_SAID])}. {told}"


def _has_latest(scores: pa.Table) -> bool:
    """A weight for height may have no age, and then no place in the order of visits."""
    return len(scores) == 1 or bool(np.isfinite(numbers(scores, "corrected_age_years")).all())


def _latest(measure: str, scores: pa.Table) -> str:
    z, ages = numbers(scores, "z", "corrected_age_years")
    latest = z[ages.argmax()]
    centile = style.centile_words(latest)
    place = f"on the {centile}" if centile[0].isdigit() else centile.replace(" ", " the ")
    return f"{Measure.named(measure).wording} was {place} centile (z {latest:+z.1f})"


def _average(measure: str, mean: Estimate) -> str:
    wording = Measure.named(measure).wording
    if abs(mean.value) < _NEAR_Z:
        return f"{wording} is about the same"
    unsure = ", which may be chance" if mean.lower < 0 < mean.upper else ""
    return (
        f"{wording} is {abs(mean.value):.1f} SD {'lower' if mean.value < 0 else 'higher'}{unsure}"
    )


def _listing(scores: pa.Table) -> pa.Table:
    """The first rows, without columns that only repeat others."""
    scores = scores.slice(0, MAX_ROWS)
    dropped = set(_NOT_LISTED)
    if scores["age_years"].equals(scores["corrected_age_years"]):
        dropped |= {"corrected_age_years", "uncorrected_z"}
    names = [name for name in scores.column_names if name not in dropped]
    if "line" in names:
        names = ["file", "line", *(n for n in names if n not in ("row", "file", "line"))]
    flags = [
        [_FLAG_WORDS.get(flag, flag) for flag in row if flag in (*TO_CHECK, *_FLAG_WORDS)]
        for row in scores["flags"].to_pylist()
    ]
    scores = scores.set_column(scores.column_names.index("flags"), "flags", pa.array(flags))
    return scores.select(names).rename_columns([_HEADERS.get(name, name) for name in names])


def _listed(heading: str, text: str, scores: pa.Table) -> list[Section]:
    shown = min(len(scores), MAX_ROWS)
    if shown < (count := _count(scores)):
        text += f" Here are {shown} of {count:,}; the table of scores has them all."
    return [Section(heading, text.strip(), tables=[_listing(scores)])] if shown else []


def _notes(scored: pa.Table) -> list[Section]:
    counts = {flag: _count(scored.filter(has_flag(scored, [flag]))) for flag in _FLAG_NOTES}
    said = [_FLAG_NOTES[flag].format(counted(n, "score")) for flag, n in counts.items() if n]
    if "caveats" in scored.column_names:
        said += pc.unique(scored["caveats"].cast(pa.string()).drop_null())[:_MOST_SAID].to_pylist()
    return [Section("Notes on the scores", " ".join(said))] if said else []


def _report(output: Output[ZScoresResult], selection: Selection) -> list[Section]:
    scores = _shown(output, selection)
    by_measure, summaries = _by_measure(scores), _summaries(_sums(output, selection))
    scored = scores.filter(scores["reason"].is_null())
    to_check = scored.filter(has_flag(scored, TO_CHECK))
    answer = _answer(scores, by_measure, summaries)
    if len(to_check):
        answer += f" {counted(_count(to_check), 'value')} should be checked."
    measures = ", ".join(Measure.named(name).wording for name in by_measure)
    key = (
        "A z-score is the distance from the reference's median, in standard deviations (SD). "
        "About 95% of its children lie within ±2."
    )
    doubts = (
        f"An extreme value is beyond ±{EXTREME_Z:g} SD, an implausible one breaks the reference's "
        "own rule, and a suspect one does not fit the child's other values. Each may still be true."
    )
    several = any(summary.children > 1 for summary in summaries.values())
    return [
        Section.answer(answer, {"Measures": measures} if measures else {}),
        *([Section("Scores by age", key, figures=[_drawing(by_measure)])] if by_measure else []),
        *_listed("Values to check", doubts, to_check),
        *([_band_section(summaries)] if several else []),
        *_notes(scored),
        *_listed("Scores", "", scored),
        *excluded_section(scores.filter(scores["reason"].is_valid()), selection),
    ]


VIEWS = Views(
    "z-scores",
    {"scores": _SCORES, "age_bands": _age_bands},
    {"scores": _figure},
    _report,
    files={"observations.ndjson": FileView("scores", fhir.MEDIA_TYPE, fhir.observations_ndjson)},
    digests={"scores": "digest"},
)
