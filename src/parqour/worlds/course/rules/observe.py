"""What a runner sees: eight planes of bytes, a pure function of the state.

The eight bytes of a cell are worked out together, as one 64-bit word, and then go to their planes.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from parqour._util.compiled import Record, compiled, inlined, kernel
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.worlds.course.rules.primitives import BODY, OUT
from parqour.worlds.course.rules.state import ABOVE, BUMP, NONE, SEVERAL, Layout, Rules
from parqour.worlds.course.rules.voxels import block_at

PLANES = ("rise", "drop", "hazard", "checkpoint", "reward", "runners", "next", "after_next")
RISE, DROP, HAZARD, CHECKPOINT, REWARD, RUNNERS, NEXT, AFTER_NEXT = range(0, 64, 8)  # Bit shifts.
FULL = 255
NOW, SOON, LATER = (1 << NEXT) - 1, FULL << NEXT, -1 << AFTER_NEXT  # A word's parts, as masks.
ONESELF = 128  # In the runners' plane, where the view does not follow the runner.
PADDED = 128
FEW = 8  # So many numbers fit in one of a processor's vector registers.
# The footing to come, in a column that movers cross.
UNSAFE, LEVEL, RAISED = 85, 170, 255
ALONG, BOUNCY, SLIPPERY = 110, 128, 50  # Parts, in a column that none crosses.
BRITTLE, UNKNOWN = 25, 210  # A footing that will change, and a hidden cell.


class Views(NamedTuple):
    """How far a runner sees, and what still columns look like."""

    words: np.ndarray  # int64 [level of the feet, kinds of column and then glass]
    # int64 [level of the feet, kinds of column, shapes]: a column that movers cross, with its
    # footing in both of the last two planes.
    crossed: np.ndarray
    framed: np.ndarray  # [slots, z, x]: each ground, with all the glass round it that can be seen
    rows: int
    columns: int
    behind: int
    side: int
    follows: int  # 1 if the view moves with the runner, and 0 if it stays on the whole course.


@inlined
def corner(views: Views, runner: Record) -> tuple[int, int]:
    """Return the row and the column of the course at the view's north-west corner."""
    return runner.z * views.follows - views.behind, runner.x * views.follows - views.side


@inlined
def _strength(reward: float) -> int:
    """Map a reward's size to a byte: 1 is 46, 10 is 160, and about 45 or more is FULL."""
    return min(FULL, int(66.8 * math.log1p(abs(reward))))


@inlined
def describe(rules: Rules, column: np.ndarray, feet: int) -> int:
    """Return the word for a column of blocks, as seen by a runner with its feet at `feet`."""
    level = feet
    for y in range(feet, len(column)):
        if y < level + BODY and rules.blocks[column[y]].solid:
            level = y + 1
    while level > OUT and not rules.blocks[column[level - 1]].solid:
        level -= 1
    if level == OUT:
        return FULL << DROP
    hazard = gain = 0
    for y in range(min(level + BODY, len(column))):
        block = rules.blocks[column[y]]
        if block.touch == ABOVE or (block.touch != BUMP and y >= level - 1):
            if block.termination == GOAL or block.reward > 0:
                gain = max(
                    gain, FULL if block.termination == GOAL else _strength(block.reward) // 2
                )
            if block.termination == FAIL or block.reward < 0:
                hazard = max(hazard, FULL if block.termination == FAIL else _strength(block.reward))
    rise = min(max(level - feet, 0), 3) * 85
    drop = min(max(feet - level, 0), 3) * 42
    sign = _sign_of(rules.blocks[column[level - 1]])
    return rise << RISE | drop << DROP | hazard << HAZARD | gain << REWARD | sign


@inlined
def _sign_of(footing: Record) -> int:
    """Return the last two planes' bytes for a belt, a pad or ice. No mover gives any such pair."""
    if footing.belt_x or footing.belt_z:
        strength = FULL if footing.belt_x else ALONG
        return strength << (AFTER_NEXT if footing.belt_x + footing.belt_z > 0 else NEXT)
    both = BOUNCY if footing.bounce else SLIPPERY if footing.slippery else 0
    both = UNKNOWN if footing.unknown else both or BRITTLE * footing.changes
    return both << NEXT | both << AFTER_NEXT


@compiled
def describe_palette(rules: Rules) -> np.ndarray:
    kinds, height = rules.palette.shape
    words = np.full((height + 1, kinds + 1), FULL << RISE, np.int64)
    for feet in range(height + 1):
        for kind in range(kinds):
            words[feet, kind] = describe(rules, rules.palette[kind], feet)
    return words


@compiled
def describe_crossed(rules: Rules) -> np.ndarray:
    kinds, height = rules.palette.shape
    words = np.zeros((height + 1, kinds, len(rules.shapes)), np.int64)
    column = np.empty(height, np.uint8)
    for kind in range(kinds):
        for number in range(len(rules.shapes)):
            shape = rules.shapes[number]
            for y in range(height):
                filled = number != SEVERAL and shape.low <= y < shape.high
                column[y] = shape.block if filled else rules.palette[kind, y]
            for feet in range(height + 1):
                words[feet, kind, number] = _with_footing(describe(rules, column, feet))
    return words


@inlined
def _with_footing(word: int) -> int:
    unsafe = word >> HAZARD & FULL or word >> DROP & FULL == FULL
    footing = RAISED if word >> RISE & FULL else UNSAFE if unsafe else LEVEL
    footing = UNKNOWN if word >> NEXT & FULL == UNKNOWN else footing
    return word & NOW | footing << NEXT | footing << AFTER_NEXT


@inlined
def frame(views: Views, slot: int, ground: np.ndarray) -> None:
    """Copy a slot's new ground into `views.framed`."""
    for z in range(len(ground)):
        _copy(ground[z], 0, views.framed[slot, views.behind + z], views.side, ground.shape[1])


@inlined
def crop(views: Views, slot: int, runner: Record, kinds: np.ndarray) -> None:
    """Write the kinds of column in view to `kinds` [rows * columns], north and west first."""
    z, x = runner.z * views.follows, runner.x * views.follows
    for row in range(views.rows):
        _copy(views.framed[slot, z + row], x, kinds, row * views.columns, views.columns)


@inlined
def add_details(
    rules: Rules,
    layout: Layout,
    views: Views,
    phase: int,
    runner: Record,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add movers and unpassed checkpoints to a view. `scratch` is room for a column, uint8 [y]."""
    length, width = layout.ground.shape
    rows, columns = views.rows, views.columns
    north, west = corner(views, runner)
    left, right = max(0, -west), min(columns, width - west)
    soon = phase + 1 if phase + 1 < rules.period else 0
    later = soon + 1 if soon + 1 < rules.period else 0
    crossed, cells = views.crossed[runner.y], rows * columns
    for z in range(max(0, north), min(length, north + rows) if len(layout.pieces) else 0):
        if not rules.cover_rows[0, z]:
            continue
        # The compiler would read these again after each byte that is written.
        visits, ground, cover = layout.first_visit[z], layout.ground[z], rules.cover_rows[:, z]
        shapes = (
            layout.cover[cover[phase] :],
            layout.cover[cover[soon] :],
            layout.cover[cover[later] :],
        )
        first = (z - north) * columns - west
        for x in range(np.uint64(west + left), np.uint64(west + right)):
            if visits[x] != NONE:
                words, now, then, last = (
                    crossed[ground[x]],
                    shapes[0][x],
                    shapes[1][x],
                    shapes[2][x],
                )
                word = words[now] & NOW | words[then] & SOON | words[last] & LATER
                if (now == SEVERAL) | (then == SEVERAL) | (last == SEVERAL):
                    word = _look_at_several(rules, layout, phase, np.int64(x), runner.y, z, scratch)
                for plane in range(len(PLANES)):
                    out[np.uint64(plane * cells + first) + x] = word >> 8 * plane
    checkpoints = rules.checkpoints
    for number in range(len(checkpoints.each)):
        checkpoint = checkpoints.each[number]
        if checkpoints.passing[runner.checkpoints, checkpoint.zone].stage == runner.checkpoints:
            continue
        if checkpoint.row == NONE:
            for cell in range(checkpoint.first, checkpoint.first + checkpoint.cells):
                column, row = checkpoints.cells[cell, 0] - west, checkpoints.cells[cell, 1] - north
                if 0 <= row < rows and 0 <= column < columns:
                    out[(CHECKPOINT // 8 * rows + row) * columns + column] = FULL
        elif 0 <= checkpoint.row - north < rows:
            for column in range(left, right):
                out[(CHECKPOINT // 8 * rows + checkpoint.row - north) * columns + column] = FULL
    if not views.follows:
        out[(RUNNERS // 8 * rows + runner.z) * columns + runner.x] = ONESELF


@inlined
def _copy(source: np.ndarray, first: int, target: np.ndarray, place: int, count: int) -> None:
    """Copy `count` numbers. For so few, blocks that may overlap beat the compiler's own loop."""
    for start in range(0, count if count >= FEW else 0, FEW):
        at = min(start, count - FEW)
        block = to_fixed_tuple(source[first + at :], FEW)
        for index in range(FEW):
            target[np.uint64(place + at + index)] = block[index]
    for index in range(count if count < FEW else 0):
        target[place + index] = source[first + index]


@inlined
def look_up(words: np.ndarray, kinds: np.ndarray, cells: int, out: np.ndarray) -> None:
    """Set the first planes of `out` [planes * cells] to the bytes of words[kinds]; others to 0."""
    for index in range(len(out)):
        out[index] = 0
    for kind in range(len(words)):
        for plane in range(len(PLANES)):
            paint(out[plane * cells :], kinds, kind, np.uint8(words[kind] >> 8 * plane))


@inlined
def paint(line: np.ndarray, kinds: np.ndarray, kind: int, value: np.uint8) -> None:
    """Put `value` in each cell of `line` that is of one kind.

    Most bytes are 0, and comparing a whole view with one kind takes a few vector instructions.
    `kinds` is padded, with no kind, to a multiple of PADDED, so that no slow tail is left over.
    """
    if value:
        wanted = kinds.dtype.type(kind)
        for cell in range(min(len(kinds), len(line))):
            line[cell] |= value if kinds[cell] == wanted else np.uint8(0)


@inlined
def add_rivals(views: Views, runners: np.ndarray, number: int, out: np.ndarray) -> None:
    """Add the others who are still on the course to the view of runner `number`."""
    north, west = corner(views, runners[number])
    for other in range(len(runners)):
        row, column = runners[other].z - north, runners[other].x - west
        in_view = 0 <= row < views.rows and 0 <= column < views.columns
        if other != number and in_view and runners[other].termination == RUNNING:
            out[(RUNNERS // 8 * views.rows + row) * views.columns + column] = FULL


@kernel
def _look_at_several(
    rules: Rules, layout: Layout, phase: int, x: Any, feet: int, z: int, column: np.ndarray
) -> int:
    """Return the word for a column where pieces overlap, which `Views.crossed` cannot hold."""
    word = 0
    for steps, part in enumerate((NOW, SOON, LATER)):
        for y in range(len(column)):
            column[y] = block_at(rules, layout, (phase + steps) % rules.period, x, y, z)
        word |= _with_footing(describe(rules, column, feet)) & part
    return word
