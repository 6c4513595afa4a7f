"""Exports as hospitals and registries write them. All children are invented."""

import json

import numpy as np
import pandas as pd
import pytest

from auxo.shared.cohort.columns.headers import meaning
from auxo.shared.cohort.measures import MEASURES, USUAL_AGES_YEARS
from auxo.shared.cohort.read import read_frame
from tests.cohort.reading import entries, notices, read, reasons, refusal, row


def test_a_german_sheet_from_excel():
    text = (
        "PatNr;Geschlecht;Geb.-Datum;Untersuchungsdatum;Körpergröße (cm);Körpergewicht (kg);SSW\n"
        "1;Mädchen;14. Mär 2019;14.03.2023;101,5;16,250;32+0\n"
    )
    assert entries(read(text.encode("cp1252")))[:2] == [
        ("1", "height", 0, 4, 32, 101.5, None),
        ("1", "weight", 0, 4, 32, 16.25, None),
    ]


@pytest.mark.parametrize(
    ("boy", "girl"),
    [("Erkek", "K\u0131z"), ("ERKEK", "KADIN"), ("Homme", "Femme"), ("jongen", "meisje"),
     ("Junge", "Mädchen"), ("Varón", "Mujer")],
)  # fmt: skip
def test_sex_in_other_languages(boy, girl):
    assert read(f"sex,age_years\n{boy},1\n{girl},1\n").male.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("first", "second", "codes"), [("V", "M", {}), ("E", "K", {}), ("H", "M", {"H": "male"})]
)
def test_letters_that_depend_on_the_language_need_codes(first, second, codes):
    data = f"sex,age_years\n{first},1\n{second},1\n"
    assert refusal(read, data, sex_codes=codes).code == "sex_codes_needed"


def test_redcap_gives_sex_and_birth_date_at_enrolment_only():
    top = "record_id,sex,dob,visit_date,height_cm\n1,F,2020-01-01,,\n1,,,2024-01-01,101\n"
    assert entries(read(top))[1] == ("1", "height", 0, 4, -1, 101, None)
    assert entries(read(top + top.partition("\n")[2])) == entries(read(top)) * 2
    usually_repeated = read(top + "2,M,2020-01-01,2024-01-01,102\n2,M,2020-01-01,2025-01-01,109\n")
    assert reasons(usually_repeated)[1] == "unknown_sex"


@pytest.mark.parametrize(
    ("headers", "cells", "value"),
    [
        ("Weight (lb),Weight (oz)", "7,8", 3.4019428),
        ("Weight (lb),oz", "7,15", 3.6003894),
        ("Height (ft),Inches", "4,11", 149.86),
        ("height_ft,height_in", "4,59", 149.86),
        ("Height (ft/in)", "4'11", 149.86),
        ("Height", "4' 11''", 149.86),
        ("Weight", "40 kg (88 lb 3 oz)", 40),
        ("weight_lb,weight_kg", "8,3.45", 3.45),
    ],
)
def test_pounds_and_ounces_and_feet_and_inches(headers, cells, value):
    cohort = read(f"sex,age_years,{headers}\nF,1,{cells}\n")
    assert (cohort.measurements.value, reasons(cohort)) == (pytest.approx([value]), [None])


def test_ounces_without_their_pounds_are_no_weight():
    cohort = read("sex,age_days,weight_lb,weight_oz\nF,0,7,8\nF,0,,8\nF,0,7,x\nF,0,7,\n")
    assert reasons(cohort) == [None, "missing_value", "unreadable_number", None]


def test_bare_feet_may_hide_inches():
    data = "sex,age_years,Height (ft)\nF,11,4.11\n"
    assert refusal(read, data).code == "ambiguous_number"
    mapped = read(data, columns={"Height (ft)": "height_ft"})
    assert mapped.measurements.value == pytest.approx([4.11 * 30.48])


@pytest.mark.parametrize(
    ("cells", "years"),
    [({"age_years": 2, "age_months": 6}, 2.5), ({"age_years": 2, "Months": 9}, 2.75),
     ({"age_years": 0.12, "age_months": 1}, 0.12), ({"age_years": 0, "age_months": 6}, 0.5),
     ({"age_years": "5 y.o."}, 5)],
)  # fmt: skip
def test_years_and_months(cells, years):
    assert row(height_cm=..., **cells).age_years == pytest.approx([years])


def test_a_letter_after_the_age_is_not_its_months():
    assert row(height_cm=..., M=3).age_years == [5]


def test_one_childs_ages_in_whole_years_get_a_notice():
    rows = "".join(f"a,F,{age},{78 + 6 * age}\n" for age in range(3, 13))
    data = "id,sex,age_years,height_cm\n" + rows
    assert list(notices(read(data))) == ["whole_years"]
    assert not notices(read(data + "a,F,5.5,112\n"))
    assert not notices(read(data, ages="exact"))


@pytest.mark.parametrize(
    "header",
    ["Weeks gestation", "weeks_of_gestation", "Gestation (completed weeks)", "GA (wks+days)",
     "Gestation at delivery", "Birth GA", "EGA", "Gestational age at birth (weeks)"],
)  # fmt: skip
def test_gestation_under_its_many_names(header):
    assert row(**{header: 28}).gestation_weeks == [28]


@pytest.mark.parametrize("header", ["GAD", "HCM", "Birth weight", "Weeks"])
def test_a_lookalike_header_has_no_role(header):
    assert meaning(header) is None


def test_a_column_that_may_be_the_gestation_is_pointed_out():
    assert "`gest_lmp`" in notices(row(gest_lmp=28))["column_not_understood"]
    assert not notices(row(suggestion="x"))


def test_gestation_as_midwives_write_it():
    cohort = read("sex,age_days,gestation,bmi\nF,0,32/40,12\nF,0,32w0,12\nF,0,Term,12\n")
    assert [(e[4], e[6]) for e in entries(cohort)] == [(32, None), (32, None), (-1, None)]


def test_a_mistyped_gestation_does_not_leave_the_later_visits_at_term():
    cohort = read("id,sex,age_days,gestation,bmi\n1,F,0,28+9,9\n1,F,90,,13\n2,F,90,,13\n")
    assert reasons(cohort) == ["unreadable_number", "impossible_gestation", None]


def test_the_specific_header_comes_before_the_general_one():
    headers = "ID,Patient ID,Sex,Sex at birth,DOB,Date,Measurement date,height_cm"
    cohort = read(f"{headers}\n1,A,M,F,2020-01-01,2025-06-01,2024-01-01,101\n")
    assert entries(cohort) == [("A", "height", 0, 4, -1, 101, None)]


def test_the_units_of_long_rows_are_not_overlooked():
    cohort = read("sex,age_years,measure,value,Result Units\nF,5,weight,40,lb\nF,5,Wt lb,40,kg\n")
    assert cohort.measurements.value[0] == pytest.approx(18.143695)
    assert reasons(cohort) == [None, "conflicting_values"]


def test_headers_can_state_the_order_of_day_and_month():
    cohort = read("sex,DOB (mm/dd/yyyy),Date (MM/DD/YY)\nF,01/02/2020,01/03/20\n")
    assert cohort.numbers("age_days")[0] == pytest.approx([1])


def test_one_systems_dates_prove_nothing_of_anothers():
    american, german = "sex,dob,date\nF,03/04/2019,06/25/2021\n", "sex;dob;date\nF;3.4.19;6.1.21\n"
    assert refusal(read, american, german).code == "ambiguous_date"


def test_an_oracle_timestamp():
    assert row(age_years=..., dob="13-OCT-19", date="13-OCT-23 10.30.00.000 AM").age_years == [4]


def test_a_long_id_that_a_workbook_has_rounded():
    assert reasons(row(id=1.234567890123457e16)) == ["rounded_id"]


def test_one_child_with_primordial_dwarfism_is_kept_with_a_notice():
    visits = ["1,48,2.6", "2,55,3.6", "3,60,4.4", "5,68,5.6", "8,77,7.5"]
    cohort = read("id,sex,age_years,height_cm,weight_kg\n" + "".join(f"1,F,{v}\n" for v in visits))
    assert (set(reasons(cohort)), list(notices(cohort))) == ({None}, ["doubtful_unit"])


def simulated_cohort(ages, years_per_unit, share, cv, seed):
    """Thirty children at `share` of the usual height, and of the same build as the usual child."""
    rng = np.random.default_rng(seed)
    stated = rng.uniform(*ages, 30).round(2)
    size = share * np.exp(cv * rng.normal(size=30))
    frame = pd.DataFrame({"id": range(30), "sex": "F", "age_years": stated})
    for name, power in (("height_cm", 1), ("weight_kg", 2.7)):
        usual = MEASURES[name.partition("_")[0]].usual.values
        frame[name] = np.interp(stated * years_per_unit, USUAL_AGES_YEARS, usual) * size**power
    return frame


@pytest.mark.parametrize("seed", range(5))
def test_a_cohort_with_primordial_dwarfism_is_not_taken_for_ages_in_months(seed):
    frame = simulated_cohort((0.5, 10), 1, 0.56, 0.05, seed).drop(columns="weight_kg")
    cohort = read_frame(frame)
    assert cohort.age_years.tolist() == frame.age_years.tolist()
    assert (set(reasons(cohort)), list(notices(cohort))) == ({None}, ["doubtful_unit"])


@pytest.mark.parametrize("months", [(0, 24), (4, 12), (11, 13)])
@pytest.mark.parametrize("share", [0.93, 1])
def test_infants_whose_months_are_headed_as_years_are_refused(months, share):
    frame = simulated_cohort(months, 1 / 12, share, 0.04, seed=0)
    assert refusal(read_frame, frame).code == "contradicted_unit"


def test_newborns_whose_months_are_headed_as_years_get_a_notice():
    frame = simulated_cohort((0, 3), 1 / 12, 1, 0.04, seed=0)
    assert "doubtful_unit" in notices(read_frame(frame))


def test_a_few_rows_of_a_teenagers_months_headed_as_years_get_a_notice():
    rows = "".join(f"1,F,{months},{cm}\n" for months, cm in [(110, 146), (114, 148), (118, 151)])
    assert "doubtful_unit" in notices(read("id,sex,age_years,height_cm\n" + rows))


def test_json_of_a_child_and_its_visits():
    visits = [{"age_years": 4, "height_cm": 101}]
    child = {"id": "a", "sex": "F", "gestation_weeks": 28, "visits": visits}
    assert entries(read(json.dumps(child))) == [("a", "height", 0, 4, 28, 101, None)]
    export = {"id": "export-1", "data": [visits[0] | {"sex": "F"}]}
    assert read(json.dumps(export)).ids.to_pylist() == [None]
