"""The exact optimum of a table."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from parqour.exact.chain import Chain
from parqour.exact.iteration import Best, Unbounded, best_within, iterate
from parqour.tables.mdp import Mdp
from parqour.tables.paths import reachable

UNBOUNDED = "There is no exact optimum: a loop pays more with every lap, so reward has no limit."
TOO_LONG = "There is no exact optimum: the table is too large to solve over max_steps steps."
BOUNDED = (
    "There is no exact optimum: rewards that pay once make too many states. "
    "It is proven to lie between {:g} and {:g}."
)


class Solution:
    """The best that can be done in a table, at its own discount unless another is given."""

    def __init__(self, mdp: Mdp, gamma: float | None = None) -> None:
        self.mdp = mdp
        self.gamma = mdp.gamma if gamma is None else gamma
        self.states = int(np.count_nonzero(mdp.choices))
        self.loop: Unbounded | None = None
        self.best = self._solve(mdp.available)
        if self.best is None:  # A loop that no start can reach does no harm.
            in_reach = reachable(mdp, mdp.starts, mdp.available)
            self.best = self._solve(mdp.available & in_reach[:, None])

    def _solve(self, allowed: np.ndarray) -> Best | None:
        try:
            best, self.loop = iterate(self.mdp, self.mdp.rewards, self.gamma, allowed), None
        except Unbounded as loop:
            best, self.loop = None, loop
        return best

    @property
    def q(self) -> np.ndarray | None:
        """Q*, [states, actions]. At gamma 1 it is -inf where no ending is sure; NaN on walls."""
        return None if self.best is None else np.where(self.mdp.available, self.best.q, np.nan)

    @property
    def v(self) -> np.ndarray | None:
        """V*, [states]: the largest of Q*, and 0 where no agent acts."""
        if self.best is None:
            return None
        return np.where(self.mdp.choices > 0, self.best.q.max(axis=1), 0.0)

    @cached_property
    def start_values(self) -> np.ndarray:
        """[starts]: each start's optimum, over max_steps if no policy is sure to end; or NaN."""
        mdp = self.mdp
        if self.best is None:
            return np.full(len(mdp.starts), np.nan)
        values = self.best.q[mdp.starts].max(axis=1)
        if (endless := np.isinf(values)).any():
            values[endless] = (
                best_within(mdp, mdp.max_steps, mdp.starts[endless]) + mdp.timeout_reward
            )
        return values

    @property
    def optimum(self) -> float | None:
        """The best expected return, as a mean over the starts. If it is None, `why_none` says."""
        return None if self.mdp.slack else mean_or_none(self.start_values, self.mdp.start_chances)

    @cached_property
    def bounds(self) -> tuple[float, float] | None:
        """Proven limits on the optimum, where the table stands in for one with too many states."""
        mdp = self.mdp
        if mdp.slack is None or self.best is None:
            return None
        generous = mdp.outcomes._replace(reward=mdp.slack.rewards.reshape(-1)[mdp.pair_of])
        high = Solution(replace(mdp, outcomes=generous, slack=None), self.gamma).optimum
        chain = Chain(mdp, self.showcase)
        low = chain.total_within(chain.chosen(mdp.rewards), self.gamma, mdp.max_steps, mdp.starts)
        late = not chain.lengths[mdp.starts[0]] <= mdp.max_steps
        return (
            None
            if high is None
            else (low.item() + late * mdp.timeout_reward, high + mdp.slack.bonus)
        )

    @property
    def why_none(self) -> str | None:
        if self.bounds:
            return BOUNDED.format(*self.bounds)
        return UNBOUNDED if self.best is None else TOO_LONG if self.optimum is None else None

    @property
    def notes(self) -> list[str]:
        notes = [self.why_none] if self.why_none else []
        if self.v is not None and np.isinf(self.v[self.mdp.starts]).any():
            notes.append(
                "No policy is sure to end, so this is the best over "
                f"max_steps, {self.mdp.max_steps:,}."
            )
        return notes

    @cached_property
    def policy(self) -> np.ndarray | None:
        """int [states]: of the best actions, the one that takes the fewest steps to an ending."""
        if self.best is None:
            return None
        effort = -self.mdp.available.astype(float)
        quickest = iterate(self.mdp, effort, 1.0, self.best.gaps == 0)
        return np.where(np.isfinite(quickest.q).any(axis=1), quickest.policy, self.best.policy)

    @property
    def showcase(self) -> np.ndarray:
        """`policy`; or, where reward has no limit, the one that shows the loop that pays."""
        return self.loop.policy if self.loop else cast(np.ndarray, self.policy)

    def episode_return(self) -> float | None:
        """Return the undiscounted reward that optimal play collects in an episode."""
        if self.policy is None:
            return None
        mdp, chain = self.mdp, Chain(self.mdp, self.policy)
        totals = chain.total_within(chain.chosen(mdp.rewards), 1.0, mdp.max_steps, mdp.starts)
        return mean_or_none(totals[:, 0], mdp.start_chances)


def mean_or_none(values: np.ndarray, weights: np.ndarray) -> float | None:
    if np.isnan(values).any():
        return None
    # Relative weights make the mean of equal values, such as a rate of 1, exact.
    return float(np.average(values, weights=weights / weights.max()))
