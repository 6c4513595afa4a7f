"""A table of text: what every format is read into."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from auxo.shared.cohort.cells import TEXT, Cells, end_to_end
from auxo.shared.cohort.options import DecimalMark
from auxo.shared.cohort.origins import Origins
from auxo.shared.core.arrays import Ints
from auxo.shared.core.errors import InputError
from auxo.shared.core.limits import LimitError, Limits
from auxo.shared.core.notices import Notice, Reasons

UNKNOWN_PATIENT = Notice("unknown_patient", "The patient is not in the files.")
CONFLICTING_PATIENT = Notice("conflicting_patient", "Patients with this id differ in sex or birth.")
_LONGEST_HEADER = 200
RECORDS_PER_BATCH = 5_000


@dataclass(frozen=True)
class TextTable:
    columns: list[Cells]  # with distinct headers
    rows: int
    reasons: Reasons  # against rows that the file itself spoils
    notices: list[Notice] = field(default_factory=list)
    origin: Origins = field(default_factory=Origins)
    # From FHIR, for each row: the references to its `subject` and `source` where they are not the
    # plain ones, and for a derived BMI how many rows away its `height` and `weight` are.
    links: pa.Table | None = None

    @classmethod
    def of(
        cls, headers: Iterable[str], arrays: Sequence[pa.Array], mark: DecimalMark | None
    ) -> "TextTable":
        named = zip(
            distinct_names(tuple([h[:_LONGEST_HEADER] for h in headers])), arrays, strict=True
        )
        rows = len(arrays[0]) if arrays else 0
        return cls([Cells(name, array, mark) for name, array in named], rows, Reasons.none(rows))

    @property
    def name(self) -> str | None:
        return self.origin.names[0] if self.origin.names else None

    def noting(self, *notices: Notice) -> "TextTable":
        return replace(self, notices=[*self.notices, *notices])

    def on_lines(self, lines: Ints | None) -> "TextTable":
        """`lines` has each row's line in its file, from 1, if that is known."""
        lines = np.zeros(self.rows, np.int64) if lines is None else lines
        return replace(self, origin=Origins.of([None], 0, lines))

    def numbered(self, first_line: int = 1) -> "TextTable":
        """With its rows on consecutive lines."""
        return replace(self, origin=Origins((None,), np.array([[0], [first_line], [0]])))

    def in_file(self, name: str | None) -> "TextTable":
        """The name goes before that of any sheet, and before each notice about the table."""
        if name is None:
            return self
        names = tuple(f"{name}, {inner}" if inner else name for inner in self.origin.names)
        notices = [replace(each, message=f"{name}: {each.message}") for each in self.notices]
        return replace(self, origin=replace(self.origin, names=names), notices=notices)


def check_size(rows: int, columns: int, limits: Limits) -> None:
    limits.check("max_rows", rows, "rows")
    limits.check("max_columns", columns, "columns")
    check_share(rows * columns, "cells", 5, limits)  # even an empty one takes over four bytes


def check_text(size: int, limits: Limits, file_bytes: int = 0) -> None:
    """`size` is the bytes of a table that is being unpacked or joined, beside its file's."""
    check_share(size, "bytes once unpacked as a table of text", 1 / 1.75, limits)
    check_share(size + file_bytes, "bytes in the file and its table together", 1 / 2.375, limits)


def check_share(count: float, what: str, bytes_each: float, limits: Limits) -> None:
    """Refuse more of something than there is memory for, in proportion to the largest body."""
    if limits.max_body_bytes and count > (most := int(limits.max_body_bytes / bytes_each)):
        message = f"Too many {what}: the limit is {most:,}, in proportion to AUXO_MAX_BODY_BYTES."
        raise LimitError("max_body_bytes", message)


def cell_text(value: object) -> str | None:
    """A value from JSON, a workbook or Python, as it would stand in a CSV file."""
    if value is None or type(value) is str:
        return value or None
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bool | dict | list):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return str(value)


@dataclass(frozen=True)
class RecordBatches:
    """Records that are made a few thousand at a time: as objects they take ten times the memory."""

    count: int
    batch_at: Callable[[int], Sequence[Any]]  # from the place of its first record

    @classmethod
    def of(cls, records: "Sequence[Any] | RecordBatches") -> "RecordBatches":
        if isinstance(records, RecordBatches):
            return records
        return cls(len(records), lambda start: records[start : start + RECORDS_PER_BATCH])

    def __iter__(self) -> Iterator[tuple[int, Sequence[Any]]]:
        return ((at, self.batch_at(at)) for at in range(0, self.count, RECORDS_PER_BATCH))

    def map(self, change: Callable[[Any], Any]) -> "RecordBatches":
        return RecordBatches(self.count, lambda start: list(map(change, self.batch_at(start))))


def from_records(records: RecordBatches, mark: DecimalMark | None, limits: Limits) -> TextTable:
    chunks: dict[str, list[pa.Array]] = {}
    for start, batch in records:
        new = [key for key in _keys(batch, start) if key not in chunks]
        check_size(records.count, len(chunks) + len(new), limits)
        chunks |= {key: [pa.nulls(start, TEXT)] if start else [] for key in new}
        for key, column in chunks.items():
            column.append(pa.array([cell_text(record.get(key)) for record in batch], TEXT))
    arrays = list(map(end_to_end, chunks.values()))
    return TextTable.of(map(str, chunks), arrays, mark or "point")


def _keys(batch: Sequence[Any], start: int) -> Iterable[str]:
    keys: dict[str, Any] = {}
    for row, record in enumerate(batch, start + 1):
        if not isinstance(record, (dict, Mapping)):
            message = f'Row {row} is not an object, such as {{"sex": "F", "age_years": 4}}.'
            raise InputError("invalid_row", message, row=row)
        keys.update(record)
    return keys


@lru_cache(maxsize=128)
def distinct_names(headers: tuple[str, ...]) -> Iterable[str]:
    names: dict[str, None] = {}
    for place, header in enumerate(headers, 1):
        name = stem = " ".join(header.split()) or f"column {place}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem} ({copy})"
        names[name] = None
    return names
