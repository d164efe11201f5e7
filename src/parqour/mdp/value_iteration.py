"""Value iteration (Bellman, 1957) where each action has one outcome."""

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour._util.compiled import kernel

HASTE = 1e-9  # Each step is charged this much more, so that a free loop never ties with a finish.


def value_iteration(
    next_state: Ints, reward: Floats, gamma: float, sweeps: int
) -> tuple[Floats, Ints, bool]:
    """Solve V(s) = max_a Q(s, a), where Q(s, a) = r(s, a) + gamma V(s') and V is 0 at an ending.

    Values rise from a lower bound. Sweeps run from the far end and from the near end in turn, and
    each backup uses the newest values, so one sweep carries a value a long way.

    Args:
        next_state: [states, actions]; below 0 where the episode ends.
        reward: [states, actions].

    Returns:
        V and the first best action, both [states]; and whether V settled within `sweeps`.
    """
    floor = -np.inf
    if gamma < 1:
        floor = min(0.0, reward[np.isfinite(reward)].min(initial=0) - HASTE) / (1 - gamma)
    values, actions = np.full(len(reward), floor), np.zeros(len(reward), np.int32)
    return values, actions, _sweep(next_state, reward, gamma, sweeps, values, actions)


@kernel
def _sweep(
    next_state: Ints, reward: Floats, gamma: float, sweeps: int, values: Floats, actions: Ints
) -> bool:
    states, count = reward.shape
    for sweep in range(sweeps + 1):
        settled = True
        for turn in range(states):
            state = turn if sweep % 3 == 2 else states - 1 - turn
            best, choice = -np.inf, 0
            for action in range(count):
                after = next_state[state, action]
                q = reward[state, action] + (gamma * values[after] - HASTE if after >= 0 else 0.0)
                if q > best:
                    best, choice = q, action
            settled &= best <= values[state] + 1e-3 * HASTE
            values[state], actions[state] = best, choice
        if settled:
            break
    return settled
