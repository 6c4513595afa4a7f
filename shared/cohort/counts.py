"""What a cohort holds, so that its owner can tell at a glance whether it was read as meant."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auxo.shared.cohort.cohort import Cohort
from auxo.shared.cohort.measures import Measure
from auxo.shared.core.names import published_as


@published_as("Unusable")
@dataclass(frozen=True)
class Unusable:
    """The measurements with one reason. `row`, `file` and `line` are those of the first."""

    reason: str
    message: str
    count: int
    row: int
    file: str | None
    line: int | None


@dataclass(frozen=True)
class CohortCounts:
    rows: int
    children: int
    boys: int
    girls: int
    usable: dict[str, int]  # by measure, with derived BMIs
    unusable: list[Unusable]  # commonest first

    @classmethod
    def of(cls, cohort: Cohort) -> "CohortCounts":
        found = cohort.measurements
        children = int(cohort.child.max(initial=0)) + 1
        place = ((cohort.male != 0).view(np.int8) + np.isnan(cohort.male)) * np.int64(children)
        place += cohort.child
        seen = np.zeros(3 * children, bool)
        seen[place] = True
        girls, boys, unknown = seen.reshape(3, children)
        usable = {}
        for at, name in enumerate(cohort.measure_names):
            if (own := found.measure == at).any():
                own &= found.reasons.ok if found.reasons.known else True
                usable[name] = int(np.count_nonzero(own))
        return cls(
            len(cohort),
            int(np.count_nonzero(girls | boys | unknown)),
            int(np.count_nonzero(boys & ~girls)),
            int(np.count_nonzero(girls & ~boys)),
            usable,
            sorted(_unusable(cohort), key=lambda each: -each.count) if found.reasons.known else [],
        )

    def sentences(self) -> Iterator[str]:
        sexes = f"{_some(self.boys, 'boy')} and {_some(self.girls, 'girl')}"
        others = self.children - self.boys - self.girls
        yield f"Read {_some(self.rows, 'row')} of {sexes}" + (
            f", and {others:,} of unknown sex." if others else "."
        )
        usable = (f"{Measure.named(name).wording} {count:,}" for name, count in self.usable.items())
        yield f"Usable measurements: {', '.join(usable) or 'none'}."
        for each in self.unusable:
            place = f"line {each.line}" if each.line else f"row {each.row}"
            place += f" of {each.file}" if each.file else ""
            yield f"Not usable: {each.count:,} ({each.reason}), first at {place}. {each.message}"


def _unusable(cohort: Cohort) -> Iterator[Unusable]:
    reasons = cohort.measurements.reasons
    bad = np.flatnonzero(~reasons.ok)
    index = reasons.index[bad]
    for code in dict.fromkeys(reason.code for reason in reasons.known):
        own = np.array([reason.code == code for reason in reasons.known])[index]
        if own.any():
            row, first = int(cohort.measurements.row[bad[own.argmax()]]), index[own.argmax()]
            message, count = reasons.known[first].message, int(own.sum())
            yield Unusable(code, message, count, row + 1, *cohort.origin.locate(row))


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
