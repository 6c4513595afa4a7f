"""FHIR Observations of growth, from Bundles or bulk NDJSON, as a long table."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby
from sys import intern

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cells import read_amount
from auxo.shared.cohort.cohort import body_mass_index
from auxo.shared.cohort.columns.ages import CHILDHOOD_YEARS
from auxo.shared.cohort.columns.headers import CODES, UNMEASURED, Meaning, Position
from auxo.shared.cohort.formats.fhir_export import Export, Located, ResourceFile
from auxo.shared.cohort.formats.fhir_patients import (
    UNKNOWN_MODIFIER,
    PatientIndex,
    Person,
    person_of,
)
from auxo.shared.cohort.formats.fhir_resources import (
    Coded,
    Component,
    Concept,
    Identity,
    Observation,
    Patient,
)
from auxo.shared.cohort.formats.text_table import RecordBatches, TextTable, cell_text, from_records
from auxo.shared.cohort.measures import MEASURES
from auxo.shared.cohort.options import Question, ReadError, ReadOptions, some_of
from auxo.shared.cohort.origins import Origins
from auxo.shared.cohort.units import NO_UNIT, unit_named
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import Limits
from auxo.shared.core.notices import Notice, Reasons

_READ = ("Patient", "Observation", "OperationOutcome", "Manifest")
_RETRACTED = "entered-in-error"
_SETTLED = ("final", "amended", "corrected")
_OMOP = {code for measure in MEASURES.values() for code in measure.omop}
_UNMEASURED_METHODS = {"414135002", "733985002"}  # SNOMED CT: estimated, reported
# SNOMED CT, as a method or in an extension: recumbent, supine, orthostatic.
_POSITIONS: dict[str | None, Position] = {
    "102538003": "lying", "40199007": "lying", "10904000": "standing",
}  # fmt: skip
_BMI = Meaning("bmi")
_MOST_CODES = 100  # in a notice


@dataclass(frozen=True, slots=True)
class _Finding:
    """One value in an Observation, or a BMI derived from two."""

    person: Person
    meaning: Meaning
    value: str | None
    unit: str | None
    time: str
    file: str | None
    line: int
    url: str = ""  # the Observation's full URL, if it has one
    source_id: str | None = None
    status: str = "final"
    reason: Notice | None = None
    sources: tuple[int, int] | None = None  # the rows of a BMI's height and weight
    version: int = 0  # the Observation's `versionId`, if it has one

    @property
    def amount(self) -> float:
        unit = unit_named(self.unit or NO_UNIT, self.meaning.part)
        return read_amount(self.value or "", "point", self.meaning.part, unit)


def read_resources(files: list[ResourceFile], options: ReadOptions, limits: Limits) -> TextTable:
    """A row for each usable Observation, then one for each day's derived BMI.

    It empties `files`, so that their bytes are freed once the values have been found.
    """
    export = Export.of(files, limits)
    notices = list(_completeness(export, options))
    left_out = defaultdict[str, Counter[str]](Counter)  # by the notice that will name them
    findings = list(_current(export, left_out))
    notices += _other_resources(export)
    files.clear()
    del export
    usable = _with_usable_status(findings, options.fhir_statuses)
    notices += [*_status_notices(findings, usable), *_left_out_notices(left_out)]
    measured = [finding for finding in usable if finding.meaning.part != "gestation"]
    if not measured:
        message = "The files have no usable Observation of height, weight, BMI or another size."
        raise InputError("empty_table", " ".join([message, *(n.message for n in notices)]))
    gestations = _gestations(usable)
    notices += _late_gestations(gestations.values())
    return _table([*measured, *_derived_bmis(measured)], gestations, limits).noting(*notices)


def _completeness(export: Export, options: ReadOptions) -> Iterator[Notice]:
    if gaps := " ".join(export.gaps()):
        if not options.fhir_incomplete:
            message = f"{gaps} Send the rest too, or set `fhir_incomplete` to `accept`."
            prompt = "A part of the data is missing. Go on without it?"
            question = Question("fhir_incomplete", None, prompt, ["accept"])
            raise ReadError.asking("incomplete_export", message, [question])
        yield Notice("incomplete_export", gaps)
    elif errors := len(export.errors()):
        message = f"The server reported {errors} error(s) with the data, so some may be missing."
        yield Notice("server_errors", message)
    if count := export.unmatched_deletions:
        message = f"{count} deletion(s) name no resource by its id, and were not applied."
        yield Notice("deletions_not_applied", message)


def _other_resources(export: Export) -> Iterator[Notice]:
    unread = {kind[:40]: len(own) for kind, own in export.by_type.items() if kind not in _READ}
    if kinds := [f"{kind} ({count})" for kind, count in sorted(unread.items())]:
        message = (
            f"Only a Patient or an Observation is read, and not: {some_of(kinds, _MOST_CODES)}."
        )
        yield Notice("other_resources", message)


def _current(export: Export, left_out: dict[str, Counter[str]]) -> Iterator[_Finding]:
    """An Observation that several files hold counts once, as its last version.

    One id under two patients is two Observations, unless its server and `versionId` show that it
    was moved from the one to the other.
    """
    patients, latest = PatientIndex(export), Counter[str]()
    current = dict[tuple[str, str | int], tuple[Located, tuple[_Finding, ...]]]()
    for place, found in enumerate(export.by_type["Observation"]):
        if not (each := _of_growth(found, left_out)):
            continue
        person = _contained(each, found, place)
        person = person or patients.person(each.subject.reference, found.url)
        if person.is_deleted or export.is_deleted("Observation", each.id, found.url, each.meta):
            left_out["deleted_observations"][each.id or "one without an id"] = 1
            continue
        key = person.id, each.id or place
        held = current.get(key)  # parsed again if need be, as few have a second copy
        if not held or _supersedes(each, held[0].parse(Observation)):
            own = tuple(_findings(each, found, person))
            current[key] = found, own
            export.hold(len(own[1:]))  # its components
        if found.url and (number := each.meta.version[1]):
            latest[found.url] = max(latest[found.url], number)
    for _, own in current.values():
        yield from (f for f in own if not 0 < f.version < latest[f.url])


def _of_growth(found: Located, left_out: dict[str, Counter[str]]) -> Observation | None:
    coded = found.parse(Coded)
    codes = [code for part in (coded, *coded.component) for code in part.code.codes]
    if UNMEASURED.intersection(coded.code.codes):
        left_out["size_not_measured"][_label(coded.code, UNMEASURED)] += 1
    elif not any(map(_meaning_of, codes)):
        left_out["other_observations"][_label(coded.code)] += 1
    elif not (each := found.parse(Observation)).is_of_subject:
        left_out["other_observations"][f"{_label(coded.code)} of someone else"] += 1
    elif _UNMEASURED_METHODS.intersection(each.method.codes):
        left_out["size_not_measured"][f"{_label(coded.code)} by its method"] += 1
    else:
        return each
    return None


def _meaning_of(code: str) -> Meaning | None:
    return None if code in _OMOP else CODES.get(code)


def _label(concept: Concept, wanted: Collection[str | None] = ()) -> str:
    """Its most telling code, with any name that the file gives it."""
    codings = sorted(concept.coding, key=lambda c: (c.code not in wanted, not c.is_standard))
    code, name = (codings[0].code, codings[0].display) if codings else (None, None)
    return " ".join(filter(None, [code, name or concept.text]))[:80] or "no code"


def _contained(each: Observation, found: Located, place: int) -> Person | None:
    """A contained Patient's id holds only inside its Observation, and so it is named after that."""
    for resource in each.contained:
        inner = replace(found, resource=resource)
        own = inner.parse(Identity)
        if each.subject.reference == f"#{own.id}" and own.resource_type == "Patient":
            patient = inner.parse(Patient)
            return person_of([patient], f"{each.id or place + 1}{each.subject.reference}")
    return None


def _supersedes(new: Observation, old: Observation) -> bool:
    """A retraction holds; then the later one, by the stamps that both have; then a correction."""
    stamps = [pair for pair in zip(new.meta.version, old.meta.version, strict=True) if all(pair)]

    def precedence(each: Observation, side: int) -> tuple[object, ...]:
        revision = _SETTLED.index(each.status) if each.status in _SETTLED else -1
        own = [pair[side] for pair in stamps]
        return each.status == _RETRACTED, own, each.meta.version, revision

    return precedence(new, 0) > precedence(old, 1)


def _findings(each: Observation, found: Located, person: Person) -> Iterator[_Finding]:
    """Texts that recur are held once, for the sake of a large export."""
    status, version = intern(each.status), each.meta.version[1]
    posture = [
        *each.method.codes,
        *(code for extension in each.extension for code in extension.codes),
    ]
    for part in (each, *each.component):
        if meaning := _meaning(part.code, posture):
            time = person.birth_date if meaning.at_birth else intern(each.time)
            is_modified = each.modifier_extension or part.modifier_extension
            reason = person.reason or (UNKNOWN_MODIFIER if is_modified else None)
            value, unit = (text and intern(text) for text in _value(part, meaning))
            yield _Finding(
                person, meaning, value, unit, time, found.file.name, found.line, found.url,
                each.id, status, reason, version=version,
            )  # fmt: skip


def _meaning(concept: Concept, posture: list[str | None]) -> Meaning | None:
    """All that its codes say. UK Core codes a sitting height as a body height too."""
    meant = list(filter(None, map(_meaning_of, concept.codes)))
    if not meant or UNMEASURED.intersection(concept.codes):
        return None
    main = next((found for found in meant if found.part != "height"), meant[0])
    positions = [*(found.position for found in meant), *map(_POSITIONS.get, posture)]
    position = next(filter(None, positions), None) if main.part == "height" else None
    at_birth = any(found.at_birth for found in meant)
    is_all_said = (position, at_birth) == (main.position, main.at_birth)
    return main if is_all_said else replace(main, position=position, at_birth=at_birth)


def _value(part: Component, meaning: Meaning) -> tuple[str | None, str | None]:
    given = part.value_quantity
    if given is None or given.value is None:
        return part.value_string or cell_text(part.value_integer), meaning.unit
    names = [name for name in (given.code, given.unit) if name]
    known = (name for name in names if unit_named(name, meaning.part))
    return f"{given.comparator}{cell_text(given.value)}", next(known, names[0]) if names else None


def _with_usable_status(findings: list[_Finding], statuses: Sequence[str] | None) -> list[_Finding]:
    """By default `unknown` is usable only where the source gives a patient's values no other."""
    if statuses:
        return [f for f in findings if f.status in statuses and f.status != _RETRACTED]
    tracked = {finding.person.id for finding in findings if finding.status != "unknown"}
    return [f for f in findings if f.status in _SETTLED or f.person.id not in tracked]


def _status_notices(findings: list[_Finding], usable: list[_Finding]) -> Iterator[Notice]:
    used = Counter(finding.status for finding in usable)
    if unused := Counter(finding.status for finding in findings) - used:
        counts = some_of([f"{count} {status[:20]}" for status, count in sorted(unused.items())], 10)
        yield Notice("status_not_used", f"Observations left out for their status: {counts}.")
    if unknown := used["unknown"]:
        message = f"{unknown} Observation(s) of unknown status were used. See `fhir_statuses`."
        yield Notice("status_unknown", message)
    gestations = (f for f in usable if f.meaning.part == "gestation")
    if modified := sum(f.reason == UNKNOWN_MODIFIER for f in gestations):
        message = f"{modified} gestation(s) have a modifier extension, and were not used."
        yield Notice(UNKNOWN_MODIFIER.code, message)


def _left_out_notices(left_out: dict[str, Counter[str]]) -> Iterator[Notice]:
    causes = {
        "size_not_measured": "are estimated, stated or otherwise not the child's measured size",
        "other_observations": "have no code that Auxo reads as the patient's size",
        "deleted_observations": "have been deleted, or their patient has",
    }
    for code, counts in left_out.items():
        names = [
            f"{name} ({count})" if count > 1 else name for name, count in sorted(counts.items())
        ]
        message = f"{counts.total()} Observation(s) were left out, as they {causes[code]}"
        yield Notice(code, f"{message}: {some_of(names, _MOST_CODES)}.")


def _derived_bmis(findings: list[_Finding]) -> Iterator[_Finding]:
    """From the last height and the last weight of each day that has no BMI of its own."""
    by_person = defaultdict[str, list[int]](list)
    for row, each in enumerate(findings):
        low, high = MEASURES[each.meaning.part].possible
        if each.time and not each.reason and low <= each.amount <= high:
            by_person[each.person.id].append(row)

    def when(row: int) -> tuple[str, str, int]:
        return findings[row].time, findings[row].value or "", row

    sources = {}  # by the day's first row
    for rows in by_person.values():
        for _, own in groupby(sorted(rows, key=when), lambda row: findings[row].time[:10]):
            first, *rest = own
            day = {findings[row].meaning.part: row for row in (first, *rest)}
            if "height" in day and "weight" in day and "bmi" not in day:
                sources[first] = day["height"], day["weight"]
    for pair in map(sources.__getitem__, sorted(sources, key=when)):
        height, weight = (findings[row] for row in pair)
        bmi = str(body_mass_index(height.amount, weight.amount))
        place = weight.time, weight.file, weight.line
        yield _Finding(weight.person, _BMI, bmi, None, *place, sources=pair)


def _gestations(findings: list[_Finding]) -> dict[str, _Finding]:
    """For each patient, the one coded as at birth, or else the first from childhood.

    Before birth it is a scan's; years later it is of the patient's own pregnancy. An undated one
    is taken to be as old as the patient's first dated value.
    """
    people = {f.person.id for f in findings if f.meaning.part == "gestation"}
    theirs = (f for f in findings if f.person.id in people and not f.reason)
    by_time = sorted(theirs, key=lambda f: (f.time, f.value or ""))
    first_seen = {f.person.id: f.time for f in reversed(by_time) if f.time}
    given = [f for f in by_time if f.meaning.part == "gestation" and f.value]
    days_over = {(f.person.id, f.time): f.amount for f in given if f.amount < 1}
    gestations: dict[str, _Finding] = {}
    for each in sorted(given, key=lambda f: (not f.meaning.at_birth, f.amount < 1)):
        if _in_childhood(each.time or first_seen.get(each.person.id, ""), each.person.birth_date):
            extra = days_over.get((each.person.id, each.time))
            if extra and 1 <= each.amount < np.inf:
                each = replace(each, value=str(each.amount + extra), unit="weeks")
            gestations.setdefault(each.person.id, each)
    return gestations


def _in_childhood(time: str, born: str) -> bool:
    if not (time[:4].isdecimal() and born[:4].isdecimal()):
        return True
    return time >= born and int(time[:4]) - int(born[:4]) < CHILDHOOD_YEARS


def _late_gestations(gestations: Iterable[_Finding]) -> Iterator[Notice]:
    if late := sum(f.time[:10] > f.person.birth_date for f in gestations):
        message = (
            f"{late} patient(s) have a gestation dated after the day of birth. It is taken as that "
            "at birth, which is wrong if it is the postmenstrual age on that date."
        )
        yield Notice("gestation_dated_later", message)


def _table(findings: list[_Finding], gestations: dict[str, _Finding], limits: Limits) -> TextTable:
    table = from_records(RecordBatches.of(findings).map(partial(_row, gestations)), None, limits)
    known = tuple(dict.fromkeys(each.reason for each in findings if each.reason))
    index = np.array([known.index(each.reason) if each.reason else -1 for each in findings])
    names = {name: at for at, name in enumerate(dict.fromkeys(f.file for f in findings))}
    files = np.array([names[each.file] for each in findings])
    origin = Origins.of(list(names), files, np.array([each.line for each in findings]))
    pairs = (each.sources or (row, row) for row, each in enumerate(findings))
    rows = np.fromiter(chain.from_iterable(pairs), np.int64).reshape(-1, 2)
    links = {
        "subject": pa.array([each.person.url for each in findings], pa.string()),
        "source": pa.array(map(_source_url, findings), pa.string()),
        "height": rows[:, 0] - np.arange(len(rows)),
        "weight": rows[:, 1] - np.arange(len(rows)),
    }
    return replace(table, reasons=Reasons(index, known), origin=origin, links=pa.table(links))


def _source_url(finding: _Finding) -> str | None:
    """Needed only for an Observation that has no id."""
    return None if finding.source_id else finding.url or None


def _row(gestations: dict[str, _Finding], finding: _Finding) -> dict[str, str | None]:
    person, position = finding.person, finding.meaning.position
    gestation = gestations.get(person.id)
    return {
        "id": person.id,
        "sex": person.sex,
        "birth_date": person.birth_date,
        "date": finding.time[:10],
        "gestation": f"{gestation.value} {gestation.unit or ''}" if gestation else None,
        "measure": finding.meaning.part,
        "value": finding.value,
        "unit": finding.unit or NO_UNIT,
        "source_id": finding.source_id,
    } | ({"position": position} if position else {})
