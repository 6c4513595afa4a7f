"""Rows of CSV or JSON, put together column by column, so that no cell becomes a Python object."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Piece: TypeAlias = pa.Array | str  # a text for each row, or one for all of them


def joined(pieces: Iterable[Piece], rows: int) -> pa.Array:
    """Each row's pieces end to end, without the null ones. The array's bytes are its own."""
    merged: list[Piece] = []
    for piece in pieces:  # Arrow's time is by the piece, however short
        if isinstance(piece, str) and merged and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    if len(merged) == 1 and isinstance(merged[0], str):
        merged = [pa.repeat(merged[0], rows)]
    return pc.binary_join_element_wise(*merged, "", null_handling="replace")


def listed_numbers(numbers: NDArray[Any]) -> pa.Array:
    """Each number as JSON has it, with a comma after it. orjson is the quickest at this."""
    text = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(",")) + 1
    offsets = np.append(0, ends).astype(np.int32)
    return pa.StringArray.from_buffers(len(numbers), pa.py_buffer(offsets), pa.py_buffer(text))


def offsets_and_bytes(texts: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each text starts and the last one ends, and the bytes of them all."""
    _, offsets, data = texts.buffers()
    own = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return own - own[0], np.frombuffer(data or b"", np.uint8)[own[0] : own[-1]]
