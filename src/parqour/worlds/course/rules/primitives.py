"""What can happen to a runner: it moves, falls, is shoved by a mover, and touches things.

A set of touched blocks is an integer with one bit for each kind.
"""

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.worlds.course.rules.changing import may_change, reveal, wear
from parqour.worlds.course.rules.state import ABOVE, BUMP, NONE, Layout, Rules
from parqour.worlds.course.rules.voxels import block_at, piece_at, waypoint

BODY = 2  # A runner is this many blocks tall.
OUT = 0  # Feet this low have nothing beneath them: the runner has left the world.


@inlined
def obstacles(rules: Rules, layout: Layout, phase: int, x: int, y: int, z: int, height: int) -> int:
    """Return the set of solid blocks in `height` cells from (x, y, z) upwards."""
    found = 0
    for level in range(y, y + height):
        block = block_at(rules, layout, phase, x, level, z)
        if rules.blocks[block].solid:
            found |= 1 << block
    return found


@inlined
def move(
    rules: Rules, layout: Layout, phase: int, runner: Record, dx: int, dy: int, dz: int
) -> int:
    """Move the runner, or leave it and return the set of blocks in its way."""
    x, y, z = runner.x, runner.y, runner.z
    in_the_way = obstacles(rules, layout, phase, x, y + BODY, z, dy)
    if not in_the_way:
        if may_change(rules, layout, x + dx, z + dz):
            reveal(rules, layout, x + dx, z + dz)
        in_the_way = obstacles(rules, layout, phase, x + dx, y + dy, z + dz, BODY)
    if not in_the_way:
        runner.x, runner.y, runner.z = x + dx, y + dy, z + dz
    return in_the_way


@inlined
def press_on(
    rules: Rules, layout: Layout, phase: int, runner: Record, dx: int, dy: int, dz: int
) -> int:
    """As `move`, but the blocks in its way count as touched, and so may change."""
    bumped = move(rules, layout, phase, runner, dx, dy, dz)
    if bumped and rules.changing:
        x, y, z = runner.x, runner.y, runner.z
        if obstacles(rules, layout, phase, x, y + BODY, z, dy):
            _wear_solids(rules, layout, phase, x, y + BODY, z, dy)
        else:
            _wear_solids(rules, layout, phase, x + dx, y + dy, z + dz, BODY)
    return bumped


@kernel
def _wear_solids(
    rules: Rules, layout: Layout, phase: int, x: int, y: int, z: int, height: int
) -> None:
    for level in range(y, y + height * may_change(rules, layout, x, z)):
        if obstacles(rules, layout, phase, x, level, z, 1):
            wear(rules, layout, phase, x, level, z)


@inlined
def fall(rules: Rules, layout: Layout, phase: int, runner: Record) -> None:
    """Drop the runner until it lands, or its feet are at OUT."""
    while runner.y > OUT:
        if obstacles(rules, layout, phase, runner.x, runner.y - 1, runner.z, 1):
            return
        runner.y -= 1


@inlined
def advance_movers(rules: Rules, layout: Layout, before: int, after: int, runner: Record) -> int:
    """Do to the runner what the movers do between two phases. Return the set that struck it.

    A piece carries a runner who stands on it, and then a belt does, unless something is in the
    way. A piece that arrives in the runner's body pushes it on by one cell, or OUT if there is no
    room. A belt or a push sets the runner's `dx` and `dz`.
    """
    struck, footing = 0, footing_of(rules, layout, before, runner)
    carrier = piece_at(rules, layout, before, runner.x, runner.y - 1, runner.z)
    if carrier != NONE and footing.solid:
        dx, dy, dz = motion(rules, layout.pieces[carrier], before, after)
        if dx or dz or dy > 0:  # On the way down, gravity does the work.
            struck = press_on(rules, layout, after, runner, dx, dy, dz)
    if footing.belt_x or footing.belt_z:
        dx, dz = footing.belt_x, footing.belt_z
        if not move(rules, layout, after, runner, dx, 0, dz):
            runner.dx, runner.dz = dx, dz
    for level in range(runner.y, runner.y + BODY):
        pusher = piece_at(rules, layout, after, runner.x, level, runner.z)
        if pusher != NONE and rules.blocks[layout.pieces[pusher].block].solid:
            runner.dx, dy, runner.dz = motion(rules, layout.pieces[pusher], before, after)
            if move(rules, layout, after, runner, runner.dx, dy, runner.dz):
                runner.y = OUT
            return struck | 1 << layout.pieces[pusher].block
    return struck


@inlined
def footing_of(rules: Rules, layout: Layout, phase: int, runner: Record) -> Record:
    """Return the BLOCK that is under the runner's feet."""
    return rules.blocks[block_at(rules, layout, phase, runner.x, runner.y - 1, runner.z)]


@inlined
def motion(rules: Rules, piece: Record, before: int, after: int) -> tuple[int, int, int]:
    source, target = waypoint(rules, piece, before), waypoint(rules, piece, after)
    return target.dx - source.dx, target.dy - source.dy, target.dz - source.dz


@inlined
def pass_checkpoints(rules: Rules, runner: Record, x: int, z: int) -> None:
    """Give the runner what being over a cell earns from checkpoints."""
    passing = rules.checkpoints.passing[runner.checkpoints, rules.checkpoints.zones[z, x]]
    runner.checkpoints = passing.stage
    runner.checkpoint_reward += passing.reward
    runner.reward += passing.reward


@inlined
def note_hop(runner: Record, trail: np.ndarray, gliding: bool) -> None:
    """Copy a runner who has just touched down to the end of its trail, if there is room."""
    if runner.hops < len(trail):
        runner.gliding = gliding
        trail[runner.hops] = runner
        runner.hops += 1


@inlined
def touched(rules: Rules, layout: Layout, phase: int, runner: Record) -> int:
    """Return the set of blocks under the runner's feet, at its feet and at its head."""
    found = 0
    for level in range(runner.y + BODY):
        block = block_at(rules, layout, phase, runner.x, level, runner.z)
        if _is_touched(rules.blocks[block], level, runner.y):
            found |= 1 << block
    return found


@inlined
def _is_touched(block: Record, level: int, feet: int) -> bool:
    return block.touch == ABOVE or (block.touch != BUMP and level >= feet - 1)


@kernel
def wear_touched(rules: Rules, layout: Layout, phase: int, runner: Record) -> None:
    """Change the blocks that the runner touches, but for the one that it stands on."""
    for level in range(runner.y + BODY):
        block = rules.blocks[block_at(rules, layout, phase, runner.x, level, runner.z)]
        if _is_touched(block, level, runner.y) and not (block.solid and level == runner.y - 1):
            wear(rules, layout, phase, runner.x, level, runner.z)
