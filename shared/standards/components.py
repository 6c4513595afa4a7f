"""Principal components of the smoothed curves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats


@dataclass(frozen=True)
class Components:
    """All p of them, largest first."""

    loadings: Floats  # (p, p), one unit vector a row
    variance: Floats  # (p,)

    @classmethod
    def of(cls, covariance: Floats, smoother: Floats) -> Self:
        """The first is signed to mean large; the others, to end above where they start."""
        variance, vectors = np.linalg.eigh(smoother @ covariance @ smoother.T)
        loadings = vectors.T[::-1]
        direction = np.append(loadings[0].sum(), loadings[1:, -1] - loadings[1:, 0])
        return cls(loadings * np.copysign(1, direction)[:, None], np.maximum(variance[::-1], 0))

    def enough(self, error_variance: Floats) -> int:
        """The fewest that leave no more variance than the measurement error (p,), at any age."""
        explained = np.cumsum(self.variance[:, None] * self.loadings**2, axis=0)
        return int(np.argmax(np.all(explained[-1] - explained <= error_variance, axis=1))) + 1

    def factor(self, count: int) -> Floats:
        """F (p, count): a curve is the mean plus F times standardised coefficients."""
        return self.loadings[:count].T * np.sqrt(self.variance[:count])
