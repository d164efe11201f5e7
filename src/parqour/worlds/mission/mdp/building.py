"""A mission as an MDP."""

import math
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools
from parqour.mdp.mdp import Mdp, Outcomes, TooManyStatesError
from parqour.mdp.reachability import paths_to
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.mdp.value_iteration import value_iteration
from parqour.worlds.mission.actions import (
    actions_of,
    commands_of,
    declares_goal,
    default_actions,
    is_continuous,
    setup_of,
    spelt_out,
    time_limit,
)
from parqour.worlds.mission.mdp.one_time_rewards import track
from parqour.worlds.mission.mdp.search import Explored, arena, explore, horizon, needs_clock
from parqour.worlds.mission.schema import Mission
from parqour.worlds.schema import printable

CONTINUOUS = "its movement is continuous, so it has no table of states."
TRAINS = "`parqour train` learns it with the DQN, and gives a sampled grade."


class MissionMdp(NamedTuple):
    mdp: Mdp
    positions: np.ndarray  # int [states, 3]
    corner: np.ndarray  # The z and the x of the north-west cell of the top-down picture.


def completed(mission: Mission) -> Mission:
    """Return the mission with its title and its actions spelt out, having checked both."""
    setup = setup_of(mission)
    title = mission.title or printable(" ".join(setup.summary.split()))[:200] or None
    actions = tuple(map(spelt_out, mission.actions))
    mission = mission.model_copy(update={"title": title, "actions": actions})
    if actions:
        commands_of(mission)
        return mission
    simplest, *wider = (
        mission.model_copy(update={"actions": actions, "widened": index > 0})
        for index, actions in enumerate(default_actions(setup, mission.ticks))
    )
    if not wider or not declares_goal(setup) or reaches_goal(simplest) is not False:
        return simplest
    return next((one for one in wider if reaches_goal(one) is not False), simplest)


def reaches_goal(mission: Mission) -> bool | None:
    """Whether its actions can reach a goal, if it has an MDP to tell by."""
    found = _cached_mdp(_keys(mission))
    return None if isinstance(found, str) else bool(found.mdp.reaches_goal.any())


def mission_mdp(mission: Mission) -> MissionMdp:
    if isinstance(found := _cached_mdp(_keys(mission)), str):
        raise TooManyStatesError(f"{found} {TRAINS}")
    return found


def _keys(mission: Mission) -> str:
    return mission.model_dump_json(
        exclude={"name", "title", "observation", "generator", "widened", "view"}
    )


@lru_cache(4)
def _cached_mdp(keys: str) -> MissionMdp | str:
    """Return the MDP, or the reason why there is none."""
    mission = Mission.model_validate_json(keys)
    try:
        return CONTINUOUS if is_continuous(mission) else _tabulated(mission)
    except TooManyStatesError as error:
        return str(error)


def _tabulated(mission: Mission) -> MissionMdp:
    setup, actions, (steps, _) = setup_of(mission), actions_of(mission), time_limit(mission)
    rules, stage = setup.rules, setup.stage
    deadline = min((deadline for deadline, _ in rules.deadlines), default=math.inf)
    # Where an action can use several commands, a quota is no fixed number of actions.
    uneven = len(actions.orders) > len(mission.actions) and any(
        q.verbs is None for q in rules.quotas
    )
    timed = needs_clock(rules) or uneven
    if stage.animations and stage.kinds.plain:
        timed = timed or stage.cycle(horizon(setup)) is None
    if stage.animations and not (timed or stage.kinds.plain):
        explored = explore(setup, actions, timed, steps, _timeout_reward(mission))
    else:
        explored = explore(setup, actions, timed)
    found = _build(mission, explored, timed)
    if timed or not (rules.deadlines or rules.quotas):
        return found
    # `max_steps` counts an action as one tick, which is wrong by as long as its falls take.
    ticks, fewest = _quickest_goal(explored) if rules.deadlines else (0, 0)
    delayed = ticks > fewest + 1 and not mission.has_old_rule("falls_take_time")
    if delayed and ticks > deadline:
        return _build(mission, explore(setup, actions, True), True)
    # With no goal in time, running out the clock may be the best that can be done.
    fewest = paths_to(found.mdp, found.mdp.reaches_goal).steps[0]
    # An ending on the very last command also gets the reward for running out.
    just_in_time = fewest == steps and _timeout_reward(mission) and not stage.kinds.plain
    if not 0 < fewest <= steps or just_in_time or (delayed and 4 * ticks > deadline):
        with suppress(TooManyStatesError):
            if len(found.positions) * steps < 20_000:
                found = _build(mission, explore(setup, actions, True), True)
    return found


def _timeout_reward(mission: Mission) -> float:
    return sum(term.amount for term in time_limit(mission)[1] if not term.dimension)


def _goals(moves: np.ndarray) -> Bools:
    """A terminal step is a goal if its reward is positive; or, where none is, if it is free."""
    rewarded = moves["ends"] & (moves["worth"] > 0)
    return rewarded if rewarded.any() else moves["ends"] & (moves["worth"] == 0)


def _quickest_goal(explored: Explored) -> tuple[int, int]:
    """Return the first tick at which a goal can be reached, and the actions that takes; or 0, 0."""
    moves, unit = explored.moves, len(explored.moves) + 1
    dead = (moves["after"] < 0) | (moves["ends"] & ~_goals(moves))
    rewards = np.where(dead, -np.inf, -(moves["ticks"] * float(unit) + 1))
    best = value_iteration(np.where(moves["ends"], -1, moves["after"]), rewards, 1.0, unit)[0][0]
    if not np.isfinite(best):
        return 0, 0
    ticks, steps = divmod(round(-best), unit)
    return explored.first_tick + ticks, steps


def _build(mission: Mission, explored: Explored, timed: bool) -> MissionMdp:
    setup, moves, tracked = setup_of(mission), explored.moves, track(explored)
    terminations = np.where(_goals(moves), GOAL, np.where(moves["ends"], FAIL, RUNNING)).astype(
        np.int8
    )
    acting, count = explored.acting[tracked.places], len(mission.actions)
    columns = (
        tracked.after,
        tracked.reward,
        terminations[tracked.places],
        moves["bumps"][tracked.places],
    )
    first = np.append(0, np.cumsum(acting.repeat(count))).astype(np.int32)
    outcomes = Outcomes(first, np.ones(first[-1]), *(column[acting].ravel() for column in columns))
    mdp = Mdp(
        outcomes,
        choices=acting * np.int32(count),
        starts=np.zeros(1, np.int32),
        start_chances=np.ones(1),
        gamma=mission.gamma,
        max_steps=time_limit(mission)[0],
        has_goal=declares_goal(setup) or bool((outcomes.termination == GOAL).any()),
        untracked=tracked.untracked,
        slack=not tracked.exact,
        timeout_reward=0.0 if timed else _timeout_reward(mission),
    )
    return MissionMdp(mdp, explored.positions[tracked.places], arena(setup)[0][::-1])
