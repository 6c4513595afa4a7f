"""The kinds of job. Each is loaded when first asked for, so that a command starts quickly."""

import gc
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from auxo.shared.core.errors import InputError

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
    "cleaning",
    "assessments",
)


@cache
def kind_named(name: str) -> "Kind[Any, Any, Any]":
    if name not in KIND_NAMES:
        message = f"`{name}` is no kind of job. The kinds are: {', '.join(KIND_NAMES)}."
        raise InputError("unknown_kind", message)
    kind: Kind[Any, Any, Any] = import_module(
        f"auxo.shared.jobs.kinds.{name.replace('-', '_')}"
    ).KIND
    return kind


def all_kinds() -> "list[Kind[Any, Any, Any]]":
    return [kind_named(name) for name in KIND_NAMES]


def preload() -> None:
    """Load all that a job can need, before forking, so that every process shares it."""
    from auxo.shared.references.builtin import BUILTIN_NAMES, builtin
    from auxo.shared.tracking import Yardstick, healthy_tracking

    all_kinds()
    Yardstick.of()
    healthy_tracking()
    for name in BUILTIN_NAMES:
        builtin(name)
    import_module("pandas")  # or Arrow would, on its first array
    gc.freeze()  # or the collector would touch, and so copy, every page in every process
