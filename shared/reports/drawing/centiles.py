"""One panel of a growth chart, drawn as the RCPCH's client specification asks.

Centiles are alternately dashed and solid, and the median is no bolder than the rest. Lines break
where the reference changes. A child's values are dots at the actual age and crosses at the
corrected age, and are never joined to each other.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from auxo.shared.cohort.cohort import DAYS_PER_YEAR, Sex
from auxo.shared.core.arrays import Floats
from auxo.shared.references.conventions import STANDING_FROM_YEARS
from auxo.shared.references.gestation import TERM_WEEKS
from auxo.shared.references.reference import Centiles
from auxo.shared.references.segments import BEFORE_JOIN_YEARS
from auxo.shared.reports.drawing import marks, style
from auxo.shared.reports.drawing.panels import draw_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WEEK_YEARS = 7 / DAYS_PER_YEAR
_OFF_THE_PAGE = 3  # times the highest median: with negative L, a high centile can soar
_BANDED_Z = (-2, 0, 2)  # more bands would run into each other
_LABEL_SIZE, _LABEL_INCHES = 6.5, 0.105
_USUAL_ENDS_YEARS = np.array([0.25, 0.5, 1, 2, 4, 8, 12, 16, 125])
_MOST_TICKS = 14


@dataclass(frozen=True)
class Points:
    """One child's values of one measure."""

    age_years: Floats
    corrected_age_years: Floats
    value: Floats


def ages_around(centiles: Centiles, points: Points | None = None) -> tuple[float, float]:
    """All the chart's ages; or with a child, a usual range that leaves room for the next visit."""
    low, high = float(centiles.age_years.min()), float(centiles.age_years.max())
    if points is None or not len(points.value):
        return low, max(high, low + 0.1)
    ages = np.append(points.age_years, points.corrected_age_years)
    end = _USUAL_ENDS_YEARS[_USUAL_ENDS_YEARS.searchsorted(min(1.1 * ages.max(), 125))]
    start = 2.0 if ages.min() > 3 else 0.0 if ages.min() >= 0 else low
    return min(max(start, low), ages.min()), max(min(end, high), ages.max(), ages.min() + 0.1)


def draw_chart(
    axes: "Axes",
    centiles: Centiles,
    measure: str,
    sex: Sex,
    points: Points | None = None,
    *,
    population: Centiles | None = None,
    ages_years: tuple[float, float] | None = None,
    along: str | None = None,
) -> None:
    """Place the axes and size the figure first. `population` is drawn faintly behind.

    x is the corrected age in years, unless `along` gives the label of another axis.
    """
    low, high = ages_years or ages_around(centiles, points)
    colour, (x, curves) = style.SEX_COLOURS[sex], _within(centiles, low, high)
    dashed = (np.arange(len(centiles.z)) - np.abs(centiles.z).argmin()) % 2 == 0
    marks.lines(axes, x, curves[~dashed], color=colour, linewidth=0.8)
    marks.lines(axes, x, curves[dashed], color=colour, linewidth=0.8, linestyle=style.DASHES)
    labels = {colour: marks.centile_ends(centiles.z, x, curves)}
    if population is not None:
        x, curves = _within(population, low, high)
        marks.lines(axes, x, curves, color=style.MUTED, linewidth=0.7, alpha=0.45, zorder=1)
        labels[style.MUTED] = marks.centile_ends(population.z, x, curves)
    if points is not None:
        _draw_points(axes, points, low, high)
    axes.margins(y=0.03)
    axes.set(xlim=(low, high), ylim=axes.get_ylim())
    _draw_bands(axes, centiles, colour)
    _write_labels(axes, labels)
    axes.set_xlabel(along or _age_axis(axes, low, high))
    lies = measure == "height" and high <= STANDING_FROM_YEARS
    axes.set_ylabel("Length (cm)" if lies else style.axis_label(measure))
    axes.locator_params(axis="y", nbins=int(3 * _height_inches(axes)), steps=[1, 2, 5, 10])
    axes.grid(points is None)  # a grid serves only for plotting by hand
    draw_axes(axes)


def _within(centiles: Centiles, low: float, high: float) -> tuple[Floats, Floats]:
    """The curves from `low` to `high` exactly, with a gap at each join."""
    ages, values = centiles.age_years, centiles.value
    ends = np.clip([low, high], ages[0], ages[-1])
    at_ends = np.array([np.interp(ends - [0, BEFORE_JOIN_YEARS], ages, row) for row in values])
    inner = (ages > ends[0]) & (ages < ends[1] - 2 * BEFORE_JOIN_YEARS)
    x = np.concatenate([ends[:1], ages[inner], ends[1:]])
    curves = np.hstack([at_ends[:, :1], values[:, inner], at_ends[:, 1:]])
    middle = np.fmax.reduce(curves[np.abs(centiles.z).argmin()], initial=0)
    curves = np.where(curves > _OFF_THE_PAGE * middle, np.nan, curves)
    joins = np.flatnonzero(np.diff(x) < 2 * BEFORE_JOIN_YEARS) + 1
    return np.insert(x, joins, np.nan), np.insert(curves, joins, np.nan, axis=1)


def _draw_points(axes: "Axes", points: Points, low: float, high: float) -> None:
    both = np.column_stack([points.age_years, points.corrected_age_years])
    shown = (both >= low) & (both <= high)
    apart = np.abs(both[:, 0] - both[:, 1]) > 0.5 / DAYS_PER_YEAR
    dots, crosses = shown[:, 0], shown[:, 1] & apart
    linked = apart & shown.any(axis=1)
    marks.lines(axes, both[linked], points.value[linked, None], color=style.INK, linewidth=0.6)
    look = {"color": style.INK, "clip_on": False, "zorder": 5, "markersize": 4.5}
    axes.plot(both[dots, 0], points.value[dots], "o", markeredgewidth=0, **look)  # type: ignore[arg-type]
    axes.plot(both[crosses, 1], points.value[crosses], "x", **look)  # type: ignore[arg-type]


def _draw_bands(axes: "Axes", centiles: Centiles, colour: str) -> None:
    if centiles.bands:
        banded = np.unique([np.abs(centiles.z - z).argmin() for z in _BANDED_Z])
        lower, upper = (limit[banded] for limit in centiles.bands)
        marks.band(axes, centiles.age_years, lower, upper, colour)


def _write_labels(axes: "Axes", columns: dict[str, list[tuple[float, float, str]]]) -> None:
    """Each colour has a column of its own, in which labels are moved apart as little as will do."""
    bottom, top = axes.get_ylim()
    gap = (top - bottom) * _LABEL_INCHES / _height_inches(axes)
    for column, (colour, ends) in enumerate(columns.items()):
        heights = spread(np.sort([height for height, _, _ in ends]), gap)
        for height, (_, x, text) in zip(heights, sorted(ends), strict=True):
            indented = "\N{NO-BREAK SPACE}" * (1 + 12 * column) + text
            axes.text(x, height, indented, size=_LABEL_SIZE, va="center", color=colour)


def spread(heights: Floats, gap: float) -> Floats:
    """The nearest heights, in least squares, that rise by at least `gap` each."""
    if (np.diff(heights) >= gap).all():
        return heights
    from scipy.optimize import isotonic_regression  # it takes longer to load than a chart to draw

    steps = gap * np.arange(len(heights))
    moved: Floats = isotonic_regression(heights - steps).x + steps
    return moved


def _age_axis(axes: "Axes", low: float, high: float) -> str:
    """Set the ticks, with weeks of gestation before term, and give the axis its label."""
    per_year, unit, steps = (
        (1 / _WEEK_YEARS, "weeks", (1, 2, 4))
        if high <= 0.3
        else (12, "months", (1, 2, 3, 6))
        if high <= 3
        else (1, "years", (0.25, 0.5, 1) if high - low <= 4 else (1, 2, 5, 10))
    )
    most = _MOST_TICKS * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi / 4.4
    step = next((step for step in steps if (high - low) * per_year / step <= most), steps[-1])
    numbers = np.arange(
        np.ceil(max(low, 0) * per_year / step - 1e-6) * step, high * per_year + 1e-6, step
    )
    places, names = list(numbers / per_year), [f"{number + 0.0:g}" for number in numbers]
    stride = max(2, 2 * int(np.ceil(0.6 * (high - low) / most / _WEEK_YEARS)))
    early = np.arange(-stride, low / _WEEK_YEARS - 1e-6, -stride)
    early = early[early * _WEEK_YEARS <= high]
    places += list(early * _WEEK_YEARS)
    names += [f"{TERM_WEEKS + weeks:.0f}w" for weeks in early]
    marks.name_ticks(axes.xaxis, places, names)
    return f"Age ({unit}{'; w is weeks of gestation' if len(early) else ''})"


def _height_inches(axes: "Axes") -> float:
    return float(axes.bbox.height / axes.figure.dpi)
