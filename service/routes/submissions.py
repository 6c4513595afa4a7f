"""For each kind of job, the call that queues it; for some, also one that answers at once."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial, update_wrapper
from typing import Any

import msgspec
import pyarrow.compute as pc
from flask import Response

from auxo.service.call import Call
from auxo.service.downloads import download
from auxo.service.memory import one_at_a_time
from auxo.service.operations import JSON, Routes, as_json
from auxo.service.routes.inline import EXAMPLE_ROWS, DataSchema, Request, read_request, take_fields
from auxo.service.routes.jobs import Job, awaited, shown, start
from auxo.service.routes.listing import MAX_LABEL_CHARACTERS, RecordOptions, lifetime_ms
from auxo.shared.cohort.measures import Measure
from auxo.shared.core import archive, codec
from auxo.shared.core.errors import AuxoError, InputError, NotFoundError, UnavailableError
from auxo.shared.core.wording import counted, in_a_list
from auxo.shared.jobs.kind import Kind, Part, Task
from auxo.shared.jobs.registry import all_kinds
from auxo.shared.jobs.runner import Order, finish, plan, run_whole, take_order
from auxo.shared.jobs.schemas import load_options
from auxo.shared.jobs.stored_result import outputs_of
from auxo.shared.jobs.submission import Submission
from auxo.shared.storage.records import Idempotency, JobRecord

routes = Routes("Analyses")

_LARGEST_PLANNED_BYTES = 64 * 2**20  # a job with more input is checked and cut up by a worker
_START_SECONDS, _PLANNING_SECONDS = 10, 120  # how long its submission waits for that
_MOST_GROUPS_READ_ALONE = 100
_MOST_ROWS_RUN_HERE = 50


def submit(kind: Kind[Any, Any, Any], call: Call) -> Response:
    """The answer comes once the job is safely stored. Follow it at `Location`."""
    once = call.idempotency()
    job = call.account.jobs.admit(once) or _queue(kind, call, once)
    call.audit["id"] = job.id
    call.release()
    with suppress(UnavailableError, NotFoundError):  # it was accepted, whatever came after
        job = awaited(call, _planned(call, job))
    return as_json(shown(call, job), 202, Location=f"/v1/jobs/{job.id}")


def answer_at_once(kind: Kind[Any, Any, Any], call: Call) -> Response:
    """Nothing is stored. For a large table, send the same body to the job of this name."""
    call.body  # noqa: B018 - a slow sender must not hold up the others
    with one_at_a_time():
        request = read_request(call, "max_immediate_rows", kind.needs_data)
        call.limits.at_once.check("max_answer_bytes", request.stored_bytes, "bytes in the dataset")
        task = _order(kind, call, request).task(kind, request.cohort, call.limits.at_once)
        return download(call, codec.stream_json(run_whole(kind, task).result), JSON, lazy=False)


def _queue(kind: Kind[Any, Any, Any], call: Call, once: Idempotency) -> JobRecord:
    request = read_request(call, "max_rows", kind.needs_data)
    keeping = load_options(RecordOptions, take_fields(request.options, RecordOptions))
    order = _order(kind, call, request)
    is_large = _is_large(request) or any(
        source.memory_bytes > _LARGEST_PLANNED_BYTES for source in order.sources.values()
    )
    task = None if is_large else order.task(kind, request.cohort, call.limits)
    parts = plan(kind, task) if task else []
    views = kind.views(order.options)
    facts = {
        "kind": kind.name,
        "dataset": request.dataset and request.dataset.id,
        "parts": len(parts),
        "tables": " ".join(views.tables),
        "files": " ".join(views.files),
        "figures": " ".join(views.figures),
        "lifetime_ms": lifetime_ms(keeping),
        "label": keeping["label"] or _default_label(kind, request, order),
        "source_labels": codec.to_json(call.account.labels_of(order)).decode(),
    }
    contents = _outputs_if_quick(kind, call, task, parts) if task else {}
    if not contents:
        contents = Submission(order, parts).contents()
        contents |= {} if request.dataset else {"cohort": archive.pack(request.cohort)}
    return start(call.account.jobs.create(facts, contents, once))


def _outputs_if_quick(
    kind: Kind[Any, Any, Any], call: Call, task: Task[Any], parts: Sequence[Part]
) -> dict[str, bytes]:
    """For a caller who waits on a few rows, the queue would take longer than the work does."""
    if call.wait_seconds and kind.immediate and len(task.cohort) <= _MOST_ROWS_RUN_HERE:
        with suppress(AuxoError):  # it is queued, and fails as any job does
            return outputs_of(kind, finish(kind, task, [kind.run(task, one.spec) for one in parts]))
    return {}


def _is_large(request: Request) -> bool:
    return request.stored_bytes > _LARGEST_PLANNED_BYTES


def _planned(call: Call, job: JobRecord) -> JobRecord:
    """The job once a worker has checked it, unless none is free. A fault in it is raised."""
    jobs, began_at = call.account.jobs, time.monotonic()
    while not job.parts and not job.has_ended:
        patience = _START_SECONDS if job.status == "queued" else _PLANNING_SECONDS
        if time.monotonic() > began_at + patience:
            break
        time.sleep(0.02)
        job = jobs.get(job.id)
    if not job.parts and job.failure and isinstance(error := job.failure.as_error(), InputError):
        jobs.delete(job.id)
        raise error
    return job


def _order(kind: Kind[Any, Any, Any], call: Call, request: Request) -> Order:
    find = partial(call.account.source, groups=_groups_scored(request) if kind.immediate else None)
    if not _is_large(request):
        cohort = request.cohort
    else:
        column = kind.reference_column(load_options(kind.schema, request.options))
        cohort = request.columns_only() if column else None  # type: ignore[assignment]
    order = take_order(kind, request.options, find, cohort)
    call.audit["sources"] = [source.name for source in order.sources.values()]
    return order


def _groups_scored(request: Request) -> list[str] | None:
    """The groups that the rows are scored against, if they are few."""
    if (group := request.options.get("group")) is not None:
        return [group]
    if (column := request.options.get("group_by")) is not None and not _is_large(request):
        with suppress(InputError):  # the kind names a missing column itself
            groups = pc.unique(request.cohort.labels(column)).drop_null()
            return groups.to_pylist() if len(groups) <= _MOST_GROUPS_READ_ALONE else None
    return None


def _default_label(kind: Kind[Any, Any, Any], request: Request, order: Order) -> str:
    """Such as "clinic.csv: chart, height and weight, 176 rows"."""
    if dataset := request.dataset:
        rows, held = dataset.rows, msgspec.json.decode(dataset.summary)["measures"]
    else:
        rows, held = len(request.cohort), request.cohort.measures
    measures = in_a_list([Measure.named(name).wording for name in _measures_named(order) or held])
    size = counted(rows, "row") if rows else ""
    what = ", ".join(filter(None, (kind.name, measures, size)))[:MAX_LABEL_CHARACTERS]
    return f"{dataset.label}: {what}"[-MAX_LABEL_CHARACTERS:] if dataset and dataset.label else what


def _measures_named(order: Order) -> list[str]:
    """Those that the job's model or standard is of, or else that its options name."""
    fitted = [source.value for source in order.sources.values() if source.role != "reference"]
    named = [getattr(value, "measure", None) for value in fitted]
    named += [order.options.get("measure"), order.options.get("outcome")]
    return [name for name in named if name][:1] or order.options.get("measures") or []


def _declare(kind: Kind[Any, Any, Any]) -> None:
    title, name = kind.name.title().replace("-", ""), kind.name.replace("-", "_")
    inline, stored = {"data": EXAMPLE_ROWS}, {"dataset": "dataset_5f0c2a9be1d34c7a8e6b1f20"}
    routes.add(
        f"POST /v1/jobs/{kind.name}",
        kind.summary,
        {202: {JSON: Job}},
        f"submit_{name}",
        headers=("Idempotency-Key", "Prefer"),
        body={JSON: type(f"{title}JobRequest", (kind.schema, DataSchema, RecordOptions), {})},
        example=stored | dict(kind.example),
        problems=(404, 409, 410, 429),
    )(update_wrapper(partial(submit, kind), submit))
    if kind.immediate:
        routes.add(
            f"POST /v1/{kind.name}",
            kind.summary,
            {200: {JSON: kind.result}},
            f"compute_{name}",
            body={JSON: type(f"{title}Request", (kind.schema, DataSchema), {})},
            example=inline | dict(kind.example),
            problems=(404, 409, 410, 429),
            is_immediate=True,
        )(update_wrapper(partial(answer_at_once, kind), answer_at_once))


for _kind in all_kinds():
    _declare(_kind)
