"""Predictions at given ages for every child in a cohort, or a reason why there is none."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, SEXES, Cohort, Measure, Measurements, Sex
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.results import Excluded, Result, rows_of
from auxo.shared.models.covariates import ModelCovariate
from auxo.shared.models.fitted import FittedModel
from auxo.shared.models.prediction import predict
from auxo.shared.models.sample import TOO_MANY, Sample
from auxo.shared.models.visits import HALF_A_DAY_YEARS, Visits, sex_labels

_NO_SEX = Notice("unknown_sex", "The child's sex is unknown.")
_TWO_SEXES = Notice("conflicting_sex", "This child has rows of both sexes.")
_OTHER_SEX = Notice("sex_not_fitted", "The model was fitted to the other sex only.")
_NO_COVARIATE = Notice(
    "missing_covariate",
    "A covariate is unknown. One that changes with age needs a row at the age asked for.",
)
_IMPOSSIBLE = Notice("impossible_prediction", "The model gives no positive value for this child.")


@dataclass(frozen=True)
class PredictionRow:
    """The median and interval of a new measurement, given `measurements_used` of the child's."""

    id: str | None
    sex: Sex | None
    age_years: float
    value: float | None
    lower: float | None
    upper: float | None
    measurements_used: int
    reason: str | None
    message: str | None


@dataclass(frozen=True)
class PredictionsResult(Result):
    """One prediction per child and age. `excluded` lists the measurements that none drew on."""

    measure: Measure
    level: float
    predictions: Annotated[pa.Table, rows_of(PredictionRow)]
    excluded: Excluded


@dataclass(frozen=True)
class Children:
    """Those to predict for, in the order of their ids."""

    child: Ints
    ids: pa.Array
    male: Floats
    reasons: Reasons

    @classmethod
    def of(cls, sample: Sample) -> Self:
        cohort = sample.cohort
        rows = cohort.measurements.row
        named = rows[cohort.ids.is_valid().to_numpy(zero_copy_only=False)[rows]]
        child, first = np.unique(cohort.child[named], return_index=True)
        girl, boy = (np.bincount(cohort.child, cohort.male == sex)[child] > 0 for sex in (0, 1))
        reasons = Reasons.none(len(child)).add(girl & boy, _TWO_SEXES).add(~girl & ~boy, _NO_SEX)
        reasons = reasons.add(np.isin(child, sample.children_with(TOO_MANY)), TOO_MANY)
        male = np.where(girl ^ boy, boy, np.nan)
        return cls(child, cohort.ids.take(named[first]), male, reasons)

    @classmethod
    def unmeasured(cls, sexes: list[Sex]) -> Self:
        """A child of each sex, of whom nothing else is known."""
        count, male = len(sexes), np.array([SEXES.index(sex) for sex in sexes], float)
        return cls(np.arange(count), pa.nulls(count, pa.string()), male, Reasons.none(count))


def usable(fitted: FittedModel, cohort: Cohort, children: range) -> Sample:
    """Those of these children's measurements that the model can condition on."""
    found = cohort.measurements
    child = cohort.child[found.row]
    own = (children.start <= child) & (child < children.stop)
    theirs = Measurements(
        found.row[own], found.measure[own], found.value[own], found.reasons.take(own)
    )
    sample = Sample.of(replace(cohort, measurements=theirs), fitted.measure, fitted.covariates)
    return sample.without(_beyond(fitted, sample.series.male, sample.series.age_years))


def forecast(
    fitted: FittedModel, sample: Sample, children: Children, ages_years: Floats, level: float
) -> pa.Table:
    """As `PredictionRow`s."""
    who = np.repeat(np.arange(len(children.child)), len(ages_years))
    asked = _asked(fitted, sample.cohort, children, who, np.resize(ages_years, len(who)))
    reasons = children.reasons.take(who)
    for where, reason in _beyond(fitted, asked.male, asked.age_years):
        reasons = reasons.add(where, reason)
    reasons = reasons.add(np.isnan(asked.covariates.sum(axis=1)), _NO_COVARIATE)
    seen, values = sample.visits(), np.full((3, len(who)), np.nan)
    found = predict(fitted.restore(), seen, asked.take(reasons.ok), level)
    values[:, reasons.ok] = found.value, found.lower, found.upper
    values[1] = np.maximum(values[1], 0)
    reasons = reasons.add(~(values[0] > 0), _IMPOSSIBLE)
    used = np.diff(np.searchsorted(seen.child, [children.child, children.child + 1]), axis=0)[0]
    return pa.table(
        {
            "id": children.ids.take(who),
            "sex": sex_labels(asked.male),
            "age_years": asked.age_years,
            "value": pa.array(values[0], mask=~reasons.ok),
            "lower": pa.array(values[1], mask=~reasons.ok),
            "upper": pa.array(values[2], mask=~reasons.ok),
            "measurements_used": used[who],
            **reasons.columns(),
        }
    )


def _beyond(fitted: FittedModel, male: Floats, age_years: Floats) -> list[tuple[Bools, Notice]]:
    low, high = fitted.min_age_years, fitted.max_age_years
    outside = (age_years < low - HALF_A_DAY_YEARS) | (age_years > high + HALF_A_DAY_YEARS)
    message = f"The model was fitted to ages from {low:.2f} to {high:.2f} years."
    return [
        (~np.isin(male, [SEXES.index(sex) for sex in fitted.sexes]), _OTHER_SEX),
        (outside, Notice("age_out_of_range", message)),
    ]


def _asked(
    fitted: FittedModel, cohort: Cohort, children: Children, who: Ints, age_years: Floats
) -> Visits:
    child = children.child[who]
    terms = [_covariate_at(each, cohort, child, age_years) for each in fitted.covariates]
    covariates = np.hstack([np.empty((len(who), 0)), *terms])
    return Visits.asked(fitted.measure, child, children.male[who], age_years, covariates)


def _covariate_at(
    covariate: ModelCovariate, cohort: Cohort, child: Ints, age_years: Floats
) -> Floats:
    """The mean over the child's rows; only those of that day, if it changes with age."""

    def key(child: Ints, age_years: Floats) -> Floats:
        day = np.round(age_years * DAYS_PER_YEAR) if covariate.changes_with_age else 0.0
        return child * 1e6 + day

    values, keys = covariate.encode(cohort), key(cohort.child, cohort.age_years)
    known = ~np.isnan(values).any(axis=1) & ~np.isnan(keys)
    distinct, place = np.unique(np.append(key(child, age_years), keys[known]), return_inverse=True)
    totals = np.zeros((len(distinct), values.shape[1]))
    np.add.at(totals, place[len(child) :], values[known])
    counts = np.bincount(place[len(child) :], minlength=len(distinct))
    means: Floats = totals / np.where(counts, counts, np.nan)[:, None]
    return means[place[: len(child)]]
