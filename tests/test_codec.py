import json
from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from auxo.shared.core import codec
from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.core.errors import ConflictError
from auxo.shared.core.results import Excluded


@dataclass(frozen=True)
class Stored:
    values: Floats
    codes: Ints
    rows: Excluded


SHAPES = arrays.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=4)


@given(arrays.arrays(float, SHAPES), arrays.arrays(np.int64, SHAPES), st.lists(st.text()))
def test_a_value_comes_back_exactly(values, codes, ids):
    stored = Stored(values.T, codes, pa.table({"id": pa.array(ids, pa.string())}))
    back = codec.unpack(codec.pack(stored), Stored)
    np.testing.assert_array_equal(back.values, stored.values, strict=True)
    np.testing.assert_array_equal(back.codes, codes, strict=True)
    assert back.rows == stored.rows


def test_json_has_null_for_what_is_not_finite_however_long_the_table():
    z = np.resize([np.nan, np.inf, 0.1], 12_001)
    stored = Stored(z[:3], np.arange(2), pa.table({"z": z}))
    text = b"".join(codec.stream_json(stored))
    assert text == codec.to_json(stored)
    document = msgspec.json.decode(text)
    assert document["values"] == [row["z"] for row in document["rows"][:3]] == [None, None, 0.1]


POINTS = st.lists(
    st.fixed_dictionaries({"z": st.none() | st.floats(), "note": st.text()}), max_size=2
)


@given(st.lists(st.none() | POINTS, min_size=1), st.sampled_from(["points", 'a "kept" one']))
def test_nested_tables_are_written_as_their_rows(cells, name):
    assert_written_as_rows(pa.table({name: cells * 50}).slice(1))


TEXTS = st.text("ab,é") | st.text('a"\\\n\x00\x7f')
CELLS = [st.integers(-(2**63), 2**63 - 1), st.booleans(), st.floats(), st.dates(), TEXTS]


@given(st.data())
def test_columns_of_any_type_are_written_as_their_rows(data):
    kinds = [*CELLS, *(st.lists(st.none() | cell, max_size=3) for cell in CELLS)]
    chosen = data.draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4))
    cells = [data.draw(st.lists(st.none() | kind, min_size=3, max_size=3)) * 20 for kind in chosen]
    table = pa.table({f"column {place}": column for place, column in enumerate(cells)})
    coded = pa.array(["a", None, 'b"'] * 20).dictionary_encode()
    assert_written_as_rows(table.slice(2))
    assert_written_as_rows(pa.concat_tables([table.append_column("coded", coded)] * 2))


def assert_written_as_rows(table):
    """To the bit of each number, and with the fields in order."""
    written, expected = (json.loads(codec.to_json(rows)) for rows in (table, table.to_pylist()))
    assert repr(written) == repr(expected)


def test_a_large_table_is_stored_small():
    stored = Stored(np.zeros(1), np.arange(1), pa.table({"row": np.arange(10**6) % 7}))
    assert len(codec.pack(stored)) < stored.rows.nbytes / 10
    assert codec.unpack(codec.pack(stored), Stored).rows == stored.rows


def test_a_newer_format_is_refused():
    with pytest.raises(ConflictError, match="upgrade"):
        codec.unpack(msgspec.msgpack.encode([codec.FORMAT + 1, {}]), Stored)
