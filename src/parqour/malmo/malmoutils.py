"""The helpers that Malmo's samples import, for a script that brings none."""

import sys
from collections.abc import Sequence
from pathlib import Path

from parqour.malmo.host import AgentHost
from parqour.malmo.recording import MissionRecordSpec


def fix_print() -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(line_buffering=True)


def parse_command_line(agent_host: AgentHost, argv: Sequence[str] | None = None) -> None:
    agent_host.addOptionalStringArgument("recording_dir,r", "where recordings go", "")
    agent_host.addOptionalFlag("record_video,v", "ask for video")
    try:
        agent_host.parse(sys.argv if argv is None else argv)
    except RuntimeError as error:
        sys.exit(f"{error}\n{agent_host.getUsage()}")
    if agent_host.receivedArgument("help"):
        print(agent_host.getUsage())
        sys.exit(0)


def get_video_xml(agent_host: AgentHost) -> str:
    producer = "<VideoProducer><Width>860</Width><Height>480</Height></VideoProducer>"
    return producer * agent_host.receivedArgument("record_video")


def get_recordings_directory(agent_host: AgentHost) -> str:
    if folder := agent_host.getStringArgument("recording_dir"):
        Path(folder).mkdir(parents=True, exist_ok=True)
    return folder


def get_default_recording_object(agent_host: AgentHost, filename: str) -> MissionRecordSpec:
    folder = get_recordings_directory(agent_host)
    record = MissionRecordSpec(folder and str(Path(folder, f"{filename}.tgz")))
    record.logs = {"observations", "rewards", "commands"}
    if agent_host.receivedArgument("record_video"):
        record.recordMP4(24, 2_000_000)
    return record
