"""What a network sees of a mission: its body, the blocks round it, and its own visits."""

import math
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour._util.compiled import kernel
from parqour.worlds.course.rules.observe import FULL
from parqour.worlds.course.rules.visits import SHADES
from parqour.worlds.mission.mdp.search import arena
from parqour.worlds.mission.reading.setup import Setup
from parqour.worlds.mission.rules.packing import PackedRules
from parqour.worlds.mission.rules.physics import changes_of
from parqour.worlds.mission.rules.state import FULL_HEALTH, PlayerState
from parqour.worlds.mission.rules.terrain import Ground, block_at

DEFAULT_GRID = (-3, -1, -3), (3, 1, 3)
MAX_GRID_CELLS = 4_000
BODY_NUMBERS, PER_CELL = 16, 3


class ObservedGrid(NamedTuple):
    low: Ints  # [3]: the grid's first cell, from the agent's own unless it is `absolute`
    size: Ints
    absolute: bool
    looks: Floats  # float32 [kinds, PER_CELL]
    middle: Floats  # [3]: of the arena,
    reach: Floats  # and how far it goes from there.

    @property
    def length(self) -> int:
        return BODY_NUMBERS + PER_CELL * int(self.size.prod())


def own_grid(setup: Setup) -> tuple[Ints, Ints, bool] | None:
    """Return the first cell and the size of the mission's largest grid that will do."""
    grids = []
    for node in (grid for sense in setup.senses for grid in sense.all("Grid")):
        low, high = (np.trunc(node.one(end).point()).astype(int) for end in ("min", "max"))
        if (high >= low).all() and math.prod((high - low + 1).tolist()) <= MAX_GRID_CELLS:
            grids.append((low, high - low + 1, node.flag("absoluteCoords")))
    return max(grids, key=lambda grid: grid[1].prod(), default=None)


def view_of(setup: Setup) -> ObservedGrid:
    low, high = np.array(DEFAULT_GRID)
    (west, north), (east, south) = arena(setup)
    middle = np.array([(west + east + 1) / 2, setup.start.point[1], (north + south + 1) / 2])
    reach = np.array([(east - west + 1) / 2, 8, (south - north + 1) / 2])
    first, size, absolute = own_grid(setup) or (low, high - low + 1, False)
    return ObservedGrid(first, size, absolute, looks_of(setup), middle, reach)


def looks_of(setup: Setup) -> Floats:
    """Return for each kind its height, and whether the mission makes it bad or good to meet."""
    rules, (kinds, boxes) = setup.rules, setup.stage.traits
    looks = np.zeros((len(kinds), PER_CELL), np.float32)
    looks[:, 0] = boxes[..., 4].max(axis=1) - 0.5 * (
        kinds["water"] | kinds["climbable"] | kinds["web"]
    )
    for what, kind, look in zip(setup.stage.materials, kinds, looks, strict=True):
        codes = [
            code
            for wanted, code in rules.touch_quits + rules.item_quits
            if wanted.matches(what, True)
        ][:1]
        terms = [term for wanted, term in rules.for_meeting if wanted.matches(what)]
        terms += [term for code in codes for term in rules.terms_at_end(code)]
        worth = sum(term.amount for term in terms if not term.dimension)
        hazard = kind["lava"] or kind["fire"] or (kind["water"] and codes)
        look[1] = worth < 0 or (not worth and bool(hazard))
        look[2] = worth > 0 or (bool(codes) and not look[1])
    return looks


@kernel
def observe(
    ground: Ground, rules: PackedRules, view: ObservedGrid, player: PlayerState, out: Floats
) -> None:
    body, changes, yaw = player.body, changes_of(player), math.radians(player.body.yaw)
    at = body.x, body.y, body.z
    for axis, speed in enumerate((body.vx, body.vy, body.vz)):
        out[axis] = min(max((at[axis] - view.middle[axis]) / view.reach[axis], -2.0), 2.0)
        out[3 + axis], out[6 + axis] = 2 * (at[axis] % 1) - 1, min(max(5 * speed, -2.0), 2.0)
    out[9], out[10], out[11] = math.sin(yaw), math.cos(yaw), min(max(body.pitch / 90, -2.0), 2.0)
    out[12], out[13], out[14] = body.grounded, body.health / FULL_HEALTH, body.pace
    out[15] = body.blocked
    west = view.low[0] + (0 if view.absolute else math.floor(body.x))
    bottom = view.low[1] + (0 if view.absolute else math.floor(body.y))
    north = view.low[2] + (0 if view.absolute else math.floor(body.z))
    (width, height, depth), place = (view.size[0], view.size[1], view.size[2]), BODY_NUMBERS
    for y in range(bottom, bottom + height):  # In the order of Malmo's own grids.
        for z in range(north, north + depth):
            for x in range(west, west + width):
                kind = block_at(ground, changes, body.tick, x, y, z)
                for part in range(PER_CELL):
                    out[place + part] = view.looks[kind, part]
                place += PER_CELL
    for index in range(len(rules.items)):
        item = rules.items[index]
        x, y, z = item.x - west, item.y - bottom, item.z - north
        if 0 <= x < width and 0 <= y < height and 0 <= z < depth and not player.taken[index]:
            place = BODY_NUMBERS + PER_CELL * ((y * depth + z) * width + x)
            for part in range(1, PER_CELL):
                out[place + part] = max(out[place + part], view.looks[item.kind, part])


OFFSETS = np.arange(-3, 4)
PERIOD = 128  # Blocks so far apart share a count, as a mission's world has no edge.
NUMBERS = len(OFFSETS) ** 2


class MissionVisits:
    def __init__(self, count: int) -> None:
        self.counts = np.zeros((count, PERIOD, PERIOD), np.uint8)

    def note(self, slots: Ints, positions: Floats) -> None:
        """`positions` is x, y and z for every slot."""
        x, _, z = np.floor(positions[slots]).astype(int).T % PERIOD
        self.counts[slots, z, x] += self.counts[slots, z, x] < FULL

    def observe(self, slots: Ints, positions: Floats) -> Floats:
        """Return about log2(1 + n) / 4, [slots, NUMBERS], from the north-west and row by row."""
        x, _, z = (np.floor(positions[slots]).astype(int).T[..., None] + OFFSETS) % PERIOD
        counts = self.counts[slots[:, None, None], z[:, :, None], x[:, None]]
        return SHADES[counts].reshape(len(slots), NUMBERS) / 128
