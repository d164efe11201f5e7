"""Whole episodes on a course, alone or in a crowd, each seat with a driver of its own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from parqour.exact.chain import Chain
from parqour.exact.solver import Solution
from parqour.runs.grading import actions_in
from parqour.runs.rollouts import Policy
from parqour.sim.batch import Batch, check_actions
from parqour.sim.layouts.factory import Factory
from parqour.tables.course import course_table, slot_table
from parqour.worlds.course import Course
from parqour.worlds.schema import GOAL, RUNNING

# A batch, and the seats in it to choose for -> their actions.
Driver: TypeAlias = Callable[[Batch, np.ndarray], np.ndarray]


def by_sight(policy: Policy) -> Driver:
    return lambda batch, seats: policy(batch.observe(seats))


def at_random(seed: int) -> Driver:
    random = np.random.default_rng(seed)
    return lambda batch, seats: random.integers(len(batch.rules.actions), size=len(seats))


def driver_for(course: Course, layout: int, policy: Policy | np.ndarray) -> Driver:
    """Return a driver for a policy, or for a Q-table of this one layout."""
    if callable(policy):
        return by_sight(policy)
    mdp, keys = course_table(Factory(course), layout)
    actions = dict(zip(keys.tolist(), actions_in(course, mdp, policy).tolist(), strict=True))
    return lambda batch, seats: np.array(
        [actions.get(key, 0) for key in batch.keys[seats].tolist()]
    )


class Optimal:
    """The solo solver's policy. It does not see rivals, and solves afresh if they knock it off."""

    def __init__(self) -> None:
        self._batch: Batch | None = None
        self._plans: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def __call__(self, batch: Batch, seats: np.ndarray) -> np.ndarray:
        if batch is not self._batch:
            self._batch, self._plans = batch, {}
        slots, keys = seats // batch.runners.shape[1], batch.keys[seats]
        return np.array([self._action(batch, *pair) for pair in zip(slots, keys, strict=True)])

    def _action(self, batch: Batch, slot: int, key: int) -> int:
        if slot in self._plans:
            keys, actions = self._plans[slot]
            place = min(int(keys.searchsorted(np.int32(key))), len(keys) - 1)
            if keys[place] == key:
                return int(actions[place])
        mdp, keys = slot_table(batch, slot)
        order = keys.argsort()
        self._plans[slot] = keys[order], Solution(mdp).showcase[order].astype(np.int8)
        return self._action(batch, slot, key)


def solo_steps(batch: Batch) -> np.ndarray:
    """Return [seats]: how many steps the solo optimum takes from where each runner is."""
    lengths = []
    for slot in range(len(batch.runners)):
        mdp = slot_table(batch, slot).mdp
        lengths.append(Chain(mdp, Solution(mdp).showcase).lengths[mdp.starts])
    return np.concatenate(lengths)


class Results(NamedTuple):
    """Each array is [slots, runners]."""

    returns: np.ndarray
    steps: np.ndarray
    collisions: np.ndarray
    finished: np.ndarray
    places: np.ndarray  # Those who do not finish share the last places, by how far they got.


class Tape(NamedTuple):
    """What happened, step by step."""

    runners: list[np.ndarray]  # RUNNER [seats], before the first step and after each
    actions: list[np.ndarray]  # int [seats]


def contest(
    batch: Batch,
    drivers: Sequence[Driver],
    seating: np.ndarray | None = None,
    tape: Tape | None = None,
    steps: int | None = None,
) -> Results:
    """Play to the end or the time limit. `seating` [seats] says which driver has each seat."""
    seats, gamma = batch.seats, batch.factory.course.gamma
    seating = np.zeros(len(seats), int) if seating is None else seating
    returns, lengths, collisions = np.zeros((3, len(seats)))
    if tape is not None:
        tape.runners.append(seats.copy())
    for step in range(steps or batch.factory.time_limit):
        going, actions = seats["ending"] == RUNNING, np.zeros(len(seats), np.int64)
        if not going.any():
            break
        for index, driver in enumerate(drivers):
            if len(mine := np.flatnonzero(going & (seating == index))):
                actions[mine] = check_actions(
                    driver(batch, mine), len(mine), len(batch.rules.actions)
                )
        batch.step(actions)
        returns += gamma**step * seats["reward"]
        lengths += going
        collisions += seats["collisions"]
        if tape is not None:
            tape.runners.append(seats.copy())
            tape.actions.append(actions)
    figures = (returns, lengths, collisions, seats["ending"] == GOAL, places_in(batch.runners))
    return Results(*(figure.reshape(batch.runners.shape) for figure in figures))


def places_in(runners: np.ndarray) -> np.ndarray:
    """Rank RUNNER [..., runners]: finishers in order, then the rest by row, with ties shared."""
    behind = np.where(runners["place"], runners["place"], 2**30 - runners["z"])
    mine, theirs = behind[..., :, None], behind[..., None, :]
    return (theirs < mine).sum(axis=-1) + ((theirs == mine).sum(axis=-1) + 1) / 2


def joined(parts: Sequence[Results]) -> Results:
    return Results(*map(np.concatenate, zip(*parts, strict=True)))
