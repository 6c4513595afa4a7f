"""Caveats that travel in a result, and the reasons why single rows got no answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from auxo.shared.core.arrays import Bools, Ints
from auxo.shared.core.names import published_as


@published_as("Notice")
@dataclass(frozen=True)
class Notice:
    """A stable code, and a message for people."""

    code: str
    message: str


@dataclass(frozen=True)
class Reasons:
    """For each of n items, the first reason found against it, if any."""

    index: Ints  # (n,) into `known`; -1 where there is none
    known: tuple[Notice, ...] = ()

    @classmethod
    def none(cls, size: int) -> Self:
        return cls(np.full(size, -1))

    @classmethod
    def stack(cls, parts: Sequence["Reasons"]) -> Self:
        """The reasons of each part's items, end to end."""
        indexes, known = [], list[Notice]()
        for part in parts:
            indexes.append(np.where(part.ok, -1, part.index + len(known)))
            known += part.known
        return cls(np.concatenate(indexes), tuple(known))

    @property
    def ok(self) -> Bools:
        return self.index < 0

    def has(self, *codes: str) -> Bools:
        """For each item, whether its reason has one of these codes."""
        return np.array([*(known.code in codes for known in self.known), False])[self.index]

    def add(self, where: Bools, reason: Notice) -> Self:
        """Give `reason` to the items in `where` that have none yet."""
        if not where.any():
            return self
        index = np.where(where & self.ok, len(self.known), self.index)
        return type(self)(index, (*self.known, reason))

    def merge(self, other: "Reasons") -> Self:
        """Fill the items that have no reason from `other`."""
        if not other.known:
            return self
        index = np.where(self.ok & ~other.ok, other.index + len(self.known), self.index)
        return type(self)(index, self.known + other.known)

    def take(self, items: Ints | Bools | slice) -> Self:
        return type(self)(self.index[items], self.known)

    def columns(self) -> dict[str, pa.Array]:
        """The `reason` and `message` columns of a table."""
        if not self.known:
            return dict.fromkeys(("reason", "message"), pa.nulls(len(self.index), pa.string()))
        index = pa.array(self.index, mask=self.ok)
        return {
            "reason": pa.array([reason.code for reason in self.known], pa.string()).take(index),
            "message": pa.array([reason.message for reason in self.known], pa.string()).take(index),
        }
