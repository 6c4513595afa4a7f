"""The chart that each child is judged against: a reference, and perhaps one group of it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.cohort.cohort import SEXES, Cohort
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import NotFoundError
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.curves import NINE_CENTILES_Z
from auxo.shared.references.reference import GrowthReference
from auxo.shared.references.scoring import Scoring
from auxo.shared.references.table import LmsReference
from auxo.shared.standards.tracked_values import TrackedValues
from auxo.shared.tracking import TRACKED, Points, Yardstick

UNKNOWN_REFERENCE = Notice("unknown_source", "There is no growth reference of that name.")
_NO_SUBGROUP = Notice(
    "subgroup_not_charted", "A child whose class has no chart of its own is judged on its group's."
)
CURVE_KEYS = ("reference", "group", "subgroup", "measure", "sex")
_CURVES = pa.schema(
    dict.fromkeys(CURVE_KEYS, pa.string())
    | dict.fromkeys(("age_years", "value"), pa.list_(pa.float64()))
)


@dataclass(frozen=True)
class ChildChart:
    """It has no reference if the child's row names one that does not exist."""

    name: str
    reference: GrowthReference | None
    group: str | None
    subgroup: str | None = None

    @cached_property
    def yardstick(self) -> Yardstick:
        return Yardstick.of(self.reference, self.group, self.subgroup)

    @property
    def is_builtin(self) -> bool:
        return isinstance(self.reference, LmsReference) and self.reference.name is not None


@dataclass(frozen=True)
class ChartScores:
    """One item for each of the cohort's measurements. z is NaN exactly where there is a reason."""

    corrected_age_years: Floats
    z: Floats
    reasons: Reasons
    caveats: list[Notice]


@dataclass(frozen=True)
class ChildCharts:
    charts: Sequence[ChildChart]
    of_child: Ints  # by the cohort's number for the child: its place in `charts`

    def of_only(self, children: Ints) -> Self:
        """Without the charts that none of these children needs, but for the first."""
        needed = np.union1d(self.of_child[children], [0])
        place = np.zeros(len(self.charts), np.int64)
        place[needed] = np.arange(len(needed))
        return type(self)([self.charts[at] for at in needed], place[self.of_child])

    def place(
        self, child: Ints, measure: Ints, male: Floats, age_years: Floats, weeks: Floats
    ) -> Points:
        """`Yardstick.place`, on each child's own chart."""
        if len(self.charts) == 1 or not len(child):
            return self.charts[0].yardstick.place(measure, male, age_years, weeks)
        shares = self._shares(child)
        parts = [
            yardstick.place(measure[at], male[at], age_years[at], weeks[at])
            for yardstick, at in shares
        ]
        joined = (np.concatenate([getattr(one, f.name) for one in parts]) for f in fields(Points))
        return Points(*joined).take(np.argsort(np.concatenate([at for _, at in shares])))

    def median_error(self, child: Ints, points: Points) -> Floats:
        """`Yardstick.median_error`, on each child's own chart."""
        error = np.zeros(len(child))
        if not all(isinstance(chart.reference, LmsReference) for chart in self.charts):
            for yardstick, at in self._shares(child):
                error[at] = yardstick.median_error(points.take(at))
        return error

    def _shares(self, child: Ints) -> list[tuple[Yardstick, Ints]]:
        """Each chart that these items need, with the places of its own."""
        chart = self.of_child[child]
        order = np.argsort(chart, kind="stable")
        shares = np.split(order, Runs.of(chart[order]).starts)[1:]
        return [(self.charts[chart[at[0]]].yardstick, at) for at in shares]

    def score(self, cohort: Cohort) -> ChartScores:
        """z-scores exactly as a z-scores job gives them."""
        found = cohort.measurements
        age_years, z = np.full((2, len(found.row)), np.nan)
        reasons, caveats, of_row = found.reasons, list[Notice](), self.of_child[cohort.child]
        place, has_classes = cohort.places_in(TRACKED), any(one.subgroup for one in self.charts)
        subgroups = self.labels("subgroup", of_row) if has_classes else None
        for name in dict.fromkeys(chart.name for chart in self.charts):
            named = np.array([chart.name == name for chart in self.charts])
            reference, rows = self.charts[int(named.argmax())].reference, named[of_row]
            if reference is None:
                reasons = reasons.add(rows[found.row], UNKNOWN_REFERENCE)
                continue
            groups = self.labels("group", of_row) if reference.groups().keys() - {None} else None
            scores = Scoring(reference, cohort.only(rows), groups, subgroups, TRACKED).scores()
            measure = pc.index_in(scores.measure, pa.array(TRACKED)).fill_null(-1).to_numpy()
            at = np.flatnonzero(measure >= 0)
            entry = _entries(found.row, place, scores.row[at], measure[at])
            age_years[entry], z[entry] = scores.corrected_age_years[at], scores.z[at]
            index = np.full(len(z), -1)
            index[entry] = scores.reasons.index[at]
            reasons = reasons.merge(Reasons(index, scores.reasons.known))
            caveats += [caveat for caveat, where in scores.caveats.items() if where.any()]
            if subgroups is not None:
                classed = np.asarray(subgroups.is_valid())[scores.row] & scores.reasons.ok
                if (classed & scores.flags.get(_NO_SUBGROUP.code, True)).any():
                    caveats.append(_NO_SUBGROUP)
        return ChartScores(age_years, z, reasons, caveats)

    def labels(self, field: str, chart: Ints) -> pa.Array:
        """The `name`, `group` or `subgroup` of each of these charts."""
        return pa.array([getattr(one, field) for one in self.charts], pa.string()).take(chart)

    def curves(self, values: TrackedValues) -> pa.Table:
        """The nine centiles to draw these series on, end to end. A built-in's are not stored."""
        rows, child, points = [], values.child[values.latest], values.points.take(values.latest)
        own = np.array([bool(one.reference) and not one.is_builtin for one in self.charts])
        keys = np.column_stack([self.of_child[child], points.measure, points.male]).astype(int)
        for at, measure, male in sorted(set(map(tuple, keys[own[keys[:, 0]]].tolist()))):
            chart, names = self.charts[at], (TRACKED[measure], SEXES[male])
            assert chart.reference
            groups = (chart.group, chart.subgroup)
            try:
                drawn = chart.reference.centiles(*names, NINE_CENTILES_Z, None, *groups)
            except NotFoundError:
                continue
            cells = (chart.name, *groups, *names, drawn.age_years, drawn.value.ravel())
            rows.append(dict(zip(_CURVES.names, cells, strict=True)))
        return pa.Table.from_pylist(rows, _CURVES)


def _entries(row: Ints, place: Ints, wanted_row: Ints, wanted_place: Ints) -> Ints:
    """Where each wanted row and place in `TRACKED` stands among the cohort's measurements."""
    tracked = np.flatnonzero(place >= 0)
    keys = row[tracked] * len(TRACKED) + place[tracked]
    order = np.argsort(keys, kind="stable")
    return tracked[order[np.searchsorted(keys[order], wanted_row * len(TRACKED) + wanted_place)]]
