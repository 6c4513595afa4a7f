"""FHIR resources as servers send them: the parts that are read, and which of them are current.

The parts are alike in R4 and STU3. Names, addresses and identifiers are not among them, so they go
no further than the parser.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from auxo.shared.cohort.formats.text_table import CONFLICTING_PATIENT, UNKNOWN_PATIENT, check_share
from auxo.shared.cohort.options import ReadError
from auxo.shared.core.arrays import Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Notice

UNKNOWN_MODIFIER = Notice(
    "unknown_modifier", "The record has a modifier extension, which may change what it means."
)
_OTHER_SERVER = Notice(
    "other_server", "The patient is on another server than the one in the files."
)
_LOINC = (None, "http://loinc.org", "https://loinc.org", "urn:oid:2.16.840.1.113883.6.1")
_SNOMED = re.compile(r"https?://snomed\.info/sct(/.*)?|urn:oid:2\.16\.840\.1\.113883\.6\.96")
_SEX_EXTENSIONS = (
    "us-core-birthsex", "Extension-UKCore-BirthSex", "us-core-individual-sex", "us-core-sex",
)  # fmt: skip
_SEXES = {"F": "female", "M": "male", "248152002": "female", "248153007": "male"}
_SEXES |= {sex: sex for sex in _SEXES.values()}
_ADDRESS = re.compile(r"(?:(?:https?://)?(.*)/)?([A-Z][A-Za-z]+)/([^/?]+)(?:/_history/.*)?")
_ABSENT = msgspec.Raw(b"null")
_OUTCOME = re.compile(rb'"resourceType"\s*:\s*"OperationOutcome"')
_BYTES_PER_RESOURCE = 512  # about the memory that one takes, and less than most take in a file
_CUT_SHORT = ("incomplete", "too-costly")  # types of issue in an OperationOutcome


class Element(msgspec.Struct, frozen=True, rename="camel", kw_only=True, gc=False):
    """Fields that are not declared are skipped."""


class Identity(Element, frozen=True):
    """What tells any resource apart, or the manifest of a Bulk Data export."""

    resource_type: str | None = None
    id: Any = None
    transaction_time: Any = None


class Coding(Element, frozen=True):
    system: str | None = None
    code: str | None = None
    display: str | None = None

    @property
    def is_standard(self) -> bool:
        """Whether it is of LOINC, whose codes have a check digit after a dash, or of SNOMED CT."""
        if "-" in (self.code or ""):
            return self.system in _LOINC
        return bool(_SNOMED.fullmatch(self.system or ""))


class Concept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()
    text: str | None = None

    @property
    def codes(self) -> list[str]:
        return [each.code for each in self.coding if each.code and each.is_standard]


class Quantity(Element, frozen=True):
    value: float | str | None = None
    comparator: str = ""
    unit: str | None = None
    code: str | None = None


class Extension(Element, frozen=True):
    url: str = ""
    value_code: str | None = None
    value_coding: Coding = Coding()
    value_codeable_concept: Concept = Concept()

    @property
    def codes(self) -> list[str | None]:
        codings = (self.value_coding, *self.value_codeable_concept.coding)
        return [self.value_code, *(each.code for each in codings)]


class Meta(Element, frozen=True):
    last_updated: str = ""
    version_id: str = ""

    @property
    def version(self) -> tuple[float, int]:
        """Later versions sort later. Zero stands for what is not given."""
        number = self.version_id[:18]
        return _seconds(self.last_updated), int(number) if number.isdecimal() else 0


class Period(Element, frozen=True):
    start: str | None = None


class Reference(Element, frozen=True):
    reference: str = ""


class Exchange(Element, frozen=True):
    """An entry's `request`, `response` or `search`."""

    method: str = ""
    url: str = ""
    last_modified: str = ""
    mode: str = "match"


class Entry(Element, frozen=True):
    full_url: str = ""
    resource: msgspec.Raw = _ABSENT
    request: Exchange = Exchange()
    response: Exchange = Exchange()
    search: Exchange = Exchange()

    @property
    def is_outcome(self) -> bool:
        return self.search.mode == "outcome" or bool(_OUTCOME.search(memoryview(self.resource)))


class Link(Element, frozen=True):
    """A Bundle's has a `relation` and a `url`; a Patient's, a `type` and an `other`."""

    relation: str = ""
    url: str = ""
    type: str = ""
    other: Reference = Reference()


class Bundle(Element, frozen=True):
    type: str = ""
    meta: Meta = Meta()
    total: int | None = None
    link: tuple[Link, ...] = ()
    entry: tuple[msgspec.Raw, ...] = ()

    def page(self, *relations: str) -> str | None:
        return next((each.url for each in self.link if each.relation in relations), None)


class Issue(Element, frozen=True):
    severity: str = ""
    code: str = ""


class OperationOutcome(Element, frozen=True):
    issue: tuple[Issue, ...] = ()


class ExportedFile(Element, frozen=True):
    type: str = ""
    count: int = 0


class Manifest(Element, frozen=True):
    """What a Bulk Data export says that it holds."""

    output: tuple[ExportedFile, ...] = ()


class Patient(Element, frozen=True):
    id: str | None = None
    meta: Meta = Meta()
    gender: str | None = None
    birth_date: str | None = None
    link: tuple[Link, ...] = ()
    extension: tuple[Extension, ...] = ()
    modifier_extension: tuple[Any, ...] = ()

    @property
    def sex(self) -> str | None:
        """Sex at birth if it is recorded, else recorded sex, else administrative gender."""
        codes = {each.url.rpartition("/")[2]: each.codes for each in self.extension}
        recorded = (_SEXES.get(c or "") for name in _SEX_EXTENSIONS for c in codes.get(name, ()))
        return next(filter(None, recorded), self.gender)


class Coded(Element, frozen=True):
    """Just enough of an Observation to tell what it is of."""

    code: Concept = Concept()
    component: tuple["Coded", ...] = ()


class Component(Element, frozen=True):
    code: Concept = Concept()
    value_quantity: Quantity | None = None
    value_string: str | None = None
    value_integer: int | None = None
    modifier_extension: tuple[Any, ...] = ()


class Observation(Component, frozen=True):
    id: str | None = None
    meta: Meta = Meta()
    status: str = "unknown"
    subject: Reference = Reference()
    focus: tuple[Reference, ...] = ()  # whom it is really of, such as a parent or a fetus
    contained: tuple[msgspec.Raw, ...] = ()
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period = Period()
    method: Concept = Concept()
    extension: tuple[Extension, ...] = ()
    component: tuple[Component, ...] = ()

    @property
    def is_of_subject(self) -> bool:
        return all(each.reference == self.subject.reference for each in self.focus)

    @property
    def time(self) -> str:
        return (
            self.effective_date_time or self.effective_instant or self.effective_period.start or ""
        )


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


def _seconds(instant: str) -> float:
    """Since 1970, as two servers' time zones do not sort as text."""
    try:
        return datetime.fromisoformat(instant).timestamp() if instant else 0
    except (ValueError, OverflowError):
        return 0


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
            elif entry.resource != _ABSENT:
                self._add(Located(entry.resource, entry.full_url, found.file, found.line))

    def _delete(self, entry: Entry) -> None:
        self.hold(1)
        server, kind, name = address(entry.request.url)
        when = _seconds(entry.response.last_modified) or float("inf")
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


@dataclass(frozen=True, slots=True)
class Person:
    """The child that a reference leads to. With a `reason`, nothing of it can be scored."""

    id: str
    sex: str | None = None
    birth_date: str = ""
    reason: Notice | None = None
    url: str | None = None  # if `Patient/id` would not find it
    is_deleted: bool = False


class PatientIndex:
    """Each Patient in its latest version, with merged records as one."""

    def __init__(self, export: Export) -> None:
        self._export = export
        found = [(each.parse(Patient), each.url) for each in export.by_type["Patient"]]
        self._servers = defaultdict[str, set[str]](set)  # that hold each id
        for patient, url in found:
            self._servers[patient.id or address(url)[2]] |= {address(url)[0]} - {""}
        self._versions = defaultdict[str, list[tuple[Patient, str]]](list)
        self._at_url = {url: self._name(each.id or address(url)[2], url) for each, url in found}
        for patient, url in found:
            self._versions[self._name(patient.id or address(url)[2], url)].append((patient, url))
        self._at_url.pop("", None)
        self._versions.pop("", None)
        self._merged = self._merges()
        self._people: dict[tuple[str, str], Person] = {}

    def person(self, reference: str, within: str) -> Person:
        """`within` is the full URL of the resource that refers, on whose server it then is."""
        key = reference, address(within)[0]
        if key not in self._people:
            name, is_elsewhere = self._find(reference, within)
            found = self._person(name)
            self._people[key] = Person(reference, reason=_OTHER_SERVER) if is_elsewhere else found
        return self._people[key]

    def _name(self, id: str, url: str) -> str:
        """An id that two servers have given is told apart by its server."""
        server = address(url)[0]
        return f"{server}/Patient/{id}" if server and len(self._servers.get(id, ())) > 1 else id

    def _find(self, reference: str, within: str) -> tuple[str, bool]:
        """The Patient's name, and whether the files hold that id only from other servers."""
        if reference in self._at_url:
            return self._at_url[reference], False
        server, kind, id = address(reference)
        server, servers = server or address(within)[0], self._servers.get(id)
        name = self._name(id, f"{server}/Patient/{id}") if kind in ("Patient", "") else ""
        return name, bool(server and servers and server not in servers)

    def _merges(self) -> dict[str, list[str]]:
        """For each linked record, all those of its child, with the one to use first."""
        groups, replaced = dict[str, list[str]](), set()
        for name, versions in self._versions.items():
            for patient, url in _latest(versions):
                for link in patient.link:
                    other, is_elsewhere = self._find(link.other.reference, url)
                    if not other or is_elsewhere:
                        continue
                    replaced |= {"replaces": {other}, "seealso": set()}.get(link.type, {name})
                    one, two = groups.setdefault(name, [name]), groups.setdefault(other, [other])
                    if one is not two:
                        one, two = sorted((one, two), key=len, reverse=True)
                        one += two
                        groups |= dict.fromkeys(two, one)
        for group in {id(group): group for group in groups.values()}.values():
            group.sort(key=lambda name: (name in replaced, name not in self._versions, name))
        self._replaced = replaced
        return groups

    def _person(self, name: str) -> Person:
        names = self._merged.get(name, [name])
        held = [each for each in names if each in self._versions]
        current = [each for each in held if each not in self._replaced] or held
        records = [found for each in current for found in _latest(self._versions[each])]
        if all(self._export.is_deleted("Patient", p.id, url, p.meta) for p, url in records):
            is_deleted = bool(records) or ("Patient", names[0]) in self._export.deletions
            return Person(names[0], reason=UNKNOWN_PATIENT, is_deleted=is_deleted)
        patient, url = records[0]
        is_plain = not url or names[0] == patient.id or names[0] not in self._versions
        return person_of([each for each, _ in records], names[0], None if is_plain else url)


def person_of(records: Sequence[Patient], name: str, url: str | None = None) -> Person:
    """One child from the records that are current for it, which must agree."""
    if len({(each.sex, each.birth_date) for each in records}) > 1:
        return Person(name, reason=CONFLICTING_PATIENT)
    reason = UNKNOWN_MODIFIER if any(each.modifier_extension for each in records) else None
    return Person(name, records[0].sex, records[0].birth_date or "", reason, url)


def _latest(versions: Iterable[tuple[Patient, str]]) -> list[tuple[Patient, str]]:
    """Those that no other is known to be later than."""
    stamps = [(each[0].meta.version, each) for each in versions]
    for which in (0, 1):
        if all(stamp[which] for stamp, _ in stamps):
            last = max(stamp[which] for stamp, _ in stamps)
            stamps = [(stamp, each) for stamp, each in stamps if stamp[which] == last]
    return [each for _, each in stamps]
