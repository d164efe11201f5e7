"""Listing a layout's states and outcomes where it has chance, or cells that change.

A state is then a runner's key and a situation: the kind of each cell that may change, and what has
been dealt. Most of a situation soon ceases to matter, as do doors behind a runner who cannot go
back. So a first search, with a wild script, finds which cells can still be met from each key. The
second puts all the others back as they began, and that merges states which have the same future.
"""

from typing import Any, NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Ints
from parqour._util.compiled import Record, inlined, kernel
from parqour._util.rng import mixed
from parqour.mdp.mdp import Outcomes, TooManyStatesError
from parqour.mdp.terminations import FAIL, RUNNING
from parqour.worlds.course.rules.chance import chance_of_script, next_script, scripted
from parqour.worlds.course.rules.changing import may_change, reveal
from parqour.worlds.course.rules.keys import from_key, to_key
from parqour.worlds.course.rules.state import NONE, RUNNER, Layout, Rules
from parqour.worlds.course.rules.step import step

ROOMS = (2**15, 2**19, 2**22)  # States. A search that fills one starts again in the next.
MAX_SITUATIONS = 2**19
MAX_ENTRIES = 10**8  # States times the numbers in a situation.
MAX_STEPS = 30_000_000


class Onward(NamedTuple):
    """A step that loses ground in this direction ends the episode, with `worst` for the rest."""

    east: int = 0
    south: int = 0
    worst: float = 0.0
    truncates: bool = False  # Whether a step to a state for which there is no room does so too.


class Situations(NamedTuple):
    """The numbers in a situation, and which of them matter at each key."""

    cells: Ints  # [cells, 2]: z and x. After their kinds comes `Layout.dealt`.
    first: Ints  # uint16 [numbers]: the situation at the start
    row_of: Ints  # int32 [keys]: a key's row in `matters`; empty if all numbers always matter
    matters: Bools  # [rows, numbers]

    def numbers_of(self, ground: Ints, dealt: Ints) -> Ints:
        return np.append(ground[self.cells[:, 0], self.cells[:, 1]], dealt)

    def merged(self, numbers: Ints, key: int) -> Ints:
        matters = self.matters[self.row_of[key]] if len(self.row_of) else True
        return np.where(matters, numbers, self.first)


class ListedStates(NamedTuple):
    outcomes: Outcomes
    starts: Ints
    keys: Ints  # [states]
    situations: Ints  # uint16 [states, numbers]
    examples: Ints  # The same before merging, as the first episode to reach each state had them
    met: Bools  # [states, cells]: in a wild search, those that a step from each can meet


def tracking_all(layout: Layout) -> Situations:
    cells = np.argwhere(layout.mutable)
    first = np.append(layout.ground[cells[:, 0], cells[:, 1]], layout.dealt)
    return Situations(cells.copy(), first, np.zeros(0, np.int32), np.zeros((0, len(first)), bool))


def tracking_what_matters(
    rules: Rules, layout: Layout, starts: Ints, key_count: int, onward: Onward
) -> Situations:
    tracked = tracking_all(layout)
    if not len(tracked.cells):
        return tracked
    wild = explore(rules, layout, starts, tracked, onward, wild=True)
    _spread_back(wild.outcomes, len(rules.actions), wild.met)
    matters = np.pad(wild.met, ((0, 0), (0, len(layout.dealt))))
    kinds = tracked.first[: len(tracked.cells)]
    for kind in np.flatnonzero(rules.changes.columns["deal"]):
        first, options = rules.changes.columns[kind][["first", "options"]].item()
        in_reach = wild.met[:, kinds == kind].any(axis=1, keepdims=True)
        matters[:, len(kinds) + first : len(kinds) + first + options] = in_reach
    row_of = np.zeros(key_count, np.int32)
    row_of[wild.keys] = np.arange(len(wild.keys))
    return tracked._replace(row_of=row_of, matters=matters)


def explore(
    rules: Rules,
    layout: Layout,
    starts: Ints,
    tracked: Situations,
    onward: Onward,
    wild: bool = False,
    most: int = ROOMS[-1],
) -> ListedStates:
    """Search breadth first from the keys `starts`. In a `wild` search a state is only a key."""
    cells, actions = len(tracked.cells), len(rules.actions)
    numbers, watched = (0, cells) if wild else (len(tracked.first), 0)
    most = min(most, MAX_ENTRIES // (1 + numbers + watched), MAX_SITUATIONS if numbers else most)
    place_of = np.zeros(layout.ground.shape, np.int32)
    place_of[tracked.cells[:, 0], tracked.cells[:, 1]] = np.arange(cells)
    for room in sorted({min(room, most) for room in ROOMS}):
        # Only the pages that get written take up memory.
        kinds = (float, np.int32, float, np.int8, np.int8)
        arrays = [np.empty(min(MAX_STEPS, 64 * actions * room), kind) for kind in kinds]
        found = ListedStates(
            Outcomes._make([np.zeros(room * actions + 1, np.int32), *arrays, np.zeros(0)]),
            np.zeros(len(starts), np.int32),
            np.empty(room + 1, np.int64),
            np.empty((room + 1, numbers), np.uint16),
            np.empty((room + 1, numbers), np.uint16),
            np.zeros((room, watched), bool),
        )
        tools = np.zeros(1, RUNNER), np.arange(actions), np.zeros(4 << room.bit_length() - 1, "i4")
        own = scripted(layout, wild)
        states = _explore(rules, own, starts, tracked, onward, place_of, *tools, found)
        if states > 0 and not own.script[0]["overflowed"]:
            first = found.outcomes.first[: states * actions + 1].copy()
            outcomes = Outcomes(first, *(array[: first[-1]].copy() for array in arrays))
            kept: list[Any] = [array[:states].copy() for array in found[2:]]
            return ListedStates(outcomes, found.starts, *kept)
    raise TooManyStatesError(f"a layout has over {most:,} states, too many to solve.")


@kernel
def _explore(
    rules: Rules,
    layout: Layout,
    starts: Ints,
    tracked: Situations,
    onward: Onward,
    place_of: Ints,
    runners: np.ndarray,
    actions: Ints,
    table: Ints,
    found: ListedStates,
) -> int:
    """Fill `found`, and return how many states there are, or 0 if it cannot hold them."""
    runner, outcomes, script = runners[0], found.outcomes, layout.script
    state = states = listed = steps = 0
    for index in range(len(starts)):
        found.starts[index] = _number(layout, tracked, starts[index], table, found, states)
        states = max(states, found.starts[index] + 1)
    while state < states:
        for action in range(len(actions)):
            first, more = listed, True
            while more:
                steps += 1
                is_full = states == len(found.met)
                if (is_full and not onward.truncates) or steps == len(outcomes.reward):
                    return 0
                _put(layout, tracked, found.examples[state])
                phase = from_key(rules, layout, found.keys[state], runner)
                before = onward.east * runner.x + onward.south * runner.z
                if may_change(rules, layout, runner.x, runner.z) and script[0].wild:
                    reveal(rules, layout, runner.x, runner.z)
                phase = step(rules, layout, phase, runners, actions[action:], 1, runners[:0])
                after = state
                if runner.termination == RUNNING:
                    after = NONE
                    if onward.east * runner.x + onward.south * runner.z >= before:
                        key = to_key(rules, layout, phase, runner)
                        after = _number(layout, tracked, key, table, found, states)
                        states = max(states, after + 1)
                    if after == NONE:
                        after, runner.termination = state, FAIL
                        runner.reward += onward.worst
                listed = _list(outcomes, first, listed, chance_of_script(layout), after, runner)
                for number in range(1, script[0].made * script[0].wild + 1):
                    found.met[state, place_of[script[number].z, script[number].x]] = True
                more = next_script(layout)
            outcomes.first[state * len(actions) + action + 1] = listed
        state += 1
    return states


@inlined
def _put(layout: Layout, tracked: Situations, situation: Ints) -> None:
    cells = min(len(tracked.cells), len(situation))
    for place in range(cells):
        layout.ground[tracked.cells[place, 0], tracked.cells[place, 1]] = situation[place]
    for place in range(cells, len(situation)):
        layout.dealt[place - cells] = situation[place]


@inlined
def _number(
    layout: Layout, tracked: Situations, key: int, table: Ints, found: ListedStates, states: int
) -> int:
    """Return the state with this key and the layout's situation. A new one is number `states`.

    It is NONE if there is no room for that. `table` is a hash table of states plus 1.
    """
    situation, cells, hashed = found.situations[states], len(tracked.cells), key
    example = found.examples[states]
    for place in range(len(situation)):
        if place < cells:
            example[place] = layout.ground[tracked.cells[place, 0], tracked.cells[place, 1]]
        else:
            example[place] = layout.dealt[place - cells]
        matters = not len(tracked.row_of) or tracked.matters[tracked.row_of[key], place]
        situation[place] = example[place] if matters else tracked.first[place]
        if situation[place] != tracked.first[place]:
            hashed = mixed(hashed, place << 16 | situation[place])
    slot = mixed(hashed, 0) & len(table) - 1
    while table[slot]:
        other = table[slot] - 1
        if found.keys[other] == key and _are_equal(found.situations[other], situation):
            return other
        slot = slot + 1 & len(table) - 1
    if states == len(found.met):
        return NONE
    table[slot], found.keys[states] = states + 1, key
    return states


@inlined
def _are_equal(one: Ints, other: Ints) -> bool:
    differences = 0
    for place in range(len(one)):
        differences += one[place] != other[place]
    return differences == 0


@inlined
def _list(
    outcomes: Outcomes, first: int, end: int, chance: float, after: int, runner: Record
) -> int:
    """Add an outcome to a pair's, from `first` up to `end`, or to an equal one. Return the end."""
    for one in range(max(first, end - 64), end):
        if (
            outcomes.next_state[one] == after
            and outcomes.reward[one] == runner.reward
            and outcomes.termination[one] == runner.termination
            and outcomes.collisions[one] == runner.collisions
        ):
            outcomes.probability[one] += chance
            return end
    outcomes.probability[end], outcomes.next_state[end] = chance, after
    outcomes.reward[end], outcomes.termination[end] = runner.reward, runner.termination
    outcomes.collisions[end] = runner.collisions
    return end + 1


@kernel
def _spread_back(outcomes: Outcomes, actions: int, met: Bools) -> None:
    """Add to the cells that each state can meet those that any later state can."""
    grown = True
    while grown:
        grown = False
        for state in range(len(met) - 1, -1, -1):
            mine = met[state]
            for one in range(
                outcomes.first[state * actions], outcomes.first[state * actions + actions]
            ):
                theirs = met[outcomes.next_state[one]]
                for cell in range(len(mine)):
                    grown |= theirs[cell] > mine[cell]
                    mine[cell] |= theirs[cell]
