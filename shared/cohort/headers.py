"""What a header means: `Height (cm)` is `height_cm`, and `DOB` is `birth_date`."""

import re
from dataclasses import dataclass

from auxo.shared.cohort.units import SIZES, SPELLINGS, fold

KEEP, IGNORE = "keep", "ignore"

# Folded. Where two columns could play one part, the earlier word wins.
_WORDS = {
    "id": "id patientid childid subjectid participantid personid usubjid subjid patid pid studyid"
    " patientidentifier patientnumber patientno mrn medicalrecordnumber nhsnumber nhsno"
    " hospitalnumber hospitalno recordid identifier patient subject participant child",
    "sex": "sex sexatbirth birthsex biologicalsex sexmf gender gendermf sexcode gendercode"
    " geschlecht sexe sexo geslacht",
    "birth_date": "birthdate dateofbirth dob birthday birthdt datebirth born geburtsdatum"
    " datedenaissance fechadenacimiento geboortedatum",
    "date": "date measurementdate dateofmeasurement measuredate datemeasured measuredon measuredat"
    " observationdate obsdate visitdate dateofvisit examdate examinationdate assessmentdate"
    " clinicdate encounterdate scandate dateseen dov effectivedatetime datetime messdatum datum",
    "source_id": "sourceid observationid",
    "measure": "measure measurementtype measurementmethod measuretype measurement observationtype"
    " observation parameter variable",
    "value": "value measurementvalue observationvalue result",
    "unit": "unit units uom unitofmeasure",
    "age": "age ageatvisit ageatmeasurement ageatexam ageatscan chronologicalage decimalage",
    "gestation": "gestation gestationalage gestationatbirth gestationalageatbirth birthgestation"
    " gestage gest ga gaatbirth gestational",
    "height": "height ht stature standingheight lengthheight heightlength heightorlength"
    " lengthorheight supinelength recumbentlength length len grosse groesse taille talla lengte",
    "weight": "weight wt mass gewicht poids peso",
    "bmi": "bmi bodymassindex imc",
    "head_circumference": "headcircumference ofc hc headcirc headcircum head kopfumfang"
    " occipitofrontalcircumference perimetrecranien hoofdomtrek",
}
_ONLY_WITH_UNIT = {"length", "len", "mass", "head", "hc", "ht", "wt", "taille"}
_OWNER = re.compile(r"(patient|child|subject|participant|baby|infant|body|measured)(s(?!ex|ta))?")
_NOTE = re.compile(r"\(\d+\)$|[(\[]?\b[dmy]{1,4}([-/.][dmy]{1,4}){2}\b[)\]]?", re.IGNORECASE)


@dataclass(frozen=True)
class Meaning:
    """`part` is a quantity, or a column of text such as `id`. The lower `rank`, the surer."""

    part: str
    unit: str | None = None
    rank: int = 0

    @property
    def role(self) -> str:
        """Its name in the API."""
        return f"{self.part}_{self.unit}" if self.unit and self.part != "bmi" else self.part


def _vocabulary() -> dict[str, Meaning]:
    known = {}
    for part, words in _WORDS.items():
        for rank, word in enumerate(words.split()):
            if word not in _ONLY_WITH_UNIT:
                known[word] = Meaning(part, "kg/m²" if part == "bmi" else None, rank)
            for spelling, unit in SPELLINGS.get(part, {}).items():
                known[word + spelling] = known[f"{word}in{spelling}"] = Meaning(part, unit, rank)
            if part in SIZES and part not in ("bmi", "gestation"):
                known[f"{word}unit"] = known[f"{word}units"] = Meaning(f"{part}_unit", None, rank)
    return known | {"gestationweeksdays": known["gestationweeks"]}


_VOCABULARY = _vocabulary()
MEANINGS = {found.role: Meaning(found.part, found.unit) for found in _VOCABULARY.values()}
ROLES = (*MEANINGS, KEEP, IGNORE)


def meaning(header: str) -> Meaning | None:
    word = fold(_NOTE.sub("", header.replace("#", " number")))
    owner = _OWNER.match(word)
    return _VOCABULARY.get(word) or (_VOCABULARY.get(word[owner.end() :]) if owner else None)
