"""A result as one self-contained HTML file."""

import base64
import math
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2
import pyarrow as pa

from auxo.shared.core import codec
from auxo.shared.core.results import Output, R
from auxo.shared.reports.figures import render
from auxo.shared.reports.views import Drawing, Selection, Views

_MAX_ROWS, _MAX_LETTERS = 200, 400
_FORMATS = {
    r"(.*_)?(z|age_years)|z_.*": "z.2f",
    r"(.*_)?p(_value)?": ".2g",
    "percent.*": ".1f",
    "value|lower|upper|.*expected": "#.4g",
}
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class _Column:
    name: str
    look: str  # a class of the style sheet
    cells: list[str]


def render_report(views: Views[R], output: Output[R], selection: Selection) -> str:
    page = _template().render(
        title=views.title,
        result=output.result,
        sections=views.report(output, selection),
        selection={name: value for name, value in vars(selection).items() if value is not None},
        max_rows=_MAX_ROWS,
    )
    return _UNPRINTABLE.sub(" ", page)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "columns": _columns,
        "rows": lambda columns: zip(*(column.cells for column in columns), strict=True),
        "image": _image,
        "json": lambda value: codec.to_json(value).decode(),
    }
    return environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))


def _image(drawing: Drawing) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(render(drawing, "svg")).decode()


def _columns(table: pa.Table) -> list[_Column]:
    """The first rows as text, without the columns that are empty in them."""
    shown = []
    for name, values in zip(table.column_names, table.slice(0, _MAX_ROWS).columns, strict=True):
        spec = next((spec for like, spec in _FORMATS.items() if re.fullmatch(like, name)), "")
        cells = [_cell(value, name, spec) for value in values.to_pylist()]
        numeric = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
        if any(cells):
            look = "number" if numeric else "short" if max(map(len, cells)) < 32 else "long"
            shown.append(_Column(name.replace("_", " "), look, cells))
    return shown


def _cell(value: object, name: str, spec: str) -> str:
    if isinstance(value, list):
        return ", ".join(_cell(item, name, spec) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _number(value, name, spec) if math.isfinite(value) else ""
    text = "" if value is None else str(value)
    return text[:_MAX_LETTERS] + "…" * (len(text) > _MAX_LETTERS)


def _number(value: float, name: str, spec: str) -> str:
    if name == "centile":
        return "<0.1" if value < 0.1 else ">99.9" if value > 99.9 else f"{value:.1f}"
    return format(value, ".1f" if 1000 <= abs(value) < 1e9 else spec or ".4g")
