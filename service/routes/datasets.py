"""Uploaded measurements."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import msgspec
from flask import Response, request
from marshmallow import Schema, fields

from auxo.service.call import Call
from auxo.service.operations import FILES, JSON, Routes, as_json, no_content
from auxo.service.routes.listing import (
    MAX_LABEL_CHARACTERS,
    PageQuery,
    RecordOptions,
    expiry,
    lifetime_ms,
    moment,
    page,
)
from auxo.shared.cohort.allocators import return_memory, return_memory_if_large
from auxo.shared.cohort.cohort import Cohort, Column
from auxo.shared.cohort.counts import CohortCounts, Unusable
from auxo.shared.cohort.read import read_files
from auxo.shared.core import archive, codec
from auxo.shared.core.errors import InputError
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.jobs.reading import ReadingSchema, read_options
from auxo.shared.jobs.schemas import about
from auxo.shared.storage.records import DatasetRecord

routes = Routes("Datasets")


@published_as("Dataset")
@dataclass(frozen=True)
class Dataset:
    """Measurements as they were read. `columns` tells how each was understood.

    `usable` counts the measurements of each measure, and `unusable` the others by reason. Like
    `boys` and `girls`, they are null for a dataset that version 0.1 stored.
    """

    id: str
    label: str | None
    rows: int
    children: int
    measures: list[str]
    columns: list[Column]
    notices: list[Notice]
    created_at: datetime
    expires_at: datetime | None
    boys: int | None = None
    girls: int | None = None
    usable: dict[str, int] | None = None
    unusable: list[Unusable] | None = None


@published_as("DatasetPage")
@dataclass(frozen=True)
class DatasetPage:
    """Newest first. `next` is the path of the next page."""

    items: list[Dataset]
    next: str | None


class UploadQuery(ReadingSchema, RecordOptions):
    pass


class DeleteQuery(Schema):
    jobs = fields.Boolean(load_default=False, **about("Erase the dataset's jobs too."))


@routes.add(
    "POST /v1/datasets",
    "Upload measurements",
    {201: {JSON: Dataset}},
    query=UploadQuery,
    headers=("Idempotency-Key",),
    body=FILES,
)
def upload_dataset(call: Call) -> Response:
    """The body is a file, or several as a form. The format is told from the content."""
    call.until_answered.callback(return_memory)
    once = call.idempotency()
    record = call.account.datasets.admit(once) or call.account.datasets.create(*_packed(call), once)
    call.audit["id"] = record.id
    return as_json(_shown(call, record), 201, Location=f"/v1/datasets/{record.id}")


@routes.add("GET /v1/datasets", "List datasets", {200: {JSON: DatasetPage}}, query=PageQuery)
def list_datasets(call: Call) -> Response:
    return page(call, call.account.datasets, _shown)


@routes.add("GET /v1/datasets/{id}", "Show how a dataset was read", {200: {JSON: Dataset}})
def get_dataset(call: Call, id: str) -> Response:
    return as_json(_shown(call, call.account.datasets.get(id)))


@routes.add("DELETE /v1/datasets/{id}", "Erase a dataset", {204: {}}, query=DeleteQuery)
def delete_dataset(call: Call, id: str) -> Response:
    """Its rows are erased once no unfinished job needs them. The results of its jobs stay."""
    call.audit["jobs"] = call.account.datasets.delete(id, with_jobs=call.query["jobs"])
    return no_content()


def _packed(call: Call) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The facts and the bytes to store. The cohort itself is freed before they are sent."""
    cohort = _read(call)
    summary = asdict(CohortCounts.of(cohort))
    rows = summary.pop("rows")
    summary |= {"measures": list(summary["usable"])}
    summary |= {"columns": cohort.columns, "notices": cohort.notices}
    facts = {
        "label": call.query["label"] or call.upload.name[:MAX_LABEL_CHARACTERS] or None,
        "rows": rows,
        "summary": codec.to_json(summary).decode(),
        "lifetime_ms": lifetime_ms(call.query),
    }
    return_memory_if_large(rows)
    return facts, {"cohort": archive.pack(cohort)}


def _read(call: Call) -> Cohort:
    is_flattened = (
        request.mimetype == "application/x-www-form-urlencoded" and b"\n" not in call.body
    )
    files, names, options = call.files, call.file_names, read_options(call.query)
    call.body = b""  # so that the reader can free it
    try:
        return read_files(files, options, call.limits, names, for_storage=True)
    except InputError as error:
        if is_flattened:
            error.message += " The body has no line breaks: with curl, use --data-binary."
        raise


def _shown(call: Call, record: DatasetRecord) -> Dataset:
    summary = msgspec.json.decode(record.summary)  # a field that is added to it needs a default
    summary["columns"] = [Column(**column) for column in summary["columns"]]
    return Dataset(
        id=record.id,
        label=record.label,
        rows=record.rows,
        created_at=moment(record.created_at),
        expires_at=expiry(call, record, record.created_at),
        **summary,
    )
