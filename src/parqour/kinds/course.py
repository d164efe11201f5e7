"""An obstacle course. It has numbered layouts, and its observation is a view round the runner."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from math import ceil, log, prod
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from parqour.arrays import Floats, Ints
from parqour.draw.details import Details, Move, details_of
from parqour.draw.scenery import Scenery
from parqour.envs.base import Slots
from parqour.envs.course import CourseSlots
from parqour.episodes.course import (
    BYTES_AT_ONCE,
    Driver,
    Trace,
    batches_of,
    by_state,
    joined,
    observer_of,
    observing,
    play,
    results_of,
    trace,
)
from parqour.episodes.policy import (
    Adapter,
    Answers,
    Asker,
    NotExactError,
    Policy,
    asked_repeatedly,
    asker,
)
from parqour.errors import InputError
from parqour.kinds.base import ENDS, Listing, Shot, StateLabels, WorldKind
from parqour.mdps.course import course_mdp, slot_mdp
from parqour.mdps.mdp import Mdp
from parqour.mdps.routes import Route, Script, Walker
from parqour.sim.batch import Batch
from parqour.sim.block_planes import Planes, planes_of
from parqour.sim.keys import unpack
from parqour.sim.layouts import VALIDATION, training_layouts
from parqour.sim.layouts.factory import Factory
from parqour.sim.progress import clear_run
from parqour.sim.state import NONE
from parqour.threads import in_threads
from parqour.videos import Video
from parqour.worlds.course import Course, CourseOptions
from parqour.worlds.reading import World, build_world
from parqour.worlds.spaces import Batchable

DRAWS_AND_REMEMBERS = "The policy is random and sees where it has been, so it has no exact value."


class CourseKind(WorldKind[Course]):
    has_layouts = has_map = observes_planes = True

    def __init__(self, world: Course) -> None:
        super().__init__(world)
        self._states_seen: dict[int | None, dict[bytes, int]] = {}

    @cached_property
    def factory(self) -> Factory:
        return Factory(self.world)

    @cached_property
    def planes(self) -> Planes:
        return planes_of(self.factory)

    def completed(self) -> World:
        """With each section's settings spelt out, a stored course outlasts a change of default."""
        _ = self.factory.draw([0]), self.planes
        keys = self.world.model_dump(mode="json")
        for section, settings in zip(keys["section"], self.factory.settings, strict=True):
            section |= to_jsonable_python(settings)
        return build_world(keys)

    def as_course(self, purpose: str) -> Course:
        return self.world

    @property
    def generated(self) -> bool:
        return self.world.generated

    def _build_mdp(self, layout: int) -> Mdp:
        return course_mdp(self.factory, layout).mdp

    def labels(self, layout: int | None = None) -> StateLabels:
        factory = self.factory
        mdp, keys = course_mdp(factory, layout or 0)
        passed, _, z, x, _ = unpack(factory.rules, factory.length, factory.width, keys)
        cells, middle = np.stack([z, x], axis=1), factory.width // 2
        return StateLabels(
            mdp,
            lambda s: f"(x={cells[s, 1] - middle}, z={cells[s, 0]})",
            cells,
            lambda: clear_run(factory).values[passed, z, x],
        )

    def action_names(self, state: int | None = None) -> list[str]:
        return list(self.world.actions)

    @property
    def time_limit(self) -> int:
        return self.factory.time_limit

    @property
    def stated_rewards(self) -> Floats:
        rules = self.factory.rules
        return np.append(rules.blocks["reward"], rules.checkpoints.each["reward"])

    def slots(self, count: int, **options: Any) -> Slots:
        return CourseSlots(self.world, count, **options)

    def training_slots(self, count: int, options: CourseOptions) -> Slots:
        layouts = training_layouts(options.layout, options.train_layouts)
        keys = ("runners", "reuse", "trails", "exploring_starts")
        named = {key: getattr(options, key) for key in keys}
        return self.slots(count, layouts=layouts, **named)

    def validation_scores(self, policy: Policy, options: CourseOptions, most: int) -> list[float]:
        def scores(layouts: range) -> list[float]:
            runners = most // (10 if self.world.observation == "pixels" else 1)
            batches = batches_of(
                self.world, layouts[: max(1, runners // options.runners)], options.runners
            )
            results = joined([results_of(batch, [observing(policy)]) for batch in batches])
            return [float(results.returns.mean()), float(results.finished.mean())]

        seen = training_layouts(options.layout, options.train_layouts)
        unseen = VALIDATION if self.generated and options.layout is None else seen
        alike = not self.generated and options.runners == 1
        figures = scores(unseen[:1] if alike else unseen)
        return figures + (scores(seen) if options.train_layouts else [np.nan] * 2)

    def as_states(self, batch: Batchable, layout: int | None) -> Ints:
        """Of states that look alike, the first counts."""
        planes = -1 if self.world.view.visits else None  # They are no part of a state.
        if layout not in self._states_seen:
            views = np.asarray(self.observer(layout)(np.arange(self.mdp(layout).states)))[
                :, :planes
            ]
            numbered = reversed(list(enumerate(views)))
            self._states_seen[layout] = {view.tobytes(): state for state, view in numbered}
        known = self._states_seen[layout]
        return np.array(
            [known.get(view.tobytes(), -1) for view in self.as_arrays(batch)[:, :planes]]
        )

    def observer(self, layout: int | None = None) -> Callable[[Ints], Batchable]:
        keys = course_mdp(self.factory, layout or 0).keys
        observe = observer_of(self.factory, layout or 0)
        return lambda states: observe(keys[states])

    def coordinates(self, layout: int | None = None) -> dict[str, Ints]:
        factory, keys = self.factory, course_mdp(self.factory, layout or 0).keys
        passed, y, z, x, phase = unpack(factory.rules, factory.length, factory.width, keys)
        return {"x": x - factory.width // 2, "y": y, "z": z, "phase": phase, "checkpoints": passed}

    def tabulate(
        self, policy: Policy, layouts: Sequence[int] | None, fixed: bool = True
    ) -> Iterator[tuple[int | None, Mdp, Answers | Script]]:
        """Only the states that the policy can reach are asked about."""
        ask = asker(policy, self.observations, len(self.world.actions))
        layouts, remembers = layouts or [0], self.world.view.visits
        if isinstance(policy, Adapter) and policy.takes is None:
            ask(next(batches_of(self.world, layouts[:1])).observe(), None)
        ask = asked_repeatedly(ask, 1 if fixed else 2)
        if isinstance(policy, Adapter) and policy.returns in ("probabilities", "logits"):
            if remembers:
                raise NotExactError(DRAWS_AND_REMEMBERS)
            yield from ((layout, *self._chances(ask, layout)) for layout in layouts)
            return
        for batch in batches_of(self.world, layouts):
            steps = self._steps_that_count() if remembers else None
            played = trace(batch, observing(lambda views: ask(views, None)), steps)
            tabulated: Callable[..., tuple[int, Mdp, Ints | Script]] = (
                _as_episode if remembers else _tabulated
            )
            yield from in_threads(partial(tabulated, batch, played), range(len(batch.numbers)))

    def _steps_that_count(self) -> int:
        """Below gamma 1 a value has no time limit, but later steps soon add nothing to it."""
        gamma = self.world.gamma
        return max(self.time_limit, 0 if gamma in (0, 1) else min(ceil(log(1e-12, gamma)), 50_000))

    def adapt(self, function: Callable[..., Any], **reading: Any) -> Adapter:
        policy = super().adapt(function, **reading)
        if self.world.observation == "planes" and not self.world.view.visits:
            policy.hint = " If it learned with the plane of visits, set the course's view.visits."
        return policy

    def walker(self, policy: Policy | Floats, layout: int | None = None) -> Walker:
        if not (callable(policy) and self.world.view.visits):
            return super().walker(policy, layout)
        batch, driver = Batch.of(self.factory, [layout or 0]), self.driver(policy, layout or 0)
        steps = play(batch, [driver])
        return lambda state: int(next(steps)[1][0])

    def _chances(self, ask: Asker, layout: int) -> tuple[Mdp, Floats]:
        (mdp, keys), observe = course_mdp(self.factory, layout), observer_of(self.factory, layout)
        chances, asked = np.zeros(mdp.available.shape), np.zeros(mdp.states, bool)
        after, frontier = mdp.outcomes.next_state.reshape(chances.shape), mdp.starts
        size = max(1, BYTES_AT_ONCE // prod(self.observations.space.shape or ()))
        while len(frontier):
            for states in np.array_split(frontier, -(-len(frontier) // size)):
                chances[states], asked[states] = ask(observe(keys[states]), None), True
            # One that rules nothing out goes everywhere, so the rest can be asked about at once.
            possible = chances[frontier] > 0
            reached = np.arange(mdp.states) if possible.all() else after[frontier][possible]
            frontier = np.unique(reached[~asked[reached]])
        chances[~asked, 0] = 1
        return mdp, chances

    def driver(self, policy: Policy | Floats, layout: int) -> Driver:
        """Return a driver for a function, or for a Q-table of this one layout."""
        if isinstance(policy, Adapter):
            policy.reset()
        if callable(policy):
            return observing(policy)
        mdp, keys = course_mdp(self.factory, layout)
        return by_state(keys, mdp.greedy(policy))

    def with_visits(self) -> "CourseKind":
        return CourseKind(self.world.viewed(visits=True))

    def hosting(self, home: World) -> tuple[World, Ints]:
        """A policy brings its own view and its numbers for blocks, which go by name.

        It chooses among the actions that both courses have.
        """
        course = self.world
        assert isinstance(home, Course)
        numbers = {course.commands_of(name): index for index, name in enumerate(course.actions)}
        here = np.array([numbers.get(home.commands_of(name), -1) for name in home.actions])
        if (here < 0).all():
            raise InputError(
                f"the policy does not fit {course.name}: it knows only the actions "
                f"{', '.join(home.actions)}. Add those to the course's `actions`."
            )
        if home.view.blocks:
            course = course.numbered_as(home)
        return course.model_copy(update={"view": home.view, "observation": home.observation}), here

    def listing(self, layout: int | None = None) -> Listing:
        course, factory, layout = self.world, self.factory, layout or 0
        scenery, names = Scenery(Batch.of(factory, [layout]), 0), list(course.all_blocks)
        drawn = {
            mark: c for mark, c in course.columns.items() if mark not in course.checkpoint_cells
        }
        by_column = {column: mark for mark, column in reversed(drawn.items())}
        # A column with no character of its own goes by its top block: steps by their height.
        signs = [
            by_column.get(c) or (str(len(c) - 1)[-1] if c[-1] == "step" else "o")
            for c in factory.stock.columns
        ]
        marks, tops = np.array(signs)[scenery.ground], scenery.top_blocks()
        # What a mover hides at the start is listed too.
        beneath = [
            (signs[kind], names.index(column[-1]) if column else 0)
            for kind, column in enumerate(factory.stock.columns)
            if kind in scenery.ground
        ]
        moving = np.isin(tops, scenery.pieces["block"])
        letters = [{"bar": "*", "lift": "="}.get(name, name[:1].upper()) for name in names]
        marks[moving] = np.array(letters)[tops[moving]]
        key = {}
        for mark, top in [*zip(marks.flat, tops.flat, strict=True), *beneath]:
            if mark not in key:
                block = course.all_blocks[names[top]]
                about = [
                    names[top] if top else "a gap",
                    ("moves" if top in scenery.pieces["block"] else ""),
                    block.effect,
                    ENDS[block.ends],
                ]
                key[mark] = (
                    str(mark),
                    f"{block.reward if top else course.fall_reward:+g}",
                    ", ".join(filter(None, about)),
                )
        marks[factory.rules.start_z, factory.rules.start_x] = "S"
        rows = [
            *key.values(),
            ("command", f"{course.command_reward:+g}", f"each one of: {', '.join(course.actions)}"),
        ]
        rows += [
            (name, f"{course.reward_of(name):+g}", "on top of its commands")
            for name in course.actions
            if course.reward_of(name)
        ]
        rows += [
            ("checkpoint", f"{c['reward']:+g}", f"once, at z = {c['row']}")
            for c in factory.rules.checkpoints.each
            if c["row"] != NONE
        ]
        for number, (mark, reward) in enumerate(sorted(course.checkpoint_cells.items()), start=1):
            rows.append((mark, f"{reward:+g}", "a checkpoint, once"))
            marks[factory.marks == number] = mark
        which = f"layout {layout}, " if course.generated else ""
        summary = f"{which}{factory.width} wide and {factory.length} long; {self._objective()}"
        return Listing(summary, rows, marks, scenery.top_down())

    def top_down(self, layout: int | None = None) -> Floats:
        return Scenery(Batch.of(self.factory, [layout or 0]), 0).top_down()

    def top_down_details(self, layout: int | None = None) -> Details:
        return details_of(Scenery(Batch.of(self.factory, [layout or 0]), 0))

    def route_cells(self, labels: StateLabels, layout: int | None, route: Route) -> Ints | None:
        batch = Batch.of(self.factory, [layout or 0])
        runner = batch.seats[0]
        cells = [(runner["z"], runner["x"], Move.WALKED)]
        for action in route.actions:
            batch.step(action)
            jumps = any(up for _, up, _ in self.world.moves_of(self.world.actions[action]))
            flew = Move.JUMPED if jumps or runner["throws"] else Move.WALKED
            cells.append((runner["z"], runner["x"], Move.RETURNED if runner["falls"] else flew))
        return np.array(cells)

    def frames(self, policies: Mapping[str, Policy | Floats], optimal: Ints, shot: Shot) -> Video:
        from parqour.videos.course import solo_video

        layout = shot.layout or 0
        drivers = {name: self.driver(policy, layout) for name, policy in policies.items()}
        ghost = by_state(course_mdp(self.factory, layout).keys, optimal)
        return solo_video(self.world, layout, drivers, ghost, shot.camera, shot.size)

    def idle_frames(self, shot: Shot) -> Video:
        from parqour.videos.course import idle_video

        return idle_video(self.world, shot.layout or 0, shot.camera, shot.size)


def _tabulated(batch: Batch, played: Trace, slot: int) -> tuple[int, Mdp, Ints]:
    mdp, keys = slot_mdp(batch, slot)
    return int(batch.numbers[slot]), mdp, played.policy(slot, keys)


def _as_episode(batch: Batch, played: Trace, slot: int) -> tuple[int, Mdp, Script]:
    actions = played.actions[: played.lengths[slot], slot]
    return int(batch.numbers[slot]), slot_mdp(batch, slot).mdp, Script(actions)
