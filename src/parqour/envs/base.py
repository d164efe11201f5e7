"""What Parqour's envs share: the time limit, autoreset and the info that they report."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import Env, Space
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from parqour.errors import InputError
from parqour.states import Tree, fill
from parqour.worlds.schema import GOAL, RUNNING

CUT_SHORT = -1  # The ending with which somebody else's env reports its own time limit.
RENDERING = {"render_modes": ["rgb_array"], "render_fps": 5}


class Slots(ABC):
    """Episodes of one world, side by side. Both faces below are made from one of these."""

    count: int
    runners = 1  # So many neighbouring slots make one race, and start together.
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
    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """Return each slot's reward, its ending and info about the step, in new arrays."""

    @abstractmethod
    def observe(self, slots: np.ndarray | None = None) -> np.ndarray:
        """Return a new array of observations."""

    @abstractmethod
    def snapshot(self) -> Tree:
        """Return all that `restore` needs to carry on just as this would."""

    @abstractmethod
    def restore(self, snapshot: Tree) -> None: ...

    def describe(self) -> dict[str, np.ndarray]:
        """Return what the info says of each slot's present episode."""
        return {}

    def render(self, slot: int) -> np.ndarray:
        raise InputError("this world has no picture. Leave out render_mode.")


class SingleEnv(Env):
    metadata = RENDERING

    def __init__(self, slots: Slots, render_mode: str | None = None) -> None:
        self.slots, self.render_mode = slots, render_mode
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
        return self._observation(), info_of(self.slots.describe(), 0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._steps is None:
            raise ResetNeeded("Call reset() before step().")
        reward, ending, info = self.slots.step(action)
        self._steps += 1
        terminated = bool(ending[0] > RUNNING)
        truncated = not terminated and self._steps >= self.slots.time_limit
        info = self.slots.describe() | info | {"is_success": ending == GOAL}
        return self._observation(), reward.item(), terminated, truncated, info_of(info, 0)

    def render(self) -> Any:
        return self.slots.render(0) if self.render_mode else None

    def _observation(self) -> Any:
        observation = self.slots.observe()[0]
        return observation if observation.ndim else int(observation)


class BatchEnv(VectorEnv):
    """A vector env that resets a slot in the step that ends its episode.

    In a race, a slot waits for the others to end first; `info["active"]` says which ones acted.
    """

    def __init__(self, slots: Slots, render_mode: str | None = None) -> None:
        self.slots, self.render_mode = slots, render_mode
        self.metadata = RENDERING | {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs = slots.count
        self.single_observation_space = slots.observation_space
        self.single_action_space = slots.action_space
        self.observation_space = batch_space(slots.observation_space, slots.count)
        self.action_space = batch_space(slots.action_space, slots.count)
        self._steps, self._active = np.zeros(slots.count, np.int64), np.ones(slots.count, bool)
        self._started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self._started:
            self.slots.seed(self.np_random)
        self.slots.start(np.arange(self.num_envs), options or {})
        self._steps[:], self._active[:], self._started = 0, True, True
        return self.slots.observe(), _masked(self.slots.describe(), self._active.copy())

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._started:
            raise ResetNeeded("Call reset() before step().")
        reward, ending, step_info = self.slots.step(actions)
        self._steps += 1
        active = self._active.copy()
        done = active & ((ending != RUNNING) | (self._steps >= self.slots.time_limit))
        terminated = done & (ending > RUNNING)
        step_info["is_success"] = ending == GOAL
        if self.slots.runners > 1:
            step_info["active"] = active
        info: dict[str, Any] = _masked(step_info, active)
        if done.any():
            slots = np.flatnonzero(done)
            final = np.empty(self.num_envs, object)
            final[slots] = np.fromiter(self.slots.observe(slots), object, len(slots))
            final_info = _masked(step_info | self.slots.describe(), done)
            info |= _masked({"final_obs": final, "final_info": final_info}, done)
            self._restart(self._over(done) if self.slots.runners > 1 else slots)
        return self.slots.observe(), reward, terminated, done & ~terminated, info

    def _over(self, done: np.ndarray) -> np.ndarray:
        """Retire the slots that are `done`, and return those of the races that are now over."""
        self._active &= ~done
        going = self._active.reshape(-1, self.slots.runners).any(axis=1)
        return np.flatnonzero(~going.repeat(self.slots.runners))

    def _restart(self, slots: np.ndarray) -> None:
        if len(slots):
            self.slots.start(slots, {})
            self._steps[slots], self._active[slots] = 0, True

    def render(self) -> Any:
        return tuple(map(self.slots.render, range(self.num_envs))) if self.render_mode else None

    def snapshot(self) -> Tree:
        return {"steps": self._steps, "active": self._active, "slots": self.slots.snapshot()}

    def restore(self, snapshot: Tree) -> None:
        fill({"steps": self._steps, "active": self._active}, snapshot)
        self.slots.restore(snapshot["slots"])


def info_of(info: dict[str, np.ndarray], slot: int) -> dict[str, Any]:
    return {key: values[slot].tolist() for key, values in info.items()}


def _masked(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Add the `_key` masks with which Gymnasium says which slots a key is about."""
    return info | {f"_{key}": mask for key in info}
