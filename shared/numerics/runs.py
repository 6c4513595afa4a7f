"""Rows sorted into runs (a child's visits, a gene's rows), and sums and batches over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from auxo.shared.core.arrays import Bools, Floats, Ints

S = TypeVar("S", bound=np.generic)


@dataclass(frozen=True)
class Runs:
    starts: Ints  # (n_runs,) the first row of each
    sizes: Ints  # (n_runs,)

    @classmethod
    def of(cls, keys: Ints) -> Self:
        """The runs of equal neighbours in `keys`."""
        is_edge = np.ones(len(keys) + 1, bool)
        is_edge[1:-1] = keys[1:] != keys[:-1]
        edges = np.flatnonzero(is_edge)
        return cls(edges[:-1], edges[1:] - edges[:-1])

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def index(self) -> Ints:
        """Each row's run."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def position(self) -> Ints:
        """Each row's place in its run, from 0."""
        return np.arange(len(self.index)) - self.starts[self.index]

    def split(self, apart: Bools) -> "Runs":
        """Each run cut before the rows in `apart`."""
        return Runs.of(np.cumsum(apart | (self.position == 0)))

    def sum(self, values: Floats, axis: int = 0) -> Floats:
        return np.add.reduceat(values, self.starts, axis=axis)

    def max(self, values: NDArray[S]) -> NDArray[S]:
        """Of booleans, whether any is true."""
        return np.maximum.reduceat(values, self.starts)

    def min(self, values: NDArray[S]) -> NDArray[S]:
        return np.minimum.reduceat(values, self.starts)

    def by_size(self, max_cells: int = 2**21) -> Iterator[tuple[Ints, Ints]]:
        """Batches of runs of one size m: the runs (b,) and their rows (b, m), b m² <= max_cells."""
        for size in np.unique(self.sizes):
            runs = np.flatnonzero(self.sizes == size)
            step = max(1, max_cells // int(size) ** 2)
            for start in range(0, len(runs), step):
                batch = runs[start : start + step]
                yield batch, self.starts[batch, None] + np.arange(size)
