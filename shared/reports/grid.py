"""The layout of every figure: panels in rows, above one legend and a note.

Margins are fixed, in inches. Measuring the text to fit them would take most of the time to draw.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from auxo.shared.reports import style

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH, _WIDTH_OF_ONE = 9.6, 7.2
_LEFT, _RIGHT, _TOP, _BOTTOM, _LINE = 0.74, 0.4, 0.34, 0.56, 0.2
_LETTER, _KEY = 0.074, 0.65  # the width of a letter, and of a legend's symbol with its gaps
_MAX_KEYS = 21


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
    same_y: bool = False
    note: str = ""

    def __call__(self, figure: "Figure") -> None:
        across = min(self.across, sum(panel.span for panel in self.panels))
        width = _WIDTH if across > 1 else _WIDTH_OF_ONE
        cells = list(self._cells(across))
        drawn = [_draw(figure, panel, panel.span * width / across) for panel in self.panels]
        if self.same_y:
            lows, highs = zip(*(axes.get_ylim() for axes in drawn), strict=True)
            for axes in drawn:
                axes.set_ylim(min(lows), max(highs))
        height = _draw_foot(figure, width, self.note) + self.row_inches * (cells[-1][0] + 1)
        figure.set_size_inches(width, height)
        for axes, panel, (row, column) in zip(drawn, self.panels, cells, strict=True):
            left, bottom = column * width / across, height - (row + 1) * self.row_inches
            _place(axes, left, bottom, panel.span * width / across, self.row_inches)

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
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    axes.set_title(style.plain(panel.title, int((width - _LEFT) / _LETTER)))
    axes.set_xlabel(panel.x_label)
    axes.set_ylabel(panel.y_label)
    panel.draw(axes)
    return axes


def _place(axes: "Axes", left: float, bottom: float, width: float, height: float) -> None:
    from matplotlib.transforms import Bbox

    inches = axes.figure.dpi_scale_trans
    box = Bbox.from_extents(
        left + _LEFT, bottom + _BOTTOM, left + width - _RIGHT, bottom + height - _TOP
    )
    axes.set_position(box.transformed(inches - axes.figure.transSubfigure))
    axes.xaxis.set_label_coords(box.intervalx.mean(), bottom + 0.2, inches)
    axes.yaxis.set_label_coords(left + 0.26, box.intervaly.mean(), inches)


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
    figure.legend(
        [keys[label] for label in labels], labels, ncols=columns, loc="lower center",
        bbox_to_anchor=(width / 2, height), bbox_transform=inches, borderaxespad=0,
    )  # fmt: skip
    return height + 0.1 + _LINE * -(-len(labels) // columns)
