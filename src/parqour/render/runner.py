"""The runner's figure: a bean with a visor, whose arms and legs swing."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from parqour.render.faces import Faces, faces, joined, rgba

COLOURS = ("#ff4f8b", "#ffb400", "#16b8f3", "#45c94f", "#9b5cf6", "#ff6f2c", "#12c9b1", "#5b6b8c")
GHOST = "#00c8ff"


class Pose(NamedTuple):
    """Where a runner's feet are, and how it looks."""

    x: float
    y: float
    z: float
    yaw: float = 0.0  # Degrees: 0 is south and 90 west.
    swing: float = 0.0  # From -1 to 1.
    colour: str = COLOURS[0]
    opacity: float = 1.0


def figure(pose: Pose) -> Faces:
    body, limbs = _parts(pose.colour)
    swung = [
        limb._replace(corners=_turned(limb.corners, 1, 2, side * 0.8 * pose.swing) + joint)
        for limb, joint, side in limbs
    ]
    whole = joined([body, *swung])
    whole.colours[:, 3] = pose.opacity
    corners = _turned(whole.corners, 0, 2, math.radians(pose.yaw))
    return whole._replace(corners=corners + np.array(pose[:3], np.float32))


def _turned(points: np.ndarray, a: int, b: int, angle: float) -> np.ndarray:
    turned, cosine, sine = points.copy(), math.cos(angle), math.sin(angle)
    turned[..., a] = cosine * points[..., a] - sine * points[..., b]
    turned[..., b] = sine * points[..., a] + cosine * points[..., b]
    return turned


@cache
def _parts(colour: str) -> tuple[Faces, list[tuple[Faces, np.ndarray, int]]]:
    """Return the body, facing south, and each limb with its joint and the way it swings."""
    skin, white, dark = rgba(colour), rgba("#ffffff"), rgba("#23233a")
    trunk = _capsule(0.43, 0.3, 1.8, 20)
    colours = np.where((abs(trunk[..., 1].mean(-1) - 0.62) < 0.12)[..., None], white, skin)
    visor = _capsule(1, -1, 1, 14) * (0.29, 0.25, 0.16) + (0, 1.32, 0.32)
    eyes = [_capsule(0.042, 1.24, 1.43, 6) + np.array((x, 0, 0.455)) for x in (-0.1, 0.1)]
    body = joined([faces(trunk, colours), faces(visor, white), faces(eyes, dark)])
    leg, arm = faces(_capsule(0.14, -0.5, 0.1, 8), skin), faces(_capsule(0.1, -0.5, 0.1, 8), skin)
    limbs = [(leg, np.array((0.19 * side, 0.5, 0), np.float32), side) for side in (-1, 1)]
    limbs += [(arm, np.array((0.5 * side, 1.05, 0), np.float32), -side) for side in (-1, 1)]
    return body, limbs


def _capsule(radius: float, low: float, high: float, sides: int) -> np.ndarray:
    """Return the corners of an upright capsule's faces, [rings, sides, 4, 3]."""
    quarter = np.linspace(0, np.pi / 2, max(3, sides // 4 + 1))
    radii = radius * np.append(np.sin(quarter), np.cos(quarter))
    heights = np.append(low + radius * (1 - np.cos(quarter)), high - radius * (1 - np.sin(quarter)))
    turn = np.linspace(0, 2 * np.pi, sides + 1)
    x, z = np.outer(radii, np.sin(turn)), np.outer(radii, np.cos(turn))
    grid = np.stack([x, np.broadcast_to(heights[:, None], x.shape), z], axis=-1)
    return np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
