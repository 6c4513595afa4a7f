"""The result of a screening."""

from dataclasses import dataclass
from typing import Annotated, Literal

import pyarrow as pa

from auxo.shared.cohort.cohort import Sex
from auxo.shared.core.names import published_as
from auxo.shared.core.results import Excluded, Result, rows_of
from auxo.shared.numerics.convergence import Convergence
from auxo.shared.standards.options import Test


@published_as("ScreenedMeasurement")
@dataclass(frozen=True)
class ScreenedMeasurement:
    """`residual` is (`value` - `fitted`) / `error`, against the curve of the child's coefficients.

    A `suspect` one was rejected by cleaning or is unconfirmed. It has no part in the coefficients
    or the curve, and `excluded` gives its reason.
    """

    row: int
    age_years: float
    corrected_age_years: float
    value: float
    z: float
    error: float
    fitted: float | None
    residual: float | None
    suspect: bool
    file: str | None = None
    line: int | None = None


@published_as("ScreenedCurvePoint")
@dataclass(frozen=True)
class ScreenedCurvePoint:
    """The most likely size at a corrected age, and where 95% of measurements there would fall."""

    age_years: float
    z: float
    z_lower: float
    z_upper: float
    value: float | None
    lower: float | None
    upper: float | None


@published_as("ScreenedChild")
@dataclass(frozen=True)
class ScreenedChild:
    """`coefficients` are standardised. `description` says what is unusual or left out.

    A child with no usable value has the `reason` of its youngest one.
    """

    id: str
    sex: Sex | None
    verdict: Literal["usual", "unusual", "remeasure"] | None
    p_value: float | None
    description: str | None
    reason: str | None
    message: str | None
    coefficients: list[float]
    measurements: list[ScreenedMeasurement]
    curve: list[ScreenedCurvePoint]


@published_as("ScreeningResult")
@dataclass(frozen=True, kw_only=True)
class ScreeningResult(Result):
    """A verdict on each child's whole growth pattern, in the order of their ids."""

    measure: str
    test: Test
    alpha: float
    children: Annotated[pa.Table, rows_of(ScreenedChild)]
    excluded: Excluded
    convergence: Convergence | None = None  # of the search for the children's coefficients
