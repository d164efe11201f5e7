"""A grid's Q-values, greedy arrows and wrong cells."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parqour.draw.faces import rgba
from parqour.draw.grid import cell_colours
from parqour.entrants.tables import Table
from parqour.errors import InputError
from parqour.evaluation.mistakes import wrong_choices
from parqour.exact.solver import Solution
from parqour.formatting import counted
from parqour.kinds.base import WorldKind
from parqour.mdps.grid import per_cell
from parqour.views.style import FAINT, INK, Picture, figure_at
from parqour.views.top_down import draw_top_down, label_cells, mark_cells, size_for
from parqour.worlds.grid import Grid
from parqour.worlds.reading import World

RIGHT = "#12924f"
NUMBERS_UP_TO, ARROWS_UP_TO = 14, 60  # Cells across or down.


def scaled(q: np.ndarray) -> np.ndarray:
    """Return 100 Q / max Q. If no value is positive, the largest in size becomes -100."""
    finite = q[np.isfinite(q)]
    return 100 * q / (finite.max() if finite.max() > 0 else abs(finite).max() or 1)


def write_q_map(
    kind: WorldKind[World], table: Table, path: Path | None, scale: bool = False, title: str = ""
) -> Picture:
    """Draw a table's values and arrows. Ring each arrow that is wrong, and add the right one."""
    if (drawn := kind.as_grid()) is None:
        raise InputError(f"{kind.world.name}: only a grid or a lake has a picture of its Q-values.")
    (grid, order), solution = drawn, Solution(kind.mdp())
    acting = (solution.mdp.choices > 0).reshape(grid.shape)
    chosen, right = solution.mdp.greedy(table.q), solution.best_stationary
    wrong = wrong_choices(solution, chosen)
    q = np.where(acting[..., None], table.q[:, order].reshape(*grid.shape, -1), np.nan)
    q = scaled(q) if scale else q
    ways = np.array(list(grid.steps.values()))
    numbers = table.has_values and max(grid.shape) <= NUMBERS_UP_TO
    shades = table.has_values and not numbers
    width, height, cell = size_for(grid.shape, 1.0 if table.has_values else 0.6)
    with figure_at(path, width + 0.9 * shades, height) as figure:
        axes = figure.subplots()
        draw_top_down(axes, cell_colours(grid))
        label_cells(axes, grid, cell, lambda mark: not grid.cells[mark].holds_agent)
        if numbers:
            _draw_numbers(axes, q, ways, cell)
        elif shades:
            _draw_values(figure, axes, grid, q)
        if max(grid.shape) <= ARROWS_UP_TO:
            headings, size = ways[np.argsort(order)], 0.27 if numbers else 0.6
            beside = np.where(wrong, 0.5 * size, 0)  # Two arrows share the cell.
            for cells, actions, colour, side in (
                (acting.ravel(), chosen, INK, -1),
                (wrong, right, RIGHT, 1),
            ):
                places = np.transpose(np.divmod(np.flatnonzero(cells), grid.shape[1])).astype(float)
                places[:, 1] += side * beside[cells] * (1 if numbers else 0.65)
                _draw_arrows(
                    axes,
                    places,
                    headings[actions[cells]],
                    size,
                    colour,
                    wrong[cells] & (not numbers),
                )
        mark_cells(axes, np.argwhere(wrong.reshape(grid.shape)), grid.shape)
        shown = "Q-values" if numbers else "the best Q-value" if shades else "the policy"
        shown += ", the largest scaled to 100" if scale else ""
        verdict = f"Red: the {counted(wrong.sum(), 'cell')} whose own arrow is wrong."
        verdict += " Green: a right one." * (max(grid.shape) <= ARROWS_UP_TO)
        if not wrong.any():
            verdict = "Every arrow is a best one." if solution.best else "There is no exact Q*."
        figure.suptitle(f"{grid.heading}: {title or shown}", x=0.02, ha="left")
        axes.set_xlabel(verdict, color=INK)
    return figure


def _draw_arrows(
    axes: Axes, places: np.ndarray, ways: np.ndarray, size: float, colour: str, small: np.ndarray
) -> None:
    down, right = ways.T / np.maximum(1, np.hypot(*ways.T)) * np.where(small, 0.65, 1)
    style: dict[str, Any] = {"units": "xy", "angles": "xy", "scale_units": "xy", "pivot": "middle"}
    style |= {"headwidth": 3.6, "headlength": 3.4, "headaxislength": 3.1, "color": colour}
    axes.quiver(*places.T[::-1], right, down, scale=1 / size, width=size / 6, **style)


def _draw_numbers(axes: Axes, q: np.ndarray, ways: np.ndarray, inches: float) -> None:
    largest = np.nanmax(abs(q[np.isfinite(q)]), initial=0)
    form = (
        ".3g"
        if not 0.01 < largest < 1e4
        else ".2f"
        if largest < 10
        else ".1f"
        if largest < 150
        else ".0f"
    )
    size = inches * (8.2 if len(ways) == 4 else 6.6)
    for (row, column, action), value in np.ndenumerate(q):
        if not np.isnan(value) and ways[action].any():
            chosen = action == np.argmax(q[row, column])
            y, x = (row, column) + ways[action] * (0.33, 0.31)
            style = {"size": size, "color": INK if chosen else FAINT}
            axes.text(
                x, y, format(value, form), ha="center", va="center", fontdict=style, in_layout=False
            )


def _draw_values(figure: Figure, axes: Axes, grid: Grid, q: np.ndarray) -> None:
    shades = axes.imshow(q.max(axis=2), cmap="YlGnBu", alpha=0.7, interpolation="nearest")
    figure.colorbar(shades, shrink=0.6)
    # On a big map a single cell is too small to find.
    for ends, colour in (("goal", "#2fb872"), ("fail", "#e5484d")):
        cells = np.nonzero(per_cell(grid, lambda cell, ends=ends: cell.ends == ends, bool))  # type: ignore[misc]
        if len(cells[0]) <= 10 and max(grid.shape) > 30:
            axes.scatter(cells[1], cells[0], 120, [rgba(colour)], edgecolors="white", clip_on=False)
