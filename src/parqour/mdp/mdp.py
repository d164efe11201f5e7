"""A Markov decision process, and drawing steps from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints, RandomState
from parqour._util.compiled import inlined
from parqour._util.rng import normal, roll
from parqour.errors import InputError
from parqour.mdp.terminations import GOAL, RUNNING


class Outcomes(NamedTuple):
    """What can follow each pair of a state and an action, where pair = state * actions + action.

    A pair's outcomes are those from `first[pair]` up to `first[pair + 1]`.
    """

    first: Ints  # int32 [pairs + 1]
    probability: Floats  # float64, above zero
    next_state: Ints  # int32; after termination it is only where the episode stopped
    reward: Floats  # float64
    termination: Ints  # int8: RUNNING, GOAL or FAIL
    collisions: Ints  # int8
    noise: Floats = np.zeros(0)  # The reward's standard deviation; empty if all are 0


class Untracked(NamedTuple):
    """One-time rewards that are too many for the states to remember.

    The MDP's own rewards are pessimistic: they leave out the gains among these, and charge the
    costs every time. Such an MDP has one start and no chance.
    """

    rewards: Floats  # [states, actions]: all the other rewards
    amounts: Floats  # [one-time rewards]
    moves: Ints  # [states, actions]: a number for each pair, which alike pairs share
    first: Ints  # [moves + 1]: a move meets those from `met[first[move]]` up to the next move's
    met: Ints  # Indices into `amounts`.

    @property
    def bonus(self) -> float:
        """The most that they can add to a return."""
        return float(self.amounts.clip(0).sum())

    @property
    def gains(self) -> Floats:
        """[states, actions]: the most that they can add to each step."""
        moves = np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))
        sums = np.bincount(moves, self.amounts[self.met].clip(0), len(self.first))
        return sums.astype(float)[self.moves]

    def give(self, state: int, action: int, given: Bools) -> float:
        """Return the sum of those that a step meets and that are not yet `given`. Marks them."""
        move = self.moves[state, action]
        met = self.met[self.first[move] : self.first[move + 1]]
        total, given[met] = self.amounts[met] @ ~given[met], True
        return float(total)


class Relaxed(NamedTuple):
    """An easier MDP. Its optimum and `bonus` add up to no less than a world's own optimum."""

    mdp: "Mdp"
    bonus: float


@dataclass(frozen=True, eq=False)
class Mdp:
    """A Markov decision process in sparse arrays."""

    outcomes: Outcomes
    choices: Ints  # int32 [states]: how many actions each has; 0 where no agent ever acts
    starts: Ints  # int32: the states that episodes start in
    start_chances: Floats  # float64, summing to 1
    gamma: float
    max_steps: int
    has_goal: bool
    # The sum of all positive rewards, if the world's file shows that each comes once.
    reward_bound: float | None = None
    timeout_reward: float = 0.0  # A mission's reward when max_steps run out.
    untracked: Untracked | None = None
    # Whether it leaves out what may change the best policy, so that Q* is only a lower bound.
    slack: bool = False
    relaxed: Relaxed | None = None  # Where it is `slack` and has nothing `untracked`.
    # bool [states, actions]: an env's `action_mask`. What it leaves out only wastes a step.
    permitted: Bools | None = None
    # Whether each pair has one outcome, and states are numbered outwards from the starts.
    breadth_first: bool = False

    @property
    def states(self) -> int:
        return len(self.choices)

    @property
    def actions(self) -> int:
        """The most actions that any state has."""
        return (len(self.outcomes.first) - 1) // self.states

    @cached_property
    def available(self) -> Bools:
        """bool [states, actions]."""
        return np.arange(self.actions) < self.choices[:, None]

    @cached_property
    def deterministic(self) -> bool:
        return len(self.outcomes.probability) == self.choices.sum()

    @cached_property
    def pair_of(self) -> Ints:
        """int32 [outcomes]: the pair that each outcome follows."""
        counts = np.diff(self.outcomes.first)
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    @cached_property
    def rewards(self) -> Floats:
        """[states, actions]: the expected reward of each pair."""
        return self.expect(self.outcomes.reward)

    @property
    def bumps(self) -> Floats:
        """[states, actions]: the expected collisions of each pair."""
        return self.expect(self.outcomes.collisions)

    @cached_property
    def goes_on(self) -> Bools:
        """bool [outcomes]."""
        return self.outcomes.termination == RUNNING

    @cached_property
    def reaches_goal(self) -> Bools:
        """bool [outcomes]."""
        return self.outcomes.termination == GOAL

    def expect(self, amount: Floats | Ints | Bools) -> Floats:
        """Return the mean of `amount` [outcomes] after each pair, as [states, actions]."""
        if len(amount) == self.available.size and self.deterministic:
            return amount.astype(float).reshape(self.available.shape)
        weighted = self.outcomes.probability * amount
        sums = np.bincount(self.pair_of, weighted, self.states * self.actions)
        return sums.astype(float, copy=False).reshape(self.states, self.actions)

    def wrapped(self, policy: Ints | Floats) -> Ints | Floats:
        """In a state with fewer actions than others, an env counts round them again."""
        choices = np.maximum(self.choices, 1)
        if policy.ndim == 1:
            return policy % choices
        chances, columns = np.zeros(policy.shape), np.arange(self.actions) % choices[:, None]
        np.add.at(chances, (np.arange(self.states)[:, None], columns), policy)
        return chances

    def greedy(self, q: Floats) -> Ints:
        """Return pi(s) = argmax_a Q(s, a), [states], from `q` [states, actions]. Ties go first."""
        return masked_argmax(q, self.available if self.permitted is None else self.permitted)


def masked_argmax(q: Floats, mask: Bools | None) -> Ints:
    """Return the first best action that `mask` permits. Both are [states, actions]."""
    if mask is None:
        return q.argmax(axis=1)
    return np.where(mask, np.maximum(q, np.finfo(float).min), -np.inf).argmax(axis=1)


@inlined
def sample_start(starts: Ints, cumulative: Floats, random: RandomState) -> int:
    """Return the index of a start, drawn by the running sum of their chances."""
    draw = roll(random)
    index = int(draw * len(starts))  # Already right when all are equally likely.
    while index > 0 and draw < cumulative[index - 1]:
        index -= 1
    while index < len(starts) - 1 and draw >= cumulative[index]:
        index += 1
    return index


@inlined
def sample(outcomes: Outcomes, pair: int, random: RandomState) -> int:
    """Return one outcome of a pair, drawn by its probability. Advances `random`."""
    outcome, last = outcomes.first[pair], outcomes.first[pair + 1] - 1
    if outcome < last:
        left = roll(random) - outcomes.probability[outcome]
        while left >= 0 and outcome < last:
            outcome += 1
            left -= outcomes.probability[outcome]
    return outcome


@inlined
def sample_reward(outcomes: Outcomes, outcome: int, random: RandomState) -> float:
    if len(outcomes.noise) and outcomes.noise[outcome]:
        return outcomes.reward[outcome] + outcomes.noise[outcome] * normal(random)
    return outcomes.reward[outcome]


class TooManyStatesError(InputError):
    """An MDP would be too large to list."""
