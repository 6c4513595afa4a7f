"""The `comparison` job: growth models, ranked by their error on held-out measurements."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from marshmallow import Schema, ValidationError, fields, post_load, validate

from auxo.shared.comparison.compare import gather
from auxo.shared.comparison.groups import column_weights
from auxo.shared.comparison.holdouts import SCENARIOS
from auxo.shared.comparison.results import ComparisonResult
from auxo.shared.comparison.trials import Design, Outcome, Trial, run_trial
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.jobs.model_field import ModelField
from auxo.shared.jobs.options import about, choice, column, measure, seed
from auxo.shared.models.registry import MODELS
from auxo.shared.models.spec import ModelSpec
from auxo.shared.numerics.runs import Runs
from auxo.shared.reports.comparison import VIEWS
from auxo.shared.reports.views import Views

# Work is counted in rows fitted by `lme`, of which 1,000 take 2 or 3 ms.
_WORK_PER_FIT = 2_500  # beside its rows
_LEAST_WORK, _MOST_WORK = 12_000, 1_000_000  # in a part
_USUAL_PARTS = 64


def _distinct(values: Sequence[Any]) -> None:
    if len(set(values)) < len(values):
        raise ValidationError("Each may be given only once.")


def _named_apart(models: Sequence[Mapping[str, Any]]) -> None:
    if len({model["name"] for model in models}) < len(models):
        raise ValidationError("Give each model a `name` of its own.")


def _rising(months: Sequence[float]) -> None:
    if (np.diff(months) <= 0).any():
        raise ValidationError("Each age must be above the one before.")


def _months(least: int, most: int, description: str) -> fields.List[float]:
    return fields.List(
        fields.Float(validate=validate.Range(0, 1500)),
        load_default=None,
        validate=[validate.Length(least, most), _rising],
        **about(description),
    )


class ComparisonOptions(Schema):
    measure = measure()
    models = fields.List(
        ModelField("A model's type, or `{type, name, ...options}`."),
        load_default=[ModelSpec.parse(name).as_request() for name in MODELS],
        validate=[validate.Length(1, 20), _named_apart],
        **about("The models to compare."),
    )
    scenarios = fields.List(
        fields.String(validate=validate.OneOf(list(SCENARIOS))),
        load_default=None,
        validate=_distinct,
        **about("Which visits to hold out. Default: all four ways, or none if there are `splits`."),
    )
    fractions = fields.List(
        fields.Float(validate=validate.Range(0, 1, min_inclusive=False, max_inclusive=False)),
        load_default=[0.2],
        validate=[validate.Length(1, 20), _distinct],
        **about("The shares of visits to hold out; of children, for `new_individual`."),
    )
    repeats = fields.Integer(
        load_default=1,
        validate=validate.Range(1, 100_000),
        **about("How many times each scenario is drawn."),
    )
    splits = fields.List(
        fields.String(),
        load_default=[],
        validate=[validate.Length(max=100), _distinct],
        **about("Columns that hold `fit`, `given` or `test`, each run as a scenario of its name."),
    )
    age_strata_months = _months(
        1, 50, "The edges of the strata for aMSE. Default: every six months for infants."
    )
    velocity_window_months = _months(
        2, 2, "The ages between which wMSE takes velocity. Default: 3 and 12, or else all."
    )
    weights = column("A column by which wMSE multiplies, in place of 1 / velocity quartile.")
    rank_by = choice(("mse", "nmse", "wmse"), "mse", "The metric of the ranking.")
    seed = seed()

    @post_load
    def _fill_scenarios(self, options: dict[str, Any], **_: Any) -> dict[str, Any]:
        if options["scenarios"] is None:
            options["scenarios"] = [] if options["splits"] else list(SCENARIOS)
        if not options["scenarios"] and not options["splits"]:
            raise ValidationError("Give at least one scenario, or `splits`.", "scenarios")
        return options


class ComparisonKind(Kind[list[Outcome], ComparisonResult]):
    name = "comparison"
    summary = "Compare growth models by their error on held-out measurements"
    options = ComparisonOptions
    example: ClassVar[Mapping[str, Any]] = {"models": ["lme", "gp"], "fractions": [0.1, 0.2, 0.5]}
    piece = list[Outcome]
    result = ComparisonResult

    def split(self, task: Task) -> Sequence[Part]:
        design = task.settings(Design)
        repeats = {case: len(design.models) * design.repeats_of(case) for case in design.cases}
        task.limits.check("max_fits", sum(repeats.values()), "fits in one job")
        sample = design.sample(task.cohort)
        tests = sum(fits * design.count_tests(sample, case) for case, fits in repeats.items())
        task.limits.check("max_rows", tests, "held-out predictions")
        if design.weights:
            column_weights(sample, design.weights)
        return _share_out(design.trials(), len(sample.series))

    def run(self, task: Task, spec: tuple[int, int]) -> list[Outcome]:
        design = task.settings(Design)
        sample = design.sample(task.cohort)
        return [run_trial(sample, trial, design.seed) for trial in design.trials()[slice(*spec)]]

    def combine(self, task: Task, pieces: Sequence[list[Outcome]]) -> Output[ComparisonResult]:
        design = task.settings(Design)
        outcomes = [outcome for piece in pieces for outcome in piece]
        return gather(design, design.sample(task.cohort), outcomes)

    def views(self, options: Mapping[str, Any]) -> Views[ComparisonResult]:
        return VIEWS

    def columns_used(self, task: Task) -> set[str]:
        design = task.settings(Design)
        covariates = [name for spec in design.specs for name in spec.covariates]
        return {design.measure, *design.splits, *covariates, *filter(None, [design.weights])}


def _share_out(trials: Sequence[Trial], rows: int) -> list[Part]:
    """Stretches of the trials, each of about the same work."""
    work = np.array([trial.model.cost for trial in trials]) * (rows + _WORK_PER_FIT)
    share = np.clip(work.sum() / _USUAL_PARTS, _LEAST_WORK, _MOST_WORK)
    parts = Runs.of(((np.cumsum(work) - work) // share).astype(np.int64))
    return [
        Part((start, start + size), fits=size)
        for start, size in zip(parts.starts.tolist(), parts.sizes.tolist(), strict=True)
    ]


KIND = ComparisonKind()
