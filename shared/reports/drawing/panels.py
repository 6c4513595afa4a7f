"""The layout of every figure: panels in rows, above one legend and a note.

Margins are fixed, in inches. Measuring the text to fit them would take most of the time to draw.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from auxo.shared.core.arrays import Floats
from auxo.shared.reports.drawing import style

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_WIDTH, _WIDTH_OF_ONE = 9.6, 7.2
_LEFT, _RIGHT, _TOP, _BOTTOM, _LINE = 0.72, 0.36, 0.32, 0.56, 0.2
_LETTER, _KEY = 0.074, 0.65  # the width of a letter, and of a legend's symbol with its gaps
_MAX_KEYS, _STEPS = 21, [1, 2, 5, 10]
_GAP, _DIGIT, _TICK_LINE = 0.05, 0.068, 0.14  # of tick labels, in inches
_CROWDED = 8  # with this many long tick labels, the type is smaller


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    draw: Callable[["Axes"], None]
    span: int = 1  # columns


@dataclass(frozen=True)
class Grid:
    """A Drawing. The legend has each label that the panels give to what they draw, once."""

    panels: Sequence[Panel]
    across: int = 2
    row_inches: float = 3.1
    same_y: bool = False  # among panels with the same y label
    heading: str = ""
    note: str = ""

    def __call__(self, figure: "Figure") -> None:
        across = min(self.across, sum(panel.span for panel in self.panels))
        width = _WIDTH if across > 1 else _WIDTH_OF_ONE
        cell, cells = width / across, list(self._cells(across))
        drawn = [_draw(figure, panel, panel.span * cell) for panel in self.panels]
        if self.same_y:
            _share_limits(drawn)
        top = _draw_foot(figure, width, self.note) + self.row_inches * (cells[-1][0] + 1)
        height = top + _LINE * bool(self.heading)
        figure.set_size_inches(width, height)
        figure.text(_LEFT / width, top / height, self.heading, weight="bold", size=10)
        for axes, panel, (row, column) in zip(drawn, self.panels, cells, strict=True):
            left, bottom = column * cell + _LEFT, top - (row + 1) * self.row_inches + _BOTTOM
            wide, tall = panel.span * cell - _LEFT - _RIGHT, self.row_inches - _BOTTOM - _TOP
            axes.set_position((left / width, bottom / height, wide / width, tall / height))
            if axes.axison:
                draw_axes(axes)

    @property
    def description(self) -> str:
        """What the figure shows, for readers who cannot see it."""
        plots = (f"{p.title} ({p.y_label} against {p.x_label})" for p in self.panels[:6])
        return "; ".join(filter(None, [self.heading, *plots]))

    def _cells(self, across: int) -> Iterator[tuple[int, int]]:
        """Each panel's row and column."""
        row = column = 0
        for panel in self.panels:
            if column + panel.span > across:
                row, column = row + 1, 0
            yield row, column
            column += panel.span


def first_of(shown: int, total: int, things: str) -> str:
    """The note of a figure that has no room for everything."""
    return f"The first {shown} of {total:,} {things}." if shown < total else ""


def _draw(figure: "Figure", panel: Panel, width: float) -> "Axes":
    axes = figure.add_axes((0, 0, 1, 1))
    axes.locator_params("x", nbins=int(2.2 * width), steps=_STEPS)
    axes.locator_params("y", nbins=9, steps=_STEPS)
    axes.set_title(style.plain(panel.title, int((width - _LEFT) / _LETTER)))
    axes.set_xlabel(panel.x_label)
    axes.set_ylabel(panel.y_label)
    panel.draw(axes)
    return axes


def _share_limits(drawn: Sequence["Axes"]) -> None:
    for axes in drawn:
        limits = [other.get_ylim() for other in drawn if other.get_ylabel() == axes.get_ylabel()]
        axes.set_ylim(min(low for low, _ in limits), max(high for _, high in limits))


def _draw_foot(figure: "Figure", width: float, note: str) -> float:
    """The legend above the note. Gives their height."""
    keys: dict[str, Artist] = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            keys.setdefault(label, handle)
    labels, inches = list(keys)[:_MAX_KEYS], figure.dpi_scale_trans
    height = 0.06 + _LINE * bool(note)
    figure.text(width / 2, 0.1, note, ha="center", size=8, color=style.MUTED, transform=inches)
    if not labels:
        return height
    widths = [_KEY + _LETTER * len(label) for label in labels]
    columns = len(labels) if sum(widths) < width else max(1, int(width / max(widths)))
    legend = figure.legend(
        [keys[label] for label in labels], labels, ncols=columns, loc="lower center",
        bbox_to_anchor=(width / 2, height), bbox_transform=inches, borderaxespad=0,
    )  # fmt: skip
    for key in legend.get_lines():  # a crowd's dots are too faint alone
        key.set(alpha=1, markersize=max(key.get_markersize(), 4))
    return height + 0.1 + _LINE * -(-len(labels) // columns)


def draw_axes(axes: "Axes") -> None:
    """Draw the grid lines, tick labels and axis labels. Call it last, as it fixes the limits.

    matplotlib chooses and words the ticks. Its own ticks are five artists each, and would take
    much of the time to draw a report.
    """
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    (x, x_names), (y, y_names) = _ticks(axes.xaxis), _ticks(axes.yaxis)
    shown = [axis.get_tick_params()["gridOn"] for axis in (axes.xaxis, axes.yaxis)]
    _grid_lines(axes, x if shown[0] else x[:0], y if shown[1] else y[:0])
    deep = max((name.count("\n") + 1 for name in x_names), default=0)
    wide = max((len(line) for name in y_names for line in name.split("\n")), default=0)
    size = 6.5 if len(x) >= _CROWDED and max(map(len, x_names)) > 5 else 8
    _write(axes, axes.get_xaxis_transform(), x, 0 * x, x_names, (0, -_GAP), size=size)
    _write(axes, axes.get_yaxis_transform(), 0 * y, y, y_names, (-_GAP, 0), size=8)
    below, beside = (0, -2 * _GAP - _TICK_LINE * deep), (-2 * _GAP - _DIGIT * min(wide, 7), 0)
    _write(axes, axes.transAxes, [0.5], [0], [axes.get_xlabel()], below)
    _write(axes, axes.transAxes, [0], [0.5], [axes.get_ylabel()], beside, rotation=90)
    axes.xaxis.set_visible(False)
    axes.yaxis.set_visible(False)


def _ticks(axis: "Axis") -> tuple[Floats, list[str]]:
    """The places and labels of the ticks in view."""
    places = np.asarray(axis.get_majorticklocs(), float)
    names = axis.get_major_formatter().format_ticks(places.tolist())
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    inside = np.flatnonzero((places >= low - slack) & (places <= high + slack))
    return places[inside], [names[place] for place in inside]


def _grid_lines(axes: "Axes", x: Floats, y: Floats) -> None:
    """Lines across the whole panel, behind everything."""
    upright, level = ([*ends, np.nan] for ends in (axes.get_ylim(), axes.get_xlim()))
    xs = np.append(np.repeat(x, 3), np.tile(level, len(y)))
    ys = np.append(np.tile(upright, len(x)), np.repeat(y, 3))
    axes.plot(xs, ys, color=style.GRID, linewidth=0.6, zorder=0.5)


def _write(
    axes: "Axes", frame: Any, x: Any, y: Any, names: list[str], by: tuple[float, float], **look: Any
) -> None:
    """Write each name below its place or to its left, moved `by` so many inches."""
    from matplotlib.transforms import ScaledTranslation

    moved = frame + ScaledTranslation(*by, axes.figure.dpi_scale_trans)
    look |= {"ha": "right", "va": "center"} if by[0] else {"ha": "center", "va": "top"}
    for across, up, name in zip(x, y, names, strict=True):
        axes.text(across, up, name, transform=moved, **look)
