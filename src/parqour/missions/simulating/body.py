"""An agent's body: the engine's move and fall, with Minecraft's timing and harm."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from parqour.compiled import kernel
from parqour.missions.reading.materials import Material
from parqour.missions.simulating.terrain import HEIGHT, TILE_LAYOUT, Cell, Terrain
from parqour.sim.primitives import BODY, OUT, fall, move, obstacles
from parqour.sim.state import RUNNER, Layout, Rules

HALF_WIDTH, TALL, EYE = 0.3, 1.8, 1.62
FULL_HEALTH, SAFE_DROP, VOID = 20.0, 3, -64
SKIN = 0.001  # Touch reaches this far beyond the body.
_HARM = {"lava": 4.0, "fire": 1.0}  # For each tick inside.
_DRAG = {"water": 0.8, "lava": 0.5}


@dataclass(slots=True)
class Body:
    """The position is the middle of the feet."""

    x: float
    y: float
    z: float
    yaw: float = 0.0
    pitch: float = 0.0
    speed: float = 0.0  # Upwards, in blocks a tick.
    fallen: float = 0.0
    health: float = FULL_HEALTH
    grounded: bool = False

    @property
    def point(self) -> tuple[float, float, float]:
        return self.x, self.y, self.z

    @property
    def centred(self) -> bool:
        return abs(self.x % 1 - 0.5) + abs(self.z % 1 - 0.5) <= 0.01


def _span(low: float, high: float) -> range:
    return range(math.floor(low), math.floor(high) + 1)


def _columns(x: float, z: float, reach: float = HALF_WIDTH - SKIN) -> Iterator[tuple[int, int]]:
    return product(_span(x - reach, x + reach), _span(z - reach, z + reach))


def touched(terrain: Terrain, x: float, y: float, z: float) -> list[tuple[Cell, Material]]:
    """Return the cells that a body here touches, in Malmo's order, and what is in them."""
    reach = HALF_WIDTH + SKIN
    cells = product(
        _span(x - reach, x + reach), _span(y - SKIN, y + TALL + SKIN), _span(z - reach, z + reach)
    )
    return [(cell, terrain.at(*cell)) for cell in cells]


@kernel
def _is_blocked(
    rules: Rules, layout: Layout, runners: np.ndarray, x: int, y: int, z: int, way: Cell, tall: bool
) -> bool:
    runner = runners[0]
    runner.x, runner.y, runner.z = x, y, z
    if move(rules, layout, 0, runner, way[0], way[1], way[2]):
        return True
    return tall and obstacles(rules, layout, 0, runner.x, runner.y + BODY, runner.z, 1) != 0


@kernel
def _landing(rules: Rules, layout: Layout, runners: np.ndarray, x: int, y: int, z: int) -> int:
    runner = runners[0]
    runner.x, runner.y, runner.z = x, y, z
    fall(rules, layout, 0, runner)
    return runner.y


def resting_level(terrain: Terrain, x: int, y: int, z: int) -> int:
    """Return the level at which something in a cell would land, or OUT if it never would."""
    tile, feet = terrain.tile(x, z), min(max(y, OUT), HEIGHT)
    return _landing(
        tile.rules, TILE_LAYOUT, np.empty(1, RUNNER), x - tile.west, feet, z - tile.north
    )


def is_blocked(terrain: Terrain, body: Body, way: Cell) -> bool:
    feet = math.floor(body.y + 1e-9)
    tall = body.y + TALL > feet + BODY  # In mid-air a body spans three cells.
    for x, z in _columns(body.x, body.z):
        tile = terrain.tile(x, z)
        place = (x - tile.west, feet, z - tile.north)
        if _is_blocked(tile.rules, TILE_LAYOUT, np.empty(1, RUNNER), *place, way, tall):
            return True
    return False


def ground_under(terrain: Terrain, body: Body) -> float:
    feet = math.floor(body.y + 1e-9)
    level = max(resting_level(terrain, x, feet, z) for x, z in _columns(body.x, body.z))
    return -math.inf if level == OUT else level


def drop(terrain: Terrain, body: Body, distance: float) -> float:
    """Lower the body by up to `distance`, and return the harm of its landing."""
    ground = ground_under(terrain, body)
    lowest = max(body.y - distance, ground, VOID - 1)
    body.fallen, body.y, body.grounded = (
        body.fallen + body.y - lowest,
        float(lowest),
        lowest == ground,
    )
    if terrain.at(math.floor(body.x), math.floor(body.y), math.floor(body.z)).key == "water":
        body.fallen = 0.0
    if not body.grounded:
        return 0.0
    harm, body.fallen, body.speed = max(0, math.ceil(body.fallen - SAFE_DROP - 1e-6)), 0.0, 0.0
    return harm


def undergo_tick(terrain: Terrain, body: Body, mortal: bool, may_fall: bool) -> bool:
    """Apply one tick of gravity and harm. Return whether the body was hurt."""
    x, z = math.floor(body.x), math.floor(body.z)
    harm = 0.0
    if may_fall:
        drag = _DRAG.get(terrain.at(x, math.floor(body.y), z).key)
        body.speed = (body.speed - 0.08) * 0.98 if drag is None else body.speed * drag - 0.02
        harm = drop(terrain, body, -body.speed)
    feet, head = (terrain.at(x, math.floor(body.y + up), z) for up in (0, EYE))
    smothered = head.type != "air" and head.solid and "glass" not in head.type
    harm += max(_HARM.get(feet.key, 0.0), _HARM.get(head.key, 0.0), float(smothered))
    body.health = 0.0 if body.y < VOID else max(0.0, body.health - harm * mortal)
    return harm > 0 and mortal
