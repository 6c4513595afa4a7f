"""Questions about the columns that were only kept, where one may hold sizes after all."""

from collections.abc import Collection, Mapping

import numpy as np

from auxo.shared.cohort.cells import Cells, is_number
from auxo.shared.cohort.columns.headers import KEEP, is_length, measure_named, resembled_measure
from auxo.shared.cohort.columns.quantities import MappedTable, QuantityColumn, missing_unit
from auxo.shared.cohort.measures import MEASURES
from auxo.shared.cohort.options import Question
from auxo.shared.core.notices import Notice


def check_unread(
    table: MappedTable, kept: Collection[Cells], measures: Mapping[str, QuantityColumn]
) -> None:
    """Ask about each column of numbers whose header looks like a measure that the table lacks."""
    if not measures and "value" not in table.parts:
        _ask_for_values(table, kept)
    for cells in (cells for cells in kept if cells.role is None):
        if not (found := resembled_measure(cells.header)):
            continue
        name, is_likely = found
        if name in measures:  # it may still hold lengths beside heights, or another file's sizes
            if not is_likely:
                continue
            others = [measures[name]] if is_length(cells.header) else measures.values()
            cells = cells.take(np.all([np.isnan(each.values) for each in others], axis=0))
        elif name in table.parts or (name == "bmi" and {"height", "weight"} <= table.parts.keys()):
            continue
        texts = [text for text in cells.distinct()[0][:100] if text]
        if sum(map(is_number, texts)) <= len(texts) / 2:
            continue
        cause = f"`{cells.header}` may be the {MEASURES[name].wording}, and was not read."
        if is_likely:
            table.faults.append(missing_unit(cells, name, name, cause))
        else:
            message = f"{cause} If it is, map it in `columns`."
            table.notices.append(Notice("column_not_understood", message))


def _ask_for_values(table: MappedTable, kept: Collection[Cells]) -> None:
    """A column that names measures shows a long table, whose values have some other header."""
    for cells in (cells for cells in kept if cells.role != KEEP):
        names = cells.raw[:100].unique().drop_null().to_pylist()
        if sum(measure_named(name) is not None for name in names) > len(names) / 2:
            message = f"`{cells.header}` names measures. Map their column to `value` in `columns`."
            others = [each.header for each in kept if each is not cells]
            prompt = "Which column holds the values?"
            if others:
                question = Question("columns", None, prompt, others, "value")
                table.ask("missing_column", message, question, column="value")
            return
