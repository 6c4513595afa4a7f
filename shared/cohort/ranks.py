"""Each id's rank among the distinct ids. In a large file this is the reader's slowest step."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auxo.shared.cohort.cells import FEW_CELLS, text_bytes, text_offsets
from auxo.shared.core.arrays import Ints

_SAMPLE = 5_000
_FIRST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


def ranks(ids: pa.Array) -> Ints:
    """From 0, in the order of the text's bytes. `ids` has no nulls."""
    if len(ids) <= FEW_CELLS:
        texts = ids.to_pylist()
        return np.array(list(map(sorted(set(texts)).index, texts)), np.int64)
    keys = _as_integers(ids)
    if keys is not None and np.count_nonzero(keys[1:] < keys[:-1]) < len(keys) / 100:
        return _in_order(keys, keys.argsort(kind="stable"))  # which merges ascending stretches
    if keys is not None and len(np.unique(keys[:_SAMPLE])) > 0.995 * _SAMPLE:
        return _in_order(keys, keys.argsort())  # hashing pays only where ids repeat
    encoded = (ids if keys is None else pa.array(keys)).dictionary_encode()
    from_one: Ints = pc.rank(encoded.dictionary, tiebreaker="dense").to_numpy().view(np.int64)
    codes: NDArray[np.int32] = encoded.indices.to_numpy()
    return (from_one - 1).take(codes)


def _in_order(keys: NDArray[np.uint64], order: Ints) -> Ints:
    ordered, ranked = keys.take(order), np.zeros(len(keys), np.int64)
    ranked[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1])
    return ranked


def _as_integers(ids: pa.Array) -> NDArray[np.uint64] | None:
    """Ids of up to eight bytes, as integers that sort alike."""
    offsets = text_offsets(ids)
    lengths = np.diff(offsets)
    if lengths.max() > 8:
        return None
    padded = text_bytes(ids) + bytes(8)
    windows = np.ndarray(len(padded) - 7, ">u8", padded, strides=(1,))
    keys: NDArray[np.uint64] = windows[offsets[:-1] - offsets[0]].astype(np.uint64)
    keys &= _FIRST_BYTES.take(lengths)
    return keys
