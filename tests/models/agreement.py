"""Our fits beside those of nlme, face and fcr, for the tests and the benchmarks."""

from functools import cache

import numpy as np
import pandas as pd

from auxo.shared.cohort.read import read_files
from auxo.shared.jobs.runner import run_job

COHORTS = ("content", "smocc", "berkeley")
SCENARIOS = ["forward", "backward", "in_range", "new_individual"]
LME_FORMS = ("lme", "lme_random_effects_only")
VARIANCE_PARAMETERS = (
    "intercept_sd",
    "slope_sd",
    "intercept_slope_correlation",
    "residual_sd",
    "rho",
)
_BERKELEY_KNOTS = [12, 36, 72, 120, 144, 168, 192]


@cache
def real_cohort(real, name):
    return read_files([(real / "data" / f"{name}.csv").read_bytes()])


@cache
def holdout(real, name):
    lme = {"type": "lme", "knots_months": _BERKELEY_KNOTS if name == "berkeley" else None}
    paper = lme | {"name": LME_FORMS[1], "residual_correlation_in_prediction": False}
    cohort = real_cohort(real, f"{name}_splits")
    return run_job("comparison", cohort, models=[lme, paper, "fpca", "fcr"], splits=SCENARIOS)


def largest_difference_cm(real, name, model):
    ours = holdout(real, name).tables["predictions"].to_pandas().query("model == @model")
    peer = pd.read_csv(real / "expected" / f"{name}_holdout.csv")
    both = peer.merge(ours, on=["scenario", "row"], how="outer", validate="one_to_one")
    return float(np.max(np.abs(both["predicted"] - both[model]).to_numpy()))


def error_ratio(real, name, model):
    """The geometric mean, over the scenarios, of our median MSE over the peer's."""
    peer = pd.read_csv(real / "expected/holdout_median_mse.csv", index_col=["cohort", "scenario"])
    ours = {
        row.scenario: row.median
        for row in holdout(real, name).result.summary
        if (row.model, row.metric) == (model, "mse")
    }
    ratios = [ours[scenario] / peer.loc[(name, scenario), model] for scenario in SCENARIOS]
    return float(np.exp(np.mean(np.log(ratios))))


def parameter_gaps(ours, peer):
    """The largest gap in a fixed effect, in SEs, and in a variance parameter, as a share."""

    def listed(values):
        return np.array(list(values.values()) if isinstance(values, dict) else values)

    apart = listed(ours["fixed_effects"]) - listed(peer["fixed_effects"])
    fixed = np.max(np.abs(apart) / listed(peer["fixed_effect_se"]))
    return float(fixed), max(abs(ours[name] / peer[name] - 1) for name in VARIANCE_PARAMETERS)
