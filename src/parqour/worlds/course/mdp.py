"""One layout of a course as an MDP, made by trying every action with the engine's own step."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Floats, Ints
from parqour._util.compiled import kernel
from parqour.mdp.mdp import Mdp, Outcomes, TooManyStatesError
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.keys import from_key, move_to, to_key
from parqour.worlds.course.rules.state import NONE, RUNNER, Layout, Rules
from parqour.worlds.course.rules.step import step
from parqour.worlds.course.situations import (
    ListedStates,
    Onward,
    Situations,
    explore,
    tracking_all,
    tracking_what_matters,
)

MAX_PAIRS = 50_000_000


@dataclass(frozen=True, eq=False)
class CourseStates:
    """What the states of an MDP are in the engine's terms."""

    keys: Ints  # [states]; see `rules.keys`
    tracked: Situations | None = None  # These are for cells that change; see `situations`.
    situations: Ints = field(default_factory=lambda: np.zeros((0, 0), np.uint16))
    examples: Ints = field(default_factory=lambda: np.zeros((0, 0), np.uint16))

    @cached_property
    def _order(self) -> tuple[Ints, Ints]:
        return (order := self.keys.argsort()), self.keys[order].astype(np.int64)

    def state_of(self, batch: Batch, slot: int, key: int) -> int:
        """Return the state of a runner who is in `slot` with `key`, or NONE."""
        ground, dealt = batch.layouts.ground[slot], batch.layouts.dealt[slot]
        return self.state_with(
            key, None if self.tracked is None else self.tracked.numbers_of(ground, dealt)
        )

    def state_with(self, key: int, numbers: Ints | None) -> int:
        order, keys = self._order
        states = order[keys.searchsorted(key) : keys.searchsorted(key, "right")]
        if self.tracked is not None and numbers is not None:
            states = states[(self.situations[states] == self.tracked.merged(numbers, key)).all(1)]
        return int(states[0]) if len(states) else NONE

    def put(self, batch: Batch, states: Ints) -> None:
        """Put each slot of a batch of this layout, with one runner in each, into a state."""
        batch.keys = self.keys[states]
        if self.tracked is not None:
            kinds, dealt = np.split(self.examples[states], [len(self.tracked.cells)], axis=1)
            batch.layouts.ground[:, *self.tracked.cells.T], batch.layouts.dealt[:] = kinds, dealt


@dataclass(frozen=True, eq=False)
class CourseMdp(CourseStates):
    mdp: Mdp = field(kw_only=True)

    def states_alone(self) -> CourseStates:
        """Return the look-up without the MDP, which takes far more memory."""
        return CourseStates(self.keys, self.tracked, self.situations, self.examples)


def course_mdp(factory: Factory, layout: int) -> CourseMdp:
    return slot_mdp(Batch.of(factory, [layout]), 0)


def slot_mdp(batch: Batch, slot: int) -> CourseMdp:
    """Return the MDP of all that can follow for a slot's runners, each as if it were alone.

    Its starts are where those runners are now. States that have the same future are merged.
    """
    if batch.factory.is_plain:
        return _plain_mdp(batch, slot)
    return explored_mdp(batch, slot, Onward())


def unmerged_mdp(batch: Batch, slot: int, most: int) -> CourseMdp:
    """As `slot_mdp`, but states that look different stay apart, as a policy may tell them apart."""
    layout, starts = batch.layout(slot), starts_of(batch, slot)
    tracked = tracking_all(layout)
    return as_course_mdp(
        batch, explore(batch.rules, layout, starts, tracked, Onward(), most=most), tracked
    )


def starts_of(batch: Batch, slot: int) -> Ints:
    return batch.keys.reshape(batch.runners.shape)[slot]


def explored_mdp(batch: Batch, slot: int, onward: Onward) -> CourseMdp:
    search = batch.rules, batch.layout(slot), starts_of(batch, slot)
    tracked = tracking_what_matters(*search, batch.factory.key_count, onward)
    return as_course_mdp(batch, explore(*search, tracked, onward), tracked)


def as_course_mdp(batch: Batch, found: ListedStates, tracked: Situations | None) -> CourseMdp:
    mdp = _mdp_of(batch.factory, found.outcomes, found.starts)
    return CourseMdp(found.keys, tracked, found.situations, found.examples, mdp=mdp)


def _mdp_of(factory: Factory, outcomes: Outcomes, starts: Ints) -> Mdp:
    pairs, actions = len(outcomes.first) - 1, len(factory.rules.actions)
    return Mdp(
        outcomes,
        choices=np.full(pairs // actions, actions, np.int32),
        starts=starts,
        start_chances=np.full(len(starts), 1 / len(starts)),
        gamma=factory.course.gamma,
        max_steps=factory.time_limit,
        has_goal=True,
        breadth_first=len(outcomes.reward) == pairs,
        reward_bound=_reward_bound(factory.rules),
    )


def _plain_mdp(batch: Batch, slot: int) -> CourseMdp:
    """With one outcome for each action and a key for each state, no hash table is needed."""
    factory, rules = batch.factory, batch.rules
    actions = len(rules.actions)
    room = min(factory.key_count, MAX_PAIRS // actions)
    # Only the pages that get written take up memory.
    keys, state_of = np.empty(room, np.int32), np.zeros(factory.key_count, np.int32)
    found = [np.empty(room * actions, kind) for kind in (np.int32, float, np.int8, np.int8)]
    starts = starts_of(batch, slot)
    keys[: len(starts)] = starts
    tools = np.zeros(1, RUNNER), np.arange(actions)
    states = _explore(
        rules,
        batch.layout(slot),
        *tools,
        len(starts),
        state_of,
        keys,
        *found,
    )
    if not states:
        raise TooManyStatesError(f"a layout has over {room:,} states, too many to solve.")
    pairs = states * actions
    outcomes = Outcomes(
        np.arange(pairs + 1, dtype=np.int32),
        np.ones(pairs),
        *(array[:pairs].copy() for array in found),
    )
    mdp = _mdp_of(factory, outcomes, np.arange(len(starts), dtype=np.int32))
    return CourseMdp(keys[:states].copy(), mdp=mdp)


def _reward_bound(rules: Rules) -> float | None:
    gains = rules.blocks[rules.blocks["reward"] > 0]
    per_action = rules.actions["reward"] + max(rules.command_reward, rules.fall_reward, 0)
    if (gains["termination"] == RUNNING).any() or (per_action > 0).any():
        return None
    once = np.append(rules.checkpoints.each["reward"], rules.place_rewards[:1])
    return float(gains["reward"].sum() + once.clip(0).sum())


@kernel
def _explore(
    rules: Rules,
    layout: Layout,
    runners: NDArray[np.void],
    actions: Ints,
    starts: int,
    state_of: Ints,
    keys: Ints,
    next_state: Ints,
    reward: Floats,
    termination: Ints,
    collisions: Ints,
) -> int:
    """Search breadth first from the first `starts` keys, and write the last five arrays.

    `state_of` starts zeroed and holds each key's state plus 1. Return how many states there are,
    or 0 if `keys` cannot hold them.
    """
    runner = runners[0]
    for state in range(starts):
        state_of[keys[state]] = state + 1
    state, states = 0, starts
    while state < states:
        phase = from_key(rules, layout, keys[state], runner)
        x, y, z, checkpoints = runner.x, runner.y, runner.z, runner.checkpoints
        for action in range(len(actions)):
            move_to(runner, x, y, z, checkpoints)
            after = step(
                rules, layout, phase, runners, actions[action : action + 1], 1, runners[:0]
            )
            key = to_key(rules, layout, after, runner)
            if runner.termination == RUNNING and not state_of[key]:
                if states == len(keys):
                    return 0
                keys[states] = key
                states += 1
                state_of[key] = states
            pair = state * len(actions) + action
            next_state[pair] = state_of[key] - 1 if runner.termination == RUNNING else state
            reward[pair], termination[pair] = runner.reward, runner.termination
            collisions[pair] = runner.collisions
        state += 1
    return states
