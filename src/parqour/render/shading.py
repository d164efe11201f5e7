"""From covered pixels to colours: sunlight, shadows and haze.

A run of pixels in one row that show one face is shaded by a loop that the compiler vectorises.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.render.camera import Camera
from parqour.render.faces import BLOCK, GLOWING, Faces
from parqour.render.raster import SKY, Framebuffer, normal, triple

Triple: TypeAlias = tuple[Any, Any, Any]
single = np.float32  # One double in a loop would halve the width of its vectors.
ZERO, HALF, ONE = single(0), single(0.5), single(1)
ZENITH, HORIZON, DEPTHS = (0.33, 0.66, 0.98), (0.84, 0.93, 1.0), (0.56, 0.68, 0.96)
SHADE, SUNLIT = (0.66, 0.67, 0.76), (1.03, 1.02, 1.0)  # Light from the sky alone is bluish.
LIFT = 0.07  # A point looks for its shadow so far off its face, or it would shade itself.

# All that the pixels of one face share. A measure of the point that is seen at (u, v) on the screen
# is m0 + depth (m1 u + m2 v + m3), and has those four numbers.
SURFACE = np.dtype(
    [
        ("shaded", "f4", 3),  # Its colour in shadow,
        ("sunny", "f4", 3),  # and what the sun adds.
        ("outline", "f4"),  # How dark its edges are.
        *((name, "f4", 4) for name in ("along", "across", "sun_right", "sun_down", "sun_depth")),
    ]
)
# Working room for up to STRIP pixels of a row. A run may write a little past its end.
STRIP, LANES = 1024, 8
NEARNESS, RED, GREEN, BLUE, SUN_RED, SUN_GREEN, SUN_BLUE, SUN_X, SUN_Y, SUN_NEARNESS, ROOM = range(
    0, 11 * (STRIP + 2 * LANES), STRIP + 2 * LANES
)


class Light(NamedTuple):
    sun: Camera
    sunlit: np.ndarray  # The sun's own `nearness`; empty if there are no shadows.
    haze: float  # The depth at which things have faded into the sky.


@kernel
def paint_opaque(
    faces: Faces,
    camera: Camera,
    light: Light,
    canvas: Framebuffer,
    surfaces: np.ndarray,
    is_ready: np.ndarray,
    strip: np.ndarray,
    picture: np.ndarray,
) -> None:
    """Write `picture` [3, rows, columns] from the first of each pixel's samples on the canvas.

    `surfaces`, SURFACE [faces], `is_ready`, which starts as False, and `strip` [ROOM] are spare.
    """
    (rows, columns), width = canvas.owner.shape, picture.shape[2]
    samples, scale = columns // width, 1 / (camera.zoom * rows)
    for row in range(picture.shape[1]):
        v = (row * samples - (rows - 1) / 2) * scale
        sky = _sky(camera.axes[1, 1] * v + camera.axes[2, 1])  # No camera rolls.
        for first in range(0, width, STRIP):
            count, start = min(STRIP, width - first), 0
            owners = canvas.owner[row * samples, first * samples :: samples]
            nearness = canvas.nearness[row * samples, first * samples :: samples]
            for x in range(count):
                strip[NEARNESS + x] = nearness[x]
            while start < count:
                face, end = owners[start], start + 1
                while end < count and owners[np.uint64(end)] == face:
                    end += 1
                if face == SKY:
                    _fill_sky(strip[start:], end - start, sky)
                else:
                    if not is_ready[face]:
                        _prepare(faces, face, camera, light, surfaces[face])
                        is_ready[face] = True
                    u = ((first + start) * samples - (columns - 1) / 2) * scale
                    screen = single(u), single(v), single(samples * scale), single(3 * scale)
                    _shade_run(surfaces[face], light, sky, screen, end - start, strip[start:])
                start = end
            _find_shadows(light.sunlit, count, strip)
            for channel in range(3):
                out, plain = picture[channel, row, first:], strip[RED + channel * (GREEN - RED) :]
                for x in range(count):
                    out[x] = plain[x] + plain[SUN_RED - RED + x] * strip[SUN_X + x]


@inlined
def _fill_sky(strip: np.ndarray, count: int, sky: Triple) -> None:
    for x in range(count):
        strip[RED + x], strip[GREEN + x], strip[BLUE + x] = sky
        strip[SUN_RED + x] = strip[SUN_GREEN + x] = strip[SUN_BLUE + x] = ZERO
        strip[SUN_X + x] = -ONE


@inlined
def _shade_run(
    surface: Record, light: Light, sky: Triple, screen: Any, count: int, strip: np.ndarray
) -> None:
    """`screen` is the first pixel's u and v, the step in u, and a line's least width."""
    first, v, stride, thinnest = screen
    along, across = _in_row(surface.along, v), _in_row(surface.across, v)
    right, down = _in_row(surface.sun_right, v), _in_row(surface.sun_down, v)
    away, shaded, sunny = (
        _in_row(surface.sun_depth, v),
        triple(surface.shaded),
        triple(surface.sunny),
    )
    outline, per_haze, size = surface.outline, single(1 / light.haze), len(light.sunlit)
    focal, middle = single(light.sun.zoom * size), single((size - 1) / 2)
    for x in range((count + LANES - 1) & -LANES):
        u, depth = first + stride * single(np.int32(x)), ONE / strip[NEARNESS + x]
        inset = min(_inset(_at(along, u, depth)), _inset(_at(across, u, depth)))
        sharpness = ONE / (single(0.03) + thinnest * depth)  # A thinner line would shimmer.
        haze = haze_at(depth * per_haze)
        kept = (ONE - outline * sharpness * max(ZERO, ONE - inset * sharpness)) * (ONE - haze)
        strip[RED + x], strip[SUN_RED + x] = shaded[0] * kept + sky[0] * haze, sunny[0] * kept
        strip[GREEN + x], strip[SUN_GREEN + x] = shaded[1] * kept + sky[1] * haze, sunny[1] * kept
        strip[BLUE + x], strip[SUN_BLUE + x] = shaded[2] * kept + sky[2] * haze, sunny[2] * kept
        nearness = strip[SUN_NEARNESS + x] = ONE / _at(away, u, depth)
        strip[SUN_X + x] = _at(right, u, depth) * focal * nearness + middle
        strip[SUN_Y + x] = _at(down, u, depth) * focal * nearness + middle


@inlined
def _find_shadows(sunlit: np.ndarray, count: int, strip: np.ndarray) -> None:
    """Replace each SUN_X by the share of the four nearest rays that get as far as the point."""
    last, one = single(len(sunlit) - 1), np.uint32(1)
    for x in range(count):
        across, down, nearness = strip[SUN_X + x], strip[SUN_Y + x], strip[SUN_NEARNESS + x]
        strip[SUN_X + x] = ONE
        if (across >= 0) & (down >= 0) & (across < last) & (down < last):
            row, column = np.uint32(down), np.uint32(across)
            a, b = sunlit[row, column], sunlit[row, column + one]
            c, d = sunlit[row + one, column], sunlit[row + one, column + one]
            if (a > nearness) | (b > nearness) | (c > nearness) | (d > nearness):
                u, v = across - column, down - row
                upper = (a <= nearness) * (1 - u) + (b <= nearness) * u
                lower = (c <= nearness) * (1 - u) + (d <= nearness) * u
                strip[SUN_X + x] = upper * (1 - v) + lower * v


@kernel
def smooth_edges(owner: np.ndarray, picture: np.ndarray) -> None:
    """Each of a pixel's 2 x 2 samples takes the colour of a pixel near by that shows its face."""
    _, rows, columns = picture.shape
    for row in range(rows - 1):
        upper, lower, below = owner[2 * row], owner[2 * row + 1], owner[2 * row + 2]
        for column in range(columns - 1):
            x = 2 * column
            own, right, down, both = upper[x], upper[x + 1], lower[x], lower[x + 1]
            if (own == right) & (own == down) & (own == both):
                continue
            east = south = corner = 0
            for sample in (right, down, both):
                is_east = (sample != own) & (sample == upper[x + 2])
                is_south = (sample != own) & (sample == below[x]) & ~is_east
                corner += (sample != own) & (sample == below[x + 2]) & ~is_east & ~is_south
                east, south = east + is_east, south + is_south
            for channel in range(3):
                here, under = picture[channel, row], picture[channel, row + 1]
                others = east * here[column + 1] + south * under[column]
                others += corner * under[column + 1]
                here[column] = (others + (4 - east - south - corner) * here[column]) / 4


@kernel
def _prepare(faces: Faces, face: int, camera: Camera, light: Light, surface: Record) -> None:
    corners, style, (x, y, z) = faces.corners[face], faces.styles[face], facing_of(faces, face)
    sun, first = light.sun, triple(corners[0])
    direct = max(0.0, -_dot((x, y, z), triple(sun.axes[2]))) * (style != GLOWING)
    ambient = 1.0 if style == GLOWING else 0.16 * y + 0.1 * abs(z)
    for channel in range(3):
        paint, gain = faces.colours[face, channel], SUNLIT[channel] - SHADE[channel]
        surface.shaded[channel] = paint * (SHADE[channel] + ambient * gain)
        surface.sunny[channel] = paint * direct * gain
    surface.outline = 0.006 * (style >= BLOCK)
    _measure(camera, first, _less(triple(corners[1]), first), surface.along)
    _measure(camera, first, _less(triple(corners[3]), first), surface.across)
    lifted = _less(triple(sun.eye), (LIFT * x, LIFT * y, LIFT * z))
    _measure(camera, lifted, triple(sun.axes[0]), surface.sun_right)
    _measure(camera, lifted, triple(sun.axes[1]), surface.sun_down)
    _measure(camera, lifted, triple(sun.axes[2]), surface.sun_depth)


@inlined
def facing_of(faces: Faces, face: int) -> Triple:
    """Return the unit vector that points out of a face."""
    x, y, z = normal(faces.corners[face])
    size = math.sqrt(x * x + y * y + z * z) + 1e-12
    return x / size, y / size, z / size


@inlined
def haze_at(share: Any) -> Any:
    """`share` is a depth over `Light.haze`."""
    return min(ONE, share * share * share)


@inlined
def _sky(rise: float) -> Triple:
    far, share = (ZENITH, min(1.0, 2.5 * rise)) if rise > 0 else (DEPTHS, min(1.0, -1.6 * rise))
    red, green, blue = _less(far, HORIZON)
    return (
        single(HORIZON[0] + share * red),
        single(HORIZON[1] + share * green),
        single(HORIZON[2] + share * blue),
    )


@inlined
def _measure(camera: Camera, origin: Triple, way: Triple, out: np.ndarray) -> None:
    """Write the measure (point - origin) . way; see SURFACE."""
    out[0] = _dot(_less(triple(camera.eye), origin), way)
    for axis in range(3):
        out[1 + axis] = _dot(triple(camera.axes[axis]), way)


@inlined
def _in_row(measure: np.ndarray, v: Any) -> Triple:
    return measure[0], measure[1], measure[2] * v + measure[3]


@inlined
def _at(in_row: Triple, u: Any, depth: Any) -> Any:
    return in_row[0] + depth * (in_row[1] * u + in_row[2])


@inlined
def _inset(along: Any) -> Any:
    """Return how far a number is from the nearer of 0 and 1."""
    return abs(HALF - abs(along - HALF))


@inlined
def _less(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def _dot(a: Triple, b: Triple) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
