"""Several courses as one env, for a learner that trains on them all."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike, NDArray

from parqour._util.arrays import Bools, Floats, Info, Ints
from parqour._util.serialisation import Tree, fill
from parqour.envs.base import CUT_SHORT, NO_SLOTS, Slots
from parqour.errors import InputError
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.env import CourseSlots
from parqour.worlds.course.schema import Action, Course


def with_actions_of(course: Course, others: Sequence[Course]) -> Course:
    """Return a course with the others' actions after its own. Like actions have like commands."""
    known, added = {course.commands_of(name) for name in course.actions}, dict[str, Action]()
    for other in others:
        for name in other.actions:
            if (commands := other.commands_of(name)) not in known:
                known.add(commands)
                is_free = name not in (*course.actions, *added)
                added[name if is_free else "+".join(commands)] = Action(commands=commands)
    changes = {"actions": (*course.actions, *added), "action": course.action | added}
    return course.model_copy(update=changes) if added else course


class JoinedSlots(Slots):
    """Each course has a share of the slots. Action masks keep a runner to its course's actions."""

    def __init__(self, parts: Sequence[CourseSlots], whole: Course) -> None:
        """`whole` has the actions of all the parts, and numbers them."""
        if any(part.observation_space != parts[0].observation_space for part in parts):
            raise InputError("these courses' views have different sizes, so no network fits all.")
        self.parts, self.factory = parts, parts[0].factory
        self.observation_space = parts[0].observation_space
        self.action_space = Discrete(len(whole.actions))
        self._firsts, counts = (
            [0, *accumulate(part.count for part in parts)],
            [p.count for p in parts],
        )
        self.count, self.time_limit = sum(counts), max(part.time_limit for part in parts)
        self._limits = np.repeat([part.time_limit for part in parts], counts)
        numbers = [whole.numbers_in(part.factory.course) for part in parts]
        self._own_actions = np.repeat(numbers, counts, axis=0)  # [slots, actions], or -1
        self._steps = np.zeros(self.count, np.int64)

    def measure_progress(self) -> None:
        for part in self.parts:
            part.measure_progress()

    def seed(self, random: np.random.Generator) -> None:
        for part, own in zip(self.parts, random.spawn(len(self.parts)), strict=True):
            part.seed(own)

    def _shares(self, slots: Ints) -> list[tuple[CourseSlots, Ints]]:
        """Divide `slots`, which are in order, among the parts that have any."""
        shares = np.split(slots, slots.searchsorted(self._firsts[1:-1]))
        places = zip(self.parts, shares, self._firsts, strict=False)
        return [(part, share - first) for part, share, first in places if len(share)]

    def start(self, slots: Ints, options: dict[str, object]) -> None:
        self._steps[slots] = 0
        for part, own in self._shares(slots):
            part.start(own, options)

    def step(self, actions: ArrayLike, idle: Ints = NO_SLOTS) -> tuple[Floats, Ints, Info]:
        own = np.split(
            self._own_actions[np.arange(self.count), np.asarray(actions)], self._firsts[1:-1]
        )
        rewards, codes, infos = zip(*map(CourseSlots.step, self.parts, own), strict=True)
        termination = np.concatenate(codes)
        self._steps += 1
        termination[(termination == RUNNING) & (self._steps >= self._limits)] = CUT_SHORT
        return np.concatenate(rewards), termination, _joined(infos)

    def observe(self, slots: Ints | None = None) -> NDArray[np.number]:
        shares = self._shares(np.arange(self.count) if slots is None else slots)
        return np.concatenate([part.observe(own) for part, own in shares])

    def describe(self) -> Info:
        return _joined([part.describe() for part in self.parts])

    def action_masks(self) -> Bools:
        return self._own_actions >= 0

    def snapshot(self) -> Tree:
        parts: Tree = {str(index): part.snapshot() for index, part in enumerate(self.parts)}
        return parts | {"steps": self._steps}

    def restore(self, snapshot: Tree) -> None:
        fill({"steps": self._steps}, snapshot)
        for index, part in enumerate(self.parts):
            part.restore(snapshot[str(index)])


def _joined(infos: Sequence[Info]) -> Info:
    return {key: np.concatenate([info[key] for info in infos]) for key in infos[0]}
