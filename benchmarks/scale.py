"""Every kind of job at the most rows that the default limits allow, beside a tenth of them.

`KINDS=model,norm` runs only those kinds.
"""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from auxo.service.client import ServiceError
from auxo.shared.reports.tables import to_csv
from benchmarks.caller import Caller, megabytes, peak_during, serving
from benchmarks.measure import Figure, is_wanted

ROWS, VISITS = 5_000_000, 10
# Simulated medians, as a + b * age ** c, and their coefficients of variation.
_CURVES = {
    "height_cm": (62, 16.5, 0.66, 0.042),
    "weight_kg": (9.5, 1.35, 1.25, 0.12),
    "head_circumference_cm": (42, 5.5, 0.33, 0.028),
    "spine_bmd": (0.45, 0.012, 1.3, 0.1),
}


def visits(rows: int, measures: Sequence[str] = tuple(_CURVES)[:3]) -> pd.DataFrame:
    """Simulated children of 2 to 16 years, each of whom keeps near its own centile."""
    rng, (child, visit) = np.random.default_rng(rows), np.divmod(np.arange(rows), VISITS)
    age_years = 2 + 1.4 * (visit + rng.uniform(0.1, 0.9, rows))
    frame = pd.DataFrame({"id": "c" + pd.Series(child).astype("str")})
    frame["sex"], frame["age_years"] = np.where(child % 2, "F", "M"), age_years.round(3)
    for name in measures:
        a, b, c, spread = _CURVES[name]
        level, slope = rng.normal(size=(2, child[-1] + 1))[:, child]
        z = 0.95 * level + 0.04 * slope * (age_years - 9) + 0.1 * rng.normal(size=rows)
        frame[name] = ((a + b * age_years**c) * np.exp(spread * z)).round(1 if a > 1 else 3)
    return frame


def registry(genes: int, children: int = 20) -> pd.DataFrame:
    """One simulated height for each child of each gene."""
    frame = visits(genes * children, ["height_cm"])
    row = pd.Series(frame.index)
    return frame.assign(id="c" + row.astype("str"), gene="G" + (row // children).astype("str"))


def as_csv(frame: pd.DataFrame) -> bytes:
    return to_csv(pa.Table.from_pandas(frame, preserve_index=False)).replace(b'"', b"")


def figures() -> Iterator[Figure]:
    measures = ["height_cm", "weight_kg", "spine_bmd"]
    with serving() as caller:
        datasets = [caller.send(as_csv(visits(rows, measures))) for rows in (ROWS // 10, ROWS)]
        for what, kind, options in _jobs(caller):
            if is_wanted(kind):
                yield _growth(caller, what, kind, [options | {"dataset": id} for id in datasets])


def _jobs(caller: Caller) -> list[tuple[str, str, dict[str, object]]]:
    small = caller.send(as_csv(visits(3_000)))
    model, standard = (caller.run(kind, dataset=small).id for kind in ("model", "standard"))
    heights = {"measures": ["height"]}
    return [
        ("z-scores", "z-scores", {}),
        ("charts of height, weight and BMI", "chart", {}),
        ("an LMSz chart", "chart", heights | {"criterion": "bic"}),
        ("an LMS chart", "chart", heights | {"method": "lms"}),
        *((f"a model, {name}", "model", {"model": name}) for name in ("lme", "fpca", "fcr", "gp")),
        ("a comparison", "comparison", {"models": ["lme", "fpca"], "scenarios": ["forward"]}),
        ("predictions", "predictions", {"model": model, "ages_years": [16]}),
        ("a standard", "standard", {}),
        ("screenings", "screenings", {"standard": standard}),
        ("a norm", "norm", {"outcome": "spine_bmd", "covariates": ["weight_kg"]}),
        ("cleaning", "cleaning", {}),
        ("assessments", "assessments", {}),
    ]


def _growth(caller: Caller, what: str, kind: str, bodies: list[dict[str, object]]) -> Figure:
    what, took, worker = f"5 million rows over 500,000: {what}", [], caller.service.child("worker")

    def run_both() -> None:
        for body in bodies:
            began_at = time.perf_counter()
            job = caller.run(kind, **body)
            took.append(time.perf_counter() - began_at)
            caller.delete(job.links["self"])

    try:
        peak = peak_during(run_both, lambda: max(megabytes(worker.children(recursive=True))))
    except ServiceError as error:
        return Figure(what, float("inf"), high=13, note=f"failed: {error.code}")
    note = f"{took[1]:.1f} against {took[0]:.1f} s; the largest process {peak:,.0f} MB"
    return Figure(what, took[1] / took[0], high=13, note=note)
