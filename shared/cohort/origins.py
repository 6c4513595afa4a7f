"""Where each row came from, so that a message can send its reader to the line of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from auxo.shared.cohort.options import Column as Column
from auxo.shared.cohort.options import listed as listed
from auxo.shared.cohort.units import DAYS_PER_YEAR as DAYS_PER_YEAR
from auxo.shared.core.arrays import Ints


@dataclass(frozen=True)
class Origins:
    """The file and line of each row, held as runs of rows on consecutive lines of one file."""

    names: tuple[str | None, ...] = ()  # of the files, each with its sheet
    runs: Ints | None = None  # (3, runs) the first row, its line or 0 if unknown, and the file

    @classmethod
    def of(cls, names: Sequence[str | None], file: Ints | int, line: Ints) -> Self:
        """`file` is each row's place in `names`."""
        file = np.broadcast_to(file, line.shape)
        continues = (np.diff(line) == (line[:-1] > 0)) & (file[1:] == file[:-1])
        first = np.append(0, np.flatnonzero(~continues) + 1)[: len(line)]
        return cls(tuple(names), np.array([first, line[first], file[first]]))

    @classmethod
    def stack(cls, parts: Sequence["Origins"], sizes: Sequence[int]) -> Self:
        names, runs = list[str | None](), []
        for part, start in zip(parts, np.cumsum([0, *sizes]), strict=False):
            own = np.zeros((3, 1), np.int64) if part.runs is None else part.runs
            runs.append(own + np.array([[start], [0], [len(names)]]))
            names += part.names or [None]
        return cls(tuple(names), np.concatenate(runs, axis=1))

    def columns(self, rows: Ints) -> dict[str, pa.Array]:
        if self.runs is None:
            count = len(rows)
            return {"file": pa.nulls(count, pa.string()), "line": pa.nulls(count, pa.int64())}
        run = np.searchsorted(self.runs[0], rows, "right") - 1
        first, line, file = (each.take(run) for each in self.runs)
        return {
            "file": pa.array(self.names, pa.string()).take(file),
            "line": pa.array(line + rows - first, mask=line == 0),
        }

    def locate(self, row: int) -> tuple[str | None, int | None]:
        file, line = (each[0].as_py() for each in self.columns(np.array([row])).values())
        return file, line

    def where(self, row: int) -> str:
        """Such as "line 35 of clinic.csv", for a row counted from 0."""
        file, line = self.locate(row)
        if line:
            return f"line {line} of {file}" if file else f"line {line}"
        return f"row {row + 1}, from {file}" if file else f"row {row + 1}"
