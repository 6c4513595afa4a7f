"""What a caller asks of a norm."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Terms:
    """A model by its column names: one regression per stratum and year of age."""

    strata: tuple[str, ...] = ("sex",)
    covariates: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """Such as `age × sex + weight_kg`."""
        return " + ".join([" × ".join(["age", *self.strata]), *self.covariates])

    def within(self, other: "Terms") -> bool:
        """Whether `other` can give every fit that this model can."""
        splits = set(other.strata)
        return set(self.strata) <= splits and set(self.covariates) <= {*splits, *other.covariates}


@dataclass(frozen=True)
class NormSettings:
    """The options of a `norm` job."""

    outcome: str
    strata: tuple[str, ...] = ("sex",)
    covariates: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    compare: tuple[Terms, ...] = ()
    smoothing: float = 1.0
    centre: bool = True
    outlier_z: float = 10.0
    builds: list[dict[str, Any]] = field(default_factory=list)
    seed: int = 0

    @property
    def models(self) -> list[Terms]:
        """The requested model, then those to set beside it."""
        return [Terms(self.strata, self.covariates), *self.compare]
