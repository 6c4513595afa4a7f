"""Known truths on simulated cohorts, the algebra against dense forms, and awkward designs."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from auxo.shared.core.errors import FitError, InputError
from auxo.shared.jobs.runner import run_job
from auxo.shared.models.conditional import predict
from auxo.shared.models.functional.face import ResidualSums, normal_equations
from auxo.shared.models.functional.fcr import ChildSums, JointLikelihood
from auxo.shared.models.lme.likelihood import Car1Likelihood
from auxo.shared.models.options import MODELS, ModelSpec
from auxo.shared.models.visits import Visits
from auxo.shared.numerics.products import cross_products, invert_small
from auxo.shared.numerics.runs import Runs
from auxo.shared.numerics.splines import SplineBasis
from tests.models import simulate
from tests.models.agreement import real_cohort
from tests.models.simulate import cohort_of


def fit(frame, model, **options):
    return run_job("model", cohort_of(frame), model={"type": model, **options}, clean=False).result


def test_lme_recovers_its_parameters():
    found = fit(simulate.mixed(1500, 12), "lme").parameters
    for name, truth in simulate.MIXED_TRUTH.items():
        assert found[name] == pytest.approx(truth, rel=0.08)
    assert found["fixed_effects"]["male"] == pytest.approx(simulate.MALE_EFFECT_CM, abs=0.3)


@pytest.mark.parametrize("model", ["fpca", "fcr"])
def test_functional_models_recover_the_components(model):
    found = fit(simulate.functional(3000).query("sex == 'female'"), model).parameters
    assert found["eigenvalues"][:2] == pytest.approx(simulate.FUNCTIONAL_VARIANCES, rel=0.12)
    assert found["eigenvalues"][2:].sum() < 0.05
    assert found["noise_sd"] == pytest.approx(simulate.NOISE_SD, rel=0.1)
    cosine = np.cos(np.pi * found["ages_years"] / 2)
    assert abs(np.corrcoef(found["eigenfunctions"][1], cosine)[0, 1]) > 0.99


def test_fcr_recovers_numeric_and_labelled_covariates():
    frame = simulate.functional(600)
    random, child = np.random.default_rng(1), pd.factorize(frame["id"])[0]
    frame["dose"], frame["same"] = random.normal(2000, 100, len(frame)).round(), 1
    frame["site"] = random.choice(["north", "south"], 600)[child]
    frame["height_cm"] += 0.01 * (frame["dose"] - 2000) + 3 * (frame["site"] == "south")
    result = fit(frame, "fcr", covariates=["dose", "same", "site"])
    effects, errors = result.parameters["fixed_effects"], result.parameters["fixed_effect_se"]
    truths = {"male": simulate.MALE_EFFECT_CM, "dose": 0.01, "site=south": 3}
    assert list(effects) == list(truths)
    for name, truth in truths.items():
        assert abs(effects[name] - truth) < 3 * errors[name] < truth / 2
    assert [notice.code for notice in result.notices] == ["covariate_dropped"]


@pytest.mark.parametrize("name", ["height_cm", "height_in", "bmi", "id", "absent"])
def test_a_covariate_must_exist_and_not_give_away_the_outcome(name):
    with pytest.raises(InputError) as refusal:
        fit(simulate.mixed(20).assign(weight_kg=9), "fcr", covariates=[name])
    assert refusal.value.column == name


@given(st.lists(st.integers(1, 6), min_size=5, max_size=8), st.integers(0, 99))
def test_reml_from_sums_equals_the_dense_likelihood(sizes, seed):
    """With CAR(1) errors and correlated effects as in lme, and with neither as in fcr."""
    random, child = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    months, y = random.uniform(0.1, 1, len(child)).cumsum(), random.normal(size=len(child))
    z, x = np.column_stack([np.ones(len(y)), months]), random.normal(size=(len(y), 2))
    visits = replace(Visits.asked("height", child, 0 * y, months / 12, x), value=y)
    df = len(y) - 2

    def dense(factor, decay):
        errors = np.exp(-decay * np.abs(months[:, None] - months))
        v = (errors + z @ factor @ factor.T @ z.T) * (child[:, None] == child)
        information = x.T @ np.linalg.solve(v, x)
        left = y - x @ np.linalg.solve(information, x.T @ np.linalg.solve(v, y))
        logs = np.linalg.slogdet(v)[1] + np.linalg.slogdet(information)[1]
        return df * (1 + np.log(2 * np.pi * left @ np.linalg.solve(v, left) / df)) + logs

    def check(evaluate, deviance, at):
        profile, gradient = evaluate(at)
        slopes = (approx_fprime(at, deviance, 1e-5) + approx_fprime(at, deviance, -1e-5)) / 2
        assert profile.deviance == pytest.approx(deviance(at))
        assert gradient == pytest.approx(slopes, rel=1e-3, abs=1e-3)

    lme = Car1Likelihood.of(visits, lambda block: block.covariates)
    check(
        partial(lme.profile, np.eye(4).reshape(4, 2, 2)),
        lambda p: dense(np.sinh(p[:4]).reshape(2, 2), np.exp(p[4])),
        random.uniform(-1, 1, 5),
    )
    w = np.column_stack([x, y])
    sums = ChildSums(*(cross_products(visits.children, z, each) for each in (z, w)), w.T @ w)
    check(
        JointLikelihood(visits, [sums], np.zeros((2, 2)), 0).profile,
        lambda p: dense(np.diag(np.sinh(p[:2])), 1e9),
        random.uniform(-1, 1, 3) * [1, seed % 2, 1],
    )


@pytest.mark.parametrize("model", ["lme", "fpca", "fcr"])
def test_a_fit_in_blocks_that_are_not_all_kept_equals_the_fit_at_once(model, monkeypatch):
    def predictions():
        seen = simulate.visits_of(simulate.mixed(60))
        return vars(predict(ModelSpec.parse(model).fit(seen), seen, seen.take(np.s_[::7])))

    at_once = predictions()
    monkeypatch.setattr("auxo.shared.models.visits._BLOCK_ROWS", 300)
    monkeypatch.setattr("auxo.shared.models.blocks._MOST_KEPT_BYTES", 40_000)
    for name, values in predictions().items():
        assert values == pytest.approx(at_once[name], rel=1e-6)


@pytest.mark.parametrize("girls", [150, 1])
def test_lme_started_from_a_sample_reaches_the_same_maximum(girls, monkeypatch):
    frame = simulate.mixed(300)
    frame = frame[(frame.sex == "male") | (frame.index < 20 * girls)]
    plain = fit(frame, "lme").parameters["reml_log_likelihood"]
    monkeypatch.setattr("auxo.shared.models.lme.likelihood._PILOT_ROWS", 300)
    assert fit(frame, "lme").parameters["reml_log_likelihood"] == pytest.approx(plain, abs=1e-3)


def test_face_from_sums_equals_least_squares_on_the_pairs_written_out():
    visits = simulate.visits_of(simulate.functional(6, 5))
    residual = visits.value - simulate.mean_height(visits.age_years)
    basis = SplineBasis.spanning(visits.age_years, 5)
    first, second = np.nonzero(visits.child[:, None] == visits.child)
    splines, (row, column) = basis.design(visits.age_years), np.tril_indices(5)
    tensor = splines[first, :, None] * splines[second, None, :]
    folded = (tensor + tensor.mT)[:, row, column] / (1 + (row == column))
    x, y = np.column_stack([folded, first == second]), residual[first] * residual[second]
    sums = ResidualSums.of(visits, basis, visits.value - residual)
    gram, moments = normal_equations([sums], 5)
    assert gram == pytest.approx(x.T @ x)
    assert moments == pytest.approx(x.T @ y)
    candidates = np.linspace(-1, 2, 32).reshape(2, 16)
    for parameters, products in zip(candidates, sums.score_products(candidates), strict=True):
        scores = Runs.of(visits.child[first]).sum(x * (y - x @ parameters)[:, None])
        assert products == pytest.approx(scores.T @ scores)


@given(st.integers(1, 6), st.integers(0, 99))
def test_cross_products_and_their_inverses(width, seed):
    rows = np.random.default_rng(seed).normal(size=(30, width))
    products = cross_products(Runs.of(np.arange(30) // 10), rows, rows)
    assert products == pytest.approx(np.array([part.T @ part for part in np.split(rows, 3)]))
    inverses, log_determinants = invert_small(products)
    assert inverses == pytest.approx(np.linalg.inv(products))
    assert log_determinants == pytest.approx(np.linalg.slogdet(products)[1])


def at_fixed_ages(ages, jitter=0.0, children=40):
    random = np.random.default_rng(0)
    ages = np.array(ages) + random.uniform(0, jitter, (children, len(ages)))
    return simulate.frame_of(
        ages, random.normal(0, 3, (children, 1)) + random.normal(size=ages.shape)
    )


AWKWARD = {
    "one sex": lambda: simulate.mixed(60).query("sex == 'male'"),
    "20 children": lambda: simulate.mixed(20, 5),
    "many with one visit": lambda: simulate.mixed(100).query("index < 200 or index % 11 == 0"),
    "two ages": lambda: at_fixed_ages([2, 9]),
    "five ages": lambda: at_fixed_ages([6, 7, 8, 9, 10]).round({"height_cm": 0}),
    "three ages, give or take a week": lambda: at_fixed_ages([2, 5, 9], 0.02),
    "same-day repeats": lambda: pd.concat(
        [simulate.mixed(30), simulate.mixed(30).round({"height_cm": 0})]
    ),
    "rows copied": lambda: pd.concat([simulate.mixed(30)] * 2),
}


@pytest.mark.parametrize("design", AWKWARD)
@pytest.mark.parametrize("model", MODELS)
def test_every_model_converges_to_a_sane_curve(model, design):
    output = run_job("model", cohort_of(AWKWARD[design]()), model=model)
    assert output.result.convergence.converged
    curves = output.tables["curves"].to_pandas()
    truth = simulate.mean_height(curves["age_years"]) + (curves["sex"] == "male") * 1.5
    assert np.abs(curves["value"] - truth).max() < 5
    assert (curves["upper"] - curves["lower"]).between(4, 40).all()


@pytest.mark.parametrize("measure", ["height", "weight", "bmi"])
@pytest.mark.parametrize("model", ["lme", "fpca", "fcr"])
def test_converges_on_uncleaned_routine_visits(real, model, measure):
    cohort = real_cohort(real, "terneuzen")
    result = run_job("model", cohort, model=model, measure=measure, clean=False).result
    assert result.convergence.converged
    assert result.n + len(result.excluded) == len(cohort)


def test_fcr_does_not_take_rounding_error_for_a_perfect_fit(real):
    boys = pd.read_csv(real / "data/berkeley.csv").query("sex == 'male'").dropna(subset="height_cm")
    boys = boys[boys["age_years"].isin(range(6, 11))].round({"height_cm": 0})
    chosen = np.random.default_rng(8).choice(boys["id"].unique(), 20, replace=False)
    cohort = cohort_of(boys[boys["id"].isin(chosen)])
    result = run_job("comparison", cohort, models=["fcr"], seed=8).result
    assert max(row.median for row in result.ranking) < 5
    assert "not_converged" not in [notice.code for notice in result.notices]


def test_lme_finds_the_correlation_when_children_differ_far_more_than_visits():
    frame = simulate.mixed(26, 9, seed=15)
    frame["height_cm"] += np.random.default_rng(15).normal(0, 10, 26).repeat(9)
    assert fit(frame, "lme").parameters["rho"] == pytest.approx(0.5, abs=0.2)


def test_lme_estimates_the_spread_of_same_day_repeats():
    frame = pd.concat([simulate.mixed(60)] * 2)
    frame["height_cm"] += np.random.default_rng(0).normal(0, 0.3, len(frame))
    assert fit(frame, "lme").parameters["same_day_sd"] == pytest.approx(0.3, rel=0.1)


def test_lme_says_when_it_drops_a_knot():
    result = fit(simulate.mixed(30), "lme", knots_months=[6, 60])
    assert result.parameters["knots_months"].tolist() == [6]
    assert "spline_reduced" in [notice.code for notice in result.notices]


@pytest.mark.parametrize(
    "frame", [simulate.mixed(100, 1), simulate.mixed(4), simulate.mixed().drop(columns="id")]
)
def test_too_little_is_refused_at_submission(frame):
    with pytest.raises(InputError):
        fit(frame, "lme")


def test_constant_values_cannot_be_fitted():
    with pytest.raises(FitError, match="same value"):
        fit(simulate.mixed(20).assign(height_cm=70), "fpca")


@pytest.mark.parametrize(
    "model",
    [
        "spline",
        7,
        {"name": "no type"},
        {"type": ["lme"]},
        {"type": "lme", "name": ""},
        {"type": "lme", "covariates": ["x"]},
        {"type": "lme", "knots_months": [float("nan")]},
        {"type": "fpca", "covariance_basis_size": 10**6},
    ],
)
def test_a_wrong_model_points_at_its_field(model):
    with pytest.raises(InputError, match="`model`"):
        run_job("model", cohort_of(simulate.mixed(20)), model=model)
