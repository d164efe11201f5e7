"""Envs that play a course, on a new layout every episode."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from parqour.envs.base import BatchEnv, SingleEnv, Slots
from parqour.sim.batch import Batch
from parqour.sim.layouts import TRAINING
from parqour.sim.layouts.factory import Blueprints, Factory
from parqour.sim.progress import clear_run_values
from parqour.worlds.course import Course
from parqour.worlds.schema import RUNNING

CELLS_AT_ONCE = 200_000  # Layouts are drawn ahead in bulk, which is far cheaper for each.


class CourseSlots(Slots):
    def __init__(self, course: Course, count: int, layouts: range) -> None:
        self.factory = Factory(course)
        self.batch = Batch(self.factory, count)
        self.count, self.time_limit, self.layouts = count, self.factory.time_limit, layouts
        self.observation_space = Box(0, 255, self.batch.observation_shape, np.uint8)
        self.action_space = Discrete(len(course.actions))
        self.random = np.random.default_rng(0)
        self._in_stock: Blueprints | None = None
        self._drawn = 0

    def seed(self, random: np.random.Generator) -> None:
        self.random, self._in_stock, self._drawn = random, None, 0

    def start(self, slots: np.ndarray, options: dict[str, Any]) -> None:
        if options.get("layout") is None:
            self.batch.load(slots, self._take(len(slots)))
        else:
            numbers = np.broadcast_to(options["layout"], len(slots))
            self.batch.load(slots, self.factory.draw(numbers))

    def _take(self, count: int) -> Blueprints:
        if self._in_stock is None or len(self._in_stock.numbers) < count:
            most = CELLS_AT_ONCE // (self.factory.length * self.factory.width)
            amount = count * max(1, min(self._drawn, 4 * most) // count)
            numbers = self.random.integers(self.layouts.start, self.layouts.stop, amount)
            self._in_stock, self._drawn = self.factory.draw(numbers), self._drawn + amount
        stock, self._in_stock = self._in_stock, self._in_stock.take(slice(count, None))
        return stock.take(slice(count))

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        self.batch.step(actions)
        runners = self.batch.runners[:, 0]
        return runners["reward"].copy(), runners["ending"].copy(), runners["collisions"].copy()

    def observe(self, slots: np.ndarray | None = None) -> np.ndarray:
        return self.batch.observe(slots)

    def describe(self) -> dict[str, np.ndarray]:
        runners = self.batch.runners[:, 0]
        position = np.stack([runners["x"] - self.factory.width // 2, runners["y"], runners["z"]], 1)
        return {"layout": self.batch.numbers.copy(), "position": position}


class CourseEnv(SingleEnv):
    """`reset(options={"layout": 7})` chooses a layout; otherwise it is one of `layouts`."""

    def __init__(self, course: Course, layouts: range = TRAINING) -> None:
        super().__init__(CourseSlots(course, 1, layouts))


class CourseVectorEnv(BatchEnv):
    """With `shaping`, `info["shaping"]` is gamma Phi(s') - Phi(s), and Phi is 0 at endings.

    Adding that to the rewards spreads the checkpoints' lumps over the distance, and changes every
    episode's return by the same amount.
    """

    slots: CourseSlots

    def __init__(
        self, course: Course, num_envs: int, layouts: range = TRAINING, shaping: bool = False
    ) -> None:
        super().__init__(CourseSlots(course, num_envs, layouts))
        self._potentials = clear_run_values(self.slots.factory) if shaping else None
        self._before = np.zeros(num_envs)

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._potentials is not None:
            self._before = self._potential(self._potentials)
        return super().step(actions)

    def step_extras(self) -> dict[str, np.ndarray]:
        if self._potentials is None:
            return {}
        gamma = self.slots.factory.course.gamma
        return {"shaping": gamma * self._potential(self._potentials) - self._before}

    def _potential(self, potentials: np.ndarray) -> np.ndarray:
        runners = self.slots.batch.runners[:, 0]
        return potentials[runners["checkpoints"], runners["z"]] * (runners["ending"] == RUNNING)
