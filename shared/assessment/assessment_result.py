"""What a caller asks of an assessment, and what it gives back."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal

import pyarrow as pa

from auxo.shared.cohort.cohort import Sex
from auxo.shared.core.names import published_as
from auxo.shared.core.options import About, SourceName, invalid_option
from auxo.shared.core.results import Excluded, Result, rows_of
from auxo.shared.references.group_options import GroupOptions
from auxo.shared.standards.findings import Finding
from auxo.shared.standards.options import Alpha, Clean


def _iso_date(text: str) -> None:
    try:
        written = date.fromisoformat(text).isoformat()
    except ValueError:
        written = None
    if written != text:
        raise invalid_option("Give a date as year, month and day, such as 2025-01-31.")


@dataclass(frozen=True, kw_only=True)
class AssessmentOptions(GroupOptions):
    reference: Annotated[
        SourceName,
        About("A built-in or named reference, or the id of a chart job.", role="reference"),
    ] = "uk-who"
    reference_by: Annotated[
        str | None,
        About(
            "The column that names each child's reference. An empty cell takes `reference`, an "
            "unknown name gives that child no verdict, and a table ignores the child's group."
        ),
    ] = None
    alpha: Alpha = 0.05
    since: Annotated[
        str | None,
        About("List only children measured on this date or later, as 2025-01-31.", check=_iso_date),
    ] = None
    keep: Annotated[
        list[str], About("Columns to copy to each child and measurement.", high=100)
    ] = field(default_factory=list)
    clean: Clean = True


@published_as("LatestMeasurement")
@dataclass(frozen=True)
class LatestMeasurement:
    """The latest value of one measure that is believed.

    `band` is its place among the nine centiles, in words. `velocity` is per year, since the visit
    at `velocity_from_years`. `change_z` is its z-score given the child's earlier values.
    """

    row: int
    date: str | None
    source_id: str | None
    age_years: float
    value: float
    z: float | None
    centile: float | None
    band: str | None
    velocity: float | None
    velocity_from_years: float | None
    change_z: float | None


@published_as("HeightEstimate")
@dataclass(frozen=True)
class HeightEstimate:
    """A height in cm with its 95% interval; or nulls, with a `reason`."""

    value: float | None
    lower: float | None
    upper: float | None
    reason: str | None
    message: str | None


@published_as("AssessedChild", later=["subgroup"])
@dataclass(frozen=True)
class AssessedChild:
    """`age_years` and `date` are those of the latest visit. Kept columns follow.

    `latest` has an entry for each measure in the data, which is null if this child has none.
    """

    id: str
    sex: Sex | None
    age_years: float | None
    date: str | None
    reference: str
    group: str | None
    verdict: Literal["usual", "unusual", "remeasure"] | None
    p_value: float | None
    reason: str | None
    message: str | None
    summary: str
    findings: list[Finding]
    latest: dict[str, LatestMeasurement | None]
    target_height: HeightEstimate
    adult_height: HeightEstimate
    subgroup: str | None = None


@published_as("AssessmentResult")
@dataclass(frozen=True, kw_only=True)
class AssessmentResult(Result):
    """A verdict on each child's growth, the most urgent first.

    `adults` counts the people last seen past 20 years, and `not_seen_since` those with no visit on
    or after `since`. Neither are among the `children`.
    """

    alpha: float
    since: str | None
    adults: int
    not_seen_since: int
    children: Annotated[pa.Table, rows_of(AssessedChild)]
    excluded: Excluded
