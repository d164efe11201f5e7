"""An obstacle course, as its file describes it."""

import re
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from parqour.errors import InputError, unknown
from parqour.worlds.course.blocks import (
    BASIC_BLOCKS,
    COMPASS,
    DEFAULT_BLOCKS,
    DEFAULT_COLUMNS,
    EXTRA_BLOCKS,
    MAX_BLOCKS,
    NEEDED_BY_SECTION,
    PART_BLOCKS,
    UNKNOWN,
    Block,
)
from parqour.worlds.schema import ANY_CASE, Character, Model, Reward, Share, Word, World

MAX_RUNNERS = 32
# (east, up, south)
COMMANDS = {
    **{way: (east, 0, south) for way, (east, south) in COMPASS.items()},
    "jump": (0, 1, 1),
    **{f"jump-{way}": (east, 1, south) for way, (east, south) in COMPASS.items()},
    "wait": (0, 0, 0),
}
DEFAULT_ACTIONS = {
    **{name: (name,) for name in COMMANDS},
    "leap": ("jump", "south"),
    "dash": ("south", "south"),
    **{f"leap-{way}": (f"jump-{way}", way) for way in COMPASS},
    **{f"dash-{way}": (way, way) for way in COMPASS},
}


class Action(Model):
    """A list of commands, and a reward on top of theirs."""

    commands: Annotated[tuple[Word, ...], Field(max_length=16)] = ()
    reward: Reward = 0.0


class View(Model):
    """How many cells the observation reaches from the runner, and what it shows of them."""

    ahead: Annotated[int, Field(ge=1, le=100)] = 15
    behind: Annotated[int, Field(ge=0, le=100)] = 2
    side: Annotated[int, Field(ge=1, le=100)] = 10
    pixels: Annotated[int, Field(ge=16, le=256)] = 48  # The side of a pixel observation.
    whole: bool = False  # The whole course, in place of the cells round the runner.
    blocks: bool = False  # Adds planes that name each block, level by level.
    # Adds planes that show the movers at so many steps from now on, or for their whole period.
    future: Annotated[int, Field(ge=0, le=1_000)] | Literal["all"] = 0
    phase: bool = False  # Adds planes that count the steps since the movers' period began.
    visits: bool = False  # Adds a last plane, of how often this episode has been in each cell.

    @property
    def window(self) -> tuple[int, int]:
        """The rows and columns round the runner that it covers, unless it is `whole`."""
        return self.behind + 1 + self.ahead, 2 * self.side + 1

    @property
    def is_narrowed(self) -> bool:
        """Whether it shows less than the standard view, and reaches further in no direction."""
        gains = [getattr(self, way) - getattr(View(), way) for way in ("ahead", "behind", "side")]
        return not self.whole and min(gains) < 0 and max(gains) <= 0


class Race(Model):
    """The rewards for places, from first down, and how many finishers end the race."""

    rewards: Annotated[tuple[Reward, ...], Field(max_length=MAX_RUNNERS)] = ()
    qualify: Annotated[int, Field(ge=1, le=MAX_RUNNERS)] | None = None


class Section(Model):
    """A stretch of the course. Its type's function in `layouts` declares its other keys."""

    model_config = ConfigDict(extra="allow")

    type: Word
    checkpoint: Reward | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def varies(self) -> bool:
        """Whether it differs from one layout to the next."""
        drawn = any(not entry.get("hidden") for entry in self._entries("random"))
        timed = any(str(one.get("lead")).lower() == "random" for one in self._entries("movers"))
        return self.type != "drawn" or drawn or timed

    @property
    def type_name(self) -> str:
        return self.type.replace("_", "-").replace(" ", "-")

    @property
    def extra_blocks(self) -> list[str]:
        hides = any(entry.get("hidden") for entry in self._entries("random"))
        return [UNKNOWN] if hides else NEEDED_BY_SECTION.get(self.type_name, [])

    def _entries(self, key: str) -> list[dict[str, Any]]:
        """The section's type checks these later, so here they may be anything."""
        table = self.settings.get(key)
        entries = table.values() if isinstance(table, dict) else ()
        return [entry for entry in entries if isinstance(entry, dict)]


class Course(World):
    """Sections that follow one another southwards, between glass walls."""

    kind: Annotated[Literal["course"], ANY_CASE] = "course"
    width: Annotated[int, Field(ge=1, le=1000)] | None = None
    actions: Annotated[tuple[Word, ...], Field(min_length=1, max_length=64)] = (
        "south",
        "west",
        "east",
    )
    action: dict[Word, Action] = {}
    command_reward: Reward = -1.0
    fall_reward: Reward = -10.0
    stumble: Share = 0.0  # The chance that an action is replaced by one that is drawn evenly.
    observation: Annotated[Literal["planes", "pixels"], ANY_CASE] = "planes"
    view: View = View()
    race: Race = Race()
    blocks: dict[Word, Block] = {}
    legend: dict[Character, Annotated[tuple[Word, ...], Field(max_length=32)]] = {}
    # The reward for reaching a cell that is drawn with each character. They go in sorted order.
    checkpoint_cells: Annotated[dict[Character, Reward], Field(max_length=60)] = {}
    section: Annotated[tuple[Section, ...], Field(min_length=1, max_length=1000)]

    # By the old rule, a checkpoint line is passed by being south of it, wherever the start is.
    old_switches = {"checkpoints_run_south": True}

    @field_validator("blocks")
    @classmethod
    def _keep_unchanged_keys(cls, blocks: dict[str, Block]) -> dict[str, Block]:
        return {
            name: DEFAULT_BLOCKS.get(name, block).model_copy(
                update=block.model_dump(exclude_unset=True)
            )
            for name, block in blocks.items()
        }

    @model_validator(mode="after")
    def _add_extra_blocks(self) -> Self:
        """They join the course's own, so that a stored course holds them."""
        for name in dict.fromkeys(name for one in self.section for name in one.extra_blocks):
            changes = self.blocks.get(name, Block()).model_dump(exclude_unset=True)
            self.blocks[name] = EXTRA_BLOCKS[name].model_copy(update=changes)
        return self

    @cached_property
    def all_blocks(self) -> dict[str, Block]:
        """The built-in blocks, and then the course's own, for which parts make room."""
        room = MAX_BLOCKS - len(BASIC_BLOCKS) - len(self.blocks.keys() - DEFAULT_BLOCKS.keys())
        return BASIC_BLOCKS | dict(list(PART_BLOCKS.items())[: max(0, room)]) | self.blocks

    @cached_property
    def columns(self) -> dict[str, tuple[str, ...]]:
        return dict.fromkeys(self.checkpoint_cells, ("floor",)) | DEFAULT_COLUMNS | self.legend

    @property
    def generated(self) -> bool:
        """Whether layouts differ from one another."""
        return any(section.varies for section in self.section)

    @property
    def view_in_words(self) -> str:
        if self.observation == "pixels":
            return f"a first-person picture of {self.view.pixels} x {self.view.pixels} pixels"
        rows, columns = self.view.window
        cells = "the whole course" if self.view.whole else f"{rows} x {columns} cells round it"
        return cells + ", and how often it had visited each cell" * self.view.visits

    def viewed(self, **changes: object) -> Self:
        """Return this course with some keys of its view changed."""
        return self.model_copy(update={"view": self.view.model_copy(update=changes)})

    def numbered_as(self, other: "Course") -> Self:
        """Return this course with every block that `other` has under the number that it has there.

        Blocks keep their own rules here. Those that only this course has come last.
        """
        blocks = other.all_blocks | self.all_blocks
        if list(blocks)[: len(self.all_blocks)] == list(self.all_blocks):
            return self
        if len(blocks) > MAX_BLOCKS:
            raise InputError(
                f"{self.name} and {other.name} have {len(blocks)} kinds of block between them; the "
                f"limit is {MAX_BLOCKS}. Give like blocks the same name in both."
            )
        keys = {key: getattr(self, key) for key in Course.model_fields}
        keys["blocks"] = blocks
        return self.model_construct(**keys)

    def commands_of(self, action: str) -> tuple[str, ...]:
        return self.action.get(action, Action()).commands or DEFAULT_ACTIONS.get(action, ())

    def numbers_in(self, other: "Course") -> list[int]:
        """Return the number in `other` of each action here, by its commands, or else -1."""
        numbers = {other.commands_of(name): index for index, name in enumerate(other.actions)}
        return [numbers.get(self.commands_of(name), -1) for name in self.actions]

    def moves_of(self, action: str) -> tuple[tuple[int, int, int], ...]:
        return tuple(COMMANDS[command] for command in self.commands_of(action))

    @cached_property
    def mirrored_actions(self) -> list[int] | None:
        """Each action's number with west and east swapped; None if any has no like counterpart."""
        own = [(self.moves_of(name), self.reward_of(name)) for name in self.actions]
        twins = [(tuple((-x, y, z) for x, y, z in moves), reward) for moves, reward in own]
        return [*map(own.index, twins)] if set(twins) == set(own) else None

    @property
    def jumps(self) -> bool:
        return any(up > 0 for action in self.actions for _, up, _ in self.moves_of(action))

    @property
    def goes_north(self) -> bool:
        return any(south < 0 for action in self.actions for *_, south in self.moves_of(action))

    def reward_of(self, action: str) -> float:
        return self.action.get(action, Action()).reward

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        if len(self.all_blocks) > MAX_BLOCKS:
            raise InputError(f"blocks: a course can have {MAX_BLOCKS} kinds at most.")
        if self.all_blocks["air"] != DEFAULT_BLOCKS["air"]:
            raise InputError("blocks.air: air cannot be changed. Add a block with solid = false.")
        if not self.all_blocks["glass"].solid:
            raise InputError("blocks.glass: the walls round the course must stay solid.")
        used = {name for column in self.legend.values() for name in column}
        used |= {block.becomes for block in self.blocks.values() if block.becomes}
        used |= {name for section in self.section for name in section.extra_blocks}
        for name, own in self.blocks.items():
            if own.becomes and own.becomes not in self.all_blocks:
                fault = unknown("block", own.becomes, self.all_blocks)
                raise InputError(f"blocks.{name}.becomes: {fault}")
        used |= set(
            re.findall(r"[\w-]+", str([section.settings for section in self.section]).lower())
        )
        for name in set(self.blocks).difference(DEFAULT_BLOCKS, used):
            # Most likely it is meant to change a block, and would silently change nothing.
            if get_close_matches(name, BASIC_BLOCKS, cutoff=0.75):
                raise InputError(f"blocks: {unknown('and unused block', name, DEFAULT_BLOCKS)}")
            meant = [part for part in PART_BLOCKS if name in part.split("-")]
            if meant and self.blocks[name].is_part:
                raise InputError(f"blocks: {name!r} is unused. Did you mean {meant[0]!r}?")
        for mark, column in self.legend.items():
            for block in set(column).difference(self.all_blocks):
                raise InputError(f"legend.{mark}: {unknown('block', block, self.all_blocks)}")
        for name in self.action:
            if not self.commands_of(name):
                raise InputError(f'action.{name}: list its commands, as in commands = ["jump"].')
            for command in set(self.commands_of(name)).difference(COMMANDS):
                raise InputError(f"action.{name}: {unknown('command', command, COMMANDS)}")
        for name in self.actions:
            if not self.commands_of(name):
                known = [*DEFAULT_ACTIONS, *self.action]
                raise InputError(f"actions: {unknown('action', name, known)}")
            if self.actions.count(name) > 1:
                raise InputError(f"actions: {name!r} is listed twice. Remove one.")
        return self


def as_course(world: World, purpose: str) -> Course:
    if not isinstance(world, Course):
        raise InputError(f"{world.name}: only a course will do to {purpose}. Try river-run.")
    return world


class Draft(Course):
    """A course that is only looked at, and so need not have a way to its finish."""

    @classmethod
    def of(cls, course: Course) -> Self:
        return cls.model_construct(**{key: getattr(course, key) for key in Course.model_fields})
