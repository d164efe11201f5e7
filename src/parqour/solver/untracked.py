"""What a policy really collects where an MDP's states leave out some one-time rewards."""

import numpy as np

from parqour._util.arrays import Floats
from parqour.mdp.mdp import Untracked
from parqour.solver.chain import Chain


def return_bounds(chain: Chain, untracked: Untracked) -> tuple[float, float]:
    """Return the least and the most that the policy's return can be, from the only start.

    They are equal if it has no chance in it, as its one episode can then be followed.
    """
    most = _total(chain, untracked.rewards)
    if chain.deterministic:
        exact = most + _collected(chain, untracked)
        return exact, exact
    return _total(chain, chain.mdp.rewards), most + untracked.bonus


def _total(chain: Chain, rewards: Floats) -> float:
    mdp, amounts = chain.mdp, chain.chosen(rewards)
    if mdp.gamma < 1:
        return chain.total(amounts, mdp.gamma)[mdp.starts].item()
    totals, cut_off = chain.episode_totals(amounts)
    return totals.item() + cut_off.item() * mdp.timeout_reward


def _collected(chain: Chain, untracked: Untracked) -> float:
    """Sum the one-time rewards along the episode. Once a state repeats, no new one can come."""
    mdp, state, total = chain.mdp, chain.mdp.starts.item(), 0.0
    given, visited = np.zeros(len(untracked.amounts), bool), set[int]()
    while mdp.choices[state] and state not in visited:
        if mdp.gamma == 1 and len(visited) == mdp.max_steps:
            break
        total += mdp.gamma ** len(visited) * untracked.give(state, chain.policy[state], given)
        visited.add(state)
        state = int(mdp.outcomes.next_state[mdp.outcomes.first[chain.pairs[state]]])
    return total
