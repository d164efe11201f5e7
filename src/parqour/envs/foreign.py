"""Somebody else's Gymnasium env, in slots that can be saved and restored."""

from typing import Any

import numpy as np
from gymnasium import spaces

from parqour.envs.base import CUT_SHORT, Slots
from parqour.sim.batch import check_actions
from parqour.sim.layouts import TRAINING
from parqour.states import Tree, generator_state, set_generator
from parqour.worlds.gym import GymWorld
from parqour.worlds.schema import FAIL, RUNNING

# Seeds are shared out as layouts are: the lowest grade, the next choose, and the rest train.
_TRAINING_SEEDS = (TRAINING.start, 2**31)


class ForeignSlots(Slots):
    """An episode is its seed and its actions, so replaying those restores it without pickle."""

    def __init__(self, world: GymWorld, count: int) -> None:
        self.envs = [world.make() for _ in range(count)]
        self.count, self.time_limit = count, world.time_limit
        space, actions = self.envs[0].observation_space, self.envs[0].action_space
        assert isinstance(actions, spaces.Discrete)
        self._first_action, self.actions = int(actions.start), int(actions.n)
        self.action_space = spaces.Discrete(self.actions)
        self._space = space
        as_is = isinstance(space, spaces.Box | spaces.Discrete)
        self.observation_space = space if as_is else spaces.flatten_space(space)
        shape, kind = self.observation_space.shape or (), self.observation_space.dtype
        self._observations = np.zeros((count, *shape), kind)
        self._seeds = np.zeros(count, np.int64)
        self._played: list[list[int]] = [[] for _ in range(count)]
        self.random = np.random.default_rng(0)

    def seed(self, random: np.random.Generator) -> None:
        self.random = random

    def start(self, slots: np.ndarray, options: dict[str, Any]) -> None:
        seeds = options.get("seeds", self.random.integers(*_TRAINING_SEEDS, len(slots)))
        for slot, seed in zip(slots, seeds, strict=True):
            self._seeds[slot], self._played[slot] = seed, []
            self._see(slot, self.envs[slot].reset(seed=int(seed))[0])

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        checked = check_actions(actions, self.count, self.actions).tolist()
        rewards, endings = zip(*map(self.step_one, range(self.count), checked), strict=True)
        return np.array(rewards), np.array(endings), {}

    def step_one(self, slot: int, action: int) -> tuple[float, int]:
        """Return the reward and the ending. Gymnasium does not say which endings are goals."""
        seen, reward, terminated, truncated, _ = self.envs[slot].step(self._first_action + action)
        self._played[slot].append(action)
        self._see(slot, seen)
        return float(reward), FAIL if terminated else CUT_SHORT if truncated else RUNNING

    def _see(self, slot: int, seen: Any) -> None:
        as_is = self.observation_space is self._space
        self._observations[slot] = seen if as_is else spaces.flatten(self._space, seen)

    def observe(self, slots: np.ndarray | None = None) -> np.ndarray:
        return self._observations.copy() if slots is None else self._observations[slots]

    def snapshot(self) -> Tree:
        played = {str(slot): np.array(actions, int) for slot, actions in enumerate(self._played)}
        return {"seeds": self._seeds, "played": played, "random": generator_state(self.random)}

    def restore(self, snapshot: Tree) -> None:
        self.start(np.arange(self.count), {"seeds": snapshot["seeds"]})
        for slot in range(self.count):
            for action in snapshot["played"][str(slot)].tolist():
                self.step_one(slot, action)
        set_generator(self.random, snapshot["random"])
