"""What is believed of a disorder's median before its children are seen.

The departure from the baseline, log(median / M) / S, is a Gaussian process over age and sex. Its
covariance is one of a few shapes times one of a range of sizes, and a fit averages over all pairs.
Every shape is written on one small basis, so that one pass over the rows serves them all.

The numbers are judgements, checked on simulated disorders; docs/methods/bayes.md says how.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy.special import expit

from auxo.shared.charts.bayes.knots import KNOT_MALE, KNOT_YEARS, KNOTS, growth_time
from auxo.shared.charts.bayes.scale import Scale
from auxo.shared.core.arrays import Floats

BASELINE_PROBABILITY = 0.33  # that the group grows exactly as the baseline does
SIZES_SD = np.array([0.25, 0.45, 0.8, 1.3, 2, 3.2, 5, 8])
_SIZE_PROBABILITIES = np.array([0.08, 0.1, 0.13, 0.24, 0.27, 0.135, 0.04, 0.005])


@dataclass(frozen=True)
class _Shape:
    """A sum of the independent parts in `_parts`, each with its SD as a share of the size.

    `proportion` runs from 0, where the departure is a number of SDs, to 1, where it is a share of
    the baseline's median. The two differ wherever S changes, as in infancy and at puberty.
    """

    probability: float
    proportion: float
    sds: dict[str, float]


_SMALL = {"fast": 0.08, "infancy": 0.1, "puberty": 0.19, "proportion": 0.3, "sex": 0.03}
_SHAPES = {
    "a shift": _Shape(0.15, 0, {"level": 1, "slow": 0.03, "sex": 0.02}),
    "a shift that drifts": _Shape(0.12, 0.3, _SMALL | {"level": 1, "slow": 0.2}),
    "a gap that opens after birth": _Shape(0.22, 0, _SMALL | {"onset": 1, "slow": 0.12}),
    "the same in proportion": _Shape(0.2, 1, _SMALL | {"onset": 1, "slow": 0.15}),
    "a free curve": _Shape(
        0.27,
        0.6,
        {"level": 0.3, "onset": 0.5, "trend": 0.3, "slow": 0.6, "fast": 0.2}
        | {"infancy": 0.2, "puberty": 0.28, "proportion": 0.4, "sex": 0.045},
    ),
    "one sex more affected": _Shape(
        0.04, 0.5, _SMALL | {"level": 0.5, "onset": 0.7, "slow": 0.3, "sex": 0.6}
    ),
}
_SOFT_TISSUE = 1.8  # how much more a weight's curve may bend than a length's
_HEAD_SPURT = 0.3  # how much less puberty does to a head than to the rest of the body
_SLOW, _FAST = 2.5, 1.0  # length scales in `growth_time`
_ONSET_YEARS = (0.1, 0.3, 1, 3)  # time constants with which a gap may open
_AT_BIRTH, _AT_BIRTH_SD = 0.33, 0.17  # the share of such a gap that is open at birth
_SPURT_YEARS, _SPURT_SD_YEARS = 12 + 2 * KNOT_MALE, 1.8
_GROWN_YEARS, _ADULT_IMPORTANCE = 20, 0.3  # later knots count for less in the choice of basis
_BASIS_SIZE = 16  # more changes no simulated error by 0.2%
_NEGLIGIBLE = 6e-3  # of a variance summed over the knots, at size 1

# Early infancy, when feeding decides growth, and populations differ most from a standard.
INFANCY: Floats = np.exp(-0.5 * (np.log((KNOT_YEARS + 0.03) / 0.25) / 0.75) ** 2)


@dataclass(frozen=True)
class Prior:
    basis: Floats  # (knots, k), the most important function first
    covariances: Floats  # (shapes, k, k) on that basis, at size 1
    probabilities: Floats  # (shapes, sizes)

    @staticmethod
    @lru_cache(maxsize=16)
    def on(scale: Scale) -> "Prior":
        parts = _parts(scale)
        shapes = np.zeros((len(_SHAPES), KNOTS, KNOTS))
        for covariance, shape in zip(shapes, _SHAPES.values(), strict=True):
            covariance += sum(sd**2 * parts[name] for name, sd in shape.sds.items())
            covariance *= _spanned(np.exp(shape.proportion * scale.log_cv_levelling))
        return Prior.of(shapes, np.array([shape.probability for shape in _SHAPES.values()]))

    @classmethod
    def of(cls, shapes: Floats, probabilities: Floats) -> Self:
        """From covariances at the knots, by the leading eigenvectors of their average."""
        importance = np.where(KNOT_YEARS > _GROWN_YEARS, _ADULT_IMPORTANCE, 1.0)
        average = np.tensordot(probabilities, shapes, 1) * np.outer(importance, importance)
        vectors = np.linalg.eigh(average)[1][:, : -_BASIS_SIZE - 1 : -1]
        onto = vectors.T * importance
        return cls(
            vectors / importance[:, None],
            onto @ shapes @ onto.T,
            np.outer(probabilities, _SIZE_PROBABILITIES),
        )

    @cached_property
    def roots(self) -> list[Floats]:
        """For each shape, R (k, rank) such that its covariance is R R'."""
        return [
            vectors[:, values > _NEGLIGIBLE] * np.sqrt(values[values > _NEGLIGIBLE])
            for values, vectors in zip(*np.linalg.eigh(self.covariances), strict=True)
        ]

    @cached_property
    def average(self) -> Floats:
        """(k, k): the covariance over all shapes, at size 1."""
        return np.tensordot(self.probabilities.sum(axis=1), self.covariances, 1)

    @cached_property
    def products(self) -> Floats:
        """(knots, k, k): the outer product of the basis with itself at each knot."""
        return self.basis[:, :, None] * self.basis[:, None]


def _parts(scale: Scale) -> dict[str, Floats]:
    """Covariances (knots, knots), each with a variance near 1 where it acts."""
    age = np.minimum(KNOT_YEARS, _GROWN_YEARS)
    bending = 1 if scale.measure.skeletal else _SOFT_TISSUE
    spurt = _HEAD_SPURT if scale.measure.name == "head_circumference" else 1
    unopened = np.exp(-age / np.array(_ONSET_YEARS)[:, None])
    onset = _spanned(*(1 - (1 - _AT_BIRTH) * unopened), *(_AT_BIRTH_SD * unopened)) / len(unopened)
    since_spurt = age - _SPURT_YEARS
    timing, final_size = np.exp(-0.5 * (since_spurt / _SPURT_SD_YEARS) ** 2), expit(since_spurt)
    return {
        "level": np.ones((KNOTS, KNOTS)),
        "onset": onset,
        "trend": _spanned((age - 4) / 8),
        "slow": bending**2 * _matern(_SLOW),
        "fast": bending**2 * _matern(_FAST),
        "infancy": bending**2 * _spanned(INFANCY),
        "puberty": spurt**2 * _spanned(timing, final_size),
        "proportion": _spanned(scale.log_cv_levelling),
        "sex": _spanned(2 * KNOT_MALE - 1) * (0.75 * onset + 0.25 * _matern(_SLOW)),
    }


def _spanned(*curves: Floats) -> Floats:
    """The covariance of a sum of these curves, each with a standard Normal coefficient."""
    stacked = np.array(curves)
    return stacked.T @ stacked


def _matern(length: float) -> Floats:
    """Matérn 3/2, shared by the sexes."""
    time = growth_time(KNOT_YEARS)
    distance = np.sqrt(3) * np.abs(time[:, None] - time) / length
    covariance: Floats = (1 + distance) * np.exp(-distance)
    return covariance
