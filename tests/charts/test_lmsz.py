"""LMSz on simulated z-scores with known truths."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auxo.shared.charts.baseline_scores import BaselineScores, is_outlier
from auxo.shared.charts.lmsz import procedure
from auxo.shared.charts.lmsz.candidates import CANDIDATES, FAULTS, STRAIGHT_DF
from auxo.shared.charts.lmsz.deviance import VisitCorrelation
from auxo.shared.charts.lmsz.maximum_likelihood import fit_candidates
from auxo.shared.charts.options import ChartOptions
from tests.charts import simulate, trials
from tests.charts.simulate import HEALTHY, Truth

DISORDER = Truth(-1, 0.05, 0.3, 1.2)
PUBLISHED = ChartOptions(repeated_measures="independent")


def test_specificity_is_the_papers():
    null = simulate.samples(600, 355)
    fits = fit_candidates(null.take(~is_outlier(null, 3.5)), ChartOptions())
    bic, aic = (np.mean(fits.best(criterion)[1] == 0) for criterion in ("bic", "aic"))
    assert 0.95 <= bic <= 0.99
    assert 0.40 <= aic <= 0.60


def test_repeated_visits_of_healthy_children_invent_no_disorder():
    healthy = simulate.samples(100, 30, 12)
    assert trials.baseline_share(healthy) >= 0.92
    assert trials.baseline_share(healthy, PUBLISHED) < 0.3


def test_the_sd_does_not_follow_how_fast_children_cross_centiles():
    assert trials.sd_range(simulate.from_birth(20, 60, 12)) == pytest.approx((1, 1), abs=0.3)


def test_an_sd_that_grows_with_age_is_found_from_repeated_visits():
    found = simulate.samples(10, 200, 4)
    widening = replace(found, z=found.z * np.exp(0.05 * (found.age_years - 9)))
    for model in procedure.chosen_models(widening, fit_candidates(widening, ChartOptions()), "bic"):
        (slope,) = (c for c in model.coefficients if (c.parameter, c.term) == ("log_sd", "age"))
        assert slope.estimate == pytest.approx(0.05, abs=3 * slope.standard_error)


def test_a_true_trend_is_still_found():
    assert trials.age_term_share(simulate.samples(40, 60, 6, Truth(slope=0.12))) >= 0.95


def test_a_straight_trend_is_not_called_a_spline():
    found = simulate.samples(12, 30, 3, Truth(slope=0.3))
    fits = fit_candidates(found, ChartOptions(splines=True))
    best = fits.best("bic")
    assert ((best[1] < 30) | (fits.df[best] > STRAIGHT_DF[best[1]] + 0.05)).all()


def test_adjusting_changes_nothing_when_no_child_repeats():
    found = simulate.samples(3, 50, truth=DISORDER)
    adjusted, published = (fit_candidates(found, s) for s in (ChartOptions(), PUBLISHED))
    assert np.array_equal(adjusted.deviance, published.deviance)


def test_the_correlation_is_recovered_from_its_own_draws():
    visits, truth = simulate.samples(1, 1_500, 5), VisitCorrelation(0.4, 0.5, 1.0)
    drawn = replace(visits, z=truth.draw(visits, np.random.default_rng(0)))
    (model,) = procedure.chosen_models(drawn, fit_candidates(drawn, ChartOptions()), "bic")
    assert (model.mean, model.sd) == ("0", "0")
    assert vars(model.correlation) == pytest.approx(vars(truth), rel=0.15)


@pytest.mark.parametrize(("children", "visits"), [(30, 1), (100, 1), (30, 4)])
def test_bands_cover(children, visits):
    found = simulate.samples(200, children, visits, DISORDER)
    covered, narrowest = trials.coverage_and_narrowest(found, DISORDER)
    assert 0.90 <= covered <= 0.98
    assert narrowest > 0.1


def test_standard_errors_match_the_scatter_of_estimates_from_repeated_visits():
    fits = fit_candidates(simulate.samples(150, 30, 6, Truth(-2, 0.15, sd=1.6)), ChartOptions())
    true, free = CANDIDATES.index(("age", "1")), [0, 3, 4]
    variances = fits.covariance[:, true, free, free].mean(axis=0)
    assert fits.coefficients[:, true, free].std(axis=0) == pytest.approx(variances**0.5, rel=0.15)


def test_bands_have_width_where_the_baseline_is_chosen():
    assert trials.coverage_and_narrowest(simulate.samples(20, 300), HEALTHY)[1] > 0.1


@pytest.mark.parametrize(("children", "boys"), [(5, 5), (6, 1), (9, None), (15, None), (40, 2)])
def test_no_sd_runs_away(children, boys):
    lowest, highest = trials.sd_range(simulate.samples(500, children, truth=DISORDER, boys=boys))
    assert 0.4 < lowest <= highest < 3


def test_a_candidate_whose_sd_collapses_is_out_and_says_why():
    found = simulate.samples(1, 40, boys=6)
    fits = fit_candidates(replace(found, z=found.z * np.where(found.male, 0.01, 1)), PUBLISHED)
    assert FAULTS[fits.fault[0, 2]].code == "runaway_sd"
    assert fits.best("bic")[1] == [0]


def test_a_narrow_sd_is_believed_in_a_large_sample():
    lowest, highest = trials.sd_range(simulate.samples(1, 500, truth=Truth(sd=0.35)))
    assert (lowest, highest) == pytest.approx((0.35, 0.35), abs=0.03)


@pytest.mark.parametrize("rows", [6, 10, 14, 17, 40])
def test_one_gross_error_is_dropped_at_any_size(rows):
    found = simulate.samples(1, rows, truth=Truth(-2))
    found.z[3] = 7
    assert np.flatnonzero(is_outlier(found, 3.5)).tolist() == [3]


@pytest.mark.parametrize(("children", "visits"), [(6, 2), (8, 5), (3, 1)])
def test_a_child_cannot_hide_its_error_by_repeating_it(children, visits):
    found = simulate.samples(1, children, visits, Truth(-2))
    found.z[found.child == 1] = 7
    assert np.array_equal(is_outlier(found, 3.5), (found.child == 1) & (children > 3))


def test_small_samples_keep_their_sound_rows():
    assert is_outlier(simulate.samples(2_000, 5, 4, Truth(-4, sd=1.3)), 3.5).mean() < 0.002
    assert is_outlier(simulate.samples(2_000, 8, truth=Truth(-4, sd=1.3)), 3.5).mean() < 0.001


@pytest.mark.parametrize("visits", [1, 3])
def test_a_chart_does_not_depend_on_the_others_in_its_batch(visits):
    found = simulate.samples(6, 40, visits, DISORDER)
    found = found.take(np.random.default_rng(1).random(len(found.z)) < 0.9)
    together = fit_candidates(found, ChartOptions()).deviance[4]
    alone = fit_candidates(found.take(found.chart == 4), ChartOptions()).deviance[0]
    assert together == pytest.approx(alone, abs=1e-5)


ROW = st.tuples(
    st.integers(0, 40),
    st.sampled_from([0.0, 0.001, 2.0]) | st.floats(0, 20),
    st.sampled_from([0.0, -2.0]) | st.floats(-30, 30),
)


@given(st.lists(ROW, min_size=5, max_size=90), st.booleans())
def test_any_rows_give_a_finite_chart(rows, splines):
    child, age, z = map(np.array, zip(*sorted(rows), strict=True))
    found = BaselineScores(np.zeros(len(z), np.int64), child, child % 3 // 2 * 1.0, age, z)
    fits = fit_candidates(found, ChartOptions(splines=splines))
    (chart,), own = procedure.chosen_curves(found, fits, "bic", [(None, "height")])
    assert np.isfinite([*chart.coefficients, *chart.averaged, *chart.covariance, *own]).all()
