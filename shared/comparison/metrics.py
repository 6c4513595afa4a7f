"""The errors of Grigsby et al. (2018): for each child, summarised over children, and ranked.

MSE is a child's mean squared error. nMSE divides each square by the squared value, aMSE is the MSE
within an age stratum, and wMSE weights each child. Whether a model's lead is real is judged by a
paired bootstrap of the median error over children.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import SEXES, sex_labels
from auxo.shared.cohort.observations import HALF_A_DAY_YEARS, Observations
from auxo.shared.comparison.holdouts import Holdout
from auxo.shared.comparison.results import ErrorSummary, Metric, ModelRank, SubgroupError
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.models.visits import Visits, are_infants
from auxo.shared.numerics.runs import Runs

_INFANT_WINDOW_MONTHS = (3.0, 12.0)
_STRATUM_WIDTHS_MONTHS = (12, 24, 36, 60, 120, 240)
_MAX_STRATA = 12
_MAX_WEIGHT = 10**12

_Spread: TypeAlias = tuple[float, float, float, float, int]  # median, q1, q3, mean, children

MIN_CHILDREN = 10  # with fewer, the bootstrap is too sure of itself to call any lead real
_RESAMPLES = 1000
_CELLS = 2**16  # drawn at a time


@dataclass(frozen=True)
class AgeStrata:
    """Ranges of age that hold their lower edge. The last has no upper one."""

    edges_months: Floats  # from 0

    @classmethod
    def of(cls, age_years: Floats, edges_months: list[float] | None) -> Self:
        if edges_months is not None:
            return cls(np.unique([0.0, *edges_months]))
        widths = (w for w in _STRATUM_WIDTHS_MONTHS if 12 * np.ptp(age_years) <= _MAX_STRATA * w)
        width = 6 if are_infants(age_years) else next(widths)
        return cls(np.arange(0.0, 12 * age_years.max() + 2 * width, width))

    @property
    def labels(self) -> list[str]:
        closed = [f"{low:g}-{high:g}" for low, high in pairwise(self.edges_months)]
        return [*closed, f"{self.edges_months[-1]:g}+"]

    def index(self, age_years: Floats) -> Ints:
        return np.searchsorted(self.edges_months, np.round(12 * age_years, 9), side="right") - 1


@dataclass(frozen=True)
class VelocityQuartiles:
    """Each child's quartile of velocity, from 1 for the slowest; NaN where it has no velocity."""

    quartile: Floats
    window_months: tuple[float, float] | None  # None: from each child's first visit to its last

    @classmethod
    def of(cls, visits: Visits, asked_months: Sequence[float] | None) -> Self:
        """By default the paper's window, if most children who were followed up have one in it."""
        first, last = asked_months or _INFANT_WINDOW_MONTHS
        window: tuple[float, float] | None = first, last
        velocity = _velocity(visits, (first, last))
        if asked_months is None:
            whole = _velocity(visits, (0, 12 * visits.age_years.max()))
            if 2 * np.isfinite(velocity).sum() < np.isfinite(whole).sum():
                velocity, window = whole, None
        known = np.isfinite(velocity)
        cuts = np.quantile(velocity[known], [0.25, 0.5, 0.75]) if known.any() else np.empty(0)
        return cls(np.where(known, 1 + np.searchsorted(cuts, velocity, "right"), np.nan), window)


def column_weights(found: Observations, name: str) -> Floats:
    """Each child's mean of the column; NaN where it has no number that is at least 0."""
    values, children = found.cohort.numbers(name)[0][found.row], found.children
    known = values >= 0
    if not (values > 0).any() or (values > _MAX_WEIGHT).any():
        message = f"`{name}` must hold numbers from 0 to {_MAX_WEIGHT:,}, and not only zeros."
        raise InputError("invalid_weights", message, column=name)
    counts = children.sum(known.astype(float))
    return children.sum(np.where(known, values, 0)) / np.where(counts, counts, np.nan)


def _velocity(visits: Visits, window_months: tuple[float, float]) -> Floats:
    """Per year, between the visits nearest the window's ends; NaN if those are on one day."""
    first, last = (_nearest(visits, months / 12) for months in window_months)
    years = visits.age_years[last] - visits.age_years[first]
    gain = visits.value[last] - visits.value[first]
    return gain / np.where(years > HALF_A_DAY_YEARS, years, np.nan)


def _nearest(visits: Visits, age_years: float) -> Ints:
    children, distance = visits.children, np.abs(visits.age_years - age_years)
    least = children.min(distance)
    rows = np.flatnonzero(distance == least[children.index])
    return rows[np.searchsorted(rows, children.starts)]


@dataclass(frozen=True)
class HeldOutVisits:
    """The held-out visits of one holdout, over all its repeats, sorted by child and age."""

    visits: Visits
    row: Ints  # into the cohort's rows, from 0
    repeat: Ints
    ids: pa.Array
    origins: dict[str, pa.Array]  # the columns `file` and `line`
    weight: Floats  # the child's
    velocity_quartile: Floats  # the child's


@dataclass(frozen=True)
class HoldoutErrors:
    """Every model's predictions in one holdout. Errors are shaped (n_models, n_children)."""

    holdout: Holdout
    models: list[str]
    tested: HeldOutVisits
    forecast: Floats  # (3, n_models, n_test): the prediction, and the ends of its interval

    @cached_property
    def squares(self) -> Floats:
        squares: Floats = (self.forecast[0] - self.tested.visits.value) ** 2
        return squares

    @cached_property
    def errors(self) -> dict[Metric, Floats]:
        visits = self.tested.visits
        mse = _means(visits.children, self.squares)
        squared = visits.value**2
        relative = _means(visits.children, self.squares / np.where(squared > 0, squared, np.inf))
        share_used = _means(visits.children, (squared[None] > 0).astype(float))
        nmse = relative / np.where(share_used > 0, share_used, np.nan)
        return {"mse": mse, "nmse": nmse, "wmse": mse * self._per_child(self.tested.weight)}

    def summary(self, strata: AgeStrata) -> Iterator[ErrorSummary]:
        whole = [(metric, None, errors) for metric, errors in self.errors.items()]
        for metric, stratum, errors in (*whole, *self._by_age(strata)):
            for model, spread in self._spreads(errors):
                yield ErrorSummary(
                    model, self.holdout.scenario, self.holdout.fraction, metric, stratum, *spread
                )

    def subgroups(self) -> Iterator[SubgroupError]:
        male = self._per_child(self.tested.visits.male)
        quartile = self._per_child(self.tested.velocity_quartile)
        groups = {str(sex): male == code for code, sex in enumerate(SEXES)}
        groups |= {f"velocity_q{code}": quartile == code for code in (1, 2, 3, 4)}
        for name, members in groups.items():
            for model, spread in self._spreads(self.errors["mse"][:, members]):
                yield SubgroupError(
                    model, self.holdout.scenario, self.holdout.fraction, name, *spread
                )

    def ranking(self, metric: Metric, seed: int) -> list[ModelRank]:
        errors, observed = _known(self.errors[metric]), self.tested.visits.value
        coverage = np.mean((self.forecast[1] <= observed) & (observed <= self.forecast[2]), axis=1)
        return (
            rank(self.holdout, self.models, metric, errors, coverage, seed) if errors.size else []
        )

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
        table = self._table(shared, ("predicted", "lower", "upper"), list(self.forecast))
        for name, column in tested.origins.items():
            table = table.append_column(name, [column] * len(self.models))
        return table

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
        """For each model in turn: its name, the holdout, the `shared` columns and its values."""
        size = values[0].shape[1]
        holdout = {
            "scenario": pa.repeat(self.holdout.scenario, size),
            "fraction": pa.repeat(pa.scalar(self.holdout.fraction, pa.float64()), size),
        }
        return pa.concat_tables(
            pa.table(
                {"model": pa.repeat(model, size), **holdout, **shared}
                | {n: pa.array(v[at], from_pandas=True) for n, v in zip(names, values, strict=True)}
            )
            for at, model in enumerate(self.models)
        )

    def _by_age(self, strata: AgeStrata) -> Iterator[tuple[Metric, str, Floats]]:
        stratum = strata.index(self.tested.visits.age_years)
        for place in np.unique(stratum):
            inside = stratum == place
            children = Runs.of(self.tested.visits.child[inside])
            yield "amse", strata.labels[place], _means(children, self.squares[:, inside])

    def _spreads(self, errors: Floats) -> Iterator[tuple[str, _Spread]]:
        known = _known(errors)
        if known.size:
            means = known.mean(axis=1).tolist()
            for model, (q1, median, q3), mean in zip(
                self.models, _quantiles(known, [0.25, 0.5, 0.75]).tolist(), means, strict=True
            ):
                yield model, (median, q1, q3, mean, known.shape[1])

    def _per_child(self, values: Floats) -> Floats:
        return values[self.tested.visits.children.starts]


def _means(children: Runs, values: Floats) -> Floats:
    return children.sum(values, axis=1) / children.sizes


def _quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """Of each row. NumPy's `quantile` is the same, but its overhead was half of a small summary."""
    place = np.multiply(shares, values.shape[1] - 1)
    ordered, below, above = np.sort(values), np.floor(place).astype(int), np.ceil(place).astype(int)
    return np.asarray(ordered[:, below] + (place - below) * (ordered[:, above] - ordered[:, below]))


def _known(errors: Floats) -> Floats:
    """Without the children who have no weight, or only values of zero."""
    return errors[:, ~np.isnan(errors[0])]


def rank(
    holdout: Holdout, models: list[str], metric: Metric, errors: Floats, coverage: Floats, seed: int
) -> list[ModelRank]:
    """Best first. `errors` is (n_models, n_children)."""
    medians, resampled = np.median(errors, axis=1), bootstrap_medians(errors, seed)
    order = np.argsort(medians, kind="stable")
    leader = order[0]
    lower, upper = _quantiles(resampled - resampled[leader], [0.025, 0.975]).T
    real = (lower > 0) & (errors.shape[1] >= MIN_CHILDREN)
    real[leader] = len(models) > 1 and real[order[1:]].all()
    first = resampled == resampled.min(axis=0)
    share_first = np.mean(first / first.sum(axis=0), axis=1)
    return [
        ModelRank(
            models[model],
            holdout.scenario,
            holdout.fraction,
            metric,
            rank=1 + int(np.sum(medians < medians[model])),
            median=float(medians[model]),
            behind=float(medians[model] - medians[leader]),
            behind_lower=float(lower[model]),
            behind_upper=float(upper[model]),
            share_first=float(share_first[model]),
            lead_is_real=bool(real[model]),
            coverage=float(coverage[model]),
            children=errors.shape[1],
        )
        for model in order
    ]


def bootstrap_medians(errors: Floats, seed: int) -> Floats:
    """Shape (n_models, n_resamples). All models get the same resamples of the children."""
    random, children = np.random.default_rng(seed), errors.shape[1]
    step, half = max(1, _CELLS // children), children // 2
    single, medians = errors.astype(np.float32), []  # partitions twice as fast
    for start in range(0, _RESAMPLES, step):
        rows = random.integers(children, size=(min(step, _RESAMPLES - start), children))
        drawn = single.take(rows, axis=1)
        drawn.partition(half)
        lower = drawn[..., half] if children % 2 else drawn[..., :half].max(axis=-1)
        medians.append((lower.astype(float) + drawn[..., half]) / 2)
    return np.hstack(medians)
