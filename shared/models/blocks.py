"""Sums over a cohort of any size, taken one block of whole children at a time.

A fit needs several matrices for each child. In blocks they stay in the processor's cache, and
their memory does not grow with the cohort.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, Generic, TypeVar

import numpy as np

from auxo.shared.models.visits import Visits

T = TypeVar("T", bound=tuple[Any, ...])
_MOST_KEPT_BYTES = 768 * 2**20  # leaves room for 5 million rows in a part of 4 GiB


class Blockwise(Generic[T]):
    """The arrays that `summarise` makes of each block, for a fit that passes over them repeatedly.

    They are kept as far as there is room, and the others are made again in every pass.
    """

    def __init__(self, visits: Visits, summarise: Callable[[Visits], T]) -> None:
        self._blocks, self.summarise = visits.blocks, summarise
        self._kept: list[T] = []
        self._room_bytes = _MOST_KEPT_BYTES

    def __iter__(self) -> Iterator[T]:
        yield from self._kept
        for block in self._blocks[len(self._kept) :]:
            summary = self.summarise(block)
            self._room_bytes -= sum(getattr(part, "nbytes", 0) for part in summary)
            if self._room_bytes > 0:
                self._kept.append(summary)
            yield summary


def totals(blocks: Iterable[Sequence[Any]]) -> Sequence[Any]:
    """The sum over the blocks of each one's first item, of its second, and so on."""
    return reduce(lambda left, right: [*map(np.add, left, right)], blocks)
