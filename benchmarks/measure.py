"""Timing, peers and the figures that benchmarks report."""

import os
import shutil
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
REAL = ROOT.parent / "shared"


@dataclass(frozen=True)
class Figure:
    """One measured value, and the range that its target allows."""

    what: str
    value: float
    low: float | None = None
    high: float | None = None
    note: str = ""

    @property
    def met(self) -> bool:
        return (self.low is None or self.value >= self.low) and (
            self.high is None or self.value <= self.high
        )


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def peak_megabytes(work: Callable[[], object]) -> float:
    """The most that Python and NumPy held at once during `work`."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def run_r(script: str, *arguments: object) -> str:
    """What the script in `benchmarks/peers/` prints."""
    rscript = shutil.which("Rscript") or ROOT / ".tools/r/bin/Rscript"
    command = [rscript, ROOT / "benchmarks/peers" / script, *map(str, arguments)]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.run(
        command, env=one_thread, check=True, capture_output=True, text=True
    ).stdout
