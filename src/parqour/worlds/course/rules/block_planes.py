"""The planes that `view.blocks`, `view.future` and `view.phase` add after the standard eight.

They name blocks by number, and say nothing of what a block does. So a new kind of block, or a new
behaviour of one, shows in them as it is.
"""

from typing import NamedTuple

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.errors import InputError
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.observe import FULL, PLANES, Views, corner, paint
from parqour.worlds.course.rules.placing import respawn
from parqour.worlds.course.rules.primitives import motion
from parqour.worlds.course.rules.state import GLASS, Layout, Rules
from parqour.worlds.course.rules.voxels import inside, waypoint

# With `blocks`, these come first. The first two are 0 but in the runner's own cell.
FEET = len(PLANES)  # The level of the runner's feet.
STAGE = FEET + 1  # Which checkpoints it has passed; see `rules.checkpoints`.
ZONE = FEET + 2  # Which ones a runner passes by coming into this cell.
RESPAWN = FEET + 3  # In each cell that a fall returns a runner to, the level of its feet there.
LEVELS = FEET + 4  # And from here, the still blocks at each level.
MAX_BYTES = 64 * 2**20


class Planes(NamedTuple):
    """The size of a course's observation, and which planes hold what."""

    rows: int
    columns: int
    levels: int  # Of still blocks; 0 without `view.blocks`.
    movers: int  # The first of [steps, mover_levels, 2] planes: a block, and then its motion.
    steps: int
    mover_levels: int
    phase_digits: int  # So many planes hold the movers' phase in base 256, lowest digit first.
    visits: int  # 1 if the plane of visits comes after all those.

    @property
    def phase(self) -> int:
        """The first plane after those of the movers."""
        return self.movers + 2 * self.steps * self.mover_levels

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.phase + self.phase_digits + self.visits, self.rows, self.columns


def planes_of(factory: Factory) -> Planes:
    view, rules = factory.course.view, factory.rules
    if view.visits and factory.course.observation != "planes":
        raise InputError("view.visits: a first-person picture has no plane for it. Leave it out.")
    levels = rules.palette.shape[1] * view.blocks
    planes = Planes(
        *((factory.length, factory.width) if view.whole else view.window),
        levels=levels,
        movers=LEVELS + levels if view.blocks else len(PLANES),
        steps=rules.period if view.future == "all" else view.future,
        mover_levels=factory.mover_levels,
        phase_digits=2 if view.phase and rules.period > 1 else 0,
        visits=int(view.visits),
    )
    if (size := np.prod(planes.shape)) > MAX_BYTES:
        raise InputError(
            f"view: an observation would take {size / 2**20:,.0f} MB; the limit is "
            f"{MAX_BYTES // 2**20} MB. Make the course smaller, or its movers' period shorter."
        )
    if view.blocks and max(rules.checkpoints.passing.shape) > FULL + 1:
        raise InputError(
            f"view: the block planes count up to {FULL} checkpoints, or ways to have passed them. "
            "Use fewer."
        )
    return planes


@kernel
def add_blocks(
    rules: Rules,
    layout: Layout,
    views: Views,
    runner: Record,
    kinds: np.ndarray,
    spare: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the planes of `view.blocks` in `out` [planes, rows, columns], which starts zeroed.

    `kinds` is the cropped ground, and `spare` is RUNNER [1].
    """
    flat, (known, height) = out.reshape(-1), rules.palette.shape
    for kind in range(known + 1):
        for y in range(height):
            block = rules.palette[kind, y] if kind < known else np.uint8(GLASS)
            paint(flat[(LEVELS + y) * views.rows * views.columns :], kinds, kind, block)
    north, west = corner(views, runner)
    out[FEET, runner.z - north, runner.x - west] = runner.y
    out[STAGE, runner.z - north, runner.x - west] = runner.checkpoints
    length, width = layout.ground.shape
    for z in range(max(0, north), min(length, north + views.rows)):
        for x in range(max(0, west), min(width, west + views.columns)):
            out[ZONE, z - north, x - west] = rules.checkpoints.zones[z, x]
    fallen = spare[0]
    for stage in range(len(rules.checkpoints.latest)):
        fallen.checkpoints = stage
        respawn(rules, layout, spare, fallen)
        if _in_view(views, fallen.z - north, fallen.x - west):
            out[RESPAWN, fallen.z - north, fallen.x - west] = fallen.y


@kernel
def add_movers(
    rules: Rules,
    layout: Layout,
    views: Views,
    planes: Planes,
    phase: int,
    runner: Record,
    out: np.ndarray,
) -> None:
    """Write the planes of `view.future` and `view.phase` in `out`, which starts zeroed."""
    for digit in range(planes.phase_digits):
        out[len(out) - planes.visits - planes.phase_digits + digit] = phase >> 8 * digit & FULL
    north, west = corner(views, runner)
    for step in range(planes.steps):
        now = (phase + step) % rules.period
        before, after = (now - 1) % rules.period, (now + 1) % rules.period
        for number in range(len(layout.pieces)):
            piece = layout.pieces[number]
            at = waypoint(rules, piece, now)
            x, z = piece.x + at.dx, piece.z + at.dz
            if at.present and inside(layout, x, z) and _in_view(views, z - north, x - west):
                going = _direction(*motion(rules, piece, now, after))
                came = _direction(*motion(rules, piece, before, now))
                for y in range(piece.y + at.dy, piece.y + at.dy + piece.height):
                    plane = planes.movers + 2 * (step * planes.mover_levels + y)
                    out[plane, z - north, x - west] = piece.block
                    out[plane + 1, z - north, x - west] = going | came << 4


@inlined
def _direction(dx: int, dy: int, dz: int) -> int:
    """Number a step in four bits: 1 east, 2 west, 3 south, 6 north or a sum; 9 up, 10 down."""
    return 8 + dy % 3 if dy else dx % 3 + 3 * (dz % 3)


@inlined
def _in_view(views: Views, row: int, column: int) -> bool:
    return 0 <= row < views.rows and 0 <= column < views.columns
