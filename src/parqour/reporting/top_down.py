"""Any world from straight above, with cells marked or routes drawn on it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from parqour.reporting.style import INK, WRONG, Picture, figure_at
from parqour.solver.check import Checked
from parqour.worlds.course.blocks import COMPASS
from parqour.worlds.grid.schema import Grid
from parqour.worlds.pictures import Details
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

MOVERS = "#7a5230"
MOST_MARKED = 2_000  # Hidden cells that get a question mark.
LABELLED_CELLS = 30  # The most across or down in which text can still be read.


def draw_top_down(axes: Axes, colours: np.ndarray, ticks: bool = True) -> None:
    rows, columns = colours.shape[:2]
    axes.imshow(colours, interpolation="nearest" if max(rows, columns) < 600 else "auto")
    if max(rows, columns) <= 60:
        axes.hlines(np.arange(rows + 1) - 0.5, -0.5, columns - 0.5, INK, alpha=0.12, lw=0.6)
        axes.vlines(np.arange(columns + 1) - 0.5, -0.5, rows - 0.5, INK, alpha=0.12, lw=0.6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axis.set_visible(ticks)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw_details(axes: Axes, details: Details | None, inches: float) -> None:
    """Add a course's cliffs and their heights, its parts and its movers' paths to its cells."""
    if details is None or inches < 0.035:
        return
    from scipy.ndimage import label, minimum_filter

    heights, points = details.heights, 72 * inches
    for axis in (0, 1):
        rows, columns = np.nonzero(np.diff(heights, axis=axis))
        ends = np.array([(0.5, -0.5), (0.5, 0.5)])[:, :: 1 if axis else -1]
        edges = np.stack([columns, rows], axis=1)[:, None] + ends
        axes.add_collection(LineCollection(list(edges), color=INK, lw=0.8, alpha=0.6))
    for level in np.unique(heights[heights > 0]):
        # Only ground that is two cells across has room for a figure.
        plateaus, _ = label(minimum_filter(heights == level, 2, mode="constant"))
        for place in np.unique(plateaus, return_index=True)[1][1:]:
            row, column = np.divmod(place, heights.shape[1])
            font = {"size": min(10, 1.1 * points), "weight": "bold", "va": "center"}
            axes.text(column - 0.5, row - 0.5, f"+{level}", font, ha="center")

    def symbols(cells: np.ndarray, marker: str, colour: str, size: float) -> None:
        style: dict[str, Any] = {"color": colour, "ms": size * points, "mew": 0, "ls": ""}
        axes.plot(*cells.T[::-1], marker=marker, scalex=False, scaley=False, **style)

    for marker, way in zip("^v<>", COMPASS.values(), strict=True):
        symbols(np.argwhere((details.belts == way).all(axis=2)), marker, "#ffe14d", 0.55)
    symbols(np.argwhere(details.pads), "o", "white", 0.55)
    for row, column in np.argwhere(details.unknown)[:MOST_MARKED]:
        font = {"size": min(12, 0.9 * points), "weight": "bold", "va": "center"}
        axes.text(column, row, "?", font, ha="center")
    symbols(np.argwhere(details.coins), "o", "#a86b00", 0.45)
    symbols(details.lifts, "d", INK, 0.6)
    paths = [path[:, ::-1] for path in details.paths]
    axes.add_collection(LineCollection(paths, color=MOVERS, lw=0.7), autolim=False)


def mark_cells(axes: Axes, cells: ArrayLike, shape: Sequence[int]) -> None:
    """Ring each (row, column) in red, or tint it where cells are too small for that."""
    rows, columns = np.reshape(cells, (-1, 2)).astype(int).T
    if max(shape[:2]) > 60:
        tint = np.zeros((*shape[:2], 4))
        tint[rows, columns] = (0.84, 0.15, 0.24, 0.75)
        axes.imshow(tint, interpolation="nearest")
        return
    square = 0.44 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1), (np.nan, np.nan)])
    outline = (np.stack([columns, rows], axis=1)[:, None] + square).reshape(-1, 2)
    axes.plot(
        *outline.T, color=WRONG, lw=1.8 if max(shape[:2]) < 25 else 1, scalex=False, scaley=False
    )


def size_for(shape: Sequence[int], cell: float = 0.8) -> tuple[float, float, float]:
    """Return a figure's width and height, and a cell's side, in inches."""
    cell = min(cell, 11 / shape[1], 11 / shape[0])
    return max(6.0, cell * shape[1] + 0.6), max(2.4, cell * shape[0] + 1.1), cell


def write_top_down(
    world: World,
    path: Path | None,
    layout: int | None = None,
    marked: ArrayLike = (),
    title: str = "",
) -> Picture:
    pictures = kind_of(world).pictures
    colours = pictures.top_down(layout)
    grid, _ = pictures.as_grid() or (None, None)  # Only its cells have numbers and characters.
    width, height, cell = size_for(colours.shape, 0.6 if grid else 0.25)
    with figure_at(path, width, height) as figure:
        axes = figure.subplots()
        draw_top_down(axes, colours, ticks=grid is not None)
        draw_details(axes, pictures.top_down_details(layout), cell)
        figure.suptitle(title or world.heading, x=0.02, ha="left")
        if grid:
            label_cells(axes, grid, cell, lambda mark: mark not in ".F#")
        mark_cells(axes, marked, colours.shape)
    return figure


def write_findings(
    world: World, checked: Checked, path: Path | None, layout: int | None = None
) -> Picture:
    """Mark the cells that `check` found at fault, on the first layout that has any."""
    layout = checked.findings[0].layout if checked.findings else layout
    shown = [finding for finding in checked.findings if finding.layout == layout]
    title = f"{world.heading}: {', '.join(finding.kind for finding in shown) or 'no findings'}"
    return write_top_down(world, path, layout, [cell for one in shown for cell in one.cells], title)


def label_cells(axes: Axes, grid: Grid, inches: float, wanted: Callable[[str], bool]) -> None:
    """Write the character and the reward in each cell whose character is `wanted`."""
    if max(grid.shape) > LABELLED_CELLS:
        return
    for (row, column), mark in np.ndenumerate(grid.characters):
        cell = grid.cells[mark]
        if wanted(mark) and not cell.wall:
            reward = cell.leaving_reward if cell.leaves_to else cell.reward
            text = mark if reward is None else f"{mark}\n{reward:+g}"
            style = {"color": "white" if cell.ends else INK, "weight": "bold", "size": 15 * inches}
            axes.text(column, row, text, ha="center", va="center", fontdict=style)
