"""Section types made of belts, ice, bounce pads and lifts."""

from typing import Annotated

import numpy as np
from pydantic import Field

from parqour._util.rng import Rng
from parqour.errors import InputError
from parqour.worlds.course.blocks import COMPASS, DEFAULT_COLUMNS
from parqour.worlds.course.layouts.canvas import Canvas
from parqour.worlds.course.layouts.registry import Below, Length, Size, section_type
from parqour.worlds.course.layouts.tracks import read_path
from parqour.worlds.schema import Share

Long = Annotated[Length, Field(ge=5)]


@section_type
def belts(
    plan: Canvas,
    rng: Rng,
    length: Length = 10,
    density: Share = 0.8,
    patch: Size = 2,
    holes: Share = 0.1,
    over: Below = "gap",
) -> None:
    """Square patches of belt that run every way, with holes to be carried into."""
    plan.floor(length)
    plan.longest_route *= 2
    rows, columns = np.arange(length - 2)[:, None] // patch, np.arange(plan.width) // patch
    patches = (int(rows.max()) + 1, int(columns.max()) + 1)
    laid, ways = rng.chance(density, *patches), rng.below(len(COMPASS), *patches)
    for number, way in enumerate(COMPASS):
        plan.paint((f"belt-{way}",), slice(1, -1), (laid & (ways == number))[:, rows, columns])
    plan.paint(plan.BELOW[over], slice(1, -1), rng.chance(holes, length - 2, plan.width))


@section_type
def ice_rink(
    plan: Canvas,
    rng: Rng,
    length: Long = 10,
    poles: Share = 0.14,
    holes: Share = 0.05,
    doors: Size = 2,
    over: Below = "water",
) -> None:
    """Ice with poles to stop against and holes to slide into, and then a wall with doors."""
    plan.floor(length)
    plan.longest_route += length + plan.width
    rink = slice(1, -2)
    plan.paint(DEFAULT_COLUMNS["i"], rink)
    plan.paint(plan.BELOW[over], rink, rng.chance(holes, length - 3, plan.width))
    plan.paint("#", rink, rng.chance(poles, length - 3, plan.width))
    plan.paint("#", slice(-2, -1), ~plan.span(rng.below(plan.width, 1, doors), 1).any(axis=2))


@section_type
def bounce_pads(
    plan: Canvas,
    rng: Rng,
    length: Long = 10,
    pads: Size = 3,
    traps: Share = 0.2,
    over: Below = "gap",
) -> None:
    """Trenches as wide as a pad throws, with pads before them and `traps` where they land."""
    plan.floor(length)
    throw = max(2, plan.stock.course.all_blocks["bounce-pad"].bounce)
    plan.need_rows(throw + 2, "length")
    for row in range(1, length - throw, throw + 1):
        plan.longest_route += plan.width
        laid = plan.span(rng.below(plan.width, 1, pads), 1).any(axis=2)
        plan.paint(DEFAULT_COLUMNS["p"], slice(row, row + 1), laid)
        plan.paint(plan.BELOW[over], slice(row + 1, row + throw))
        if row + throw < length - 1:
            trapped = rng.chance(traps, 1, plan.width)
            plan.paint(plan.BELOW[over], slice(row + throw, row + throw + 1), trapped)


@section_type
def lifts(
    plan: Canvas,
    rng: Rng,
    length: Long = 7,
    height: Annotated[int, Field(ge=1, le=20)] = 3,
    lifts: Size = 2,
    lift_width: Size = 2,
    pause: Annotated[int, Field(ge=0, le=20)] = 1,
    over: Below = "gap",
) -> None:
    """A cliff `height` blocks high, with lifts at its foot that `pause` at each end."""
    plan.floor(length)
    share = plan.width // lifts
    if lift_width > share:
        raise InputError(
            f"{lifts} lifts of width {lift_width} do not fit in a course {plan.width} wide. "
            "Lower one of them."
        )
    plan.longest_route += plan.width
    plan.paint(plan.BELOW[over], slice(2, 3))
    plan.paint(("floor", *["step"] * height), slice(3, -1))
    track = read_path(f"wait*{pause} up*{height} wait*{pause} down*{height}")
    homes = np.arange(lifts) * plan.width // lifts + rng.below(share - lift_width + 1, lifts)
    x = (homes[..., None] + np.arange(lift_width)).reshape(len(homes), -1)
    lead = rng.below(len(track), lifts).repeat(lift_width, axis=1)
    plan.add_pieces("lift", [track], x=x, z=2, y=0, lead=lead)
