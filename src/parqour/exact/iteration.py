"""Policy iteration that is safe at gamma 1, and backward induction over a fixed horizon."""

from typing import NamedTuple

import numpy as np

from parqour.compiled import inlined, kernel
from parqour.exact.chain import Chain
from parqour.tables.mdp import Mdp, Outcomes
from parqour.tables.paths import NEVER, paths_to, reachable, sure_paths_to
from parqour.worlds.schema import RUNNING

# Two values are equal if they differ by less than this share of the rewards summed to make them.
ROUNDING = 1e-12
MAX_BACKUPS = 10**10


class Unbounded(Exception):
    """A loop pays more with every lap."""

    def __init__(self, policy: np.ndarray, looping: np.ndarray) -> None:
        self.policy, self.looping = policy, looping


class Best(NamedTuple):
    policy: np.ndarray  # int [states]
    q: np.ndarray  # [states, actions]; -inf for an action that is ruled out
    gaps: np.ndarray  # [states, actions]: V(s) - Q(s, a), and exactly 0 for a best action


def iterate(mdp: Mdp, reward: np.ndarray, gamma: float, allowed: np.ndarray) -> Best:
    """Solve Q(s, a) = reward(s, a) + gamma E[max_a' Q(s', a')] over the `allowed` pairs.

    `reward` and `allowed` are [states, actions]. At gamma 1 only policies that are sure to end
    count. Starting from one and switching only for a strict gain keeps it so, unless a loop pays,
    which raises Unbounded.
    """
    if gamma == 1:
        paths, allowed = sure_paths_to(mdp, ~mdp.goes_on, allowed)
    else:
        paths = paths_to(mdp, ~mdp.goes_on, allowed)
    policy = np.where(paths.steps == NEVER, allowed.argmax(axis=1), paths.action)
    live = allowed.any(axis=1)
    # Sweeping outwards from the goals carries their value a long way in one pass.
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
    return Best(policy, q, gaps)


@inlined
def _backup(
    outcomes: Outcomes, reward: float, gamma: float, sums: np.ndarray, pair: int
) -> tuple[float, float]:
    """Return a pair's value, and the same sum over the sizes of the rewards."""
    value = size = 0.0
    for outcome in range(outcomes.first[pair], outcomes.first[pair + 1]):
        if outcomes.ending[outcome] == RUNNING:
            value += outcomes.probability[outcome] * sums[outcomes.next_state[outcome], 0]
            size += outcomes.probability[outcome] * sums[outcomes.next_state[outcome], 1]
    return reward + gamma * value, abs(reward) + gamma * size


@kernel
def _improve(
    outcomes: Outcomes,
    reward: np.ndarray,
    gamma: float,
    allowed: np.ndarray,
    order: np.ndarray,
    sweeps: int,
    tolerance: float,
    sums: np.ndarray,
    policy: np.ndarray,
) -> bool:
    """Raise `sums` and switch `policy` in place. Return whether any action was switched."""
    actions = allowed.shape[1]
    for sweep in range(sweeps):
        switched = False
        for state in order:
            held = policy[state]
            best, size = _backup(outcomes, reward[state, held], gamma, sums, state * actions + held)
            for action in range(actions):
                if allowed[state, action] and action != held:
                    pair = state * actions + action
                    value, other = _backup(outcomes, reward[state, action], gamma, sums, pair)
                    if value > best + tolerance * max(size, other):
                        best, size, policy[state], switched = value, other, action, True
            sums[state, 0], sums[state, 1] = best, size
        if not switched:
            return sweep > 0
    return True


@kernel
def _compare(
    outcomes: Outcomes,
    reward: np.ndarray,
    gamma: float,
    allowed: np.ndarray,
    tolerance: float,
    sums: np.ndarray,
    q: np.ndarray,
    gaps: np.ndarray,
) -> None:
    states, actions = allowed.shape
    for state in range(states):
        for action in range(actions):
            if allowed[state, action]:
                pair = state * actions + action
                q[state, action], size = _backup(outcomes, reward[state, action], gamma, sums, pair)
                gap = sums[state, 0] - q[state, action]
                gaps[state, action] = gap if gap > tolerance * max(size, sums[state, 1]) else 0.0


def best_within(mdp: Mdp, steps: int, starts: np.ndarray) -> np.ndarray:
    """Return the best undiscounted return in `steps` steps from `starts`; NaN past MAX_BACKUPS.

    V_0 = 0, and V_{h+1}(s) = max_a r(s, a) + E[V_h(s')].
    """
    states = np.flatnonzero(reachable(mdp, starts, mdp.available))
    affordable = MAX_BACKUPS // (len(states) * mdp.actions)
    values = np.zeros((2, mdp.states, 2))
    done = _induct(mdp.outcomes, mdp.rewards, mdp.choices, states, steps, affordable, values)
    return values[0, starts, 0] if done else np.full(len(starts), np.nan)


@kernel
def _induct(
    outcomes: Outcomes,
    reward: np.ndarray,
    choices: np.ndarray,
    states: np.ndarray,
    steps: int,
    affordable: int,
    values: np.ndarray,
) -> bool:
    """Write V_steps into `values[0, :, 0]`, or return False after `affordable` sweeps."""
    now, later = values[0], values[1]
    for done in range(1, min(steps, affordable) + 1):
        low, high, can_end = np.inf, -np.inf, False
        for state in states:
            best = -np.inf
            for action in range(choices[state]):
                pair = state * reward.shape[1] + action
                best = max(best, _backup(outcomes, reward[state, action], 1.0, now, pair)[0])
                for outcome in range(outcomes.first[pair], outcomes.first[pair + 1]):
                    can_end |= outcomes.ending[outcome] != RUNNING
            later[state, 0] = best
            low, high = min(low, best - now[state, 0]), max(high, best - now[state, 0])
        # If every value moved alike, and no ending can break that, it always will.
        steady = low == high and (low == 0 or not can_end)
        for state in states:
            now[state, 0] = later[state, 0] + (low * (steps - done) if steady else 0.0)
        if steady:
            return True
    return steps <= affordable
