"""The references that an owner can use; and naming one, with its versions."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import wraps
from typing import Annotated, Any, get_args
from urllib.parse import urlencode

from flask import Response, request
from marshmallow import Schema, fields, validate

from auxo.service.call import Call
from auxo.service.operations import FILES, JSON, Handler, Routes, as_json, no_content
from auxo.service.routes.listing import PageQuery, moment
from auxo.shared.charts.published import PublishedCharts
from auxo.shared.core.errors import InputError, NotFoundError
from auxo.shared.core.names import published_as
from auxo.shared.core.notices import Notice
from auxo.shared.core.options import About, Role, invalid_option
from auxo.shared.jobs import publishing
from auxo.shared.jobs.publishing import Disclosure, Publication, PublishOptions
from auxo.shared.jobs.runner import VERSION
from auxo.shared.jobs.schemas import about, fields_of, load_options, schema_of
from auxo.shared.jobs.sources import HEALTHY, TABLE
from auxo.shared.references.builtin import BUILTIN_NAMES
from auxo.shared.references.centile_table import Changes, changes_between
from auxo.shared.references.disclosure import LeftOut, banded
from auxo.shared.references.reference import Description, GrowthReference
from auxo.shared.references.upload import TableOptions, read_lms_table
from auxo.shared.storage.names import Version, VersionStatus
from auxo.shared.storage.store import refusal

routes = Routes("References")
CACHED: dict[str, Any] = {"headers": ("If-None-Match",), "problems": (409, 410, 429)}
_PINNED_SECONDS = 3_600  # not for ever, since a version can be retired
_PUBLISH_REQUEST = schema_of(PublishOptions)


@published_as("ReferenceEntry")
@dataclass(frozen=True, kw_only=True)
class ReferenceEntry(Description):
    """`reference` pins this version. `origin` is builtin, table, or the kind of job.

    Under a name, each count is the start of its band, and ages are rounded outwards.
    """

    name: str
    reference: str
    version: int | None
    origin: str
    role: Role | None
    groups: list[str]
    left_out: list[LeftOut] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    note: str | None = None
    created_at: datetime | None = None


@published_as("ReferencePage")
@dataclass(frozen=True)
class ReferencePage:
    """The built-in references, then the owner's by name. `next` is the path of the next page."""

    items: list[ReferenceEntry]
    next: str | None


@published_as("VersionEntry")
@dataclass(frozen=True)
class VersionEntry:
    """`restored_from` is the earlier version that this one is a copy of."""

    version: int
    reference: str
    created_at: datetime
    note: str | None
    status: VersionStatus
    origin: str
    restored_from: int | None
    retired_at: datetime | None


@published_as("VersionList")
@dataclass(frozen=True)
class VersionList:
    """The oldest first."""

    items: list[VersionEntry]


@published_as("VersionChanges")
@dataclass(frozen=True)
class VersionChanges(Changes):
    """What changed between two versions. `moved` has the largest move first."""

    from_version: int
    to_version: int


class ListQuery(PageQuery):
    role = fields.String(
        validate=validate.OneOf(get_args(Role)), **about("Only what can serve as this.")
    )


@dataclass(frozen=True, kw_only=True)
class TableQuery(TableOptions):
    note: Annotated[str | None, About(publishing.NOTE, 0, publishing.MAX_NOTE_CHARACTERS)] = None


ChangesQuery = Schema.from_dict(
    {
        "from": fields.Integer(
            validate=validate.Range(1),
            **about("Default: the last before `to` that is not retired."),
        ),
        "to": fields.Integer(validate=validate.Range(1), **about("Default: the current version.")),
    },
    name="ChangesQuery",
)


def cached(describes: bool = False) -> Callable[[Handler], Handler]:
    """Gives a name's or a built-in's answer an ETag, and answers 304 without loading anything.

    A description's ETag is the version's number, for If-Match. Any other also names the release
    of Auxo, which may draw the same version differently.
    """

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def answer(call: Call, reference: str, **path: str) -> Response:
            if reference.startswith("job_"):
                return handler(call, reference, **path)
            version = _version_named(call, reference)
            number = version.version if version else 0
            tag = str(number) if describes and version else f"{number}-{VERSION}"
            if request.if_none_match.contains_weak(tag):
                response = Response(status=304)
            else:
                response = handler(call, version.pinned if version else reference, **path)
            is_fixed = "@" in reference or not version
            lifetime = f"max-age={_PINNED_SECONDS}" if is_fixed else "no-cache"
            response.headers["Cache-Control"] = f"private, {lifetime}"
            response.vary.add("Authorization")
            response.set_etag(tag)
            return response

        return answer

    return decorate


@routes.add("GET /v1/references", "List references", {200: {JSON: ReferencePage}}, query=ListQuery)
def list_references(call: Call) -> Response:
    """With `role`, a page may hold fewer than `limit`."""
    names = [*BUILTIN_NAMES, *call.account.names.names()]
    start = call.query.get("cursor", 0)
    end = start + call.query["limit"]
    items = []
    for name in names[start:end]:
        with suppress(NotFoundError):  # deleted just now
            items.append(_entry(call, name))
    items = [item for item in items if call.query.get("role") in (None, item.role)]
    following = f"{request.path}?{urlencode(call.query | {'cursor': end})}"
    return as_json(ReferencePage(items, following if names[end:] else None))


@routes.add(
    "GET /v1/references/{reference}",
    "Describe a reference",
    {200: {JSON: ReferenceEntry}, 304: {}},
    **CACHED,
)
@cached(describes=True)
def get_reference(call: Call, reference: str) -> Response:
    """A named reference has its version as the ETag."""
    return as_json(_entry(call, reference))


@routes.add(
    "PUT /v1/references/{reference}",
    "Name an LMS table, publish what a job fitted, or bring back an earlier version",
    {200: {JSON: ReferenceEntry}, 201: {JSON: ReferenceEntry}},
    query=Schema.from_dict(dict(fields_of(schema_of(TableQuery))), name="TableQuery"),
    headers=("If-Match",),
    body={JSON: _PUBLISH_REQUEST, **FILES},
    example={"job": "job_5f0c2a9be1d34c7a8e6b1f20", "min_children": 5, "note": "March's registry"},
    problems=(409, 410, 412, 428, 429),
)
def put_reference(call: Call, reference: str) -> Response:
    """Other content under a taken name needs `If-Match`, and adds a version in one step."""
    _check_name(reference)
    if_match, note, restored_from = _if_match(), call.query.pop("note", None), None
    if request.is_json or re.match(rb'\s*\{\s*"(job|version|group|min_children|note)"', call.body):
        options = _publish_options(call)
        call.audit["sources"] = [options.job or f"{reference}@{options.version}"]
        found = publishing.publication(call.account, reference, options)
        if (reference, found.origin) == (HEALTHY, "standard"):
            raise InputError("reserved_name", "That is the name of the built-in standard.")
        note, restored_from = options.note or note, options.version
    else:
        found = _table(call)
    version = call.account.names.publish(
        reference,
        found.origin,
        found.contents,
        if_match,
        note=note,
        restored_from=restored_from,
        sha256=publishing.earlier_digest(call.account, reference, found),
    )
    response = as_json(_entry(call, version.pinned))
    response.set_etag(str(version.version))
    if version.is_new:
        response.status_code, response.location = 201, request.path
    return response


@routes.add(
    "DELETE /v1/references/{reference}",
    "Erase a name with all its versions, or retire one version",
    {204: {}},
    headers=("If-Match",),
    problems=(409, 410, 412),
)
def delete_reference(call: Call, reference: str) -> Response:
    """`name@N` retires that version, which then answers 410. The current one cannot be retired.

    Charts and standards that were fitted against a table keep their own copy of it.
    """
    name, pinned, version = reference.partition("@")
    _check_name(name)
    if pinned:
        call.account.names.retire(name, version, _if_match())
    else:
        call.account.names.delete(name, _if_match())
    return no_content()


@routes.add(
    "GET /v1/references/{reference}/versions", "List a name's versions", {200: {JSON: VersionList}}
)
def list_versions(call: Call, reference: str) -> Response:
    """A retired version keeps its number, dates and note."""
    items = [
        VersionEntry(
            one.version, one.pinned, moment(one.created_at), one.note, one.status, one.origin,
            one.restored_from, moment(one.retired_at) if one.retired_at else None,
        )
        for one in call.account.names.versions(reference)
    ]  # fmt: skip
    return as_json(VersionList(items))


@routes.add(
    "GET /v1/references/{reference}/changes",
    "Show what changed between two versions",
    {200: {JSON: VersionChanges}},
    query=ChangesQuery,
    problems=(409, 410, 429),
)
def get_changes(call: Call, reference: str) -> Response:
    """Charts added, removed and moved, each with its largest move in SD and the band of its age."""
    kept = [one.version for one in call.account.names.versions(reference) if not one.retired_at]
    last = call.query.get("to", kept[-1])
    first = call.query.get("from", max((one for one in kept if one < last), default=last))
    earlier, later = (with_curves(call, f"{reference}@{one}")[1] for one in (first, last))
    same: list[str | None] = []
    if isinstance(earlier, PublishedCharts) and isinstance(later, PublishedCharts):
        same = later.groups_as_in(earlier)
    changes = changes_between(earlier, later, same)
    if first == last and "from" not in call.query:
        changes = replace(
            changes, summary=f"There is no earlier version to compare version {last} with."
        )
    return as_json(VersionChanges(**vars(changes), from_version=first, to_version=last))


def with_curves(call: Call, name: str, group: str | None = None) -> tuple[str, GrowthReference]:
    """The pinned name and the reference. With `group`, no other group's charts are read."""
    source = call.account.source(name, None if group is None else [group])
    if not isinstance(source.value, GrowthReference):
        message = f"A {source.origin} has no centile curves: use it in a job instead."
        raise InputError("wrong_source", message)
    if isinstance(source.value, PublishedCharts):
        source.value.refuse_if_withdrawn(group)
    return source.name, source.value


def _version_named(call: Call, reference: str) -> Version | None:
    """None for a built-in reference or a job."""
    if reference in BUILTIN_NAMES or reference.startswith("job_"):
        return None
    return call.account.version(reference)


def _if_match() -> list[str]:
    """RFC 9110 compares If-Match strongly, so a weak ETag matches nothing."""
    tags = ["*"] if request.if_match.star_tag else list(request.if_match.as_set())
    if "If-Match" in request.headers and not tags:
        raise refusal("version_mismatch")
    return tags


def _check_name(name: str) -> None:
    if name.lower() in BUILTIN_NAMES or name.startswith("job_"):
        raise InputError(
            "reserved_name", "Built-in names, and those that start job_, are reserved."
        )
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
        message = "A name has up to 64 letters, digits, dots, hyphens and underscores."
        raise InputError("invalid_name", message)


def _publish_options(call: Call) -> PublishOptions:
    if option := next((name for name in request.args if name != "note"), None):
        raise invalid_option(f"`{option}` is for an LMS table, not for a job.", option)
    options: PublishOptions = load_options(_PUBLISH_REQUEST, call.json())
    return options


def _table(call: Call) -> Publication:
    if len(call.files) > 1:
        raise InputError("invalid_form", "An LMS table is one file.")
    table = read_lms_table(call.files[0], call.limits, TableOptions(**call.query))
    return Publication(table, TABLE, Disclosure(notices=list(table.notices)))


def _entry(call: Call, reference: str) -> ReferenceEntry:
    version = _version_named(call, reference)
    source = call.account.source(version.pinned if version else reference)
    groups = source.value.groups() if source.role == "reference" else {}
    entry = ReferenceEntry(
        **vars(source.value.describe()),
        name=version.name if version else source.name,
        reference=source.name,
        version=None,
        origin=source.origin,
        role=source.role,
        groups=[group for group in groups if group is not None],
    )
    return _under_name(call, entry, version) if version else entry


def _under_name(call: Call, entry: ReferenceEntry, version: Version) -> ReferenceEntry:
    """A table rests on no child here, and published charts band their own coverage."""
    is_exact = version.origin not in (TABLE, "chart")
    disclosure = publishing.disclosure_of(call.account, version)
    left_out = disclosure.left_out
    if call.account.read_only:  # the name of a rare gene or variant can point to one child
        served = {(covered.group, covered.subgroup) for covered in entry.coverage}
        left_out = [one for one in left_out if (one.group, one.subgroup) in served]
    return replace(
        entry,
        coverage=list(map(banded, entry.coverage)) if is_exact else entry.coverage,
        version=version.version,
        left_out=left_out,
        notices=disclosure.notices,
        note=version.note,
        created_at=moment(version.created_at),
    )
