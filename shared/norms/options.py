"""What a caller asks of a norm."""

from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias

from auxo.shared.core.names import published_as
from auxo.shared.core.options import About, Name, Seed, invalid_option

Strata: TypeAlias = Annotated[
    tuple[Name, ...],
    About("Columns that split the cohort: each stratum gets its own curves.", high=5),
]
Covariates: TypeAlias = Annotated[
    tuple[Name, ...], About("Columns to adjust for, such as `weight_kg`.", high=12)
]


@published_as("NormTerms")
@dataclass(frozen=True)
class Terms:
    """A model by its column names: one regression per stratum and year of age."""

    strata: Strata = ("sex",)
    covariates: Covariates = ()

    @property
    def label(self) -> str:
        """Such as `age × sex + weight_kg`."""
        return " + ".join([" × ".join(["age", *self.strata]), *self.covariates])

    def within(self, other: "Terms") -> bool:
        """Whether `other` can give every fit that this model can."""
        splits = set(other.strata)
        return set(self.strata) <= splits and set(self.covariates) <= {*splits, *other.covariates}


@dataclass(frozen=True, kw_only=True)
class NormOptions:
    outcome: Annotated[str, About("The numeric column to build a norm for.", 1, 200)]
    strata: Strata = Terms.strata
    covariates: Covariates = ()
    categorical: Annotated[
        tuple[Name, ...],
        About(
            "Covariates whose numbers are only codes, such as a Tanner stage from 1 to 5.", high=100
        ),
    ] = ()
    compare: Annotated[
        tuple[Terms, ...],
        About(
            "Other models, each with `strata` and `covariates`, to set beside this one.", high=12
        ),
    ] = ()
    smoothing: Annotated[
        float,
        About("λ of the smoothing splines, on age in years. More gives straighter curves.", 0, 1e6),
    ] = 1.0
    curved: Annotated[
        bool,
        About(
            "Let a covariate's effect curve where cross-validation supports it. "
            "The paper's effects are straight."
        ),
    ] = True
    skewed: Annotated[
        bool,
        About(
            "Let scores allow for skewness, long tails and an SD that follows build, where the "
            "data show them. The paper's distributions are Normal, with one SD for all builds."
        ),
    ] = True
    centre: Annotated[
        bool,
        About("Take intercepts at each stratum's mean covariates. The paper takes them at zero."),
    ] = True
    outlier_z: Annotated[
        float,
        About(
            "Leave out rows with a value this many robust SDs from the median for its age.", 3, 1e12
        ),
    ] = 10.0
    builds: Annotated[
        list[dict[str, Any]],
        About(
            "Rows of sex, age, strata and covariates to show the expected distribution for.",
            high=60,
        ),
    ] = field(default_factory=list)
    seed: Seed = 0

    def __post_init__(self) -> None:
        for place, model in enumerate(self.models):
            names = [self.outcome, *model.strata, *model.covariates]
            for name in (name for name in names if names.count(name) > 1):
                message = f"`{name}` is named twice among a model's outcome, strata and covariates."
                raise invalid_option(message, "compare" if place else "covariates")
        for name in self.categorical:
            if not any(name in (*model.strata, *model.covariates) for model in self.models):
                raise invalid_option(f"`{name}` is not a covariate.", "categorical")

    @property
    def models(self) -> list[Terms]:
        """The requested model, then those to set beside it."""
        return [Terms(self.strata, self.covariates), *self.compare]
