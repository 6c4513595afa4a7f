"""A growth model fitted to a whole cohort, in a form that can be stored and used again."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import SEXES, Cohort, Measure, Sex
from auxo.shared.core import codec
from auxo.shared.core.errors import InputError
from auxo.shared.core.results import Excluded, Result
from auxo.shared.models.covariates import ModelCovariate, encode
from auxo.shared.models.model import Convergence, GrowthModel
from auxo.shared.models.prediction import predict
from auxo.shared.models.registry import MODELS
from auxo.shared.models.sample import Sample
from auxo.shared.models.spec import ModelSpec, caveats
from auxo.shared.models.visits import Visits, sex_labels


@dataclass(frozen=True)
class FittedModel:
    """All that prediction needs. It holds no rows or ids."""

    type: str
    measure: Measure
    sexes: list[Sex]
    min_age_years: float
    max_age_years: float
    covariates: list[ModelCovariate]
    state: Any  # the model's own fields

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
        encode(cohort, self.covariates)


@dataclass(frozen=True)
class ModelResult(Result):
    """A growth model fitted to `n` measurements. The keys of `parameters` depend on its type."""

    model: str
    measure: Measure
    n: int
    children: int
    parameters: dict[str, Any]
    convergence: Convergence
    fitted: FittedModel
    excluded: Excluded


def fit_model(sample: Sample, spec: ModelSpec) -> ModelResult:
    visits = sample.visits()
    model = spec.fit(visits)
    fitted = FittedModel(
        spec.type,
        sample.measure,
        sexes=[SEXES[int(male)] for male in np.unique(visits.male)],
        min_age_years=float(visits.age_years.min()),
        max_age_years=float(visits.age_years.max()),
        covariates=sample.covariates,
        state=model,
    )
    return ModelResult(
        spec.name,
        sample.measure,
        n=len(visits),
        children=len(visits.children),
        parameters=model.parameters(),
        convergence=model.convergence,
        fitted=fitted,
        excluded=sample.excluded(),
        notices=caveats(model),
    )


def population_curves(fitted: FittedModel, visits: Visits) -> pa.Table:
    """The median and 95% interval by sex and age, for an unmeasured child of average covariates."""
    grid = np.linspace(np.sqrt(fitted.min_age_years), np.sqrt(fitted.max_age_years), 101) ** 2
    male, ages = (axis.ravel() for axis in np.meshgrid(np.unique(visits.male), grid, indexing="ij"))
    covariates = np.tile(visits.covariates.mean(axis=0), (len(ages), 1))
    asked = Visits.asked(fitted.measure, male.astype(np.int64), male, ages, covariates)
    found = predict(fitted.restore(), visits.take(np.s_[:0]), asked)
    return pa.table({"sex": sex_labels(male), "age_years": ages, **vars(found)})
