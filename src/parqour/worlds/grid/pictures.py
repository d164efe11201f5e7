"""Pictures of a grid, with agents on it."""

from collections.abc import Sequence

import numpy as np

from parqour.render.faces import rgba
from parqour.render.runner import COLOURS
from parqour.worlds.grid.mdp import per_cell
from parqour.worlds.grid.schema import Grid

FLOOR, WALL, GOAL, FAIL = "#f6f3ec", "#4a4766", "#2fb872", "#e5484d"
GOOD, BAD, PORTAL = "#8fdcae", "#f3a29b", "#c5b3f6"
SIDE = 480


def cell_colours(grid: Grid) -> np.ndarray:
    """Return [rows, columns, 3]: greener where a cell's reward is above floor's, redder below."""
    extra = per_cell(grid, grid.reward_of) - grid.floor_reward
    strength = np.where(extra, 0.45 + 0.55 * np.sqrt(abs(extra) / (abs(extra).max() or 1)), 0)
    tint = np.where(extra[..., None] > 0, rgba(GOOD), rgba(BAD))
    colours = rgba(FLOOR) + strength[..., None] * (tint - rgba(FLOOR))
    colours[per_cell(grid, lambda cell: bool(cell.leaves_to), bool)] = rgba(PORTAL)
    colours[per_cell(grid, lambda cell: bool(cell.sends_to), bool) & (extra == 0)] = rgba(PORTAL)
    colours[per_cell(grid, lambda cell: cell.ends == "goal", bool)] = rgba(GOAL)
    colours[per_cell(grid, lambda cell: cell.ends == "fail", bool)] = rgba(FAIL)
    colours[per_cell(grid, lambda cell: cell.wall, bool)] = rgba(WALL)
    return colours[..., :3].clip(0, 1)


class GridPainter:
    def __init__(self, grid: Grid) -> None:
        self.cell = max(1, min(80, SIDE // max(grid.shape)))
        colours = cell_colours(grid).repeat(self.cell, axis=0).repeat(self.cell, axis=1)
        if self.cell >= 8:
            colours[:: self.cell] *= 0.88
            colours[:, :: self.cell] *= 0.88
        self.background = (colours * 255).astype(np.uint8)

    def frame(
        self, places: Sequence[Sequence[float]], colours: Sequence[np.ndarray] = (rgba(COLOURS[0]),)
    ) -> np.ndarray:
        """Return uint8 [height, width, 3], with an agent at each (row, column)."""
        frame, radius = self.background.copy(), max(3.0, 0.36 * self.cell)
        for (row, column), colour in zip(places, colours, strict=True):
            y, x = (row + 0.5) * self.cell, (column + 0.5) * self.cell
            _disc(frame, y, x, radius, colour)
            for side in (-0.33, 0.33) if radius > 8 else ():
                for size, paint in ((0.26, "#ffffff"), (0.12, "#23233a")):
                    eye = (y - 0.15 * radius, x + side * radius, size * radius)
                    _disc(frame, *eye, rgba(paint, colour[3]))
        return frame


def _disc(frame: np.ndarray, y: float, x: float, radius: float, colour: np.ndarray) -> None:
    top, left = max(0, int(y - radius - 1)), max(0, int(x - radius - 1))
    patch = frame[top : int(y + radius + 2), left : int(x + radius + 2)]
    rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
    cover = (radius + 0.5 - np.hypot(top + rows + 0.5 - y, left + columns + 0.5 - x)).clip(0, 1)
    patch[...] = patch + (cover * colour[3])[..., None] * (255 * colour[:3] - patch)
