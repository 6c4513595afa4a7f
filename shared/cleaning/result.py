"""The options and the result of a cleaning job, and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa

from auxo.shared.cleaning.judgement import Judgement, derived_values
from auxo.shared.cohort.cohort import (
    DAYS_PER_YEAR,
    Cohort,
    Measurements,
    Sex,
    labels_at,
    sex_labels,
)
from auxo.shared.cohort.listing import identities, with_kept
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.arrays import Floats
from auxo.shared.core.dictionaries import decoded, encoded, joined
from auxo.shared.core.names import published_as
from auxo.shared.core.options import About
from auxo.shared.core.results import Result, rows_of

_COUNTED_BY = ["measure", "sex", "status", "reason"]
_BLOCK_VALUES, _MOST_BLOCKS = 250_000, 16  # a block reads every row, so they must be few
_DIGITS = 4  # significant, in an expected or a suggested value


@dataclass(frozen=True, kw_only=True)
class CleaningOptions:
    group_by: Annotated[
        str | None,
        About(
            "The column that holds each row's group, such as a gene. Children are then judged "
            "against the course of their own group, as in a chart job."
        ),
    ] = None
    keep: Annotated[list[str], About("Columns to copy to each measurement.", high=100)] = field(
        default_factory=list
    )


@published_as("CleanedMeasurement")
@dataclass(frozen=True)
class CleanedMeasurement:
    """The judgement of one recorded measurement, whose `value` is never altered.

    `row` counts data rows from 1, and `file` and `line` say where to find it.

    `reason` is null for a kept value. Cleaning's own reasons are
    `duplicate`, `same_day`, `carried_forward`, `wrong_unit`, `decimal_point`, `swapped`,
    `implausible` and `unconfirmed`; any other is the reader's. `expected` is what the child's other
    kept values predict, and `suggested_value` is what was probably meant. Kept columns follow.
    """

    row: int
    id: str | None
    date: str | None
    source_id: str | None
    sex: Sex | None
    measure: str | None
    age_years: float | None
    value: float | None
    status: Literal["kept", "rejected", "unconfirmed"]
    reason: str | None
    message: str | None
    expected: float | None
    suggested_value: float | None
    file: str | None = None
    line: int | None = None


@published_as("CleaningCount")
@dataclass(frozen=True)
class CleaningCount:
    """How many measurements of one measure and sex have this status and reason."""

    measure: str | None
    sex: Sex | None
    status: Literal["kept", "rejected", "unconfirmed"]
    reason: str | None
    measurements: int


@published_as("CleaningResult")
@dataclass(frozen=True, kw_only=True)
class CleaningResult(Result):
    """One item of `measurements` for each that was recorded, in row order."""

    measurements: Annotated[pa.Table, rows_of(CleanedMeasurement)]
    counts: Annotated[pa.Table, rows_of(CleaningCount)]


def verdict_table(judgement: Judgement) -> pa.Table:
    """What cleaning says of each recorded value, beside its row."""
    entry = np.flatnonzero(~judgement.derived)
    columns = {
        "row": judgement.cohort.measurements.row[entry].astype(np.int32),
        "status": judgement.status.take(entry),
        **judgement.reasons.take(entry).columns(),
        "expected": _numbers(_rounded(judgement.expected[entry])),
        "suggested_value": _numbers(_rounded(judgement.suggested[entry])),
    }
    return encoded(pa.table(columns), len(judgement.cohort), sparse=["suggested_value"])


def listed_values(
    cohort: Cohort, verdicts: pa.Table, options: CleaningOptions
) -> tuple[pa.Table, pa.Table]:
    """`CleanedMeasurement`s and the table `cleaned`, from the verdicts in any order of rows.

    They are made a block at a time, as only a block's text is then ever held in full.
    """
    verdicts = verdicts.take(verdicts["row"].to_numpy().argsort(kind="stable")).drop_columns("row")
    entry = np.flatnonzero(~derived_values(cohort))
    size = max(_BLOCK_VALUES, len(entry) // _MOST_BLOCKS + 1)
    carried = [*filter(None, [options.group_by]), *options.keep]
    measurements, cleaned = [], []
    for start in range(0, len(entry), size):
        found = cohort.measurements.take(entry[start : start + size])
        own = verdicts.slice(start, size)
        listed = _measurement_table(cohort, found, own, options.keep)
        measurements.append(encoded(listed, len(cohort)))
        kept = found.take(np.asarray(own["reason"].is_null()))
        cleaned.append(encoded(_cleaned_table(cohort, kept, carried), len(cohort)))
    return joined(measurements), joined(cleaned)


def _measurement_table(
    cohort: Cohort, found: Measurements, verdicts: pa.Table, keep: Sequence[str]
) -> pa.Table:
    columns = {
        **identities(cohort, found.row),
        "sex": sex_labels(cohort.male[found.row]),
        "measure": labels_at(cohort.measure_names, found.measure),
        "age_years": _numbers(cohort.age_years[found.row]),
        "value": _numbers(found.value),
        **{name: verdicts[name] for name in verdicts.column_names},
        **cohort.origins(found.row),
    }
    return with_kept(columns, cohort, found.row, keep)


def _cleaned_table(cohort: Cohort, found: Measurements, keep: Sequence[str]) -> pa.Table:
    """The kept values in the long layout, with all that a later job would read beside them."""
    texts = {
        name: cohort.labels(name).take(found.row)
        for name in ("birth_date", "date", "source_id")
        if name in cohort.others.schema.names
    }
    if cohort.lying.any() or cohort.standing.any():
        place = cohort.lying + 2 * cohort.standing - 1
        texts["position"] = labels_at(("lying", "standing"), place[found.row])
    if cohort.oedema.any():
        texts["oedema"] = labels_at(("no", "yes"), cohort.oedema[found.row].astype(np.int64))
    numbers = _ages(cohort) | {f"{name}_cm": one.values for name, one in cohort.parents.items()}
    if not np.isnan(cohort.gestation_weeks).all():
        numbers["gestation_weeks"] = cohort.gestation_weeks
    units = tuple(Measure.named(name).unit for name in cohort.measure_names)
    columns = {
        "id": cohort.ids.take(found.row),
        "sex": sex_labels(cohort.male[found.row]),
        **texts,
        **{name: _numbers(values[found.row]) for name, values in numbers.items()},
        "measure": labels_at(cohort.measure_names, found.measure),
        "value": pa.array(found.value),
        "unit": labels_at(units, found.measure),
    }
    others = [name for name in keep if name in cohort.others.schema.names and name not in texts]
    return with_kept(columns, cohort, found.row, others)


def _ages(cohort: Cohort) -> dict[str, Floats]:
    """None beside full dates. Whole years are given in days, or they would seem to be cut short."""
    dates = [name for name in ("birth_date", "date") if name in cohort.others.schema.names]
    if len(dates) == 2 and not any(cohort.others[name].null_count for name in dates):
        return {}
    if (cohort.age_years % 1 > 0).any():
        return {"age_years": cohort.age_years}
    return {"age_days": cohort.age_years * DAYS_PER_YEAR}


def count_table(measurements: pa.Table) -> pa.Table:
    """`CleaningCount`s."""
    labels = measurements.select(_COUNTED_BY).unify_dictionaries()
    counts = labels.group_by(_COUNTED_BY, use_threads=False).aggregate([([], "count_all")])
    ordered = decoded(counts).sort_by([(name, "ascending") for name in _COUNTED_BY])
    return ordered.rename_columns({"count_all": "measurements"})


def _numbers(values: Floats) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))


def _rounded(values: Floats) -> Floats:
    scale: Floats = 10 ** (_DIGITS - np.ceil(np.log10(values)))
    return np.round(values * scale) / scale
