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


def is_wanted(kind: str) -> bool:
    """Whether `KINDS`, if it is set, names this kind of job."""
    return kind in os.environ.get("KINDS", kind).split(",")


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def turn_about(
    peer_seconds: Callable[[], float], own_seconds: Callable[[], float]
) -> list[tuple[float, float]]:
    """Three runs' times, of the peer and then of Auxo, from the least to the most in Auxo's favour.

    Taking turns exposes both to the same drift of the machine. The first is the one to publish.
    """
    runs = [(peer_seconds(), own_seconds()) for _ in range(3)]
    return sorted(runs, key=lambda run: run[0] / run[1])


def times_faster(
    what: str, peer_seconds: Callable[[], float], own_seconds: Callable[[], float], target: float
) -> Figure:
    """The lowest of three runs' ratios."""
    ratio, note = _least_favourable(turn_about(peer_seconds, own_seconds), power=1)
    return Figure(what, ratio, low=target, note=note)


def times_as_long(
    what: str, peer_seconds: Callable[[], float], own_seconds: Callable[[], float], target: float
) -> Figure:
    """The highest of three runs' ratios."""
    ratio, note = _least_favourable(turn_about(peer_seconds, own_seconds), power=-1)
    return Figure(what, ratio, high=target, note=note)


def _least_favourable(runs: list[tuple[float, float]], power: int) -> tuple[float, str]:
    ratios, (peer, own) = [(peer / own) ** power for peer, own in runs], runs[0]
    return ratios[0], f"{own:.3g} s against {peer:.3g} s; {', '.join(f'{r:.3g}' for r in ratios)}"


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
