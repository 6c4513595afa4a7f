"""A result as one self-contained HTML file, in words that a clinician can read."""

import base64
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2
import pyarrow as pa

from auxo.shared.cohort.measures import Measure
from auxo.shared.core.results import Output, Provenance, R
from auxo.shared.references.builtin import reference_title
from auxo.shared.reports.drawing import style
from auxo.shared.reports.figures import render
from auxo.shared.reports.rows import MAX_ROWS
from auxo.shared.reports.views import Drawing, Selection, Views

_MAX_LETTERS = 400
_FORMATS = {
    r"(.*_)?(z|age_years)|z[_ ].*": "z.2f",
    r"(.*_)?p(_value)?": ".2g",
    "percent.*": ".1f",
    "lower|upper|.*expected": "#.4g",
}
_CODES = ("reason", "code", "flags", "status", "verdict")  # columns whose cells are codes
_PROSE = ("message", "cause", "summary", "caveats")
_SOURCES = ("reference", "baseline", "standard", "model")  # options that may name a saved thing
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class _Column:
    name: str
    look: str  # a class of the style sheet
    cells: list[str]


def render_report(
    views: Views[R],
    output: Output[R],
    selection: Selection,
    label: str | None = None,
    source_labels: Mapping[str, str] | None = None,
) -> str:
    """`label` is the job's, and `source_labels` are those of the jobs that its options name."""
    sections = views.report(output, selection)
    answers = [section for section in sections if not section.heading]
    provenance, labels = output.result.provenance, source_labels or {}
    options = _options(provenance, labels) if provenance else {}
    used = _used(provenance, options) if provenance else {}
    for answer in answers:
        used |= answer.used
    page = _template().render(
        title=views.title,
        label=label,
        result=output.result,
        answers=answers,
        sections=[section for section in sections if section.heading],
        used=used | {_header(option): options[option] for option in labels if option in options},
        selection=_selected(selection),
        options={_header(option): text for option, text in options.items()},
        max_rows=MAX_ROWS,
    )
    return _UNPRINTABLE.sub(" ", page)


def _options(provenance: Provenance, labels: Mapping[str, str]) -> dict[str, str]:
    """Each option that has a value, in words."""
    worded = {name: _cell(value, name) for name, value in provenance.options.items()}
    for name in worded.keys() & _SOURCES:
        worded[name] = labels.get(name) or reference_title(style.prose(worded[name]))
    return {name: text for name, text in worded.items() if text}


def _used(provenance: Provenance, options: Mapping[str, str]) -> dict[str, str]:
    """The options that say what was analysed, and against what. LMS charts use no baseline."""
    unused = {"baseline"} if provenance.options.get("method") == "lms" else set()
    named = (name for name in ("measure", *_SOURCES) if name in options.keys() - unused)
    return {_header(name): options[name] for name in named}


def _selected(selection: Selection) -> list[str]:
    said = [
        selection.group and f"the group {selection.group}",
        selection.measure and Measure.named(selection.measure).wording,
        selection.sex and style.CHILDREN[selection.sex],
        selection.id and f"the child {selection.id}",
    ]
    return [text for text in said if text]


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "columns": _columns,
        "rows": lambda columns: zip(*(column.cells for column in columns), strict=True),
        "image": _image,
        "prose": style.prose,
    }
    return environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))


def _image(drawing: Drawing) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(render(drawing, "svg")).decode()


def _columns(table: pa.Table) -> list[_Column]:
    """The first rows as text, without empty columns, or codes that a message puts into words."""
    shown = []
    for name, values in zip(table.column_names, table.slice(0, MAX_ROWS).columns, strict=True):
        cells = [_cell(value, name) for value in values.to_pylist()]
        numeric = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
        if any(cells) and not (name in ("reason", "code") and "message" in table.column_names):
            look = "number" if numeric else "short" if max(map(len, cells)) < 32 else "long"
            shown.append(_Column(_header(name), look, cells))
    return shown


def _header(name: str) -> str:
    """Such as "Corrected age (years)". A symbol, such as z or p, keeps its case."""
    words = re.sub(r"(?<=age)_(years)$|_(cm|kg)$", r" (\1\2)", name).replace("_", " ")
    return words[0].upper() + words[1:] if words[:2].isalpha() and words[1:2].islower() else words


def _cell(value: object, name: str) -> str:
    if isinstance(value, list):
        return ", ".join(_cell(item, name) for item in value)
    if isinstance(value, dict):
        parts = ((key.replace("_", " "), _cell(item, key)) for key, item in value.items())
        return "; ".join(f"{key} {text}" for key, text in parts if text)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _number(value, name) if math.isfinite(value) else ""
    text = "" if value is None else _worded(str(value), name)
    return text[:_MAX_LETTERS] + "…" * (len(text) > _MAX_LETTERS)


def _worded(text: str, name: str) -> str:
    if name in ("measure", "measures"):
        return Measure.named(text).wording
    if name in _CODES:
        return text.replace("_", " ")
    return style.prose(text) if name in _PROSE else text


def _number(value: float, name: str) -> str:
    if name == "centile":
        return "<0.1" if value < 0.1 else ">99.9" if value > 99.9 else f"{value:.1f}"
    return format(value, ".1f" if 1000 <= abs(value) < 1e9 else _format(name))


def _format(name: str) -> str:
    return next((spec for like, spec in _FORMATS.items() if re.fullmatch(like, name)), ".4g")
