"""The deviance of an LMSz candidate and its derivatives, for independent or correlated rows.

One child's z-scores correlate through a lasting part, a part that fades with time (a continuous
first-order autoregression) and noise. A Kalman filter gives their likelihood in linear time.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from auxo.shared.charts.baseline_scores import BaselineScores
from auxo.shared.charts.lmsz.candidates import (
    BENDS,
    LOG_SD,
    MEAN,
    MEAN_TERMS,
    SD_TERMS,
    design_and_z,
)
from auxo.shared.charts.visits import information_shares, visits_in_turn
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.numerics.newton import Quadratic, diagonal
from auxo.shared.numerics.runs import Runs

_LOG_2PI = float(np.log(2 * np.pi))
_ROWS_AT_ONCE = 2_048

CORRELATION_TERMS = 3
RIDGE = 0.25  # on each parameter: a Normal prior with an SD of 2
_MIN_NOISE = 0.005  # or a row entered twice would have an infinite likelihood
_USUAL_SIGNAL_LOGIT, _USUAL_FADING_YEARS = 2.0, 2.0

_DIFFERENCE_STEP = 1e-6  # for the finite differences in the correlation's parameters
# The filter runs once with each parameter perturbed, and a last time with none.
_DIFFERENCE_STEPS = (
    _DIFFERENCE_STEP * np.eye(CORRELATION_TERMS, CORRELATION_TERMS + 1)[..., None, None]
)
_CELLS_PER_VISIT, _MAX_CELLS = 2_000, 200_000  # rows × problems filtered at once
_BLOCK_ROWS, _LEAST_WIDTH = 16_000, 256  # a block's rows, and its rows for each visit, at least
_THINNING = 25  # one block in so many gives a search its start
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # deals children out evenly, whatever pattern their order has


@dataclass(frozen=True)
class IndependentRows:
    """deviance = Σ r² + 2 log SD + log 2π, where r = (z - x'b) / SD and log SD = x'g.

    All of it follows from the sums of xx' weighted by r², r/SD and 1/SD², which one matrix product
    gives for every candidate of a chart.
    """

    columns: Floats  # (charts, p + 1, rows): the design and z, padded with zeros
    totals: Floats  # (charts, 3) the sums of the log SD's columns
    counts: Floats  # (charts, rows) each row's weight; 0 for padding

    @classmethod
    def of(
        cls, scores: BaselineScores, splines: bool = False, counts: Floats | float = 1.0
    ) -> Self:
        charts, width = scores.charts, MEAN_TERMS + BENDS * splines + 1
        columns = np.zeros((len(charts), width, charts.sizes.max()))
        for start in range(0, len(scores.z), _BLOCK_ROWS):
            at = slice(start, start + _BLOCK_ROWS)
            columns[charts.index[at], :, charts.position[at]] = design_and_z(scores, splines, at).T
        padded = np.zeros_like(columns[:, 0])
        padded[charts.index, charts.position] = counts
        return cls(columns, np.matvec(columns[:, LOG_SD], padded), padded)

    def __call__(self, points: Floats, chart: Ints, candidate: Ints) -> Quadratic:
        """`chart` is in order. Only its charts and their given candidates are worked on."""
        fits = Runs.of(chart)
        own, slot = fits.index, fits.position
        grid = np.zeros((len(fits), fits.sizes.max(), points.shape[1]))
        grid[own, slot] = points
        active = slice(None) if len(fits) == len(self.columns) else chart[fits.starts]
        columns, counts = self.columns[active], self.counts[active]
        starts = range(0, counts.shape[1], _ROWS_AT_ONCE)
        parts = (slice(start, start + _ROWS_AT_ONCE) for start in starts)
        sums = reduce(
            np.add, (_weighted_sums(grid, columns[..., at], counts[:, at]) for at in parts)
        )
        weight, product, factor = _hessian_layout(points.shape[1] - SD_TERMS)
        hessian = sums[weight, :, :, product][:, :, own, slot].transpose(2, 0, 1) * factor
        totals = self.totals[chart]
        gradient = -0.5 * hessian[:, 0]
        gradient[:, LOG_SD] += 2 * totals
        scale = 2 * np.vecdot(points[:, LOG_SD], totals) + _LOG_2PI * totals[:, 0]
        return Quadratic(hessian[:, 0, 0] / 4 + scale, gradient, hessian)


def _weighted_sums(points: Floats, columns: Floats, counts: Floats) -> Floats:
    """(3, charts, candidates, p²): the sums of xx' weighted by r², r/SD and 1/SD²."""
    x, z = columns[:, :-1], columns[:, -1:]
    weights = np.empty((3, *points.shape[:2], x.shape[2]))
    squares, scaled, precision = weights
    np.exp(np.matmul(-2 * points[..., LOG_SD], x[:, LOG_SD], out=precision), out=precision)
    residual = np.subtract(z, np.matmul(points[..., MEAN], x, out=squares), out=squares)
    np.multiply(residual, precision, out=scaled)
    squares *= scaled
    products = x[:, None] * (x * counts[:, None])[:, :, None]
    sums: Floats = weights @ products.reshape(len(x), -1, x.shape[2]).mT
    return sums


@cache
def _hessian_layout(p: int) -> tuple[Ints, Ints, Floats]:
    """For each entry of the Hessian: which weight and which product it sums, and its factor."""
    of_mean = np.repeat([0, 1], [SD_TERMS, p])
    column = np.concatenate([np.arange(SD_TERMS), np.arange(p)])
    weight = of_mean[:, None] + of_mean
    return weight, column[:, None] * p + column, np.where(weight == 2, 2.0, 4.0)


@published_as("VisitCorrelation")
@dataclass(frozen=True)
class VisitCorrelation:
    """Two visits of one child correlate `lasting` + `fading` × exp(-gap / `fading_years`)."""

    lasting: float
    fading: float
    fading_years: float

    @classmethod
    def of(cls, parameters: Floats) -> Self:
        return cls(*(round(float(part), 6) for part in correlation_parts(parameters)))

    def draw(self, scores: BaselineScores, generator: np.random.Generator) -> Floats:
        """Standard Normal z-scores with this correlation, at the visits of `scores`."""
        children = scores.children
        lasting, fading, noise = generator.standard_normal((3, len(scores.z)))
        carried = np.exp(-scores.gaps_years / self.fading_years)
        for rows in visits_in_turn(children)[1:]:
            fresh = np.sqrt(1 - carried[rows] ** 2) * fading[rows]
            fading[rows] = carried[rows] * fading[rows - 1] + fresh
        shares = np.sqrt([self.lasting, self.fading, 1 - self.lasting - self.fading])
        z: Floats = shares @ [lasting[children.index], fading, noise]
        return z


def correlation_parts(parameters: Floats) -> tuple[Floats, Floats, Floats]:
    """Lasting, fading and fading years, from unbounded parameters (3, ...)."""
    signal = (1 - _MIN_NOISE) * expit(parameters[0] + _USUAL_SIGNAL_LOGIT)
    lasting = signal * expit(parameters[1])
    return lasting, signal - lasting, _USUAL_FADING_YEARS * np.exp(parameters[2])


def information_weights(scores: BaselineScores, parameters: Floats) -> Floats:
    """Each row's information on the SD, from each chart's correlation `parameters` (charts, 3)."""
    lasting, fading, years = (part[scores.charts.index] for part in correlation_parts(parameters.T))
    return information_shares(scores.children, lasting, fading, np.exp(-scores.gaps_years / years))


class _KalmanGain(NamedTuple):
    """The filter at one visit, each (perturbations, children, problems)."""

    carried: Floats  # the share of the fading part that is left since the last visit
    lasting: Floats  # how far an innovation moves the estimate of the child's lasting part
    fading: Floats
    sd: Floats  # of the innovation


@dataclass(frozen=True)
class RepeatedVisits:
    """deviance = Σ e² + 2 l + log 2π, where e is a row's standardised innovation (its residual
    given the child's earlier visits), and l is the log of that innovation's SD.

    With J and L the derivatives of e and l, the Hessian is taken as 2 (J'J + L'L), whose
    expectation is the Fisher information's. A point starts with the correlation's parameters.
    The children of a large chart are dealt into blocks that fit the processor's cache.
    """

    blocks: list["_VisitGrid"]
    weight: float = 1.0  # of each row

    @classmethod
    def of(cls, scores: BaselineScores, splines: bool = False) -> Self:
        children = scores.children
        count = len(scores.z) // max(_BLOCK_ROWS, _LEAST_WIDTH * children.sizes.max())
        if count < 2 or len(scores.charts) > 1:
            return cls([_VisitGrid.of(scores, design_and_z(scores, splines))])
        block = (children.index * _GOLDEN_RATIO % 1 * count).astype(np.int64)
        order = np.argsort(block, kind="stable")
        dealt = np.split(order, Runs.of(block[order]).starts[1:])
        columns = partial(design_and_z, scores, splines)
        return cls([_VisitGrid.of(scores.take(rows), columns(rows)) for rows in dealt])

    def thinned(self) -> Self:
        """A few of the blocks, weighted to stand for all of them."""
        blocks = self.blocks[::_THINNING]
        return type(self)(blocks, len(self.blocks) / len(blocks))

    def __call__(self, points: Floats, chart: Ints, candidate: Ints) -> Quadratic:
        sums = self._summed(_VisitGrid.derivatives, points, chart)
        return _quadratic(*(self.weight * one for one in sums))

    def normal_equations(self, points: Floats, chart: Ints) -> tuple[Floats, Floats]:
        """X'X and X'r of the mean's columns and its residuals, whitened at each point."""
        (products,) = self._summed(_VisitGrid.cross_products, points, chart)
        return products[:, :-1, :-1], products[:, :-1, -1]

    def _summed(
        self, sums: Callable[..., tuple[Floats, ...]], points: Floats, chart: Ints
    ) -> list[Floats]:
        totals: list[Floats] = []
        for block in self.blocks:
            cells = min(_CELLS_PER_VISIT * len(block.visits), _MAX_CELLS)
            step = max(1, cells // len(block.gaps_years))
            starts = range(0, len(points), step)
            parts = [sums(block, points[at : at + step], chart[at : at + step]) for at in starts]
            own = list(map(np.concatenate, zip(*parts, strict=True)))
            totals = list(map(np.add, totals, own)) if totals else own
        return totals


@dataclass(frozen=True)
class _VisitGrid:
    """Whole children's rows by visit. Those with more visits come first, so that a child has the
    same place at each of its visits.
    """

    columns: Floats  # (p + 1, slots, charts): the design and z, padded with zeros
    gaps_years: Floats  # (slots, charts)
    visits: list[slice]  # the slots of all first visits, of all second visits, and so on

    @classmethod
    def of(cls, scores: BaselineScores, columns: Floats) -> Self:
        chart, children = scores.charts.index, scores.children
        owner = chart[children.starts]
        place = np.empty(len(children), np.int64)
        place[np.lexsort((-children.sizes, owner))] = Runs.of(owner).position
        widths = np.zeros(children.sizes.max(), np.int64)
        np.maximum.at(widths, children.position, place[children.index] + 1)
        ends = np.cumsum(widths)
        flat = np.vstack([columns, scores.gaps_years])
        padded = np.zeros((len(flat), ends[-1], len(scores.charts)))
        padded[:, (ends - widths)[children.position] + place[children.index], chart] = flat
        return cls(padded[:-1], padded[-1], list(map(slice, ends - widths, ends)))

    def derivatives(self, points: Floats, chart: Ints) -> tuple[Floats, Floats, Floats]:
        """J'J, L'L and Σ 2 l + log 2π, for each problem."""
        x, log_sd, scale, residual = self._standardised(points, chart)
        present = x[0]
        innovations = np.empty((points.shape[1], *present.shape))  # becomes -J
        perturbed, plain = innovations[:CORRELATION_TERMS], innovations[CORRELATION_TERMS:]
        perturbed[:] = residual
        np.multiply(x[LOG_SD], residual, out=plain[LOG_SD])
        np.multiply(x, scale, out=plain[MEAN])
        gains = list(self._gains(points, chart, _DIFFERENCE_STEPS))
        self._whiten(perturbed, gains, slice(-1), present)
        self._whiten(plain, gains, slice(-1, None), present)
        sds = np.concatenate([gain.sd for gain in gains], axis=1)
        perturbed[:] = (plain[0] - perturbed) / _DIFFERENCE_STEP
        of_correlation = (sds[:-1] / sds[-1] - 1) * (present / _DIFFERENCE_STEP)
        spreads = np.concatenate([of_correlation, x[LOG_SD]])  # L
        scales = (2 * (np.log(sds[-1]) + log_sd) + _LOG_2PI) * present
        return _gram(innovations), _gram(spreads), scales.sum(axis=0)

    def cross_products(self, points: Floats, chart: Ints) -> tuple[Floats]:
        x, _, scale, residual = self._standardised(points, chart)
        columns = np.concatenate([x * scale, residual[None]])
        gains = self._gains(points, chart, _DIFFERENCE_STEPS[:, -1:])
        self._whiten(columns, gains, slice(None), x[0])
        return (_gram(columns),)

    def _standardised(self, points: Floats, chart: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """The design, log SD, 1 / SD and standardised residual, each (..., slots, problems)."""
        columns = self.columns.take(chart, axis=2)
        x, coefficients = columns[:-1], points.T[CORRELATION_TERMS:].copy()
        log_sd = np.einsum("knm,km->nm", x[LOG_SD], coefficients[LOG_SD])
        scale = np.exp(-log_sd)
        residual = (columns[-1] - np.einsum("knm,km->nm", x, coefficients[MEAN])) * scale
        return x, log_sd, scale, residual

    def _gains(self, points: Floats, chart: Ints, steps: Floats) -> Iterator[_KalmanGain]:
        """The state is the child's lasting and fading parts, and starts at their variances."""
        lasting, fading, years = correlation_parts(points.T[:CORRELATION_TERMS, None, None] + steps)
        noise, gaps = 1 - lasting - fading, self.gaps_years.take(chart, axis=1)
        of_lasting, shared, explained = lasting, np.zeros_like(fading), np.zeros_like(fading)
        for visit in self.visits:
            width = visit.stop - visit.start
            carried = np.exp(gaps[visit] * (-1 / years))
            of_lasting, shared = of_lasting[:, :width], shared[:, :width] * carried
            explained = explained[:, :width] * carried * carried  # of the fading part's variance
            with_lasting, with_fading = of_lasting + shared, fading - explained + shared
            variance = with_lasting + with_fading + noise
            gain = _KalmanGain(
                carried, with_lasting / variance, with_fading / variance, variance**0.5
            )
            yield gain
            of_lasting = of_lasting - gain.lasting * with_lasting
            shared -= gain.lasting * with_fading
            explained += gain.fading * with_fading

    def _whiten(
        self, values: Floats, gains: Iterable[_KalmanGain], runs: slice, present: Floats
    ) -> None:
        """Turn `values` into standardised innovations in place, by the gains of those `runs`."""
        state = np.zeros((2, *values[:, self.visits[0]].shape))
        for visit, gain in zip(self.visits, gains, strict=True):
            innovation, (lasting, fading) = values[:, visit], state[:, :, : gain.sd.shape[1]]
            fading *= gain.carried[runs]
            innovation -= lasting + fading
            lasting += gain.lasting[runs] * innovation
            fading += gain.fading[runs] * innovation
            innovation *= present[visit] / gain.sd[runs]


def _gram(columns: Floats) -> Floats:
    """(k, slots, problems) to (problems, k, k)."""
    by_problem = np.ascontiguousarray(columns.transpose(2, 0, 1))
    return by_problem @ by_problem.mT


def _quadratic(innovations: Floats, spreads: Floats, scales: Floats) -> Quadratic:
    """From J'J and L'L. For the log SD's intercept, J's column is -e and L's is 1.

    The correlation levels off towards its bounds, which curves the deviance in proportion to its
    gradient. Without that term the steps swing to and fro.
    """
    value = innovations[:, CORRELATION_TERMS, CORRELATION_TERMS] + scales
    gradient, hessian = -2 * innovations[:, CORRELATION_TERMS], 2 * innovations
    shared = slice(CORRELATION_TERMS + SD_TERMS)
    gradient[:, shared] += 2 * spreads[:, CORRELATION_TERMS]
    hessian[:, shared, shared] += 2 * spreads
    diagonal(hessian)[:, :CORRELATION_TERMS] += np.abs(gradient[:, :CORRELATION_TERMS]) / 2
    return Quadratic(value, gradient, hessian)
