"""matplotlib's figure, axes and text, without the work that Auxo's figures do not need.

`panels.draw_axes` writes the tick labels, so these axes make no ticks, and the reader of an SVG
aligns its text, so none is measured. Only `figures.render` and what it calls may import this
module, as it loads matplotlib.
"""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text

# How far the baseline lies below the anchor, in font sizes, as matplotlib places DejaVu Sans.
_BASELINE_DROP = {"baseline": 0.0, "center": 0.26, "top": 0.76}


class Label(Text):
    def set_clip_path(self, *_: Any, **__: Any) -> None:
        """A label is never cut off at the edge of its panel."""

    def draw(self, renderer: RendererBase) -> None:
        text, drop = self.get_text(), _BASELINE_DROP.get(self.get_verticalalignment())
        is_svg = hasattr(renderer, "writer")
        if not (is_svg and text) or drop is None or "\n" in text or self.get_rotation():
            super().draw(renderer)
            return
        x, y = self.get_transform().transform(self.get_position())
        below_top = renderer.get_canvas_width_height()[1] - y + drop * float(self.get_fontsize())
        pen = renderer.new_gc()
        pen.set_foreground(self.get_color())
        renderer.draw_text(pen, x, below_top, text, self.get_fontproperties(), 0, mtext=self)


class _XAxis(XAxis):
    majorTicks = minorTicks = ()  # type: ignore[assignment]


class _YAxis(YAxis):
    majorTicks = minorTicks = ()  # type: ignore[assignment]


class TicklessAxes(Axes):
    """Choose the ticks with a locator or `marks.name_ticks`, and not with `set_xticks`."""

    def __init__(self, *place: Any, **look: Any) -> None:
        super().__init__(*place, **look)
        for side in ("left", "bottom"):  # matplotlib would place them as it made the first tick
            self.spines[side].set_position(("outward", 0))

    def _init_axis(self) -> None:  # matplotlib's hook for projections
        self.xaxis, self.yaxis = _XAxis(self, clear=False), _YAxis(self, clear=False)
        for side in ("bottom", "top"):
            self.spines[side].register_axis(self.xaxis)
        for side in ("left", "right"):
            self.spines[side].register_axis(self.yaxis)

    def text(self, x: float, y: float, s: str, fontdict: None = None, **look: Any) -> Text:  # type: ignore[override]
        label = Label(x, y, s, **look)
        self.add_artist(label)
        return label


class Canvas(Figure):
    """A figure whose panels are `TicklessAxes`."""

    def add_axes(self, *place: Any, **look: Any) -> Any:
        return super().add_axes(*place, axes_class=TicklessAxes, **look)

    def add_subplot(self, *place: Any, **look: Any) -> Any:
        return super().add_subplot(*place, axes_class=TicklessAxes, **look)
