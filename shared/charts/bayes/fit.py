"""The fit of many charts of one measure, from their rows to the posterior at the knots.

A group's values follow Cole and Green's LMS distribution, with median M exp(S μ), coefficient of
variation S sd and a power from `skew`, where M and S are the baseline's. The steps are fixed, so
there is no search that could fail:

1. A pilot median, fitted twice, with early births allowed for in between.
2. From its residuals: the skew, the SD and the correlation between a child's visits.
3. The median, averaged over the prior's shapes and sizes, and then the SD again.
4. The average of that fit and the baseline itself, by their posterior probabilities.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import boxcox, expit, logit

from auxo.shared.charts.bayes import median, skew, spread
from auxo.shared.charts.bayes.births import Infants
from auxo.shared.charts.bayes.knots import Placement
from auxo.shared.charts.bayes.median import ClassFit, MedianFit
from auxo.shared.charts.bayes.prior import BASELINE_PROBABILITY, INFANCY, Prior
from auxo.shared.charts.bayes.scale import Scale
from auxo.shared.charts.bayes.skew import OwnSkew
from auxo.shared.charts.bayes.spread import Residuals, SpreadFit
from auxo.shared.charts.bayes.whitening import VisitBlock, cross_products, fit_correlation
from auxo.shared.charts.mixture import Moments
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.numerics.runs import Runs

_USUAL_SD, _USUAL_CORRELATION = 1.2, 0.6  # until the rows have given their own
_WIDE_SD = 1.6  # before the SD is known, a residual is capped as if it were this
_FIRST_REACH, _SECOND_REACH = 10, 4  # in units of S: a row this far off has half a pilot's weight
_WINSOR_SD = 3.5  # a row that lies further from the median counts as if it lay there
_LEAST_FREEDOM = 0.2  # of a residual's variance, as a share of its row's
_CLEAR_ERRORS = 2.5  # standard errors, at the most telling of the knots
_NEWBORN_YEARS = 0.5  # until then, an unknown early birth can pass for a skew
# The SD of bends that are too fine for the prior: at any age, and more in a length's and in a
# weight's early infancy. They widen only the limits.
_FINE_SD, _FINE_LENGTH_SD, _FINE_WEIGHT_SD = 0.09, 0.15, 0.35


@dataclass(frozen=True)
class Rows:
    """One entry per row, sorted by curve, child and age. Curves count from 0, with no gap."""

    curve: Ints
    child: Ints
    male: Floats
    age_years: Floats  # on the chart
    departure: Floats  # log(value / M) / S
    cv: Floats  # S
    power: Floats
    gestation_unknown: Bools
    extra_variance: Floats  # of `departure`, from a gestation that is not known

    @classmethod
    def of(
        cls,
        scale: Scale,
        curve: Ints,
        child: Ints,
        male: Floats,
        age_years: Floats,
        value: Floats,
        gestation_unknown: Bools,
    ) -> Self:
        lms = scale.lms(male, age_years)
        departure, none = np.log(value / lms.median) / lms.cv, np.zeros(len(value))
        columns = (departure, lms.cv, lms.power, gestation_unknown, none)
        return cls(curve, child, male, age_years, *columns)

    @property
    def can_show_skew(self) -> Bools:
        """The rows that no unknown gestation can have lowered."""
        return ~self.gestation_unknown | (self.age_years > _NEWBORN_YEARS)

    def skewed(self, own_skew: Floats, sd: Floats) -> Self:
        return replace(self, power=self.power + own_skew[self.curve] / (self.cv * sd))

    def regrouped(self, curve: Ints) -> Self:
        """The same rows on other curves, each of which has whole children."""
        order = np.argsort(curve, kind="stable")
        columns = (getattr(self, field.name)[order] for field in fields(self)[1:])
        return type(self)(curve[order], *columns)


@dataclass(frozen=True)
class Posterior:
    """Arrays are (curves,) or (curves, knots)."""

    departure: Moments  # μ
    log_sd: Moments
    limits_variance: Floats  # of μ about its mean, with no weight on the baseline itself
    power_share: Floats  # b
    own_skew: Floats  # c
    probability: Floats  # that the curves are not the baseline's
    df: Floats
    correlation: Floats  # (curves, 3), as `VisitBlock` has it
    early_births: Floats  # the expected number among those of unknown gestation


@dataclass(frozen=True)
class _Layout:
    """Where the rows lie, which is worked out once for all the steps."""

    scale: Scale
    prior: Prior
    curves: Runs
    children: Runs
    placement: Placement
    blocks: list[VisitBlock]

    @classmethod
    def of(cls, scale: Scale, rows: Rows) -> Self:
        children = Runs.of(rows.curve * (rows.child.max() + 1) + rows.child)
        placement = Placement.of(rows.curve, rows.male, rows.age_years)
        blocks = VisitBlock.blocks(rows.curve, children, rows.age_years)
        return cls(scale, Prior.on(scale), Runs.of(rows.curve), children, placement, blocks)

    @cached_property
    def usual_shares(self) -> Floats:
        """What a row is worth beside an independent one, at the usual correlation."""
        return 1 / (1 + _USUAL_CORRELATION * (self.children.sizes[self.children.index] - 1))

    def total(self, values: Floats) -> Floats:
        return self.placement.total(values, len(self.curves))

    def sd(self, log_sd: Floats) -> Floats:
        return np.exp(self.placement.read(log_sd))

    def shares(self, correlation: Floats) -> Floats:
        return np.concatenate([block.shares(correlation) for block in self.blocks])


@dataclass(frozen=True)
class GroupFit:
    """The charts of whole groups, with what their classes' charts build on."""

    scale: Scale
    rows: Rows  # with early births allowed for, and the groups' shares of the power
    median: MedianFit
    posterior: Posterior

    @classmethod
    def of(cls, scale: Scale, rows: Rows) -> Self:
        layout = _Layout.of(scale, rows)
        start = _pilot(layout, rows, np.zeros(len(rows.curve)), _FIRST_REACH)
        rows, early_births = _with_early_births(layout, rows, start)
        start = _pilot(layout, rows, layout.placement.read(start.mean), _SECOND_REACH)

        power_share = _power_share(layout, rows, start)
        rows = replace(rows, power=rows.power * power_share[rows.curve])
        residuals = _residuals(layout, rows, start, _WIDE_SD, layout.usual_shares)
        sd = layout.sd(spread.likeliest_log_sd(residuals, spread.terms(scale, start.mean)))
        correlation = _correlation(layout, rows, start, sd)
        shares = layout.shares(correlation)
        own_skew = _own_skew(layout, rows, start, sd, shares, layout.curves)
        skewed = rows.skewed(own_skew.mean, sd)

        equations = _normal_equations(layout, skewed, start, sd, correlation)
        found = MedianFit.of(layout.prior, *equations)
        residuals = _residuals(layout, skewed, found.departure, sd, shares)
        sds = SpreadFit.of(residuals, spread.terms(scale, found.departure.mean))

        log_factor = found.log_bayes_factor + sds.log_bayes_factor + own_skew.log_bayes_factor
        p = expit(log_factor - logit(BASELINE_PROBABILITY))
        departure = found.departure.or_else(None, p)
        posterior = Posterior(
            departure=departure,
            log_sd=sds.log_sd.or_else(None, p),
            limits_variance=_about(found.departure, departure.mean) + _fine_variance(scale, found),
            power_share=1 + p * (power_share - 1),
            own_skew=p * own_skew.mean,
            probability=p,
            df=p * (found.df + sds.df),
            correlation=correlation,
            early_births=early_births,
        )
        return cls(scale, rows, found, posterior)

    def classes(self, cell: Ints) -> tuple[Posterior, Floats]:
        """Each class's chart, and for each group the probability that its classes differ.

        `cell` is each row's class, numbered from 0 with no gap, in the order of the groups.
        The SD and the skew within classes need their medians, and they need those, so each is
        fitted twice. Classes that lie apart can skew their group, and not be skewed themselves.
        """
        rows, whole = self.rows.regrouped(cell), self.posterior
        layout = _Layout.of(self.scale, rows)
        group = self.rows.curve[np.unique(cell, return_index=True)[1]]
        groups, correlation = Runs.of(group), whole.correlation[group]
        own, log_sd = whole.departure.take(group), whole.log_sd.take(group)
        shares = layout.shares(correlation)
        terms = spread.terms(self.scale, self.median.departure.mean)
        own_skew, pooled_rows = whole.own_skew[group], Runs.of(group[rows.curve])
        sd = layout.sd(log_sd.mean)
        for _ in range(2):
            skewed = rows.skewed(own_skew, sd)
            equations = _normal_equations(layout, skewed, own, sd, correlation)
            found = ClassFit.of(layout.prior, self.median, groups, *equations)
            own = found.departure
            residuals = _residuals(layout, skewed, own, sd, shares)
            pooled = Residuals(groups.sum(residuals.weights), groups.sum(residuals.squares))
            log_sd = spread.of_classes(residuals, SpreadFit.of(pooled, terms).log_sd.take(group))
            sd = layout.sd(log_sd.mean)
            own_skew = _own_skew(layout, rows, own, sd, shares, pooled_rows).mean[group]
        p = found.probability[group]
        departure = own.or_else(whole.departure.take(group), p)
        fine = _fine_variance(self.scale, self.median)[group]
        posterior = Posterior(
            departure=departure,
            log_sd=log_sd.or_else(whole.log_sd.take(group), p),
            limits_variance=_about(own, departure.mean) + fine,
            power_share=whole.power_share[group],
            own_skew=p * own_skew + (1 - p) * whole.own_skew[group],
            probability=(1 - p) * whole.probability[group] + p * _apart_from_zero(own, log_sd),
            df=whole.df[group] + p,
            correlation=correlation,
            early_births=whole.early_births[group],
        )
        return posterior, found.probability


def _pilot(layout: _Layout, rows: Rows, centre: Floats, reach: float) -> Moments:
    """Rows are taken singly, and one far from `centre` has almost no weight."""
    far = np.square(np.square((rows.departure - centre) / reach))
    weights = layout.usual_shares / (_USUAL_SD**2 + rows.extra_variance) / (1 + far)
    return median.pilot(layout.prior, layout.total(weights), layout.total(weights * rows.departure))


def _with_early_births(layout: _Layout, rows: Rows, start: Moments) -> tuple[Rows, Floats]:
    """The rows as they would be at term, and each curve's expected number of early births."""
    infants = Infants.among(
        layout.scale.measure.name, layout.children, rows.gestation_unknown, rows.male,
        rows.age_years, rows.cv,
    )  # fmt: skip
    if not len(infants.rows):
        return rows, np.zeros(len(layout.curves))
    residual = rows.departure - layout.placement.read(start.mean)
    sd = _USUAL_SD * layout.sd(layout.scale.stretch(start.mean) / 2)
    chances = infants.gestations(rows.curve, residual, sd)
    shortfall = np.vecdot(chances, infants.shortfalls)
    departure, extra = rows.departure.copy(), rows.extra_variance.copy()
    departure[infants.rows] -= shortfall
    extra[infants.rows] = np.vecdot(chances, (infants.shortfalls - shortfall[:, None]) ** 2)
    first = infants.children.starts
    early = np.bincount(rows.curve[infants.rows[first]], 1 - chances[first, 0], len(layout.curves))
    return replace(rows, departure=departure, extra_variance=extra), early.astype(np.float64)


def _power_share(layout: _Layout, rows: Rows, start: Moments) -> Floats:
    curves, weights = layout.curves, layout.usual_shares
    if layout.scale.measure.skeletal:
        return np.ones(len(curves))
    centre = layout.placement.read(start.mean)
    expected = skew.expected_share(curves, weights, rows.cv * centre)
    residual = _residual(replace(rows, power=rows.power * expected[rows.curve]), centre, _WIDE_SD)
    sd = np.sqrt((curves.sum(weights * residual**2) + 1) / (curves.sum(weights) + 1))[rows.curve]
    z = np.clip(residual / sd, -_WINSOR_SD, _WINSOR_SD)
    return skew.share(curves, weights, z, rows.power * rows.cv * sd, expected)


def _own_skew(
    layout: _Layout, rows: Rows, fit: Moments, sd: Floats, shares: Floats, over: Runs
) -> OwnSkew:
    z = _residual(rows, layout.placement.read(fit.mean), sd) / sd
    return OwnSkew.of(over, shares * rows.can_show_skew, z, rows.power * rows.cv * sd)


def _residual(rows: Rows, centre: Floats, sd: Floats | float) -> Floats:
    """Each row's Box-Cox distance from the median, in units of S, and within a few `sd`."""
    ratio = np.exp(rows.cv * (rows.departure - centre))
    residual: Floats = boxcox(ratio, rows.power) / rows.cv
    return np.clip(residual, -_WINSOR_SD * sd, _WINSOR_SD * sd)


def _residuals(
    layout: _Layout, rows: Rows, fit: Moments, sd: Floats | float, shares: Floats
) -> Residuals:
    """As in REML, a row counts for less by the share of its variance that the median took up."""
    residual = _residual(rows, layout.placement.read(fit.mean), sd)
    freedom = np.maximum(1 - layout.placement.read(fit.variance) / sd**2, _LEAST_FREEDOM)
    squares = residual**2 + rows.extra_variance
    return Residuals(layout.total(shares * freedom), layout.total(shares * squares))


def _correlation(layout: _Layout, rows: Rows, fit: Moments, sd: Floats) -> Floats:
    z = _residual(rows, layout.placement.read(fit.mean), sd) / sd
    return fit_correlation(layout.blocks, z, rows.extra_variance / sd**2)


def _normal_equations(
    layout: _Layout, rows: Rows, start: Moments, sd: Floats, correlation: Floats
) -> tuple[Floats, Floats]:
    """X'X and X'y of each curve, whitened, with y the working response about `start`."""
    centre, basis = layout.placement.read(start.mean), layout.prior.basis
    response, extra = centre + _residual(rows, centre, sd), rows.extra_variance / sd**2
    products = np.zeros((len(layout.curves), basis.shape[1] + 1, basis.shape[1] + 1))
    for block in layout.blocks:
        at, curves = block.rows, Runs.of(block.chart)
        columns = np.column_stack([layout.placement.design(basis, at), response[at]]) / sd[at, None]
        whitened = block.whitened(columns, extra[at], correlation)
        products[block.chart[curves.starts]] += cross_products(whitened, curves)
    return products[:, :-1, :-1], products[:, :-1, -1]


def _apart_from_zero(departure: Moments, log_sd: Moments) -> Floats:
    """1 for a class whose median or SD is somewhere clearly not the baseline's, and otherwise 0."""
    apart = [one.mean**2 > _CLEAR_ERRORS**2 * one.variance for one in (departure, log_sd)]
    return np.asarray(np.any(apart, axis=(0, 2)), np.float64)


def _about(curves: Moments, centre: Floats) -> Floats:
    return curves.variance + (curves.mean - centre) ** 2


def _fine_variance(scale: Scale, found: MedianFit) -> Floats:
    """(charts, knots): a curve that is known to bend may also bend finely, and a shift does not."""
    in_infancy = (_FINE_LENGTH_SD if scale.measure.skeletal else _FINE_WEIGHT_SD) * INFANCY
    variance: Floats = np.outer(found.curved, _FINE_SD**2 + in_infancy**2)
    return variance
