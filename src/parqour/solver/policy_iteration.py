"""Policy iteration (Howard, 1960) that is safe at gamma 1."""

from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.compiled import inlined, kernel
from parqour.mdp.mdp import Mdp, Outcomes
from parqour.mdp.reachability import NEVER, paths_to, sure_paths_to
from parqour.mdp.terminations import RUNNING
from parqour.mdp.value_iteration import value_iteration
from parqour.solver.chain import Chain

# Two values are equal if they differ by less than this share of the rewards summed to make them.
ROUNDING = 1e-12
HEAD_START_SWEEPS = 30


class Unbounded(Exception):
    """A loop gains reward on every lap."""

    def __init__(self, policy: Ints, looping: Bools) -> None:
        self.policy, self.looping = policy, looping


class Best(NamedTuple):
    chain: Chain  # Under a best policy.
    q: Floats  # [states, actions]; -inf for an action that is ruled out
    gaps: Floats  # [states, actions]: V(s) - Q(s, a), and exactly 0 for a best action


def iterate(mdp: Mdp, reward: Floats, gamma: float, allowed: Bools) -> Best:
    """Solve Q(s, a) = reward(s, a) + gamma E[max_a' Q(s', a')] over the `allowed` pairs.

    `reward` and `allowed` are [states, actions]. At gamma 1 only policies that are sure to end
    count. Starting from one and switching only for a strict gain keeps it so, unless a loop
    gains reward, which raises Unbounded.
    """
    if gamma == 1:
        paths, allowed = sure_paths_to(mdp, ~mdp.goes_on, allowed)
    else:
        paths = paths_to(mdp, ~mdp.goes_on, allowed)
    policy = np.where(paths.steps == NEVER, allowed.argmax(axis=1), paths.action)
    live = allowed.any(axis=1)
    if mdp.breadth_first:
        policy, order = (
            _head_start(mdp, reward, gamma, allowed, policy),
            np.flatnonzero(live)[::-1].copy(),
        )
    else:  # Sweeping outwards from the goals carries their value a long way in one pass.
        to_goal = paths_to(mdp, mdp.reaches_goal, allowed)
        order = np.append(to_goal.order, np.flatnonzero(live & (to_goal.steps == NEVER)))
    sweeps = 4 if mdp.deterministic else 100
    magnitude = np.abs(reward)

    kept, tolerance = policy, ROUNDING
    while True:
        chain = Chain(mdp, policy)
        sums = chain.total(chain.chosen(reward, magnitude), gamma)
        looping = live & np.isnan(sums[:, 0])
        if looping.any():
            # Rounding in a badly conditioned system can fake a gain, but not a sizeable one.
            if mdp.deterministic or tolerance > 1e-8:
                raise Unbounded(policy, looping)
            policy, tolerance = kept, tolerance * 100
            continue
        kept, policy = policy, policy.copy()
        problem = (mdp.outcomes, reward, float(gamma), allowed)
        if not _improve(*problem, order, sweeps, tolerance, sums.copy(), policy):
            break
    q, gaps = np.full(allowed.shape, -np.inf), np.full(allowed.shape, np.inf)
    _compare(*problem, tolerance, sums, q, gaps)
    return Best(chain, q, gaps)


def _head_start(mdp: Mdp, reward: Floats, gamma: float, allowed: Bools, policy: Ints) -> Ints:
    """Return a policy that is likely to be the best already, and is sure to end if `policy` is."""
    next_state = np.where(mdp.goes_on, mdp.outcomes.next_state, -1).reshape(allowed.shape)
    rewards = np.where(allowed, reward, -np.inf)
    _, actions, settled = value_iteration(next_state, rewards, float(gamma), HEAD_START_SWEEPS)
    guess = np.where(allowed[np.arange(mdp.states), actions], actions, policy)
    sound = settled and (gamma < 1 or Chain(mdp, guess).ends[allowed.any(axis=1)].all())
    return guess if sound else policy


@inlined
def backup(
    outcomes: Outcomes, reward: float, gamma: float, sums: Floats, pair: int
) -> tuple[float, float]:
    """Return a pair's value, and the same sum over the sizes of the rewards."""
    value = size = 0.0
    for outcome in range(outcomes.first[pair], outcomes.first[pair + 1]):
        if outcomes.termination[outcome] == RUNNING:
            value += outcomes.probability[outcome] * sums[outcomes.next_state[outcome], 0]
            size += outcomes.probability[outcome] * sums[outcomes.next_state[outcome], 1]
    return reward + gamma * value, abs(reward) + gamma * size


@kernel
def _improve(
    outcomes: Outcomes,
    reward: Floats,
    gamma: float,
    allowed: Bools,
    order: Ints,
    sweeps: int,
    tolerance: float,
    sums: Floats,
    policy: Ints,
) -> bool:
    """Raise `sums` and switch `policy` in place. Return whether any action was switched."""
    actions = allowed.shape[1]
    for sweep in range(sweeps):
        switched = False
        for state in order:
            held = policy[state]
            best, size = backup(outcomes, reward[state, held], gamma, sums, state * actions + held)
            for action in range(actions):
                if allowed[state, action] and action != held:
                    pair = state * actions + action
                    value, other = backup(outcomes, reward[state, action], gamma, sums, pair)
                    if value > best + tolerance * max(size, other):
                        best, size, policy[state], switched = value, other, action, True
            sums[state, 0], sums[state, 1] = best, size
        if not switched:
            return sweep > 0
    return True


@kernel
def _compare(
    outcomes: Outcomes,
    reward: Floats,
    gamma: float,
    allowed: Bools,
    tolerance: float,
    sums: Floats,
    q: Floats,
    gaps: Floats,
) -> None:
    states, actions = allowed.shape
    for state in range(states):
        for action in range(actions):
            if allowed[state, action]:
                pair = state * actions + action
                q[state, action], size = backup(outcomes, reward[state, action], gamma, sums, pair)
                gap = sums[state, 0] - q[state, action]
                gaps[state, action] = gap if gap > tolerance * max(size, sums[state, 1]) else 0.0
