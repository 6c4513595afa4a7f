"""Simulated disorders, registries drawn from them, and how far a chart lies from the truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator
from scipy.special import inv_boxcox, ndtr
from scipy.stats import skewnorm

from auxo.shared.cohort.cohort import SEXES
from auxo.shared.cohort.measures import Measure
from auxo.shared.cohort.options import ReadOptions
from auxo.shared.cohort.read import read_frame
from auxo.shared.jobs.runner import run_job
from auxo.shared.references.baseline import Baseline
from tests.charts.simulate import COLUMNS

PROBE_YEARS = np.linspace(0.2, 4, 21) ** 2
_TABLE_YEARS = np.linspace(0, 17**0.5, 120) ** 2
_COURSE_YEARS = np.array([0, 0.5, 1, 2, 5, 10, 13, 18])
_HEAD = "head_circumference"


@dataclass(frozen=True)
class Disorder:
    """A true chart: for each sex that has it, ages and L, M and S (4, ages)."""

    measure: str
    tables: dict[int, np.ndarray]
    slant: float = 0.0  # of a skew-normal distribution, which then stands in for the Normal

    def value(self, male, age_years, z):
        """NaN before the table starts."""
        found = np.full(len(age_years), np.nan)
        if self.slant:
            shape, levels = skewnorm(self.slant), np.linspace(-5, 5, 101)
            z = np.interp(z, levels, (shape.ppf(ndtr(levels)) - shape.median()) / shape.std())
        for sex, (ages, *lms) in self.tables.items():
            at = (male == sex) & (age_years >= ages[0])
            power, median, cv = (np.interp(age_years[at] ** 0.5, ages**0.5, one) for one in lms)
            found[at] = median * inv_boxcox(cv * z[at], power)
        return found


def moved(measure, course, sd=1.0, boys=None, ratio=False, on="uk-who", bridge=True):
    """A reference moved by `course` at 0, ½, 1, 2, 5, 10, 13 and 18 years: in z, or as a ratio.

    `sd` is one number, or those at birth and at 17.
    """
    reference, tables = Baseline(on, bridge).reference, {}
    for male, sex in enumerate(SEXES):
        ages = _TABLE_YEARS[reference.curve(measure, sex).start <= _TABLE_YEARS]
        lms = reference.lms(measure, male, ages)
        own = np.broadcast_to(boys if male and boys else course, _COURSE_YEARS.shape)
        move = PchipInterpolator(_COURSE_YEARS**0.5, own)(ages**0.5)
        cv = lms.cv * np.interp(ages**0.5, [0, 17**0.5], np.ones(2) * sd)
        if ratio:
            tables[male] = np.array([ages, 0.3 * lms.power, lms.median * move, cv])
        else:
            cv = cv / (1 + lms.power * lms.cv * move)
            tables[male] = np.array([ages, lms.power, lms.value(move), cv])
    return Disorder(measure, tables)


def simulated():
    """Invented courses of the kinds that real disorders have. The prior was chosen on these."""
    return {
        "short from infancy": moved(
            "height", [-0.6, -1.9, -2.2, -2.3, -2.2, -2.2, -2.9, -2.1], 1.1
        ),
        "short from birth": moved(
            "height", [-3.1, -3.6, -3.6, -3.6, -3.5, -3.3, -3.2, -3.8], (1.4, 1.1)
        ),
        "early puberty": moved(
            "height", [-1.1, -1.8, -1.9, -1.8, -1.6, -1.2, -1.1, -1.8], 1.05, on="cdc"
        ),
        "tall": moved("height", [0.9, 1.3, 1.6, 1.8, 2.1, 2.3, 2.4, 2.2], 1.15, bridge=False),
        "growth that stops": moved("height", [0.5, 0.6, 0.2, -0.8, -3.2, -5.5, -6.8, -8], (1, 1.7)),
        "tall boys": moved("height", 0.05, 1.1, [-0.4, -0.3, -0.1, 0.1, 0.6, 0.9, 0.9, 1]),
        "slightly short": moved("height", -0.7),
        "slow growth": moved(
            "height", [-0.2, -0.5, -0.8, -1.2, -1.8, -2.4, -2.8, -2.9], bridge=False
        ),
        "head that falls behind": moved(
            _HEAD, [-0.2, -0.7, -1.2, -1.8, -2.3, -2.6, -2.7, -2.7], 1.2
        ),
        "large head": moved(_HEAD, [1.5, 2.8, 3.4, 3.8, 4, 4, 4, 4], 1.2, bridge=False),
        "very small head": moved(_HEAD, [-3.5, -5, -6, -6.5, -6.5, -6.2, -6, -6], 1.5),
        "small head, worse in boys": moved(
            _HEAD,
            [-0.3, -0.6, -0.8, -1, -1, -1, -1, -1],
            1.2,
            [-0.8, -1.8, -2.4, -2.8, -3, -3, -3, -3],
        ),
        "very light": moved("weight", [-2.2, -3.5, -3.9, -4, -3.8, -3.4, -3.3, -3.2], 1.3),
        "light in infancy": moved(
            "weight", [-0.6, -1.4, -1.3, -1, -0.7, -0.3, -0.1, 0.1], 1.2, bridge=False
        ),
        "heavy at birth": moved("weight", [1.8, 1.5, 1.5, 1.5, 1.4, 1.1, 0.9, 0.7]),
        "obese": moved("bmi", [1, 1.08, 1.15, 1.25, 1.4, 1.55, 1.55, 1.55], (1.1, 1.5), ratio=True),
        "lean": moved("bmi", [-1, -1.5, -1.8, -2, -2, -2, -2, -2], 1.1),
        "very heavy": moved("weight", [1, 1.15, 1.25, 1.4, 1.7, 1.9, 1.8, 1.7], 1.25, ratio=True),
    }


def at_random(count, seed=0):
    """Disorders with random courses, which nothing was chosen on."""
    generator, found = np.random.default_rng(seed), {}
    for number in range(count):
        measure = ("height", "weight", "bmi", _HEAD)[number % 4]
        birth, later = generator.normal(0, 1) - 0.4, generator.normal(-1, 2.3)
        opened = 1 - np.exp(-_COURSE_YEARS / generator.choice([0.4, 1, 2, 5]))
        course = birth + (later - birth) * opened + generator.normal(0, 0.18, 8).cumsum()
        sd, ratio = np.exp(generator.normal(0.12, 0.13, 2)), measure in ("weight", "bmi")
        course = np.exp(0.13 * course) if ratio else course
        found[f"random {number}"] = moved(measure, course, sd, ratio=ratio, bridge=number % 3 > 0)
    return found


def from_tables(table):
    """From rows of disorder, measure, sex, age_years, L, M and S."""
    return {
        name: Disorder(
            rows["measure"].iloc[0],
            {
                SEXES.index(sex): own[["age_years", "L", "M", "S"]].to_numpy().T
                for sex, own in rows.groupby("sex")
            },
        )
        for name, rows in table.groupby("disorder")
    }


def visits(children, generator):
    """Each row's child, age and z: a last visit, up to two earlier ones, and often a birth."""
    last = 0.5 + generator.gamma(2, 4, children)
    last = np.where(last > 16.9, generator.uniform(12, 16.9, children), last)
    earlier = generator.uniform(0.1, last[:, None], (children, 2))
    ages = np.column_stack([np.zeros(children), earlier, last])
    made = np.arange(2) < generator.integers(0, 3, (children, 1))
    made = np.column_stack([generator.random(children) < 0.6, made, np.ones(children, bool)])
    apart = np.abs(ages[:, None] ** 0.5 - ages[:, :, None] ** 0.5)
    within = np.where(np.eye(4), 1, 0.45 + 0.5 * np.exp(-apart / 1.2))
    z = np.matvec(np.linalg.cholesky(within), generator.standard_normal(ages.shape))
    return np.nonzero(made)[0], ages[made], z[made]


def registry(disorder, children, genes=1, seed=0):
    """A table of `genes` simulated genes, each with that many children."""
    generator = np.random.default_rng([seed, children])
    child, ages, z = visits(children * genes, generator)
    male = generator.choice(list(disorder.tables), children * genes)[child]
    return _table(disorder, child // children, child, male, ages, z)


def _table(disorder, gene, child, male, ages, z):
    columns = {
        "gene": np.char.mod("SIM%04d", gene),
        "id": np.char.mod("simulated-%d", child),
        "sex": np.array(SEXES)[male],
        "age_years": ages,
        COLUMNS[disorder.measure]: disorder.value(male, ages, z),
    }
    return pd.DataFrame(columns).dropna()


def read(table):
    return read_frame(table, ReadOptions(check_units=False))


def fit(table, **options):
    return run_job("chart", read(table), group_by="gene", **options).result


def score(fitted, table):
    cohort = read(table)
    return fitted.score(cohort, cohort.labels("gene"))


@dataclass(frozen=True)
class Trial:
    """Charts of many genes with one disorder, judged on children who lie on its true centiles."""

    error: float  # the root mean square of score less truth, averaged over the genes
    covered: float  # the share of the true medians that lie within their 95% bands
    outside: float  # the share of new patients who lie beyond ±2 SD
    differs: float  # the share of the charts that differ from the baseline

    @classmethod
    def of(cls, disorder, table, **options):
        result = fit(table, **options)
        genes = np.arange(len(result.fitted.names))
        grid = np.meshgrid(genes, list(disorder.tables), PROBE_YEARS, [-2.0, 0, 2], indexing="ij")
        gene, male, ages, z = (axis.ravel() for axis in grid)
        probes = _table(disorder, gene, np.arange(len(z)), male, ages, z)
        scores, gene, z = score(result.fitted, probes), gene[probes.index], z[probes.index]
        squares = np.nan_to_num(scores.z - z, nan=3) ** 2
        error = np.sqrt(np.bincount(gene, squares) / np.bincount(gene)).mean()
        scored = (z == 0) & np.isfinite(scores.z)
        inside = (scores.extras["z_lower"] <= 0) & (scores.extras["z_upper"] >= 0)
        new = score(result.fitted, registry(disorder, 60, len(genes), seed=99)).z
        outside = (np.abs(new[np.isfinite(new)]) > 2).mean()
        differs = np.mean([chart.differs_from_baseline for chart in result.charts])
        return cls(error, inside[scored].mean(), outside, differs)


def spoilt(table, measure, share, generator):
    """With wrong units, decimal points, digits, copied values and other children's values."""
    value = table[COLUMNS[measure]].to_numpy()
    sign = generator.choice([-1, 1], len(value))
    unit = 2.2046 if measure in ("weight", "bmi") else 2.54
    repeated = (table["id"] == table["id"].shift()).to_numpy()
    wrong = [
        value * unit**sign,
        value * 10.0**sign,
        np.abs(value + 10 * sign),
        np.where(repeated, np.roll(value, 1), value * 10),
        generator.permutation(value),
    ]
    planted = np.choose(generator.integers(len(wrong), size=len(value)), wrong)
    spoil = generator.random(len(value)) < share
    return table.assign(**{COLUMNS[measure]: np.where(spoil, planted, value)})


def faults(fitted):
    """The charts with a centile that is missing or impossible, crosses another, or falls."""
    found, levels = [], np.arange(-9, 10) / 3
    for chart in fitted.curves:
        low, high = Measure.named(chart.measure).possible
        for sex in chart.sexes:
            curve = fitted.baseline.reference.curve(chart.measure, sex)
            ages = np.union1d(curve.grid(), np.linspace(curve.start, curve.end, 333))
            value = fitted.centiles(
                chart.measure, sex, levels, ages, chart.group, chart.subgroup
            ).value
            stands = (ages[:-1] < 2) & (ages[1:] >= 2) & (chart.measure == "height")
            checks = {
                "missing or impossible": ~((low < value) & (value < high)),
                "crossing": np.diff(value, axis=0) <= 0,
                "falling": (np.diff(value) < -1e-9)[:, ~stands]
                & (chart.measure in ("height", _HEAD)),
            }
            found += [
                (chart.group, chart.measure, name) for name, bad in checks.items() if bad.any()
            ]
    return found


def log_densities(fitted, table, measure):
    """Of each row's value on its gene's chart; NaN where it has no score."""
    column = COLUMNS[measure]
    own = table[["gene", "id", "sex", "age_years", *{"gestation_weeks"} & set(table), column]]
    z, nudged = (score(fitted, own.assign(**{column: own[column] * by})).z for by in (1, 1 + 1e-5))
    slope = (nudged - z) / (own[column].to_numpy() * 1e-5)
    return np.log(slope) - (z * z + np.log(2 * np.pi)) / 2
