"""What is stored, what is shared, and that erasure stays exact."""

import json
import tarfile

import pytest

from tests.api import CHILD, Api, simulated_rows
from tests.servers import ROOT, Auxo, until


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """It starts on a data folder of format 1."""
    server = Auxo(tmp_path_factory.mktemp("storage"), workers=1)
    with tarfile.open(ROOT / "tests/stored/format-1.tar.xz") as archive:
        archive.extractall(server.data, filter="data")
    with server:
        yield server


def stored_bytes(service, owner):
    return int(service.redis.hget("auxo:usage", owner) or 0)


def blobs(service, owner):
    return service.redis.keys(f"auxo:blob:{owner}/*")


def test_format_1_loses_its_copies_of_sources_and_its_standards_real_curves(service):
    api = Api(service)
    assert api.wait(json.loads((service.data / "expected.json").read_text())["waiting"])
    until(lambda: service.redis.get("auxo:format") == b"2")
    for job in api.get("/v1/jobs")["items"]:
        assert job["status"] == "succeeded"
        assert set(service.redis.hkeys(f"auxo:job:{job['id']}:blobs")) <= {b"result", b"fitted"}
    until(lambda: not service.redis.exists("auxo:erasure"))
    assert b"\xa5folds" not in service.on_disk()  # the field that held them, in MessagePack


def test_identical_data_is_stored_once_for_an_owner_and_erased_with_its_last_holder(service):
    ada, bo, file = Api(service), Api(service, "bo"), simulated_rows(20_000)
    first = bo.upload(file)
    once = stored_bytes(service, "bo")
    second = bo.upload(file)
    assert stored_bytes(service, "bo") == once > 100_000
    before = stored_bytes(service, "ada")
    ada.upload(file)
    assert stored_bytes(service, "ada") == before + once
    bo.call(f"DELETE /v1/datasets/{first}", 204)
    job = bo.run("z-scores", dataset=second)
    bo.call(f"DELETE /v1/datasets/{second}", 204)
    until(lambda: len(blobs(service, "bo")) == 1)  # the rows go, and the result stays
    assert bo.call(f"GET {job['links']['tables']['scores']}").text.count("\n") == 20_001
    bo.call(f"DELETE /v1/datasets/{second}?jobs=true", 204)
    until(lambda: not blobs(service, "bo"))
    assert stored_bytes(service, "bo") == 0
    assert not service.redis.exists("auxo:holders")


def test_a_waiting_job_keeps_its_source_through_a_deletion_and_an_upgrade(service):
    """Its copy of the deleted name leaves the disk once it ends."""
    api = Api(service, "bo")
    dataset = api.upload("cohort.csv")
    chart = api.run("chart", dataset=dataset, group_by="gene", measures=["height"], criterion="bic")
    api.call("PUT /v1/references/genes", 201, json={"job": chart["id"]})
    api.call(f"DELETE /v1/datasets/{dataset}?jobs=true", 204)
    blocker = api.slow_job()
    paused = service.fitter(blocker)
    paused.suspend()
    waiting = api.submit("z-scores", data=CHILD, reference="genes", group="GENE2")
    api.call("DELETE /v1/references/genes", 204)
    until(lambda: not service.redis.exists("auxo:erasure"))
    blob = service.redis.hget(f"auxo:job:{waiting}:blobs", "source reference")
    service.redis.hset(f"auxo:job:{waiting}", "format", 1)  # as if an earlier Auxo had queued it
    api.call(f"POST /v1/jobs/{blocker}/cancel")
    assert api.wait(waiting)["status"] == "succeeded"
    until(lambda: blob not in service.on_disk())
