"""How a world is drawn."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from parqour._util.arrays import Bools, Floats, Ints
from parqour.envs.policy import (
    Policy,
)
from parqour.errors import NoMapError
from parqour.mdp.mdp import Mdp
from parqour.mdp.routes import Route
from parqour.render.video import Video
from parqour.worlds.part import Part

if TYPE_CHECKING:
    from parqour.worlds.grid.schema import Grid
    from parqour.worlds.kind import StateLabels


Solver = Callable[[Mdp], Ints]  # It is passed in, as no world may import the solver.


class Move(IntEnum):
    """How a route came to a cell."""

    WALKED = 0
    JUMPED = 1
    RETURNED = 2  # After a fall.


class Details(NamedTuple):
    heights: Ints  # [rows, columns]: of the highest ground above the floor; 0 on poles and in gaps
    belts: Ints  # [rows, columns, 2]: east and south
    pads: Bools  # [rows, columns]
    paths: list[Ints]  # For each mover that travels, [stops, 2] of rows and columns
    lifts: Ints  # [lifts, 2]: rows and columns
    unknown: Bools  # [rows, columns]
    coins: Bools  # [rows, columns]


class Shot(NamedTuple):
    """What a video shows, and from where."""

    layout: int | None
    start: tuple[int, int] | None
    camera: str
    size: tuple[int, int]


class Pictures(Part):
    """By default a world has no map, and asking for a picture raises NoMapError."""

    def as_grid(self) -> tuple[Grid, list[int]] | None:
        """Return a grid that looks like this world, and the number here of each of its actions."""
        return None

    def top_down(self, layout: int | None = None) -> Floats:
        """Return the colour of each cell from straight above, [rows, columns, 3]."""
        raise NoMapError(
            f"{self.world.name}: this world has no map to draw. Leave the picture out."
        )

    def top_down_details(self, layout: int | None = None) -> Details | None:
        """Return what the colours of `top_down` cannot show, if there is any such thing."""
        return None

    def route_cells(self, labels: StateLabels, layout: int | None, route: Route) -> Ints | None:
        """Return [steps + 1, 2 or 3]: a route's rows and columns from above, and its Moves."""
        return None if labels.cells is None else labels.cells[route.states]

    def frames(self, policies: Mapping[str, Policy | Floats], optimal: Solver, shot: Shot) -> Video:
        """Show each policy or Q-table in a panel, beside a ghost with the `optimal` actions."""
        raise NoMapError(f"{self.world.name}: this world has no map, so there is no video of it.")

    def idle_frames(self, shot: Shot) -> Video | None:
        """Show the world by itself in 3-D, if there is more to it than its top-down picture."""
        return None
