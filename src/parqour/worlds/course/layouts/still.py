"""Section types in which nothing moves."""

from typing import Annotated

from pydantic import Field

from parqour._util.rng import Rng
from parqour.worlds.course.layouts.canvas import Canvas
from parqour.worlds.course.layouts.registry import Length, Size, section_type
from parqour.worlds.schema import Share


@section_type
def poles(plan: Canvas, rng: Rng, length: Length = 10, density: Share = 0.15) -> None:
    """Poles scattered from the third row to the last but one."""
    plan.floor(length)
    plan.paint("#", slice(2, -1), rng.chance(density, length - 3, plan.width))


@section_type
def river(
    plan: Canvas,
    rng: Rng,
    length: Annotated[Length, Field(ge=5)] = 10,
    bridge_width: Annotated[int, Field(ge=0, le=1_000)] = 3,
) -> None:
    """Water between two-row banks, with one straight bridge."""
    plan.floor(length)
    bridge = plan.span(rng.below(plan.width - bridge_width + 1, 1), bridge_width)
    plan.paint("~", slice(2, -2), ~bridge)


@section_type
def doors(
    plan: Canvas, rng: Rng, length: Length = 10, doors: Size = 3, door_width: Size = 2
) -> None:
    """A wall of poles on every fourth row from the third, with doors that may overlap."""
    plan.floor(length)
    walls = len(range(2, length - 1, 4))
    plan.bar_the_way(walls)
    openings = plan.span(rng.below(plan.width - door_width + 1, walls, doors), door_width)
    plan.paint("#", slice(2, -1, 4), ~openings.any(axis=2))


@section_type
def puddles(plan: Canvas, rng: Rng, length: Length = 10, density: Share = 0.2) -> None:
    """Water scattered from the second row to the last but two."""
    plan.floor(length)
    plan.paint("~", slice(1, -2), rng.chance(density, length - 3, plan.width))
