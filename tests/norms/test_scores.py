import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auxo.shared.cohort.read import read_frame
from auxo.shared.core import codec
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.jobs.sources import source_from_file
from auxo.shared.references.reference import Reference
from tests.norms.running import fit, score
from tests.norms.simulate import COVARIATES, simulate_scans

GIRL = {
    "sex": "female",
    "race": "black",
    "age_years": 10.3,
    "weight_kg": 35,
    "fat_percent": 28,
    "height_cm": 136,
    "spine_bmd": 0.75,
}


def girls(*changes):
    return pd.DataFrame([GIRL | change for change in changes])


def test_new_children_get_their_true_scores(norm, new_scans):
    scores = score(norm, new_scans)
    assert scores.z.mean() == pytest.approx(new_scans.true_z.mean(), abs=0.05)
    assert scores.z.std() == pytest.approx(1, abs=0.05)
    assert (scores.z - new_scans.true_z).std() < 0.25
    assert new_scans[COVARIATES].corrwith(scores.z - new_scans.true_z).abs().max() < 0.25
    assert scores.z.to_numpy() == pytest.approx((scores.value - scores.expected) / scores.sd)
    assert set(scores.measure) == {"spine_bmd"}


def test_the_unadjusted_score_is_that_of_a_norm_without_covariates(scans, norm, new_scans):
    plain = score(fit(scans, covariates=[]), new_scans)
    assert score(norm, new_scans).unadjusted_z.to_numpy() == pytest.approx(plain.z)


def test_slopes_that_are_linear_in_age_reach_the_scores(scans):
    def truth(rows):
        return 0.5 + (0.01 - 0.0004 * rows.age_years) * rows.weight_kg - 0.003 * rows.fat_percent

    exact = scans.assign(age_years=np.floor(scans.age_years) + 0.5, spine_bmd=truth)
    norm = fit(exact, strata=["sex"])
    assert score(norm, scans).expected.to_numpy() == pytest.approx(truth(scans), abs=1e-7)


@settings(max_examples=5)
@given(st.sampled_from([-1, 1e-6, 0.01, 2.2, 1e5]), st.floats(-1e3, 1e3))
def test_no_unit_or_origin_changes_a_score(scans, norm, unit, origin):
    changed = scans.assign(fat_percent=(scans.fat_percent + origin) * unit)
    found, expected = score(fit(changed), changed), score(norm, scans)
    np.testing.assert_allclose(found.z, expected.z, rtol=0, atol=1e-7)
    assert list(map(list, found["flags"])) == list(map(list, expected["flags"]))


def test_scores_do_not_jump_on_a_birthday(norm, new_scans):
    birthday = new_scans.age_years.round().clip(9, 19)
    before, after = (score(norm, new_scans.assign(age_years=birthday + d / 365)) for d in (-1, 1))
    assert (after.z - before.z).abs().max(skipna=False) < 0.01


@pytest.mark.parametrize("share_with_ids", [0, 0.5, 1])
def test_the_order_of_rows_and_covariates_changes_nothing(share_with_ids):
    scans = simulate_scans(400, visits=3).round({"age_years": 1, "spine_bmd": 2})
    scans["id"] = scans.id.where(scans.index < share_with_ids * len(scans))
    norm = fit(scans)
    first, second = norm.result, fit(scans.sample(frac=1, random_state=0)).result
    for field in ("fitted", "models", "cells", "builds"):
        assert codec.to_json(getattr(first, field)) == codec.to_json(getattr(second, field))
    reordered = score(fit(scans, covariates=COVARIATES[::-1]), scans)
    assert reordered.expected.to_numpy() == pytest.approx(score(norm, scans).expected)


@pytest.mark.parametrize(
    ("change", "reason", "has_unadjusted"),
    [
        ({"fat_percent": None}, "missing_covariate", True),
        ({"weight_kg": None}, "missing_covariate", True),
        ({"fat_percent": "lots"}, "unreadable_number", True),
        ({"fat_percent": 1e300}, "implausible_value", True),
        ({"spine_bmd": None}, "missing_measure", False),
        ({"race": "other"}, "unknown_stratum", False),
        ({"race": None}, "unknown_stratum", False),
        ({"sex": None}, "unknown_sex", False),
        ({"age_years": None}, "missing_age", False),
        ({"age_years": 7.99}, "age_not_covered", False),
        ({"age_years": 21}, "age_not_covered", False),
    ],
)
def test_a_row_that_cannot_be_scored_says_why(norm, change, reason, has_unadjusted):
    good, bad = score(norm, girls({}, change)).itertuples()
    assert np.isfinite([good.z, good.unadjusted_z]).all()
    assert (bad.reason, np.isnan(bad.z)) == (reason, True)
    assert np.isfinite(bad.unadjusted_z) == has_unadjusted


def test_a_combination_of_strata_that_was_never_seen_is_not_scored(scans):
    norm = fit(scans[(scans.sex == "male") | (scans.race != "black")])
    assert score(norm, girls({}, {"race": "non-black"})).reason[0] == "unknown_stratum"


def test_a_column_that_is_not_there_is_an_error(norm):
    with pytest.raises(InputError, match="fat_percent"):
        score(norm, girls({}).drop(columns="fat_percent"))


def test_builds_unlike_the_cohorts_are_marked(scans, norm):
    adult, gaunt = {"weight_kg": 65, "height_cm": 168}, {"weight_kg": 22, "fat_percent": 36}
    flags = score(norm, girls({}, adult, gaunt))["flags"]
    assert ["beyond_covariates_seen" in f for f in flags] == [False, True, True]
    assert not any(len(one) and list(one) != ["extreme"] for one in score(norm, scans)["flags"])


def test_ages_unlike_the_cohorts_are_marked(scans):
    norm = fit(scans[scans.age_years > 8.6])
    flags = score(norm, girls({"age_years": 8.2}, {"age_years": 9.5}))["flags"]
    assert ["beyond_ages_seen" in one for one in flags] == [True, False]


@pytest.mark.parametrize("covariates", [[], COVARIATES])
def test_a_saved_result_scores_the_same_and_holds_no_ids(scans, covariates):
    norm = fit(scans.assign(id="child-" + scans.id), covariates=covariates)
    restored = source_from_file(codec.to_json(norm.result), Limits()).value
    assert isinstance(restored, Reference)
    assert restored.score(read_frame(scans)).z.tolist() == score(norm, scans).z.tolist()
    assert restored.groups() == {None: 3000}
    assert b"child-" not in codec.to_json(restored)


def test_a_norm_describes_what_it_covers(norm):
    coverage = norm.result.fitted.describe().coverage
    assert [one.sex for one in coverage] == ["female", "male"]
    assert {(one.min_age_years, one.max_age_years) for one in coverage} == {(8, 20)}
    assert sum(one.n for one in coverage) == 3000


def test_given_builds_get_what_a_score_would(scans):
    norm = fit(scans, builds=[GIRL, GIRL | {"age_years": 30}])
    (girl, woman), scored = norm.result.builds, score(norm, girls({})).iloc[0]
    assert (girl.expected, girl.sd) == pytest.approx((scored.expected, scored.sd))
    assert woman.reason == "age_not_covered"


def test_halves_of_nhanes_score_each_other(real):
    scans = pd.read_csv(real / "data/nhanes_dxa.csv").sample(frac=1, random_state=0)
    first, second = scans[::2].reset_index(), scans[1::2].reset_index()
    z = pd.concat([score(fit(first), second).z, score(fit(second), first).z], ignore_index=True)
    both = pd.concat([second, first], ignore_index=True)
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.05)
    assert both[COVARIATES].corrwith(z).abs().max() < 0.05
