"""What a course's picture from above needs besides its colours."""

import numpy as np

from parqour._util.compiled import Record
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.rules.state import AIR, CONTACT
from parqour.worlds.course.schema import Course
from parqour.worlds.pictures import Details, Move


def details_of(scenery: Scenery) -> Details:
    rules, levels = scenery.rules, scenery.top_levels()
    kinds = rules.palette[scenery.ground, levels]
    tops = rules.blocks[kinds]
    ground = (kinds != AIR) & tops["solid"] & ((tops["reward"] >= 0) | (tops["touch"] != CONTACT))
    ground &= ~tops["unknown"]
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
        tops["unknown"],
        scenery.is_coin[kinds],
    )


def cell_of(runner: Record, course: Course) -> tuple[int, int, Move]:
    """Return a runner's row and column, and how its last step brought it there."""
    jumps = any(up for _, up, _ in course.moves_of(course.actions[runner["action"]]))
    flew = Move.JUMPED if jumps or runner["throws"] else Move.WALKED
    return runner["z"], runner["x"], Move.RETURNED if runner["falls"] else flew
