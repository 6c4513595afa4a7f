"""Errors that name their cause. Their messages go to the caller, never to a log."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class AuxoError(Exception):
    """`code` is stable, for programs; `message` is for people."""

    code: str
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(eq=False)
class InputError(AuxoError):
    """The request or its data is wrong, at `option` (a dotted path) or at `row` and `column`."""

    option: str | None = field(default=None, kw_only=True)
    row: int | None = field(default=None, kw_only=True)
    column: str | None = field(default=None, kw_only=True)


class FitError(AuxoError):
    """The input was acceptable, but the method could not give a sound answer."""


class NotFoundError(AuxoError):
    """No such thing exists, for this owner."""


class ConflictError(AuxoError):
    """The thing exists, but its state does not allow this."""


class UnavailableError(AuxoError):
    """Storage is down or full. The same call may work later."""
