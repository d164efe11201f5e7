"""The exact values of many policies at once."""

from dataclasses import replace

import numpy as np

from parqour.exact.chain import Chain
from parqour.tables.mdp import Mdp, Outcomes

STATES_AT_ONCE = 100_000


def values_of(mdp: Mdp, policies: np.ndarray) -> np.ndarray:
    """Return the grade's `value` for each of `policies`, int [policies, states]."""
    size = max(1, STATES_AT_ONCE // mdp.states)
    values = []
    for first in range(0, len(policies), size):
        chosen = policies[first : first + size]
        copies = _side_by_side(mdp, len(chosen))
        chain = Chain(copies, chosen.reshape(-1))
        if mdp.gamma == 1:
            totals = chain.episode_returns()
        else:
            totals = chain.total(chain.chosen(copies.rewards), mdp.gamma)[copies.starts, 0]
        values.append(totals.reshape(len(chosen), -1) @ mdp.start_chances)
    return np.concatenate(values)


def _side_by_side(mdp: Mdp, copies: int) -> Mdp:
    def shifted(array: np.ndarray, stride: int) -> np.ndarray:
        return (array + stride * np.arange(copies, dtype=np.int32)[:, None]).reshape(-1)

    outcomes, count = mdp.outcomes, len(mdp.outcomes.reward)
    first = np.append(shifted(outcomes.first[:-1], count), np.int32(copies * count))
    tiled = Outcomes(first, *(np.tile(array, copies) for array in outcomes[1:]))
    tiled = tiled._replace(next_state=shifted(outcomes.next_state, mdp.states))
    starts = shifted(mdp.starts, mdp.states)
    return replace(mdp, outcomes=tiled, choices=np.tile(mdp.choices, copies), starts=starts)
