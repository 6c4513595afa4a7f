"""What a chart job gives back."""

from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from auxo.shared.charts.bayes.curves import BayesCurves
from auxo.shared.charts.chart_set import ChartSet
from auxo.shared.charts.lms.centile_curves import LmsCurves, LmsStatistics
from auxo.shared.charts.lmsz.candidates import Formula
from auxo.shared.charts.lmsz.deviance import VisitCorrelation
from auxo.shared.charts.lmsz.z_curves import LmszCurves
from auxo.shared.cohort.cohort import Sex
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.core.results import Excluded, ExcludedRow, Result
from auxo.shared.numerics.convergence import Convergence


@published_as("Specificity")
@dataclass(frozen=True)
class Specificity:
    """Of `runs` simulated healthy cohorts, the share in which each criterion chose the baseline."""

    runs: int
    bic: float
    aic: float
    bayes: float | None = None  # with that criterion only


@published_as("ChartCoefficient")
@dataclass(frozen=True)
class ChartCoefficient:
    """One term of the mean or the log SD of baseline z. Age is corrected, in years; male is 1."""

    parameter: Literal["mean", "log_sd"]
    term: str
    estimate: float
    standard_error: float


@published_as("ChartModel")
@dataclass(frozen=True)
class ChartModel:
    """What the curves depend on. `correlation` is null where rows were taken as independent.

    Under BIC and AIC this is the chosen candidate. The default's curves have no `coefficients`;
    their `df` is the effective one, and their `deviance` is that of the rows taken singly.
    """

    mean: Formula
    sd: Formula
    df: float
    deviance: float
    coefficients: list[ChartCoefficient]
    correlation: VisitCorrelation | None
    convergence: Convergence | None = None


@published_as("ChartCandidate")
@dataclass(slots=True)  # not frozen, which is four times slower to make: a job can have millions
class ChartCandidate:
    """One model of the mean and the SD. If it is out, it has a reason and no AIC or BIC."""

    mean: Formula
    sd: Formula
    df: float
    deviance: float | None
    aic: float | None
    bic: float | None
    reason: str | None
    message: str | None


@published_as("LmsSummary")
@dataclass(frozen=True)
class LmsSummary(LmsStatistics):
    """One sex's LMS fit: the power of age, the effective df of L, M and S, and the diagnostics."""

    sex: Sex


@published_as("Chart")
@dataclass(frozen=True)
class Chart:
    """One group and measure; or, with a `subgroup`, one class of the group before it.

    `summary` says in plain words how the group's growth differs at the ages measured.
    `differs_from_baseline` is null for an LMS chart of a measure that the baseline lacks.
    LMSz gives `model`, with `candidates` under BIC and AIC. The LMS method gives `lms`.
    `precision` is the widest 95% band of the median over the ages drawn, in the population's SD.
    `subgroups_differ` is null unless the group has two classes or more.
    """

    group: str | None
    measure: str
    n: int
    children: int
    min_age_years: float
    max_age_years: float
    excluded: list[ExcludedRow]
    notices: list[Notice]
    model: ChartModel | None = None
    candidates: list[ChartCandidate] = field(default_factory=list)
    specificity: Specificity | None = None
    lms: list[LmsSummary] = field(default_factory=list)
    subgroup: str | None = None
    differs_from_baseline: bool | None = None
    subgroups_differ: bool | None = None
    summary: str = ""
    precision: float | None = None


@published_as("SkippedChart")
@dataclass(frozen=True)
class SkippedChart:
    """A group and measure that has no chart. `excluded` lists all of its rows."""

    group: str | None
    measure: str
    reason: str
    message: str
    excluded: list[ExcludedRow]


@published_as("ChartResult")
@dataclass(frozen=True, kw_only=True)
class ChartResult(Result):
    """Growth charts by group and measure. `excluded` has the rows that belong to none of them.

    An LMS job also has `lmsz_comparison`: the same rows fitted by LMSz, to be drawn beside them.
    """

    method: Literal["lmsz", "lms"]
    charts: list[Chart]
    skipped: list[SkippedChart]
    excluded: Excluded
    fitted: ChartSet
    lmsz_comparison: list[LmszCurves] = field(default_factory=list)


@dataclass(frozen=True)
class ChartPiece:
    """What one part of a job gives.

    A tally is a chart's number, and in how many of its simulations BIC, AIC and the default found
    no difference.
    """

    charts: dict[int, Chart] = field(default_factory=dict)
    skipped: list[SkippedChart] = field(default_factory=list)
    lmsz: list[LmszCurves] = field(default_factory=list)
    lms: list[LmsCurves] = field(default_factory=list)
    points: list[pa.Table] = field(default_factory=list)
    bayes: list[BayesCurves] = field(default_factory=list)
    subgroups: dict[int, list[Chart]] = field(default_factory=dict)  # by their group's chart
    tallies: list[tuple[int, int, int, int]] = field(default_factory=list)
    lmsz_comparison: list[LmszCurves] = field(default_factory=list)
