"""Envs that put the solver's answers in `info`, for those who ask. No learner here does."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from gymnasium import Wrapper
from gymnasium.vector import AutoresetMode, VectorWrapper

from parqour._util.arrays import Floats
from parqour.envs.base import BatchEnv, SingleEnv, Slots
from parqour.envs.mdp import MdpSlots
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp
from parqour.mdp.terminations import RUNNING
from parqour.solver.solution import Solution
from parqour.worlds.course.env import CourseSlots
from parqour.worlds.course.mdp import course_mdp


def best_q(mdp: Mdp) -> Floats:
    """Return Q*, [states, actions], for every action that an env takes, and 0 where none acts."""
    solution = Solution(mdp)
    if solution.q is None or mdp.slack:
        raise InputError(f"there is no Q*. {' '.join(solution.notes)}")
    columns = np.arange(mdp.actions) % np.maximum(mdp.choices, 1)[:, None]
    q = np.take_along_axis(solution.q, columns, axis=1)
    return np.where(np.isnan(q), 0.0, q)


class SolverAnswers:
    """Q* of each slot's present state, and what an action gives away there."""

    def __init__(self, slots: Slots, q: bool, regret: bool) -> None:
        if slots.runners > 1 or not isinstance(slots, MdpSlots | CourseSlots):
            raise InputError(
                "q and regret need a lone runner on a course, or an env that observes its state."
            )
        self.slots, self.wants_q, self.wants_regret = slots, q, regret
        self.q = np.zeros((slots.count, int(slots.action_space.n)))

    @cached_property
    def _solved(self) -> Callable[[int], tuple[Any, Floats]]:
        return lru_cache(2 * self.slots.count + 16)(self._solve)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_solved"}

    def _solve(self, layout: int) -> tuple[Any, Floats]:
        """Return a course's MDP, and Q*."""
        if isinstance(self.slots, MdpSlots):
            return None, best_q(self.slots.mdp)
        listed = course_mdp(self.slots.factory, layout)
        return listed, best_q(listed.mdp)

    def regrets(self, actions: Any) -> dict[str, Floats]:
        best, taken = self.q.max(axis=1), self.q[np.arange(len(self.q)), np.ravel(actions)]
        regret = np.subtract(best, taken, np.zeros(len(best)), where=best != taken)
        return {"regret": regret} if self.wants_regret else {}

    def look(self) -> dict[str, Floats]:
        slots, self.q = self.slots, np.zeros_like(self.q)
        if isinstance(slots, MdpSlots):
            running = slots.terminations == RUNNING
            self.q[running] = self._solved(0)[1][slots.states[running]]
        else:
            batch, keys = slots.batch, slots.batch.keys
            for slot in np.flatnonzero(batch.seats["termination"] == RUNNING):
                listed, q = self._solved(int(batch.numbers[slot]))
                self.q[slot] = q[listed.state_of(batch, slot, keys[slot])]
        return {"q": self.q.copy()} if self.wants_q else {}


class Answered(Wrapper):
    def __init__(self, env: SingleEnv, q: bool, regret: bool) -> None:
        super().__init__(env)
        self._answers = SolverAnswers(env.slots, q, regret)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        return observation, info | {key: one[0] for key, one in self._answers.look().items()}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = super().step(action)
        answers = self._answers.regrets(action) | self._answers.look()
        info |= {key: one[0] for key, one in answers.items()}
        return observation, reward, terminated, truncated, info


class AnsweredBatch(VectorWrapper):
    def __init__(self, env: BatchEnv, q: bool, regret: bool) -> None:
        super().__init__(env)
        self._answers = SolverAnswers(env.slots, q, regret)
        self._idles = env.autoreset_mode == AutoresetMode.NEXT_STEP

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observations, info = super().reset(**options)
        return observations, self._with(info, self._answers.look())

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = super().step(actions)
        info = self._with(info, self._answers.regrets(actions) | self._answers.look())
        if self._idles:  # The next action of one that has ended is ignored.
            self._answers.q[truncated] = 0
        return observations, rewards, terminated, truncated, info

    def _with(self, info: dict[str, Any], answers: dict[str, Floats]) -> dict[str, Any]:
        return info | answers | {f"_{key}": np.ones(self.num_envs, bool) for key in answers}
