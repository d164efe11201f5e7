"""The look that all plots share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from parqour._util.files import check_output, whole_output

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


class Picture(Figure):
    """A figure that Jupyter shows, whether or not pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        with _styled():
            self.savefig(data := io.BytesIO(), format="png", dpi=100)
        return data.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@contextmanager
def figure_at(path: Path | None, width: float, height: float) -> Iterator[Picture]:
    """Yield a figure of this size in inches, and then save it if there is a path."""
    if path is not None:
        check_picture(path)
    with _styled():
        figure = Picture((width, height), layout="constrained")
        yield figure
        if path is not None:
            # Laid out here, it is drawn once and not twice.
            figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
            figure.set_layout_engine(None)
            with whole_output(path) as scratch:
                figure.savefig(scratch)


def check_picture(path: Path) -> None:
    check_output(path, "a picture", PICTURES)
