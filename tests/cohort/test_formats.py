import csv
import gzip
import io
import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auxo.shared.cohort.cohort import Cohort
from auxo.shared.cohort.formats.files import read_sheets
from auxo.shared.cohort.read import empty_cohort, read_frame, read_rows
from auxo.shared.core import codec
from auxo.shared.core.errors import InputError
from tests.cohort import simulate
from tests.cohort.reading import (
    entries,
    notices,
    ods,
    read,
    reasons,
    refusal,
    statistical,
    workbook,
    xls,
    zipped,
)

HEADERS = ["id", "sex", "birth_date", "date", "height_cm", "weight_kg", "clinic"]
ROWS = [
    ["007", "F", date(2019, 3, 14), date(2021, 6, 25), 86.5, 12.25, "Genève, Süd"],
    ["7", "F", date(2020, 11, 2), date(2020, 11, 2), None, 3.105, "+1"],
    ["A12", "F", date(2008, 7, 21), date(2023, 9, 30), 161, 58, "Œuvre"],
]
FRAME = pd.DataFrame(ROWS, columns=HEADERS)
RECORDS = [dict(zip(HEADERS, cells, strict=True)) for cells in ROWS]
CLEAN = FRAME.to_csv(index=False)
TOP, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
ZONED = FRAME.assign(date=pd.to_datetime(FRAME.date).dt.tz_localize("Asia/Tokyo"))

VARIANTS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("è", "e\u0300"),
    "european": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "pipes": FRAME.to_csv(index=False, sep="|"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "row names": FRAME.to_csv(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "na": FRAME.to_csv(index=False, na_rep="n/a"),
    "dash": FRAME.to_csv(index=False, na_rep="-"),
    "title": '"Growth\nclinic",,\nExported:,2024-01-01\n\n' + CLEAN,
    "sep line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "empty rows": TOP + ",,,,,,\n" + LINES[0] + "\n  \n" + "".join(LINES[1:]) + ",,,,,,\n",
    "blank cells": CLEAN + " , ,,,,,\n",
    "trailing separators": TOP + BODY.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", ", ").replace(",  S", ", S"),
    "units row": "id,sex,birth_date,date,Height,Weight,clinic\n,,,,cm,(kg),\n" + BODY,
    "own headers": "Patient ID,Gender,DOB,Visit Date,Height (cm),Weight kg,clinic\n" + BODY,
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"__MACOSX/._a.csv": b"\0\5", "a.csv": CLEAN}),
    "json": json.dumps(RECORDS, default=str, indent=1),
    "json with NaN": json.dumps(FRAME.to_dict("records"), default=str),
    "json wrapped": json.dumps({"count": 3, "data": RECORDS}, default=str),
    "json columns": json.dumps(FRAME.to_dict("list"), default=str),
    "json lines": "\n".join(json.dumps(record, default=str) for record in RECORDS),
    "json bom": json.dumps(RECORDS, default=str).encode("utf-8-sig"),
    "xlsx": workbook(Data=[HEADERS, *ROWS]),
    "xlsx with notes": workbook(Notes=[["Read me"]], Data=[["Title"], [], HEADERS, *ROWS]),
    "xlsx from 1904": workbook(from_1904=True, Data=[HEADERS, *ROWS]),
    "xlsx in a zip": zipped({"a.xlsx": workbook(Data=[HEADERS, *ROWS])}),
    "xlsx a sheet a year": workbook(Early=[HEADERS, *ROWS[:2]], Late=[HEADERS, ROWS[2]]),
    "xls": xls(Notes=[["Read me"]], Data=[["Title"], [], HEADERS, *ROWS]),
    "xls from 1904": xls(from_1904=True, Data=[HEADERS, *ROWS]),
    "ods": ods(Notes=[["Read me"]], Data=[["Title"], [], HEADERS, *ROWS]),
    "stata": statistical(FRAME, "dta"),
    "spss": statistical(FRAME, "sav"),
    "spss compressed": statistical(FRAME, "sav", compress=True),
    "sas transport": statistical(FRAME, "xport"),
    "parquet": FRAME.to_parquet(),
    "parquet float32": FRAME.astype({"weight_kg": "float32", "sex": "category"}).to_parquet(),
    "parquet delta": FRAME.to_parquet(
        use_dictionary=False, column_encoding={"id": "DELTA_BYTE_ARRAY"}
    ),
    "parquet time zone": ZONED.to_parquet(),
    "parquet nested": FRAME.assign(tags=[[1], [], [2, 3]], blob=b"\xff").to_parquet(),
}


def test_the_clean_file():
    assert entries(read(CLEAN))[:4] == [
        ("007", "height", 0, round(834 / 365.25, 6), -1, 86.5, None),
        ("007", "weight", 0, round(834 / 365.25, 6), -1, 12.25, None),
        ("007", "bmi", 0, round(834 / 365.25, 6), -1, round(12.25 / 0.865**2, 6), None),
        ("7", "weight", 0, 0, -1, 3.105, None),
    ]


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(name):
    cohort = read(VARIANTS[name])
    assert entries(cohort) == entries(read(CLEAN))
    assert cohort.labels("clinic").to_pylist() == list(FRAME.clinic)


@pytest.mark.parametrize("frame", [FRAME, ZONED, FRAME.set_index("id"), FRAME.convert_dtypes()])
def test_a_frame_reads_as_its_file(frame):
    assert entries(read_frame(frame)) == entries(read_rows(RECORDS)) == entries(read(CLEAN))


@pytest.mark.parametrize("text", ["Нета", "39 ℃, 98 µm, № 6", "凛浆", "é", "👨‍🔧", "Ã©"])
def test_utf8_is_never_taken_for_another_encoding(text):
    assert read(f'sex,age_years,note\nF,1,"{text}"\n').labels("note").to_pylist() == [text]


def test_another_encoding_can_be_named():
    data = "sex,age_years,note\nF,1,Нета\n".encode("cp1251")
    assert read(data, encoding="cp1251").labels("note").to_pylist() == ["Нета"]
    assert refusal(read, data, encoding="utf-8").option == "encoding"


def test_files_are_joined_by_what_their_columns_mean():
    second = "Gender,Patient ID,age_months,Height (m),ward\nM,b,24,0.87,x\n"
    cohort = read("id,sex,age_years,height_cm\na,F,5,110\n", gzip.compress(second.encode()))
    assert entries(cohort) == [
        ("a", "height", 0, 5, -1, 110, None),
        ("b", "height", 1, 2, -1, 87, None),
    ]
    assert cohort.labels("ward").to_pylist() == [None, "x"]


@pytest.mark.parametrize("mapping", [{"Kid": "id"}, {"Kid": "id", "id": "id"}])
def test_a_mapped_column_joins_the_others_of_its_role(mapping):
    cohort = read("Kid,sex,age_years\na,F,5\n", "id,sex,age_years\nb,F,5\n", columns=mapping)
    assert cohort.ids.to_pylist() == ["a", "b"]


def test_a_long_row_gets_a_reason_and_a_short_one_a_notice():
    cohort = read("sex,age_years,height_cm,note\nF,5,110,5,x\nF,5,111\nF,5,112,y\n")
    assert reasons(cohort) == ["ragged_row", None, None]
    assert "line 3" in notices(cohort)["short_rows"]


def test_an_open_quote_does_not_swallow_the_rows_after_it():
    error = refusal(read, 'sex,age_years,note\nF,5,ok\nF,5,"tall\nF,6,x\n')
    assert (error.code, "Line 3" in error.message) == ("invalid_csv", True)


def test_two_sheets_of_data_need_a_choice():
    book = workbook(Girls=[HEADERS, *ROWS], Boys=[HEADERS, ROWS[0]])
    assert refusal(read, book).option == "sheet"
    assert len(read(book, sheet="Boys")) == 1
    assert "Girls, Boys" in refusal(read, book, sheet="Other").message


@pytest.mark.parametrize("save", [workbook, xls])
def test_sheets(save):
    sheets = {
        "Old": [[*HEADERS, "bmi"], [*ROWS[0], 16]],
        "A": [HEADERS, *ROWS],
        "B": [HEADERS, *ROWS],
    }
    book = save(hidden=["Old"], **sheets)
    assert refusal(read, book).questions[0].choices == ["A", "B", "*"]
    assert [len(read(book, sheet=name)) for name in ("*", "A", "Old")] == [6, 3, 1]


@pytest.mark.parametrize("save", [workbook, xls])
@pytest.mark.parametrize(("from_1904", "day"), [(True, "2023-01-01"), (False, "2018-12-31")])
def test_a_bare_number_counts_from_the_workbooks_own_first_day(save, from_1904, day):
    book = save(from_1904=from_1904, Data=[["sex", "dob", "date"], ["F", date(2013, 1, 1), 43465]])
    assert read(book).labels("date").to_pylist() == [day]


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_the_labels_of_a_statistical_file_explain_its_codes_and_headers(kind):
    frame = pd.DataFrame({"v1": [1, 2], "age_days": [400, 900], "v3": [9.6, 999]})
    labels = {"v1": {1: "Girl", 2: "Boy"}, "v3": {999: "Refused"}}
    data = statistical(
        frame, kind, column_labels=["Sex", None, "Weight (kg)"], variable_value_labels=labels
    )
    assert [(e[2], e[5], e[6]) for e in entries(read(data))] == [
        (0, 9.6, None),
        (1, -1, "unreadable_number"),
    ]


def test_sas7bdat():
    """The file holds simulated visits, and was written by ReadStat 1.1.8 from a Stata file."""
    cohort = read(Path(__file__).with_name("simulated.sas7bdat").read_bytes())
    typed = "id,sex,dob,date,height_cm,weight_kg\n007,F,2020-01-01,2024-01-01,101.5,16.1\n"
    typed += "007,F,2020-01-01,2025-01-01,,18.25\n008,M,2021-01-01,2024-01-01,96.2,14\n"
    assert entries(cohort) == entries(read(typed))


@pytest.mark.parametrize("name", ["stata", "spss", "spss compressed", "sas transport", "sas7bdat"])
@pytest.mark.parametrize("batch_bytes", [1, 100])
def test_a_statistical_file_is_the_same_in_batches(name, batch_bytes, monkeypatch):
    data = VARIANTS.get(name) or Path(__file__).with_name("simulated.sas7bdat").read_bytes()
    whole = entries(read(data))
    monkeypatch.setattr("auxo.shared.cohort.formats.columnar._BATCH_BYTES", batch_bytes)
    assert entries(read(data)) == whole


@pytest.mark.parametrize("write", [workbook, ods, xls])
def test_a_sheet_keeps_its_empty_first_rows_and_columns(write):
    rows = [[None] * 4, [None] * 4, [None, None, "a", "b"], [None, None, 1, None]]
    expected = [[""] * 4, [""] * 4, ["", "", "a", "b"], ["", "", "1", ""]]
    assert read_sheets(write(Data=rows)) == {"Data": expected}


def test_nan_is_an_empty_cell_only_outside_text():
    rows = [
        {"id": 'NaN, "NaN]\\', "sex": "F", "age_years": 5, "bmi": float("nan"), "height_cm": 110}
    ]
    assert entries(read(json.dumps(rows))) == [(rows[0]["id"], "height", 0, 5, -1, 110, None)]


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_in_single_precision_with_bare_days_since_1960(version):
    frame, saved = (
        pd.DataFrame({"sex": "F", "dob": [21915], "date": 22281, "bmi": 16.1}),
        io.BytesIO(),
    )
    frame.astype({"bmi": "float32"}).to_stata(saved, write_index=False, version=version)
    cohort = read(saved.getvalue())
    assert (cohort.labels("date").to_pylist(), cohort.measurements.value) == (
        ["2021-01-01"],
        [16.1],
    )


@pytest.mark.parametrize("form", ["list", "lines", "wrapped", "columns"])
def test_json_of_many_batches(form):
    frame = simulate.wide(simulate.visits(3000))
    rows = frame.to_json(orient="records", lines=form == "lines", indent=form == "list")
    data = {"wrapped": f'{{"data": {rows}}}', "columns": json.dumps(frame.to_dict("list"))}
    assert entries(read(data.get(form, rows))) == entries(read(simulate.as_csv(frame)))


def test_a_spreadsheet_error_is_a_bad_cell():
    book = workbook(Data=[["id", "sex", "age_years", "bmi"], [12, "F", 5, "#DIV/0!"]])
    assert entries(read(book)) == [("12", "bmi", 0, 5, -1, -1, "unreadable_number")]


def test_the_header_row_can_be_named():
    data = "id,sex,age_years,weight_kg\nsex,age_years\nF,5\n"
    assert read(data, header_row=2).age_years.tolist() == [5]


def test_a_table_need_not_be_a_cohort():
    rows = [["Our chart", ""], ["", ""], ["Month", "M"], ["0", "49,9"]]
    assert read_sheets(b"Our chart\n\nMonth;M\n0; 49,9\n") == {"": rows}
    assert read_sheets(workbook(Boys=rows, Girls=rows[2:])) == {"Boys": rows, "Girls": rows[2:]}
    assert refusal(read_sheets, b"1,2\n" * 9, max_rows=5).code == "max_rows"


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "empty_table"),
        (TOP, "empty_table"),
        (b"[]", "empty_table"),
        (FRAME[:0].to_parquet(), "empty_table"),
        (b'[{"sex": "F"}, 3]', "invalid_row"),
        (b'[{"sex": "F",}]', "invalid_json"),
        (b'[{"id": "\\ud800"}]', "invalid_json"),
        (b'{"a": [{}], "b": [{}]}', "invalid_json"),
        (b"\xd0\xcf\x11\xe0\xa1", "invalid_workbook"),
        (b"<stata_dta><header>", "invalid_statistical_file"),
        (b"<Bundle/>", "unsupported_format"),
        (zipped({"mimetype": "ods"}), "unsupported_format"),
        (zipped({"xl/workbook.xml": "<"}), "invalid_workbook"),
        (VARIANTS["gzip"][:-9], "invalid_archive"),
        (VARIANTS["xlsx"][:-99], "invalid_archive"),
        (VARIANTS["parquet"][:-9], "invalid_parquet"),
    ],
)
def test_a_bad_file_names_its_fault(data, code):
    assert refusal(read, data).code == code


@given(st.sampled_from(list(VARIANTS)), st.integers(0, 10**6), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(name, place, junk):
    data = VARIANTS[name] if isinstance(VARIANTS[name], bytes) else VARIANTS[name].encode()
    place %= len(data)
    try:
        cohort = read(data[:place] + junk + data[place + 2 :])
    except InputError:
        return
    assert set(cohort.measurements.row) == set(range(len(cohort)))


@pytest.mark.parametrize("layout", [simulate.wide, simulate.dated, simulate.long])
def test_a_large_file_agrees_with_pandas(layout):
    data = simulate.as_csv(layout(simulate.visits(600)))
    frame, cohort = pd.read_csv(io.BytesIO(data), dtype={"id": str}), read(data)
    heights = frame.height_cm if "height_cm" in frame else frame.value[frame.measure == "height"]
    assert cohort.measurements.value[cohort.measurements.measure == 0].tolist() == list(heights)
    assert cohort.child.tolist() == pd.factorize(frame.id, sort=True)[0].tolist()


@pytest.mark.parametrize("cohort", [read(VARIANTS["european"]), read_rows(RECORDS), empty_cohort()])
def test_a_cohort_survives_storage(cohort):
    stored = codec.unpack(codec.pack(cohort), Cohort)
    assert (entries(stored), stored.columns) == (entries(cohort), cohort.columns)
    assert stored.others.equals(cohort.others)


def test_the_hash_follows_the_content_and_the_options():
    cohorts = [read(CLEAN), read(CLEAN), read(CLEAN, date_order="dmy"), read(TOP + LINES[0])]
    assert len({cohort.sha256 for cohort in cohorts}) == 3


def test_every_real_cohort_reads_with_nothing_refused(real):
    paths = [*(real / "data").glob("*.csv"), *(real / "expected").glob("[uz]*_[zc]*.csv")]
    for path in paths:
        if path.name != "uk90_growth_ref.csv":
            cohort = read(path.read_bytes())
            assert len(cohort) == len(pd.read_csv(path))
            assert set(reasons(cohort)) <= {None, "no_measurement"}, path.name
