"""The agent's route beside the best one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from parqour.grading.mistakes import Comparison
from parqour.reporting.style import AGENT, INK, Picture, figure_at
from parqour.reporting.top_down import MOVERS, draw_details, draw_top_down
from parqour.worlds.pictures import Details, Move
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

BEST_LINE: dict[str, Any] = {"color": INK, "lw": 1.5, "ls": (0, (2.5, 1.2))}
AGENT_LINE: dict[str, Any] = {"color": AGENT, "lw": 2.2, "solid_joinstyle": "round"}
WIDTH, TALLEST = 11, 6.5  # Inches, of the figure and of a panel.


def write_routes(
    world: World, title: str, comparisons: Sequence[Comparison], path: Path | None
) -> Picture:
    kind = kind_of(world)
    plans = [kind.pictures.top_down(comparison.layout) for comparison in comparisons]
    details = [kind.pictures.top_down_details(comparison.layout) for comparison in comparisons]
    down, across, cell = _arrangement(len(plans), *plans[0].shape[:2])
    rows, columns = cell * np.array(plans[0].shape[:2])
    width, height = max(6, across * (columns + 0.15)), down * (max(1.2, rows) + 0.35) + 1.05
    with figure_at(path, float(width), float(height)) as figure:
        figure.suptitle(f"{world.heading}: {title}", x=0.01, ha="left")
        for index, one in enumerate(comparisons):
            axes, route = figure.add_subplot(down, across, index + 1), np.asarray(one.route)
            draw_top_down(axes, 0.3 + 0.7 * plans[index], ticks=False)
            draw_details(axes, details[index], cell)
            _draw_route(axes, np.asarray(one.best_route), 0.16, BEST_LINE)
            _draw_route(axes, route, -0.16, AGENT_LINE)
            if one.slip is not None:
                axes.plot(*route[one.slip, 1::-1], "X", color=AGENT, mec="white", ms=11)
            axes.set_title(_caption(one), size=10)
        key = _key(comparisons, [one for one in details if one])
        figure.legend(key.values(), key, loc="outside lower center", ncols=4 if width < 9 else 7)
    return figure


def _arrangement(panels: int, rows: int, columns: int) -> tuple[int, int, float]:
    """Return the panels down and across, and a cell's side in inches. Wide maps are stacked."""
    across = panels
    while across > 1 and WIDTH / across / columns < min(0.1, TALLEST / rows):
        across = -(-across // 2)
    shared = max(across, 2 if columns < 50 else 1)
    return -(-panels // across), across, min((WIDTH / shared - 0.15) / columns, TALLEST / rows)


def _draw_route(axes: Axes, route: np.ndarray, shift: float, style: dict[str, Any]) -> None:
    """A jump is an arc with a dot at its end, and the way back after a fall is dotted."""
    places = route[:, 1::-1] + shift
    moves = route[1:, 2] if route.shape[1] > 2 else np.zeros(len(route) - 1)
    share, line = np.linspace(0, 1, 9)[1:, None], [places[:1]]
    for start, end, move in zip(places, places[1:], moves, strict=False):
        way = end - start
        if move == Move.RETURNED:
            axes.plot(*np.transpose([start, end]), color=style["color"], lw=0.9, ls=":")
            line.append(np.full((1, 2), np.nan))
        elif move == Move.JUMPED and way.any():
            aside = np.sign(shift) * 0.45 * abs(way[::-1]) / np.hypot(*way)
            line.append(start + share * way + 4 * share * (1 - share) * aside)
        line.append(end[None])
    axes.plot(*np.concatenate(line).T, scalex=False, scaley=False, **style)
    landings = places[1:][moves == Move.JUMPED]
    axes.plot(*landings.T, "o", color=style["color"], mfc="white", ms=3.5, mew=1.1)


def _caption(one: Comparison) -> str:
    regret = "" if np.isnan(one.regret) else f"regret {one.regret:.3g}" if one.regret else "optimal"
    name = "" if one.layout is None else f"Layout {one.layout}"
    return ": ".join(filter(None, (name, regret if one.finished else "no finish")))


def _key(comparisons: Sequence[Comparison], details: Sequence[Details]) -> dict[str, Line2D]:
    routes = [np.asarray(route) for one in comparisons for route in (one.route, one.best_route)]
    moves = np.concatenate([route[:, 2:].ravel() for route in routes])
    slips = any(one.slip is not None for one in comparisons)
    entries = {
        "the agent": (True, AGENT_LINE),
        "a best route": (True, BEST_LINE),
        "its costliest step": (slips, {"color": AGENT, "marker": "X", "ls": "", "ms": 8}),
        "a jump": (Move.JUMPED in moves, {"color": INK, "marker": "o", "mfc": "white", "ms": 4}),
        "a fall": (Move.RETURNED in moves, {"color": AGENT, "lw": 0.9, "ls": ":"}),
        "a mover's path": (any(one.paths for one in details), {"color": MOVERS, "lw": 0.7}),
        "a lift": (any(len(one.lifts) for one in details), {"color": INK, "marker": "d", "ls": ""}),
    }
    return {name: Line2D([], [], **style) for name, (shown, style) in entries.items() if shown}
