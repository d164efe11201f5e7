"""Episodes of a mission, played tick by tick. The observation is a View's numbers."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike, NDArray

from parqour._util.arrays import Floats, Image, Info, Ints
from parqour._util.compiled import kernel
from parqour._util.serialisation import Tree, generator_state, set_generator
from parqour.envs.actions import check_actions
from parqour.envs.base import CUT_SHORT, NO_SLOTS, Slots, per_slot
from parqour.envs.layouts import TRAINING
from parqour.errors import InputError
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.worlds.mission.actions import Actions, actions_of, setup_of, time_limit
from parqour.worlds.mission.exploring_starts import NOWHERE, Places, copied, visit
from parqour.worlds.mission.mdp.search import HORIZON
from parqour.worlds.mission.observations import (
    NUMBERS,
    MissionVisits,
    ObservedGrid,
    observe,
    view_of,
)
from parqour.worlds.mission.pictures import chase_picture
from parqour.worlds.mission.reading.setup import Setup
from parqour.worlds.mission.rules.commands import Op
from parqour.worlds.mission.rules.episode import Moment, moment_of
from parqour.worlds.mission.rules.packing import PackedRules
from parqour.worlds.mission.rules.scoring import begin_step
from parqour.worlds.mission.rules.state import MissionState, player_in, room_for_boxes, with_room
from parqour.worlds.mission.rules.terrain import Ground
from parqour.worlds.mission.rules.ticking import act, is_harmed, obey
from parqour.worlds.mission.schema import Mission

SEEDS = range(TRAINING.start, 2**31)  # Any generator of random numbers takes these.


class PackedLayout(NamedTuple):
    """One layout, as compiled code takes it."""

    ground: Ground
    rules: PackedRules
    actions: Actions
    sight: ObservedGrid  # Numba keeps the name `view` for NumPy.
    rewards_goal: bool  # If not, an ending that costs nothing is a goal.


class Group:
    """Neighbouring slots that play one layout."""

    def __init__(self, mission: Mission, layout: int, count: int, ticks: int, places: int) -> None:
        mission = mission.in_layout(layout)
        self.mission, self.layout, self.episodes = mission, layout, 0
        setup = self.setup
        cycle = setup.stage.cycle(HORIZON) if setup.stage.animations and ticks > HORIZON else None
        ground = setup.stage.ground(
            *(sum(cycle), cycle[1]) if cycle else (min(ticks, 20 * HORIZON), 0)
        )
        view = view_of(setup)
        self.stage = PackedLayout(
            ground, setup.packed(), actions_of(mission), view, _rewards_goal(setup)
        )
        self.state, self._first = setup.new_state(count, 64), setup.new_state(1, 0)
        self.places = Places(setup.new_state(places, 0))

    @cached_property
    def setup(self) -> Setup:
        return setup_of(self.mission)

    def __getstate__(self) -> dict[str, object]:
        """The setup holds parsed XML, which cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "setup"}

    def restart(self, slots: Ints, explorers: Ints, random: np.random.Generator) -> None:
        self.episodes += len(slots)
        self.state = copied(self._first, 0, self.state, slots)
        if len(explorers) and len(rows := self.places.draw(len(explorers), random)):
            self.state = copied(self.places.states, rows, self.state, explorers)


def _rewards_goal(setup: Setup) -> bool:
    rules, quits = setup.rules, setup.rules.touch_quits + setup.rules.item_quits
    codes = [code for _, code in quits] + [marker.code for marker in rules.place_quits]
    terms = [term for code in codes for term in rules.terms_at_end(code)]
    types = {name for wanted, _ in quits for name in wanted.types}
    terms += [term for wanted, term in rules.for_meeting if wanted.types & types]
    return any(term.amount > 0 and not term.dimension for term in terms)


class MissionSlots(Slots):
    """Where a function makes the missions, `reset(options={"layout": 7})` chooses its seed.

    With `reuse`, each layout that is drawn serves so many episodes. The share of the slots that
    have `exploring_starts` say so in `info["exploring"]`.

    It is far quicker for some slots to play each layout `together`. Once it has served them, their
    episodes are truncated, and count as exploring.
    """

    def __init__(
        self,
        mission: Mission,
        count: int,
        layouts: Sequence[int] = SEEDS,
        reuse: int = 1,
        exploring_starts: float = 0,
        together: int = 1,
    ) -> None:
        self.mission, self.count, self.layouts, self.reuse = mission, count, layouts, reuse
        self.time_limit = time_limit(mission)[0]
        self.reset_options = ("layout",) if mission.generator else ()
        self._size = math.gcd(together, count) if mission.generator else count  # Of a group.
        self._exploring = np.diff((np.arange(count + 1) * exploring_starts).astype(int)) > 0
        self._boxes, self.random = room_for_boxes(), np.random.default_rng(0)
        self._groups: dict[int, Group] = {}
        self._own_random: dict[int, np.random.Generator] = {}
        self._groups[0] = first = self._group(0)
        self._visits = MissionVisits(count) if mission.view.visits else None
        length = first.stage.sight.length + NUMBERS * mission.view.visits
        self.observation_space = Box(-2, 2, (length,), np.float32)
        self.action_space = Discrete(len(mission.actions))

    def _group(self, layout: int) -> Group:
        ticks = self.time_limit * max(self.mission.ticks, 10)
        places = (509 if self.mission.generator else 8_191) * int(self._exploring.any())
        group = Group(self.mission, layout, self._size, ticks, places)
        if self._groups and group.stage.sight.length != self._groups[0].stage.sight.length:
            raise InputError(
                f"layout {layout}: its grid observation is not the size of layout 0's."
            )
        return group

    def _parts(self) -> Iterator[tuple[Group, slice]]:
        return ((g, slice(n * self._size, (n + 1) * self._size)) for n, g in self._groups.items())

    def seed(self, random: np.random.Generator) -> None:
        self.random, self._own_random = random, {}
        for group in self._groups.values():
            group.episodes = 0

    def seed_slot(self, slot: int, random: np.random.Generator) -> None:
        self._own_random[slot] = random

    def start(self, slots: Ints, options: dict[str, object]) -> None:
        self._restart(slots, options)
        if self._visits is not None:
            self._visits.counts[slots] = 0
            self._visits.note(slots, self._positions())

    def _restart(self, slots: Ints, options: dict[str, object]) -> None:
        if not self.mission.generator:
            self._groups[0].restart(slots, slots[self._exploring[slots]], self.random)
            return
        named = per_slot(options, "layout", slots, self.count) if "layout" in options else None
        for number in np.unique(slots // self._size).tolist():
            mine = slots // self._size == number
            if named is not None:
                self._groups[number] = self._group(int(named[mine][0]))
            elif mine.sum() == self._size and self._has_served(self._groups.get(number)):
                place = self._own_random.get(number, self.random).integers(len(self.layouts))
                self._groups[number] = self._group(self.layouts[int(place)])
            own = slots[mine] % self._size
            self._groups[number].restart(own, own[self._exploring[slots[mine]]], self.random)

    def _has_served(self, group: Group | None) -> bool:
        return group is None or not 0 < group.episodes < self.reuse * self._size

    def step(self, actions: ArrayLike, idle: Ints = NO_SLOTS) -> tuple[Floats, Ints, Info]:
        chosen = check_actions(actions, self.count, len(self.mission.actions))
        chosen[idle] = -1
        rewards, terminations = np.zeros(self.count), np.full(self.count, CUT_SHORT, np.int8)
        collisions, places = np.zeros(self.count, np.int32), np.full(self.count, NOWHERE)
        exploring = self._exploring.copy()
        for group, part in self._parts():
            results = rewards[part], terminations[part], collisions[part], places[part]
            if _step(
                group.stage, group.state, self._boxes, group.places.visits, chosen[part], *results
            ):
                group.state = with_room(group.state)
            if len(group.places.visits):
                group.places.keep(places[part], group.state)
            if self.mission.generator and self._size > 1 and self._has_served(group):
                exploring[part] |= (going := terminations[part] == RUNNING)
                terminations[part][going] = CUT_SHORT
        if self._visits is not None:
            self._visits.note(np.flatnonzero(chosen >= 0), self._positions())
        marks: Info = {"exploring": exploring} if exploring.any() else {}
        return rewards, terminations, {"collisions": collisions} | marks

    def observe(self, slots: Ints | None = None) -> NDArray[np.number]:
        slots = np.arange(self.count) if slots is None else slots
        out = np.empty((len(slots), self.observation_space.shape[0]), np.float32)  # type: ignore[index]
        for group, part in self._parts():
            _observe(group.stage, group.state, self._boxes, slots - part.start, out)
        if self._visits is not None:
            out[:, -NUMBERS:] = self._visits.observe(slots, self._positions())
        return out

    def _positions(self) -> Floats:
        positions = np.zeros((self.count, 3))
        for group, part in self._parts():
            positions[part].T[:] = [group.state.bodies[axis] for axis in "xyz"]
        return positions

    def describe(self) -> Info:
        layouts = np.zeros(self.count, np.int64)
        for group, part in self._parts():
            layouts[part] = group.layout
        return {"position": self._positions()} | (
            {"layout": layouts} if self.mission.generator else {}
        )

    def moment(self, slot: int) -> Moment:
        group = self._groups[slot // self._size]
        return moment_of(group.setup, group.state, slot % self._size)

    def render(self, slot: int) -> Image:
        return chase_picture(self.moment(slot))

    def snapshot(self) -> Tree:
        groups = {
            str(number): group.state._asdict()
            | {
                "layout": group.layout,
                "episodes": group.episodes,
                "places": group.places.snapshot(),
            }
            for number, group in self._groups.items()
        }
        visits = {} if self._visits is None else {"visits": self._visits.counts}
        return {"groups": groups, "random": generator_state(self.random)} | visits

    def restore(self, snapshot: Tree) -> None:
        for number, stored in snapshot["groups"].items():
            group = self._groups[int(number)] = self._group(int(stored["layout"]))
            group.state, group.places.states = (
                MissionState(*(np.array(tree[name]) for name in MissionState._fields))
                for tree in (stored, stored["places"]["states"])
            )
            group.places.visits[:] = stored["places"]["visits"]
            group.episodes = int(stored["episodes"])
        if self._visits is not None:
            self._visits.counts[:] = snapshot["visits"]
        set_generator(self.random, snapshot["random"])


@kernel
def _step(
    stage: PackedLayout,
    state: MissionState,
    boxes: Floats,
    visits: np.ndarray,
    chosen: Ints,
    rewards: Floats,
    terminations: Ints,
    collisions: Ints,
    places: Ints,
) -> bool:
    """Return whether any episode is short of room for its changes or claims."""
    actions, short = stage.actions, False
    for slot, action in enumerate(chosen):
        player = player_in(state, slot, boxes)
        body, bumps = player.body, player.body.bumps
        if action < 0 or body.ended:
            continue
        begin_step(player)
        if not body.tick:
            act(stage.ground, stage.rules, player, actions.orders[:0], 0)
        mine = actions.orders[actions.first[action] : actions.first[action + 1]]
        for index in range(len(actions.releases)):  # Let go of what this action does not hold.
            control, kept = actions.releases[index].values[0], False
            for order in mine:
                kept |= order.op == Op.HOLD and order.values[0] == control
            if body.held[int(control)] and not kept:
                obey(stage.ground, stage.rules, player, actions.releases[index])
        act(stage.ground, stage.rules, player, mine, actions.ticks)
        rewards[slot] = 0.0 if np.isnan(player.rewards[0]) else player.rewards[0]
        wins = not is_harmed(stage.ground, player) and (
            body.worth > 0 if stage.rewards_goal else body.worth >= 0
        )
        terminations[slot] = RUNNING if not body.ended else GOAL if wins else FAIL
        collisions[slot] = body.bumps - bumps + (actions.ticks > 0 and body.blocked)
        if len(visits):
            places[slot] = visit(visits, stage.sight, player)
        short |= 2 * body.claim_count > len(player.claims) or 2 * body.change_count > len(
            player.changes
        )
    return short


@kernel
def _observe(
    stage: PackedLayout, state: MissionState, boxes: Floats, slots: Ints, out: Floats
) -> None:
    for index, slot in enumerate(slots):
        if 0 <= slot < len(state.bodies):
            observe(
                stage.ground, stage.rules, stage.sight, player_in(state, slot, boxes), out[index]
            )
