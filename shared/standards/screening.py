"""A screening: any children against a standard, as the nested table of a result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from auxo.shared.cohort.cohort import Cohort, labels_at
from auxo.shared.cohort.observations import Observations
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import AGE_NOT_COVERED, SEX_NOT_COVERED
from auxo.shared.core.results import Excluded
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.curves import NINE_CENTILES_Z
from auxo.shared.standards.curve_fit import CurveFit
from auxo.shared.standards.growth_standard import PUBLISHED, GrowthStandard
from auxo.shared.standards.healthy import HealthyTest
from auxo.shared.standards.interpolation import batches
from auxo.shared.standards.options import HEALTHY, ScreeningOptions
from auxo.shared.standards.screening_result import ScreenedCurvePoint, ScreenedMeasurement
from auxo.shared.standards.set_aside import NO_VERDICT, VERDICTS, SetAside
from auxo.shared.standards.standard_scale import ScoredValues, judge_on
from auxo.shared.standards.tracked_values import TrackedValues
from auxo.shared.tracking import TRACKED, Yardstick, healthy_tracking

_CENTILE_AGES = 120
_GROWN_YEARS = 18  # bones have all but stopped growing, so later visits hide nothing
_NO_STANDARD = Notice(SEX_NOT_COVERED, "The standard has no components for this sex.")
_OUTGROWN = Notice(
    AGE_NOT_COVERED,
    "The latest visits are beyond the standard's ages, so it cannot say how the child is now.",
)
_FDR = Notice(
    "uncalibrated_test",
    "The paper's test flags too few healthy children when they have few measurements, and can "
    "flag far too many when they have many.",
)


@dataclass(frozen=True)
class ScreenedChildren:
    """A `ScreenedChild` for each child, in the order of the ids, and what was not used."""

    children: pa.Table
    excluded: Excluded
    convergence: Convergence


@dataclass(frozen=True)
class Screening:
    standard: GrowthStandard
    options: ScreeningOptions

    @property
    def notices(self) -> list[Notice]:
        sexes, options = self.standard.sexes, self.options
        if options.test == "calibrated":
            return [notice for sex in sexes for notice in sex.too_small_for(options.alpha)]
        return [_FDR] if sexes[0].calibration or options.standard == HEALTHY else [_FDR, PUBLISHED]

    def screen(self, cohort: Cohort) -> ScreenedChildren:
        """The children who have measurements in `cohort`."""
        cohort = cohort.carrying([self.standard.scale.measure])
        aside, scored = self._set_aside(cohort), self._scored(cohort)
        of_cleaning, found = aside.believed.measurements.reasons, scored.observations
        suspect = ~of_cleaning.ok[found.entry]
        used = replace(found.take(~suspect), reasons=of_cleaning.merge(found.reasons))
        rows = _one_row_a_child(cohort)
        children = cohort.child[rows]
        p_value, patterns = np.full(len(rows), np.nan), np.full(len(rows), "", object)
        tables, searches, place = [_no_curves()], [], np.zeros(len(rows), np.int64)
        for fit in self._fits(scored, suspect):
            at = np.searchsorted(children, _children_of(fit))
            place[at] = sum(map(len, tables)) + np.arange(len(at))
            p_value[at], patterns[at] = fit.p_values, fit.patterns()
            tables.append(_curves(fit))
            searches.append(fit.convergence)
        if self._scans:
            test = self._healthy_test(scored.take(~suspect), children)
            p_value = test.p_values
            for child, findings in test.findings(self.options.alpha).items():
                patterns[np.searchsorted(children, child)] = " ".join(f.message for f in findings)
        verdicts = self._verdicts(children, p_value, patterns, aside, used)
        identities = {name: cohort.labels(name).take(rows) for name in ("id", "sex")}
        curves = pa.concat_tables(tables).take(place)
        table = pa.table(identities | verdicts | {n: curves[n] for n in curves.column_names})
        return ScreenedChildren(table, used.excluded(), Convergence.of_all(searches))

    @property
    def _scans(self) -> bool:
        """The built-in standard's calibrated test is the one that assessments use."""
        return (self.options.standard, self.options.test) == (HEALTHY, "calibrated")

    def _set_aside(self, cohort: Cohort) -> SetAside:
        scale = self.standard.scale
        if not self.options.clean:
            return SetAside.nothing(cohort)
        judgement = judge_on(scale, cohort, self.options.error_column_of(cohort))
        return SetAside.of(judgement, [scale.measure])

    def _scored(self, cohort: Cohort) -> ScoredValues:
        """The values at the sexes and ages that the standard covers."""
        scored = ScoredValues.of(cohort, self.standard.scale, self.options.error_column_of(cohort))
        covered = [sex.components.male for sex in self.standard.sexes]
        scored = scored.without(~np.isin(scored.observations.male, covered), _NO_STANDARD)
        for sex in self.standard.sexes:
            scored = scored.inside(sex.components.male, sex.components.ages_years)
        return scored

    def _fits(self, scored: ScoredValues, suspect: Bools) -> Iterator[CurveFit]:
        """In batches, of the children who have a value that is not suspect."""
        found = scored.observations
        has_values = np.isin(found.child, found.child[~suspect])
        for sex in self.standard.sexes:
            chosen = has_values & (found.male == sex.components.male)
            own, doubts = scored.take(chosen), suspect[chosen]
            for rows in batches(own.observations.children):
                yield CurveFit(sex, self.standard.scale, self.options, own.take(rows), doubts[rows])

    def _healthy_test(self, scored: ScoredValues, children: Ints) -> HealthyTest:
        """A measurement is as noisy as the model says, or as its stated error if that is more."""
        found, measure = scored.observations, TRACKED.index(self.standard.scale.measure)
        points = Yardstick.of().place(measure, found.male, found.age_years, found.gestation_weeks)
        values = TrackedValues.of(found, scored.z, points, healthy_tracking())
        if self.options.measurement_error or self.options.error_column_of(found.cohort):
            stated = (scored.error / found.value / points.cv) ** 2
            values = replace(values, noise_variance=np.maximum(values.noise_variance, stated))
        return HealthyTest(values, children)

    def _p_values(self, cohort: Cohort | None, children: Ints) -> Floats:
        """With every usable value in `cohort` believed; NaN for the children who have none."""
        p_value = np.full(len(children), np.nan)
        if cohort is None:
            return p_value
        scored = self._scored(cohort)
        if self._scans:
            return self._healthy_test(scored, children).p_values
        for fit in self._fits(scored, np.zeros(len(scored), bool)):
            p_value[np.searchsorted(children, _children_of(fit))] = fit.p_values
        return p_value

    def _verdicts(
        self,
        children: Ints,
        p_value: Floats,
        patterns: NDArray[Any],
        aside: SetAside,
        used: Observations,
    ) -> dict[str, pa.Array]:
        """The fields of `ScreenedChild` from `verdict` to `message`."""
        p_if_true = self._p_values(aside.restored(), children)
        verdict, p_value = aside.verdicts(children, p_value, p_if_true, self.options.alpha)
        reasons = self._against_verdict(children, used, verdict == NO_VERDICT)
        descriptions = np.where(reasons.ok, patterns, "")
        for child, findings in aside.findings(with_derived=True).items():
            at = np.searchsorted(children, child)
            before = f"{descriptions[at].removesuffix('.')}. " if descriptions[at] else ""
            descriptions[at] = before + " ".join(one.message for one in findings)
        return {
            "verdict": labels_at(VERDICTS, np.where(reasons.ok, verdict, NO_VERDICT)),
            "p_value": pa.array(p_value, mask=~reasons.ok),
            "description": pa.array(descriptions, pa.string(), mask=descriptions == ""),
            **reasons.columns(),
        }

    def _against_verdict(self, children: Ints, used: Observations, untested: Bools) -> Reasons:
        """Why a child has no verdict: it has no usable value, or the standard cannot judge it.

        A child with no usable value takes the reason of its youngest one.
        """
        cohort, (entry, why) = used.cohort, used.left_out()
        row, lacking = cohort.measurements.row[entry], np.isnan(cohort.measurements.value[entry])
        order = np.lexsort((cohort.age_years[row], lacking, cohort.child[row]))
        order = order[np.isin(cohort.child[row[order]], children)]
        row, why = row[order], why.take(order)
        at, male = np.searchsorted(children, cohort.child[row]), np.full(len(children), np.nan)
        last_years, used_at = np.full(len(children), np.nan), np.searchsorted(children, used.child)
        np.fmax.at(last_years, used_at, used.age_years)
        male[used_at] = used.male
        later = at[why.has(AGE_NOT_COVERED) & (cohort.age_years[row] > last_years[at])]
        outgrown = np.bincount(later, minlength=len(children)) > 0
        youngest, first = np.full(len(children), -1), Runs.of(at).starts
        youngest[at[first]] = why.index[first]
        reasons = Reasons(np.where(untested & np.isnan(last_years), youngest, -1), why.known)
        for sex in self.standard.sexes:
            own = male == sex.components.male
            if not (used.measure.skeletal and sex.components.ages_years[-1] >= _GROWN_YEARS):
                reasons = reasons.add(own & outgrown, _OUTGROWN)
            for too_small in sex.too_small_for(self.options.alpha):
                reasons = reasons.add(own & untested, too_small)
        return reasons


def centile_table(standard: GrowthStandard) -> pa.Table:
    """The reference's nine centiles over the standard's ages, to draw children on."""
    scale, tables = standard.scale, []
    for components in (sex.components for sex in standard.sexes):
        ages = np.linspace(components.ages_years[0], components.ages_years[-1], _CENTILE_AGES)
        values = scale.lms(components.male, ages).value(NINE_CENTILES_Z[:, None])
        columns = {
            "sex": pa.repeat(components.sex, values.size),
            "z": np.repeat(NINE_CENTILES_Z, len(ages)),
            "age_years": np.tile(ages, len(values)),
            "value": values.ravel(),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def _one_row_a_child(cohort: Cohort) -> Ints:
    """In the order of the ids, and with a sex if any has. A row with no id is no child."""
    row = cohort.measurements.row
    row = row[np.asarray(cohort.ids.is_valid())[row]]
    row = row[np.argsort(2 * cohort.child[row] + np.isnan(cohort.male[row]), kind="stable")]
    return np.asarray(row[Runs.of(cohort.child[row]).starts])


def _children_of(fit: CurveFit) -> Ints:
    found = fit.scored.observations
    return found.child[found.children.starts]


def _curves(fit: CurveFit) -> pa.Table:
    """The lists of each `ScreenedChild`."""
    scored, found = fit.scored, fit.scored.observations
    measurements = {
        "row": found.row + 1,
        "age_years": found.age_years,
        "corrected_age_years": scored.corrected_age_years,
        "value": found.value,
        "z": scored.z,
        "error": scored.error,
        "fitted": fit.fitted,
        "residual": fit.residuals,
        "suspect": fit.suspect,
    }
    origins = found.cohort.origins(found.row)
    (children, count), ages = fit.coefficients.shape, len(fit.standard.components.ages_years)
    return pa.table(
        {
            "coefficients": _lists(np.full(children, count), pa.array(fit.coefficients.ravel())),
            "measurements": _lists(found.children.sizes, _records(measurements, **origins)),
            "curve": _lists(np.full(children, ages), _records(fit.curves())),
        }
    )


def _no_curves() -> pa.Table:
    """One row, for a child who has no usable value."""
    none = np.zeros(1, np.int64)
    return pa.table(
        {
            "coefficients": _lists(none, pa.array([], pa.float64())),
            "measurements": _lists(none, _no_records(ScreenedMeasurement)),
            "curve": _lists(none, _no_records(ScreenedCurvePoint)),
        }
    )


def _records(columns: Mapping[str, NDArray[Any]], **others: pa.Array) -> pa.Array:
    arrays = [pa.array(column.ravel(), from_pandas=True) for column in columns.values()]
    return pa.StructArray.from_arrays([*arrays, *others.values()], [*columns, *others])


def _no_records(record: type) -> pa.Array:
    types: dict[object, pa.DataType] = {int: pa.int64(), bool: pa.bool_()}
    types |= {int | None: pa.int64(), str | None: pa.string()}
    return pa.array(
        [], pa.struct({f.name: types.get(f.type, pa.float64()) for f in fields(record)})
    )


def _lists(sizes: Ints, items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(sizes)), items)
