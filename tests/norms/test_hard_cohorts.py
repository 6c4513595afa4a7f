import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auxo.shared.cohort.read import read_frame
from auxo.shared.core.errors import InputError
from auxo.shared.jobs.runner import run_job
from tests.norms.running import codes, excluded, fit, score
from tests.norms.simulate import COVARIATES, simulate_scans

WITH_STAGE = {"covariates": [*COVARIATES, "tanner"], "strata": ["sex", "race"]}


def error_in_z(norm, scans):
    return np.sqrt(np.mean((score(norm, scans).z.to_numpy() - scans.true_z.to_numpy()) ** 2))


def spoilt(scans, column, *values):
    return scans.assign(**{column: [*values, *scans[column][len(values) :]]})


def test_six_hundred_children_are_enough(new_scans):
    norm = fit(simulate_scans(600, seed=3), compare=[{"strata": ["sex", "race"]}])
    adjusted, plain = norm.result.models
    assert adjusted.smoothed.cv_rmse < min(adjusted.unsmoothed.cv_rmse, plain.smoothed.cv_rmse)
    assert score(norm, new_scans).z.std() < 1.1
    assert all(cell.filled == (cell.n < 12) for cell in norm.result.cells)
    assert "cells_filled" in codes(norm)


def test_an_empty_cell_is_filled_and_its_scores_are_marked(scans, new_scans):
    def in_gap(rows):
        return (rows.sex == "male") & (np.floor(rows.age_years) == 14)

    norm, asked = fit(scans[~in_gap(scans)]), new_scans[in_gap(new_scans)]
    assert error_in_z(norm, asked) < 0.35
    assert all("beyond_ages_seen" in flags for flags in score(norm, asked)["flags"])
    assert [cell.filled for cell in norm.result.cells if cell.n == 0] == [True, True]


def test_one_adult_does_not_stretch_the_norm(scans, new_scans):
    norm = fit(spoilt(scans, "age_years", 45))
    assert excluded(norm) == {0: "isolated_age"}
    assert score(norm, new_scans[:2].assign(age_years=[45, 12])).reason[0] == "age_not_covered"


def test_a_cohort_of_one_age_gives_a_norm(scans):
    norm = fit(scans[np.floor(scans.age_years) == 18].assign(age_years=18), strata=["sex"])
    assert "whole_year_ages" in codes(norm)
    assert score(norm, scans[np.floor(scans.age_years) == 18]).z.std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("year", [9, 12, 15])
def test_a_cohort_within_one_year_converges(scans, year):
    assert fit(
        scans[np.floor(scans.age_years) == year], strata=["sex"]
    ).result.convergence.converged


def test_scans_taken_on_birthdays_are_not_half_a_year_out(scans):
    on_birthdays = scans[scans.age_years % 1 < 0.15]
    assert score(fit(on_birthdays, covariates=[]), on_birthdays).z.mean() == pytest.approx(
        0, abs=0.05
    )


def test_ages_that_yearly_cells_cannot_follow_are_not_scored():
    rng = np.random.default_rng(0)
    age = rng.uniform(0, 10, 2000)
    head = 35 + 13 * (1 - np.exp(-age / 0.5)) + 0.5 * age + rng.normal(0, 1.2, 2000)
    infants = pd.DataFrame({"sex": "male", "age_years": age, "skull": head})
    norm = fit(infants, outcome="skull", strata=[], covariates=[])
    reasons = score(norm, infants).reason
    assert set(reasons[age < 1]) == {"poor_fit"}
    assert reasons[age > 4].isna().all()
    assert "poor_fit" in codes(norm)


@pytest.mark.parametrize(("column", "value"), [("spine_bmd", 9.3), ("fat_percent", 999)])
def test_a_typing_error_does_not_move_the_norm(scans, new_scans, column, value):
    norm = fit(spoilt(scans, column, value))
    assert excluded(norm) == {0: "outlier"}
    assert score(norm, new_scans).z.tolist() == score(fit(scans[1:]), new_scans).z.tolist()


def test_stray_text_does_not_make_a_covariate_categorical(scans):
    norm = fit(spoilt(scans, "fat_percent", "see notes", None))
    assert excluded(norm) == {0: "unreadable_number", 1: "missing_covariate"}
    assert [variable.levels for variable in norm.result.fitted.covariates] == [None] * 3


@pytest.mark.parametrize("extra", ["2 * weight_kg + 1", "weight_kg - height_cm", "0 * weight_kg"])
def test_a_collinear_covariate_is_named(scans, extra):
    with pytest.raises(InputError, match="`extra` is constant or follows from"):
        fit(scans.assign(extra=scans.eval(extra)), covariates=[*COVARIATES, "extra"])


def test_a_nearly_collinear_covariate_leaves_the_scores_sound(scans, new_scans):
    def with_pounds(rows):
        return rows.assign(pounds=(2.2046 * rows.weight_kg).round(1))

    norm = fit(with_pounds(scans), covariates=[*COVARIATES, "pounds"])
    assert error_in_z(norm, with_pounds(new_scans)) < 0.3
    assert "nearly_collinear" in codes(norm)
    mismatched = with_pounds(new_scans[:50]).eval("pounds = pounds + 1")
    assert all("beyond_covariates_seen" in flags for flags in score(norm, mismatched)["flags"])


def test_a_stage_with_five_levels_works_as_codes_or_as_text():
    scans, new = (simulate_scans(3000, stage_effect=0.12, seed=seed) for seed in (0, 1))
    norm = fit(scans, **WITH_STAGE, categorical=["tanner"])
    assert error_in_z(norm, new) < min(0.25, 0.75 * error_in_z(fit(scans), new))
    assert "codes_as_numbers" in codes(fit(scans, **WITH_STAGE))

    roman = dict(enumerate(["I", "II", "III", "IV", "V"], 1))
    as_text = fit(scans.assign(tanner=scans.tanner.map(roman)), **WITH_STAGE)
    z = score(as_text, new.assign(tanner=new.tanner.map(roman))).z
    assert z.to_numpy() == pytest.approx(score(norm, new.astype({"tanner": float})).z)

    odd = score(norm, new[new.age_years < 9][:2].assign(tanner=[5, 6]))
    assert ("beyond_covariates_seen" in odd["flags"][0], odd.reason[1]) == (True, "unknown_level")


def test_a_level_that_a_stratum_lacks_is_not_scored(scans):
    girls_only = scans.assign(
        menarche=np.where((scans.sex == "female") & (scans.tanner > 3), "yes", "no")
    )
    norm = fit(spoilt(girls_only, "menarche", "unsure"), covariates=["menarche"])
    assert excluded(norm) == {0: "rare_level"}
    reasons = score(norm, scans.assign(menarche="yes")).reason
    assert (reasons == "unknown_level").tolist() == (scans.sex == "male").tolist()


def test_a_tiny_stratum_is_left_out(scans):
    norm = fit(spoilt(scans, "race", *["other"] * 5))
    assert excluded(norm) == dict.fromkeys(range(5), "stratum_too_small")
    assert norm.result.fitted.stratified_by[1].levels == ("black", "non-black")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"outcome": "hip_bmd"}, "missing_measure"),
        ({"outcome": "race", "strata": []}, "no_usable_rows"),
        ({"outcome": "one"}, "constant_outcome"),
        ({"strata": ["true_z"]}, "too_many_levels"),
        ({"strata": ["sex", "race", "site"]}, "too_many_strata"),
        ({"covariates": ["site"], "categorical": ["site"], "strata": []}, "too_many_terms"),
        ({"covariates": ["mixed"]}, "mixed_column"),
        ({"covariates": ["spine_bmd"]}, "invalid_option"),
        ({"strata": ["id"]}, "ids_as_categories"),
        ({"categorical": ["tanner"]}, "invalid_option"),
        ({"smoothing": -1}, "invalid_option"),
        ({"compare": [{"covariates": ["one"]}]}, "collinear_covariates"),
        ({"builds": [{"sex": "male", "age_years": 9}]}, "missing_column"),
    ],
)
def test_a_wrong_request_is_refused(scans, options, code):
    odd = scans.assign(one=1, site=scans.index % 50, mixed=np.where(scans.tanner > 1, "x", "1"))
    with pytest.raises(InputError) as caught:
        fit(odd, **options)
    assert caught.value.code == code


@given(st.integers(1, 120), st.integers(1, 4), st.integers(0, 3), st.sampled_from([0, 1, 1e6]))
def test_any_small_cohort_gives_scores_or_a_message(children, visits, covariates, smoothing):
    scans = simulate_scans(children, visits, seed=children)
    try:
        norm = fit(scans, covariates=COVARIATES[:covariates], smoothing=smoothing)
    except InputError as error:
        assert error.code == "no_usable_rows"  # noqa: PT017
        return
    scores = score(norm, scans)
    assert norm.result.n + norm.result.excluded.num_rows == len(scans)
    assert np.isfinite(scores.z).tolist() == scores.reason.isna().tolist()
    assert scores.z.drop(list(excluded(norm))).abs().max() < 5


def test_stanford_gives_a_sound_norm(real):
    scans = pd.read_csv(real / "data/stanford_spine_bmd.csv")
    norm = run_job("norm", read_frame(scans), outcome="spine_bmd", strata=["sex", "race"])
    assert (norm.result.n, norm.result.children) == (1003, 423)
    assert {"cells_filled", "repeated_measures"} <= codes(norm)
    held_out = scans.id % 4 == 0
    z = score(fit(scans[~held_out], covariates=[]), scans[held_out]).z
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.2)


def test_teenagers_are_no_outliers_in_a_cohort_of_mostly_infants():
    rng = np.random.default_rng(0)
    age = np.append(rng.uniform(1, 2, 4000), rng.uniform(15, 16, 200))
    marker = 100 + np.where(age < 2, 1, 15) * rng.standard_normal(len(age))
    marker[-1] = 999
    scans = pd.DataFrame({"sex": "F", "age_years": age, "marker": marker})
    norm = fit(scans, outcome="marker", strata=[], covariates=[])
    assert excluded(norm) == {len(age) - 1: "outlier"}
    assert norm.result.cells[-1].sd == pytest.approx(15, rel=0.15)


def test_an_outcome_that_copies_a_covariate_gets_a_notice(scans, norm):
    assert "exact_fit" in codes(fit(scans.assign(spine_bmd=scans.weight_kg / 50))) - codes(norm)


def test_an_outcome_too_small_to_square_is_refused(scans):
    with pytest.raises(InputError, match="never varies"):
        fit(scans.assign(spine_bmd=scans.spine_bmd * 1e-200))
