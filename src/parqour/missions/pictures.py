"""A mission from above, and in 3-D."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from parqour.draw.faces import BLOCK, CUBE, GLOWING, Faces, boxes, exposed, faces, joined, rgba
from parqour.errors import InputError
from parqour.missions.reading.drawing import Item
from parqour.missions.reading.handlers import Wanted
from parqour.missions.simulating.terrain import Terrain
from parqour.missions.tabulating.mdp import setup_of
from parqour.missions.tabulating.search import arena
from parqour.worlds.mission import Mission

REACH, STRIDE = 28, 8  # Blocks drawn round the agent, and how far it goes before they are redone.
MAX_PLAN_CELLS = 1_000_000


def _colours(terrain: Terrain) -> np.ndarray:
    return np.array([rgba(*one.look) for one in terrain.materials])


def faces_round(
    terrain: Terrain, point: Sequence[float], items: Sequence[Item], top: int | None = None
) -> Faces:
    """Return what lies round a point. With a `top`, all that is higher is cut away."""
    x, y, z = (math.floor(value / STRIDE) * STRIDE + STRIDE // 2 for value in point)
    blocks = _block_faces(terrain, x, y, z, y + 20 if top is None else top)
    if not items:
        return blocks
    low = np.array([item.cell for item in items]) + np.array((0.32, 0.2, 0.32))
    return joined(
        [blocks, boxes(low, (0.36,) * 3, [rgba(item.what.look[0]) for item in items], GLOWING)]
    )


@lru_cache(8)
def _block_faces(terrain: Terrain, x: int, y: int, z: int, top: int) -> Faces:
    low = (x - REACH, min(y - 16, top - 2), z - REACH)
    blocks, colours = (
        terrain.voxels(low, (x + REACH, top, z + REACH)).transpose(1, 2, 0),
        _colours(terrain),
    )
    cells, sides = exposed(blocks, colours[:, 3])
    kinds = blocks[tuple(cells.T)]
    styles = np.array([GLOWING if one.key == "lava" else BLOCK for one in terrain.materials])
    return faces((cells + low)[:, None] + CUBE[sides], colours[kinds], styles[kinds])


def _seen_from_above(mission: Mission) -> tuple[np.ndarray, np.ndarray]:
    """Return the top block at or below the agent's head, and whether it is in the way, [z, x]."""
    setup = setup_of(mission)
    (west, north), (east, south) = (corner.tolist() for corner in arena(setup))
    if (east - west + 1) * (south - north + 1) > MAX_PLAN_CELLS:
        raise InputError(
            f"{mission.name}: its drawing is spread over more than "
            f"{MAX_PLAN_CELLS:,} cells, too many to show."
        )
    feet, terrain = math.floor(setup.start.y), setup.stage.at(0)
    column = terrain.voxels((west, feet - 12, north), (east + 1, feet + 2, south + 1))[..., ::-1]
    depth = np.argmax(column != 0, axis=2)
    tops = np.take_along_axis(column, depth[..., None], axis=2)[..., 0]
    return tops, (depth < 2) & np.array([one.solid for one in terrain.materials])[tops]


def mission_top_down(mission: Mission) -> np.ndarray:
    tops, walls = _seen_from_above(mission)
    colours = _colours(setup_of(mission).stage.still)[:, :3]
    colours[0] = 0.2
    return colours[tops] * np.where(walls, 0.6, 1.0)[..., None]


def describe_mission(
    mission: Mission,
) -> tuple[str, list[tuple[str, str, str]], np.ndarray, np.ndarray]:
    """Return a summary, a key, and the characters and colours of the top-down picture."""
    setup, (tops, walls) = setup_of(mission), _seen_from_above(mission)
    rules, materials, (west, north) = setup.rules, setup.stage.still.materials, arena(setup)[0]
    signs, key, spare = ["_"] * len(materials), [], iter("abcdefghijklmnopqrstuvwxyz" * 10)
    for kind in np.unique(tops).tolist():
        one = materials[kind]
        rewarded = [rule.term.amount for rule in rules.touches if rule.wanted.matches(one)]
        ends = any(wanted.matches(one, True) for wanted, _ in rules.touch_quits)
        sign = {"air": "_", "lava": "L", "water": "~"}.get(one.key) or (
            next(spare) if rewarded or ends else "."
        )
        signs[kind] = sign
        if sign != ".":
            key.append(
                (
                    sign,
                    (f"{sum(rewarded):+g}" if rewarded else ""),
                    f"{one.colour.lower()} {one.type}".strip()
                    + (", ends the mission" if ends else ""),
                )
            )
    marks = np.array(signs)[tops]
    marks[walls & (marks == ".")] = "#"
    for x, _, z in (item.cell for item in setup.items):
        if 0 <= z - north < len(marks) and 0 <= x - west < marks.shape[1]:
            marks[z - north, x - west] = "*"
    key += [("*", "", "an item")] * bool(setup.items)
    marks[math.floor(setup.start.z) - north, math.floor(setup.start.x) - west] = "S"
    key += [
        (
            "command",
            f"{sum(term.amount for term in rules.per_command):+g}",
            f"each one of: {', '.join(mission.actions)}",
        )
    ]
    key += [
        ("place", f"{term.amount:+g}", "at {:g}, {:g}, {:g}".format(*marker.point))
        for marker, term, _ in rules.places
    ]
    key += [("item", f"{term.amount:+g}", _names(wanted)) for wanted, term in rules.pickups]
    key += [("quit", f"{term.amount:+g}", code) for code, term in rules.terminations]
    key += [("death", f"{term.amount:+g}", "") for term in rules.death if term.amount]
    return (
        f"a Malmo mission; the top left cell is x={west}, z={north}",
        key,
        marks,
        mission_top_down(mission),
    )


def _names(wanted: Wanted) -> str:
    return ", ".join(sorted(wanted.types))
