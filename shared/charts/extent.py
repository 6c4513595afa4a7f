"""The children and ages that a chart on a baseline rests on, and the caveats that follow.

No message holds a count or an exact age, so a published chart's caveats give no child away.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtri

from auxo.shared.charts.baseline_scores import BaselineScores
from auxo.shared.cohort.cohort import SEXES, Sex
from auxo.shared.core.arrays import Bools, Floats
from auxo.shared.core.notices import Notice
from auxo.shared.references.reference import Coverage
from auxo.shared.references.table import LmsReference

BAND_Z = float(ndtri(0.975))  # every band is a 95% one
MARGIN = 0.05  # that is drawn past each end, as a share of the span of the ages seen
_MIN_MARGIN_YEARS, _MAX_MARGIN_YEARS = 1 / 26, 0.5
_FAR_YEARS = 2
_INFANCY_YEARS, _PUBERTY_YEARS = 2, 10  # a registry's genes nearly all span these
_THIN_SEX = 3
_NOTABLE_SKEWNESS, _SKEWNESS_Z = 0.5, 2.58

_BEYOND = Notice(
    "beyond_ages_seen",
    "Some of these ages lie beyond those of the chart's children, so no data support the curves "
    "there.",
)
REPEATS_IGNORED = Notice(
    "repeats_ignored",
    "Children were measured more than once, but their rows were taken as independent. That can "
    "find a difference from the baseline where there is none.",
)
_FEW_CHILDREN = Notice(
    "few_children", "This chart rests on few children: read each curve and score with its limits."
)
_CHILDREN: dict[Sex, str] = {"female": "girls", "male": "boys"}
_SEX_ABSENT = {
    sex: Notice("sex_absent", f"No {word} are in this chart, so it scores none.")
    for sex, word in _CHILDREN.items()
}
_SEX_THIN = {
    sex: Notice(
        "sex_thin",
        f"Very few of this chart's children are {word}. If the sexes grow differently, it may "
        "not show that.",
    )
    for sex, word in _CHILDREN.items()
}
_SKEWED = [
    Notice(
        "skewness",
        f"These measurements trail further to {side} values than the chart can follow, so its "
        "outer centiles are less accurate than their limits suggest. The group may hold a "
        "recording error, or two forms of the disorder.",
    )
    for side in ("low", "high")
]


@dataclass(frozen=True)
class Extent:
    """`n` and `children` count girls, then boys. No number of the curves depends on the counts."""

    few_children: ClassVar[int]  # with fewer, the chart says so

    group: str | None
    measure: str
    n: list[int]
    children: list[int]
    youngest_years: float
    oldest_years: float
    widest_gap_years: list[float]  # the ages on each side of it
    skewness: float  # of the rows' z on this chart

    @property
    def reach(self) -> tuple[float, float]:
        """The ages seen, and a little more; but not before term, unless children were seen then."""
        youngest, oldest = self.youngest_years, self.oldest_years
        margin = min(max(MARGIN * (oldest - youngest), _MIN_MARGIN_YEARS), _MAX_MARGIN_YEARS)
        return max(youngest - margin, min(youngest, 0)), oldest + margin

    @property
    def unseen_gap(self) -> tuple[float, float]:
        """The ages in the widest gap that are over two years from any measurement, if any are."""
        before, after = self.widest_gap_years
        return before + _FAR_YEARS, after - _FAR_YEARS

    @property
    def sexes(self) -> list[Sex]:
        """Those that have curves."""
        return [sex for sex, n in zip(SEXES, self.n, strict=True) if n]

    @property
    def all_children(self) -> int:
        return sum(self.children)

    def only(self, sexes: Collection[Sex]) -> Self:
        """With no curves for another sex."""
        return replace(self, n=[n * (sex in sexes) for sex, n in zip(SEXES, self.n, strict=True)])

    def ages_drawn(self, baseline: LmsReference, sex: Sex) -> Floats:
        curve = baseline.curve(self.measure, sex)
        assert curve is not None  # a chart has only the sexes that its baseline has
        return curve.grid(*self.reach)

    def coverage(self, baseline: LmsReference) -> list[Coverage]:
        low, high = self.reach
        return [
            Coverage(
                self.measure, sex, max(low, curve.start), min(high, curve.end), self.group, n, count
            )
            for sex, n, count in zip(SEXES, self.n, self.children, strict=True)
            if n and (curve := baseline.curve(self.measure, sex))
        ]

    def caveats(self) -> list[Notice]:
        """What sets this chart apart from others of its kind."""
        of_sexes = (self._of_sex(sex) for sex in SEXES)
        return [*self._of_all(), *filter(None, of_sexes), *self._of_ages()]

    def caveats_of_curves(self, age_years: Floats) -> list[Notice]:
        low, high = self.reach
        return [_BEYOND] * bool(((age_years < low) | (age_years > high)).any()) + self.caveats()

    def caveats_of_scores(self, sex: Sex) -> list[Notice]:
        """Those that bear on a score of this sex. Ages with no data have a flag of their own."""
        return [*self._of_all(), *filter(None, [self._of_sex(sex)])]

    def _of_all(self) -> Iterator[Notice]:
        if (children := self.all_children) < self.few_children:
            yield _FEW_CHILDREN
        if abs(self.skewness) > max(_NOTABLE_SKEWNESS, _SKEWNESS_Z * math.sqrt(6 / children)):
            yield _SKEWED[self.skewness > 0]

    def _of_sex(self, sex: Sex) -> Notice | None:
        if not (count := self.children[SEXES.index(sex)]):
            return _SEX_ABSENT[sex]
        thin = count < _THIN_SEX and self.all_children >= self.few_children
        return _SEX_THIN[sex] if thin else None

    def _of_ages(self) -> Iterator[Notice]:
        youngest, oldest = math.floor(self.youngest_years), max(math.ceil(self.oldest_years), 1)
        missing = [f"under {youngest}"] * (self.youngest_years > _INFANCY_YEARS)
        missing += [f"over {oldest}"] * (self.oldest_years < _PUBERTY_YEARS)
        if missing:
            yield Notice(
                "ages_not_covered",
                f"None of these children was aged {' or '.join(missing)}. The chart says little "
                "about those ages, and marks scores there.",
            )
        start, end = self.unseen_gap
        if (start := math.ceil(start - _FAR_YEARS / 2)) + _FAR_YEARS < math.floor(end):
            yield Notice(
                "age_gap",
                f"No child was measured between {start} and {math.floor(end) + 1} years. "
                "The curves there are inferred from younger and older children.",
            )


def extents(scores: BaselineScores, z: Floats, counted: Bools | bool = True) -> list[list[Any]]:
    """The fields of each chart's `Extent` from `n` on, as columns.

    `z` is on the chart, and the skewness is that of the `counted` rows.
    """
    charts, ages = scores.charts, scores.age_years[scores.by_age]
    gaps = np.diff(ages, prepend=0.0) * (charts.position > 0)
    widest = charts.max(gaps)
    ends = charts.max(np.where(gaps == widest[charts.index], ages, -np.inf))
    weights = counted * np.ones(len(z))
    weights /= np.maximum(charts.sum(weights), 1)[charts.index]
    centred = z - charts.sum(weights * z)[charts.index]
    squares = weights * centred * centred
    variance = np.maximum(charts.sum(squares), 1e-6)
    columns = (
        scores.rows_by_sex, scores.children_by_sex, scores.youngest, scores.oldest,
        np.column_stack([ends - widest, ends]),
        charts.sum(squares * centred) / variance**1.5,
    )  # fmt: skip
    return [column.tolist() for column in columns]
