"""What a `norm` job gives back."""

from dataclasses import dataclass, field

from auxo.shared.core.names import published_as
from auxo.shared.core.results import Excluded, Result
from auxo.shared.norms.norm import Norm
from auxo.shared.numerics.convergence import Convergence


@published_as("NormAccuracy")
@dataclass(frozen=True)
class NormAccuracy:
    """How closely a model fits. `cv_rmse` is for children who were left out of the fit."""

    rmse: float | None
    adjusted_r2: float | None
    cv_rmse: float
    sse: float
    parameters: float


@published_as("NormModel")
@dataclass(frozen=True)
class NormModel:
    """One model, as a regression per cell and after smoothing. All models have the same rows."""

    label: str
    strata: list[str]
    covariates: list[str]
    n: int
    children: int
    unsmoothed: NormAccuracy
    smoothed: NormAccuracy
    curved: list[str] = field(default_factory=list)  # the covariates whose smoothed effects bend


@published_as("VariableImportance")
@dataclass(frozen=True)
class VariableImportance:
    """Adjusted R² with this variable and those before it, and how much this one added."""

    variable: str
    adjusted_r2: float | None
    improvement: float | None


@published_as("NestedModelTest")
@dataclass(frozen=True)
class NestedModelTest:
    """The F test of whether the `full` model, unsmoothed, fits better than the `reduced` one."""

    full: str
    reduced: str
    f: float
    df_numerator: int
    df_denominator: int
    p_value: float


@published_as("NormCoefficient")
@dataclass(frozen=True)
class NormCoefficient:
    """The intercept or a slope, from the cell's regression and from the smoothed curve."""

    term: str
    raw: float | None
    smoothed: float


@published_as("NormCell")
@dataclass(frozen=True)
class NormCell:
    """One stratum and year of age. `filled` marks a cell that leant on its neighbours.

    `rmse` is of its own regression, and `unadjusted_rmse` of its mean. `sd` is of an average build.
    The p values are Shapiro-Wilk's, for residuals with the covariates and without.
    """

    stratum: dict[str, str]
    age_years: float
    n: int
    filled: bool
    rmse: float | None
    unadjusted_rmse: float | None
    smoothed_rmse: float | None
    sd: float
    unadjusted_sd: float
    mean_z: float | None
    normality_p: float | None
    unadjusted_normality_p: float | None
    coefficients: list[NormCoefficient]


@published_as("NormBuild", later=["lower", "upper"])
@dataclass(frozen=True)
class NormBuild:
    """The mean and SD expected for one build, and those for its age and stratum alone.

    `lower` and `upper` are the values that this build scores -2 and +2 at.
    """

    stratum: dict[str, str]
    age_years: float
    covariates: dict[str, float | str]
    expected: float | None
    sd: float | None
    unadjusted_expected: float | None
    unadjusted_sd: float | None
    flags: list[str]
    reason: str | None
    message: str | None
    lower: float | None = None
    upper: float | None = None

    @property
    def label(self) -> str:
        return ", ".join(
            f"{name} {value if isinstance(value, str) else format(value, '.4g')}"
            for name, value in self.covariates.items()
        )


@published_as("NormResult")
@dataclass(frozen=True)
class NormResult(Result):
    """A norm adjusted for covariates, and the evidence for it. `models` starts with its own."""

    outcome: str
    n: int
    children: int
    models: list[NormModel]
    importance: list[VariableImportance]
    tests: list[NestedModelTest]
    cells: list[NormCell]
    builds: list[NormBuild]
    excluded: Excluded
    fitted: Norm
    convergence: Convergence | None = None  # of the curves for the SD


def stratum_label(levels: dict[str, str]) -> str:
    """Such as `female, site 2`. A level as short as `2` or `yes` needs its column's name."""
    parts = [level if len(level) > 3 else f"{name} {level}" for name, level in levels.items()]
    return ", ".join(parts) or "all children"
