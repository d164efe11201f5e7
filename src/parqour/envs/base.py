"""What Parqour's envs share: the time limit, autoreset and the info that they report."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import Env, Space
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from parqour.worlds.schema import GOAL, RUNNING


class Slots(ABC):
    """Episodes of one world, side by side. Both faces below are made from one of these."""

    count: int
    time_limit: int
    observation_space: Space
    action_space: Space

    @abstractmethod
    def seed(self, random: np.random.Generator) -> None:
        """Take all further randomness from `random`."""

    @abstractmethod
    def start(self, slots: np.ndarray, options: dict[str, Any]) -> None:
        """Begin a new episode in each of `slots`."""

    @abstractmethod
    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each slot's reward, ending and collisions, in new arrays."""

    @abstractmethod
    def observe(self, slots: np.ndarray | None = None) -> np.ndarray:
        """Return a new array of observations."""

    def describe(self) -> dict[str, np.ndarray]:
        """Return what the info says of each slot's present episode."""
        return {}


class SingleEnv(Env):
    def __init__(self, slots: Slots) -> None:
        self.slots = slots
        self.observation_space, self.action_space = slots.observation_space, slots.action_space
        self._steps: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._steps is None:
            self.slots.seed(self.np_random)
        self.slots.start(np.arange(1), options or {})
        self._steps = 0
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._steps is None:
            raise ResetNeeded("Call reset() before step().")
        reward, ending, collisions = (array.item() for array in self.slots.step(action))
        self._steps += 1
        truncated = ending == RUNNING and self._steps >= self.slots.time_limit
        info = self._info() | {"collisions": collisions, "is_success": ending == GOAL}
        return self._observation(), reward, ending != RUNNING, truncated, info

    def _observation(self) -> Any:
        observation = self.slots.observe()[0]
        return observation if observation.ndim else int(observation)

    def _info(self) -> dict[str, Any]:
        return {key: values[0].tolist() for key, values in self.slots.describe().items()}


class BatchEnv(VectorEnv):
    """A vector env that resets a slot in the step that ends its episode."""

    def __init__(self, slots: Slots) -> None:
        self.slots = slots
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs = slots.count
        self.single_observation_space = slots.observation_space
        self.single_action_space = slots.action_space
        self.observation_space = batch_space(slots.observation_space, slots.count)
        self.action_space = batch_space(slots.action_space, slots.count)
        self.steps = np.zeros(slots.count, np.int64)
        self._started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self._started:
            self.slots.seed(self.np_random)
        self.slots.start(np.arange(self.num_envs), options or {})
        self.steps[:], self._started = 0, True
        return self.slots.observe(), _masked(self.slots.describe(), np.ones(self.num_envs, bool))

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._started:
            raise ResetNeeded("Call reset() before step().")
        reward, ending, collisions = self.slots.step(actions)
        self.steps += 1
        terminated = ending != RUNNING
        done = terminated | (self.steps >= self.slots.time_limit)
        step_info = {"collisions": collisions, "is_success": ending == GOAL} | self.step_extras()
        info: dict[str, Any] = _masked(step_info, np.ones(self.num_envs, bool))
        if len(slots := np.flatnonzero(done)):
            final = np.full(self.num_envs, None, object)
            for slot, observation in zip(slots, self.slots.observe(slots), strict=True):
                final[slot] = observation
            final_info = _masked(step_info | self.slots.describe(), done)
            info |= _masked({"final_obs": final, "final_info": final_info}, done)
            self.slots.start(slots, {})
            self.steps[slots] = 0
        return self.slots.observe(), reward, terminated, done & ~terminated, info

    def step_extras(self) -> dict[str, np.ndarray]:
        """Return more info about the step just taken, before any slot is reset."""
        return {}


def _masked(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Add the `_key` masks with which Gymnasium says which slots a key is about."""
    return info | {f"_{key}": mask for key in info}
