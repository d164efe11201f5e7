"""Playing a policy in real episodes, through Gymnasium's interface."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import Env

from parqour.envs.making import make_env
from parqour.runs.rollouts import Policy
from parqour.sim.batch import check_actions
from parqour.worlds.gym import GymWorld
from parqour.worlds.reading import World
from parqour.worlds.spaces import Observations, mask_in, stack_masks

# The env's own observations, and bool [batch, actions] or None -> actions that count from 0.
Asker: TypeAlias = Callable[[Sequence[Any], np.ndarray | None], np.ndarray]


class Episode(NamedTuple):
    score: float  # Discounted by the world's gamma.
    steps: int
    truncated: bool
    finished: float  # NaN, like `collisions`, if the env does not say.
    collisions: float


def asker(policy: Policy, observations: Observations, actions: int, first_action: int = 0) -> Asker:
    """A policy gets the masks if it has a parameter `action_mask` or `action_masks`."""
    try:
        names = {"action_mask", "action_masks"} & set(inspect.signature(policy).parameters)
    except ValueError:
        names = set()

    def ask(batch: Sequence[Any], masks: np.ndarray | None) -> np.ndarray:
        chosen = policy(observations.batch(batch), **dict.fromkeys(names, masks))
        return check_actions(chosen, len(batch), actions, first_action)

    return ask


class Player(ExitStack):
    """`count` of a world's real envs, which it closes at the end, and a policy to play in them."""

    def __init__(self, world: World, policy: Policy, count: int = 1) -> None:
        super().__init__()
        make = world.make if isinstance(world, GymWorld) else lambda: make_env(world)
        self.envs: list[Env] = [self.enter_context(make()) for _ in range(count)]
        self.policy, self.gamma, actions = policy, world.gamma, self.envs[0].action_space
        self.limit = world.time_limit if isinstance(world, GymWorld) else np.inf
        self.first_action = int(actions.start)  # type: ignore[attr-defined]
        observations = Observations(self.envs[0].observation_space)
        self.ask = asker(policy, observations, int(actions.n), self.first_action)  # type: ignore[attr-defined]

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
            actions = self.ask(observations, stack_masks([*map(mask_in, infos)])).tolist()
            for slot, action in zip(list(going), actions, strict=True):
                observation, reward, ended, cut, info = self.envs[slot].step(
                    self.first_action + action
                )
                scores[slot] += self.gamma**step * float(reward)
                bumps[slot] += info.get("collisions", np.nan)
                going[slot] = observation, info
                if ended or cut or step + 1 >= self.limit:
                    finished = float(info.get("is_success", np.nan))
                    episodes[slot] = Episode(
                        scores[slot], step + 1, not ended, finished, bumps[slot]
                    )
                    del going[slot]
            step += 1
        return [episodes[slot] for slot in range(len(starts))]
