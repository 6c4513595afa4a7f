"""The speed targets over HTTP, with two workers, and the command's start."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from auxo.shared.references.builtin import builtin
from auxo.shared.reports.tables import to_csv
from benchmarks import charts, lms, models
from benchmarks.caller import Caller, largest_process_megabytes, serving
from benchmarks.measure import REAL, Figure, seconds
from benchmarks.references import rcpchgrowth_seconds_per_score
from tests.api import CHILD
from tests.charts import simulate
from tests.references.simulate import measurements
from tests.servers import AUXO, KEYS


def figures() -> Iterator[Figure]:
    for target in (one_chart, lms_chart, comparison, many_genes, a_million_scores, request_rate):
        with serving() as caller:
            yield from target(caller)
    ours, bare = (
        seconds(partial(subprocess.run, command, capture_output=True), 21)
        for command in ([AUXO, "--help"], [sys.executable, "-c", "import click"])
    )
    yield Figure("`auxo --help`, times `import click`", ours / bare, high=3, note=f"{ours:.3f} s")


def against(what: str, ours: float, peer: float, target: float) -> Figure:
    return Figure(what, peer / ours, target, note=f"{ours:.3f} s against {peer:.3g} s")


def one_chart(caller: Caller) -> Iterator[Figure]:
    rows = simulate.frame(simulate.samples(1, 488, truth=charts.DISORDER))
    job = partial(caller.submit_to_result, "chart", dataset=caller.upload(rows)["id"])
    peer = charts.gamlss_seconds(488)
    yield against("One chart of 488 rows, times gamlss's fits", seconds(job, 21), peer, 2)


def lms_chart(caller: Caller) -> Iterator[Figure]:
    dataset = caller.upload(lms.DUTCH_BOYS)["id"]
    job = partial(caller.submit_to_result, "chart", dataset=dataset, method="lms")
    peer = lms.gamlss_lms_seconds()
    yield against("LMS on the Dutch boys, times gamlss", seconds(job, 11), peer, 150)


def comparison(caller: Caller) -> Iterator[Figure]:
    dataset = caller.upload(REAL / "data/content_splits.csv")["id"]
    options = {"dataset": dataset, "models": models.PAPER_MODELS, "splits": models.SCENARIOS}
    peers = models.PEERS_OVER_NLME * models.nlme_holdout_seconds()
    ours = seconds(partial(caller.submit_to_result, "comparison", **options), 11)
    yield against("Three models by four scenarios, times nlme, face and fcr", ours, peers, 100)


def many_genes(caller: Caller) -> Iterator[Figure]:
    single, repeated = (
        partial(caller.submit_to_result, "chart", dataset=dataset["id"], group_by="gene")
        for dataset in map(caller.upload, (charts.genes_frame(), charts.genes_frame(5)))
    )
    peer, ours = charts.gamlss_seconds(100) * charts.GENES * 4, seconds(single, 3)
    yield against("1,000 genes by 4 measures, times gamlss", ours, peer, 100)
    yield Figure(
        "The same with 5 visits a child, times slower", seconds(repeated, 1) / ours, high=10
    )
    peak = max(largest_process_megabytes(caller.service, job) for job in (single, repeated))
    yield Figure("The largest process during either, MB", peak, high=1000)


def a_million_scores(caller: Caller) -> Iterator[Figure]:
    table = measurements(builtin("uk-who"), 1_000_000).select(
        ["sex", "age_days", "measure", "value"]
    )
    file = to_csv(table.append_column("id", [[f"child-{n}" for n in range(len(table))]]))

    def score() -> None:
        job = caller.run("z-scores", dataset=caller.send(file))
        assert len(caller.request("GET", job.links["tables"]["scores"])) > len(file)

    peer = rcpchgrowth_seconds_per_score() * len(table)
    yield against("A million scores, CSV to CSV, times rcpchgrowth", seconds(score, 3), peer, 50)


def request_rate(caller: Caller) -> Iterator[Figure]:
    post = f"""wrk.method, wrk.body = "POST", [[{json.dumps({"data": CHILD})}]]
        wrk.headers["Authorization"] = "Bearer {KEYS["ada"]}" """
    health, scores = (
        sorted(requests_a_second(caller.service.url + path, script) for _ in range(3))[1]
        for path, script in (("/healthz", ""), ("/v1/z-scores", post))
    )
    note = f"{scores:,.0f} against {health:,.0f} a second"
    yield Figure("One child's z-scores, share of /healthz's rate", scores / health, 0.25, note=note)


def requests_a_second(url: str, script: str) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        print(script, file=file, flush=True)
        command = ["wrk", "-t1", "-c16", "-d3s", "-s", file.name, url]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])
