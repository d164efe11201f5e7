"""A mission as an MDP."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from parqour.errors import InputError, unknown
from parqour.mdps.course import TooManyStatesError
from parqour.mdps.mdp import Mdp, Outcomes, Slack
from parqour.mdps.reachability import paths_to
from parqour.missions.reading.document import Node, parse
from parqour.missions.reading.setup import Setup, read_setup
from parqour.missions.simulating.commands import COMPASS, Command, accept
from parqour.missions.tabulating.one_time_rewards import track
from parqour.missions.tabulating.search import (
    HAZARDS,
    HORIZON,
    Explored,
    Move,
    arena,
    explore,
    needs_clock,
)
from parqour.worlds.mission import Mission
from parqour.worlds.schema import FAIL, GOAL, RUNNING, printable

DEFAULT_TIME_LIMIT = 1_000
_USE_DISCRETE = "Put <DiscreteMovementCommands/> before it."
_RELATIVE = ("move 1", "move -1", "strafe 1", "strafe -1", "turn 1", "turn -1")


class MissionMdp(NamedTuple):
    mdp: Mdp
    positions: np.ndarray  # int [states, 3]
    corner: np.ndarray  # The z and the x of the north-west cell of the top-down picture.


@lru_cache(4)
def _read(xml: str, seed: int) -> Setup:
    return read_setup(Node(parse(xml)), seed)


def setup_of(mission: Mission) -> Setup:
    return _read(mission.xml, mission.seed)


def completed(mission: Mission) -> Mission:
    """Return the mission with its title and its actions spelt out, having checked both."""
    setup = setup_of(mission)
    title = mission.title or printable(" ".join(setup.summary.split()))[:200] or None
    actions = tuple(map(_with_argument, mission.actions)) or _default_actions(setup)
    mission = mission.model_copy(update={"title": title, "actions": actions})
    commands_of(mission)
    return mission


def _with_argument(action: str) -> str:
    action = f"move{action}" if action in COMPASS else action
    return action if " " in action or action == "quit" else f"{action} 1"


def _default_actions(setup: Setup) -> tuple[str, ...]:
    permitted = {verb for h in setup.handlers if h.kind == "DiscreteMovement" for verb in h.allowed}
    compass = tuple(f"move{way} 1" for way in COMPASS if f"move{way}" in permitted)
    if actions := compass or tuple(a for a in _RELATIVE if a.split()[0] in permitted):
        return actions
    for handler in setup.handlers:
        if handler.kind in ("ContinuousMovement", "HumanLevel"):
            raise handler.node.refusal("continuous movement", _USE_DISCRETE)
    raise InputError(
        "it permits no discrete move. Add <DiscreteMovementCommands/>, or name --actions."
    )


def commands_of(mission: Mission) -> list[Command]:
    handlers, commands = setup_of(mission).handlers, []
    for action in mission.actions:
        if (command := accept(handlers, action)) is None:
            verbs, verb = [v.lower() for h in handlers for v in h.allowed], action.split()[0]
            problem = (
                f"the mission does not accept `{action}`."
                if verb in verbs
                else unknown("or barred command", verb, verbs)
            )
            raise InputError(f"actions: {problem}")
        if command.handler.kind == "ContinuousMovement":
            raise command.handler.node.refusal(f"`{action}` as continuous movement", _USE_DISCRETE)
        commands.append(command)
    return commands


def mission_mdp(mission: Mission) -> MissionMdp:
    return _cached_mdp(mission.model_dump_json(exclude={"name", "title"}))


@lru_cache(4)
def _cached_mdp(keys: str) -> MissionMdp:
    mission = Mission.model_validate_json(keys)
    setup, commands = setup_of(mission), commands_of(mission)
    rules, stage = setup.rules, setup.stage
    deadline = min((deadline for deadline, _ in rules.deadlines), default=math.inf)
    cycles = not stage.animations or stage.cycle(int(min(HORIZON, deadline))) is not None
    timed = needs_clock(rules) or not cycles
    explored = explore(setup, commands, timed)
    found = _build(mission, explored, timed)
    if timed or not (rules.deadlines or rules.quotas):
        return found
    # `max_steps` counts an action as one tick, which is wrong by as long as its falls take.
    ticks, steps = _quickest_goal(explored)
    delayed = mission.falls_take_time and ticks > steps + 1
    if delayed and ticks > deadline:
        return _build(mission, explore(setup, commands, True), True)
    # With no goal in time, running out the clock may be the best that can be done.
    fewest = paths_to(found.mdp, found.mdp.reaches_goal).steps[0]
    if not 0 < fewest <= found.mdp.max_steps or (delayed and 4 * ticks > deadline):
        with suppress(TooManyStatesError):
            if len(found.positions) * found.mdp.max_steps < 20_000:
                found = _build(mission, explore(setup, commands, True), True)
    return found


def _goal_test(moves: list[list[Move]]) -> Callable[[Move], bool]:
    """A terminal step is a goal if its reward is positive; or, where none is, if it is free."""
    rewarded = any(move.ends and move.worth > 0 for row in moves for move in row)
    return lambda move: move.ends and (move.worth > 0 if rewarded else move.worth == 0)


def _quickest_goal(explored: Explored) -> tuple[int, int]:
    """Return the first tick at which a goal can be reached, and the actions that takes; or 0, 0."""
    is_goal, done = _goal_test(explored.moves), set()
    queue = [(explored.first_tick, 0, 0, False)]
    while queue:
        tick, steps, state, arrived = heappop(queue)
        if arrived:
            return tick, steps
        for move in explored.moves[state] if state not in done else ():
            heappush(queue, (tick + move.ticks, steps + 1, move.after, is_goal(move)))
        done.add(state)
    return 0, 0


def _build(mission: Mission, explored: Explored, timed: bool) -> MissionMdp:
    setup, commands, (moves, positions, _) = setup_of(mission), commands_of(mission), explored
    tracked, is_goal = track(moves, len(commands)), _goal_test(moves)
    terminations, bumps = np.zeros((2, len(moves), len(commands)), np.int8)
    for state, row in enumerate(moves):
        for action, move in enumerate(row):
            terminations[state, action] = GOAL if is_goal(move) else FAIL if move.ends else RUNNING
            bumps[state, action] = move.bumps
    acting = np.array([bool(row) for row in moves])[tracked.places]
    columns = (tracked.after, tracked.reward, terminations[tracked.places], bumps[tracked.places])
    first = np.append(0, np.cumsum(acting.repeat(len(commands)))).astype(np.int32)
    outcomes = Outcomes(first, np.ones(first[-1]), *(column[acting].ravel() for column in columns))

    rules = setup.rules
    limits = [*rules.deadlines, *((q.limit, q.code) for q in rules.quotas if q.verbs is None)]
    steps, code = min(limits, default=(DEFAULT_TIME_LIMIT, ""))
    declared = bool(rules.place_quits or rules.item_quits) or any(
        w.types - HAZARDS for w, _ in rules.touch_quits
    )
    mdp = Mdp(
        outcomes,
        choices=acting * np.int32(len(commands)),
        starts=np.zeros(1, np.int32),
        start_chances=np.ones(1),
        gamma=mission.gamma,
        max_steps=mission.max_steps or min(max(steps, 1), 10**9),
        has_goal=declared or bool((outcomes.termination == GOAL).any()),
        slack=None if tracked.exact else Slack(tracked.generous, tracked.bonus),
        lap_rewards=tracked.generous if tracked.forgets else None,
        timeout_reward=0.0
        if timed
        else sum(p.amount for p in rules.terms_at_end(code) if not p.dimension),
    )
    return MissionMdp(mdp, positions[tracked.places], arena(setup)[0][::-1])
