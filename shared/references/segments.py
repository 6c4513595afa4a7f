"""Tabulated L, M and S: the stretches of a table, and one look-up over all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self, TypeAlias

import numpy as np

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, SEXES, Sex
from auxo.shared.core.arrays import Bools, Floats, Ints
from auxo.shared.core.names import published_as
from auxo.shared.references.conventions import STANDING_FROM_YEARS
from auxo.shared.references.gestation import ROUNDING_YEARS
from auxo.shared.references.lms import LMS

Interpolation: TypeAlias = Literal["cubic", "linear"]
MIN_AGE_YEARS, MAX_AGE_YEARS = -1.0, 125.0  # that a table may hold
BEFORE_JOIN_YEARS = 1e-6  # this long before a join, the earlier segment holds
_STANDING_WITHIN_YEARS = 0.1
_LOG_STANDING = float(np.log(87.1 / 87.8))  # the WHO's median boy of two, standing and lying
_REAL_LOG_STEPS: dict[str, tuple[float, float]] = {
    "height": (_LOG_STANDING, 0),
    "bmi": (0, -2 * _LOG_STANDING),
}
_UNEVEN, _WILD_SWING = 5, 0.02  # an interval over its neighbour; a share of M or S
MAX_HEIGHT_CM = 250.0  # of a curve that runs along height instead
_STRIDE = 256.0  # between curves that are laid end to end
_GUIDED_FROM, _CELLS_PER_YEAR, _MOST_CELLS = 5_000, 512, 2**21  # a cell is under a day wide
PARAMETERS = ("L", "M", "S", "sigma", "base_L", "base_M", "base_S", "z_mean", "z_sd")
_GRID_YEARS = np.concatenate(
    [np.arange(-52, 13) * 7 / DAYS_PER_YEAR, np.arange(6, 48) / 24, np.arange(24, 1501) / 12]
)  # weekly to three months, twice a month to two years, then monthly


@published_as("Segment")
@dataclass(frozen=True)
class Segment:
    """A stretch of one table with no step in it, over at least two rising ages."""

    age_years: Floats  # (n,) corrected
    lms: Floats  # (3, 4 or 9, n) the first of PARAMETERS, which are the fields of an LMS
    interpolation: Interpolation = "cubic"

    @property
    def start(self) -> float:
        return float(self.age_years[0])

    @property
    def end(self) -> float:
        return float(self.age_years[-1])

    @property
    def starts_standing(self) -> bool:
        return abs(self.start - STANDING_FROM_YEARS) < _STANDING_WITHIN_YEARS

    def at(self, age_years: Floats, who_tails: bool = False) -> LMS:
        return LmsCurve("", SEXES[0], [self], who_tails).at(age_years)

    def between(self, start: float, end: float) -> Self:
        """Cut to these ages, which get rows of their own."""
        ages = self.age_years
        inner = ages[(ages > start + ROUNDING_YEARS) & (ages < end - ROUNDING_YEARS)]
        kept = np.concatenate([[start], inner, [end]])
        lms = np.array([np.interp(kept, ages, values) for values in self.lms])
        return replace(self, age_years=kept, lms=lms)

    def polynomials(self) -> Floats:
        """Coefficients (4, parameters, n - 1) in the time since each row.

        As in Cole's LMSgrowth: the cubic through two rows on each side, and a line at the ends.
        """
        slope = np.diff(self.lms) / np.diff(self.age_years)
        terms = np.zeros((4, *slope.shape))
        terms[0], terms[1] = self.lms[:, :-1], slope
        if self.interpolation == "cubic" and len(self.age_years) > 3:
            terms[1:, :, 1:-1] += self._bends(slope)
        return terms

    def _bends(self, slope: Floats) -> Floats:
        """What the cubic adds to each inner chord; nothing where uneven ages make it swing."""
        age, steps = self.age_years, np.diff(self.age_years)
        before, width, after = steps[:-2], steps[1:-1], steps[2:]
        second = np.diff(slope) / (age[2:] - age[:-2])  # Newton's divided differences
        third = np.diff(second) / (age[3:] - age[:-3])
        lead = second[:, :-1] + before * third  # it adds t (t - width) (lead + third t)
        swing = width**2 / 4 * np.maximum(np.abs(lead), np.abs(lead + third * width))
        wild = (swing[1:4] > _WILD_SWING * self.lms[1:4, 1:-2]).any(axis=0)
        wild &= width > _UNEVEN * np.minimum(before, after)
        return np.where(wild, 0, [-width * lead, lead - width * third, third])


@published_as("LmsCurve")
@dataclass(frozen=True)
class LmsCurve:
    """One measure and sex. Segments are in order of age; at a join the later one holds."""

    measure: str
    sex: Sex
    segments: list[Segment]
    who_tails: bool = False

    @property
    def start(self) -> float:
        return self.segments[0].start

    @property
    def end(self) -> float:
        return self.segments[-1].end

    def at(self, age_years: Floats) -> LMS:
        return Lookup.of([self])(0, SEXES.index(self.sex), age_years)

    def joins(self) -> Iterator[tuple[int, Floats]]:
        """Each segment that begins where another ends, and the step there in L, log M and log S.

        The change from lying to standing, at about two years, is real and is not counted.
        """
        for place, (earlier, later) in enumerate(pairwise(self.segments), start=1):
            if earlier.end == later.start:
                first, last = later.lms[:3, 0], earlier.lms[:3, -1]
                step = np.append(first[0] - last[0], np.log(first[1:]) - np.log(last[1:]))
                if later.starts_standing:
                    step[1] -= np.clip(step[1], *_REAL_LOG_STEPS.get(self.measure, (0, 0)))
                yield place, step

    def grid(self, low: float = -np.inf, high: float = np.inf) -> Floats:
        """Ages to draw at, from `low` to `high` if covered, with both sides of each join.

        One age inside each gap breaks the curves there.
        """
        gaps = [(a.end + b.start) / 2 for a, b in pairwise(self.segments) if a.end < b.start]
        ages = [np.array([age for age in gaps if low < age < high])]
        for segment in self.segments:
            is_last = segment is self.segments[-1]
            start = max(segment.start, low)
            end = min(segment.end - (0 if is_last else BEFORE_JOIN_YEARS), high)
            if start <= end:
                inner = (start + 1e-3 < _GRID_YEARS) & (end - 1e-3 > _GRID_YEARS)
                ages.append(np.unique([start, *_GRID_YEARS[inner], end]))
        return np.sort(np.concatenate(ages))


@dataclass(frozen=True)
class Lookup:
    """All curves end to end on one axis, so that one search serves any mix of measures and sexes.

    Each segment gives a piece per interval, then a piece of NaN that lasts until the next segment.
    """

    measures: tuple[str, ...]  # a measure is looked up by its place here; -1 is any other
    breaks: Floats  # (n_pieces - 1,) where each piece but the first begins, on that axis
    origin_years: Floats  # (n_pieces,)
    terms: Floats  # (4, parameters, n_pieces)
    who_tails: Bools | None  # (n_pieces,)

    @classmethod
    def of(cls, curves: Sequence[LmsCurve]) -> Self:
        measures = tuple(dict.fromkeys(curve.measure for curve in curves))

        def offset(curve: LmsCurve) -> float:
            return (2 * measures.index(curve.measure) + SEXES.index(curve.sex)) * _STRIDE

        parts = [(c, segment) for c in sorted(curves, key=offset) for segment in c.segments]
        sizes = [1, *(len(segment.age_years) for _, segment in parts)]
        origin = np.concatenate([[0.0], *(segment.age_years for _, segment in parts)])
        terms = np.full((4, max((len(s.lms) for _, s in parts), default=3), len(origin)), np.nan)
        breaks = origin + np.repeat([0, *(offset(curve) for curve, _ in parts)], sizes)
        breaks -= ROUNDING_YEARS
        for (_, segment), first, size in zip(parts, np.cumsum(sizes), sizes[1:], strict=False):
            terms[:, : len(segment.lms), first : first + size - 1] = segment.polynomials()
            breaks[first + size - 1] += 2 * ROUNDING_YEARS  # a segment's last age belongs to it
        breaks = np.minimum.accumulate(breaks[:0:-1])[::-1].copy()  # unless another starts there
        tails = np.repeat([False, *(curve.who_tails for curve, _ in parts)], sizes)
        return cls(measures, breaks, origin, terms, tails if tails.any() else None)

    def place(self, measure: str) -> int:
        return self.measures.index(measure) if measure in self.measures else -1

    def __call__(self, measure: Ints | int, male: Floats | float, age_years: Floats) -> LMS:
        age = np.minimum(np.maximum(age_years, MIN_AGE_YEARS - 0.5), MAX_HEIGHT_CM + 0.5)
        piece = self._pieces((2 * measure + male) * _STRIDE + age)
        since = age - self.origin_years[piece]
        constant, linear, square, cube = self.terms.take(piece, axis=-1)
        values = constant + since * (linear + since * (square + since * cube))
        sigma = values[3] if len(values) > 3 else None
        tails = None if self.who_tails is None else self.who_tails[piece]
        base = None
        if len(values) == len(PARAMETERS):
            base = LMS(values[4], values[5], values[6], sigma, tails), values[7], values[8]
        return LMS(values[0], values[1], values[2], sigma, tails, base)

    def _pieces(self, places: Floats) -> Ints:
        """How many breaks lie at or before each place. NaN lies after them all.

        Bisection is slow on many unsorted places, so those start from a guide table, which has the
        first piece of each cell of a uniform grid.
        """
        if np.size(places) < _GUIDED_FROM or not len(self.breaks):
            return self.breaks.searchsorted(places, "right")
        first_piece, ends = self._guide
        places = np.fmin(places, self.breaks[-1])
        piece: Ints = first_piece.take(self._cells(places), mode="clip").astype(np.int64)
        piece += ends[piece] <= places
        further = ends[piece] <= places
        piece[further] = self.breaks.searchsorted(places[further], "right")
        return piece

    def _cells(self, places: Floats) -> Ints:
        per_year = min(_CELLS_PER_YEAR, _MOST_CELLS / (self.breaks[-1] - self.breaks[0]))
        cells: Ints = ((places - self.breaks[0]) * per_year).astype(np.int64)
        return cells

    @cached_property
    def _guide(self) -> tuple[Ints, Floats]:
        """Each cell's first piece, and where each piece ends."""
        widths = np.diff(self._cells(self.breaks), prepend=-1)
        pieces = np.arange(len(self.breaks), dtype=np.int32)
        return np.repeat(pieces, widths), np.append(self.breaks, np.inf)
