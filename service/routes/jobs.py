"""Following, cancelling and deleting jobs."""

import threading
from dataclasses import dataclass
from datetime import datetime

import msgspec
from flask import Response
from marshmallow import fields, validate

from auxo.service.call import Call
from auxo.service.operations import JSON, Routes, as_json, no_content
from auxo.service.routes.listing import PageQuery, expiry, moment, page
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.jobs.registry import KIND_NAMES
from auxo.shared.jobs.schemas import about
from auxo.shared.storage.records import STATUSES, JobRecord, Status
from auxo.worker.broker import wake

MAX_WAITERS = 96  # per process, and fewer than its threads, so that other calls get through

routes = Routes("Jobs")
_waiters = threading.Semaphore(MAX_WAITERS)


@published_as("Links")
@dataclass(frozen=True)
class Links:
    """Paths. Those of the result answer 409 until the job has succeeded."""

    self: str
    cancel: str
    result: str
    report: str
    tables: dict[str, str]
    figures: dict[str, str]


@published_as("Job")
@dataclass(frozen=True)
class Job:
    """`progress` is the share done, from 0 to 1. `dataset` is null if the data came inline.

    `source_labels` has the label of each earlier job that this one works against, by option.
    """

    id: str
    label: str
    kind: str
    dataset: str | None
    source_labels: dict[str, str]
    status: Status
    progress: float
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    error: Notice | None
    links: Links


@published_as("JobPage")
@dataclass(frozen=True)
class JobPage:
    """Newest first. `next` is the path of the next page."""

    items: list[Job]
    next: str | None


class JobsQuery(PageQuery):
    status = fields.String(validate=validate.OneOf(STATUSES), **about("Only with this status."))
    kind = fields.String(validate=validate.OneOf(KIND_NAMES), **about("Only of this kind."))
    dataset = fields.String(**about("Only on this dataset."))


@routes.add("GET /v1/jobs", "List jobs", {200: {JSON: JobPage}}, query=JobsQuery)
def list_jobs(call: Call) -> Response:
    return page(call, call.account.jobs, shown)


@routes.add("GET /v1/jobs/{id}", "Poll a job", {200: {JSON: Job}}, headers=("Prefer",))
def get_job(call: Call, id: str) -> Response:
    return as_json(shown(call, awaited(call, call.account.jobs.get(id))))


@routes.add("POST /v1/jobs/{id}/cancel", "Stop a job", {200: {JSON: Job}})
def cancel_job(call: Call, id: str) -> Response:
    """A job that has already ended stays as it is."""
    return as_json(shown(call, call.account.jobs.cancel(id)))


@routes.add("DELETE /v1/jobs/{id}", "Erase a job with its result", {204: {}})
def delete_job(call: Call, id: str) -> Response:
    """A dataset stays until it is deleted too."""
    call.account.jobs.delete(id)
    return no_content()


def start(job: JobRecord) -> JobRecord:
    """Sees that a worker hears of a new job."""
    if not job.listeners and not job.has_ended:
        wake()
    return job


def awaited(call: Call, job: JobRecord) -> JobRecord:
    """The job after the wait that the caller prefers, or at once if too many are waiting."""
    if call.wait_seconds and _waiters.acquire(blocking=False):
        call.until_answered.callback(_waiters.release)
        return call.account.jobs.wait(job, call.wait_seconds)
    return job


def shown(call: Call, job: JobRecord) -> Job:
    path = f"/v1/jobs/{job.id}"
    links = Links(
        path,
        f"{path}/cancel",
        f"{path}/result",
        f"{path}/report",
        {name: f"{path}/tables/{name}.csv" for name in job.tables.split()}
        | {name: f"{path}/tables/{name}" for name in job.files.split()},
        {name: f"{path}/figures/{name}.svg" for name in job.figures.split()},
    )
    return Job(
        job.id,
        job.title,
        job.kind,
        job.dataset,
        msgspec.json.decode(job.source_labels),
        job.status,
        1 if job.status == "succeeded" else round(job.progress, 4),
        moment(job.created_at),
        moment(job.started_at) if job.started_at else None,
        moment(job.finished_at) if job.finished_at else None,
        expiry(call, job, job.finished_at),
        msgspec.json.decode(job.error, type=Notice) if job.error else None,
        links,
    )
