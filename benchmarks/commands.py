"""`auxo run` on a small file, with its report, against importing the libraries that it needs."""

import compileall
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import ROOT, Figure, seconds, times_as_long
from tests.servers import AUXO

# Each kind's file in examples/, and its options. A model comes before the predictions from it.
_RUNS = {
    "z-scores": "cohort.csv",
    "cleaning": "cohort.csv",
    "assessments": "cohort.csv",
    "screenings": "cohort.csv",
    "chart": "cohort.csv --group-by gene",
    "standard": "healthy.csv",
    "model": "healthy.csv",
    "predictions": "cohort.csv --model auxo-out/model/result.json --ages-years 18",
    "comparison": "healthy.csv",
    "norm": "bone.csv --outcome spine_bmd --covariates weight_kg",
}
_IMPORT = """import contextlib, importlib, sys
for name in sys.argv[1:]:
    with contextlib.suppress(ImportError): importlib.import_module(name)"""


def figures() -> Iterator[Figure]:
    for package in ("service", "shared"):  # as an installation does, and as the libraries are
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        for kind, arguments in _RUNS.items():
            yield command(kind, *arguments.split(), folder=Path(folder))


def command(kind: str, file: str, *options: str, folder: Path) -> Figure:
    """The libraries are those outside Auxo that the command is seen to import."""
    run = partial(subprocess.run, capture_output=True, check=True, text=True, cwd=folder)
    words = [AUXO, "run", kind, ROOT / "examples" / file, *options]
    lines = run([sys.executable, "-X", "importtime", *words]).stderr.splitlines()
    names = [line.split("|")[-1].strip() for line in lines if line.startswith("import time")]
    libraries = [name for name in names[1:] if not name.startswith("auxo")]
    importing, running = (
        partial(seconds, partial(run, one), 3)
        for one in ([sys.executable, "-c", _IMPORT, *libraries], words)
    )
    what = f"`auxo run {kind}` on {file}, times importing its libraries"
    return times_as_long(what, importing, running, 1.3)
