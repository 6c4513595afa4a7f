"""Some children of one sex against their standard: coefficients, p-values, curves and patterns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.standards.age_grid import nearest
from auxo.shared.standards.child_curves import CurveGrid
from auxo.shared.standards.growth_standard import SexStandard
from auxo.shared.standards.likelihood import Likelihood, fdr_p_values
from auxo.shared.standards.options import ScreeningOptions
from auxo.shared.standards.pattern_wording import DIFFUSE, SCATTERED, describe_patterns
from auxo.shared.standards.population import Posterior
from auxo.shared.standards.standard_scale import ScoredValues, StandardScale

_FALL_SHARE = 0.2  # of alpha, that the test of a sharp fall may add to the false alarms
_Z_95 = float(ndtri(0.975))


@dataclass(frozen=True)
class CurveFit:
    """Of b children, each with at least one value that is not `suspect`."""

    standard: SexStandard
    scale: StandardScale
    options: ScreeningOptions
    scored: ScoredValues
    suspect: Bools  # these values get a fitted value and a residual, and count for nothing

    @property
    def coefficients(self) -> Floats:
        return self._maximum[0]

    @property
    def convergence(self) -> Convergence:
        return self._maximum[1]

    @cached_property
    def fitted(self) -> Floats:
        return self._all.fitted(self.coefficients)

    @cached_property
    def residuals(self) -> Floats:
        return self._all.residuals(self.fitted)

    @cached_property
    def p_values(self) -> Floats:
        """NaN where the standard cannot support the test."""
        believed, calibration = self._believed, self.standard.calibration
        if self.options.test == "fdr":
            residuals = self.residuals[~self.suspect]
            return fdr_p_values(self.coefficients, residuals, believed.design.children)
        if calibration is None or not calibration.supports(self.options.alpha):
            return np.full(len(believed.design.children), np.nan)
        # Close visits share the bends that a curve makes between two ages of the grid. Counted as
        # independent, many of them would make such a bend look certain, and so unusual. So a
        # child's close visits are thinned, and if most of them go, the rest are allowed a bend.
        spaced = believed.take(believed.design.well_spaced())
        coefficients = self.coefficients if spaced is believed else spaced.maximise()[0]
        design, population = spaced.design, self.standard.population
        noise = population.noise(design)
        crowded = believed.design.children.sizes > 2 * design.children.sizes
        noise += crowded[design.children.index] * design.bridge_variance(population.factor)
        of_curve = calibration.p_values(design, spaced.factor, noise, coefficients)
        of_fall = calibration.fall_p_values(design, population, noise)
        return np.minimum(of_curve, of_fall / _FALL_SHARE)

    def curves(self) -> dict[str, Floats]:
        """The fields of `ScreenedCurvePoint`, each (b, p)."""
        population, grid = self.standard.population, CurveGrid.of(self.standard, self.scale)
        z, error = population.mean + self._posterior.departure, self.scale.median_z_error(grid.lms)
        variance = np.diagonal(self._posterior.covariance, axis1=1, axis2=2)
        return grid.points(z, z - _Z_95 * np.sqrt(variance + population.extra_variance + error**2))

    def patterns(self) -> list[str]:
        """What is unusual about each child between its first and last visits; empty if nothing."""
        design, ages = self._believed.design, self.standard.components.ages_years
        unusual, texts = self.p_values <= self.options.alpha, [""] * len(design.children)
        first, last = (nearest(ages, end[unusual])[:, None] for end in design.span_years)
        seen = (first <= np.arange(len(ages))) & (np.arange(len(ages)) <= last)
        departure = self._posterior.departure[unusual]
        found = describe_patterns(self.standard.population, ages, departure, seen)
        for child, phrases in zip(np.flatnonzero(unusual), found, strict=True):
            texts[child] = "; ".join(phrases + [SCATTERED] * int(self._scattered[child])) or DIFFUSE
        return texts

    @cached_property
    def _scattered(self) -> Bools:
        """Where the `fdr` test finds a residual more extreme than every coefficient."""
        worst = self._believed.design.children.max(np.abs(self.residuals[~self.suspect]))
        beyond: Bools = worst > np.abs(self.coefficients).max(axis=1)
        return beyond & (self.options.test == "fdr")

    @cached_property
    def _maximum(self) -> tuple[Floats, Convergence]:
        return self._believed.maximise()

    @cached_property
    def _all(self) -> Likelihood:
        components = self.standard.components
        design = self.scored.design(components.male, self.scale, components.ages_years)
        return Likelihood(self.scale, components.mean, components.factor, self.scored, design)

    @cached_property
    def _believed(self) -> Likelihood:
        return self._all.take(~self.suspect)

    @cached_property
    def _posterior(self) -> Posterior:
        return self.standard.population.posterior(self._believed.design)
