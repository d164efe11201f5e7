"""One layout of a course as faces."""

from typing import NamedTuple, Self

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour.mdp.terminations import FAIL, GOAL
from parqour.render.faces import BLOCK, CUBE, GLOWING, Faces, boxes, exposed, faces, joined, rgba
from parqour.worlds.course.blocks import BASIC_BLOCKS
from parqour.worlds.course.pictures.decorations import (
    approach,
    arch,
    beams,
    checkpoint_markings,
    discs,
    part_markings,
)
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.placing import standing_level
from parqour.worlds.course.rules.progress import heading_of
from parqour.worlds.course.rules.state import AIR, GLASS, NONE

# Each section's floor has a tint of its own.
TINTS = np.array([(1.08, 0.96, 1.08), (0.94, 1.07, 1.04), (1.08, 1.06, 0.9), (0.96, 1.02, 1.16)])
CHECKPOINT, BASE, VOID = "#27d17f", "#c9b8f5", "#3d3d5c"
BAR = "#1f7ae0"  # Observations keep the block's own colour, which is close to the runner's.
TOP = (0.5, 1, 0.5)
DOWN, SOUTH = 1, 4  # Sides of CUBE.
STRETCH = 64  # Still faces are made for this many rows at a time, and as many to either side.


class Still(NamedTuple):
    faces: Faces
    part_tops: np.ndarray  # [parts, 3]: the middle of the top of each belt, pad and ice
    parts: np.ndarray  # BLOCK [parts]


class Scenery:
    def __init__(self, batch: Batch, slot: int, from_north: bool = False) -> None:
        """`from_north` is for observations. It leaves out what they cannot see, facing south."""
        self.factory, self.rules, self._from_north = batch.factory, batch.rules, from_north
        layout, blocks = batch.layout(slot), batch.factory.course.all_blocks
        self.ground, self.pieces = layout.ground.copy(), layout.pieces[layout.pieces["height"] > 0]
        reaches = batch.factory.stock.reaches
        self._reach = np.array([reaches.get(track, 0) for track in self.pieces["track"].tolist()])
        self.colours = np.array([*(rgba(b.colour, b.opacity) for b in blocks.values()), rgba(BASE)])
        self.styles = np.append(
            np.where(self.rules.blocks["termination"] == FAIL, GLOWING, BLOCK), BLOCK
        )
        self._floor = list(blocks).index("floor")
        rules = self.rules.blocks
        marked = [block.is_part for block in blocks.values()] | rules["unknown"]
        self._is_part = np.append(marked | (rules["changes"] & rules["solid"]), False)
        self.is_coin = rules["changes"] & ~rules["solid"] & (rules["reward"] > 0)
        if not from_north and blocks["bar"].colour == BASIC_BLOCKS["bar"].colour:
            self.colours[list(blocks).index("bar")] = rgba(BAR)
        self.heading = heading_of(self.factory)
        stated = self.rules.checkpoints
        self._lines = stated.each["row"][stated.each["row"] != NONE]
        self.marked = stated.cells[len(self._lines) * self.factory.width :]  # [cells, 2]: x and z
        self._still: tuple[int | None, Still] | None = None

    def show(self, ground: np.ndarray) -> Self:
        """Take the ground as it now is, where cells change."""
        if self.rules.changing and not np.array_equal(ground, self.ground):
            self.ground, self._still = ground.copy(), None
        return self

    def faces(self, time: float, row: float | None) -> Faces:
        """Return what lies round a row, or all of it, `time` steps after the start."""
        stretch = None if row is None else max(0, int(row)) // STRETCH
        if self._still is None or self._still[0] != stretch:
            first, end = (0, None) if stretch is None else (stretch - 1, (stretch + 2) * STRETCH)
            self._still = stretch, self._still_faces(max(0, first * STRETCH), end)
        still = self._still[1]
        moving = self._movers(time) if len(self.pieces) else []
        if len(still.parts):
            moving.append(part_markings(still.part_tops, still.parts, time))
        return joined([still.faces, *moving]) if moving else still.faces

    def top_levels(self) -> np.ndarray:
        """Return the level of the highest still block, [rows, columns]."""
        palette = self.rules.palette
        return (palette.shape[1] - 1 - np.argmax(palette[:, ::-1] != AIR, axis=1))[self.ground]

    def top_blocks(self) -> np.ndarray:
        """Return the kind of block seen from straight above at the start, [rows, columns]."""
        tops = self.rules.palette[self.ground, self.top_levels()]
        for piece in self.pieces:
            at = self.rules.tracks[piece["track"], piece["lead"]]
            x, z = piece["x"] + at["dx"], piece["z"] + at["dz"]
            if at["present"] and 0 <= z < len(tops) and 0 <= x < tops.shape[1]:
                tops[z, x] = piece["block"]
        return tops

    def top_down(self) -> np.ndarray:
        """Return the colours of `top_blocks`, [rows, columns, 3]."""
        tops = self.top_blocks()
        colours, line = self.colours[tops], np.zeros((len(tops), 1), bool)
        line[self._lines] = True
        colours[tops == AIR], colours[line & (tops == self._floor)] = rgba(VOID), rgba(CHECKPOINT)
        colours[self.marked[:, 1], self.marked[:, 0]] = rgba(CHECKPOINT)
        return colours[..., :3]

    def _still_faces(self, first: int, end: int | None) -> Still:
        ground, base = self.ground[first:end], len(self.colours) - 1
        columns = self.rules.palette[ground.T].transpose(0, 2, 1)
        coins = np.argwhere(self.is_coin[columns])
        coin_faces = discs(coins + np.array((0, 0, first)), self.colours[columns[tuple(coins.T)]])
        columns = np.where(self.is_coin[columns], AIR, columns)
        # With a base under the floor, and a rim that carries the glass.
        blocks = np.zeros(
            (len(columns) + 2, max(columns.shape[1], 2) + 1, len(ground) + 2), np.uint8
        )
        blocks[:, :2], blocks[:, 2] = base, GLASS
        blocks[1:-1, :, 1:-1] = AIR
        blocks[1:-1, 1 : 1 + columns.shape[1], 1:-1] = columns
        blocks[1:-1, 0, 1:-1] = np.where(columns[:, 0] == AIR, AIR, base)
        # The floor is drawn under what stands on it too, since a camera may fade that away.
        lower, upper = (exposed(part, self.colours[:, 3]) for part in np.split(blocks, [2], axis=1))
        cells, sides = (
            np.concatenate([lower[0], upper[0] + (0, 2, 0)]),
            np.append(lower[1], upper[1]),
        )
        if self._from_north:
            seen = (sides != SOUTH) & ((sides != DOWN) | (cells[:, 1] > 2))
            cells, sides = cells[seen], sides[seen]
        kinds = blocks[tuple(cells.T)]
        cells += (-1, -1, first - 1)

        colours, row = self.colours[kinds], cells[:, 2]
        floor, chequer = kinds == self._floor, (cells[:, 0] + row) % 2 == 0
        colours[floor, :3] *= TINTS[
            np.searchsorted(self.factory.last_rows, row[floor]) % len(TINTS)
        ]
        colours[floor & np.isin(row, self._lines)] = rgba(CHECKPOINT)
        colours[chequer & (cells[:, 1] == 0), :3] *= 0.96
        corners = cells[:, None] + CUBE[sides]
        corners[(cells[:, 1] == 0) & (colours[:, 3] < 1), :, 1] *= 0.86  # Water lies a little low.
        goals = cells[np.append(self.rules.blocks["termination"], 0)[kinds] == GOAL]
        shown = [faces(corners, colours, self.styles[kinds]), *self._arch(goals), self._marks()]
        shown += [coin_faces] * bool(len(coins))
        parts = self._is_part[kinds] & (sides == 0)
        return Still(joined(shown), cells[parts] + TOP, self.rules.blocks[kinds[parts]])

    def _arch(self, goals: np.ndarray) -> list[Faces]:
        """`goals` is [faces, 3]: the cell of each."""
        if not len(goals):
            return []
        is_goal, tops = np.zeros(self.ground.shape, bool), self.top_blocks()
        is_goal[goals[:, 2], goals[:, 0]] = True
        footing = (tops != AIR) & (self.top_levels() <= goals[:, 1].max() + 1)
        footing &= self.rules.blocks["termination"][tops] != FAIL
        return [arch(goals, approach(is_goal, footing, self.heading))]

    def _marks(self) -> Faces:
        x, z = self.marked.T
        y = [standing_level(self.rules, kind) - 1 for kind in self.ground[z, x].tolist()]
        return checkpoint_markings(np.stack([x, y, z], axis=1) + TOP, CHECKPOINT)

    def _movers(self, time: float) -> list[Faces]:
        pieces, (step, share) = self.pieces, divmod(time, 1)
        steps = int(step) % self.rules.period + pieces["lead"]
        now, then = (self.rules.tracks[pieces["track"], steps + ahead] for ahead in (0, 1))
        dx, dy, dz, size = (
            (1 - share) * now[key] + share * then[key] for key in ("dx", "dy", "dz", "present")
        )
        x, z = pieces["x"] + dx, pieces["z"] + dz
        length, width = self.ground.shape
        shown = (size > 0) & (x > -1) & (x < width) & (z > -1) & (z < length)
        # A piece is a stack of cubes. One that is coming or going grows or shrinks.
        spins = (self._reach > 0) & (not self._from_north)
        shown &= ~spins
        piece = np.repeat(np.flatnonzero(shown), pieces["height"][shown])
        y = (pieces["y"] + dy)[piece] + np.arange(len(piece)) - np.searchsorted(piece, piece)
        low = np.stack([x[piece], y + 0.004, z[piece]], axis=1) + (1 - size[piece, None]) / 2
        kinds = pieces["block"][piece]
        moving = [boxes(low, size[piece].repeat(3), self.colours[kinds], self.styles[kinds])]
        if (parts := self._is_part[kinds] & (size[piece] == 1)).any():
            moving.append(part_markings(low[parts] + TOP, self.rules.blocks[kinds[parts]], time))
        if spins.any():
            moving.append(self._bars(pieces[spins], self._reach[spins], dx[spins], dz[spins]))
        return moving

    def _bars(self, pieces: np.ndarray, reach: Ints, dx: Floats, dz: Floats) -> Faces:
        """Draw each arm of a spinner as one beam, from its hub to its outermost piece."""
        _, arm = np.unique(pieces[["x", "y", "z", "lead"]].tolist(), axis=0, return_inverse=True)
        longest = np.zeros(len(pieces), int)
        np.maximum.at(longest, arm.ravel(), reach)
        tips = reach == longest[arm.ravel()]
        pieces, ways = pieces[tips], np.stack([dx[tips], dz[tips]], axis=1)
        hubs = np.stack([pieces["x"] + 0.5, pieces["y"], pieces["z"] + 0.5], axis=1)
        return beams(hubs, ways, pieces["height"], self.colours[pieces["block"]])
