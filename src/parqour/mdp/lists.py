"""MDPs from plain lists of what can follow each action."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from parqour._util.arrays import Floats
from parqour.mdp.mdp import Mdp, Outcomes
from parqour.mdp.terminations import GOAL, RUNNING

Transitions = dict[int, dict[int, list[tuple[float, int, float, bool]]]]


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


def transitions_of(mdp: Mdp) -> Transitions:
    """Return an MDP in Gymnasium's form. A state in which no agent acts ends where it is."""
    first, chance, after, reward, termination = (array.tolist() for array in mdp.outcomes[:5])
    every = [*zip(chance, after, reward, (code != RUNNING for code in termination), strict=True)]

    def listed(state: int, choices: int, action: int) -> list[tuple[float, int, float, bool]]:
        if not choices:
            return [(1.0, state, 0.0, True)]
        pair = state * mdp.actions + action % choices
        return every[first[pair] : first[pair + 1]]

    return {
        state: {action: listed(state, choices, action) for action in range(mdp.actions)}
        for state, choices in enumerate(mdp.choices.tolist())
    }
