"""The `assessments` job: is each child growing well?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.assessment.adult_height import PARENT_COLUMNS
from auxo.shared.assessment.assess import AssessedChildren, assess_children
from auxo.shared.assessment.assessment_result import AssessmentOptions, AssessmentResult
from auxo.shared.assessment.child_charts import CURVE_KEYS, ChildChart, ChildCharts
from auxo.shared.cohort.cohort import Cohort
from auxo.shared.cohort.listing import copied_columns
from auxo.shared.core.arrays import Bools, Ints
from auxo.shared.core.dictionaries import joined
from auxo.shared.core.errors import InputError
from auxo.shared.core.reasons import MISSING_MEASURE
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.jobs.ranges import range_parts
from auxo.shared.references.reference import GrowthReference
from auxo.shared.reports.views import Views
from auxo.shared.reports.views.assessments import VIEWS
from auxo.shared.standards.set_aside import by_urgency
from auxo.shared.tracking import TRACKED, healthy_tracking

_VALUES_PER_PART = 150_000
_SOLE_ID = "1"


@dataclass(frozen=True)
class _Selection:
    """By the cohort's number for each child."""

    charts: ChildCharts
    due: Bools  # seen on or after `since`
    not_due: int


class AssessmentsKind(Kind[AssessmentOptions, AssessedChildren, AssessmentResult]):
    name = "assessments"
    summary = "Say whether each child is growing well, with no cohort to train on"
    options = AssessmentOptions
    example: ClassVar[Mapping[str, Any]] = {"reference": "uk-who"}
    piece = AssessedChildren
    result = AssessmentResult
    immediate = True

    def reference_column(self, options: AssessmentOptions) -> str | None:
        return options.reference_by

    def split(self, task: Task[AssessmentOptions]) -> Sequence[Part]:
        cohort = task.prepared(_with_ids)
        if not set(TRACKED) & set(cohort.measures):
            message = "An assessment needs a height, weight, BMI or head circumference."
            raise InputError(MISSING_MEASURE, message)
        for name in copied_columns(task.options.keep):
            cohort.labels(name)  # refuses a column that is missing
        task.prepared(_selection)
        return range_parts(cohort.child, len(cohort.measurements.row) / _VALUES_PER_PART)

    def run(self, task: Task[AssessmentOptions], spec: tuple[int, int]) -> AssessedChildren:
        selection, cohort = task.prepared(_selection), task.prepared(_with_ids)
        child = cohort.child
        rows = selection.due[child] & (child >= spec[0]) & (child < spec[1])
        charts = selection.charts.of_only(child[rows])
        return assess_children(cohort, charts, task.options, healthy_tracking(), rows)

    def combine(
        self, task: Task[AssessmentOptions], pieces: Sequence[AssessedChildren]
    ) -> Output[AssessmentResult]:
        result = AssessmentResult(
            alpha=task.options.alpha,
            since=task.options.since,
            adults=sum(piece.adults for piece in pieces),
            not_seen_since=task.prepared(_selection).not_due,
            children=by_urgency(pa.concat_tables(piece.children for piece in pieces)),
            excluded=pa.concat_tables(piece.excluded for piece in pieces).sort_by("row"),
            notices=list(dict.fromkeys(notice for piece in pieces for notice in piece.notices)),
        )
        curves = pa.concat_tables(piece.curves for piece in pieces)
        keys = zip(*(curves[name].to_pylist() for name in CURVE_KEYS), strict=True)
        once = {key: at for at, key in enumerate(keys)}
        tables = {
            "measurements": joined(piece.measurements for piece in pieces),
            "curves": curves.take(np.array(list(once.values()), np.int64)),
        }
        return Output(result, tables)

    def views(self, options: Mapping[str, Any]) -> Views[AssessmentResult]:
        return VIEWS

    def columns_used(self, task: Task[AssessmentOptions]) -> set[str]:
        options = task.options
        named = (*options.keep, options.reference_by, options.group_by, options.subgroup_by)
        return {*TRACKED, *PARENT_COLUMNS, "date", "source_id", *filter(None, named)}


def _with_ids(task: Task[AssessmentOptions]) -> Cohort:
    """Data without ids is one child's if it has one row, or one sex and date of birth."""
    cohort = task.cohort
    if cohort.ids.null_count == len(cohort) and (len(cohort) == 1 or _born_once(cohort)):
        ids = pa.repeat(_SOLE_ID, len(cohort))
        return replace(cohort, ids=ids, child=np.zeros_like(cohort.child))
    cohort.require_ids("An assessment")
    return cohort


def _born_once(cohort: Cohort) -> bool:
    return cohort.has_column("birth_date") and all(
        len(cohort.labels(name).drop_null().unique()) == 1 for name in ("birth_date", "sex")
    )


def _selection(task: Task[AssessmentOptions]) -> _Selection:
    cohort, since = task.prepared(_with_ids), task.options.since
    due = np.ones(cohort.child.max() + 1, bool)
    if since is not None:
        if "date" not in cohort.others.schema.names:
            message = "`since` needs the date of each visit, and the data has only ages."
            raise InputError("missing_column", message, column="date", option="since")
        old = np.asarray(pc.less(cohort.labels("date"), since).fill_null(False))
        measured = cohort.measurements.row[cohort.places_in(TRACKED) >= 0]
        due[cohort.child[np.asarray(cohort.ids.is_valid())]] = False
        due[cohort.child[measured[~old[measured]]]] = True
    return _Selection(_charts(task), due, int(np.count_nonzero(~due)))


def _charts(task: Task[AssessmentOptions]) -> ChildCharts:
    cohort, options = task.prepared(_with_ids), task.options
    if not isinstance(task.sources["reference"], GrowthReference):
        message = "`reference` must have centile curves, which a norm does not."
        raise InputError("wrong_source", message, option="reference")
    columns = (options.reference_by, options.group_by, options.subgroup_by)
    texts, numbers = zip(*(_latest_cells(cohort, column) for column in columns), strict=True)
    shape = tuple(map(len, texts))
    kinds, of_child = np.unique(np.ravel_multi_index(numbers, shape), return_inverse=True)
    charts = [
        _chart(task, *(each[at] for each, at in zip(texts, places, strict=True)))
        for places in zip(*np.unravel_index(kinds, shape), strict=True)
    ]
    references = {chart.name: chart.reference for chart in charts if chart.reference}
    if not references:
        message = f"The column `{options.reference_by}` names no growth reference that exists."
        raise InputError("unknown_source", message, column=options.reference_by)
    if options.reference_by is None:
        options.refuse_unusable(references[options.reference])
    options.require_group(references.values())
    return ChildCharts(charts, of_child)


def _chart(
    task: Task[AssessmentOptions], cell: str | None, group: str | None, subgroup: str | None
) -> ChildChart:
    """A reference that has no groups ignores the child's, and one with a sole group needs none."""
    options, default = task.options, (task.options.reference, task.sources["reference"])
    name, reference = default if cell is None else task.reference_in_cell(cell) or (cell, None)
    if not isinstance(reference, GrowthReference):
        return ChildChart(name, None, None)
    groups = reference.groups()
    known, group = [one for one in groups if one is not None], group or options.group
    if len(known) == 1 and options.group_by is None:
        group = group or known[0]
    subgroup = subgroup or options.subgroup
    return ChildChart(name, reference, group if known else None, subgroup if groups else None)


def _latest_cells(cohort: Cohort, column: str | None) -> tuple[list[str | None], Ints]:
    """A column's distinct texts after None, and each child's: that of its latest filled row."""
    of_child = np.zeros(cohort.child.max() + 1, np.int64)
    if column is None:
        return [None], of_child
    cells = cohort.labels(column)
    texts = cells.drop_null().unique().sort()
    number = pc.index_in(cells, texts).fill_null(-1).to_numpy() + 1
    rows = np.flatnonzero(number)
    rows = rows[
        np.lexsort((number[rows], np.nan_to_num(cohort.age_years[rows]), cohort.child[rows]))
    ]
    last = rows[np.diff(cohort.child[rows], append=-1) != 0]
    of_child[cohort.child[last]] = number[last]
    return [None, *texts.to_pylist()], of_child


KIND = AssessmentsKind()
