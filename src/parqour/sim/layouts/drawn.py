"""The section type that the user draws."""

import numpy as np

from parqour.errors import InputError
from parqour.sim.dice import Dice
from parqour.sim.layouts.plan import Plan
from parqour.sim.layouts.registry import section_type
from parqour.worlds.maps import read_map


@section_type
def drawn(plan: Plan, dice: Dice, map: str) -> None:
    """A map with one character a column of blocks."""
    marks = read_map(map, plan.stock.course.columns)
    if marks.shape[1] != plan.width:
        raise InputError(
            f"the map is {marks.shape[1]} cells wide, but the course is {plan.width}. "
            "Draw every map to one width, and leave out the `width` key."
        )
    plan.floor(len(marks))
    for mark in np.unique(marks):
        plan.paint(str(mark), slice(None), marks == mark)
    plan.starts += [(int(x), int(z)) for z, x in np.argwhere(marks == "S")]
