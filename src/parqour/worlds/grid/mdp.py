"""A grid as an MDP: the only statement of its rules. A state is a cell, in reading order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Bools, Ints
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp, Outcomes
from parqour.mdp.reachability import NEVER, paths_to
from parqour.mdp.terminations import TERMINATIONS
from parqour.worlds.grid.schema import Cell, Grid

MAX_OUTCOMES = 60_000_000
NOTHING, EDGE = -1, -2  # What a move can strike, beside the cell of a wall.


def per_cell(grid: Grid, read: Callable[[Cell], float], dtype: type = float) -> NDArray[Any]:
    """Return `read(cell)` for every cell, as [rows, columns]."""
    return _per_mark(grid, grid.characters, read, dtype)


def _per_mark(
    grid: Grid, marks: NDArray[np.str_], read: Callable[[Cell], float], dtype: type = float
) -> NDArray[Any]:
    values: NDArray[Any] = np.zeros(marks.shape, dtype)
    for mark, cell in grid.cells.items():
        values[marks == mark] = read(cell)
    return values


def grid_mdp(grid: Grid) -> Mdp:
    marks = grid.characters.ravel()  # Once, as each use of `characters` parses the map.
    per_state = partial(_per_mark, grid, marks)
    holds_agent = per_state(lambda cell: cell.holds_agent, bool)
    cells = np.flatnonzero(holds_agent).astype(np.int32)
    actions = len(grid.steps)

    # [cells, actions, ways it can go]
    turns = [turn for turn in _turns(grid.slip) if turn[1] > 0]
    _check_size(len(cells) * actions * len(turns))
    arrival: Ints = np.empty((len(cells), actions, len(turns)), np.int32)
    struck = np.empty(arrival.shape, np.int32)
    wall = per_state(lambda cell: cell.wall, bool)
    for action, (down, right) in enumerate(grid.steps.values()):
        for way, (turn, _) in enumerate(turns):
            move = (down, right) if turn == 0 else (turn * right, -turn * down)
            arrival[:, action, way], struck[:, action, way] = _arrive(grid, wall, cells, *move)
    leaving = {mark: cell for mark, cell in grid.cells.items() if cell.leaves_to}
    for mark, cell in leaving.items():
        arrival[marks[cells] == mark] = np.argmax(marks == cell.leaves_to)
        struck[marks[cells] == mark] = NOTHING

    # A step's reward is that of the cell that it ends in, or of the wall that held it, if any.
    stopped = (struck != NOTHING) & (arrival == cells[:, None, None])
    has_reward = per_state(lambda cell: cell.reward is not None, bool)
    by_wall = stopped & (struck != EDGE) & has_reward[struck.clip(0)]
    source = np.where(by_wall, struck, arrival)
    reward = per_state(grid.reward_of)[source]
    if grid.bump_reward is not None:
        reward[stopped & ~by_wall] = grid.bump_reward
    for mark, cell in leaving.items():
        if cell.leaving_reward is not None:
            reward[marks[cells] == mark] = cell.leaving_reward
    arrival = arrival.ravel()
    counts = np.repeat(holds_agent, actions) * np.int32(len(turns))
    outcomes = Outcomes(
        first=np.append(np.int32(0), np.cumsum(counts, dtype=np.int32)),
        probability=np.tile([chance for _, chance in turns], len(cells) * actions),
        next_state=arrival,
        reward=reward.ravel(),
        termination=per_state(lambda cell: TERMINATIONS[cell.ends], np.int8)[arrival],
        collisions=(struck != NOTHING).view(np.int8).ravel(),
    )
    if any(cell.noise for cell in grid.cells.values()):
        outcomes = outcomes._replace(noise=per_state(lambda cell: cell.noise)[source.ravel()])
    for mark, cell in grid.cells.items():
        if cell.sends_to or cell.leaves_to:
            # Outcomes lie in the order of their cells, so each cell's are one run.
            left = np.repeat(marks == mark, np.diff(outcomes.first[::actions]))
            sent = left if cell.leaves_to else marks[outcomes.next_state] == mark
            targets = np.flatnonzero(marks == (cell.sends_to or cell.leaves_to))
            outcomes = _send(outcomes, sent, targets)

    has_goal = any(cell.ends == "goal" for cell in grid.cells.values())
    choices = holds_agent * np.int32(actions)
    mdp = Mdp(outcomes, choices, cells, np.empty(0), grid.gamma, grid.time_limit, has_goal)
    if grid.starts_anywhere:
        hopeful = paths_to(mdp, mdp.reaches_goal).steps[cells] != NEVER
        starts = cells[hopeful] if hopeful.any() else cells
    else:
        starts = np.flatnonzero(marks == "S").astype(np.int32)
    return replace(mdp, starts=starts, start_chances=np.full(len(starts), 1 / len(starts)))


def _turns(slip: float) -> list[tuple[int, float]]:
    """Return each quarter turn that a move can take, with its chance."""
    return [(0, 1 - slip), (-1, slip / 2), (1, slip / 2)]


def _arrive(grid: Grid, wall: Bools, cells: Ints, down: int, right: int) -> tuple[Ints, Ints]:
    """Return where a move from each of `cells` ends, and the wall, the EDGE or NOTHING struck.

    The wind adds to the move's own rows. The agent goes that way a cell at a time, up to a wall.
    """
    if not grid.wind:
        return _shift(grid, wall, cells, down, right)
    rows = down - np.array(grid.wind)[cells % grid.shape[1]]
    if grid.has_old_rule("walls_stop_wind"):
        return _shift(grid, wall, cells, rows, right)
    own = np.where(np.sign(rows) == down, down, 0)
    at, struck = _shift(grid, wall, cells, own, right)
    blown, last = rows - own, struck
    for done in range(abs(blown).max()):
        at, hit = _shift(grid, wall, at, np.sign(blown) * (done < abs(blown)), 0)
        last = np.where(last == NOTHING, hit, last)
    return at, np.where(at == cells, last, np.where(struck == EDGE, NOTHING, struck))


def _shift(grid: Grid, wall: Bools, cells: Ints, down: Ints | int, right: int) -> tuple[Ints, Ints]:
    """Return where each of `cells` gets to in one hop, and what it struck."""
    rows, columns = grid.shape
    row, column = cells // columns + down, cells % columns + right
    if grid.edges == "torus":
        row, column = row % rows, column % columns
    off = (row < 0) | (row >= rows)
    row = row.clip(0, rows - 1)  # Each axis stops at its own edge, so a diagonal slides along it.
    if grid.edges == "walls":
        off |= (column < 0) | (column >= columns)
        column = column.clip(0, columns - 1)
    target = (row * columns + column) % (rows * columns)
    struck = np.where(wall[target], target, np.where(off & (target == cells), EDGE, NOTHING))
    return np.where(wall[target], cells, target), struck


def _send(outcomes: Outcomes, sent: Bools, targets: Ints) -> Outcomes:
    """Make each `sent` outcome end in one of `targets` instead, all equally likely."""
    copies = np.where(sent, len(targets), 1)
    _check_size(int(copies.sum()))
    first = np.append(0, np.cumsum(copies))[outcomes.first].astype(np.int32)
    shared = outcomes._replace(probability=outcomes.probability / copies)
    spread = Outcomes._make(
        [first, *(np.repeat(array, copies[: len(array)]) for array in shared[1:])]
    )
    spread.next_state[np.repeat(sent, copies)] = np.tile(targets, sent.sum())
    return spread


def _check_size(outcomes: int) -> None:
    if outcomes > MAX_OUTCOMES:
        raise InputError(
            f"its MDP would list {outcomes:,} outcomes; the limit is {MAX_OUTCOMES:,}. "
            "Use fewer cells, moves or cells that others send to."
        )
