"""Output. Nothing is read as markup, so a user's text stays text."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from parqour.worlds.schema import printable

if TYPE_CHECKING:
    from parqour.reporting.tables import Sheet

_PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
out, err = Console(**_PLAIN), Console(stderr=True, **_PLAIN)


def say(text: str = "", style: str = "", console: Console = out) -> None:
    console.print(Text(printable(text), style), soft_wrap=True)


def complain(message: str, status: int) -> NoReturn:
    say(f"Error: {message}", "red", err)
    sys.exit(status)


def emit(keys: dict[str, Any]) -> None:
    print(json.dumps(keys, allow_nan=False))


def table(
    rows: Iterable[Sequence[str]], header: Sequence[str] = (), figures: Iterable[int] = ()
) -> None:
    """Print rows. The columns that `figures` numbers are aligned right."""
    columns = (Column(Text(printable(title))) for title in header)
    grid = Table(*columns, box=None, show_header=bool(header), header_style="dim", pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    for index, column in enumerate(grid.columns):
        column.overflow = "fold"
        if index in figures:
            column.justify, column.style, column.no_wrap = "right", "bold", True
    # A file or a pipe has no width to wrap to.
    (out if out.is_terminal else Console(width=200, **_PLAIN)).print(grid)


def print_sheet(sheet: "Sheet") -> None:
    table(sheet.rows, sheet.header, sheet.figures)
    say()
    for note in sheet.notes:
        say(note)
