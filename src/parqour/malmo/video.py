"""The frames of a mission's video, depth, luminance and colour-map producers."""

from datetime import datetime
from functools import lru_cache

import numpy as np

from parqour.malmo.messages import (
    FrameType,
    MissionErrorCode,
    MissionException,
    TimestampedVideoFrame,
)
from parqour.render.camera import facing, orbiting
from parqour.render.faces import joined, rgba
from parqour.render.renderer import Renderer
from parqour.render.runner import Pose, figure
from parqour.worlds.mission.pictures import REACH, faces_round
from parqour.worlds.mission.reading.document import Node
from parqour.worlds.mission.rules.episode import Moment
from parqour.worlds.mission.rules.state import EYE

DEGREES, BEHIND = 70, 4  # Minecraft's field of view, and how far off its third-person camera is.
FARTHEST = 12 * 16 * 2**0.5  # The depth of the sky, at Minecraft's usual render distance.
LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
PRODUCERS = {
    f"{name}Producer": kind
    for name, kind in zip(("Video", "Depth", "Luminance", "ColourMap"), FrameType, strict=True)
}
_renderer = lru_cache(4)(Renderer)


class Video:
    def __init__(self, node: Node) -> None:
        self.width, self.height = (
            node.one(side).whole(None, low=2, high=4096) for side in ("Width", "Height")
        )
        if self.width % 4 or self.height % 2:
            message = "Video width must be divisible by 4, and height by 2."
            raise MissionException(message, MissionErrorCode.MISSION_BAD_VIDEO_REQUEST)
        self.kind, self.viewpoint = PRODUCERS[node.name], node.whole("viewpoint", 0, low=0, high=2)
        self.channels = (3 + node.flag("want_depth"), 4, 1, 3)[self.kind]
        try:
            self._sky = rgba(f"#{node.word('skyColour', 'fbceb1')}").reshape(4)
        except ValueError:
            raise node.fault("skyColour should be six hexadecimal digits.") from None

    def frame(self, timestamp: datetime, moment: Moment) -> TimestampedVideoFrame:
        (x, y, z), (yaw, pitch) = moment.point, moment.body[["yaw", "pitch"]].item()
        about = self.width, self.height, self.channels, x, y, z, yaw, pitch
        return TimestampedVideoFrame(timestamp, *about, lambda: self.draw(moment), self.kind)

    def draw(self, moment: Moment) -> np.ndarray:
        """Return bytes as [height, width, channels]; or for a depth map, float32 distances."""
        (x, y, z), (yaw, pitch) = moment.point, moment.body[["yaw", "pitch"]].item()
        eye, items = (x, y + EYE, z), [item for _, item in moment.items()]
        faces = faces_round(
            moment.terrain, (x, y, z), items, by_type=self.kind == FrameType.COLOUR_MAP
        )
        camera = facing(eye, yaw, pitch, DEGREES)
        if self.viewpoint:
            front = self.viewpoint == 2
            camera = orbiting(eye, BEHIND, yaw + 180 * front, pitch * (1 - 2 * front), DEGREES)
            faces = joined([faces, figure(Pose(x, y, z, yaw))])
        renderer = _renderer(self.width, self.height, samples=1)
        picture = renderer.draw(faces, camera, eye, haze=1.5 * REACH)
        if self.kind == FrameType.DEPTH_MAP:
            return np.minimum(renderer.depths(), np.float32(FARTHEST))
        if self.kind == FrameType.LUMINANCE:
            return (picture @ LUMINANCE).astype(np.uint8)
        if self.kind == FrameType.COLOUR_MAP:  # The sky's owner is -1, and so the last colour.
            colours = np.vstack([faces.colours, self._sky])[:, :3]
            return (255 * colours).round().astype(np.uint8)[renderer.canvas.owner]
        if self.channels == 3:
            return picture
        # A depth buffer is linear in 1 / distance. Malmo stretches it between the frame's extremes.
        far = -1 / renderer.depths()
        return np.dstack([picture, (255 * (far - far.min()) / (np.ptp(far) or 1)).astype(np.uint8)])
