"""Someone who compares two versions of a chart, and guesses the age of the child between them.

They see only what a name serves, know that exactly one child left, and have practised on simulated
pairs of versions for which they were told the answer.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from auxo.shared.cohort.read import read_frame
from auxo.shared.jobs.publishing import PublishOptions, of_fitted
from auxo.shared.jobs.runner import run_job
from auxo.shared.jobs.sources import Source
from auxo.shared.references.centile_table import charts_of
from tests.charts import simulate

AGES = np.arange(0.25, 17.1, 0.5)
LEVELS = np.array([-2.0, 0, 2])
WITHIN_YEARS = 2
_NEIGHBOURS = 15


@dataclass(frozen=True)
class View:
    """One version's girls' heights. `curves` is the value, lower and upper (3, levels, ages)."""

    curves: np.ndarray
    ages: tuple[float, float]

    @classmethod
    def of_all(cls, charts):
        found = {}
        for key, covered in charts_of(charts).items():
            one = charts.centiles("height", "female", LEVELS, AGES, key.group)
            ages = covered.min_age_years, covered.max_age_years
            found[key.group] = cls(np.log([one.value, *one.bands]), ages)
        return found


def published(fitted, after=None, hide=True):
    asked = PublishOptions(job="simulated", hide_small_changes=hide)
    return of_fitted(Source.holding(fitted, "chart"), asked, after).value


@lru_cache(1)
def _fitted_twice(count, children, criterion, seed):
    """The first version and its views, the second fit, and the rows that it lacks."""
    found = simulate.samples(count, children, boys=0, seed=seed)
    random = np.random.default_rng([seed, 1])
    level, slope = random.normal([[-1], [0]], [[0.8], [0.06]], (2, count))[:, found.chart]
    found.z[:] = level + slope * (found.age_years - 9) + 1.1 * found.z
    table = simulate.frame(found)
    leaving = table.groupby("gene").head(1)
    earlier, later = (
        run_job("chart", read_frame(rows), group_by="gene", criterion=criterion).result.fitted
        for rows in (table, table.drop(leaving.index))
    )
    first = published(earlier)
    return first, View.of_all(first), later, leaving


def simulated_pairs(count, children, criterion, hide=True, seed=0):
    """Genes of girls seen once: each one's two views, and the age of the girl who withdrew."""
    first, before, later, leaving = _fitted_twice(count, children, criterion, seed)
    after = View.of_all(published(later, first, hide))
    return [(before[gene], after[gene]) for gene in leaving.gene], leaving.age_years.to_numpy()


def clues(before, after):
    """By age, in SDs: how the median and the spread moved, and how much the band widened."""
    sd = np.ptp(before.curves[0], axis=0) / 4
    median = (after.curves[0, 1] - before.curves[0, 1]) / sd
    spread = np.ptp(after.curves[0], axis=0) / (4 * sd) - 1
    old, new = (view.curves[2, 1] - view.curves[1, 1] for view in (before, after))
    return median * np.sign(median.mean()), spread, np.log(new / old), np.log(old / sd)


def direct_guesses(before, after):
    """By method. Where the range of ages did not change, it gives the middle of that range."""
    median, spread, widening, width = clues(before, after)
    ends = [(old, new) for old, new in zip(before.ages, after.ages, strict=True) if old != new]
    return {
        "range of ages": np.mean(ends[0] if ends else before.ages),
        "median": AGES[median.argmax()],
        "median over band": AGES[(median / np.exp(width)).argmax()],
        "spread": AGES[np.abs(spread).argmax()],
        "band": AGES[widening.argmax()],
    }


def practised_guesses(practice, answers, pairs):
    """The age with most of the answers near it, among the practice pairs that look most alike."""
    guesses = {}
    for name, parts in {"medians": [0], "bands": [2], "everything": [0, 1, 2, 3]}.items():
        known, asked = (
            np.array([_shapes(*pair, parts) for pair in some]) for some in (practice, pairs)
        )
        nearest = answers[cdist(asked, known).argsort(axis=1)[:, :_NEIGHBOURS]]
        votes = np.exp(-0.5 * ((nearest[..., None] - AGES) / 1.5) ** 2).sum(axis=1)
        guesses[f"practised on {name}"] = AGES[votes.argmax(axis=1)]
    return guesses


def success_rates(count, children, criterion, hide=True, seed=0):
    """The share of guesses within two years, by method. A blind guess gets 4 in 17."""
    pairs, ages = simulated_pairs(2 * count, children, criterion, hide, seed)
    direct = [direct_guesses(*pair) for pair in pairs[count:]]
    guesses = {method: np.array([one[method] for one in direct]) for method in direct[0]}
    guesses |= practised_guesses(pairs[:count], ages[:count], pairs[count:])
    return {
        method: float(np.mean(np.abs(guess - ages[count:]) <= WITHIN_YEARS))
        for method, guess in guesses.items()
    }


def _shapes(before, after, parts):
    """Each clue without its level and size, which tell of the child's height and not her age."""
    centred = np.array(clues(before, after))[parts]
    centred -= centred.mean(axis=1, keepdims=True)
    return (centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-6)).ravel()
