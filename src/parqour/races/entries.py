"""From what the user entered in a race to its drivers."""

from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple, TypeAlias

import numpy as np

from parqour.arrays import Ints
from parqour.episodes.course import Driver, observing, with_view
from parqour.episodes.policy import Policy
from parqour.errors import InputError, blame
from parqour.exact.solver import Solution
from parqour.mdps.course import slot_mdp
from parqour.runs.run import Run, load_run, run_of
from parqour.sim.batch import Batch
from parqour.worlds.course import Course

EntryLike: TypeAlias = Run | Policy | str | PathLike[str]


class Entry(NamedTuple):
    name: str
    driver: Driver


class OptimalDriver:
    """The solo solver's policy. It does not see rivals, and solves afresh if they knock it off."""

    def __init__(self) -> None:
        self._batch: Batch | None = None
        self._policies: dict[int, tuple[Ints, Ints]] = {}

    def __call__(self, batch: Batch, seats: Ints) -> Ints:
        if batch is not self._batch:
            self._batch, self._policies = batch, {}
        slots, keys = seats // batch.runners.shape[1], batch.keys[seats]
        return np.array([self._action(batch, *pair) for pair in zip(slots, keys, strict=True)])

    def _action(self, batch: Batch, slot: int, key: int) -> int:
        if slot in self._policies:
            keys, actions = self._policies[slot]
            place = min(int(keys.searchsorted(np.int32(key))), len(keys) - 1)
            if keys[place] == key:
                return int(actions[place])
        mdp, keys = slot_mdp(batch, slot)
        order = keys.argsort()
        self._policies[slot] = keys[order], Solution(mdp).best_stationary[order].astype(np.int8)
        return self._action(batch, slot, key)


def at_random(seed: int) -> Driver:
    random = np.random.default_rng(seed)
    return lambda batch, seats: random.integers(len(batch.rules.actions), size=len(seats))


def line_up(course: Course, entries: Sequence[EntryLike], seed: int) -> list[Entry]:
    """A run sees the race in its own view, and a function sees it in the course's."""
    if not entries:
        raise InputError("a race needs an entry: a run folder, optimal or random.")
    lined_up = []
    for index, entry in enumerate(entries):
        if entry in ("optimal", "random"):
            driver = OptimalDriver() if entry == "optimal" else at_random(seed + index)
            lined_up.append(Entry(str(entry), driver))
        elif callable(entry):
            owner = run_of(entry)
            driver = _driver_of(owner, course) if owner and owner.has_own_view else observing(entry)
            lined_up.append(Entry(getattr(entry, "__name__", "policy"), driver))
        else:
            run = entry if isinstance(entry, Run) else load_run(entry)
            lined_up.append(Entry(str(run.path), _driver_of(run, course)))
    return lined_up


def _driver_of(run: Run, course: Course) -> Driver:
    with blame(run.path):
        seen, policy = run.agent().moved_to(course)
        if not callable(policy):
            raise InputError("a Q-table knows only one empty layout. Enter a planner or a DQN.")
    own = seen.as_course("race")
    alike = (own.view, own.observation) == (course.view, course.observation)
    return observing(policy) if alike else with_view(observing(policy), own)
