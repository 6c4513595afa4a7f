"""What a reader of an LMS chart should be told about it."""

from collections.abc import Iterator

import numpy as np

from auxo.shared.charts.lms_diagnostics import LmsDiagnostics
from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice
from auxo.shared.references.lms import LMS

USE_LMSZ = "Use `method: lmsz`, which borrows its shape from a baseline."
_AMPLE_ROWS = 1_000
_GROSS_Z, _GROSS_LOG_Z = 5, 7  # L bends to take in a gross error, which then shows only at L = 0
_MISFIT_P = 0.001


def sample_notices(lms: LMS, value: Floats) -> Iterator[Notice]:
    if len(value) < _AMPLE_ROWS:
        message = f"With {len(value)} measurements the outer LMS centiles are uncertain."
        yield Notice("small_for_lms", f"{message} {USE_LMSZ}")
    log_z = np.log(value / lms.median) / lms.cv
    if gross := ((np.abs(lms.z(value)) > _GROSS_Z) | (np.abs(log_z) > _GROSS_LOG_Z)).sum():
        message = f"Measurements far outside the centiles, which were kept in the fit: {gross}."
        yield Notice("outliers_kept", f"{message} They bend the curves: check them for errors.")


def curve_notices(sparse_years: Floats, diagnostics: LmsDiagnostics) -> Iterator[Notice]:
    if len(sparse_years):
        first, last = (f"{age:.1f}" for age in sparse_years[[0, -1]])
        ages = f"Near {first}" if first == last else f"At some ages from {first} to {last}"
        yield Notice(
            "ages_sparse",
            f"{ages} years there are few children or none. "
            "Even the median is poorly known there, and scores are marked.",
        )
    tests = diagnostics.q_statistics
    if failed := [t.moment for t in tests if t.p_value is not None and t.p_value < _MISFIT_P]:
        message = f"At some ages the z-scores are not standard Normal in: {', '.join(failed)}."
        yield Notice("lms_misfit", f"{message} See the worm plot and Q statistics.")
