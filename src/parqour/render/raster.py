"""From faces to the pixels that they cover. Nearness is 1 / depth, which is linear on screen."""

from typing import Any, NamedTuple

import numpy as np

from parqour._util.compiled import inlined, kernel
from parqour.render.camera import Camera
from parqour.render.faces import Faces

NEAR = 0.05  # Nothing closer than this is drawn.
SKY = -1


class Framebuffer(NamedTuple):
    nearness: np.ndarray  # float32 [rows, columns]
    owner: np.ndarray  # int32 [rows, columns]: the nearest opaque face, or SKY
    spans: np.ndarray  # float32 [rows, 2]: where the present face begins and ends in each row
    points: np.ndarray  # float64 [10, 3]: working room


def blank_canvas(rows: int, columns: int) -> Framebuffer:
    pixels = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.int32)
    return Framebuffer(*pixels, np.empty((rows, 2), np.float32), np.empty((10, 3)))


@inlined
def in_camera(camera: Camera, x: float, y: float, z: float) -> tuple[float, float, float]:
    x, y, z, axes = x - camera.eye[0], y - camera.eye[1], z - camera.eye[2], camera.axes
    return (
        axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z,
        axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z,
        axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z,
    )


@inlined
def _seen(camera: Camera, corner: np.ndarray) -> tuple[Any, Any, Any]:
    x, y, z = in_camera(camera, corner[0], corner[1], corner[2])
    return np.float64(x), np.float64(y), np.float64(z)


@inlined
def normal(corners: Any) -> tuple[float, float, float]:
    """Return the cross product of a face's diagonals, which points out of it."""
    a, b, c, d = corners[0], corners[1], corners[2], corners[3]
    ux, uy, uz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
    vx, vy, vz = d[0] - b[0], d[1] - b[1], d[2] - b[2]
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx


@inlined
def outline(
    corners: np.ndarray, camera: Camera, canvas: Framebuffer
) -> tuple[int, int, float, float, float]:
    """Write a face's `spans`. Return its rows, and (a, b, c) in nearness = a x + b y + c."""
    rows, columns = canvas.owner.shape
    focal, seen, shown = camera.zoom * rows, canvas.points[:4], canvas.points[4:]
    p, q = _seen(camera, corners[0]), _seen(camera, corners[1])
    r, s = _seen(camera, corners[2]), _seen(camera, corners[3])
    nx, ny, nz = normal((p, q, r, s))
    reach = nx * p[0] + ny * p[1] + nz * p[2]
    if reach > -1e-9 or max(p[2], q[2], r[2], s[2]) < NEAR:  # It faces away, or is behind.
        return 0, 0, 0.0, 0.0, 0.0
    for k, point in enumerate((p, q, r, s)):
        seen[k, 0], seen[k, 1], seen[k, 2] = point

    count, top, bottom, left, right = 0, np.inf, -np.inf, np.inf, -np.inf
    for k in range(8):  # Each corner, then where its edge crosses the near plane.
        a, b = seen[k // 2], seen[(k // 2 + 1) % 4]
        if count < len(shown) and ((a[2] < NEAR) != (b[2] < NEAR) if k % 2 else a[2] >= NEAR):
            share = (NEAR - a[2]) / (b[2] - a[2]) if k % 2 else 0.0
            scale = focal / (a[2] + share * (b[2] - a[2]))
            x = shown[count, 0] = (a[0] + share * (b[0] - a[0])) * scale + (columns - 1) / 2
            y = shown[count, 1] = (a[1] + share * (b[1] - a[1])) * scale + (rows - 1) / 2
            top, bottom, left, right = min(top, y), max(bottom, y), min(left, x), max(right, x)
            count += 1
    first, end = _pixel(top, rows), _pixel(bottom, rows)
    if count < 3 or first == end or right < 0 or left > columns:
        return 0, 0, 0.0, 0.0, 0.0

    for row in range(first, end):
        canvas.spans[row, 0], canvas.spans[row, 1] = columns, 0
    for k in range(count):
        a, b = shown[k], shown[(k + 1) % count]
        if a[1] > b[1]:  # Both faces on an edge then round it alike, and leave no crack.
            a, b = b, a
        slope = (b[0] - a[0]) / (b[1] - a[1])
        for row in range(_pixel(a[1], rows), _pixel(b[1], rows)):
            x = a[0] + (row - a[1]) * slope
            canvas.spans[row, 0] = min(canvas.spans[row, 0], x)
            canvas.spans[row, 1] = max(canvas.spans[row, 1], x)
    across, down = nx / (reach * focal), ny / (reach * focal)
    return first, end, across, down, nz / reach - (across * (columns - 1) + down * (rows - 1)) / 2


@inlined
def _pixel(position: float, limit: int) -> int:
    return int(np.ceil(min(max(position, 0.0), float(limit))))


@inlined
def span(canvas: Framebuffer, row: int) -> tuple[int, int]:
    columns = canvas.owner.shape[1]
    return _pixel(canvas.spans[row, 0], columns), _pixel(canvas.spans[row, 1], columns)


@kernel
def find_nearest(faces: Faces, camera: Camera, canvas: Framebuffer) -> None:
    """Write the canvas's `nearness` and `owner`, from the opaque faces."""
    canvas.nearness[:] = 0
    canvas.owner[:] = SKY
    for face in range(len(faces.corners)):
        if faces.colours[face, 3] < 1:
            continue
        first, end, across, down, base = outline(faces.corners[face], camera, canvas)
        for row in range(first, end):
            left, right = span(canvas, row)
            nearness, owner = canvas.nearness[row, left:right], canvas.owner[row, left:right]
            start, slope = np.float32(base + down * row + across * left), np.float32(across)
            for x in range(len(owner)):
                here = start + slope * np.float32(x)
                owner[x] = np.int32(face) if here > nearness[x] else owner[x]
                nearness[x] = max(here, nearness[x])
