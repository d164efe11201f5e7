"""Numbered layouts: the same number gives the same blocks, and each has a route to the finish.

The route need not fit in `max_steps`: a time limit changes no layout.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Ints
from parqour._util.rng import Rng
from parqour._util.threads import in_parts
from parqour.envs.layouts import VALIDATION
from parqour.errors import InputError, blame
from parqour.mdp.terminations import GOAL
from parqour.worlds.course.layouts.canvas import Canvas, Hidden, Stock
from parqour.worlds.course.layouts.limits import MAX_KEYS, check_size
from parqour.worlds.course.layouts.packing import compile_actions, compile_rules
from parqour.worlds.course.layouts.ranges import Range, RangedSection
from parqour.worlds.course.layouts.registry import type_of
from parqour.worlds.course.layouts.search import (
    FINISHED,
    NODE,
    NORTHMOST,
    REVISIT,
    SOUTHMOST,
    search_each,
)
from parqour.worlds.course.rules.chance import scripted
from parqour.worlds.course.rules.checkpoints import compile_checkpoints
from parqour.worlds.course.rules.keys import key_count
from parqour.worlds.course.rules.placing import standing_level
from parqour.worlds.course.rules.primitives import OUT
from parqour.worlds.course.rules.state import (
    DRAW,
    NONE,
    PIECE,
    RUNNER,
    SEVERAL,
    VISIT,
    Layout,
    Rules,
)
from parqour.worlds.course.rules.voxels import index_pieces
from parqour.worlds.course.schema import DEFAULT_ACTIONS, Course, Draft
from parqour.worlds.maps import read_map

DEFAULT_WIDTH = 21
MAX_ATTEMPTS = 200


class NoWayError(InputError):
    """A course cannot be finished. `draft` is the same course, to be looked at."""

    draft: Draft
    layout: int | None


class Blueprints(NamedTuple):
    """Layouts in their smallest form, each array with a leading layout axis."""

    numbers: np.ndarray
    ground: np.ndarray
    pieces: np.ndarray

    def take(self, which: Any) -> "Blueprints":
        return Blueprints(*(array[which] for array in self))


class Factory:
    """Makes the layouts of one course, and holds the rules that they share."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self.stock = Stock(course)
        self.settings = []
        for index, section in enumerate(course.section):
            with blame(self._name(index)):
                self.settings.append(type_of(section).settings(section))
        self.width = course.width or self._drawn_width() or DEFAULT_WIDTH
        self._ranged: dict[int, RangedSection] = {}

        plans = self._paint(np.zeros(1, np.int64), np.zeros((1, len(course.section)), np.int64))
        self.last_rows = np.cumsum([plan.ground.shape[1] for plan in plans]) - 1
        self.first_rows = np.append(0, self.last_rows[:-1] + 1)
        self.length = int(self.last_rows[-1]) + 1
        longest_route = sum(plan.longest_route for plan in plans)
        self.time_limit = course.max_steps or max(100, 3 * self.length, longest_route)
        ends = {course.all_blocks[name].ends for column in self.stock.columns for name in column}
        self.draws_goal, self.can_fail = "goal" in ends, "fail" in ends
        self._finish_of = self._finish_columns()
        self._check_finish(plans[-1])
        start = self._start(plans)
        self.marks = np.concatenate([np.broadcast_to(p.marks, p.ground.shape[1:]) for p in plans])
        checkpoints = compile_checkpoints(course, self.last_rows.tolist(), start[1], self.marks)
        self.rules = compile_rules(plans, checkpoints, start)
        self.key_count = key_count(self.rules, self.length, self.width)
        if self.key_count > MAX_KEYS:
            raise InputError(
                f"cells x levels x checkpoints x the movers' period come to {self.key_count:,}; "
                f"the limit is {MAX_KEYS:,}. Shorten the course or its periods."
            )
        self._pieces = sum(pieces.shape[1] for plan in plans for pieces in plan.pieces)
        self.mover_levels = self.stock.mover_levels
        self._visits = self._pieces * max((len(set(t)) for t in self.stock.tracks), default=0)
        gains = [sum(south for *_, south in course.moves_of(name)) for name in course.actions]
        self._search_order = np.argsort(np.negative(gains), kind="stable")
        self._check_start(self._assemble(np.zeros(1, np.int64), plans))

    def draw(self, numbers: Sequence[int] | np.ndarray) -> Blueprints:
        """Return the numbered layouts. A section that blocks the way is drawn again."""
        if not 0 <= min(numbers) <= max(numbers) < 2**63:
            raise InputError("a layout's number is a whole number from 0 to 2**63 - 1.")
        numbers = np.array(numbers, np.int64)
        if len(distinct := np.unique(numbers)) < len(numbers):
            return self.draw(distinct).take(distinct.searchsorted(numbers))
        attempts = np.zeros((len(numbers), len(self.course.section)), np.int64)
        made = self._assemble(numbers, self._paint(numbers, attempts))
        pending = np.arange(len(numbers))
        while not isinstance(self.course, Draft):
            unchecked = made.take(pending) if attempts.any() else made
            furthest = self._search(unchecked, self.rules, self._search_order)
            failed = furthest[:, NORTHMOST] != FINISHED
            if not len(pending := pending[failed]):
                break
            for index, rows in zip(pending, furthest[failed], strict=True):
                blocked, row = self._count_failure(attempts[index], rows)
                if attempts[index, blocked] >= MAX_ATTEMPTS:
                    raise self._no_way(made.take([index]), blocked, row)
            plans = self._paint(numbers[pending], attempts[pending])
            _, made.ground[pending], made.pieces[pending] = self._assemble(numbers[pending], plans)
        return made

    @property
    def is_plain(self) -> bool:
        """Whether each action has one outcome, and a runner's key is its whole state."""
        return not (self.rules.changing or self.rules.has_chance)

    @property
    def finishes_last(self) -> bool:
        """Whether the last row is the only finish, as no column or mover brings another."""
        ends = self.rules.blocks["termination"][self.rules.shapes["block"][SEVERAL + 1 :]]
        return not (self.draws_goal or (ends == GOAL).any())

    @cached_property
    def finish_cells(self) -> Bools:
        """[rows, columns]: where a finish is, or can be if that is left to chance."""
        by_chance = self.draws_goal or self.settings[-1].get("random")
        numbers = np.array(VALIDATION[: 16 if by_chance else 1])
        plans = self._paint(numbers, np.zeros((len(numbers), len(self.settings)), np.int64))
        goals = (self.rules.blocks["termination"][self.rules.palette] == GOAL).any(axis=1)
        cells = goals[self._assemble(numbers, plans).ground].any(axis=0)
        cells[-1] |= not cells.any()
        return cells

    @cached_property
    def _finish_rows(self) -> tuple[int, int]:
        rows = np.flatnonzero(self.finish_cells.any(axis=1))
        return int(rows[0]), int(rows[-1])

    @cached_property
    def _varying(self) -> list[int]:
        return [index for index, section in enumerate(self.course.section) if section.varies]

    @cached_property
    def _stride(self) -> int:
        """So many rows with no movers cannot be crossed in a step. It is 0 unless it runs south."""
        course, rules = self.course, self.rules
        if self.draws_goal or rules.glides or self.marks.any() or rules.start_z or not self._pieces:
            return 0
        if rules.changing:
            return 0
        own = max(sum(max(0, move[2]) for move in course.moves_of(n)) for n in course.actions)
        return int(max(own, np.diff(rules.tracks["dz"]).max()) + rules.belts)

    def empty_layouts(self, slots: int) -> Layout:
        shape = (slots, self.length, self.width)
        return Layout(
            np.zeros(shape, np.uint16),
            np.zeros((slots, self._pieces), PIECE),
            np.full(shape, NONE, np.int32),
            np.zeros((slots, self._visits), VISIT),
            np.zeros((slots, self.rules.cover_rows.max() + self.width), np.uint8),
            np.zeros(shape if self.rules.changing else (slots, 0, 0), bool),
            np.zeros((slots, len(self.rules.changes.options)), np.uint16),
            np.zeros((slots, 1), np.uint64),
            np.zeros((slots, 0), DRAW),
        )

    def _spare_layout(self) -> Layout:
        return scripted(Layout(*(array[0] for array in self.empty_layouts(1))), wild=True)

    def _name(self, section: int) -> str:
        return f"section {section + 1} ({self.course.section[section].type})"

    def _drawn_width(self) -> int | None:
        for index, settings in enumerate(self.settings):
            if "map" in settings:
                with blame(self._name(index)):
                    known = [*self.course.columns, *settings["movers"], *settings["random"]]
                    return read_map(settings["map"], known).shape[1]
        return None

    def _paint(self, numbers: np.ndarray, attempts: np.ndarray) -> list[Canvas]:
        plans, length = [], 0
        for index in range(len(self.settings)):
            with blame(self._name(index)):
                plan = self._paint_section(index, numbers, attempts[:, index])
            check_size(length := length + plan.ground.shape[1], self.width)
            plans.append(plan)
        return plans

    def _paint_section(self, index: int, numbers: np.ndarray, attempts: np.ndarray) -> Canvas:
        def paint(which: Any, settings: Mapping[str, Any]) -> Canvas:
            plan = Canvas(self.stock, len(numbers[which]), self.width, index)
            rng = Rng(numbers[which], index, attempts[which])
            type_of(self.course.section[index]).paint(plan, rng, **settings)
            return plan

        settings = self.settings[index]
        if not any(isinstance(value, Range) for value in settings.values()):
            return paint(slice(None), settings)
        if index not in self._ranged:
            self._ranged[index] = RangedSection(settings, paint)
        return self._ranged[index].painted(Rng(numbers, index, attempts, 1), paint)

    def _assemble(self, numbers: np.ndarray, plans: list[Canvas]) -> Blueprints:
        ground = np.concatenate([plan.ground for plan in plans], axis=1)
        ground[:, -1] = self._finish_of[ground[:, -1]]
        pieces = np.zeros((len(numbers), self._pieces), PIECE)
        used = 0
        for plan, first_row in zip(plans, self.first_rows, strict=True):
            for group in plan.pieces:
                group["z"] += first_row
                pieces[:, used : (used := used + group.shape[1])] = group
        return Blueprints(numbers, ground, pieces)

    def _finish_columns(self) -> np.ndarray:
        """Map each kind of column to what it is in the last row: a finish, unless one is drawn.

        In a drawn map the finish takes the place of plain ground only.
        """
        columns = list(self.stock.columns)
        if self.draws_goal:
            return np.arange(len(columns))
        finishes = np.array([self.stock.column(("finish", *column[1:])) for column in columns])
        if self.course.section[-1].type != "drawn" or self.course.rules_version < 3:
            return finishes
        blocks = self.course.all_blocks
        plain = [bool(c) and (c[0] == "floor" or blocks[c[0]].is_plain) for c in columns]
        plain = [one and not isinstance(c, Hidden) for one, c in zip(plain, columns, strict=True)]
        return np.where(plain, finishes, np.arange(len(columns)))

    def _check_finish(self, last: Canvas) -> None:
        row, varies = last.ground[0, -1], self.course.section[-1].varies
        if not (self.draws_goal or varies or (self._finish_of[row] != row).any()):
            raise InputError(
                f"{self._name(len(self.settings) - 1)}: its last row has no plain ground to become "
                "the finish. Add a row of floor, or draw the finish with G."
            )

    def _start(self, plans: list[Canvas]) -> tuple[int, int]:
        starts = [
            (x, z + int(first_row))
            for plan, first_row in zip(plans, self.first_rows, strict=True)
            for x, z in plan.starts
        ]
        if len(starts) > 1:
            raise InputError(f"the maps have {len(starts)} starts (S). Keep one.")
        return starts[0] if starts else (self.width // 2, 0)

    def _check_start(self, sample: Blueprints) -> None:
        layout = self._spare_layout()._replace(ground=sample.ground[0], pieces=sample.pieces[0])
        layout.pieces["height"] = 1  # Other layouts have those that this one lacks.
        index_pieces(self.rules, layout)
        x, z = self.rules.start_x, self.rules.start_z
        if self.rules.changes.columns["options"][layout.ground[z, x]]:
            raise InputError("the runner would start on a hidden cell. Draw an S on firm ground.")
        if standing_level(self.rules, int(layout.ground[z, x])) == OUT:
            raise InputError("the runner would start over a gap. Draw an S on firm ground.")
        if layout.first_visit[z, x] != NONE:
            raise InputError("a mover crosses the start. Draw the S clear of its path.")

    def _search(self, made: Blueprints, rules: Rules, order: Ints) -> Ints:
        furthest = np.empty((len(made.numbers), 2), np.int64)
        finish_row = self._finish_rows[1] if self.draws_goal else self.length - 1

        stride = self._stride if rules is self.rules else 0

        def search(part: slice) -> None:
            seen, nodes = np.zeros((2, self.key_count), np.int32), np.empty(self.key_count, NODE)
            room = (
                np.zeros(1, RUNNER),
                seen[0],
                seen[1],
                nodes,
                np.empty(self.length + REVISIT, np.int64),
            )
            layouts = made.ground[part], made.pieces[part], self._spare_layout()
            search_each(rules, *layouts, order, finish_row, stride, *room, furthest[part])

        in_parts(search, len(furthest), least=8 if self._pieces else 2000)
        return furthest

    def _count_failure(self, attempts: Ints, reached: Ints) -> tuple[int, int]:
        """Choose what to draw again in a layout whose runner stays within two rows.

        Return the section that is blocked, and the furthest row.
        """
        onward = -1 if self._finish_rows[1] < reached[NORTHMOST] else 1
        furthest = int(reached[NORTHMOST if onward < 0 else SOUTHMOST])
        blocked = int(self.last_rows.searchsorted(min(furthest + onward, self.length - 1)))
        varying = self._varying
        earlier = [index for index in varying[::onward] if (blocked - index) * onward > 0]
        # Where the route must turn, the furthest row does not tell what is in the way.
        turns = onward > 0 and self._finish_rows[0] <= furthest and self.draws_goal
        attempts[blocked] += 1
        if turns and varying and (not earlier or attempts[blocked] % 8 == 0):
            attempts[[index for index in varying if index != blocked]] += 1
        elif earlier and (blocked not in varying or attempts[blocked] % 8 == 0):
            attempts[earlier[-1]] += 1  # The way into a section can be at fault too.
        elif blocked not in varying:
            attempts[blocked] = MAX_ATTEMPTS
        return blocked, furthest

    def _no_way(self, layout: Blueprints, blocked: int, furthest: int) -> NoWayError:
        course, needed = self.course, self._missing_actions(layout)
        tried = f" for layout {layout.numbers[0]}" if course.generated else ""
        row = np.clip(furthest - self.first_rows[blocked] + 1, 0, None)
        reach = f"gets no further than row {row} of it"
        if self.draws_goal and self._finish_rows[0] <= furthest <= self._finish_rows[1]:
            reach = "gets to the finish's row, but not to the finish"
        fix = (
            f"Add {' and '.join(needed)} to `actions`, or make it easier."
            if needed
            else ("No other action would help, so make it easier.")
        )
        error = NoWayError(
            f"{self._name(blocked)}: no way to the finish was found{tried}. With the actions "
            f"{', '.join(course.actions)}, a runner {reach}. {fix}"
        )
        error.draft, error.layout = Draft.of(course), int(layout.numbers[0]) if tried else None
        return error

    def _missing_actions(self, layout: Blueprints) -> list[str]:
        """Return built-in actions with which a layout can be finished, none of them spare."""
        course = self.course
        plainest = {course.moves_of(name): name for name in reversed(DEFAULT_ACTIONS)}
        spare = [name for name in DEFAULT_ACTIONS if name in plainest.values()]
        names = [*course.actions, *(name for name in spare if name not in course.actions)]
        actions, commands = compile_actions(course, names)
        rules = self.rules._replace(actions=actions, commands=commands)

        def finishes(order: list[int]) -> bool:
            return bool(self._search(layout, rules, np.array(order))[0, NORTHMOST] == FINISHED)

        own, added = [*range(len(course.actions))], [*range(len(course.actions), len(names))]
        if not finishes(own + added):
            return []
        if single := next((one for one in added if finishes([*own, one])), None):
            return [names[single]]
        for one in added[::-1]:
            if finishes(own + [other for other in added if other != one]):
                added.remove(one)
        return [names[one] for one in added]
