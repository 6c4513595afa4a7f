"""What a caller asks of a chart job."""

from dataclasses import dataclass
from typing import Annotated, Literal

from auxo.shared.core.options import About, Name, Seed, SourceName


@dataclass(frozen=True, kw_only=True)
class ChartOptions:
    method: Annotated[
        Literal["lmsz", "lms"],
        About("LMSz adjusts a baseline; LMS needs none, but a large sample."),
    ] = "lmsz"
    baseline: Annotated[
        SourceName, About("The table that LMSz adjusts: built in, or uploaded.", role="reference")
    ] = "uk-who"
    measures: Annotated[
        list[Name] | None, About("What to chart. By default, every measure in the data.", 1, 20)
    ] = None
    group_by: Annotated[
        str | None, About("A column, such as the gene, whose every value gets its own charts.")
    ] = None
    subgroup_by: Annotated[
        str | None,
        About("A second column, such as a variant class. One row of a child can give its class."),
    ] = None
    criterion: Annotated[
        Literal["bayes", "bic", "aic"],
        About("Average over smooth curves; or choose one of the paper's models, by BIC or AIC."),
    ] = "bayes"
    clean: Annotated[
        bool | None,
        About(
            "Leave out recording errors, judging each child against its own group. It is true by "
            "default, but for LMSz by BIC or AIC, which has the paper's rule for outliers."
        ),
    ] = None
    splines: Annotated[bool, About("With BIC or AIC, also try a mean that curves.")] = False
    repeated_measures: Annotated[
        Literal["adjust", "independent"],
        About("Whether to allow for one child's visits being alike, which needs an `id` column."),
    ] = "adjust"
    joins: Annotated[
        Literal["bridge", "keep"], About("Whether to smooth away steps in the baseline.")
    ] = "bridge"
    outlier_z: Annotated[
        float, About("With BIC or AIC, drop rows this many SDs from their group's mean.", 2, 1_000)
    ] = 3.5
    specificity_runs: Annotated[
        int,
        About(
            "Simulate this many healthy cohorts per chart, and count the false findings.", 0, 10**6
        ),
    ] = 0
    seed: Seed = 0

    def __post_init__(self) -> None:
        if self.clean is None:
            object.__setattr__(self, "clean", self.method == "lms" or self.criterion == "bayes")

    @property
    def is_bayes(self) -> bool:
        return self.method == "lmsz" and self.criterion == "bayes"

    @property
    def penalty(self) -> Literal["bic", "aic"]:
        """What chooses among the paper's candidates, wherever they are fitted."""
        return "bic" if self.criterion == "bayes" else self.criterion
