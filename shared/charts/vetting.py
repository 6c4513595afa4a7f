"""Which candidates a sample can support, and which fits are too wild to become a chart."""

import numpy as np

from auxo.shared.charts import terms
from auxo.shared.charts.estimation import Estimates
from auxo.shared.charts.samples import Samples
from auxo.shared.charts.terms import LOG_SD, MEAN
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.notices import Notice

_ROWS_PER_COEFFICIENT = 2.5
_MIN_SPAN_YEARS = 0.02
MIN_OF_EACH_SEX, _FOR_SEX_DETAIL, _FOR_VARYING_SD, _FOR_SPLINE = 3, 6, 16, 20  # children
_COLLAPSED_SD, _LOW_SD, _WIDE_SD_RATIO = 0.1, 0.5, 3.0
_SURE_OF_LOW, _SURE_OF_WIDE = 0.15, 0.3  # standard errors of log SD
_FAR_SD, _UNKNOWN_SD = 1.5, 3.0  # of the mean, in the candidate's own SDs

IN_PLAY = -1
FAULTS = (
    Notice("too_few_rows", "There are too few measurements for this many coefficients."),
    Notice("too_few_children", "There are too few children for a spline or a varying SD."),
    Notice("too_few_of_one_sex", "One sex has too few children for these terms."),
    Notice("too_few_ages", "The ages span less than a week."),
    Notice("no_convergence", "The likelihood has no maximum that could be found."),
    Notice("runaway_sd", "The SD runs to an extreme that these few measurements cannot vouch for."),
    Notice("undetermined_mean", "For some age and sex, the measurements do not pin the mean down."),
)
_, _SD_AGE, _SD_SEX, _, _AGE, _SEX, _AGE_BY_SEX, _SPLINE = terms.FREE.T[: terms.LINEAR_TERMS + 1]
_NEEDS = np.array(
    [
        _ROWS_PER_COEFFICIENT * terms.STRAIGHT_DF,
        np.maximum(_FOR_VARYING_SD * (_SD_AGE | _SD_SEX), _FOR_SPLINE * _SPLINE),
        np.maximum(MIN_OF_EACH_SEX * _SEX, _FOR_SEX_DETAIL * (_SD_SEX | _AGE_BY_SEX)),
        _MIN_SPAN_YEARS * (_SD_AGE | _AGE),
    ]
)  # (4, candidates), in the order of the first faults
_CORNERS = terms.design(np.array([-1.0, 1, -1, 1]), np.array([0.0, 0, 1, 1]), splines=True)


def unsupported(samples: Samples) -> Ints:
    """(charts, candidates): the fault that rules each out before any fit, or IN_PLAY."""
    children = samples.children_by_sex
    span = samples.oldest - samples.youngest
    have = np.array([samples.charts.sizes, children.sum(axis=1), children.min(axis=1), span])
    short = have[:, :, None] < _NEEDS[:, None]
    return np.where(short.any(axis=0), short.argmax(axis=0), IN_PLAY)


def unsound(fits: Estimates) -> Ints:
    """Each fit's fault, or IN_PLAY, judged for both sexes at the youngest and the oldest age."""
    corners = _CORNERS[: fits.coefficients.shape[1] - terms.SD_TERMS]
    log_sd = fits.coefficients[:, LOG_SD] @ corners[LOG_SD]
    doubt = _variance(fits.covariance[:, LOG_SD, LOG_SD], corners[LOG_SD])
    mean = fits.coefficients[:, MEAN] @ corners
    error = _variance(fits.covariance[:, MEAN, MEAN], corners)
    faults = np.array([~fits.converged, _runs_away(log_sd, doubt), _strays(mean, error, log_sd)])
    return np.where(faults.any(axis=0), len(_NEEDS) + faults.argmax(axis=0), IN_PLAY)


def _runs_away(log_sd: Floats, variance: Floats) -> Bools:
    """An SD near zero; or one that is low, or varies widely, on little evidence."""
    low = (log_sd < np.log(_LOW_SD)) & (variance > _SURE_OF_LOW**2)
    wide = (np.ptp(log_sd, axis=1) > np.log(_WIDE_SD_RATIO)) & (variance.max(1) > _SURE_OF_WIDE**2)
    found: Bools = wide | (low | (log_sd < np.log(_COLLAPSED_SD)) | ~(variance >= 0)).any(axis=1)
    return found


def _strays(mean: Floats, variance: Floats, log_sd: Floats) -> Bools:
    """A mean that is all but unknown; or far from the rest, and less certain than one child."""
    precision = np.exp(-2 * np.clip(log_sd, -50, 50))
    doubt = np.abs(variance) * precision
    far = (mean - mean.mean(axis=1, keepdims=True)) ** 2 * precision > _FAR_SD**2
    found: Bools = (~(doubt < _UNKNOWN_SD**2) | (far & (doubt > 1))).any(axis=1)
    return found


def _variance(covariance: Floats, columns: Floats) -> Floats:
    """x'Σx for each fit and each column x."""
    products = (columns[:, None] * columns).reshape(-1, columns.shape[1])
    return covariance.reshape(len(covariance), -1) @ products
