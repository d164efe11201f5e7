"""What the renderer draws: flat, four-cornered faces."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

PLAIN, BLOCK, GLOWING = range(3)  # A block has darker edges; a glowing one is never in shade.
# The sides of a unit cube, anticlockwise from outside: up, down, east, west, south, north.
CUBE = np.array(
    [
        [(0, 1, 0), (0, 1, 1), (1, 1, 1), (1, 1, 0)],
        [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)],
        [(1, 0, 0), (1, 1, 0), (1, 1, 1), (1, 0, 1)],
        [(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 0)],
        [(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)],
        [(0, 0, 0), (0, 1, 0), (1, 1, 0), (1, 0, 0)],
    ],
    np.float32,
)
_OUTWARDS = [(0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)]


class Faces(NamedTuple):
    corners: np.ndarray  # float32 [faces, 4, 3]: x, y, z
    colours: np.ndarray  # float32 [faces, 4]: red, green, blue and opacity, from 0 to 1
    styles: np.ndarray  # uint8 [faces]


def rgba(colour: str, opacity: float = 1.0) -> np.ndarray:
    return np.array([*(part / 255 for part in bytes.fromhex(colour[1:])), opacity], np.float32)


def faces(corners: ArrayLike, colours: ArrayLike, styles: ArrayLike = PLAIN) -> Faces:
    """Make Faces from corners [..., 4, 3], broadcasting the colours and styles over them."""
    shape = np.shape(corners)[:-2]
    return Faces(
        np.array(corners, np.float32, order="C").reshape(-1, 4, 3),
        np.array(np.broadcast_to(colours, (*shape, 4)), np.float32, order="C").reshape(-1, 4),
        np.array(np.broadcast_to(styles, shape), np.uint8, order="C").reshape(-1),
    )


def joined(parts: Iterable[Faces]) -> Faces:
    return Faces(*map(np.concatenate, zip(*parts, strict=True)))


def boxes(low: ArrayLike, size: ArrayLike, colours: ArrayLike, styles: Any = PLAIN) -> Faces:
    """Return the sides of boxes, given their lowest corners [boxes, 3]."""
    # One long axis is far quicker to broadcast along than a last axis of three.
    low, size = (np.tile(np.reshape(one, (-1, 3)).astype("f4"), 24) for one in (low, size))
    corners = (low + CUBE.ravel() * size).reshape(-1, *CUBE.shape)
    return faces(corners, np.reshape(colours, (-1, 1, 4)), np.reshape(styles, (-1, 1)))


def exposed(blocks: np.ndarray, opacity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cell [faces, 3] and the side of CUBE of each face that can be seen.

    `blocks` is [x, y, z] of kinds, with air as 0; `opacity` is [kinds].
    """
    padded = np.pad(blocks, 1)
    shown, clear = opacity[blocks] > 0, opacity[padded] < 1
    cells = []
    for way in _OUTWARDS:
        beside = tuple(slice(1 + d, 1 + d + n) for d, n in zip(way, blocks.shape, strict=True))
        cells.append(np.argwhere(shown & clear[beside] & (padded[beside] != blocks)))
    return np.concatenate(cells), np.repeat(np.arange(len(CUBE)), [len(side) for side in cells])
