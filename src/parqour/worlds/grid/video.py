"""Videos of an agent on a grid."""

from collections.abc import Callable

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour._util.formatting import number
from parqour._util.rng import seeded
from parqour.mdp.mdp import Mdp
from parqour.mdp.routes import StatePolicy, follow
from parqour.render.captions import Line, captioned
from parqour.render.faces import rgba
from parqour.render.runner import COLOURS, GHOST
from parqour.render.video import FRAMES_PER_STEP, HOLD, Video
from parqour.worlds.grid.pictures import GridPainter
from parqour.worlds.grid.schema import Grid

MOST_FRAMES = 400  # A long walk is shown faster.
BANNER = 56  # Pixels above the map, for the scores.


def grid_video(
    grid: Grid, mdp: Mdp, policies: dict[str, StatePolicy], optimal: Ints, start: int
) -> Video:
    """Show each policy in a panel of its own, with the `optimal` one as a ghost."""
    best = _walk(grid, mdp, optimal, start, mdp.max_steps)
    patience = min(mdp.max_steps, 2 * len(best) + 20)
    walks = {name: _walk(grid, mdp, policy, start, patience) for name, policy in policies.items()}
    painter = GridPainter(grid)
    panels = [_panel(painter, name, walk, best) for name, walk in walks.items()]
    panels = panels or [_panel(painter, "Optimal", best, None)]
    steps = max(map(len, (best, *walks.values()))) - 1
    times = np.linspace(0, steps, min(MOST_FRAMES, steps * FRAMES_PER_STEP + 1))
    for time in np.pad(times, (FRAMES_PER_STEP, HOLD * FRAMES_PER_STEP), "edge"):
        yield np.hstack([panel(time) for panel in panels])


def _walk(grid: Grid, mdp: Mdp, policy: StatePolicy, start: int, steps: int) -> Floats:
    """Return the row, the column and the reward so far, before each step and at the end."""
    route = follow(mdp, policy, start, seeded(0), min(steps, 20_000))
    return np.transpose([*np.divmod(route.states, grid.shape[1]), np.cumsum([0, *route.rewards])])


def _place(walk: np.ndarray, time: float) -> np.ndarray:
    before, after = (walk[min(int(time) + ahead, len(walk) - 1), :2] for ahead in (0, 1))
    teleports = abs(after - before).max() > 3
    return before + (after - before) * (round(time % 1) if teleports else time % 1)


def _panel(
    painter: GridPainter, name: str, walk: np.ndarray, ghost: np.ndarray | None
) -> Callable[[float], np.ndarray]:
    cast = [(name, walk, COLOURS[0], 1.0)]
    if ghost is not None:
        cast.append(("Optimal", ghost, GHOST, 0.55))
    spare = max(0, 220 - painter.background.shape[1]) + 6

    def draw(time: float) -> np.ndarray:
        places = [_place(steps, time).tolist() for _, steps, _, _ in cast[::-1]]
        frame = painter.frame(places, [rgba(colour, alpha) for _, _, colour, alpha in cast[::-1]])
        lines: list[Line] = [
            (colour, f"{who}: total {number(steps[min(int(time), len(steps) - 1), 2])}")
            for who, steps, colour, _ in cast
        ]
        return captioned(
            np.pad(frame, ((BANNER, 6), (6, spare), (0, 0)), constant_values=255), lines
        )

    return draw
