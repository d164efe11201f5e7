"""What sets the tabular methods apart: the value that each bootstraps from, and what it updates."""

from typing import NamedTuple

import numpy as np

from parqour.agents.tabular.rules import greedy, greedy_at_random, td_update
from parqour.compiled import inlined, kernel
from parqour.sim.dice import roll

Q, SARSA, EXPECTED_SARSA, DOUBLE_Q, Q_LAMBDA, DYNA_Q = range(6)  # In TabularAgent's order.
TRAIL = 512  # The most steps that a trace reaches back.
FAINT = 1e-6  # A trace weaker than this is dropped.
# What Dyna-Q remembers of the last time that it tried an action.
MEMORY = np.dtype(
    [("reward", "f8"), ("after", "i4"), ("action", "i2"), ("goes_on", "?")], align=True
)


class Extras(NamedTuple):
    """Arrays that only one method uses. For the others they are empty."""

    twins: np.ndarray  # double-q: [2, states, actions], whose mean is Q
    trail: np.ndarray  # q-lambda: int64 [TRAIL], the pairs with a trace, latest first
    model: np.ndarray  # dyna-q: MEMORY [states, actions], in the order tried
    tried: np.ndarray  # dyna-q: int32 [states], how many actions each has in `model`
    known: np.ndarray  # dyna-q: int32 [states], the states visited, in order
    used: np.ndarray  # int64 [1]: how much of `trail` or `known` is filled


def make_extras(method: int, q: np.ndarray) -> Extras:
    states = len(q) * (method == DYNA_Q)
    return Extras(
        np.stack([q, q]) if method == DOUBLE_Q else np.zeros((0, 0, 0)),
        np.zeros(TRAIL * (method == Q_LAMBDA), np.int64),
        np.zeros((states, q.shape[1]), MEMORY),
        np.zeros(states, np.int32),
        np.zeros(states, np.int32),
        np.zeros(1, np.int64),
    )


@inlined
def expected_value(q: np.ndarray, state: int, choices: int, epsilon: float) -> float:
    """Return (1 - epsilon) max_a Q(s, a) + epsilon mean_a Q(s, a)."""
    total = 0.0
    for action in range(choices):
        total += q[state, action]
    return (1 - epsilon) * greedy(q, state, choices)[1] + epsilon * total / choices


@inlined
def double_value(
    twins: np.ndarray, mine: int, state: int, choices: int, random: np.ndarray
) -> float:
    """Return Q_other(s, argmax_a Q_mine(s, a))."""
    return twins[1 - mine, state, greedy_at_random(twins[mine], state, choices, random)]


@kernel
def spread_back(q: np.ndarray, extras: Extras, pair: int, change: float, fading: float) -> None:
    """Add `change` * fading^age to each earlier pair on the trail, and put `pair` at its head.

    A pair that comes again has its trace replaced. `fading` is gamma lambda.
    """
    trail, trace, kept = extras.trail, 1.0, 1
    newer, trail[0] = trail[0], pair
    for age in range(1, min(extras.used[0] + 1, len(trail))):
        trace *= fading
        if trace < FAINT:
            break
        trail[age], newer = (-1 if newer == pair else newer), trail[age]
        if trail[age] >= 0:
            q[divmod(trail[age], q.shape[1])] += change * trace
        kept += 1
    extras.used[0] = kept


@inlined
def remember(
    extras: Extras, state: int, action: int, reward: float, after: int, goes_on: bool
) -> None:
    if extras.tried[state] == 0:
        extras.known[extras.used[0]] = state
        extras.used[0] += 1
    place = 0
    while place < extras.tried[state] and extras.model[state, place].action != action:
        place += 1
    extras.tried[state] = max(extras.tried[state], place + 1)
    memory = extras.model[state, place]
    memory.action, memory.reward, memory.after, memory.goes_on = action, reward, after, goes_on


@inlined
def recall(extras: Extras, random: np.ndarray) -> tuple[int, int]:
    """Return a visited state, and the place in the model of an action that was tried there."""
    state = extras.known[int(roll(random) * extras.used[0])]
    return state, int(roll(random) * extras.tried[state])


@kernel
def plan(
    q: np.ndarray,
    choices: np.ndarray,
    extras: Extras,
    alpha: float,
    gamma: float,
    random: np.ndarray,
) -> bool:
    """Make one Q-learning update on a remembered step. Return whether it changed anything."""
    state, place = recall(extras, random)
    memory = extras.model[state, place]
    value = greedy(q, memory.after, choices[memory.after])[1] if memory.goes_on else 0.0
    before = q[state, memory.action]
    q[state, memory.action] = td_update(before, memory.reward, gamma, value, alpha)
    return q[state, memory.action] != before
