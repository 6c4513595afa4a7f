"""A comparison's tables and report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

import pyarrow as pa

from auxo.shared.cohort.measures import Measure
from auxo.shared.comparison.results import (
    ComparisonResult,
    ErrorSummary,
    ModelFailure,
    ModelRank,
    SubgroupError,
)
from auxo.shared.core.results import Output
from auxo.shared.reports.drawing import style
from auxo.shared.reports.rows import (
    TableView,
    columns,
    excluded_beside,
    excluded_section,
    selected,
    stored,
)
from auxo.shared.reports.views import Section, Selection, Views
from auxo.shared.reports.views.comparison_figures import (
    age_figure,
    case_title,
    children_figure,
    errors_figure,
    sensitivity_figure,
    subgroups_figure,
)
from auxo.shared.reports.views.model import MODEL_TITLES

_ROWS = {
    "summary": ErrorSummary,
    "ranking": ModelRank,
    "subgroups": SubgroupError,
    "failures": ModelFailure,
}
_METRIC_WORDS = {"mse": "squared error", "nmse": "relative error", "wmse": "weighted error"}
_FAIR_COVERAGE = 0.9  # of a 95% interval
_measurements = stored("measurements")
_excluded = excluded_beside(_measurements)


def report(output: Output[ComparisonResult], selection: Selection) -> list[Section]:
    result = output.result
    excluded = excluded_section(_excluded(output, selection), selection)
    titles = _titles(result)
    used = {"Measure": Measure.named(result.measure).wording, "Models": ", ".join(titles.values())}
    opening = Section.answer(_answer(result.ranking, titles), used=used)
    if selection.id is not None:
        errors = stored("errors")(output, selection).drop_columns(["id", "sex"])
        figures = [children_figure(output, selection)]
        return [
            opening,
            Section(style.child_name(selection.id), figures=figures, tables=[errors]),
            *excluded,
        ]
    failures = _listed("failures")(output, selection)
    return [
        opening,
        *(_findings(output, selection) if result.summary else []),
        *([Section("Fits that failed", tables=[failures])] if result.failures else []),
        *excluded,
    ]


def _answer(ranking: Sequence[ModelRank], titles: Mapping[str, str]) -> str:
    """Which model predicts best, and whether its lead is real."""
    cases = _by_scenario(ranking)
    if not cases:
        return "No model could be ranked, because the fits failed or no child had an error to rank."
    (best, wins), *others = Counter(rows[0].model for rows in cases).most_common()
    if all(len(rows) == 1 for rows in cases):
        return f"Only {best} has results, so there is no other model to set it against."
    real = sum(rows[0].lead_is_real for rows in cases if rows[0].model == best)
    if others and others[0][1] == wins:
        leaders = ", ".join(f"{model} in {count}" for model, count in [(best, wins), *others])
        sure = sum(rows[0].lead_is_real for rows in cases)
        return (
            f"No one model predicts best. Of {len(cases)} scenarios, the least error is that of "
            f"{leaders}. The lead is too large to be chance in {sure or 'none'} of them."
        )
    share = f"{wins} of the" if others else "all"
    where = f" in {share} {len(cases)} scenarios" * (len(cases) > 1)
    model = f"The {titles.get(best, best)}"
    if not real:
        return f"{model} has the least error{where}, but its lead could be chance."
    lead = "Its" if wins == 1 else f"In {'each' if real == wins else real} of them its"
    return f"{model} predicts best{where}. {lead} lead is too large to be chance."


def _titles(result: ComparisonResult) -> dict[str, str]:
    """Each model's type spelt out, with the name that the tables and figures give it."""
    asked = result.provenance.options["models"] if result.provenance else []
    return {m["name"]: f"{MODEL_TITLES.get(m['type'], m['type'])} ({m['name']})" for m in asked}


def _by_scenario(ranking: Sequence[ModelRank]) -> list[list[ModelRank]]:
    """Each scenario and fraction's rows, best first."""
    return [list(rows) for _, rows in groupby(ranking, lambda row: (row.scenario, row.fraction))]


def _findings(output: Output[ComparisonResult], selection: Selection) -> list[Section]:
    result = output.result
    pooled = " The tables, and figures that do not name a sex, count both."
    by_fraction = Section(
        "Does the share held out matter?",
        "The median of the mean squared error and its quartiles, for each fraction held out.",
        figures=[sensitivity_figure(output, selection)],
    )
    return [
        Section(
            "Which model predicts best?",
            f"From {result.n:,} measurements of {result.children:,} children. Models are ranked "
            "by the median of the children's errors. Forward predicts a child's last visits, "
            "backward its first, in range some between, and new individual those of a child who "
            "was left out of the fit. A lead is real if its 95% interval, from a "
            "paired bootstrap over children, is above zero." + pooled * bool(selection.sex),
            tables=[_verdicts(result.ranking)],
        ),
        Section(
            "Error by model and scenario",
            "MSE is the mean squared error. Normalised (nMSE), it is relative to the value "
            "measured. Weighted (wMSE), slow growers count for more, unless weights were given.",
            figures=[errors_figure(output, selection)],
            tables=[_standings(result.ranking)],
        ),
        Section(
            "At which ages?",
            "The mean squared error within each range of ages (aMSE).",
            figures=[age_figure(output, selection)],
        ),
        Section(
            "For which children?",
            "By sex, and by quartile of growth velocity from the slowest (Q1) to the fastest.",
            figures=[subgroups_figure(output, selection)],
        ),
        *([by_fraction] if len({row.fraction for row in result.summary} - {None}) > 1 else []),
        Section(
            "Sample children",
            "In each scenario, the child with the middle error. Beside each, how far the "
            "predictions and their 95% intervals lie from the held-out measurements.",
            figures=[children_figure(output, selection)],
        ),
    ]


def _verdicts(ranking: Sequence[ModelRank]) -> pa.Table:
    rows = []
    for best, *others in _by_scenario(ranking):
        close = ", ".join(row.model for row in others if not row.lead_is_real)
        narrow = [row.model for row in (best, *others) if row.coverage < _FAIR_COVERAGE]
        rows.append(
            {
                "Scenario": case_title(best.scenario, best.fraction),
                "Best": best.model,
                f"Median {_METRIC_WORDS[best.metric]}": best.median,
                "Clearly better than": ", ".join(x.model for x in others if x.lead_is_real)
                or "none",
                "Too close to call": close or "none",
                "Held-out values inside its 95% intervals": f"{best.coverage:.0%}",
                f"Intervals too narrow (under {_FAIR_COVERAGE:.0%} inside)": ", ".join(narrow)
                or "none",
                "Children": best.children,
            }
        )
    return pa.Table.from_pylist(rows)


def _standings(ranking: Sequence[ModelRank]) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {
                "Scenario": case_title(row.scenario, row.fraction),
                "Place": row.rank,
                "Model": row.model,
                f"Median {_METRIC_WORDS[row.metric]}": row.median,
                "Behind the best by (95% interval)": (
                    f"{row.behind:.3g} ({row.behind_lower:.3g} to {row.behind_upper:.3g})"
                    * (row.rank > 1)
                ),
                "How often best, with the children redrawn": f"{row.share_first:.0%}",
                "Held-out values inside its 95% intervals": f"{row.coverage:.0%}",
            }
            for row in ranking
        ]
    )


def _listed(name: str) -> TableView:
    def table(output: Output[ComparisonResult], selection: Selection) -> pa.Table:
        _measurements(output, selection)
        return selected(pa.table(columns(getattr(output.result, name), _ROWS[name])), selection)

    return table


VIEWS = Views(
    "Growth model comparison",
    {
        **{name: _listed(name) for name in _ROWS},
        "predictions": stored("predictions"),
        "errors": stored("errors"),
        "excluded": _excluded,
    },
    {
        "errors": errors_figure,
        "age_strata": age_figure,
        "subgroups": subgroups_figure,
        "sensitivity": sensitivity_figure,
        "children": children_figure,
    },
    report,
)
