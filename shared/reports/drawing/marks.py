"""What panels are drawn with: dots, bands, ranges and centiles."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from auxo.shared.core.arrays import Floats, Ints
from auxo.shared.reports.drawing import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

MAX_DOTS = 5_000
_MAX_VECTOR_DOTS = 600  # more are one image, which keeps the file small


def sample(size: int, most: int) -> slice | Ints:
    """An index of all rows, or of `most` of them at random."""
    return slice(None) if size <= most else np.random.default_rng(0).choice(size, most, False)


def dots(axes: "Axes", x: Floats, y: Floats, colour: str, label: str = "") -> None:
    """The more, the smaller and fainter. The label says so if they are only a sample."""
    shown = sample(len(x), MAX_DOTS)
    if len(x) > MAX_DOTS:
        label = f"{label} (a random {MAX_DOTS:,})"
    size, alpha = (np.interp(len(x), [10, 100, 1000], at) for at in ([5, 3.4, 2], [0.8, 0.55, 0.4]))
    axes.plot(
        x[shown], y[shown], "o", color=colour, markersize=size, alpha=alpha, markeredgewidth=0,
        label=label, rasterized=len(x) > _MAX_VECTOR_DOTS,
    )  # fmt: skip


def band(
    axes: "Axes", x: Floats, lower: Floats, upper: Floats, colour: str, label: str = ""
) -> None:
    """Or several, if the limits have shape (n_bands, n_x)."""
    x, lower, upper = (_joined(one) for one in np.broadcast_arrays(x, lower, upper))
    axes.fill_between(x, lower, upper, color=colour, alpha=0.13, linewidth=0, label=label)


def ranges(
    axes: "Axes", x: Floats, middle: Floats, ends: Sequence[Floats], colour: str, **look: Any
) -> None:
    """Diamonds, each with a vertical bar from `ends[0]` to `ends[1]`."""
    lines(axes, x[:, None], np.column_stack(ends), color=colour, solid_capstyle="butt")
    axes.plot(x, middle, "D", color=colour, markersize=4, **look)


def lines(axes: "Axes", x: Floats, curves: Floats, **look: Any) -> None:
    """The rows of `curves`, shape (n_curves, n_x), as one broken line: that is quicker to draw."""
    axes.plot(*map(_joined, np.broadcast_arrays(x, curves)), **look)


def name_centiles(axes: "Axes", z: Floats, x: Floats, curves: Floats, colour: str) -> None:
    """At the right-hand end of each."""
    for height, place, name in centile_ends(z, x, curves):
        axes.text(place, height, f"\N{NO-BREAK SPACE}{name}", size=6.5, va="center", color=colour)


def centile_ends(z: Floats, x: Floats, curves: Floats) -> list[tuple[float, float, str]]:
    """The height, place and name of each curve's right-hand end."""
    return [
        (curve[end], x[end], style.centile_name(centile))
        for centile, curve in zip(100 * ndtr(z), curves, strict=True)
        for end in np.flatnonzero(np.isfinite(curve))[-1:]
    ]


def level(axes: "Axes", height: float = 0) -> None:
    axes.axhline(height, color=style.MUTED, linewidth=0.8)


def name_ticks(axis: "Axis", places: ArrayLike, names: Sequence[str]) -> None:
    """In place of numbers and grid lines."""
    from matplotlib.ticker import FixedFormatter, FixedLocator

    axis.set_major_locator(FixedLocator(np.asarray(places).tolist()))
    axis.set_major_formatter(FixedFormatter(names))
    axis.grid(False)


def message(axes: "Axes", text: str) -> None:
    """In place of a plot."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, text, ha="center", color=style.MUTED, transform=axes.transAxes)


def _joined(rows: Floats) -> Floats:
    """End to end, with a gap after each."""
    rows = np.atleast_2d(rows)
    return np.column_stack([rows, np.full(len(rows), np.nan)]).ravel()
