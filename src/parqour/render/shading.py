"""From covered pixels to colours: sunlight, shadows, haze, and what is see-through."""

import math
from typing import NamedTuple

import numpy as np

from parqour._util.compiled import compiled, inlined, kernel
from parqour.render.camera import Camera
from parqour.render.faces import BLOCK, GLOWING, Faces
from parqour.render.raster import SKY, Framebuffer, in_camera, normal, outline, span

ZENITH, HORIZON, DEPTHS = (0.33, 0.66, 0.98), (0.84, 0.93, 1.0), (0.56, 0.68, 0.96)
SHADE = (0.66, 0.67, 0.76)  # Light from the sky alone, which is bluish.


class Light(NamedTuple):
    sun: Camera
    sunlit: np.ndarray  # The sun's own `nearness`; empty if there are no shadows.
    haze: float  # The depth at which things have faded into the sky.


@compiled
def paint(
    faces: Faces, camera: Camera, light: Light, canvas: Framebuffer, samples: int, veils: np.ndarray
) -> np.ndarray:
    """Return uint8 [rows, columns, 3], each pixel the mean of `samples` x `samples` on the canvas.

    `veils` lists the see-through faces from the farthest to the nearest.
    """
    normals = np.empty((len(faces.corners), 3), np.float32)
    shown = np.zeros(len(normals) + 1, np.bool_)  # The last is for the sky.
    for owner in canvas.owner.flat:
        shown[owner] = True
    for face in range(len(normals)):
        if shown[face] or faces.colours[face, 3] < 1:
            x, y, z = normal(faces.corners[face])
            size = math.sqrt(x * x + y * y + z * z) + 1e-12
            normals[face, 0], normals[face, 1], normals[face, 2] = x / size, y / size, z / size
    rows, columns = canvas.owner.shape
    picture = np.empty((rows // samples, columns // samples, 3), np.float32)
    _paint_opaque(faces, normals, camera, light, canvas, samples, picture)
    _paint_veils(faces, normals, camera, light, canvas, samples, veils, picture)
    flat, out = picture.reshape(-1), np.empty(picture.size, np.uint8)
    for index in range(len(out)):
        out[index] = np.int32(min(flat[index], np.float32(1)) * np.float32(255))
    return out.reshape(picture.shape)


@kernel
def _paint_opaque(
    faces: Faces,
    normals: np.ndarray,
    camera: Camera,
    light: Light,
    canvas: Framebuffer,
    samples: int,
    picture: np.ndarray,
) -> None:
    scale = 1 / (camera.zoom * len(canvas.owner))
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            top, left, last = row * samples, column * samples, samples - 1
            owner = canvas.owner[top, left]
            # Only a pixel that an edge crosses needs more than one sample.
            plain = (
                (owner == canvas.owner[top + last, left + last])
                & (owner == canvas.owner[top, left + last])
                & (owner == canvas.owner[top + last, left])
            )
            taken = 1 if plain else samples
            red = green = blue = 0.0
            for y in range(top, top + taken):
                for x in range(left, left + taken):
                    r, g, b = _colour(faces, normals, camera, light, canvas, scale, y, x)
                    red, green, blue = red + r, green + g, blue + b
            share, pixel = 1.0 if plain else 1 / samples**2, picture[row, column]
            pixel[0], pixel[1], pixel[2] = red * share, green * share, blue * share


@inlined
def _colour(
    faces: Faces,
    normals: np.ndarray,
    camera: Camera,
    light: Light,
    canvas: Framebuffer,
    scale: float,
    y: int,
    x: int,
) -> tuple[float, float, float]:
    rows, columns = canvas.owner.shape
    axes, face = camera.axes, canvas.owner[y, x]
    u, v = (x - (columns - 1) / 2) * scale, (y - (rows - 1) / 2) * scale
    rise = axes[0, 1] * u + axes[1, 1] * v + axes[2, 1]
    sky = _mix(
        HORIZON, ZENITH if rise > 0 else DEPTHS, min(1.0, rise * (2.5 if rise > 0 else -1.6))
    )
    if face == SKY:
        return sky
    depth = 1 / canvas.nearness[y, x]
    px = camera.eye[0] + depth * (axes[0, 0] * u + axes[1, 0] * v + axes[2, 0])
    py = camera.eye[1] + depth * rise
    pz = camera.eye[2] + depth * (axes[0, 2] * u + axes[1, 2] * v + axes[2, 2])

    out, rays, style = normals[face], light.sun.axes[2], faces.styles[face]
    sun = -(out[0] * rays[0] + out[1] * rays[1] + out[2] * rays[2])
    if sun > 0 and len(light.sunlit):
        sun *= _in_sun(light, px + 0.07 * out[0], py + 0.07 * out[1], pz + 0.07 * out[2])
    sun = 1.0 if style == GLOWING else max(sun, 0.0) + 0.16 * out[1] + 0.1 * abs(out[2])
    edge = 1.0
    if style >= BLOCK:
        blur = 0.03 + 3 * depth * scale  # Never thinner than a pixel, or it would shimmer.
        edge -= 0.006 / blur * max(0.0, 1 - _inset(faces.corners[face], px, py, pz) / blur)
    red, green, blue = _mix(SHADE, (1.03, 1.02, 1.0), sun)
    paint = faces.colours[face]
    lit = (paint[0] * red * edge, paint[1] * green * edge, paint[2] * blue * edge)
    return _mix(lit, sky, _haze(light, depth))


@inlined
def _mix(
    a: tuple[float, float, float], b: tuple[float, float, float], share: float
) -> tuple[float, float, float]:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


@inlined
def _haze(light: Light, depth: float) -> float:
    return min(1.0, depth / light.haze) ** 3


@inlined
def _inset(corners: np.ndarray, x: float, y: float, z: float) -> float:
    """Return how far a point on a block's face is from the nearest edge."""
    x, y, z, inset = x - corners[0, 0], y - corners[0, 1], z - corners[0, 2], 1.0
    for k in range(1, 4, 2):
        along = x * (corners[k, 0] - corners[0, 0]) + y * (corners[k, 1] - corners[0, 1])
        along += z * (corners[k, 2] - corners[0, 2])
        inset = min(inset, abs(along), abs(1 - along))
    return inset


@inlined
def _in_sun(light: Light, x: float, y: float, z: float) -> float:
    """Return the share of the four nearest rays that get as far as a point."""
    size = len(light.sunlit)
    right, down, depth = in_camera(light.sun, x, y, z)
    nearness = 1 / depth
    scale, middle = light.sun.zoom * size * nearness, (size - 1) / 2
    across, down = right * scale + middle, down * scale + middle
    if not (0 <= across < size - 1 and 0 <= down < size - 1):
        return 1.0
    row, column = int(down), int(across)
    above, below, u, v = light.sunlit[row], light.sunlit[row + 1], across - column, down - row
    upper = (above[column] <= nearness) * (1 - u) + (above[column + 1] <= nearness) * u
    lower = (below[column] <= nearness) * (1 - u) + (below[column + 1] <= nearness) * u
    return upper * (1 - v) + lower * v


@kernel
def _paint_veils(
    faces: Faces,
    normals: np.ndarray,
    camera: Camera,
    light: Light,
    canvas: Framebuffer,
    samples: int,
    veils: np.ndarray,
    picture: np.ndarray,
) -> None:
    for face in veils:
        _paint_veil(faces, face, normals[face, 1], camera, light, canvas, samples, picture)


@inlined
def _paint_veil(
    faces: Faces,
    face: int,
    upwards: float,
    camera: Camera,
    light: Light,
    canvas: Framebuffer,
    samples: int,
    picture: np.ndarray,
) -> None:
    corners, paint, bright = faces.corners[face], faces.colours[face], 0.88 + 0.12 * upwards
    first, end, across, down, base = outline(corners, camera, canvas)
    if first == end:
        return
    depth = max(0.0, in_camera(camera, corners[0, 0], corners[0, 1], corners[0, 2])[2])
    # Each sample that the face covers lays one thin coat on its pixel.
    coat = np.float32(1 - (1 - paint[3] * (1 - _haze(light, depth))) ** (1 / samples**2))
    for row in range(first, end):
        left, right = span(canvas, row)
        for x in range(left, right):
            if base + down * row + across * x > canvas.nearness[row, x]:
                pixel = picture[row >> (samples - 1), x >> (samples - 1)]
                for channel in range(3):
                    pixel[channel] += coat * (np.float32(paint[channel] * bright) - pixel[channel])
