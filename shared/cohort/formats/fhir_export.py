"""The FHIR resources of all the files together: which were deleted, and whether any are missing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from auxo.shared.cohort.formats.fhir_resources import (
    ABSENT,
    Bundle,
    Element,
    Entry,
    Identity,
    Issue,
    Manifest,
    Meta,
    OperationOutcome,
    epoch_seconds,
)
from auxo.shared.cohort.formats.text_table import check_share
from auxo.shared.cohort.options import ReadError
from auxo.shared.core.arrays import Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits

_ADDRESS = re.compile(r"(?:(?:https?://)?(.*)/)?([A-Z][A-Za-z]+)/([^/?]+)(?:/_history/.*)?")
_BYTES_PER_RESOURCE = 512  # about the memory that one takes, and less than most take in a file
_CUT_SHORT = ("incomplete", "too-costly")  # types of issue in an OperationOutcome


E = TypeVar("E", bound=Element)


@dataclass(frozen=True)
class ResourceFile:
    name: str | None
    records: list[msgspec.Raw]
    lines: Ints | None  # of each record, in NDJSON


@dataclass(frozen=True, slots=True)
class Located:
    """A resource, and where it was found."""

    resource: msgspec.Raw
    url: str  # its entry's full URL, if it has one
    file: ResourceFile
    line: int  # 0 if unknown

    def parse(self, shape: type[E], part: msgspec.Raw | None = None) -> E:
        try:
            return msgspec.json.decode(part or self.resource, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            own = Identity() if shape is Identity else self.parse(Identity)
            named = f"{own.resource_type or 'A record'} {own.id or ''}"[:100].strip()
            raise self.fault(f"{named} is not valid FHIR: {error}.") from None

    def fault(self, message: str) -> InputError:
        name, line = self.file.name, self.line or None
        place = ", ".join(filter(None, [name, f"line {line}" if line else None]))
        message = f"{place}: {message}" if place else message
        return ReadError("invalid_fhir", message, file=name, line=line)


def address(reference: str) -> tuple[str, str, str]:
    """The server, if it is named, the type and the id."""
    if match := _ADDRESS.fullmatch(reference[:2000]):
        return (match[1] or "").lower(), match[2], match[3]
    return "", "", reference.removeprefix("urn:uuid:") if reference.startswith("urn:") else ""


@dataclass
class Export:
    """The resources of all the files, out of their Bundles, and what those say about them."""

    limits: Limits
    by_type: dict[str, list[Located]] = field(default_factory=lambda: defaultdict(list))
    pages: list[Bundle] = field(default_factory=list)  # of searches and histories, without entries
    matches: set[str | int] = field(default_factory=set)  # what those pages hold
    deletions: dict[tuple[str, str], list[tuple[str, float]]] = field(default_factory=dict)
    unmatched_deletions: int = 0  # by a search, and not by an id
    held: int = 0  # resources, as `hold` counts them

    @classmethod
    def of(cls, files: Sequence[ResourceFile], limits: Limits) -> "Export":
        export = cls(limits)
        for file in files:
            for at, record in enumerate(file.records):
                line = 0 if file.lines is None else int(file.lines[at])
                export._add(Located(record, "", file, line))
        return export

    def hold(self, resources: int) -> None:
        """Count what takes memory, and refuse too much."""
        self.held += resources
        what = "FHIR resources, with each Patient counted as three"
        check_share(self.held, what, _BYTES_PER_RESOURCE, self.limits)

    def _add(self, found: Located) -> None:
        own = found.parse(Identity)
        kind = own.resource_type or ("Manifest" if own.transaction_time else None)
        if not kind:
            raise found.fault("A record among the resources has no `resourceType`.")
        self.hold(3 if kind == "Patient" else 1)
        if kind != "Bundle":
            self.by_type[kind].append(found)
            return
        bundle = found.parse(Bundle)
        if is_page := bundle.type in ("searchset", "history"):
            self.pages.append(msgspec.structs.replace(bundle, entry=()))
        for entry in (found.parse(Entry, raw) for raw in bundle.entry):
            if is_page and entry.search.mode == "match" and not entry.is_outcome:
                self.matches.add(entry.full_url or len(self.matches))
            if entry.request.method == "DELETE":
                self._delete(entry)
            elif entry.resource != ABSENT:
                self._add(Located(entry.resource, entry.full_url, found.file, found.line))

    def _delete(self, entry: Entry) -> None:
        self.hold(1)
        server, kind, name = address(entry.request.url)
        when = epoch_seconds(entry.response.last_modified) or float("inf")
        self.deletions.setdefault((kind, name), []).append((server, when))
        self.unmatched_deletions += not kind

    def is_deleted(self, kind: str, name: str | None, url: str, meta: Meta) -> bool:
        """A deletion holds, unless it is dated and the resource was written again since."""
        deletions = self.deletions.get((kind, name or ""), ())
        return any(
            when >= meta.version[0] and (not server or address(url)[0] in ("", server))
            for server, when in deletions
        )

    def errors(self) -> list[Issue]:
        outcomes = (each.parse(OperationOutcome) for each in self.by_type["OperationOutcome"])
        issues = (issue for outcome in outcomes for issue in outcome.issue)
        return [e for e in issues if e.severity in ("error", "fatal") or e.code in _CUT_SHORT]

    def gaps(self) -> Iterator[str]:
        """A sentence for each sign that a search or an export is not all there."""
        yield from self._missing_pages()
        if any(issue.code in _CUT_SHORT for issue in self.errors()):
            yield "The server says that it cut the results short."
        listed = Counter[str]()
        for manifest in self.by_type["Manifest"]:
            for file in manifest.parse(Manifest).output:
                listed[file.type] += file.count
        for kind in ("Patient", "Observation"):
            if (count := len(self.by_type[kind])) < listed[kind]:
                yield f"The manifest lists {listed[kind]} {kind}s, and the files hold {count}."

    def _missing_pages(self) -> Iterator[str]:
        """Some servers give a page another address than the link to it, so totals count too."""
        held = {page.page("self") for page in self.pages}
        unheld = [url for page in self.pages if (url := page.page("next")) and url not in held]
        total = max((page.total or 0 for page in self.pages), default=0)
        count = len(self.matches)
        ends = (page for page in self.pages if not page.page("next"))
        has_end = any(
            total or not page.page("self") or page.page("previous", "prev") in held - {None}
            for page in ends
        )
        if count < total:
            yield f"The search found {total} results, and the files hold {count}."
        if unheld and (count < total or not has_end):
            yield f"These pages of it are missing, with any after them: {', '.join(unheld[:5])}"
