"""LMS tables coming in, and going out."""

import numpy as np
import pytest

from auxo.shared.cohort.read import read_rows
from auxo.shared.core.errors import InputError, NotFoundError
from auxo.shared.jobs.runner import run_job
from auxo.shared.references.builtin import BUILTIN_NAMES, builtin
from auxo.shared.references.export import export_lms
from auxo.shared.references.upload import read_lms_table
from auxo.shared.reports.tables import to_csv
from tests.references.simulate import as_cohort, measurements

HEADER = "measure,sex,age_years,L,M,S"


def table(*rows, header=HEADER, **options):
    return read_lms_table("\n".join([header, *rows]).encode(), **options)


def heights(*pairs):
    return [f"height,male,{age},1,{median},0.04" for age, median in pairs]


def medians(reference, *ages):
    return reference.lms("height", 1, np.array(ages, float)).median


def test_the_uk90_file_as_it_is(real):
    uk90 = read_lms_table((real / "data/uk90_growth_ref.csv").read_bytes())
    rows = [
        {"sex": "male", "age_years": 1, "gestation_weeks": 40, "head_circumference_cm": 45},
        {"sex": "female", "age_years": 0, "gestation_weeks": 33, "height_cm": 44},
    ]
    z = uk90.score(read_rows(rows)).z
    assert z[0] == pytest.approx(-2.24, abs=0.005)
    assert abs(z[1]) < 1
    assert (len(uk90.curves), uk90.gestation) == (8, "always")


def test_no_interpolation_across_a_join_or_a_gap_and_none_beyond_the_ends():
    rows = [
        *heights((1, 75), (2, 87), (2, 86), (3, 96)),
        "height,male,4,,,",
        *heights((5, 110), (6, 116)),
    ]
    expected = [np.nan, 75, 81, 86, 91, 96, np.nan, 110, 116, np.nan]
    for reference in (table(*rows), read_lms_table(to_csv(export_lms(table(*rows)).table))):
        np.testing.assert_allclose(
            medians(reference, 0.99, 1, 1.5, 2, 2.5, 3, 3.1, 5, 6, 6.01), expected
        )
    assert np.isnan(reference.centiles("height", "male", np.zeros(1)).value).sum() == 1


def test_a_cubic_is_reproduced_from_rows_in_any_order():
    ages = [4, 1, 6.5, 2, 3.5, 8]
    reference = table(*heights(*((age, 60 + age**3 / 5) for age in ages)))
    np.testing.assert_allclose(medians(reference, 2.7, 5), 60 + np.array([2.7, 5]) ** 3 / 5)


def test_very_uneven_ages_do_not_make_a_curve_swing():
    reference = table(*heights((0, 50), (0.01, 51), (10, 140), (18, 176)))
    assert medians(reference, 5)[0] == pytest.approx(95.5, abs=0.1)


def test_a_table_whose_spread_would_turn_negative_between_rows_is_refused():
    with pytest.raises(InputError, match="below zero"):
        table(*(f"height,m,{age},1,90,{cv}" for age, cv in enumerate([0.4, 0.04, 0.04, 0.4])))


def test_the_gestation_rule_comes_from_the_uploader_then_the_file_then_the_ages():
    rows = heights((0, 50), (1, 75))
    stated = {"header": f"{HEADER},gestation"}
    assert table(*rows).gestation == "preterm"
    assert table(*heights((-0.1, 46), (1, 75))).gestation == "always"
    assert table(*(f"{row},never" for row in rows), **stated).gestation == "never"
    assert (
        table(*(f"{row},never" for row in rows), **stated, gestation="always").gestation == "always"
    )


@pytest.mark.parametrize(
    ("last", "row", "column"),
    [
        ("height,male,3,1,0.96,0.04", 3, "M"),
        ("height,male,3,1,96,4.1", 3, "S"),
        ("height,male,3,,96,0.04", 3, "L"),
        ("height,male,soon,1,96,0.04", 3, "age_years"),
        ("height,1,3,1,96,0.04", 3, "sex"),
        ("span,male,3,1,96,0.04", 3, "measure"),
        ("height,male,2,1,86,0.04", 3, "age_years"),
        ("height,male,1,1,76,0.04", 3, "age_years"),
        ("height,female,1,1,74,0.04", 3, "age_years"),
    ],
)
def test_a_fault_is_pointed_at(last, row, column):
    with pytest.raises(InputError) as caught:
        table(*heights((1, 75), (2, 87)), last)
    assert (caught.value.row, caught.value.column) == (row, column)


@pytest.mark.parametrize("text", [HEADER, "id,sex,age_years,height_cm\n1,male,2,87", "\0\1\2"])
def test_what_is_no_lms_table_is_refused(text):
    with pytest.raises(InputError):
        read_lms_table(text.encode())


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_a_built_in_comes_back_exactly_with_its_tails_and_gestation_rule(name):
    cohort = as_cohort(measurements(builtin("uk-who"), 1500, sd=1.6, ages=(0, 12)))
    exported = export_lms(builtin(name))
    again = read_lms_table(to_csv(exported.table))
    assert exported.max_z_error == 0
    np.testing.assert_allclose(again.score(cohort).z, builtin(name).score(cohort).z, atol=1e-9)


@pytest.mark.parametrize(
    ("baseline", "options", "least", "most"),
    [
        ("uk-who", {"joins": "keep"}, 0, 0.001),
        ("uk-who", {"method": "lms"}, 0, 0.001),
        ("who", {}, 0.01, 1),
    ],
)
def test_a_fitted_chart_comes_back_within_the_error_stated(baseline, options, least, most):
    rows = measurements(
        builtin(baseline), 1200, mean=-1.5, ages=(0, 9), measures=("height", "weight")
    )
    cohort = as_cohort(rows)
    chart = run_job("chart", cohort, baseline=baseline, **options).result.fitted
    exported = export_lms(chart)
    z, again = chart.score(cohort).z, read_lms_table(to_csv(exported.table)).score(cohort).z
    usual = np.abs(z) < 3
    assert least < exported.max_z_error < most
    assert np.abs(again - z)[usual].max() < 1.05 * exported.max_z_error
    with pytest.raises(NotFoundError):
        export_lms(chart, "another")


def test_a_table_names_measures_and_sexes_as_a_dataset_does():
    table = HEADER + "\n{0},Jongen,0,1,35,0.04\n{0},Jongen,1,1,45,0.04"
    (curve,) = read_lms_table(table.format("OFC").encode()).curves
    assert (curve.measure, curve.sex) == ("head_circumference", "male")
    with pytest.raises(InputError, match="`measure`"):
        read_lms_table(table.format("height_in").encode())
