import csv
import io
import math

import pyarrow as pa
import pyarrow.csv
from hypothesis import example, given
from hypothesis import strategies as st

from auxo.shared.reports.tables import to_csv


def read(table):
    return list(csv.reader(io.StringIO(to_csv(table).decode(), newline="")))


def test_formulae_get_an_apostrophe_and_numbers_do_not():
    cells = ["=1+1", " @x", "-2+3", "+A1", "\tx", "-1.5", "+2e3", "a=b", "007"]
    header, *rows = read(pa.table({"=name": cells, "z": [-1.5] * len(cells)}))
    assert header == ["'=name", "z"]
    assert [text for text, _ in rows] == [f"'{cell}" for cell in cells[:5]] + cells[5:]
    assert {z for _, z in rows} == {"-1.5"}


def test_missing_numbers_are_empty_and_lists_are_words():
    table = pa.table({"z": [float("nan"), float("inf")], "flags": [["a", "b"], []]})
    assert read(table) == [["z", "flags"], ["", "a b"], ["", ""]]


def test_a_long_table_keeps_its_order_and_has_one_header():
    assert read(pa.table({"row": range(130_000)})) == [["row"], *([str(n)] for n in range(130_000))]


def test_an_empty_table_keeps_its_header():
    assert read(pa.table({"id": pa.array([], pa.string())})) == [["id"]]


@given(st.lists(st.text('=+-@ \t\r\n",;a1é', min_size=1), min_size=1))
def test_any_text_comes_back_and_none_starts_a_formula(cells):
    for (written,), cell in zip(read(pa.table({"id": cells}))[1:], cells, strict=True):
        assert written in (cell, f"'{cell}")
        assert not written.lstrip().startswith(("=", "@"))


NUMBERS = st.floats() | st.floats(-1e10, 1e10) | st.floats(-1e-3, 1e-3) | st.none()


@given(st.lists(st.tuples(NUMBERS, st.text('a,"é\n') | st.none(), st.none()), min_size=2))
@example([(1e-5, "", None), (123456789.5, None, None), (-0.0, '"', None), (1.00001e-5, "a", None)])
def test_the_file_is_the_one_that_arrow_writes(rows):
    types = {"x": pa.float64(), "text": pa.string(), "absent": pa.int64()}
    table = pa.table(dict(zip(types, zip(*rows, strict=True), strict=True)), pa.schema(types))[1:]
    finite = [x if x is not None and math.isfinite(x) else None for x in table["x"].to_pylist()]
    for names in (["x", "text", "absent"], ["absent", "x"], ["x"], ["absent"]):
        file = io.BytesIO()
        pyarrow.csv.write_csv(
            table.set_column(0, "x", pa.array(finite, pa.float64())).select(names), file
        )
        assert to_csv(table.select(names)) == file.getvalue()
