"""The best that can be done in `max_steps` at gamma 1, by backward induction (Bellman, 1957)."""

from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour._util.compiled import compiled, kernel
from parqour.mdp.mdp import Mdp, Outcomes
from parqour.mdp.reachability import reachable
from parqour.mdp.terminations import RUNNING
from parqour.solver.chain import Chain, is_far
from parqour.solver.policy_iteration import ROUNDING, backup

MAX_BACKUPS = 10**10
MAX_PLAN_ENTRIES = 200_000_000
MAX_SWEEPS = 50  # Of the quick proof, before it gives way to backward induction.


class Timed(NamedTuple):
    values: Floats  # [starts]; NaN past MAX_BACKUPS
    # int16 [rows, states]: the best action with 1, 2, ... steps left. The last row serves for any
    # more. There are no rows if they would not fit in memory.
    plan: Ints


def limit_is_harmless(mdp: Mdp, q: Floats, best: Chain) -> bool:
    """Try to prove quickly that V* at the starts is also the optimum within `max_steps`.

    That is so if a `best` policy for Q* = `q` ends in time, and none gains by being cut off.
    """
    if mdp.deterministic and mdp.max_steps >= np.count_nonzero(mdp.choices):
        in_time = np.isfinite(q[mdp.starts].max(axis=1))  # A route that ends repeats no state.
    else:
        in_time = best.ends_within(mdp.max_steps, mdp.starts)
    if not in_time.all():
        return False
    timeout = mdp.timeout_reward
    if mdp.deterministic:
        # With `subsidy` added to each step, no walk collects more than U. So one of max_steps
        # gets at most U - subsidy * max_steps.
        margin, walks = q[mdp.starts].max(axis=1) - timeout, np.zeros(mdp.states)
        subsidy = 2 * max(0.0, -margin.min()) / mdp.max_steps
        settled = _best_walks(mdp.outcomes, mdp.actions, subsidy, walks)
        if settled and (walks[mdp.starts] - subsidy * mdp.max_steps <= margin).all():
            return True
    values = q[reachable(mdp, mdp.starts, mdp.available)].max(axis=1)
    if values.min() >= timeout:  # Whatever is cut off was worth having.
        return True
    # If every step costs something, no policy that is any good can last long.
    cost = -mdp.outcomes.reward[mdp.goes_on].max(initial=-np.inf)
    at_stake = max(values.max(), 0) - values.min() + 2 * abs(timeout)
    at_stake += mdp.outcomes.reward[~mdp.goes_on].max(initial=0)
    return cost > 0 and is_far(mdp.max_steps, 1 + at_stake / cost)


@kernel
def _best_walks(outcomes: Outcomes, actions: int, subsidy: float, walks: Floats) -> bool:
    """Raise `walks` to U(s) = max(0, max_a r + subsidy + U(s')) over steps that end nothing."""
    for _ in range(MAX_SWEEPS):
        raised = False
        for state in range(len(walks) - 1, -1, -1):
            for step in range(
                outcomes.first[state * actions], outcomes.first[(state + 1) * actions]
            ):
                total = outcomes.reward[step] + subsidy + walks[outcomes.next_state[step]]
                if outcomes.termination[step] == RUNNING and total > walks[state]:
                    walks[state], raised = total, True
        if not raised:
            return True
    return False


def backward_induction(mdp: Mdp, preferred: Ints) -> Timed:
    """Solve V_0 = timeout_reward, V_{h+1}(s) = max_a r(s, a) + E[V_h(s')], up to max_steps.

    An action is kept until another is strictly better, starting from `preferred`, int [states].
    """
    states = np.flatnonzero(reachable(mdp, mdp.starts, mdp.available))
    affordable = MAX_BACKUPS // (len(states) * mdp.actions)
    values = np.tile([mdp.timeout_reward, abs(mdp.timeout_reward)], (2, mdp.states, 1))
    # Only the rows that get written take up memory.
    plan = np.zeros(
        (max(1, min(mdp.max_steps, MAX_PLAN_ENTRIES // mdp.states)), mdp.states), np.int16
    )
    problem = (mdp.outcomes, mdp.rewards, mdp.choices, states, mdp.max_steps, affordable)
    rows = _induct(*problem, values, preferred.copy(), plan)
    found = values[0, mdp.starts, 0] if rows else np.full(len(mdp.starts), np.nan)
    return Timed(found, plan[: rows if rows <= len(plan) else 0])


@kernel
def _induct(
    outcomes: Outcomes,
    reward: Floats,
    choices: Ints,
    states: Ints,
    steps: int,
    affordable: int,
    values: Floats,
    policy: Ints,
    plan: Ints,
) -> int:
    """Write V_steps into `values[0, :, 0]`. Return the sweeps made, or 0 past `affordable`."""
    now, later, actions = values[0], values[1], reward.shape[1]
    can_end = False
    for state in states:
        for outcome in range(
            outcomes.first[state * actions], outcomes.first[(state + 1) * actions]
        ):
            can_end |= outcomes.termination[outcome] != RUNNING
    for done in range(1, min(steps, affordable) + 1):
        low, high, settled = np.inf, -np.inf, True
        for state in states:
            held = policy[state]
            best, size = backup(outcomes, reward[state, held], 1.0, now, state * actions + held)
            for action in range(choices[state]):
                value, other = backup(
                    outcomes, reward[state, action], 1.0, now, state * actions + action
                )
                if value > best + ROUNDING / 100 * max(size, other):
                    best, size, policy[state] = value, other, action
            later[state, 0], later[state, 1] = best, size
            plan[min(done, len(plan)) - 1, state] = policy[state]
            change = best - now[state, 0]
            low, high = min(low, change), max(high, change)
            settled &= abs(change) <= 4e-16 * size
        # If every value moved alike, and no termination can break that, it always will.
        steady = low == high and not can_end
        for state in states:
            now[state, 0] = later[state, 0] + (low * (steps - done) if steady else 0.0)
            now[state, 1] = later[state, 1]
        if settled or steady:
            return done
    return steps if steps <= affordable else 0


def without_clock(mdp: Mdp, plan: Ints) -> Ints:
    """Return int [states]: the action that a `Timed.plan` takes most often in each state."""
    chances = np.zeros(mdp.states)
    chances[mdp.starts] = mdp.start_chances
    taken = _occupancy(mdp.outcomes, mdp.actions, plan, mdp.max_steps, chances)
    return np.where(taken.any(axis=1), taken.argmax(axis=1), plan[-1])


@compiled
def _occupancy(outcomes: Outcomes, actions: int, plan: Ints, steps: int, chances: Floats) -> Floats:
    """Return [states, actions]: how often each pair is expected to be taken."""
    taken = np.zeros((len(chances), actions))
    for step in range(min(steps, 2 * len(plan))):
        row, onward = plan[min(steps - step, len(plan)) - 1], np.zeros(len(chances))
        for state in np.flatnonzero(chances):
            taken[state, row[state]] += chances[state]
            pair = state * actions + row[state]
            for outcome in range(outcomes.first[pair], outcomes.first[pair + 1]):
                if outcomes.termination[outcome] == RUNNING:
                    onward[outcomes.next_state[outcome]] += (
                        chances[state] * outcomes.probability[outcome]
                    )
        chances = onward
    return taken
