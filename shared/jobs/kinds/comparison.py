"""The `comparison` job: growth models, ranked by their error on held-out measurements."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from auxo.shared.comparison.compare import Comparison, TrialResult
from auxo.shared.comparison.metrics import column_weights
from auxo.shared.comparison.options import ComparisonOptions
from auxo.shared.comparison.results import ComparisonResult
from auxo.shared.core.results import Output
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.reports.views import Views
from auxo.shared.reports.views.comparison import VIEWS

# Work is counted in rows fitted by `lme`, of which 1,000 take about 4 ms.
_WORK_PER_FIT = 2_500  # beside its rows
_LEAST_WORK, _MOST_WORK = 18_000, 1_000_000  # in a part
_SHARE_OF_REST = 1 / 16  # of the work that is left, which keeps several workers busy


class ComparisonKind(Kind[ComparisonOptions, list[TrialResult], ComparisonResult]):
    name = "comparison"
    summary = "Compare growth models by their error on held-out measurements"
    options = ComparisonOptions
    example: ClassVar[Mapping[str, Any]] = {"models": ["lme", "gp"], "fractions": [0.1, 0.2, 0.5]}
    piece = list[TrialResult]
    result = ComparisonResult

    def split(self, task: Task[ComparisonOptions]) -> Sequence[Part]:
        options = task.options
        fits = {holdout: len(options.models) * count for holdout, count in options.holdouts.items()}
        task.limits.check("max_fits", sum(fits.values()), "fits in one job")
        comparison = task.prepared(_comparison)
        tests = sum(count * comparison.count_tests(holdout) for holdout, count in fits.items())
        task.limits.check("max_rows", tests / 2, "held-out predictions, at two to a row")
        for spec in options.specs:
            spec.check(comparison.visits)
        if options.weights:
            column_weights(comparison.data.observations, options.weights)
        return _share_out(comparison)

    def run(self, task: Task[ComparisonOptions], spec: tuple[int, int]) -> list[TrialResult]:
        comparison = task.prepared(_comparison)
        return list(comparison.run(comparison.trials[slice(*spec)]))

    def combine(
        self, task: Task[ComparisonOptions], pieces: Sequence[list[TrialResult]]
    ) -> Output[ComparisonResult]:
        return task.prepared(_comparison).summarise([each for piece in pieces for each in piece])

    def views(self, options: Mapping[str, Any]) -> Views[ComparisonResult]:
        return VIEWS

    def columns_used(self, task: Task[ComparisonOptions]) -> set[str]:
        asked = task.options
        return {asked.measure, *asked.splits, *asked.covariates, *filter(None, [asked.weights])}


def _comparison(task: Task[ComparisonOptions]) -> Comparison:
    return Comparison.of(task.cohort, task.options)


def _share_out(comparison: Comparison) -> list[Part]:
    """Stretches of the trials, which shorten towards the end so that workers finish together.

    The models of one draw stay together if it must be cleaned, unless it is the only draw.
    """
    work = [t.model.cost * (len(comparison.visits) + _WORK_PER_FIT) for t in comparison.trials]
    models = len(comparison.options.models)
    step = models if comparison.options.clean and len(work) > models else 1
    parts, start, taken, left = [], 0, 0.0, sum(work)
    for stop in range(step, len(work) + 1, step):
        taken += sum(work[stop - step : stop])
        if stop == len(work) or taken >= min(max(_SHARE_OF_REST * left, _LEAST_WORK), _MOST_WORK):
            parts.append(Part((start, stop), fits=stop - start))
            start, taken, left = stop, 0, left - taken
    return parts


KIND = ComparisonKind()
