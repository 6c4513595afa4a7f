"""Plain words for what is unusual about a child's curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.standards.population import Population

SCATTERED = "the measurements lie further from any healthy curve than their error allows"
DIFFUSE = "the pattern as a whole is rare, though no one feature stands out"
_NOTABLE_SD = 2.0
_NEARLY = 0.85


@dataclass(frozen=True)
class Changes:
    """For each child, its most unusual rise (or fall) in z between two ages of the grid.

    To name the span, take the largest of the changes that score nearly as high, and then the
    closest two ages that hold nearly all of it.
    """

    start: Ints
    end: Ints
    score: Floats  # in SDs of healthy children's change between those ages

    @classmethod
    def of(cls, departure: Floats, covariance: Floats, seen: Bools) -> Self:
        start, end = np.triu_indices(len(covariance), 1)
        variance = covariance[start, start] + covariance[end, end] - 2 * covariance[start, end]
        change = (departure[:, end] - departure[:, start]) * (seen[:, start] & seen[:, end])
        score = change / np.sqrt(np.maximum(variance, 1e-9))
        most = score.max(axis=1)
        largest = np.where(score >= _NEARLY * most[:, None], change, 0).max(axis=1, keepdims=True)
        steps = np.where(change >= _NEARLY * largest, end - start, len(covariance))
        pair = np.argmax(np.where(steps == steps.min(axis=1, keepdims=True), change, -np.inf), 1)
        return cls(start[pair], end[pair], most)


def describe_patterns(
    population: Population, grid_years: Floats, departure: Floats, seen: Bools
) -> list[list[str]]:
    """Phrases for each child, the most unusual first, over the ages (b, p) at which it was seen."""
    covariance = population.covariance
    falls, rises = (Changes.of(sign * departure, covariance, seen) for sign in (-1, 1))
    weights = seen / seen.sum(axis=1, keepdims=True)
    level_sd = np.sqrt(np.maximum(np.vecdot(weights @ covariance, weights), 1e-9))
    level = np.vecdot(weights, departure) / level_sd
    scores = np.column_stack([falls.score, rises.score, -level, level])
    notable = scores >= _NOTABLE_SD
    curves = population.mean + departure
    average, usual = np.vecdot(weights, curves), weights @ population.mean

    def phrase(child: int, finding: int) -> str:
        if finding > 1:
            side = ("low", "high")[finding - 2]
            size = f"averaging {average[child]:+.1f} SD, where {usual[child]:+.1f} is usual"
            return f"{side} on the centiles ({size})"
        verb, changes = (("falling", falls), ("rising", rises))[finding]
        start, end = changes.start[child], changes.end[child]
        size = f"{curves[child, start]:+.1f} to {curves[child, end]:+.1f} SD"
        return f"{verb} through the centiles {_span(grid_years[start], grid_years[end])} ({size})"

    order = np.argsort(-scores, axis=1).tolist()
    return [[phrase(c, f) for f in order[c] if notable[c, f]] for c in range(len(order))]


def _span(start: float, end: float) -> str:
    if start < 1 and end <= 2:
        return f"from {12 * start:.3g} to {12 * end:.3g} months"
    return f"from {round(start, 2):g} to {round(end, 2):g} years"
