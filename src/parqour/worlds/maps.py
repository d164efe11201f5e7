"""Maps drawn with one character a cell."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from parqour.errors import InputError

MAX_CELLS = 4_000_000


def read_map(text: str, known: Collection[str]) -> np.ndarray:
    """Return a map's characters as [rows, columns]. Spaces and blank lines mean nothing."""
    lines = enumerate(text.splitlines(), start=1)
    rows = {number: row for number, line in lines if (row := "".join(line.split()))}
    if not rows:
        raise InputError("the map is empty. Draw it with one character a cell.")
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
