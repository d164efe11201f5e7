"""Episodes on many layouts of a course at once, alone or in a crowd."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from math import prod
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parqour._util.arrays import Bools, Floats, Ints
from parqour.envs.actions import check_actions
from parqour.envs.policy import Policy
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.mdp import CourseMdp
from parqour.worlds.course.pictures.pixels import batch_class
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.progress import clear_run
from parqour.worlds.course.rules.state import NONE
from parqour.worlds.course.schema import MAX_RUNNERS, Course

# A batch, and the seats in it to choose for -> their actions.
RunnerPolicy: TypeAlias = Callable[[Batch, Ints], ArrayLike]
CELLS_AT_ONCE = 500_000
BYTES_AT_ONCE = 4_000_000


@runtime_checkable
class Foreseeing(Protocol):
    """A policy that can say what it will do next, which spares drawing each step's view."""

    def foresee(self, observations: NDArray[np.uint8]) -> Sequence[Ints]:
        """Return [steps, 5] for each: the stage, y, z and x that it expects, and its action there.

        The first row is for the observation itself, and each other one for a step later.
        """


def observing(policy: Policy) -> RunnerPolicy:
    """Return a policy that shows a policy the batch's view."""
    if isinstance(policy, Foreseeing):
        return _until_surprised(policy)

    def drive(batch: Batch, seats: Ints) -> ArrayLike:
        answers = [policy(views) for views in _views_of(batch, seats)]
        return answers[0] if len(answers) == 1 else np.concatenate([*map(np.ravel, answers)])

    return drive


def _views_of(batch: Batch, seats: Ints) -> Iterator[NDArray[np.uint8]]:
    """Yield a few megabytes at a time."""
    size = max(1, BYTES_AT_ONCE // prod(batch.observation_shape))
    return map(batch.observe, np.array_split(seats, -(-len(seats) // size)))


def _until_surprised(policy: Foreseeing) -> RunnerPolicy:
    """Ask again only where a runner is not in the state that was foreseen for it."""
    foreseen: WeakKeyDictionary[Batch, dict[tuple[int, ...], int]] = WeakKeyDictionary()

    def drive(batch: Batch, seats: Ints) -> list[int]:
        actions, slots = foreseen.setdefault(batch, {}), seats // batch.runners.shape[1]
        place = (batch.seats[name][seats] for name in ("checkpoints", "y", "z", "x"))
        columns = (batch.numbers[slots], batch.phases[slots], *place)
        states = [*zip(*(column.tolist() for column in columns), strict=True)]
        if unknown := [index for index, state in enumerate(states) if state not in actions]:
            routes = chain.from_iterable(map(policy.foresee, _views_of(batch, seats[unknown])))
            for index, route in zip(unknown, routes, strict=True):
                layout, phase = states[index][:2]
                for later, (*where, action) in enumerate(route.tolist()):
                    actions[layout, (phase + later) % batch.rules.period, *where] = action
        return [actions[state] for state in states]

    return drive


def observer_of(
    factory: Factory, layout: int, listed: CourseMdp
) -> Callable[[Ints], NDArray[np.uint8]]:
    """Return a function from states of a layout's MDP to what a lone runner sees in them."""
    slots = int(np.clip(CELLS_AT_ONCE // (factory.length * factory.width), 1, 128))
    batch = batch_class(factory.course)(factory, slots)
    batch.load(np.arange(slots), factory.draw([layout]).take(np.zeros(slots, int)))

    def observe(states: Ints) -> NDArray[np.uint8]:
        views = np.empty((len(states), *batch.observation_shape), np.uint8)
        for first in range(0, len(states), slots):
            listed.put(batch, np.resize(part := states[first : first + slots], slots))
            views[first : first + slots] = batch.observe(np.arange(len(part)))
        return views

    return observe


def with_view(runner_policy: RunnerPolicy, course: Course) -> RunnerPolicy:
    """Return a policy that sees any batch of a course in the view that `course` gives it."""

    @lru_cache(maxsize=1)
    def mirrored(batch: Batch) -> Batch:
        mirror = batch_class(course)(Factory(course), *batch.runners.shape)
        mirror.mirror(batch)
        return mirror

    return lambda batch, seats: runner_policy(mirrored(batch), seats)


def by_state(listed: CourseMdp, actions: Ints) -> RunnerPolicy:
    """Return the policy for one layout that takes `actions` [states]."""

    def choose(batch: Batch, seats: Ints) -> list[int]:
        places = zip(seats // batch.runners.shape[1], batch.keys[seats], strict=True)
        states = (listed.state_of(batch, *place) for place in places)
        return [0 if state == NONE else actions[state] for state in states]

    return choose


def batches_of(
    course: Course, layouts: Sequence[int], runners: int = 1, seed: int = 0, singly: bool = False
) -> Iterator[Batch]:
    factory = Factory(course)
    size = 1 if singly else max(1, CELLS_AT_ONCE // (factory.length * factory.width * runners))
    for first in range(0, len(layouts), size):
        yield batch_class(course).of(factory, layouts[first : first + size], runners, seed)


def seating(runner_policies: int, runners: int, first_race: int, races: int) -> Ints:
    """Return [races * runners]: policies take seats in turn, and so share any odd ones evenly."""
    return np.arange(first_race * runners, (first_race + races) * runners) % runner_policies


def play(
    batch: Batch, runner_policies: Sequence[RunnerPolicy], first_race: int = 0
) -> Iterator[tuple[Bools, Ints]]:
    """Step until all have ended. After each step, yield who acted and how, both [seats].

    A caller can retire a seat by clearing it in the first of those arrays.
    """
    owners = seating(len(runner_policies), batch.runners.shape[1], first_race, len(batch.runners))
    going = np.ones(len(owners), bool)
    while (going := going & (batch.seats["termination"] == RUNNING)).any():
        actions = np.zeros(len(owners), np.int64)
        for index, runner_policy in enumerate(runner_policies):
            if len(mine := np.flatnonzero(going & (owners == index))):
                chosen = runner_policy(batch, mine)
                actions[mine] = check_actions(chosen, len(mine), len(batch.rules.actions))
        batch.step(actions)
        yield going, actions


class Results(NamedTuple):
    """Each array is [slots, runners]."""

    returns: Floats
    steps: Floats
    collisions: Floats
    finished: Bools
    places: Floats  # Those who do not finish share the last places, by how far they got.


def results_of(
    batch: Batch, runner_policies: Sequence[RunnerPolicy], first_race: int = 0
) -> Results:
    """Play to the end or the time limit."""
    seats, gamma = batch.seats, batch.factory.course.gamma
    returns, lengths, collisions = np.zeros((3, len(seats)))
    steps = islice(play(batch, runner_policies, first_race), batch.factory.time_limit)
    for step, (acted, _) in enumerate(steps):
        returns += gamma**step * seats["reward"]
        lengths += acted
        collisions += seats["collisions"]
    places = places_in(batch.factory, batch.runners)
    figures = (returns, lengths, collisions, seats["termination"] == GOAL, places)
    return Results._make(figure.reshape(batch.runners.shape) for figure in figures)


def joined(parts: Sequence[Results]) -> Results:
    return Results._make(map(np.concatenate, zip(*parts, strict=True)))


def places_in(factory: Factory, runners: NDArray[np.void]) -> Floats:
    """Rank RUNNER [..., runners]: finishers in order, then the rest by how far they have to go."""
    left = MAX_RUNNERS + 1 + clear_run(factory).steps_left(runners)
    behind = np.where(runners["place"], runners["place"], left)
    mine, theirs = behind[..., :, None], behind[..., None, :]
    return (theirs < mine).sum(axis=-1) + ((theirs == mine).sum(axis=-1) + 1) / 2
