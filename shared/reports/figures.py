"""A drawing to the bytes of an SVG, PNG or PDF file."""

import io
import threading
import warnings
from typing import Any

from auxo.shared.reports import style
from auxo.shared.reports.views import Drawing

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
_UNDATED = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' text stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "auxo",
    "pdf.fonttype": 42,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "text.color": style.INK,
    "axes.edgecolor": style.MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1,  # or matplotlib measures every label, to find room for the title
    "axes.labelcolor": style.INK,
    "axes.formatter.useoffset": False,
    "axes.xmargin": 0.03,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.pad": 1,
    "ytick.major.pad": 0,
    "grid.color": style.GRID,
    "grid.linewidth": 0.6,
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
        figure.savefig(file, format=extension, dpi=150, metadata=_UNDATED[extension])
    return file.getvalue()
