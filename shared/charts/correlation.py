"""How one child's z-scores are correlated: a lasting part, a part that fades, and noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from auxo.shared.charts.samples import Samples
from auxo.shared.core.arrays import Floats

PARAMETERS = 3
RIDGE = 0.25  # on each parameter: a Normal prior with an SD of 2
_MIN_NOISE = 0.005  # or a row entered twice would have an infinite likelihood
_USUAL_SIGNAL_LOGIT, _USUAL_FADING_YEARS = 2.0, 2.0


@dataclass(frozen=True)
class VisitCorrelation:
    """Two visits of one child correlate `lasting` + `fading` × exp(-gap / `fading_years`)."""

    lasting: float
    fading: float
    fading_years: float

    @classmethod
    def of(cls, parameters: Floats) -> Self:
        return cls(*(round(float(part), 6) for part in correlation_parts(parameters)))

    def draw(self, samples: Samples, generator: np.random.Generator) -> Floats:
        """Standard Normal z-scores with this correlation, at the samples' visits."""
        children = samples.children
        lasting, fading, noise = generator.standard_normal((3, len(samples.z)))
        carried = np.exp(-gaps_years(samples) / self.fading_years)
        for visit in range(1, children.sizes.max()):
            rows = children.starts[children.sizes > visit] + visit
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


def gaps_years(samples: Samples) -> Floats:
    """Each row's time since the child's last visit; 0 at its first."""
    gaps: Floats = np.abs(np.diff(samples.age_years, prepend=0.0)) * (samples.children.position > 0)
    return gaps
