"""Ice and bounce pads, which take a runner on in the way that it was going."""

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.rules.changing import leave, may_change
from parqour.worlds.course.rules.crowd import is_free
from parqour.worlds.course.rules.primitives import (
    fall,
    footing_of,
    move,
    note_hop,
    pass_checkpoints,
    press_on,
    touched,
    wear_touched,
)
from parqour.worlds.course.rules.state import RIVAL, Layout, Rules

CLEARANCE = 2  # A thrown runner flies over anything so high.


@inlined
def would_glide(rules: Rules, layout: Layout, phase: int, runner: Record) -> bool:
    footing = footing_of(rules, layout, phase, runner)
    return footing.slippery or footing.bounce > 0


@kernel
def glide(
    rules: Rules, layout: Layout, phase: int, runners: np.ndarray, runner: Record, trail: np.ndarray
) -> int:
    """Slide and throw the runner until it rests. Return the set of blocks touched on the way.

    Each turn of the loop gains a cell in one and the same direction, so the glass ends it.
    """
    passed, struck = 0, runner.bumped
    runner.bumped = 0
    while would_glide(rules, layout, phase, runner):
        x, z, touching = runner.x, runner.z, touched(rules, layout, phase, runner)
        if _terminates(rules, touching):
            break
        passed |= touching
        pass_checkpoints(rules, runner, x, z)
        runner.touched |= touching
        note_hop(runner, trail, True)
        runner.touched = 0
        cells, y = footing_of(rules, layout, phase, runner).bounce, runner.y
        if may_change(rules, layout, x, z):
            wear_touched(rules, layout, phase, runner)
        if cells:
            _throw(rules, layout, phase, runners, runner, cells)
        elif is_free(runners, x + runner.dx, z + runner.dz):
            runner.bumped |= press_on(rules, layout, phase, runner, runner.dx, 0, runner.dz)
        else:
            runner.bumped |= 1 << RIVAL
        fall(rules, layout, phase, runner)
        if runner.x == x and runner.z == z:
            break
        if may_change(rules, layout, x, z):
            leave(rules, layout, phase, x, y, z)
    runner.touched |= runner.bumped
    runner.bumped |= struck
    return passed


@inlined
def _throw(
    rules: Rules, layout: Layout, phase: int, runners: np.ndarray, runner: Record, cells: int
) -> None:
    """Leave the runner in the air over the last free cell that it gets to."""
    x, z, flown = runner.x, runner.z, 0
    for _ in range(CLEARANCE):
        move(rules, layout, phase, runner, 0, 1, 0)
    for cell in range(1, cells + 1):
        free = is_free(runners, runner.x + runner.dx, runner.z + runner.dz)
        if move(rules, layout, phase, runner, runner.dx, 0, runner.dz):
            break
        flown = cell if free else flown
    runner.x, runner.z = x + flown * runner.dx, z + flown * runner.dz
    runner.throws += flown > 0
    for cell in range(1, flown):
        pass_checkpoints(rules, runner, x + cell * runner.dx, z + cell * runner.dz)


@inlined
def _terminates(rules: Rules, kinds: int) -> bool:
    ends = False
    for block in range(len(rules.blocks)):
        ends |= kinds >> block & 1 != 0 and rules.blocks[block].termination != RUNNING
    return ends
