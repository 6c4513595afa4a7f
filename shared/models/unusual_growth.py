"""Whether a child's latest change is unusual, so that nothing should be predicted years ahead.

A change is judged by the growth model itself and, for height, by how healthy children track. The
second notices an early spurt even where a model fits too loosely to find anything surprising. It
matters most, since such a spurt raises a predicted adult height while it lowers the real one.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import stdtrit

from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.models.conditional import leave_one_out
from auxo.shared.models.model import GrowthModel
from auxo.shared.models.visits import Visits
from auxo.shared.tracking import HEIGHT, TRACKED, Yardstick, healthy_tracking

_PAIRS_AT_ONCE = 2**13
_LEAST_GAP_YEARS = 0.5  # over less, a change is mostly the error of measuring
_UNUSUAL_P = 0.003  # of one change, which is 3 SD for a Normal model
_SETTLED_YEARS = 2.5  # before this, healthy children cross height centiles freely
_MOST_RISE_Z = 8 / 3  # the 99.6th centile, which is the outer line of the UK's charts
_VISITS_DRAWN, _USUAL_SHARE = 400, 0.98


def usual_changes(model: GrowthModel, visits: Visits) -> tuple[float, float]:
    """What 98% of a cohort's changes stay within: the model's z, and that of a rise in height.

    The first is large for a model that fits poorly, and the second for children who catch up.
    """
    drawn = np.random.default_rng(0).integers(len(visits), size=_VISITS_DRAWN)
    z, rise_z = (
        np.quantile(_largest(size, visits, drawn, np.ones(len(visits), bool)), _USUAL_SHARE)
        for size in (partial(_conditional_gain, model), _rise_z)
    )
    return round(float(z), 1), round(float(rise_z), 1)


def grows_unusually(
    model: GrowthModel, visits: Visits, usable: Bools, usual_z: float, usual_rise_z: float | None
) -> Bools:
    """For each child. `usual_z` and `usual_rise_z` are the `usual_changes` of the model's own."""
    latest = visits.children.sizes.cumsum() - 1
    limit = max(usual_z, stdtrit(model.child_df + 1, 1 - _UNUSUAL_P / 2))
    unusual: Bools = _largest(partial(_conditional_gain, model), visits, latest, usable) > limit
    if usual_rise_z is not None:
        unusual |= _largest(_rise_z, visits, latest, usable) > max(usual_rise_z, _MOST_RISE_Z)
    return unusual


def _largest(
    size: Callable[[Visits], Floats], visits: Visits, latest: Ints, usable: Bools
) -> Floats:
    """For each row in `latest`, the largest `size` of a change from a `usable` earlier visit.

    `size` takes a batch (n, 2) of earlier and later visits.
    """
    counts = visits.children.position[latest]
    which = np.repeat(np.arange(len(latest)), counts)
    earlier = latest[which] - (counts.cumsum()[which] - np.arange(len(which)))
    apart = visits.age_years[latest[which]] - visits.age_years[earlier] >= _LEAST_GAP_YEARS
    pairs, largest = np.flatnonzero(apart & usable[earlier]), np.zeros(len(latest))
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        sizes = size(visits.take(np.column_stack([earlier[some], latest[which[some]]])))
        np.maximum.at(largest, which[some], sizes)
    return largest


def _conditional_gain(model: GrowthModel, pairs: Visits) -> Floats:
    """The size of each later visit's z-score given one earlier visit, as in Cole (1995)."""
    return np.asarray(np.abs(leave_one_out(model, pairs).z[:, 1]) / np.sqrt(model.inflation))


def _rise_z(pairs: Visits) -> Floats:
    """Each rise in a height's tracking score, in SD of a healthy child's change."""
    earlier, later = pairs.take(np.s_[:, 0]), pairs.take(np.s_[:, 1])
    if earlier.measure != TRACKED[HEIGHT]:
        return np.zeros(len(earlier))
    before, after = (
        Yardstick.of().place(HEIGHT, at.male, at.age_years - at.preterm_years)
        for at in (earlier, later)
    )
    rise = after.score(later.value) - before.score(earlier.value)
    z = rise / np.sqrt(healthy_tracking().change_variance(before, after))
    return np.where(earlier.age_years >= _SETTLED_YEARS, z, 0)
