"""The table, figure and report of a set of z-scores."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.core.results import Output
from auxo.shared.references.z_scores import EXTREME_Z, ZScoresResult
from auxo.shared.reports import style
from auxo.shared.reports.tables import selected
from auxo.shared.reports.views import Drawing, Section, Selection, Views

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_POINTS = 5_000  # of one sex in one panel
_FARTHEST_Z = 10
_NOT_LISTED = ["date", "source_id", "age_years", "message"]


def _scores(output: Output[ZScoresResult], selection: Selection) -> pa.Table:
    return selected(output.result.scores, selection)


def _by_measure(scores: pa.Table) -> dict[str, pa.Table]:
    """The rows that have a score."""
    scored = scores.select(["measure", "sex", "corrected_age_years", "z"])
    scored = scored.filter(scores["reason"].is_null())
    measures = pc.unique(scored["measure"]).to_pylist()
    return {measure: scored.filter(pc.equal(scored["measure"], measure)) for measure in measures}


def _figure(output: Output[ZScoresResult], selection: Selection) -> Drawing:
    panels = _by_measure(_scores(output, selection))

    def draw(figure: "Figure") -> None:
        if not panels:
            figure.text(0.5, 0.5, "No measurement has a z-score.", ha="center")
            return
        columns = min(len(panels), 2)
        rows = -(-len(panels) // columns)
        figure.set_size_inches(9, 0.8 + 3 * rows)
        for place, (measure, scores) in enumerate(panels.items(), start=1):
            _draw_panel(figure.add_subplot(rows, columns, place), measure, scores)
        keys = {line.get_label(): line for axes in figure.axes for line in axes.lines}
        sexes = [keys[sex] for sex in style.SEX_COLOURS if sex in keys]
        figure.legend(handles=sexes, loc="outside upper right", ncols=2, markerscale=1.5)

    return draw


def _draw_panel(axes: "Axes", measure: str, scores: pa.Table) -> None:
    axes.axhspan(-2, 2, color=style.GRID, alpha=0.5, linewidth=0)
    axes.axhline(0, color=style.MUTED, linewidth=0.8)
    age, z = scores["corrected_age_years"].to_numpy(), scores["z"].to_numpy()
    size = float(np.clip(40 / np.sqrt(len(z)), 1.8, 6))
    for sex in pc.unique(scores["sex"]).to_pylist():
        rows = np.flatnonzero(pc.index_in(scores["sex"], pa.array([sex], pa.string())).is_valid())
        rows = np.random.default_rng(0).permutation(rows)[:_MAX_POINTS]
        axes.plot(
            age[rows], z[rows].clip(-_FARTHEST_Z, _FARTHEST_Z), "o", label=sex, markersize=size,
            color=style.SEX_COLOURS.get(sex, style.MUTED), markeredgewidth=0, alpha=0.65,
            rasterized=len(z) > 500,
        )  # fmt: skip
    names: dict[str, str] = {str(key): name for key, name in style.MEASURE_NAMES.items()}
    axes.set_title(f"{names.get(measure, measure)} (n = {len(z):,})", loc="left")
    axes.set(xlabel="Corrected age (years)", ylabel="z-score")


def _summary(scores: pa.Table) -> pa.Table:
    z_of = {measure: rows["z"].to_numpy() for measure, rows in _by_measure(scores).items()}
    return pa.Table.from_pylist(
        [
            {
                "measure": measure,
                "scores": len(z),
                "mean_z": z.mean(),
                "sd_of_z": z.std(ddof=1) if len(z) > 1 else np.nan,
                "percent_below_-2": 100 * np.mean(z < -2),
                "percent_above_+2": 100 * np.mean(z > 2),
                "extreme": int((np.abs(z) > EXTREME_Z).sum()),
            }
            for measure, z in z_of.items()
        ]
    )


def _report(output: Output[ZScoresResult], selection: Selection) -> list[Section]:
    scores = _scores(output, selection)
    lost = scores.select(["reason", "message"]).drop_null()
    reasons = lost.group_by(["reason", "message"], use_threads=False).aggregate([([], "count_all")])
    listed = scores.drop_columns(_NOT_LISTED)
    extreme = listed.filter(pc.greater(pc.abs(scores["z"]), EXTREME_Z))
    overview = Section(
        "Overview",
        f"{len(scores) - len(lost):,} of {len(scores):,} measurements have a score. The shaded "
        f"band is ±2 SD. A panel shows at most {_MAX_POINTS:,} scores of a sex, picked at random, "
        f"and draws any beyond ±{_FARTHEST_Z} SD at that limit.",
        figures=[_figure(output, selection)],
        tables=[_summary(scores)],
    )
    listings = {
        f"Beyond ±{EXTREME_Z:g} SD: check these for errors": extreme.drop_columns("reason"),
        "Without a score": reasons.rename_columns({"count_all": "measurements"}),
        "Scores": listed,
    }
    return [overview, *(Section(h, tables=[table]) for h, table in listings.items() if len(table))]


VIEWS = Views("z-scores", {"scores": _scores}, {"scores": _figure}, _report)
