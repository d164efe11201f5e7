"""Pictures of a course, from each of its cameras."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parqour.errors import InputError, unknown
from parqour.mdp.terminations import RUNNING
from parqour.render.camera import Camera, facing, orbiting
from parqour.render.faces import Faces, joined
from parqour.render.renderer import Renderer, View
from parqour.render.runner import COLOURS, Pose, figure
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.progress import heading_of

CAMERAS = ("chase", "first-person", "overhead", "overview")
SIZE = (640, 360)


class Focus(NamedTuple):
    """The feet that a camera follows, and the way that it looks: 0 is south and 90 west."""

    x: float
    y: float
    z: float
    yaw: float = 0.0

    def ahead(self, cells: float, up: float = 0.0) -> tuple[float, float, float]:
        turn = math.radians(self.yaw)
        return self.x - cells * math.sin(turn), self.y + up, self.z + cells * math.cos(turn)


def yaw_of(east: float, south: float) -> float:
    return math.degrees(math.atan2(-east, south))


def aim(name: str, scenery: Scenery, focus: Focus) -> Camera:
    length, width = scenery.ground.shape
    match name:
        case "chase":
            if scenery.factory.course.goes_north:  # From higher up, to see round corners.
                return orbiting(focus.ahead(1.5, up=0.5), 14, focus.yaw, 48, 50)
            return orbiting(focus.ahead(3, up=0.5), 12, focus.yaw, 36, 50)
        case "first-person":
            return facing(focus.ahead(-0.35, up=1.62), focus.yaw, 20, 80)
        case "overhead":  # North is up, as on the map.
            x, _, z = focus.ahead(3)
            return orbiting((width / 2 if width < 30 else x, 1, z), 34, 180, 72, 30)
        case "overview":
            storeys = max(0, scenery.rules.palette.shape[1] - 4)  # Above a pole's height.
            distance = 0.75 * length + 0.65 * width + 17 + 1.3 * storeys
            middle = (width / 2, 0.7 * storeys - 0.03 * length, 0.485 * length)
            return orbiting(middle, distance, -68, 42, 32)
    raise InputError(unknown("camera", name, CAMERAS))


def view_of(
    scenery: Scenery,
    time: float,
    poses: Sequence[Pose],
    camera: str,
    focus: Focus | None = None,
) -> View:
    """Show runners on a course. The camera follows `focus`, or the first of them."""
    focus = Focus(*(poses[0][:4] if focus is None else focus))
    view, (x, _, z, _) = aim(camera, scenery, focus), focus
    if camera == "first-person":
        poses = [pose for pose in poses if abs(pose.x - x) + abs(pose.z - z) > 0.9]
    blocks = scenery.faces(time, None if camera == "overview" else z)
    if camera == "chase":
        blocks = _faded(blocks, focus)
    faces = joined([blocks, *map(figure, poses)])
    if camera == "overview":
        length, width = scenery.ground.shape
        return View(faces, view, (width / 2, 1, length / 2), (length + width) / 2 + 4, 1e9)
    centre = np.round(focus._replace(y=1).ahead(10))
    return View(faces, view, centre, haze=110 if camera == "overhead" else 80)


def _faded(blocks: Faces, focus: Focus) -> Faces:
    """Make what stands between the chase camera and the runner see-through."""
    middles = (blocks.corners[:, 0] + blocks.corners[:, 2]) / 2 - focus[:3]
    right, down, ahead = facing(focus[:3], focus.yaw, 0, 90).axes @ middles.T
    in_the_way = (down < -0.45) * (-ahead - 0.1).clip(0, 1) * (5 - abs(right)).clip(0, 1)
    colours = blocks.colours.copy()
    colours[:, 3] *= 1 - 0.72 * in_the_way
    return blocks._replace(colours=colours)


def poses_in(batch: Batch, seat: int) -> list[Pose]:
    """Return the pose of a seat's runner, then those of its rivals who are still racing."""
    slot, number = divmod(seat, batch.runners.shape[1])
    runners, yaw = batch.runners[slot], yaw_of(*heading_of(batch.factory))
    rivals = [
        n for n in range(len(runners)) if n != number and runners[n]["termination"] == RUNNING
    ]
    return [
        Pose(
            runners[n]["x"] + 0.5,
            runners[n]["y"],
            runners[n]["z"] + 0.5,
            yaw,
            colour=COLOURS[n % len(COLOURS)],
        )
        for n in (number, *rivals)
    ]


def still(batch: Batch, seat: int, camera: str, size: tuple[int, int] = SIZE) -> np.ndarray:
    """Draw a seat's present state."""
    slot = seat // batch.runners.shape[1]
    scenery, phase = Scenery(batch, slot), batch.phases[slot]
    return Renderer(*size).draw(*view_of(scenery, phase, poses_in(batch, seat), camera))
