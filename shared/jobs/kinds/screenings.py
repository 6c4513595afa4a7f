"""The `screenings` job: each child's whole growth pattern against a standard."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import pyarrow as pa

from auxo.shared.cohort.measures import Measure
from auxo.shared.core.errors import InputError
from auxo.shared.core.reasons import MEASURE_NOT_COVERED
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Abridgement, Kind, Part, Task
from auxo.shared.jobs.ranges import range_parts
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.reports.views import Views
from auxo.shared.reports.views.screenings import VIEWS
from auxo.shared.standards import child_curves
from auxo.shared.standards.building import uncovered_notices
from auxo.shared.standards.growth_standard import GrowthStandard
from auxo.shared.standards.healthy import healthy_standard
from auxo.shared.standards.options import HEALTHY, ScreeningOptions
from auxo.shared.standards.screening import ScreenedChildren, Screening, centile_table
from auxo.shared.standards.screening_result import ScreeningResult
from auxo.shared.tracking import TRACKED

_CHILDREN_PER_PART = 10_000


class ScreeningsKind(Kind[ScreeningOptions, ScreenedChildren, ScreeningResult]):
    name = "screenings"
    summary = "Find the children whose whole growth pattern is unusual, and say how"
    options = ScreeningOptions
    example: ClassVar[Mapping[str, Any]] = {"standard": HEALTHY, "measure": "height"}
    piece = ScreenedChildren
    result = ScreeningResult
    immediate = True
    abridgement = Abridgement("children", child_curves.shortened, child_curves.restored)

    def split(self, task: Task[ScreeningOptions]) -> Sequence[Part]:
        cohort, options, standard = task.cohort, task.options, task.prepared(_standard)
        cohort.require_ids("A screening")
        cohort.require_measure(standard.scale.measure)
        if column := options.error_column_of(cohort):
            cohort.labels(column)  # refuses a column that is missing
        published = options.standard != HEALTHY and not standard.sexes[0].calibration
        if published and options.test == "calibrated":
            message = "Published loadings have no children to compare with: set `test` to `fdr`."
            raise InputError("needs_cohort", message, option="test")
        return range_parts(cohort.child, (cohort.child.max() + 1) / _CHILDREN_PER_PART)

    def run(self, task: Task[ScreeningOptions], spec: tuple[int, int]) -> ScreenedChildren:
        screening = Screening(task.prepared(_standard), task.options)
        return screening.screen(task.cohort.of_children(*spec))

    def combine(
        self, task: Task[ScreeningOptions], pieces: Sequence[ScreenedChildren]
    ) -> Output[ScreeningResult]:
        standard, options = task.prepared(_standard), task.options
        convergence = Convergence.of_all(piece.convergence for piece in pieces)
        excluded = pa.concat_tables(piece.excluded for piece in pieces).sort_by("row")
        notices = Screening(standard, options).notices + uncovered_notices(excluded)
        result = ScreeningResult(
            measure=standard.scale.measure,
            test=options.test,
            alpha=options.alpha,
            children=pa.concat_tables(piece.children for piece in pieces),
            excluded=excluded,
            convergence=convergence,
            notices=notices + convergence.notices,
        )
        grids = child_curves.grid_table(standard)
        return Output(result, {"centiles": centile_table(standard), child_curves.GRIDS: grids})

    def views(self, options: Mapping[str, Any]) -> Views[ScreeningResult]:
        return VIEWS

    def columns_used(self, task: Task[ScreeningOptions]) -> set[str]:
        return {
            task.prepared(_standard).scale.measure,
            *filter(None, [task.options.error_column_of(task.cohort)]),
        }


def _standard(task: Task[ScreeningOptions]) -> GrowthStandard:
    """With the request's measurement error, if it has one."""
    measure = task.options.measure
    if task.options.standard != HEALTHY:
        standard = task.source("standard", GrowthStandard, "a standard")
    elif measure in (None, *TRACKED):
        standard = healthy_standard(measure or "height")
    else:
        message = "The built-in standard has height, weight, BMI and head circumference."
        raise InputError(MEASURE_NOT_COVERED, message, option="measure")
    if measure not in (None, standard.scale.measure):
        message = f"This standard is of {Measure.named(standard.scale.measure).wording} alone."
        raise InputError(MEASURE_NOT_COVERED, message, option="measure")
    error = task.options.measurement_error or standard.scale.measurement_error
    return replace(standard, scale=replace(standard.scale, measurement_error=error))


KIND = ScreeningsKind()
