"""The headline speeds: over HTTP, with two workers.

Each is a ratio to a peer that is timed turn about with Auxo, and the least favourable of three.
"""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial

from auxo.shared.references.builtin import builtin
from auxo.shared.reports.tables import to_csv
from benchmarks import charts, cleaning, lms, models
from benchmarks.caller import Caller, largest_process_megabytes, serving
from benchmarks.measure import REAL, Figure, seconds, times_as_long, times_faster
from benchmarks.references import rcpchgrowth_seconds_per_score
from tests.api import CHILD
from tests.models.simulate import mixed
from tests.references.simulate import measurements


def figures() -> Iterator[Figure]:
    for target in (lms_chart, comparison, many_genes, a_million_scores, small_job):
        with serving() as caller:
            yield from target(caller)
    yield cleaning.speed()
    yield two_workers()


def timer(work: Callable[..., object], repeats: int, /, *args, **options) -> Callable[[], float]:
    return partial(seconds, partial(work, *args, **options), repeats)


def lms_chart(caller: Caller) -> Iterator[Figure]:
    dataset = caller.upload(lms.DUTCH_BOYS)["id"]
    job = timer(caller.submit_to_result, 5, "chart", dataset=dataset, method="lms")
    yield times_faster("LMS on the Dutch boys, times gamlss", lms.gamlss_lms_seconds, job, 200)


def comparison(caller: Caller) -> Iterator[Figure]:
    dataset = caller.upload(REAL / "data/content_splits.csv")["id"]
    options = {"dataset": dataset, "models": models.PAPER_MODELS, "splits": models.SCENARIOS}
    job = timer(caller.submit_to_result, 5, "comparison", **options)
    what = "Three models by four scenarios on CONTENT, times nlme's four fits alone"
    yield times_faster(what, models.nlme_holdout_seconds, job, 20)


def many_genes(caller: Caller) -> Iterator[Figure]:
    def peer() -> float:
        return charts.gamlss_seconds(100) * charts.GENES * 4

    options = {"dataset": caller.upload(charts.genes_frame())["id"], "group_by": "gene"}
    for criterion, target in (("bayes", 100), ("bic", 200)):
        job = timer(caller.submit_to_result, 1, "chart", criterion=criterion, **options)
        what = f"1,000 genes by 4 measures, {criterion}, times gamlss (scaled up from 9 charts)"
        yield times_faster(what, peer, job, target)
        peak = largest_process_megabytes(caller.service, job)
        yield Figure("The largest process meanwhile, MB", peak, high=1000)


def a_million_scores(caller: Caller) -> Iterator[Figure]:
    table = measurements(builtin("uk-who"), 10**6).select(["sex", "age_days", "measure", "value"])
    file = to_csv(table.append_column("id", [[f"child-{n}" for n in range(len(table))]]))

    def score_seconds() -> float:
        start = time.perf_counter()
        dataset = caller.send(file)
        job = caller.run("z-scores", dataset=dataset)
        assert len(caller.request("GET", job.links["tables"]["scores"])) > len(file)
        took = time.perf_counter() - start
        caller.delete(f"/v1/datasets/{dataset}?jobs=true")  # so that no run shares a stored value
        return took

    what = "A million scores, CSV to CSV, times rcpchgrowth (scaled up from 3,000)"
    yield times_faster(what, lambda: rcpchgrowth_seconds_per_score() * 10**6, score_seconds, 100)


def small_job(caller: Caller) -> Iterator[Figure]:
    at_once = timer(
        caller.request, 101, "POST", "/v1/z-scores", json.dumps({"data": CHILD}).encode()
    )

    def queued() -> None:
        job = caller.submit("z-scores", data=CHILD)
        caller.request("GET", caller.wait(job).links["result"])

    awaited = timer(caller.submit_to_result, 101, "z-scores", data=CHILD)
    what = "A small job, submit to result, times its immediate call: {}"
    yield times_as_long(what.format("sent with `Prefer: wait`"), at_once, awaited, 4)
    yield times_as_long(what.format("queued, then polled"), at_once, timer(queued, 101), 4)


def two_workers() -> Figure:
    options = {"models": models.PAPER_MODELS, "fractions": [0.1, 0.2, 0.5], "repeats": 3}
    with serving(1) as one, serving(2) as two:
        cohort = mixed(2_000, 20, seed=7)
        timers = [
            timer(caller.run, 1, "comparison", dataset=caller.upload(cohort)["id"], **options)
            for caller in (one, two)
        ]
        return times_faster("108 fits on 2,000 children, two workers over one", *timers, 1.8)
