"""One column of text, and its cells as labels and numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from auxo.shared.core.arrays import Floats
from auxo.shared.core.notices import Notice, Reasons


@dataclass(frozen=True)
class Cells:
    header: str
    text: pa.Array  # null where empty

    def numbers(self) -> tuple[Floats, Reasons]:
        import pandas as pd

        values = pd.to_numeric(self.text.to_pandas(), errors="coerce").to_numpy(float)
        empty = self.text.is_null().to_numpy(zero_copy_only=False)
        reasons = Reasons.none(len(values))
        reasons = reasons.add(empty, Notice("missing_value", f"`{self.header}` is empty."))
        unreadable = Notice("unreadable_number", f"`{self.header}` is not a number.")
        return values, reasons.add(~np.isfinite(values), unreadable)
