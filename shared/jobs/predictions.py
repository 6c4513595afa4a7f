"""The `predictions` job: children's values at given ages, from a model and their own so far."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from marshmallow import Schema, fields, validate

from auxo.shared.core.notices import Notice
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.jobs.options import Named, about
from auxo.shared.models.fitted import FittedModel
from auxo.shared.models.forecasts import Children, PredictionsResult, forecast, usable
from auxo.shared.models.spec import caveats
from auxo.shared.reports.predictions import VIEWS
from auxo.shared.reports.views import Views

_ROWS_PER_PART = 500_000  # measurements and predictions together
_MOST_PARTS = 8  # each part reads the whole dataset, so more would make the job quadratic


class PredictionsOptions(Schema):
    model = Named("model", "The fitted model to predict from.", required=True)
    ages_years = fields.List(
        fields.Float(validate=validate.Range(-1000, 1000)),
        required=True,
        validate=validate.Length(1, 1000),
        **about("The ages to predict at, since birth."),
    )
    level = fields.Float(
        load_default=0.95,
        validate=validate.Range(0.01, 0.9999),
        **about("The chance that a new measurement falls inside its interval."),
    )


class PredictionsKind(Kind[pa.Table, PredictionsResult]):
    name = "predictions"
    summary = "Predict children's growth from a fitted model and their measurements so far"
    options = PredictionsOptions
    example: ClassVar[Mapping[str, Any]] = {"model": "ID_OF_A_MODEL_JOB", "ages_years": [8, 10]}
    piece = pa.Table
    result = PredictionsResult
    immediate = True
    needs_data = False

    def split(self, task: Task) -> Sequence[Part]:
        fitted, cohort = _fitted(task), task.cohort
        fitted.check(cohort)
        children = int(cohort.child.max()) + 1 if len(cohort) else len(fitted.sexes)
        asked = children * len(task.options["ages_years"])
        task.limits.check("max_rows", asked, "predictions (children times ages)")
        parts = min(math.ceil((len(cohort) + asked) / _ROWS_PER_PART), _MOST_PARTS)
        edges = [children * part // parts for part in range(parts + 1)]
        return [Part(ends, fits=0) for ends in pairwise(edges)]

    def run(self, task: Task, spec: tuple[int, int]) -> pa.Table:
        fitted, ages = _fitted(task), np.array(task.options["ages_years"])
        sample = usable(fitted, task.cohort)
        if len(task.cohort):
            children = Children.of(sample, slice(*spec))
        else:
            children = Children.unmeasured(fitted.sexes)
        return forecast(fitted, sample, children, ages, task.options["level"])

    def combine(self, task: Task, pieces: Sequence[pa.Table]) -> Output[PredictionsResult]:
        fitted = _fitted(task)
        sample = usable(fitted, task.cohort)
        notices = caveats(fitted.restore())
        if len(task.cohort) and not len(sample.series):
            message = f"No {fitted.measure} could be used: these are the population's values."
            notices.append(Notice("no_measurements", message))
        result = PredictionsResult(
            fitted.measure,
            task.options["level"],
            predictions=pa.concat_tables(pieces),
            excluded=sample.excluded(),
            notices=notices,
        )
        return Output(result, {"measurements": sample.table()})

    def views(self, options: Mapping[str, Any]) -> Views[PredictionsResult]:
        return VIEWS

    def columns_used(self, task: Task) -> set[str]:
        fitted = _fitted(task)
        return {fitted.measure, *(covariate.name for covariate in fitted.covariates)}


def _fitted(task: Task) -> FittedModel:
    return task.source("model", FittedModel, "a fitted growth model")


KIND = PredictionsKind()
