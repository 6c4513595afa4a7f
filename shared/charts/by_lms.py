"""From a share of a job's measurements to finished charts by the conventional LMS method."""

import numpy as np

from auxo.shared.charts.fitted import LMS_GESTATION, LmsCurves
from auxo.shared.charts.grouping import Share
from auxo.shared.charts.lms import fit_lms
from auxo.shared.charts.results import Chart, ChartPiece, LmsSummary
from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import FitError
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.results import ExcludedRow
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.gestation import corrected_age
from auxo.shared.references.table import LmsReference

_NOTHING = Notice("too_few_rows", "There is no usable measurement.")
_NAMES: dict[Sex, str] = {"female": "Girls", "male": "Boys"}


def lms_charts(share: Share, baseline: LmsReference) -> ChartPiece:
    """One fit per sex. The baseline only gives the points their z, for drawing LMSz beside it."""
    cohort, entries = share.cohort, share.cohort.measurements
    age_years = corrected_age(cohort.age_years, cohort.gestation_weeks, LMS_GESTATION)[entries.row]
    z, failed = np.full(len(age_years), np.nan), np.full(len(age_years), -1)
    fits: dict[int, list[LmsCurves]] = {chart: [] for chart in share.charts}
    failures: dict[int, list[Notice]] = {chart: [] for chart in share.charts}
    causes: list[Notice] = []
    for chart, sex, at in _by_sex(share):
        try:
            fits[chart].append(curves := _fit(share, chart, sex, at, age_years[at]))
            z[at] = curves.fit.segment.at(age_years[at]).z(entries.value[at])
        except FitError as error:
            failed[at] = len(causes)
            causes.append(Notice(error.code, f"{_NAMES[sex]}: {error.message}"))
            failures[chart].append(causes[-1])
    reasons = entries.reasons.merge(Reasons(failed, tuple(causes)))
    excluded, kept = share.excluded(reasons), reasons.ok
    return ChartPiece(
        {c: _chart(fits[c], excluded[c], failures[c]) for c in share.charts if fits[c]},
        [share.skipped(c, [*failures[c], _NOTHING][0], excluded[c]) for c in fits if not fits[c]],
        lms=[curves for found in fits.values() for curves in found],
        points=[share.points(kept, age_years, baseline.score(cohort).z, z[kept])],
    )


def _by_sex(share: Share) -> list[tuple[int, Sex, Ints]]:
    """The usable measurements of each chart and sex that has some."""
    entries = share.cohort.measurements
    at = np.flatnonzero(entries.reasons.ok)
    cell = 2 * share.chart[at] + share.cohort.male[entries.row[at]].astype(np.int64)
    order = np.argsort(cell, kind="stable")
    cells, starts = np.unique(cell[order], return_index=True)
    parts = zip(cells.tolist(), np.split(at[order], starts)[1:], strict=True)
    return [(one // 2, SEXES[one % 2], part) for one, part in parts]


def _fit(share: Share, chart: int, sex: Sex, at: Ints, age_years: Floats) -> LmsCurves:
    entries = share.cohort.measurements
    children = Runs.of(share.cohort.child[entries.row[at]])
    fit = fit_lms(age_years, entries.value[at], children.index)
    return LmsCurves(*share.grouping.key(chart), sex, len(children), fit)


def _chart(sexes: list[LmsCurves], excluded: list[ExcludedRow], failures: list[Notice]) -> Chart:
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
    )
