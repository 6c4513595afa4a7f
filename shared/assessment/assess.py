"""An assessment: cleaning, z-scores, the built-in standard and adult height, child by child."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from auxo.shared.assessment.adult_height import ADULT_YEARS, PARENT_COLUMNS, Families
from auxo.shared.assessment.assessment_result import AssessmentOptions
from auxo.shared.assessment.child_charts import ChartScores, ChildCharts
from auxo.shared.assessment.latest import latest_columns
from auxo.shared.assessment.summaries import summaries
from auxo.shared.cleaning import Judgement, judge
from auxo.shared.cleaning.judgement import STATUSES
from auxo.shared.cohort.cohort import Cohort, labels_at, sex_labels
from auxo.shared.cohort.listing import identities, with_kept
from auxo.shared.cohort.observations import HALF_A_DAY_YEARS, Observations
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.dictionaries import encoded
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import MISSING_MEASURE
from auxo.shared.core.results import Excluded
from auxo.shared.numerics.runs import Runs
from auxo.shared.standards.findings import Finding
from auxo.shared.standards.healthy import HealthyTest
from auxo.shared.standards.set_aside import (
    NO_VERDICT,
    REMEASURE,
    UNUSUAL,
    USUAL,
    VERDICTS,
    SetAside,
)
from auxo.shared.standards.tracked_values import TrackedValues
from auxo.shared.tracking import HEIGHT, TRACKED, TrackingModel

ADULT = Notice("adult", "The person was last seen as an adult, and is not assessed.")
_NO_VALUES = Notice(MISSING_MEASURE, "The child has no height, weight, BMI or head circumference.")
_OEDEMA = Notice(
    "oedema",
    "The child has oedema, which hides its weight and can be a sign of severe malnutrition.",
)
_NO_HEIGHT = Notice(MISSING_MEASURE, "It needs a recent height that the child's chart covers.")
_UNUSUAL = Notice("unusual_growth", "A prediction assumes usual growth, and this child's is not.")
_IN_DOUBT = Notice("unconfirmed", "The latest height needs to be measured again first.")
_FINDINGS = pa.list_(
    pa.struct(
        dict.fromkeys(("code", "measure", "message"), pa.string()) | {"rows": pa.list_(pa.int64())}
    )
)


@dataclass(frozen=True)
class AssessedChildren:
    """Some of a job's children, in the order of their ids, with all that belongs to them."""

    children: pa.Table
    measurements: pa.Table
    curves: pa.Table
    excluded: Excluded
    adults: int
    notices: list[Notice]


def assess_children(
    cohort: Cohort,
    charts: ChildCharts,
    options: AssessmentOptions,
    model: TrackingModel,
    only: Bools | None = None,
) -> AssessedChildren:
    """Of all the children, or `only` of those in these rows."""
    measures = [name for name in TRACKED if name in cohort.measures]
    cohort = cohort if only is None else cohort.only(only)
    rows = cohort.measurements.row
    against = cohort.against_unnamed()
    grown = np.zeros(len(charts.of_child), bool)
    grown[cohort.child[rows[against.ok[rows] & (cohort.age_years[rows] > ADULT_YEARS)]]] = True
    against = against.add(grown[cohort.child], ADULT)
    assessment = Assessment(cohort.only(against.ok), charts, options, model)
    excluded = [assessment.excluded()]
    if not against.ok[rows].all():
        unassessed = Observations.of(cohort.only(~against.ok), TRACKED, against=against)
        excluded.append(unassessed.excluded())
    return AssessedChildren(
        children=assessment.children_table(measures),
        measurements=assessment.measurements_table(),
        curves=charts.curves(assessment.values),
        excluded=pa.concat_tables(excluded),
        adults=int(grown.sum()),
        notices=assessment.scores.caveats,
    )


@dataclass(frozen=True)
class Assessment:
    """Of b children, each of whom has an id."""

    cohort: Cohort
    charts: ChildCharts
    options: AssessmentOptions
    model: TrackingModel

    @cached_property
    def children(self) -> Ints:
        return self.cohort.child[self._last_row]

    @cached_property
    def scores(self) -> ChartScores:
        """Of every value as it was recorded, whether or not it is believed."""
        return self.charts.score(self.cohort)

    @cached_property
    def values(self) -> TrackedValues:
        """Those that are believed, on the chart or not: a loss of weight shows without one."""
        return self._tracked(self._believed, self.scores.z)

    def children_table(self, measures: list[str]) -> pa.Table:
        """`AssessedChild`s, with the latest of each of these measures."""
        cohort, row, (verdict, p_value) = self.cohort, self._last_row, self._verdicts
        chart, found = self.charts.of_child[self.children], self._findings
        gaps = self._against_usual
        unjudged = Reasons(np.where(verdict == NO_VERDICT, gaps.index, -1), gaps.known)
        coded = [[vars(one) for one in each if one.code] for each in found]
        columns = {
            "id": cohort.ids.take(row),
            "sex": sex_labels(self._male),
            "age_years": pa.array(cohort.age_years[row], from_pandas=True),
            "date": identities(cohort, row)["date"],
            "reference": self.charts.labels("name", chart),
            "group": self.charts.labels("group", chart),
            "subgroup": self.charts.labels("subgroup", chart),
            "verdict": labels_at(VERDICTS, verdict),
            "p_value": pa.array(p_value, from_pandas=True),
            **unjudged.columns(),
            "summary": summaries(verdict, found, unjudged, self.values, self._test.owner),
            "findings": pa.array(coded, _FINDINGS),
            "latest": self._latest(measures),
            "target_height": self._families.target_height(),
            "adult_height": self._families.adult_height(self.values, self._against_prediction()),
        }
        return with_kept(columns, cohort, row, self.options.keep)

    def measurements_table(self) -> pa.Table:
        """Every height, weight, BMI and head circumference, by child and then by row."""
        cohort, judgement, found = self.cohort, self._judgement, self.cohort.measurements
        entry = np.flatnonzero(cohort.places_in(TRACKED) >= 0)
        entry = entry[np.argsort(cohort.child[found.row[entry]], kind="stable")]
        row, reasons = found.row[entry], self._believed.reasons
        status = np.where(reasons.ok, 0, 1 + (judgement.unconfirmed if judgement else 0))
        suggested = judgement.suggested if judgement else np.full(len(found.row), np.nan)
        numbers = {
            "age_years": cohort.age_years[row],
            "corrected_age_years": self.scores.corrected_age_years[entry],
            "value": found.value[entry],
            "z": self.scores.z[entry],
            "suggested_value": suggested[entry],
        }
        columns = {
            **identities(cohort, row),
            "sex": sex_labels(cohort.male[row]),
            "group": self.charts.labels("group", self.charts.of_child[cohort.child[row]]),
            "measure": labels_at(cohort.measure_names, found.measure[entry]),
            **{name: pa.array(cells, from_pandas=True) for name, cells in numbers.items()},
            "status": labels_at(STATUSES, status[entry]),
            **reasons.merge(self.scores.reasons).take(entry).columns(),
            **cohort.origins(row),
        }
        columns |= {name: columns[name].cast(pa.int32()) for name in ("row", "line")}
        table = with_kept(columns, cohort, row, self.options.keep)
        return encoded(table, len(cohort), sparse=["suggested_value"])

    def excluded(self) -> pa.Table:
        """The values that are not believed, and those that the child's chart does not cover."""
        believed = self._believed
        return believed.without_any(self.scores.reasons.take(believed.entry)).excluded()

    @cached_property
    def _last_row(self) -> Ints:
        """Each child's row of its latest visit. A row that has a value comes before one without."""
        cohort, found = self.cohort, self.cohort.measurements
        child, ages = cohort.child[found.row], np.nan_to_num(cohort.age_years[found.row], nan=-1)
        oldest = np.full(len(self.charts.of_child), -np.inf)
        ages = np.where(cohort.places_in(TRACKED) >= 0, ages, ages - 1000)
        np.maximum.at(oldest, child, ages)
        entry = np.flatnonzero(ages == oldest[child])
        entry = entry[np.lexsort((found.value[entry], found.measure[entry], child[entry]))]
        return found.row[entry[Runs.of(child[entry]).starts]]

    @cached_property
    def _male(self) -> Floats:
        return self._of_children(self.cohort.male)

    def _of_children(self, by_row: Floats) -> Floats:
        """What any of each child's rows says."""
        row, found = self.cohort.measurements.row, np.full(len(self.charts.of_child), np.nan)
        np.fmax.at(found, self.cohort.child[row], by_row[row])
        return found[self.children]

    @cached_property
    def _judgement(self) -> Judgement | None:
        if not self.options.clean:
            return None
        yardsticks = [chart.yardstick for chart in self.charts.charts]
        return judge(self.cohort, self.charts.of_child[self.cohort.child], yardsticks, self.model)

    @cached_property
    def _set_aside(self) -> SetAside:
        if self._judgement is None:
            return SetAside.nothing(self.cohort)
        return SetAside.of(self._judgement, TRACKED)

    @cached_property
    def _believed(self) -> Observations:
        return Observations.of(self._set_aside.believed, TRACKED)

    def _tracked(self, found: Observations, z: Floats) -> TrackedValues:
        where = (found.series, found.male, found.age_years, found.gestation_weeks)
        points = self.charts.place(found.child, *where)
        error = self.charts.median_error(found.child, points)
        return TrackedValues.of(found, z[found.entry], points, self.model, error)

    def _tested(self, values: TrackedValues) -> HealthyTest:
        return HealthyTest(values, self.children, *self._families.test(values))

    @cached_property
    def _test(self) -> HealthyTest:
        return self._tested(self.values)

    @cached_property
    def _families(self) -> Families:
        cohort, parents_cm = self.cohort, np.full((len(PARENT_COLUMNS), len(self.children)), np.nan)
        for heights, name in zip(parents_cm, PARENT_COLUMNS, strict=True):
            if cohort.has_column(name):
                given, reasons = cohort.numbers(name)
                unusable = ~reasons.ok & ~reasons.has("missing_value")
                heights[:] = self._of_children(np.where(unusable, -np.inf, given))
        return Families.of(self.children, self._male, parents_cm, self.charts)

    @cached_property
    def _verdicts(self) -> tuple[Ints, Floats]:
        """A child whose latest visit is not on its chart can be unusual, but is never usual."""
        p_value, p_if_true = self._test.p_values, np.full(len(self.children), np.nan)
        if restored := self._set_aside.restored():
            found, z = Observations.of(restored, TRACKED), self.charts.score(restored).z
            p_if_true = self._tested(self._tracked(found, z)).p_values
        alpha = self.options.alpha
        verdict, p_value = self._set_aside.verdicts(self.children, p_value, p_if_true, alpha)
        unjudged = (verdict == USUAL) & ~self._against_usual.ok
        return np.where(unjudged, NO_VERDICT, verdict), np.where(unjudged, np.nan, p_value)

    @cached_property
    def _against_usual(self) -> Reasons:
        """For each child, why its latest visit cannot show that it is usual.

        Either no believed value of that visit has a z-score, or the child has oedema.
        """
        cohort, found, believed = self.cohort, self.cohort.measurements, self._believed
        reasons, count = believed.reasons.merge(self.scores.reasons), len(self.children)
        at, last = np.searchsorted(self.children, cohort.child[found.row]), np.full(count, -np.inf)
        np.maximum.at(last, at[believed.entry], believed.age_years)
        earlier = cohort.age_years[found.row] < last[at] - HALF_A_DAY_YEARS
        recent = ~earlier & (cohort.places_in(TRACKED) >= 0)
        judged = np.bincount(at[recent & reasons.ok], minlength=count) > 0
        lost = np.flatnonzero(recent & ~judged[at])
        lost = lost[np.lexsort((found.measure[lost], ~believed.reasons.ok[lost], at[lost]))]
        first, index = lost[Runs.of(at[lost]).starts], np.full(count, -1)
        index[at[first]] = reasons.index[first]
        swollen = np.bincount(at[recent], cohort.oedema[found.row[recent]], count) > 0
        return Reasons(index, reasons.known).add(~judged, _NO_VALUES).add(swollen, _OEDEMA)

    @cached_property
    def _findings(self) -> list[list[Finding]]:
        """Each child's, the most important first. Those with no code name what was left out."""
        alpha, values = self.options.alpha, self.values
        of_growth, of_values = (
            self._test.findings(alpha),
            self._set_aside.findings(with_derived=False),
        )
        for at in values.latest[self._test.far_from_target(alpha)].tolist():
            found = self._families.describe_gap(values, at)
            of_growth.setdefault(int(values.child[at]), []).append(found)
        findings = []
        for child, verdict in zip(self.children.tolist(), self._verdicts[0].tolist(), strict=True):
            own = of_growth.get(child, []) + of_values.get(child, [])
            if verdict >= USUAL:  # what does not change the verdict is only mentioned
                own = [replace(one, code=None) for one in own]
            elif verdict == REMEASURE:
                own.sort(key=lambda one: one.code != "unconfirmed_value")
            findings.append(sorted(own, key=lambda one: one.code is None))
        return findings

    def _against_prediction(self) -> Reasons:
        aside, values = self._set_aside, self.values
        usable = (values.points.measure == HEIGHT) & np.isfinite(values.z) & values.recent
        on_chart = values.child[values.latest[usable[values.latest]]]
        doubted = aside.is_latest & (self.cohort.places_in(["height"])[aside.entry] == 0)
        reasons = Reasons.none(len(self.children)).add(self._verdicts[0] == UNUSUAL, _UNUSUAL)
        reasons = reasons.add(np.isin(self.children, aside.child[doubted]), _IN_DOUBT)
        return reasons.add(~np.isin(self.children, on_chart), _NO_HEIGHT)

    def _latest(self, measures: list[str]) -> pa.Array:
        """A `LatestMeasurement` for each child and each of these measures."""
        values, row = self.values, self.values.row[self.values.latest]
        origin = identities(self.cohort, row)
        columns = {name: origin[name] for name in ("row", "date", "source_id")}
        records = pa.table(columns | latest_columns(values)).to_struct_array().combine_chunks()
        series = np.full((len(TRACKED), len(self.children)), -1)
        series[values.points.measure[values.latest], self._test.owner] = np.arange(len(records))
        places = (series[TRACKED.index(name)] for name in measures)
        by_measure = [records.take(pa.array(one, mask=one < 0)) for one in places]
        return pa.StructArray.from_arrays(by_measure, measures)
