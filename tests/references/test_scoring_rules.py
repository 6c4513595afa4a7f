"""The rules around the arithmetic: position, oedema, gestation, measures and flags."""

import numpy as np
import pandas as pd
import pytest

from auxo.shared import score
from auxo.shared.cohort.options import ReadOptions
from auxo.shared.cohort.read import read_files, read_rows
from auxo.shared.core.errors import InputError
from auxo.shared.jobs.runner import run_job
from auxo.shared.references.builtin import BUILTIN_NAMES, builtin
from auxo.shared.references.curves import centile_curves
from auxo.shared.references.flags import modified_z
from auxo.shared.reports.views import Selection

WHO_MEASURES = ["height", "weight", "bmi", "weight_for_height", "arm_circumference"]
TODDLER = {"sex": "m", "age_days": 910, "height_cm": 85.6, "weight_kg": 12.0}


def scores(rows, reference="who", **options):
    cohort = read_rows(rows, ReadOptions(check_units=False))
    return run_job("z-scores", cohort, reference=reference, **options).result.scores.to_pandas()


def flagged(found, flag):
    return [flag in flags for flags in found["flags"]]


@pytest.mark.parametrize(
    ("days", "position", "shift"),
    [(910, "lying", -0.7), (731, "lying", -0.7), (730, "lying", 0), (730, "standing", 0.7),
     (910, "standing", 0), (200, "standing", 0)],
)  # fmt: skip
def test_a_height_in_the_other_position_is_moved_as_the_who_does(days, position, shift):
    child, measures = TODDLER | {"age_days": days}, WHO_MEASURES[:4]
    stated = scores([child | {"position": position}], measures=measures)
    moved = scores([child | {"height_cm": 85.6 + shift}], measures=measures)
    np.testing.assert_allclose(stated.z, moved.z)
    assert stated.value[0] == 85.6
    assert flagged(stated, "position_adjusted") == [bool(shift), False, bool(shift), bool(shift)]


def test_oedema_withholds_every_score_that_rests_on_weight():
    found = scores([TODDLER | {"oedema": "y"}], measures=WHO_MEASURES[:4])
    assert found.reason.fillna("").tolist() == ["", "oedema", "oedema", "oedema"]
    assert found.z.isna().tolist() == found.uncorrected_z.isna().tolist() == [False, *[True] * 3]


def wide(cohort):
    found = run_job("z-scores", cohort, reference="who", measures=WHO_MEASURES).result.scores
    frame = found.to_pandas().dropna(subset="measure")
    return frame.pivot(index="row", columns="measure", values="z").reindex(
        range(1, len(cohort) + 1)
    )


def test_the_whos_anthro_gives_the_same_scores_and_the_same_gaps(real):
    path = real / "expected/anthro_z.csv"
    found, expected = wide(read_files([path.read_bytes()])), pd.read_csv(path)
    # 103.1 - 0.7 is a hair under 102.4 in floating point, and anthro then reads its row for 102.5.
    slip = expected.query("height_cm == 103.1 and position == 'lying' and oedema == 'n'")
    table = builtin("who").weight_for_height
    lms = table.lms((slip.sex == "male").to_numpy(float), np.array([4.0]), np.array([102.5]))
    found.loc[slip.index + 1, "weight_for_height"] = lms.z(slip.weight_kg.to_numpy())
    assert len(slip) == 1
    for measure in WHO_MEASURES:
        np.testing.assert_allclose(found[measure], expected[f"z_{measure}"], atol=0.006)


def test_the_whos_sample_survey_gets_the_scores_in_it(real):
    path = real / "data/who_sample_survey.xls"
    expected = pd.read_csv(path, sep="\t")
    given = expected.iloc[:, :10].to_csv(index=False).encode()
    units = {"weight": "weight_kg", "height": "height_cm", "muac": "arm_circumference_cm"}
    options = ReadOptions(units | {"head": "ignore"}, {"1": "male", "2": "female"})
    found = wide(read_files([given], options))
    early_standing = (expected.agemons < 9) & (expected.measure.str.lower() == "h")  # a newer rule
    current = ((expected.agemons < 60) & ~early_standing).to_numpy()
    for measure, column in zip(WHO_MEASURES, ["_zlen", "_zwei", "_zbmi", "_zwfl"], strict=False):
        np.testing.assert_allclose(found[measure][current], expected[column][current], atol=0.006)


@pytest.mark.parametrize(
    ("reference", "age_years", "height_cm", "median_kg"),
    [("who", 1, 45, 2.441), ("who", 3, 65, 7.4327), ("cdc", 1, 45, 2.441),
     ("cdc", 3, 77, 10.274405), ("trisomy-21-us", 0.5, 50, 3.231)],
)  # fmt: skip
def test_weight_for_height_has_its_publishers_medians(reference, age_years, height_cm, median_kg):
    child = {"sex": "m", "age_years": age_years, "height_cm": height_cm, "weight_kg": median_kg}
    found = scores([child], reference, measures=["weight_for_height"])
    assert found.z.tolist() == pytest.approx([0], abs=1e-4)
    curve, *_ = centile_curves(
        builtin(reference), "weight_for_height", "male", [0], [age_years]
    ).curves
    assert curve.value[curve.height_cm.index(height_cm)] == pytest.approx(median_kg)


def test_weight_for_height_says_why_it_has_no_score():
    changes = [{}, {"age_days": 2000}, {"height_cm": 125}, {"height_cm": None}]
    found = scores([TODDLER | change for change in changes], measures=["weight_for_height"])
    reasons = ["", "age_not_covered", "height_not_covered", "missing_measure"]
    assert found.reason.fillna("").tolist() == reasons


@pytest.mark.parametrize(
    ("height_cm", "position", "as_at_days"),
    [(86.9, None, 500), (87, None, 910), (95, "lying", 500), (80, "standing", 910)],
)
def test_weight_for_height_needs_no_age(height_cm, position, as_at_days):
    child = TODDLER | {"height_cm": height_cm, "position": position}
    rows = [child | {"age_days": days} for days in (as_at_days, None)]
    found = scores(rows, measures=["weight", "weight_for_height"])
    assert found.reason.fillna("").tolist() == ["", "", "missing_age", ""]
    assert found.z[3] == found.z[1]


def test_a_missing_age_excuses_no_other_fault_and_is_in_no_age_band():
    changes = [{"weight_kg": 30}, {"oedema": "y"}, {"weight_kg": 9000}, {"height_cm": 150}]
    rows = pd.DataFrame([TODDLER, *(TODDLER | {"age_days": None} | one for one in changes)])
    scored = score(rows, reference="who", measures=["weight_for_height"])
    assert scored.tables["scores"].z.notna().tolist() == [True, True, False, False, False]
    assert "implausible" in scored.tables["scores"]["flags"][1]
    rows.loc[1, "weight_kg"] = 12.0
    scored = score(rows, reference="who", measures=["weight_for_height"], clean=True)
    assert "suspect" not in scored.tables["scores"]["flags"][1]
    bands = scored.tables["age_bands"]
    assert dict(zip(bands.age_band_years, bands.scores, strict=True)) == {"all": 2, "2 to 5": 1}


@pytest.mark.parametrize(
    ("inches", "pounds", "is_scored"), [(35.4, 28.7, True), (40, 28.7, False), (35.4, 40, False)]
)
def test_a_missing_age_hides_no_conflict_between_two_columns(inches, pounds, is_scored):
    child = TODDLER | {"height_cm": 90, "weight_kg": 13, "height_in": inches, "weight_lb": pounds}
    found = scores([child, child | {"age_days": None}, TODDLER], measures=["weight_for_height"])
    assert found.z.notna().tolist() == [is_scored, is_scored, True]


def test_a_score_with_no_age_is_never_called_the_most_recent():
    rows = pd.DataFrame([TODDLER | {"id": "a", "age_days": days} for days in (None, 900)])
    for some, has_latest in ((rows, False), (rows[1:], True)):
        scored = score(some, reference="who", measures=["weight_for_height"])
        answer = scored.views.report(scored.output, Selection())[0].text
        assert answer.startswith("Most recently") == has_latest


def test_by_default_a_further_measure_is_scored_where_the_reference_has_it():
    rows = [TODDLER | {"arm_circumference_cm": 15}]
    assert list(scores(rows).measure) == ["height", "weight", "bmi", "arm_circumference"]
    result = run_job("z-scores", read_rows(rows), reference="uk-who").result
    assert len(result.scores) == 3
    assert "no arm circumference" in result.notices[-1].message
    with pytest.raises(InputError):
        scores(rows, measures=["height", "wingspan"])


def test_a_weight_of_560_kg_is_implausible_on_the_cdc_though_its_z_is_modest():
    found = scores([{"sex": "f", "age_years": 17, "weight_kg": kg} for kg in (560, 150)], "cdc")
    assert found.z[0] < 4
    assert flagged(found, "implausible") == [True, False]
    lms = builtin("cdc").lms("weight", 0, np.array([17.0]))
    assert modified_z(np.array([560.0]), lms) == pytest.approx(28.9, abs=0.05)


@pytest.mark.parametrize(
    ("reference", "age", "measure", "low", "high"),
    [("who", 3, "weight", -6, 5), ("who", 9, "height", -6, 6), ("cdc", 1, "height", -6, 6),
     ("who", 1, "head_circumference", -5, 5), ("uk-who", 9, "height", -8, 8)],
)  # fmt: skip
def test_each_reference_has_its_own_limits(reference, age, measure, low, high):
    z = np.array([low - 0.05, low + 0.05, high - 0.05, high + 0.05])
    values = builtin(reference).lms(measure, 1, np.array([float(age)])).value(z)
    rows = [{"sex": "m", "age_years": age, "measure": measure, "value": value} for value in values]
    assert flagged(scores(rows, reference), "implausible") == [True, False, False, True]


def test_bmi_is_given_as_a_percentage_of_the_cdcs_95th_centile():
    (p95,) = centile_curves(builtin("cdc"), "bmi", "female", [1.645], [12]).curves[0].value
    rows = [{"sex": "f", "age_years": 12, "bmi": 1.3 * p95}]
    assert scores(rows, "cdc").percent_of_p95.tolist() == pytest.approx([130])
    assert "percent_of_p95" not in scores(rows)


@pytest.mark.parametrize("reference", ["uk-who", "who"])
@pytest.mark.parametrize(
    ("rule", "early_weeks"), [("always", [10, 10, 2]), ("preterm", [10, 0, 0]), ("never", [0] * 3)]
)
def test_any_gestation_rule_can_be_asked_of_any_reference(reference, rule, early_weeks):
    births = [(1, 30), (3, 30), (1, 38)]
    rows = [{"sex": "m", "age_years": a, "gestation_weeks": w, "weight_kg": 11} for a, w in births]
    found = scores(rows, reference, gestation_correction=rule)
    ages = found.age_years.to_numpy() - np.array(early_weeks) * 7 / 365.25
    for column, at in (("z", ages), ("uncorrected_z", found.age_years.to_numpy())):
        np.testing.assert_allclose(found[column], builtin(reference).lms("weight", 1, at).z(11.0))
    np.testing.assert_allclose(found.corrected_age_years, ages)


@pytest.mark.parametrize("rule", [None, "always"])
@pytest.mark.parametrize("reference", sorted(set(BUILTIN_NAMES) - {"turner"}))
def test_a_term_newborn_has_a_score_but_a_preterm_one_is_not_scored_as_one(reference, rule):
    rows = [
        {"sex": "m", "age_days": 0, "gestation_weeks": w, "weight_kg": 2.9} for w in (37, 39, 34)
    ]
    found = scores(rows, reference, gestation_correction=rule)
    assert found.z.notna().tolist() == [True, True, reference == "uk-who"]


def test_the_visits_on_each_side_of_a_step_are_flagged():
    heads = [
        {"id": name, "sex": "f", "age_days": days, "head_circumference_cm": 48}
        for name, days in [("a", 1800), ("a", 1000), ("a", 1460), ("a", 1462), ("b", 1462)]
    ]
    assert flagged(scores(heads, "uk-who"), "reference_join") == [False, False, True, True, False]
    early = {"id": "p", "sex": "m", "gestation_weeks": 26, "weight_kg": 11}
    rows = [early | {"age_days": days} for days in (700, 825, 832)]
    assert flagged(scores(rows), "correction_ends") == [False, True, True]
    assert not any(flagged(scores(rows, "uk-who"), "correction_ends"))


def test_a_surveys_decimal_months_are_whole_days_on_the_who():
    ages = [
        scores(
            [{"sex": "m", "age_months": m, "height_cm": 70} for m in months], measures=["height"]
        ).corrected_age_years
        * 365.25
        for months in ([1, 22.45], [1, 22.5])
    ]
    np.testing.assert_allclose(ages, [[30, 683], [30.4375, 684.84375]])
