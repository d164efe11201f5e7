"""Section types with secrets, and with blocks that change."""

from typing import Annotated

import numpy as np
from pydantic import Field

from parqour._util.rng import Rng
from parqour.errors import InputError
from parqour.worlds.course.layouts.canvas import Canvas
from parqour.worlds.course.layouts.registry import Below, Length, Size, section_type
from parqour.worlds.schema import Share

Few = Annotated[int, Field(ge=1, le=8)]


def _slots(plan: Canvas, rng: Rng, count: int, width: int, what: str) -> np.ndarray:
    """Return bool [layouts, 1, width]: `count` spans that do not touch, each in its own share."""
    share = (plan.width + 1) // count
    if width >= share:
        raise InputError(
            f"{count} {what} of width {width}, with room between them, do not fit in a course "
            f"{plan.width} wide. Lower one of them."
        )
    firsts = np.arange(count) * (plan.width + 1) // count + rng.below(share - width, 1, count)
    return np.asarray(plan.span(firsts, width).any(axis=2))


def _check_real(real: int, count: int, what: str) -> None:
    if real > count:
        raise InputError(f"real: there are only {count} {what}. Lower it.")


@section_type
def false_doors(
    plan: Canvas, rng: Rng, length: Length = 12, doors: Few = 4, real: Few = 1, door_width: Size = 2
) -> None:
    """A wall on every fourth row from the third, whose doors look alike though few are real."""
    _check_real(real, doors, "doors")
    plan.floor(length)
    rows = range(2, length - 1, 4)
    plan.longest_route += 2 * len(rows) * (plan.width + doors)
    for row in rows:
        door = plan.hidden(row, {".": real, "#": doors - real}, per="group", deal=True)
        plan.paint("#", slice(row, row + 1))
        plan.paint(door, slice(row, row + 1), _slots(plan, rng, doors, door_width, "doors"))


@section_type
def false_tiles(
    plan: Canvas, rng: Rng, length: Length = 5, tiles: Few = 3, real: Few = 1, over: Below = "gap"
) -> None:
    """A gap on every second row, bridged by tiles that look alike though few bear the runner."""
    _check_real(real, tiles, "tiles")
    plan.floor(length)
    rows, below = range(1, length - 1, 2), plan.BELOW[over]
    plan.longest_route += len(rows) * tiles * (length + plan.width)
    for row in rows:
        tile = plan.hidden(row, {".": real, below: tiles - real}, deal=True)
        plan.paint(below, slice(row, row + 1))
        plan.paint(tile, slice(row, row + 1), _slots(plan, rng, tiles, 1, "tiles"))


@section_type
def coins(
    plan: Canvas, rng: Rng, length: Length = 10, density: Share = 0.12, poles: Share = 0.1
) -> None:
    """Coins and poles scattered between the first and last rows. A coin can be taken once."""
    _scatter(plan, rng, "floor", length, density, poles)


@section_type
def crumbling_floor(
    plan: Canvas, rng: Rng, length: Length = 10, coins: Share = 0.15, poles: Share = 0.15
) -> None:
    """Coins and poles on tiles that turn to lava behind the runner, who so cannot turn back."""
    _scatter(plan, rng, "crumbling", length, coins, poles)


def _scatter(plan: Canvas, rng: Rng, ground: str, length: int, coins: float, poles: float) -> None:
    plan.floor(length)
    plan.bar_the_way(length - 1)  # A best route may sweep every row for its coins.
    plan.paint((ground,), rows := slice(1, -1))
    plan.paint((ground, "coin"), rows, rng.chance(coins, length - 2, plan.width))
    plan.paint("#", rows, rng.chance(poles, length - 2, plan.width))
