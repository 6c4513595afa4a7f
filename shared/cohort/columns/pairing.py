"""Which height goes with each weight, and the BMI that the two give."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import Pairs, body_mass_index
from auxo.shared.cohort.columns.children import ChildIndex
from auxo.shared.cohort.columns.measurements import possible
from auxo.shared.cohort.columns.quantities import (
    QuantityColumn,
)
from auxo.shared.cohort.ordering import lexical_order, ranks
from auxo.shared.cohort.units import BASE_UNITS, DAYS_PER_YEAR
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Reasons
from auxo.shared.numerics.runs import Runs

_DAYS_PER_LIFE = 50_000


@dataclass(frozen=True)
class VisitIndex:
    """Which rows are of one child on one day."""

    visit: Ints  # (rows,) numbered from 0
    sound: Bools  # (rows,) whether the row has no reason against it

    @classmethod
    def of(cls, children: ChildIndex, age_years: Floats, reasons: Reasons) -> "VisitIndex":
        sound, key = reasons.ok, np.rint(age_years * DAYS_PER_YEAR).astype(np.int64)
        key[~sound] = _DAYS_PER_LIFE - 1
        key += children.child * _DAYS_PER_LIFE
        return cls(ranks(len(key), [key.__getitem__]), sound)

    def sharing(self, rows: Bools, among: Bools) -> Bools:
        """Those rows, and the ones of `among` that are of the same visits."""
        if not rows.any():
            return rows
        has_one = np.zeros(len(self.visit), bool)
        has_one[self.visit[rows & self.sound]] = True
        return rows | (among & has_one[self.visit])

    def pair(self, height_cm: Floats, lone_weights: Bools) -> Pairs:
        """Each row of a weight alone with its visit's height: the middle one, if it has several."""
        heights = np.flatnonzero(~np.isnan(height_cm) & self.sound)
        height_row, own = (
            self._middle(heights, height_cm).take(self.visit),
            np.arange(len(self.visit)),
        )
        np.copyto(height_row, own, where=~lone_weights | (height_row < 0))
        return Pairs(height_row, own, height_cm.take(height_row))

    def _middle(self, rows: Ints, values: Floats) -> Ints:
        """For each visit, which of `rows` has the lower median of its distinct values, or -1."""
        middle, visits = np.full(len(self.visit), -1), self.visit.take(rows)
        middle[visits] = rows
        rows = rows[np.bincount(visits).take(visits) > 1]
        keys = (self.visit[rows].__getitem__, values[rows].__getitem__)
        order, is_new = lexical_order(len(rows), keys)
        distinct = rows[order[is_new]]
        runs = Runs.of(self.visit[distinct])
        chosen = distinct[runs.starts + (runs.sizes - 1) // 2]
        middle[self.visit[chosen]] = chosen
        return middle


def with_bmi(
    measures: dict[str, QuantityColumn],
    marks: dict[str, Bools],
    children: ChildIndex,
    age_years: Floats,
    against_rows: Reasons,
    sources: pa.Table | None,
) -> tuple[dict[str, QuantityColumn], dict[str, Bools], Pairs | None]:
    """With a BMI on the row of each weight that has a height, unless one was recorded with it.

    `sources` gives the rows on which the reader of FHIR has already derived a BMI.
    """
    if "height" not in measures or "weight" not in measures:
        return measures, marks, None
    height, weight = measures["height"].usable, measures["weight"].usable
    no_height, no_weight = (np.isnan(measures[name].values) for name in ("height", "weight"))
    given = measures.get("bmi")
    recorded = ~np.isnan(given.values) if given else np.zeros(len(height), bool)
    pairs, derived = None, np.zeros(len(height), bool)
    may_pair = children.count < len(height)
    if may_pair and np.count_nonzero(no_height > no_weight) and (no_weight > no_height).any():
        days = VisitIndex.of(children, age_years, against_rows)
        pairs = days.pair(height, no_height & ~no_weight)
        recorded = days.sharing(recorded, no_height & ~np.isnan(pairs.height_cm))
        derived = _add_sources(pairs, sources)
        height = pairs.height_cm
        marks = marks | {at: marks[at][pairs.height_row] for at in marks.keys() - {"oedema"}}
        marks |= {"oedema": days.sharing(marks["oedema"], days.sound)} if "oedema" in marks else {}
    bmi = body_mass_index(height, weight)
    derived |= ~recorded & ~np.isnan(bmi)
    if given:
        given = replace(given, values=np.where(derived & ~recorded, bmi, given.values))
    elif np.count_nonzero(derived):
        given = QuantityColumn("bmi", "bmi", BASE_UNITS["bmi"], bmi, Reasons.none(len(bmi)))
    measures = measures | ({"bmi": possible(given)} if given else {})
    return measures, marks | {"derived_bmi": derived}, pairs


def _add_sources(pairs: Pairs, sources: pa.Table | None) -> Bools:
    """Note where FHIR's derived BMIs come from, and give their rows."""
    if sources is None:
        return np.zeros(len(pairs.height_row), bool)
    to_height, to_weight = (sources[name].fill_null(0).to_numpy() for name in ("height", "weight"))
    rows = np.flatnonzero(to_weight)
    pairs.height_row[rows], pairs.weight_row[rows] = rows + to_height[rows], rows + to_weight[rows]
    pairs.height_cm[rows] = pairs.height_cm[pairs.height_row[rows]]
    derived: Bools = to_weight != 0
    return derived
