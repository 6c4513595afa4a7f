"""Charts by the conventional LMS method: one fit for each group, measure and sex."""

import numpy as np

from auxo.shared.charts.bayes.scale import NOT_POSITIVE, Scale
from auxo.shared.charts.grouping import OUTLIER, ChartBatch
from auxo.shared.charts.lms.centile_curves import (
    LMS_GESTATION,
    MIN_ROWS,
    LmsCurves,
    LmsFit,
    fit_and_score,
)
from auxo.shared.charts.lms.gross_errors import is_gross
from auxo.shared.charts.lmsz.procedure import lmsz_for_comparison
from auxo.shared.charts.options import ChartOptions
from auxo.shared.charts.results import Chart, ChartPiece, LmsSummary
from auxo.shared.charts.summary import Finding, Medians
from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.cohort.observations import Observations
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import FitError
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.results import ExcludedRow
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.gestation import corrected_age
from auxo.shared.references.table import LmsReference

_NOTHING = Notice("too_few_rows", "There is no usable measurement.")
_WIDENED = 1.6  # from 1.96 standard errors to 3.1: Bonferroni's, for about 25 ages and sexes
_NAMES: dict[Sex, str] = {"female": "Girls", "male": "Boys"}


def fit_lms_charts(batch: ChartBatch, baseline: LmsReference, options: ChartOptions) -> ChartPiece:
    """The baseline serves only for the LMSz curves that the report draws beside these."""
    batch = batch.without_any(
        Reasons.none(len(batch.observations)).add(batch.observations.value <= 0, NOT_POSITIVE)
    )
    found = batch.observations
    age_years = corrected_age(found.age_years, found.gestation_weeks, LMS_GESTATION)
    z, why = np.full(len(found), np.nan), np.full(len(found), -1)
    fits: dict[int, list[LmsCurves]] = {chart: [] for chart in batch.charts}
    failures: dict[int, list[Notice]] = {chart: [] for chart in batch.charts}
    causes = [OUTLIER]
    for chart, sex, every in _by_sex(found):
        try:
            fit, at, own_z = _fit(found, age_years, every, bool(options.clean))
        except FitError as error:
            why[every] = len(causes)
            causes.append(Notice(error.code, f"{_NAMES[sex]}: {error.message}"))
            failures[chart].append(causes[-1])
        else:
            why[every], why[at] = causes.index(OUTLIER), -1
            children = len(Runs.of(found.child[at]))
            fits[chart].append(LmsCurves(*batch.grouping.key(chart), sex, children, fit))
            z[at] = own_z
    batch = batch.without_any(Reasons(why, tuple(causes)))
    excluded, kept = batch.excluded(), why < 0
    return ChartPiece(
        {c: _chart(fits[c], excluded[c], failures[c], baseline) for c in batch.charts if fits[c]},
        [batch.skipped(c, [*failures[c], _NOTHING][0], excluded[c]) for c in fits if not fits[c]],
        lms=[curves for sexes in fits.values() for curves in sexes],
        points=[batch.points(age_years[kept], batch.scored(baseline)[0].z, z[kept])],
        lmsz_comparison=lmsz_for_comparison(batch, baseline, options),
    )


def _fit(
    found: Observations, age_years: Floats, at: Ints, clean: bool
) -> tuple[LmsFit, Ints, Floats]:
    """One sex's fit, the places of the observations that it kept, and their z on it."""
    if clean and len(at) >= MIN_ROWS:
        at = at[~is_gross(age_years[at], found.value[at])]
    fit, z = fit_and_score(age_years[at], found.value[at], Runs.of(found.child[at]).index, clean)
    return fit, at[np.isfinite(z)], z[np.isfinite(z)]


def _by_sex(found: Observations) -> list[tuple[int, Sex, Ints]]:
    """The places of the observations of each chart and sex that has some."""
    cell = 2 * found.series + found.male.astype(np.int64)
    order = np.argsort(cell, kind="stable")
    cells, starts = np.unique(cell[order], return_index=True)
    parts = zip(cells.tolist(), np.split(order, starts)[1:], strict=True)
    return [(one // 2, SEXES[one % 2], part) for one, part in parts]


def _chart(
    sexes: list[LmsCurves],
    excluded: list[ExcludedRow],
    failures: list[Notice],
    baseline: LmsReference,
) -> Chart:
    found = _finding(sexes, baseline)
    notices = [
        Notice(notice.code, f"{_NAMES[one.sex]}: {notice.message}")
        for one in sexes
        for notice in one.fit.notices
    ]
    if len(sexes) + len(failures) < len(SEXES):
        notices.append(Notice("sex_absent", f"{_NAMES[sexes[0].sex]} alone were measured."))
    return Chart(
        sexes[0].group,
        sexes[0].measure,
        n=sum(one.fit.statistics.n for one in sexes),
        children=sum(one.children for one in sexes),
        min_age_years=min(one.fit.segment.start for one in sexes),
        max_age_years=max(one.fit.segment.end for one in sexes),
        excluded=excluded,
        notices=failures + notices,
        lms=[LmsSummary(**vars(one.fit.statistics), sex=one.sex) for one in sexes],
        differs_from_baseline=found.differs,
        summary=found.summary,
        precision=found.precision,
    )


def _finding(sexes: list[LmsCurves], baseline: LmsReference) -> Finding:
    """The median differs if its band, widened for the many ages, ever leaves the baseline's."""
    fits = {SEXES.index(one.sex): one.fit for one in sexes}

    def median_at(chart: Ints, male: Floats, age_years: Floats) -> tuple[Floats, Floats, Floats]:
        median, width, cv = np.full((3, len(male)), np.nan)
        for sex, fit in fits.items():
            ages = age_years[male == sex]
            lms = fit.segment.at(ages)
            median[male == sex], cv[male == sex] = lms.median, lms.cv
            width[male == sex] = 2 * fit.margin_of_scores(np.zeros(len(ages)), ages)
        return median, width, width * median * cv

    segments = [fits.get(male, sexes[0].fit).segment for male in range(len(SEXES))]
    reach = np.array([[(segment.start, segment.end) for segment in segments]])
    scale, present = Scale.of(baseline, sexes[0].measure), np.array([[0 in fits, 1 in fits]])
    medians = Medians.of(scale, reach, present, median_at)
    beyond = np.abs(medians.gap) > _WIDENED * medians.width / 2
    differs = bool(beyond.any()) if np.isfinite(medians.gap).any() else None
    return medians.findings([differs], np.ones(1))[0]
