"""A crowd in 3-D that follows the newest policy."""

from contextlib import suppress
from itertools import count

import numpy as np

from parqour.agents.policy import TrainedPolicy
from parqour.errors import InputError
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.playground.activities.activity import Activity
from parqour.playground.messages import command
from parqour.playground.studio import Studio
from parqour.render.renderer import Renderer
from parqour.render.runner import COLOURS
from parqour.render.video import FRAMES_PER_STEP
from parqour.worlds.course.episodes import RunnerPolicy, observing
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.pictures.pixels import batch_class
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.pictures.video import Clip, Footage, crowd_view
from parqour.worlds.course.schema import Course, as_course

SIZE, TRAINING_SIZE = (896, 504), (640, 360)  # Drawing must leave the cores to the learner.
CROWDS = (8, 4, 2, 1)  # The first that fits on the start.
PATIENCE = 12  # Steps in which nobody finds a new cell, beyond the movers' period, that end a heat.
CHEERING = 4  # Steps.


class Crowd(Activity):
    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self._layouts, self._random = count(), np.random.default_rng(0)
        self._course: Course | None = None
        self._size = SIZE
        self._agent: TrainedPolicy | None = None

    def enter(self) -> None:
        self._course = None
        self.tick()

    @property
    def is_moving(self) -> bool:
        return self.studio.watched

    @command
    def next_heat(self) -> None:
        self._course = None

    def tick(self) -> None:
        size = SIZE if self.studio.newest is None else TRAINING_SIZE
        if self.studio.agent is not self._agent or self._course is None:
            self._agent, (course, self._policy) = self.studio.agent, self._course_and_policy()
            if course != self._course or size != self._size:
                self._begin(course, size)
        if self._frame % FRAMES_PER_STEP == 0:
            self._step()
        self.studio.show(self._renderer.draw(*self._view(self._frame / FRAMES_PER_STEP)))
        self._frame += 1
        if self._frame >= FRAMES_PER_STEP * (self._last_news + self._patience):
            self._course = None

    def _course_and_policy(self) -> tuple[Course, RunnerPolicy | None]:
        """Training keeps its own course. After it, the agent tries the course as it now is."""
        studio, agent = self.studio, self.studio.agent
        if agent is not None:
            with suppress(InputError):
                kind, policy = agent.moved_to(None if studio.newest else studio.kind.world)
                if callable(policy):
                    return as_course(kind.world, "watch a crowd on"), observing(policy)
        return as_course(studio.kind.world, "watch a crowd on"), None

    def _begin(self, course: Course, size: tuple[int, int]) -> None:
        factory, self._layout = Factory(course), next(self._layouts)
        for runners in CROWDS:
            with suppress(InputError):
                self._batch = batch_class(course).of(factory, [self._layout], runners, self._layout)
                break
        self._take = Clip(course, Scenery(self._batch, 0), Footage.of(self._batch))
        self._view = crowd_view(self._take, COLOURS[:runners], "chase")
        self._size, self._renderer = size, Renderer(*size)
        self._seen: set[tuple[int, ...]] = set()
        self._course, self._frame, self._last_news = course, 0, 0
        self._patience = PATIENCE + factory.rules.period

    def _step(self) -> None:
        """With no agent yet, they act at random."""
        batch = self._batch
        going = np.flatnonzero(batch.seats["termination"] == RUNNING)
        if not len(going) or self._take.steps >= batch.factory.time_limit:
            self._patience = CHEERING
            self._last_news = self._take.steps
            return
        actions = self._random.integers(len(batch.rules.actions), size=len(batch.seats))
        if self._policy is not None:
            actions[going] = self._policy(batch, going)
        batch.step(actions)
        self._take.recording.add(batch)
        places = {(seat, *cell) for seat, cell in enumerate(batch.seats[["x", "z"]].tolist())}
        if not places <= self._seen:
            self._seen, self._last_news = self._seen | places, self._take.steps
        self.publish(
            "crowd",
            layout=self._layout if batch.factory.course.generated else None,
            title=batch.factory.course.heading,
            step=self._take.steps,
            runners=len(batch.seats),
            finished=np.count_nonzero(batch.seats["termination"] == GOAL),
            trained=self._policy is not None,
        )
