"""A grid's Q-values, greedy arrows and wrong cells."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parqour.draw.faces import rgba
from parqour.draw.grid import cell_colours
from parqour.exact.metrics import Grade
from parqour.formatting import counted
from parqour.mdps.grid import per_cell
from parqour.views.style import FAINT, INK, figure_at
from parqour.views.top_down import draw_top_down, label_cells, mark_cells, size_for
from parqour.worlds.grid import Grid

NUMBERS_UP_TO, ARROWS_UP_TO = 14, 60  # Cells across or down.


def scaled(q: np.ndarray) -> np.ndarray:
    """Return 100 Q / max Q. If no value is positive, the largest in size becomes -100."""
    finite = q[np.isfinite(q)]
    return 100 * q / (finite.max() if finite.max() > 0 else abs(finite).max() or 1)


def write_q_map(grid: Grid, q: np.ndarray, grade: Grade, path: Path, scale: bool = False) -> None:
    """`q` is [cells, actions], and `grade` is its grade."""
    wrong = np.array(grade.wrong, int)
    acting = per_cell(grid, lambda cell: cell.holds_agent, bool)
    q = np.where(acting[..., None], np.reshape(q, (*grid.shape, -1)), np.nan)
    q = scaled(q) if scale else q
    rows, columns = np.nonzero(acting)
    ways = np.array(list(grid.steps.values()))
    best = q[acting].argmax(axis=1)
    numbers = max(grid.shape) <= NUMBERS_UP_TO
    width, height, cell = size_for(grid.shape, 1.0)
    with figure_at(path, width + 0.9 * (not numbers), height) as figure:
        axes = figure.subplots()
        draw_top_down(axes, cell_colours(grid))
        label_cells(axes, grid, cell, lambda mark: not grid.cells[mark].holds_agent)
        if numbers:
            _draw_numbers(axes, q, ways, cell)
        else:
            _draw_values(figure, axes, grid, q)
        if max(grid.shape) <= ARROWS_UP_TO:
            down, right = (ways[best] / np.maximum(1, np.hypot(*ways[best].T))[:, None]).T
            size = 0.27 if numbers else 0.7
            style: dict[str, Any] = {
                "units": "xy",
                "angles": "xy",
                "scale_units": "xy",
                "pivot": "middle",
            }
            style |= {"headwidth": 3.6, "headlength": 3.4, "headaxislength": 3.1, "color": INK}
            axes.quiver(columns, rows, right, down, scale=1 / size, width=size / 6, **style)
        mark_cells(axes, np.transpose(np.divmod(wrong, grid.shape[1])), grid.shape)
        shown = ("Q-values" if numbers else "the best Q-value") + (
            ", the largest scaled to 100" if scale else ""
        )
        verdict = f"Red: the {counted(len(wrong), 'start')} from which it is not optimal."
        if not len(wrong):
            known = grade.optimal_rate is not None
            verdict = "It is optimal from every start." if known else "There is no exact optimum."
        figure.suptitle(f"{grid.heading}: {shown}", x=0.02, ha="left")
        axes.set_xlabel(verdict, color=INK)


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
