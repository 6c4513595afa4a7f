"""How the covariates' effects bend away from the straight lines of MS².

Each numeric covariate becomes a z-score u for the child's stratum and age, and adds s g(u) to the
expected outcome, where s is the outcome's unadjusted SD there. g is a P-spline that all strata and
ages share: one cell has too few light or heavy children to show a bend, but the cohort has enough.
The cells' own regressions are projected out of the splines and the outcome (Frisch and Waugh 1933).
What is left is a ridge regression, with each covariate's penalty chosen by cross-validation.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.norms.age_cells import FOLDS, CellLayout, NormSample
from auxo.shared.norms.age_smoothing import AgeGrid, smooth_log_variance
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.numerics.splines import SplineBasis

BASIS = SplineBasis(-4.0, 6.0, 13)  # a knot at each SD; weight is skewed, so it reaches further up
_BENDS = np.linalg.pinv(BASIS.differences())  # from second differences to coefficients
_STRAIGHT = np.inf  # the penalty that allows no bend
_PENALTIES = (1e4, 1e3, 300, 100, 30, 10, 3)  # for a second difference of about 1/√λ SD
_LEAST_GAIN = 3.0  # in held-out deviance: chance gives as much to about one covariate in thirty
_FEWEST_VALUES = 10  # a covariate with fewer is a code or a count
_LEAST_SD_SHARE = 0.1  # of a variable's pooled SD, for strata in which it is all but constant
_MOST_ROWS = 200_000  # evenly spaced ones stand for more
_AGE_SMOOTHING = 1.0


@published_as("NormCurvature")
@dataclass(frozen=True)
class NormCurvature:
    """The bends in the effects of k covariates, as cubic B-splines from -4 to +6 SD for age."""

    terms: Ints  # (k,) their places among the norm's terms
    means: Floats  # (strata, basis size, k) splines in age
    log_variances: Floats  # (strata, basis size, k + 1) and last the outcome's
    coefficients: Floats  # (k, 13) in SDs of the outcome

    def at(self, grid: AgeGrid, stratum: Ints, age_years: Floats, design: Floats) -> Floats:
        """What the bends add to the expected outcome, (n,), for a design of (p, n)."""
        scores, outcome_sd = self.standardise(grid, stratum, age_years, design)
        total = np.zeros(len(stratum))
        for score, coefficients in zip(scores, self.coefficients, strict=True):
            first, splines = BASIS.local(np.nan_to_num(score))
            total += np.vecdot(coefficients[first[:, None] + np.arange(4)], splines)
        return total * outcome_sd

    def standardise(
        self, grid: AgeGrid, stratum: Ints, age_years: Floats, design: Floats
    ) -> tuple[Floats, Floats]:
        """The covariates' z-scores (k, n), and the outcome's SD (n,)."""
        sds = np.exp(grid.evaluate(self.log_variances, stratum, age_years) / 2)
        means = grid.evaluate(self.means, stratum, age_years)
        return (design[self.terms] - means) / sds[:-1], sds[-1]

    def keeping(self, places: Ints) -> Self:
        variances = self.log_variances[..., np.append(places, -1)]
        means, coefficients = self.means[..., places], self.coefficients[places]
        return type(self)(self.terms[places], means, variances, coefficients)


@dataclass(frozen=True)
class CurvatureFit:
    curvature: NormCurvature
    df: float
    optimism: Floats  # (n,) how much each row's error grows when its fold does not fit the bends
    convergence: Convergence


def fit_curvature(sample: NormSample) -> CurvatureFit | None:
    """None if cross-validation supports no bend."""
    terms = _numeric_terms(sample)
    if not len(terms):
        return None
    flat, convergence = _age_standards(sample, terms)
    rows = np.arange(0, len(sample), 1 + len(sample) // _MOST_ROWS)
    layout, given, fold = sample.layout, sample.predictors, sample.fold[rows]
    scores, sd = flat.standardise(
        layout.grid, layout.stratum[rows], given.age_years[rows], given.design[:, rows]
    )
    designs = [BASIS.design(score) for score in scores]
    splines = [design @ _BENDS * sd[:, None] for design in designs]
    table, row_sd = _within_cells(sample, rows, np.hstack(splines), sd)
    folds = (table[fold == k] for k in range(FOLDS))
    ridge = _FoldRidge(np.array([each.T @ each for each in folds]))
    penalties = ridge.choose(len(terms))
    if not len(curved := np.flatnonzero(penalties < _STRAIGHT)):
        return None
    *by_fold, bends = ridge.solve(penalties)
    optimism = np.zeros(len(sample))
    optimism[rows] = row_sd * np.vecdot(table[:, :-1], bends - np.array(by_fold)[fold])
    shapes = list(map(_without_line, bends.reshape(len(terms), -1) @ _BENDS.T, designs))
    curvature = replace(flat, coefficients=np.array(shapes)).keeping(curved)
    return CurvatureFit(curvature, ridge.df(penalties), optimism, convergence)


@dataclass(frozen=True)
class _FoldRidge:
    """Ridge regression with unit noise and one penalty for each covariate's block of columns."""

    products: Floats  # (folds, q + 1, q + 1) of the columns and the outcome

    def solve(self, penalties: Floats) -> Floats:
        """The coefficients without each fold in turn, and then with all: (folds + 1, q)."""
        (free, ridge), sums = _bending(penalties), self._complements
        gram, moments = sums[:, free[:, None], free] + ridge, sums[:, free, -1:]
        coefficients = np.zeros((FOLDS + 1, sums.shape[1] - 1))
        coefficients[:, free] = np.linalg.solve(gram, moments)[..., 0]
        return coefficients

    def held_out(self, penalties: Floats) -> float:
        """The sum of squared errors in cross-validation."""
        contrast = np.column_stack([-self.solve(penalties)[:-1], np.ones(FOLDS)])
        return float(np.vecdot(contrast, np.matvec(self.products, contrast)).sum())

    def choose(self, count: int) -> Floats:
        """Forward selection: bend the effect that gains most, until none gains enough."""
        penalties = np.full(count, _STRAIGHT)
        while len(straight := np.flatnonzero(penalties == _STRAIGHT)):
            trials = [
                np.where(np.arange(count) == place, penalty, penalties)
                for place in straight
                for penalty in _PENALTIES
            ]
            best = min(trials, key=self.held_out)
            if self.held_out(penalties) - self.held_out(best) < _LEAST_GAIN:
                break
            penalties = best
        return penalties

    def df(self, penalties: Floats) -> float:
        free, ridge = _bending(penalties)
        gram = self._complements[-1, free[:, None], free]
        return float(np.trace(np.linalg.solve(gram + ridge, gram)))

    @cached_property
    def _complements(self) -> Floats:
        whole = self.products.sum(axis=0)
        return np.concatenate([whole - self.products, [whole]])


def _bending(penalties: Floats) -> tuple[Ints, Floats]:
    """The columns of the covariates that may bend, and the matrix of their penalties."""
    each = np.repeat(penalties, _BENDS.shape[1])
    free = np.flatnonzero(each < _STRAIGHT)
    return free, np.diag(each[free])


def _numeric_terms(sample: NormSample) -> Ints:
    design = sample.predictors.design[:, :: 1 + len(sample) // _MOST_ROWS]
    numeric = np.flatnonzero(sample.predictors.numeric)
    return numeric[[len(np.unique(design[term])) >= _FEWEST_VALUES for term in numeric]]


def _age_standards(sample: NormSample, terms: Ints) -> tuple[NormCurvature, Convergence]:
    """The mean and variance by stratum and age of these terms and the outcome, with no bends."""
    layout, sums, columns = sample.layout, sample.sums, np.append(terms, -1)
    ages, cell_means = sums.means[..., 0], sums.means[..., 1:][..., columns]
    weights = layout.n / layout.n.mean(axis=1, keepdims=True)
    means = layout.grid.smoother(ages, weights, _AGE_SMOOTHING) @ cell_means
    misses = layout.n[..., None] * (cell_means - layout.grid.basis.design(ages) @ means) ** 2
    squares = np.einsum("...ii->...i", sums.scatter)[..., columns] + misses
    floor = _LEAST_SD_SHARE**2 * squares.sum(axis=(0, 1)) / len(sample) + 1e-12
    squares = np.moveaxis(squares + layout.n[..., None] * floor, -1, 0)
    splines, convergence = smooth_log_variance(squares, layout.n, ages, layout.grid)
    origin, unit = sample.origin[columns], sample.unit[columns]
    log_variances = np.moveaxis(splines, 0, -1) + 2 * np.log(unit)
    unbent = np.zeros((len(terms), BASIS.size))
    flat = NormCurvature(terms, (origin + unit * means)[..., :-1], log_variances, unbent)
    return flat, convergence


def _within_cells(
    sample: NormSample, rows: Ints, splines: Floats, sd: Floats
) -> tuple[Floats, Floats]:
    """What each cell's regression leaves of the splines and the outcome, and each row's scale.

    Each row is divided by its scale, after which the outcome's residuals have a variance of one.
    """
    table, scale = np.column_stack([splines, sample.outcome[rows]]), np.empty(len(rows))
    whole, known, freedom = sample.layout, sample.table[:-1, rows].T, 0
    layout = CellLayout(whole.keys, whole.grid, whole.stratum[rows], whole.cell[rows])
    for cell in filter(len, layout.rows):
        axes, lengths, _ = np.linalg.svd(known[cell], full_matrices=False)
        axes, own = axes[:, lengths > 1e-9 * lengths[0]], table[cell]
        table[cell] = own - axes @ (axes.T @ own)
        scale[cell], freedom = sd[cell].mean(), freedom + len(cell) - axes.shape[1]
    scale *= np.sqrt(np.sum((table[:, -1] / scale) ** 2) / max(freedom, 1) + 1e-6)
    return table / scale[:, None], scale


def _without_line(coefficients: Floats, design: Floats) -> Floats:
    """Less the spline's best straight line over the cohort, which MS²'s slopes keep."""
    line = np.vander(np.arange(BASIS.size, dtype=float), 2)
    fitted = np.linalg.lstsq(design @ line, design @ coefficients)[0]
    return np.asarray(coefficients - line @ fitted)
