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
    ObservationsPolicy,
    RewardsPolicy,
    TimestampedReward,
    TimestampedString,
    TimestampedVideoFrame,
    VideoPolicy,
    WorldState,
)
from parqour.malmo.parameters import ParameterSet
from parqour.malmo.recording import MissionRecordSpec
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
    "ParameterSet",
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
