"""Outcomes that are skewed, long-tailed, or more variable in larger children."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, stdtrit

from auxo.shared.core import codec
from auxo.shared.core.limits import Limits
from auxo.shared.jobs.sources import source_from_file
from auxo.shared.norms.shape import SinhArcsinh
from auxo.shared.reports.page import render_report
from auxo.shared.reports.views import Selection
from auxo.shared.reports.views.norm import VIEWS
from tests.norms.running import codes, fit, score
from tests.norms.simulate import simulate_scans, tails

OUTCOMES = {
    "skewed": lambda s: np.exp(0.35 * s.true_z),
    "skewed by sex": lambda s: (
        (side := np.where(s.sex == "male", 1, -1)) * np.exp(0.3 * side * s.true_z)
    ),
    "long tails": lambda s: stdtrit(4, ndtr(s.true_z)),
    "spread with build": lambda s: (s.weight_kg / s.age_years) * (1 + 0.05 * s.true_z),
}


def with_outcome(scans, name):
    return scans.assign(spine_bmd=OUTCOMES[name](scans))


@settings(max_examples=25)
@given(st.floats(-2, 2), st.floats(0.5, 2))
def test_the_distribution_is_standardised_and_its_scores_rise_without_bound(skew, tail):
    errors, z = SinhArcsinh(skew, tail), np.linspace(-9, 9, 9001)
    residual, inside = errors.residual(z), np.abs(z) <= 3
    moments = np.trapezoid(errors.density(residual) * residual ** np.c_[:3], residual)
    assert moments == pytest.approx([1, 0, 1], abs=2e-3)
    assert errors.z(residual)[inside] == pytest.approx(z[inside], abs=1e-8)
    scores = errors.z(np.linspace(-50, 50, 1001))
    assert (np.diff(scores) > 0).all()
    assert min(-scores[0], scores[-1]) > 6


@pytest.mark.parametrize("name", OUTCOMES)
def test_new_children_in_the_tails_are_scored_nearer_the_truth(scans, new_scans, name):
    new, tail = with_outcome(new_scans, name), new_scans.true_z.abs() > 1.8
    shaped, normal = (
        score(fit(with_outcome(scans, name), skewed=skewed), new).z for skewed in (True, False)
    )
    error, normal_error = (np.mean((z - new.true_z)[tail] ** 2) for z in (shaped, normal))
    assert error < 0.5 * normal_error
    for side in (-1, 1):
        share = np.mean(side * new.true_z > 2)
        assert np.mean(side * shaped > 2) == pytest.approx(share, abs=0.01)


def test_a_normal_outcome_keeps_the_papers_scores(scans, norm):
    assert not {"not_normal", "irregular_outcome", "poor_fit", "extreme_rows"} & codes(norm)
    paper = score(fit(scans, skewed=False), scans)
    assert score(norm, scans).z.tolist() == paper.z.tolist()
    assert paper.z.to_numpy() == pytest.approx((paper.value - paper.expected) / paper.sd)


def test_only_what_the_norm_cannot_follow_is_pointed_out(scans):
    assert "not_normal" in codes(fit(with_outcome(scans, "skewed"), skewed=False))
    assert "irregular_outcome" in codes(fit(scans.assign(spine_bmd=scans.true_z.clip(0))))


@pytest.mark.parametrize("cut", [0, 0.85])
def test_a_small_cohort_with_many_equal_values_gets_no_shape_and_a_notice(cut):
    scans = simulate_scans(60, seed=1)
    scans["spine_bmd"] = (scans.true_z > cut) * (scans.spine_bmd if cut else 1.0)
    shaped, plain = (fit(scans, covariates=[], strata=["sex"], skewed=on) for on in (True, False))
    assert "irregular_outcome" in codes(shaped)
    assert score(shaped, scans).z.equals(score(plain, scans).z)


def test_a_cells_sd_is_the_one_that_scores_use(scans):
    norm = fit(with_outcome(scans, "long tails"), covariates=[])
    cells = norm.result.cells
    rows = [cell.stratum | {"age_years": int(cell.age_years) + 0.5} for cell in cells]
    used = score(norm, pd.DataFrame(rows).assign(spine_bmd=0.0)).sd.tolist()
    assert norm.result.fitted.adjusted.shape
    assert [cell.sd for cell in cells] == pytest.approx(used)
    assert [cell.unadjusted_sd for cell in cells] == pytest.approx(used)


def test_a_skewed_norm_is_saved_published_and_reported(scans):
    few = (scans.sex == "female") & (scans.race == "black") & (scans.index > 130)
    scans = with_outcome(scans[~few].reset_index(drop=True), "skewed by sex")
    norm = fit(scans, covariates=[])
    assert not {"not_normal", "irregular_outcome"} & codes(norm)
    restored = source_from_file(codec.to_json(norm.result), Limits()).value
    published, left_out = restored.for_publication(20)
    z = score(published, scans).z.dropna()
    assert (len(left_out), len(z) > 2000) == (1, True)
    assert z.to_numpy() == pytest.approx(score(norm, scans).z[z.index])
    build = norm.result.builds[0]
    child = build.stratum | build.covariates | {"age_years": build.age_years}
    ends = pd.DataFrame([child | {"spine_bmd": end} for end in (build.lower, build.upper)])
    assert score(norm, ends).z.tolist() == pytest.approx([-2, 2])
    assert "the z-scores allow for that" in render_report(VIEWS, norm, Selection())


@pytest.mark.parametrize("outcome", ["spine_bmd", "weight_kg", "fat_percent"])
def test_held_out_nhanes_has_the_right_share_in_each_tail(real, outcome):
    scans = pd.read_csv(real / "data/nhanes_dxa.csv").sample(frac=1, random_state=0)
    options = {"outcome": outcome} | ({} if outcome == "spine_bmd" else {"covariates": []})
    first, second = scans[::2], scans[1::2]
    z = np.append(score(fit(first, **options), second).z, score(fit(second, **options), first).z)
    assert [np.mean(z < -2), np.mean(z > 2)] == pytest.approx([0.0228] * 2, abs=0.006)
    if outcome == "spine_bmd":
        for tail in tails(pd.concat([second, first], ignore_index=True), "weight_kg"):
            assert np.nanstd(z[tail]) == pytest.approx(1, abs=0.12)
