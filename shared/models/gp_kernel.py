"""The Gaussian process's covariance: a sum of Matérn terms whose size and pace change with age.

Each term is a(s) a(t) k(u(s) - u(t)), with an amplitude a and a rising clock u of its own. These,
and the noise, are the kernel's curves: splines in age for log a, for u and for the noise's log SD.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from auxo.shared.core.arrays import Floats
from auxo.shared.models.gp_axis import AgeBasis

_SIZE = 8
_NOISE_SD = 0.2  # expected, in spreads
_LEVEL_SD = 2.0  # of a curve's mean logarithm, about the expected one
_DRIFT_SD = 1.0  # of its change over one unit of root age


def _matern32(lag: Floats) -> tuple[Floats, Floats]:
    distance = np.abs(lag)
    decay = np.exp(-distance)
    return (1 + distance) * decay, -lag * decay


def _matern52(lag: Floats) -> tuple[Floats, Floats]:
    rougher, slope = _matern32(lag)
    return rougher - lag * slope / 3, -lag * rougher / 3


def _matern12(lag: Floats) -> tuple[Floats, Floats]:
    decay = np.exp(-np.abs(lag))
    return decay, -np.sign(lag) * decay


@dataclass(frozen=True)
class Term:
    """One way in which children differ, and what is expected of it before any data."""

    name: str
    correlation: Callable[[Floats], tuple[Floats, Floats]]  # k and its derivative, at each lag
    sd: float  # in spreads
    pace: float  # of its clock, per unit of root age
    follows_velocity: bool = False  # then it shifts the mean curve in time


TERMS = (
    Term("size", _matern52, sd=0.7, pace=1.0),
    Term("tempo", _matern52, sd=0.3, pace=0.5, follows_velocity=True),
    Term("spurts", _matern32, sd=0.3, pace=5.0),
)


@dataclass(frozen=True)
class Points:
    """The kernel's curves at a batch of visits."""

    amplitudes: Floats  # (n_terms, b, m)
    clocks: Floats  # (n_terms, b, m)
    noise_variance: Floats  # (b, m)

    def terms(self, other: "Points") -> Iterator[tuple[Floats, Floats]]:
        """Each term's covariance (b, m, k), and its derivative in this side's clock."""
        for i, term in enumerate(TERMS):
            lag = self.clocks[i, :, :, None] - other.clocks[i, :, None, :]
            scale = self.amplitudes[i, :, :, None] * other.amplitudes[i, :, None, :]
            correlation, slope = term.correlation(lag)
            yield scale * correlation, scale * slope


@dataclass(frozen=True)
class Kernel:
    """`logs` has a row of coefficients for each term's SD, then its pace, and last the noise SD."""

    basis: AgeBasis
    logs: Floats  # (2 n_terms + 1, size)

    @classmethod
    def expected(cls, age_years: Floats, spread: float, velocity: float) -> Self:
        """The prior's centre, from the typical distance from the mean and the typical velocity."""
        levels: list[float] = []
        for term in TERMS:
            levels += [term.sd * spread / (velocity if term.follows_velocity else 1), term.pace]
        logs = np.log([*levels, _NOISE_SD * spread])
        return cls(AgeBasis.spanning(age_years, _SIZE), np.outer(logs, np.ones(_SIZE)))

    def prior_precision(self) -> Floats:
        """Of the flattened `logs`: each curve is a random walk about a vague level."""
        curve = self.basis.roughness(1) / _DRIFT_SD**2 + 1 / (_LEVEL_SD * _SIZE) ** 2
        return np.kron(np.eye(len(self.logs)), curve)

    def at(self, design: Floats, velocity: Floats) -> Points:
        """From the visits' rows of `basis` (b, m, size) and the mean's velocity there (b, m)."""
        coefficients = self.logs.copy()
        coefficients[1::2] = np.cumsum(self._ticks(), axis=1)
        curves = np.moveaxis(design @ coefficients.T, -1, 0)
        amplitudes = np.exp(curves[:-1:2])
        amplitudes[[term.follows_velocity for term in TERMS]] *= velocity
        return Points(amplitudes, curves[1::2].copy(), np.exp(2 * curves[-1]))

    def jacobian(self) -> Floats:
        """Of the curves' spline coefficients in `logs`, both flattened."""
        blocks = np.tile(np.eye(_SIZE), (len(self.logs), 1, 1))
        blocks[1::2] = np.tri(_SIZE) * self._ticks()[:, None, :]
        return np.asarray(block_diag(*blocks))

    def _ticks(self) -> Floats:
        """How far each clock moves from one knot to the next."""
        return np.exp(self.logs[1::2]) * self.basis.spacing
