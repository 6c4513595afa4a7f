"""The measurements that a growth model is fitted to, and the points at which it predicts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from auxo.shared.cohort.cohort import Measure, Series
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.numerics.runs import Runs

MAX_VISITS = 500  # per child: the work for one child may be cubic in this


@dataclass(frozen=True)
class Visits:
    """Visits sorted by child and age. The arrays share one shape: (n,), or a batch's (b, m)."""

    measure: Measure
    child: Ints
    male: Floats
    age_years: Floats
    value: Floats  # cm, kg or kg/m²; NaN where it is to be predicted
    covariates: Floats  # (*shape, n_covariates)

    @classmethod
    def of(cls, series: Series, measure: Measure, covariates: Floats | None = None) -> Self:
        covariates = np.empty((len(series), 0)) if covariates is None else covariates
        return cls(measure, series.child, series.male, series.age_years, series.value, covariates)

    def __len__(self) -> int:
        return len(self.child)

    @cached_property
    def children(self) -> Runs:
        return Runs.of(self.child)

    def take(self, items: Any) -> Self:
        """Indexed as NumPy does: rows shaped (b, m) give a batch."""
        columns = (self.male, self.age_years, self.value, self.covariates)
        return type(self)(self.measure, self.child[items], *(column[items] for column in columns))
