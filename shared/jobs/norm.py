"""A norm for any outcome, adjusted for body size or other covariates (MS²)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.jobs.options import about, seed
from auxo.shared.norms.analysis import check_norm, fit_norm
from auxo.shared.norms.result import NormResult
from auxo.shared.norms.sample import FOLDS
from auxo.shared.norms.settings import NormSettings
from auxo.shared.reports.norm import VIEWS
from auxo.shared.reports.views import Views

_NAME = validate.Length(1, 200)


def _names(most: int, default: Sequence[str], description: str) -> fields.List[str]:
    return fields.List(
        fields.String(validate=_NAME),
        load_default=list(default),
        validate=validate.Length(max=most),
        **about(description),
    )


class NormTerms(Schema):
    strata = _names(5, ["sex"], "Columns that split the cohort: each stratum gets its own curves.")
    covariates = _names(12, [], "Columns to adjust for, such as `weight_kg`.")


class NormOptions(NormTerms):
    outcome = fields.String(
        required=True, validate=_NAME, **about("The numeric column to build a norm for.")
    )
    categorical = _names(
        100, [], "Covariates whose numbers are only codes, such as a Tanner stage from 1 to 5."
    )
    compare = fields.List(
        fields.Nested(NormTerms),
        load_default=list,
        validate=validate.Length(max=12),
        **about("Other models, each with `strata` and `covariates`, to set beside this one."),
    )
    smoothing = fields.Float(
        load_default=1.0,
        validate=validate.Range(0, 1e6),
        **about("λ of the smoothing splines, on age in years. More gives straighter curves."),
    )
    centre = fields.Boolean(
        load_default=True,
        **about("Take intercepts at each stratum's mean covariates. The paper takes them at zero."),
    )
    outlier_z = fields.Float(
        load_default=10.0,
        validate=validate.Range(min=3, max=1e12),
        **about("Leave out rows with a value this many robust SDs from the median for its age."),
    )
    builds = fields.List(
        fields.Dict(keys=fields.String()),
        load_default=list,
        validate=validate.Length(max=60),
        **about("Rows of sex, age, strata and covariates to show the expected distribution for."),
    )
    seed = seed()

    @validates_schema
    def _check_names(self, options: Mapping[str, Any], **_: Any) -> None:
        models = [options, *options["compare"]]
        for model in models:
            names = [options["outcome"], *model["strata"], *model["covariates"]]
            for name in (name for name in names if names.count(name) > 1):
                message = f"`{name}` is named twice among a model's outcome, strata and covariates."
                raise ValidationError(message, "covariates" if model is options else "compare")
        for name in options["categorical"]:
            if not any(name in (*model["strata"], *model["covariates"]) for model in models):
                raise ValidationError(f"`{name}` is not a covariate.", "categorical")


class NormKind(Kind[NormResult, NormResult]):
    name = "norm"
    summary = "Build a norm, such as for bone density, that is adjusted for body size."
    options = NormOptions
    example: ClassVar[Mapping[str, Any]] = {
        "outcome": "spine_bmd",
        "covariates": ["weight_kg", "fat_percent", "height_cm"],
    }
    piece = result = NormResult
    serves_as = "reference"

    def split(self, task: Task) -> Sequence[Part]:
        settings = task.settings(NormSettings)
        check_norm(task.cohort, settings, task.limits)
        models = len(settings.models) + bool(settings.covariates)  # with the unadjusted one
        return [Part(fits=models * (1 + FOLDS))]

    def run(self, task: Task, spec: Any) -> NormResult:
        return fit_norm(task.cohort, task.settings(NormSettings))

    def combine(self, task: Task, pieces: Sequence[NormResult]) -> Output[NormResult]:
        return Output(pieces[0])

    def views(self, options: Mapping[str, Any]) -> Views[NormResult]:
        return VIEWS

    def columns_used(self, task: Task) -> set[str]:
        settings = task.settings(NormSettings)
        names = (name for model in settings.models for name in (*model.strata, *model.covariates))
        return {settings.outcome, *names}


KIND = NormKind()
