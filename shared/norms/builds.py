"""The distributions that a norm expects for particular builds (the paper's figure 3)."""

import numpy as np

from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.notices import Reasons
from auxo.shared.norms.importance import ordered_covariates
from auxo.shared.norms.norm import Norm
from auxo.shared.norms.result import NormBuild
from auxo.shared.norms.sample import Sample
from auxo.shared.norms.variables import Predictors, Values

_FEWEST_TO_SPLIT = 9


def describe_builds(norm: Norm, builds: Predictors) -> list[NormBuild]:
    """Each build must have a value for every predictor."""
    found = norm.expect(builds, Reasons.none(len(builds)))
    numbers = np.vstack([found.adjusted, found.unadjusted]).T.tolist()
    why = found.reasons.columns()
    return [
        NormBuild(
            {values.variable.name: str(values.at(row)) for values in builds.strata},
            float(builds.age_years[row]),
            {values.variable.name: values.at(row) for values in builds.covariates},
            mean,
            sd,
            plain_mean,
            plain_sd,
            flags=[flag for flag, raised in found.flags.items() if raised[row]],
            reason=why["reason"][row].as_py(),
            message=why["message"][row].as_py(),
        )
        for row, (mean, sd, plain_mean, plain_sd) in enumerate(numbers)
    ]


def typical_builds(sample: Sample) -> Predictors:
    """In each stratum's middle year of age, the median build of each third of the children.

    The thirds are by the most important covariate. Without covariates there is one build.
    """
    layout, given = sample.layout, sample.predictors
    leading = sample.term_indices(ordered_covariates(sample))[:1]
    totals = layout.n.cumsum(1)
    middle = (totals < totals[:, -1:] / 2).sum(1)
    groups, ages = [], []
    for stratum, year in enumerate(middle):
        thirds = _thirds(layout.rows[stratum * layout.grid.years + year], given.design[leading])
        groups += thirds
        ages += [layout.grid.midyears[year]] * len(thirds)
    strata = [_medians(values, groups) for values in given.strata]
    return Predictors(np.array(ages), strata, [_medians(v, groups) for v in given.covariates])


def _thirds(rows: Ints, leading: Floats) -> list[Ints]:
    if not len(leading) or len(rows) < _FEWEST_TO_SPLIT:
        return [rows]
    return np.array_split(rows[np.argsort(leading[0, rows], kind="stable")], 3)


def _medians(found: Values, groups: list[Ints]) -> Values:
    """Of categories, the commonest."""

    def typical(values: Floats) -> float:
        if found.variable.levels is None:
            return float(np.median(values))
        return float(np.bincount(values.astype(np.int64)).argmax())

    values = np.array([typical(found.values[rows]) for rows in groups])
    return Values(found.variable, values, Reasons.none(len(groups)))
