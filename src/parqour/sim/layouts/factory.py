"""Numbered layouts: the same number gives the same blocks, and each can be finished."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from parqour.errors import InputError, blame
from parqour.sim.dice import Dice
from parqour.sim.keys import key_count
from parqour.sim.layouts.canvas import Canvas, Stock
from parqour.sim.layouts.limits import MAX_COLUMNS, MAX_KEYS, check_size
from parqour.sim.layouts.packing import compile_rules
from parqour.sim.layouts.registry import type_of
from parqour.sim.layouts.search import FINISHED, search_each
from parqour.sim.placing import standing_level
from parqour.sim.primitives import OUT
from parqour.sim.state import NONE, PIECE, RUNNER, VISIT, Layout
from parqour.sim.voxels import index_pieces
from parqour.threads import in_parts
from parqour.worlds.course import COMMANDS, Course
from parqour.worlds.maps import read_map

DEFAULT_WIDTH = 21
MAX_ATTEMPTS = 200


class NoWayError(InputError):
    """A course cannot be finished."""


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

        plans = self._paint(np.zeros(1, np.int64), np.zeros((1, len(course.section)), np.int64))
        self.last_rows = np.cumsum([plan.ground.shape[1] for plan in plans]) - 1
        self.first_rows = np.append(0, self.last_rows[:-1] + 1)
        self.length = int(self.last_rows[-1]) + 1
        longest_route = sum(plan.longest_route for plan in plans)
        self.time_limit = course.max_steps or max(100, 3 * self.length, longest_route)
        ends = {course.all_blocks[name].ends for column in self.stock.columns for name in column}
        self.draws_goal, self.can_fail = "goal" in ends, "fail" in ends
        self._finish_of = self._finish_columns()
        self.rules = compile_rules(self.stock, self.last_rows.tolist(), self._start(plans))
        self.key_count = key_count(self.rules, self.length, self.width)
        if len(self.stock.columns) > MAX_COLUMNS:
            raise InputError(f"it has over {MAX_COLUMNS:,} kinds of column, which is the limit.")
        if self.key_count > MAX_KEYS:
            raise InputError(
                f"cells x levels x checkpoints x the movers' period come to {self.key_count:,}; "
                f"the limit is {MAX_KEYS:,}. Shorten the course or its periods."
            )
        self._pieces = sum(pieces.shape[1] for plan in plans for pieces in plan.pieces)
        tops = (group["y"] + group["height"] for plan in plans for group in plan.pieces)
        self.mover_levels = int(max(top.max(initial=0) for top in tops))
        self._visits = self._pieces * max((len(set(t)) for t in self.stock.tracks), default=0)
        gains = [
            sum(COMMANDS[command][2] for command in course.commands_of(action))
            for action in course.actions
        ]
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
        while True:
            furthest = self._search(made.take(pending) if attempts.any() else made)
            pending, furthest = pending[furthest != FINISHED], furthest[furthest != FINISHED]
            if not len(pending):
                return made
            for index, row in zip(pending, furthest, strict=True):
                self._count_failure(attempts[index], numbers[index], row)
            plans = self._paint(numbers[pending], attempts[pending])
            _, made.ground[pending], made.pieces[pending] = self._assemble(numbers[pending], plans)

    def empty_layouts(self, slots: int) -> Layout:
        shape = (slots, self.length, self.width)
        return Layout(
            np.zeros(shape, np.uint16),
            np.zeros((slots, self._pieces), PIECE),
            np.full(shape, NONE, np.int32),
            np.zeros((slots, self._visits), VISIT),
        )

    def _spare_layout(self) -> Layout:
        return Layout(*(array[0] for array in self.empty_layouts(1)))

    def _name(self, section: int) -> str:
        return f"section {section + 1} ({self.course.section[section].type})"

    def _drawn_width(self) -> int | None:
        for index, settings in enumerate(self.settings):
            if "map" in settings:
                with blame(self._name(index)):
                    return read_map(
                        settings["map"], [*self.course.columns, *settings["movers"]]
                    ).shape[1]
        return None

    def _paint(self, numbers: np.ndarray, attempts: np.ndarray) -> list[Canvas]:
        plans, length = [], 0
        for index, section in enumerate(self.course.section):
            plan = Canvas(self.stock, len(numbers), self.width)
            dice = Dice(numbers, index, attempts[:, index])
            with blame(self._name(index)):
                type_of(section).paint(plan, dice, **self.settings[index])
            check_size(length := length + plan.ground.shape[1], self.width)
            plans.append(plan)
        return plans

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
        """Map each kind of column to what it is in the last row: a finish, unless one is drawn."""
        columns = list(self.stock.columns)
        if self.draws_goal:
            return np.arange(len(columns))
        return np.array([self.stock.column(("finish", *column[1:])) for column in columns])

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
        index_pieces(self.rules, layout)
        x, z = self.rules.start_x, self.rules.start_z
        if standing_level(self.rules, int(layout.ground[z, x])) == OUT:
            raise InputError("the runner would start over a gap. Draw an S on firm ground.")
        if layout.first_visit[z, x] != NONE:
            raise InputError("a mover crosses the start. Draw the S clear of its path.")

    def _search(self, made: Blueprints) -> np.ndarray:
        furthest = np.empty(len(made.numbers), np.int64)

        def search(part: slice) -> None:
            seen, stack, tried = np.zeros((3, self.key_count), np.int32)
            room = np.zeros(1, RUNNER), seen, stack, tried
            layouts = made.ground[part], made.pieces[part], self._spare_layout()
            search_each(self.rules, *layouts, self._search_order, *room, furthest[part])

        in_parts(search, len(furthest), least=8 if self._pieces else 2000)
        return furthest

    def _count_failure(self, attempts: np.ndarray, number: int, furthest: int) -> None:
        """Choose what to draw again in a layout whose runner gets no further than a row."""
        blocked = int(np.searchsorted(self.last_rows, min(furthest + 1, self.length - 1)))
        kinds = [section.type for section in self.course.section]
        attempts[blocked] += 1
        earlier = [index for index in range(blocked) if kinds[index] != "drawn"]
        if attempts[blocked] >= MAX_ATTEMPTS or (kinds[blocked] == "drawn" and not earlier):
            tried = (
                f" in {attempts[blocked]} tries at layout {number}" if attempts[blocked] > 1 else ""
            )
            raise NoWayError(
                f"{self._name(blocked)}: no way to the finish was found{tried}. With the actions "
                f"{', '.join(self.course.actions)}, a runner gets no further than row "
                f"{furthest - self.first_rows[blocked] + 1} of it. "
                "Make the section easier, or add to `actions`."
            )
        # The way into a section can be at fault too.
        if earlier and (kinds[blocked] == "drawn" or attempts[blocked] % 8 == 0):
            attempts[earlier[-1]] += 1
