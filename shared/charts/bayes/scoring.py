"""Scores and centiles of many default charts, with the limits from their own uncertainty."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from auxo.shared.charts.bayes.curves import STACK_CHARTS, BayesCurves, Stack
from auxo.shared.charts.bayes.scale import Scale, score_with_adults
from auxo.shared.cohort.cohort import SEXES, Cohort, Sex
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.numerics.runs import Runs
from auxo.shared.references.reference import Scores
from auxo.shared.references.table import LmsReference

_BLOCK_ROWS = 32_768


def bayes_centiles(
    charts: Sequence[BayesCurves],
    baseline: LmsReference,
    sexes: Sequence[Sex],
    ages_years: Sequence[Floats],
    z: Floats,
) -> list[Floats]:
    """For each chart, at its own sex and ages: the centiles and their limits (3, levels, ages)."""
    found: dict[int, Floats] = {}
    for measure in {chart.measure for chart in charts}:
        scale = Scale.of(baseline, measure)
        alike = [at for at, chart in enumerate(charts) if chart.measure == measure]
        for start in range(0, len(alike), STACK_CHARTS):
            places = alike[start : start + STACK_CHARTS]
            sizes = [len(ages_years[at]) for at in places]
            chart = np.repeat(np.arange(len(places)), sizes)
            male = np.array([1.0 * SEXES.index(sexes[at]) for at in places])[chart]
            ages = scale.age_on_chart(male, np.concatenate([ages_years[at] for at in places]))
            values = Stack.of(scale, [charts[at] for at in places]).centiles(chart, male, ages, z)
            found.update(zip(places, np.split(values, np.cumsum(sizes)[:-1], axis=2), strict=True))
    return [found[at] for at in range(len(charts))]


def bayes_scores(
    charts: Sequence[BayesCurves], baseline: LmsReference, cohort: Cohort, chart: Ints
) -> tuple[Scores, Floats]:
    """`chart` is each measurement's place in `charts`. Also gives each one's age on its chart."""
    scores, ages = score_with_adults(baseline, cohort)
    male, found = cohort.male[scores.row], np.full((3, len(chart)), np.nan)
    measure = cohort.measurements.measure
    for place in np.flatnonzero(np.bincount(measure[scores.reasons.ok])):
        scale = Scale.of(baseline, cohort.measure_names[place])
        rows = np.flatnonzero(scores.reasons.ok & (measure == place))
        rows = rows[np.argsort(chart[rows], kind="stable")]
        runs = Runs.of(chart[rows])
        for first in range(0, len(runs), STACK_CHARTS):
            starts = runs.starts[first : first + STACK_CHARTS]
            stack = Stack.of(scale, [charts[number] for number in chart[rows[starts]]])
            stop = starts[-1] + runs.sizes[first + len(starts) - 1]
            for start in range(starts[0], stop, _BLOCK_ROWS):
                block = slice(start, min(start + _BLOCK_ROWS, stop))
                at = rows[block]
                distribution = stack.at(runs.index[block] - first, male[at], ages[at])
                z = distribution.lms.z(scores.value[at])
                found[:, at] = z, *distribution.limits_of_scores(z)
    extras = {"z_lower": found[1], "z_upper": found[2], "baseline_z": scores.z}
    return replace(scores, z=found[0], extras=extras), ages
