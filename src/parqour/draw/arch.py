"""The chequered arch over a course's finish."""

import numpy as np

from parqour.draw.faces import Faces, boxes, joined, rgba
from parqour.worlds.blocks import COMPASS


def approach(goals: np.ndarray, footing: np.ndarray, heading: tuple[int, int]) -> tuple[int, int]:
    """Return the way, east and south, in which most steps lead into the finish.

    `goals` and `footing` are bool [z, x]. A tie goes to the course's `heading`.
    """
    around, (z, x) = np.pad(footing & ~goals, 1), np.nonzero(goals)

    def openings(way: tuple[int, int]) -> int:
        return int(around[z + 1 - way[1], x + 1 - way[0]].sum())

    return max((heading, *COMPASS.values()), key=openings)


def arch(goals: np.ndarray, way: tuple[int, int]) -> Faces:
    """Return an arch that faces `way`, over the furthest of the goal blocks, [blocks, 3]."""
    depth, breadth = (0, 2) if way[0] else (2, 0)
    onward = way[0] + way[1]
    line = goals[goals[:, depth] * onward == (goals[:, depth] * onward).max()]
    first, end, floor = line[:, breadth].min(), line[:, breadth].max() + 1, line[:, 1].max()
    middle = line[0, depth] + 0.5 + 0.3 * onward
    across, up = np.mgrid[2 * first : 2 * end, 0:2].reshape(2, -1)
    squares = np.stack([across / 2, floor + 5 + up / 2, np.full(len(up), middle - 0.1)], axis=1)
    shades = np.where((across + up)[:, None] % 2, rgba("#ffffff"), rgba("#23233a"))
    posts = np.array([(first - 0.3, floor + 1, middle - 0.15), (end, floor + 1, middle - 0.15)])
    axes = [breadth, 1, depth]  # It is built facing south, and then turned.
    banner = boxes(squares[:, axes], np.array((0.5, 0.5, 0.2))[axes], shades)
    return joined([banner, boxes(posts[:, axes], (0.3, 5.2, 0.3), rgba("#ffb400"))])
