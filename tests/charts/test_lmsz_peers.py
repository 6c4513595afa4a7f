"""LMSz beside gamlss, and beside the likelihood written out in full.

`lmsz_gamlss.csv` is what benchmarks/peers/lmsz.R wrote, with gamlss 5.5, for the simulated
z-scores in `lmsz_simulated_rows.csv`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.stats import multivariate_normal

from auxo.shared.charts.baseline_scores import BaselineScores
from auxo.shared.charts.lmsz import candidates as terms
from auxo.shared.charts.lmsz import deviance as correlation
from auxo.shared.charts.lmsz import procedure
from auxo.shared.charts.lmsz.deviance import RepeatedVisits
from auxo.shared.charts.lmsz.maximum_likelihood import fit_candidates
from auxo.shared.charts.options import ChartOptions
from auxo.shared.cohort.read import read_files
from auxo.shared.jobs.runner import run_job
from tests.charts import simulate

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def stored():
    rows = pd.read_csv(HERE / "lmsz_simulated_rows.csv")
    columns = (rows.chart, rows.index, rows.sex * 1.0, rows.age, rows.z)
    samples = BaselineScores(*map(np.array, columns))
    peer = pd.read_csv(HERE / "lmsz_gamlss.csv", dtype={"mean": str, "sd": str})
    return samples, fit_candidates(samples, ChartOptions(splines=True)), peer


def test_straight_candidates_match_gamlss(stored):
    _, ours, peer = stored
    assert ours.df[:, :30] == pytest.approx(peer.df.to_numpy().reshape(3, 45)[:, :30])
    expected = peer.deviance.to_numpy().reshape(3, 45)[:, :30]
    assert ours.deviance[:, :30] == pytest.approx(expected, abs=0.005)


def test_splines_match_gamlss(stored):
    _, ours, peer = stored
    free_sd = (peer.chart == 2) & peer["mean"].str.contains("pb") & (peer.sd != "0")
    at = peer.index[free_sd] % 45
    assert ours.df[2, at] == pytest.approx(peer.df[free_sd].to_numpy(), abs=0.3)
    assert ours.deviance[2, at] == pytest.approx(peer.deviance[free_sd].to_numpy(), abs=0.6)
    assert terms.CANDIDATES[ours.best("bic")[1][2]][0] == "s(age)"


def test_coefficients_and_standard_errors_match_gamlss(stored):
    samples, ours, peer = stored
    model = list(procedure.chosen_models(samples, ours, "aic"))[1]
    assert (model.mean, model.sd) == ("sex", "age")
    row = peer[(peer.chart == 1) & (peer["mean"] == model.mean) & (peer.sd == model.sd)].iloc[0]
    estimates, errors = (np.array(row[c].split(), float) for c in peer.columns[-2:])
    assert [c.estimate for c in model.coefficients] == pytest.approx(estimates, abs=1e-3)
    assert [c.standard_error for c in model.coefficients] == pytest.approx(errors, rel=0.01)


def test_syndromes_match_gamlss(real):
    cohort = read_files([(real / "data/syndromes.csv").read_bytes()])
    options = {"group_by": "gene", "joins": "keep", "repeated_measures": "independent"}
    result = run_job("chart", cohort, criterion="bic", **options).result
    charts = {(chart.group, chart.measure): chart for chart in result.charts}
    peer = pd.read_csv(real / "expected/lmsz_candidates.csv", dtype={"mean": str, "sd": str})
    for key, rows in peer.groupby(["gene", "measure"]):
        chart, best = charts[key], rows.loc[rows.bic.idxmin()]
        assert (chart.n, chart.model.mean, chart.model.sd) == (best.n, best["mean"], best.sd)
        for name in ("deviance", "aic", "bic"):
            found = [getattr(candidate, name) for candidate in chart.candidates]
            assert found == pytest.approx(rows[name].tolist(), abs=0.005)
    reasons = [row.reason for row in charts["KDM6B", "height"].excluded]
    assert sorted(reasons) == ["age_not_covered", "age_not_covered", "outlier"]


@pytest.fixture(scope="module")
def ragged():
    """Children with up to four visits, two of them on one day."""
    samples = simulate.samples(1, 20, 4, simulate.Truth(-1, 0.1, 0.5, 1.3))
    samples = samples.take(np.random.default_rng(0).random(80) < 0.7)
    samples.age_years[1] = samples.age_years[0]
    return samples


def dense_correlation(samples, parameters):
    lasting, fading, years = correlation.correlation_parts(parameters)
    gaps = np.abs(samples.age_years[:, None] - samples.age_years)
    within = (samples.child[:, None] == samples.child) * (lasting + fading * np.exp(-gaps / years))
    np.fill_diagonal(within, 1)
    return within


def dense_deviance(point, samples):
    mean, sd = terms.mean_and_sd(point[3:], terms.design_and_z(samples, splines=False)[:-1])
    covariance = dense_correlation(samples, point[:3]) * np.outer(sd, sd)
    return -2 * multivariate_normal(mean, covariance).logpdf(samples.z)


def test_the_filter_gives_the_dense_deviance_and_its_gradient(ragged):
    point, first = np.random.default_rng(1).normal(0, 0.4, 10), np.zeros(1, np.int64)
    found = RepeatedVisits.of(ragged)(point[None], first, first)
    assert found.value[0] == pytest.approx(dense_deviance(point, ragged))
    gradient = approx_fprime(point, dense_deviance, 1e-7, ragged)
    assert found.gradient[0] == pytest.approx(gradient, rel=1e-3, abs=1e-3)


def test_a_mean_and_its_correlation_maximise_the_dense_likelihood(ragged):
    fits, fullest = fit_candidates(ragged, ChartOptions()), terms.CANDIDATES.index(("age*sex", "1"))
    log_sd = fits.coefficients[0, fullest, :3]

    def penalised(x):
        return (
            dense_deviance(np.r_[x[:3], log_sd, x[3:]], ragged) + correlation.RIDGE * x[:3] @ x[:3]
        )

    best = minimize(penalised, np.zeros(7))
    assert fits.coefficients[0, fullest, 3:] == pytest.approx(best.x[3:], abs=0.02)
    assert fits.deviance[0, fullest] == pytest.approx(best.fun, abs=0.3)


@pytest.mark.parametrize("splines", [False, True])
def test_a_large_chart_gives_the_same_fits_in_blocks(monkeypatch, splines):
    samples = simulate.samples(1, 400, 4, simulate.Truth(-1, 0.1, 0.5, 1.3))
    samples = samples.take(np.random.default_rng(0).random(1600) < 0.8)
    options = ChartOptions(splines=splines)
    point, first = np.full((1, 10 + terms.BENDS * splines), 0.1), np.zeros(1, np.int64)
    whole, one_block = fit_candidates(samples, options), RepeatedVisits.of(samples, splines)
    monkeypatch.setattr(correlation, "_BLOCK_ROWS", 400)
    monkeypatch.setattr(correlation, "_LEAST_WIDTH", 1)
    blocks = RepeatedVisits.of(samples, splines)
    assert len(blocks.blocks) == 3
    for ours, theirs in zip(
        blocks(point, first, first), one_block(point, first, first), strict=True
    ):
        assert ours == pytest.approx(theirs)
    dealt = fit_candidates(samples, options)  # its search starts elsewhere, and so stops elsewhere
    assert dealt.deviance == pytest.approx(whole.deviance, abs=0.1)
    assert dealt.coefficients == pytest.approx(whole.coefficients, abs=0.005)


def test_information_weights_match_the_dense_sums(ragged):
    parameters = np.array([0.3, -0.5, 0.2])
    expected = 1 / (dense_correlation(ragged, parameters) ** 2).sum(axis=1)
    assert correlation.information_weights(ragged, parameters[None]) == pytest.approx(expected)


def test_children_followed_from_birth_have_a_unit_sd_at_every_age(real):
    cohort = read_files([(real / "data/berkeley.csv").read_bytes()])
    points = run_job("chart", cohort, measures=["height"]).tables["points"].to_pandas()
    by_age = points.groupby(pd.qcut(points.corrected_age_years, 5)).z.std()
    assert by_age.to_numpy() == pytest.approx(1, abs=0.2)
