"""The route that a policy takes through a table."""

from typing import NamedTuple

import numpy as np

from parqour.tables.mdp import Mdp
from parqour.worlds.schema import RUNNING


class Route(NamedTuple):
    states: list[int]  # One more than there are actions.
    actions: list[int]
    ending: int  # RUNNING if it came back to a state that it had been in


def follow(mdp: Mdp, policy: np.ndarray, start: int) -> Route:
    """Follow `policy` until it ends or loops, taking the likeliest way on where there is chance."""
    outcomes = mdp.outcomes
    states, actions, seen, ending = [int(start)], [], set(), RUNNING
    while ending == RUNNING and states[-1] not in seen:
        seen.add(states[-1])
        actions.append(int(policy[states[-1]]))
        pair = states[-1] * mdp.actions + actions[-1]
        outcome = max(
            range(outcomes.first[pair], outcomes.first[pair + 1]),
            key=lambda way: (outcomes.next_state[way] not in seen, outcomes.probability[way]),
        )
        states.append(int(outcomes.next_state[outcome]))
        ending = int(outcomes.ending[outcome])
    return Route(states, actions, ending)
