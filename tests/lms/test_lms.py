import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from auxo.shared.charts.lms import LmsFit, box_cox, centile_curves, fit_lms
from auxo.shared.charts.lms.diagnostics import diagnose, kurtosis_z, skewness_z
from auxo.shared.core import codec
from auxo.shared.core.errors import FitError
from auxo.shared.reports.figures import render
from auxo.shared.reports.views.chart_figures import diagnostics_drawing
from tests.lms.simulate import band_coverage, boys, held_out_moments, true_lms

Z = np.array([[-2.0], [0], [2]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def codes(fit):
    return {notice.code for notice in fit.notices}


def test_dutch_boys_agree_with_gamlss(real):
    rows = pd.read_csv(real / "data/dutch_boys_bmi.csv")
    peer = pd.read_csv(real / "expected/dutch_boys_bmi_lms.csv").query("0.25 <= age_years <= 20")
    fit = fit_lms(rows.age_years.to_numpy(), rows.bmi.to_numpy())
    low, median, high = fit.segment.at(peer.age_years.to_numpy()).value(Z)
    np.testing.assert_allclose(median, peer.M, rtol=0.003)
    np.testing.assert_allclose([low, high], [peer.z_minus_2, peer.z_plus_2], rtol=0.01)
    assert fit.statistics.deviance + 2 * fit.statistics.df < 29_187.1 + 2 * 24.5


@pytest.mark.parametrize("column", ["height_cm", "head_circumference_cm"])
def test_z_is_standard_in_the_other_half_of_the_dutch_boys(real, column):
    rows = pd.read_csv(real / "data/dutch_boys_height_head.csv")
    errors = np.abs(held_out_moments(rows.age_years.to_numpy(), rows[column].to_numpy()) - [0, 1])
    assert errors[0].max() < 0.05
    assert errors[1:].max() < 0.15


@pytest.mark.parametrize("measure", ["height", "weight", "bmi", "head_circumference"])
def test_known_curves_are_recovered(rng, measure):
    fit, ages = fit_lms(*boys(rng, measure, 8000)), np.linspace(0.3, 17, 60)
    errors = fit.segment.at(ages).z(true_lms(measure, ages).value(Z)) - Z
    assert np.sqrt(np.mean(errors**2)) < 0.1
    assert max(abs(s.percent_below - s.centile) for s in fit.statistics.diagnostics.shares) < 1.5


def test_the_deviance_is_that_of_the_table(rng):
    ages, values = boys(rng, "bmi", 1000)
    fit = fit_lms(ages, values)
    lms = fit.segment.at(ages)
    slope = (lms.z(values + 1e-5) - lms.z(values - 1e-5)) / 2e-5
    deviance = -2 * (stats.norm.logpdf(lms.z(values)) + np.log(slope)).sum()
    assert fit.statistics.deviance == pytest.approx(deviance, abs=0.05)


@pytest.mark.parametrize("visits", [1, 10])
def test_bands_cover_the_truth_even_with_repeated_visits(rng, visits):
    assert 0.9 < np.mean([band_coverage(rng, "bmi", 1000, visits) for _ in range(25)]) < 0.99


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(100, 400), st.sampled_from(["height", "weight", "bmi"]))
def test_row_order_and_units_do_not_matter(seed, n, measure):
    ages, values = boys(np.random.default_rng(seed), measure, n)
    fit = fit_lms(ages, values)
    assert codec.pack(fit_lms(ages[::-1], values[::-1])) == codec.pack(fit)
    scaled = fit_lms(ages, 10 * values).segment.at(ages).z(10 * values)
    np.testing.assert_allclose(scaled, fit.segment.at(ages).z(values), atol=1e-4)


def test_blocks_of_rows_change_neither_curves_nor_bands(rng, monkeypatch):
    sample = *boys(rng, "bmi", 600), rng.integers(0, 150, 600)
    whole = fit_lms(*sample)
    for module in (box_cox, centile_curves):
        monkeypatch.setattr(module, "BLOCK_ROWS", 170)
    cut = fit_lms(*sample)
    np.testing.assert_allclose(cut.segment.lms, whole.segment.lms, rtol=1e-7)
    np.testing.assert_allclose(cut.covariance, whole.covariance, rtol=1e-6, atol=1e-12)


def test_a_lone_old_child_does_not_pinch_the_centiles(rng):
    ages = np.append(rng.uniform(0, 2, 400), 17)
    fit = fit_lms(ages, true_lms("height", ages).value(rng.normal(size=401)))
    assert fit.segment.lms[2].min() > 0.01
    assert "ages_sparse" in codes(fit)


def test_a_gross_error_is_kept_and_reported(rng):
    ages, values = boys(rng, "height", 600)
    assert codes(fit_lms(ages, values)) == {"small_for_lms"}
    values[0] /= 10
    assert "outliers_kept" in codes(fit_lms(ages, values))


def test_samples_that_cannot_have_a_chart(rng):
    ages, values = boys(rng, "height", 200)
    for sample in [
        (ages[:99], values[:99]),
        (0 * ages, values),
        (ages, values, np.arange(200) % 9),
    ]:
        with pytest.raises(FitError, match="LMSz"):
            fit_lms(*sample)
    with pytest.raises(FitError, match="hardly vary"):
        fit_lms(ages, np.full(200, 90.0))


def test_moment_tests_are_scipys(rng):
    z, n = rng.gamma(9, size=(6, 40)), np.full(6, 40.0)
    np.testing.assert_allclose(skewness_z(stats.skew(z, 1), n), stats.skewtest(z, 1)[0])
    np.testing.assert_allclose(kurtosis_z(stats.kurtosis(z, 1) + 3, n), stats.kurtosistest(z, 1)[0])


def test_q_statistics_find_the_moment_that_is_wrong(rng):
    ages = np.sort(rng.integers(0, 40, 6000)) / 2
    z = rng.normal(size=6000) * np.where(ages < 5, 1.3, 1)
    found = diagnose(ages, z, np.zeros(3))
    assert [test.moment for test in found.q_statistics if test.p_value < 1e-4] == ["variance"]
    assert found.worms[0].deviation[-4] > 0.3 > abs(found.worms[-1].deviation[-4])


def test_a_fit_restores_from_json_and_draws(rng):
    fit = fit_lms(*boys(rng, "weight", 150))
    restored = codec.convert(json.loads(codec.to_json(fit)), LmsFit)
    ages = np.array([1.0, 5, 30])
    np.testing.assert_array_equal(restored.bands(Z[:, 0], ages), fit.bands(Z[:, 0], ages))
    assert b"kurtosis" in render(
        diagnostics_drawing(restored.statistics.diagnostics, "Weight"), "svg"
    )
