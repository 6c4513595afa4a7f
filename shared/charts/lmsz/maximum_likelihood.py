"""Maximum likelihood for every LMSz candidate of many charts at once, and the choice among them.

With independent rows this is the paper's procedure. Where children are measured more than once,
the mean comes from the likelihood with their correlation in it. The SD does not: there it would
follow the size of the changes between visits, which is large in infancy and small later, while a
chart needs the spread between children. It comes from the rows taken singly, each weighted by its
information.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, Self, TypeAlias

import numpy as np

from auxo.shared.charts.baseline_scores import BaselineScores
from auxo.shared.charts.lmsz.candidates import (
    ADMISSIBLE,
    BENDS,
    CANDIDATES,
    CURVED_CANDIDATES,
    FREE,
    LINEAR_CANDIDATES,
    LINEAR_TERMS,
    MEAN,
    MEAN_TERMS,
    SD_FORMULAE,
    SD_TERMS,
    STRAIGHT_DF,
    faults_after_fitting,
    faults_before_fitting,
)
from auxo.shared.charts.lmsz.deviance import (
    CORRELATION_TERMS,
    RIDGE,
    IndependentRows,
    RepeatedVisits,
    information_weights,
)
from auxo.shared.charts.mixture import mixed, posterior_weights
from auxo.shared.charts.options import ChartOptions
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.newton import (
    Quadratic,
    both,
    diagonal,
    inverse,
    minimise_each,
    newton_step,
)
from auxo.shared.numerics.runs import Runs
from auxo.shared.numerics.smoothing import SmoothingPath

Criterion: TypeAlias = Literal["bic", "aic"]
Deviance: TypeAlias = IndependentRows | RepeatedVisits

_TOLERANCE, _CORRELATED_TOLERANCE = 2e-3, 1e-2  # in deviance; a last step gains most of it
_TOLERANCE_PER_ROW = 2e-7  # the deviance of a huge chart is sought to six or seven digits
_PENALTIES = np.logspace(-2, 7, 91)
_SMOOTHING_ROUNDS = 4
_NO_BEND_DF = 0.05  # a spline that adds fewer is straight
_SETTLED_DF = 0.1  # a spline whose df moved further in the last round has not converged
_LOG_SD = slice(CORRELATION_TERMS, CORRELATION_TERMS + SD_TERMS)


@dataclass(frozen=True)
class Candidates:
    """Arrays start (charts, candidates). An inadmissible one has a fault, and no coefficients."""

    rows: Ints  # (charts,)
    fault: Ints  # into `FAULTS`, or ADMISSIBLE
    deviance: Floats  # NaN where there is no fit
    df: Floats
    coefficients: Floats  # (..., k), as laid out in `candidates`
    covariance: Floats  # (..., k, k)
    correlation: Floats  # (..., 3); NaN where rows were independent
    settled: Bools  # whether the fit, and the smoothness of its spline, converged
    steps: Ints

    @classmethod
    def unfitted(cls, rows: Ints, fault: Ints) -> Self:
        shape = fault.shape
        k = LINEAR_TERMS + BENDS * (shape[1] > LINEAR_CANDIDATES)
        df = np.zeros(shape) + STRAIGHT_DF[: shape[1]]
        return cls(
            rows, fault, np.full(shape, np.nan), df, np.zeros((*shape, k)),
            np.zeros((*shape, k, k)), np.full((*shape, CORRELATION_TERMS), np.nan),
            np.zeros(shape, bool), np.zeros(shape, np.int64),
        )  # fmt: skip

    def score(self, criterion: Criterion) -> Floats:
        """AIC or BIC: the deviance plus 2, or log(rows), for each df. Infinite if inadmissible."""
        penalty = np.log(self.rows)[:, None] if criterion == "bic" else 2
        return np.where(self.fault == ADMISSIBLE, self.deviance + penalty * self.df, np.inf)

    def best(self, criterion: Criterion) -> tuple[Ints, Ints]:
        """An index of each chart's choice."""
        return np.arange(len(self.rows)), self.score(criterion).argmin(axis=1)

    def averaged(self) -> tuple[Floats, Floats]:
        """The coefficients (charts, k) averaged with AIC weights w, and their covariance.

        That is Σ w (V + dd'), with V a candidate's own covariance and d its distance from the
        average (Burnham and Anderson's unconditional variance).
        """
        weights, _ = posterior_weights(-self.score("aic") / 2)
        return mixed(weights, self.coefficients, self.covariance)


def fit_candidates(scores: BaselineScores, options: ChartOptions) -> Candidates:
    """All 30 candidates of every chart, or 45 with splines."""
    if options.repeated_measures == "independent":
        scores = replace(scores, child=np.arange(len(scores.z)))
    count = len(CANDIDATES) if options.splines else LINEAR_CANDIDATES
    fault = faults_before_fitting(scores)
    wanted = (fault == ADMISSIBLE) & (np.arange(len(CANDIDATES)) < count)
    candidates = Candidates.unfitted(scores.charts.sizes, fault[:, :count])
    for charts, batch in scores.batches():
        fit = _fit_correlated if scores.repeated[charts[0]] else _fit_independent
        for fits in fit(batch, wanted[charts]):
            _record(candidates, charts[fits.chart], fits)
    if options.splines:
        _prefer_straight_twins(candidates)
    return candidates


@dataclass(frozen=True)
class Estimates:
    """One entry per fit. The correlation's parameters are NaN where rows were independent."""

    chart: Ints
    candidate: Ints
    coefficients: Floats  # (fits, k), as laid out in `candidates`
    covariance: Floats  # (fits, k, k)
    correlation: Floats  # (fits, 3)
    penalty: Floats  # on a spline's bends
    deviance: Floats
    df: Floats
    converged: Bools
    steps: Ints  # of Newton's method
    smoothness_settled: Bools | bool = True


@dataclass(frozen=True)
class CandidateFits:
    """Fits of one likelihood. A point is the correlation's parameters, if any, and coefficients."""

    likelihood: Deviance
    chart: Ints
    candidate: Ints
    held: slice = field(default_factory=lambda: slice(0))  # of a point: it stays as it starts
    tolerance: float = _TOLERANCE

    @property
    def extra(self) -> int:
        """How many parameters come before the coefficients."""
        return CORRELATION_TERMS if isinstance(self.likelihood, RepeatedVisits) else 0

    def solve(self, start: Floats, penalty: Floats | float = 0.0) -> Estimates:
        own, bends = slice(self.extra, None), slice(self.extra + LINEAR_TERMS, None)
        free, ridge = self._free(start.shape[1]), np.zeros(start.shape)
        ridge[:, : self.extra], ridge.T[bends] = RIDGE, penalty
        steps = np.zeros(len(start), np.int64)
        found = minimise_each(
            partial(self._deviance, steps), start, free, ridge * free, self.tolerance
        )
        parameters = np.full((len(start), CORRELATION_TERMS), np.nan)
        parameters[:, : self.extra] = found.point[:, : self.extra]
        return Estimates(
            self.chart,
            self.candidate,
            coefficients=found.point[:, own],
            covariance=2 * inverse(found.hessian, free)[:, own, own],
            correlation=parameters,
            penalty=np.zeros(len(start)) + penalty,
            deviance=found.value - penalty * (found.point[:, bends] ** 2).sum(axis=1),
            df=STRAIGHT_DF[self.candidate],
            converged=found.converged,
            steps=steps,
        )

    def solve_with_smoothing(self, point: Floats) -> Estimates:
        """Choose each spline's penalty given the SD and the correlation, refit, and repeat."""
        mean = slice(-BENDS - MEAN_TERMS, None)
        free = both(self._free(point.shape[1])[:, mean])
        df = np.zeros(len(point))
        for _ in range(_SMOOTHING_ROUNDS):
            last_df = df
            _, gradient, hessian = self.likelihood(point, self.chart, self.candidate)
            gram = hessian[:, mean, mean] / 2
            cross = np.matvec(gram, point[:, mean]) - gradient[:, mean] / 2
            penalty, df = _reml_penalty(gram * free, cross * free[:, 0])
            found = self.solve(point, penalty)
            point = np.hstack([found.correlation[:, : self.extra], found.coefficients])
        return replace(
            found, df=found.df + df, smoothness_settled=np.abs(df - last_df) < _SETTLED_DF
        )

    def _deviance(self, steps: Ints, points: Floats, at: Ints) -> Quadratic:
        steps[at] += 1
        return self.likelihood(points, self.chart[at], self.candidate[at])

    def _free(self, width: int) -> Bools:
        free = np.ones((len(self.chart), width), bool)
        free[:, self.extra :] = FREE[self.candidate, : width - self.extra]
        free[:, self.held] = False
        return free


def _fit_independent(scores: BaselineScores, wanted: Bools) -> list[Estimates]:
    """The `wanted` (charts, 45) candidates, as published."""
    rows = IndependentRows.of(scores)
    chart, candidate = np.nonzero(wanted[:, :LINEAR_CANDIDATES])
    start = _least_squares(rows, chart, candidate)
    return _with_splines(scores, wanted, CandidateFits(rows, chart, candidate), start)


def _with_splines(
    scores: BaselineScores, wanted: Bools, straight: CandidateFits, start: Floats
) -> list[Estimates]:
    """The straight fits; and then any wanted splines, each started from its straight twin."""
    lines, bent = straight.solve(start), straight.candidate + CURVED_CANDIDATES
    twins = np.flatnonzero(wanted[lines.chart, bent] & (bent >= LINEAR_CANDIDATES))
    if not len(twins):
        return [lines]
    likelihood = straight.likelihood.of(scores, splines=True)
    curved = replace(
        straight, likelihood=likelihood, chart=lines.chart[twins], candidate=bent[twins]
    )
    point = np.hstack([lines.correlation[:, : straight.extra], lines.coefficients])
    return [lines, curved.solve_with_smoothing(np.pad(point[twins], ((0, 0), (0, BENDS))))]


def _least_squares(rows: IndependentRows, chart: Ints, candidate: Ints) -> Floats:
    """Ordinary least squares: the maximum if the SD is constant, and a starting point if not."""
    gram = (rows.columns @ rows.columns.mT)[chart]
    free = FREE[candidate, :LINEAR_TERMS]
    cross = gram[:, -1, :-1] * free[:, MEAN]
    start = np.zeros(free.shape)
    start[:, MEAN] = newton_step(-cross, gram[:, :-1, :-1] * both(free[:, MEAN]))
    variance = (gram[:, -1, -1] - np.vecdot(cross, start[:, MEAN])) / gram[:, 0, 0]
    start[:, 0] = free[:, 0] * np.log(np.maximum(variance, 1e-12)) / 2
    return start


def _reml_penalty(gram: Floats, cross: Floats) -> tuple[Floats, Floats]:
    """The λ that REML picks from the weighted X'X and X'z, and the df that the bends then add.

    The straight terms are projected out first.
    """
    line, bends = slice(MEAN_TERMS), slice(MEAN_TERMS, None)
    projection = gram[:, bends, line] @ inverse(gram[:, line, line], gram[:, 0, line] != 0)
    path = SmoothingPath.ridge(
        gram[:, bends, bends] - projection @ gram[:, line, bends], _PENALTIES
    )
    best = path.reml(cross[:, bends] - np.matvec(projection, cross[:, line])).argmin(axis=1)
    return _PENALTIES[best], path.df[np.arange(len(best)), best]


def _fit_correlated(scores: BaselineScores, wanted: Bools) -> list[Estimates]:
    """The `wanted` (charts, 45) candidates."""
    means = _fit_means(scores, wanted)
    charts = Runs.of(means[0].chart)
    fullest = means[0].correlation[charts.starts + charts.sizes - 1]
    weights = information_weights(scores, fullest)
    return [_fit_sds(scores, wanted, family, weights) for family in means]


def _fit_means(scores: BaselineScores, wanted: Bools) -> list[Estimates]:
    """Each mean with its own correlation, and the constant SD that least squares gives it."""
    constant = np.zeros_like(wanted)
    constant[:, 1::SD_FORMULAE] = wanted[:, ::SD_FORMULAE]
    chart, candidate = np.nonzero(constant[:, :LINEAR_CANDIDATES])
    start = _least_squares(IndependentRows.of(scores), chart, candidate)
    start, visits = np.pad(start, ((0, 0), (CORRELATION_TERMS, 0))), RepeatedVisits.of(scores)
    tolerance = max(_CORRELATED_TOLERANCE, _TOLERANCE_PER_ROW * len(scores.z))
    straight = CandidateFits(visits, chart, candidate, _LOG_SD, tolerance)
    if len(visits.blocks) > 1:  # most of the way is found on a sample of the children
        rough = replace(straight, likelihood=visits.thinned()).solve(start)
        start = np.hstack([rough.correlation, rough.coefficients])
    return _with_splines(scores, constant, straight, start)


def _fit_sds(scores: BaselineScores, wanted: Bools, means: Estimates, weights: Floats) -> Estimates:
    """Give each mean each of its SDs, and refit the mean with that SD.

    The deviance is the mean's, plus the change that the SD makes in that of the single rows.
    """
    family = means.candidate[:, None] - 1 + np.arange(SD_FORMULAE)
    parent, member = np.nonzero(wanted[means.chart[:, None], family])
    chart, candidate, k = means.chart[parent], family[parent, member], means.coefficients.shape[1]
    rows = IndependentRows.of(scores, k > LINEAR_TERMS, weights)
    constant = rows(means.coefficients, means.chart, means.candidate).value
    start = means.coefficients[parent] * FREE[candidate, :k]
    sds = CandidateFits(rows, chart, candidate, held=MEAN).solve(start)
    start = np.where(sds.converged[:, None], sds.coefficients, start)
    del rows  # a large chart's columns are not held twice
    correlation, penalty = means.correlation[parent], means.penalty[parent]
    visits, covariance = RepeatedVisits.of(scores, k > LINEAR_TERMS), sds.covariance.copy()
    equations = visits.normal_equations(np.hstack([correlation, start]), chart)
    start[:, MEAN], covariance[:, MEAN, MEAN] = _penalised_step(
        start[:, MEAN], FREE[candidate, SD_TERMS:k], penalty, *equations
    )
    return Estimates(
        chart,
        candidate,
        start,
        covariance,
        correlation,
        penalty,
        deviance=(means.deviance - constant)[parent] + sds.deviance,
        df=(means.df - STRAIGHT_DF[means.candidate])[parent] + sds.df,
        converged=means.converged[parent] & sds.converged,
        steps=means.steps[parent] + sds.steps + 1,
        smoothness_settled=(means.converged & means.smoothness_settled)[parent],
    )


def _penalised_step(
    mean: Floats, free: Bools, penalty: Floats, gram: Floats, cross: Floats
) -> tuple[Floats, Floats]:
    """Generalised least squares from the residuals about `mean`: the mean and its covariance."""
    ridge = np.outer(penalty, np.arange(mean.shape[1]) >= MEAN_TERMS)
    diagonal(gram)[...] += ridge
    covariance = 2 * inverse(2 * gram * both(free), free)
    return mean + np.matvec(covariance, cross - ridge * mean), covariance


def _prefer_straight_twins(candidates: Candidates) -> None:
    """A spline with no bend left ties with its straight twin, which comes first and so wins."""
    extra_df = candidates.df - STRAIGHT_DF
    chart, spline = np.nonzero((extra_df > 0) & (extra_df < _NO_BEND_DF))
    for values in (candidates.deviance, candidates.df, candidates.fault):
        values[chart, spline] = values[chart, spline - CURVED_CANDIDATES]


def _record(candidates: Candidates, chart: Ints, fits: Estimates) -> None:
    fault = faults_after_fitting(fits.coefficients, fits.covariance, fits.converged)
    k = fits.coefficients.shape[1]
    candidates.fault[chart, fits.candidate] = fault
    candidates.deviance[chart, fits.candidate] = np.where(fits.converged, fits.deviance, np.nan)
    candidates.df[chart, fits.candidate] = fits.df
    candidates.settled[chart, fits.candidate] = fits.converged & fits.smoothness_settled
    candidates.steps[chart, fits.candidate] = fits.steps
    sound = fault == ADMISSIBLE
    chart, candidate = chart[sound], fits.candidate[sound]
    candidates.coefficients[chart, candidate, :k] = fits.coefficients[sound]
    candidates.covariance[chart, candidate, :k, :k] = fits.covariance[sound]
    candidates.correlation[chart, candidate] = fits.correlation[sound]
