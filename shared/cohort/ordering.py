"""Sorting millions of items by several keys, or by their text.

Each key is read only for the items that the earlier keys left tied. It is sorted by a radix sort,
from the most significant bits down, in which a digit shares one integer with the item's place:
NumPy sorts integers several times as fast as it finds the order that would sort them.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auxo.shared.cohort.cells import FEW_CELLS, text_buffer, text_offsets
from auxo.shared.core.arrays import Bools, Ints

Items: TypeAlias = Ints | slice
Key: TypeAlias = Callable[[Items], NDArray[Any]]  # these items' floats, or integers from 0

_FEW_ITEMS = 1_000
_LONGEST_TEXT = 64  # bytes, beyond which hashing is quicker than a key for every eight
_FIRST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


def lexical_order(count: int, keys: Iterable[Key]) -> tuple[Ints, Bools]:
    """The stable order of the items by the first key, then by the second, and so on.

    With it comes, for each place in that order, whether its item differs from the one before.
    """
    order = np.arange(count)
    is_new = order == 0
    tied: Items = slice(None)
    for number, key in enumerate(keys):
        if number:
            if np.count_nonzero(is_new) == count:
                break
            is_alone = is_new & np.append(is_new[1:], True)
            tied = np.flatnonzero(~is_alone) if is_alone.any() else slice(None)
        items = order[tied]
        is_new[tied] = _sort_runs(items, _unsigned(key(items if number else tied)), is_new[tied])
        order[tied] = items
    return order, is_new


def ranks(count: int, keys: Iterable[Key]) -> Ints:
    """Each item's rank among the distinct ones, from 0."""
    order, is_new = lexical_order(count, keys)
    is_new[:1] = False
    ranked = np.empty(count, np.int64)
    ranked[order] = is_new.cumsum()
    return ranked


def text_ranks(texts: pa.Array) -> Ints:
    """Each text's rank among the distinct ones, from 0, in the order of their bytes."""
    if len(texts) <= FEW_CELLS:
        few = texts.to_pylist()
        return np.array(list(map(sorted(set(few)).index, few)), np.int64)
    offsets = text_offsets(texts)
    starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets)
    shortest, longest = int(lengths.min()), int(lengths.max())
    if longest > _LONGEST_TEXT:
        encoded = texts.dictionary_encode()
        from_one: Ints = pc.rank(encoded.dictionary, tiebreaker="dense").to_numpy().view(np.int64)
        return (from_one - 1).take(np.asarray(encoded.indices, np.int64))
    shared = _shared_bytes(texts) if longest > 8 else 0
    padded = b"".join([text_buffer(texts), bytes(_LONGEST_TEXT + 8)])
    windows = np.ndarray(len(padded) - 7, ">u8", padded, strides=(1,))

    def eight_bytes(first: int, items: Items) -> NDArray[np.uint64]:
        cells = slice(0, len(texts) * longest, longest) if shortest == longest else starts
        key: NDArray[np.uint64] = windows[first:][cells].astype(np.uint64)
        if shortest < first + 8:
            key &= _FIRST_BYTES.take(lengths - first, mode="clip")
        return key[items]

    return ranks(len(texts), (partial(eight_bytes, at) for at in range(shared, longest, 8)))


def _shared_bytes(texts: pa.Array) -> int:
    """How many bytes all the texts start with."""
    first, last = (text.encode() for text in pc.min_max(texts).as_py().values())
    return next((at for at, byte in enumerate(first) if byte != last[at]), len(first))


def _unsigned(values: NDArray[Any]) -> NDArray[np.uint64]:
    """Integers that sort as the values do, with NaN last."""
    if values.dtype.kind != "f":
        return values.view(np.uint64) if values.itemsize == 8 else values.astype(np.uint64)
    bits = np.where(np.isnan(values), np.nan, values + np.float64(0)).view(np.int64)
    return (bits ^ ((bits >> 63) | -(2**63))).view(np.uint64)


def _sort_runs(items: Ints, values: NDArray[np.uint64], is_new: Bools) -> Bools:
    """Sort each run of items by its values, in place. New runs start wherever the value changes."""
    unread_bits = 64
    while falls := np.count_nonzero((values[1:] < values[:-1]) > is_new[1:]):
        if len(items) < _FEW_ITEMS:
            moved = np.lexsort((values, is_new.cumsum()))
        elif falls < len(items) / 100 and not is_new[1:].any():
            moved = values.argsort(kind="stable")  # which is quick on a few sorted stretches
        else:
            unread_bits = min(unread_bits, int(values.max() ^ values.min()).bit_length())
            moved, is_new, unread_bits = _by_next_digit(values, is_new, unread_bits)
        items[:] = items.take(moved)
        values = values.take(moved)
        del moved
    is_new[1:] |= values[1:] != values[:-1]
    return is_new


def _by_next_digit(
    values: NDArray[np.uint64], is_new: Bools, unread_bits: int
) -> tuple[Ints, Bools, int]:
    """The order by run and by as many more bits as fit, the new runs, and the bits still unread."""
    place_bits, run_bits = len(values).bit_length(), int(np.count_nonzero(is_new[1:])).bit_length()
    digit_bits = min(unread_bits, 64 - place_bits - run_bits)
    packed = values >> np.uint64(unread_bits - digit_bits)
    packed &= np.uint64(2**digit_bits - 1)
    if run_bits:
        packed[1:] |= is_new[1:].cumsum(dtype=np.uint64) << np.uint64(digit_bits)
    packed <<= np.uint64(place_bits)
    packed |= np.arange(len(values), dtype=np.uint64)
    packed.sort()
    is_new = np.append(True, (packed[1:] ^ packed[:-1]) >= 2**place_bits)
    packed &= np.uint64(2**place_bits - 1)
    return packed.view(np.int64), is_new, unread_bits - digit_bits
