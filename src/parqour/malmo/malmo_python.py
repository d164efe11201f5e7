"""What a script gets when it imports `MalmoPython`."""

from parqour.malmo.arguments import ArgumentParser
from parqour.malmo.host import AgentHost
from parqour.malmo.messages import (
    ClientInfo,
    ClientPool,
    FrameType,
    LoggingComponent,
    LoggingSeverityLevel,
    MissionErrorCode,
    MissionException,
    MissionRecordSpec,
    ObservationsPolicy,
    RewardsPolicy,
    TimestampedReward,
    TimestampedString,
    TimestampedVideoFrame,
    VideoPolicy,
    WorldState,
)
from parqour.malmo.spec import MissionSpec

__all__ = [
    "AgentHost",
    "ArgumentParser",
    "ClientInfo",
    "ClientPool",
    "FrameType",
    "LoggingComponent",
    "LoggingSeverityLevel",
    "MissionErrorCode",
    "MissionException",
    "MissionRecordSpec",
    "MissionSpec",
    "ObservationsPolicy",
    "RewardsPolicy",
    "TimestampedReward",
    "TimestampedString",
    "TimestampedVideoFrame",
    "VideoPolicy",
    "WorldState",
    "appendToLog",
    "setLogging",
    "setLoggingComponent",
]


def setLogging(*details: object) -> None:
    """The stand-in keeps no log."""


appendToLog = setLoggingComponent = setLogging
