"""Somebody else's Gymnasium env, in slots that can be saved and restored."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from parqour._util.arrays import Bools, Floats, Info, Ints
from parqour._util.serialisation import Tree, generator_state, set_generator
from parqour.envs.actions import check_actions
from parqour.envs.base import CUT_SHORT, NO_SLOTS, Slots
from parqour.envs.layouts import TRAINING
from parqour.envs.spaces import mask_in, stack_masks
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.worlds.gym.schema import GymWorld

# Seeds are shared out as layouts are: the lowest grade, the next validate, and the rest train.
_TRAINING_SEEDS = (TRAINING.start, 2**31)


class ForeignSlots(Slots):
    """Actions count from 0, and observations are arrays.

    An episode is its seed and its actions, so replaying those restores it without pickle.
    """

    def __init__(self, world: GymWorld, count: int) -> None:
        self._interface = interface = world.interface
        self.envs = [world.make() for _ in range(count)]
        self.count, self.time_limit = count, interface.time_limit
        self.action_space = spaces.Discrete(interface.actions)
        self.observation_space = interface.observations.array_space
        self.latest: list[object] = [None] * count  # Each env's own observation.
        self.masks: list[Bools | None] = [None] * count
        self._seeds = np.zeros(count, np.int64)
        self._played: list[list[int]] = [[] for _ in range(count)]
        self.random = np.random.default_rng(0)

    def seed(self, random: np.random.Generator) -> None:
        self.random = random

    def start(self, slots: Ints, options: dict[str, object]) -> None:
        for slot, seed in zip(
            slots, self.random.integers(*_TRAINING_SEEDS, len(slots)), strict=True
        ):
            self._begin(slot, int(seed))

    def _begin(self, slot: int, seed: int) -> None:
        self._seeds[slot], self._played[slot] = seed, []
        self._see(slot, *self.envs[slot].reset(seed=seed))

    def step(self, actions: ArrayLike, idle: Ints = NO_SLOTS) -> tuple[Floats, Ints, Info]:
        checked = check_actions(actions, self.count, self._interface.actions).tolist()
        rewards, terminations = np.zeros(self.count), np.full(self.count, CUT_SHORT)
        for slot in np.delete(np.arange(self.count), idle).tolist():
            rewards[slot], terminations[slot] = self.step_one(slot, checked[slot])
        return rewards, terminations, {}

    def step_one(self, slot: int, action: int) -> tuple[float, int]:
        """Return the reward and the termination: it is a goal only if `info["is_success"]` says."""
        own = self._interface.first_action + action
        observation, reward, terminated, truncated, info = self.envs[slot].step(own)
        self._played[slot].append(action)
        self._see(slot, observation, info)
        termination = GOAL if info.get("is_success") else FAIL
        return float(reward), termination if terminated else CUT_SHORT if truncated else RUNNING

    def _see(self, slot: int, observation: Any, info: dict[str, object]) -> None:
        self.latest[slot], self.masks[slot] = observation, mask_in(info)

    def action_masks(self) -> Bools | None:
        return stack_masks(self.masks)

    def close(self) -> None:
        while self.envs:
            self.envs.pop().close()

    def observe(self, slots: Ints | None = None) -> NDArray[np.number]:
        chosen = self.latest if slots is None else [self.latest[slot] for slot in slots]
        space, arrays = self.observation_space, map(self._interface.observations.as_array, chosen)
        return np.array([*arrays], space.dtype).reshape(len(chosen), *(space.shape or ()))

    def snapshot(self) -> Tree:
        played = {str(slot): np.array(actions, int) for slot, actions in enumerate(self._played)}
        return {"seeds": self._seeds, "played": played, "random": generator_state(self.random)}

    def restore(self, snapshot: Tree) -> None:
        for slot, seed in enumerate(snapshot["seeds"].tolist()):
            self._begin(slot, seed)
            for action in snapshot["played"][str(slot)].tolist():
                # An env that ignores its seed goes another way, and then starts afresh.
                mask = self.masks[slot]
                if (mask is not None and not mask[action]) or self.step_one(slot, action)[1]:
                    self._begin(slot, seed)
                    break
        set_generator(self.random, snapshot["random"])
