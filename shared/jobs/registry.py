"""The kinds of job. Each is loaded when first asked for, so that a command starts quickly."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from auxo.shared.jobs.kind import Kind

KIND_NAMES = (
    "chart",
    "comparison",
    "model",
    "standard",
    "norm",
    "z-scores",
    "predictions",
    "screenings",
)


@cache
def kind_named(name: str) -> "Kind[Any, Any]":
    kind: Kind[Any, Any] = import_module(f"auxo.shared.jobs.{name.replace('-', '_')}").KIND
    return kind


def all_kinds() -> "list[Kind[Any, Any]]":
    return [kind_named(name) for name in KIND_NAMES]
