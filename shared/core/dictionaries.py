"""Long tables with their repetitive columns as Arrow dictionaries, which halves their memory."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

_FEW_ROWS = 100


def encoded(table: pa.Table, data_rows: int, sparse: Iterable[str] = ()) -> pa.Table:
    """Every column of text, and the `sparse` ones of numbers, each with the narrowest index.

    A job with few `data_rows` would only lose time, so all of its tables stay plain.
    """
    if data_rows <= _FEW_ROWS:
        return table
    names = {field.name for field in table.schema if field.type == pa.string()}.union(sparse)
    columns = [_encoded(table[n]) if n in names else table[n] for n in table.column_names]
    return pa.table(columns, table.column_names)


def joined(tables: Iterable[pa.Table]) -> pa.Table:
    """End to end, though their indexes differ in width."""
    return pa.concat_tables(tables, promote_options="permissive")


def decoded(table: pa.Table) -> pa.Table:
    kinds = [k.value_type if pa.types.is_dictionary(k) else k for k in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))


def _encoded(column: pa.ChunkedArray) -> pa.Array:
    cells = column.combine_chunks().dictionary_encode()
    index = pa.from_numpy_dtype(np.min_scalar_type(-len(cells.dictionary) - 1))
    return cells.cast(pa.dictionary(index, column.type))
