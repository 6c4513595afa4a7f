"""A fitted norm: scoring against it, and the form in which it is published."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cohort import SEXES, Cohort, Sex
from auxo.shared.cohort.variables import Variable, first_reasons
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice, Reasons
from auxo.shared.core.reasons import AGE_NOT_COVERED
from auxo.shared.norms.age_cells import Predictors, stratum_key
from auxo.shared.norms.age_smoothing import AgeGrid
from auxo.shared.norms.curvature import NormCurvature
from auxo.shared.norms.extent import NormCounts, NormExtent, term_places
from auxo.shared.norms.shape import NormShape, SinhArcsinh
from auxo.shared.references.disclosure import (
    TOO_FEW_CHILDREN,
    LeftOut,
    count_band,
    count_in_words,
    nothing_to_publish,
)
from auxo.shared.references.reference import Coverage, Description, Scores

MAX_BIAS = 0.5  # SDs by which a norm may miss its own cohort, at an age that it scores

_POOR_FIT = Notice("poor_fit", "The norm does not fit its own cohort at this age.")
_NO_STRATUM = Notice("unknown_stratum", "The norm has no such combination of strata.")
_NO_AGE = Notice(AGE_NOT_COVERED, "The norm's cohort has too few children near this age.")
_NO_LEVEL = Notice(
    "unknown_level", "Too few children in this stratum had this level of a covariate."
)


@dataclass(frozen=True)
class Distribution:
    """Of the outcome, for each of n rows. The mean and SD are NaN where they are unknown."""

    mean: Floats
    sd: Floats
    errors: SinhArcsinh

    def z(self, value: Floats) -> Floats:
        return self.errors.z((value - self.mean) / self.sd)

    def value(self, z: float) -> Floats:
        return self.mean + self.sd * self.errors.residual(z)


@published_as("NormCurves", later=["shape"])
@dataclass(frozen=True)
class NormCurves:
    """Per stratum, cubic B-splines in age: an intercept, a slope per term, and the log variance."""

    centre: Floats  # (strata, p) the covariates at which the intercept applies
    coefficients: Floats  # (strata, basis size, 1 + p)
    log_variance: Floats  # (strata, basis size)
    curvature: NormCurvature | None = None
    shape: NormShape | None = None  # null: Normal, with one SD for all builds

    def at(self, grid: AgeGrid, stratum: Ints, age_years: Floats, design: Floats) -> Floats:
        """The expected outcome and its SD, (2, n), for a design of (p, n)."""
        splines = np.dstack([self.log_variance, self.coefficients])
        values = grid.evaluate(splines, stratum, age_years)
        offsets = design - self.centre.T[:, stratum]
        expected = values[1] + (values[2:] * offsets).sum(0)
        if self.curvature:
            expected += self.curvature.at(grid, stratum, age_years, design)
        return np.array([expected, np.exp(values[0] / 2)])

    def distribution(
        self, grid: AgeGrid, stratum: Ints, age_years: Floats, moments: Floats, unadjusted: Floats
    ) -> Distribution:
        """`moments` are those of `at`, and `unadjusted` those of the curves without covariates."""
        mean, sd = moments
        spread = self.shape.spread((mean - unadjusted[0]) / unadjusted[1]) if self.shape else 1
        return Distribution(mean, sd * spread, self.errors(grid, stratum, age_years))

    def usual_sd(self, splines: Floats) -> Floats:
        """The SD (strata, ages) that scores use for an average build, from the ages' B-splines."""
        spread = self.shape.spread(np.zeros(1)) if self.shape else 1
        return np.asarray(np.exp(self.log_variance @ splines.T / 2) * spread)

    def errors(self, grid: AgeGrid, stratum: Ints, age_years: Floats) -> SinhArcsinh:
        return self.shape.at(grid, stratum, age_years) if self.shape else SinhArcsinh()

    def keeping(self, strata: Bools, terms: Bools) -> Self:
        """For these strata, and without some indicators whose slopes are zero."""
        if bends := self.curvature:
            places, variances = np.cumsum(terms)[bends.terms] - 1, bends.log_variances[strata]
            bends = NormCurvature(places, bends.means[strata], variances, bends.coefficients)
        slopes = self.coefficients[strata][..., np.append(True, terms)]
        centre, shape = self.centre[strata][:, terms], self.shape and self.shape.keeping(strata)
        return type(self)(centre, slopes, self.log_variance[strata], bends, shape)


@published_as("NormStratum")
@dataclass(frozen=True)
class NormStratum:
    """One stratum's level of each stratifying column, and its size."""

    key: int
    levels: dict[str, str]
    n: int
    children: int


@dataclass(frozen=True)
class Expectation:
    """What a norm expects of n rows. The unadjusted values need no covariates."""

    adjusted: Distribution
    unadjusted: Distribution
    misfit: Bools  # (2, n) where each of the two is too far from the cohort to score against
    reasons: Reasons
    flags: dict[str, Bools]


@published_as("Norm")
@dataclass(frozen=True)
class Norm:
    """An outcome's mean and SD at any age, by stratum and covariates. It holds no rows or ids."""

    outcome: Variable
    stratified_by: list[Variable]
    covariates: list[Variable]
    strata: list[NormStratum]
    children: int
    grid: AgeGrid
    adjusted: NormCurves
    unadjusted: NormCurves
    extent: NormExtent
    bias: Floats  # (2, strata, years) the sizes of the adjusted and the unadjusted curves' misses
    counts: NormCounts | None = None  # for publishing; a published or an old norm has none

    def describe(self) -> Description:
        given = ", ".join(["age", *(v.name for v in [*self.stratified_by, *self.covariates])])
        children = count_in_words(self.children)
        source = f"An MS² norm for {self.outcome.name}, given {given}: {children} children."
        coverage = [covered for sex in (*SEXES, None) for covered in self._coverage(sex)]
        return Description(source, "Those of the cohort that it was fitted on.", coverage)

    def groups(self) -> Mapping[str | None, int]:
        return {None: self.children}

    def for_publication(self, min_children: int) -> tuple[Self, list[LeftOut]]:
        """The form in which every stratum, level and age rests on that many children."""
        counts = self.counts or NormCounts.assumed(self.covariates, self._sizes, self.extent)
        covered = self.extent.covered & counts.ages_with(min_children)
        kept = (self._sizes >= min_children) & covered.any(axis=1)
        rare = counts.rare_levels(self.covariates, min_children)
        terms = np.asarray(~rare[kept].all(axis=0))
        levels = _with_terms(self.covariates, terms)
        if not kept.any() or any(variable.levels == () for variable in levels):
            raise nothing_to_publish(min_children)
        stratified_by, strata = _renumbered(self.stratified_by, list(compress(self.strata, kept)))
        centre, slopes = counts.pool_levels(
            self.covariates, self.adjusted.centre, self.adjusted.coefficients, min_children
        )
        adjusted = replace(self.adjusted, centre=centre, coefficients=slopes)
        published = replace(
            self,
            stratified_by=stratified_by,
            covariates=levels,
            strata=strata,
            children=count_band(self.children),
            adjusted=adjusted.keeping(kept, terms),
            unadjusted=self.unadjusted.keeping(kept, terms[:0]),
            extent=counts.extent(self.grid, covered, rare).keeping(kept, terms),
            bias=(self.bias[:, kept] > MAX_BIAS).astype(float),
            counts=None,
        )
        return published, list(self._left_out(counts, kept, rare, min_children))

    @property
    def _sizes(self) -> Ints:
        return np.array([stratum.children for stratum in self.strata])

    def _left_out(
        self, counts: NormCounts, kept: Bools, rare: Bools, min_children: int
    ) -> Iterator[LeftOut]:
        """A level is not named, since its name may be one child's diagnosis."""
        owners = [variable.name for variable in self.covariates for _ in variable.terms]
        for place, stratum in enumerate(self.strata):
            totals = zip(owners, counts.shares[1:, place].sum(axis=1).round(), strict=True)
            parts = [(f"A level of `{name}`", n) for name, n in compress(totals, rare[place]) if n]
            sex = next((sex for sex in SEXES if sex == stratum.levels.get("sex")), None)
            for what, n in parts if kept[place] else [("A stratum", stratum.children)]:
                message = f"{what} does not rest on {min_children} children."
                yield LeftOut(None, count_band(int(n)), TOO_FEW_CHILDREN, message, sex=sex)

    def score(
        self, cohort: Cohort, groups: pa.Array | None = None, subgroups: pa.Array | None = None
    ) -> Scores:
        outcome = self.outcome.read(cohort)
        found = self.expect(
            Predictors.read(cohort, self.stratified_by, self.covariates), cohort.reasons
        )
        own = found.adjusted
        both = [own.z(outcome.values), found.unadjusted.z(outcome.values)]
        z, unadjusted_z = np.where(found.misfit, np.nan, both)
        return Scores(
            row=np.arange(len(cohort)),
            measure=pa.repeat(self.outcome.name, len(cohort)),
            value=outcome.values,
            corrected_age_years=cohort.age_years,
            z=z,
            reasons=found.reasons.merge(outcome.reasons),
            flags=found.flags,
            extras={"expected": own.mean, "sd": own.sd, "unadjusted_z": unadjusted_z},
        )

    def expect(self, given: Predictors, reasons: Reasons) -> Expectation:
        """`reasons` are those already known against the rows."""
        stratum, year, reasons = self._locate(given, reasons)
        placed, design = reasons.ok, given.design
        age_years = np.where(placed, given.age_years, self.grid.first_year)
        reasons = first_reasons(reasons, given.covariates)
        reasons = reasons.add(self.extent.unseen_level(stratum, design), _NO_LEVEL)
        where = self.grid, stratum, age_years
        adjusted = np.where(reasons.ok, self.adjusted.at(*where, design), np.nan)
        unadjusted = np.where(placed, self.unadjusted.at(*where, design[:0]), np.nan)
        flags = {
            "beyond_ages_seen": placed & self.extent.beyond_ages(stratum, year, age_years),
            "beyond_covariates_seen": reasons.ok & self.extent.beyond(stratum, year, design),
        }
        misfit = self.bias[:, stratum, year] > MAX_BIAS
        return Expectation(
            self.adjusted.distribution(*where, adjusted, unadjusted),
            self.unadjusted.distribution(*where, unadjusted, unadjusted),
            misfit,
            reasons.add(misfit[0], _POOR_FIT),
            flags,
        )

    def _locate(self, given: Predictors, reasons: Reasons) -> tuple[Ints, Ints, Reasons]:
        """Each row's stratum and year, which are arbitrary for a row that has a reason."""
        keys = np.array([stratum.key for stratum in self.strata])
        stratum = np.minimum(np.searchsorted(keys, given.stratum_key), len(keys) - 1)
        reasons = first_reasons(reasons, given.strata)
        reasons = reasons.add(keys[stratum] != given.stratum_key, _NO_STRATUM)
        exact = self.grid.year(np.where(reasons.ok, given.age_years, 0))
        year = np.clip(exact, 0, self.grid.years - 1)
        outside = (year != exact) | ~self.extent.covered[stratum, year]
        return stratum, year, reasons.add(outside, _NO_AGE)

    def _coverage(self, sex: Sex | None) -> Iterator[Coverage]:
        own = [i for i, stratum in enumerate(self.strata) if stratum.levels.get("sex") == sex]
        if own:
            first, last = self.grid.midyears[self.extent.covered[own].any(0)][[0, -1]].tolist()
            n = sum(self.strata[i].n for i in own)
            yield Coverage(self.outcome.name, sex, first - 0.5, last + 0.5, n=n)


def _with_terms(covariates: Sequence[Variable], terms: Bools) -> list[Variable]:
    """With only the levels whose indicators are among `terms`."""
    return [
        replace(variable, levels=variable.levels and tuple(compress(variable.levels, terms[own])))
        for variable, own in term_places(covariates)
    ]


def _renumbered(
    variables: Sequence[Variable], strata: Sequence[NormStratum]
) -> tuple[list[Variable], list[NormStratum]]:
    """With only the levels that these strata have, and with their sizes in bands."""
    levels = {each.name: sorted({s.levels[each.name] for s in strata}) for each in variables}

    def renumbered(stratum: NormStratum) -> NormStratum:
        key = stratum_key((levels[name].index(stratum.levels[name]) for name in levels), 0)
        return NormStratum(key, stratum.levels, count_band(stratum.n), count_band(stratum.children))

    narrowed = [replace(each, levels=tuple(levels[each.name])) for each in variables]
    return narrowed, list(map(renumbered, strata))
