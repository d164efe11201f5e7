"""Section types that call for `jump` or `leap`."""

from typing import Annotated

from pydantic import Field

from parqour._util.rng import Rng
from parqour.worlds.course.layouts.canvas import Canvas
from parqour.worlds.course.layouts.registry import Below, Length, Size, section_type
from parqour.worlds.schema import Share

Spacing = Annotated[Size, Field(ge=2)]


@section_type
def hurdles(
    plan: Canvas,
    rng: Rng,
    length: Length = 6,
    spacing: Spacing = 2,
    density: Share = 0.9,
    poles: Share = 0.0,
) -> None:
    """Rows of hurdles from the second row on, with a share of `poles` among them."""
    plan.floor(length)
    rows = slice(1, -1, spacing)
    shape = (len(range(length)[rows]), plan.width)
    plan.bar_the_way(shape[0])
    plan.paint("h", rows, rng.chance(density, *shape))
    plan.paint("#", rows, rng.chance(poles, *shape))


@section_type
def gaps(
    plan: Canvas,
    rng: Rng,
    length: Length = 6,
    spacing: Spacing = 2,
    density: Share = 1.0,
    over: Below = "gap",
) -> None:
    """Trenches one row across, from the second row on, for the runner to leap."""
    plan.floor(length)
    rows = slice(1, -1, spacing)
    plan.bar_the_way(trenches := len(range(length)[rows]))
    plan.paint(plan.BELOW[over], rows, rng.chance(density, trenches, plan.width))


@section_type
def stepping_stones(
    plan: Canvas, rng: Rng, length: Length = 8, density: Share = 0.45, over: Below = "gap"
) -> None:
    """Stones scattered between the first and last rows."""
    plan.floor(length)
    plan.paint(plan.BELOW[over], slice(1, -1))
    plan.paint(("stone",), slice(1, -1), rng.chance(density, length - 2, plan.width))


@section_type
def stairs(
    plan: Canvas,
    rng: Rng,
    length: Length = 6,
    height: Annotated[int, Field(ge=1, le=20)] = 2,
    flights: Size = 2,
    flight_width: Size = 3,
) -> None:
    """A ledge `height` blocks high, climbed by flights of steps that may overlap."""
    plan.floor(length)
    plan.need_rows(height + 1, "height")
    flight = plan.span(rng.below(plan.width - flight_width + 1, 1, flights), flight_width)
    foot = max(0, (length - 1 - height) // 2)
    for level in range(1, height + 1):
        top = level == height
        rows = slice(foot + level - 1, -1 if top else foot + level)
        plan.paint(("floor", *["step"] * level), rows, top or flight.any(axis=2))
