"""What a clinician should know before relying on an LMSz chart."""

from collections.abc import Iterator

from auxo.shared.charts.fitted import LmszCurves
from auxo.shared.charts.residuals import AGE_BANDS
from auxo.shared.core.notices import Notice

_FEW_CHILDREN, _THIN_SEX = 100, 10
_INFANCY_YEARS, _NEAR_ADULT_YEARS = 1, 16
_NOTABLE_SKEWNESS, _SKEWNESS_Z = 0.5, 2.58
_NOTABLE_DRIFT, _DRIFT_Z = 0.4, 3.3

REPEATS_IGNORED = Notice(
    "repeats_ignored",
    "Children were measured more than once, but their rows were taken as independent. That can "
    "find a difference from the baseline where there is none: use `repeated_measures: adjust`.",
)


def caveats(chart: LmszCurves) -> list[Notice]:
    return [*_of_numbers(chart), *_of_ages(chart), *_of_shape(chart), *_of_trend(chart)]


def _of_numbers(chart: LmszCurves) -> Iterator[Notice]:
    if (children := sum(chart.children)) < _FEW_CHILDREN:
        yield Notice(
            "few_children",
            f"This chart rests on {children} children. With so few, chance can create or hide a "
            "difference from the baseline: read each curve with its band.",
        )
    for sex, count in zip(("girls", "boys"), chart.children, strict=True):
        if not count:
            yield Notice("sex_absent", f"No {sex} are in this chart, so it scores none.")
        elif count < _THIN_SEX:
            yield Notice(
                "sex_thin",
                f"Of these children, {sex} number only {count}. If the sexes grow differently, "
                "the chart and its bands may not show it.",
            )


def _of_ages(chart: LmszCurves) -> Iterator[Notice]:
    youngest, oldest, gap = chart.youngest_years, chart.oldest_years, chart.widest_gap_years
    if youngest > _INFANCY_YEARS or oldest < _NEAR_ADULT_YEARS:
        yield Notice(
            "ages_not_covered",
            f"The children were {max(youngest, 0):.1f} to {max(oldest, 0):.1f} years old. "
            "The chart says little about other ages, and marks scores there.",
        )
    if chart.void[0] < chart.void[1]:
        yield Notice(
            "age_gap",
            f"No child was measured between {max(gap[0], 0):.1f} and {gap[1]:.1f} years. "
            "The curves there are inferred from younger and older children.",
        )


def _of_shape(chart: LmszCurves) -> Iterator[Notice]:
    skewness = chart.skewness
    if abs(skewness) > max(_NOTABLE_SKEWNESS, _SKEWNESS_Z * (6 / sum(chart.children)) ** 0.5):
        side = "high" if skewness > 0 else "low"
        yield Notice(
            "skewness",
            f"These measurements trail further to {side} values than the baseline's do (skewness "
            f"{skewness:.1f}), so the outer centiles are less accurate than their bands suggest.",
        )


def _of_trend(chart: LmszCurves) -> Iterator[Notice]:
    in_band = min(sum(chart.children), sum(chart.n) / AGE_BANDS)
    if chart.drift > max(_NOTABLE_DRIFT, _DRIFT_Z / in_band**0.5):
        yield Notice(
            "curved_trend",
            f"At some ages these children lie {chart.drift:.1f} SD from this chart's median, on "
            "average. A chart fitted with `splines` may follow them better.",
        )
