"""Whether a model's lead is real: a paired bootstrap of the median error over children."""

import numpy as np

from auxo.shared.comparison.holdouts import Case
from auxo.shared.comparison.results import Metric, ModelRank
from auxo.shared.core.arrays import Floats

MIN_CHILDREN = 10  # with fewer, the bootstrap is too sure of itself to call any lead real
_RESAMPLES = 1000
_CELLS = 2**16  # drawn at a time


def rank(
    case: Case, models: list[str], metric: Metric, errors: Floats, coverage: Floats, seed: int
) -> list[ModelRank]:
    """Best first. `errors` is (n_models, n_children)."""
    medians, resampled = np.median(errors, axis=1), bootstrap_medians(errors, seed)
    order = np.argsort(medians, kind="stable")
    leader = order[0]
    lower, upper = np.quantile(resampled - resampled[leader], [0.025, 0.975], axis=1)
    real = (lower > 0) & (errors.shape[1] >= MIN_CHILDREN)
    real[leader] = len(models) > 1 and real[order[1:]].all()
    first = resampled == resampled.min(axis=0)
    share_first = np.mean(first / first.sum(axis=0), axis=1)
    return [
        ModelRank(
            models[model],
            case.scenario,
            case.fraction,
            metric,
            rank=1 + int(np.sum(medians < medians[model])),
            median=float(medians[model]),
            behind=float(medians[model] - medians[leader]),
            behind_lower=float(lower[model]),
            behind_upper=float(upper[model]),
            share_first=float(share_first[model]),
            lead_is_real=bool(real[model]),
            coverage=float(coverage[model]),
            children=errors.shape[1],
        )
        for model in order
    ]


def bootstrap_medians(errors: Floats, seed: int) -> Floats:
    """Shape (n_models, n_resamples). All models get the same resamples of the children."""
    random, children = np.random.default_rng(seed), errors.shape[1]
    step, middle = max(1, _CELLS // children), [(children - 1) // 2, children // 2]
    single, medians = errors.astype(np.float32), []  # sorts twice as fast
    for start in range(0, _RESAMPLES, step):
        drawn = single.take(random.integers(children, size=(step, children)), axis=1)
        drawn.sort()
        medians.append(drawn[:, : _RESAMPLES - start, middle].mean(axis=-1, dtype=float))
    return np.hstack(medians)
