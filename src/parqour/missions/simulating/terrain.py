"""An unbounded world, kept as flat layers and a list of edits.

The engine's primitives work on tiles of it, which are filled in as they are needed.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from parqour.compiled import kernel
from parqour.errors import InputError
from parqour.missions.reading.materials import Material, material
from parqour.sim.state import (
    ACTION,
    BLOCK,
    COMMAND,
    NONE,
    PIECE,
    VISIT,
    WAYPOINT,
    Checkpoints,
    Layout,
    Rules,
)

HEIGHT = 256
TILE, MARGIN = 16, 2
SIDE = TILE + 2 * MARGIN
Cell: TypeAlias = tuple[int, int, int]
# The lowest and the highest cell, both included, and then the kind of block.
Box: TypeAlias = tuple[int, int, int, int, int, int, int]

# Each cell has its own column.
_GROUND = np.arange(SIDE * SIDE, dtype=np.uint16).reshape(SIDE, SIDE)
TILE_LAYOUT = Layout(
    _GROUND, np.zeros(0, PIECE), np.full(_GROUND.shape, NONE, np.int32), np.zeros(0, VISIT)
)
_NO_COURSE = (
    np.zeros(0, ACTION),
    np.zeros(0, COMMAND),
    Checkpoints(*[np.zeros(0)] * len(Checkpoints._fields)),
    np.zeros((0, 2), WAYPOINT),
    np.zeros(0),
    0,
    1,
    0.0,
    0.0,
    0,
    0,
)


class Kinds:
    """Numbers the materials that a mission uses. Air is 0."""

    def __init__(self) -> None:
        self.materials = [material("air")]
        self._numbers = {self.materials[0]: 0}

    def number(self, wanted: Material) -> int:
        if wanted not in self._numbers:
            if len(self.materials) == 255:
                raise InputError("it uses over 255 kinds of block, which is the limit.")
            self._numbers[wanted] = len(self.materials)
            self.materials.append(wanted)
        return self._numbers[wanted]


class Tile(NamedTuple):
    west: int
    north: int
    blocks: np.ndarray  # uint8 [z, x, y]
    rules: Rules  # For the primitives, with TILE_LAYOUT.


class Terrain:
    def __init__(
        self, kinds: Kinds, layers: Sequence[int], edits: Sequence[Box] | np.ndarray
    ) -> None:
        self.kinds, self.materials, self.layers = kinds, kinds.materials, layers
        self.edits = np.array(edits, np.int64).reshape(-1, 7)
        self._column = np.zeros(HEIGHT, np.uint8)
        self._column[: len(layers)] = layers
        self._table, self._tall = _block_table(tuple(self.materials))
        self._tile = lru_cache(256)(self._make_tile)

    def edited(self, more: np.ndarray) -> "Terrain":
        return Terrain(self.kinds, self.layers, np.concatenate([self.edits, more]))

    def voxels(self, low: Cell, high: Cell) -> np.ndarray:
        """Return uint8 [z, x, y], from `low` up to but not including `high`."""
        levels = np.arange(low[1], high[1])
        out = np.empty((high[2] - low[2], high[0] - low[0], len(levels)), np.uint8)
        out[...] = self._column[levels % HEIGHT] * (levels // HEIGHT == 0)
        _paint(self.edits, *low, out)
        return out

    def tile(self, x: int, z: int) -> Tile:
        return self._tile(x // TILE, z // TILE)

    def _make_tile(self, column: int, row: int) -> Tile:
        west, north = column * TILE - MARGIN, row * TILE - MARGIN
        blocks = solid = self.voxels((west, 0, north), (west + SIDE, HEIGHT, north + SIDE))
        if self._tall.any():  # A fence also bars the cell above it.
            solid = blocks.copy()
            np.copyto(solid[..., 1:], blocks[..., :-1], where=self._tall[blocks[..., :-1]])
        return Tile(west, north, blocks, Rules(solid.reshape(-1, HEIGHT), self._table, *_NO_COURSE))

    def at(self, x: int, y: int, z: int) -> Material:
        west, north, blocks, _ = self.tile(x, z)
        return self.materials[blocks.item(z - north, x - west, y) if 0 <= y < HEIGHT else 0]


@lru_cache(16)
def _block_table(materials: tuple[Material, ...]) -> tuple[np.ndarray, np.ndarray]:
    table = np.zeros(len(materials), BLOCK)
    table["solid"] = [one.solid for one in materials]
    return table, np.array([one.tall for one in materials])


@kernel
def _paint(edits: np.ndarray, west: int, bottom: int, north: int, out: np.ndarray) -> None:
    for edit in edits:
        low, high = max(edit[1], bottom, 0), min(edit[4] + 1, bottom + out.shape[2], HEIGHT)
        for z in range(max(edit[2] - north, 0), min(edit[5] + 1 - north, out.shape[0])):
            for x in range(max(edit[0] - west, 0), min(edit[3] + 1 - west, out.shape[1])):
                for y in range(low - bottom, high - bottom):
                    out[z, x, y] = edit[6]
