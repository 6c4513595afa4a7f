"""The request fields of a standard, and those that a screening shares with it."""

from itertools import pairwise
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from auxo.shared.cohort.cohort import SEXES
from auxo.shared.jobs import options
from auxo.shared.jobs.kind import Task
from auxo.shared.jobs.options import Named, about
from auxo.shared.standards.readings import ERROR_RANGE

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
        if any(len(row) != ages or max(map(abs, row)) < 1e-6 for row in table["loadings"]):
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


def error_column(task: Task) -> str | None:
    default = _ERROR_COLUMN if _ERROR_COLUMN in task.cohort.others.column_names else None
    column: str | None = task.options["error_column"] or default
    return column
