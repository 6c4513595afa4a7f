"""The LMSz method: fit every candidate to baseline z-scores, and choose one by BIC or AIC."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.special import softmax

from auxo.shared.charts import terms
from auxo.shared.charts.adjustment import fit_adjusted
from auxo.shared.charts.correlation import PARAMETERS
from auxo.shared.charts.estimation import Estimates, fit_independent
from auxo.shared.charts.samples import Samples
from auxo.shared.charts.vetting import IN_PLAY, unsound, unsupported
from auxo.shared.core.arrays import Floats, Ints

Criterion: TypeAlias = Literal["bic", "aic"]
_NO_BEND_DF = 0.05


@dataclass(frozen=True)
class LmszSettings:
    criterion: Criterion = "bic"
    splines: bool = False
    repeated_measures: Literal["adjust", "independent"] = "adjust"
    outlier_z: float = 3.5
    seed: int = 0


@dataclass(frozen=True)
class Candidates:
    """Arrays start (charts, candidates). One that is out has a fault, and zero coefficients."""

    rows: Ints  # (charts,)
    fault: Ints  # into `vetting.FAULTS`, or IN_PLAY
    deviance: Floats  # NaN where there is no fit
    df: Floats
    coefficients: Floats  # (..., k), as laid out in `terms`
    covariance: Floats  # (..., k, k)
    correlation: Floats  # (..., 3); NaN where rows were independent

    @classmethod
    def unfitted(cls, rows: Ints, fault: Ints) -> Self:
        shape = fault.shape
        k = terms.LINEAR_TERMS + terms.BENDS * (shape[1] > terms.LINEAR_CANDIDATES)
        df = np.zeros(shape) + terms.STRAIGHT_DF[: shape[1]]
        return cls(
            rows, fault, np.full(shape, np.nan), df, np.zeros((*shape, k)),
            np.zeros((*shape, k, k)), np.full((*shape, PARAMETERS), np.nan),
        )  # fmt: skip

    def score(self, criterion: Criterion) -> Floats:
        """The deviance plus 2, or log(rows), for each df; infinite for a candidate that is out."""
        penalty = np.log(self.rows)[:, None] if criterion == "bic" else 2
        return np.where(self.fault == IN_PLAY, self.deviance + penalty * self.df, np.inf)

    def best(self, criterion: Criterion) -> tuple[Ints, Ints]:
        """An index of each chart's choice."""
        return np.arange(len(self.rows)), self.score(criterion).argmin(axis=1)

    def averaged(self) -> tuple[Floats, Floats]:
        """The coefficients (charts, k) averaged with AIC weights w, and their covariance.

        That is Σ w (V + dd'), with V a candidate's own covariance and d its distance from the
        average (Burnham and Anderson's unconditional variance).
        """
        weights = softmax(-self.score("aic") / 2, axis=1)
        average = np.vecmat(weights, self.coefficients)
        apart = self.coefficients - average[:, None]
        within = np.einsum("gc,gcij->gij", weights, self.covariance)
        return average, within + (apart.mT * weights[:, None]) @ apart


def fit_candidates(samples: Samples, settings: LmszSettings) -> Candidates:
    """All 30 candidates of every chart, or 45 with splines."""
    if settings.repeated_measures == "independent":
        samples = replace(samples, child=np.arange(len(samples.z)))
    count = len(terms.CANDIDATES) if settings.splines else terms.LINEAR_CANDIDATES
    fault = unsupported(samples)
    wanted = (fault == IN_PLAY) & (np.arange(len(terms.CANDIDATES)) < count)
    candidates = Candidates.unfitted(samples.charts.sizes, fault[:, :count])
    for charts, batch in samples.batches():
        fit = fit_adjusted if samples.repeated[charts[0]] else fit_independent
        for fits in fit(batch, wanted[charts]):
            _record(candidates, charts[fits.chart], fits)
    if settings.splines:
        _straighten(candidates)
    return candidates


def _straighten(candidates: Candidates) -> None:
    """A spline with no bend left ties with its straight twin, which comes first and so wins."""
    extra_df = candidates.df - terms.STRAIGHT_DF
    chart, spline = np.nonzero((extra_df > 0) & (extra_df < _NO_BEND_DF))
    for values in (candidates.deviance, candidates.df, candidates.fault):
        values[chart, spline] = values[chart, spline - terms.CURVED_CANDIDATES]


def _record(candidates: Candidates, chart: Ints, fits: Estimates) -> None:
    fault, k = unsound(fits), fits.coefficients.shape[1]
    candidates.fault[chart, fits.candidate] = fault
    candidates.deviance[chart, fits.candidate] = np.where(fits.converged, fits.deviance, np.nan)
    candidates.df[chart, fits.candidate] = fits.df
    sound = fault == IN_PLAY
    chart, candidate = chart[sound], fits.candidate[sound]
    candidates.coefficients[chart, candidate, :k] = fits.coefficients[sound]
    candidates.covariance[chart, candidate, :k, :k] = fits.covariance[sound]
    candidates.correlation[chart, candidate] = fits.correlation[sound]
