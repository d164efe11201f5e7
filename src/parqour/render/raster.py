"""From faces to the pixels that they cover. Nearness is 1 / depth, which is linear on screen."""

from typing import Any, NamedTuple

import numpy as np

from parqour._util.compiled import compiled, inlined, kernel
from parqour.render.camera import Camera
from parqour.render.faces import Faces

NEAR = 0.05  # Nothing closer than this is drawn.
SKY = -1
DOUBT = 0.004  # Pixels.
POINT = np.dtype([("x", "f8"), ("y", "f8"), ("row", "i8")])  # `row` is the first at or below it.


class Framebuffer(NamedTuple):
    nearness: np.ndarray  # float32 [rows, columns]
    owner: np.ndarray  # int32 [rows, columns]: the nearest opaque face, or SKY
    spans: np.ndarray  # float32 [rows, 2]: where the present face begins and ends in each row
    points: np.ndarray  # POINT [8]: the present face's outline


def blank_canvas(rows: int, columns: int, owners: bool = True) -> Framebuffer:
    """Without `owners`, as for shadows, one row of them is written over and over."""
    shape = (rows if owners else 1, columns)
    pixels = np.empty((rows, columns), np.float32), np.empty(shape, np.int32)
    return Framebuffer(*pixels, np.empty((rows, 2), np.float32), np.empty(8, POINT))


@inlined
def triple(point: np.ndarray) -> tuple[Any, Any, Any]:
    return point[0], point[1], point[2]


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


@compiled
def in_sight(faces: Faces, camera: Camera, canvas: Framebuffer) -> np.ndarray:
    """Return the faces that may cover a pixel. In a small picture, most lie between two rows."""
    count, points = len(faces.corners), faces.corners.reshape(-1)
    gaps, chosen, kept = np.empty((2, 4 * count), np.int16), np.empty(count, np.int32), 0
    for axis in range(2):
        _number_gaps(points, camera, axis, canvas.nearness.shape, gaps[axis])
    columns, rows = gaps[0].view(np.uint64), gaps[1].view(np.uint64)  # A face's four in each.
    for face in range(count):
        chosen[kept] = face
        kept += _differ(columns[face]) & _differ(rows[face])
    return chosen[:kept]


@kernel
def _number_gaps(
    points: np.ndarray, camera: Camera, axis: int, shape: tuple[int, int], gaps: np.ndarray
) -> None:
    """Write which two columns of pixels, or rows, each point lies between; or -1 if it is behind.

    Where rounding could decide that, write a number which the next corner cannot share.
    """
    single, size = np.float32, shape[1 - axis]
    focal, middle, last = single(camera.zoom * shape[0]), single((size - 1) / 2), single(size - 0.5)
    ex, ey, ez = triple(camera.eye)
    (ax, ay, az), (fx, fy, fz) = triple(camera.axes[axis]), triple(camera.axes[2])
    for point in range(len(gaps)):
        x, y, z = points[3 * point] - ex, points[3 * point + 1] - ey, points[3 * point + 2] - ez
        depth = fx * x + fy * y + fz * z
        at = min(max((ax * x + ay * y + az * z) / depth * focal + middle, single(-0.5)), last)
        gap = np.int32(at + single(1 - DOUBT))
        gap = gap if gap == np.int32(at + single(1 + DOUBT)) else np.int32(-2 - (point & 1))
        gaps[point] = gap if depth >= single(NEAR) else np.int32(-1)


@inlined
def _differ(four: Any) -> bool:
    return four != (four << np.uint64(16)) | (four >> np.uint64(48))


@inlined
def outline(
    corners: np.ndarray, camera: Camera, canvas: Framebuffer
) -> tuple[int, int, float, float, float]:
    """Write a face's `spans`. Return its rows, and (a, b, c) in nearness = a x + b y + c."""
    rows, columns = canvas.nearness.shape
    focal, shown = camera.zoom * rows, canvas.points
    p, q = _seen(camera, corners[0]), _seen(camera, corners[1])
    r, s = _seen(camera, corners[2]), _seen(camera, corners[3])
    nx, ny, nz = normal((p, q, r, s))
    reach = nx * p[0] + ny * p[1] + nz * p[2]
    if reach > -1e-9:  # It faces away.
        return 0, 0, 0.0, 0.0, 0.0
    screen = focal, (columns - 1) / 2, (rows - 1) / 2, rows
    count = _add_edge(shown, _add_edge(shown, 0, p, q, screen), q, r, screen)
    count = _add_edge(shown, _add_edge(shown, count, r, s, screen), s, p, screen)
    first, end = rows, 0
    for k in range(count):
        first, end = min(first, shown[k].row), max(end, shown[k].row)
    if count < 3 or first == end:
        return 0, 0, 0.0, 0.0, 0.0

    for row in range(np.uint64(first), np.uint64(end)):
        canvas.spans[row, 0], canvas.spans[row, 1] = columns, 0
    for k in range(count):
        a, b = shown[k], shown[k + 1 if k + 1 < count else 0]
        if a.row > b.row:  # Both faces on an edge then round it alike, and leave no crack.
            a, b = b, a
        slope = (b.x - a.x) / (b.y - a.y)
        for row in range(np.uint64(a.row), np.uint64(b.row)):
            x = a.x + (row - a.y) * slope
            canvas.spans[row, 0] = min(canvas.spans[row, 0], x)
            canvas.spans[row, 1] = max(canvas.spans[row, 1], x)
    across, down = nx / (reach * focal), ny / (reach * focal)
    return first, end, across, down, nz / reach - (across * (columns - 1) + down * (rows - 1)) / 2


@inlined
def _add_edge(shown: np.ndarray, count: int, a: Any, b: Any, screen: Any) -> int:
    """List a corner, and then where its edge crosses the near plane. Return the new count."""
    if a[2] >= NEAR:
        count = _add_point(shown, count, a[0], a[1], a[2], screen)
    if (a[2] < NEAR) != (b[2] < NEAR):
        share = (NEAR - a[2]) / (b[2] - a[2])
        x, y = a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])
        count = _add_point(shown, count, x, y, NEAR, screen)
    return count


@inlined
def _add_point(shown: np.ndarray, count: int, x: float, y: float, z: float, screen: Any) -> int:
    point, (focal, across, down, rows) = shown[np.uint64(count)], screen
    point.x, point.y = x * (focal / z) + across, y * (focal / z) + down
    point.row = _pixel(point.y, rows)
    return count + 1


@inlined
def _pixel(position: float, limit: int) -> int:
    return int(np.ceil(min(max(position, 0.0), float(limit))))


@inlined
def span(canvas: Framebuffer, row: int) -> tuple[int, int]:
    columns = canvas.nearness.shape[1]
    return _pixel(canvas.spans[row, 0], columns), _pixel(canvas.spans[row, 1], columns)


@kernel
def find_nearest(faces: Faces, shown: np.ndarray, camera: Camera, canvas: Framebuffer) -> None:
    """Write the canvas's `nearness` and `owner`, from the opaque ones of the `shown` faces."""
    canvas.nearness[:] = 0
    canvas.owner[:] = SKY
    for face in shown:
        if faces.colours[face, 3] < 1:
            continue
        first, end, across, down, base = outline(faces.corners[face], camera, canvas)
        for row in range(first, end):
            left, right = span(canvas, row)
            nearness = canvas.nearness[row, left:right]
            owner = canvas.owner[min(row, len(canvas.owner) - 1), left:right]
            start, slope = np.float32(base + down * row + across * left), np.float32(across)
            for x in range(len(owner)):
                here = start + slope * np.float32(x)
                owner[x] = np.int32(face) if here > nearness[x] else owner[x]
                nearness[x] = max(here, nearness[x])
