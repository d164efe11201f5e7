"""Grids from where people have them: an array of rewards, or a MovingAI map."""

import string
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from parqour._util.arrays import Bools, Floats
from parqour._util.sheets import (
    Row,
    counts_up,
    cut_to,
    not_a_number,
    read_sheet,
    used_columns,
    without_blank_ends,
    without_titles,
)
from parqour.errors import InputError
from parqour.worlds.grid.schema import DEFAULT_LEGEND
from parqour.worlds.maps import MAX_CELLS

MOST_REWARDS = 1_000  # That differ: each needs a character.
_SPARE = [mark for mark in string.ascii_letters + string.digits if mark not in DEFAULT_LEGEND]
_SPARE += [chr(code) for code in range(0x100, 0x530) if chr(code).isalpha()]
_SPARE += [chr(code) for code in range(0x1E00, 0x1F00)]
_ADD = "Add --target ROW,COLUMN; or in Python, the key target."
# Swamp can be walked on, and water cannot be entered from land.
_TERRAIN = dict.fromkeys(".GS", -1.0) | dict.fromkeys("@OTW", np.nan)


def read_rewards(path: Path) -> Floats:
    """Return a sheet's cells, with NaN for a wall: a blank, or #."""
    rows = without_titles(read_sheet(path))
    _check_is_one_block(rows)
    rows = _inside_numbers(rows) or _inside_margins(rows)
    for line, cells in rows:
        for cell in cells:
            if isinstance(cell, str) and cell not in ("", "#"):
                raise not_a_number(line, cell)
    return np.array([[np.nan if isinstance(c, str) else c for c in row.cells] for row in rows])


def _check_is_one_block(rows: list[Row]) -> None:
    """A cell or a row that was left out could be a wall, or a slip that moves all the rest."""
    width, block = used_columns(rows).stop, without_blank_ends(rows)
    for line, cells in block:
        if len(cells) < width:
            raise InputError(
                f"line {line} has {len(cells):,} of a row's {width:,} cells. Write # for a wall."
            )
    # Python's csv module can put an empty line after every row, on Windows.
    gaps = [above.line + 1 for above, below in pairwise(block) if below.line > above.line + 1]
    if 0 < len(gaps) < len(block) - 1 or len(gaps) == 1:
        raise InputError(f"line {gaps[0]} is blank. Delete it, or write a # for each wall in it.")


def _inside_numbers(written: list[Row]) -> list[Row] | None:
    """Return the rows less the numbers that pandas puts above and beside them, if it has any."""
    cut = cut_to(written, used_columns(written))
    header, *rows = without_blank_ends(cut)
    (corner, *across), down = header.cells, [row.cells[0] for row in rows]
    if not (across and down):
        return None
    if corner == "" and counts_up(across) and counts_up(down):
        return [Row(line, cells[1:]) for line, cells in rows]
    if corner == 0 and len(across) > 2 and counts_up(header.cells) and not counts_up([0, *down]):
        return [row for row in cut if row.line > header.line]
    for side, rest in (("row", across), ("column", down)):
        if len(numbers := rest if corner == "" else [corner, *rest]) > 2 and counts_up(numbers):
            raise InputError(
                f"its first {side} counts up in ones, so it could hold rewards or only numbering. "
                "Number both the rows and the columns, with a blank corner, or neither."
            )
    return None


def _inside_margins(rows: list[Row]) -> list[Row]:
    """Blanks all the way round are a wall. Those only below or to the right move no cell."""
    used, framed = used_columns(rows), cut_to(rows)
    above, left = rows[0].is_blank, used.start > 0
    if above and left and rows[-1].is_blank and used.stop < len(framed[0].cells):
        return framed
    if above or left:
        blank = f"line {rows[0].line}" if above else "the first column"
        raise InputError(f"{blank} is blank. Delete it, or write a # for each wall in it.")
    return cut_to(without_blank_ends(rows), used)


def read_moving_ai(text: str) -> Floats:
    """Return -1 for each passable cell and NaN for the rest (Sturtevant, 2012)."""
    lines = [line.strip() for line in text.splitlines()]
    words = [line.lower().split() for line in lines[:20]]
    sizes = {pair[0]: pair[1] for pair in words if len(pair) == 2 and pair[1].isdecimal()}
    if ["map"] not in words or not {"height", "width"} <= sizes.keys():
        raise InputError("a MovingAI map begins with the lines type, height, width and map.")
    first = words.index(["map"]) + 1
    rows = {number: line for number, line in enumerate(lines[first:], first + 1) if line}
    if str(len(rows)) != sizes["height"]:
        raise InputError(f"it has {len(rows):,} rows, and its height says {sizes['height']:.20}.")
    for number, row in rows.items():
        if str(len(row)) != sizes["width"]:
            raise InputError(
                f"line {number} has {len(row):,} cells, and its width says {sizes['width']:.20}."
            )
        if strangers := set(row).difference(_TERRAIN):
            raise InputError(f"line {number} has the unknown terrain {min(strangers)!r}.")
    marks = np.array([*rows.values()]).view("U1").reshape(len(rows), -1)
    return np.where(np.isin(marks, [m for m, cost in _TERRAIN.items() if cost < 0]), -1.0, np.nan)


def drawn_from_rewards(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Replace the keys `rewards`, `target` and `pitfall` with a grid's map and legend."""
    keys = dict(keys)
    try:
        rewards = np.array(keys.pop("rewards"), float, ndmin=2)
    except (ValueError, TypeError):
        raise InputError("rewards: give rows of numbers, all of one length.") from None
    if rewards.ndim != 2 or not np.isfinite(rewards).any() or rewards.size > MAX_CELLS:
        raise InputError(
            f"rewards: give [rows, columns], {MAX_CELLS:,} at most, with NaN for a wall; this is "
            f"{list(rewards.shape)}."
        )
    walls = ~np.isfinite(rewards)
    values, counts = np.unique(rewards[~walls], return_counts=True)
    if len(values) > MOST_REWARDS:
        raise InputError(
            f"rewards: {len(values):,} differ, and the limit is {MOST_REWARDS:,}. Round them."
        )
    # Of values that are equally common, the floor's is the one nearest to 0.
    floor = float(values[np.lexsort((abs(values), -counts))[0]])
    goals, pits = (_cells(keys.pop(name, None), name, walls) for name in ("target", "pitfall"))
    goals = _likely_goal(rewards, floor) if goals is None else goals
    if pits is None:
        worth = rewards[goals].max()
        pits = ~goals & (rewards < floor) & (rewards <= -worth) & (worth > max(floor, 0))
        if len(np.unique(rewards[pits])) > 1:
            raise InputError(
                "several rewards cost as much as the target gives, so the pitfalls are not clear. "
                "Add --pitfall ROW,COLUMN for each; or in Python, the key pitfall, which can be []."
            )
    if (goals & pits).any():
        raise InputError("a target and a pitfall are in the same cell. Move one.")
    # An ending on plain floor gets a reward that outweighs the longest walk.
    prize = float(max(100, abs(floor) * (~walls).sum()))
    rewards = np.where((goals | pits) & (rewards == floor), np.where(goals, prize, -prize), rewards)
    marks, legend, spare = np.where(walls, "#", "."), {}, iter(_SPARE)
    plain = ~(walls | goals | pits) & (rewards != floor)
    for cells, first, ends in ((goals, "G", "goal"), (pits, "X", "fail"), (plain, "", None)):
        for index, reward in enumerate(np.unique(rewards[cells]).tolist()):
            mark = first if first and not index else next(spare)
            marks[cells & (rewards == reward)] = mark
            legend[mark] = {"reward": reward} | ({"ends": ends} if ends else {})
    drawn = {"map": "\n".join(map("".join, marks.tolist())), "floor_reward": floor}
    return drawn | keys | {"legend": legend | keys.get("legend", {})}


def _likely_goal(rewards: Floats, floor: float) -> Bools:
    if (better := rewards > max(floor, 0)).sum() == 1:
        return better
    many = f"{better.sum():,} cells have" if better.any() else "no cell has"
    raise InputError(f"{many} a reward above 0 and the floor's, so the goal is not clear. {_ADD}")


def _cells(given: Any, name: str, walls: Bools) -> Bools | None:
    """`given` is a (row, column), or a list of them."""
    if given is None:
        return None
    cells, chosen = np.array(given, object, ndmin=2), np.zeros_like(walls)
    for cell in cells.tolist() if cells.size else ():
        if len(cell) != 2 or not all(isinstance(part, int | np.integer) for part in cell):
            raise InputError(f"{name}: give a [row, column], or a list of them.")
        if not all(0 <= part < size for part, size in zip(cell, walls.shape, strict=True)):
            last = ",".join(str(size - 1) for size in walls.shape)
            raise InputError(
                f"{name}: {cell[0]},{cell[1]} is off the grid, which is from 0,0 to {last}."
            )
        if walls[*cell]:
            raise InputError(
                f"{name}: {cell[0]},{cell[1]} is a wall. Cells are row,column, from 0."
            )
        chosen[*cell] = True
    if name == "target" and not chosen.any():
        raise InputError("target: name at least one cell.")
    return chosen
