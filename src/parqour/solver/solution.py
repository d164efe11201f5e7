"""The exact optimum of an MDP."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour.mdp.mdp import Mdp
from parqour.mdp.reachability import reachable
from parqour.solver.chain import Chain
from parqour.solver.finite_horizon import (
    Timed,
    backward_induction,
    limit_is_harmless,
    without_clock,
)
from parqour.solver.policy_iteration import Best, Unbounded, iterate
from parqour.solver.untracked import return_bounds

OPTIMAL_WITHIN = 1e-9
UNBOUNDED = (
    "A loop gains reward on every lap, so only max_steps limits the return, and Q* is infinite."
)
TOO_LONG = "There is no exact optimum: the MDP is too large to solve over max_steps steps."
NEEDS_CLOCK = (
    "Reaching this optimum needs a clock, which a Q-table lacks: the best action changes with the "
    "steps that are left. The best policy that the solver found without one collects {:.6g}, "
    "which is {:.2g} less."
)
BOUNDED = (
    "There is no exact optimum: {} make too many states. It is proven to lie between {:g} and {:g}."
)
NO_Q = "The optimum is exact, but {} make too many states to work out Q*."


class Solution:
    """The best that can be done in an MDP, at its own discount unless another is given.

    `q`, `v` and `policy` know no time limit. At gamma 1, `optimum` is that within `max_steps`.
    """

    def __init__(self, mdp: Mdp, gamma: float | None = None) -> None:
        self.mdp = mdp = mdp if gamma is None else replace(mdp, gamma=gamma)
        self.gamma = mdp.gamma
        self.states = int(np.count_nonzero(mdp.choices))
        self.loop: Unbounded | None = None
        self.best = self._solve(mdp.available)
        if self.best is None:  # A loop that no start can reach does no harm.
            in_reach = reachable(mdp, mdp.starts, mdp.available)
            self.best = self._solve(mdp.available & in_reach[:, None])

    def _solve(self, allowed: Bools) -> Best | None:
        try:
            best, self.loop = iterate(self.mdp, self.mdp.rewards, self.gamma, allowed), None
        except Unbounded as loop:
            best, self.loop = None, loop
        return best

    @property
    def q(self) -> Floats | None:
        """Q*, [states, actions]. It is NaN on walls, and at gamma 1 -inf if none is sure to end."""
        if self.best is None:
            return None
        # Equally good actions are made equal to the last bit, so that rounding breaks no tie.
        q = np.where(self.best.gaps == 0, self.best.q.max(axis=1, keepdims=True), self.best.q)
        return np.where(self.mdp.available, q, np.nan)

    @property
    def v(self) -> Floats | None:
        """V*, [states]: the largest of Q*, and 0 where no agent acts."""
        if self.best is None:
            return None
        return np.where(self.mdp.choices > 0, self.best.q.max(axis=1), 0.0)

    @cached_property
    def timed(self) -> Timed | None:
        """The solution within `max_steps`, where that may differ from the one with no limit."""
        if self.gamma < 1:
            return None
        if self.best is not None:
            if limit_is_harmless(self.mdp, self.best.q, self.best.chain):
                return None
            # Of equally good policies, the quickest may end in time where the first did not.
            if limit_is_harmless(self.mdp, self.best.q, Chain(self.mdp, self.unlimited)):
                return None
        return backward_induction(self.mdp, self.unlimited)

    @cached_property
    def start_values(self) -> Floats:
        """[starts]: each start's optimum, or NaN."""
        if self.timed is not None:
            return self.timed.values
        assert self.best is not None
        return self.best.q[self.mdp.starts].max(axis=1)

    @property
    def start_optima(self) -> Floats:
        """[starts]: as `start_values`, but with any one-time rewards that the MDP leaves out."""
        if not self.mdp.slack:
            return self.start_values
        low, high = self._proven
        return np.array([low if high - low <= OPTIMAL_WITHIN * abs(low) else np.nan])

    @property
    def optimum(self) -> float | None:
        """The best expected return, as a mean over the starts. If it is None, `why_none` says."""
        return mean_or_none(self.start_optima, self.mdp.start_chances)

    @property
    def bounds(self) -> tuple[float, float] | None:
        """Proven limits on the optimum, where too many states keep it from being known."""
        if not self.mdp.slack or self.optimum is not None or np.isnan(self._proven).any():
            return None
        return self._proven

    @cached_property
    def _proven(self) -> tuple[float, float]:
        """The optimum is at least what the best route found collects.

        With no untracked costs, it is at most the optimum where each untracked gain is given
        outright, and at most that where each is given every time that it is met.
        """
        mdp, untracked = self.mdp, self.mdp.untracked
        if mdp.relaxed is not None:
            easier = Solution(mdp.relaxed.mdp, self.gamma).start_values[0]
            return float(self.start_values[0]), float(easier + mdp.relaxed.bonus)
        assert untracked is not None

        def under(rewards: Floats) -> Solution:
            outcomes = mdp.outcomes._replace(reward=rewards.reshape(-1)[mdp.pair_of])
            return Solution(replace(mdp, outcomes=outcomes, untracked=None, slack=False))

        found = return_bounds(Chain(mdp, self.best_stationary), untracked)[0]
        high = under(untracked.rewards).start_values.item() + untracked.bonus
        if untracked.bonus and not (repeating := under(untracked.rewards + untracked.gains)).loop:
            high = np.fmin(high, repeating.start_values.item())
        return float(np.fmax(found, self.start_values.item())), float(high)

    @property
    def _cause(self) -> str:
        return "cells that change" if self.mdp.relaxed else "one-time rewards"

    @property
    def why_none(self) -> str | None:
        if self.bounds:
            return BOUNDED.format(self._cause, *self.bounds)
        return TOO_LONG if self.optimum is None else None

    @property
    def notes(self) -> list[str]:
        notes = [
            self.why_none or (NO_Q.format(self._cause) if self.mdp.slack else None),
            UNBOUNDED if self.loop else None,
        ]
        if self.needs_clock:
            returns, chances = self._without_clock[1], self.mdp.start_chances
            notes.append(
                NEEDS_CLOCK.format(returns @ chances, (self.start_values - returns) @ chances)
            )
        return [note for note in notes if note]

    @property
    def needs_clock(self) -> bool:
        """Whether no policy of the state alone has been found that reaches the optimum."""
        if self.timed is None or self.optimum is None:
            return False
        return self._falls_short(self._without_clock[1])

    def _falls_short(self, returns: Floats) -> bool:
        best = self.start_values
        return bool((best - returns > OPTIMAL_WITHIN * np.maximum(abs(best), abs(returns))).any())

    @cached_property
    def _without_clock(self) -> tuple[Ints, Floats]:
        """Return the best policy found for an episode of `max_steps`, and its returns, [starts]."""
        mdp, found = self.mdp, list[tuple[Ints, Floats]]()
        for policy in self._candidates():
            found.append((policy, Chain(mdp, policy).episode_returns()))
            if not self._falls_short(found[-1][1]):
                return found[-1]
        return max(found, key=lambda one: one[1] @ mdp.start_chances)

    def _candidates(self) -> Iterator[Ints]:
        mdp = self.mdp
        yield self.unlimited
        if self.timed is not None and len(self.timed.plan):
            yield without_clock(mdp, self.timed.plan)
        for haste in () if mdp.deterministic else (0.25, 0.5, 1, 2, 4):
            yield iterate(
                mdp, mdp.rewards, max(0, 1 - haste / mdp.max_steps), mdp.available
            ).chain.policy

    @cached_property
    def policy(self) -> Ints | None:
        """int [states]: of the best actions, the one that terminates in the fewest steps."""
        if self.best is None:
            return None
        effort = -self.mdp.available.astype(float)
        quickest = iterate(self.mdp, effort, 1.0, self.best.gaps == 0)
        return np.where(
            np.isfinite(quickest.q).any(axis=1), quickest.chain.policy, self.best.chain.policy
        )

    @property
    def unlimited(self) -> Ints:
        """`policy`; or, where Q* is infinite, one that shows the rewarding loop."""
        policy = self.loop.policy if self.loop else self.policy
        assert policy is not None
        return policy

    @property
    def best_stationary(self) -> Ints:
        """int [states]: the best policy found for the world's objective that needs no clock."""
        return self.unlimited if self.timed is None else self._without_clock[0]

    def episode_return(self) -> float | None:
        """Return the undiscounted reward that optimal play collects in an episode."""
        if self.gamma == 1:
            return self.optimum
        return mean_or_none(
            Chain(self.mdp, self.best_stationary).episode_returns(), self.mdp.start_chances
        )


def mean_or_none(values: Floats, weights: Floats) -> float | None:
    if np.isnan(values).any():
        return None
    # Relative weights make the mean of equal values, such as a rate of 1, exact.
    return float(np.average(values, weights=weights / weights.max()))
