"""Tabular learning on a grid: driven by hand, or left to run."""

from time import monotonic
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from parqour._util.formatting import number
from parqour.agents.settings import Fraction
from parqour.agents.tabular.learner import ENDLESS
from parqour.agents.tabular.settings import TabularAgent
from parqour.errors import InputError, unknown
from parqour.playground.activities.activity import Activity
from parqour.playground.activities.lesson import Lesson
from parqour.playground.messages import command
from parqour.playground.studio import Studio
from parqour.solver.solution import Solution
from parqour.worlds.schema import Share, World

SHOWS_WORKING = 30  # Steps a second, up to which each update is spelt out.
BURST_SECONDS = 0.025
MOST_KEPT = 4
# With free steps and no discount, pacing about would look as good as finishing.
GAMMA_WHERE_STEPS_ARE_FREE = 0.95


class Learning(Activity):
    topic = "learn"

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.agent, self.rates = "q", {"alpha": 0.5, "gamma": 1.0, "epsilon": 0.1}
        self.speed: float | None = 100  # Steps a second; None is flat out.
        self.running = False
        self.kept: dict[int, dict[str, Any]] = {}  # By seed, as each lesson has its own.
        self._world: World | None = None
        self._owed, self._clock, self._seed = 0.0, 0.0, 0

    def enter(self) -> None:
        kind, self.order = self.studio.kind, self.as_grid()[1]
        if kind.world != self._world:
            self._world, self.solution = kind.world, Solution(mdp := kind.mdp())
            is_free = mdp.gamma == 1 and (mdp.outcomes.reward[mdp.goes_on] >= 0).any()
            self.rates["gamma"] = GAMMA_WHERE_STEPS_ARE_FREE if is_free else mdp.gamma
            self._best_return = self.solution.episode_return()
            self.running = False
            self._begin()
        self._clock = monotonic()
        self._tell()

    def _begin(self) -> None:
        self.lesson = Lesson(self.studio.kind, self.solution, self.agent, self.rates, self._seed)
        self._seed += 1

    @command
    def reset(self) -> None:
        self._begin()
        self._tell()

    @command
    def choose(self, agent: TabularAgent) -> None:
        """The curve so far is kept, since the point of another agent is to compare."""
        if len(self.lesson.curve) > 1:
            self.keep()
        self.agent = agent
        self.reset()

    @command
    def keep(self) -> None:
        kept = {"agent": self.agent, **self.rates, "points": [*self.lesson.curve]}
        if self.lesson.curve:
            self.kept = dict([*(self.kept | {self._seed: kept}).items()][-MOST_KEPT:])
        self._tell()

    @command
    def forget(self) -> None:
        self.kept = {}
        self._tell()

    @command
    def tune(
        self,
        alpha: Fraction | None = None,
        gamma: Share | None = None,
        epsilon: Share | None = None,
    ) -> None:
        given = {"alpha": alpha, "gamma": gamma, "epsilon": epsilon}
        self.rates |= {name: rate for name, rate in given.items() if rate is not None}
        self.lesson.learner.tune(**self.rates)
        self._tell()

    @command
    def pace(self, speed: Annotated[float, Field(gt=0, le=1e9)] | None) -> None:
        self.speed, self._owed = speed, 0.0
        self._tell()

    @command
    def run(self, on: bool) -> None:
        self.running, self._owed, self._clock = on, 1.0, monotonic()
        self._tell()

    @command
    def step(self, action: str | None = None) -> None:
        names = self.as_grid()[0].actions
        if action is not None and action not in names:
            raise InputError(unknown("action", action, names))
        self.running = False
        self.lesson.step(None if action is None else self.order[names.index(action)])
        self._tell()

    @property
    def is_moving(self) -> bool:
        return self.running or not self.lesson.is_graded

    def tick(self) -> None:
        since, self._clock = self._clock, monotonic()
        self._owed += (self.speed or 0) * min(self._clock - since, 0.2) * self.running
        if self.running and (self.speed is None or self.speed > SHOWS_WORKING):
            self.lesson.run(int(self._owed) if self.speed else ENDLESS, BURST_SECONDS)
        else:
            for _ in range(int(self._owed) * self.running):
                self.lesson.step()
        self._owed %= 1
        self._tell()

    def _tell(self) -> None:
        lesson, learner = self.lesson, self.lesson.learner
        lesson.grade()
        self.publish(
            self.topic,
            **lesson.picture(self.order),
            **self.rates,
            agent=self.agent,
            first_action=self.studio.kind.encoding.action_words()[0],
            speed=self.speed,
            running=self.running,
            steps=learner.steps,
            episodes=learner.history.episodes,
            so_far=learner.memory.cursor["total_reward"][0],
            last_return=lesson.last_return,
            regret=number(lesson.regret),
            judged_at=self.solution.gamma,
            best_return=self._best_return,
            update=self._working(),
            curve=lesson.curve,
            kept=[*self.kept.values()],
        )

    def _working(self) -> dict[str, Any] | None:
        if (update := self.lesson.update) is None:
            return None
        action = int(np.argsort(self.order)[update.step.action])
        numbers = {key: value for key, value in update._asdict().items() if key != "step"}
        return numbers | update.step._asdict() | {"action": action}


class Driving(Learning):
    topic = "drive"
