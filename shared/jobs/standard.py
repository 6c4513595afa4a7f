"""The `standard` job: principal components of healthy growth, one sex to a part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from auxo.shared.cohort.cohort import SEXES, Cohort, Measure, Sex
from auxo.shared.core import codec
from auxo.shared.core.errors import InputError
from auxo.shared.core.notices import Notice
from auxo.shared.core.results import Excluded, Output
from auxo.shared.jobs import options
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.jobs.options import Named, about
from auxo.shared.references.baseline import Baseline
from auxo.shared.references.table import LmsReference
from auxo.shared.reports.standard import VIEWS
from auxo.shared.reports.views import Views
from auxo.shared.standards.build import SexCohort, StandardSettings, build
from auxo.shared.standards.caveats import PUBLISHED, cohort_caveats, too_few
from auxo.shared.standards.published import PublishedLoadings
from auxo.shared.standards.readings import ERROR_RANGE, Readings
from auxo.shared.standards.scale import StandardScale
from auxo.shared.standards.standard import GrowthStandard, SexStandard, StandardResult

_MOST_AGES = 60
_ERROR_COLUMN = "measurement_error"


def _numbers(low: float, high: float, fewest: int = 2, **kwargs: Any) -> fields.List[float]:
    checks = [validate.Length(fewest, _MOST_AGES), *kwargs.pop("validate", [])]
    return fields.List(fields.Float(validate=validate.Range(low, high)), validate=checks, **kwargs)


def _rising(ages: list[float]) -> None:
    if any(later - earlier < 0.001 for earlier, later in pairwise(ages)):
        raise ValidationError("Must rise, by at least 0.001 years a step.")


def _ages(description: str, **kwargs: Any) -> fields.List[float]:
    return _numbers(-0.5, 120, validate=[_rising], **about(description), **kwargs)


class PublishedLoadingsSchema(Schema):
    """One sex's components, as a paper's table gives them."""

    sex = fields.String(required=True, validate=validate.OneOf(SEXES), **about("Whose they are."))
    ages_years = _ages("The ages of the loadings.", required=True)
    loadings = fields.List(
        _numbers(-10, 10),
        required=True,
        validate=validate.Length(1, _MOST_AGES),
        **about("For each component, its loading at each age."),
    )
    sd = _numbers(1e-6, 100, 1, required=True, **about("The SD of each component's coefficient."))
    mean = _numbers(-10, 10, load_default=None, **about("The mean z at each age; zero if absent."))

    @validates_schema
    def _check_shapes(self, table: dict[str, Any], **_: Any) -> None:
        ages = len(table["ages_years"])
        if any(len(row) != ages or not any(row) for row in table["loadings"]):
            raise ValidationError("Each needs one number per age, not all zero.", "loadings")
        if len(table["sd"]) != len(table["loadings"]):
            raise ValidationError("Needs one number per component.", "sd")
        if table["mean"] is not None and len(table["mean"]) != ages:
            raise ValidationError("Needs one number per age.", "mean")


class ErrorOptions(Schema):
    measurement_error = fields.Float(
        load_default=None,
        validate=validate.Range(*ERROR_RANGE),
        **about(
            "The SD of one measurement, in cm, kg or kg/m². A screening takes its standard's. "
            "Else: height 0.5 cm, BMI 3%, weight 2%, head circumference 0.3 cm."
        ),
    )
    error_column = options.column(
        f"The column with each measurement's own error; `{_ERROR_COLUMN}`, if there is one."
    )


class StandardOptions(ErrorOptions):
    measure = options.measure()
    reference = Named("reference", "The LMS reference that gives z-scores.", load_default="uk-who")
    ages_years = _ages("The ages of the components; by default, as covered.", load_default=None)
    components = fields.Integer(
        load_default=None,
        validate=validate.Range(1, _MOST_AGES),
        **about("How many to keep; by default, enough to leave only the measurement error."),
    )
    bandwidth_years = fields.Float(
        load_default=1.5,
        validate=validate.Range(0, 10),
        **about("Of the kernel that smooths each curve, as in R's ksmooth. 0 does not smooth."),
    )
    published = fields.List(
        fields.Nested(PublishedLoadingsSchema),
        load_default=None,
        validate=validate.Length(1, len(SEXES)),
        **about("Published loadings, one entry per sex, in place of a cohort."),
    )
    seed = options.seed()


@dataclass(frozen=True)
class StandardPiece:
    standard: SexStandard | None
    excluded: Excluded
    notices: list[Notice]


class StandardKind(Kind[StandardPiece, StandardResult]):
    name = "standard"
    summary = "Build a standard of healthy growth patterns, to screen children against"
    options = StandardOptions
    example: ClassVar[Mapping[str, Any]] = {"measure": "height"}
    piece = StandardPiece
    result = StandardResult
    needs_data = False
    serves_as = "standard"

    def split(self, task: Task) -> Sequence[Part]:
        if task.options["published"]:
            _check_published(task)
        else:
            _check_cohort(task)
        return [Part(sex) for sex in SEXES]

    def run(self, task: Task, spec: Sex) -> StandardPiece:
        readings, settings = _readings(task, spec), task.settings(StandardSettings)
        standard, notices = None, []
        if task.options["published"]:
            standard = next((one.standard() for one in _published(task) if one.sex == spec), None)
        elif cohort := SexCohort.of(readings, spec, _scale(task), settings):
            standard, readings = build(cohort, settings)
            notices = cohort_caveats(standard, readings, settings)
        elif len(readings):
            readings = readings.refuse(readings.reasons.ok, too_few(spec))
            notices = [too_few(spec)]
        return StandardPiece(
            standard, task.cohort.excluded(readings.row, readings.reasons), notices
        )

    def combine(self, task: Task, pieces: Sequence[StandardPiece]) -> Output[StandardResult]:
        cohort, sexless = task.cohort, np.flatnonzero(np.isnan(task.cohort.male))
        excluded = [cohort.excluded(sexless, cohort.reasons.take(sexless))]
        excluded += [piece.excluded for piece in pieces]
        sexes = [piece.standard for piece in pieces if piece.standard]
        notices = [notice for piece in pieces for notice in piece.notices]
        result = StandardResult(
            measure=task.options["measure"],
            standards=[sex.components for sex in sexes],
            excluded=pa.concat_tables(excluded).sort_by("row"),
            fitted=GrowthStandard(_scale(task), sexes),
            notices=[PUBLISHED] if task.options["published"] else notices,
        )
        return Output(result)

    def views(self, options: Mapping[str, Any]) -> Views[StandardResult]:
        return VIEWS

    def columns_used(self, task: Task) -> set[str]:
        return {task.options["measure"], *filter(None, [error_column(task)])}


def error_column(task: Task) -> str | None:
    default = _ERROR_COLUMN if _ERROR_COLUMN in task.cohort.others.column_names else None
    column: str | None = task.options["error_column"] or default
    return column


def require_measure(cohort: Cohort, measure: Measure) -> None:
    if measure not in cohort.measures:
        raise InputError("missing_column", f"The data has no {measure}.", column=measure)


def _scale(task: Task) -> StandardScale:
    needed = "an LMS table: a built-in, or an uploaded one such as a chart's lms.csv"
    reference, measure = task.source("reference", LmsReference, needed), task.options["measure"]
    if not any(reference.curve(measure, sex) for sex in SEXES):
        raise InputError(
            "measure_not_covered", f"The reference has no {measure}.", option="measure"
        )
    return StandardScale(
        measure, Baseline.of(reference, [measure]), task.options["measurement_error"]
    )


def _readings(task: Task, sex: Sex) -> Readings:
    """Of every child with a row of that sex, so that a child with rows of both shows."""
    cohort, male = task.cohort, SEXES.index(sex)
    rows = np.flatnonzero(np.isin(cohort.child, cohort.child[cohort.male == male]))
    readings = Readings.of(cohort, rows, _scale(task), error_column(task))
    return readings.take(readings.male == male)


def _published(task: Task) -> list[PublishedLoadings]:
    return codec.convert(task.options["published"], list[PublishedLoadings])


def _check_published(task: Task) -> None:
    tables, scale = _published(task), _scale(task)
    if len(task.cohort) or task.options["ages_years"] or task.options["components"]:
        message = "`published` takes the place of a cohort, `ages_years` and `components`."
    elif len({table.sex for table in tables}) < len(tables):
        message = "`published` has two entries for one sex."
    elif not all(one.has_values(scale) for one in tables):
        message = "The reference does not cover every age, sex and mean in `published`."
    else:
        return
    raise InputError("invalid_option", message, option="published")


def _check_cohort(task: Task) -> None:
    if not len(task.cohort):
        raise InputError("no_data", "A standard needs a cohort, or `published` loadings.")
    task.cohort.require_ids("A standard")
    require_measure(task.cohort, task.options["measure"])
    settings = task.settings(StandardSettings)
    cohorts = [SexCohort.of(_readings(task, sex), sex, _scale(task), settings) for sex in SEXES]
    ages = [len(cohort.visits.grid_years) for cohort in cohorts if cohort]
    if not ages:
        raise InputError(too_few(None).code, too_few(None).message)
    if (settings.components or 0) > min(ages):
        message = f"The cohort covers {min(ages)} ages, so it has no more components than that."
        raise InputError("invalid_option", message, option="components")


KIND = StandardKind()
