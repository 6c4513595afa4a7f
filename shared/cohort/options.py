"""What a caller can say about a file, to settle what the file leaves open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from auxo.shared.core.limits import Limits

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
DecimalMark: TypeAlias = Literal["point", "comma"]
FhirStatus: TypeAlias = Literal[
    "final", "amended", "corrected", "preliminary", "registered", "unknown"
]
Encoding: TypeAlias = Literal[
    "utf-8", "utf-16-le", "utf-16-be", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255",
    "cp1256", "cp1257", "cp850", "mac-roman", "cp932", "cp949", "cp950", "gb18030",
]  # fmt: skip
LAST_HEADER_ROW = 100


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # a header to one of `ROLES`
    sex_codes: Mapping[str, str] = field(default_factory=dict)  # a cell to a sex, or `unknown`
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    sheet: str | None = None
    header_row: int | None = None  # from 1
    encoding: Encoding | None = None
    check_units: bool = True
    fhir_statuses: Sequence[FhirStatus] | None = None


DEFAULTS, LIMITS = ReadOptions(), Limits()
