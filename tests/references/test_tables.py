"""LMS tables coming in, and going out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auxo.shared.cohort.cohort import SEXES
from auxo.shared.cohort.options import ReadError, ReadOptions
from auxo.shared.cohort.read import read_frame, read_rows
from auxo.shared.core.errors import InputError, NotFoundError
from auxo.shared.jobs.runner import run_job
from auxo.shared.references.builtin import BUILTIN_NAMES, builtin
from auxo.shared.references.export import export_lms
from auxo.shared.references.upload import TableOptions, read_lms_table
from auxo.shared.reports.figures import render
from auxo.shared.reports.printable import printable_chart
from auxo.shared.reports.tables import to_csv
from tests.references.simulate import as_cohort, measurements

HEADER = "measure,sex,age_years,L,M,S"


def read(data, **options):
    return read_lms_table(data, options=TableOptions(**options))


def table(*rows, header=HEADER, **options):
    return read("\n".join([header, *rows]).encode(), **options)


def heights(*pairs):
    return [f"height,male,{age},1,{median},0.04" for age, median in pairs]


def medians(reference, *ages):
    return reference.lms("height", 1, np.array(ages, float)).median


def test_the_uk90_file_as_it_is(real):
    uk90 = read((real / "data/uk90_growth_ref.csv").read_bytes())
    rows = [
        {"sex": "male", "age_years": 1, "gestation_weeks": 40, "head_circumference_cm": 45},
        {"sex": "female", "age_years": 0, "gestation_weeks": 33, "height_cm": 44},
    ]
    z = uk90.score(read_rows(rows)).z
    assert z[0] == pytest.approx(-2.24, abs=0.005)
    assert abs(z[1]) < 1
    assert (len(uk90.curves), uk90.gestation) == (16, "always")
    assert uk90.curve("sitting_height", "male")
    assert "`leglen`, `waist`, `bfat`" in uk90.notices[0].message


def test_no_interpolation_across_a_join_or_a_gap_and_none_beyond_the_ends():
    rows = [
        *heights((1, 75), (2, 87), (2, 86), (3, 96)),
        "height,male,4,,,",
        *heights((5, 110), (6, 116)),
    ]
    expected = [np.nan, 75, 81, 86, 91, 96, np.nan, 110, 116, np.nan]
    for reference in (table(*rows), read(to_csv(export_lms(table(*rows)).table))):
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
        ("height,,3,1,96,0.04", 3, "sex"),
        (",male,3,1,96,0.04", 3, "measure"),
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
        read(text.encode())


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_a_built_in_comes_back_exactly_with_its_tails_and_gestation_rule(name):
    cohort = as_cohort(measurements(builtin("uk-who"), 1500, sd=1.6, ages=(0, 12)))
    exported = export_lms(builtin(name))
    again = read(to_csv(exported.table))
    assert exported.max_z_error == 0
    np.testing.assert_allclose(again.score(cohort).z, builtin(name).score(cohort).z, atol=1e-9)


@pytest.mark.parametrize(
    ("baseline", "mean", "options"),
    [
        ("uk-who", -1.5, {"joins": "keep"}),
        ("uk-who", 0, {"method": "lms"}),
        ("who", -2, {"criterion": "bic"}),
        ("cdc", 1.5, {"criterion": "bic"}),
        ("cdc", 1.5, {}),
    ],
)
def test_a_fitted_chart_comes_back_small_and_within_the_error_stated(baseline, mean, options):
    cohort = as_cohort(measurements(builtin(baseline), 2400, mean=mean, ages=(0, 17)))
    chart = run_job("chart", cohort, baseline=baseline, **options).result.fitted
    exported = export_lms(chart)
    file = to_csv(exported.table)
    again, z = read(file), np.linspace(-3, 3, 23)
    for curve in again.curves:
        ages = np.random.default_rng(0).uniform(curve.start, curve.end, 2000)
        values = chart.centiles(curve.measure, curve.sex, z, ages).value
        scored = again.lms(curve.measure, SEXES.index(curve.sex), ages).z(values)
        assert np.abs(scored - z[:, None])[np.isfinite(values)].max() < 0.012
    assert (len(again.curves), exported.max_z_error < 0.01, len(file) < 60_000) == (8, True, True)
    with pytest.raises(NotFoundError):
        export_lms(chart, "another")


def test_a_table_names_measures_and_sexes_as_a_dataset_does():
    table = HEADER + "\n{0},Jongen,0,1,35,0.04\n{0},Jongen,1,1,45,0.04"
    (curve,) = read(table.format("OFC").encode()).curves
    assert (curve.measure, curve.sex) == ("head_circumference", "male")
    (curve,) = read(table.format("height_in").encode()).curves
    assert curve.segments[0].lms[1] == pytest.approx([88.9, 114.3])


def test_weight_for_height_is_exported_as_a_table_of_its_own():
    exported = export_lms(builtin("who"), measure="weight_for_height").table
    again, ages = read(to_csv(exported)).weight_for_height, np.array([1.0, 3])
    z = [
        t.lms(1, ages, np.full(2, 85.0)).z(np.full(2, 18.0))
        for t in (again, builtin("who").weight_for_height)
    ]
    np.testing.assert_allclose(*z)


CODES = {"sex_codes": {"1": "male", "2": "female"}}
ONE_MEASURE = """Sex,Age,L,M,S,P50
1,24,1,87,.04,87
1,48,1,103,.04,103
Sex,Age,L,M,S,P50
2,24,1,85,.04,85
2,48,1,101,.04,101"""
SIDE_BY_SIDE = """Made up,,,,,,
,Height (cm),,,,,
,Girls,,,Boys,,
Years,L,M,S,L,M,S
2,1,85,.04,1,87,.04
4,1,99,.04,1,103,.04
,,,,,,
Source: none,,,,,,"""
TAGGED = """age_years,boys_L,boys_M,boys_S,girls_L,girls_M,girls_S
2,1,870,.04,1,850,.04
4,1,1030,.04,1,990,.04"""
BOYS = {"measure": "stature", "sex": "male"}


def test_one_refusal_asks_for_all_that_the_file_cannot_say():
    with pytest.raises(ReadError) as caught:
        read(ONE_MEASURE.encode())
    asked = {(question.option, question.key) for question in caught.value.questions}
    assert asked == {("measure", None), ("age_unit", None), ("sex_codes", "1"), ("sex_codes", "2")}
    found = read(ONE_MEASURE.encode(), measure="height", age_unit="months", **CODES)
    assert medians(found, 3) == pytest.approx([95])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (SIDE_BY_SIDE, {}),
        (TAGGED, {"measure": "height_mm"}),
        ("Height-for-age BOYS,,,\nMonth,L,M,S\n24,1,87,.04\n48,1,103,.04", {}),
        ("Agemos;Lambda;Mu;Sigma\n24;1;87;0,04\n48;1;103;0,04", BOYS),
        ("Age (years),L (power),M (median),S (CV)\n2,1,87,.04\n4,1,103,.04", BOYS),
    ],
)
def test_a_table_loads_as_its_publisher_laid_it_out(text, options):
    assert medians(read(text.encode(), **options), 3) == pytest.approx([95])


def test_lengths_give_way_to_heights_at_two_years():
    rows = ["1,1,75,.04,,,", "1.5,1,81,.04,1,80,.04", "3,1,99,.04,1,98,.04", "4,,,,1,110,.04"]
    found = table("Years,L,M,S,L,M,S", *rows, header=",Length,,,Height,,", sex="male")
    assert medians(found, 1.999999, 2) == pytest.approx([87, 86], abs=1e-3)


@pytest.mark.parametrize(
    "options", [{"sex_codes": {"1": "male", "2": "male"}}, {"sex_codes": {"1": "male"}}]
)
def test_sex_codes_must_explain_the_file(options):
    with pytest.raises(InputError):
        read(ONE_MEASURE.encode(), measure="height", age_unit="months", **options)


def test_any_numeric_column_is_scored_by_a_table_of_that_name():
    bone = table("spine_bmd,f,10,1,0.7,0.1", "spine_bmd,f,12,1,0.9,0.1")
    rows = read_rows([{"sex": "f", "age_years": 11, "spine_bmd": 0.72}])
    (score,) = run_job("z-scores", rows, reference=bone).result.scores.to_pylist()
    assert (score["measure"], score["z"]) == ("spine_bmd", pytest.approx(-1))


@pytest.mark.parametrize(
    ("file", "options", "measure"),
    [
        ("acanthro.txt", {"measure": "arm_circumference", "age_unit": "days"}, "arm_circumference"),
        ("lenanthro.txt", {"measure": "height", "age_unit": "days"}, "height"),
        ("statage.xls", {"measure": "height"}, "height"),
        *(
            (name, {}, "weight_for_height")
            for name in ("wfhanthro.txt", "wflanthro.txt", "wtleninf.xls", "wtstat.xls")
        ),
    ],
)
def test_a_published_table_scores_its_own_medians_at_zero(real, file, options, measure):
    path = real / "tables" / file
    found = read(path.read_bytes(), **options, **CODES)
    sex, x, _, median = (
        (
            pd.read_excel(path, engine="calamine")
            if file.endswith("xls")
            else pd.read_csv(path, sep="\t")
        )
        .iloc[:, :4]
        .to_numpy()
        .T
    )
    rows = {"age_years": 2.5, "height_cm": x, "weight_kg": median}
    if options:
        rows = {f"age_{options.get('age_unit', 'months')}": x, f"{measure}_cm": median}
    frame = pd.DataFrame({"sex": np.where(sex == 1, "m", "f"), **rows})
    cohort = read_frame(frame, ReadOptions(check_units=False))
    z = run_job("z-scores", cohort, reference=found, measures=[measure]).result.scores["z"]
    assert np.abs(z.to_numpy()).max() < 1e-6


def test_the_cdcs_charts_side_by_side_score_their_medians_at_zero(real):
    path = real / "tables/USCDC2000.csv"
    found, frame = read(path.read_bytes()), pd.read_csv(path, skiprows=3, header=None)
    ages = frame[0].to_numpy()
    for place, measure in enumerate(["height", "height", "weight", "bmi", "head_circumference"]):
        for male in (0, 1):
            median = frame[2 + 6 * place + 3 * (1 - male)].to_numpy()
            own = np.isfinite(median) & (ages < 2 if place == 0 else (ages >= 2) | (place > 1))
            assert np.abs(found.lms(measure, male, ages[own]).z(median[own])).max() < 1e-6


@pytest.mark.parametrize(("measure", "lying_z"), [("length", 0), ("height", -0.7 / 3.6)])
def test_a_table_of_lengths_to_three_years_takes_a_lying_child_as_measured(measure, lying_z):
    rows = b"age_months,L,M,S\n0,1,50,0.04\n30,1,90,0.04\n36,1,95,0.04"
    reference = read(rows, measure=measure, sex="male")
    child = read_rows([{"sex": "m", "age_months": 30, "height_cm": 90, "position": "lying"}])
    (z,) = run_job("z-scores", child, reference=reference).result.scores["z"].to_pylist()
    assert z == pytest.approx(lying_z)


def test_sitting_height_goes_from_an_uploaded_uk90_through_a_gene_chart_to_a_sheet(real):
    uk90 = read((real / "data/uk90_growth_ref.csv").read_bytes())
    cohort = as_cohort(measurements(uk90, 200, mean=-2, ages=(1, 16), measures=("sitting_height",)))
    chart = run_job("chart", cohort, baseline=uk90, measures=["sitting_height"])
    scores = run_job("z-scores", cohort, reference=chart).result.scores
    assert np.mean(scores["z"]) == pytest.approx(0, abs=0.2)
    child = read_rows([{"sex": "m", "age_years": 8, "sitting_height_cm": 64.5}])
    sheet = render(
        printable_chart(chart.result.fitted, "sitting_height", "male", child=child), "svg"
    )
    assert b"Sitting height (cm)" in sheet
    assert b">64.5<" in sheet


CELLS = [
    "",
    "L",
    "M",
    "S",
    "sex",
    "age",
    "Length",
    "boys",
    "1",
    "2",
    "-1",
    "0.04",
    "87",
    "NA",
    "1e999",
    "loh",
    "z_sd",
    "sigma",
    "measure",
]


@given(
    st.sampled_from([ONE_MEASURE, SIDE_BY_SIDE, TAGGED]),
    st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.sampled_from(CELLS)), max_size=5),
)
def test_a_damaged_table_is_refused_or_gives_sound_curves(text, changes):
    cells = [line.split(",") for line in text.splitlines()]
    for row, column, cell in changes:
        cells[row % len(cells)][column % len(cells[0])] = cell
    file = "\n".join(map(",".join, cells)).encode()
    try:
        found = read(file, measure="height", age_unit="months", **CODES)
    except InputError:
        return
    for curve in found.curves:
        values = found.centiles(curve.measure, curve.sex, np.zeros(1)).value
        assert np.nanmin(values) >= 15
