"""A standard's tables, figures and report."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.results import Output
from auxo.shared.reports import style
from auxo.shared.reports.tables import selected
from auxo.shared.reports.views import Drawing, Section, Selection, Views
from auxo.shared.standards.standard import StandardComponents, StandardResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DRAWN = 6  # components


def loadings_table(output: Output[StandardResult], selection: Selection) -> pa.Table:
    rows = [
        {"sex": one.sex, "age_years": age, "mean": one.mean[at]}
        | {f"component_{number}": row[at] for number, row in enumerate(one.loadings, 1)}
        for one in _chosen(output, selection)
        for at, age in enumerate(one.ages_years)
    ]
    return pa.Table.from_struct_array(pa.array(rows))


def components_table(output: Output[StandardResult], selection: Selection) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"sex": one.sex, "component": number, "sd": sd, "variance_explained": share}
            for one in _chosen(output, selection)
            for number, (sd, share) in enumerate(
                zip(one.sd, one.variance_explained, strict=True), 1
            )
        ]
    )


def excluded_table(output: Output[StandardResult], selection: Selection) -> pa.Table:
    return selected(output.result.excluded, selection)


def components_figure(output: Output[StandardResult], selection: Selection) -> Drawing:
    standards = _chosen(output, selection)

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(7.5, 3.9)
        panels = figure.subplots(1, len(standards), sharey=True, squeeze=False)[0]
        for axes, standard in zip(panels, standards, strict=True):
            _draw_components(axes, standard)
        name = style.MEASURE_NAMES[output.result.measure]
        panels[0].set_ylabel(f"{name} z-score added by +1 SD")
        fullest = max(panels, key=lambda axes: len(axes.lines))
        figure.legend(
            *fullest.get_legend_handles_labels(), loc="outside right center", title="Component"
        )

    return draw


def variance_figure(output: Output[StandardResult], selection: Selection) -> Drawing:
    standards = _chosen(output, selection)

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(7.5, 3.2)
        axes = figure.subplots()
        for one in standards:
            shares, colour = 100 * one.variance_explained, style.SEX_COLOURS[one.sex]
            label = f"{_title(one)}: {shares[-1]:.1f}% with {len(shares)}"
            axes.plot(np.arange(len(shares)) + 1, shares, "o-", color=colour, label=label)
        axes.set(xlabel="Components", ylabel="Variance explained (%)", ylim=(None, 100.5))
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.legend(loc="lower right")

    return draw


def report(output: Output[StandardResult], selection: Selection) -> list[Section]:
    sections = [
        Section(
            "Components",
            "Each child's z-score curve is the mean plus a multiple of each component. The first "
            "is usually overall size, and the later ones are ways of crossing centiles.",
            figures=[components_figure(output, selection)],
        ),
        Section(
            "Variance explained",
            "The share of the variation among healthy children's smoothed curves.",
            figures=[variance_figure(output, selection)],
            tables=[components_table(output, selection)],
        ),
        Section("Mean and loadings", tables=[loadings_table(output, selection)]),
    ]
    return sections + rows_not_used(output.result.excluded)


def rows_not_used(excluded: pa.Table) -> list[Section]:
    """How many rows each reason left out, if any did."""
    counts = excluded.group_by(["reason", "message"], use_threads=False).aggregate(
        [("row", "count")]
    )
    table = counts.rename_columns({"row_count": "rows"})
    text = "The table `excluded` lists each of them."
    return [Section("Rows not used", text, tables=[table])] if table.num_rows else []


def _chosen(output: Output[StandardResult], selection: Selection) -> list[StandardComponents]:
    chosen = [one for one in output.result.standards if selection.sex in (None, one.sex)]
    if not chosen or selection.measure not in (None, output.result.measure):
        raise NotFoundError("nothing_selected", "The standard has no such sex and measure.")
    return chosen


def _draw_components(axes: "Axes", standard: StandardComponents) -> None:
    axes.axhline(0, color=style.MUTED, linewidth=0.8)
    for number, effect in enumerate(standard.factor.T[:_MOST_DRAWN]):
        colour, label = style.SERIES_COLOURS[number], str(number + 1)
        axes.plot(standard.ages_years, effect, ".-", color=colour, markersize=4, label=label)
    axes.set(title=_title(standard), xlabel="Age (years)")
    axes.locator_params(axis="x", steps=[1, 2, 5, 10])


def _title(standard: StandardComponents) -> str:
    who = ("girls", "boys")[standard.male]
    return f"{standard.children:,} {who}" if standard.children else who.capitalize()


VIEWS = Views(
    "Growth standard",
    {"loadings": loadings_table, "components": components_table, "excluded": excluded_table},
    {"components": components_figure, "variance": variance_figure},
    report,
)
