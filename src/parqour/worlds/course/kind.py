"""An obstacle course. It has numbered layouts, and its observation is a view round the runner."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from parqour._util.arrays import Floats, Ints
from parqour.envs.base import Slots
from parqour.envs.layouts import DEFAULT_GRADING, Layouts
from parqour.mdp.mdp import Mdp
from parqour.worlds.course.blocks import UNKNOWN
from parqour.worlds.course.bounds import best_known_mdp, bounding_mdp
from parqour.worlds.course.encoding import CourseEncoding, CourseTransfer
from parqour.worlds.course.env import CourseSlots
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.mdp import course_mdp
from parqour.worlds.course.pictures.interface import CoursePictures
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.play import CoursePlay
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.block_planes import Planes, planes_of
from parqour.worlds.course.rules.keys import unpack
from parqour.worlds.course.rules.progress import clear_run
from parqour.worlds.course.rules.state import NONE
from parqour.worlds.course.schema import Course
from parqour.worlds.kind import ENDS, Listing, StateLabels, WorldKind
from parqour.worlds.schema import World, validate


class CourseKind(WorldKind):
    world: Course
    model = Course
    encoding = cached_property(CourseEncoding)
    play = cached_property(CoursePlay)
    transfer = cached_property(CourseTransfer)
    pictures = cached_property(CoursePictures)

    @property
    def layouts(self) -> Layouts:
        differ = self.world.generated
        return Layouts(numbered=True, differ=differ, graded=DEFAULT_GRADING if differ else [0])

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
        return validate(Course, keys)

    def _build_mdp(self, layout: int) -> Mdp:
        return course_mdp(self.factory, layout).mdp

    def bounding_mdp(self, layout: int | None = None) -> Mdp:
        if not self.factory.rules.changing:
            return self.mdp(layout)
        return bounding_mdp(Batch.of(self.factory, [layout or 0]), 0).mdp

    def labels(self, layout: int | None = None) -> StateLabels:
        factory = self.factory
        listed = best_known_mdp(Batch.of(factory, [layout or 0]), 0)
        passed, _, z, x, _ = unpack(factory.rules, factory.length, factory.width, listed.keys)
        cells, middle = np.stack([z, x], axis=1), factory.width // 2
        return StateLabels(
            listed.mdp,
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

    def coordinates(self, layout: int | None = None) -> dict[str, Ints]:
        """`situation` numbers the ways that the cells which still matter have changed."""
        factory, listed = self.factory, course_mdp(self.factory, layout or 0)
        passed, y, z, x, phase = unpack(factory.rules, factory.length, factory.width, listed.keys)
        place = {"x": x - factory.width // 2, "y": y, "z": z, "phase": phase, "checkpoints": passed}
        if factory.rules.changing:
            place["situation"] = np.unique(listed.situations, axis=0, return_inverse=True)[
                1
            ].ravel()
        return place

    def listing(self, layout: int | None = None) -> Listing:
        course, factory, layout = self.world, self.factory, layout or 0
        scenery, names = Scenery(Batch.of(factory, [layout]), 0), list(course.all_blocks)
        drawn = {
            mark: c for mark, c in course.columns.items() if mark not in course.checkpoint_cells
        }
        by_column = {column: mark for mark, column in reversed(drawn.items())}
        # A column with no character of its own goes by its top block: steps by their height.
        tops_as = {UNKNOWN: "?", "coin": "$", "crumbling": ":"}
        signs = [
            by_column.get(c)
            or (str(len(c) - 1)[-1] if c[-1] == "step" else tops_as.get(c[-1], "o"))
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
                    f"becomes {block.becomes}" if block.becomes else "",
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
        if course.stumble:
            rows.append(("stumble", "", f"a random action, with a chance of {course.stumble:g}"))
        which = f"layout {layout}, " if course.generated else ""
        summary = f"{which}{factory.width} wide and {factory.length} long; {self._objective()}"
        return Listing(summary, rows, marks, scenery.top_down())
