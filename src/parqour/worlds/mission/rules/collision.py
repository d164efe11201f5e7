"""A body's box against the blocks' shapes."""

import math
from typing import TypeAlias

import numpy as np

from parqour._util.compiled import Record, expanded, inlined, kernel
from parqour.worlds.mission.rules.state import HALF_WIDTH, TALL
from parqour.worlds.mission.rules.terrain import Ground, block_at

Vector: TypeAlias = tuple[float, float, float]
STEP_HEIGHT = 0.6
EDGE_STRIDE = 0.05  # By which a crouching body's move is cut, until it has something to stand on.
GAP = 1e-7  # Boxes that overlap by less than this only touch.
_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))


@inlined
def bounds(at: Vector, way: Vector = (0.0, 0.0, 0.0)) -> tuple[Vector, Vector]:
    """Return the corners of all that a body's box covers as it goes from `at` along `way`."""
    x, y, z = at
    low = (x - HALF_WIDTH + min(way[0], 0), y + min(way[1], 0), z - HALF_WIDTH + min(way[2], 0))
    high = (
        x + HALF_WIDTH + max(way[0], 0),
        y + TALL + max(way[1], 0),
        z + HALF_WIDTH + max(way[2], 0),
    )
    return low, high


@expanded
def gather(
    ground: Ground, changes: np.ndarray, tick: int, low: Vector, high: Vector, out: np.ndarray
) -> np.ndarray:
    """Return the boxes of the blocks between two corners, as the first rows of `out`."""
    return out[: _gather(ground, changes, tick, low, high, out)]


@kernel
def _gather(
    ground: Ground, changes: np.ndarray, tick: int, low: Vector, high: Vector, out: np.ndarray
) -> int:
    count = 0
    for x in range(math.floor(low[0]), math.floor(high[0]) + 1):
        for z in range(math.floor(low[2]), math.floor(high[2]) + 1):
            for y in range(math.floor(low[1]) - 1, math.floor(high[1]) + 1):  # A fence is tall.
                if ground.kinds[
                    block_at(ground, changes, tick, x, y, z)
                ].boxes and count + 6 <= len(out):
                    count = add_boxes(ground, changes, tick, x, y, z, out, count)
    return count


@inlined
def add_boxes(
    ground: Ground,
    changes: np.ndarray,
    tick: int,
    x: int,
    y: int,
    z: int,
    out: np.ndarray,
    count: int,
) -> int:
    """Write a cell's boxes, 6 at most, after the first `count` in `out`. Return the new count."""
    number = block_at(ground, changes, tick, x, y, z)
    for part in range(ground.kinds[number].boxes):
        for axis, corner in enumerate((x, y, z, x, y, z)):
            out[count, axis] = corner + ground.boxes[number, part, axis]
        count += 1
    return (
        _add_arms(ground, changes, tick, x, y, z, out, count)
        if ground.kinds[number].family
        else count
    )


@inlined
def joins(post: Record, other: Record, height: float) -> bool:
    """Whether a post of that height puts out an arm to the KIND beside it."""
    is_pane = height <= 1
    return other.family == post.family or (other.full if is_pane else other.smothers or other.gate)


@kernel
def _add_arms(
    ground: Ground,
    changes: np.ndarray,
    tick: int,
    x: int,
    y: int,
    z: int,
    out: np.ndarray,
    count: int,
) -> int:
    """Join the post that is last in `out` to its neighbours."""
    post, top = ground.kinds[block_at(ground, changes, tick, x, y, z)], out[count - 1, 4]
    for east, south in _SIDES:
        other = ground.kinds[block_at(ground, changes, tick, x + east, y, z + south)]
        if joins(post, other, top - y):
            for axis, middle, way in ((0, x + 0.5, east), (2, z + 0.5, south)):
                out[count, axis] = middle - (0.5 if way < 0 else post.arm)
                out[count, axis + 3] = middle + (0.5 if way > 0 else post.arm)
            out[count, 1], out[count, 4] = y, top
            count += 1
    return count


@inlined
def _overlaps(boxes: np.ndarray, index: int, low: Vector, high: Vector, axis: int) -> bool:
    return boxes[index, axis] < high[axis] - GAP and boxes[index, axis + 3] > low[axis] + GAP


@kernel
def collides(boxes: np.ndarray, at: Vector) -> bool:
    low, high = bounds(at)
    for index in range(len(boxes)):
        overlapping = 0
        for axis in range(3):
            overlapping += _overlaps(boxes, index, low, high, axis)
        if overlapping == 3:
            return True
    return False


@kernel
def room(boxes: np.ndarray, corners: tuple[Vector, Vector], axis: int, wanted: float) -> float:
    """Return how much of a move along one axis a box can make. What it is inside cannot stop it."""
    (low, high), one, other = corners, (axis + 1) % 3, (axis + 2) % 3
    for index in range(len(boxes) if wanted else 0):
        if _overlaps(boxes, index, low, high, one) and _overlaps(boxes, index, low, high, other):
            ahead, behind = boxes[index, axis] - high[axis], boxes[index, axis + 3] - low[axis]
            if wanted > 0 and ahead > -GAP:
                wanted = min(wanted, ahead if ahead > GAP else 0.0)
            elif wanted < 0 and behind < GAP:
                wanted = max(wanted, behind if behind < -GAP else 0.0)
    return wanted


@kernel
def _across(boxes: np.ndarray, at: Vector, east: float, south: float) -> tuple[float, float]:
    east = room(boxes, bounds(at), 0, east)
    return east, room(boxes, bounds((at[0] + east, at[1], at[2])), 2, south)


@kernel
def _held_at_edge(boxes: np.ndarray, at: Vector, east: float, south: float) -> tuple[float, float]:
    x, below, z = at[0], at[1] - STEP_HEIGHT, at[2]
    while east and not collides(boxes, (x + east, below, z)):
        east = _shortened(east)
    while south and not collides(boxes, (x, below, z + south)):
        south = _shortened(south)
    while east and south and not collides(boxes, (x + east, below, z + south)):
        east, south = _shortened(east), _shortened(south)
    return east, south


@inlined
def _shortened(way: float) -> float:
    return math.copysign(max(0.0, abs(way) - EDGE_STRIDE), way)


@kernel
def displace(
    ground: Ground, changes: np.ndarray, out: np.ndarray, body: Record, way: Vector, crouching: bool
) -> tuple[bool, bool, bool]:
    """Move a body up or down, then along x, then along z, stepping up where that gets it further.

    Return whether it was stopped along x, y and z. `out` is working room.
    """
    at, (east, up, south) = (body.x, body.y, body.z), way
    low, high = bounds(at, way)
    high = high[0], max(high[1], body.y + TALL + STEP_HEIGHT), high[2]
    boxes = gather(ground, changes, body.tick, (low[0], low[1] - crouching, low[2]), high, out)
    if crouching and body.grounded:
        east, south = _held_at_edge(boxes, at, east, south)
    rise = room(boxes, bounds(at), 1, up)
    dx, dz = _across(boxes, (body.x, body.y + rise, body.z), east, south)
    stopped = rise != up
    if (dx != east or dz != south) and (body.grounded or (stopped and up < 0)):
        # Headroom is judged both where it stands and all along its way. The further move wins.
        for swept in ((0.0, 0.0, 0.0), (east, 0.0, south)):
            lift = room(boxes, bounds(at, swept), 1, STEP_HEIGHT)
            x, z = _across(boxes, (body.x, body.y + lift, body.z), east, south)
            if x * x + z * z > dx * dx + dz * dz:
                down = room(boxes, bounds((body.x + x, body.y + lift, body.z + z)), 1, -lift)
                dx, rise, dz, stopped = x, lift + down, z, True
    # Rounding keeps feet that are on a block exactly on it.
    body.y = round((body.y + rise) * 2**20) / 2**20 if stopped and up <= 0 else body.y + rise
    body.x, body.z = body.x + dx, body.z + dz
    body.grounded, body.blocked = stopped and up < 0, dx != east or dz != south
    return dx != east, stopped, dz != south
