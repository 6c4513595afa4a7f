"""Errors that name their cause. Their messages go to the caller, never to a log."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self


@dataclass(eq=False)
class AuxoError(Exception):
    """`code` is stable, for programs; `message` is for people.

    The fault may lie at an `option` (a dotted path), or at a `row` (from 1) and `column`.
    """

    code: str
    message: str
    option: str | None = field(default=None, kw_only=True)
    row: int | None = field(default=None, kw_only=True)
    column: str | None = field(default=None, kw_only=True)

    def __str__(self) -> str:
        return self.message


class InputError(AuxoError):
    """The request or its data is wrong."""


@dataclass(eq=False)
class InputErrors(InputError):
    """Several faults in one request."""

    faults: Sequence[InputError] = ()

    @classmethod
    def of(cls, faults: Sequence[InputError]) -> Self:
        first = faults[0]
        message = " ".join(fault.message for fault in faults[:3])
        return cls(first.code, message, faults[:20], option=first.option)


class FitError(AuxoError):
    """The input was acceptable, but the method could not give a sound answer."""


class NotFoundError(AuxoError):
    """No such thing exists, for this owner."""


class ConflictError(AuxoError):
    """The thing exists, but its state does not allow this."""


class UnavailableError(AuxoError):
    """Storage is down or full. The same call may work later."""
