"""A result as one self-contained HTML file."""

import base64
import math
from functools import cache
from importlib.resources import files

import jinja2

from auxo.shared.core import codec
from auxo.shared.core.results import Output, R
from auxo.shared.reports.figures import render
from auxo.shared.reports.views import Drawing, Selection, Views

_MAX_ROWS = 200


def render_report(views: Views[R], output: Output[R], selection: Selection) -> str:
    return _template().render(
        title=views.title,
        result=output.result,
        sections=views.report(output, selection),
        max_rows=_MAX_ROWS,
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "cell": _cell,
        "image": _image,
        "json": lambda value: codec.to_json(value).decode(),
    }
    return environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))


def _image(drawing: Drawing) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(render(drawing, "svg")).decode()


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.1f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
    return "" if value is None or isinstance(value, float) else str(value)
