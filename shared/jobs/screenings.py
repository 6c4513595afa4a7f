"""The `screenings` job: each child's whole growth pattern against a standard."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, get_args

import numpy as np
import pyarrow as pa
from marshmallow import fields, validate

from auxo.shared.core.errors import InputError
from auxo.shared.core.results import Excluded, Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.jobs.options import Named, about, choice
from auxo.shared.jobs.standard_options import ErrorOptions, error_column
from auxo.shared.reports.screenings import VIEWS
from auxo.shared.reports.views import Views
from auxo.shared.standards.caveats import outside_caveats, screening_caveats
from auxo.shared.standards.readings import Readings, require_measure
from auxo.shared.standards.screen import ScreeningSettings
from auxo.shared.standards.screening import ScreeningResult, Test
from auxo.shared.standards.standard import GrowthStandard
from auxo.shared.standards.tabulate import centile_table, screen_children

_CHILDREN_PER_PART = 10_000
_MOST_PARTS = 32  # each part reads the whole dataset, so more would make the job quadratic


class ScreeningOptions(ErrorOptions):
    standard = Named("standard", "The standard to screen against.", required=True)
    test = choice(
        get_args(Test),
        "calibrated",
        "`calibrated` compares with healthy children seen at the same ages; `fdr` is the paper's.",
    )
    alpha = fields.Float(
        load_default=0.05,
        validate=validate.Range(1e-6, 0.5),
        **about("The share of healthy children that may be called unusual."),
    )


@dataclass(frozen=True)
class ScreeningPiece:
    children: pa.Table
    excluded: Excluded


class ScreeningsKind(Kind[ScreeningPiece, ScreeningResult]):
    name = "screenings"
    summary = "Find the children whose whole growth pattern is unusual, and say how"
    options = ScreeningOptions
    example: ClassVar[Mapping[str, Any]] = {"standard": "ID_OF_A_STANDARD_JOB"}
    piece = ScreeningPiece
    result = ScreeningResult
    immediate = True

    def split(self, task: Task) -> Sequence[Part]:
        standard = _standard(task)
        task.cohort.require_ids("A screening")
        require_measure(task.cohort, standard.scale.measure)
        if column := error_column(task):
            task.cohort.labels(column)
        if task.options["test"] == "calibrated" and not standard.sexes[0].calibration:
            message = "Published loadings have no children to compare with: set `test` to `fdr`."
            raise InputError("needs_cohort", message, option="test")
        children = int(task.cohort.child.max()) + 1
        parts = min(math.ceil(children / _CHILDREN_PER_PART), _MOST_PARTS)
        edges = [children * part // parts for part in range(parts + 1)]
        return [Part(ends, fits=0) for ends in pairwise(edges)]

    def run(self, task: Task, spec: tuple[int, int]) -> ScreeningPiece:
        cohort, standard = task.cohort, _standard(task)
        rows = np.flatnonzero((spec[0] <= cohort.child) & (cohort.child < spec[1]))
        readings = Readings.of(cohort, rows, standard.scale, error_column(task))
        settings = task.settings(ScreeningSettings)
        return ScreeningPiece(*screen_children(cohort, readings, standard, settings))

    def combine(self, task: Task, pieces: Sequence[ScreeningPiece]) -> Output[ScreeningResult]:
        standard, settings = _standard(task), task.settings(ScreeningSettings)
        excluded = pa.concat_tables(piece.excluded for piece in pieces).sort_by("row")
        result = ScreeningResult(
            measure=standard.scale.measure,
            test=settings.test,
            alpha=settings.alpha,
            children=pa.concat_tables(piece.children for piece in pieces),
            excluded=excluded,
            notices=screening_caveats(standard.sexes, settings) + outside_caveats(excluded),
        )
        return Output(result, {"centiles": centile_table(standard)})

    def views(self, options: Mapping[str, Any]) -> Views[ScreeningResult]:
        return VIEWS

    def columns_used(self, task: Task) -> set[str]:
        return {_standard(task).scale.measure, *filter(None, [error_column(task)])}


def _standard(task: Task) -> GrowthStandard:
    """With the request's measurement error, if it has one."""
    standard = task.source("standard", GrowthStandard, "a standard")
    error = task.options["measurement_error"] or standard.scale.measurement_error
    return replace(standard, scale=replace(standard.scale, measurement_error=error))


KIND = ScreeningsKind()
