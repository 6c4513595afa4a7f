"""Single measurements that the rest of a child's measurements contradict."""

import numpy as np

from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.standards.population import Population
from auxo.shared.standards.visits import Posterior, Visits

_STRAY_SD = 4.0  # from what the other measurements predict for a healthy child
_UNUSUAL_STRAY_SD = 3.0  # and from what they predict for one whose curve swings
_SWING = 3.0  # this many times as far
_FEWEST_OTHERS = 2
_MOST_SUSPECTS = 3


def find_suspects(population: Population, visits: Visits) -> Bools:
    """Each child's worst strays, one at a time, that not even unusual growth would explain.

    Two in a row are never both suspect: they agree with each other, so they may be real.
    """
    suspect = np.zeros(len(visits.z), bool)
    rows = np.arange(len(suspect))
    for _ in range(_MOST_SUSPECTS):
        rest = visits.take(rows)
        worst = _worst(population, rest) & ~_beside(suspect, visits)[rows]
        if not worst.any():
            break
        suspect[rows[worst]] = True
        rows = rows[np.isin(rest.child, rest.child[worst]) & ~worst]
    return suspect


def _beside(suspect: Bools, visits: Visits) -> Bools:
    """The rows just before and after a suspect one of the same child."""
    same_child = np.diff(visits.child) == 0
    return np.r_[False, suspect[:-1] & same_child] | np.r_[suspect[1:] & same_child, False]


def _worst(population: Population, visits: Visits) -> Bools:
    """At most one row of each child."""
    children = visits.children
    surprise = _surprise(population, visits, 1)
    worst = (surprise > _STRAY_SD) & (children.sizes > _FEWEST_OTHERS)[children.index]
    worst &= surprise == np.maximum.reduceat(surprise, children.starts)[children.index]
    if worst.any():
        rows = np.isin(visits.child, visits.child[worst])
        worst[rows] &= _surprise(population, visits.take(rows), _SWING) > _UNUSUAL_STRAY_SD
    return worst


def _surprise(population: Population, visits: Visits, swing: float) -> Floats:
    """How many SDs each measurement lies from its prediction by the child's others."""
    residual, noise = population.residual(visits), population.noise(visits)
    posterior = Posterior.of(visits, swing * population.factor, residual, 1 / noise)
    variance = np.maximum(noise - visits.variance_along_own(posterior.covariance), 1e-18)
    return np.abs(residual - visits.along_own(posterior.departure)) / np.sqrt(variance)
