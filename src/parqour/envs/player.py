"""Playing a policy in real episodes, through Gymnasium's interface."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Discrete

from parqour._util.arrays import Bools
from parqour.envs.policy import Adapter, Policy, drawn, masked_policy
from parqour.envs.spaces import MASKS, Observations, mask_in, stack_masks
from parqour.errors import InputError


class Episode(NamedTuple):
    score: float  # Discounted by the world's gamma.
    steps: int
    truncated: bool
    finished: float  # NaN, like `collisions`, if the env does not say.
    collisions: float


class Player(ExitStack):
    """`count` real envs, which it closes at the end, and a policy to play in them."""

    def __init__(
        self, make: Callable[[], Env], policy: Policy, gamma: float, limit: int, count: int = 1
    ) -> None:
        super().__init__()
        self.envs: list[Env] = [self.enter_context(make()) for _ in range(count)]
        self.policy, self.gamma, self.limit = policy, gamma, limit
        # In place of `is_success`: whether a last observation and reward are a goal's.
        self.is_goal: Callable[[Any, float], bool] | None = None
        actions = self.envs[0].action_space
        assert isinstance(actions, Discrete)
        self.first_action = int(actions.start)
        observations = Observations(self.envs[0].observation_space)
        self.random = np.random.default_rng(0)  # For a policy that gives probabilities.
        self.ask = masked_policy(policy, observations, int(actions.n), self.first_action)
        # sb3-contrib takes its masks from this method. Parqour's own learners do not.
        self._by_method = isinstance(policy, Adapter) and self.envs[0].has_wrapper_attr(MASKS)

    def play(self, seeds: Sequence[int], layouts: Sequence[int] = ()) -> Iterator[Episode]:
        """Yield an episode for each seed, on each of `layouts` in turn if there are any."""
        for first in range(0, len(seeds), len(self.envs)):
            starts = [
                env.reset(
                    seed=seeds[n],
                    options={"layout": layouts[n % len(layouts)]} if layouts else None,
                )
                for env, n in zip(self.envs, range(first, len(seeds)), strict=False)
            ]
            if callable(reset := getattr(self.policy, "reset", None)):
                reset()
            yield from self._play_together(starts)

    def _play_together(self, starts: list[tuple[Any, dict[str, Any]]]) -> list[Episode]:
        going, step = dict(enumerate(starts)), 0
        scores, bumps, episodes = [0.0] * len(starts), [0.0] * len(starts), {}
        while going:
            observations, infos = zip(*going.values(), strict=True)
            masks = [*map(self._mask, going, infos)]
            actions = drawn(self.ask(observations, stack_masks(masks)), self.random).tolist()
            for slot, action, mask in zip(list(going), actions, masks, strict=True):
                observation, reward, ended, cut, info = self._step(slot, action, mask)
                scores[slot] += self.gamma**step * float(reward)
                bumps[slot] += info.get("collisions", np.nan)
                going[slot] = observation, info
                if ended or cut or step + 1 >= self.limit:
                    finished = float(info.get("is_success", np.nan))
                    if self.is_goal is not None:
                        finished = ended and self.is_goal(observation, float(reward))
                    episodes[slot] = Episode(
                        scores[slot], step + 1, not ended, finished, bumps[slot]
                    )
                    del going[slot]
            step += 1
        return [episodes[slot] for slot in range(len(starts))]

    def _mask(self, slot: int, info: dict[str, Any]) -> Bools | None:
        if self._by_method:
            info = {"action_mask": self.envs[slot].get_wrapper_attr(MASKS)()}
        return mask_in(info)

    def _step(self, slot: int, action: int, mask: Bools | None) -> tuple[Any, ...]:
        try:
            return self.envs[slot].step(self.first_action + action)
        except Exception as error:  # An env may raise whatever it likes at a forbidden action.
            if mask is None or mask[action]:
                raise
            raise InputError(
                f"the agent took action {self.first_action + action}, which the mask forbids, "
                f"and the env raised {type(error).__name__}. If its author chooses among the "
                "permitted actions, say so with masks=True."
            ) from error
