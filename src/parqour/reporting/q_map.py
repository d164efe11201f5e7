"""A grid's Q-values, greedy arrows and wrong cells."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline
from matplotlib.textpath import TextPath
from matplotlib.transforms import IdentityTransform
from numpy.typing import ArrayLike

from parqour._util.formatting import counted
from parqour.errors import InputError
from parqour.grading.adapters.tables import Table
from parqour.grading.mistakes import wrong_choices
from parqour.render.faces import rgba
from parqour.reporting.style import FAINT, INK, Picture, figure_at
from parqour.reporting.top_down import draw_top_down, label_cells, mark_cells, size_for
from parqour.solver.solution import Solution
from parqour.solver.sweeps import Swept, bellman_backup, best_actions
from parqour.worlds.grid.mdp import per_cell
from parqour.worlds.grid.pictures import cell_colours
from parqour.worlds.grid.schema import Grid
from parqour.worlds.kind import WorldKind

RIGHT = "#12924f"
NUMBERS_UP_TO, ARROWS_UP_TO = 14, 60  # Cells across or down.


def scaled(q: np.ndarray) -> np.ndarray:
    """Return 100 Q / max Q. If no value is positive, the largest in size becomes -100."""
    finite = q[np.isfinite(q)]
    return 100 * q / (finite.max() if finite.max() > 0 else abs(finite).max() or 1)


def write_q_map(
    kind: WorldKind, table: Table, path: Path | None, scale: bool = False, title: str = ""
) -> Picture:
    """Draw a table's values and arrows. Ring each arrow that is wrong, and add the right one."""
    (grid, order), solution = _grid_of(kind), Solution(kind.mdp())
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
            _draw_values(figure, axes, grid, q.max(axis=2), 0.7)
        if max(grid.shape) <= ARROWS_UP_TO:
            headings, size = ways[np.argsort(order)], 0.27 if numbers else 0.6
            # Two arrows share a cell. Among numbers, the right one takes a corner.
            shifts = ((0, 0), (0.3, 0.3)) if numbers else ((0, -0.2), (0, 0.2))
            for cells, actions, colour, shift in zip(
                (acting.ravel(), wrong), (chosen, right), (INK, RIGHT), shifts, strict=True
            ):
                places = np.transpose(np.divmod(np.flatnonzero(cells), grid.shape[1]))
                places = places + wrong[cells, None] * np.array(shift)
                small = wrong[cells] & (not numbers)
                _draw_arrows(axes, places, headings[actions[cells]], size, colour, small)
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


def write_v_map(kind: WorldKind, given: ArrayLike | Solution | Swept, path: Path | None) -> Picture:
    """Draw state values, with arrows for the actions that look best one step ahead of them."""
    (grid, order), mdp, title = _grid_of(kind), kind.mdp(), "state values"
    values: Any = given
    if isinstance(given, Solution | Swept):
        values, mdp = given.v, replace(mdp, gamma=given.gamma)
        title = f"V after {counted(given.sweeps, 'sweep')}" if isinstance(given, Swept) else "V*"
    values = np.asarray(values)
    if values.dtype.kind not in "iuf" or values.shape not in ((mdp.states,), grid.shape):
        raise InputError(
            f"v: give a number for each cell, in the shape ({mdp.states},) or {grid.shape}. "
            f"This is {values.dtype} in the shape {values.shape}."
        )
    v = np.where(mdp.choices > 0, values.ravel(), np.nan)
    numbers = max(grid.shape) <= NUMBERS_UP_TO
    width, height, cell = size_for(grid.shape, 1.0)
    with figure_at(path, width + 0.9, height) as figure:
        axes = figure.subplots()
        draw_top_down(axes, cell_colours(grid))
        label_cells(axes, grid, cell, lambda mark: not grid.cells[mark].holds_agent)
        _draw_values(figure, axes, grid, v.reshape(grid.shape), 0.45 if numbers else 0.7)
        for state in np.flatnonzero(mdp.choices * numbers):
            text, font = f"{v[state]:{_form_for(v)}}", {"size": 13 * cell, "va": "center"}
            axes.text(*np.divmod(state, grid.shape[1])[::-1], text, font, ha="center")
        if max(grid.shape) <= ARROWS_UP_TO:
            best = best_actions(bellman_backup(mdp, v))[:, order]
            states, actions = np.nonzero(best & ~best.all(axis=1, keepdims=True))
            ways = np.array(list(grid.steps.values()))[actions]
            places = grid.places[states] + ways * (0.36 if numbers else 0.2)
            size = 0.2 if numbers else 0.45
            _draw_arrows(axes, places, ways, size, INK, np.zeros(len(ways), bool))
            axes.set_xlabel("Arrows: the best actions by these values, unless all tie.", color=INK)
        figure.suptitle(f"{grid.heading}: {title}", x=0.02, ha="left")
    return figure


def _grid_of(kind: WorldKind) -> tuple[Grid, list[int]]:
    if (drawn := kind.pictures.as_grid()) is None:
        raise InputError(f"{kind.world.name}: only a grid has a picture of its values.")
    return drawn


def _form_for(values: np.ndarray) -> str:
    """Return a format in which all the values fit a cell."""
    largest = abs(values[np.isfinite(values)]).max(initial=0)
    if not 0.01 < largest < 1e4:
        return ".3g"
    return ".2f" if largest < 10 else ".1f" if largest < 150 else ".0f"


def _draw_arrows(
    axes: Axes, places: np.ndarray, ways: np.ndarray, size: float, colour: str, small: np.ndarray
) -> None:
    down, right = ways.T / np.maximum(1, np.hypot(*ways.T)) * np.where(small, 0.65, 1)
    style: dict[str, Any] = {"units": "xy", "angles": "xy", "scale_units": "xy", "pivot": "middle"}
    style |= {"headwidth": 3.6, "headlength": 3.4, "headaxislength": 3.1, "color": colour}
    axes.quiver(*places.T[::-1], right, down, scale=1 / size, width=size / 6, **style)


def _draw_numbers(axes: Axes, q: np.ndarray, ways: np.ndarray, inches: float) -> None:
    form = _form_for(q)
    size = inches * (8.2 if len(ways) == 4 else 6.6)
    rows, columns, actions = np.nonzero(~np.isnan(q) & ways.any(axis=1))
    places = np.transpose([columns, rows]) + ways[actions, ::-1] * (0.31, 0.33)
    chosen = actions == q.argmax(axis=2)[rows, columns]
    # One collection of outlines is drawn far sooner than hundreds of texts are.
    outlines = [_outline(format(value, form)) for value in q[rows, columns, actions]]
    numbers = PathCollection(outlines, [size**2], offsets=places, offset_transform=axes.transData)
    numbers.set(facecolor=np.where(chosen, INK, FAINT), linewidth=0, zorder=3, in_layout=False)
    numbers.set(transform=IdentityTransform(), snap=False)
    axes.add_collection(numbers, autolim=False)


@lru_cache(2048)
def _outline(text: str) -> Outline:
    """Return a number's outline, one point high and centred on the origin."""
    path = TextPath((0, 0), text, size=1)
    middle = (path.vertices[:, 0].min() + path.vertices[:, 0].max()) / 2, 0.36
    return Outline(path.vertices - middle, path.codes)


def _draw_values(figure: Figure, axes: Axes, grid: Grid, v: np.ndarray, alpha: float) -> None:
    shades = axes.imshow(v, cmap="YlGnBu", alpha=alpha, interpolation="nearest")
    figure.colorbar(shades, shrink=0.6)
    # On a big map a single cell is too small to find.
    for ends, colour in (("goal", "#2fb872"), ("fail", "#e5484d")):
        cells = np.nonzero(per_cell(grid, lambda cell, ends=ends: cell.ends == ends, bool))  # type: ignore[misc]
        if len(cells[0]) <= 10 and max(grid.shape) > 30:
            axes.scatter(cells[1], cells[0], 120, [rgba(colour)], edgecolors="white", clip_on=False)
