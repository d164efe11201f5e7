"""PettingZoo's view of a race."""

from typing import Any

import numpy as np
from gymnasium import Space
from pettingzoo import ParallelEnv

from parqour._util.arrays import Image, Info
from parqour.envs.base import RENDERING
from parqour.errors import InputError
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.worlds.course.env import CourseSlots
from parqour.worlds.course.rules.progress import clear_run
from parqour.worlds.course.schema import Course


class RaceEnv(ParallelEnv):
    """Agents `runner_0`, `runner_1`, ... act at once, and each leaves when its run ends."""

    def __init__(
        self, course: Course, runners: int, render_mode: str | None = None, **options: Any
    ) -> None:
        self.slots = CourseSlots(course, runners, runners=runners, **options)
        self.slots.start(np.arange(runners), {})  # Says so now if the start is too small.
        self.metadata, self.render_mode = RENDERING | {"name": "parqour_race_v0"}, render_mode
        self.possible_agents = [f"runner_{number}" for number in range(runners)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._steps: int | None = None

    def observation_space(self, agent: str) -> Space:
        return self.slots.observation_space

    def action_space(self, agent: str) -> Space:
        return self.slots.action_space

    def reset(
        self, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        # PettingZoo's own API test passes an option named "options", and needs it accepted.
        options = self.slots.check_options((options or {}) | {"options": None})
        if seed is not None or self._steps is None:
            self.slots.seed(np.random.default_rng(seed))
        self.slots.start(np.arange(self.slots.count), options)
        self.agents, self._steps = list(self.possible_agents), 0
        return self._by_agent(self.slots.observe()), self._infos({})

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise InputError(f"{missing[0]} is still racing, but was given no action.")
        if self._steps is None or not self.agents:
            return {}, {}, {}, {}, {}
        chosen = [0] * self.slots.count
        for agent in self.agents:
            chosen[self._seats[agent]] = actions[agent]
        reward, termination, info = self.slots.step(chosen)
        self._steps += 1
        ended, late = termination != RUNNING, self._steps >= self.slots.time_limit
        terminated = self._by_agent(ended.tolist())
        results = (
            self._by_agent(self.slots.observe()),
            self._by_agent(reward.tolist()),
            terminated,
            {agent: late and not ended for agent, ended in terminated.items()},
            self._infos(info | {"is_success": termination == GOAL}),
        )
        self.agents = [agent for agent in self.agents if not (late or terminated[agent])]
        return results

    def render(self) -> Image | None:
        """Return a picture from the camera of whichever runner leads."""
        seats = self.slots.batch.seats
        left = clear_run(self.slots.factory).steps_left(seats)
        leader = np.argmin(np.where(seats["termination"] == RUNNING, left, np.inf))
        return self.slots.render(int(leader)) if self.render_mode else None

    def _by_agent(self, values: Any) -> dict[str, Any]:
        return {agent: values[self._seats[agent]] for agent in self.agents}

    def _infos(self, info: Info) -> dict[str, Any]:
        info = self.slots.describe() | info
        rows = [*zip(*(values.tolist() for values in info.values()), strict=True)]
        return {
            agent: dict(zip(info, rows[self._seats[agent]], strict=True)) for agent in self.agents
        }
