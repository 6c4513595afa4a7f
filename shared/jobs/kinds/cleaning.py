"""The `cleaning` job: which recorded values to believe, and why not the others."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cleaning import judge
from auxo.shared.cleaning.result import (
    CleaningOptions,
    CleaningResult,
    count_table,
    listed_values,
    verdict_table,
)
from auxo.shared.cohort.listing import copied_columns
from auxo.shared.cohort.measures import MEASURES
from auxo.shared.core.arrays import Ints
from auxo.shared.core.dictionaries import joined
from auxo.shared.core.notices import Notice
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.jobs.ranges import range_parts
from auxo.shared.reports.views import Views
from auxo.shared.reports.views.cleaning import VIEWS, digest
from auxo.shared.tracking import TRACKED

_MEASUREMENTS_PER_PART = 250_000
_NO_IDS = Notice(
    "no_ids", "The rows have no id, so each was judged alone, and only gross errors were found."
)


class CleaningKind(Kind[CleaningOptions, pa.Table, CleaningResult]):
    name = "cleaning"
    summary = "Find copied, mistyped and misplaced values, and say what was probably meant."
    options = CleaningOptions
    example: ClassVar[Mapping[str, Any]] = {}
    piece = pa.Table
    result = CleaningResult
    immediate = True

    def split(self, task: Task[CleaningOptions]) -> Sequence[Part]:
        for name in copied_columns(task.options.keep):
            task.cohort.labels(name)  # refuses a column that is missing
        size = len(task.cohort.measurements.row)
        return range_parts(task.prepared(_units), size / _MEASUREMENTS_PER_PART)

    def run(self, task: Task[CleaningOptions], spec: tuple[int, int]) -> pa.Table:
        unit = task.prepared(_units)
        cohort = task.cohort.only((spec[0] <= unit) & (unit < spec[1]))
        return verdict_table(judge(cohort, None if task.options.group_by is None else unit - 1))

    def combine(
        self, task: Task[CleaningOptions], pieces: Sequence[pa.Table]
    ) -> Output[CleaningResult]:
        measurements, cleaned = listed_values(task.cohort, joined(pieces), task.options)
        result = CleaningResult(
            measurements=measurements, counts=count_table(measurements), notices=_notices(task)
        )
        return Output(result, {"cleaned": cleaned, **digest(measurements)})

    def views(self, options: Mapping[str, Any]) -> Views[CleaningResult]:
        return VIEWS

    def columns_used(self, task: Task[CleaningOptions]) -> set[str]:
        named = filter(None, (*task.options.keep, task.options.group_by))
        return {*MEASURES, *task.cohort.parents, "date", "source_id", *named}


def _units(task: Task[CleaningOptions]) -> Ints:
    """What no part may cut: each row's child, or its group counted from 1, with 0 for none."""
    if task.options.group_by is None:
        return task.cohort.child
    groups = pc.dictionary_encode(task.cohort.labels(task.options.group_by))
    return np.asarray(groups.indices.fill_null(-1), np.int64) + 1


def _notices(task: Task[CleaningOptions]) -> list[Notice]:
    cohort = task.cohort
    notices = [_NO_IDS] if cohort.ids.null_count == len(cohort) > 1 else []
    if others := [m.wording for m in cohort.measures.values() if m.name not in TRACKED]:
        message = f"Values of {' and '.join(others)} were checked only for exact copies and for "
        notices.append(Notice("measure_not_tracked", message + "sizes that no body has."))
    return notices


KIND = CleaningKind()
