"""The errors of Grigsby et al. (2018), for each child and summarised over children."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import SEXES
from auxo.shared.comparison.groups import Strata
from auxo.shared.comparison.holdouts import Case
from auxo.shared.comparison.ranking import rank
from auxo.shared.comparison.results import ErrorSummary, Metric, ModelRank, SubgroupError
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.models.visits import Visits, sex_labels
from auxo.shared.numerics.runs import Runs

_Spread: TypeAlias = tuple[float, float, float, float, int]  # median, q1, q3, mean, children


@dataclass(frozen=True)
class Tested:
    """The held-out visits of one case, over all its repeats, sorted by child and age."""

    visits: Visits
    row: Ints  # into the cohort's rows, from 0
    repeat: Ints
    ids: pa.Array
    weight: Floats  # the child's
    velocity_quartile: Floats  # the child's


@dataclass(frozen=True)
class Scores:
    """Every model's predictions in one case. Errors are shaped (n_models, n_children)."""

    case: Case
    models: list[str]
    tested: Tested
    forecast: Floats  # (3, n_models, n_test): the prediction, and the ends of its interval

    @cached_property
    def squares(self) -> Floats:
        squares: Floats = (self.forecast[0] - self.tested.visits.value) ** 2
        return squares

    @cached_property
    def errors(self) -> dict[Metric, Floats]:
        visits = self.tested.visits
        mse = _means(visits.children, self.squares)
        nmse = _means(visits.children, self.squares / visits.value**2)
        return {"mse": mse, "nmse": nmse, "wmse": mse * self._per_child(self.tested.weight)}

    def summary(self, strata: Strata) -> Iterator[ErrorSummary]:
        whole = [(metric, None, errors) for metric, errors in self.errors.items()]
        for metric, stratum, errors in (*whole, *self._by_age(strata)):
            for model, spread in self._spreads(errors):
                yield ErrorSummary(
                    model, self.case.scenario, self.case.fraction, metric, stratum, *spread
                )

    def subgroups(self) -> Iterator[SubgroupError]:
        male = self._per_child(self.tested.visits.male)
        quartile = self._per_child(self.tested.velocity_quartile)
        groups = {str(sex): male == code for code, sex in enumerate(SEXES)}
        groups |= {f"velocity_q{code}": quartile == code for code in (1, 2, 3, 4)}
        for name, members in groups.items():
            for model, spread in self._spreads(self.errors["mse"][:, members]):
                yield SubgroupError(model, self.case.scenario, self.case.fraction, name, *spread)

    def ranking(self, metric: Metric, seed: int) -> list[ModelRank]:
        errors, observed = _known(self.errors[metric]), self.tested.visits.value
        coverage = np.mean((self.forecast[1] <= observed) & (observed <= self.forecast[2]), axis=1)
        return rank(self.case, self.models, metric, errors, coverage, seed) if errors.size else []

    def predictions_table(self) -> pa.Table:
        tested = self.tested
        shared = {
            "repeat": tested.repeat,
            "row": tested.row + 1,
            "id": tested.ids,
            "sex": sex_labels(tested.visits.male),
            "age_years": tested.visits.age_years,
            "observed": tested.visits.value,
        }
        return self._table(shared, ("predicted", "lower", "upper"), list(self.forecast))

    def errors_table(self) -> pa.Table:
        tested, children = self.tested, self.tested.visits.children
        quartile = pa.array(self._per_child(tested.velocity_quartile), from_pandas=True)
        shared = {
            "id": tested.ids.take(children.starts),
            "sex": sex_labels(self._per_child(tested.visits.male)),
            "predictions": children.sizes,
            "velocity_quartile": quartile.cast(pa.int64()),
            "weight": pa.array(self._per_child(tested.weight), from_pandas=True),
        }
        return self._table(shared, list(self.errors), list(self.errors.values()))

    def _table(
        self, shared: dict[str, pa.Array], names: Sequence[str], values: list[Floats]
    ) -> pa.Table:
        """For each model in turn: its name, the case, the `shared` columns and its own values."""
        size = values[0].shape[1]
        case = {
            "scenario": pa.repeat(self.case.scenario, size),
            "fraction": pa.repeat(pa.scalar(self.case.fraction, pa.float64()), size),
        }
        return pa.concat_tables(
            pa.table(
                {"model": pa.repeat(model, size), **case, **shared}
                | {n: pa.array(v[at], from_pandas=True) for n, v in zip(names, values, strict=True)}
            )
            for at, model in enumerate(self.models)
        )

    def _by_age(self, strata: Strata) -> Iterator[tuple[Metric, str, Floats]]:
        stratum = strata.index(self.tested.visits.age_years)
        for place in np.unique(stratum):
            inside = stratum == place
            children = Runs.of(self.tested.visits.child[inside])
            yield "amse", strata.labels[place], _means(children, self.squares[:, inside])

    def _spreads(self, errors: Floats) -> Iterator[tuple[str, _Spread]]:
        known = _known(errors)
        if known.size:
            spreads = np.vstack([np.quantile(known, [0.5, 0.25, 0.75], axis=1), known.mean(axis=1)])
            for model, (median, q1, q3, mean) in zip(self.models, spreads.T.tolist(), strict=True):
                yield model, (median, q1, q3, mean, known.shape[1])

    def _per_child(self, values: Floats) -> Floats:
        return values[self.tested.visits.children.starts]


def _means(children: Runs, values: Floats) -> Floats:
    return children.sum(values, axis=1) / children.sizes


def _known(errors: Floats) -> Floats:
    """Without the children who have no weight."""
    return errors[:, ~np.isnan(errors[0])]
