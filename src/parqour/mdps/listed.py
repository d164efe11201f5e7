"""MDPs from plain lists of what can follow each action."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from parqour.arrays import Floats
from parqour.mdps.mdp import Mdp, Outcomes
from parqour.worlds.listed import Listed
from parqour.worlds.schema import GOAL, TERMINATIONS

DEFAULT_TIME_LIMIT = 1_000


class Outcome(NamedTuple):
    probability: float
    next_state: int
    reward: float
    termination: int
    collisions: int = 0
    noise: float = 0.0


def mdp_from(
    states: Sequence[Sequence[Sequence[Outcome]]], start_chances: Floats, **keys: Any
) -> Mdp:
    """Return the MDP in which `states[state][action]` lists the outcomes."""
    choices = np.array([len(actions) for actions in states], np.int32)
    counts = np.zeros((len(states), choices.max()), np.int32)
    for state, actions in enumerate(states):
        counts[state, : len(actions)] = [len(outcomes) for outcomes in actions]
    columns = zip(
        *(outcome for actions in states for outcomes in actions for outcome in outcomes),
        strict=True,
    )
    kinds = (float, np.int32, float, np.int8, np.int8, float)
    *arrays, noise = (np.array(column, kind) for column, kind in zip(columns, kinds, strict=True))
    first = np.append(0, np.cumsum(counts)).astype(np.int32)
    outcomes = Outcomes._make([first, *arrays, noise if noise.any() else np.zeros(0)])
    starts = np.flatnonzero(start_chances).astype(np.int32)
    keys.setdefault("has_goal", bool((outcomes.termination == GOAL).any()))
    return Mdp(outcomes, choices, starts, start_chances[starts] / start_chances.sum(), **keys)


def listed_mdp(world: Listed) -> Mdp:
    number = {name: state for state, name in enumerate(world.states)}
    states = [
        [
            [
                Outcome(
                    1.0,
                    number[outcome.to or name],
                    outcome.reward,
                    TERMINATIONS[outcome.ends],
                    0,
                    outcome.noise,
                )
            ]
            for _, outcome in world.choices(name)
        ]
        for name in world.states
    ]
    time_limit = world.max_steps or DEFAULT_TIME_LIMIT
    return mdp_from(states, np.eye(1, len(states))[0], gamma=world.gamma, max_steps=time_limit)
