"""A fault in a whole column or file."""

from dataclasses import dataclass, field

from auxo.shared.cohort.cohort import Column
from auxo.shared.core.errors import InputError


@dataclass(eq=False)
class ReadError(InputError):
    """`columns` has the headers that were seen, so that a caller can correct their mapping."""

    columns: list[Column] = field(default_factory=list, kw_only=True)
