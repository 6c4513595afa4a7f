"""The outcomes of all trials, gathered into one result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple

import numpy as np
import pyarrow as pa

from auxo.shared.comparison.groups import Strata, Velocities, column_weights
from auxo.shared.comparison.holdouts import NO_ROLE, Case
from auxo.shared.comparison.metrics import Scores, Tested
from auxo.shared.comparison.ranking import MIN_CHILDREN
from auxo.shared.comparison.results import ComparisonResult, ModelFailure
from auxo.shared.comparison.trials import Design, Outcome, Trial
from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.results import Output
from auxo.shared.models.sample import Sample


def gather(design: Design, sample: Sample, outcomes: Sequence[Outcome]) -> Output[ComparisonResult]:
    """`outcomes` are in the order of `design.trials()`."""
    done, visits = list(zip(design.trials(), outcomes, strict=True)), sample.visits([])
    strata = Strata.of(visits.age_years, design.age_strata_months)
    velocities = Velocities.of(visits, design.velocity_window_months)
    weight = column_weights(sample, design.weights) if design.weights else 1 / velocities.quartile
    scores = list(_scores(design, sample, done, weight, velocities.quartile))
    result = ComparisonResult(
        design.measure,
        n=len(visits),
        children=len(visits.children),
        summary=[row for each in scores for row in each.summary(strata)],
        ranking=[row for each in scores for row in each.ranking(design.rank_by, design.seed)],
        subgroups=[row for each in scores for row in each.subgroups()],
        failures=[_failure(trial, outcome.failure) for trial, outcome in done if outcome.failure],
        velocity_window_months=velocities.window_months,
        excluded=pa.concat_tables([sample.excluded(), *_without_role(design, sample)]),
        notices=[*sample.notices(), *dict.fromkeys(_notices(done, scores))],
    )
    tables = {
        "predictions": _stacked([each.predictions_table() for each in scores]),
        "errors": _stacked([each.errors_table() for each in scores]),
        "measurements": sample.table(),
    }
    return Output(result, tables)


def _scores(
    design: Design,
    sample: Sample,
    done: list[tuple[Trial, Outcome]],
    weight: Floats,
    quartile: Floats,
) -> Iterator[Scores]:
    """For each case, the models that came through all its repeats."""
    repeats: dict[tuple[Case, str], list[Outcome]] = defaultdict(list)
    for trial, outcome in done:
        repeats[trial.case, trial.model.name].append(outcome)
    visits, names = sample.visits([]), [spec.name for spec in design.specs]
    for case in design.cases:
        models = [name for name in names if not any(each.failure for each in repeats[case, name])]
        if not models:
            continue
        holdouts = [each.tested for each in repeats[case, models[0]]]
        order = np.argsort(np.concatenate(holdouts), kind="stable")
        place = np.concatenate(holdouts)[order]
        repeat = np.repeat(np.arange(len(holdouts)) + 1, [len(each) for each in holdouts])[order]
        row, child = sample.series.row[place], visits.children.index[place]
        ids = sample.cohort.ids.take(row)
        tested = Tested(visits.take(place), row, repeat, ids, weight[child], quartile[child])
        forecasts = [np.hstack([each.forecast for each in repeats[case, name]]) for name in models]
        yield Scores(case, models, tested, np.stack(forecasts, axis=1)[..., order])


def _failure(trial: Trial, why: Notice) -> ModelFailure:
    case = trial.case
    return ModelFailure(trial.model.name, case.scenario, case.fraction, trial.repeat, *astuple(why))


def _without_role(design: Design, sample: Sample) -> Iterator[pa.Table]:
    for name in design.splits:
        reason = Notice("no_role", f"`{name}` is not fit, given or test: that scenario omits it.")
        lacking = Case(name, None).roles(sample, design.seed, 1) == NO_ROLE
        reasons = Reasons.none(len(lacking)).add(lacking, reason)
        yield sample.cohort.excluded(sample.series.row, reasons)


def _notices(done: list[tuple[Trial, Outcome]], scores: list[Scores]) -> Iterator[Notice]:
    for trial, outcome in done:
        for notice in outcome.notices:
            yield Notice(notice.code, f"`{trial.model.name}`, in some fits: {notice.message}")
        if outcome.failure:
            yield Notice("model_failed", f"`{trial.model.name}` failed: {outcome.failure.message}")
    for each in scores:
        if len(each.tested.visits.children) < MIN_CHILDREN:
            message = f"With under {MIN_CHILDREN} children tested, no lead is called real."
            yield Notice("few_children", message)
        if np.isnan(each.tested.weight).any():
            yield Notice("no_weight", "wMSE leaves out the children with no velocity or weight.")


def _stacked(tables: list[pa.Table]) -> pa.Table:
    empty = dict.fromkeys(("model", "scenario", "id"), pa.array([], pa.string()))
    return pa.concat_tables(tables) if tables else pa.table(empty)
