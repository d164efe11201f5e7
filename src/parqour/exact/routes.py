"""The route that a policy takes through a table."""

from typing import NamedTuple

import numpy as np

from parqour.tables.mdp import Mdp
from parqour.worlds.schema import RUNNING

LONGEST = 100_000  # Steps of a route that goes round and round.


class Route(NamedTuple):
    states: list[int]  # One more than there are actions.
    actions: list[int]
    ending: int  # RUNNING if it ran out of time, or came back to a state that it had been in


def follow(mdp: Mdp, policy: np.ndarray, start: int) -> Route:
    """Follow `policy` until it ends or loops, taking the likeliest way on where there is chance.

    It is int [states], or a `Timed.plan`, which may come back to a state and still go on.
    """
    outcomes, plan = mdp.outcomes, np.atleast_2d(policy)
    states, actions, seen, ending = [int(start)], list[int](), set(), RUNNING
    while ending == RUNNING and (len(actions) < mdp.max_steps or mdp.gamma < 1):
        if states[-1] in seen and (len(plan) == 1 or len(actions) >= LONGEST):
            break
        seen.add(states[-1])
        left = max(1, mdp.max_steps - len(actions))
        actions.append(int(plan[min(left, len(plan)) - 1, states[-1]]))
        pair = states[-1] * mdp.actions + actions[-1]
        outcome = max(
            range(outcomes.first[pair], outcomes.first[pair + 1]),
            key=lambda way: (outcomes.next_state[way] not in seen, outcomes.probability[way]),
        )
        states.append(int(outcomes.next_state[outcome]))
        ending = int(outcomes.ending[outcome])
    return Route(states, actions, ending)
