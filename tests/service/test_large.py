"""Large results: views read only their part, and downloads hold up no one."""

import io
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from auxo.shared.cohort.read import read_files
from auxo.shared.core.archive import Archive
from auxo.shared.core.errors import NotFoundError
from auxo.shared.jobs.registry import kind_named
from auxo.shared.jobs.runner import run_job
from auxo.shared.jobs.stored_result import StoredResult, ViewRequest, outputs_of
from auxo.shared.reports.page import render_report
from auxo.shared.reports.tables import to_csv
from auxo.shared.reports.views import Selection
from tests.api import CHILD, EXAMPLES, Api, simulated_rows
from tests.servers import stalled_download, until

ROWS = 150_000


@pytest.fixture(scope="module")
def scores(service):
    api = Api(service)
    job = api.run("z-scores", dataset=api.upload(simulated_rows(ROWS)))
    yield job["links"]
    api.call(f"DELETE /v1/datasets/{job['dataset']}?jobs=true", 204)


def test_a_table_of_many_pages_is_whole_in_every_format(service, scores):
    api, path = Api(service), scores["tables"]["scores"]
    csv = pd.read_csv(io.BytesIO(api.call(f"GET {path}").content))
    typed = pd.read_parquet(io.BytesIO(api.call(f"GET {path[:-3]}parquet").content))
    assert list(csv.row) == list(typed.row) == list(range(1, ROWS + 1))
    np.testing.assert_allclose(csv.z, typed.z)
    last = pd.read_csv(io.BytesIO(api.call(f"GET {path}", params={"id": csv.id.iloc[-1]}).content))
    assert list(last.row) == list(csv.row[csv.id == csv.id.iloc[-1]])
    api.call(f"GET {path}", 404, params={"id": "nobody"})


def test_stalled_downloads_hold_up_only_their_owners_further_downloads(service, scores):
    ada, bo = Api(service), Api(service, "bo")
    with ExitStack() as stalled:
        statuses = [
            stalled.enter_context(stalled_download(service, scores["result"])) for _ in range(6)
        ]
        assert statuses == [200] * 6
        assert ada.call(f"GET {scores['tables']['scores']}").text.count("\n") == ROWS + 1
        while stalled.enter_context(stalled_download(service, scores["result"])) == 200:
            statuses.append(200)
        assert 16 <= len(statuses) <= 32
        assert bo.result(bo.run("z-scores", data=CHILD)["id"])
    until(lambda: ada.call(f"GET {scores['tables']['scores']}", None).ok)


def test_a_worker_plans_a_large_job_and_makes_its_large_views(service):
    api = Api(service)
    wide = pd.read_csv(io.BytesIO(simulated_rows(70_000))).assign(note="x" * 1_000)
    file = wide.assign(id=wide.id + "y" * 900).to_csv(index=False).encode()
    dataset = api.upload(file)
    fault = api.refusal("POST /v1/jobs/z-scores", 422, json={"dataset": dataset, "keep": ["no"]})
    assert (fault["reason"], fault["column"]) == ("missing_column", "no")
    assert api.get("/v1/jobs", dataset=dataset)["items"] == []
    job = api.run("z-scores", dataset=dataset, keep=["note"], label="Wide rows")
    assert "Wide rows" in api.call(f"GET {job['links']['report']}").text
    api.call(f"GET {job['links']['report']}", 404, params={"measure": "weight"})
    assert -1 in [event["part"] for event in service.events("part_started")]
    assert api.get("/v1/jobs", dataset=dataset)["items"] == [job]
    api.call(f"DELETE /v1/datasets/{dataset}?jobs=true", 204)


@pytest.mark.parametrize(
    "kind", ["chart", "z-scores", "cleaning", "screenings", "predictions", "assessments"]
)
def test_a_view_of_a_part_is_the_same_as_that_of_the_whole(kind):
    cohort = read_files([(EXAMPLES / "cohort.csv").read_bytes()])
    options = {
        "chart": lambda: {"group_by": "gene", "measures": ["height"]},
        "predictions": lambda: {"model": run_job("model", cohort, model="lme"), "ages_years": [5]},
    }.get(kind, dict)()
    output = run_job(kind, cohort, **options)
    views = kind_named(kind).views(output.result.provenance.options)
    stored = StoredResult(
        kind_named(kind), Archive.of(outputs_of(kind_named(kind), output)["result"])
    )
    selection = Selection(group="GENE2") if kind == "chart" else Selection(id=cohort.ids[0].as_py())

    def outcome(make):
        try:
            return make()
        except NotFoundError as error:
            return error.code

    for name, view in views.tables.items():
        request = ViewRequest("table", name, selection)
        part = outcome(lambda request=request: to_csv(stored.rendered(request).table))
        assert part == outcome(lambda view=view: to_csv(view(output, selection))), name
    report = b"".join(stored.body(ViewRequest("report", selection=selection)))
    assert report.decode() == render_report(views, output, selection)
