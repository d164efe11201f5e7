"""How a course looks to a policy, and how one that was trained elsewhere sees it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from parqour._util.arrays import Ints
from parqour.envs.spaces import Batchable
from parqour.errors import InputError
from parqour.worlds.course.episodes import (
    observer_of,
)
from parqour.worlds.course.mdp import course_mdp, unmerged_mdp
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.schema import Course
from parqour.worlds.encoding import Encoding
from parqour.worlds.schema import World
from parqour.worlds.transfer import Transfer

if TYPE_CHECKING:
    from parqour.worlds.course.kind import CourseKind

MOST_VIEWS = 100_000  # That a Q-table is looked up among, where cells change.


class CourseEncoding(Encoding):
    kind: CourseKind
    world: Course

    channels_first = True

    @property
    def in_words(self) -> str:
        return self.world.view_in_words

    @cached_property
    def _states_seen(self) -> dict[int | None, dict[bytes, int]]:
        return {}

    def as_states(self, batch: Batchable, layout: int | None) -> Ints:
        """Of states that look alike, the first counts."""
        planes = -1 if self.world.view.visits else None  # They are no part of a state.
        if layout not in self._states_seen:
            views, states = self._every_view(layout or 0)
            numbered = zip(views[::-1, :planes], states[::-1], strict=True)
            self._states_seen[layout] = {view.tobytes(): state for view, state in numbered}
        known = self._states_seen[layout]
        return np.array(
            [known.get(view.tobytes(), -1) for view in self.as_arrays(batch)[:, :planes]]
        )

    def _every_view(self, layout: int) -> tuple[np.ndarray, list[int]]:
        """Return all that can be observed, and the state of each. Many can share one."""
        factory, listed = self.kind.factory, course_mdp(self.kind.factory, layout)
        every = listed
        if factory.rules.changing:
            every = unmerged_mdp(Batch.of(factory, [layout]), 0, MOST_VIEWS)
        states = range(every.mdp.states)
        views = observer_of(factory, layout, every)(np.array(states))
        merged = states if every is listed else map(listed.state_with, every.keys, every.examples)
        return views, list(merged)

    def observer(self, layout: int | None = None) -> Callable[[Ints], Batchable]:
        factory, layout = self.kind.factory, layout or 0
        return observer_of(factory, layout, course_mdp(factory, layout))

    def with_visits(self) -> CourseKind:
        return type(self.kind)(self.world.viewed(visits=True))


class CourseTransfer(Transfer):
    kind: CourseKind
    world: Course

    def hosting(self, home: World) -> tuple[World, Ints]:
        """A policy brings its own view and its numbers for blocks, which go by name.

        It chooses among the actions that both courses have.
        """
        course = self.world
        assert isinstance(home, Course)
        here = np.array(home.numbers_in(course))
        if (here < 0).all():
            raise InputError(
                f"the policy does not fit {course.name}: it knows only the actions "
                f"{', '.join(home.actions)}. Add those to the course's `actions`."
            )
        if home.view.blocks:
            course = course.numbered_as(home)
        return course.model_copy(update={"view": home.view, "observation": home.observation}), here
