"""One tabular learner on one grid, with its curves and its exact regret."""

from itertools import takewhile
from math import ceil
from time import monotonic
from typing import Any

import numpy as np

from parqour.agents.history import RETURN
from parqour.agents.registry import choose_settings
from parqour.agents.tabular.learner import ENDLESS
from parqour.agents.tabular.live import LiveLearner, Update
from parqour.agents.tabular.settings import TabularSettings
from parqour.grading.mistakes import wrong_choices
from parqour.mdp.routes import follow
from parqour.mdp.terminations import RUNNING
from parqour.solver.metrics import start_metrics
from parqour.solver.solution import Solution, mean_or_none
from parqour.worlds.kind import WorldKind

SPACING = 1.08  # Each point of a curve has this many times the episodes of the one before.
GRADING_SHARE = 0.3  # Of the time, at most, where a grade is slow.


class Lesson:
    def __init__(
        self, kind: WorldKind, solution: Solution, agent: str, rates: dict[str, float], seed: int
    ) -> None:
        named = {"agent": agent, "seed": seed, "initial_q": 0, "ties": "random", "steps": 1}
        settings = choose_settings(kind, named | rates)
        assert isinstance(settings, TabularSettings)
        self.learner, self.solution = LiveLearner(solution.mdp, settings), solution
        self.update: Update | None = None
        self.curve: list[tuple[int, float, float | None]] = []  # Episodes, return and regret.
        self.last_return = 0.0  # Up to the latest single step, even if that ended the episode.
        self.regret: float | None = None
        self.wrong = np.zeros(solution.mdp.states, bool)
        self._graded, self._grading_due, self._total = np.zeros(0, int), 0.0, 0.0
        self.grade()

    def step(self, action: int | None = None) -> None:
        before = self.learner.memory.cursor["total_reward"][0]
        self.update = self.learner.step(action)
        self.last_return = before + self.update.step.reward
        self._extend_curve()

    def run(self, steps: int, seconds: float) -> None:
        """Take so many steps in the compiled loop, or as many as there is time for."""
        learner, end = self.learner, monotonic() + seconds
        last, self.update = learner.steps + steps, None
        while learner.steps < last and monotonic() < end:
            learner.train_until(min(last, learner.steps + learner.stride // 10), self._next_point)
            self._extend_curve()

    @property
    def _next_point(self) -> int:
        return min(ENDLESS, ceil(SPACING * self.curve[-1][0])) if self.curve else 1

    def _extend_curve(self) -> None:
        history = self.learner.history
        if history.episodes >= self._next_point:
            before, self._total = self._total, history.rows[:, RETURN].sum()
            episodes = history.episodes - (self.curve[-1][0] if self.curve else 0)
            self.grade()
            regret = self.regret if self.is_graded else None
            self.curve.append((history.episodes, (self._total - before) / episodes, regret))

    @property
    def policy(self) -> np.ndarray:
        return self.solution.mdp.greedy(self.learner.memory.q)

    @property
    def is_graded(self) -> bool:
        return np.array_equal(self.policy, self._graded)

    def grade(self) -> None:
        """Bring `regret` and `wrong` up to date, unless that has lately taken too long."""
        if (began := monotonic()) < self._grading_due or self.is_graded:
            return
        solution, self._graded = self.solution, self.policy
        regrets = start_metrics(solution, self._graded).regret
        self.regret = mean_or_none(regrets, solution.mdp.start_chances)
        self.wrong = wrong_choices(solution, self._graded)
        took = monotonic() - began
        self._grading_due = began + took / GRADING_SHARE if took > 0.01 else 0.0

    def picture(self, order: list[int]) -> dict[str, Any]:
        """Return what the map shows, with actions in the grid's `order`."""
        mdp, place = self.solution.mdp, np.argsort(order)
        q = np.where(mdp.available, self.learner.memory.q, np.nan)
        # Untried actions tie at 0, and an arrow for the first of them would look like a choice.
        untried = (q.max(axis=1) == 0) & (np.count_nonzero(q == 0, axis=1) > 1)
        decided = (np.ptp(q, axis=1) > 0) & ~untried
        route = follow(mdp, self.policy, mdp.starts[0])
        path = [*takewhile(decided.__getitem__, route.states)]
        return {
            "q": q[:, order].round(6),
            "arrows": np.where(decided, place[self.policy], -1),
            "wrong": np.flatnonzero(self.wrong & decided),
            "path": path,
            "loops": mdp.deterministic and path == route.states and route.termination == RUNNING,
            "undecided": np.count_nonzero(mdp.choices) - np.count_nonzero(decided),
            "state": self.learner.state(),
        }
