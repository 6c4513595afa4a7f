"""Request bodies are checked against openapi.yaml itself."""

from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Any

import jsonschema_rs
import yaml

from auxo.service.operations import JSON, Operation
from auxo.shared.core.errors import InputError, InputErrors

SPEC_FILE = files(__package__).joinpath("openapi.yaml")
_MAX_FAULTS = 20


@cache
def spec() -> Any:
    return yaml.load(SPEC_FILE.read_bytes(), yaml.CSafeLoader)


def check_body(operation: Operation, document: Any) -> None:
    validator = _validator(operation.path, operation.method)
    if not validator.is_valid(document):
        errors = islice(validator.iter_errors(document), _MAX_FAULTS)
        raise InputErrors.of([fault for error in errors for fault in _faults(error)])


@cache
def _validator(path: str, method: str) -> Any:
    schema = spec()["paths"][path][method.lower()]["requestBody"]["content"][JSON]["schema"]
    whole = schema | {"components": spec()["components"]}
    return jsonschema_rs.Draft202012Validator(whole, mask="the value")  # or it would echo data


def _faults(error: Any) -> list[InputError]:
    path = [str(step) for step in error.instance_path]
    if forms := getattr(error.kind, "context", None):  # of anyOf: report on the form that was meant
        nearest = min(forms, key=_distance)
        return [fault for inner in nearest for fault in _faults(inner)]
    if unknown := getattr(error.kind, "unexpected", None):
        return [_fault([*path, name], "There is no such field") for name in unknown[:_MAX_FAULTS]]
    if missing := getattr(error.kind, "property", None):
        return [_fault([*path, missing], "This field is required")]
    if choices := getattr(error.kind, "options", None):
        return [_fault(path, f"It must be one of {', '.join(map(str, filter(None, choices)))}")]
    return [_fault(path, error.message)]


def _distance(errors: list[Any]) -> tuple[int, int]:
    """How unlikely it is that a form was meant, from the errors against it."""
    keywords = [error.schema_path[-1] for error in errors]
    return keywords.count("const") + keywords.count("type"), len(errors)


def _fault(path: list[str], message: str) -> InputError:
    option = ".".join(path)
    where = f"`{option}`" if option else "The body"
    return InputError("invalid_option", f"{where}: {message}.", option=option or None)
