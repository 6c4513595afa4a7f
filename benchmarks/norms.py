"""MS² norms: z-scores of children held out of the fit, and speed beside statsmodels formulas."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

from auxo.shared.cohort.read import read_frame
from auxo.shared.jobs.runner import run_job
from benchmarks.measure import REAL, Figure, peak_megabytes, seconds, times_faster
from tests.norms.simulate import tails

COVARIATES = ["weight_kg", "fat_percent", "height_cm"]
MODEL_D = {"strata": ["sex", "race"], "covariates": COVARIATES}
OTHER_MODELS = [
    {"strata": ["sex", "race"], "covariates": []},
    {"strata": ["sex", "race"], "covariates": ["weight_kg", "height_cm"]},
    {"strata": ["sex"], "covariates": ["weight_kg", "fat_percent"]},
]
WHOLE_ANALYSIS = {"outcome": "spine_bmd", **MODEL_D, "compare": OTHER_MODELS}
_DRAWS = 20


@cache
def nhanes() -> pd.DataFrame:
    return pd.read_csv(REAL / "data/nhanes_dxa.csv")


def figures() -> Iterator[Figure]:
    yield from _on_all_rows()
    yield from _held_out("half", len(nhanes()) // 2, sd_range=(0.95, 1.05))
    yield from _held_out("600", 600, sd_range=(None, 1.1))
    yield from _extremes()
    yield from _tail_shares()
    yield from _speed()


def statsmodels_seconds() -> float:
    """The importance table and the four unsmoothed models, as a formula for each cell."""
    return seconds(lambda: statsmodels_analysis(nhanes()), repeats=1)


def statsmodels_analysis(scans: pd.DataFrame) -> list[str]:
    """The order of importance. A model that comes up twice is fitted once."""

    @cache
    def mean_square(names: frozenset[str]) -> float:
        strata = [name for name in MODEL_D["strata"] if name in names]
        formula = " + ".join(["spine_bmd ~ 1", *sorted(names.difference(strata))])
        cells = scans.groupby([np.floor(scans.age_years), *strata])
        fits = [smf.ols(formula, cell).fit() for _, cell in cells]
        return sum(fit.ssr for fit in fits) / sum(fit.df_resid for fit in fits)

    for model in [{"strata": [], "covariates": []}, MODEL_D, *OTHER_MODELS]:
        mean_square(frozenset(model["strata"] + model["covariates"]))
    order, left = [], {*MODEL_D["strata"], *COVARIATES}
    while left:
        order.append(min(left, key=lambda name: mean_square(frozenset([*order, name]))))
        left.remove(order[-1])
    return order


def _fit(scans: pd.DataFrame, **options):
    return run_job("norm", read_frame(scans), **{"outcome": "spine_bmd"} | MODEL_D | options)


def _score(norm, scans: pd.DataFrame) -> pd.DataFrame:
    return run_job("z-scores", read_frame(scans), reference=norm).result.scores.to_pandas()


def _on_all_rows() -> Iterator[Figure]:
    scans = nhanes()
    norm = _fit(scans)
    yield Figure("F, model D against A", norm.result.tests[0].f, 18.25, 18.35)
    worst = max(abs(cell.mean_z) for cell in norm.result.cells)
    yield Figure("Largest mean z of a cell", worst, high=0.3)
    birthday = scans.age_years.round().clip(9, 20)
    before, after = (_score(norm, scans.assign(age_years=birthday + d / 365.25)) for d in (-1, 1))
    yield Figure("Largest change in z over a birthday", (after.z - before.z).abs().max(), high=0.01)


def _held_out(name: str, size: int, sd_range: tuple[float | None, float]) -> Iterator[Figure]:
    mean = pd.DataFrame([_one_draw(size, seed) for seed in range(_DRAWS)]).mean()
    what = f"Fitted on {name}, scored on the rest:"
    yield Figure(f"{what} mean z", mean.z, -0.05, 0.05, note=f"{mean.unscored:.2%} unscored")
    yield Figure(f"{what} SD of z", mean.sd, *sd_range)
    yield Figure(f"{what} largest correlation", mean[COVARIATES].abs().max(), high=0.05)
    for rival in ("smoothed A", "unsmoothed D"):
        ours, theirs = mean[f"beside {rival}"], mean[rival]
        note = f"{ours:.4f} against {theirs:.4f}, on the rows that both predict"
        yield Figure(f"{what} RMSE over {rival}'s", ours / theirs, high=1, note=note)


def _extremes() -> Iterator[Figure]:
    """The lowest and highest 5% for their age, with curved effects and with straight ones."""
    draws = {True: [], False: []}
    for seed in range(_DRAWS):
        shuffled = nhanes().sample(frac=1, random_state=seed, ignore_index=True)
        fitted_on, rest = shuffled[::2], shuffled[1::2].reset_index()
        groups = [*tails(rest, "weight_kg"), *tails(rest, "height_cm")]
        for curved, found in draws.items():
            scores = _score(_fit(fitted_on, curved=curved), rest)
            found.append(
                [*(scores.z[g].mean() for g in groups), _rms(scores.value - scores.expected)]
            )
    (*curved, rmse), (*straight, straight_rmse) = (np.mean(each, axis=0) for each in draws.values())
    for place, name in enumerate(("lightest", "heaviest", "shortest", "tallest")):
        within = sum(abs(draw[place]) <= 0.2 for draw in draws[True])
        note = f"straight: {straight[place]:.2f}; {within} of {_DRAWS} single draws are within 0.2"
        yield Figure(f"Fitted on half: mean z of the {name} 5%", curved[place], -0.2, 0.2, note)
    yield Figure("Fitted on half: RMSE over the straight form's", rmse / straight_rmse, high=1)


def _tail_shares() -> Iterator[Figure]:
    """Bone density is a little skewed given build, and weight and fat are very skewed given age."""
    for outcome, covariates in (("spine_bmd", COVARIATES), ("weight_kg", []), ("fat_percent", [])):
        draws = {True: [], False: []}
        for seed in range(_DRAWS // 2):
            shuffled = nhanes().sample(frac=1, random_state=seed, ignore_index=True)
            for skewed, found in draws.items():
                norm = _fit(shuffled[::2], outcome=outcome, covariates=covariates, skewed=skewed)
                z = _score(norm, shuffled[1::2]).z.dropna()
                found.append([100 * np.mean(z < -2), 100 * np.mean(z > 2)])
        shaped, normal = (np.mean(each, axis=0) for each in draws.values())
        for side, share, if_normal in zip(("under -2", "over 2"), shaped, normal, strict=True):
            what = f"Fitted on half: % of {outcome} scored {side}"
            yield Figure(what, share, 1.8, 2.8, note=f"2.3 is right; as Normal {if_normal:.2f}")


def _one_draw(size: int, seed: int) -> dict[str, float]:
    shuffled = nhanes().sample(frac=1, random_state=seed, ignore_index=True)
    fitted_on, rest = shuffled[:size], shuffled[size:].reset_index()
    scores = _score(_fit(fitted_on), rest)
    plain = _score(_fit(fitted_on, covariates=[]), rest)
    errors, unsmoothed = scores.value - scores.expected, _unsmoothed_errors(fitted_on, rest)
    return {
        "z": scores.z.mean(),
        "sd": scores.z.std(),
        "unscored": scores.z.isna().mean(),
        **rest[COVARIATES].corrwith(scores.z),
        "smoothed A": _rms(plain.value - plain.expected),
        "beside smoothed A": _rms(errors),
        "unsmoothed D": _rms(unsmoothed),
        "beside unsmoothed D": _rms(errors[unsmoothed.index]),
    }


def _unsmoothed_errors(fitted_on: pd.DataFrame, rest: pd.DataFrame) -> pd.Series:
    """Least squares in each cell, which is only asked about cells that have enough rows."""

    def cells(scans: pd.DataFrame) -> dict:
        return dict(iter(scans.groupby([np.floor(scans.age_years), *MODEL_D["strata"]])))

    known, errors = cells(fitted_on), []
    for key, cell in cells(rest).items():
        if len(known.get(key, ())) >= 3 * (1 + len(COVARIATES)):
            given, asked = (rows[COVARIATES].assign(one=1) for rows in (known[key], cell))
            errors.append(cell.spine_bmd - asked @ np.linalg.lstsq(given, known[key].spine_bmd)[0])
    return pd.concat(errors)


def _rms(errors: pd.Series) -> float:
    return float(np.sqrt((errors**2).mean()))


def _speed() -> Iterator[Figure]:
    def analysis(copies: int):
        scans = pd.concat([nhanes()] * copies).sample(frac=1, random_state=0)
        cohort = read_frame(scans.assign(id=np.arange(len(scans))))
        return lambda: run_job("norm", cohort, **WHOLE_ANALYSIS)

    once, tenfold, hundredfold = analysis(1), analysis(10), analysis(100)
    what = "Whole analysis of NHANES, times statsmodels"
    yield times_faster(what, statsmodels_seconds, lambda: seconds(once, 9), 20)
    ours = seconds(once, 9)
    large = seconds(hundredfold, 3)
    yield Figure("Time for 100 times the rows", large / ours, high=130, note=f"{large:.1f} s")
    memory = peak_megabytes(hundredfold)
    ratio = memory / peak_megabytes(tenfold)
    yield Figure("Memory from 10 to 100 times the rows", ratio, high=13, note=f"{memory:.0f} MB")
