"""Tables in which the likeliest reading of a header is the wrong one. All are simulated."""

import json

import numpy as np
import pytest

from tests.cohort.reading import entries, notices, read, reasons, refusal

GIRL_AND_BOY = ("F,2020-01-01", "M,2016-01-01")
MEDIAN_GIRL_CM = {3: 95.1, 4: 102.7, 5: 109.4, 6: 115.1, 7: 120.8, 8: 126.6}  # the WHO's


@pytest.mark.parametrize(
    ("patients", "visits"),
    [
        ("id,sex,dob\n1,{}\n2,{}\n", "id,patient,date,height_cm\n1,2,{}\n2,1,{}\n"),
        ("id,mrn,sex,dob\n1,2,{}\n2,1,{}\n", "mrn,date,height_cm\n1,{}\n2,{}\n"),
        ("id,mrn,sex,dob\n1,8,{}\n2,9,{}\n", "id,mrn,date,height_cm\n1,9,{}\n2,8,{}\n"),
        ("id,mrn,sex,dob\n1,8,{}\n2,9,{}\n", "patient_id,date,height_cm\n2,{}\n1,{}\n"),
        ("id,study_id,sex,dob\n1,7,{}\n2,7,{}\n", "id,study_id,date,height_cm\n2,7,{}\n1,7,{}\n"),
    ],
)
def test_tables_are_not_joined_by_their_row_numbers(patients, visits):
    cohort = read(patients.format(*GIRL_AND_BOY), visits.format("2024-01-01,128", "2024-01-01,101"))
    assert [each[2:4] + each[5:] for each in entries(cohort)] == [
        (1, 8, 128, None),
        (0, 4, 101, None),
    ]


def test_a_visit_of_the_other_sex_than_its_patient():
    visits = "id,sex,date,height_cm\n1,male,2024-01-01,101\n2,male,2024-01-01,128\n"
    cohort = read("id,sex,dob\n1,{}\n2,{}\n".format(*GIRL_AND_BOY), visits)
    assert reasons(cohort) == ["conflicting_patient", None]


@pytest.mark.parametrize(
    "data",
    [
        "id,pid,sex,age_days\na,m,F,400\na,m,F,800\nb,m,F,400\nb,m,F,800\n",
        "id,child,sex,age_days\na,1,F,400\nb,1,F,800\n",
        "id,pid,sex,dob,date\na,m,F,2020-01-01,2024-01-01\nb,m,F,2022-01-01,2024-01-01\n",
    ],
)
def test_sisters_do_not_become_one_child(data):
    assert set(read(data).ids.to_pylist()) == {"a", "b"}


@pytest.mark.parametrize(
    ("header", "lying", "standing"),
    [("how_measured", "Lying down", "Standing up"), ("length_or_height", "L", "H"),
     ("measured", "l", "h"), ("Recumbent", "Yes", "No"), ("measured_lying", "1", "0"),
     ("Measured standing", "n", "y")],
)  # fmt: skip
def test_positions_under_other_headers(header, lying, standing):
    cohort = read(f"sex,age_days,height_cm,{header}\nF,800,86,{lying}\nF,600,82,{standing}\n")
    assert cohort.marks["lying"].tolist() == [True, False]
    assert cohort.marks["standing"].tolist() == [False, True]


def test_what_is_not_surely_a_position_is_not_read_as_one():
    cohort = read("sex,age_days,height_cm,income,measure\nF,800,86,L,1\nF,600,82,H,2\n")
    assert "lying" not in cohort.marks
    assert "`measure`" in notices(cohort)["column_not_understood"]
    assert "standing" not in read("sex,age_days,height_cm,standing\nF,300,72,yes\n").marks


def test_a_smart_survey_numbers_the_children_of_each_household():
    rows = "3/14/2024,1,1,m,3/14/2020,48,103\n3/14/2024,1,2,f,,30.6,90\n"
    cohort = read("SURVDATE,ID,HH,SEX,BIRTHDAT,MONTHS,HEIGHT\n" + rows)
    assert [each[2:] for each in entries(cohort)] == [
        (1, 4, -1, 103, None),
        (0, 2.55, -1, 90, None),
    ]


@pytest.mark.parametrize("cells", [("no", "2"), ("none", "Grade 2"), ("2", "1"), ("0", "++")])
def test_grades_of_oedema(cells):
    rows = "".join(f"F,800,12,{cell}\n" for cell in cells)
    cohort = read("sex,age_days,weight_kg,Bilateral pitting oedema\n" + rows)
    assert cohort.marks["oedema"].tolist() == [False, True]


def test_a_code_outweighs_the_name_beside_it():
    rows = ["3138-5,Height,100", "8306-3,Height,101", "local,Weight,15"]
    cohort = read("sex,age_years,code,name,value\n" + "".join(f"F,4,{row}\n" for row in rows))
    assert reasons(cohort) == ["size_not_measured", None, None]
    assert cohort.marks["lying"].tolist() == [False, True, False]


def test_a_loinc_code_as_a_header_is_asked_for_its_unit():
    asked = refusal(read, "sex,age_years,8302-2,29463-7\nF,4,101,16\n").questions
    assert [each.choices[0] for each in asked] == ["height_cm", "weight_kg"]


def test_omop_as_pandas_writes_it():
    person = "person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth\n"
    sizes = "person_id,measurement_concept_id,measurement_date,value_as_number,unit_concept_id\n"
    cohort = read(person + "1,8532,2020,3.0,14.0\n", sizes + "1,3036277,2024-03-14,40,9330.0\n")
    assert entries(cohort) == [("1", "height", 0, 4, -1, 101.6, None)]


def yearly(ages_of, later_years=0.0):
    """Twenty girls, each of whom is `later_years` older than her whole ages."""
    rows = ["id,sex,age_years,height_cm"]
    for child, size in enumerate(np.linspace(0.94, 1.06, 20)):
        for age in ages_of(child):
            median = np.interp(age + later_years, *zip(*MEDIAN_GIRL_CM.items(), strict=True))
            rows.append(f"{child},F,{age},{size * median:.1f}")
    return "\n".join(rows)


@pytest.mark.parametrize("ages", [[5], [3, 4, 5, 6, 7]])
def test_the_set_ages_of_a_study_are_exact(ages):
    cohort = read(yearly(lambda child: ages))
    assert (set(cohort.age_years), list(notices(cohort))) == (set(ages), ["whole_years"])


@pytest.mark.parametrize(
    "data",
    [
        yearly(lambda child: [3, 4, 5, 6, 7], later_years=0.5),
        yearly(lambda child: [3 + child % 5]),
        yearly(lambda child: range(3 + child % 3, 6 + child % 3)),
    ],
)
def test_other_whole_ages_are_asked_about(data):
    assert refusal(read, data).code == "ambiguous_ages"


@pytest.mark.parametrize(
    ("headers", "cells"),
    [("age", "{} months"), ("age", "0y {}m"), ("age,age_unit", "{},months"),
     ("dob,date,age_months", ",2020-04-10,{}"), ("age_days,age_months", ",{}")],
)  # fmt: skip
def test_completed_months_however_they_are_written(headers, cells):
    exact = {"dob": "2020-01-01,2020-04-10,3", "age_days": "100,3", "age": "100 days"}
    first = "100,days" if "unit" in headers else exact[headers.partition(",")[0]]
    lengths = (52.3, 56.6, 60, 62.7, 64.9, 66.8)
    rows = "".join(f"M,{cells.format(months)},{cm}\n" for months, cm in enumerate(lengths))
    data = f"sex,{headers},height_cm\nM,{first},62\n{rows}"
    assert refusal(read, data).code == "ambiguous_ages"
    months = read(data, ages="completed").age_years * 12
    assert months == pytest.approx([100 / 30.4375, 0.5, 1.5, 2.5, 3.5, 4.5, 5.5])


def test_each_completed_age_gains_half_of_its_own_unit():
    cohort = read("sex,age,age_unit\nM,3,months\nM,3,years\n", ages="completed")
    assert cohort.age_years == pytest.approx([3.5 / 12, 3.5])


@pytest.mark.parametrize("order", [1, -1])
def test_a_later_version_holds_though_it_is_not_dated(order):
    patient = {"resourceType": "Patient", "id": "p", "gender": "female", "birthDate": "2020-01-01"}
    height = {
        "resourceType": "Observation", "id": "o", "status": "final",
        "code": {"coding": [{"code": "8302-2"}]}, "subject": {"reference": "Patient/p"},
    }  # fmt: skip
    stamps = {101: {"versionId": "1", "lastUpdated": "2024-01-01"}, 102: {"versionId": "2"}}
    versions = [
        height | {"meta": meta, "valueQuantity": {"value": cm, "unit": "cm"}}
        for cm, meta in stamps.items()
    ]
    cohort = read("\n".join(map(json.dumps, [patient, *versions[::order]])))
    assert cohort.measurements.value.tolist() == [102]
