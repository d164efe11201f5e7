"""What a course's picture from above needs besides its colours."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from parqour.arrays import Bools, Ints
from parqour.draw.scenery import Scenery
from parqour.sim.state import AIR, CONTACT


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


def details_of(scenery: Scenery) -> Details:
    rules, levels = scenery.rules, scenery.top_levels()
    kinds = rules.palette[scenery.ground, levels]
    tops = rules.blocks[kinds]
    ground = (kinds != AIR) & tops["solid"] & ((tops["reward"] >= 0) | (tops["touch"] != CONTACT))
    pieces = scenery.pieces
    homes, stops = np.stack([pieces["z"], pieces["x"]], axis=1), rules.tracks[pieces["track"]]
    lap = stops[:, : rules.period + 1]
    paths = homes[:, None] + np.stack([lap["dz"], lap["dx"]], axis=2)
    return Details(
        levels * ground,
        np.stack([tops["belt_x"], tops["belt_z"]], axis=2),
        tops["bounce"] > 0,
        [path for path in paths if np.ptp(path, axis=0).any()],
        homes[stops["dy"].any(axis=1)],
    )
