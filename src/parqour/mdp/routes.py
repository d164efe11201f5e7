"""The route that a policy takes through an MDP."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parqour._util.arrays import Ints, RandomState
from parqour.mdp.mdp import Mdp, sample, sample_reward
from parqour.mdp.terminations import RUNNING

LONGEST = 100_000  # Steps of a route that goes round and round.

# An action for each state, a `Timed.plan`, or a function that is asked about each state in turn.
StatePolicy: TypeAlias = Ints | Callable[[int], int]


class Route(NamedTuple):
    states: list[int]  # One more than there are actions.
    actions: list[int]
    rewards: list[float]
    termination: int  # RUNNING if it ran out of time, or came back to a state that it had been in
    cells: Any = None  # If it is a real episode, what `Pictures.route_cells` gives for it.


def follow(
    mdp: Mdp,
    policy: StatePolicy,
    start: int,
    random: RandomState | None = None,
    longest: int = LONGEST,
) -> Route:
    """Follow `policy`, with outcomes drawn from `random`.

    Without `random` it takes the likeliest way on, and stops where it would only repeat itself.
    """
    outcomes, plan = mdp.outcomes, np.atleast_2d(0 if callable(policy) else policy)
    route, seen = Route([int(start)], [], [], RUNNING), set[int]()
    repeats = random is None and len(plan) == 1 and not callable(policy)
    steps = mdp.states if repeats else longest
    for step in range(min(steps, mdp.max_steps) if mdp.gamma == 1 or callable(policy) else steps):
        state = route.states[-1]
        if route.termination != RUNNING or (repeats and state in seen):
            break
        seen.add(state)
        row = min(max(1, mdp.max_steps - step), len(plan)) - 1
        action = policy(state) if callable(policy) else int(plan[row, state])
        pair = state * mdp.actions + action
        if random is None:
            outcome = max(
                range(outcomes.first[pair], outcomes.first[pair + 1]),
                key=lambda index: (
                    outcomes.next_state[index] not in seen,
                    outcomes.probability[index],
                ),
            )
            route.rewards.append(float(outcomes.reward[outcome]))
        else:
            outcome = sample(outcomes, pair, random)
            route.rewards.append(sample_reward(outcomes, outcome, random))
        route.actions.append(action)
        route.states.append(int(outcomes.next_state[outcome]))
        route = route._replace(termination=int(outcomes.termination[outcome]))
    return route
