"""What a caller can say about a file, to settle what the file leaves open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
DecimalMark: TypeAlias = Literal["point", "comma"]


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # a header to a role, or `ignore`
    sex_codes: Mapping[str, str] = field(default_factory=dict)  # a cell to a sex, or `unknown`
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    sheet: str | None = None
    header_row: int | None = None  # from 1
    encoding: str | None = None
    check_units: bool = True
