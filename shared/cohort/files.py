"""The bytes of a file as a table of text."""

import io
from dataclasses import dataclass

import pyarrow as pa

from auxo.shared.cohort.cells import Cells
from auxo.shared.cohort.options import ReadOptions
from auxo.shared.core.limits import Limits


@dataclass(frozen=True)
class TextTable:
    columns: list[Cells]  # each has `header`, `text` (null where empty or NA) and `numbers()`
    rows: int


def read_table(
    data: bytes, options: ReadOptions = ReadOptions(), limits: Limits = Limits()
) -> TextTable:
    import pandas as pd

    frame = pd.read_csv(io.BytesIO(data), dtype=str)
    columns = [Cells(name, pa.array(frame[name].astype(object), pa.string(), from_pandas=True)) for name in frame]
    return TextTable(columns, len(frame))
