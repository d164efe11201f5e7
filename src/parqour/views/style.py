"""The look that all plots share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from parqour.files import whole
from parqour.outputs import check_output

INK, FAINT, AGENT, BEST, SEEN, WRONG = (
    "#23233a",
    "#8a8aa0",
    "#e8336f",
    "#0b8fc7",
    "#e79a00",
    "#d7263d",
)
PICTURES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's "$" is a dollar sign.
    "font.size": 10,
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "figure.titleweight": "bold",
    "legend.frameon": False,
    "savefig.dpi": 120,
}


@contextmanager
def figure_at(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of this size in inches, and then save it."""
    check_picture(path)
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout="constrained")
        yield figure
        with whole(path) as scratch:
            figure.savefig(scratch)


def check_picture(path: Path) -> None:
    check_output(path, "a picture", PICTURES)
