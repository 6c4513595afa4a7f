"""The measurements that a growth model is fitted to, and the points at which it predicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, Cohort
from auxo.shared.cohort.measures import Measure
from auxo.shared.cohort.observations import HALF_A_DAY_YEARS, Observations
from auxo.shared.cohort.variables import LARGEST, Variable, first_reasons, read_covariate
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.gestation import corrected_age

MAX_VISITS = 500  # per child: the work for one child may be cubic in this
_MAX_LEVELS = 12  # of a categorical covariate
_MIN_CHILDREN, _MIN_VISITS = 5, 20
_TERM_WEEKS = 37
_BLOCK_ROWS, _ROWS_PER_CHILD = 2**14, 12  # the matrices of a child take the room of so many rows

TOO_MANY = Notice("too_many_visits", f"This child has more than {MAX_VISITS} measurements.")
TOO_FEW = Notice(
    "too_few_visits",
    f"A growth model needs {_MIN_VISITS} usable measurements, "
    f"and {_MIN_CHILDREN} children who were measured on more than one day.",
)
_HUGE = Notice("implausible_value", "The value is too large to be a measurement.")


@dataclass(frozen=True)
class Visits:
    """Visits sorted by child and age. The arrays share one shape: (n,), or a batch's (b, m)."""

    measure: str
    child: Ints
    male: Floats
    age_years: Floats
    value: Floats  # in the measure's unit; NaN where it is to be predicted
    covariates: Floats  # (*shape, n_covariates)
    preterm_years: Floats  # from a preterm birth to 40 weeks; 0 for any other
    covariate_names: tuple[str, ...] = ()

    @classmethod
    def asked(
        cls, measure: str, child: Ints, male: Floats, age_years: Floats, covariates: Floats
    ) -> Self:
        """Visits to predict, as of children born at term. They need only be sorted by child."""
        unknown = np.full(len(child), np.nan)
        return cls(measure, child, male, age_years, unknown, covariates, np.zeros(len(child)))

    def __len__(self) -> int:
        return len(self.child)

    @cached_property
    def children(self) -> Runs:
        return Runs.of(self.child)

    @cached_property
    def days(self) -> Runs:
        """Each child's measurements of one day."""
        return self.children.split(np.diff(self.age_years, prepend=0) > HALF_A_DAY_YEARS)

    @cached_property
    def blocks(self) -> list[Self]:
        """In stretches of whole children, each of a few megabytes in a fit."""
        starts = self.children.starts
        first = Runs.of((starts + _ROWS_PER_CHILD * np.arange(len(starts))) // _BLOCK_ROWS).starts
        return [self.take(slice(*rows)) for rows in pairwise([*starts[first], len(self)])]

    @property
    def enough_to_fit(self) -> bool:
        days_each = np.bincount(self.children.index[self.days.starts])
        return len(self) >= _MIN_VISITS and int(np.sum(days_each > 1)) >= _MIN_CHILDREN

    def sampled(self, most_rows: int) -> Self:
        """All, or a fixed random draw of children with all their visits.

        Children seen once or twice say little about a covariance, so they are drawn less often.
        """
        children = self.children
        if len(self) <= most_rows:
            return self
        keys = np.random.default_rng(0).random(len(children)) / np.minimum(children.sizes, 3) ** 3
        order = np.argsort(keys)
        drawn = order[np.cumsum(children.sizes[order]) <= most_rows]
        return self.take(np.isin(children.index, drawn))

    def unmeasured(self) -> Self:
        return replace(self, value=np.full_like(self.value, np.nan))

    def take(self, items: Any) -> Self:
        """Indexed as NumPy does: rows shaped (b, m) give a batch."""
        arrays = ("child", "male", "age_years", "value", "covariates", "preterm_years")
        return replace(self, **{name: getattr(self, name)[items] for name in arrays})


def child_days(child: Ints, age_years: Floats) -> Floats:
    """One number for each child and day of age."""
    return np.asarray(child * 1e6 + np.round(age_years * DAYS_PER_YEAR))


def is_size(measure: str) -> bool:
    """Whether it is known to be above zero. Any other column may hold any number."""
    return Measure.named(measure).possible[0] > 0


def are_infants(age_years: Floats) -> bool:
    """Whether nearly all of these ages are under three."""
    return bool(np.mean(age_years <= 3) >= 0.99)


@published_as("ModelCovariate")
@dataclass(frozen=True)
class ModelCovariate:
    """A column of numbers, or of labels with an indicator for each of `levels` but the first."""

    name: str
    levels: list[str]
    changes_with_age: bool = False
    fewest_children: int | None = None  # at any one of its levels

    @classmethod
    def learn(cls, cohort: Cohort, name: str, measure: str) -> Self:
        _refuse_outcome(cohort, name, measure)
        levels = read_covariate(cohort, name, _MAX_LEVELS).variable.levels or ()
        if len(levels) == 1:
            message = f"The covariate `{name}` must hold numbers, or at least two labels."
            raise InputError("invalid_covariate", message, column=name)
        covariate = cls(name, list(levels))
        values = covariate.encode(cohort)
        known = np.flatnonzero(~np.isnan(values).any(axis=1))
        known = known[np.argsort(cohort.child[known])]
        changes = np.diff(values[known], axis=0)[np.diff(cohort.child[known]) == 0].any()
        return replace(covariate, changes_with_age=bool(changes))

    def counted(self, found: Observations) -> Self:
        """With the number of children behind its rarest level among these observations."""
        if not self.levels:
            return self
        level = self.variable.read(found.cohort).values[found.row].astype(np.int64)
        children = np.bincount(np.unique(found.child * _MAX_LEVELS + level) % _MAX_LEVELS)
        return replace(self, fewest_children=int(children[children > 0].min()))

    @property
    def variable(self) -> Variable:
        return Variable(self.name, "covariate", tuple(self.levels) or None)

    @property
    def terms(self) -> list[str]:
        return self.variable.terms[bool(self.levels) :]

    def encode(self, cohort: Cohort) -> Floats:
        """Shape (n_rows, n_terms), and NaN where a cell is empty or has an unknown level."""
        found = self.variable.read(cohort)
        return np.where(found.reasons.ok, found.columns[bool(self.levels) :], np.nan).T

    def at(self, cohort: Cohort, child: Ints, age_years: Floats) -> Floats:
        """The mean over each child's rows; only those of that day, if it changes with age."""
        values, keys = self.encode(cohort), self._key(cohort.child, cohort.age_years)
        known = ~np.isnan(values).any(axis=1) & ~np.isnan(keys)
        wanted = self._key(child, age_years)
        distinct, place = np.unique(np.append(wanted, keys[known]), return_inverse=True)
        totals = np.zeros((len(distinct), values.shape[1]))
        np.add.at(totals, place[len(child) :], values[known])
        counts = np.bincount(place[len(child) :], minlength=len(distinct))
        means: Floats = totals / np.where(counts, counts, np.nan)[:, None]
        return means[place[: len(child)]]

    def _key(self, child: Ints, age_years: Floats) -> Floats:
        return child_days(child, age_years if self.changes_with_age else np.zeros(len(child)))


@dataclass(frozen=True)
class ModelData:
    """The observations of one measure that growth models can use, and their covariates."""

    observations: Observations
    covariates: list[ModelCovariate]

    @classmethod
    def of(cls, cohort: Cohort, measure: str, covariates: Sequence[ModelCovariate] = ()) -> Self:
        columns = [covariate.variable.read(cohort) for covariate in covariates]
        against = first_reasons(cohort.against_unnamed(), columns)
        ties = [column.values for column in columns]
        found = Observations.of(cohort, [measure], against=against, ties=ties)
        found = found.without(np.abs(found.value) > LARGEST, _HUGE)
        crowded = (found.children.sizes > MAX_VISITS)[found.children.index]
        return cls(found.without(crowded, TOO_MANY), list(covariates))

    @classmethod
    def to_fit(cls, cohort: Cohort, measure: str, covariates: Iterable[str]) -> Self:
        """The rows that have all these covariates. Raises InputError if they are too few."""
        cohort.require_ids("A growth model")
        cohort.require_measure(measure)
        learned = [ModelCovariate.learn(cohort, n, measure) for n in dict.fromkeys(covariates)]
        data = cls.of(cohort, measure, learned)
        if not data.visits([]).enough_to_fit:
            raise InputError(TOO_FEW.code, TOO_FEW.message)
        return data

    @property
    def cohort(self) -> Cohort:
        return self.observations.cohort

    def without_any(self, reasons: Reasons) -> Self:
        return replace(self, observations=self.observations.without_any(reasons))

    def visits(self, names: Sequence[str] | None = None) -> Visits:
        """With the covariates of these names, or all."""
        found = self.observations
        used = [each for each in self.covariates if names is None or each.name in names]
        terms = [each.encode(self.cohort)[found.row] for each in used]
        return Visits(
            found.measure.name,
            found.child,
            found.male,
            found.age_years,
            found.value,
            np.hstack([np.empty((len(found), 0)), *terms]),
            self.preterm_years[found.child],
            tuple(term for each in used for term in each.terms),
        )

    @cached_property
    def preterm_years(self) -> Floats:
        """For each of the cohort's children, from the shortest gestation in any of its rows."""
        cohort, years = self.cohort, np.zeros(len(self.cohort))
        rows = np.flatnonzero(cohort.gestation_weeks < _TERM_WEEKS)
        early = -corrected_age(np.zeros(len(rows)), cohort.gestation_weeks[rows], "always")
        np.maximum.at(years, cohort.child[rows], early)
        return years


def _refuse_outcome(cohort: Cohort, name: str, measure: str) -> None:
    """Refuse a covariate that is read from the same column as the measure, as BMI is."""
    in_both = set(cohort.unused(set())) - {*cohort.unused({name}), *cohort.unused({measure})}
    if in_both or name == "id":
        message = f"`{name}` cannot be a covariate: it gives away what is to be predicted."
        raise InputError("invalid_covariate", message, column=name)
