import math
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auxo.shared.cohort.read import ReadOptions, read_rows
from auxo.shared.core.errors import InputError
from tests.cohort.reading import entries, read, reasons, refusal, row


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("height_cm", " 110,5 ", 110.5),
        ("height_cm", "1.105e2", 110.5),
        ("height_cm", "\uff11\uff11\uff10", 110),
        ("height_cm", "1.1 m", 110),
        ("Height", "110cm", 110),
        ("Height", "3' 7\"", 109.22),
        ("Height", "3 ft 7 in", 109.22),
        ("height_mm", "1 105", 110.5),
        ("height_in", 43, 109.22),
        ("weight_kg", "18,250", 18.25),
        ("weight_g", "18,250", 18.25),
        ("weight_g", "18\xa0250,5", 18.2505),
        ("weight_lb", 40, 18.1436948),
        ("Weight", "7 lb 4 oz", 3.28854468),
        ("Weight", "3,250 g", 3.25),
        ("BMI", "15.5 kg/m²", 15.5),
    ],
)
def test_a_number_as_people_write_it(column, cell, value):
    cohort = row(**{"height_cm": ..., column: cell})
    assert cohort.measurements.value == pytest.approx([value])
    assert reasons(cohort) == [None]


@pytest.mark.parametrize(
    "cell",
    ["tall", "about 110", "<110", "110?", "110-112", "1.1.0", "110 kg", "inf", -math.inf, "1e999",
     True, [110], {"cm": 110}, "1_10", "0x6e", "110 cm 111 cm", "\ufffd", "身長"],
)  # fmt: skip
def test_an_unreadable_cell_spoils_only_its_measurement(cell):
    cohort = row(height_cm=cell, weight_kg=18)
    assert reasons(cohort) == ["unreadable_number", None]
    assert np.isnan(cohort.measurements.value[0])


@pytest.mark.parametrize("cell", [None, "", " ", "NA", "n/a", "-", ".", "NULL", math.nan, "#N/A"])
def test_an_empty_cell_is_no_measurement(cell):
    assert list(row(height_cm=cell, weight_kg=18).measures) == ["weight"]
    assert reasons(row(height_cm=cell)) == ["no_measurement"]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"height_cm": 0}, "impossible_value"),
        ({"height_cm": 999}, "impossible_value"),
        ({"height_cm": ..., "bmi": 1000}, "impossible_value"),
        ({"height_cm": 70}, None),
        ({"height_cm": ..., "weight_kg": 0.3, "age_years": 0, "gestation_weeks": 22}, None),
        ({"sex": "unknown"}, "unknown_sex"),
        ({"id": "1.23457E+11"}, "rounded_id"),
        ({"sex": None}, "unknown_sex"),
        ({"age_years": -0.1}, "negative_age"),
        ({"age_years": 999}, "impossible_age"),
        ({"age_years": None}, "missing_age"),
        ({"age_years": "five"}, "unreadable_number"),
        ({"age_years": "-inf"}, "unreadable_number"),
        ({"age_months": 90}, "conflicting_values"),
        ({"gestation_days": 3}, "impossible_gestation"),
        ({"gestation_weeks": 280}, "impossible_gestation"),
        ({"gestation_weeks": 38, "gestation_days": 9}, "impossible_gestation"),
        ({"gestation_weeks": 38, "gestation_days": 200}, "impossible_gestation"),
        ({"gestation_weeks": "38+9"}, "unreadable_number"),
        ({"gestation_weeks": "early", "gestation_days": 270}, "unreadable_number"),
    ],
)
def test_the_reason_names_the_cause(cells, reason):
    assert reasons(row(**cells)) == [reason]


def test_thousands_are_told_from_decimals_by_the_file_or_the_option():
    assert read("sex;age_days;bmi\nF;1.461;15,5\n").age_years == [4]
    assert read('sex,age_days,bmi\nF,"1,461",15.5\n').age_years == [4]
    assert read("sex;age_days;weight_g\nF;1461;16.250\n").measurements.value == [16.25]
    unclear = "sex;age_days;bmi\nF;1.461;15\n"
    assert refusal(read, unclear).option == "decimal_mark"
    assert read(unclear, decimal_mark="comma").age_years == [4]
    assert read(unclear, decimal_mark="point").age_years == [1.461 / 365.25]


@pytest.mark.parametrize(
    ("cell", "male"),
    [("Male", 1), ("m", 1), ("BOY", 1), ("46XY", 1), ("46,XY", 1), ("männlich", 1), (" f. ", 0),
     ("girl", 0), ("46_xx", 0), ("45,X", 0)],
)  # fmt: skip
def test_sex_in_any_spelling(cell, male):
    assert row(sex=cell).male == [male]


def test_sex_as_numbers_needs_codes():
    data = "Sex,age_years,height_cm\n1,5,110\n2.0,5,110\n9,5,110\n"
    error = refusal(read, data)
    assert (error.option, error.column) == ("sex_codes", "Sex")
    assert [question.key for question in error.questions] == ["1", "2", "9"]
    cohort = read(data, sex_codes={"1": "male", "2": "female", "9": "unknown"})
    assert cohort.labels("sex").to_pylist() == ["male", "female", None]


def test_m_beside_h_is_not_taken_for_male():
    data = "sex,age_years,height_cm\nH,5,110\nM,5,110\n"
    assert refusal(read, data).option == "sex_codes"
    assert read(data, sex_codes={"H": "male", "M": "female"}).male.tolist() == [1, 0]


@pytest.mark.parametrize(
    "cells",
    [
        {"gestation_weeks": 38, "gestation_days": 2},
        {"gestation_weeks": 38, "gestation_days": 268},
        {"gestation_weeks": None, "gestation_days": 268},
        {"gestation_days": 268},
        {"gestation_weeks": "38+2"},
        {"Gestation": "38 + 2 weeks"},
        {"Gestation": "38w2d"},
        {"Gestation": "38 2/7"},
        {"Gestation": 268},
        {"GA": "38+2"},
    ],
)
def test_gestation(cells):
    assert row(**cells).gestation_weeks == pytest.approx([38 + 2 / 7])


@pytest.mark.parametrize(
    "cells",
    [{"age_days": 1461}, {"Age (months)": 48}, {"Age": "3y 12m"},
     {"age_years": 4, "age_months": 48}, {"Age": 4, "Age unit": "years"}],
)  # fmt: skip
def test_age_is_exact_at_a_birthday(cells):
    assert row(**{"age_years": ...} | cells).age_years == [4]


@pytest.mark.parametrize(
    "cell",
    ["2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.24", "31 Jan 2024", "31-JAN-24",
     "January 31st, 2024", "Wed, 31 Jan 2024", "31JAN2024", "20240131", "45322",
     "1/31/2024 3:15 PM", "2024-01-31T23:30:00-08:00", "2024-01-31 00:30:00+09:00",
     date(2024, 1, 31)],
)  # fmt: skip
def test_a_date_in_any_spelling(cell):
    cohort = row(age_years=..., birth_date="2020-01-31", date=cell)
    assert (cohort.age_years, cohort.labels("date").to_pylist()) == ([4], ["2024-01-31"])


@pytest.mark.parametrize(
    ("cell", "reason"),
    [("2019-12-31", "date_before_birth"), ("2023-02-30", "unreadable_date"), ("", "missing_age"),
     ("2023-02", "unreadable_date"), ("2023", "unreadable_date"), ("May 2023", "unreadable_date"),
     ("soon", "unreadable_date")],
)  # fmt: skip
def test_a_bad_date(cell, reason):
    assert reasons(row(age_years=..., birth_date="2020-01-31", date=cell)) == [reason]


def test_day_and_month_are_never_guessed():
    data = "sex,DOB,Date,height_cm\nF,01/02/2020,01/03/2020,55\n"
    assert refusal(read, data).option == "date_order"
    assert read(data, date_order="dmy").numbers("age_days")[0] == pytest.approx([29])
    assert read(data, date_order="mdy").numbers("age_days")[0] == pytest.approx([1])
    proved = data + "F,25/02/2020,26/02/2020,50\n"
    assert read(proved).numbers("age_days")[0] == pytest.approx([29, 1])
    assert refusal(read, proved + "F,02/25/2020,02/26/2020,50\n").option == "date_order"


def test_an_ambiguous_date_that_is_not_needed_does_no_harm():
    cohort = row(date="01/02/2020")
    assert (reasons(cohort), cohort.notices[0].code) == ([None], "ambiguous_date")


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ({"sex": "F"}, {"sex": "M"}, "conflicting_sex"),
        ({"birth_date": "2019-01-01"}, {"birth_date": "2019-01-02"}, "conflicting_birth_date"),
        ({"gestation_weeks": 30}, {"gestation_weeks": 34}, "conflicting_gestation"),
    ],
)
def test_one_id_cannot_be_two_children(first, second, reason):
    base = {"id": "a", "sex": "F", "birth_date": "2019-01-01", "date": "2024-01-01", "bmi": 15}
    assert reasons(read_rows([base | first, base | {"id": "b"}, base | second])) == [
        reason,
        None,
        reason,
    ]


def test_gestation_on_one_row_holds_for_the_child():
    cohort = read("id,sex,age_days,gestation_weeks\na,F,0,30\na,F,50,\nb,F,0,\n,F,0,31\n,F,9,\n")
    np.testing.assert_array_equal(cohort.gestation_weeks, [30, 30, np.nan, 31, np.nan])
    assert cohort.child.tolist() == [0, 0, 1, 2, 3]


def test_ids_stay_text():
    ids = ["007", "7", "7.0", "=1+1", "<script>", "$x_{", "../a", "None"]
    cohort = read_rows([{"id": each, "sex": "F", "age_years": 1} for each in [*ids, 7, " 7 "]])
    assert cohort.ids.to_pylist() == [*ids, "7", "7"]
    assert len(set(cohort.child)) == len(ids)


@pytest.mark.parametrize("cells", [{"id": "\ud800"}, {"\udfff": 1}])
def test_a_lone_surrogate_is_refused(cells):
    assert refusal(row, **cells).code == "invalid_text"


def test_a_long_column_with_decimal_commas():
    cm = np.linspace(100, 120, 50).round(3)
    rows = "".join(f"F;5,5;{each}\n" for each in cm).replace(".", ",")
    assert read("sex;age_years;height_cm\n" + rows).measurements.value.tolist() == cm.tolist()


def test_very_many_distinct_cells_are_read_a_batch_at_a_time(monkeypatch):
    monkeypatch.setattr("auxo.shared.cohort.cells._MANY_TEXTS", 7)
    rows = "".join(f"Zoe\u0308 {n},F,5.5,{100 + n / 4} cm\n" for n in range(50))
    cohort = read("id,sex,age_years,height\n" + rows)
    assert cohort.measurements.value.tolist() == [100 + n / 4 for n in range(50)]
    assert cohort.ids.to_pylist() == [f"Zoë {n}" for n in range(50)]


CELLS = st.none() | st.floats() | st.integers() | st.text("0123456789.,+-/e :'cmFj²", max_size=10)
NAMES = ["id", "birth_date", "date", "gestation_weeks", "gestation_days", "height_m", "height_cm",
         "Weight", "measure", "value", "unit", "note"]  # fmt: skip
RECORDS = st.fixed_dictionaries(
    {"sex": st.sampled_from("FMx"), "age_days": CELLS}, optional=dict.fromkeys(NAMES, CELLS)
)


@given(st.lists(RECORDS, min_size=1, max_size=4))
def test_every_row_has_a_sound_measurement_or_a_reason(rows):
    try:
        cohort = read_rows(rows)
    except InputError:
        return
    found, ok = cohort.measurements, cohort.measurements.reasons.ok
    assert set(found.row) == set(range(len(rows)))
    assert np.isfinite(found.value[ok] + (cohort.male + cohort.age_years)[found.row[ok]]).all()
    assert not np.isinf(
        np.concatenate([found.value, cohort.age_years, cohort.gestation_weeks])
    ).any()


@given(st.lists(CELLS, min_size=1, max_size=3), st.sampled_from(["height_cm", "weight_g"]))
def test_a_cell_reads_alike_in_a_short_column_and_a_long_one(cells, column):
    rows = [{"id": cell, "sex": "F", "age_years": 5, column: cell} for cell in cells]
    few, many = (read_rows(rows * times, ReadOptions(check_units=False)) for times in (1, 40))
    assert entries(many) == entries(few) * 40


def test_an_id_that_is_padded_with_nul_is_the_same_child():
    rows = [{"id": id, "sex": "F", "age_years": 5.5, "height_cm": 110} for id in ("a", "a\0\0")]
    assert read_rows(rows).ids.to_pylist() == ["a", "a"]
