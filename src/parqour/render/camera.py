"""A pinhole camera."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Camera(NamedTuple):
    eye: np.ndarray  # float32 [3]
    axes: np.ndarray  # float32 [3, 3]: right, down and forwards
    zoom: float  # The focal length, in picture heights.


def facing(eye: ArrayLike, yaw: float, pitch: float, degrees: float) -> Camera:
    """Aim a camera as Minecraft does: yaw 0 is south and 90 west; pitch 90 is straight down.

    `degrees` is the field of view from top to bottom.
    """
    turn, tilt = math.radians(yaw), math.radians(pitch)
    east, south, level, drop = -math.sin(turn), math.cos(turn), math.cos(tilt), math.sin(tilt)
    axes = [
        (-south, 0, east),
        (-east * drop, -level, -south * drop),
        (east * level, -drop, south * level),
    ]
    zoom = 0.5 / math.tan(math.radians(degrees) / 2)
    return Camera(np.array(eye, np.float32), np.array(axes, np.float32), zoom)


def orbiting(
    target: ArrayLike, distance: float, yaw: float, pitch: float, degrees: float
) -> Camera:
    """Return a camera that looks at `target` from `distance` away."""
    camera = facing(target, yaw, pitch, degrees)
    return camera._replace(eye=camera.eye - np.float32(distance) * camera.axes[2])
