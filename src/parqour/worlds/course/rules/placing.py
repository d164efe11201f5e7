"""Where a runner is put at the start, and after a fall."""

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.rules.changing import may_change
from parqour.worlds.course.rules.crowd import is_free
from parqour.worlds.course.rules.primitives import BODY, OUT
from parqour.worlds.course.rules.state import NONE, Layout, Rules

START_ROWS = (0, -1, 1, -2, 2, 3)  # Where a crowd lines up, counted from the start's own row.


@kernel
def respawn(rules: Rules, layout: Layout, runners: np.ndarray, runner: Record) -> None:
    """Put the runner on its latest checkpoint that has a safe, free cell, or on the start."""
    runner.z, checkpoints = NONE, rules.checkpoints
    number = checkpoints.latest[runner.checkpoints]
    while number != NONE:
        checkpoint = checkpoints.each[number]
        for cell in range(checkpoint.first, checkpoint.first + checkpoint.cells):
            x, z = checkpoints.cells[cell, 0], checkpoints.cells[cell, 1]
            stays = not may_change(rules, layout, x, z)
            if stays and _place(rules, layout, runners, runner, x, z):
                return
        number = checkpoint.previous
    place_on_start(rules, layout, runners, runner)


@kernel
def place_on_start(rules: Rules, layout: Layout, runners: np.ndarray, runner: Record) -> bool:
    """Put the runner on the start, or as near to it as is safe and free. False if nowhere is."""
    x, z = rules.start_x, rules.start_z
    if not is_free(runners, x, z):
        for offset in START_ROWS:
            if _place_in_row(rules, layout, runners, runner, x, z + offset):
                return True
    room = is_free(runners, x, z)
    runner.x, runner.y, runner.z = x, standing_level(rules, layout.ground[z, x]), z
    return room


@kernel
def _place_in_row(
    rules: Rules, layout: Layout, runners: np.ndarray, runner: Record, middle: int, z: int
) -> bool:
    length, width = layout.ground.shape
    for tried in range(2 * width if 0 <= z < length else 0):
        # The middle, then one to the west, one to the east, two to the west, ...
        x = middle + (tried // 2 if tried % 2 == 0 else -(tried + 1) // 2)
        if 0 <= x < width and _place(rules, layout, runners, runner, x, z):
            return True
    return False


@inlined
def _place(
    rules: Rules, layout: Layout, runners: np.ndarray, runner: Record, x: int, z: int
) -> bool:
    """Put the runner in a cell, if it is safe and free."""
    if layout.first_visit[z, x] != NONE or not is_free(runners, x, z):
        return False
    level = _safe_level(rules, layout.ground[z, x])
    if level != OUT:
        runner.x, runner.y, runner.z = x, level, z
    return level != OUT


@inlined
def _safe_level(rules: Rules, column: int) -> int:
    """Return the lowest level with room to stand in a kind of column, or OUT if it is unsafe."""
    level = standing_level(rules, column)
    for y in range(max(level - 1, 0), min(level + BODY, rules.palette.shape[1])):
        block = rules.blocks[rules.palette[column, y]]
        if block.reward < 0 or block.termination != RUNNING or block.belt_x or block.belt_z:
            return OUT
        if block.unknown:
            return OUT
    return level


@kernel
def standing_level(rules: Rules, column: int) -> int:
    """Return the lowest level with room to stand in a kind of column, or OUT for a gap."""
    level = OUT
    for y in range(rules.palette.shape[1]):
        if level != OUT and y >= level + BODY:
            break
        if rules.blocks[rules.palette[column, y]].solid:
            level = y + 1
    return level
