"""See-through faces, laid over a picture from the farthest to the nearest."""

import numpy as np

from parqour._util.compiled import compiled, kernel
from parqour.render.camera import Camera
from parqour.render.faces import Faces
from parqour.render.raster import Framebuffer, in_camera, outline, span
from parqour.render.shading import Light, facing_of, haze_at


@compiled
def far_to_near(faces: Faces, shown: np.ndarray, camera: Camera) -> np.ndarray:
    """Return the see-through ones of the `shown` faces."""
    veils, nearness, count = shown.copy(), np.zeros(len(shown), np.float32), 0
    corners, colours, ahead = faces.corners, faces.colours, camera.axes[2]
    for face in shown:
        if colours[face, 3] < 1:
            for axis in range(3):
                nearness[count] -= (corners[face, 0, axis] + corners[face, 2, axis]) * ahead[axis]
            veils[count], count = face, count + 1
    return veils[np.argsort(nearness[:count])]


@kernel
def paint_veils(
    faces: Faces,
    veils: np.ndarray,
    camera: Camera,
    light: Light,
    canvas: Framebuffer,
    samples: int,
    picture: np.ndarray,
) -> None:
    for face in veils:
        corners, paint = faces.corners[face], faces.colours[face]
        first, end, across, down, base = outline(corners, camera, canvas)
        if first == end:
            continue
        depth = max(0.0, in_camera(camera, corners[0, 0], corners[0, 1], corners[0, 2])[2])
        bright = np.float32(0.88 + 0.12 * facing_of(faces, face)[1])
        red, green, blue = paint[0] * bright, paint[1] * bright, paint[2] * bright
        coat = np.float32(paint[3] * (1 - haze_at(depth / light.haze)))
        # As for shading, a pixel goes by its first sample.
        for y in range(-(-first // samples), -(-end // samples)):
            left, right = span(canvas, y * samples)
            left, right = -(-left // samples), -(-right // samples)
            nearness = canvas.nearness[y * samples, left * samples :: samples]
            start = base + down * y * samples + across * left * samples
            reds, greens, blues = picture[0, y, left:], picture[1, y, left:], picture[2, y, left:]
            for x in range(right - left):
                share = coat * np.float32(start + across * samples * x > nearness[x])
                reds[x] += share * (red - reds[x])
                greens[x] += share * (green - greens[x])
                blues[x] += share * (blue - blues[x])
