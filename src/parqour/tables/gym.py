"""The table of a Gymnasium env that publishes one as `P`."""

from typing import Any

import numpy as np
from gymnasium import Env, spaces

from parqour.errors import InputError
from parqour.tables.listed import Outcome, table_from
from parqour.tables.mdp import Mdp
from parqour.worlds.gym import GymWorld
from parqour.worlds.schema import FAIL, GOAL, RUNNING

_STARTS = ("initial_state_distrib", "isd")


def publishes_table(env: Env) -> bool:
    """Whether `P` and the chances of each start tell the whole of what the env does."""
    core: Any = env.unwrapped
    space = env.observation_space
    numbered = isinstance(space, spaces.Discrete) and space == core.observation_space
    # Taxi's fickle passenger changes its mind in `step`, behind the back of `P`.
    honest = not getattr(core, "fickle_passenger", False)
    return numbered and honest and hasattr(core, "P") and any(hasattr(core, s) for s in _STARTS)


def gym_table(world: GymWorld) -> Mdp:
    """An ending counts as a goal if no other ending pays more."""
    env = world.make()
    if not publishes_table(env):
        raise InputError(
            "this env publishes no table (P and initial_state_distrib), so it has no exact "
            "optimum and no tabular learner. `parqour train` runs the DQN on it."
        )
    core: Any = env.unwrapped
    count, actions = core.observation_space.n, core.action_space.n
    chances = np.array(next(getattr(core, s) for s in _STARTS if hasattr(core, s)), float)
    # Only what can be reached has actions: `P` also lists moves out of goals and cliffs.
    listed: dict[int, list[list[Any]]] = {}
    waiting = np.flatnonzero(chances).tolist()
    while waiting:
        if (state := waiting.pop()) not in listed:
            listed[state] = [_ways(core.P, state, action, count) for action in range(actions)]
            waiting += [way[1] for ways in listed[state] for way in ways if not way[3]]
    every = [way for state in listed.values() for ways in state for way in ways]
    prize = max((reward for _, _, reward, ends in every if ends), default=None)

    def outcome(chance: float, after: int, reward: float, ends: bool) -> Outcome:
        return Outcome(
            chance, after, reward, (GOAL if reward == prize else FAIL) if ends else RUNNING
        )

    states = [
        [[outcome(*way) for way in ways] for ways in listed.get(state, [])]
        for state in range(count)
    ]
    return table_from(states, chances, gamma=world.gamma, max_steps=world.time_limit)


def _ways(table: Any, state: int, action: int, states: int) -> list[tuple[float, int, float, bool]]:
    try:
        ways = [(float(p), int(s), float(r), bool(e)) for p, s, r, e in table[state][action] if p]
    except (LookupError, TypeError, ValueError):
        ways = []
    sound = all(p > 0 and 0 <= after < states and np.isfinite(r) for p, after, r, _ in ways)
    if not sound or abs(sum(way[0] for way in ways) - 1) > 1e-6:
        raise InputError(
            f"P[{state}][{action}] should list (chance, next state, reward, terminated), with "
            "finite rewards and chances that sum to 1. Mend the env."
        )
    return ways
