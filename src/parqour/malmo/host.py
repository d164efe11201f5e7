"""Malmo's AgentHost, over an Episode."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache, partial
from typing import ClassVar
from weakref import WeakMethod, finalize

from lxml import etree

from parqour.errors import InputError
from parqour.malmo.arguments import ArgumentParser
from parqour.malmo.clock import CLOCK
from parqour.malmo.messages import (
    MissionErrorCode,
    MissionException,
    ObservationsPolicy,
    Refusal,
    RewardsPolicy,
    TimestampedReward,
    TimestampedString,
    VideoPolicy,
    WorldState,
)
from parqour.malmo.observations import MAY_BE_EMPTY, as_json, read_senses
from parqour.malmo.recording import MissionRecordSpec, Recording
from parqour.malmo.spec import MissionSpec
from parqour.malmo.video import PRODUCERS, Video
from parqour.worlds.mission.reading.document import NAMESPACE, add
from parqour.worlds.mission.reading.handlers import DIED
from parqour.worlds.mission.reading.setup import Setup, read_setup
from parqour.worlds.mission.rules.commands import Command, accept
from parqour.worlds.mission.rules.episode import MissionEpisode, Moment


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        with CLOCK.lock:
            CLOCK.raise_any_refusal()
            yield
    except InputError as error:
        CLOCK.refuse(Refusal(error))


@cache
def _note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


class AgentHost(ArgumentParser):
    # As in one Minecraft, the world outlives a mission and its host.
    last_setup: ClassVar[Setup | None] = None
    # Where a mission says "random". The script's own generator is left alone.
    seeds: ClassVar[random.Random] = random.Random()

    def __init__(self) -> None:
        super().__init__("Malmo, as Parqour stands in for it")
        self.addOptionalFlag("help,h", "show description of allowed options")
        self.addOptionalFlag("test", "run this as an integration test")
        self._state, self._waiting = WorldState(), list[Command]()
        self._episode: MissionEpisode | None = None
        self._all_observations = self._all_frames = self._has_moved = False
        self._rewards, self._owed = RewardsPolicy.SUM_REWARDS, 0.0

    def setObservationsPolicy(self, policy: int) -> None:
        self._all_observations = policy == ObservationsPolicy.KEEP_ALL_OBSERVATIONS

    def setVideoPolicy(self, policy: int) -> None:
        self._all_frames = policy == VideoPolicy.KEEP_ALL_FRAMES

    def setRewardsPolicy(self, policy: int) -> None:
        self._rewards = policy

    def setDebugOutput(self, debug: bool) -> None:
        pass

    def getRecordingTemporaryDirectory(self) -> str:
        return ""

    def killClient(self, client: object) -> bool:
        return False

    def startMission(self, mission: MissionSpec, *rest: object) -> None:
        """The rest is a record; or a client pool, a record, a role and an experiment's id."""
        if len(rest) not in (1, 4):
            raise TypeError(
                "startMission takes (mission, record) or (mission, pool, record, role, id)"
            )
        record, role = (rest[0], 0) if len(rest) == 1 else rest[1:3]
        if role not in range(mission.getNumberOfAgents()):
            raise MissionException(
                f"Role {role} is invalid for this mission.",
                MissionErrorCode.MISSION_BAD_ROLE_REQUEST,
            )
        if self._episode is not None:
            raise MissionException(
                "A mission is already running.", MissionErrorCode.MISSION_ALREADY_RUNNING
            )
        with _refusing():
            setup = read_setup(mission.root, self.seeds.getrandbits(48), AgentHost.last_setup)
            self._senses = read_senses(setup)
            self._videos = [Video(node) for node in setup.senses if node.name in PRODUCERS]
            self._recording = None
            if isinstance(record, MissionRecordSpec) and record.destination:
                self._recording = Recording(record, mission.getAsXML(True), self._videos)
                # As in Malmo, a host that is dropped writes what it has recorded so far.
                self._write_unfinished = finalize(self, self._recording.write, None)
                CLOCK.unwritten.append(self._write_unfinished)
            AgentHost.last_setup, self._episode = setup, MissionEpisode(setup)
            self._state, self._waiting, self._owed, self._has_moved = WorldState(), [], 0.0, False
            CLOCK.missions += 1
            CLOCK.sleepers.append(WeakMethod(self._sleep))
        bitmaps = ["bitmaps are not recorded. Use recordMP4."] * getattr(record, "wants_bitmaps", 0)
        for note in setup.notes + bitmaps:
            _note(note)

    def sendCommand(self, text: str, key: str = "") -> None:
        with _refusing():
            if self._episode is None:
                message = (
                    "AgentHost::sendCommand : commands connection is not "
                    "open. Is the mission running?"
                )
                self._state.errors.append(TimestampedString(CLOCK.now(), lambda: message))
                return
            if self._recording:
                self._recording.log("commands", TimestampedString(CLOCK.now(), lambda: text))
            if command := accept(self._episode.setup.handlers, text):
                self._waiting.append(command)
                CLOCK.commands += 1

    def peekWorldState(self) -> WorldState:
        with _refusing():
            if not self._has_moved:  # A script that polls and never sleeps must still get on.
                self._pass(1)
            self._has_moved = False
            return WorldState(**{key: copy(value) for key, value in vars(self._state).items()})

    def getWorldState(self) -> WorldState:
        with CLOCK.lock:
            state = self.peekWorldState()
            self._state = WorldState(state.has_mission_begun, state.is_mission_running)
            return state

    def _sleep(self, seconds: float) -> None:
        assert self._episode is not None
        ticks, self._owed = divmod(
            self._owed + 1000 * seconds / self._episode.setup.ms_per_tick + 1e-9, 1
        )
        with _refusing():
            self._pass(int(ticks))

    def _pass(self, ticks: int) -> None:
        self._has_moved |= ticks > 0
        while ticks > 0 and (episode := self._episode):
            self._state.has_mission_begun = self._state.is_mission_running = True
            commands, self._waiting = self._waiting, []
            recorded = self._recording is not None and self._recording.needs_every_tick
            one_by_one = commands or self._all_observations or self._all_frames or recorded
            before = episode.moment() if commands else None
            passed, reward = episode.advance(commands, 1 if one_by_one else ticks)
            self._reward(reward)
            ticks -= passed
            CLOCK.ticks += passed
            if episode.termination is None:
                self._observe(episode.moment(commands), passed)
                continue
            # Malmo sends none of a terminal tick, but it sends one just before it takes commands.
            if before is not None:
                self._observe(before, passed)
            self._end(episode.termination)

    def _observe(self, moment: Moment, ticks: int) -> None:
        state, now = self._state, CLOCK.now()
        # Malmo sends no empty observation. Only a few senses can come up empty, so ask those now.
        if any(s not in MAY_BE_EMPTY for s in self._senses) or any(s(moment) for s in self._senses):
            if not self._all_observations:
                state.observations.clear()
            state.observations.append(
                TimestampedString(now, partial(as_json, self._senses, moment))
            )
            state.number_of_observations_since_last_state += ticks
            if self._recording:
                self._recording.log("observations", state.observations[-1])
        if self._videos:
            state.video_frames += [video.frame(now, moment) for video in self._videos]
            del state.video_frames[: 0 if self._all_frames else -1]
            state.number_of_video_frames_since_last_state += ticks * len(self._videos)
        if self._recording:
            self._recording.film(moment)

    def _reward(self, values: dict[int, float]) -> None:
        if not values:
            return
        rewards, given = self._state.rewards, TimestampedReward(CLOCK.now(), dict(values))
        if self._recording:
            self._recording.log("rewards", TimestampedString(given.timestamp, lambda: given.text))
        if rewards and self._rewards == RewardsPolicy.SUM_REWARDS:
            values = {
                n: values.get(n, 0) + rewards[0].values.get(n, 0)
                for n in values | rewards[0].values
            }
        if self._rewards != RewardsPolicy.KEEP_ALL_REWARDS:
            rewards.clear()
        rewards.append(TimestampedReward(given.timestamp, values))
        self._state.number_of_rewards_since_last_state += 1

    def _end(self, code: str) -> None:
        ended = etree.Element(f"{{{NAMESPACE}}}MissionEnded", nsmap={None: NAMESPACE})
        add(ended, "Status", "PLAYER_DIED" if code == DIED else "ENDED")
        add(ended, "HumanReadableStatus", code)
        text = etree.tostring(ended, encoding="unicode")
        self._state.mission_control_messages.append(TimestampedString(CLOCK.now(), lambda: text))
        self._state.is_mission_running, self._episode = False, None
        CLOCK.sleepers.remove(WeakMethod(self._sleep))
        if self._recording:
            CLOCK.unwritten.remove(self._write_unfinished)
            self._write_unfinished.detach()
            self._recording.write(text)
