"""The service under load, under faults, at its limits, and under generated requests."""

import gzip
import re
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from auxo.shared.core.limits import Limits
from benchmarks.caller import Caller, megabytes, peak_during, serving
from benchmarks.measure import Figure, seconds
from tests.api import CHILD, EXAMPLES, Api
from tests.faults import FaultRun
from tests.fuzzing import fuzz
from tests.servers import S3, Auxo, is_alive, until


def figures() -> Iterator[Figure]:
    for trial in (status_under_load, cancelling, many_small_jobs, refusals):
        with serving() as caller:
            yield from trial(caller)
    for trial in (faults, generated_requests):
        with tempfile.TemporaryDirectory() as folder:
            yield from trial(Path(folder))


def status_under_load(caller: Caller) -> Iterator[Figure]:
    status = partial(caller.request, "GET", caller.run("z-scores", data=CHILD).links["self"])

    def p99_ms() -> float:
        return 1000 * np.quantile(
            [(time.sleep(0.002), seconds(status, 1))[1] for _ in range(3000)], 0.99
        )

    idle = p99_ms()
    dataset = caller.upload(EXAMPLES / "healthy.csv")["id"]
    large = caller.submit("comparison", dataset=dataset, repeats=100, fractions=[0.1, 0.2, 0.5])
    with ThreadPoolExecutor(50) as pool:
        polls = [pool.submit(Api(caller.service).wait, large.id) for _ in range(50)]
        time.sleep(1)
        busy = p99_ms()
        assert not any(poll.done() for poll in polls)
        caller.request("POST", large.links["cancel"])
    note = f"{busy:.1f} against {idle:.1f} ms"
    yield Figure(
        "A status call's p99, busy with 50 long polls over idle", busy / idle, high=5, note=note
    )


def cancelling(caller: Caller) -> Iterator[Figure]:
    api, took = Api(caller.service), []
    for _ in range(10):
        job = api.slow_job()
        fit = psutil.Process(until(partial(caller.service.fitters_of, job))[0])
        asked_at = time.monotonic()
        api.call(f"POST /v1/jobs/{job}/cancel")
        until(lambda fit=fit: not is_alive(fit))
        took.append(time.monotonic() - asked_at)
    yield Figure("From cancel to the fit's end, the longest of 10, s", max(took), high=2)


def many_small_jobs(caller: Caller) -> Iterator[Figure]:
    def after(jobs: int) -> float:
        for _ in range(jobs):
            caller.delete(caller.wait(caller.submit("z-scores", data=CHILD)).links["self"])
        time.sleep(6)
        return sum(megabytes(caller.service.family(), "pss"))

    warm, later = after(1_000), after(10_000)
    note = f"{warm:.0f} MB after 1,000, all processes"
    yield Figure(
        "Memory's growth over 10,000 more small jobs, %",
        100 * (later / warm - 1),
        high=5,
        note=note,
    )


def refusals(caller: Caller) -> Iterator[Figure]:
    """At the default limits, from the chunk that ends the body or passes its limit to the answer.

    Each process is capped at 2 GiB of address space, and their sum is measured.
    """
    family, api = caller.service.family(), Api(caller.service)
    for process in family:
        process.rlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
    header, row, scores = b"sex,age_years,height_cm\n", b"F,4.5,101.5\n", "POST /v1/z-scores"
    child = b'{"sex":"F","age_years":4.5,"height_cm":101.5}'
    many_fits = b'{"dataset":"%s","specificity_runs":100000}' % api.upload("cohort.csv").encode()
    cases = {
        "a body of 312 MB": ("POST /v1/datasets", row * 26_000_000),
        "a gzip of 1 GB": ("POST /v1/datasets", gzip.compress(row * 2**20) * 85),
        "6 million rows": ("POST /v1/datasets", header + row * 6_000_000),
        "a million rows at once": (scores, b'{"data":[%b%b]}' % ((child + b",") * 10**6, child)),
        "5 million rows at once": (
            scores,
            b'{"data":[%b%b]}' % ((child + b",") * 5 * 10**6, child),
        ),
        "JSON a million deep": (scores, b"[" * 10**6 + b"]" * 10**6),
        "too many fits": ("POST /v1/jobs/chart", many_fits),
    }
    peak, took = 0, []

    def refuse(route: str, body: bytes) -> None:
        def chunks() -> Iterator[bytes]:
            for start in range(0, len(body), 2**20):
                if start <= Limits().max_body_bytes:
                    known_at[:] = [time.monotonic()]
                yield body[start : start + 2**20]

        known_at: list[float] = []
        assert api.call(route, None, data=chunks()).json()["type"].endswith("limit-exceeded")
        took.append(time.monotonic() - known_at[0])

    for name, case in cases.items():
        peak = max(peak, peak_during(partial(refuse, *case), lambda: sum(megabytes(family))))
        yield Figure(f"Refusing {name}, s", took[-1], high=1)
    assert api.run("z-scores", data=CHILD)
    yield Figure("Meanwhile, the sum of all processes' peak RSS, MB", peak, high=2048)


def faults(folder: Path) -> Iterator[Figure]:
    with S3(folder / "s3") as s3, Auxo(folder / "auxo", **s3.settings("faults")) as service:
        run = FaultRun(service, s3, seed=2, kill_s3=True)
        wrong = run.run(jobs=200, rounds=3)
    note = f"{len(run.accepted)} accepted, {len(run.resumed_after_seconds)} faults {wrong or ''}"
    yield Figure("Fault run: jobs without a calm run's result", len(wrong), high=0, note=note)
    yield Figure("Fault run: the slowest resumption, s", max(run.resumed_after_seconds), high=15)


def generated_requests(folder: Path) -> Iterator[Figure]:
    run = fuzz(folder, examples=50, seed=2, phases="examples,coverage,fuzzing,stateful")
    note = re.search(r"\d+ generated.*", run.stdout)[0]
    yield Figure(
        "schemathesis, all checks and phases: exit status", run.returncode, high=0, note=note
    )
