"""Fitted L, M and S curves of one sex and measure, with their confidence bands."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from auxo.shared.charts.extent import BAND_Z
from auxo.shared.charts.lms.box_cox import (
    BASIS,
    BLOCK_ROWS,
    AgeScale,
    BinnedRows,
    RowBlock,
    age_bins,
    maximise,
    search_scale,
)
from auxo.shared.charts.lms.diagnostics import (
    USE_LMSZ,
    LmsDiagnostics,
    curve_notices,
    diagnose,
    sample_notices,
)
from auxo.shared.charts.lms.gross_errors import is_gross_on
from auxo.shared.cohort.cohort import Sex
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.errors import FitError
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.core.reasons import AGE_NOT_COVERED
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.gestation import Gestation
from auxo.shared.references.lms import LMS
from auxo.shared.references.reference import Centiles, Coverage
from auxo.shared.references.segments import LmsCurve, Segment
from auxo.shared.references.table import LmsReference

LMS_GESTATION: Gestation = "always"  # with no baseline to follow, as on the UK charts
BEYOND_LMS_AGES = Notice(AGE_NOT_COVERED, "An LMS chart says nothing beyond its children's ages.")
MIN_ROWS = 100
_MIN_CHILDREN = 30
_MIN_SPAN_YEARS = 0.05
_TABLE_ROWS = 121
_VAGUE_SD = 0.5  # the median's standard error, in SDs
_FAR_POSITION = 0.075  # from the nearest row: one and a half of the splines' intervals


@published_as("LmsStatistics")
@dataclass(frozen=True)
class LmsStatistics:
    """`power` is the power of age; `df` is the effective total, and the sum of L's, M's and S's."""

    n: int
    power: float
    deviance: float
    df: float
    df_l: float
    df_m: float
    df_s: float
    diagnostics: LmsDiagnostics
    convergence: Convergence | None = field(default=None, kw_only=True)


@published_as("LmsFit")
@dataclass(frozen=True)
class LmsFit:
    """LMS curves for one sex and measure, as a table over the ages seen."""

    segment: Segment
    covariance: Floats  # (3, 3, n_ages) of L, log M and log S, at the table's ages
    sparse: list[bool]  # at the table's ages: too few rows are near to pin the median down
    statistics: LmsStatistics
    notices: list[Notice]

    def is_sparse(self, age_years: Floats) -> Bools:
        return np.interp(age_years, self.segment.age_years, self.sparse) > 0.5

    def bands(self, z: Floats, age_years: Floats) -> tuple[Floats, Floats]:
        """95% limits (n_curves, n_ages) of the centile curves: the delta method on log values."""
        value = self.segment.at(age_years).value(z[:, None])
        error = self._log_error(z[:, None], age_years)
        ratio = np.exp(np.minimum(BAND_Z * error, 20))  # the error is unbounded where a curve ends
        return value / ratio, value * ratio

    def margin_of_scores(self, z: Floats, age_years: Floats) -> Floats:
        """Half the width of the 95% limits of scores, each at its own age."""
        lms = self.segment.at(age_years)
        return BAND_Z * self._log_error(z, age_years) * (1 + lms.power * lms.cv * z) / lms.cv

    def _log_error(self, z: Floats, age_years: Floats) -> Floats:
        """The standard error of the log of the centile at z."""
        lms, ages = self.segment.at(age_years), self.segment.age_years
        value = lms.value(z)
        perturbed = LMS(lms.power + 1e-6, lms.median, lms.cv).value(z)
        in_cv = lms.cv * z * (value / lms.median) ** -lms.power
        gradient = np.array([np.log(perturbed / value) / 1e-6, np.ones_like(value), in_cv])
        covariance = [[np.interp(age_years, ages, cell) for cell in row] for row in self.covariance]
        variance = np.einsum("i...a,ija,j...a->...a", gradient, np.array(covariance), gradient)
        error: Floats = np.sqrt(variance)
        return error


def fit_lms(age_years: Floats, value: Floats, child: Ints | None = None) -> LmsFit:
    """Box-Cox Cole-Green with P-splines for L, log M and log S on a searched power of age.

    Ages are corrected ones. `child` numbers the children from 0, and lets the bands allow for
    those who are measured again.
    """
    return fit_and_score(age_years, value, child, clean=False)[0]


def fit_and_score(
    age_years: Floats, value: Floats, child: Ints | None, clean: bool
) -> tuple[LmsFit, Floats]:
    """The fit, and each row's z on it. With `clean`, gross errors are left out, and their z is NaN.

    Only the curves are refitted until none is left. The bands and the checks come once.
    """
    kept = np.lexsort((value, age_years))
    while True:
        ages, values = age_years[kept], value[kept]
        _check_size(ages, None if child is None else child[kept])
        bins, log_value = age_bins(ages), np.log(values)
        scale, log_median = search_scale(ages, log_value, bins)
        position = scale.position(ages)
        found, convergence = maximise(BinnedRows.of(position, log_value, bins), log_median)
        segment = _tabulated(scale, found.point.coefficients)
        lms = segment.at(ages)
        if not clean or not (gross := is_gross_on(lms, values)).any():
            break
        kept = kept[~gross]
    loose, z = found.for_bands(), np.full(len(value), np.nan)
    z[kept], covariance = lms.z(values), loose.covariance
    if child is not None and np.bincount(child[kept]).max() > 1:
        rows = (column[np.isfinite(z)] for column in (age_years, value))
        spread = _spread_of_scores(found.point.coefficients, scale, child[np.isfinite(z)], *rows)
        covariance = covariance @ (spread + loose.penalty) @ covariance  # the sandwich
    errors = _at_table(scale, covariance)
    sparse = _sparse(position, segment, errors)
    checks, (df_l, df_m, df_s) = diagnose(ages, z[kept], found.df), found.df.tolist()
    statistics = LmsStatistics(
        len(kept), scale.power, found.point.deviance, df_l + df_m + df_s, df_l, df_m, df_s, checks,
        convergence=convergence,
    )  # fmt: skip
    notices = [*sample_notices(lms, values), *curve_notices(segment.age_years[sparse], checks)]
    return LmsFit(segment, errors, sparse.tolist(), statistics, notices), z


def _check_size(age_years: Floats, child: Ints | None) -> None:
    if len(age_years) < MIN_ROWS:
        needs = f"The LMS method needs {MIN_ROWS} measurements of a sex, and has {len(age_years)}."
        raise FitError("too_few_rows", f"{needs} {USE_LMSZ}")
    if child is not None and (children := np.count_nonzero(np.bincount(child))) < _MIN_CHILDREN:
        needs = f"The LMS method needs {_MIN_CHILDREN} children of a sex, and has {children}."
        raise FitError("too_few_children", f"{needs} {USE_LMSZ}")
    if np.ptp(age_years) < _MIN_SPAN_YEARS:
        raise FitError("too_few_ages", f"The LMS method needs a range of ages. {USE_LMSZ}")


def _spread_of_scores(
    coefficients: Floats, scale: AgeScale, child: Ints, age_years: Floats, value: Floats
) -> Floats:
    """Σ ss' over the children, where s (3k,) is the sum of a child's scores."""
    order, spread = np.argsort(child, kind="stable"), np.zeros((coefficients.size,) * 2)
    cuts = np.unique(child[order].searchsorted(child[order[::BLOCK_ROWS]]))
    for rows in np.split(order, cuts[1:]):
        block = RowBlock.of(scale.position(age_years[rows]), np.log(value[rows]))
        by_child = np.arange(len(rows)), np.append(Runs.of(child[rows]).starts, len(rows))
        _, scores = block.deviance_and_scores(coefficients)
        sums = np.hstack([(csr_array((one, *by_child)) @ block.design).toarray() for one in scores])
        spread += sums.T @ sums
    return spread


def _tabulated(scale: AgeScale, coefficients: Floats) -> Segment:
    ages = scale.grid(_TABLE_ROWS)
    power, log_median, log_cv = coefficients @ BASIS.design(scale.position(ages)).T
    return Segment(ages, np.array([power, np.exp(log_median), np.exp(log_cv)]))


def _at_table(scale: AgeScale, covariance: Floats) -> Floats:
    """From the coefficients' covariance to that of the three curves at the table's ages."""
    design = BASIS.design(scale.position(scale.grid(_TABLE_ROWS)))
    blocks = covariance.reshape(3, BASIS.size, 3, BASIS.size).swapaxes(1, 2)
    found: Floats = (design @ blocks * design).sum(axis=-1)
    return found


def _sparse(position: Floats, segment: Segment, covariance: Floats) -> Bools:
    """Whether each of the table's ages is far from any row, or has a vague median."""
    table = np.linspace(0, 1, _TABLE_ROWS)
    before, after = (position.searchsorted(table + side * _FAR_POSITION) for side in (-1, 1))
    sparse: Bools = (before == after) | (covariance[1, 1] > (_VAGUE_SD * segment.lms[2]) ** 2)
    return sparse


@published_as("LmsCurves")
@dataclass(frozen=True)
class LmsCurves:
    """The conventional LMS curves of one sex."""

    group: str | None
    measure: str
    sex: Sex
    children: int
    fit: LmsFit

    @property
    def subgroup(self) -> None:
        return None

    @property
    def sexes(self) -> list[Sex]:
        return [self.sex]

    @property
    def all_children(self) -> int:
        return self.children

    def children_behind(self, sex: Sex) -> int:
        return self.children

    def coverage(self, baseline: LmsReference) -> list[Coverage]:
        """Here and below, the baseline plays no part."""
        ages, n = (self.fit.segment.start, self.fit.segment.end), self.fit.statistics.n
        return [Coverage(self.measure, self.sex, *ages, self.group, n, self.children)]

    def ages_drawn(self, baseline: LmsReference, sex: Sex) -> Floats:
        return LmsCurve(self.measure, self.sex, [self.fit.segment]).grid()

    def centiles(
        self, baseline: LmsReference, sex: Sex, z: Floats, ages_years: Floats | None
    ) -> Centiles:
        ages = self.ages_drawn(baseline, sex) if ages_years is None else ages_years
        lms = self.fit.segment.at(ages)
        notices = [BEYOND_LMS_AGES] * bool(np.isnan(lms.median).any()) + self.fit.notices
        return Centiles(z, ages, lms.value(z[:, None]), self.fit.bands(z, ages), notices)
