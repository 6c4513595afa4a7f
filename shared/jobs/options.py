"""Request fields that several kinds of job have."""

from collections.abc import Iterable
from typing import Any

from marshmallow import fields, validate

from auxo.shared.cohort.cohort import MEASURES
from auxo.shared.jobs.kind import Role


class Named(fields.String):
    """Names a reference, model or standard, which the job then finds in `Task.sources`."""

    def __init__(self, role: Role, description: str, **kwargs: Any) -> None:
        super().__init__(validate=validate.Length(1, 1000), **about(description), **kwargs)
        self.role = role


def about(description: str) -> dict[str, Any]:
    """A field's description, for the OpenAPI file and for `--help`."""
    return {"metadata": {"description": description}}


def choice(values: Iterable[str], default: str, description: str) -> fields.String:
    return fields.String(
        load_default=default, validate=validate.OneOf(list(values)), **about(description)
    )


def column(description: str) -> fields.String:
    return fields.String(load_default=None, **about(description))


def measure() -> fields.String:
    return choice(MEASURES, "height", "What was measured.")


def seed() -> fields.Integer:
    return fields.Integer(
        load_default=0, validate=validate.Range(0, 2**32 - 1), **about("Seeds every random draw.")
    )
