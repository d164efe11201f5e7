"""What a network sees of a mission: its body, and the blocks in a grid round it."""

import math
from typing import NamedTuple

import numpy as np

from parqour.arrays import Floats, Ints
from parqour.compiled import kernel
from parqour.missions.reading.setup import Setup
from parqour.missions.simulating.physics import changes_of
from parqour.missions.simulating.rules import Rules
from parqour.missions.simulating.state import FULL_HEALTH, Player
from parqour.missions.simulating.terrain import Ground, block_at
from parqour.missions.tabulating.search import arena

DEFAULT_GRID = (-3, -1, -3), (3, 1, 3)
MAX_GRID_CELLS = 4_000
BODY_NUMBERS, PER_CELL = 16, 3


class View(NamedTuple):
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


def view_of(setup: Setup) -> View:
    low, high = np.array(DEFAULT_GRID)
    (west, north), (east, south) = arena(setup)
    middle = np.array([(west + east + 1) / 2, setup.start.point[1], (north + south + 1) / 2])
    reach = np.array([(east - west + 1) / 2, 8, (south - north + 1) / 2])
    first, size, absolute = own_grid(setup) or (low, high - low + 1, False)
    return View(first, size, absolute, looks_of(setup), middle, reach)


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
def observe(ground: Ground, rules: Rules, view: View, player: Player, out: Floats) -> None:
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
