"""Whether the z-scores of an LMS fit are standard Normal at every age, and notices if not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy.special import chdtrc, ndtr

from auxo.shared.charts.lms.gross_errors import is_gross_on
from auxo.shared.core.arrays import Floats
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.curves import NINE_CENTILES_Z
from auxo.shared.references.lms import LMS

Moment: TypeAlias = Literal["mean", "variance", "skewness", "kurtosis"]
_Q_GROUPS, _MIN_Q_ROWS = 30, 25
_WORMS, _MIN_WORM_ROWS = 6, 50
_FEWEST_ROWS = 20  # that the test of kurtosis can take
_WORM_Z = np.linspace(-3, 3, 25)

USE_LMSZ = "The LMSz method, which borrows its shape from a baseline, needs far fewer."
_AMPLE_ROWS = 1_000

_MISFIT_P = 0.001
_MISFITS: dict[Moment, str] = {
    "mean": "the median changes faster",
    "variance": "the spread changes faster",
    "skewness": "the measurements are more lopsided",
    "kurtosis": "extreme measurements are commoner or rarer",
}


@published_as("CentileShare")
@dataclass(frozen=True)
class CentileProportion:
    """The percentage of rows below a centile curve, which should be near `centile`."""

    z: float
    centile: float
    percent_below: float


@published_as("Worm")
@dataclass(frozen=True)
class Worm:
    """A detrended Q-Q plot of one age group: its quantile of z, less the Normal one, at each z."""

    min_age_years: float
    max_age_years: float
    n: int
    z: Floats
    deviation: Floats


@published_as("QStatistic")
@dataclass(frozen=True)
class QStatistic:
    """One moment's standard Normal test statistic in each age group, and their sum of squares.

    `p_value` is null where the curve has used up the groups' degrees of freedom.
    """

    moment: Moment
    z: Floats
    q: float
    df: float
    p_value: float | None


@published_as("LmsDiagnostics")
@dataclass(frozen=True)
class LmsDiagnostics:
    """Checks of an LMS fit on its own rows. `q_age_years` are the Q statistics' group limits."""

    shares: list[CentileProportion]
    worms: list[Worm]
    q_age_years: Floats
    q_statistics: list[QStatistic]


def diagnose(age_years: Floats, z: Floats, df: Floats) -> LmsDiagnostics:
    """Rows are in order of age; `df` is that of L, M and S."""
    shares = [
        CentileProportion(float(level), float(100 * ndtr(level)), float(100 * np.mean(z < level)))
        for level in NINE_CENTILES_Z
    ]
    cuts = _age_groups(age_years, _WORMS, _MIN_WORM_ROWS).starts[1:]
    worms = list(map(_worm, np.split(age_years, cuts), np.split(z, cuts)))
    groups = _age_groups(age_years, _Q_GROUPS, _MIN_Q_ROWS)
    limits = np.append(age_years[groups.starts], age_years[-1])
    return LmsDiagnostics(shares, worms, limits, _q_statistics(z, groups, df))


def _age_groups(age_years: Floats, most: int, min_rows: int) -> Runs:
    """Of about equal size, and never parting rows of one age."""
    size, starts = max(min_rows, len(age_years) // most), [0]
    for wanted in range(size, len(age_years) - size + 1, size):
        start = int(age_years.searchsorted(age_years[wanted - 1], "right"))
        if min(start - starts[-1], len(age_years) - start) >= _FEWEST_ROWS:
            starts.append(start)
    return Runs(np.array(starts), np.diff(starts, append=len(age_years)))


def _worm(age_years: Floats, z: Floats) -> Worm:
    """van Buuren and Fredriks (2001), as far out as the group has rows."""
    n = len(z)
    levels = _WORM_Z[n * ndtr(-np.abs(_WORM_Z)) >= 1]
    quantiles = np.interp(ndtr(levels), (np.arange(n) + 0.5) / n, np.sort(z))
    return Worm(float(age_years[0]), float(age_years[-1]), n, levels, quantiles - levels)


def _q_statistics(z: Floats, groups: Runs, df: Floats) -> list[QStatistic]:
    """Royston and Wright (2000)."""
    n = groups.sizes.astype(np.float64)
    mean = groups.sum(z) / n
    centred = z - mean[groups.index]
    squares = centred * centred
    second, third, fourth = (groups.sum(squares * by) / n for by in (1, centred, squares))
    second = np.maximum(second, 1e-12)
    spread = 2 / (9 * (n - 1))
    statistics = (
        mean * np.sqrt(n),
        (np.cbrt(second * n / (n - 1)) - 1 + spread) / np.sqrt(spread),  # Wilson and Hilferty
        skewness_z(third / second**1.5, n),
        kurtosis_z(fourth / second**2, n),
    )
    spent = (df[1], (df[2] + 1) / 2, df[0], 0)
    return list(map(_q, get_args(Moment), statistics, len(groups) - np.array(spent)))


def _q(moment: Moment, z: Floats, df: float) -> QStatistic:
    q = float(z @ z)
    return QStatistic(moment, z, q, float(df), float(chdtrc(df, q)) if df >= 1 else None)


def skewness_z(skewness: Floats, n: Floats) -> Floats:
    """D'Agostino's (1970) transformation to a standard Normal."""
    scaled = skewness * np.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    beta = 3 * (n**2 + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w_squared = np.sqrt(2 * (beta - 1)) - 1
    z: Floats = np.arcsinh(scaled * np.sqrt((w_squared - 1) / 2)) / np.sqrt(np.log(w_squared) / 2)
    return z


def kurtosis_z(kurtosis: Floats, n: Floats) -> Floats:
    """Anscombe and Glynn's (1983) transformation to a standard Normal."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    scaled = (kurtosis - 3 * (n - 1) / (n + 1)) / np.sqrt(variance)
    skew = 6 * (n**2 - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= np.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / skew * (2 / skew + np.sqrt(1 + 4 / skew**2))
    ratio = (1 - 2 / a) / np.maximum(1 + scaled * np.sqrt(2 / (a - 4)), 1e-3)
    z: Floats = (1 - 2 / (9 * a) - np.cbrt(ratio)) / np.sqrt(2 / (9 * a))
    return z


def sample_notices(lms: LMS, value: Floats) -> Iterator[Notice]:
    if len(value) < _AMPLE_ROWS:
        message = f"With under {_AMPLE_ROWS:,} measurements the outer centiles are uncertain."
        yield Notice("small_for_lms", f"{message} The default kind of chart needs far fewer.")
    if is_gross_on(lms, value).any():
        message = "Cleaning was turned off, and some measurements lie far outside the centiles."
        yield Notice("outliers_kept", f"{message} They bend the curves: check them for errors.")


def curve_notices(sparse_years: Floats, diagnostics: LmsDiagnostics) -> Iterator[Notice]:
    if len(sparse_years):
        first, last = max(int(sparse_years[0]), 0), int(sparse_years[-1]) + 1
        yield Notice(
            "ages_sparse",
            f"At some ages from {first} to {last} years there are few children or none. "
            "Even the median is poorly known there, and scores are marked.",
        )
    tests = diagnostics.q_statistics
    if failed := [t.moment for t in tests if t.p_value is not None and t.p_value < _MISFIT_P]:
        faults = ", and ".join(_MISFITS[moment] for moment in failed)
        message = f"At some ages, {faults} than the LMS curves allow."
        yield Notice("lms_misfit", f"{message} The worm plot shows how far out the centiles are.")
