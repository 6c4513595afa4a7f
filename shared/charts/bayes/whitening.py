"""One child's visits: how they correlate, and the cross products that allow for it.

A child's deviation is a lasting part, a part that fades with the distance in root age, and noise.
A Kalman filter on the first two whitens the visits, in time linear in their number.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from auxo.shared.charts.mixture import posterior_weights
from auxo.shared.charts.visits import information_shares, visits_in_turn
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.numerics.runs import Runs

# Each is a share of noise, a lasting share, a rate of fading per root year, and a prior weight.
_CANDIDATES = np.array(
    [
        (noise, lasting * (1 - noise), rate, weight * usual)
        for noise, usual in ((0.02, 1), (0.08, 1), (0.25, 0.4))
        for lasting, rate, weight in ((0.15, 0.25, 1), (0.15, 1, 1), (0.45, 0.7, 2), (0.75, 0.7, 1))
    ]
    + [(0.6, 0.2, 1, 0.3), (0.95, 0.025, 1, 0.1)]
)
_CHANGE_DF = 6  # changes between visits have heavy tails, so they are taken as Student's t
_BLOCK_ROWS = 32_768  # worked on at once, so that memory does not grow with a chart's size
_PADDED_ROWS = 32  # multiplied as one matrix


@dataclass(frozen=True)
class VisitBlock:
    """Some whole children's rows. A correlation is (noise, lasting, rate) for each chart."""

    rows: slice
    chart: Ints  # (rows,)
    children: Runs
    gap: Floats  # (rows,) since the child's last visit, in root years
    turns: list[Ints]  # the rows of all first visits, of all second ones and so on; longest first

    @classmethod
    def blocks(cls, chart: Ints, children: Runs, age_years: Floats) -> list[Self]:
        cuts = np.unique(children.starts[children.index[::_BLOCK_ROWS]]).tolist()
        return [
            cls._of(rows := slice(*ends), chart[rows], children.index[rows], age_years[rows])
            for ends in pairwise([*cuts, len(chart)])
        ]

    @classmethod
    def _of(cls, rows: slice, chart: Ints, child: Ints, age_years: Floats) -> Self:
        children = Runs.of(child)
        gap = np.abs(np.diff(np.sqrt(np.maximum(age_years, 0)), prepend=0.0))
        return cls(rows, chart, children, gap, visits_in_turn(children))

    def deviances(self, z: Floats, extra: Floats) -> Floats:
        """(rows, candidates): of each later visit given the earlier ones."""
        found = np.zeros((len(z), len(_CANDIDATES)))
        steps = self._innovations(z[:, None], extra, _CANDIDATES.T[:3, None])
        next(steps)
        for rows, error, variance in steps:
            tail = np.log1p(error * error / ((_CHANGE_DF - 1) * variance))
            found[rows] = (_CHANGE_DF + 1) * tail + np.log(variance)
        return found

    def whitened(self, columns: Floats, extra: Floats, correlation: Floats) -> Floats:
        found, own = np.empty_like(columns), correlation[self.chart[self.turns[0]]].T[:, :, None]
        for rows, error, variance in self._innovations(columns, extra, own):
            found[rows] = error / np.sqrt(variance)
        return found

    def shares(self, correlation: Floats) -> Floats:
        """Each row's information on the SD, as a share of an independent row's."""
        noise, lasting, rate = correlation[self.chart].T
        carried = np.exp(-self.gap * rate)
        return information_shares(self.children, lasting, 1 - noise - lasting, carried)

    def _innovations(
        self, values: Floats, extra: Floats, correlation: Floats
    ) -> Iterator[tuple[Ints, Floats, Floats]]:
        """For each turn: its rows, their errors of prediction, and the variances of those.

        `extra` is each row's further noise. `correlation` broadcasts to (3, children, columns).
        """
        noise, lasting, rate = correlation
        fading = 1 - noise - lasting
        level = drift = p_cross = np.zeros((1, 1))
        p_level, p_drift = lasting, fading
        for rows, later in zip(self.turns, [*self.turns[1:], self.turns[0][:0]], strict=True):
            with_level, with_drift = p_level + p_cross, p_cross + p_drift
            variance = with_level + with_drift + noise[: len(rows)] + extra[rows, None]
            error = values[rows] - (level + drift)
            yield rows, error, variance
            n = len(later)
            to_level, to_drift = with_level[:n] / variance[:n], with_drift[:n] / variance[:n]
            kept = np.exp(-self.gap[later, None] * rate[:n])
            level = level[:n] + to_level * error[:n]
            drift = kept * (drift[:n] + to_drift * error[:n])
            p_level = p_level[:n] - to_level * with_level[:n]
            p_cross = kept * (p_cross[:n] - to_level * with_drift[:n])
            p_drift = fading[:n] + kept**2 * (p_drift[:n] - to_drift * with_drift[:n] - fading[:n])


def fit_correlation(blocks: list[VisitBlock], z: Floats, extra: Floats) -> Floats:
    """(charts, 3): the posterior mean over the candidates, from standardised residuals."""
    deviance = np.zeros((blocks[-1].chart[-1] + 1, len(_CANDIDATES)))
    for block in blocks:
        if len(block.turns) > 1:
            charts, found = Runs.of(block.chart), block.deviances(z[block.rows], extra[block.rows])
            deviance[block.chart[charts.starts]] += charts.sum(found)
    mean: Floats = (
        posterior_weights(np.log(_CANDIDATES[:, 3]) - deviance / 2)[0] @ _CANDIDATES[:, :3]
    )
    return mean


def cross_products(columns: Floats, runs: Runs) -> Floats:
    """X'X for each run of rows: (runs, columns, columns)."""
    pieces = -(-runs.sizes // _PADDED_ROWS)
    first = np.cumsum(pieces) - pieces
    padded = np.zeros((pieces.sum() * _PADDED_ROWS, columns.shape[1]))
    padded[first[runs.index] * _PADDED_ROWS + runs.position] = columns
    stacked = padded.reshape(-1, _PADDED_ROWS, columns.shape[1])
    return np.add.reduceat(stacked.mT @ stacked, first)
