"""The arrays that the engine works on.

Inside the engine x counts columns from the west edge, z rows from the north edge, and y levels
from the floor block, so a runner on the floor has its feet at y = 1.
"""

from typing import NamedTuple

import numpy as np

from parqour._util.compiled import inlined

AIR, GLASS, RIVAL = 0, 1, 2  # The first kinds of block. Bumping another runner counts as RIVAL.
CONTACT, BUMP, ABOVE = 0, 1, 2  # When a block counts as touched.
NONE = -1


def _record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


BLOCK = _record(
    reward="f8",
    termination="i1",
    solid="?",
    touch="i1",
    belt_x="i1",
    belt_z="i1",
    slippery="?",
    bounce="i1",
    changes="?",  # Whether it becomes another.
    unknown="?",
)
COMMAND = _record(dx="i1", dy="i1", dz="i1")
ACTION = _record(reward="f8", first="i4", commands="i4")
# `row` is NONE unless it is a line. `previous` is the one before it on the way from the start, and
# its cells are a slice of `Checkpoints.cells`.
CHECKPOINT = _record(reward="f8", row="i4", zone="i4", previous="i4", first="i4", cells="i4")
PASSING = _record(reward="f8", stage="i4")
# A mover is made of pieces: stacks of one kind of block that follow a track round and round.
PIECE = _record(x="i4", z="i4", y="i2", height="i2", block="i2", track="i2", lead="i2")
WAYPOINT = _record(dx="i2", dz="i2", present="?", dy="i2")
VISIT = _record(piece="i4", next="i4")
# What one piece fills of a column: the levels from `low` up to, but not including, `high`.
SHAPE = _record(block="i2", low="i1", high="i1")
BARE, SEVERAL = 0, 1  # The first two shapes: no piece; and pieces that only their chain can tell.
RUNNER = _record(
    **dict.fromkeys(("x", "y", "z", "checkpoints", "termination", "place"), "i4"),
    # What the last step did. `fell_` is where the runner left the world, if `falls` says it did.
    reward="f8",
    checkpoint_reward="f8",  # The part of `reward` that came from checkpoints.
    **dict.fromkeys(("collisions", "falls", "fell_x", "fell_z", "throws", "hops"), "i4"),
    # Working room for a step. `by_priority` names the runner who has this turn.
    **dict.fromkeys(("from_x", "from_y", "from_z", "by_priority"), "i4"),
    **dict.fromkeys(("dx", "dz"), "i4"),  # The way that ice or a pad would take it on.
    bumped="i8",
    busy="?",
    leaping="?",
    # In a copy on a trail: whether it goes on at once, and whether the movers have advanced.
    gliding="?",
    advanced="?",
    touched="i8",  # In a copy on a trail: the set of blocks that this hop touched.
    action="i4",  # The one that the last step carried out, which after a stumble is another.
)
# A kind of column. It is hidden if it has `options`, which are a slice of `Changes.options` from
# `first`. Its `forms`, from `first_form`, are all the kinds that it is or can come to be.
COLUMN = _record(
    changes="?", deal="?", per="i1", first="i4", options="i4", first_form="i4", forms="i4"
)
PER_CELL, PER_GROUP, PER_SECTION = range(3)
# One draw of a step whose outcomes are being listed; see `rules.chance`.
DRAW = _record(
    chance="f8",
    **dict.fromkeys(("choice", "following", "x", "z", "kind"), "i4"),
    # Only the first of a script has these.
    **dict.fromkeys(("made", "replayed"), "i4"),
    wild="?",
    overflowed="?",
)


class Checkpoints(NamedTuple):
    """A runner's `checkpoints` is its stage: one number for which it has passed, and which last.

    Cells of one zone have the same effect on it. `rules.checkpoints` numbers both.
    """

    each: np.ndarray  # CHECKPOINT, in the order of their zones
    cells: np.ndarray  # int32 [cells, 2]: x and z, in the order that a fallen runner tries them
    zones: np.ndarray  # int32 [z, x]
    passing: np.ndarray  # PASSING [stages, zones]: what coming into a zone gives
    latest: np.ndarray  # int32 [stages]: the checkpoint that was passed last, or NONE


class Changes(NamedTuple):
    """How the columns of a course change in an episode."""

    columns: np.ndarray  # COLUMN [kinds of column]
    worn: np.ndarray  # uint16 [kinds of column, y]: the kind that is left once that block changes
    options: np.ndarray  # uint16: kinds of column
    weights: np.ndarray  # float64, for each of `options`
    forms: np.ndarray  # uint16: kinds of column
    even: np.ndarray  # float64: ones, to draw among forms by


class Rules(NamedTuple):
    """All that the layouts of one course share."""

    palette: np.ndarray  # uint8 [kinds of column, y]: the block at each level
    blocks: np.ndarray  # BLOCK [kinds of block]
    actions: np.ndarray  # ACTION [actions], each a slice of `commands`
    commands: np.ndarray  # COMMAND
    checkpoints: Checkpoints
    tracks: np.ndarray  # WAYPOINT [tracks, 2 * period]: two laps, so that a lead needs no modulo
    shapes: np.ndarray  # SHAPE
    # int64 [period, z]: where a row begins in a layout's `cover`. A row is kept only for the period
    # of the movers that cross it, and those that none crosses share the first.
    cover_rows: np.ndarray
    place_rewards: np.ndarray  # float64, from first place down
    qualify: int  # The finish that ends a race, or 0
    period: int
    command_reward: float
    fall_reward: float
    start_x: int
    start_z: int
    changes: Changes
    stumbles: np.ndarray  # float64: the chance of no stumble, and then of each action; or empty
    # Whether any block in use has these, so that other courses lose no time to them.
    belts: bool
    glides: bool
    changing: bool  # Blocks that become others, or hidden cells.
    has_chance: bool  # Stumbles, or hidden cells.


class Layout(NamedTuple):
    """One layout's blocks. A batch stacks each array on a leading slot axis."""

    ground: np.ndarray  # uint16 [z, x]: a row of the palette
    pieces: np.ndarray  # PIECE
    first_visit: np.ndarray  # int32 [z, x]: heads a chain of the pieces that ever pass here
    visits: np.ndarray  # VISIT
    cover: np.ndarray  # uint8: the shape in each column at each phase, which spares walking chains
    mutable: np.ndarray  # bool [z, x]: the cells that may change in this episode; or empty
    dealt: np.ndarray  # uint16: how often each of `Changes.options` has been dealt
    random: np.ndarray  # uint64 [1], for stumbles and secrets
    script: np.ndarray  # DRAW; empty unless a step's outcomes are being listed


@inlined
def layout_in(layouts: Layout, slot: int) -> Layout:
    return Layout(
        layouts.ground[slot],
        layouts.pieces[slot],
        layouts.first_visit[slot],
        layouts.visits[slot],
        layouts.cover[slot],
        layouts.mutable[slot],
        layouts.dealt[slot],
        layouts.random[slot],
        layouts.script[slot],
    )
