"""The Python client, and users' text on its way through."""

import csv
import io
import threading

import pandas as pd
import pytest

from auxo.service.client import Client, ServiceError
from tests.api import CHILD, EXAMPLES, Api
from tests.servers import KEYS, Auxo, until

AWKWARD = ["=1+1", "<script>alert(1)</script>", "$x_{", "../a", "@SUM(A1)", "007"]


@pytest.fixture(scope="module")
def client(service):
    return Client(service.url, KEYS["ada"])


def test_a_frame_goes_in_and_comes_out_with_its_text_intact(client):
    frame = pd.DataFrame([CHILD[0] | {"id": id} for id in AWKWARD]).rename(columns={"sex": "s"})
    dataset = client.upload(frame, columns={"s": "sex"})
    job = client.run("z-scores", dataset=dataset["id"])
    scores = client.table(job, "scores", measure="height")
    assert list(scores.id) == AWKWARD
    assert list(scores.z) == [client.result(job)["scores"][0]["z"]] * len(AWKWARD)


def test_awkward_groups_stay_text_in_tables_figures_and_reports(client):
    one = pd.read_csv(EXAMPLES / "cohort.csv").query("gene == 'GENE1'")
    frame = pd.concat(one.assign(gene=gene, id=gene + one.id) for gene in AWKWARD)
    job = client.run(
        "chart", dataset=client.upload(frame)["id"], group_by="gene", measures=["height"]
    )
    for path in job.links["tables"].values():
        cells = [
            cell
            for row in csv.reader(io.StringIO(client.request("GET", path).decode()))
            for cell in row
        ]
        assert not any(cell.startswith(("=", "@")) for cell in cells)
    assert "'=1+1" in client.request("GET", job.links["tables"]["centiles"]).decode()
    figure = next(iter(job.links["figures"].values()))
    assert b"$x_{" in client.request("GET", figure, query={"group": "$x_{"})
    for path in (figure, job.links["report"]):
        page = client.request("GET", path, query={"group": AWKWARD[1]})
        assert b"&lt;script&gt;" in page
        assert b"<script" not in page


def test_a_refusal_carries_its_problem(client):
    with pytest.raises(ServiceError) as caught:
        client.submit("chart", data=CHILD, criterion="dic")
    assert caught.value.problem["errors"][0]["field"] == "criterion"


def test_it_retries_on_429_and_503_and_submits_once(tmp_path):
    with Auxo(tmp_path, workers=1, AUXO_MAX_UNFINISHED_JOBS=1) as service:
        api, done = Api(service), []
        blocker = api.slow_job()
        client = Client(service.url, KEYS["ada"])
        caller = threading.Thread(target=lambda: done.append(client.run("z-scores", data=CHILD)))
        caller.start()

        def refused(status):
            return any(e["status"] == status and e.get("owner") for e in service.events("request"))

        until(lambda: refused(429))
        service.child("redis").suspend()
        until(lambda: refused(503))
        service.child("redis").resume()
        api.call(f"POST /v1/jobs/{blocker}/cancel")
        caller.join()
        assert [job["id"] for job in api.get("/v1/jobs", kind="z-scores")["items"]] == [done[0].id]
