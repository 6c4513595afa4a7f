"""A name's versions: listing, comparing, restoring and retiring them, and serving a front end."""

import io
import os
import re
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from auxo.service.client import Client, ServiceError
from tests.api import CHILD, EXAMPLES, Api
from tests.charts import simulate
from tests.servers import KEYS, READ_KEY, ROOT, until
from tests.service.test_references import score, table

ANY = {"If-Match": "*"}


def registry(genes, shift=0.0):
    """Simulated. Only gene A is moved by `shift`, and the gene TINY has three children."""
    found = simulate.samples(1, 40, 2, boys=20)
    tables = [
        simulate.frame(replace(found, z=found.z - 1 + shift * (gene == "A"))).assign(gene=gene)
        for gene in genes
    ]
    rows = pd.concat([*tables, tables[0][:6].assign(gene="TINY")])
    return rows.assign(id=rows.gene + rows.id)


def publish(client, name, rows, **options):
    job = client.run("chart", data=rows.to_dict("records"), group_by="gene")
    entry = client.publish(name, job, replace=True, **options)
    client.delete(job.links["self"])
    return entry


@pytest.fixture(scope="module")
def client(service):
    client = Client(service.url, KEYS["ada"])
    publish(client, "monthly", registry(["A", "B", "GONE"]), note="January")
    publish(client, "monthly", registry(["A", "B", "NEW"], shift=0.5), note="February")
    return client


@pytest.fixture(scope="module")
def ada(service, client):
    return Api(service)


def test_each_version_keeps_its_note_and_what_it_left_out(client):
    listed = [(one["version"], one["note"], one["status"]) for one in client.versions("monthly")]
    assert listed == [(1, "January", "superseded"), (2, "February", "current")]
    (left_out,) = client.describe("monthly@1")["left_out"]
    assert (left_out["group"], left_out["children"]) == ("TINY", 1)


def test_a_front_end_is_not_told_the_name_of_a_gene_that_was_left_out(service, client):
    reader = Client(service.url, READ_KEY)
    assert reader.describe("monthly")["groups"] == ["A", "B", "NEW"]
    for path in ("/v1/references", "/v1/references/monthly", "/v1/references/monthly/changes"):
        assert b"TINY" not in reader.request("GET", path)


def test_changes_name_the_charts_added_removed_and_moved(client):
    changes = client.changes("monthly")
    assert changes == client.changes("monthly", 1, 2)
    for name, gene in (("added", "NEW"), ("removed", "GONE"), ("moved", "A")):
        assert [chart["group"] for chart in changes[name]] == [gene] * 2
    assert changes["unchanged"] == 2
    assert changes["moved"][0]["largest_move_sd"] == pytest.approx(0.55, abs=0.15)
    assert client.changes("monthly", 2, 1)["moved"][0]["largest_move_sd"] < 0


def test_the_move_between_two_tables_is_the_shift_in_z(api):
    api.call("PUT /v1/references/shifted?note=old", 201, data=table(80))
    assert "no earlier version" in api.get("/v1/references/shifted/changes")["summary"]
    api.call("PUT /v1/references/shifted", data=table(76), headers=ANY)
    moved = api.get("/v1/references/shifted/changes")["moved"][0]
    assert moved["largest_move_sd"] == pytest.approx(-4 * 1.08 / (80 * 0.04), abs=0.005)
    assert (moved["centile"], moved["min_age_years"], moved["max_age_years"]) == (98, 0, 5)
    assert api.get("/v1/references/shifted@1")["note"] == "old"


def test_a_gene_that_went_is_told_from_a_typing_error(ada):
    reasons = {"GONE": "no_longer_published", "GOEN": "unknown_group", "a": "unknown_group"}
    for gene, reason in reasons.items():
        assert score(ada, "monthly", group=gene)[0]["reason"] == reason
        for view in ("centiles?sex=male&", "chart.svg?sex=male&", "lms.csv?", "curves.csv?"):
            refusal = ada.refusal(f"GET /v1/references/monthly/{view}group={gene}", 404)
            assert refusal["reason"] == reason, view
    assert "“A”" in score(ada, "monthly", group="a")[0]["message"]
    rows = [CHILD[0] | {"gene": gene, "id": gene} for gene in ("GONE", "B")]
    body = {"data": rows, "reference": "monthly", "group_by": "gene", "measures": ["height"]}
    scores = ada.result(ada.run("z-scores", **body)["id"])["scores"]
    assert [one["reason"] for one in scores] == ["no_longer_published", None]


def test_an_earlier_version_comes_back_though_its_job_is_gone(client, ada):
    publish(client, "undone", registry(["A"]))
    publish(client, "undone", registry(["A", "B"], shift=1))
    ada.call("PUT /v1/references/undone", 428, json={"version": 1})
    ada.call("PUT /v1/references/undone", 404, json={"version": 9}, headers=ANY)
    ada.call("PUT /v1/references/undone", 422, json={"version": 1, "job": "job_1"}, headers=ANY)
    entry = client.restore("undone", 1, "The import was wrong")
    assert (entry["version"], entry["left_out"]) == (3, client.describe("undone@1")["left_out"])
    assert client.restore("undone", 1)["version"] == 3
    assert client.versions("undone")[-1]["restored_from"] == 1
    assert score(ada, "undone", group="A")[0] == score(ada, "undone@1", group="A")[0]
    assert score(ada, "undone", group="B")[0]["reason"] == "no_longer_published"


def test_a_stale_or_weak_etag_changes_nothing(api):
    path = "/v1/references/guarded"
    api.call(f"PUT {path}", 201, data=table(80))
    for median in (79, 78):
        api.call(f"PUT {path}", data=table(median), headers=ANY)
    for tag in ('"2"', 'W/"3"', "W/"):
        api.call(f"PUT {path}", 412, data=table(70), headers={"If-Match": tag})
        api.call(f"DELETE {path}", 412, headers={"If-Match": tag})
        api.call(f"DELETE {path}@1", 412, headers={"If-Match": tag})
    assert [one["retired_at"] for one in api.get(f"{path}/versions")["items"]] == [None] * 3
    api.call(f"DELETE {path}@3", 409)
    api.call(f"DELETE {path}@4", 404)
    api.call(f"DELETE {path}@1", 204, headers={"If-Match": '"3"'})
    api.call(f"DELETE {path}", 204, headers={"If-Match": '"3"'})
    api.call(f"GET {path}/versions", 404)


def test_a_retired_version_answers_410_and_leaves_the_disk_within_a_minute(service, client, ada):
    publish(client, "retiring", registry(["A", "RARE-7f3a"]))
    publish(client, "retiring", registry(["A"]))
    assert score(ada, "retiring@1", group="RARE-7f3a")[0]["z"] is not None
    assert b"RARE-7f3a" in service.on_disk()
    client.retire("retiring", 1)
    client.retire("retiring", 1)
    until(lambda: b"RARE-7f3a" not in service.on_disk(), seconds=60)
    for path in ("@1", "@1/centiles?sex=male", "@1/curves.csv", "/changes?from=1"):
        ada.call(f"GET /v1/references/retiring{path}", 410, headers={"If-None-Match": "*"})
    ada.call("PUT /v1/references/retiring", 410, json={"version": 1}, headers=ANY)
    for route in ("z-scores", "jobs/z-scores"):
        ada.call(f"POST /v1/{route}", 410, json={"data": CHILD, "reference": "retiring@1"})
    assert [one["status"] for one in client.versions("retiring")] == ["retired", "current"]
    assert score(ada, "retiring", group="RARE-7f3a")[0]["reason"] == "no_longer_published"


def test_every_curve_comes_in_one_download(client, ada):
    frame = client.curves("monthly")
    text = pd.read_csv(io.BytesIO(ada.call("GET /v1/references/monthly/curves.csv").content))
    assert list(frame.groupby(["group", "sex"]).z.nunique()) == [9] * 6
    assert text.value.to_numpy() == pytest.approx(frame.value.to_numpy())
    one = client.curves("monthly", group="B", sex="male", z=[0], ages_years=[4.5]).iloc[0]
    asked = {"group": "B", "sex": "male", "z": "0", "ages_years": "4.5"}
    (curve,) = ada.get("/v1/references/monthly/centiles", **asked)["curves"]
    assert [one.value, one.lower] == pytest.approx([*curve["value"], *curve["lower"]])
    assert client.curves("who", measure="height").lower.isna().all()
    ada.call("GET /v1/references/monthly/curves.csv?measure=weight", 404)


@pytest.mark.parametrize("view", ["", "/centiles?sex=male&group=A", "/curves.parquet"])
def test_a_pinned_version_is_cached_and_the_name_is_checked_each_time(ada, view):
    old, new = (ada.call(f"GET /v1/references/monthly{pin}{view}").headers for pin in ("@1", ""))
    assert (old["Cache-Control"], new["Cache-Control"]) == (
        "private, max-age=3600",
        "private, no-cache",
    )
    assert "Authorization" in old["Vary"]
    for tag, status in ((old["ETag"], 200), (new["ETag"], 304)):
        ada.call(f"GET /v1/references/monthly{view}", status, headers={"If-None-Match": tag})


def test_a_standard_and_a_model_serve_under_names(client, ada):
    dataset = client.upload(pd.read_csv(EXAMPLES / "healthy.csv", nrows=1500))["id"]
    rows = [CHILD[0] | {"age_years": age, "height_cm": 75 + 6 * age} for age in (5, 6, 7)]
    uses = {"standard": ("screenings", {}), "model": ("predictions", {"ages_years": [9]})}
    for role, (kind, options) in uses.items():
        job = client.run(role, dataset=dataset)

        def answer(source, kind=kind, options=options, role=role):
            result = ada.call(
                f"POST /v1/{kind}", json={"data": rows, role: source} | options
            ).json()
            return result.get("predictions") or result["children"]

        before, entry = answer(job.id), client.publish(f"our-{role}", job)
        client.delete(job.links["self"])
        assert (entry["role"], answer(f"our-{role}@1")) == (role, before)
        assert f"our-{role}" in [
            one["name"] for one in ada.get("/v1/references", role=role)["items"]
        ]
        ada.call("POST /v1/z-scores", 422, json={"data": rows, "reference": f"our-{role}"})
        ada.call(f"GET /v1/references/our-{role}/curves.csv", 422)


def test_options_say_what_a_table_cannot(client, ada, tmp_path):
    rows = [f"{sex},{12 * age},1,{79 + 5 * age},0.04" for sex in "12" for age in range(19)]
    (file := tmp_path / "table.csv").write_text("\n".join(["sex,age,L,M,S", *rows]))
    with pytest.raises(ServiceError, match="measure"):
        client.publish("coded", file)
    codes = {"1": "male", "2": "female"}
    client.publish("coded", file, measure="height", sex_codes=codes, age_unit="months")
    assert score(ada, "coded")[0]["z"] == pytest.approx(0, abs=1e-6)


def test_a_sheet_takes_its_centiles_and_ages(client):
    asked = {"group": "A", "centiles": [5, 50, 85], "min_age_years": 2, "max_age_years": 6}
    sheet = client.sheet("monthly", "svg", CHILD, **asked).decode()
    assert "85th" in sheet
    assert "91st" not in sheet


@pytest.mark.parametrize(
    "months", [["registry_jan.csv", "registry_feb.csv"], ["boys_only.csv"]], ids=["both", "boys"]
)
def test_the_monthly_recipe_runs_on_a_registry(service, real, tmp_path, months):
    guide = (ROOT / "docs/guides/gene-charts.md").read_text()
    recipe = re.search(r"^```python\n(.*?)^```", guide, re.M | re.S)[1]
    recipe = recipe.replace('"genes"', repr(months[0]))
    env = os.environ | {"AUXO_URL": service.url, "AUXO_API_KEY": KEYS["ada"]}
    for month in months:
        command = [sys.executable, "-c", recipe, real / "cases/charts" / month]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert ("The largest move is" in done.stdout) == (len(months) > 1)
    assert next(tmp_path.glob("*.pdf")).read_bytes().startswith(b"%PDF")
