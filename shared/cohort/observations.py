"""The measurements that a method works on, and a reason for each one that it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, Cohort, sex_labels
from auxo.shared.cohort.measures import Measure
from auxo.shared.cohort.ordering import Key, lexical_order
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import DUPLICATE, MISSING_MEASURE
from auxo.shared.numerics.runs import Runs

HALF_A_DAY_YEARS = 0.5 / DAYS_PER_YEAR


@dataclass(frozen=True)
class Observations:
    """Usable values, sorted by series, child and age, whatever the order of the file's rows.

    A series is one measure in one group, and is numbered `group * len(measures) + measure`.
    An exact copy of a child's measurement counts once.
    """

    cohort: Cohort
    measures: tuple[Measure, ...]
    entry: Ints  # (n,) into the cohort's measurements
    series: Ints  # (n,)
    reasons: Reasons  # for every one of the cohort's measurements

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        measures: Sequence[str],
        *,
        group: Ints | None = None,
        against: Reasons | None = None,
        ties: Sequence[Floats] = (),
    ) -> Self:
        """Each keyword has one item for each row of the cohort.

        `against` holds a method's own reasons for leaving whole rows out, such as a missing id.
        `ties` are the other columns that it reads: they settle which of two copies is kept.
        """
        cohort = cohort.carrying(measures)
        found = cohort.measurements
        reasons = found.reasons.merge(against.take(found.row)) if against else found.reasons
        place = cohort.places_in(measures)
        entry = np.flatnonzero((place >= 0) & reasons.ok)
        series = place[entry]
        if group is not None:
            series += group[found.row[entry]] * len(measures)
        unsorted = cls(cohort, tuple(map(Measure.named, measures)), entry, series, reasons)
        return unsorted._sorted(ties)._without_copies()

    def __len__(self) -> int:
        return len(self.entry)

    @property
    def measure(self) -> Measure:
        """Of a method that works on one."""
        (measure,) = self.measures
        return measure

    @cached_property
    def row(self) -> Ints:
        """Into the cohort's rows, from 0."""
        return self.cohort.measurements.row[self.entry]

    @cached_property
    def value(self) -> Floats:
        return self.cohort.measurements.value[self.entry]

    @cached_property
    def child(self) -> Ints:
        return self.cohort.child[self.row]

    @cached_property
    def male(self) -> Floats:
        return self.cohort.male[self.row]

    @cached_property
    def age_years(self) -> Floats:
        """Since birth, not corrected."""
        return self.cohort.age_years[self.row]

    @cached_property
    def gestation_weeks(self) -> Floats:
        return self.cohort.gestation_weeks[self.row]

    @cached_property
    def children(self) -> Runs:
        """Each child's values in each series."""
        return Runs.of(self.series * len(self.cohort) + self.child)

    @cached_property
    def days(self) -> Runs:
        """Each child's values of one day in each series."""
        return self.children.split(np.diff(self.age_years, prepend=0) > HALF_A_DAY_YEARS)

    def take(self, items: Ints | Bools | slice) -> Self:
        """Some of the values. The others get no reason, so they are not listed as left out."""
        return replace(self, entry=self.entry[items], series=self.series[items])

    def without(self, where: Bools, reason: Notice) -> Self:
        return self.without_any(Reasons.none(len(self)).add(where, reason))

    def without_any(self, reasons: Reasons) -> Self:
        """Leave out each value that has one of `reasons`, which are in this order."""
        if reasons.ok.all():
            return self
        index = np.full(len(self.reasons.index), -1)
        index[self.entry] = reasons.index
        merged = self.reasons.merge(Reasons(index, reasons.known))
        return replace(self.take(reasons.ok), reasons=merged)

    def table(self) -> pa.Table:
        return pa.table(
            {
                "row": self.row + 1,
                "id": self.cohort.ids.take(self.row),
                "sex": sex_labels(self.male),
                "age_years": self.age_years,
                "value": self.value,
            }
        )

    def left_out(self) -> tuple[Ints, Reasons]:
        """The measurements that have a reason, and one for each row that has no wanted measure."""
        row = self.cohort.measurements.row
        wanted = self.cohort.places_in([measure.name for measure in self.measures]) >= 0
        has_wanted = np.bincount(row[wanted], minlength=len(self.cohort)) > 0
        stands_in = ~has_wanted[row] & (np.diff(row, prepend=-1) > 0)
        entry = np.flatnonzero(stands_in | (wanted & ~self.reasons.ok))
        lacking = " or ".join(measure.wording for measure in self.measures)
        absent = Notice(MISSING_MEASURE, f"The row has no {lacking}.")
        reasons = self.cohort.reasons.take(row[entry]).add(stands_in[entry], absent)
        return entry, reasons.merge(self.reasons.take(entry))

    def excluded(self) -> pa.Table:
        """What is left out, as `ExcludedRow`s in the file's order."""
        return self.cohort.excluded_measurements(*self.left_out())

    def _sorted(self, ties: Sequence[Floats]) -> Self:
        """Rows without an id come first in their series, in the order of their own contents."""
        cohort, row = self.cohort, self.row
        owner = cohort.child + 1
        if cohort.ids.null_count:
            owner *= np.asarray(cohort.ids.is_valid())
        day = np.fmax(cohort.age_years * DAYS_PER_YEAR, 0).astype(np.int64)
        visit = owner * (day.max(initial=0) + 1) + day  # one number settles nearly all the order

        def of_row(column: Floats) -> Key:
            return lambda items: column[row[items]]

        keys = (
            lambda items: self.series[items] * (visit.max(initial=0) + 1) + visit[row[items]],
            *map(of_row, (cohort.age_years, cohort.male, cohort.gestation_weeks)),
            lambda items: cohort.measurements.value[self.entry[items]],
            *map(of_row, reversed(ties)),
        )
        return self.take(lexical_order(len(self), keys)[0])

    def _without_copies(self) -> Self:
        later = np.flatnonzero(self.age_years[1:] == self.age_years[:-1]) + 1
        if not len(later):
            return self
        is_copy = np.zeros(len(self), bool)
        same = (each[later] == each[later - 1] for each in (self.series, self.child, self.value))
        is_copy[later] = np.all(list(same), axis=0)
        return self.without(is_copy, DUPLICATE) if is_copy.any() else self
