"""The section type that the user draws."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator, model_validator

from parqour._util.arrays import Bools
from parqour._util.rng import Rng
from parqour.errors import InputError, blame, unknown
from parqour.worlds.course.layouts.canvas import Canvas
from parqour.worlds.course.layouts.choices import RandomColumn, groups_of
from parqour.worlds.course.layouts.moving import Small, add_spinners, spin_period
from parqour.worlds.course.layouts.registry import section_type
from parqour.worlds.course.layouts.tracks import read_path
from parqour.worlds.maps import MapText, read_map
from parqour.worlds.schema import ANY_CASE, Character, Model, Word


class Mover(Model):
    """What moves from each cell that is drawn with one character."""

    block: Word = "wall"
    over: Character = "."
    level: Annotated[int, Field(ge=0, le=20)] = 1
    height: Small = 1
    lead: Annotated[Annotated[int, Field(ge=0, le=10_000)] | Literal["random"], ANY_CASE] = 0
    path: str | None = None
    spin: Annotated[Literal["clockwise", "anticlockwise"], ANY_CASE] | None = None
    radius: Small = 2
    arms: Annotated[int, Field(ge=1, le=4)] = 2
    pace: Small = 1

    @field_validator("lead", mode="wrap")
    @classmethod
    def _is_a_lead(cls, given: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(given)
        except ValidationError:
            raise InputError(
                f'should be a whole number from 0 to 10,000, or "random"; it is {given!r:.60}.'
            ) from None

    @model_validator(mode="after")
    def _moves_one_way(self) -> Self:
        if (self.path is None) == (self.spin is None):
            raise InputError('give it either a path, such as "east*2 west*2", or a spin.')
        return self


@section_type
def drawn(
    plan: Canvas,
    rng: Rng,
    map: MapText,
    movers: dict[Character, Mover] = {},  # noqa: B006
    random: dict[Character, RandomColumn] = {},  # noqa: B006
) -> None:
    """A map with one character a column of blocks, a mover or a random choice."""
    course, columns = plan.stock.course, plan.stock.course.columns
    marks = read_map(map, [*columns, *movers, *random])
    if marks.shape[1] != plan.width:
        raise InputError(
            f"the map is {marks.shape[1]} cells wide, but the course is {plan.width}. "
            "Draw every map to one width, and leave out the `width` key."
        )
    plan.floor(len(marks))
    # Going round a cell takes two steps, and a maze's route visits no cell twice.
    obstacles = int(np.count_nonzero(marks != "."))
    plan.longest_route = min(marks.size, len(marks) + plan.width + 2 * obstacles)
    for mark in np.unique(marks).tolist():
        if mark not in movers and mark not in random:
            plan.paint(mark, slice(None), marks == mark)
    chosen = {option for choice in random.values() for option in choice.columns}
    for mark, mover in movers.items():
        with blame(f"movers.{mark}"):
            if mark not in marks and mark not in chosen:
                raise InputError(f"the map has no {mark}. Draw it where the mover starts.")
            if mover.over not in columns:
                raise InputError(f"over: {unknown('character', mover.over, columns)}")
    for mark in sorted(random):
        with blame(f"random.{mark}"):
            if mark in movers or mark == "S":
                raise InputError(f"{mark} is the start or a mover. Choose another character.")
            _paint_choice(plan, rng, random[mark], movers, mark, marks == mark)
    for mark, mover in movers.items():
        with blame(f"movers.{mark}"):
            if mark in marks:
                plan.paint(mover.over, slice(None), marks == mark)
                _add_mover(plan, rng, mover, marks == mark)
    plan.starts += [(int(x), int(z)) for z, x in np.argwhere(marks == "S")]
    for number, mark in enumerate(sorted(course.checkpoint_cells), start=1):
        plan.marks = plan.marks + number * (marks == mark)


def _paint_choice(
    plan: Canvas, rng: Rng, choice: RandomColumn, movers: dict[str, Mover], mark: str, where: Bools
) -> None:
    course, options = plan.stock.course, sorted(choice.columns)
    if not where.any():
        raise InputError(f"the map has no {mark}. Draw it where the choice is to be made.")
    for option in choice.columns:
        if option == "S" or option in course.checkpoint_cells:
            raise InputError(f"the start and checkpoints stay in one place, so leave {option} out.")
        if option in movers and choice.hidden:
            raise InputError(f"{option} is a mover, which cannot be hidden. Leave one out.")
        if option not in movers and option not in course.columns:
            raise InputError(unknown("character", option, [*course.columns, *movers]))
    if choice.hidden:
        hands = choice.hands_of(where)
        rule = choice.columns, choice.per, choice.deal
        columns = (plan.hidden((mark, hand), *rule) for hand in range(hands.max() + 1))
        plan.ground[:, where] = np.array([*map(plan.stock.column, columns)])[hands]
        return
    kinds = [plan.stock.column(movers[one].over if one in movers else one) for one in options]
    plan.ground[:, where] = np.array(kinds)[drawn := choice.draw(rng, where)]
    for place, option in enumerate(options):
        if option in movers:
            _add_mover(plan, rng, movers[option], where, drawn == place)


def _add_mover(plan: Canvas, rng: Rng, mover: Mover, where: Bools, present: Any = True) -> None:
    """Cells that touch share a random lead, so that a wide mover holds together."""
    z, x = np.nonzero(where)
    place = {"x": x, "z": z, "y": mover.level, "height": mover.height, "present": present}
    with blame("path"):
        track = None if mover.path is None else read_path(mover.path)
    lead: Any = mover.lead
    if lead == "random":
        period, groups = len(track or ()) or spin_period(mover.radius, mover.pace), groups_of(where)
        lead = rng.below(period, groups.max() + 1)[:, groups]
    if track is None:
        shape = (mover.block, mover.radius, mover.arms, mover.pace, lead)
        add_spinners(plan, *shape, choice=int(mover.spin == "clockwise"), **place)
    else:
        plan.add_pieces(mover.block, [track], lead=lead, **place)
