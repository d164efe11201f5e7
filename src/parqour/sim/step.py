"""One step of a course: the only statement of its rules."""

import numpy as np

from parqour.compiled import Record, inlined, kernel
from parqour.sim.primitives import OUT, advance_movers, fall, move, touched
from parqour.sim.state import AIR, NONE, Layout, Rules
from parqour.worlds.schema import RUNNING


@kernel
def step(
    rules: Rules, layout: Layout, phase: int, runners: np.ndarray, actions: np.ndarray
) -> int:
    """Carry out each runner's action, then advance the movers. Return the next phase.

    Writes `runners`, which is RUNNER [runners]; `actions` is int [runners].
    """
    after = phase + 1 if phase + 1 < rules.period else 0
    for number in range(len(runners)):
        runner = runners[number]
        runner.reward, runner.collisions, runner.falls = 0.0, 0, 0
        if runner.ending == RUNNING:
            for index in range(_begin(rules, runner, actions[number])):
                obey(rules, layout, phase, runner, actions[number], index)
                if runner.ending != RUNNING or runner.falls:
                    break
        if runner.ending == RUNNING and len(layout.pieces):
            meet_movers(rules, layout, phase, after, runner)
    return after


@inlined
def _begin(rules: Rules, runner: Record, action: int) -> int:
    """Pay the action's own reward and return how many commands it has."""
    runner.reward += rules.actions[action].reward
    return rules.actions[action].commands


@inlined
def obey(
    rules: Rules, layout: Layout, phase: int, runner: Record, action: int, index: int
) -> None:
    """Carry out one command of an action."""
    command = rules.commands[rules.actions[action].first + index]
    runner.reward += rules.command_reward
    bumped = move(rules, layout, phase, runner, command.dx, command.dy, command.dz)
    in_mid_leap = command.dy > 0 and index + 1 < rules.actions[action].commands
    if not in_mid_leap:
        fall(rules, layout, phase, runner)
    _settle(rules, layout, phase, runner, bumped)


@kernel
def meet_movers(rules: Rules, layout: Layout, before: int, after: int, runner: Record) -> None:
    """Let the movers carry, push or drop the runner. One they leave alone pays nothing."""
    x, y, z = runner.x, runner.y, runner.z
    if layout.first_visit[z, x] == NONE:
        return
    touching = touched(rules, layout, before, runner)
    struck = advance_movers(rules, layout, before, after, runner)
    fall(rules, layout, after, runner)
    moved = runner.x != x or runner.y != y or runner.z != z
    if struck or moved or touched(rules, layout, after, runner) & ~touching & ~(1 << AIR):
        _settle(rules, layout, after, runner, struck)


@inlined
def _settle(rules: Rules, layout: Layout, phase: int, runner: Record, bumped: int) -> None:
    """Pay for where the runner has come to be, and bring it back if it left the world."""
    runner.collisions += bumped != 0
    kinds = bumped
    if runner.y != OUT:
        kinds |= touched(rules, layout, phase, runner)
        while runner.checkpoints < len(rules.checkpoints):
            if runner.z < rules.checkpoints[runner.checkpoints].row:
                break
            runner.reward += rules.checkpoints[runner.checkpoints].reward
            runner.checkpoints += 1
    block = 0
    while kinds:
        if kinds & 1:
            runner.reward += rules.blocks[block].reward
            runner.ending = max(runner.ending, rules.blocks[block].ending)  # Failing wins.
        kinds >>= 1
        block += 1
    if runner.y == OUT:
        runner.reward += rules.fall_reward
        runner.falls += 1
        _respawn(rules, layout, runner)


@kernel
def _respawn(rules: Rules, layout: Layout, runner: Record) -> None:
    """Put the runner on the latest checkpoint row that has a safe cell, or on the start."""
    width = layout.ground.shape[1]
    for checkpoint in range(runner.checkpoints - 1, -1, -1):
        z = rules.checkpoints[checkpoint].row
        for tried in range(width + 1):
            # The middle, then one to the west, one to the east, two to the west, ...
            x = width // 2 + (tried // 2 if tried % 2 == 0 else -(tried + 1) // 2)
            if 0 <= x < width and layout.first_visit[z, x] == NONE:
                level = safe_level(rules, layout.ground[z, x])
                if level != OUT:
                    runner.x, runner.y, runner.z = x, level, z
                    return
    _place_on_start(rules, layout, runner)


@kernel
def safe_level(rules: Rules, column: int) -> int:
    """Return the lowest level with room to stand in a kind of column, or OUT if that hurts."""
    level = standing_level(rules, column)
    if level == OUT:
        return OUT
    for y in range(level - 1, min(level + 2, rules.palette.shape[1])):
        block = rules.blocks[rules.palette[column, y]]
        if block.reward < 0 or block.ending != RUNNING:
            return OUT
    return level


@kernel
def standing_level(rules: Rules, column: int) -> int:
    """Return the lowest level with room to stand in a kind of column, or OUT for a gap."""
    level = OUT
    for y in range(rules.palette.shape[1]):
        if level != OUT and y >= level + 2:
            break
        if rules.blocks[rules.palette[column, y]].solid:
            level = y + 1
    return level


@inlined
def _place_on_start(rules: Rules, layout: Layout, runner: Record) -> None:
    runner.x, runner.z = rules.start_x, rules.start_z
    runner.y = standing_level(rules, layout.ground[runner.z, runner.x])


@kernel
def reset(rules: Rules, layout: Layout, runners: np.ndarray) -> None:
    """Put the runners on the start, with nothing yet paid. The movers start at phase 0."""
    for number in range(len(runners)):
        runner = runners[number]
        runner.checkpoints, runner.ending = 0, RUNNING
        runner.reward, runner.collisions, runner.falls = 0.0, 0, 0
        _place_on_start(rules, layout, runner)
