"""One mission as it is played: commands, then ticks. The stand-in and the MDP both use it."""

import math
from collections.abc import Hashable, Iterable
from copy import copy
from typing import NamedTuple

import numpy as np

from parqour.errors import InputError
from parqour.missions.reading.handlers import TICK_MS, Point, RewardTerm
from parqour.missions.reading.setup import Setup
from parqour.missions.simulating.body import TALL, Body, drop, is_blocked, touched, undergo_tick
from parqour.missions.simulating.commands import COMPASS, Command

DIED = "MALMO_AGENT_DIED"
PICKUP_REACH = 1.425  # One block beyond the body, to an item a quarter wide.
_FACING = ("south", "west", "north", "east")


class Grant(NamedTuple):
    term: RewardTerm
    claim: Hashable = None  # What keeps it from being given twice, if anything does.
    routine: bool = False  # Whether it is for a command or for time, and so for no deed.


class Episode:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.rules, self.body = setup, setup.rules, copy(setup.start)
        self.terrain, self.tick = setup.stage.at(0), 0
        self.claimed: set[Hashable] = set()
        self.taken: frozenset[int] = frozenset()  # The items picked up.
        self.fired_at: dict[int, int] = {}  # The last tick at which each oncePerTimeSpan fired.
        self.spent = (0,) * len(self.rules.quotas)
        self.bumps, self.walked, self.idle = 0, 0.0, False
        self.termination: str | None = None  # The quit code.
        self.beaten = False  # Whether it ended by death, the clock, a quota or giving up.
        self._turning = {"turn": 0.0, "pitch": 0.0}  # Degrees a tick.
        self._codes: list[str] = []
        self._grants: list[Grant] = []

    def branch(self) -> "Episode":
        """Return a copy that goes its own way, and has claimed nothing."""
        twin = copy(self)
        twin.body, twin.fired_at = copy(self.body), dict(self.fired_at)
        twin.claimed, twin.taken, twin._codes, twin._grants = set(), frozenset(), [], []
        return twin

    def advance(self, commands: Iterable[Command] = ()) -> list[Grant]:
        """Run the commands that were waiting, then one tick. Return the rewards."""
        for index, command in enumerate(commands):
            # Between commands Malmo tests for termination, but gives no reward for cells crossed.
            if index and self._quit_codes(touched(self.terrain, *self.body.point)):
                break
            self._obey(command)
        self.tick += 1
        if turning := any(self._turning.values()):
            self.body.yaw += self._turning["turn"]
            self.body.pitch = min(max(self.body.pitch + self._turning["pitch"], -90), 90)
        terrain, self.terrain = self.terrain, self.setup.stage.at(self.tick)
        may_fall = not self.body.grounded or terrain is not self.terrain
        hurt = undergo_tick(self.terrain, self.body, self.setup.mortal, may_fall)

        cells = touched(self.terrain, *self.body.point)
        self._pick_up()
        waiting = self._grant_for_touching(cells)
        self._grant_for_place_and_time()
        if (codes := self._quit_codes(cells)) or self.body.health == 0:
            self._end(codes)
        grants, self._grants = self._grants, []
        self.idle = self.body.grounded and not (
            hurt or grants or waiting or turning or self.setup.stage.animations
        )
        return grants

    def skip(self, ticks: int) -> int:
        """Pass over up to `ticks` ticks in which nothing can happen. Return how many that was."""
        last = min((deadline for deadline, _ in self.rules.deadlines), default=math.inf) - 1
        ticks = int(max(0, min(ticks, last - self.tick))) if self.idle else 0
        self.tick += ticks
        return ticks

    def _obey(self, command: Command) -> None:
        self._grants += [Grant(term, routine=True) for term in self.rules.per_command]
        self.spent = tuple(
            spent + (quota.verbs is None or command.verb in quota.verbs)
            for spent, quota in zip(self.spent, self.rules.quotas, strict=True)
        )
        body, numbers = self.body, command.numbers
        sign = int(np.sign(numbers[0])) if numbers else 0
        match command.handler.kind, command.verb:
            case "DiscreteMovement", "turn":
                body.yaw = 90.0 * ((_quadrant(body.yaw) + sign) % 4)
            case "DiscreteMovement", "look":
                body.pitch += 45 * sign
            case "DiscreteMovement", verb:
                self._walk(command, verb.startswith("jump"), *_heading(verb, sign, body.yaw))
            case "ContinuousMovement", ("turn" | "pitch") as verb:
                speed = command.handler.node.number("turnSpeedDegs", 180) * TICK_MS / 1000
                self._turning = self._turning | {verb: speed * min(max(numbers[0], -1), 1)}
            case "AbsoluteMovement", "setyaw":
                body.yaw = numbers[0]
            case "AbsoluteMovement", "setpitch":
                body.pitch = numbers[0]
            case "AbsoluteMovement", verb:
                given = dict(
                    zip(verb[2:] or "xyz", map(float, map(np.float32, numbers)), strict=True)
                )
                self._teleport(
                    given.get("x", body.x), given.get("y", body.y), given.get("z", body.z)
                )
            case "MissionQuit", _:
                self._codes.append(command.handler.node.word("quitDescription", ""))
                self.beaten = True
            case "Chat", _:
                self._chat(command.argument)

    def _walk(self, command: Command, jumps: bool, east: int, south: int) -> None:
        body, terrain, way = self.body, self.terrain, (east, 0, south)
        if (
            jumps or (command.handler.auto_jump and is_blocked(terrain, body, way))
        ) and not is_blocked(terrain, body, (0, 1, 0)):
            body.y, body.speed, body.fallen = body.y + 1, 0.0, 0.0
        blocked = bool(east or south) and is_blocked(terrain, body, way)
        reach = 0.2 if blocked else 1.0  # Up against the wall, or a whole cell.
        before = body.x, body.z
        body.x, body.z, body.grounded = body.x + reach * east, body.z + reach * south, False
        if command.handler.auto_fall:
            harm = drop(terrain, body, math.inf)
            body.health = max(0.0, body.health - harm * self.setup.mortal)
        if body.centred:
            self.walked += abs(east + south)
            return
        # A move that does not end in the middle of a cell touches what is there, and is undone.
        cells = touched(terrain, *body.point)
        self._grant_for_touching(cells)
        self._codes += self._touch_codes(cells)
        (body.x, body.z), body.grounded, self.bumps = before, False, self.bumps + 1

    def _teleport(self, x: float, y: float, z: float) -> None:
        body = self.body
        body.x, body.y, body.z, body.speed, body.fallen, body.grounded = x, y, z, 0.0, 0.0, False

    def _chat(self, text: str) -> None:
        if self.setup.chat_reward:
            raise self.setup.chat_reward.refusal("rewards for chat")
        name, *words = text.split() or [""]
        if words[:1] in (["@p"], ["@a"], ["@r"], ["@e"], [self.setup.agent]):
            words = words[1:]
        if name == "/kill" and not words:
            self.body.health = 0.0
        elif name == "/tp":
            self._teleport(*_chat_point(words, self.body))
            if len(words) == 5:
                self.body.yaw, self.body.pitch = map(
                    _chat_number, words[3:], (self.body.yaw, self.body.pitch)
                )

    def _grant(self, term: RewardTerm, claim: Hashable = None) -> None:
        if claim is None or claim not in self.claimed:
            self.claimed.add(claim)
            self._grants.append(Grant(term, claim))

    def _grant_for_touching(self, cells: list) -> bool:
        """Return whether a reward is only waiting for its cooldown."""
        waiting = False
        for index, rule in enumerate(self.rules.touches):
            for cell in (cell for cell, what in cells if rule.wanted.matches(what)):
                if rule.behaviour != "oncePerTimeSpan":
                    claims = {"oncePerBlock": (index, cell), "onceOnly": (index,), "constant": None}
                    self._grant(rule.term, claims[rule.behaviour])
                elif self.cooldown_left(index):
                    waiting = True
                else:
                    self.fired_at[index] = self.tick
                    self._grant(rule.term)
        return waiting

    def cooldown_left(self, index: int) -> int:
        """Return the ticks until a oncePerTimeSpan entry can fire again."""
        span = (
            max(0, math.floor(self.rules.touches[index].cooldown_ms / self.setup.ms_per_tick)) + 1
        )
        return max(0, self.fired_at[index] + span - self.tick) if index in self.fired_at else 0

    def _grant_for_place_and_time(self) -> None:
        for index, (marker, term, once) in enumerate(self.rules.places):
            if math.dist(marker.point, self.body.point) <= marker.tolerance:
                self._grant(term, ("place", index) if once else None)
        for initial, delta, density in self.rules.times:
            if density != "MISSION_END":
                amount = (
                    delta.amount if density == "PER_TICK" else initial + self.tick * delta.amount
                )
                self._grants.append(Grant(delta._replace(amount=amount), routine=True))

    def _pick_up(self) -> None:
        x, y, z = self.body.point
        for index in self.setup.items_near(x, z):
            what, cell = self.setup.items[index]
            near = max(abs(cell[0] + 0.5 - x), abs(cell[2] + 0.5 - z)) < PICKUP_REACH
            if near and y - 0.75 < cell[1] < y + TALL + 0.5 and index not in self.taken:
                self.taken |= {index}
                for entry, (wanted, term) in enumerate(self.rules.pickups):
                    if wanted.matches(what):
                        self._grant(term, ("item", index, entry))
                self._codes += [
                    code for wanted, code in self.rules.item_quits if wanted.matches(what)
                ][:1]

    def _touch_codes(self, cells: list) -> list[str]:
        quits = self.rules.touch_quits
        return [code for _, what in cells for wanted, code in quits if wanted.matches(what, True)][
            :1
        ]

    def _quit_codes(self, cells: list) -> list[str]:
        rules, point = self.rules, self.body.point
        reached = [m.code for m in rules.place_quits if math.dist(m.point, point) <= m.tolerance]
        deeds = self._codes + self._touch_codes(cells) + reached[:1]
        limits = [
            q.code for q, spent in zip(rules.quotas, self.spent, strict=True) if spent >= q.limit
        ][:1]
        limits += [code for deadline, code in rules.deadlines if self.tick >= deadline]
        self.beaten |= bool(limits) and not deeds
        return list(dict.fromkeys(deeds + limits))

    def _end(self, codes: list[str]) -> None:
        self.termination = ";".join(codes) if codes else DIED
        self.beaten |= not codes
        terms = self.rules.terms_at_end(self.termination)
        terms += [term._replace(amount=0.0) if codes else term for term in self.rules.death]
        self._grants += map(Grant, terms)
        for initial, delta, density in self.rules.times:
            if density == "MISSION_END":
                amount = initial + self.tick * delta.amount
                self._grants.append(Grant(delta._replace(amount=amount), routine=True))


def _quadrant(yaw: float) -> int:
    """Malmo truncates here, which puts a negative yaw one quadrant off."""
    return math.trunc((yaw + 45) / 90) % 4


def _heading(verb: str, sign: int, yaw: float) -> tuple[int, int]:
    if verb[4:] in COMPASS:
        return COMPASS[verb[4:]]
    east, south = COMPASS[_FACING[(_quadrant(yaw) + verb.endswith("strafe")) % 4]]
    return sign * east, sign * south


def _chat_point(words: list[str], body: Body) -> Point:
    if len(words) not in (3, 5):
        raise InputError(
            "the chat command /tp takes x, y and z, and then perhaps a yaw and a pitch."
        )
    x, y, z = map(_chat_number, words, body.point)
    # Minecraft reads a whole x or z as the middle of that block.
    centre = [0.5 * word.lstrip("-").isdecimal() for word in words]
    return x + centre[0], y, z + centre[2]


def _chat_number(word: str, present: float) -> float:
    try:
        number = present + float(word[1:] or 0) if word.startswith("~") else float(word)
    except ValueError:
        number = math.nan
    if not abs(number) < 3e7:
        raise InputError(f"the chat command /tp needs a number where it has {word!r:.40}.")
    return number
