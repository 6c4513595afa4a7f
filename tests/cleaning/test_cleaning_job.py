"""The cleaning job's tables, in-process and over HTTP."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from auxo.shared import clean, read, score
from auxo.shared.cleaning import judgement, result
from auxo.shared.core import archive, codec
from auxo.shared.core.errors import InputError
from auxo.shared.jobs.kinds import cleaning
from auxo.shared.reports.views import cleaning as views
from tests.api import Api
from tests.cleaning import simulate

VERDICT = ["id", "measure", "age_years", "value", "status", "reason", "expected", "suggested_value"]


@pytest.fixture(scope="module")
def records():
    rng = np.random.default_rng(4)
    table = simulate.spoilt(simulate.records(simulate.clinic, 40, rng), rng, 0.15)
    return table[simulate.READ].assign(site=table.id % 3).sample(frac=1, random_state=0)


def verdicts(table, **options):
    found = clean(table, **options).tables["measurements"][VERDICT]
    return found.sort_values(VERDICT, ignore_index=True)


def test_each_recorded_value_is_listed_unaltered_in_row_order(records):
    analysis = clean(records, keep=["site"])
    found = analysis.tables["measurements"]
    assert found.row.tolist() == list(range(1, len(records) + 1))
    assert found.value.tolist() == records.value.tolist()
    assert found.site.tolist() == records.site.astype(str).tolist()
    assert ((found.status == "kept") == found.message.isna()).all()
    assert analysis.tables["counts"].measurements.sum() == len(records)


@pytest.mark.parametrize("options", [{}, {"group_by": "site"}], ids=str)
def test_neither_the_parts_nor_the_order_of_rows_matter(records, options, monkeypatch):
    whole = clean(records, **options).tables
    assert_frame_equal(verdicts(records[::-1], **options), verdicts(records, **options))
    measurements, kept = whole["measurements"], whole["cleaned"]
    monkeypatch.setattr(cleaning, "_MEASUREMENTS_PER_PART", 400)
    monkeypatch.setattr(judgement, "_CHUNK", 100)
    monkeypatch.setattr(result, "_BLOCK_VALUES", 300)
    in_parts = clean(records, **options).tables
    assert_frame_equal(in_parts["measurements"], measurements, check_exact=True)
    assert_frame_equal(in_parts["cleaned"], kept)


def test_parts_may_hold_more_ids_and_suggestions_together_than_any_does_alone(monkeypatch):
    rows = pd.DataFrame(
        {"id": np.arange(300).repeat(3), "sex": "F", "age_days": [1800, 2200, 2600] * 300}
    )
    rows["height_cm"] = np.tile([104, 1100, 116], 300) * (1 + rows.id / 2500)
    whole = clean(rows).output.result
    assert len(whole.measurements["suggested_value"].unique()) > 128
    monkeypatch.setattr(cleaning, "_MEASUREMENTS_PER_PART", 200)
    monkeypatch.setattr(result, "_BLOCK_VALUES", 200)
    stored = archive.unpack(archive.pack(clean(rows).output.result), result.CleaningResult)
    assert codec.to_json(stored) == codec.to_json(whole)


def test_every_row_twice_only_adds_duplicates(records):
    once, twice = (verdicts(table) for table in (records, pd.concat([records, records])))
    assert (twice.reason == "duplicate").sum() == len(records) + (once.reason == "duplicate").sum()
    others = (table[table.reason != "duplicate"].reset_index(drop=True) for table in (once, twice))
    assert_frame_equal(*others)


def test_the_cleaned_table_uploads_as_it_is():
    visits = pd.DataFrame(
        {
            "id": "007",
            "sex": "F",
            "dob": "2020-01-01",
            "date": ["2020-07-01", "2021-01-01", "2021-07-01", "2022-03-01"],
            "gestation_weeks": 32,
            "position": ["L", "L", "L", "H"],
            "height_cm": [62.1, 71.5, 30.9, 85.2],
            "weight_lb": [14.1, 18.7, 21.6, "tbc"],
            "mother_height_cm": 165,
            "ward": "B",
        }
    )
    first = clean(visits, keep=["ward"])
    assert first.tables["measurements"].reason.dropna().tolist() == [
        "wrong_unit",
        "unreadable_number",
    ]
    table = first.tables["cleaned"]
    again = clean(table, keep=["ward"])
    assert_frame_equal(again.tables["cleaned"], table)
    assert len(table) == 6
    assert {"gestation_weeks", "position", "mother_height_cm", "ward"} < set(table)
    assert not again.result.notices


@pytest.mark.parametrize(
    "columns",
    [
        {"age_days": [700, 910], "length_cm": [84.1, None], "standing_height_cm": [None, 88.9]},
        {"age_years": [4, 5], "height_cm": [102.5, 109.6], "bmi": 15.5, "unit": "ward 3"},
    ],
    ids=["paired lengths", "whole years and a ward's name"],
)
def test_the_cleaned_table_gives_the_same_scores(columns):
    visits = pd.concat(pd.DataFrame({"id": child, "sex": "M", **columns}) for child in range(20))
    cohort = read(visits, ages="exact")
    table = clean(cohort, keep=[*{"unit"} & {*columns}]).tables["cleaned"]
    before, after = (score(data, reference="who").result.scores["z"] for data in (cohort, table))
    assert after.to_pylist() == pytest.approx(before.to_pylist())
    assert not after.null_count


@pytest.mark.parametrize(("last_cm", "copies"), [(161, 0), (168, 2)])
def test_an_early_final_height_repeats_unless_the_girl_grows_on(last_cm, copies):
    girl = pd.DataFrame({"id": 1, "sex": "F", "age_years": np.arange(9.1, 16)})
    girl["height_cm"] = [139, 146, 154, 161, 161, 161, last_cm]
    assert (clean(girl).tables["measurements"].reason == "carried_forward").sum() == copies


def test_what_cannot_be_judged_is_said(records):
    alone = records.drop(columns="id").head(20)
    assert [notice.code for notice in clean(alone).result.notices] == ["no_ids"]
    arm = pd.DataFrame({"id": 1, "sex": "M", "age_years": [1, 2], "arm_circumference_cm": 15})
    assert [notice.code for notice in clean(arm).result.notices] == ["measure_not_tracked"]
    with pytest.raises(InputError, match="no column `ward`"):
        clean(records, keep=["ward"])


def test_a_long_results_report_is_the_same_from_its_digest(records, tmp_path, monkeypatch):
    clean(records).save_report(tmp_path / "whole.html", sex="male")
    monkeypatch.setattr(views, "_LONG_ROWS", 10)
    long = clean(records)
    long.save_report(tmp_path / "digest.html", sex="male")
    assert 0 < len(long.output.tables["examples"]) < len(records)
    assert (tmp_path / "digest.html").read_text() == (tmp_path / "whole.html").read_text()


def test_the_job_and_the_immediate_call_agree(service, records):
    api, data = Api(service), records.to_dict("records")
    job = api.run("cleaning", data=data)
    at_once = api.call("POST /v1/cleaning", json={"data": data}).json()
    assert api.result(job["id"])["measurements"] == at_once["measurements"]
    kept = pd.read_csv(io.BytesIO(api.call(f"GET {job['links']['tables']['cleaned']}").content))
    assert len(kept) == sum(each["status"] == "kept" for each in at_once["measurements"])
    assert (
        b"Child 7"
        in api.call(f"GET /v1/jobs/{job['id']}/figures/measurements.svg", params={"id": 7}).content
    )
