"""A grid world, as its file describes it."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from parqour.errors import InputError
from parqour.worlds.maps import MapText, read_map
from parqour.worlds.schema import (
    ANY_CASE,
    Character,
    Model,
    Noise,
    Reward,
    Share,
    Termination,
    World,
)

_COMPASS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}  # (row, column)
_DIAGONALS = {"up-left": (-1, -1), "up-right": (-1, 1), "down-left": (1, -1), "down-right": (1, 1)}
MOVES = {
    "compass": _COMPASS,
    "king": _COMPASS | _DIAGONALS,
    "king-or-stay": _COMPASS | _DIAGONALS | {"stay": (0, 0)},
}


class Cell(Model):
    """What a map character means."""

    reward: Reward | None = None
    ends: Termination | None = None
    wall: bool = False
    sends_to: Character | None = None
    leaves_to: Character | None = None  # Where any action taken in this cell leads,
    leaving_reward: Reward | None = None  # and its reward, in place of the arrival's.
    noise: Noise = 0.0

    @field_validator("ends", mode="before")
    @classmethod
    def _false_is_none(cls, ends: object) -> object:
        return None if ends is False else ends  # TOML has no null.

    @model_validator(mode="after")
    def _has_one_role(self) -> Self:
        if sum(map(bool, (self.ends, self.wall, self.sends_to, self.leaves_to))) > 1:
            raise InputError("keep only one of ends, wall, sends_to and leaves_to.")
        if self.leaving_reward is not None and not self.leaves_to:
            raise InputError("leaving_reward goes with leaves_to. Add that, or use reward.")
        return self

    @property
    def holds_agent(self) -> bool:
        """Whether an agent can be here when it chooses an action."""
        return not (self.ends or self.wall or self.sends_to)


_ROLES = frozenset(("ends", "wall", "sends_to", "leaves_to"))
_PIT = Cell(reward=-100, ends="fail")
DEFAULT_LEGEND = {
    ".": Cell(),
    "F": Cell(),
    "S": Cell(),
    "#": Cell(wall=True),
    "G": Cell(reward=100, ends="goal"),
    "X": _PIT,
    "H": _PIT,
}


def _over(default: Cell, entry: Cell) -> Cell:
    """An entry changes only its own keys, unless it gives a role or undoes the default's."""
    named = entry.model_fields_set & _ROLES
    if any(getattr(entry, role) or getattr(default, role) for role in named):
        return entry
    return default.model_copy(update=entry.model_dump(exclude_unset=True))


class Grid(World):
    """A map of cells with a reward on arrival. `mdp` holds the rules of movement."""

    kind: Annotated[Literal["grid"], ANY_CASE] = "grid"
    map: MapText
    floor_reward: Reward = -1.0
    start: Annotated[Literal["anywhere", "s"], ANY_CASE] | None = None
    edges: Annotated[Literal["walls", "torus", "rows"], ANY_CASE] = "walls"
    slip: Share = 0.0
    moves: Annotated[Literal["compass", "king", "king-or-stay"], ANY_CASE] = "compass"
    wind: tuple[Annotated[int, Field(ge=-100, le=100)], ...] = ()
    bump_reward: Reward | None = None
    legend: dict[Character, Cell] = {}

    # By the old rule, only the cell that the wind blows to can block a step.
    old_switches = {"walls_stop_wind": False}

    @field_validator("legend")
    @classmethod
    def _adjust_defaults(cls, legend: dict[str, Cell]) -> dict[str, Cell]:
        return {mark: _over(DEFAULT_LEGEND.get(mark, cell), cell) for mark, cell in legend.items()}

    @property
    def characters(self) -> np.ndarray:
        """The map, as [rows, columns]."""
        return read_map(self.map, DEFAULT_LEGEND | self.legend)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return self.characters.shape

    @property
    def places(self) -> np.ndarray:
        """The row and the column of each state, as [states, 2]."""
        return np.indices(self.shape, np.int32).reshape(2, -1).T

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """The meaning of each character that the map uses."""
        legend = DEFAULT_LEGEND | self.legend
        return {mark: cell for mark, cell in legend.items() if mark in self.map}

    @property
    def steps(self) -> dict[str, tuple[int, int]]:
        """Where each action heads, as (rows down, columns right)."""
        return MOVES[self.moves]

    @property
    def actions(self) -> list[str]:
        return list(self.steps)

    @property
    def starts_anywhere(self) -> bool:
        return self.start == "anywhere" or "S" not in self.cells

    @property
    def time_limit(self) -> int:
        walls = sum(self.map.count(mark) for mark, cell in self.cells.items() if cell.wall)
        return self.max_steps or max(100, 4 * (self.shape[0] * self.shape[1] - walls))

    def reward_of(self, cell: Cell) -> float:
        return self.floor_reward if cell.reward is None else cell.reward

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        _ = self.shape  # Reads the map, which raises if it is faulty.
        cells = self.cells
        if self.gamma == 1 and not any(cell.ends for cell in cells.values()):
            raise InputError(
                "the map has no terminal cell, so at gamma 1 its return has no limit. "
                "Draw a goal (G), or set gamma below 1."
            )
        if not any(cell.holds_agent for cell in cells.values()):
            raise InputError("the map has no cell to start on. Draw some floor (.).")
        if self.start == "s" and "S" not in cells:
            raise InputError('start: the map has no S. Draw one, or set start = "anywhere".')
        if not self.starts_anywhere and not cells["S"].holds_agent:
            raise InputError("legend.S: a start must be open floor. Keep only its reward.")
        if self.wind and len(self.wind) != self.shape[1]:
            raise InputError(
                f"wind: it has {len(self.wind)} numbers, and the map has {self.shape[1]} columns. "
                "Give one for each column."
            )
        for mark, cell in cells.items():
            target = cell.sends_to or cell.leaves_to
            if target and not (target in cells and cells[target].holds_agent):
                raise InputError(
                    f"legend.{mark}: the map has no open cell marked {target!r} for it to lead "
                    "to. Name the character of a floor cell."
                )
        return self
