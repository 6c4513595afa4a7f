"""The names under which the OpenAPI description shows dataclasses."""

from collections.abc import Callable, Collection
from typing import TypeVar

T = TypeVar("T", bound=type)
_PUBLIC_NAMES: dict[type, str] = {}
_LATER_FIELDS: dict[type, Collection[str]] = {}


def published_as(name: str, later: Collection[str] = ()) -> Callable[[T], T]:
    """Generated clients use a schema's name, so it stays when its class is renamed or moved.

    `later` names the fields that came after results of this format had been stored. A result is
    sent as it was stored, so the description does not require them.
    """

    def pin(shape: T) -> T:
        _PUBLIC_NAMES[shape], _LATER_FIELDS[shape] = name, later
        return shape

    return pin


def public_name(shape: type) -> str:
    return _PUBLIC_NAMES.get(shape, shape.__name__)


def later_fields(shape: type) -> Collection[str]:
    return _LATER_FIELDS.get(shape, ())
