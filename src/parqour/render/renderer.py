"""The renderer: faces and a camera in, a picture out."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from parqour.render.camera import Camera, facing, orbiting
from parqour.render.faces import Faces
from parqour.render.raster import blank_canvas, find_nearest
from parqour.render.shading import Light, paint

SUN_YAW, SUN_PITCH, SUN_DISTANCE = -55, 58, 400
SHADOW_PIXELS = 896
_SUNS_AXES = facing((0, 0, 0), SUN_YAW, SUN_PITCH, 90).axes


class Renderer:
    """Draws pictures of one size. `samples` is 2 for smooth edges and shadows, and 1 for speed."""

    def __init__(self, width: int, height: int, samples: Literal[1, 2] = 2) -> None:
        self.samples = samples
        self.canvas = blank_canvas(height * samples, width * samples)
        self._suns_view = blank_canvas(*[SHADOW_PIXELS if samples > 1 else 0] * 2)

    def draw(
        self, faces: Faces, camera: Camera, centre: ArrayLike, reach: float = 24, haze: float = 75
    ) -> np.ndarray:
        """Return uint8 [height, width, 3], with shadows for `reach` blocks round `centre`."""
        sun = camera._replace(axes=_SUNS_AXES)  # With no shadows, only its direction counts.
        if self.samples > 1:
            degrees = 2 * math.degrees(math.atan(reach / SUN_DISTANCE))
            sun = orbiting(centre, SUN_DISTANCE, SUN_YAW, SUN_PITCH, degrees)
            find_nearest(faces, sun, self._suns_view)
        find_nearest(faces, camera, self.canvas)
        veils = np.flatnonzero(faces.colours[:, 3] < 1)
        corners = faces.corners.take(veils, axis=0)
        depths = (corners[:, 0] + corners[:, 2]) @ camera.axes[2]
        light = Light(sun, self._suns_view.nearness, float(haze))
        return paint(faces, camera, light, self.canvas, self.samples, veils[np.argsort(-depths)])

    def depths(self) -> np.ndarray:
        """Return float32 [height, width]: how far off each pixel of the last picture is."""
        return 1 / np.maximum(self.canvas.nearness[:: self.samples, :: self.samples], 1e-3)
