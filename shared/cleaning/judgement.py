"""A judgement of every measurement in a cohort, and the cohort with that judgement applied."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from auxo.shared.cleaning import mistakes
from auxo.shared.cleaning.causes import CAUSES, verdicts
from auxo.shared.cleaning.evidence import Evidence
from auxo.shared.cleaning.search import likeliest_account
from auxo.shared.cohort.cohort import Cohort, labels_at
from auxo.shared.cohort.observations import Observations
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import DUPLICATE
from auxo.shared.tracking import TRACKED, TrackingModel, Yardstick, age_step_years, healthy_tracking

STATUSES = ("kept", "rejected", "unconfirmed")
_IMPOSSIBLE_VALUE = "impossible_value"  # the reader's reason, which a named cause replaces
_CHUNK = 100_000  # values judged at once, which bounds the memory
_SOURCES = ("height", "weight")
_DERIVED = tuple(
    Notice(cause.code, f"It was worked out from a {source} that is not used. {cause.message}")
    for source in _SOURCES
    for cause in CAUSES
)


@dataclass(frozen=True)
class Judgement:
    """One item for each of the cohort's measurements."""

    cohort: Cohort
    reasons: Reasons  # the reader's, or cleaning's own; none for a value that is kept
    expected: Floats  # from the child's other kept values; NaN where it was not judged
    suggested: Floats  # what was probably meant, where the cause tells
    original: Ints  # the measurement that it is an exact copy of, or itself
    derived: Bools  # worked out from a height and a weight, and judged by them

    @property
    def unconfirmed(self) -> Bools:
        return self.reasons.has(mistakes.UNCONFIRMED.code)

    @property
    def suspect(self) -> Bools:
        """Rejected or unconfirmed. An exact copy is as suspect as its original."""
        return ~self.reasons.ok[self.original]

    @property
    def status(self) -> pa.Array:
        """Each of `STATUSES`, as text."""
        return labels_at(STATUSES, (~self.reasons.ok).astype(np.int64) + self.unconfirmed)

    def applied(self) -> Cohort:
        """The cohort, with a reason against each value that is not kept.

        Exact copies of a kept value are left for `Observations`, which lists all but one.
        """
        reasons = Reasons(np.where(self.suspect, self.reasons.index, -1), self.reasons.known)
        return replace(self.cohort, measurements=replace(self.cohort.measurements, reasons=reasons))


def cleaned(cohort: Cohort, clean: bool = True, group: Ints | None = None) -> Cohort:
    """The cohort as a job with the option `clean` sees it."""
    return judge(cohort, group).applied() if clean else cohort


def judge(
    cohort: Cohort,
    group: Ints | None = None,
    yardsticks: Sequence[Yardstick] = (),
    tracking: TrackingModel | None = None,
) -> Judgement:
    """Judge each value by the child's other values.

    `group` numbers each row's group from 0, with -1 for none. A group's children are judged on its
    item in `yardsticks`, or, if none are given, against the course of the group's own values.
    With no `group`, all are judged on the first of `yardsticks`, or on UK-WHO. Apart from a
    group's course and how finely the file gives ages, a child's verdicts depend on no other child.
    """
    found, tracking = cohort.measurements, tracking or healthy_tracking()
    others = [name for name in cohort.measure_names if name not in TRACKED]
    size, names = len(found.row), [*TRACKED, *others]
    from_zero = None if group is None else group + 1
    values = Observations.of(_with_impossible_values(cohort), names, group=from_zero)
    derived, age_step = derived_values(cohort), age_step_years(cohort.age_years)
    cause, expected, suggested = np.full(size, -1), np.full(size, np.nan), np.full(size, np.nan)
    group_of, measure = np.divmod(values.series, len(names))
    values = replace(values, series=group_of * len(TRACKED) + measure)
    judged = (measure < len(TRACKED)) & ~derived[values.entry]
    for yardstick, some, grouped in _batches(values.take(judged), group is not None, yardsticks):
        evidence = Evidence.of(some, yardstick, tracking, grouped, age_step)
        account = likeliest_account(evidence, tracking)
        verdict = verdicts(evidence, account, tracking)
        cause[some.entry], suggested[some.entry] = verdict.reasons.index, verdict.suggested
        expected[some.entry] = some.value * np.exp(-account.error)
    copies = values.reasons.has(DUPLICATE.code)
    original = _originals(cohort, copies)
    cause[np.isnan(suggested) & ~found.reasons.ok] = -1
    cause[derived] = _follow_sources(cohort, cause[original], derived)
    own = Reasons(np.where(copies, -1, cause), (*CAUSES, *_DERIVED)).add(copies, DUPLICATE)
    reasons = own.merge(found.reasons)
    return Judgement(cohort, reasons, expected[original], suggested, original, derived)


def _with_impossible_values(cohort: Cohort) -> Cohort:
    """The reader refuses 1,717 cm, but cleaning can tell what it was meant to be."""
    found = cohort.measurements
    if not found.reasons.known:
        return cohort
    lifted = found.reasons.has(_IMPOSSIBLE_VALUE) & (found.value > 1e-6) & (found.value < 1e6)
    reasons = Reasons(np.where(lifted, -1, found.reasons.index), found.reasons.known)
    return replace(cohort, measurements=replace(found, reasons=reasons))


def _batches(
    values: Observations, grouped: bool, yardsticks: Sequence[Yardstick]
) -> Iterable[tuple[Yardstick, Observations, bool]]:
    """Values to judge at once, with their yardstick, and whether groups get their own course."""
    if not len(values):
        return []
    group = values.series // len(TRACKED)
    if grouped and not yardsticks:
        return ((Yardstick.of(), some, True) for some in _chunks(values, group))
    known = [Yardstick.of(), *yardsticks] if grouped else [*yardsticks, Yardstick.of()]
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    return (
        (known[group[start]], some, False)
        for start, stop in zip(starts, [*starts[1:], len(group)], strict=True)
        for some in _chunks(values.take(slice(start, stop)), values.child[start:stop])
    )


def _chunks(values: Observations, unit: Ints) -> Iterable[Observations]:
    """About `_CHUNK` values at a time, with all of each unit's together."""
    if len(values) <= _CHUNK:
        return [values]
    sizes = np.bincount(unit)
    chunk = ((sizes.cumsum() - sizes) // _CHUNK)[unit]
    order = chunk.argsort(kind="stable")
    return map(values.take, np.split(order, np.flatnonzero(np.diff(chunk[order])) + 1))


def _originals(cohort: Cohort, copies: Bools) -> Ints:
    """For each measurement, the one that it is an exact copy of, or itself."""
    found = cohort.measurements
    original = np.arange(len(copies))
    if copies.any():
        involved = np.zeros(len(cohort), bool)
        involved[cohort.child[found.row[copies]]] = True
        entry = np.flatnonzero(involved[cohort.child[found.row]])
        row = found.row[entry]
        keys = (found.value[entry], cohort.age_years[row], found.measure[entry], cohort.child[row])
        entry = entry[np.lexsort((copies[entry], found.reasons.ok[entry], *keys))]
        places = np.where(copies[entry], 0, np.arange(len(entry)))
        original[entry] = entry[np.maximum.accumulate(places)]
    return original


def derived_values(cohort: Cohort) -> Bools:
    """The measurements that were worked out from a height and a weight."""
    place = cohort.places_in(["bmi", "weight_for_height"])
    return np.where(place == 0, cohort.derived_bmi[cohort.measurements.row], place == 1)


def _follow_sources(cohort: Cohort, cause: Ints, derived: Bools) -> Ints:
    """For each derived value, its height's or weight's cause. A rejection outranks a doubt."""
    found, place = cohort.measurements, cohort.places_in(_SOURCES)
    followed = np.full(np.count_nonzero(derived), -1)
    for source, rows in enumerate((cohort.height_row, cohort.weight_row)):
        by_row = np.full(len(cohort), -1)
        by_row[found.row[place == source]] = cause[place == source]
        own = by_row[rows[found.row[derived]]]
        open_to = (followed < 0) | (followed % len(CAUSES) == CAUSES.index(mistakes.UNCONFIRMED))
        followed = np.where((own >= 0) & open_to, own + (1 + source) * len(CAUSES), followed)
    return followed
