"""The first block along a line of sight, by each block's own outline."""

import math

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.worlds.mission.rules.collision import GAP, Vector, joins
from parqour.worlds.mission.rules.state import EYE
from parqour.worlds.mission.rules.terrain import Cell, Ground, block_at

PARALLEL = 1e-9  # A line that moves less than this along an axis does not move along it.


@kernel
def heading(body: Record) -> Vector:
    """Return the unit vector along which the body looks."""
    yaw, tilt = math.radians(body.yaw), math.radians(body.pitch)
    return -math.sin(yaw) * math.cos(tilt), -math.sin(tilt), math.cos(yaw) * math.cos(tilt)


@kernel
def sight(
    ground: Ground, changes: np.ndarray, body: Record, way: Vector, reach: float
) -> tuple[float, Cell, Cell]:
    """Return how far the first block is from the eye along the unit vector `way`, or inf; its
    cell; and the cell beyond the face that is hit (Amanatides and Woo, 1987).
    """
    eye, distance = (body.x, body.y + EYE, body.z), 0.0
    cell = last = math.floor(eye[0]), math.floor(eye[1]), math.floor(eye[2])
    while distance <= reach:
        hit, face = _meet_block(ground, changes, body.tick, cell, eye, way)
        if hit <= distance + GAP:
            return distance, cell, last
        if hit <= reach:
            return hit, cell, _next_to(cell, face, -way[face])
        distance, crossed = math.inf, 0
        for axis in range(3):
            if abs(way[axis]) > PARALLEL:
                leaves = (cell[axis] + (way[axis] > 0) - eye[axis]) / way[axis]
                distance, crossed = (leaves, axis) if leaves < distance else (distance, crossed)
        last, cell = cell, _next_to(cell, crossed, way[crossed])
    return math.inf, cell, last


@inlined
def _next_to(cell: Cell, axis: int, sign: float) -> Cell:
    step = 1 if sign > 0 else -1
    return cell[0] + step * (axis == 0), cell[1] + step * (axis == 1), cell[2] + step * (axis == 2)


@kernel
def _meet_block(
    ground: Ground, changes: np.ndarray, tick: int, cell: Cell, eye: Vector, way: Vector
) -> tuple[float, int]:
    """Return the distance to a cell's block, or inf, and the axis of the face that is hit."""
    x, y, z = cell
    number, nearest, face = block_at(ground, changes, tick, x, y, z), math.inf, 0
    kind, start = ground.kinds[number], (eye[0] - x, eye[1] - y, eye[2] - z)
    for part in range(kind.outlines):
        box = kind.outline[part]
        low, high = (box[0], box[1], box[2]), (box[3], box[4], box[5])
        if kind.family:  # A post's outline is one box round it and all of its arms.
            tall = ground.boxes[number, 0, 4]
            for east, south in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                other = ground.kinds[block_at(ground, changes, tick, x + east, y, z + south)]
                if joins(kind, other, tall):
                    tip_x, tip_z = 0.5 + east / 2, 0.5 + south / 2
                    low = min(low[0], tip_x), low[1], min(low[2], tip_z)
                    high = max(high[0], tip_x), high[1], max(high[2], tip_z)
        distance, axis = _meet_box(low, high, start, way)
        nearest, face = (distance, axis) if distance < nearest else (nearest, face)
    return nearest, face


@kernel
def _meet_box(low: Vector, high: Vector, start: Vector, way: Vector) -> tuple[float, int]:
    """A line is in a box while it is between both faces on every axis."""
    enters, leaves, face = 0.0, math.inf, 0
    for axis in range(3):
        if abs(way[axis]) > PARALLEL:
            one, other = (
                (low[axis] - start[axis]) / way[axis],
                (high[axis] - start[axis]) / way[axis],
            )
            if min(one, other) > enters:
                enters, face = min(one, other), axis
            leaves = min(leaves, max(one, other))
        elif not low[axis] <= start[axis] <= high[axis]:
            return math.inf, 0
    return (enters if enters <= leaves + GAP else math.inf), face
