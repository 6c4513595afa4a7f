"""The layouts of hospitals and surveys, and how a size was taken. All children are invented."""

import subprocess
import sys

import numpy as np
import pytest

from auxo.shared.cohort.cohort import Cohort
from auxo.shared.cohort.counts import CohortCounts
from auxo.shared.cohort.read import read_files
from auxo.shared.core import archive
from tests.cohort import simulate
from tests.cohort.reading import entries, notices, read, reasons, row, workbook, zipped

ONE_TWO = {"1": "male", "2": "female"}
PATIENTS = "id,sex,dob,gene\na,F,2020-01-01,G1\nb,M,2020-01-01,G2\n"
VISITS = "Patient ID,date,height_cm\nb,2024-01-01,103\na,2024-01-01,101\n"
JOINED = [("b", "height", 1, 4, -1, 103, None), ("a", "height", 0, 4, -1, 101, None)]


def sizes(cohort):
    return [(id, measure, round(value, 1)) for id, measure, *_, value, _ in entries(cohort)]


def cells(text):
    return [line.split(",") for line in text.splitlines()]


@pytest.mark.parametrize(
    "files",
    [
        [PATIENTS, VISITS],
        [VISITS, PATIENTS],
        [zipped({"p.csv": PATIENTS, "v.csv": VISITS, "README": "Sent on request"})],
        [workbook(Patients=cells(PATIENTS), Visits=cells(VISITS))],
        [PATIENTS.replace("a,F", "z,F"), VISITS, PATIENTS],
        ["id,sex,dob\na,F,2020-01-01\nb,M,2020-01-01\n", VISITS, "id,gene\na,G1\nb,G2\n"],
        [PATIENTS.replace("gene", "date,gene").replace(",G", ",2021-05-05,G"), VISITS],
    ],
)
def test_patients_are_joined_to_their_visits(files):
    cohort = read(*files)
    assert (entries(cohort), cohort.labels("gene").to_pylist()) == (JOINED, ["G2", "G1"])


def test_a_join_loses_nothing_in_silence():
    cohort = read(PATIENTS + "a,M,2020-01-01,G1\nc,F,2020-01-01,G3\n", VISITS + "d,2024-01-01,99\n")
    assert reasons(cohort) == [None, "conflicting_patient", "unknown_patient"]
    assert "1 patient(s)" in notices(cohort)["patients_without_visits"]


def test_rows_that_only_name_children_are_still_stacked():
    cohort = read("id,sex,age_years,height_cm\na,F,4,101\n", "id,sex\nb,M\n")
    assert cohort.ids.to_pylist() == ["a", "b"]


def test_growthcleanr():
    rows = "1,71,1,1461,HEIGHTIN,40\n2,71,1,1461,WEIGHTLBS,35\n3,72,0,90,HEADCM,40\n"
    data = "id,subjid,sex,agedays,param,measurement\n" + rows
    assert sizes(read(data, sex_codes={"0": "male", "1": "female"})) == [
        ("71", "height", 101.6),
        ("71", "weight", 15.9),
        ("71", "bmi", 15.4),
        ("72", "head_circumference", 40),
    ]


@pytest.mark.parametrize(("header", "ids"), [("MRN", ["7", "7", "8"]), ("study_id", list("123"))])
def test_a_row_number_is_not_the_childs_id(header, ids):
    data = f"ID,{header},sex,age_days,height_cm\n1,7,F,400,75\n2,7,F,800,86\n3,8,M,400,77\n"
    assert read(data).ids.to_pylist() == ids


def test_a_childs_place_in_its_household_is_not_its_id():
    data = "id,child,sex,age_days,height_cm\n1,1,F,400,75\n2,1,M,800,86\n3,2,M,400,77\n"
    assert read(data).ids.to_pylist() == list("123")


def test_a_survey_in_the_whos_layout():
    top = "id,sex,agemons,weight,height,measure,oedema,muac,ageunit,_agedays\n"
    rows = "1,2,13.14,9.6,75,l,n,145,months,400\n2,1,29.57,13,90,H,y,150,months,900"
    cohort = read(top + rows, sex_codes=ONE_TWO)
    assert sizes(cohort)[:4] == [
        ("1", "height", 75),
        ("1", "weight", 9.6),
        ("1", "bmi", 17.1),
        ("1", "arm_circumference", 14.5),
    ]
    assert cohort.age_years * 365.25 == pytest.approx([400, 900])
    assert cohort.labels("position").to_pylist() == ["lying", "standing"]
    assert (cohort.oedema.tolist(), cohort.notices) == ([False, True], [])


def test_synthea():
    export = {
        "patients.csv": "Id,BIRTHDATE,SSN,DRIVERS,LAST,GENDER\na,2020-01-01,999-1,,Invented,F\n",
        "encounters.csv": "Id,START,PATIENT\ne1,2024-01-01,a\ne2,2024-02-01,a\n",
        "providers.csv": "Id,NAME,GENDER\nx,Invented,M\n",
        "observations.csv": "DATE,PATIENT,CODE,DESCRIPTION,VALUE,UNITS\n"
        "2024-01-01T09:00:00Z,a,8302-2,Body Height,101,cm\n"
        "2024-01-01T09:00:00Z,a,8867-4,Heart rate,90,/min\n",
    }
    cohort = read(zipped(export))
    assert (entries(cohort)[0], reasons(cohort)[1]) == (JOINED[1], "unknown_measure")
    assert "8867-4" in notices(cohort)["other_observations"]
    assert "encounters.csv, providers.csv" in notices(cohort)["file_not_used"]
    assert "Invented" not in str(cohort.others.to_pydict())


def test_omop():
    person = (
        "person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth,birth_datetime\n"
        "1,8532,2020,1,1,\n2,8507,2020,,,\n"
    )
    measurement = (
        "measurement_id,person_id,measurement_concept_id,measurement_date,measurement_datetime,"
        "value_as_number,unit_concept_id,measurement_source_value,unit_source_value\n"
        "11,1,3036277,2024-01-01,,40,9330,,\n12,1,0,2024-01-01,,16,0,29463-7,kg\n"
        "13,1,3025315,2024-06-01,,17,0,,\n14,2,3036277,2024-01-01,,101,8582,,\n"
    )
    cohort = read(person, measurement)
    assert sizes(cohort)[:3] == [("1", "height", 101.6), ("1", "weight", 16), ("1", "bmi", 15.5)]
    assert reasons(cohort) == [None, None, None, "unknown_unit", "unreadable_date"]
    assert (cohort.male[0], cohort.age_years[0]) == (0, 4)
    assert cohort.labels("source_id").to_pylist() == ["11", "12", "13", "14"]


def test_pcornet():
    demographic = "PATID,BIRTH_DATE,SEX,HISPANIC\na,2020-01-01,F,N\nb,2020-01-01,UN,N\n"
    vital = (
        "VITALID,PATID,MEASURE_DATE,MEASURE_TIME,HT,WT,ORIGINAL_BMI,BP_POSITION\n"
        "v1,a,2024-01-01,09:00,40,,,01\nv2,a,2024-01-01,09:05,,35,,01\n"
    )
    assert sizes(read(demographic, vital)) == [
        ("a", "height", 101.6),
        ("a", "weight", 15.9),
        ("a", "bmi", 15.4),
    ]


def test_pcornets_patient_reported_vitals_are_not_scored():
    demographic = "PATID,BIRTH_DATE,SEX\na,2020-01-01,F\n"
    rows = "a,2024-01-01,PR,44,\na,2024-01-01,HC,,35\na,2024-06-01,PD,41,\n"
    vital = "PATID,MEASURE_DATE,VITAL_SOURCE,HT,WT\n" + rows
    assert reasons(read(demographic, vital)) == ["size_not_measured", None, None]
    assert reasons(read(demographic, vital, columns={"VITAL_SOURCE": "keep"})) == [None] * 4


def test_codes_in_a_long_table_tell_the_birth_the_gestation_and_the_position():
    rows = ["2020-03-01,8339-4,1500,g", "2020-01-01,76516-4,31,wk", "2022-07-01,LOINC:8306-3,88,cm"]
    top = "id,sex,dob,date,loinc,value,unit\n"
    cohort = read(top + "".join(f"a,F,2020-01-01,{each}\n" for each in rows))
    assert entries(cohort)[0] == ("a", "weight", 0, 0, 31, 1.5, None)
    assert cohort.lying.tolist() == [False, False, True]


LONG = [
    "a,F,400,height,75,lying,",
    "a,F,400,height,76,standing,",
    "a,F,400,height,99,standing,",
    "a,F,400,weight,9.5,,",
    "a,F,500,weight,10,,",
    "b,F,400,weight,9,,",
    "b,F,400,height,74,,yes",
    "b,F,400,bmi,16,,",
]


@pytest.mark.parametrize("seed", range(4))
def test_a_long_tables_bmi_has_its_days_middle_height_in_any_order_of_rows(seed):
    lines = np.random.default_rng(seed).permutation(LONG + LONG[: seed % 2]).tolist()
    cohort = read("id,sex,age_days,measure,value,position,oedema\n" + "\n".join(lines))
    (at,) = np.flatnonzero(cohort.derived_bmi)
    assert (lines[at], lines[cohort.height_row[at]]) == (LONG[3], LONG[1])
    assert (cohort.numbers("bmi")[0][at], cohort.standing[at]) == (9.5 / 0.76**2, True)
    assert cohort.oedema[lines.index(LONG[5])]
    carried = cohort.carrying(["weight_for_height"])
    assert sorted(e[5] for e in entries(carried) if e[1] == "weight_for_height") == [9, 9.5]


@pytest.mark.parametrize(
    ("headers", "columns"),
    [
        ("Length (cm),Height (cm)", {}),
        ("Recumbent length (cm),Standing height (cm)", {}),
        ("length,height", {"length": "height_cm", "height": "height_cm"}),
        ("x,y", {"x": "lying_length_cm", "y": "standing_height_cm"}),
    ],
)
def test_of_a_length_and_a_height_the_one_for_the_age_is_read(headers, columns):
    rows = "F,730,86.5,85.8\nF,731,86.5,85.8\nF,900,90,\nF,600,,81\n"
    cohort = read(f"sex,age_days,{headers}\n{rows}", columns=columns)
    assert cohort.measurements.value.tolist() == [86.5, 85.8, 90, 81]
    assert cohort.lying.tolist() == (~cohort.standing).tolist() == [True, False, True, False]


def test_a_length_alone_says_nothing_of_position():
    cohort = row(height_cm=..., length_cm=110)
    assert (cohort.lying.any(), cohort.standing.any()) == (False, False)


def test_a_position_that_is_spelt_out_is_read_under_any_header():
    assert row(Measured="Lying").lying == [True]
    assert row(bp_position="Lying").lying == [False]
    assert "`recumbent`" in notices(row(recumbent="2"))["column_not_understood"]


def test_a_position_on_a_chromosome_is_only_kept():
    rows = "".join(f"F,5.5,110,{1000 + n}\n" for n in range(9))
    cohort = read("sex,age_years,height_cm,position\n" + rows)
    assert (cohort.labels("position")[0].as_py(), cohort.notices) == ("1000", [])
    assert "column_not_understood" in notices(row(position=1))


@pytest.mark.parametrize("pair", ["y n", "Yes No", "1 0", "1 2", "2 0", "TRUE false", "++ -"])
def test_oedema_in_any_spelling(pair):
    cohort = read(
        "sex,age_days,weight_kg,Edema\n" + "".join(f"F,400,9,{c}\n" for c in pair.split())
    )
    assert (cohort.oedema.tolist(), cohort.notices) == ([True, False], [])


def test_oedema_that_is_not_understood_is_named():
    assert "maybe" in notices(row(oedema="maybe"))["cells_not_understood"]


def test_parents_heights_in_any_unit_hold_for_all_of_a_childs_rows():
    top = "id,sex,age_years,height_cm,Mother's height (in),father_height_m\n"
    cohort = read(top + "a,F,4,101,64,1.8\na,F,5,108,,\nb,F,4,101,164,\n")
    values, why = cohort.numbers("mother_height_cm")
    assert values[:2] == pytest.approx([162.56] * 2)
    assert why.columns()["reason"].to_pylist() == [None, None, "impossible_value"]
    assert cohort.numbers("father_height_cm")[0][1] == 180
    assert set(reasons(cohort)) == {None}


def test_all_that_is_read_survives_storage():
    data = "id,sex,age_days,measure,value,position,oedema,mother_height_cm\n"
    data += "".join(f"{line},160\n" for line in [*LONG, "c,?,1,bmi,x,,"]) * 900
    cohort = read_files([data.encode()], names=["a.csv"])
    stored = read_files([data.encode()], names=["a.csv"], for_storage=True)
    assert CohortCounts.of(stored) == CohortCounts.of(cohort)
    stored = archive.unpack(archive.pack(stored), Cohort)
    assert entries(stored) == entries(cohort)
    assert stored.measurements.row.dtype == stored.reasons.index.dtype == np.int64
    for name in ("lying", "oedema", "derived_bmi", "height_row", "paired_height_cm"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(cohort, name))
    assert (stored.where(7), stored.numbers("mother_height_cm")[0][0]) == ("line 9 of a.csv", 160)


def test_the_counts_of_an_upload():
    data = "id,sex,age_days,height_cm,weight_kg\na,F,400,75,x\n\nb,M,400,76,10\nc,,400,75,9\n"
    counts = CohortCounts.of(read(data))
    assert (counts.children, counts.boys, counts.girls) == (3, 1, 1)
    assert counts.usable == {"height": 2, "weight": 1, "bmi": 1}
    assert [(each.reason, each.count, each.row, each.line) for each in counts.unusable] == [
        ("unknown_sex", 3, 3, 5),
        ("unreadable_number", 1, 1, 2),
    ]


@pytest.mark.parametrize("layout", [simulate.wide, simulate.dated, simulate.long])
@pytest.mark.parametrize("children", [1, 3, 30])
def test_doubling_the_rows_changes_nothing_of_how_they_are_read(layout, children):
    frame = layout(simulate.visits(children, 2)).astype(str)
    frame["sex"] = frame.sex.mask(frame.id.duplicated())
    top, _, rows = simulate.as_csv(frame).partition(b"\n")
    once, twice = (read(top + b"\n" + rows * times) for times in (1, 2))
    assert (entries(twice), twice.notices) == (entries(once) * 2, once.notices)
    assert set(reasons(once)) == {None}


NEW_MEASURE = """
import json
from auxo.shared.cohort import measures as m

m.MEASURES["waist"] = m.Measure(
    "waist", "waist", "cm", (15, 300), m.LENGTHS, "waist taillenumfang", ("8280-0",),
    usual=m.UsualSize((15, 25, 32, 39, 42, 45, 48, 51, 57, 65, 70, 74), (0.8, 1.3), (0.6, 1.8)),
)
from tests.cohort.reading import entries, read, refusal
from tests.cohort.test_fhir import PATIENT, bundle, observation

top = "sex,age_days,Taillenumfang (mm)\\n"
found = [
    entries(read(top + "F,1461,510\\nF,1461,9\\n")),
    entries(read("sex,age_days,measure,value,unit\\nF,1461,waist,20,in\\n")),
    entries(read(bundle(PATIENT, observation("8280-0", 51)))),
]
print(json.dumps([[(e[1], e[5], e[6]) for e in each] for each in found]))
print(refusal(read, top + "F,1461,50\\nF,1500,51\\nF,1600,52\\n").code)
"""


def test_a_new_measure_takes_one_entry():
    printed = subprocess.check_output([sys.executable, "-c", NEW_MEASURE], text=True).splitlines()
    assert printed == [
        '[[["waist", 51.0, null], ["waist", 0.9, "impossible_value"]], '
        '[["waist", 50.8, null]], [["waist", 51.0, null]]]',
        "contradicted_unit",
    ]
