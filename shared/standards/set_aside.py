"""The values that cleaning keeps out of a verdict, and what that means for the verdict.

An earlier wrong value is simply left out. A wrong or doubtful latest value hides how the child is
doing now, so the child is never called usual just because it was left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cleaning import Judgement
from auxo.shared.cleaning.causes import CAUSES
from auxo.shared.cohort.cohort import Cohort
from auxo.shared.cohort.observations import HALF_A_DAY_YEARS
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.standards.findings import Finding, describe_doubtful, describe_rejected
from auxo.shared.standards.tracked_values import is_recent

VERDICTS = ("unusual", "remeasure", "usual")  # most urgent first
UNUSUAL, REMEASURE, USUAL, NO_VERDICT = range(4)
# A baby who fails to gain weight can look just like a wrong unit. So a value within this much of
# the last believed one may be real, whatever cause would explain it.
_MOST_RATIO = 1.7
_STALE_YEARS = 0.75  # a believed value this much older than the latest says too little of today
_NEARLY_GROWN_YEARS = 17  # unless the child has all but stopped growing
_HEIGHT_GROWN_YEARS = (14, 16)  # by when many a girl's height, and many a boy's, stays the same
_UNREADABLE = {"impossible_value", "unreadable_number", "unknown_unit", "conflicting_values"}
DOUBTS = {cause.code for cause in CAUSES} - {"same_day"} | _UNREADABLE


def by_urgency(children: pa.Table) -> pa.Table:
    """By `verdict` in the order of `VERDICTS`, with none last, and then by `p_value`."""
    place = pc.index_in(children["verdict"], pa.array(VERDICTS)).fill_null(NO_VERDICT)
    return children.take(np.lexsort((children["p_value"].to_numpy(), place.to_numpy())))


@dataclass(frozen=True)
class SetAside:
    """Of the measures that a verdict rests on."""

    believed: Cohort  # with a reason against each value that is not kept
    entry: Ints  # (n,) the values that are set aside, in order of child, measure and age
    later_years: Floats  # (n,) how long after the last believed value of that child and measure
    last_value: Floats  # (n,) that value, or NaN
    meant: Floats  # (n,) what a value that cannot be real was meant to be, where the cause tells
    judgement: Judgement | None

    @classmethod
    def nothing(cls, cohort: Cohort) -> Self:
        return cls(cohort, np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0), None)

    @classmethod
    def of(cls, judgement: Judgement, measures: Sequence[str]) -> Self:
        cohort = judgement.applied()
        found, place = cohort.measurements, cohort.places_in(measures)
        dated = (np.isfinite(cohort.age_years) & np.asarray(cohort.ids.is_valid()))[found.row]
        entry = np.flatnonzero(found.reasons.has(*DOUBTS) & (place >= 0) & dated)
        if not len(entry):
            return replace(cls.nothing(cohort), judgement=judgement)
        child, age_years = cohort.child[found.row], cohort.age_years[found.row]
        series, kept = child * len(measures) + place, found.reasons.ok & (place >= 0)
        entry = entry[np.lexsort((found.value[entry], age_years[entry], series[entry]))]
        last_years = _largest(age_years, series, kept)
        last_value = _largest(found.value, series, kept & (age_years == last_years))[entry]
        seen_years = _largest(age_years, child, place >= 0)[entry]
        recent = is_recent(age_years[entry], seen_years)
        later_years = np.nan_to_num(age_years[entry] - last_years[entry], nan=np.inf)
        ratio = found.value[entry] / last_value
        could_be_real = (ratio < _MOST_RATIO) & (ratio > 1 / _MOST_RATIO)
        meant = np.where(could_be_real, np.nan, judgement.suggested[entry])
        return cls(cohort, entry, np.where(recent, later_years, 0), last_value, meant, judgement)

    @cached_property
    def is_latest(self) -> Bools:
        return self.later_years > HALF_A_DAY_YEARS

    @cached_property
    def child(self) -> Ints:
        return self.believed.child[self.believed.measurements.row[self.entry]]

    def restored(self) -> Cohort | None:
        """The children whose latest values were set aside, with those values taken as true.

        A value that cannot be real, such as a height in inches, is taken as it was `meant`, and
        a BMI that was derived from it stays out.
        """
        if self.judgement is None or not self.is_latest.any():
            return None
        found, derived = self.believed.measurements, self.judgement.derived[self.entry]
        row = found.row[self.entry]
        sources = [self.believed.height_row[row], self.believed.weight_row[row]]
        corrected = np.isin(sources, row[~np.isnan(self.meant) & ~derived]).any(axis=0)
        chosen = self.is_latest & self._readable & ~(derived & corrected)
        entry, meant = self.entry[chosen], self.meant[chosen]
        index, value = found.reasons.index.copy(), found.value.copy()
        index[entry], value[entry] = -1, np.where(np.isnan(meant), value[entry], meant)
        found = replace(found, value=value, reasons=Reasons(index, found.reasons.known))
        in_doubt = np.isin(self.believed.child, self.child[self.is_latest])
        return replace(self.believed, measurements=found).only(in_doubt)

    def verdicts(
        self, children: Ints, p_value: Floats, p_if_true: Floats, alpha: float
    ) -> tuple[Ints, Floats]:
        """Each child's place in `VERDICTS`, and its p-value.

        `p_value` is from the believed values and `p_if_true` from `restored`; either may be NaN.
        A child is to be measured again if its latest values are unconfirmed, unreadable or in a
        wrong unit, would make it unusual, or leave nothing recent to judge by.
        """
        in_doubt = np.isin(children, self.child[self._leaves_doubt()]) | np.isnan(p_value)
        remeasure = (p_if_true <= alpha) | (in_doubt & ~np.isnan(p_if_true))
        conditions = [p_value <= alpha, remeasure, ~np.isnan(p_value)]
        verdict = np.select(conditions, [UNUSUAL, REMEASURE, USUAL], NO_VERDICT)
        return verdict, np.where(verdict == REMEASURE, p_if_true, p_value)

    def _leaves_doubt(self) -> Bools:
        if self.judgement is None:
            return self.is_latest
        cohort, derived = self.believed, self.judgement.derived[self.entry]
        row = cohort.measurements.row[self.entry]
        of_height = derived | (cohort.places_in(["height"])[self.entry] == 0)
        height_grown_years = np.interp(cohort.male[row], [0, 1], _HEIGHT_GROWN_YEARS)
        last_years = _largest(cohort.age_years[row], self.child, self.is_latest)
        grown = last_years >= np.where(of_height, height_grown_years, _NEARLY_GROWN_YEARS)
        stale = (self.later_years > _STALE_YEARS) & ~grown
        unusable = ~self._readable | ~np.isnan(self.meant)
        return (stale | unusable | self.judgement.unconfirmed[self.entry]) & self.is_latest

    @cached_property
    def _readable(self) -> Bools:
        return self.believed.measurements.value[self.entry] > 0

    def findings(self, with_derived: bool) -> dict[int, list[Finding]]:
        """By child, one for each measure and cause. Only those of latest values have a code.

        A derived value, such as a BMI, adds nothing where its height and weight are described.
        """
        if self.judgement is None:
            return {}
        found, judgement = self.believed.measurements, self.judgement
        alike: dict[tuple[int, int, Notice, bool], list[int]] = {}
        wanted = with_derived | ~judgement.derived[self.entry]
        columns = (self.child, self.entry, self.is_latest)
        for child, entry, latest in zip(*(one[wanted].tolist() for one in columns), strict=True):
            cause = found.reasons.known[found.reasons.index[entry]]
            alike.setdefault((child, found.measure[entry], cause, latest), []).append(entry)
        by_child: dict[int, list[Finding]] = {}
        last = zip(self.last_value.tolist(), self.later_years.tolist(), strict=True)
        before = dict(zip(self.entry.tolist(), last, strict=True))
        for (child, _, cause, latest), entries in alike.items():
            if latest:
                finding = describe_doubtful(judgement, entries, cause, before[entries[0]])
            else:
                finding = describe_rejected(judgement, entries, cause)
            by_child.setdefault(child, []).append(finding)
        return by_child


def _largest(values: Floats, key: Ints, among: Bools) -> Floats:
    """For each item, the largest of the `values` that share its key; NaN if there is none."""
    largest = np.full(key.max(initial=0) + 2, np.nan)
    np.fmax.at(largest, key[among], values[among])
    return largest[key]
