"""The text of a new world file."""

import json
from collections.abc import Mapping
from typing import Any

from parqour.errors import InputError
from parqour.worlds.maps import MAX_CELLS

_GRID = '''\
# A grid world. Edit it, then try `parqour show`, `check`, `solve` and `train` on this file.
kind = "grid"
floor_reward = {floor:<4} # a step gets the reward of the cell that it ends in
start = "anywhere"  # or remove this line and draw an S
edges = "walls"     # or "torus", or "rows"
slip = 0            # the chance of going to one side instead
gamma = 1           # the discount that the grade uses; 1 is plain total reward

# One character a cell:  . floor   # wall   S start   G target   X pitfall
map = """
{map}
"""

# Add characters of your own, such as  "+" = {{ reward = 0.5 }}  or  C = {{ sends_to = "S" }}
[legend]
{legend}\
'''


def new_map(size: int, target: tuple[int, int] | None, pitfall: tuple[int, int] | None) -> str:
    """Return a square map. Cells are (row, column), from 0 at the top left."""
    if not 2 <= size <= MAX_CELLS**0.5:
        raise InputError(f"--size: should be from 2 to {MAX_CELLS**0.5:,.0f}; it is {size}.")
    spare = [(size * 3 // 4, size * 3 // 4), (size // 2, size // 3), (0, 0)]
    target = target or next(cell for cell in spare if cell != pitfall)
    pitfall = pitfall or next(cell for cell in spare[1:] if cell != target)
    if target == pitfall:
        raise InputError("the target and the pitfall are in the same cell. Move one.")
    rows = [["."] * size for _ in range(size)]
    for flag, mark, (row, column) in (("--target", "G", target), ("--pitfall", "X", pitfall)):
        if not (0 <= row < size and 0 <= column < size):
            raise InputError(
                f"{flag}: {row},{column} is off the grid. Both count from 0 to {size - 1}."
            )
        rows[row][column] = mark
    return "".join("".join(row) + "\n" for row in rows)


def grid_file(map_text: str, size: int) -> str:
    # On a large map the goal's reward must grow, or the nearest way out would be the pit.
    prize = max(100, size + 1)
    legend = {"G": {"reward": prize, "ends": "goal"}, "X": {"reward": -prize, "ends": "fail"}}
    return file_of({"map": map_text, "floor_reward": -1, "legend": legend})


def file_of(keys: Mapping[str, Any]) -> str:
    """`keys` are a grid's map, floor_reward and legend."""

    def toml(value: object) -> str:
        return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)

    legend = "".join(
        f"{mark if mark.isascii() else repr(mark)} = "
        f"{{ {', '.join(f'{key} = {toml(value)}' for key, value in cell.items())} }}\n"
        for mark, cell in keys["legend"].items()
    )
    return _GRID.format(map=keys["map"].strip(), floor=toml(keys["floor_reward"]), legend=legend)
