"""What a header or a code means: `Height (cm)` is `height_cm`, and LOINC 8306-3 a lying length."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import product, starmap
from typing import Literal, TypeAlias

from auxo.shared.cohort.measures import MEASURES, Measure
from auxo.shared.cohort.units import SIZES, SPELLINGS, fold

Position: TypeAlias = Literal["lying", "standing"]
KEEP, IGNORE = "keep", "ignore"
READ_MEASURES = tuple(name for name in MEASURES if name in SIZES)  # those that a column can give

# Written as a measure's words are. Where two columns could play one part, the earlier word wins.
_WORDS = {
    "id": "patientid childid subjectid participantid personid id usubjid subjid patid pid studyid"
    " patientidentifier patientnumber patientno patientnr patnr mrn patmrnid medicalrecordnumber"
    " nhsnumber nhsno hospitalnumber hospitalno recordid identifier patient subject participant"
    " child",
    "sex": "sexatbirth sexassignedatbirth birthsex biologicalsex sex sexmf gender gendermf sexcode"
    " gendercode genderconceptid geschlecht sexe sexo geslacht cinsiyet",
    "birth_date": "birthdate dateofbirth dob birthday birthdt birthdat datebirth birthdatetime born"
    " geburtsdatum gebdatum datedenaissance fechadenacimiento geboortedatum dogumtarihi",
    "date": "measurementdate dateofmeasurement measuredate datemeasured measuredon measuredat"
    " observationdate obsdate dateobs messdatum meetdatum datedemesure date visitdate dateofvisit"
    " examdate examinationdate assessmentdate clinicdate encounterdate contactdate scandate"
    " dateseen dov surveydate survdate effectivedatetime measurementdatetime datetime"
    " untersuchungsdatum datum",
    "source_id": "sourceid observationid",
    "measure": "measure measurementtype measurementmethod measuretype measurement observationtype"
    " observation parameter variable",
    "value": "value measurementvalue observationvalue resultvalue valueasnumber valuenum"
    " numericvalue aval result",
    "unit": "valueunit valueunits resultunit resultunits measurementunit measurementunits"
    " measureunit observationunit unitofmeasure unitofmeasurement unit units uom einheit unite",
    "position": "position measurementposition measuringposition bodyposition heightposition"
    " lyingorstanding lyingstanding standingorlying posture",
    "oedema": "oedema edema bilateraloedema bilateraledema bilateralpittingoedema pittingoedema"
    " bilateralpittingedema pittingedema nutritionaloedema nutritionaledema oedeme oedemes odem",
    "age": "age ageatvisit ageatmeasurement ageatexam ageatscan chronologicalage decimalage"
    " agecompleted? ageincompleted? alter? leeftijd edad",
    "gestation": "gestation gestationalage gestationage gestage gest ga ega gestational"
    " gestationsalter ssw agegestationnel zwangerschapsduur edadgestacional",
    "mother_height": "motherheight? mothersheight? maternalheight? heightmother? heightofmother?"
    " motherht? mumheight? momheight?",
    "father_height": "fatherheight? fathersheight? paternalheight? heightfather? heightoffather?"
    " fatherht? dadheight?",
} | {name: MEASURES[name].words or fold(name) for name in READ_MEASURES}
_POSITIONS: dict[Position, str] = {"lying": "lying|supine|recumbent", "standing": "standing"}
_POSITION_ROLES = {"lying": "lying_length", "standing": "standing_height"}
_DIAGNOSES = {"gad", "hcm"}  # not `GA (d)` and `HC (m)`
_OWNER = re.compile(
    r"(patient|child|subject|participant|baby|infant|body|measured)(s(?!ex|ta|it))?"
)
_NOTE = re.compile(
    r"\(\d+\)$|[(\[]?\b[dmy]{1,4}([-/.][dmy]{1,4}){2}\b[)\]]?|\((ft|lbs?)\W+(in|oz)\)|\(y\w*/n\w*\)",
    re.IGNORECASE,
)
_AT_BIRTH = re.compile(r"(at)?(birth|delivery)|completed")
_WEEKS_FIRST = re.compile(r"(weeks|wks)(?:of)?(.+)")
_CODE_SYSTEM = re.compile(r"(?i)^(.*\||(loinc|snomed|sct)[\w -]*?[: ]\s*)")
# Words beside a measure's that leave it the child's own size at this visit, and words that do not.
_NEUTRAL = re.compile(
    r"(child|patient|baby|infant|subject|pt|body|visit|current|today|measured|measure|measurement"
    r"|meas|recorded|observed|obs|size|circ|circum|circumference|value|val|avg|average|mean|final"
    r"|raw|clean|anthro|exam|clinic|at|in|of|s|v|t|num|cm|mm|m|kg|g|lbs?|inches)"
)
_ANOTHER_THING = re.compile(
    r"birth|mother|father|parent|[mp]aternal|target|adult|sampl|survey|true|expected|velocity|gain"
    r"|change|centile|pct|perc|sds|score|flag|for|stay|unit|date|\b(z|sd|p)\b"
)
_TOO_COMMON = ("mass", "boy", "taille", "ac")  # to suggest a measure without a unit


@dataclass(frozen=True)
class Meaning:
    """`part` is a quantity, or a column of text such as `id`. The lower `rank`, the surer."""

    part: str
    unit: str | None = None
    rank: int = 0
    position: Position | None = None
    at_birth: bool = False

    @property
    def role(self) -> str:
        """Its name in the API."""
        stem = _POSITION_ROLES[self.position] if self.position else self.part
        return f"{stem}_{self.unit}" if self.unit and len(SIZES[self.part]) > 1 else stem


def _vocabulary() -> dict[str, Meaning]:
    known = {}
    for part, words in _WORDS.items():
        units = SIZES.get(part, {})
        for rank, marked in enumerate(words.split()):
            word = marked.removesuffix("?")
            position = next((p for p, signs in _POSITIONS.items() if re.search(signs, word)), None)
            bare = Meaning(part, next(iter(units)) if len(units) == 1 else None, rank)
            bare = replace(bare, position=position) if part == "height" else bare
            if word == marked:
                known[word] = bare
            with_unit = {unit: Meaning(part, unit, rank, bare.position) for unit in units}
            for spelling, unit in SPELLINGS.get(part, {}).items():
                known[word + spelling] = known[f"{word}in{spelling}"] = with_unit[unit]
            if len(units) > 1 and part in ("age", *READ_MEASURES):
                known[f"{word}unit"] = known[f"{word}units"] = Meaning(f"{part}_unit", None, rank)
    weeks_and_days = product(_WORDS["gestation"].split(), ("weeksdays", "wksdays", "wd"))
    return known | {word + units: known[f"{word}weeks"] for word, units in weeks_and_days}


def _coded(measure: Measure, code: str) -> Meaning:
    special = measure.special
    position: Position | None = "lying" if code in special.lying else None
    position = "standing" if code in special.standing else position
    return Meaning(measure.name, None, 0, position, code in special.at_birth)


_VOCABULARY = _vocabulary()
_DISTINCT = dict.fromkeys((each.part, each.unit, 0, each.position) for each in _VOCABULARY.values())
MEANINGS = {found.role: found for found in starmap(Meaning, _DISTINCT)}
ROLES = (*MEANINGS, KEEP, IGNORE)
# LOINC and SNOMED CT codes and OMOP concept ids, of which no two systems share one.
CODES = {
    **{c: _coded(m, c) for m in MEASURES.values() for c in (*m.loinc, *m.snomed, *m.omop)},
    **dict.fromkeys(("76516-4", "412726003"), Meaning("gestation", at_birth=True)),
    **dict.fromkeys(("11884-4", "11885-1", "18185-9", "49051-6", "57036006"), Meaning("gestation")),
    "49052-4": Meaning("gestation", "days"),
}
UNMEASURED = {code for measure in MEASURES.values() for code in measure.special.unmeasured}


def meaning(header: str) -> Meaning | None:
    if header.lower() in _DIAGNOSES:
        return None
    if "-" in header and (coded := CODES.get(header)) and not coded.at_birth:  # of LOINC
        return coded if coded.part in READ_MEASURES else None
    word = fold(_NOTE.sub("", header.replace("#", " number")))
    if word not in _VOCABULARY and (owner := _OWNER.match(word)):
        word = word[owner.end() :]
    return _VOCABULARY.get(word) or _gestation(word)


def quantity_named(text: str) -> Meaning | None:
    """What a cell of a long table names: by a code, or as a header would, with or without unit."""
    found = CODES.get(_CODE_SYSTEM.sub("", text[:200])) or meaning(text)
    for unit in ("cm", "kg"):
        if not found and (with_unit := meaning(f"{text} {unit}")) and with_unit.unit == unit:
            found = replace(with_unit, unit=None)
    return replace(found, rank=0) if found and found.part in (*READ_MEASURES, "gestation") else None


def is_unmeasured(text: str) -> bool:
    """Whether a cell of a long table is the code of a size that was estimated or stated."""
    return _CODE_SYSTEM.sub("", text[:200]) in UNMEASURED


def measure_named(text: str) -> Meaning | None:
    found = quantity_named(text)
    return found if found and found.part in READ_MEASURES else None


def is_length(header: str) -> bool:
    """Whether a column of heights is headed as lengths, which are taken lying down."""
    word = fold(header)
    return bool(re.search("len|lange", word)) and not re.search("hei|ht|lengte", word)


def resembled_measure(header: str) -> tuple[str, bool] | None:
    """The measure that a header with no meaning may stand for, and whether it very likely does."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower())
    if _ANOTHER_THING.search(" ".join(words)):
        return None
    stems = {
        stem: name
        for name in READ_MEASURES
        for marked in _WORDS[name].split()
        if (stem := marked.removesuffix("?")) not in _TOO_COMMON
    }
    telling = "".join(word for word in words if not _NEUTRAL.fullmatch(word))
    alike = (
        s for s in stems if s[0] == telling[:1] and abs(len(s) - len(telling)) < 2 < len(s) - 2
    )
    for stem in (telling, *get_close_matches(telling, list(alike), 1, 0.83)):
        if stem in stems:
            return stems[stem], True
    return next(((stems[word], False) for word in words if word in stems and word != "len"), None)


def _gestation(word: str) -> Meaning | None:
    """It has many names, and one that is missed leaves a preterm child uncorrected."""
    found = _VOCABULARY.get(_WEEKS_FIRST.sub(r"\2\1", _AT_BIRTH.sub("", word)))
    return found if found and found.part == "gestation" else None
