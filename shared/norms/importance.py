"""How much of the outcome a model explains, and the order of importance of its variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from auxo.shared.norms.regression import CellSums
from auxo.shared.norms.result import VariableImportance
from auxo.shared.norms.sample import Layout, Sample


@dataclass(frozen=True)
class Errors:
    """A fit's sum of squared errors, beside the outcome's about its mean."""

    n: int
    parameters: float
    sse: float
    sst: float

    @classmethod
    def of(cls, sample: Sample, sums: CellSums) -> Self:
        """For least squares in each cell of `sums`."""
        sse, parameters = sums.least_squares()
        squares = sample.unit[-1] ** 2
        sst = sums.products[..., -1, -1].sum()  # the outcome is measured from its mean
        return cls(
            len(sample), float(parameters.sum()), float(sse.sum() * squares), float(sst * squares)
        )

    @property
    def mean_square(self) -> float:
        """NaN if the fit has a parameter for every row."""
        freedom = self.n - self.parameters
        return float(self.sse / freedom) if freedom > 0 else np.nan

    @property
    def adjusted_r2(self) -> float:
        return float(1 - self.mean_square / (self.sst / (self.n - 1)))


def importance(sample: Sample) -> list[VariableImportance]:
    """The paper's table 1: age, and then whichever variable raises adjusted R² most, in turn."""
    terms = sample.terms

    @cache
    def cell_sums(strata: frozenset[str]) -> CellSums:
        kept = [values for values in sample.predictors.strata if values.variable.name in strata]
        coarser = replace(sample.predictors, strata=kept)
        layout = Layout.of(coarser.stratum_key, coarser.age_years)
        return CellSums.of(sample.table, layout.cell, layout.shape)

    def adjusted_r2(names: Sequence[str]) -> float:
        sums = cell_sums(frozenset(names).intersection(terms.strata))
        return Errors.of(sample, sums.keeping(sample.term_indices(names))).adjusted_r2

    order = _forward([*terms.strata, *terms.covariates], adjusted_r2)
    shares = [adjusted_r2(order[:count]) for count in range(len(order) + 1)]
    gains = np.diff(shares, prepend=0).tolist()
    return [*map(VariableImportance, ["age", *order], shares, gains)]


def ordered_covariates(sample: Sample) -> list[str]:
    """Step 3 of MS²: the covariates, most important first, given age and all the strata."""

    def adjusted_r2(names: Sequence[str]) -> float:
        return Errors.of(sample, sample.sums.keeping(sample.term_indices(names))).adjusted_r2

    return _forward(sample.terms.covariates, adjusted_r2)


def _forward(names: Sequence[str], merit: Callable[[Sequence[str]], float]) -> list[str]:
    """Forward selection. Ties go by name, so the order in the request does not matter."""
    chosen: list[str] = []
    left = sorted(names)
    while left:
        merits = np.nan_to_num([merit([*chosen, name]) for name in left], nan=-np.inf)
        chosen.append(left.pop(int(np.argmax(merits.round(10)))))
    return chosen
