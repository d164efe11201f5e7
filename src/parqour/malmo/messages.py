"""The small types of Malmo's Python API. Their names are Malmo's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from parqour.errors import InputError


def _enum(name: str, members: str) -> Any:
    return IntEnum(name, members, start=0)


VideoPolicy = _enum("VideoPolicy", "LATEST_FRAME_ONLY KEEP_ALL_FRAMES")
RewardsPolicy = _enum("RewardsPolicy", "LATEST_REWARD_ONLY SUM_REWARDS KEEP_ALL_REWARDS")
ObservationsPolicy = _enum("ObservationsPolicy", "LATEST_OBSERVATION_ONLY KEEP_ALL_OBSERVATIONS")
FrameType = _enum("FrameType", "VIDEO DEPTH_MAP LUMINANCE COLOUR_MAP")
LoggingSeverityLevel = _enum(
    "LoggingSeverityLevel", "LOG_OFF LOG_ERRORS LOG_WARNINGS LOG_INFO LOG_FINE LOG_TRACE LOG_ALL"
)
LoggingComponent = _enum(
    "LoggingComponent", "LOG_TCP LOG_RECORDING LOG_VIDEO LOG_AGENTHOST LOG_ALL_COMPONENTS"
)
MissionErrorCode = _enum(
    "MissionErrorCode",
    "MISSION_BAD_ROLE_REQUEST MISSION_BAD_VIDEO_REQUEST MISSION_ALREADY_RUNNING "
    "MISSION_INSUFFICIENT_CLIENTS_AVAILABLE MISSION_TRANSMISSION_ERROR MISSION_SERVER_WARMING_UP "
    "MISSION_SERVER_NOT_FOUND MISSION_NO_COMMAND_PORT MISSION_BAD_INSTALLATION "
    "MISSION_CAN_NOT_KILL_BUSY_CLIENT MISSION_CAN_NOT_KILL_IRREPLACEABLE_CLIENT",
)


class MissionException(RuntimeError):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.message, self.details = message, SimpleNamespace(message=message, errorCode=code)


class Refusal(BaseException):
    """Ends a script that needs what cannot be simulated. Scripts catch and retry any Exception."""

    def __init__(self, error: InputError) -> None:
        super().__init__(str(error))


class TimestampedString:
    def __init__(self, timestamp: datetime, write: Callable[[], str]) -> None:
        self.timestamp, self._write = timestamp, write

    @cached_property
    def text(self) -> str:
        return self._write()

    def __str__(self) -> str:
        return f"TimestampedString: {self.timestamp}, {self.text}"


@dataclass
class TimestampedReward:
    timestamp: datetime
    values: dict[int, float]

    def hasValueOnDimension(self, dimension: int) -> bool:
        return dimension in self.values

    def getValueOnDimension(self, dimension: int) -> float:
        if dimension not in self.values:
            raise IndexError(f"this reward has no value on dimension {dimension}")
        return float(np.float32(self.values[dimension]))

    def __str__(self) -> str:
        return f"TimestampedReward: {self.timestamp}, {self.text}"

    @property
    def text(self) -> str:
        return ",".join(
            f"{dimension}:{value:g}" for dimension, value in sorted(self.values.items())
        )

    def getValue(self) -> float:
        return self.getValueOnDimension(0)


@dataclass
class TimestampedVideoFrame:
    timestamp: datetime
    width: int
    height: int
    channels: int
    xPos: float
    yPos: float
    zPos: float
    yaw: float
    pitch: float
    _draw: Callable[[], np.ndarray] = field(repr=False)
    frametype: int = FrameType.VIDEO

    @cached_property
    def pixels(self) -> bytearray:
        """Drawn only now, since most scripts never look."""
        return bytearray(self._draw().tobytes())


@dataclass
class WorldState:
    has_mission_begun: bool = False
    is_mission_running: bool = False
    number_of_observations_since_last_state: int = 0
    number_of_rewards_since_last_state: int = 0
    number_of_video_frames_since_last_state: int = 0
    observations: list[TimestampedString] = field(default_factory=list)
    rewards: list[TimestampedReward] = field(default_factory=list)
    video_frames: list[TimestampedVideoFrame] = field(default_factory=list)
    mission_control_messages: list[TimestampedString] = field(default_factory=list)
    errors: list[TimestampedString] = field(default_factory=list)


@dataclass(frozen=True)
class ClientInfo:
    ip_address: str = ""
    control_port: int = 10_000
    command_port: int = 0


@dataclass
class ClientPool:
    """Kept for the script's sake. Nothing connects to these addresses."""

    clients: list[ClientInfo] = field(default_factory=list)

    def add(self, client: ClientInfo) -> None:
        self.clients.append(client)
