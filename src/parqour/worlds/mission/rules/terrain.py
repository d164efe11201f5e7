"""An unbounded world: flat layers, a list of edits, animations, and an episode's own changes.

Chunks of it are filled in as they are needed.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from parqour._util.compiled import inlined, kernel
from parqour.worlds.mission.reading.materials import Material
from parqour.worlds.mission.rules.palette import AIR, Traits

HEIGHT, CHUNK = 256, 16
KEPT = 16  # Chunks along each side that can be held at once. Only those in use take memory.
NEVER = 2**31 - 1
Cell: TypeAlias = tuple[int, int, int]
# The lowest and the highest cell, both included, and then the kind of block.
Box: TypeAlias = tuple[int, int, int, int, int, int, int]
# A block that an episode has put in a cell, and the tick at which that lapses.
CHANGE = np.dtype([(name, "i4") for name in ("x", "y", "z", "kind", "until")])


class Moving(NamedTuple):
    shapes: np.ndarray  # int64 [edits, 8]: a Box, and which animation it belongs to
    origins: np.ndarray  # int64 [animations, ticks, 3]
    period: int  # With which the last ticks repeat, or 0.


class Ground(NamedTuple):
    """One thread's view of a world."""

    kinds: np.ndarray  # This and `boxes` are the Traits.
    boxes: np.ndarray
    layers: np.ndarray  # uint16 [HEIGHT]
    edits: np.ndarray  # int64 [edits, 7]
    moving: Moving
    held: np.ndarray  # int64 [chunks]: which chunk is in each place
    cells: np.ndarray  # uint16 [chunks, x, z, y]
    cleared: np.ndarray  # int32, the same: the first tick at which an animation covers a cell


def new_ground(traits: Traits, layers: Sequence[int], edits: np.ndarray, moving: Moving) -> Ground:
    column, shape = np.zeros(HEIGHT, np.uint16), (CHUNK, CHUNK, HEIGHT)
    column[: len(layers)] = layers
    cleared = np.empty((KEPT**2 * bool(len(moving.shapes)), *shape), np.int32)
    held, cells = np.full(KEPT**2, NEVER << 31), np.empty((KEPT**2, *shape), np.uint16)
    return Ground(*traits, column, edits, moving, held, cells, cleared)


@inlined
def block_at(ground: Ground, changes: np.ndarray, tick: int, x: int, y: int, z: int) -> int:
    if not 0 <= y < HEIGHT:
        return AIR
    for index in range(len(changes)):
        change = changes[index]
        if change.x == x and change.y == y and change.z == z:
            return change.kind
    column, row = x >> 4, z >> 4
    place = (column & KEPT - 1) * KEPT + (row & KEPT - 1)
    if ground.held[place] != (column << 32) + row:
        _fill(ground, place, column * CHUNK, row * CHUNK)
        ground.held[place] = (column << 32) + row
    if len(ground.cleared) and tick >= ground.cleared[place, x & 15, z & 15, y]:
        return _animated(ground.moving, tick, x, y, z)
    return ground.cells[place, x & 15, z & 15, y]


@inlined
def phase_of(moving: Moving, tick: int) -> int:
    """Return the first tick at which the animations are as they are at this one."""
    beyond = tick - moving.origins.shape[1]
    if beyond < 0:
        return tick
    return (
        tick - (beyond // moving.period + 1) * moving.period if moving.period else tick - beyond - 1
    )


@kernel
def _animated(moving: Moving, tick: int, x: int, y: int, z: int) -> int:
    """A cell that an animation has left is air."""
    phase = phase_of(moving, tick)
    for index in range(len(moving.shapes) - 1, -1, -1):
        box = moving.shapes[index]
        origin = moving.origins[box[7], phase]
        if (
            box[0] <= x - origin[0] <= box[3]
            and box[1] <= y - origin[1] <= box[4]
            and box[2] <= z - origin[2] <= box[5]
        ):
            return box[6]
    return AIR


@kernel
def _fill(ground: Ground, place: int, west: int, north: int) -> None:
    cells, moving = ground.cells[place], ground.moving
    for x in range(CHUNK):
        for z in range(CHUNK):
            for y in range(HEIGHT):
                cells[x, z, y] = ground.layers[y]
    for edit in ground.edits:
        _paint(cells, edit, -west, 0, -north, edit[6])
    if len(ground.cleared):
        ground.cleared[place] = NEVER
    for tick in range(moving.origins.shape[1] - 1, -1, -1):  # So that the earliest is left.
        for box in moving.shapes:
            at, before = moving.origins[box[7], tick], moving.origins[box[7], tick - 1]
            if not tick or at[0] != before[0] or at[1] != before[1] or at[2] != before[2]:
                _paint(ground.cleared[place], box, at[0] - west, at[1], at[2] - north, tick)


@inlined
def _paint(cells: np.ndarray, box: np.ndarray, east: int, up: int, south: int, value: int) -> None:
    for x in range(max(box[0] + east, 0), min(box[3] + east + 1, CHUNK)):
        for z in range(max(box[2] + south, 0), min(box[5] + south + 1, CHUNK)):
            for y in range(max(box[1] + up, 0), min(box[4] + up + 1, HEIGHT)):
                cells[x, z, y] = value


@kernel
def copy_blocks(ground: Ground, changes: np.ndarray, tick: int, low: Cell, out: np.ndarray) -> None:
    """Fill `out`, [z, x, y], from the cell `low` onwards."""
    for z in range(out.shape[0]):
        for x in range(out.shape[1]):
            for y in range(out.shape[2]):
                out[z, x, y] = block_at(
                    ground, changes[:0], tick, low[0] + x, low[1] + y, low[2] + z
                )
    for change in changes:
        z, x, y = change.z - low[2], change.x - low[0], change.y - low[1]
        if 0 <= z < out.shape[0] and 0 <= x < out.shape[1] and 0 <= y < out.shape[2]:
            out[z, x, y] = change.kind


@dataclass(frozen=True)
class Terrain:
    """A world at one moment. Two that hold the same blocks by the same means are equal."""

    key: Hashable
    materials: list[Material] = field(compare=False)
    ground: Ground = field(compare=False)
    changes: np.ndarray = field(compare=False)
    tick: int = field(compare=False)

    def voxels(self, low: Sequence[int], high: Sequence[int]) -> np.ndarray:
        """Return kinds as [z, x, y], from `low` up to but not including `high`."""
        out = np.empty((high[2] - low[2], high[0] - low[0], high[1] - low[1]), np.uint16)
        copy_blocks(
            self.ground, self.changes, self.tick, (int(low[0]), int(low[1]), int(low[2])), out
        )
        return out

    def at(self, x: int, y: int, z: int) -> Material:
        return self.materials[self.voxels((x, y, z), (x + 1, y + 1, z + 1)).item()]
