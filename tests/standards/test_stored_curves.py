"""A stored screening holds two z-scores at each age of a curve, and gives all the rest back."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

from auxo.shared import screen
from auxo.shared.core import archive, codec
from auxo.shared.jobs.kinds.screenings import KIND
from auxo.shared.jobs.stored_result import StoredResult, ViewRequest, outputs_of
from auxo.shared.reports.views import Selection
from auxo.shared.standards.child_curves import GRIDS
from tests.standards.simulate import healthy
from tests.standards.trials import build


def opened(blob):
    return StoredResult(KIND, archive.Archive.of(blob))


def curves(stored, **selection):
    return pa.concat_tables(stored.table(ViewRequest("table", "curves", Selection(**selection))))


@pytest.fixture(scope="module")
def screening():
    """On the CDC's BMI, whose upper tail has a formula of its own. One child has no curve."""
    frame = healthy(60, measure="bmi")
    standard = build(frame, measure="bmi", reference="cdc", components=3)
    frame.loc[frame.id == frame.id[20], "age_years"] += 30
    return screen(frame, standard=standard, clean=False)


@pytest.mark.parametrize("abridged", [True, False])
def test_a_stored_screening_gives_the_same_bits(screening, abridged, monkeypatch):
    monkeypatch.setattr(archive, "_PAGE_BYTES", 2**14)
    output = screening.output
    if not abridged:  # as it was stored at first
        output = replace(output, tables={n: t for n, t in output.tables.items() if n != GRIDS})
    stored = opened(outputs_of(KIND, output)["result"])
    assert b"".join(stored.body(ViewRequest("result"))) == codec.to_json(output.result)
    for selection in ({}, {"id": output.result.children["id"][7].as_py()}):
        assert curves(stored, **selection) == screening.views.tables["curves"](
            output, Selection(**selection)
        )
    point = stored.stored.head["result"]["children"].schema.field("curve").type.value_type
    assert (point.names == ["z", "z_lower"]) == abridged


def test_a_screening_that_was_stored_abridged_opens():
    """One simulated girl's BMIs, against `healthy`."""
    stored = opened(Path(__file__).with_name("abridged_screening.bin").read_bytes())
    [point] = [
        one for one in curves(stored).drop_columns("id").to_pylist() if one["age_years"] == 9
    ]
    then = {
        "age_years": 9.0,
        "z": 0.7626663155730586,
        "z_lower": 0.046022362851027565,
        "z_upper": 1.4793102682950896,
        "value": 18.104337029070116,
        "lower": 16.49125883247306,
        "upper": 20.14436421810764,
    }
    assert point == pytest.approx(then, rel=1e-12)
