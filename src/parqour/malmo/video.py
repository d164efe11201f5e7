"""A VideoProducer's frames."""

from datetime import datetime
from functools import lru_cache

import numpy as np

from parqour.draw.camera import facing, orbiting
from parqour.draw.faces import joined
from parqour.draw.renderer import Renderer
from parqour.draw.runner import Pose, figure
from parqour.malmo.messages import MissionErrorCode, MissionException, TimestampedVideoFrame
from parqour.malmo.senses import Moment
from parqour.missions.pictures import REACH, faces_round
from parqour.missions.reading.document import Node
from parqour.missions.simulating.body import EYE

DEGREES, BEHIND = 70, 4  # Minecraft's field of view, and how far off its third-person camera is.
_renderer = lru_cache(2)(Renderer)


class Video:
    def __init__(self, node: Node) -> None:
        self.width, self.height = (
            node.one(side).whole(None, low=2, high=4096) for side in ("Width", "Height")
        )
        if self.width % 4 or self.height % 2:
            message = "Video width must be divisible by 4, and height by 2."
            raise MissionException(message, MissionErrorCode.MISSION_BAD_VIDEO_REQUEST)
        self.depth, self.viewpoint = (
            node.flag("want_depth"),
            node.whole("viewpoint", 0, low=0, high=2),
        )

    def frame(self, timestamp: datetime, moment: Moment) -> TimestampedVideoFrame:
        body, shape = moment.body, (self.width, self.height, 3 + self.depth)
        return TimestampedVideoFrame(
            timestamp, *shape, *body.point, body.yaw, body.pitch, lambda: self._draw(moment)
        )

    def _draw(self, moment: Moment) -> np.ndarray:
        body = moment.body
        eye, faces = (
            (body.x, body.y + EYE, body.z),
            faces_round(moment.terrain, body.point, [item for _, item in moment.items()]),
        )
        camera = facing(eye, body.yaw, body.pitch, DEGREES)
        if self.viewpoint:
            front = self.viewpoint == 2
            camera = orbiting(
                eye, BEHIND, body.yaw + 180 * front, body.pitch * (1 - 2 * front), DEGREES
            )
            faces = joined([faces, figure(Pose(*body.point, body.yaw))])
        renderer = _renderer(self.width, self.height, samples=1)
        picture = renderer.draw(faces, camera, eye, haze=1.5 * REACH)
        if not self.depth:
            return picture
        # A depth buffer is linear in 1 / distance. Malmo stretches it between the frame's extremes.
        far = -1 / renderer.depths()
        return np.dstack([picture, (255 * (far - far.min()) / (np.ptp(far) or 1)).astype(np.uint8)])
