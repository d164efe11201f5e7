"""Pictures of a course, from each of its cameras."""

from collections.abc import Sequence

import numpy as np

from parqour.draw.camera import Camera, facing, orbiting
from parqour.draw.faces import Faces, joined
from parqour.draw.renderer import Renderer
from parqour.draw.runner import COLOURS, Pose, figure
from parqour.draw.scenery import Scenery
from parqour.errors import InputError, unknown
from parqour.sim.batch import Batch
from parqour.worlds.schema import RUNNING

CAMERAS = ("chase", "first-person", "overhead", "overview")
SIZE = (640, 360)


def aim(name: str, scenery: Scenery, focus: Sequence[float]) -> Camera:
    """Return a named camera that follows feet at `focus`."""
    x, y, z = focus[:3]
    length, width = scenery.ground.shape
    match name:
        case "chase":
            return orbiting((x, y + 0.5, z + 3), 12, 0, 36, 50)
        case "first-person":
            return facing((x, y + 1.62, z - 0.35), 0, 20, 80)
        case "overhead":  # North is up, as on the map.
            return orbiting((width / 2 if width < 30 else x, 1, z + 3), 34, 180, 72, 30)
        case "overview":
            distance = 0.75 * length + 0.65 * width + 17
            return orbiting((width / 2, -0.03 * length, 0.485 * length), distance, -68, 42, 32)
    raise InputError(unknown("camera", name, CAMERAS))


def picture(
    renderer: Renderer,
    scenery: Scenery,
    time: float,
    poses: Sequence[Pose],
    camera: str,
    focus: Sequence[float] | None = None,
) -> np.ndarray:
    """Draw runners on a course. The camera follows `focus`, or the first of them."""
    x, y, z = poses[0][:3] if focus is None else focus
    view = aim(camera, scenery, (x, y, z))
    if camera == "first-person":
        poses = [pose for pose in poses if abs(pose.x - x) + abs(pose.z - z) > 0.9]
    blocks = scenery.faces(time, None if camera == "overview" else z)
    if camera == "chase":
        blocks = _faded(blocks, x, y, z)
    faces = joined([blocks, *map(figure, poses)])
    if camera == "overview":
        length, width = scenery.ground.shape
        return renderer.draw(faces, view, (width / 2, 1, length / 2), (length + width) / 2 + 4, 1e9)
    centre = (round(x), 1, round(z) + 10)
    return renderer.draw(faces, view, centre, haze=110 if camera == "overhead" else 80)


def _faded(blocks: Faces, x: float, y: float, z: float) -> Faces:
    """Make what stands between the chase camera and the runner see-through."""
    east, up, south = ((blocks.corners[:, 0] + blocks.corners[:, 2]) / 2 - (x, y, z)).T
    in_the_way = (up > 0.45) * (-south - 0.1).clip(0, 1) * (5 - abs(east)).clip(0, 1)
    colours = blocks.colours.copy()
    colours[:, 3] *= 1 - 0.72 * in_the_way
    return blocks._replace(colours=colours)


def poses_in(batch: Batch, seat: int) -> list[Pose]:
    """Return the pose of a seat's runner, then those of its rivals who are still racing."""
    slot, number = divmod(seat, batch.runners.shape[1])
    runners = batch.runners[slot]
    rivals = [
        n for n in range(len(runners)) if n != number and runners[n]["termination"] == RUNNING
    ]
    return [
        Pose(
            runners[n]["x"] + 0.5,
            runners[n]["y"],
            runners[n]["z"] + 0.5,
            colour=COLOURS[n % len(COLOURS)],
        )
        for n in (number, *rivals)
    ]


def still(batch: Batch, seat: int, camera: str, size: tuple[int, int] = SIZE) -> np.ndarray:
    """Draw a seat's present state."""
    slot = seat // batch.runners.shape[1]
    scenery, phase = Scenery(batch, slot), batch.phases[slot]
    return picture(Renderer(*size), scenery, phase, poses_in(batch, seat), camera)
