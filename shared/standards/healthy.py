"""The built-in standard, `healthy`: the model of healthy tracking, from birth to adulthood."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from auxo.shared.cohort.cohort import SEXES
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.references.baseline import Baseline
from auxo.shared.standards import age_grid
from auxo.shared.standards.findings import OUTER_CENTILE_Z, Finding, describe_change, describe_size
from auxo.shared.standards.growth_scan import Scan, beyond_limits, combined_p_value
from auxo.shared.standards.growth_standard import GrowthStandard, SexStandard, StandardComponents
from auxo.shared.standards.options import StandardOptions
from auxo.shared.standards.population import Population, PrincipalComponents
from auxo.shared.standards.standard_scale import StandardScale
from auxo.shared.standards.tracked_values import TrackedValues
from auxo.shared.tracking import BMI, TRACKED, WEIGHT, Yardstick, healthy_tracking

# The claim of each measure in TRACKED on alpha, shared among those that a child has. BMI's is small
# as it mostly repeats weight.
_MEASURE_WEIGHTS = np.array([0.45, 0.2, 0.08, 0.4])
_SMALL, _LARGE, _FALLS, _RISES, _TARGET = range(5)  # the kinds of test
_NOTABLE_SHARE = 0.4  # of the evidence that makes a child unusual, for a finding to be listed
_AGES_YEARS = np.array([-17 / 52.18, -0.15, 0, 1 / 12, 0.25, 0.5, 0.75, 1, 1.5, *range(2, 21)])


@dataclass(frozen=True)
class HealthyTest:
    """Children's values of one or more measures, as one p-value a child.

    `parents` is evidence, for each series, that a height is far from its parents' target, and
    `family_z` is the latest z that the parents lead one to expect.
    """

    values: TrackedValues
    children: Ints  # (b,) sorted; all who are in `values`, and perhaps others
    parents: Floats | float = 0.0
    family_z: Floats | float = 0.0

    @cached_property
    def p_values(self) -> Floats:
        """NaN for a child with no values."""
        evidence = np.bincount(self.owner, self._evidence.sum(axis=0), len(self.children))
        tests = np.bincount(self.owner, self._scan.tests, len(self.children))
        p_value = combined_p_value(evidence.astype(float), tests.astype(float))
        return np.where(tests > 0, p_value, np.nan)

    @cached_property
    def owner(self) -> Ints:
        """Each series' place among the children."""
        return np.searchsorted(self.children, self.values.child[self.values.latest])

    def findings(self, alpha: float) -> dict[int, list[Finding]]:
        """By child, the strongest first. The distance from the target is not among them.

        A usual child has one only for a size beyond the outer centiles.
        """
        values, kinds, by_child = self.values, self._scan.kinds, dict[int, list[Finding]]()
        kind_of, series_of = np.nonzero(self._listed(alpha)[:_TARGET])
        order = np.argsort(-self._evidence[kind_of, series_of], kind="stable")
        for kind, series in zip(kind_of[order].tolist(), series_of[order].tolist(), strict=True):
            start, end = int(kinds[kind].start[series]), int(kinds[kind].end[series])
            is_size = kind in (_SMALL, _LARGE)
            found = describe_size(values, end) if is_size else describe_change(values, start, end)
            if self.p_values[self.owner[series]] > alpha:
                found = replace(found, message=f"Worth noting: {found.message}")
            by_child.setdefault(int(values.child[end]), []).append(found)
        return by_child

    def far_from_target(self, alpha: float) -> Bools:
        """The series whose distance from the parents' target is a finding."""
        return np.asarray(self._listed(alpha)[_TARGET])

    def _listed(self, alpha: float) -> Bools:
        """Which kinds of test in which series are findings, (kinds, series).

        A size is a finding if it is beyond the outer centiles, or an unusual child's strongest
        test. A change in BMI is left out beside the same change in weight.
        """
        values, owner, evidence = self.values, self.owner, self._evidence
        strongest = np.zeros(len(self.children))
        np.maximum.at(strongest, owner, evidence.max(axis=0))
        listed: Bools = evidence >= np.minimum(_NOTABLE_SHARE / alpha, strongest[owner])
        z, measure = values.z[values.latest], values.points.measure[values.latest]
        unusual = (self.p_values <= alpha)[owner]
        is_strongest = (evidence == strongest[owner]) & unusual
        listed &= unusual
        shown = unusual | values.recent[values.latest]
        listed[_SMALL] = (shown & (z < -OUTER_CENTILE_Z)) | (is_strongest[_SMALL] & (z < 0))
        listed[_LARGE] = (shown & (z > OUTER_CENTILE_Z)) | (is_strongest[_LARGE] & (z > 0))
        by_weight = np.zeros((len(listed), len(self.children)), bool)
        by_weight[_FALLS:, owner[measure == WEIGHT]] = listed[_FALLS:, measure == WEIGHT]
        return np.asarray(listed & ~(by_weight[:, owner] & (measure == BMI)))

    @cached_property
    def _evidence(self) -> Floats:
        """Of each kind of test in each series, with its measure's share of alpha."""
        values = self.values
        measure = values.points.measure[values.latest]
        on_chart = values.series.max(np.isfinite(values.z))
        weights = np.where(on_chart | (measure == WEIGHT), _MEASURE_WEIGHTS[measure], 1e-9)
        shares = weights / np.bincount(self.owner, weights)[self.owner]
        of_scan = [kind.evidence for kind in self._scan.kinds]
        evidence: Floats = shares * np.array(np.broadcast_arrays(*of_scan, self.parents))
        evidence[:_FALLS] = np.maximum(evidence[:_FALLS], beyond_limits(values))
        return evidence

    @cached_property
    def _scan(self) -> Scan:
        return Scan.of(self.values, self.family_z)


@cache
def healthy_standard(measure: str) -> GrowthStandard:
    """The model's principal components on UK-WHO, which give a screening its coefficients."""
    scale = StandardScale(measure, Baseline("uk-who"))
    return GrowthStandard(scale, [_of_sex(scale, male) for male in range(len(SEXES))])


def _of_sex(scale: StandardScale, male: int) -> SexStandard:
    ages, model = _AGES_YEARS[scale.covers(male, _AGES_YEARS)], healthy_tracking()
    points = Yardstick.of().place(TRACKED.index(scale.measure), male, ages)
    covariance, noise = model.covariance(points), model.noise_variance(points)
    smoother = age_grid.smoother(ages, StandardOptions.bandwidth_years)
    found = PrincipalComponents.of(covariance + np.diag(noise), smoother)
    lms = scale.lms(male, ages)
    mean = lms.z(points.value(np.zeros_like(ages)))
    components = StandardComponents.of(SEXES[male], ages, mean, found, found.enough(noise))
    factor = np.linalg.cholesky(covariance + 1e-9 * np.eye(len(ages)))
    error = scale.median_z_error(lms)
    population = Population(mean, np.asarray(factor, float), np.maximum(noise - error**2, 0))
    return SexStandard(components, population, None)
