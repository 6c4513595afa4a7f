"""The default chart on simulated and real cohorts: its error beside BIC's, and its calibration."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from auxo.shared.cohort.cohort import SEXES
from auxo.shared.references.baseline import Baseline
from benchmarks.charts import CORRELATIONS
from benchmarks.measure import REAL, Figure
from tests.charts import disorders, simulate
from tests.charts.disorders import Disorder, Trial, fit, registry
from tests.charts.simulate import COLUMNS, Truth

SIZES = (15, 40, 150)
_SEED = 2027  # of draws that the prior was not chosen on


def figures() -> Iterator[Figure]:
    unseen = disorders.at_random(16, _SEED)
    ratios = _errors(unseen, 10) / _errors(unseen, 10, criterion="bic")
    yield Figure("16 random disorders: error over BIC's", _geometric_mean(ratios), high=0.6)
    yield from (*_healthy(), *_sound(), _skewed(unseen))
    if (REAL / "data").is_dir():
        ten = disorders.from_tables(pd.read_csv(REAL / "simulated/disorder_truths.csv"))
        yield from (*_accuracy(ten), *_calibration(ten), *_true_values_kept(ten))
        yield from (*_held_out(), _monthly_moves())


def _geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))


def _errors(
    truths: dict[str, Disorder], genes: int, spoil: float = 0, **options: object
) -> np.ndarray:
    """(disorders, sizes)."""
    errors = np.empty((len(truths), len(SIZES)))
    for number, disorder in enumerate(truths.values()):
        for place, children in enumerate(SIZES):
            table = registry(disorder, children, genes, _SEED + number)
            table = disorders.spoilt(table, disorder.measure, spoil, np.random.default_rng(number))
            errors[number, place] = Trial.of(disorder, table, **options).error
    return errors


def _accuracy(ten: dict[str, Disorder]) -> Iterator[Figure]:
    ours, papers = _errors(ten, 30), _errors(ten, 30, criterion="bic")
    by_size = ", ".join(f"{_geometric_mean(column):.2f}" for column in (ours / papers).T)
    note = f"{_geometric_mean(ours):.3f} SD; at 15, 40 and 150 children {by_size}"
    yield Figure(
        "Ten disorders: error over BIC's", _geometric_mean(ours / papers), None, 0.45, note
    )
    worst = max(map(_geometric_mean, ours / papers))
    yield Figure("The worst of the ten", worst, high=1)
    uncleaned, spoilt = _errors(ten, 30, clean=False), _errors(ten, 30, spoil=0.05)
    yield Figure("Error over that without cleaning", _geometric_mean(ours / uncleaned), 0.97, 1.03)
    yield Figure(
        "Error with 5% of values spoilt, over that with none",
        _geometric_mean(spoilt / ours),
        high=1.1,
    )


def _calibration(ten: dict[str, Disorder]) -> Iterator[Figure]:
    for children in (5, 15, 40):
        trials = [
            Trial.of(disorder, registry(disorder, children, 60, _SEED + number))
            for number, disorder in enumerate(ten.values())
        ]
        for what, shares, low, high in (
            ("new patients outside ±2 SD", [trial.outside for trial in trials], 3, 7),
            ("true medians in their bands", [trial.covered for trial in trials], 90, 98),
        ):
            note = f"by disorder, {min(shares):.1%} to {max(shares):.1%}"
            yield Figure(
                f"{children} children: % of {what}", 100 * np.mean(shares), low, high, note
            )


def _healthy() -> Iterator[Figure]:
    healthy = disorders.moved("height", 0.0)
    tracking = [correlation for name, correlation in CORRELATIONS.items() if name != "none"]
    for children, visits in ((60, 6), (30, 12), (8, 2)):
        cohorts = (simulate.samples(100, children, visits, correlation=one) for one in tracking)
        trials = [Trial.of(healthy, simulate.frame(cohort)) for cohort in cohorts]
        what = f"{children} healthy children by {visits} visits, the worst of four correlations"
        yield Figure(f"{what}: % not differing", 100 - 100 * max(t.differs for t in trials), 92)
        yield Figure(f"{what}: error", max(trial.error for trial in trials), high=0.25)
    charts = fit(simulate.frame(simulate.samples(200, 60, 6, Truth(slope=0.12)))).charts
    found = [chart.differs_from_baseline and "age" in chart.model.mean for chart in charts]
    yield Figure("60 children by 6 visits, 0.12 SD a year: % found", 100 * np.mean(found), 95)


def _sound() -> Iterator[Figure]:
    truths, faulty, charts = disorders.simulated() | disorders.at_random(7, _SEED), set(), 0
    for number, disorder in enumerate(truths.values()):
        for children in (3, 5, 15, 40):
            fitted = fit(registry(disorder, children, 11, number)).fitted
            charts += len(fitted.curves)
            faulty |= {(number, children, fault[0]) for fault in disorders.faults(fitted)}
    what = "Simulated genes with a falling, crossing, missing or impossible centile"
    yield Figure(what, len(faulty), high=0, note=f"of {charts:,}, from -3 to +3 SD at every age")


def _skewed(truths: dict[str, Disorder]) -> Figure:
    """Half have a skew-normal's skewness of +0.67, and half of -0.67."""
    errors = [
        [Trial.of(one, registry(one, 400, 2, _SEED + at)).error for one in (skewed, disorder)]
        for at, disorder in enumerate(truths.values())
        for skewed in [replace(disorder, slant=3 if at % 8 < 4 else -3)]
    ]
    ours, unskewed = map(_geometric_mean, np.transpose(errors))
    what = "16 random disorders with a skew of their own, 400 children: error"
    return Figure(what, ours, high=0.25, note=f"{unskewed:.2f} with no skew")


def _true_values_kept(ten: dict[str, Disorder]) -> Iterator[Figure]:
    """Real children's own z-scores, carried onto each disorder's table."""
    rows, shares = pd.read_csv(REAL / "data/berkeley.csv").query("age_years <= 18"), {}
    reference = Baseline("uk-who", True).reference
    for name, disorder in ten.items():
        if (column := COLUMNS[disorder.measure]) in rows:
            own = rows[["id", "sex", "age_years", column]].dropna().assign(gene=name)
            male, ages = (own["sex"] == "male").to_numpy(), own["age_years"].to_numpy()
            z = reference.lms(disorder.measure, 1.0 * male, ages).z(own[column].to_numpy())
            own[column] = disorder.value(male, ages, z).round(1)
            (chart,) = fit(own.dropna()).charts
            rejected = [row for row in chart.excluded if row.reason != "duplicate"]
            shares[name] = 100 * len(rejected) / (chart.n + len(rejected))
    worst = max(shares, key=shares.get)
    yield Figure(
        "Berkeley's z-scores on a disorder: % rejected, at most", shares[worst], None, 1, worst
    )


def _held_out() -> Iterator[Figure]:
    rows = pd.read_csv(REAL / "data/syndromes.csv")
    rows["gestation_weeks"] += rows.pop("gestation_days").fillna(0) / 7
    fold = rows["id"].factorize()[0] % 10
    splits = [(rows[fold != number], rows[fold == number]) for number in range(10)]
    yield _gain("Two real disorders, ten folds", splits, ["height", "weight", "head_circumference"])
    for name, measures in (("terneuzen", ["height", "weight"]), ("content", ["height", "weight"])):
        rows = pd.read_csv(REAL / f"data/{name}.csv")
        if "age_days" in rows:
            rows["age_years"] = rows.pop("age_days") / 365.25
        for children in (15, 40):
            generator, ids = np.random.default_rng(children), rows["id"].unique()
            drawn = (rows["id"].isin(generator.choice(ids, children, False)) for _ in range(20))
            splits = [(rows[own], rows[~own]) for own in drawn]
            for measure in measures:
                yield _gain(f"{children} children of {name}.csv, {measure}", splits, [measure])


def _gain(what: str, splits: list[tuple[pd.DataFrame, ...]], measures: list[str]) -> Figure:
    """Over the left-out rows that both criteria score."""
    fitting, left_out = (
        pd.concat(
            part.assign(gene=f"{at} " + part.get("gene", "")) for at, part in enumerate(parts)
        )
        for parts in zip(*splits, strict=True)
    )
    fits = [fit(fitting, measures=measures, criterion=one).fitted for one in ("bayes", "bic")]
    gains = []
    for measure in measures:
        rows = left_out.dropna(subset=COLUMNS[measure])
        gains.append(np.subtract(*(disorders.log_densities(one, rows, measure) for one in fits)))
    return Figure(f"{what}: held-out log density less BIC's", np.nanmean(np.concatenate(gains)), 0)


def _monthly_moves() -> Figure:
    tables = [pd.read_csv(REAL / f"cases/charts/registry_{month}.csv") for month in ("jan", "feb")]
    ours, papers = (
        _largest_move(*(fit(table, criterion=criterion).fitted for table in tables))
        for criterion in ("bayes", "bic")
    )
    what = "A registry with one person fewer a gene: largest move of a median, over BIC's"
    return Figure(what, ours / papers, high=0.5, note=f"{ours:.2f} SD against {papers:.2f}")


def _largest_move(before, after) -> float:
    moves = []
    for chart in after.curves:
        for sex in set(chart.sexes) & set(before.by_sex(chart.group, chart.measure)):
            new = after.centiles(chart.measure, sex, np.zeros(1), None, chart.group)
            old = before.centiles(chart.measure, sex, np.zeros(1), new.age_years, chart.group)
            lms = after.baseline.reference.lms(chart.measure, SEXES.index(sex), new.age_years)
            moves.append(np.nanmax(np.abs(lms.z(new.value) - lms.z(old.value))))
    return max(moves)
