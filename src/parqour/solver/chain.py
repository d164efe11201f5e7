"""What a fixed policy collects: sums along the Markov chain that it makes of an MDP."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.compiled import compiled
from parqour.mdp.mdp import Mdp, Outcomes
from parqour.mdp.reachability import NEVER, paths_to

STOP = -1
FAR = 32  # A chance under e^-FAR is lost in rounding.
STATES_AT_ONCE = 100_000
MAX_PRODUCTS = 3 * 10**9  # For one sum over a time limit: some seconds. Beyond it the sum is NaN.


class Chain:
    """An MDP under `policy`, int [states]. Amounts and their sums are [states, kinds]."""

    def __init__(self, mdp: Mdp, policy: Ints) -> None:
        self.mdp, self.policy = mdp, policy
        self.acting = mdp.choices > 0
        self._factors: dict[float, Any] = {}

    @property
    def deterministic(self) -> bool:
        return self.mdp.deterministic

    @cached_property
    def pairs(self) -> Ints:
        return np.arange(self.mdp.states) * self.mdp.actions + self.policy

    @property
    def taken(self) -> Bools:
        """bool [states, actions]."""
        return self.mdp.available & (np.arange(self.mdp.actions) == self.policy[:, None])

    def chosen(self, *amounts: Floats | Bools) -> Floats:
        """Pick the policy's own entries from tables of [states, actions]."""
        return np.stack([amount.reshape(-1)[self.pairs] for amount in amounts], axis=1)

    @cached_property
    def ends(self) -> Bools:
        """bool [states]: whether an episode from there ends with probability 1."""
        if self.deterministic:
            return np.isfinite(self.lengths)
        mdp, taken = self.mdp, self.taken
        trapped = self.acting & (paths_to(mdp, ~mdp.goes_on, taken).steps == NEVER)
        into_trap = mdp.goes_on & trapped[mdp.outcomes.next_state]
        return paths_to(mdp, into_trap, taken).steps == NEVER

    @cached_property
    def lengths(self) -> Floats:
        """[states]: the expected steps to a terminal state, or NaN."""
        return self.total(self.acting[:, None].astype(float), 1.0)[:, 0]

    def total(self, amounts: Floats, gamma: float) -> Floats:
        """Solve V = amounts + gamma P V. At gamma 1 it is NaN where the episode may never end."""
        if self.deterministic:
            return _sum_along(self._successors, np.ascontiguousarray(amounts), float(gamma))
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import splu

        states = np.flatnonzero(self.ends) if gamma == 1 else np.arange(self.mdp.states)
        if gamma not in self._factors:
            system = eye_array(len(states)) - gamma * self.matrix[states][:, states]
            # Pivoting on the diagonal never subtracts from a sum of amounts, so signs are exact.
            options = {"SymmetricMode": True}
            self._factors[gamma] = splu(system.tocsc(), "MMD_AT_PLUS_A", 0, options=options)
        sums = np.full(amounts.shape, np.nan)
        sums[states] = self._factors[gamma].solve(amounts[states])
        return sums

    def ends_within(self, steps: int, starts: Ints) -> Bools:
        """Return bool [starts]: whether the episode is sure, to within rounding, to end in time."""
        if self.deterministic:
            return self.lengths[starts] <= steps
        ends = self.ends[starts]
        if is_far(steps, float(np.nanmax(self.lengths, initial=0))):
            return ends
        if len(starts) > 1 or not ends.all() or steps * self.matrix.nnz > MAX_PRODUCTS:
            return np.zeros(len(starts), bool)
        return np.array([self._follow(starts[0], 1.0, steps)[1] < math.exp(-FAR)])

    def _follow(self, start: int, gamma: float, steps: int) -> tuple[Floats, float]:
        matrix = self.matrix
        return _occupancy(matrix.indptr, matrix.indices, gamma * matrix.data, steps, start)

    def episode_returns(self) -> Floats:
        """Return [starts]: the undiscounted reward that an episode of `max_steps` collects."""
        totals, cut_off = self.episode_totals(self.chosen(self.mdp.rewards))
        return totals[:, 0] + cut_off * self.mdp.timeout_reward

    def episode_totals(self, amounts: Floats) -> tuple[Floats, Floats]:
        """Return the sums over an episode from each start, and the chance that it is cut off."""
        mdp = self.mdp
        both = np.hstack([amounts, self.chosen(mdp.expect(~mdp.goes_on))])
        totals = self.total_within(both, 1.0, mdp.max_steps, mdp.starts)
        cut_off = 1 - totals[:, -1]
        return totals[:, :-1], np.where(cut_off < 1e-12, 0, cut_off)

    def total_within(self, amounts: Floats, gamma: float, steps: int, starts: Ints) -> Floats:
        """Return sum_{t < steps} (gamma P)^t amounts at `starts`, as [starts, kinds]."""
        if self.ends_within(steps, starts).all():
            return self.total(amounts, gamma)[starts]
        if not self.deterministic:
            return _sum_by_terms(gamma * self.matrix, amounts, steps)[starts]
        return _sum_by_doubling(self._successors, amounts, gamma, steps, starts)

    @cached_property
    def _successors(self) -> Ints:
        outcomes = self.mdp.outcomes
        outcome = outcomes.first[self.pairs] * self.acting
        return np.where(self.acting & self.mdp.goes_on[outcome], outcomes.next_state[outcome], STOP)

    @cached_property
    def matrix(self) -> Any:
        return transition_matrix(self.mdp)[self.pairs]


class MixedChain(Chain):
    """An MDP under a stochastic policy, whose `chances` are [states, actions]."""

    deterministic = False

    def __init__(self, mdp: Mdp, chances: Floats) -> None:
        super().__init__(mdp, chances.argmax(axis=1))
        self.chances = chances * mdp.available

    @property
    def taken(self) -> Bools:
        return self.chances > 0

    def chosen(self, *amounts: Floats | Bools) -> Floats:
        means = [(self.chances * np.where(self.taken, one, 0)).sum(axis=1) for one in amounts]
        return np.stack(means, axis=1)

    @cached_property
    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        mdp, outcomes = self.mdp, self.mdp.outcomes
        chance = self.chances.reshape(-1)[mdp.pair_of] * outcomes.probability * mdp.goes_on
        entries = chance, outcomes.next_state, outcomes.first[:: mdp.actions]
        return csr_array(entries, shape=(mdp.states, mdp.states))

    def total_within(self, amounts: Floats, gamma: float, steps: int, starts: Ints) -> Floats:
        """From one start, following its chances forward is quicker than factoring the chain."""
        if len(starts) > 1 or steps * self.matrix.nnz > MAX_PRODUCTS:
            return super().total_within(amounts, gamma, steps, starts)
        visits = self._follow(starts[0], gamma, steps)[0]
        return (visits[:, None] * amounts).sum(axis=0, keepdims=True)


def chain_of(mdp: Mdp, policy: Ints | Floats) -> Chain:
    """`policy` is an action for each state, or the chances of all, [states, actions]."""
    if policy.ndim == 1:
        return Chain(mdp, np.asarray(policy, np.int64))
    if np.isin(policy, (0, 1)).all():
        return Chain(mdp, policy.argmax(axis=1))
    return MixedChain(mdp, np.asarray(policy, float))


@compiled
def _occupancy(
    first: Ints, after: Ints, chance: Floats, steps: int, start: int
) -> tuple[Floats, float]:
    """Return sum_{t < steps} e_start P^t, [states], and the chance of outlasting those steps.

    P is in compressed sparse rows.
    """
    visits, now, later = np.zeros((3, len(first) - 1))
    now[start] = 1.0
    for _ in range(steps):
        left = 0.0
        for state in range(len(now)):
            if now[state] > 1e-200:  # Subnormal numbers are slow.
                visits[state] += now[state]
                left += now[state]
                for entry in range(first[state], first[state + 1]):
                    later[after[entry]] += now[state] * chance[entry]
            now[state] = 0.0
        now, later = later, now
        if left * steps < 1e-17:
            break
    return visits, now.sum()


def values_of_policies(mdp: Mdp, policies: Ints) -> Floats:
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
    def shifted(array: Ints, stride: int) -> Ints:
        return (array + stride * np.arange(copies, dtype=np.int32)[:, None]).reshape(-1)

    outcomes, count = mdp.outcomes, len(mdp.outcomes.reward)
    first = np.append(shifted(outcomes.first[:-1], count), np.int32(copies * count))
    tiled = Outcomes._make([first, *(np.tile(array, copies) for array in outcomes[1:])])
    tiled = tiled._replace(next_state=shifted(outcomes.next_state, mdp.states))
    starts = shifted(mdp.starts, mdp.states)
    return replace(mdp, outcomes=tiled, choices=np.tile(mdp.choices, copies), starts=starts)


def is_far(steps: int, mean_length: float) -> bool:
    """Whether an episode outlasts `steps` with a chance under e^-32, given its worst mean length.

    By Markov's inequality, each stretch of e * mean_length steps cuts the chance by a factor of e.
    """
    return bool(steps >= FAR * np.ceil(np.e * mean_length))


def transition_matrix(mdp: Mdp) -> Any:
    """Return sparse [pairs, states]: the chance that a pair leads on to a state."""
    from scipy.sparse import csr_array

    outcomes = mdp.outcomes
    return csr_array(
        (outcomes.probability * mdp.goes_on, outcomes.next_state, outcomes.first),
        shape=(mdp.states * mdp.actions, mdp.states),
    )


def _sum_by_terms(matrix: Any, term: Floats, steps: int) -> Floats:
    total = np.zeros_like(term)
    for done in range(1, steps + 1):
        if done * matrix.nnz > MAX_PRODUCTS:
            return np.full_like(total, np.nan)
        total += term
        previous, term = term, matrix @ term
        left = steps - done
        # Once the terms stand still to within rounding, the rest of the sum is a product.
        if done % 16 == 0:
            drift = np.abs(term - previous).max(axis=0)
            size = np.abs(term).max(axis=0)
            if ((drift <= 1e-16 * size) | (size * left <= 1e-17 * np.abs(total).max(axis=0))).all():
                return total + left * term
    return total


def _sum_by_doubling(
    successors: Ints, amounts: Floats, gamma: float, steps: int, starts: Ints
) -> Floats:
    # STOP indexes this added last state, which has no reward and leads to itself.
    leap, gained = np.append(successors, STOP), np.pad(amounts, ((0, 1), (0, 0)))
    total, weight = np.zeros((len(starts), amounts.shape[1])), 1.0
    while steps:
        if steps & 1:
            total += weight * gained[starts]
            starts, weight = leap[starts], weight * gamma
        gained, leap, gamma = gained + gamma * gained[leap], leap[leap], gamma * gamma
        steps >>= 1
    return total


@compiled
def _sum_along(successors: Ints, amounts: Floats, gamma: float) -> Floats:
    states, kinds = amounts.shape
    sums = np.empty((states, kinds))
    walk_of = np.full(states, STOP, np.int64)
    path = np.empty(states, np.int64)
    for walk in range(states):
        state, length = walk, 0
        while state != STOP and walk_of[state] == STOP:
            walk_of[state], path[length] = walk, state
            state, length = successors[state], length + 1
        if state != STOP and walk_of[state] == walk:  # The walk has met itself: a loop.
            for kind in range(kinds):
                lap, weight, at = amounts[state, kind], gamma, successors[state]
                while at != state:
                    lap += weight * amounts[at, kind]
                    weight, at = weight * gamma, successors[at]
                sums[state, kind] = lap / (1 - weight) if gamma < 1 else np.nan
        for index in range(length - 1, -1, -1):
            at, after = path[index], successors[path[index]]
            for kind in range(kinds):
                rest = 0.0 if after == STOP else gamma * sums[after, kind]
                sums[at, kind] = amounts[at, kind] + rest
    return sums
