"""The charts of one job, as a reference that children can be scored against."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auxo.shared.charts.bayes.curves import BayesCurves
from auxo.shared.charts.bayes.scoring import bayes_centiles, bayes_scores
from auxo.shared.charts.extent import Extent
from auxo.shared.charts.lms.centile_curves import BEYOND_LMS_AGES, LMS_GESTATION, LmsCurves
from auxo.shared.charts.lmsz.z_curves import LmszCurves, scores_with_limits
from auxo.shared.charts.spellings import folded, places_among
from auxo.shared.cohort.cohort import SEXES, Cohort, Sex, labels_at
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import InputError, NotFoundError
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import SEX_NOT_COVERED
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.baseline import Baseline
from auxo.shared.references.gestation import corrected_age
from auxo.shared.references.reference import Centiles, Description, Scores

Curves: TypeAlias = BayesCurves | LmszCurves | LmsCurves
ChartKey: TypeAlias = tuple[str | None, str, str | None]  # group, measure and subgroup
CurvesKey: TypeAlias = tuple[str | None, str, str | None, Sex]
OnBaseline = TypeVar("OnBaseline", BayesCurves, LmszCurves)
_NO_GROUP = Notice("unknown_group", "The reference has no such group.")
_NO_CHART = Notice("no_chart", "The reference has no chart of this measure for this group.")
_NO_SEX = Notice(SEX_NOT_COVERED, "This chart has too few children of this sex, or none.")
_NO_SUBGROUP = Notice(
    "subgroup_not_charted", "That class has no chart of its own, so this is its group's."
)
_TERMS = "Fitted to the owner's data, whose terms apply."


@published_as("ChartSet")
@dataclass(frozen=True)
class ChartSet:
    """Fitted charts by group and measure, all by one method. `names` includes skipped groups.

    LMS charts do not rest on the baseline: it serves only to draw LMSz beside them.
    """

    baseline: Baseline
    baseline_name: str
    names: list[str | None]
    lmsz: list[LmszCurves] = field(default_factory=list)
    lms: list[LmsCurves] = field(default_factory=list)
    bayes: list[BayesCurves] = field(default_factory=list)

    @cached_property
    def curves(self) -> list[Curves]:
        return [*self.bayes, *self.lmsz, *self.lms]

    @property
    def source(self) -> str:
        joins = "bridged" if self.baseline.bridge else "kept"
        return "LMS charts." if self.lms else f"LMSz charts on {self.baseline_name}, joins {joins}."

    def describe(self) -> Description:
        baseline = self.baseline.reference
        coverage = [covered for chart in self.curves for covered in chart.coverage(baseline)]
        if self.lms:
            return Description(self.source, _TERMS, coverage, gestation=LMS_GESTATION)
        terms = f"{_TERMS} Baseline: {baseline.terms}"
        return Description(self.source, terms, coverage, self.baseline_name, baseline.gestation)

    def groups(self) -> Mapping[str | None, int]:
        """Children per group, in the measure that has most; 0 for a group that has no chart."""
        counts = Counter[tuple[str | None, str]]()
        for chart in self.curves:
            if chart.subgroup is None:
                counts[chart.group, chart.measure] += chart.all_children
        most = dict.fromkeys(self.names, 0)
        for (group, _), count in counts.items():
            most[group] = max(most[group], count)
        return most

    def children_behind(self) -> dict[CurvesKey, int]:
        """How many children each sex's curves rest on."""
        return {
            (*_key(one), sex): one.children_behind(sex) for one in self.curves for sex in one.sexes
        }

    def without(self, unwanted: Collection[CurvesKey]) -> Self:
        lms = [one for one in self.lms if (*_key(one), one.sex) not in unwanted]
        return replace(
            self, bayes=_kept(self.bayes, unwanted), lmsz=_kept(self.lmsz, unwanted), lms=lms
        )

    def select(self, groups: Sequence[str | None]) -> Self:
        wanted = set(groups)
        return replace(
            self,
            names=[name for name in self.names if name in wanted],
            bayes=[chart for chart in self.bayes if chart.group in wanted],
            lmsz=[chart for chart in self.lmsz if chart.group in wanted],
            lms=[chart for chart in self.lms if chart.group in wanted],
        )

    def centiles(
        self,
        measure: str,
        sex: Sex,
        z: Floats,
        ages_years: Floats | None = None,
        group: str | None = None,
        subgroup: str | None = None,
    ) -> Centiles:
        """A class with no curves of this sex gets its group's, with a notice."""
        group = self._only_group() if group is None else group
        charts = self.by_sex(group, measure)
        if sex not in charts:
            reason = (
                _NO_SEX if charts else _NO_CHART if group in self.names else self._unknown(group)
            )
            raise NotFoundError(reason.code, reason.message)
        own = self.by_sex(group, measure, subgroup).get(sex)
        found = (own or charts[sex]).centiles(self.baseline.reference, sex, z, ages_years)
        return found if own else replace(found, notices=[_NO_SUBGROUP, *found.notices])

    def centiles_of(
        self, charts: Sequence[Curves], sexes: Sequence[Sex], ages: Sequence[Floats], z: Floats
    ) -> list[Floats]:
        """Of many of these charts at once: each one's centiles and limits (3, levels, ages)."""
        baseline = self.baseline.reference
        if self.bayes:
            return bayes_centiles(cast(Sequence[BayesCurves], charts), baseline, sexes, ages, z)
        asked = zip(charts, sexes, ages, strict=True)
        found = (chart.centiles(baseline, sex, z, own) for chart, sex, own in asked)
        return [np.array([one.value, *(one.bands or ())]) for one in found]

    def by_sex(
        self, group: str | None, measure: str, subgroup: str | None = None
    ) -> Mapping[Sex, Curves]:
        """The curves of each sex that has some."""
        return self._index.get((group, measure, subgroup), {})

    def score(
        self, cohort: Cohort, groups: pa.Array | None = None, subgroups: pa.Array | None = None
    ) -> Scores:
        """Each measurement on the chart of its class, or else on that of its group."""
        cohort = cohort.carrying([name for name in self._measures if cohort.has_column(name)])
        entries = cohort.measurements
        group, unknown = self._group_numbers(len(cohort), groups)
        male = cohort.male[entries.row] == 1
        choices = self._chart_numbers[group[entries.row], cohort.places_in(self._measures)]
        chart = np.where(male, choices[:, 1], choices[:, 0])
        reasons = entries.reasons.merge(unknown.take(entries.row))
        reasons = reasons.add(choices.max(axis=1) < 0, _NO_CHART).add(chart < 0, _NO_SEX)
        cohort = replace(cohort, measurements=replace(entries, reasons=reasons))
        if self.lms:
            return self._lms_scores(cohort, chart)
        if subgroups is None:
            return self._scores_on_baseline(cohort, chart)
        own = self._class_numbers(chart, male, subgroups.take(entries.row))
        scores = self._scores_on_baseline(cohort, np.where(own < 0, chart, own))
        flags = {**scores.flags, _NO_SUBGROUP.code: (own < 0) & scores.reasons.ok}
        return replace(scores, flags=flags)

    @cached_property
    def _index(self) -> dict[ChartKey, dict[Sex, Curves]]:
        index: dict[ChartKey, dict[Sex, Curves]] = {}
        for one in self.curves:
            index.setdefault(_key(one), {}).update(dict.fromkeys(one.sexes, one))
        return index

    @cached_property
    def _measures(self) -> list[str]:
        return list(dict.fromkeys(one.measure for one in self.curves))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {folded(name): name for name in self.names if name is not None}

    def _only_group(self) -> str | None:
        if len(self.names) != 1:
            message = f"This reference has {len(self.names)} groups: give `group` or `group_by`."
            raise InputError("group_needed", message, option="group")
        return self.names[0]

    def _unknown(self, name: str | None) -> Notice:
        if name is None or (near := self._spellings.get(folded(name))) is None:
            return _NO_GROUP
        return Notice(_NO_GROUP.code, f"The reference has no group “{name}”, but it has “{near}”.")

    def _group_numbers(self, rows: int, groups: pa.Array | None) -> tuple[Ints, Reasons]:
        """Each row's place in `names`; or else -1, and a reason."""
        if groups is None:
            self._only_group()
            return np.zeros(rows, np.int64), Reasons.none(rows)
        group = places_among(groups, pa.array(self.names, groups.type))
        strangers = pc.unique(groups.filter(group < 0)).drop_null().to_pylist()
        near = [name for name in strangers if folded(name) in self._spellings]
        place = places_among(groups, pa.array(near, groups.type)) if near else np.full(rows, -1)
        misspelt = Reasons(place, tuple(map(self._unknown, near)))
        return group, misspelt.add(group < 0, _NO_GROUP)

    @cached_property
    def _chart_numbers(self) -> Ints:
        """(groups + 1, measures + 1, sexes): the place in `curves`, or else -1, as at index -1."""
        numbers = np.full((len(self.names) + 1, len(self._measures) + 1, len(SEXES)), -1)
        group = {name: index for index, name in enumerate(self.names)}
        for number, one in enumerate(self.curves):
            if one.subgroup is None:
                sexes = [SEXES.index(sex) for sex in one.sexes]
                numbers[group[one.group], self._measures.index(one.measure), sexes] = number
        return numbers

    def _class_numbers(self, chart: Ints, male: Bools, subgroups: pa.Array) -> Ints:
        """The place in `curves` of each measurement's class, or -1. `chart` is its group's."""
        places = {_key(one): number for number, one in enumerate(self.bayes)}
        names = sorted({one.subgroup for one in self.bayes if one.subgroup is not None})
        label = places_among(subgroups, pa.array(names, subgroups.type))
        asked, own = np.flatnonzero((chart >= 0) & (label >= 0)), np.full(len(chart), -1)
        codes = 2 * (chart[asked] * len(names) + label[asked]) + male[asked]
        _, firsts, index = np.unique(codes, return_index=True, return_inverse=True)
        found = np.full(len(firsts), -1)
        for code, at in enumerate(asked[firsts]):
            whole = self.curves[chart[at]]
            if SEXES[int(male[at])] in self.by_sex(*(key := (*_key(whole)[:2], names[label[at]]))):
                found[code] = places[key]
        own[asked] = found[index]
        return own

    def _scores_on_baseline(self, cohort: Cohort, chart: Ints) -> Scores:
        """With a flag at ages where a chart had no children, and with its caveats."""
        if self.lmsz:
            scores = self._lmsz_scores(cohort, chart)
            ages = scores.corrected_age_years
        else:
            scores, ages = bayes_scores(self.bayes, self.baseline.reference, cohort, chart)
        charts: Sequence[Extent] = self.lmsz or self.bayes
        curve = np.where(scores.reasons.ok, 2 * chart + (cohort.male[scores.row] == 1), -1)
        limits = np.full((2 * len(charts) + 1, 4), np.nan)
        carried: dict[Notice, list[int]] = {}
        for number in np.flatnonzero(np.bincount(curve + 1)[1:]).tolist():
            one = charts[number // 2]
            limits[number] = *one.reach, *one.unseen_gap
            for notice in one.caveats_of_scores(SEXES[number % 2]):
                carried.setdefault(notice, []).append(number)
        low, high, gap_start, gap_end = limits.T.take(curve, axis=1)
        beyond = (ages < low) | (ages > high) | ((gap_start < ages) & (ages < gap_end))
        caveats = {notice: np.isin(curve, numbers) for notice, numbers in carried.items()}
        return replace(scores, flags={**scores.flags, "beyond_ages_seen": beyond}, caveats=caveats)

    def _lmsz_scores(self, cohort: Cohort, chart: Ints) -> Scores:
        """z = (baseline z - mean) / SD."""
        scores, found = self.baseline.reference.score(cohort), np.full((3, len(chart)), np.nan)
        if len(at := np.flatnonzero(scores.reasons.ok)):
            age, male = scores.corrected_age_years[at], cohort.male[scores.row[at]]
            found[:, at] = scores_with_limits(self.lmsz, chart[at], male, age, scores.z[at])
        extras = {"z_lower": found[1], "z_upper": found[2], "baseline_z": scores.z}
        return replace(scores, z=found[0], extras=extras)

    def _lms_scores(self, cohort: Cohort, chart: Ints) -> Scores:
        entries = cohort.measurements
        gestation_weeks = cohort.gestation_weeks[entries.row]
        age_years = corrected_age(cohort.age_years[entries.row], gestation_weeks, LMS_GESTATION)
        (z, lower, upper), sparse = np.full((3, len(chart)), np.nan), np.zeros(len(chart), bool)
        rows = np.flatnonzero(entries.reasons.ok)
        rows = rows[np.argsort(chart[rows], kind="stable")]
        for at in np.split(rows, Runs.of(chart[rows]).starts)[1:]:
            fit, age = self.lms[chart[at[0]]].fit, age_years[at]
            z[at], sparse[at] = fit.segment.at(age).z(entries.value[at]), fit.is_sparse(age)
            margin = fit.margin_of_scores(z[at], age)
            lower[at], upper[at] = z[at] - margin, z[at] + margin
        reasons = entries.reasons.add(~np.isfinite(z), BEYOND_LMS_AGES)
        flags = {
            "gestation_assumed": np.isnan(gestation_weeks),
            "beyond_ages_seen": sparse & reasons.ok,
        }
        names, z = labels_at(cohort.measure_names, entries.measure), np.where(reasons.ok, z, np.nan)
        extras = {"z_lower": lower, "z_upper": upper}
        return Scores(entries.row, names, entries.value, age_years, z, reasons, flags, extras)


def _kept(charts: list[OnBaseline], unwanted: Collection[CurvesKey]) -> list[OnBaseline]:
    kept: list[OnBaseline] = []
    for chart in charts:
        group, measure, subgroup = chart.group, chart.measure, chart.subgroup
        sexes = [sex for sex in chart.sexes if (group, measure, subgroup, sex) not in unwanted]
        if sexes:
            kept.append(chart.only(sexes))
    return kept


def _key(curves: Curves) -> ChartKey:
    return curves.group, curves.measure, curves.subgroup
