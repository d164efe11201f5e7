"""Choosing actions. `q` is [states, actions]; a state has `choices` actions."""

from parqour._util.arrays import Floats, RandomState
from parqour._util.compiled import inlined
from parqour._util.rng import roll


@inlined
def greedy(q: Floats, state: int, choices: int) -> tuple[int, float]:
    """Return argmax_a Q(s, a), the first on ties, and max_a Q(s, a)."""
    best, value = 0, q[state, 0]
    for action in range(1, choices):
        # Written as arithmetic, since a processor would guess a branch here wrong.
        best += (action - best) * (q[state, action] > value)
        value = max(value, q[state, action])
    return best, value


@inlined
def greedy_at_random(q: Floats, state: int, choices: int, random: RandomState) -> int:
    """Return argmax_a Q(s, a), with each of the ties equally likely."""
    best, value = greedy(q, state, choices)
    ties = 1
    for action in range(best + 1, choices):
        if q[state, action] == value:
            ties += 1
            if roll(random) * ties < 1:
                best = action
    return best


@inlined
def epsilon_greedy(
    best: int, choices: int, epsilon: float, random: RandomState
) -> tuple[int, bool]:
    """Return any action with probability epsilon, and otherwise `best`; and whether it explored."""
    if roll(random) < epsilon:
        return int(roll(random) * choices), True
    return best, False
