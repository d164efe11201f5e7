"""One step of a course: the only statement of its rules. A solo run is a race of one."""

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.worlds.course.rules.chance import choose, is_wild
from parqour.worlds.course.rules.changing import leave, may_change
from parqour.worlds.course.rules.crowd import drawn, give_way, has_moved, note_origin
from parqour.worlds.course.rules.gliding import glide, would_glide
from parqour.worlds.course.rules.placing import place_on_start, respawn
from parqour.worlds.course.rules.primitives import (
    BODY,
    OUT,
    advance_movers,
    fall,
    note_hop,
    obstacles,
    pass_checkpoints,
    press_on,
    touched,
    wear_touched,
)
from parqour.worlds.course.rules.state import AIR, NONE, Layout, Rules
from parqour.worlds.course.rules.voxels import shape_at


@inlined
def step(
    rules: Rules,
    layout: Layout,
    phase: int,
    runners: np.ndarray,
    actions: np.ndarray,
    count: int,
    trail: np.ndarray,
) -> int:
    """Carry out the runners' actions, then advance the movers. Return the next phase.

    Writes `runners`, which is RUNNER [count]; `actions` is int [count]. Where `count` is a
    constant 1, the compiler drops all that concerns a crowd. `trail`, RUNNER [room], is empty or
    gets a copy of a lone runner at the end of each hop: wherever it touches down within the step.
    """
    longest = 0
    for number in range(count):
        runner = runners[number]
        _clear_tally(runner)
        runner.action = actions[number]
        if runner.termination == RUNNING:
            if len(rules.stumbles):
                _stumble(rules, layout, runner)
            action = rules.actions[runner.action]
            runner.reward, longest = action.reward, max(longest, action.commands)

    after, idle = phase + 1 if phase + 1 < rules.period else 0, False
    moves = len(layout.pieces) > 0 or rules.belts
    for index in range(longest + moves):  # Each command, and then the movers' turn.
        for turn in range(count):  # Who goes first matters where a block can break.
            runner = drawn(runners, turn) if count > 1 else runners[0]
            if index < longest:
                _obey(rules, layout, phase, runner, rules.actions[runner.action], index)
            else:
                _meet_movers(rules, layout, phase, after, runner)
        idle = index == longest and runners[0].termination == RUNNING and not runners[0].busy
        _resolve(rules, layout, phase if index < longest else after, runners, count, trail)
    if idle:
        runners[0].touched = 0
        note_hop(runners[0], trail, False)
    return after


@inlined
def _clear_tally(runner: Record) -> None:
    runner.reward = runner.checkpoint_reward = 0.0
    runner.collisions = runner.falls = runner.throws = runner.hops = 0
    runner.advanced = False


@inlined
def _stumble(rules: Rules, layout: Layout, runner: Record) -> None:
    """Perhaps replace the runner's action. A wild script has no need to, as it tries them all."""
    choice = 0 if is_wild(layout) else choose(layout, rules.stumbles, layout.dealt[:0])
    if choice:
        runner.action = choice - 1


@inlined
def _obey(
    rules: Rules, layout: Layout, phase: int, runner: Record, action: Record, index: int
) -> None:
    """Start on one command of an action."""
    note_origin(runner)
    runner.busy = runner.termination == RUNNING and not runner.falls and index < action.commands
    if runner.busy:
        command = rules.commands[action.first + index]
        runner.reward += rules.command_reward
        runner.bumped = press_on(rules, layout, phase, runner, command.dx, command.dy, command.dz)
        runner.dx, runner.dz = command.dx, command.dz
        runner.leaping = command.dy > 0 and index + 1 < action.commands


@inlined
def _meet_movers(rules: Rules, layout: Layout, before: int, after: int, runner: Record) -> None:
    """Let movers and belts carry, push or drop the runner. One left alone gets no reward."""
    note_origin(runner)
    runner.busy = runner.leaping = False
    runner.dx = runner.dz = 0
    runner.advanced = True
    x, y, z = runner.x, runner.y, runner.z
    met = shape_at(rules, layout, before, x, z) | shape_at(rules, layout, after, x, z)
    if runner.termination == RUNNING and (rules.belts or met):
        touching = touched(rules, layout, before, runner)
        runner.bumped = advance_movers(rules, layout, before, after, runner)
        runner.busy = (
            runner.bumped != 0
            or (runner.x != x or runner.y != y or runner.z != z)
            or not obstacles(rules, layout, after, x, y - 1, z, 1)
            or touched(rules, layout, after, runner) & ~touching & ~(1 << AIR) != 0
        )


@inlined
def _resolve(
    rules: Rules, layout: Layout, phase: int, runners: np.ndarray, count: int, trail: np.ndarray
) -> None:
    """Finish the moves that the busy runners have begun."""
    if count > 1:
        give_way(runners)
    for number in range(count * rules.changing):
        one = runners[number]
        left = has_moved(one) or one.y != one.from_y
        if left and may_change(rules, layout, one.from_x, one.from_z):
            leave(rules, layout, phase, one.from_x, one.from_y, one.from_z)
    for turn in range(count):
        runner = drawn(runners, turn) if count > 1 else runners[0]
        if runner.busy and runner.termination == RUNNING:
            held = count > 1 and runner.bumped and runner.y != OUT
            if held and obstacles(rules, layout, phase, runner.x, runner.y, runner.z, BODY):
                runner.y = OUT  # Pushed by a mover, with another runner in the way.
            passed, runner.touched = 0, runner.bumped
            if not runner.leaping:
                fall(rules, layout, phase, runner)
                sent_on = rules.glides and has_moved(runner) and (runner.dx or runner.dz) != 0
                if sent_on and would_glide(rules, layout, phase, runner):
                    passed = glide(rules, layout, phase, runners, runner, trail)
            _grant(rules, layout, phase, runner, passed)
            if runner.termination == GOAL:
                _award_place(rules, runners, runner)
            elif runner.y == OUT:
                runner.fell_x, runner.fell_z = runner.x, runner.z
                respawn(rules, layout, runners, runner)
            if not runner.leaping or runner.termination != RUNNING:
                note_hop(runner, trail, False)
    for number in range(count):
        # An episode can end in mid-leap, above the highest level that keys and views provide for.
        if runners[number].termination != RUNNING:
            runners[number].y = min(runners[number].y, rules.palette.shape[1])


@inlined
def _grant(rules: Rules, layout: Layout, phase: int, runner: Record, passed: int) -> None:
    """Add the rewards of where the runner has come to be, and of what it bumped or `passed`."""
    runner.collisions += runner.bumped != 0
    kinds = runner.bumped | passed
    if runner.y == OUT:
        runner.reward += rules.fall_reward
        runner.falls += 1
    else:
        runner.touched |= touched(rules, layout, phase, runner)
        kinds |= runner.touched
        pass_checkpoints(rules, runner, runner.x, runner.z)
        if may_change(rules, layout, runner.x, runner.z):
            wear_touched(rules, layout, phase, runner)
    block = 0
    while kinds:
        if kinds & 1:
            runner.reward += rules.blocks[block].reward
            # Failing wins.
            runner.termination = max(runner.termination, rules.blocks[block].termination)
        kinds >>= 1
        block += 1


@inlined
def _award_place(rules: Rules, runners: np.ndarray, runner: Record) -> None:
    place = 1
    for number in range(len(runners)):
        place += runners[number].place != 0
    runner.place = place
    if place <= len(rules.place_rewards):
        runner.reward += rules.place_rewards[place - 1]
    for number in range(len(runners) if place == rules.qualify else 0):
        if runners[number].termination == RUNNING:
            runners[number].termination = FAIL


@kernel
def reset(rules: Rules, layout: Layout, runners: np.ndarray) -> bool:
    """Put the runners on the start, with no reward yet. Return whether all found room."""
    for number in range(len(runners)):
        runner = runners[number]
        runner.checkpoints, runner.termination, runner.place, runner.z = 0, RUNNING, 0, NONE
        _clear_tally(runner)
    room = True
    for turn in range(len(runners)):
        room &= place_on_start(rules, layout, runners, drawn(runners, turn))
    return room
