"""The renderer: faces and a camera in, a picture out."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parqour._util.compiled import compiled
from parqour.render.camera import Camera, facing, orbiting
from parqour.render.faces import Faces
from parqour.render.raster import Framebuffer, blank_canvas, find_nearest, in_sight
from parqour.render.shading import ROOM, SURFACE, Light, paint_opaque, smooth_edges
from parqour.render.veils import far_to_near, paint_veils

SUN_YAW, SUN_PITCH, SUN_DISTANCE = -55, 58, 400
SHADOW_PIXELS = 896
REACH, HAZE = 24.0, 75.0
# With no shadows, only the sun's direction counts.
_DAYLIGHT = Light(facing((0, 0, 0), SUN_YAW, SUN_PITCH, 90), np.empty((0, 0), np.float32), HAZE)


class View(NamedTuple):
    """The arguments of `Renderer.draw`."""

    faces: Faces
    camera: Camera
    centre: ArrayLike
    reach: float = REACH
    haze: float = HAZE


class Renderer:
    """Draws pictures of one size. `samples` is 2 for smooth edges and shadows, and 1 for speed."""

    def __init__(self, width: int, height: int, samples: Literal[1, 2] = 2) -> None:
        self.samples, self._planes = samples, np.empty((3, height, width), np.uint8)
        # Fresh memory for each frame would cost as much in page faults as the shading does.
        self._room = np.empty(self._planes.shape, np.float32), np.ones(ROOM, np.float32)
        self.canvas = blank_canvas(height * samples, width * samples)
        self._suns_view = blank_canvas(side := SHADOW_PIXELS * (samples > 1), side, owners=False)

    def draw(
        self,
        faces: Faces,
        camera: Camera,
        centre: ArrayLike,
        reach: float = REACH,
        haze: float = HAZE,
    ) -> np.ndarray:
        """Return uint8 [height, width, 3], with shadows for `reach` blocks round `centre`."""
        sun = _DAYLIGHT.sun
        if self.samples > 1:
            degrees = 2 * math.degrees(math.atan(reach / SUN_DISTANCE))
            sun = orbiting(centre, SUN_DISTANCE, SUN_YAW, SUN_PITCH, degrees)
            find_nearest(faces, in_sight(faces, sun, self._suns_view), sun, self._suns_view)
        light = Light(sun, self._suns_view.nearness, float(haze))
        paint(faces, camera, light, self.canvas, *self._room, self._planes)
        return _interleaved(self._planes)

    def draw_plainly(self, faces: Faces, camera: Camera, planes: np.ndarray) -> None:
        """Write uint8 `planes` [3, height, width], with no shadows."""
        paint(faces, camera, _DAYLIGHT, self.canvas, *self._room, planes)

    def depths(self) -> np.ndarray:
        """Return float32 [height, width]: how far off each pixel of the last picture is."""
        return 1 / np.maximum(self.canvas.nearness[:: self.samples, :: self.samples], 1e-3)


@compiled
def paint(
    faces: Faces,
    camera: Camera,
    light: Light,
    canvas: Framebuffer,
    picture: np.ndarray,
    strip: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Write uint8 `planes` [3, rows, columns]. The canvas has 1 or 2 x 2 samples for each pixel.

    `picture`, which has their shape, and `strip` are working room.
    """
    shown, samples = in_sight(faces, camera, canvas), len(canvas.owner) // planes.shape[1]
    find_nearest(faces, shown, camera, canvas)
    surfaces, is_ready = (
        np.empty(len(faces.colours), SURFACE),
        np.zeros(len(faces.colours), np.bool_),
    )
    paint_opaque(faces, camera, light, canvas, surfaces, is_ready, strip, picture)
    paint_veils(faces, far_to_near(faces, shown, camera), camera, light, canvas, samples, picture)
    if samples > 1:
        smooth_edges(canvas.owner, picture)
    shades, levels = picture.reshape(-1), planes.reshape(-1)
    for index in range(len(levels)):
        levels[index] = np.int32(min(shades[index], np.float32(1)) * np.float32(255))


@compiled
def _interleaved(planes: np.ndarray) -> np.ndarray:
    picture = np.empty((*planes.shape[1:], 3), np.uint8)
    out = picture.reshape(-1)
    red, green, blue = planes[0].ravel(), planes[1].ravel(), planes[2].ravel()
    for pixel in range(len(red)):
        at = 3 * pixel
        out[at], out[at + 1], out[at + 2] = red[pixel], green[pixel], blue[pixel]
    return picture
