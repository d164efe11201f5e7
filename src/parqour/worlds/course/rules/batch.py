"""Many layouts of one course, stepped together."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.recfunctions import assign_fields_by_name

from parqour._util.compiled import compiled, kernel
from parqour._util.pinning import Pin, Pinning, unpin
from parqour._util.prefetching import prefetch
from parqour._util.rng import roll, seeded
from parqour._util.threads import in_parts
from parqour.envs.actions import check_action, check_actions
from parqour.errors import InputError
from parqour.worlds.course.layouts.factory import Blueprints, Factory
from parqour.worlds.course.rules.block_planes import Planes, add_blocks, add_movers, planes_of
from parqour.worlds.course.rules.changing import index_changes
from parqour.worlds.course.rules.crowd import draw_priorities
from parqour.worlds.course.rules.keys import from_key, to_key
from parqour.worlds.course.rules.observe import (
    PADDED,
    PLANES,
    Views,
    add_details,
    add_rivals,
    corner,
    crop,
    describe_crossed,
    describe_palette,
    frame,
    look_up,
)
from parqour.worlds.course.rules.state import RUNNER, Layout, layout_in
from parqour.worlds.course.rules.step import reset, step
from parqour.worlds.course.rules.visits import count_visits, show_visits
from parqour.worlds.course.rules.voxels import fetch_rows, index_pieces
from parqour.worlds.course.schema import MAX_RUNNERS

GROUP = 64  # Seats that are observed together.
AHEAD = 8  # Slots whose memory is being fetched.


class State(NamedTuple):
    """All that changes while layouts are played."""

    numbers: np.ndarray  # int64 [slots]: each slot's layout
    phases: np.ndarray  # int64 [slots]
    runners: np.ndarray  # RUNNER [slots, runners]
    random: np.ndarray  # uint64 [slots], for drawing priorities


class Batch(Pinning):
    """`slots` courses with `runners` on each. A runner that has ended stays where it is.

    Seats number the runners of all slots: seat = slot * runners + runner.
    """

    def __init__(self, factory: Factory, slots: int, runners: int = 1) -> None:
        if not 1 <= runners <= MAX_RUNNERS:
            raise InputError(f"runners: a race has 1 to {MAX_RUNNERS} runners, not {runners}.")
        self.factory, self.rules = factory, factory.rules
        self.planes = planes_of(factory)
        self.views = _empty_views(factory, self.planes, slots)
        self.layouts = factory.empty_layouts(slots)
        numbers, phases = np.zeros((2, slots), np.int64)
        self.state = State(
            numbers, phases, np.zeros((slots, runners), RUNNER), seeded(np.arange(slots))
        )
        self.numbers, self.phases, self.runners, self.random = self.state
        self.trails = np.zeros((slots, 0), RUNNER)
        self.visits = np.zeros((0, factory.length, factory.width), np.uint8)
        self._all_seats, self._shape = np.arange(len(self.seats)), self.planes.shape
        least_bytes = 1_000_000 if self.layouts.pieces.size else 3_000_000
        self._worth_a_thread = 1 + least_bytes // math.prod(self._shape)
        if self.planes.visits:
            self.keep_visits()

    @classmethod
    def of(cls, factory: Factory, numbers: Sequence[int], runners: int = 1, seed: int = 0) -> Self:
        """Return a batch on the start of each numbered layout."""
        batch, blueprints = cls(factory, len(numbers), runners), factory.draw(numbers)
        # Where there is chance, slots with one layout must not share their luck.
        own_luck = [np.arange(len(numbers))] * factory.rules.has_chance
        batch.random[:] = seeded(seed, blueprints.numbers, *own_luck)
        batch.load(np.arange(len(numbers)), blueprints)
        return batch

    def pinned(self) -> tuple[Any, ...]:
        return self.rules, self.layouts, self.views, self.state

    @property
    def seats(self) -> np.ndarray:
        """RUNNER [seats]. A view that was kept would become a separate array in a copied batch."""
        return self.runners.reshape(-1)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.planes.shape

    def load(self, slots: np.ndarray, blueprints: Blueprints) -> None:
        """Start a new episode in each of `slots`."""
        if not _start(self.pin, slots, *blueprints):
            raise InputError(
                f"the start is too small for {self.runners.shape[1]} runners: each needs a safe "
                "cell from two rows behind it to three ahead. Race fewer, or widen the course."
            )
        self._forget_visits(slots)

    def keep_visits(self) -> None:
        """From now on, `visits` [seats, z, x] counts each episode's start and steps, by cell."""
        if not len(self.visits):
            self.visits = np.zeros((len(self.seats), *self.visits.shape[1:]), np.uint8)
            self._forget_visits(slice(None))

    def note_visits(self) -> None:
        """Count the cell that each runner is in, as every step does."""
        if len(self.visits):
            count_visits(self.visits, self.seats)

    def visits_here(self) -> np.ndarray:
        """Return [seats]: how often each runner has been in its present cell, this time too."""
        return self.visits[self._all_seats, self.seats["z"], self.seats["x"]]

    def _forget_visits(self, slots: np.ndarray | slice) -> None:
        if len(self.visits):
            seats = self._all_seats.reshape(self.runners.shape)[slots].ravel()
            self.visits[seats] = 0
            self.visits[seats, self.seats["z"][seats], self.seats["x"][seats]] = 1

    def restore(self, state: State) -> None:
        self.load(np.arange(len(self.numbers)), self.factory.draw(state.numbers))
        for mine, theirs in zip(self.state, state, strict=True):
            assign_fields_by_name(mine, theirs)

    @property
    def changes(self) -> dict[str, np.ndarray]:
        """The arrays, each with a row for each slot, that the rules of chance and change write."""
        names = ("ground", "dealt") * self.rules.changing + ("random",) * self.rules.has_chance
        return {name: getattr(self.layouts, name) for name in names}

    def mirror(self, other: "Batch") -> None:
        """Show, in this batch's own view, whatever happens from now on in another of its course."""
        self.restore(other.state)
        if self.planes.visits:
            other.keep_visits()
            self.visits = other.visits
        self.layouts = self.layouts._replace(**other.changes)
        self.state = other.state
        self.numbers, self.phases, self.runners, self.random = self.state

    def layout(self, slot: int) -> Layout:
        return Layout(*(array[slot] for array in self.layouts))

    def step(self, actions: object) -> None:
        """Take one action for each seat; `seats` then holds its reward."""
        checked = check_actions(actions, self.runners.size, len(self.rules.actions))
        if self.runners.shape[1] == 1:
            _step_alone(self.pin, checked, self.trails)
        else:
            _step_crowds(self.pin, checked)
        self.note_visits()

    def step_alone(self, action: object) -> np.ndarray:
        """Take an action in a batch of one seat, and return what it then observes."""
        actions = np.array([check_action(action, len(self.rules.actions))])
        _step_alone(self.pin, actions, self.trails)
        self.note_visits()
        return self.observe()[0]

    def keep_trails(self) -> None:
        """From now on, `trails` holds the `hops` of each lone runner's last step."""
        longest = max(self.factory.length, self.factory.width) if self.rules.glides else 0
        room = (1 + self.rules.actions["commands"].max()) * (1 + longest)
        self.trails = np.zeros((len(self.runners), room), RUNNER)

    def observe(self, seats: np.ndarray | None = None) -> np.ndarray:
        """Return uint8 [seats, planes, rows, columns]."""
        seats = self._all_seats if seats is None else seats
        out, pin = np.empty((len(seats), *self._shape), np.uint8), self.pin

        def look(part: slice) -> None:
            _observe(pin, seats[part], out[part])
            if self._shape[0] > len(PLANES) + self.planes.visits:
                _add_planes(pin, self.planes, seats[part], np.zeros(1, RUNNER), out[part])
            if self.planes.visits:
                show_visits(self.views, self.visits, self.seats, seats[part], out[part])

        in_parts(look, len(seats), self._worth_a_thread)
        return out

    @property
    def keys(self) -> np.ndarray:
        """Each seat's state as one integer, as if it were alone; see `rules.keys`."""
        keys = np.empty(self.runners.shape, np.int64)
        _read_keys(self.pin, keys)
        return keys.reshape(-1)

    @keys.setter
    def keys(self, keys: np.ndarray) -> None:
        self.restart_at(np.arange(len(self.runners)), keys)

    def restart_at(self, slots: np.ndarray, keys: np.ndarray) -> None:
        """Begin an episode at a state in each of `slots`, on the layout that it has."""
        _set_keys(self.pin, slots, keys.astype(np.int64).reshape(len(slots), -1))
        self._forget_visits(slots)


def _empty_views(factory: Factory, planes: Planes, slots: int) -> Views:
    view, glass = factory.course.view, len(factory.rules.palette)
    behind, ahead, side = (0, 0, 0) if view.whole else (view.behind, view.ahead, view.side)
    shape = (slots, behind + factory.length + ahead, factory.width + 2 * side)
    framed = np.full(shape, glass, np.min_scalar_type(glass + 1))
    window = (planes.rows, planes.columns, behind, side, int(not view.whole))
    return Views(describe_palette(factory.rules), describe_crossed(factory.rules), framed, *window)


@kernel
def _start(
    pin: Pin, slots: np.ndarray, numbers: np.ndarray, ground: np.ndarray, pieces: np.ndarray
) -> bool:
    rules, layouts, views, state = unpin(pin)
    room = True
    for index, slot in enumerate(slots):
        layout = layout_in(layouts, slot)
        for z in range(layout.ground.shape[0]):
            row, drawn = layout.ground[z], ground[index, z]
            for x in range(len(row)):
                row[x] = drawn[x]
        for piece in range(len(layout.pieces)):
            layout.pieces[piece] = pieces[index, piece]
        state.numbers[slot], state.phases[slot] = numbers[index], 0
        frame(views, slot, layout.ground)
        index_pieces(rules, layout)
        index_changes(rules, layout)
        if rules.has_chance:
            layout.random[0] = np.uint64(roll(state.random[slot : slot + 1]) * 2.0**63)
        draw_priorities(state.runners[slot], state.random[slot : slot + 1])
        room &= reset(rules, layout, state.runners[slot])
    return room


@kernel
def _step_alone(pin: Pin, actions: np.ndarray, trails: np.ndarray) -> None:
    rules, layouts, _, state = unpin(pin)
    for slot in range(len(actions)):
        soon = min(slot + AHEAD, len(actions) - 1)
        fetch_rows(rules, layout_in(layouts, soon), state.phases[soon], state.runners[soon, 0].z, 2)
        layout, runners, phase = layout_in(layouts, slot), state.runners[slot], state.phases[slot]
        state.phases[slot] = step(rules, layout, phase, runners, actions[slot:], 1, trails[slot])


@kernel
def _step_crowds(pin: Pin, actions: np.ndarray) -> None:
    rules, layouts, _, state = unpin(pin)
    for slot in range(len(state.runners)):
        layout, runners, phase = layout_in(layouts, slot), state.runners[slot], state.phases[slot]
        draw_priorities(runners, state.random[slot : slot + 1])
        count, no_trail = len(runners), runners[:0]
        theirs = actions[slot * count :]
        state.phases[slot] = step(rules, layout, phase, runners, theirs, count, no_trail)


@compiled
def _room_for_kinds(views: Views, seats: int) -> np.ndarray:
    cells = -(-views.rows * views.columns // PADDED) * PADDED
    return np.full((seats, cells), views.words.shape[1], views.framed.dtype)


@compiled
def _add_planes(
    pin: Pin, planes: Planes, seats: np.ndarray, spare: np.ndarray, out: np.ndarray
) -> None:
    _add_planes_to_each(pin, planes, seats, _room_for_kinds(unpin(pin)[2], 1)[0], spare, out)


@kernel
def _add_planes_to_each(
    pin: Pin,
    planes: Planes,
    seats: np.ndarray,
    kinds: np.ndarray,
    spare: np.ndarray,
    out: np.ndarray,
) -> None:
    rules, layouts, views, state = unpin(pin)
    for index, seat in enumerate(seats):
        slot, number = divmod(seat, state.runners.shape[1])
        layout, runner = layout_in(layouts, slot), state.runners[slot, number]
        if planes.levels:
            crop(views, slot, runner, kinds)
            add_blocks(rules, layout, views, runner, kinds, spare, out[index])
        add_movers(rules, layout, views, planes, state.phases[slot], runner, out[index])


@compiled
def _observe(pin: Pin, seats: np.ndarray, planes: np.ndarray) -> None:
    rules, _, views, _ = unpin(pin)
    out = planes.reshape(len(planes), planes.shape[1] * planes.shape[2] * planes.shape[3])
    kinds = _room_for_kinds(views, min(len(seats), GROUP))
    scratch = np.empty(rules.palette.shape[1], np.uint8)
    for first in range(0, len(seats), GROUP):
        group = slice(first, first + GROUP)
        _observe_group(pin, seats[group], kinds, scratch, out[group])


@kernel
def _observe_group(
    pin: Pin,
    seats: np.ndarray,
    kinds: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each pass takes the whole group, so that none waits to read what has just been written."""
    rules, layouts, views, state = unpin(pin)
    count = state.runners.shape[1]
    for seat in seats:
        z = state.runners[divmod(seat, count)].z * views.follows
        prefetch(views.framed[seat // count, z], 0, views.rows * views.framed.shape[2])
    for index, seat in enumerate(seats):
        if rules.changing:
            frame(views, seat // count, layouts.ground[seat // count])
        crop(views, seat // count, state.runners[divmod(seat, count)], kinds[index])
    for index, seat in enumerate(seats):
        slot, number = divmod(seat, count)
        layout, runners = layout_in(layouts, slot), state.runners[slot]
        prefetch(out[index], out.shape[1], out.shape[1])
        if len(layout.pieces) and index + 1 < len(seats):
            after = divmod(seats[index + 1], count)
            north = corner(views, state.runners[after])[0]
            fetch_rows(
                rules, layout_in(layouts, after[0]), state.phases[after[0]], north, views.rows
            )
        look_up(
            views.words[runners[number].y], kinds[index], views.rows * views.columns, out[index]
        )
        add_details(rules, layout, views, state.phases[slot], runners[number], scratch, out[index])
        if count > 1:
            add_rivals(views, runners, number, out[index])


@kernel
def _read_keys(pin: Pin, keys: np.ndarray) -> None:
    rules, layouts, _, state = unpin(pin)
    for slot, number in np.ndindex(keys.shape):
        runner = state.runners[slot, number]
        keys[slot, number] = to_key(rules, layout_in(layouts, slot), state.phases[slot], runner)


@kernel
def _set_keys(pin: Pin, slots: np.ndarray, keys: np.ndarray) -> None:
    rules, layouts, _, state = unpin(pin)
    for index, number in np.ndindex(keys.shape):
        slot = slots[index]
        runner = state.runners[slot, number]
        state.phases[slot] = from_key(rules, layout_in(layouts, slot), keys[index][number], runner)
