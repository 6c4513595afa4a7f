import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rcpchgrowth.global_functions import sds_for_measurement

from auxo.shared.cohort.cohort import SEXES
from auxo.shared.cohort.measures import USUAL_MEASURES
from auxo.shared.cohort.read import read_files, read_frame
from auxo.shared.core import codec
from auxo.shared.core.errors import NotFoundError
from auxo.shared.references.baseline import Baseline
from auxo.shared.references.builtin import BUILTIN_NAMES, builtin
from auxo.shared.references.curves import centile_curves
from auxo.shared.references.gestation import corrected_age
from auxo.shared.references.lms import LMS

EDGE_DAYS = [-120, -119, -106, -105, -1, 0, 13, 14, 730, 731, 1460, 1461, 1856, 1857, 7305, 7306]


def oracle(name, measure, sex, age, value):
    reference = {"turner": "turners-syndrome", "trisomy-21-us": "trisomy-21-aap"}.get(name, name)
    try:
        return sds_for_measurement(
            reference, age, measure.replace("head_circumference", "ofc"), value, sex
        )
    except LookupError:
        return np.nan


@pytest.mark.parametrize("name", BUILTIN_NAMES)
@pytest.mark.parametrize("measure", USUAL_MEASURES)
def test_scores_and_gaps_are_those_of_rcpchgrowth(name, measure):
    rng = np.random.default_rng(1)
    days = np.concatenate([EDGE_DAYS, rng.integers(-125, 800, 25), rng.integers(800, 7400, 40)])
    ages = np.concatenate([days / 365.25, rng.uniform(0, 20, 15), [1, 2, 3, 5, 10, 17, 18, 19]])
    for male, sex in enumerate(SEXES):
        lms = builtin(name).lms(measure, male, ages)
        values = lms.value(rng.uniform(-4.5, 4.5, len(ages)))
        values = np.where(np.isnan(values), np.nan_to_num(lms.median, nan=10), values)
        expected = [oracle(name, measure, sex, *case) for case in zip(ages, values, strict=True)]
        np.testing.assert_allclose(lms.z(values), expected, atol=0.001)


def test_the_validation_cases_of_the_rcpch(real):
    cases = real / "expected/uk_who_z.csv"
    z = builtin("uk-who").score(read_files([cases.read_bytes()])).z
    np.testing.assert_allclose(z, pd.read_csv(cases).z_rcpchgrowth, atol=0.001)


def test_mistakes_of_other_software(real):
    for name, cases in pd.read_csv(real / "expected/z_cases.csv").groupby("reference"):
        scores = builtin(name).score(read_frame(cases))
        np.testing.assert_allclose(scores.z, cases.z, atol=0.002)
        assert list(scores.reasons.ok) == list(cases.z.notna())


@pytest.mark.parametrize(("measure", "column"), [(0, "zlen"), (1, "zwei")])
def test_the_content_studys_own_scores(real, measure, column):
    cohort = read_files([(real / "data/content.csv").read_bytes()])
    z = builtin("who").score(cohort).z[cohort.measurements.measure == measure]
    np.testing.assert_allclose(
        z, pd.read_csv(real / "expected/content_who_z.csv")[column], atol=0.03
    )


@given(
    st.sampled_from(["uk-who", "who", "cdc"]),
    st.sampled_from(["height", "weight", "bmi"]),
    st.floats(2, 10),
)
def test_value_and_z_are_inverses_and_rise_together(name, measure, age):
    z, lms = np.linspace(-6, 12, 181), builtin(name).lms(measure, 1, np.array([age]))
    values = lms.value(z)
    exists = np.isfinite(values)
    np.testing.assert_allclose(lms.z(values)[exists], z[exists], atol=1e-7)
    assert exists[30:80].all()
    assert (np.diff(values[exists]) > 0).all()


def test_z_is_continuous_through_a_power_of_zero():
    z = LMS(np.array([-1e-12, 0, 1e-12]), np.full(3, 10.0), np.full(3, 0.1)).z(np.full(3, 12.0))
    np.testing.assert_allclose(z, np.log(1.2) / 0.1, rtol=1e-11)


def test_extended_bmi_stays_finite():
    z = builtin("cdc").lms("bmi", 1, np.array([3.0])).z(np.array([40.0, 80, 150]))
    assert np.isfinite(z).all()
    assert (np.diff(z) > 0).all()


@pytest.mark.parametrize(
    ("rule", "weeks", "age", "early_weeks"),
    [
        ("always", 38, 15, 2),
        ("always", 42, 0, -2),
        ("always", np.nan, 1, 0),
        ("preterm", 37, 0.5, 0),
        ("preterm", 30, 2.1, 10),
        ("preterm", 30, 2.2, 0),
        ("never", 30, 0.5, 0),
    ],
)
def test_gestation_rules(rule, weeks, age, early_weeks):
    corrected = corrected_age(np.array([age]), np.array([weeks]), rule)
    assert corrected[0] == pytest.approx(age - early_weeks * 7 / 365.25)


def test_a_join_is_found_however_the_age_was_summed():
    weeks = np.arange(23 * 7, 42 * 7) / 7
    ages = corrected_age((294 - weeks * 7) / 365.25, weeks, "always")
    assert np.ptp(builtin("uk-who").lms("weight", 1, ages).median) < 1e-9


def test_default_curves_are_the_nine_with_both_sides_of_each_join():
    curves = centile_curves(builtin("uk-who"), "head_circumference", "male").curves
    assert [round(c.centile) for c in curves] == [0, 2, 9, 25, 50, 75, 91, 98, 100]
    at_four = np.flatnonzero(np.abs(curves[4].age_years - 4) < 1e-4)
    assert [round(curves[4].value[place], 1) for place in at_four] == [50.2, 52.2]
    assert curves[4].lower is None


def test_a_centile_that_does_not_exist_is_null():
    found = centile_curves(builtin("uk-who"), "bmi", "male", [0, 8], [10, 30])
    values = [curve["value"] for curve in json.loads(codec.to_json(found))["curves"]]
    assert values == [[pytest.approx(16.42, abs=0.01), None], [None, None]]
    assert [notice.code for notice in found.notices] == ["age_not_covered"]
    with pytest.raises(NotFoundError, match="height for males"):
        centile_curves(builtin("turner"), "height", "male")
    with pytest.raises(NotFoundError, match="group"):
        centile_curves(builtin("who"), "height", "male", group="GENE1")


@pytest.mark.parametrize("bridge", [False, True])
def test_a_baseline_is_small_and_restores_from_json(bridge):
    named = Baseline.of(builtin("cdc"), bridge=bridge)
    copied = Baseline.of(builtin("cdc").only(USUAL_MEASURES), ["height"], bridge)
    assert len(codec.to_json(named)) < 50
    for baseline in (named, copied):
        restored = codec.convert(json.loads(codec.to_json(baseline)), Baseline)
        ages = np.linspace(0, 20, 50)
        expected = named.reference.lms("height", 0, ages).median
        np.testing.assert_array_equal(restored.reference.lms("height", 0, ages).median, expected)


@pytest.mark.parametrize("name", ["who", "uk-who", "turner"])
def test_many_ages_at_once_get_the_same_bits_as_a_few(name):
    table, random = builtin(name), np.random.default_rng(0)
    rows = np.concatenate([segment.age_years for segment in table.curves[0].segments])
    ages = np.concatenate([random.uniform(-2, 25, 6_000), rows, rows - 1e-9, [np.nan, np.inf]])
    male = random.choice([0, 1, np.nan], len(ages))
    for measure in ("height", "head_circumference", "unknown"):
        few = zip(np.array_split(male, 10), np.array_split(ages, 10), strict=True)
        apart = np.concatenate([table.lms(measure, *part).median for part in few])
        np.testing.assert_array_equal(table.lms(measure, male, ages).median, apart)
