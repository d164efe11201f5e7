"""Section types with movers."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from parqour._util.rng import Rng
from parqour.errors import InputError
from parqour.worlds.course.layouts.canvas import Canvas
from parqour.worlds.course.layouts.registry import Below, Length, Size, section_type
from parqour.worlds.course.layouts.tracks import blink, ring, shuttle

Small = Annotated[int, Field(ge=1, le=20)]


@section_type
def sliding_bridges(
    plan: Canvas,
    rng: Rng,
    length: Annotated[Length, Field(ge=5)] = 10,
    bridges: Size = 2,
    bridge_width: Size = 3,
    bridge_length: Size = 2,
    travel: Small = 6,
    pace: Small = 1,
    over: Below = "water",
) -> None:
    """A river crossed by lanes of bridges that slide to and fro, and carry the runner."""
    plan.floor(length)
    plan.paint(plan.BELOW[over], slice(2, -2))
    for first in range(2, length - 2, bridge_length):
        rows = range(first, min(first + bridge_length, length - 2))
        _slide(plan, rng, "bridge", rows, bridges, bridge_width, travel, pace, y=0)


@section_type
def sliding_walls(
    plan: Canvas,
    rng: Rng,
    length: Length = 10,
    walls: Size = 2,
    wall_width: Size = 4,
    travel: Small = 6,
    pace: Small = 1,
    spacing: Annotated[Size, Field(ge=2)] = 3,
) -> None:
    """Rows of walls that slide to and fro, and push the runner."""
    plan.floor(length)
    for row in range(1, length - 1, spacing):
        _slide(plan, rng, "wall", range(row, row + 1), walls, wall_width, travel, pace, 1, 2)


def _slide(
    plan: Canvas,
    rng: Rng,
    block: str,
    rows: range,
    count: int,
    width: int,
    travel: int,
    pace: int,
    y: int,
    height: int = 1,
) -> None:
    """Add `count` sliders to a lane, each in its own share of the course's width."""
    share = plan.width // count
    if width + travel > share:
        raise InputError(
            f"{count} x ({width} wide + {travel} of travel) do not fit in a course "
            f"{plan.width} wide. Lower one of them."
        )
    homes = np.arange(count) * plan.width // count + rng.below(share - width - travel + 1, count)
    track = shuttle(travel, pace)
    plan.longest_route += share  # To reach a slider, or the end of one.
    leads = rng.below(len(track), count)
    for row in rows:
        x, lead = (
            (homes[..., None] + np.arange(width)).reshape(len(homes), -1),
            leads.repeat(width, 1),
        )
        plan.add_pieces(block, [track], x=x, z=row, y=y, height=height, lead=lead)


@section_type
def spinners(
    plan: Canvas,
    rng: Rng,
    length: Annotated[Length, Field(ge=5)] = 10,
    radius: Small = 3,
    arms: Annotated[int, Field(ge=1, le=4)] = 2,
    height: Small = 2,
    pace: Small = 1,
) -> None:
    """Bars that turn about poles, either way round, and push the runner."""
    size = 2 * radius + 1
    across, along = plan.width // size, (length - 2) // size
    if not across or not along:
        raise InputError(
            f"a spinner of radius {radius} needs a section {size} wide and {size + 2} long. "
            "Lower the radius."
        )
    plan.floor(length)
    columns = (plan.width - across * size) // 2 + radius + size * np.arange(across)
    rows = (length - along * size) // 2 + radius + size * np.arange(along)
    x, z = np.tile(columns, along), rows.repeat(across)
    hubs = np.zeros((length, plan.width), bool)
    hubs[z, x] = True
    plan.paint("#", slice(None), hubs)
    lead, turn = rng.below(spin_period(radius, pace), len(x)), rng.below(2, len(x))
    add_spinners(
        plan, "bar", radius, arms, pace, x=x, z=z, y=1, height=height, lead=lead, choice=turn
    )


def spin_period(radius: int, pace: int) -> int:
    return 8 * radius * pace


def add_spinners(
    plan: Canvas, block: str, radius: int, arms: int, pace: int, lead: Any, **place: Any
) -> None:
    """Add bars whose tips take `pace` steps over a cell. `choice` is 1 for clockwise."""
    period = spin_period(radius, pace)
    for reach in range(1, radius + 1):
        tracks = [ring(reach, period, clockwise) for clockwise in (False, True)]
        plan.stock.reaches |= dict.fromkeys(map(plan.stock.track, tracks), reach)
        for arm in range(arms):
            plan.add_pieces(block, tracks, lead=lead + arm * period // arms, **place)


@section_type
def vanishing_tiles(
    plan: Canvas,
    rng: Rng,
    length: Length = 6,
    period: Annotated[int, Field(ge=2, le=120)] = 6,
    away: Size = 2,
    tile_width: Size = 3,
    over: Below = "gap",
) -> None:
    """Tiles between the first and last rows, each gone for `away` steps in every `period`."""
    if away >= period:
        raise InputError(f"away: tiles would never return. Keep it under the period, {period}.")
    plan.floor(length)
    plan.paint(plan.BELOW[over], slice(1, -1))
    x = np.arange(plan.width)
    for row in range(1, length - 1):
        lead = rng.below(period, -(-plan.width // tile_width))[:, x // tile_width]
        plan.add_pieces("tile", [blink(period, away)], x=x, z=row, y=0, lead=lead)
