"""The view of a table that is held with dictionaries for its repetitive columns."""

from typing import Any

import pyarrow as pa

from auxo.shared.core.dictionaries import decoded
from auxo.shared.core.results import Output
from auxo.shared.reports.rows import StoredTable
from auxo.shared.reports.views import Selection


class EncodedTable(StoredTable):
    """It gives plain columns, so that a DataFrame of it has no categories."""

    def __call__(self, output: Output[Any], selection: Selection) -> pa.Table:
        return decoded(super().__call__(output, selection))
