"""The child that a FHIR reference leads to, across versions, servers and merged records."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from auxo.shared.cohort.formats.fhir_export import Export, address
from auxo.shared.cohort.formats.fhir_resources import Patient
from auxo.shared.cohort.formats.text_table import CONFLICTING_PATIENT, UNKNOWN_PATIENT
from auxo.shared.core.notices import Notice

UNKNOWN_MODIFIER = Notice(
    "unknown_modifier", "The record has a modifier extension, which may change what it means."
)
_OTHER_SERVER = Notice(
    "other_server", "The patient is on another server than the one in the files."
)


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
