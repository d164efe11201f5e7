"""A mission from above, and in 3-D."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from parqour._util.compiled import kernel
from parqour.errors import InputError
from parqour.render.camera import orbiting
from parqour.render.faces import BLOCK, CUBE, GLOWING, Faces, boxes, exposed, faces, joined, rgba
from parqour.render.renderer import Renderer
from parqour.render.runner import Pose, figure
from parqour.worlds.mission.actions import setup_of
from parqour.worlds.mission.mdp.search import arena
from parqour.worlds.mission.reading.drawing import Item
from parqour.worlds.mission.reading.handlers import Wanted
from parqour.worlds.mission.rules.collision import add_boxes
from parqour.worlds.mission.rules.episode import Moment
from parqour.worlds.mission.rules.terrain import Ground, Terrain
from parqour.worlds.mission.schema import Mission

REACH, STRIDE = 28, 8  # Blocks drawn round the agent, and how far it goes before they are redone.
MOST_SHAPED = 20_000  # Blocks in view that are no cubes.
MAX_PLAN_CELLS = 1_000_000


def _colours(terrain: Terrain) -> np.ndarray:
    return np.array([rgba(*one.look) for one in terrain.materials])


def faces_round(
    terrain: Terrain,
    point: Sequence[float],
    items: Sequence[Item],
    top: int | None = None,
    by_type: bool = False,
) -> Faces:
    """Return what lies round a point. With a `top`, all that is higher is cut away.

    `by_type` gives each type of block or item a colour of its own.
    """
    x, y, z = (math.floor(value / STRIDE) * STRIDE + STRIDE // 2 for value in point)
    blocks = _block_faces(terrain, x, y, z, y + 20 if top is None else top, by_type)
    if not items:
        return blocks
    low = np.array([item.cell for item in items]) + np.array((0.32, 0.2, 0.32))
    return joined(
        [
            blocks,
            boxes(
                low,
                (0.36,) * 3,
                [rgba(item.what.code if by_type else item.what.look[0]) for item in items],
                GLOWING,
            ),
        ]
    )


@lru_cache(8)
def _block_faces(terrain: Terrain, x: int, y: int, z: int, top: int, by_type: bool) -> Faces:
    low, traits = (x - REACH, min(y - 16, top - 2), z - REACH), terrain.ground.kinds
    blocks, colours = (
        terrain.voxels(low, (x + REACH, top, z + REACH)).transpose(1, 2, 0),
        _colours(terrain),
    )
    if by_type:
        colours = np.array([rgba(one.code, one.look[1] > 0) for one in terrain.materials])
    # Slabs, fences and the like are drawn box by box, and a plate or a flower as a low tile.
    shaped = (traits["tangible"] & ~traits["full"])[blocks]
    cells, sides = exposed(np.where(shaped, 0, blocks), colours[:, 3])
    kinds = blocks[tuple(cells.T)]
    styles = np.array([GLOWING if one.key == "lava" else BLOCK for one in terrain.materials])
    cubes = faces((cells + low)[:, None] + CUBE[sides], colours[kinds], styles[kinds])
    cells = np.argwhere(shaped)[:MOST_SHAPED]
    parts, owners = np.empty((6 * len(cells), 6)), np.empty(6 * len(cells), np.int64)
    count = _shapes(terrain.ground, terrain.changes, terrain.tick, cells + low, parts, owners)
    kinds, parts = blocks[tuple(cells[owners[:count]].T)], parts[:count]
    return joined([cubes, boxes(parts[:, :3], parts[:, 3:] - parts[:, :3], colours[kinds], BLOCK)])


@kernel
def _shapes(
    ground: Ground,
    changes: np.ndarray,
    tick: int,
    cells: np.ndarray,
    out: np.ndarray,
    owners: np.ndarray,
) -> int:
    """Write the boxes of some cells, and which cell each belongs to. Return how many there are."""
    count = 0
    for index in range(len(cells)):
        x, y, z = cells[index, 0], cells[index, 1], cells[index, 2]
        first, count = count, add_boxes(ground, changes, tick, x, y, z, out, count)
        if count == first:
            for axis, corner in enumerate((x + 0.1, y + 0.0, z + 0.1, x + 0.9, y + 0.07, z + 0.9)):
                out[count, axis] = corner
            count += 1
        owners[first:count] = index
    return count


def chase_picture(moment: Moment, size: tuple[int, int] = (640, 360)) -> np.ndarray:
    (x, y, z), yaw = moment.point, float(moment.body["yaw"])
    scene = faces_round(
        moment.terrain, (x, y, z), [item for _, item in moment.items()], math.floor(y + 0.5) + 2
    )
    camera = orbiting((x, y + 1, z), 9, yaw, 40, 50)
    return Renderer(*size).draw(
        joined([scene, figure(Pose(x, y, z, yaw))]), camera, (x, y, z), haze=90
    )


def _seen_from_above(mission: Mission) -> tuple[np.ndarray, np.ndarray]:
    """Return the top block at or below the agent's head, and whether it is in the way, [z, x]."""
    setup = setup_of(mission)
    (west, north), (east, south) = (corner.tolist() for corner in arena(setup))
    if (east - west + 1) * (south - north + 1) > MAX_PLAN_CELLS:
        raise InputError(
            f"{mission.name}: its drawing is spread over more than "
            f"{MAX_PLAN_CELLS:,} cells, too many to show."
        )
    feet, terrain = math.floor(setup.start.point[1]), setup.stage.at(0)
    column = terrain.voxels((west, feet - 12, north), (east + 1, feet + 2, south + 1))[..., ::-1]
    depth = np.argmax(column != 0, axis=2)
    tops = np.take_along_axis(column, depth[..., None], axis=2)[..., 0]
    return tops, (depth < 2) & np.array([one.solid for one in terrain.materials])[tops]


def mission_top_down(mission: Mission) -> np.ndarray:
    tops, walls = _seen_from_above(mission)
    colours = _colours(setup_of(mission).stage.at(0))[:, :3]
    colours[0] = 0.2
    return colours[tops] * np.where(walls, 0.6, 1.0)[..., None]


def describe_mission(
    mission: Mission,
) -> tuple[str, list[tuple[str, str, str]], np.ndarray, np.ndarray]:
    """Return a summary, a key, and the characters and colours of the top-down picture."""
    setup, (tops, walls) = setup_of(mission), _seen_from_above(mission)
    rules, materials, (west, north) = setup.rules, setup.stage.materials, arena(setup)[0]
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
    marks[math.floor(setup.start.point[2]) - north, math.floor(setup.start.point[0]) - west] = "S"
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
