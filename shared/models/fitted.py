"""A growth model fitted to a whole cohort, in a form that can be stored and used again."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import SEXES, Cohort, Sex, sex_labels
from auxo.shared.cohort.measures import Measure
from auxo.shared.core import codec
from auxo.shared.core.arrays import Floats
from auxo.shared.core.errors import InputError
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.core.results import Excluded, Output, Result
from auxo.shared.models.conditional import predict
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.options import MODELS, ModelSpec
from auxo.shared.models.unusual_growth import usual_changes
from auxo.shared.models.visits import ModelCovariate, ModelData, Visits
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.disclosure import (
    MIN_CHILDREN,
    TOO_FEW_CHILDREN,
    LeftOut,
    count_band,
    count_in_words,
    nothing_to_publish,
)
from auxo.shared.references.reference import Coverage, Description

_CURVE_AGES = 101
_TRIMMED_AGES = 2  # at each end of a sex's ages
_AGE_BANDS, _MISFIT_ROWS = 6, 10
_MISFIT_SDS, _MISFIT_ERRORS = 0.5, 4  # a band's mean residual must pass both
_REACH = 0.25  # beyond its other ages, as a share of the cohort's span
_MISFIT_SAMPLE_ROWS = 200_000
_REACH_COUNTS = (5, 10, 20, 50, 100, 200, 500, 1000)
_MISFIT = Notice("mean_misfit", "The model's mean misses one sex's at some ages, which biases it.")


@published_as("AgeReach")
@dataclass(frozen=True)
class AgeReach:
    """So many children were seen by `from_years`, and as many at `to_years` or later. Rounded."""

    children: int
    from_years: float
    to_years: float


@published_as("FittedModel")
@dataclass(frozen=True)
class FittedModel:
    """All that prediction needs. It holds no rows or ids."""

    type: str
    measure: str
    ages_years: dict[Sex, tuple[float, float]]  # from and to which it predicts
    covariates: list[ModelCovariate]
    state: Any  # the model's own fields
    notices: list[Notice]  # for every prediction to carry
    reach: dict[Sex, list[AgeReach]] = field(default_factory=dict)  # for publishing
    children: int | None = None
    usual_change_z: float = 0.0  # what 98% of its own children's changes stay within
    usual_rise_z: float | None = None  # and their rises in height, in SD of a healthy change

    @property
    def sexes(self) -> list[Sex]:
        return list(self.ages_years)

    @property
    def min_age_years(self) -> float:
        return min(low for low, _ in self.ages_years.values())

    @property
    def max_age_years(self) -> float:
        return max(high for _, high in self.ages_years.values())

    def ages_in_words(self, sex: Sex) -> str:
        low, high = self.ages_years[sex]
        return f"For {sex} children the model covers the ages from {low:.2f} to {high:.2f} years."

    def describe(self) -> Description:
        size = f": {count_in_words(self.children)} children" if self.children else ""
        source = f"A growth model ({self.type}) of {Measure.named(self.measure).wording}{size}."
        coverage = [Coverage(self.measure, sex, *ages) for sex, ages in self.ages_years.items()]
        return Description(source, "Those of the cohort that it was fitted on.", coverage)

    def for_publication(self, min_children: int) -> tuple[Self, list[LeftOut]]:
        """With no exact count or age. Its terms were fitted together, so none can be left out."""
        if (self.children or MIN_CHILDREN) < min_children:
            raise nothing_to_publish(min_children)
        sizes = {f"its {sex} children": rows[-1].children for sex, rows in self.reach.items()}
        labelled = (each for each in self.covariates if each.levels)
        sizes |= {f"a level of `{each.name}`": each.fewest_children or 0 for each in labelled}
        for part in (part for part, children in sizes.items() if children < min_children):
            message = f"The model does not rest on {min_children} children for {part}."
            raise InputError(TOO_FEW_CHILDREN, f"{message} Fit it again without them.")
        published = replace(
            self,
            ages_years={sex: self._published_ages(sex, min_children) for sex in self.sexes},
            covariates=[replace(each, fewest_children=None) for each in self.covariates],
            notices=list(
                dict.fromkeys(_MISFIT if n.code == _MISFIT.code else n for n in self.notices)
            ),
            reach={},
            children=self.children and count_band(self.children),
        )
        return published, []

    def _published_ages(self, sex: Sex, min_children: int) -> tuple[float, float]:
        low, high = _rounded_outwards(*self.ages_years[sex])
        enough = (row for row in self.reach.get(sex, []) if row.children >= min_children)
        reach = next(enough, AgeReach(0, low, high))
        if reach.from_years >= reach.to_years:
            raise nothing_to_publish(min_children)
        return max(low, reach.from_years), min(high, reach.to_years)

    def restore(self) -> GrowthModel:
        try:
            return codec.convert(self.state, MODELS[self.type])
        except (KeyError, msgspec.ValidationError) as error:
            message = "This model is damaged, or of a type that this version lacks."
            raise InputError("wrong_source", message, option="model") from error

    def check(self, cohort: Cohort) -> None:
        """Raises InputError unless the model can predict for this cohort, which may be empty."""
        self.restore()
        if len(cohort):
            cohort.require_ids("A prediction")
        for covariate in self.covariates:
            covariate.variable.read(cohort)


@published_as("ModelResult")
@dataclass(frozen=True)
class ModelResult(Result):
    """A growth model fitted to `n` measurements. The keys of `parameters` depend on its type."""

    model: str
    measure: str
    n: int
    children: int
    parameters: dict[str, Any]
    convergence: Convergence
    fitted: FittedModel
    excluded: Excluded


def fit_model(data: ModelData, spec: ModelSpec) -> Output[ModelResult]:
    """The result, with the tables `curves` and `measurements`."""
    visits = data.visits()
    model = spec.fit(visits)
    notices = [*model.caveats(), *_misfit(model, visits.sampled(_MISFIT_SAMPLE_ROWS))]
    on_curve = replace(visits, age_years=model.curve_age(visits))
    fitted = FittedModel(
        spec.type,
        visits.measure,
        _ages(on_curve),
        [covariate.counted(data.observations) for covariate in data.covariates],
        model,
        notices,
        {SEXES[int(m)]: _reach(on_curve.take(visits.male == m)) for m in np.unique(visits.male)},
        len(visits.children),
        *usual_changes(model, visits),
    )
    result = ModelResult(
        spec.name,
        visits.measure,
        n=len(visits),
        children=len(visits.children),
        parameters=model.parameters(),
        convergence=model.convergence,
        fitted=fitted,
        excluded=data.observations.excluded(),
        notices=[*model.on_gestation(visits), *notices, *_cut_ages(fitted, on_curve)],
    )
    curves = _population_curves(fitted, visits)
    used = data.observations.table().append_column("curve_age_years", pa.array(on_curve.age_years))
    return Output(result, {"curves": curves, "measurements": used})


def _population_curves(fitted: FittedModel, visits: Visits) -> pa.Table:
    """The median and 95% interval by sex and age, for an unmeasured child of average covariates."""
    origin = min(fitted.min_age_years, 0)
    ends = np.sqrt(np.array([*fitted.ages_years.values()]) - origin)
    roots = [np.linspace(low, high, _CURVE_AGES) for low, high in ends]
    male, ages = np.repeat(np.unique(visits.male), _CURVE_AGES), np.concatenate(roots) ** 2 + origin
    covariates = np.tile(visits.covariates.mean(axis=0), (len(ages), 1))
    asked = Visits.asked(fitted.measure, male.astype(np.int64), male, ages, covariates)
    found = predict(fitted.restore(), visits.take(np.s_[:0]), asked)
    return pa.table(
        {"sex": sex_labels(male), "age_years": ages, **vars(found.possible(fitted.measure))}
    )


def _ages(visits: Visits) -> dict[Sex, tuple[float, float]]:
    """The cohort's range, cut where a sex was not seen, or only one or two ages lie far out."""
    reach, ranges = _REACH * np.ptp(_trimmed_range(visits.age_years)), {}
    for male in np.unique(visits.male):
        ends = _trimmed_range(visits.age_years[visits.male == male]) + np.array([-reach, reach])
        low, high = ends.clip(visits.age_years.min(), visits.age_years.max()).tolist()
        ranges[SEXES[int(male)]] = low, high
    return ranges


def _reach(visits: Visits) -> list[AgeReach]:
    """For the start of each band of counts, and for all the children."""
    children = Runs.of(visits.child)
    first, last = np.sort(children.min(visits.age_years)), np.sort(children.max(visits.age_years))
    counts = sorted({*(n for n in _REACH_COUNTS if n < len(children)), len(children)})
    return [AgeReach(n, *_rounded_outwards(first[n - 1], last[-n])) for n in counts]


def _rounded_outwards(low_years: float, high_years: float) -> tuple[float, float]:
    """To a quarter of a year in infancy, and later to a year: a model reaches that far safely."""
    low_step, high_step = (0.25 if age < 3 else 1.0 for age in (low_years, high_years))
    low, high = math.floor(low_years / low_step), math.ceil(high_years / high_step)
    return low * low_step, high * high_step


def _trimmed_range(age_years: Floats) -> Floats:
    """The least and the greatest, once the outermost are set aside."""
    trimmed = min(_TRIMMED_AGES, len(age_years) // 10)
    return np.sort(age_years)[[trimmed, -1 - trimmed]]


def _misfit(model: GrowthModel, visits: Visits) -> Iterator[Notice]:
    """Where a sex's mean is off, as it is after puberty in a model with one curve for both."""
    residual = model.residual(visits)
    for male in np.unique(visits.male):
        rows = np.flatnonzero(visits.male == male)
        rows = rows[np.argsort(visits.age_years[rows], kind="stable")]
        for band in np.array_split(rows, min(_AGE_BANDS, len(rows))):
            standard_errors = _MISFIT_ERRORS / np.sqrt(len(np.unique(visits.child[band])))
            allowed = max(_MISFIT_SDS, standard_errors) * residual[band].std()
            if len(band) >= _MISFIT_ROWS and abs(residual[band].mean()) > allowed:
                low, high = visits.age_years[band[[0, -1]]]
                yield Notice(
                    _MISFIT.code,
                    f"The model's mean misses the {SEXES[int(male)]} children's from {low:.1f} to "
                    f"{high:.1f} years, which biases its predictions there. The Gaussian process "
                    "gives each sex its own curve.",
                )


def _cut_ages(fitted: FittedModel, visits: Visits) -> Iterator[Notice]:
    for sex, (low, high) in fitted.ages_years.items():
        if low > visits.age_years.min() or high < visits.age_years.max():
            message = f"{fitted.ages_in_words(sex)} It has too few of their measurements elsewhere."
            yield Notice("ages_cut", message)
