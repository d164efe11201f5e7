"""Maps drawn with one character a cell."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from parqour.errors import InputError

MAX_CELLS = 4_000_000
FLOOR = frozenset(".F")


def _joined(rows: object) -> object:
    is_list = isinstance(rows, list | tuple) and all(isinstance(row, str) for row in rows)
    return "\n".join(rows) if is_list else rows  # type: ignore[arg-type]


MapText = Annotated[str, BeforeValidator(_joined)]  # One string, or a list of rows.


def read_map(text: str, known: Collection[str]) -> np.ndarray:
    """Return a map's characters as [rows, columns]. Spaces may separate cells, and are no cells."""
    lines = {n: line for n, line in enumerate(text.splitlines(), start=1) if line.strip()}
    rows = {number: "".join(line.split()) for number, line in lines.items()}
    if not rows:
        raise InputError("the map is empty. Draw it with one character a cell.")
    if _spaces_look_like_cells(list(lines.values())):
        raise InputError(
            "the map seems to use spaces as cells, and a space is no cell. Draw floor as '.', "
            "or put one space between all cells, or none."
        )
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    for number, row in rows.items():
        if strangers := set(row).difference(known):
            stranger = min(strangers, key=row.index)
            raise InputError(
                f"line {number} of the map has the unknown character {stranger!r}. "
                f"Use one of {' '.join(known)}, or add it to [legend] in a .toml file."
            )
        if len(row) != width:
            raise InputError(
                f"line {number} of the map has {len(row)} cells where other rows have {width}. "
                "Make every row the same length."
            )
    if len(rows) * width > MAX_CELLS:
        raise InputError(f"the map has {len(rows) * width:,} cells; the limit is {MAX_CELLS:,}.")
    return np.array(list(rows.values())).view("U1").reshape(len(rows), width)


def _spaces_look_like_cells(lines: list[str]) -> bool:
    """Whether dropping the spaces would give another map than the one that was drawn."""
    groups = {tuple(map(len, line.split())) for line in lines}
    indents = {len(line) - len(line.lstrip()) for line in lines}
    rectangular = len(set(map(len, lines))) == 1
    has_floor = any(mark in line for line in lines for mark in FLOOR)
    if all(len(group) == 1 for group in groups):
        return rectangular and len(indents) > 1 and not (has_floor and len(groups) == 1)
    if all(max(group) == 1 for group in groups) and len(groups) == 1:
        single = all(len(line.strip()) == 2 * len(line.split()) - 1 for line in lines)
        wide = len(lines[0].split()) > 2
        return has_floor + single + wide < 2
    even = len(groups) == 1 and len(set(*groups)) == 1
    return not has_floor or (rectangular and not even)
