"""A job's life over HTTP, on both stores."""

import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import pytest

from auxo.shared.cohort.read import read_files
from auxo.shared.core import codec
from auxo.shared.jobs.runner import run_job
from tests.api import CHILD, EXAMPLES, Api
from tests.servers import until

WAIT = {"Prefer": "wait=60"}


@pytest.fixture(scope="module")
def datasets(api):
    return {name: api.upload(f"{name}.csv") for name in ("cohort", "healthy", "bone")}


@pytest.fixture(scope="module")
def jobs(api, datasets):
    cohort, healthy, bone = ({"dataset": id} for id in datasets.values())
    made = {
        "chart": api.run("chart", **cohort, group_by="gene", measures=["height"]),
        "comparison": api.run("comparison", **healthy, models=["lme", "fpca"]),
        "model": api.run("model", **healthy, model="lme"),
        "standard": api.run("standard", **healthy),
        "norm": api.run("norm", **bone, outcome="spine_bmd", covariates=["weight_kg"]),
        "z-scores": api.run("z-scores", **cohort),
        "cleaning": api.run("cleaning", **healthy),
        "assessments": api.run("assessments", **cohort),
    }
    made["predictions"] = api.run(
        "predictions", data=CHILD, model=made["model"]["id"], ages_years=[9]
    )
    made["screenings"] = api.run("screenings", data=CHILD, standard=made["standard"]["id"])
    return made


def test_every_link_of_every_kind_answers(api, jobs):
    for kind, job in jobs.items():
        links = job["links"]
        assert (job["kind"], job["progress"], job["error"]) == (kind, 1, None)
        assert job["created_at"][:19] <= job["started_at"][:19] <= job["finished_at"][:19]
        assert api.get(links["result"])["provenance"]["kind"] == kind
        assert "not a certified medical device" in api.call(f"GET {links['report']}").text
        for path in links["tables"].values():
            assert api.call(f"GET {path}").text.count("\n") >= 1
        for path in links["figures"].values():
            assert "<svg" in api.call(f"GET {path}").text


def test_figures_come_in_three_formats(api, jobs):
    path = next(iter(jobs["chart"]["links"]["figures"].values())).removesuffix("svg")
    only = {"group": "GENE1", "measure": "height", "sex": "male"}
    assert api.call(f"GET {path}png", params=only).content.startswith(b"\x89PNG")
    assert api.call(f"GET {path}pdf", params=only).content.startswith(b"%PDF")
    api.call(f"GET {path}gif", 404)
    api.call(f"GET {path}svg", 404, params={"group": "GENE9"})


def test_a_job_in_parts_gives_the_librarys_numbers(api, jobs):
    cohort = read_files([(EXAMPLES / "healthy.csv").read_bytes()])
    alone = run_job("comparison", cohort, models=["lme", "fpca"]).result
    assert api.call(f"GET {jobs['comparison']['links']['result']}").content == codec.to_json(alone)


def test_immediate_calls_agree_with_their_jobs(api, jobs):
    bodies = {
        "predictions": {"model": jobs["model"]["id"], "ages_years": [9]},
        "screenings": {"standard": jobs["standard"]["id"]},
    }
    for kind, body in bodies.items():
        at_once = api.call(f"POST /v1/{kind}", json=body | {"data": CHILD}).json()
        assert at_once == api.result(jobs[kind]["id"])


def test_a_results_provenance_is_a_request_for_the_same_result(api, jobs):
    for kind, job in jobs.items():
        data = {"dataset": job["dataset"]} if job["dataset"] else {"data": CHILD}
        first = api.result(job["id"])
        again = api.run(kind, **data, **first["provenance"]["options"])
        assert api.result(again["id"]) == first


def test_a_source_must_be_of_the_right_sort(api, jobs):
    for wrong in ("model", "z-scores"):
        body = {"data": CHILD, "reference": jobs[wrong]["id"]}
        fault = api.refusal("POST /v1/z-scores", 422, json=body)
        assert (fault["reason"], fault["field"]) == ("wrong_source", "reference")


def test_a_submission_can_wait_for_the_end(api):
    answer = api.call("POST /v1/jobs/z-scores", 202, json={"data": CHILD}, headers=WAIT)
    job = answer.json()
    assert (job["status"], job["dataset"]) == ("succeeded", None)
    assert answer.headers["Location"] == job["links"]["self"]
    table = api.call(f"GET {job['links']['tables']['scores']}").text
    assert list(pd.read_csv(io.StringIO(table), dtype=str).id) == ["007"] * 3


def test_an_unfinished_job_has_no_result_and_can_be_cancelled(api):
    id = api.slow_job()
    assert api.call(f"GET /v1/jobs/{id}/result", 409).json()["type"].endswith(":no-result")
    api.call("POST /v1/predictions", 409, json={"model": id, "data": CHILD, "ages_years": [5]})
    assert api.call(f"POST /v1/jobs/{id}/cancel").json()["status"] == "cancelled"
    api.call(f"GET /v1/jobs/{id}/report", 409)


def test_cancelling_an_ended_job_changes_nothing(api, jobs):
    assert api.call(f"POST {jobs['chart']['links']['cancel']}").json() == jobs["chart"]


def test_lists_are_paged_and_filtered(api):
    dataset = api.upload("cohort.csv")
    ids = [api.run("z-scores", dataset=dataset)["id"] for _ in range(5)]
    api.run("z-scores", data=CHILD)
    path, seen = f"/v1/jobs?dataset={dataset}&kind=z-scores&status=succeeded&limit=2", []
    while path:
        page = api.get(path)
        seen.append([job["id"] for job in page["items"]])
        path = page["next"]
    assert seen == [ids[:2:-1], ids[2:0:-1], ids[:1]]
    assert api.get("/v1/jobs", dataset=dataset, kind="norm") == {"items": [], "next": None}
    assert api.get("/v1/datasets", limit=1)["items"] == [api.get(f"/v1/datasets/{dataset}")]


def test_a_retried_submission_gives_the_first_job(either_service):
    def submit(owner="ada", expect=202, **body):
        options = {"json": {"data": CHILD} | body, "headers": {"Idempotency-Key": "once"}}
        return Api(either_service, owner).call("POST /v1/jobs/z-scores", expect, **options).json()

    with ThreadPoolExecutor(6) as pool:
        [first] = {job["id"] for job in pool.map(submit, ["ada"] * 6)}
    assert submit("bo")["id"] != first
    assert submit(expect=422, reference="who")["errors"][0]["reason"] == "idempotency_mismatch"
    Api(either_service).call(f"DELETE /v1/jobs/{first}", 204)
    assert submit(reference="who")["id"] != first


def test_a_retried_form_gives_the_first_dataset(api):
    options = {
        "files": {"file": (EXAMPLES / "cohort.csv").read_bytes()},
        "headers": {"Idempotency-Key": "form"},
    }
    first, again = (api.call("POST /v1/datasets", 201, **options).json() for _ in range(2))
    assert first == again
    assert first["children"] == 90
    api.call("POST /v1/jobs/z-scores", 422, json={"data": CHILD}, headers=options["headers"])


def test_a_job_keeps_its_data_when_the_dataset_is_deleted(api):
    blockers = [api.slow_job(), api.slow_job()]
    dataset = api.upload("cohort.csv")
    id = api.submit("z-scores", dataset=dataset)
    api.call(f"DELETE /v1/datasets/{dataset}", 204)
    api.call(f"GET /v1/datasets/{dataset}", 404)
    api.call("POST /v1/jobs/z-scores", 404, json={"dataset": dataset})
    for blocker in blockers:
        api.call(f"DELETE /v1/jobs/{blocker}", 204)
    assert api.wait(id)["status"] == "succeeded"
    api.call(f"DELETE /v1/datasets/{dataset}?jobs=true", 204)
    api.call(f"GET /v1/jobs/{id}", 404)


def test_things_expire_only_when_asked_to(api, jobs):
    soon = 1 / 86_400
    dataset = api.upload("cohort.csv", expires_in_days=soon)
    id = api.submit("z-scores", data=CHILD, expires_in_days=soon)
    for path in (f"/v1/datasets/{dataset}", f"/v1/jobs/{id}"):
        until(lambda path=path: api.call(f"GET {path}", None).status_code == 404)
    assert api.get(jobs["chart"]["links"]["self"])["expires_at"] is None


def test_owners_see_nothing_of_each_other(api, either_service, jobs, datasets):
    other, job, dataset = Api(either_service, "bo"), jobs["chart"], datasets["cohort"]
    api.call("PUT /v1/references/private", None, json={"job": job["id"]})
    links = job["links"]
    paths = [links["self"], links["result"], links["report"], f"/v1/datasets/{dataset}"]
    paths += [*links["tables"].values(), *links["figures"].values()]
    for name in (job["id"], "private", "private@1"):
        asked = "?sex=male&group=GENE1"
        ends = ("", f"/centiles{asked}", f"/chart.pdf{asked}", "/lms.csv?group=GENE1")
        paths += [f"/v1/references/{name}{end}" for end in ends]
        other.call("POST /v1/z-scores", 404, json={"data": CHILD, "reference": name})
        other.call("POST /v1/jobs/chart", 404, json={"data": CHILD, "baseline": name})
    for path in paths:
        api.call(f"GET {path}")
        other.call(f"GET {path}", 404)
    for path in (links["self"], f"/v1/datasets/{dataset}?jobs=true", "/v1/references/private"):
        other.call(f"DELETE {path}", 404)
    other.call(f"POST {links['cancel']}", 404)
    other.call("PUT /v1/references/taken", 404, json={"job": job["id"]})
    other.call("POST /v1/z-scores", 404, json={"dataset": dataset})
    other.call("POST /v1/screenings", 404, json={"data": CHILD, "standard": jobs["standard"]["id"]})
    listed = [other.call(f"GET /v1/{what}").text for what in ("jobs", "datasets", "references")]
    assert not any(secret in "".join(listed) for secret in (job["id"], dataset, '"private"'))


def test_everything_saved_has_a_label(api, jobs):
    file = {"file": ("clinic 2026.csv", (EXAMPLES / "healthy.csv").read_bytes())}
    dataset = api.call("POST /v1/datasets", 201, files=file).json()
    assert dataset["label"] == "clinic 2026.csv"
    model = api.run("model", dataset=dataset["id"], model="lme")
    assert model["label"] == "clinic 2026.csv: model, height, 1,440 rows"
    job = api.run("predictions", data=CHILD, model=model["id"], ages_years=[9], label="<Ada>")
    assert (job["label"], job["source_labels"]) == ("<Ada>", {"model": model["label"]})
    assert api.get("/v1/jobs", limit=1)["items"] == [job]
    assert jobs["predictions"]["label"] == "predictions, height, 1 row"
    assert api.get(f"/v1/datasets/{api.upload('bone.csv', label='Spine')}")["label"] == "Spine"


@pytest.mark.parametrize("kind", ["z-scores", "assessments"])
def test_a_small_job_that_is_waited_for_needs_no_worker_and_is_like_any_other(
    api, either_service, kind
):
    headers = {"Prefer": "wait=30", "Idempotency-Key": f"small-{kind}"}
    send = partial(api.call, f"POST /v1/jobs/{kind}", 202, json={"data": CHILD}, headers=headers)
    job, queued = send().json(), api.run(kind, data=CHILD)
    assert (job["status"], job["progress"]) == ("succeeded", 1)
    assert either_service.fitters_of(queued["id"])
    assert not either_service.fitters_of(job["id"])
    assert send().json() == job == api.get(job["links"]["self"])
    assert api.result(job["id"]) == api.result(queued["id"])
    api.call(f"DELETE {job['links']['self']}", 204)
    api.call(f"GET {job['links']['result']}", 404)
