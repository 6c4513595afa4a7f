import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from auxo.shared.cohort.read import read_files, read_frame, read_rows
from auxo.shared.core import archive, codec
from auxo.shared.core.errors import InputError, InputErrors
from auxo.shared.core.limits import LimitError, Limits
from auxo.shared.core.results import Output
from auxo.shared.jobs.kinds.z_scores import KIND
from auxo.shared.jobs.runner import find_builtin, run_job, run_whole, take_order
from auxo.shared.references.builtin import builtin
from auxo.shared.references.export import export_lms
from auxo.shared.references.z_scores import ZScoresResult
from auxo.shared.reports.page import render_report
from auxo.shared.reports.tables import stream_parquet, to_csv
from auxo.shared.reports.views import Selection
from auxo.shared.reports.views.z_scores import VIEWS
from tests.conftest import ROOT
from tests.references.simulate import as_cohort, measurements

BOY = {"id": "007", "sex": "male", "age_years": 5, "height_cm": 110}


def scores(rows, **options):
    result = run_job("z-scores", read_rows(rows), **options).result
    return json.loads(codec.to_json(result))["scores"]


@pytest.fixture(scope="module")
def charts():
    return run_job(
        "chart", read_files([(ROOT / "examples/cohort.csv").read_bytes()]), group_by="gene"
    )


def test_many_rows_get_their_true_scores_in_row_order():
    rows = measurements(builtin("uk-who"), 20_000)
    found = run_job("z-scores", as_cohort(rows)).result.scores
    np.testing.assert_allclose(found["z"], rows["true_z"], atol=1e-8)
    assert found["row"].to_pylist() == list(range(1, len(rows) + 1))


def test_every_measurement_has_a_score_or_a_reason():
    changes = [
        {},
        {"id": "8", "height_cm": 80, "gestation_weeks": 40},
        {"age_years": 30},
        {"id": "9", "sex": "unknown"},
        {"height_cm": "tall"},
    ]
    usual, short, *lost = scores([BOY | change for change in changes])
    assert (usual["id"], usual["flags"], usual["reason"]) == ("007", ["gestation_assumed"], None)
    assert usual["centile"] == pytest.approx(53.6, abs=0.5)
    assert short["z"] < -6
    assert short["flags"] == ["extreme"]
    assert lost[0]["reason"] == "age_not_covered"
    assert all(row["z"] is None and row["centile"] is None and row["message"] for row in lost)
    both = scores([BOY, BOY | {"id": "8", "sex": "female"}], reference="turner")
    assert [row["reason"] for row in both] == ["measure_not_covered", None]


def test_kept_columns_never_replace_a_result():
    (row,) = scores([BOY | {"z": "old", "site": "A"}], keep=["z", "site", "id", "site"])
    assert (row["input_z"], row["site"], type(row["z"])) == ("old", "A", float)


@pytest.mark.parametrize("options", [{"keep": ["absent"]}, {"group": "GENE1"}])
def test_what_a_table_cannot_do_is_refused(options):
    with pytest.raises(InputError):
        scores([BOY], **options)


def test_a_chart_scores_each_row_against_its_own_group(charts):
    rows = [BOY | {"gene": gene} for gene in ("GENE1", "GENE2", "GENE3", None)]
    first, second, *unknown = scores(rows, reference=charts, group_by="gene")
    (alone,) = scores([BOY], reference=charts, group="GENE1")
    assert first["z"] == pytest.approx(alone["z"], abs=1e-12) != second["z"]
    assert first["baseline_z"] == pytest.approx(scores([BOY])[0]["z"])
    assert all(row["z"] is None and row["reason"] for row in unknown)
    for options in ({}, {"group": "GENE1", "group_by": "gene"}, {"group_by": "absent"}):
        with pytest.raises(InputError):
            scores(rows, reference=charts, **options)


def test_a_norm_gives_one_score_a_row():
    cohort = read_files([(ROOT / "examples/bone.csv").read_bytes()])
    norm = run_job("norm", cohort, outcome="spine_bmd", covariates=["fat_percent"])
    result = run_job("z-scores", cohort, reference=norm).result
    value, expected, sd = (result.scores[name].to_numpy() for name in ("value", "expected", "sd"))
    np.testing.assert_allclose(result.scores["z"], (value - expected) / sd)
    assert len(value) == len(cohort)
    assert not {"spine_bmd", "fat_percent"} & set(result.unused_columns)


def test_views_keep_text_as_text_and_give_the_plain_cause():
    rows = [BOY | {"id": "=1+1<script>", "age_years": age, "line": "A"} for age in (5, 40)]
    output = run_job("z-scores", read_rows(rows), keep=["line"])
    assert b"'=1+1" in to_csv(VIEWS.tables["scores"](output, Selection()))
    report = render_report(VIEWS, output, Selection())
    for text in ("&lt;script&gt;", "height was on the 54th centile", "An adult of 40", "UK-WHO"):
        assert text in report


def test_a_job_that_can_score_nothing_is_refused_with_each_cause():
    rows = read_rows([BOY | {"age_years": 40}, BOY | {"age_years": 41}, BOY | {"height_cm": "?x"}])
    with pytest.raises(InputErrors, match="No measurement can be scored") as caught:
        run_job("z-scores", rows)
    assert [fault.row for fault in caught.value.faults] == [1, 3]
    assert caught.value.code == "age_not_covered"
    at_once = take_order(KIND, {}, find_builtin).task(KIND, rows, Limits().at_once)
    assert run_whole(KIND, at_once).result.scores["reason"].null_count == 0


def test_an_immediate_answer_that_would_be_huge_is_refused():
    rows = read_rows([BOY | {"note": "x" * 900}] * 50)
    limits = Limits(max_answer_bytes=20_000).at_once
    with pytest.raises(LimitError):
        run_whole(KIND, take_order(KIND, {"keep": ["note"]}, find_builtin).task(KIND, rows, limits))


def test_a_charts_limits_and_caveats_travel_with_each_score():
    few = measurements(builtin("uk-who"), 8, mean=-1, ages=(3, 9), measures=("height",))
    chart = run_job("chart", as_cohort(few))
    rows = [BOY | {"sex": sex, "id": sex, "age_years": 30, "height_cm": 160} for sex in "mf"]
    found = [row for row in scores(rows, reference=chart) if row["z"] is not None]
    assert found
    for row in found:
        assert row["z_lower"] < row["z"] < row["z_upper"]
        assert "adult" in row["flags"]
        assert row["caveats"]


def test_clean_flags_a_slip_and_removes_no_score():
    weights = zip((2, 3, 4, 5, 6), (12.5, 14.5, 36.3, 18.5, 20.7), strict=True)
    rows = [{"id": "a", "sex": "m", "age_years": age, "weight_kg": kg} for age, kg in weights]
    plain, judged = scores(rows), scores(rows, clean=True)
    assert ["suspect" in row["flags"] for row in judged] == [False, False, True, False, False]
    assert [row["z"] for row in judged] == [row["z"] for row in plain]


def test_a_large_result_gives_the_same_tables_and_counts_from_blocks_and_a_digest(monkeypatch):
    rows = measurements(builtin("uk-who"), 9_000, sd=1.6).to_pandas()
    cohort = read_frame(
        rows.assign(id=rows.id // 3 * 2 + (rows.sex == "male"), site="A", gestation_weeks=33)
    )
    whole = run_job("z-scores", cohort, reference="who", keep=["site"])
    monkeypatch.setattr("auxo.shared.references.scoring._BLOCK", 2_000)
    monkeypatch.setattr("auxo.shared.references.z_scores._PLAIN_CELLS", 0)
    monkeypatch.setattr("auxo.shared.references.summary._MOST_EACH", 60)
    monkeypatch.setattr("auxo.shared.jobs.kinds.z_scores._READ_WHOLE_BYTES", 0)
    large = run_job("z-scores", cohort, reference="who", keep=["site"])
    assert to_csv(large.result.scores) == to_csv(whole.result.scores)
    assert b"".join(stream_parquet([large.result.scores]))
    assert codec.to_json(large.result) == codec.to_json(whole.result)
    stored = archive.unpack(archive.pack(large.result), ZScoresResult).scores
    assert list(map(list, stored.to_pandas()["flags"])) == whole.result.scores["flags"].to_pylist()
    assert len(large.tables["digest"]) < 2_000
    unread = Output(replace(large.result, scores=large.result.scores[:0]), large.tables)
    for selection in (Selection(), Selection(sex="male", measure="weight")):
        ours, theirs = (VIEWS.report(output, selection) for output in (unread, whole))
        assert ours[0].text == theirs[0].text
        assert ours[-1].text.split(".")[0] == theirs[-1].text.split(".")[0]
    assert "<img" in render_report(VIEWS, unread, Selection())


def test_a_class_is_scored_on_its_own_chart_or_else_on_its_genes():
    drawn = (
        measurements(builtin("uk-who"), 60, seed, mean, ages=(2, 12), measures=("height",))
        .to_pandas()
        .assign(id=lambda rows, name=name: name + rows.id.astype(str), variant=name)
        for seed, (name, mean) in enumerate([("mild", -0.5), ("severe", -3)])
    )
    chart = run_job("chart", read_frame(pd.concat(drawn)), subgroup_by="variant")
    rows = [BOY | {"variant": name} for name in ("mild", "severe", "new")]
    mild, severe, new = scores(rows, reference=chart, subgroup_by="variant")
    assert (
        mild["z"] + 1.5 < severe["z"] == scores([BOY], reference=chart, subgroup="severe")[0]["z"]
    )
    assert "subgroup_not_charted" in new["flags"]
    assert new["z"] == scores([BOY], reference=chart)[0]["z"]
    gene, own, other = (
        export_lms(chart.result.fitted, None, name).table for name in (None, "severe", "new")
    )
    assert gene == other != own
