"""What a course's picture from above needs besides its colours."""

import numpy as np

from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.rules.state import AIR, CONTACT
from parqour.worlds.pictures import Details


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
