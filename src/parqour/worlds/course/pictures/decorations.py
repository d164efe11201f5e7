"""A course's decorations: the arch over its finish, coins, bars, and what is painted on blocks."""

import numpy as np
from numpy.typing import ArrayLike

from parqour.render.faces import CUBE, GLOWING, Faces, boxes, faces, joined, rgba
from parqour.worlds.course.blocks import COMPASS

# Shapes are [quads, 4, 2]: how far along and across from the middle of a block's top.
_HALF = np.array([(0.26, 0.0), (-0.08, 0.36), (-0.28, 0.36), (0.04, 0.0)])
_CHEVRON = np.array([_HALF, _HALF * (1, -1)])
_STREAK = np.array([(-0.3, -0.24), (-0.24, -0.3), (0.14, 0.08), (0.08, 0.14)])
_GLINTS = np.array([_STREAK, 0.6 * _STREAK]) + np.array([[(0.14, -0.02)], [(-0.06, 0.24)]])
_RIM = np.stack([f(np.arange(12) * np.pi / 6) for f in (np.cos, np.sin)], axis=1)
_DISC = np.array([[(0, 0), *np.roll(_RIM, -first, axis=0)[:3]] for first in range(0, 12, 2)])
_DIAMOND = np.array([_RIM[::3]])


def _strokes(*lines: tuple[float, float, float, float], width: float) -> np.ndarray:
    """Return a thin quad along each line, which is two points."""
    ends = np.reshape(lines, (-1, 2, 2))
    along = ends[:, 1] - ends[:, 0]
    along *= width / 2 / np.hypot(*along.T)[:, None]
    across = along[:, ::-1] * (1, -1)
    first, last = ends[:, 0] - along, ends[:, 1] + along
    return np.stack([first - across, last - across, last + across, first + across], axis=1)


# It reads the right way up to a runner who faces south.
_QUESTION = _strokes(
    (0.14, 0.18, 0.14, 0.29),
    (0.14, 0.29, -0.14, 0.29),
    (-0.14, 0.29, -0.14, 0.06),
    (-0.14, 0.06, 0, 0.06),
    (0, 0.06, 0, -0.08),
    (0, -0.28, 0, -0.29),
    width=0.11,
)
_CRACKS = _strokes(
    (-0.42, -0.25, -0.05, 0), (-0.05, 0, 0.4, -0.15), (-0.05, 0, 0.1, 0.42), width=0.035
)
LAYER = 0.012  # Each coat of paint lies so far above the last.


def part_markings(tops: np.ndarray, blocks: np.ndarray, time: float) -> Faces:
    """Mark blocks, BLOCK [blocks], given the middle of each one's top, [blocks, 3]."""
    ways = np.stack([blocks["belt_x"], blocks["belt_z"]], axis=1)
    belts, pads = ways.any(axis=1), blocks["bounce"] > 0
    # An arrow crosses its cell once a step, as a runner does, and the next comes in behind it.
    arrow = np.concatenate([_CHEVRON + np.array((time % 1 - lag, 0)) for lag in (0, 1)])
    arrow = arrow.clip(-0.5, 0.5)
    pulse = 0.17 + 0.04 * np.cos(np.pi * time)
    return joined(
        [
            _painted(tops[blocks["slippery"]], _GLINTS, "#ffffff", 1),
            _painted(tops[blocks["unknown"]], _QUESTION, "#23233a", 1),
            _painted(tops[blocks["changes"]], _CRACKS, "#6b4a2b", 1),
            _painted(tops[pads], 0.45 * _DISC, "#ffffff", 1),
            _painted(tops[pads], 0.33 * _DISC, "#c43fe0", 2),
            _painted(tops[pads], pulse * _DISC, "#ffe14d", 3),
            _painted(tops[belts], arrow, "#ffd93d", 4, ways[belts]),
        ]
    )


def discs(cells: np.ndarray, colours: np.ndarray) -> Faces:
    """Return a coin in each of `cells` [coins, 3], tilted so that it also shows from above."""
    across, up = 0.36 * _DISC.transpose(2, 0, 1)
    disc = np.stack([0.9 * across - 0.2 * up, 0.75 * up, 0.4 * across + 0.55 * up], axis=-1)
    corners = cells[:, None, None] + 0.5 + np.concatenate([disc, disc[:, ::-1]])
    return faces(corners, colours[:, None], GLOWING)


def beams(hubs: np.ndarray, ways: np.ndarray, heights: np.ndarray, colours: np.ndarray) -> Faces:
    """Return a box from each of `hubs` [beams, 3] out over `ways` [beams, 2] of east and south."""
    lengths = np.hypot(*ways.T)[:, None, None]
    east, south = ways.T[..., None, None] / lengths
    along, up, across = CUBE.transpose(2, 0, 1)
    along, across = along * (lengths + 0.4), 0.7 * (across - 0.5)
    up = 0.1 + up * (heights[:, None, None] - 0.2)
    offsets = np.stack([along * east - across * south, up, along * south + across * east], axis=-1)
    return faces(hubs[:, None, None] + offsets, colours[:, None])


def checkpoint_markings(tops: np.ndarray, colour: str) -> Faces:
    square = _painted(tops, 0.707 * _DIAMOND, colour, 1, (0.707, 0.707))
    return joined([square, _painted(tops, 0.26 * _DIAMOND, "#ffffff", 2)])


def _painted(
    tops: np.ndarray, shape: np.ndarray, colour: str, coat: int, ways: ArrayLike = (1, 0)
) -> Faces:
    """Paint a shape on each of `tops`, turned to `ways`, [tops, 2] of east and south."""
    first, second = shape[:, 2] - shape[:, 0], shape[:, 3] - shape[:, 1]  # Its diagonals.
    faces_down = first[:, 0] * second[:, 1] > first[:, 1] * second[:, 0]
    along, across = np.where(faces_down[:, None, None], shape[:, ::-1], shape).transpose(2, 0, 1)
    east, south = np.reshape(ways, (-1, 2)).T[..., None, None]
    x, z = along * east - across * south, along * south + across * east
    offsets = np.stack([x, np.full_like(x, coat * LAYER), z], axis=-1)
    return faces(tops[:, None, None] + offsets, rgba(colour))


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
