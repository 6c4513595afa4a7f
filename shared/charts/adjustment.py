"""Every candidate of a batch of charts in which children are measured more than once.

The mean comes from the likelihood with the correlation in it. The SD does not: there it would
follow the size of the changes between visits, which is large in infancy and small later, where a
chart needs the spread between children. It comes from the rows taken singly, each counted for its
share of the information.
"""

from dataclasses import replace

import numpy as np

from auxo.shared.charts.correlation import PARAMETERS, information_shares
from auxo.shared.charts.estimation import Estimates, Problems, least_squares, with_splines
from auxo.shared.charts.independent import IndependentRows
from auxo.shared.charts.repeated import RepeatedVisits
from auxo.shared.charts.samples import Samples
from auxo.shared.charts.terms import (
    FREE,
    LINEAR_CANDIDATES,
    LINEAR_TERMS,
    MEAN,
    SD_FORMULAE,
    SD_TERMS,
    STRAIGHT_DF,
)
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.numerics.runs import Runs

_CORRELATION, _LOG_SD = slice(PARAMETERS), slice(PARAMETERS, PARAMETERS + SD_TERMS)


def fit_adjusted(samples: Samples, wanted: Bools) -> list[Estimates]:
    """The `wanted` (charts, 45) candidates."""
    means = _fit_means(samples, wanted)
    charts = Runs.of(means[0].chart)
    fullest = means[0].correlation[charts.starts + charts.sizes - 1]
    shares = information_shares(samples, fullest)
    return [_fit_sds(samples, wanted, family, shares) for family in means]


def _fit_means(samples: Samples, wanted: Bools) -> list[Estimates]:
    """Each mean with its own correlation, and the constant SD that least squares gives it."""
    constant = np.zeros_like(wanted)
    constant[:, 1::SD_FORMULAE] = wanted[:, ::SD_FORMULAE]
    chart, candidate = np.nonzero(constant[:, :LINEAR_CANDIDATES])
    start = least_squares(IndependentRows.of(samples), chart, candidate)
    straight = Problems(RepeatedVisits.of(samples), chart, candidate, held=(_LOG_SD,))
    return with_splines(samples, constant, straight, np.pad(start, ((0, 0), (PARAMETERS, 0))))


def _fit_sds(samples: Samples, wanted: Bools, means: Estimates, shares: Floats) -> Estimates:
    """Give each mean each of its SDs, and reweight the mean by that SD.

    The deviance is the mean's, plus the change that the SD makes in that of the single rows.
    """
    family = means.candidate[:, None] - 1 + np.arange(SD_FORMULAE)
    parent, member = np.nonzero(wanted[means.chart[:, None], family])
    chart, candidate, k = means.chart[parent], family[parent, member], means.coefficients.shape[1]
    rows = IndependentRows.of(samples, k > LINEAR_TERMS, shares)
    constant = rows(means.coefficients, means.chart, means.candidate).value
    start = means.coefficients[parent] * FREE[candidate, :k]
    sds = Problems(rows, chart, candidate, held=(MEAN,)).solve(start)
    start = np.where(sds.converged[:, None], sds.coefficients, start)
    visits = RepeatedVisits.of(samples, k > LINEAR_TERMS)
    found = Problems(visits, chart, candidate, held=(_CORRELATION, _LOG_SD)).solve(
        np.hstack([means.correlation[parent], start]), means.penalty[parent]
    )
    return replace(
        found,
        covariance=found.covariance + sds.covariance,
        deviance=(means.deviance - constant)[parent] + sds.deviance,
        df=(means.df - STRAIGHT_DF[means.candidate])[parent] + found.df,
        converged=means.converged[parent] & sds.converged & found.converged,
    )
