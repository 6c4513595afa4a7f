"""Limits on size and work. The operator sets each as AUXO_ plus its name in capitals."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import ClassVar

from auxo.shared.core.errors import InputError


class LimitError(InputError):
    """Input past a limit. `code` is the limit's name."""


@dataclass(frozen=True)
class Limits:
    max_body_bytes: int = 256 * 2**20  # a body, and a file once unpacked
    max_json_depth: int = 64
    max_rows: int = 5_000_000
    max_columns: int = 1_000
    max_cell_characters: int = 1_000  # of a cell that results repeat, such as an id
    max_immediate_rows: int = 100_000
    max_answer_bytes: int = 128 * 2**20  # of the tables of a call that answers at once
    max_fits: int = 100_000
    max_stored_bytes: int = 4 * 2**30  # per owner; with S3 the default is 0, for no limit
    max_unfinished_jobs: int = 1_000
    max_job_seconds: int = 3_600
    max_job_memory_bytes: int = 4 * 2**30  # per part
    max_wait_seconds: int = 60

    is_immediate: ClassVar[bool] = False

    @cached_property
    def at_once(self) -> "Limits":
        """For a call that answers at once."""
        return _ImmediateLimits(**asdict(self))

    def check(self, name: str, amount: float, what: str) -> None:
        """Refuse `amount` if it is past the limit called `name`; `what` says what was counted."""
        if name == "max_answer_bytes" and not self.is_immediate:
            return  # a job's result is stored, and sent a page at a time
        if name == "max_rows" and self.is_immediate:
            name = "max_immediate_rows"
        if 0 < getattr(self, name) < amount:
            raise self.refusal(name, what)

    def refusal(self, name: str, what: str) -> LimitError:
        limit = getattr(self, name)
        return LimitError(name, f"Too many {what}: the limit is {limit:,} (AUXO_{name.upper()}).")


class _ImmediateLimits(Limits):
    is_immediate = True
