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
    """End to end, with indexes wide enough for the values of all the tables together.

    Arrow merges a column's dictionaries to sort, page or write it, and never widens an index.
    """
    table = pa.concat_tables(tables, promote_options="permissive")
    return pa.table([_widened(column) for column in table.columns], table.column_names)


def decoded(table: pa.Table) -> pa.Table:
    kinds = [k.value_type if pa.types.is_dictionary(k) else k for k in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))


def _encoded(column: pa.ChunkedArray) -> pa.Array:
    cells = column.combine_chunks().dictionary_encode()
    return cells.cast(_narrowest(cells.dictionary))


def _widened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_dictionary(column.type) or column.num_chunks < 2:
        return column
    values = pa.chunked_array([chunk.dictionary for chunk in column.chunks]).unique()
    return column.cast(_narrowest(values))


def _narrowest(values: pa.Array) -> pa.DataType:
    """The smallest type of dictionary that can hold these distinct values."""
    return pa.dictionary(pa.from_numpy_dtype(np.min_scalar_type(-len(values) - 1)), values.type)
