"""What a script asks to have recorded, in the archive that Malmo would write."""

import tarfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np

from parqour._util.files import whole
from parqour.malmo.messages import FrameType, TimestampedString
from parqour.malmo.video import Video
from parqour.reporting.video_output import save_mp4
from parqour.worlds.mission.reading.handlers import TICK_MS
from parqour.worlds.mission.rules.episode import Moment

_FILMS = ("video", "depth_video", "luminance_video", "colourmap_video")


class MissionRecordSpec:
    def __init__(self, destination: str = "") -> None:
        self.destination, self.logs = destination, set[str]()
        self.films: dict[int, int] = {}  # Frames a second, by FrameType.
        self.wants_bitmaps = False

    def setDestination(self, destination: str) -> None:
        self.destination = destination

    def recordObservations(self) -> None:
        self.logs.add("observations")

    def recordRewards(self) -> None:
        self.logs.add("rewards")

    def recordCommands(self) -> None:
        self.logs.add("commands")

    def recordMP4(self, *details: int) -> None:
        """The details are perhaps a FrameType, and then frames a second and a bit rate."""
        kinds, rate = (details[:1], details[1]) if len(details) > 2 else (FrameType, details[0])
        self.films |= dict.fromkeys(kinds, max(1, rate))

    def recordBitmaps(self, kind: int) -> None:
        self.wants_bitmaps = True

    def __str__(self) -> str:
        return f"MissionRecordSpec: {', '.join(sorted(self.logs))} to {self.destination}"


class Recording:
    def __init__(self, spec: MissionRecordSpec, xml: str, videos: Sequence[Video]) -> None:
        self.path, self.xml = Path(spec.destination).absolute(), xml
        self.logs = {name: list[TimestampedString]() for name in spec.logs}
        self.films = [
            (video, spec.films[video.kind]) for video in videos if video.kind in spec.films
        ]
        self.moments: list[Moment] = []

    @property
    def needs_every_tick(self) -> bool:
        return bool(self.films) or "observations" in self.logs

    def log(self, name: str, line: TimestampedString) -> None:
        self.logs.get(name, []).append(line)

    def film(self, moment: Moment) -> None:
        self.moments += [moment] * bool(self.films)

    def write(self, ended: str | None) -> None:
        with TemporaryDirectory() as scratch:
            texts = {"missionInit.xml": self.xml} | ({"missionEnded.xml": ended} if ended else {})
            for name, lines in self.logs.items():
                texts[f"{name}.txt"] = "".join(
                    f"{_stamp(line.timestamp)} {line.text}\n" for line in lines
                )
            for name, text in texts.items():
                Path(scratch, name).write_text(text, encoding="utf-8")
            for video, rate in self.films if self.moments else ():
                ticks = np.arange(0, len(self.moments), 1000 / TICK_MS / rate).astype(int)
                frames = (_as_picture(video.draw(self.moments[tick])) for tick in ticks)
                save_mp4(
                    frames,
                    (video.height, video.width),
                    Path(scratch, f"{_FILMS[video.kind]}.mp4"),
                    rate,
                )
            with whole(self.path) as target, tarfile.open(target, "w:gz") as archive:
                archive.add(scratch, str(uuid4()))


def _stamp(time: datetime) -> str:
    return time.strftime("%Y%m%dT%H%M%S.%f")


def _as_picture(frame: np.ndarray) -> np.ndarray:
    if frame.ndim == 3:
        return frame[..., :3]
    grey = frame if frame.dtype == np.uint8 else (255 - 4 * frame).clip(0).astype(np.uint8)
    return np.dstack([grey] * 3)
