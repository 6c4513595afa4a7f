"""Every kind of job through every interface, on simulated inputs of three sizes.

The method's time is that of planning, running and combining the parts, in the library. Each
interface is timed from the CSV's bytes to the result: its JSON, and for the command its tables and
report too. The service has one worker, so that its time compares with the method's. A peer is timed
once, or scaled up from a few fits, so these ratios find the worst gap; `service` has the ones to
publish. `KINDS=model,norm` runs only those kinds.
"""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from auxo.shared.cohort.read import read_files
from auxo.shared.core import codec
from auxo.shared.core.limits import Limits
from auxo.shared.jobs.registry import kind_named
from auxo.shared.jobs.runner import find_builtin, run_job, run_whole, take_order
from auxo.shared.jobs.sources import source_from_file
from benchmarks import charts, models, norms, standards
from benchmarks.caller import Caller, largest_process_megabytes, serving
from benchmarks.measure import Figure, is_wanted, peak_megabytes, run_r, seconds
from benchmarks.references import rcpchgrowth_seconds_per_score
from tests.charts import simulate as genes
from tests.lms.simulate import boys
from tests.models.simulate import mixed
from tests.norms.simulate import simulate_scans
from tests.servers import AUXO
from tests.standards.simulate import healthy

SEED = 2027  # no test or other benchmark uses it
MAX_PEER_ROWS = 10_000  # where the peer has to run on the input itself


@dataclass(frozen=True)
class Workload:
    name: str
    kind: str
    sizes: tuple[int, int]  # small and usual
    rows: Callable[[int], pd.DataFrame]
    options: dict = field(default_factory=dict)
    peer_seconds: Callable[[pd.DataFrame, Path], float | None] = lambda rows, file: None
    source: str | None = None  # the kind of job, run on the usual input, that it works against


def survey(size: int) -> pd.DataFrame:
    age_years, bmi = boys(np.random.default_rng(SEED), "bmi", size)
    return pd.DataFrame({"sex": "male", "age_years": age_years, "bmi": bmi})


def infants(children: int) -> pd.DataFrame:
    return mixed(children, 12, seed=SEED)


def school(children: int) -> pd.DataFrame:
    return healthy(children, 10, seed=SEED)


def if_small(peer: Callable[[Path], float]) -> Callable[[pd.DataFrame, Path], float | None]:
    return lambda rows, file: peer(file) if len(rows) <= MAX_PEER_ROWS else None


WORKLOADS = [
    Workload(
        "default chart", "chart", (1, 10), lambda n: genes.frame(genes.samples(n, 100, seed=SEED)),
        {"group_by": "gene"}, lambda rows, _: charts.gamlss_seconds(100) * rows.gene.nunique(),
    ),
    Workload(
        "LMS", "chart", (500, 5_000), survey, {"method": "lms"},
        if_small(lambda file: float(run_r("lms.R", file, "bmi").split()[0])),
    ),
    Workload(
        "comparison", "comparison", (30, 200), infants, {"models": models.PAPER_MODELS},
        if_small(lambda file: 4 * models.nlme_seconds(file)),
    ),
    Workload("lme", "model", (30, 200), infants, {"model": "lme"}, if_small(models.nlme_seconds)),
    Workload("gp", "model", (30, 200), infants, {"model": "gp"}, if_small(models.nlme_seconds)),
    Workload(
        "predictions", "predictions", (1, 200), infants, {"ages_years": [1, 1.5]}, source="model"
    ),
    Workload("standard", "standard", (100, 300), school),
    Workload("cleaning", "cleaning", (1, 300), school),
    Workload("assessments", "assessments", (1, 300), school),
    Workload(
        "screenings", "screenings", (1, 300), school, source="standard",
        peer_seconds=lambda rows, _: standards.direct_search_seconds() * rows.id.nunique(),
    ),
    Workload(
        "norm", "norm", (600, 5_000), partial(simulate_scans, seed=SEED),
        {"outcome": "spine_bmd", "covariates": norms.COVARIATES},
    ),
    Workload(
        "z-scores", "z-scores", (1, 1_000), school,
        peer_seconds=lambda rows, _: rcpchgrowth_seconds_per_score() * len(rows),
    ),
]  # fmt: skip


def figures() -> Iterator[Figure]:
    for workload in (one for one in WORKLOADS if is_wanted(one.kind)):
        with tempfile.TemporaryDirectory() as folder, serving(1) as caller:
            small, usual = workload.sizes
            for size in (small, usual, 100 * usual):
                yield from Trial(workload, size, Path(folder), caller).figures()


class Trial:
    def __init__(self, workload: Workload, size: int, folder: Path, caller: Caller) -> None:
        self.workload, self.folder, self.caller = workload, folder, caller
        self.kind, self.rows = kind_named(workload.kind), workload.rows(size).round(3)
        self.file = folder / f"{size}.csv"
        self.rows.to_csv(self.file, index=False)
        self.sources = {"library": {}, "command": {}, "HTTP": {}}
        if role := workload.source:
            dataset = caller.upload(rows := workload.rows(workload.sizes[1]))["id"]
            job = caller.run(role, dataset=dataset)
            (saved := folder / "source.json").write_bytes(
                caller.request("GET", job.links["result"])
            )
            fitted = run_job(role, read_files([rows.to_csv(index=False).encode()]))
            self.sources = {
                "library": {role: fitted},
                "command": {role: str(saved)},
                "HTTP": {role: job.id},
            }

    def figures(self) -> Iterator[Figure]:
        repeats = 3 if len(self.rows) <= MAX_PEER_ROWS else 1
        method, peer = self.method_seconds(), self.workload.peer_seconds(self.rows, self.file)
        of_service = partial(largest_process_megabytes, self.caller.service)
        ways = {
            "library": (self.library, peak_megabytes),
            "command": (self.command, lambda work: work()),
            "HTTP job": (self.job, of_service),
        }
        if self.kind.immediate and len(self.rows) <= Limits().max_immediate_rows:
            body = {"data": self.rows.to_dict("records")} | self.options("HTTP")
            call = partial(
                self.caller.request, "POST", f"/v1/{self.kind.name}", json.dumps(body).encode()
            )
            ways["HTTP at once"] = (call, of_service)
        for name, (work, memory) in ways.items():
            peak, took = memory(work), seconds(work, repeats)
            note = f"{took:.3g} s, {peak:,.0f} MB" + (
                f", {peer / took:,.3g} times the peer" if peer else ""
            )
            what = f"{self.workload.name}, {len(self.rows):,} rows, {name}: % outside the method"
            yield Figure(
                what, max(0, 100 * (1 - method / took)), high=20 if method > 1 else None, note=note
            )

    def options(self, interface: str) -> dict:
        return self.workload.options | self.sources[interface]

    def method_seconds(self) -> float:
        def find(name: str):
            return (
                source_from_file(Path(name).read_bytes(), Limits())
                if "/" in name
                else find_builtin(name)
            )

        order, times = take_order(self.kind, self.options("command"), find), []
        for _ in range(3 if len(self.rows) <= MAX_PEER_ROWS else 1):
            task = order.task(self.kind, read_files([self.file.read_bytes()]), Limits())
            times.append(seconds(partial(run_whole, self.kind, task), 1))
        return min(times)

    def library(self) -> None:
        output = run_job(
            self.kind.name, read_files([self.file.read_bytes()]), **self.options("library")
        )
        for _ in codec.stream_json(output.result):
            pass

    def command(self) -> float:
        """Its peak resident MB."""
        words = [AUXO, "run", self.kind.name, self.file, "--out", self.folder / "out"]
        for name, value in self.options("command").items():
            words += [f"--{name}", value if isinstance(value, str) else json.dumps(value)]
        timed = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *words], capture_output=True, check=True
        )
        return int(timed.stderr.split()[-1]) / 1024

    def job(self) -> None:
        dataset = self.caller.send(self.file.read_bytes())
        self.caller.submit_to_result(self.kind.name, dataset=dataset, **self.options("HTTP"))
