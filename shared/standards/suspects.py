"""Single measurements that the rest of a child's measurements contradict."""

from dataclasses import replace

import numpy as np

from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.standards.population import Population, Posterior
from auxo.shared.standards.visits import Visits

_STRAY_SD = 4.0  # from what the other measurements predict for a healthy child
_UNUSUAL_STRAY_SD = 3.0  # and from what they predict for one whose curve swings
_SWING = 3.0  # this many times as far
_FEWEST_OTHERS = 2
_MOST_SUSPECTS = 3


def find_suspects(population: Population, visits: Visits, posterior: Posterior) -> Bools:
    """Each child's worst strays, one at a time, that not even unusual growth would explain.

    Two in a row are never both suspect: they agree with each other, so they may be real.
    """
    suspect = np.zeros(len(visits.z), bool)
    stray = _surprise(population, visits, posterior) > _STRAY_SD
    rows = np.flatnonzero(visits.with_any(stray))
    for _ in range(_MOST_SUSPECTS):
        if not len(rows):
            break
        rest = visits.take(rows)
        worst = _worst(population, rest) & ~_beside(suspect, visits)[rows]
        suspect[rows[worst]] = True
        rows = rows[rest.with_any(worst) & ~worst]
    return suspect


def _beside(suspect: Bools, visits: Visits) -> Bools:
    """The rows just before and after a suspect one of the same child."""
    same_child = np.diff(visits.child) == 0
    beside = np.zeros_like(suspect)
    beside[1:] = suspect[:-1] & same_child
    beside[:-1] |= suspect[1:] & same_child
    return beside


def _worst(population: Population, visits: Visits) -> Bools:
    """At most one row of each child."""
    children, swinging = visits.children, replace(population, factor=_SWING * population.factor)
    surprise = _surprise(population, visits, population.posterior(visits))
    worst = np.zeros(len(surprise), bool)
    worst[np.lexsort((-surprise, visits.child))[children.starts]] = True
    worst &= (surprise > _STRAY_SD) & (children.sizes > _FEWEST_OTHERS)[children.index]
    return worst & (_surprise(swinging, visits, swinging.posterior(visits)) > _UNUSUAL_STRAY_SD)


def _surprise(population: Population, visits: Visits, posterior: Posterior) -> Floats:
    """How many SDs each measurement lies from its prediction by the child's others."""
    residual = population.residual(visits) - visits.along_own(posterior.departure)
    variance = population.noise(visits) - visits.variance_along_own(posterior.covariance)
    surprise: Floats = np.abs(residual) / np.sqrt(np.maximum(variance, 1e-18))
    return surprise
