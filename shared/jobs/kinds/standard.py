"""The `standard` job: principal components of healthy growth, one sex to a part."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import SEXES, Cohort, Sex
from auxo.shared.cohort.measures import Measure
from auxo.shared.cohort.observations import Observations
from auxo.shared.core.errors import InputError
from auxo.shared.core.options import invalid_option
from auxo.shared.core.reasons import MEASURE_NOT_COVERED
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.references.baseline import Baseline
from auxo.shared.references.table import LmsReference
from auxo.shared.reports.views import Views
from auxo.shared.reports.views.standard import VIEWS
from auxo.shared.standards.building import (
    BuiltStandard,
    SexCohort,
    build,
    from_published,
    too_few,
    uncovered_notices,
)
from auxo.shared.standards.growth_standard import PUBLISHED, GrowthStandard, StandardResult
from auxo.shared.standards.options import StandardOptions
from auxo.shared.standards.standard_scale import ScoredValues, StandardScale, judge_on

_TRIAL_CHILDREN = 200


class StandardKind(Kind[StandardOptions, BuiltStandard, StandardResult]):
    name = "standard"
    summary = "Build a standard of healthy growth patterns, to screen children against"
    options = StandardOptions
    example: ClassVar[Mapping[str, Any]] = {"measure": "height"}
    piece = BuiltStandard
    result = StandardResult
    needs_data = False
    serves_as = "standard"

    def split(self, task: Task[StandardOptions]) -> Sequence[Part]:
        if task.options.published:
            _check_published(task)
        else:
            _check_cohort(task)
        return [Part(sex) for sex in SEXES]

    def run(self, task: Task[StandardOptions], spec: Sex) -> BuiltStandard:
        if not task.options.published:
            return build(_of_sex(task, task.cohort, spec, task.options.clean), task.options)
        standards = (from_published(table) for table in task.options.published if table.sex == spec)
        return BuiltStandard(next(standards, None), _sexless(task), [])

    def combine(
        self, task: Task[StandardOptions], pieces: Sequence[BuiltStandard]
    ) -> Output[StandardResult]:
        tables = [_sexless(task), *(piece.excluded for piece in pieces)]
        excluded = pa.concat_tables(tables).sort_by("row")
        sexes = [piece.standard for piece in pieces if piece.standard]
        if not sexes:
            raise InputError(too_few(None).code, too_few(None).message)
        notices = [notice for piece in pieces for notice in piece.notices]
        notices += uncovered_notices(excluded)
        result = StandardResult(
            measure=task.options.measure,
            standards=[sex.components for sex in sexes],
            excluded=excluded,
            fitted=GrowthStandard(task.prepared(_scale), sexes),
            notices=[PUBLISHED] if task.options.published else notices,
        )
        return Output(result)

    def views(self, options: Mapping[str, Any]) -> Views[StandardResult]:
        return VIEWS

    def columns_used(self, task: Task[StandardOptions]) -> set[str]:
        return {task.options.measure, *filter(None, [task.options.error_column_of(task.cohort)])}


def _scale(task: Task[StandardOptions]) -> StandardScale:
    needed = "an LMS table: a built-in, or an uploaded one such as a chart's lms.csv"
    reference, measure = task.source("reference", LmsReference, needed), task.options.measure
    if not any(reference.curve(measure, sex) for sex in SEXES):
        message = f"The reference has no {Measure.named(measure).wording}."
        raise InputError(MEASURE_NOT_COVERED, message, option="measure")
    return StandardScale(measure, Baseline.of(reference, [measure]), task.options.measurement_error)


def _of_sex(task: Task[StandardOptions], cohort: Cohort, sex: Sex, clean: bool) -> SexCohort:
    scale, error_column = task.prepared(_scale), task.options.error_column_of(task.cohort)
    cohort = cohort.only(cohort.male == SEXES.index(sex))
    if clean:
        cohort = judge_on(scale, cohort, error_column).applied()
    return SexCohort.of(ScoredValues.of(cohort, scale, error_column), sex, scale, task.options)


def _sexless(task: Task[StandardOptions]) -> pa.Table:
    """The rows that belong to neither part."""
    cohort = task.cohort.only(np.isnan(task.cohort.male))
    return Observations.of(cohort, [task.options.measure] if len(task.cohort) else []).excluded()


def _check_published(task: Task[StandardOptions]) -> None:
    options, scale = task.options, task.prepared(_scale)
    tables = [from_published(table).components for table in options.published or []]
    means = [scale.lms(one.male, one.ages_years).value(one.mean) for one in tables]
    if len(task.cohort) or options.ages_years or options.components:
        message = "`published` takes the place of a cohort, `ages_years` and `components`."
    elif len({table.sex for table in tables}) < len(tables):
        message = "`published` has two entries for one sex."
    elif np.isnan(np.concatenate(means)).any():
        message = "The reference does not cover every age, sex and mean in `published`."
    else:
        return
    raise invalid_option(message, "published")


def _check_cohort(task: Task[StandardOptions]) -> None:
    if not len(task.cohort):
        raise InputError("no_data", "A standard needs a cohort, or `published` loadings.")
    task.cohort.require_ids("A standard")
    task.cohort.require_measure(task.options.measure)
    few = task.cohort.of_children(0, _TRIAL_CHILDREN)
    if not task.options.components and _grid_sizes(task, few):
        return  # these show that there are enough, and the rest are left to the workers
    ages = _grid_sizes(task, task.cohort)
    if not ages:
        raise InputError(too_few(None).code, too_few(None).message)
    if (task.options.components or 0) > min(ages):
        message = f"The cohort covers {min(ages)} ages, so it has no more components than that."
        raise invalid_option(message, "components")


def _grid_sizes(task: Task[StandardOptions], cohort: Cohort) -> list[int]:
    """How many ages are covered, before cleaning, for each sex that has enough children."""
    designs = (_of_sex(task, cohort, sex, clean=False).design for sex in SEXES)
    return [len(design.grid_years) for design in designs if design]


KIND = StandardKind()
