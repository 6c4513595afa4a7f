"""Each child's assessment in a few plain sentences."""

from functools import cache

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.measures import Measure
from auxo.shared.core.arrays import Ints
from auxo.shared.core.notices import Reasons
from auxo.shared.core.wording import in_a_list
from auxo.shared.standards.findings import Finding
from auxo.shared.standards.set_aside import NO_VERDICT, REMEASURE, UNUSUAL
from auxo.shared.standards.tracked_values import TrackedValues
from auxo.shared.tracking import BMI, TRACKED

OPENINGS = {UNUSUAL: "Growth needs a closer look.", REMEASURE: "A measurement needs repeating."}
_MOST_FINDINGS = 6  # in one summary


def summaries(
    verdict: Ints, findings: list[list[Finding]], gaps: Reasons, values: TrackedValues, owner: Ints
) -> pa.Array:
    """`owner` is each series' place among the children, and `gaps` says why one has no verdict."""
    bit = 1 << values.points.measure[values.latest]
    recent = values.recent[values.latest]
    on_chart = recent & np.isfinite(values.z[values.latest])
    measured, judged, followed = (
        np.bincount(owner, bit * where, len(verdict)).astype(int).tolist()
        for where in (recent, on_chart, on_chart & (values.series.sizes > 1))
    )
    texts = []
    for at, (kind, found) in enumerate(zip(verdict.tolist(), findings, strict=True)):
        if kind == NO_VERDICT:
            opening = f"Growth could not be judged. {gaps.known[gaps.index[at]].message}"
        else:
            opening = OPENINGS.get(kind) or _usual(measured[at], judged[at], followed[at])
        texts.append(" ".join([opening, *(one.message for one in found[:_MOST_FINDINGS])]))
    return pa.array(texts, pa.string())


@cache
def _usual(measured: int, judged: int, followed: int) -> str:
    """Each argument has a bit for each measure in `TRACKED`."""
    if followed:
        text = f"Growth is usual, judged on {_listed(judged)}."
    else:
        text = f"Size is usual for age, judged on {_listed(judged)}."
        text += " Another visit will show growth."
    if uncharted := measured & ~judged & ~(1 << BMI):
        text += f" The child's chart does not cover the latest {_listed(uncharted)}."
    return text


def _listed(bits: int) -> str:
    return in_a_list([Measure.named(n).wording for at, n in enumerate(TRACKED) if bits >> at & 1])
