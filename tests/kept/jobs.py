"""Simulated inputs for every kind of job, and each job's whole output as plain values."""

import json
from functools import cache
from pathlib import Path

from auxo.shared.cohort.read import read_files
from auxo.shared.core import codec
from auxo.shared.jobs.runner import run_job

EXAMPLES = Path(__file__).parents[2] / "examples"
KEPT = Path(__file__).with_name("results.json.xz")
BODY = ["weight_kg", "fat_percent", "height_cm"]
MODELS = ("lme", "fpca", "fcr", "gp")
GENES = {"group_by": "gene", "criterion": "bic"}
AGES = {"ages_years": [6, 12]}

# Each job's kind, input and options. A value that starts with @ is an earlier job.
JOBS = {
    "bic": ("chart", "cohort", GENES),
    "aic": ("chart", "cohort", GENES | {"criterion": "aic", "splines": True, "joins": "keep"}),
    "independent": (
        "chart",
        "cohort",
        GENES | {"repeated_measures": "independent", "specificity_runs": 10, "baseline": "cdc"},
    ),
    "default": ("chart", "cohort", {"group_by": "gene"}),
    "assessments": ("assessments", "healthy", {}),
    "repeats": ("chart", "healthy", {"criterion": "bic", "splines": True, "measures": ["height"]}),
    "lms": ("chart", "healthy", {"method": "lms", "measures": ["height", "weight"]}),
    **{name: ("model", "healthy", {"model": name}) for name in MODELS},
    "by sex": ("model", "healthy", {"model": {"type": "fcr", "covariates": ["sex"]}}),
    "weight model": ("model", "healthy", {"measure": "weight"}),
    "comparison": ("comparison", "healthy", {"scenarios": ["forward", "new_individual"]}),
    "standard": ("standard", "healthy", {}),
    "weight standard": ("standard", "healthy", {"measure": "weight", "components": 3}),
    "norm": (
        "norm",
        "bone",
        {"outcome": "spine_bmd", "covariates": BODY, "compare": [{"covariates": BODY[:1]}]},
    ),
    **{
        f"z {name}": ("z-scores", "cohort", {"reference": name})
        for name in ("uk-who", "who", "cdc")
    },
    "z bic": ("z-scores", "cohort", {"reference": "@bic", "group_by": "gene"}),
    "z lms": ("z-scores", "cohort", {"reference": "@lms"}),
    "z norm": ("z-scores", "bone", {"reference": "@norm"}),
    **{f"{name} ahead": ("predictions", "cohort", {"model": f"@{name}"} | AGES) for name in MODELS},
    "calibrated": ("screenings", "healthy", {"standard": "@standard"}),
    "fdr": ("screenings", "healthy", {"standard": "@standard", "test": "fdr"}),
}

# What has since become a default, turned off.
AS_RELEASED = {
    "chart": {"clean": False},
    "model": {"clean": False},
    "predictions": {"clean": False, "withhold_unusual": False},
    "norm": {"curved": False, "skewed": False},
    "standard": {"clean": False},
    "screenings": {"clean": False},
}


@cache
def run(name, copies=1, as_released=False):
    """The job's output, with every row of its input given `copies` times."""
    kind, file, options = JOBS[name]
    options = options | AS_RELEASED.get(kind, {}) if as_released else options
    header, _, rows = (EXAMPLES / f"{file}.csv").read_bytes().partition(b"\n")
    earlier = {
        key: run(text[1:], 1, as_released)
        for key, text in options.items()
        if str(text).startswith("@")
    }
    return run_job(kind, read_files([header + b"\n" + rows * copies]), **options | earlier)


def plain(output):
    return json.loads(codec.to_json(vars(output.result) | {"tables": output.tables}))
