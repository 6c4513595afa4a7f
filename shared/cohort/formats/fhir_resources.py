"""FHIR resources as servers send them: the parts that are read.

The parts are alike in R4 and STU3. Names, addresses and identifiers are not among them, so they go
no further than the parser.
"""

import re
from datetime import datetime
from typing import Any

import msgspec

_LOINC = (None, "http://loinc.org", "https://loinc.org", "urn:oid:2.16.840.1.113883.6.1")
_SNOMED = re.compile(r"https?://snomed\.info/sct(/.*)?|urn:oid:2\.16\.840\.1\.113883\.6\.96")
_SEX_EXTENSIONS = (
    "us-core-birthsex", "Extension-UKCore-BirthSex", "us-core-individual-sex", "us-core-sex",
)  # fmt: skip
_SEXES = {"F": "female", "M": "male", "248152002": "female", "248153007": "male"}
_SEXES |= {sex: sex for sex in _SEXES.values()}
ABSENT = msgspec.Raw(b"null")
_OUTCOME = re.compile(rb'"resourceType"\s*:\s*"OperationOutcome"')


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
        return epoch_seconds(self.last_updated), int(number) if number.isdecimal() else 0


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
    resource: msgspec.Raw = ABSENT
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


def epoch_seconds(instant: str) -> float:
    """Since 1970, as two servers' time zones do not sort as text."""
    try:
        return datetime.fromisoformat(instant).timestamp() if instant else 0
    except (ValueError, OverflowError):
        return 0
