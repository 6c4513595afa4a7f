"""A drawing to the bytes of an SVG, PNG or PDF file."""

import io
import threading
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from auxo.shared.reports.drawing import style
from auxo.shared.reports.views import Drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
_UNDATED = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}
_USUAL_FONT = "DejaVu Sans"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' text stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "auxo",
    "pdf.fonttype": 42,
    "font.size": 9,
    "font.sans-serif": [_USUAL_FONT, "Arial"],
    "text.color": style.INK,
    "axes.edgecolor": style.MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1,  # or matplotlib measures every label, to find room for the title
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-99, 99),  # no common factor, which `draw_axes` would not draw
    "axes.xmargin": 0.03,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.3,
}
_LOCK = threading.Lock()  # matplotlib's settings and fonts are global


def render(drawing: Drawing, extension: str) -> bytes:
    import matplotlib  # here, since it takes longer to load than most jobs take to run
    from matplotlib.figure import Figure

    # The warning would log users' text. An SVG's reader brings its own fonts.
    warnings.filterwarnings("ignore", "Glyph .* missing from font")
    file = io.BytesIO()
    with _LOCK, matplotlib.rc_context(_STYLE):
        figure = Figure()
        drawing(figure)
        if extension != "svg":
            _add_fallback_fonts(figure)
        figure.savefig(file, format=extension, dpi=150, metadata=_UNDATED[extension])
    return file.getvalue()


def _add_fallback_fonts(figure: "Figure") -> None:
    """Users' text may be in any script. Each character gets a font of the system's that has it."""
    from matplotlib.text import Text

    artists = (one for owner in (figure, *figure.axes) for one in owner.get_children())
    in_legends = [text for legend in figure.legends for text in legend.texts]
    for text in [one for one in artists if isinstance(one, Text)] + in_legends:
        fonts = dict.fromkeys(_font_with(c) for c in text.get_text() if not c.isascii())
        if others := [font for font in fonts if font != _USUAL_FONT]:
            text.set(fontfamily=[_USUAL_FONT, *others], fontweight="normal")  # few have a bold


@lru_cache(maxsize=4096)
def _font_with(character: str) -> str:
    """The usual font if it has the character, or if none has."""
    from matplotlib.font_manager import fontManager, get_font

    upright = (
        font
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal", "regular")
    )
    for font in sorted(upright, key=lambda font: (font.name != _USUAL_FONT, font.name, font.fname)):
        with suppress(OSError, RuntimeError):  # a font that has gone, or cannot be scaled
            if "Last Resort" not in font.name and get_font(font.fname).get_char_index(
                ord(character)
            ):
                return font.name
    return _USUAL_FONT
