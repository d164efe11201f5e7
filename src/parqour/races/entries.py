"""From what the user entered in a race to its drivers."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from parqour.arrays import Ints
from parqour.entrants.entrant import OPTIMAL, RANDOM, AgentLike, Entrant, entrant, named
from parqour.episodes.course import Driver, observing, with_view
from parqour.episodes.policy import Adapter
from parqour.errors import InputError, blame
from parqour.exact.solver import Solution
from parqour.mdps.course import slot_mdp
from parqour.sim.batch import Batch
from parqour.worlds.course import Course


class Entry(NamedTuple):
    name: str
    driver: Driver
    has_memory: bool = False  # If so, races are run one at a time.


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


def remembering(policy: Adapter) -> Driver:
    """Return a driver with a copy of an agent for each runner, reset as each race begins."""
    copies: dict[int, Adapter] = {}
    reset_for: dict[int, Batch] = {}

    def choose(batch: Batch, seat: int) -> int:
        if seat not in copies:
            copies[seat] = deepcopy(policy) if copies else policy
            if len(copies) > 1 and copies[seat].function is policy.function:
                raise InputError(
                    "each runner needs its own copy of an agent with memory, and a function "
                    "cannot be copied. Make the agent an object with a reset method."
                )
        if reset_for.get(seat) is not batch:
            reset_for[seat] = batch
            copies[seat].reset()
        return int(copies[seat](batch.observe(np.array([seat])))[0])

    return lambda batch, seats: [choose(batch, seat) for seat in seats.tolist()]


def line_up(
    course: Course, entries: Mapping[str, AgentLike] | Sequence[AgentLike], seed: int
) -> list[Entry]:
    """A run sees the race in its own view, and any other agent sees it in the course's."""
    if not (pairs := named(entries)):
        raise InputError("a race needs an entry: a run folder, optimal or random.")
    lined_up = []
    for index, (name, agent) in enumerate(pairs):
        if isinstance(agent, str) and agent in (OPTIMAL, RANDOM):
            driver = OptimalDriver() if agent == OPTIMAL else at_random(seed + index)
            lined_up.append(Entry(name, driver))
            continue
        with blame(name):
            lined_up.append(_entry(name, entrant(agent, course), course))
    return lined_up


def _entry(name: str, entered: Entrant, course: Course) -> Entry:
    policy, own = entered.policy, entered.kind.as_course("race")
    if not callable(policy):
        raise InputError("a Q-table knows only one empty layout. Enter a planner or a DQN.")
    if isinstance(policy, Adapter) and policy.has_memory:
        return Entry(name, remembering(policy), has_memory=True)
    alike = all(getattr(own, key) == getattr(course, key) for key in ("view", "observation"))
    alike &= list(own.all_blocks) == list(course.all_blocks)
    return Entry(name, observing(policy) if alike else with_view(observing(policy), own))
