"""A comparison as a list of trials, each one model fitted and tested on one holdout."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import groupby
from typing import Self

import numpy as np
import pyarrow as pa

from auxo.shared.cleaning import cleaned
from auxo.shared.cohort.cohort import Cohort
from auxo.shared.cohort.observations import Observations
from auxo.shared.comparison.holdouts import FIT, GIVEN, MIN_VISITS, NO_ROLE, TEST, Holdout
from auxo.shared.comparison.metrics import (
    MIN_CHILDREN,
    AgeStrata,
    HeldOutVisits,
    HoldoutErrors,
    VelocityQuartiles,
    column_weights,
)
from auxo.shared.comparison.options import ComparisonOptions
from auxo.shared.comparison.results import ComparisonResult, ModelFailure
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import FitError, InputError
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.results import Output
from auxo.shared.models.conditional import predict
from auxo.shared.models.options import ModelSpec
from auxo.shared.models.visits import ModelData, Visits, child_days

LEVEL = 0.95  # of the intervals whose coverage is reported


@dataclass(frozen=True)
class Trial:
    model: ModelSpec
    holdout: Holdout
    repeat: int  # from 1


@dataclass(frozen=True)
class TrialResult:
    tested: Ints  # (n_test,) into the observations
    forecast: Floats  # (3, n_test): the prediction, and the ends of its interval
    notices: list[Notice] = field(default_factory=list)
    failure: Notice | None = None
    rejected: pa.Table | None = None  # by cleaning, as `ExcludedRow`s; with one model of a draw


@dataclass(frozen=True)
class SplitVisits:
    """One draw of a holdout, for the models that use one set of covariates."""

    whole: Visits
    fit: Visits
    known: Visits  # of the tested children
    asked: Visits  # without their values
    tested: Ints  # the places of `asked` in `whole`

    def test(self, spec: ModelSpec) -> TrialResult:
        try:
            model = spec.fit(self.fit)
            found = predict(model, self.known, self.asked, LEVEL)
            forecast = np.array([found.value, found.lower, found.upper])
            if not np.isfinite(forecast).all():
                raise FitError("no_prediction", "The model could not predict every held-out visit.")
        except FitError as error:
            failure = Notice(error.code, error.message)
            return TrialResult(self.tested, np.empty((3, 0)), failure=failure)
        return TrialResult(self.tested, forecast, model.caveats() + model.on_gestation(self.whole))


@dataclass(frozen=True)
class Comparison:
    """The options, and the observations that every one of their models can use."""

    options: ComparisonOptions
    data: ModelData

    @classmethod
    def of(cls, cohort: Cohort, options: ComparisonOptions) -> Self:
        return cls(options, ModelData.to_fit(cohort, options.measure, options.covariates))

    @cached_property
    def visits(self) -> Visits:
        """Without covariates."""
        return self.data.visits([])

    @cached_property
    def trials(self) -> list[Trial]:
        """Draw by draw, and in each the slowest model first, so that workers finish together."""
        specs = sorted(self.options.specs, key=lambda spec: -spec.cost)
        return [
            Trial(spec, holdout, repeat + 1)
            for holdout, repeats in self.options.holdouts.items()
            for repeat in range(repeats)
            for spec in specs
        ]

    def count_tests(self, holdout: Holdout) -> int:
        """The visits that one trial predicts. Raises InputError if it could not run."""
        roles = self._roles(holdout)
        if (roles == FIT).any() and (roles == TEST).any():
            return int(np.sum(roles == TEST))
        if holdout.fraction is None:
            message = f"`{holdout.scenario}` must mark some usable rows `fit`, and some `test`."
            raise InputError("invalid_split", message, column=holdout.scenario)
        message = (
            f"`{holdout.scenario}` needs more children measured on at least {MIN_VISITS} days."
        )
        raise InputError("too_few_visits", message, option="scenarios")

    def run(self, trials: Sequence[Trial]) -> Iterator[TrialResult]:
        """Trials of one draw share its roles and its cleaning."""
        for draw, same in groupby(trials, lambda trial: (trial.holdout, trial.repeat)):
            roles, rejected = self._roles(*draw), None
            if self.options.clean:
                rejected = self._rejected(roles)
                roles[np.isin(self.data.observations.row + 1, rejected["row"])] = NO_ROLE
            split = cache(partial(self._split, roles))
            for spec in (trial.model for trial in same):
                yield replace(split(*spec.covariates).test(spec), rejected=rejected)
                rejected = None

    def _rejected(self, roles: Ints) -> pa.Table:
        """What cleaning leaves out, when it sees nothing else from the day of a test value."""
        found, cohort = self.data.observations, self.data.cohort
        day, known = child_days(cohort.child, cohort.age_years), found.row[roles != TEST]
        visible = ~np.isin(day, day[found.row[roles == TEST]])
        visible[known] = True
        judged = Observations.of(cleaned(cohort.only(visible)), [self.options.measure]).excluded()
        return judged.filter(np.isin(judged["row"].to_numpy(), known + 1))

    def _split(self, roles: Ints, *covariates: str) -> SplitVisits:
        visits = self.data.visits(covariates) if covariates else self.visits
        tested = np.flatnonzero(roles == TEST)
        known = ((roles == FIT) | (roles == GIVEN)) & np.isin(visits.child, visits.child[tested])
        asked = visits.take(tested).unmeasured()
        return SplitVisits(visits, visits.take(roles == FIT), visits.take(known), asked, tested)

    def summarise(self, outcomes: Sequence[TrialResult]) -> Output[ComparisonResult]:
        """`outcomes` are in the order of `trials`."""
        options, visits, used = self.options, self.visits, self.data.observations
        done = list(zip(self.trials, outcomes, strict=True))
        strata = AgeStrata.of(visits.age_years, options.age_strata_months)
        velocities = VelocityQuartiles.of(visits, options.velocity_window_months)
        quartile = velocities.quartile
        weight = column_weights(used, options.weights) if options.weights else 1 / quartile
        errors = list(self._errors(done, weight, quartile))
        result = ComparisonResult(
            options.measure,
            n=len(visits),
            children=len(visits.children),
            summary=[row for each in errors for row in each.summary(strata)],
            ranking=[row for each in errors for row in each.ranking(options.rank_by, options.seed)],
            subgroups=[row for each in errors for row in each.subgroups()],
            failures=[_failure(trial, found.failure) for trial, found in done if found.failure],
            velocity_window_months=velocities.window_months,
            excluded=pa.concat_tables(
                [used.excluded(), *self._without_role(), *_each_once(outcomes)]
            ),
            notices=[*dict.fromkeys(_notices(done, errors))],
        )
        tables = {
            "predictions": _stacked([each.predictions_table() for each in errors]),
            "errors": _stacked([each.errors_table() for each in errors]),
            "measurements": used.table(),
        }
        return Output(result, tables)

    def _roles(self, holdout: Holdout, repeat: int = 1) -> Ints:
        return holdout.roles(self.data.observations, self.options.seed, repeat)

    def _errors(
        self, done: list[tuple[Trial, TrialResult]], weight: Floats, quartile: Floats
    ) -> Iterator[HoldoutErrors]:
        """For each holdout, the models that came through all its repeats."""
        repeats: dict[tuple[Holdout, str], list[TrialResult]] = defaultdict(list)
        for trial, outcome in done:
            repeats[trial.holdout, trial.model.name].append(outcome)
        names = [spec.name for spec in self.options.specs]
        for holdout in self.options.holdouts:
            models = [name for name in names if not any(x.failure for x in repeats[holdout, name])]
            if not models:
                continue
            draws = [each.tested for each in repeats[holdout, models[0]]]
            order = np.argsort(np.concatenate(draws), kind="stable")
            place = np.concatenate(draws)[order]
            repeat = np.repeat(np.arange(len(draws)) + 1, [len(each) for each in draws])[order]
            row, child = self.data.observations.row[place], self.visits.children.index[place]
            visits, ids = self.visits.take(place), self.data.cohort.ids.take(row)
            origins = self.data.cohort.origins(row)
            tested = HeldOutVisits(
                visits, row, repeat, ids, origins, weight[child], quartile[child]
            )
            forecasts = [np.hstack([x.forecast for x in repeats[holdout, name]]) for name in models]
            yield HoldoutErrors(holdout, models, tested, np.stack(forecasts, axis=1)[..., order])

    def _without_role(self) -> Iterator[pa.Table]:
        for name in self.options.splits:
            why = Notice("no_role", f"`{name}` is not fit, given or test: that scenario omits it.")
            lacking = self._roles(Holdout(name, None)) == NO_ROLE
            reasons = Reasons.none(len(lacking)).add(lacking, why)
            yield self.data.cohort.excluded_measurements(self.data.observations.entry, reasons)


def _each_once(outcomes: Sequence[TrialResult]) -> Iterator[pa.Table]:
    """The values that cleaning left out of any draw."""
    if tables := [outcome.rejected for outcome in outcomes if outcome.rejected]:
        rejected = pa.concat_tables(tables)
        yield rejected.take(np.unique(rejected["row"].to_numpy(), return_index=True)[1])


def _failure(trial: Trial, why: Notice) -> ModelFailure:
    holdout = trial.holdout
    return ModelFailure(
        trial.model.name, holdout.scenario, holdout.fraction, trial.repeat, *astuple(why)
    )


def _notices(
    done: list[tuple[Trial, TrialResult]], errors: list[HoldoutErrors]
) -> Iterator[Notice]:
    models: dict[Notice, set[str]] = defaultdict(set)
    for trial, outcome in done:
        for notice in outcome.notices:
            models[notice].add(trial.model.name)
    for notice, names in models.items():
        which = f"the model{'s' * (len(names) > 1)} {', '.join(sorted(names))}"
        yield Notice(notice.code, f"In some fits of {which}: {notice.message}")
    for trial, outcome in done:
        if outcome.failure:
            message = f"The model {trial.model.name} failed. {outcome.failure.message}"
            yield Notice("model_failed", message)
    for each in errors:
        if len(each.tested.visits.children) < MIN_CHILDREN:
            message = f"With under {MIN_CHILDREN} children tested, no lead is called real."
            yield Notice("few_children", message)
        if np.isnan(each.tested.weight).any():
            message = "The weighted error leaves out the children with no velocity or weight."
            yield Notice("no_weight", message)
        if not each.tested.visits.value.all():
            yield Notice("zero_values", "The relative error leaves out the values that are zero.")


def _stacked(tables: list[pa.Table]) -> pa.Table:
    empty = dict.fromkeys(("model", "scenario", "id"), pa.array([], pa.string()))
    return pa.concat_tables(tables) if tables else pa.table(empty)
