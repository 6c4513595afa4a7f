import gzip
import io
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auxo.shared.cohort.formats.documents import parse_json
from auxo.shared.cohort.read import read_files, read_frame, read_rows
from auxo.shared.core.limits import LimitError, Limits
from tests.cohort.reading import ods, refusal, statistical, workbook, xls, zipped

LIMITS = Limits(max_body_bytes=100_000, max_rows=50, max_columns=10, max_json_depth=4)
TOP = b"sex,age_years\n"
TALL = pd.DataFrame({"sex": ["F"] * 51, "age_years": 1})
WIDE = pd.DataFrame({f"c{n}": [1] for n in range(11)})


def with_sheet(rows, strings=""):
    book = zipfile.ZipFile(io.BytesIO(workbook(Data=[["sex"]])))
    members = {name: book.read(name) for name in book.namelist()}
    members["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    members["xl/sharedStrings.xml"] = f"<sst>{strings}</sst>"
    return zipped(members)


def with_ods_rows(rows):
    book = zipfile.ZipFile(io.BytesIO(ods(Data=[["sex"]])))
    members = {name: book.read(name) for name in book.namelist()}
    end = b"</table:table>"
    return zipped(
        members | {"content.xml": members["content.xml"].replace(end, rows.encode() + end)}
    )


def ods_row(rows=1, cells=1, text="x"):
    kind = 'office:value-type="string"' if text else ""
    cell = f'<table:table-cell table:number-columns-repeated="{cells}" {kind}>'
    cell += f"<text:p>{text}</text:p></table:table-cell>"
    return f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'


def stata_long_text():
    saved = io.BytesIO()
    pd.DataFrame({"a": ["x" * 9999] * 40}).to_stata(saved, version=118)
    return saved.getvalue()


FIRST = '<row><c r="A1"><v>1</v></c></row>'
BOMBS = {
    "gzip": [gzip.compress(TOP + b" " * 200_000)],
    "several gzips": [gzip.compress(TOP + b" " * 60_000)] * 2,
    "zip": [zipped({"a.csv": b" " * 200_000})],
    "xlsx": [with_sheet(" " * 200_000)],
    "far cell": [with_sheet(FIRST + '<row><c r="Z9999"><v>1</v></c></row>')],
    "far row": [with_sheet(FIRST + '<row r="99999"><c><v>1</v></c></row>')],
    "repeated string": [
        with_sheet('<row><c t="s"><v>0</v></c></row>' * 40, f"<si><t>{'x' * 9999}</t></si>")
    ],
    "xls far cell": [xls(Data=[[]] * 2000 + [[None] * 9 + [1]])],
    "xls repeated string": [xls(Data=[["x" * 9999]] * 40)],
    "ods repeated cells": [with_ods_rows(ods_row(10**6, 1000))],
    "ods far cell": [with_ods_rows(ods_row(10**6, text="") + ods_row())],
    "ods repeated spaces": [with_ods_rows(ods_row(text='<text:s text:c="999999999"/>'))],
    "spss compressed": [statistical(pd.DataFrame({"a": ["x" * 9999] * 40}), "sav", compress=True)],
    "stata long text": [stata_long_text()],
    "joined tables": [b"id,sex,note\na,F," + b"x" * 9999, b"id,age_days,bmi\n" + b"a,1,13\n" * 40],
    "parquet page": [pd.DataFrame({"a": ["x" * 200_000]}).to_parquet()],
    "parquet dictionary": [pd.DataFrame({"a": ["x" * 9999] * 40}).to_parquet()],
    "parquet numbers": [pd.DataFrame({"a": [1 / 3] * 40}).assign(b="x" * 4990).to_parquet()],
    "not UTF-8": [TOP + "é".encode("cp1252") * 40_000],
    "FHIR resources": [b'{"resourceType": "Patient"}\n' * 70],
    "empty objects": [b'[{"a": [' + b"{}," * 20_000 + b"{}]}]"],
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_unpacks_past_the_limit(name):
    error = refusal(read_files, BOMBS[name], limits=LIMITS)
    assert (type(error), error.code) == (LimitError, "max_body_bytes")


def test_more_measurements_than_there_is_memory_for():
    data = b"sex,age_days,height_cm,weight_kg,ofc_cm,muac_cm\n" + b"F,1,50,3,35,9\n" * 3000
    error = refusal(read_files, [data], limits=Limits(max_body_bytes=100_000))
    assert (error.code, "once the data are read" in error.message) == ("max_body_bytes", True)


def test_formatting_far_from_the_data_is_no_bomb():
    book = with_sheet(FIRST + '<row r="1048576"><c r="XFD1048576" s="0"/></row>')
    assert refusal(read_files, [book], limits=LIMITS).code == "empty_table"
    book = with_ods_rows(ods_row(10**6, 1000, text=""))
    assert refusal(read_files, [book], limits=LIMITS).code == "empty_table"


@pytest.mark.parametrize(("frame", "limit"), [(TALL, "max_rows"), (WIDE, "max_columns")])
def test_too_many_rows_or_columns_in_every_format(frame, limit):
    files = [
        frame.to_csv(index=False).encode(),
        frame.to_csv(index=False).encode() + b"ragged\n",
        frame.to_json(orient="records").encode(),
        frame.to_parquet(),
        *(statistical(frame, kind) for kind in ("dta", "sav", "xport")),
        xls(Data=[list(frame), *frame.to_numpy().tolist()]),
        ods(Data=[list(frame), *frame.to_numpy().tolist()]),
        workbook(Data=[list(frame), *frame.to_numpy().tolist()]),
    ]
    errors = [refusal(read_files, [file], limits=LIMITS) for file in files]
    errors.append(refusal(read_frame, frame, limits=LIMITS))
    errors.append(refusal(read_rows, frame.to_dict("records"), limits=LIMITS))
    assert {(type(error), error.code) for error in errors} == {(LimitError, limit)}


def test_the_rows_of_all_files_count_together():
    assert len(read_files([TOP + b"F,1\n" * 25] * 2, limits=LIMITS)) == 50
    assert refusal(read_files, [TOP + b"F,1\n" * 26] * 2, limits=LIMITS).code == "max_rows"


@pytest.mark.parametrize("data", [b"[" * 100_000, b"[" * 5000 + b"]" * 5000, b'{"a":' * 100])
def test_deep_json(data):
    assert refusal(parse_json, data, Limits()).code == "max_json_depth"


def depth(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


TEXT = st.text('[]{}"\\a', max_size=5)


@given(
    st.recursive(TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8)
)
def test_depth_is_counted_exactly_whatever_the_strings_hold(value):
    data, levels = json.dumps([[value]]).encode(), depth(value) + 2
    assert parse_json(data, Limits(max_json_depth=levels)) == [[value]]
    assert refusal(parse_json, data, Limits(max_json_depth=levels - 1)).code == "max_json_depth"
