"""The deviance of rows that are correlated within each child, by a Kalman filter over visits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from auxo.shared.charts.correlation import PARAMETERS, correlation_parts, gaps_years
from auxo.shared.charts.independent import LOG_2PI
from auxo.shared.charts.samples import Samples
from auxo.shared.charts.terms import LOG_SD, MEAN, SD_TERMS
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.numerics.newton import Quadratic, diagonal
from auxo.shared.numerics.runs import Runs

_NUDGE = 1e-6  # for the finite differences in the correlation's parameters
_NUDGES = _NUDGE * np.eye(PARAMETERS, PARAMETERS + 1)[..., None, None]  # the last nudges none
_OWN_GAINS = (slice(-1), slice(-1, None))  # of the nudged columns, and of the others
_CELLS_PER_VISIT, _MAX_CELLS = 2_000, 200_000  # rows × problems filtered at once


class _Gain(NamedTuple):
    """The filter at one visit, each (nudges, children, problems)."""

    carried: Floats  # the share of the fading part that is left since the last visit
    lasting: Floats  # how far a surprise moves the estimate of the child's lasting part
    fading: Floats
    sd: Floats  # of the surprise


@dataclass(frozen=True)
class RepeatedVisits:
    """deviance = Σ e² + 2 l + log 2π, where e is a row's standardised surprise, given the child's
    earlier visits, and l the log of that surprise's SD. It takes time linear in the rows.

    With J and L the derivatives of e and l, the Hessian is taken as 2 (J'J + L'L), whose
    expectation is the Fisher information's. A point starts with the correlation's parameters.
    """

    columns: Floats  # (p + 1, slots, charts): the design and z, padded with zeros
    gaps_years: Floats  # (slots, charts)
    visits: list[slice]  # the slots of all first visits, of all second visits, and so on

    @classmethod
    def of(cls, samples: Samples, splines: bool = False) -> Self:
        """Each visit lists the children with most visits first, so that they keep their places."""
        chart, children = samples.charts.index, samples.children
        owner = chart[children.starts]
        place = np.empty(len(children), np.int64)
        place[np.lexsort((-children.sizes, owner))] = Runs.of(owner).position
        widths = np.zeros(children.sizes.max(), np.int64)
        np.maximum.at(widths, children.position, place[children.index] + 1)
        ends = np.cumsum(widths)
        flat = np.vstack([samples.columns(splines), gaps_years(samples)])
        padded = np.zeros((len(flat), ends[-1], len(samples.charts)))
        padded[:, (ends - widths)[children.position] + place[children.index], chart] = flat
        return cls(padded[:-1], padded[-1], list(map(slice, ends - widths, ends)))

    def __call__(self, points: Floats, chart: Ints, candidate: Ints) -> Quadratic:
        cells = min(_CELLS_PER_VISIT * len(self.visits), _MAX_CELLS)
        step = max(1, cells // len(self.gaps_years))
        parts = [
            self._evaluate(points[start : start + step], chart[start : start + step])
            for start in range(0, len(points), step)
        ]
        return Quadratic(*map(np.concatenate, zip(*parts, strict=True)))

    def _evaluate(self, points: Floats, chart: Ints) -> Quadratic:
        columns, coefficients = self.columns.take(chart, axis=2), points.T[PARAMETERS:].copy()
        x, present = columns[:-1], columns[0]
        log_sd = np.einsum("knm,km->nm", x[LOG_SD], coefficients[LOG_SD])
        scale = np.exp(-log_sd)
        residual = (columns[-1] - np.einsum("knm,km->nm", x, coefficients[MEAN])) * scale
        surprises = np.empty((points.shape[1], *present.shape))  # becomes -J
        nudged, plain = surprises[:PARAMETERS], surprises[PARAMETERS:]
        nudged[:] = residual
        np.multiply(x[LOG_SD], residual, out=plain[LOG_SD])
        np.multiply(x, scale, out=plain[MEAN])
        sds = self._whiten(nudged, plain, self._gains(points, chart), present)
        nudged[:] = (plain[0] - nudged) / _NUDGE
        spreads = np.concatenate([(sds[:-1] / sds[-1] - 1) * (present / _NUDGE), x[LOG_SD]])  # L
        scales = (2 * (np.log(sds[-1]) + log_sd) + LOG_2PI) * present
        return _quadratic(_gram(surprises), _gram(spreads), scales.sum(axis=0))

    def _gains(self, points: Floats, chart: Ints) -> Iterator[_Gain]:
        """The state is the child's lasting and fading parts, and starts at their variances."""
        lasting, fading, years = correlation_parts(points.T[:PARAMETERS, None, None] + _NUDGES)
        noise, gaps = 1 - lasting - fading, self.gaps_years.take(chart, axis=1)
        of_lasting, shared, explained = lasting, np.zeros_like(fading), np.zeros_like(fading)
        for visit in self.visits:
            width = visit.stop - visit.start
            carried = np.exp(gaps[visit] * (-1 / years))
            of_lasting, shared = of_lasting[:, :width], shared[:, :width] * carried
            explained = explained[:, :width] * carried * carried  # of the fading part's variance
            with_lasting, with_fading = of_lasting + shared, fading - explained + shared
            variance = with_lasting + with_fading + noise
            gain = _Gain(carried, with_lasting / variance, with_fading / variance, variance**0.5)
            yield gain
            of_lasting = of_lasting - gain.lasting * with_lasting
            shared -= gain.lasting * with_fading
            explained += gain.fading * with_fading

    def _whiten(
        self, nudged: Floats, plain: Floats, gains: Iterator[_Gain], present: Floats
    ) -> Floats:
        """Turn both into standardised surprises in place, and return the surprises' SDs."""
        sds = np.empty((PARAMETERS + 1, *present.shape))
        states = [np.zeros((2, *part[:, self.visits[0]].shape)) for part in (nudged, plain)]
        for visit, gain in zip(self.visits, gains, strict=True):
            sds[:, visit], scale = gain.sd, present[visit] / gain.sd
            for values, state, at in zip((nudged, plain), states, _OWN_GAINS, strict=True):
                surprise, (lasting, fading) = values[:, visit], state[:, :, : scale.shape[1]]
                fading *= gain.carried[at]
                surprise -= lasting + fading
                lasting += gain.lasting[at] * surprise
                fading += gain.fading[at] * surprise
                surprise *= scale[at]
        return sds


def _gram(columns: Floats) -> Floats:
    """(k, slots, problems) to (problems, k, k)."""
    by_problem = np.ascontiguousarray(columns.transpose(2, 0, 1))
    return by_problem @ by_problem.mT


def _quadratic(surprises: Floats, spreads: Floats, scales: Floats) -> Quadratic:
    """From J'J and L'L. For the log SD's intercept, J's column is -e and L's is 1.

    The correlation levels off towards its bounds, which curves the deviance in proportion to its
    gradient. Without that term the steps swing to and fro.
    """
    value = surprises[:, PARAMETERS, PARAMETERS] + scales
    gradient, hessian = -2 * surprises[:, PARAMETERS], 2 * surprises
    shared = slice(PARAMETERS + SD_TERMS)
    gradient[:, shared] += 2 * spreads[:, PARAMETERS]
    hessian[:, shared, shared] += 2 * spreads
    diagonal(hessian)[:, :PARAMETERS] += np.abs(gradient[:, :PARAMETERS]) / 2
    return Quadratic(value, gradient, hessian)
